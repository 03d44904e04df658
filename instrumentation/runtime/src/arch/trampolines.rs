//! Short functions in assembly, for what Rust cannot express: keeping the caller's registers and
//! stack exactly as they are. Each macro but `aligned!` is the whole body of a naked function.

/// The address of a signal handler that first aligns its stack, which QEMU 7.2 does not.
macro_rules! aligned {
    ($handler:ident) => {{
        // SAFETY: it keeps the arguments and the calling convention, and describes its frame.
        #[unsafe(naked)]
        extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "push rbp",
                ".cfi_def_cfa_offset 16",
                ".cfi_offset rbp, -16",
                "mov rbp, rsp",
                ".cfi_def_cfa_register rbp",
                "and rsp, -16",
                "call {handler}",
                "leave",
                ".cfi_def_cfa rsp, 8",
                "ret",
                ".cfi_endproc",
                handler = sym $handler,
            )
        }
        entry as *const () as usize
    }};
}

/// Jumps to `$function` with the same first three arguments, and the return address as the fourth.
macro_rules! jump_with_caller {
    ($function:path) => {
        core::arch::naked_asm!("mov rcx, [rsp]", "jmp {}", sym $function)
    };
}

/// Calls `$prepare`, which returns a function and its argument, and then jumps to that function.
macro_rules! jump_to_result_of {
    ($prepare:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "push rax",
            ".cfi_adjust_cfa_offset 8",
            "call {}",
            "pop rdi",
            ".cfi_adjust_cfa_offset -8",
            "mov rdi, rdx",
            "jmp rax",
            ".cfi_endproc",
            sym $prepare,
        )
    };
}

/// Jumps to the address at `$offset` in `$table`, after calling `$look_up` if that is still null. It
/// changes only `r10` and `r11`, which carry no argument.
///
/// If argument 0 or 1 is named as a `context`, SIGTRAP is first removed from that context's signal
/// mask. A function named `after` is called first, with the same arguments.
macro_rules! jump_through {
    ($table:path, $offset:expr, $look_up:path, $call_and_jump:path $(, context $index:literal)? $(, after $hook:path)?) => {
        core::arch::naked_asm!(
            $(
                concat!(".if ", $index, " == 0\nmov r11, rdi\n.else\nmov r11, rsi\n.endif"),
                "btr qword ptr [r11 + {mask}], {trap}",
            )?
            "lea r11, [rip + {table} + {offset}]",
            $(
                concat!("lea r10, [rip + {hook}] /* ", stringify!($hook), " */"),
                "jmp {call_and_jump}",
            )?
            "lea r10, [rip + {look_up}]",
            "cmp qword ptr [r11], 0",
            "je {call_and_jump}",
            "jmp qword ptr [r11]",
            "/* {mask} {trap} */",
            $(hook = sym $hook,)?
            call_and_jump = sym $call_and_jump,
            table = sym $table,
            offset = const $offset,
            look_up = sym $look_up,
            mask = const core::mem::offset_of!(libc::ucontext_t, uc_sigmask),
            trap = const libc::SIGTRAP - 1,
        )
    };
}

/// The part that all uses of `jump_through!` share. It calls `r10` with the argument registers
/// saved, and then jumps to the address that `r11` points to, looking that up first if it is null.
macro_rules! call_and_jump {
    ($look_up:path) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "2:",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r11",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "sub rsp, 8 * 16 + 8",
            ".cfi_adjust_cfa_offset 8 * 16 + 8",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups [rsp + 16 * \\number], xmm\\number",
            ".endr",
            "call r10",
            ".irp number, 0, 1, 2, 3, 4, 5, 6, 7",
            "movups xmm\\number, [rsp + 16 * \\number]",
            ".endr",
            "add rsp, 8 * 16 + 8",
            ".cfi_adjust_cfa_offset -(8 * 16 + 8)",
            ".irp register, r11, rax, r9, r8, rcx, rdx, rsi, rdi",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "lea r10, [rip + {look_up}]",
            "cmp qword ptr [r11], 0",
            "je 2b",
            "jmp qword ptr [r11]",
            ".cfi_endproc",
            look_up = sym $look_up,
        )
    };
}

pub(crate) use {aligned, call_and_jump, jump_through, jump_to_result_of, jump_with_caller};

// SAFETY: it returns at once. As a naked function it is never inlined or merged with another.
#[unsafe(naked)]
pub extern "C" fn empty_function() {
    core::arch::naked_asm!("ret")
}
