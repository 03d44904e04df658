//! Gives the `java` command options that suit short runs.
//!
//! The variables that do the same have Java print a line, which confuses the scripts that read its version.

use core::ffi::{CStr, c_char, c_int};
use core::sync::atomic::AtomicPtr;

use crate::{clock, real};

/// Each copy of a snapshot compiles anew and ends before the optimising compiler pays off. The counters
/// for monitoring tools would wake a thread twenty times a second. The user's own options come after these.
const OPTIONS: [&CStr; 2] = [c"-XX:TieredStopAtLevel=1", c"-XX:-UsePerfData"];
const MOST_ARGUMENTS: usize = 1024;

/// The words that are only passed on. They are numbers and pointers, the same since Java 7.
type Launch =
    unsafe extern "C" fn(c_int, *const *const c_char, c_int, usize, usize, usize, Rest) -> c_int;

/// Those that no register takes.
#[repr(C)]
struct Rest([usize; 8]);

#[unsafe(export_name = "JLI_Launch")]
unsafe extern "C" fn launch(
    mut count: c_int,
    mut arguments: *const *const c_char,
    of_tool: c_int,
    fourth: usize,
    fifth: usize,
    sixth: usize,
    rest: Rest,
) -> c_int {
    static REAL: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
    let mut all = [core::ptr::null(); MOST_ARGUMENTS];
    let has_room = (1..MOST_ARGUMENTS - OPTIONS.len()).contains(&(count as usize));
    // SAFETY: there are that many arguments, and null ends the new ones. The caller was linked against
    // the function that it meant.
    unsafe {
        // A tool such as javac has built-in arguments, and takes the machine's options in another form.
        if of_tool == 0 && has_room && clock::if_virtual().is_some() {
            let (program, others) =
                core::slice::from_raw_parts(arguments, count as usize).split_at(1);
            let options = OPTIONS.map(CStr::as_ptr);
            let words = program.iter().chain(&options).chain(others);
            all.iter_mut()
                .zip(words)
                .for_each(|(place, word)| *place = *word);
            (count, arguments) = (count + OPTIONS.len() as c_int, all.as_ptr());
        }
        let real: Launch = core::mem::transmute(real::look_up(&REAL, "JLI_Launch\0"));
        real(count, arguments, of_tool, fourth, fifth, sixth, rest)
    }
}
