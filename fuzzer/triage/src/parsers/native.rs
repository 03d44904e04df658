//! Crashes and hangs of native code, from the stack and from the last lines that the program printed.

use pixelfuzz_harness::{Outcome, RunResult, protocol_error, x_error};

use super::critical::split_log_line;
use super::interface::Report;
use super::sanitizer;
use crate::bug::{Bug, BugClass};
use crate::dedup::key::{DedupKey, OwnCode};
use crate::dedup::legacy;
use crate::dedup::stack::{Call, starts_with_any};
use crate::dedup::wording::{fixed_parts, stable_part, truncated};
use crate::target::Target;

/// The signals by which a program ends itself.
const DELIBERATE: [&str; 3] = ["SIGABRT", "SIGTRAP", "SIGILL"];

/// How the lines begin in which glibc reports a damaged heap.
const DAMAGED_HEAP: [&str; 8] = [
    "free(): ",
    "malloc(): ",
    "realloc(): ",
    "munmap_chunk(): ",
    "malloc_consolidate(): ",
    "double free or corruption",
    "corrupted size vs. prev_size",
    "corrupted double-linked list",
];

/// With these, glibc names the very block that is being freed, so the stack shows the bug itself.
const DOUBLE_FREE: [&str; 3] = ["double free detected", "(fasttop)", "(top)"];

/// Parts of the lines that C, `GLib`, Qt and C++ print before they abort.
const FATAL_MESSAGES: [&str; 10] = [
    ": Assertion `",
    ": Assertion '",
    "*** stack smashing detected",
    "*** buffer overflow detected",
    ": assertion failed",
    ": code should not be reached",
    "ERROR **: ",
    "ASSERT: ",
    "ASSERT failure in ",
    "terminate called ",
];

/// Only its details follow a fatal message, so one that is further from the end has ended nothing.
const LAST_LINES: usize = 12;

pub fn parse(report: Report, stack: &[Call], target: &mut Target) -> Option<Bug> {
    let (result, own) = (report.ending()?, &target.own);
    Some(match result.outcome {
        Outcome::Crash(_) | Outcome::ErrorExit(_) | Outcome::XError => {
            crash(result, stack.into(), result.stack.is_overflow, own)
        }
        Outcome::ProtocolError => refused_request(&result.output),
        outcome => hang(outcome, stack, own),
    })
}

/// The compositor's error arrives long after its request, so the stack tells nothing.
fn refused_request(output: &str) -> Bug {
    let mut bug = Bug::new(BugClass::Ending(Outcome::ProtocolError), Vec::new());
    bug.message = protocol_error(output).map(|line| truncated(line).into());
    // Its numbers are those of objects, serials and sizes.
    let without_numbers = |text: &String| text.replace(|one: char| one.is_ascii_digit(), "");
    bug.dedup_key.topic = bug.message.as_ref().map(without_numbers);
    bug
}

/// A thread that hangs, or that takes memory or the like without end.
fn hang(outcome: Outcome, stack: &[Call], own: &OwnCode) -> Bug {
    let bug = Bug::new(BugClass::Ending(outcome), stack.into());
    let in_python = own.blamed(stack).filter(|index| stack[*index].is_script);
    Bug {
        dedup_key: own.key_of_hang(stack),
        legacy_keys: legacy::keys(outcome, stack, false, own),
        skipped_frames: in_python.unwrap_or(bug.skipped_frames),
        ..bug
    }
}

/// A fatal signal, or an exit with an error.
pub fn crash(result: &RunResult, stack: Vec<Call>, is_overflow: bool, own: &OwnCode) -> Bug {
    let mut bug = Bug::new(BugClass::Ending(result.outcome), stack);
    let (kind, message) = reason(&result.output);
    let skipped = &bug.stack[..bug.skipped_frames];
    let is_in_allocator = skipped.iter().any(Call::is_allocator);
    bug.legacy_keys = legacy::keys(result.outcome, &bug.stack, is_overflow, own);
    bug.is_heap_corruption = message.as_deref().is_some_and(reports_earlier_damage)
        || (bug.kind == "SIGSEGV" && is_in_allocator);
    (bug.kind, bug.message) = (kind.unwrap_or(bug.kind), message);
    if bug.kind == "x-error" {
        // The error arrives long after its request, so the stack tells nothing.
        bug.dedup_key.topic.clone_from(&bug.message);
        (bug.stack, bug.skipped_frames, bug.legacy_keys) = (Vec::new(), 0, Vec::new());
    } else if is_overflow && bug.kind == "SIGSEGV" {
        bug.dedup_key = match own.recursion(&bug.stack, 2) {
            None => own.key_of_crash(&bug.stack, None),
            recursion => DedupKey::of_function(recursion),
        };
        (bug.message, bug.is_heap_corruption) = (Some("stack overflow".into()), false);
    } else if bug.signal().is_none() || DELIBERATE.contains(&&*bug.kind) {
        key_by_last_output(&mut bug, &result.last_output, own);
    } else {
        bug.dedup_key = own.key_of_crash(&bug.stack, None);
    }
    bug.is_in_helper = result.is_in_helper;
    if result.is_in_helper {
        let reason = bug.message.map(|reason| format!(": {reason}"));
        bug.message = Some(format!("in a helper process{}", reason.unwrap_or_default()));
    }
    bug
}

/// Sets the key and the message for a program that has ended itself.
fn key_by_last_output(bug: &mut Bug, last_output: &str, own: &OwnCode) {
    let is_exit = bug.signal().is_none();
    let last_line = last_output.lines().last().map(truncated);
    // Once `main` has returned only `_start` is left, and an interpreter exits in one place for all
    // its programs. Neither stack tells bugs apart.
    let blamed = (own.innermost(&bug.stack)).filter(|index| index + 1 < bug.stack.len());
    if bug.stack.is_empty()
        || (is_exit && blamed.is_none_or(|index| bug.stack[index].is_interpreter()))
    {
        bug.message = bug.message.take().or(last_line.map(String::from));
        bug.dedup_key.topic = bug.message.as_deref().map(|text| stable_part(text).into());
        (bug.stack, bug.skipped_frames) = (Vec::new(), 0);
        return;
    }
    let message = bug.message.as_deref().unwrap_or(last_output);
    bug.dedup_key = own.key_of_crash(&bug.stack, Some(message));
    let literals = || bug.stack.iter().flat_map(|call| &call.literals);
    let is_from_stack = |line: &&str| literals().any(|one| fixed_parts(one, line).is_some());
    let reason = last_output.lines().rfind(is_from_stack).map(truncated);
    let reason = reason.or(last_line.filter(|_| is_exit));
    bug.message = bug.message.take().or(reason.map(String::from));
}

/// The kind and the message that Xlib, a sanitizer or a library has printed for a crash.
fn reason(output: &str) -> (Option<String>, Option<String>) {
    if let Some(error) = x_error(output) {
        return (Some("x-error".into()), Some(error));
    }
    let lines: Vec<_> = output.lines().map(str::trim).collect();
    let last_lines = &lines[lines.len().saturating_sub(LAST_LINES)..];
    sanitizer::crash_reason(&lines).unwrap_or_else(|| (None, fatal_message(last_lines)))
}

fn is_heap_error(line: &str) -> bool {
    starts_with_any(line, &DAMAGED_HEAP)
}

/// Whether the heap was damaged some time before this line was printed.
fn reports_earlier_damage(line: &str) -> bool {
    is_heap_error(line) && !DOUBLE_FREE.iter().any(|part| line.contains(part))
}

fn fatal_message(lines: &[&str]) -> Option<String> {
    let index = lines.iter().rposition(|line| {
        is_heap_error(line) || FATAL_MESSAGES.iter().any(|part| line.contains(part))
    })?;
    let line = lines[index].trim_start_matches("Bail out! ");
    if let Some((domain, text)) = split_log_line(line, "ERROR") {
        return Some(format!("{domain}ERROR: {text}"));
    }
    let what = (lines.get(index + 1)).and_then(|next| next.strip_prefix("what():"));
    Some(what.map_or_else(|| line.into(), |what| format!("{line}: {}", what.trim())))
}

#[cfg(test)]
pub mod tests {
    use pixelfuzz_harness::Description;

    use super::*;

    /// Each word is `MODULE:FUNCTION:OFFSET`, with `app` for the executable and `?` for no name.
    pub fn bug(outcome: Outcome, calls: &str) -> Bug {
        let call = |word: &str| {
            let parts: Vec<_> = word.split(':').collect();
            Call {
                module: format!("/usr/lib/{}", parts[0]),
                function: Some(parts[1].to_owned()).filter(|name| name != "?"),
                offset: parts[2].parse().unwrap(),
                ..Call::default()
            }
        };
        let stack: Vec<_> = calls.split_whitespace().map(call).collect();
        let mut result = RunResult::of(outcome);
        result.stack.is_overflow = stack.len() > 100;
        let description = Description::of("/usr/lib/app".into(), pixelfuzz_harness::Clock::Real);
        let mut target = Target::new(&description, false);
        parse(Report::Ending(&result), &stack, &mut target).unwrap()
    }

    fn crash(calls: &str) -> Bug {
        bug(Outcome::Crash(11), calls)
    }

    #[test]
    fn a_line_of_the_application_is_one_bug_whoever_calls_it() {
        let first = crash("app:save:1 app:on_click:2").id();
        let by_key = crash("libc.so.6:strlen:7 app:save:1 app:on_key:3");
        assert_eq!(first, by_key.id());
        assert_ne!(first, crash("app:save:4 app:on_click:2").id());
    }

    #[test]
    fn a_library_that_is_misused_in_two_places_has_two_bugs() {
        let first = crash("libgtk:show:1 app:?:2").id();
        assert_ne!(first, crash("libgtk:show:1 app:?:3").id());
    }

    #[test]
    fn a_stripped_helper_of_a_logger_is_not_blamed() {
        let logged = crash("libglib:?:1 libglib:g_logv:2 libglib:g_log:3 app:?:4 libc.so.6:?:5");
        assert_eq!(logged.to_string(), "crash (SIGSEGV) in app+0x4");
        let sorting = crash("libglib:?:1 libglib:g_list_sort:2 app:?:4");
        assert_eq!(sorting.skipped_frames, 0);
    }

    #[test]
    fn a_recursion_is_one_bug_wherever_it_is_cut_off() {
        let cycle = "app:term:1 app:sum:2 libx:map:3 ".repeat(60);
        let ids = ["", "libx:map:9", "libc.so.6:malloc:8 app:sum:7 libx:map:3"]
            .map(|top| crash(&format!("{top} {cycle}")).id());
        assert_eq!([&ids[0], &ids[0]], [&ids[1], &ids[2]]);
    }

    #[test]
    fn a_signature_has_neither_lines_nor_the_offsets_of_libraries() {
        let bug = crash("libgtk:?:1 libgtk:show:2 app:save:3 app:main:4");
        assert_eq!(bug.signature(), "SIGSEGV in show < save");
    }

    #[test]
    fn a_loop_in_a_callee_may_be_the_same_bug_but_is_not_taken_for_it() {
        let busy = |calls| bug(Outcome::Busy, calls);
        let inner = busy("app:step:1 app:solve:2 app:main:3");
        let outer = busy("app:solve:4 app:main:3");
        assert!(inner.may_be(&outer) && !inner.is_same(&outer));
        assert!(!busy("app:draw:5 app:main:3").may_be(&outer));
    }

    #[test]
    fn a_crash_deep_in_a_library_still_goes_by_its_caller() {
        let deep = |own| crash(&format!("libx:a:1 libx:b:2 libx:c:3 libx:d:4 {own}")).id();
        assert_ne!(deep("app:save:5"), deep("app:print:6"));
        let idle = |own| format!("libglib:g_main_context_dispatch:7 {own}");
        assert_eq!(deep(&idle("app:main:8")), deep(&idle("app:run_dialog:9")));
    }

    #[test]
    fn damage_to_the_heap_may_move() {
        let first = crash("libc.so.6:?:1 libc.so.6:malloc:2 app:?:3");
        assert!(first.may_be(&crash("libc.so.6:cfree:2 libglib:g_free:2 app:?:4")));
        assert!(!first.may_be(&crash("app:?:4")));
    }

    #[test]
    fn a_hang_goes_by_the_function_of_the_application() {
        let busy = |calls| bug(Outcome::Busy, calls).id();
        let first = busy("libgmp:mul:1 app:power:2");
        assert_eq!(first, busy("app:power:3"));
        assert_ne!(first, busy("libgmp:mul:1 app:root:4"));
    }

    #[test]
    fn a_summary_names_the_kind() {
        let output = "==7==ERROR: AddressSanitizer: attempting double-free on 0x602 in thread T0:\n\
            SUMMARY: AddressSanitizer: double-free (/a+0x1) in free\n==7==ABORTING\n";
        assert_eq!(reason(output), (Some("double-free".into()), None));
    }

    #[test]
    fn a_fault_under_a_sanitizer_keeps_its_signal() {
        let output = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000";
        assert_eq!(reason(output), (None, None));
    }

    #[test]
    fn an_old_complaint_is_not_the_reason() {
        let output = format!("free(): invalid pointer\n{}", "fine\n".repeat(LAST_LINES));
        assert_eq!(reason(&output), (None, None));
    }

    #[test]
    fn a_critical_is_not_a_failed_assertion() {
        let output = "(a:7): Gtk-CRITICAL **: 00:00:00.000: gtk_widget_show: assertion 'GTK_IS_WIDGET (widget)' failed";
        assert_eq!(reason(output), (None, None));
    }
}
