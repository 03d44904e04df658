//! The keys that version 0.1.0 gave to crashes and hangs, whose IDs and signatures are in users'
//! lists of known findings and in their output folders. Several bugs may share one.

use pixelfuzz_harness::Outcome;

use super::key::{DedupKey, LIBRARY_CALLS, OwnCode};
use super::stack::{Call, count_skipped_frames};

/// A call that is on the stack this often makes a crash an endless recursion.
pub const RECURSIONS: usize = 12;

/// The old keys, given the stack of the thread that has crashed or hangs.
pub fn keys(outcome: Outcome, stack: &[Call], is_overflow: bool, own: &OwnCode) -> Vec<DedupKey> {
    let mut native = stack.to_vec();
    native.retain(|call| !call.is_script);
    let blamed = &native[count_skipped_frames(&native)..];
    let is_own = |call: &Call| own.has_module(&call.module);
    let key = match outcome {
        Outcome::Crash(signal) => {
            let is_at = |one: &Call, other: &Call| {
                one.function_key() == other.function_key() && one.offset == other.offset
            };
            let repeats = |call: &Call| blamed.iter().filter(|other| is_at(call, other)).count();
            let cycle = (blamed.iter()).filter(|call| {
                signal == rustix::process::Signal::SEGV.as_raw() && repeats(call) >= RECURSIONS
            });
            match cycle.min_by_key(|call| (!is_own(call), call.function_key())) {
                None => top(blamed, is_own),
                recursion => DedupKey::of_function(recursion),
            }
        }
        Outcome::ErrorExit(_) => DedupKey::default(),
        _ => DedupKey::of_function(blamed.iter().find(|call| is_own(call)).or(blamed.first())),
    };
    // Version 0.1.0 had no stack for an overflow off the main thread, or under a signal handler.
    let mut keys = vec![key];
    keys.extend(is_overflow.then(DedupKey::default));
    keys
}

fn top(blamed: &[Call], is_own: impl Fn(&Call) -> bool) -> DedupKey {
    let mut key = DedupKey::default();
    for call in blamed.iter().take(LIBRARY_CALLS) {
        if is_own(call) {
            key.push_line(call);
            break;
        }
        key.push_function(call);
    }
    key
}

/// In version 0.1.0 the kind of a leak was its size in bytes.
pub fn kind_of_leak(output: &str) -> Option<&str> {
    let (_, summary) = output.rsplit_once("SUMMARY: AddressSanitizer: ")?;
    summary.split(' ').next()
}
