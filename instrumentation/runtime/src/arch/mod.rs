//! Everything in the runtime that is particular to x86-64: registers, breakpoints, the way into the
//! kernel, and the layout of a thread. The functions written in assembly are in `trampolines`.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!("pixelfuzz runs on x86-64 Linux with glibc");

pub mod trampolines;

use core::ffi::{c_int, c_long, c_void};

use libc::{
    REG_EFL, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX,
    REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};
pub use pixelfuzz_protocol::arch::{PAGE, REGISTERS, Registers, STACK_POINTER};
use pixelfuzz_protocol::watch::Word;

/// The instruction `int3`, and the `si_code` of the SIGTRAP that it raises.
pub const BREAKPOINT: u8 = 0xcc;
pub const BREAKPOINT_CODE: c_int = libc::SI_KERNEL;

/// A function may use this many bytes below the stack pointer.
pub const RED_ZONE: u64 = 128;
/// The kinds of relocation that put a function's address into the GOT.
pub const IMPORT_RELOCATIONS: [u32; 2] = [6, 7];

/// The registers of a thread that a signal has interrupted. It resumes with any changes to them.
#[repr(transparent)]
pub struct Context(libc::mcontext_t);

impl Context {
    /// # Safety
    /// `context` must point to a `ucontext_t` that outlives the result, as a handler's third argument does.
    pub unsafe fn at<'a>(context: *mut c_void) -> &'a mut Self {
        // SAFETY: the caller vouches for the pointer, and `Self` has the layout of this field.
        unsafe { &mut *(&raw mut (*context.cast::<libc::ucontext_t>()).uc_mcontext).cast() }
    }

    pub fn registers(&self) -> Registers {
        const IN_DWARF_ORDER: [c_int; REGISTERS] = [
            REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
        ];
        IN_DWARF_ORDER.map(|index| self.0.gregs[index as usize] as u64)
    }

    /// The low 64 bits of the register that has this number in a [`Word`].
    pub fn register(&self, number: u8) -> u64 {
        let Some(vector) = number.checked_sub(Word::VECTOR) else {
            let general = self.0.gregs.get(usize::from(number).wrapping_sub(1));
            return general.map_or(0, |value| *value as u64);
        };
        // SAFETY: the kernel has saved these too, for the time of the handler.
        let saved = unsafe { self.0.fpregs.as_ref() };
        let parts = saved.map_or([0; 4], |all| all._xmm[usize::from(vector % 16)].element);
        u64::from(parts[1]) << 32 | u64::from(parts[0])
    }

    pub fn instruction_pointer(&self) -> usize {
        self.0.gregs[REG_RIP as usize] as usize
    }

    /// The address of the breakpoint that the thread has just hit.
    pub fn breakpoint_address(&self) -> usize {
        self.instruction_pointer() - 1
    }

    pub fn jump_to(&mut self, address: usize) {
        self.0.gregs[REG_RIP as usize] = address as i64;
    }

    /// # Safety
    /// The thread must be at the start of a function, where the return address is on top of the stack.
    pub unsafe fn return_to_caller(&mut self) {
        // SAFETY: the caller vouches for the stack.
        self.jump_to(unsafe { *(self.0.gregs[REG_RSP as usize] as *const usize) });
        self.0.gregs[REG_RSP as usize] += 8;
    }

    /// Sets whether the thread gets a SIGTRAP after its next instruction.
    pub fn set_single_step(&mut self, is_on: bool) {
        const TRAP_FLAG: i64 = 0x100;
        let flags = &mut self.0.gregs[REG_EFL as usize];
        *flags = *flags & !TRAP_FLAG | if is_on { TRAP_FLAG } else { 0 };
    }
}

/// # Safety
/// The arguments must be valid for the call.
#[inline]
pub unsafe fn system_call(number: c_long, arguments: &[c_long]) -> c_long {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result;
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        core::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// Restores the registers, the signal mask and the alternate stack that a signal has saved.
///
/// # Safety
/// `context` must be the third argument of a handler that has not returned.
pub unsafe fn return_from_signal(context: *mut c_void) -> ! {
    // SAFETY: `rt_sigreturn` expects the stack pointer at the context.
    unsafe {
        core::arch::asm!(
            "mov rsp, {context}",
            "syscall",
            context = in(reg) context,
            in("rax") libc::SYS_rt_sigreturn,
            options(noreturn),
        )
    }
}

/// The size of the memory at [`thread_storage`].
pub const THREAD_STORAGE_BYTES: usize = 128;

// Stable Rust has no thread-local storage without `std`. The initial-exec model used here never
// allocates, which makes it safe in signal handlers.
core::arch::global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".balign 16",
    ".globl pixelfuzz_thread",
    ".hidden pixelfuzz_thread",
    "pixelfuzz_thread: .zero {size}",
    ".popsection",
    size = const THREAD_STORAGE_BYTES,
);

/// Memory of the calling thread's own, aligned to 16 bytes and zeroed when the thread starts.
pub fn thread_storage() -> *const c_void {
    let address;
    // SAFETY: this is the ABI's sequence for the address of an initial-exec variable.
    unsafe {
        core::arch::asm!(
            "mov {0}, qword ptr [rip + pixelfuzz_thread@gottpoff]",
            "add {0}, qword ptr fs:0",
            out(reg) address,
            options(nostack, readonly),
        );
    }
    address
}

/// Where the C library keeps a thread's id: `tid` in `struct pthread`, whose place is fixed
/// by the size of the ABI's thread control block.
pub fn thread_id_field(thread_pointer: usize) -> *const i32 {
    (thread_pointer + 0x2d0) as *const i32
}

/// The offset at which a function reads its first argument, if it begins with `mov eax, [rdi + offset]`.
pub fn first_load_offset(code: [u8; 10]) -> Option<usize> {
    // Four bytes of `endbr64` may come first.
    let offset = [0, 4]
        .into_iter()
        .find_map(|at| code[at..].strip_prefix(&[0x8b, 0x87]))?;
    Some(u32::from_le_bytes(*offset.first_chunk()?) as usize)
}
