//! AFL's classic fork server, for programs that have none built in.

use core::ffi::c_long;

use crate::rehearsal;
use crate::system::{self, call};

const ORDERS: c_long = 198;
const ANSWERS: c_long = 199;

fn tell(word: i32) -> bool {
    // SAFETY: the kernel only reads the word.
    unsafe { call!(SYS_write, ANSWERS, &raw const word, 4) == 4 }
}

/// Returns in each child, or at once if nobody is listening.
pub fn serve() {
    if !tell(0) {
        return;
    }
    let mut word = 0_i32;
    // SAFETY: the pointers are to a local word. Before `main` there is no other thread to lose.
    unsafe {
        while call!(SYS_read, ORDERS, &raw mut word, 4) == 4 {
            rehearsal::rehearse();
            let child = libc::fork();
            if child == 0 {
                system::close(ORDERS);
                return system::close(ANSWERS);
            }
            let has_run = child > 0
                && tell(child)
                && call!(SYS_wait4, child, &raw mut word, 0, 0) > 0
                && tell(word);
            if !has_run {
                break;
            }
        }
    }
    system::exit(125);
}
