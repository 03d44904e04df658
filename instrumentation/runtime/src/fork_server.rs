//! AFL's classic fork server, for programs that have none built in.

use core::ffi::c_long;

use crate::dry_run;
use crate::system::{self, call};

const CONTROL_PIPE: c_long = 198;
const STATUS_PIPE: c_long = 199;

fn send(word: i32) -> bool {
    // SAFETY: the kernel only reads the word.
    unsafe { call!(SYS_write, STATUS_PIPE, &raw const word, 4) == 4 }
}

/// Returns in each child, or at once if nobody is listening.
pub fn serve() {
    if !send(0) {
        return;
    }
    let mut word = 0_i32;
    // SAFETY: the pointers are to a local word. Before `main` there is no other thread to lose.
    unsafe {
        while call!(SYS_read, CONTROL_PIPE, &raw mut word, 4) == 4 {
            dry_run::run();
            let child = libc::fork();
            if child == 0 {
                system::close(CONTROL_PIPE);
                return system::close(STATUS_PIPE);
            }
            let has_run = child > 0
                && send(child)
                && call!(SYS_wait4, child, &raw mut word, 0, 0) > 0
                && send(word);
            if !has_run {
                break;
            }
        }
    }
    system::exit(125);
}
