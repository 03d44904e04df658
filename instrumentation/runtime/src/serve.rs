//! The loop of a frozen process, which carries out the supervisor's commands and forks copies.

use core::ffi::{c_int, c_long};
use core::mem::MaybeUninit;

use pixelfuzz_protocol::{MAX_DESCRIPTORS, MAX_STEPS, STEP_BYTES, Step, fill};

use crate::system::{self, call};
use crate::{dry_run, emulation, supervisor};

const HEADER_BYTES: usize = size_of::<libc::cmsghdr>();

#[repr(C)]
struct Attachment {
    header: libc::cmsghdr,
    descriptors: [c_int; MAX_DESCRIPTORS + 1],
}

/// Reports to the supervisor and serves it. Returns only in a copy, after calling `resume` there.
pub fn serve(resume: impl FnOnce() -> Result<(), c_int>) {
    let socket = connect();
    // The supervisor must leave this descriptor alone when it looks at the others.
    answer(socket, socket);
    // Main threads have megabytes of stack, and only the part that is written costs anything.
    let mut buffer = MaybeUninit::<[[u8; STEP_BYTES]; MAX_STEPS]>::uninit();
    loop {
        // SAFETY: zeroes are a valid attachment.
        let mut attachment: Attachment = unsafe { core::mem::zeroed() };
        let (steps, sources) = receive(socket, &mut buffer, &mut attachment);
        let mut is_copy = false;
        let mut result = 0;
        for step in steps.iter().filter_map(Step::decode) {
            result = carry_out(step, socket, sources);
            is_copy |= step == Step::Fork && result == 0;
            if result < 0 || (step == Step::Fork && !is_copy) {
                break;
            }
        }
        let has_copy = !is_copy && result > 0 && Step::decode(&steps[0]) == Some(Step::Fork);
        for source in sources {
            system::close((*source).into());
        }
        if is_copy {
            return finish_copy(socket, result, resume);
        }
        if !has_copy {
            answer(socket, result.min(0));
        }
    }
}

fn finish_copy(socket: c_long, result: c_long, resume: impl FnOnce() -> Result<(), c_int>) {
    // SAFETY: no pointers. What the copy sends to its own group must not reach the frozen process.
    unsafe { call!(SYS_setpgid, 0, 0) };
    let result = if result < 0 {
        Err(-result as c_int)
    } else {
        resume()
    };
    if let Err(errno) = result {
        answer(socket, (-errno).into());
        system::exit(125);
    }
    answer(socket, system::process_id().into());
    system::close(socket);
}

fn connect() -> c_long {
    // The family, then a zero that makes the name abstract.
    let mut address = [0_u8; size_of::<libc::sockaddr_un>()];
    address[0] = libc::AF_UNIX as u8;
    let name = supervisor::shared().map_or(0, |shared| {
        fill(&mut address[3..], shared.control_address.bytes())
    });
    // SAFETY: the address has the stated length.
    unsafe {
        let kind = libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC;
        let socket = call!(SYS_socket, libc::AF_UNIX, kind, 0);
        call!(SYS_connect, socket, address.as_ptr(), 3 + name);
        socket
    }
}

fn answer(socket: c_long, value: c_long) {
    let value = value as i32;
    // SAFETY: the kernel only reads the value.
    unsafe { call!(SYS_sendto, socket, &raw const value, 4, libc::MSG_NOSIGNAL) };
}

/// Waits for the next message. The process ends when the supervisor hangs up.
fn receive<'a>(
    socket: c_long,
    buffer: &'a mut MaybeUninit<[[u8; STEP_BYTES]; MAX_STEPS]>,
    attachment: &'a mut Attachment,
) -> (&'a [[u8; STEP_BYTES]], &'a [c_int]) {
    let mut part = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: size_of_val(buffer),
    };
    // SAFETY: the message points to buffers of the stated sizes, and only the steps that the kernel
    // wrote are handed out.
    unsafe {
        let mut message: libc::msghdr = core::mem::zeroed();
        message.msg_iov = &raw mut part;
        message.msg_iovlen = 1;
        message.msg_control = core::ptr::from_mut(attachment).cast();
        message.msg_controllen = size_of::<Attachment>();
        let length = call!(SYS_recvmsg, socket, &raw mut message, 0);
        if length < STEP_BYTES as c_long {
            system::exit(0);
        }
        let attached = attachment.header.cmsg_len.saturating_sub(HEADER_BYTES);
        (
            core::slice::from_raw_parts(buffer.as_ptr().cast(), length as usize / STEP_BYTES),
            &attachment.descriptors[..attached / size_of::<c_int>()],
        )
    }
}

fn send_descriptor(socket: c_long, descriptor: c_int) -> c_long {
    let mut byte = 0_u8;
    let mut part = libc::iovec {
        iov_base: (&raw mut byte).cast(),
        iov_len: 1,
    };
    // SAFETY: zeroes are valid for both, and the message points to locals of the stated sizes.
    unsafe {
        let (mut attachment, mut message): (Attachment, libc::msghdr) = core::mem::zeroed();
        let length = HEADER_BYTES + size_of::<c_int>();
        attachment.header.cmsg_len = length;
        (attachment.header.cmsg_level, attachment.header.cmsg_type) =
            (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        attachment.descriptors[0] = descriptor;
        (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
        message.msg_controllen = length.next_multiple_of(size_of::<usize>());
        message.msg_control = (&raw mut attachment).cast();
        call!(SYS_sendmsg, socket, &raw const message, libc::MSG_NOSIGNAL)
    }
}

/// Returns what the system call did.
fn carry_out(step: Step, socket: c_long, sources: &[c_int]) -> c_long {
    let attached = |source: i64| sources.get(source as usize).copied().unwrap_or(-1);
    // SAFETY: all pointers are to locals. The supervisor replaces descriptors and mappings only
    // with their equals, and no other thread is running.
    unsafe {
        match step {
            // The C library's `fork` would free the other threads' stacks for reuse. With no exit
            // signal, a program that ignores SIGCHLD still leaves the copy to be read.
            Step::Fork if !emulation::is_emulated() => call!(SYS_clone, 0),
            // QEMU insists on the signal.
            Step::Fork => {
                dry_run::run();
                call!(SYS_clone, libc::SIGCHLD)
            }
            Step::Collect => {
                while call!(SYS_wait4, -1, 0, libc::WNOHANG | libc::__WALL) > 0 {}
                0
            }
            Step::SendDescriptor { descriptor } => send_descriptor(socket, descriptor as c_int),
            Step::Install {
                source,
                descriptor,
                flags,
            } => {
                call!(SYS_dup3, attached(source), descriptor, flags)
            }
            Step::AddToEpoll {
                epoll,
                descriptor,
                events,
                data,
            } => {
                let event = libc::epoll_event {
                    events: events as u32,
                    u64: data as u64,
                };
                let add = libc::EPOLL_CTL_ADD;
                call!(SYS_epoll_ctl, epoll, add, descriptor, &raw const event)
            }
            Step::MapPrivate {
                source,
                address,
                length,
                protection,
                offset,
            } => {
                let (flags, file) = (libc::MAP_PRIVATE | libc::MAP_FIXED, attached(source));
                call!(SYS_mmap, address, length, protection, flags, file, offset)
            }
            Step::TakeTerminal { descriptor } => {
                call!(SYS_setsid);
                // This fails for a second session, which then only has no job control.
                call!(SYS_ioctl, descriptor, libc::TIOCSCTTY, 0).max(0)
            }
            Step::ChangeDirectory { source } => call!(SYS_fchdir, attached(source)),
            Step::Lock {
                descriptor,
                kind,
                start,
                length,
            } => {
                let lock = libc::flock {
                    l_type: kind as i16,
                    l_whence: libc::SEEK_SET as i16,
                    l_start: start,
                    l_len: length,
                    l_pid: 0,
                };
                // On a file that was not renewed, the frozen process still holds the lock for us.
                call!(SYS_fcntl, descriptor, libc::F_SETLK, &raw const lock).max(0)
            }
        }
    }
}
