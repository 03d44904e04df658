//! The keys that version 0.1.0 gave to crashes and hangs, whose IDs and signatures are in users'
//! lists of known findings and in their output folders. Several bugs may share one.

use pixelfuzz_harness::Outcome;

use super::key::{Key, OwnCode, TELLING_CALLS};
use super::stack::{Call, count_innocent};

/// A call that was on the stack this often made a crash an endless recursion.
pub const RECURSIONS: usize = 12;

/// For the stack of the thread that has crashed or hangs.
pub fn keys(outcome: Outcome, stack: &[Call], is_overflow: bool, own: &OwnCode) -> Vec<Key> {
    let native: Vec<_> = stack
        .iter()
        .filter(|call| !call.is_python)
        .cloned()
        .collect();
    let blamed = &native[count_innocent(&native)..];
    let is_own = |call: &Call| own.has_module(&call.module);
    let key = match outcome {
        Outcome::Crash(signal) => {
            let is_at = |one: &Call, other: &Call| {
                one.routine() == other.routine() && one.offset == other.offset
            };
            let repeats = |call: &Call| blamed.iter().filter(|other| is_at(call, other)).count();
            let cycle = (blamed.iter()).filter(|call| {
                signal == rustix::process::Signal::SEGV.as_raw() && repeats(call) >= RECURSIONS
            });
            let recursion = cycle.min_by_key(|call| (!is_own(call), call.routine()));
            recursion.map_or_else(
                || top(blamed, is_own),
                |call| Key::of_routine(call.routine()),
            )
        }
        Outcome::ErrorExit(_) => Key::default(),
        _ => (blamed.iter().find(|call| is_own(call)).or(blamed.first()))
            .map_or_else(Key::default, |call| Key::of_routine(call.routine())),
    };
    // An overflow had no stack in other threads than the main one, or under a handler.
    [key]
        .into_iter()
        .chain(is_overflow.then(Key::default))
        .collect()
}

fn top(blamed: &[Call], is_own: impl Fn(&Call) -> bool) -> Key {
    let mut key = Key::default();
    for call in blamed.iter().take(TELLING_CALLS) {
        if is_own(call) {
            key.push_line(call);
            break;
        }
        key.marks.push(call.routine());
        key.functions.extend(call.function.clone());
    }
    key
}

/// The kind of a leak was the number of its bytes.
pub fn kind_of_leak(output: &str) -> Option<&str> {
    let (_, summary) = output.rsplit_once("SUMMARY: AddressSanitizer: ")?;
    summary.split(' ').next()
}
