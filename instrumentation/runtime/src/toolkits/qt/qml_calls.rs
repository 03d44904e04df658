//! The calls of QML, of which a native stack shows only the engine or the code that it has compiled.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::Sample;

use super::qml;
use super::values::{Array, Utf8, is_qt_6};
use crate::foreign::{Object, foreign_functions};
use crate::process_copy;

foreign_functions! {
    in qml::library();
    fn stack_trace(calls: *mut Array, machine: Object, most: c_int) as "_ZNK3QV415ExecutionEngine10stackTraceEi";
}

unsafe extern "C" {
    fn dprintf(descriptor: c_int, format: *const c_char, ...) -> c_int;
}

const MOST_CALLS: c_int = 64;
/// A thread's frames are no further from its stack pointer.
const LARGEST_STACK: u64 = 8 << 20;

/// Adds the calls of the engine that the sample's thread is running, if there is one. An engine may
/// have been deleted, and listing its calls allocates memory, so a copy of the process does this.
pub fn write_qml_calls(sample: &Sample) {
    if qml::machines().next().is_none() {
        return;
    }
    qml::stop_recording();
    let start = sample.stack_start.load(SeqCst);
    // SAFETY: a machine begins with its innermost frame, which is on the stack of the thread that runs it.
    // A `QV4::StackFrame` is two `QString`s and two `int`s. A fault only ends the copy.
    process_copy::capture(&sample.script, || unsafe {
        let is_running =
            |machine: &Object| (*machine.cast::<u64>()).wrapping_sub(start) < LARGEST_STACK;
        let Some(machine) = qml::machines().find(is_running) else {
            return;
        };
        let calls = Array::from(|calls| stack_trace(calls, machine, MOST_CALLS));
        let (words, (first, count)) = (if is_qt_6() { 3 } else { 1 }, calls.members());
        dprintf(2, c"Stack (most recent call first):\n".as_ptr());
        for index in 0..count {
            let call = first.cast::<usize>().add(index * (2 * words + 1));
            // Each text loses an owner here, which no one in the copy needs.
            let [url, name] = [0, words].map(|word| {
                Utf8::<1024>::from(|text| text.cast::<usize>().copy_from(call.add(word), words))
            });
            let file = url.bytes().strip_prefix(b"file://").unwrap_or(url.bytes());
            let name = Some(name.bytes())
                .filter(|name| !name.is_empty())
                .unwrap_or(b"<anonymous>");
            dprintf(
                2,
                c"  File \"%.*s\", line %d in %.*s\n".as_ptr(),
                file.len() as c_int,
                file.as_ptr(),
                (*call.add(2 * words).cast::<c_int>()).saturating_abs(),
                name.len() as c_int,
                name.as_ptr(),
            );
        }
    });
}
