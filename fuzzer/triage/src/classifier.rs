//! Making bugs of reports.

use pixelfuzz_harness::{Description, Message, Outcome, RunResult, Topic};

use super::android::Trace;
use super::key::{Key, OwnCode};
use super::messages::LastWords;
use super::stack::{Call, Symbolizer};
use super::wording::{clipped, fixed_parts, pattern};
use super::{Bug, criticals, exceptions, former, leaks, panics, python};

/// The kinds of crash by which a program ends itself.
const DELIBERATE: [&str; 3] = ["SIGABRT", "SIGTRAP", "SIGILL"];

/// Knows one target's symbols.
pub struct Classifier {
    own: OwnCode,
    pub(super) symbolizer: Symbolizer,
    /// Set on Android, where stacks are in the output.
    package: Option<String>,
    /// Whether `expect` lines are invariants, which any wrong text breaks alike.
    pub has_invariants: bool,
}

impl Classifier {
    pub fn new(description: &Description) -> Self {
        let executable = std::slice::from_ref(&description.executable);
        Self {
            own: OwnCode([executable, &description.libraries].concat()),
            package: description
                .android_app
                .as_ref()
                .map(|android_app| android_app.package.clone()),
            symbolizer: Symbolizer::default(),
            has_invariants: false,
        }
    }

    /// Returns nothing for a run that ended well.
    pub fn classify_ending(&mut self, report: &RunResult) -> Option<Bug> {
        report.outcome.kind()?;
        self.classify(report).into_iter().next()
    }

    /// What has ended the run, if that was a bug, and then each injection, exception and critical message.
    pub fn classify(&mut self, report: &RunResult) -> Vec<Bug> {
        let stack = self.symbolizer.calls_of(&report.stack);
        let mut ending = self.ending(report, stack);
        // What the last action has logged before a crash is its cause, or a foreboding of it.
        let is_foreboding =
            |message: &Message| report.outcome.is_crash() && message.action == report.actions;
        let (mut earlier, mut last) = (Vec::new(), Vec::new());
        for message in &report.messages {
            let stack = self.symbolizer.calls_of(&message.stack);
            let bugs = if is_foreboding(message) {
                &mut last
            } else {
                &mut earlier
            };
            bugs.extend(
                self.of_message(message, stack)
                    .map(|bug| (message.action, bug)),
            );
        }
        let mut leaks = self.leaks(report, ending.as_ref());
        if !leaks.is_empty() {
            ending = None;
            earlier.append(&mut last);
        }
        let ending =
            ending.map(|ending| explain(ending, last.into_iter().map(|(_, bug)| bug).collect()));
        let mut bugs = Vec::from_iter(ending);
        bugs.append(&mut leaks);
        for bug in injections(report).chain(self.in_rows(earlier)) {
            if !bugs.iter().any(|known| known.is(&bug)) {
                bugs.push(bug);
            }
        }
        bugs
    }

    /// What a run shows that may be `bug`.
    pub fn find(&mut self, bug: &Bug, report: &RunResult) -> Option<Bug> {
        let mut all = self.classify(report);
        all.sort_by_key(|other| !bug.is(other));
        all.into_iter().find(|other| bug.may_be(other))
    }

    /// The same, or else the bug that it follows, any crash for a crash, or any hang for a hang. Memory
    /// that is misused may fail elsewhere in each run, and a loop may be caught where its stack cannot be read.
    pub fn find_alike(&mut self, bug: &Bug, report: &RunResult) -> Option<Bug> {
        let is_alike = |other: &Bug| {
            other.followers.iter().any(|one| bug.is(one))
                || (other.outcome != Outcome::Slow
                    && other.outcome.is_crash_or_hang()
                    && other.outcome.name() == bug.outcome.name())
        };
        self.find(bug, report)
            .or_else(|| self.classify(report).into_iter().find(is_alike))
    }

    fn of_message(&self, message: &Message, stack: Vec<Call>) -> Option<Bug> {
        let mut bug = match message.topic {
            Topic::Critical => criticals::read(&message.text, stack, &self.own)?,
            Topic::Panic => return panics::read(&message.text, stack, &self.own),
            Topic::Python => return exceptions::of_python(&message.text),
            Topic::Java => return exceptions::of_java(&message.text),
            Topic::Leak => return None,
        };
        // The message names the library's function.
        bug.innocent = self.blamed(&bug.stack).unwrap_or(bug.innocent);
        Some(bug)
    }

    /// The index of the application's innermost call, past Python's own library too.
    fn blamed(&self, stack: &[Call]) -> Option<usize> {
        let own = self.own.innermost(stack)?;
        Some(
            own + python::innermost_own(&stack[own..])
                .filter(|_| stack[own].is_python)
                .unwrap_or(0),
        )
    }

    /// A failed check returns a bad value, which fails the next one. So the critical messages that one
    /// handler logs in one action are one bug, with those that the toolkit then logs by itself.
    fn in_rows(&self, logged: Vec<(usize, Bug)>) -> Vec<Bug> {
        let mut rows: Vec<(usize, Option<String>, Bug)> = Vec::new();
        for (action, bug) in logged {
            let handler = self.own.handler(&bug.stack);
            let row = rows.iter_mut().rfind(|(at, of, first)| {
                *at == action
                    && first.is_critical_message()
                    && (handler.is_none() || handler == *of)
            });
            match row.filter(|_| bug.is_critical_message()) {
                Some((.., first)) if first.symptoms().any(|known| known.is(&bug)) => {}
                Some((.., first)) => first.followers.push(bug),
                None => rows.push((action, handler, bug)),
            }
        }
        rows.into_iter().map(|(.., first)| first).collect()
    }

    /// The sanitizer ends a program that has leaked, but the stack of that end is the same for every leak.
    fn leaks(&mut self, report: &RunResult, ending: Option<&Bug>) -> Vec<Bug> {
        let Some(ending) = ending.filter(|ending| ending.outcome.is_crash()) else {
            return Vec::new();
        };
        let texts = (report.messages.iter())
            .filter(|one| one.topic == Topic::Leak)
            .map(|one| &one.text[..]);
        let mut bugs = leaks::read(texts, report.outcome, &self.own, &mut self.symbolizer);
        for bug in &mut bugs {
            bug.former_kind = former::kind_of_leak(&report.output).map(String::from);
            bug.former_keys.clone_from(&ending.former_keys);
        }
        bugs
    }

    fn ending(&self, report: &RunResult, stack: Vec<Call>) -> Option<Bug> {
        report.outcome.kind()?;
        Some(match (&self.package, report.outcome) {
            (Some(package), Outcome::Exception) => {
                self.of_android(report.outcome, Trace::of_exception(&report.output, package))
            }
            (Some(package), Outcome::NotResponding) => {
                self.of_android(report.outcome, Trace::of_anr(&report.output, package))
            }
            (Some(_), Outcome::Crash(_)) => {
                let Trace { message, stack, .. } = Trace::of_tombstone(&report.output);
                let is_overflow = self.own.recursion(&stack, former::RECURSIONS).is_some();
                let bug = self.of_crash(report, stack, is_overflow);
                Bug {
                    message: message.or(bug.message),
                    ..bug
                }
            }
            (_, Outcome::Crash(_) | Outcome::ErrorExit(_) | Outcome::XError) => {
                self.of_crash(report, stack, report.stack.is_overflow)
            }
            (_, Outcome::Busy | Outcome::Slow | Outcome::Deadlock | Outcome::OutOf(_)) => {
                let plain = Bug::plain(report.outcome, stack);
                let in_python = self
                    .blamed(&plain.stack)
                    .filter(|own| plain.stack[*own].is_python);
                Bug {
                    key: self.own.key_of_hang(&plain.stack),
                    former_keys: former::keys(report.outcome, &plain.stack, false, &self.own),
                    innocent: in_python.unwrap_or(plain.innocent),
                    ..plain
                }
            }
            _ => {
                let remark = report.remarks.last().map_or("", String::as_str);
                let line = remark.split_once("`: ").map_or(remark, |(line, _)| line);
                Bug {
                    key: Key::of_topic(line.trim_start_matches('`')),
                    message: report.remarks.last().cloned(),
                    is_exact: !self.has_invariants,
                    ..Bug::plain(report.outcome, stack)
                }
            }
        })
    }

    fn of_crash(&self, report: &RunResult, stack: Vec<Call>, is_overflow: bool) -> Bug {
        let (mut bug, words) = (
            Bug::plain(report.outcome, stack),
            LastWords::read(&report.output),
        );
        let is_segfault = bug.kind == "SIGSEGV";
        bug.former_keys = former::keys(report.outcome, &bug.stack, is_overflow, &self.own);
        bug.is_damaged_heap = words.tell_of_damaged_heap()
            || (is_segfault && bug.stack[..bug.innocent].iter().any(Call::is_allocator));
        (bug.kind, bug.message) = (words.kind.unwrap_or(bug.kind), words.message);
        if bug.kind == "x-error" {
            // It arrives long after its request, so the stack tells nothing.
            (bug.key.topic, bug.stack, bug.innocent) = (bug.message.clone(), Vec::new(), 0);
            bug.former_keys.clear();
        } else if is_overflow && bug.kind == "SIGSEGV" {
            let cycle = self.own.recursion(&bug.stack, 2);
            bug.key = cycle.map_or_else(
                || self.own.key_of_crash(&bug.stack, None),
                |call| Key::of_routine(call.routine()),
            );
            (bug.message, bug.is_damaged_heap) = (Some("stack overflow".into()), false);
        } else if bug.outcome.signal().is_none() || DELIBERATE.contains(&&*bug.kind) {
            self.read_last_output(&mut bug, &report.last_output);
        } else {
            bug.key = self.own.key_of_crash(&bug.stack, None);
        }
        bug.is_in_helper = report.is_in_helper;
        if report.is_in_helper {
            let reason = bug.message.map(|reason| format!(": {reason}"));
            bug.message = Some(format!("in a helper process{}", reason.unwrap_or_default()));
        }
        bug
    }

    /// For a program that has ended itself.
    fn read_last_output(&self, bug: &mut Bug, last_output: &str) {
        let is_exit = bug.outcome.signal().is_none();
        let last_line = last_output.lines().last().map(clipped);
        // Once `main` has returned only `_start` is left, and an interpreter ends in one place for all its programs.
        let blamed = self
            .own
            .innermost(&bug.stack)
            .filter(|own| own + 1 < bug.stack.len());
        if bug.stack.is_empty()
            || (is_exit && blamed.is_none_or(|own| bug.stack[own].is_interpreter()))
        {
            bug.message = bug.message.take().or(last_line.map(String::from));
            bug.key.topic = bug
                .message
                .as_deref()
                .map(|message| pattern(message).into());
            (bug.stack, bug.innocent) = (Vec::new(), 0);
            return;
        }
        let said = bug.message.as_deref().unwrap_or(last_output);
        bug.key = self.own.key_of_crash(&bug.stack, Some(said));
        let literals = || bug.stack.iter().flat_map(|call| &call.literals);
        let is_its_own = |line: &&str| literals().any(|one| fixed_parts(one, line).is_some());
        let reason = last_output
            .lines()
            .rfind(is_its_own)
            .or(last_line.filter(|_| is_exit));
        bug.message = bug
            .message
            .take()
            .or(reason.map(|line| clipped(line).into()));
    }

    /// The platform's calls and their lines differ between releases, so they count only if there are no others.
    fn of_android(&self, outcome: Outcome, trace: Trace) -> Bug {
        let plain = Bug::plain(outcome, trace.stack);
        let own = plain.stack.iter().position(|call| self.own.has(call));
        let recursion = self.own.recursion(&plain.stack, former::RECURSIONS);
        let key = match (recursion, own.map(|index| &plain.stack[index])) {
            (None, Some(call)) if outcome.is_crash() => Key {
                marks: vec![call.to_string()],
                ..Key::of_routine(call.routine())
            },
            (Some(call), _) | (None, Some(call)) => Key::of_routine(call.routine()),
            (None, None) if outcome.is_crash() => self.own.key_of_crash(&plain.stack, None),
            (None, None) => Key::default(),
        };
        Bug {
            kind: trace.kind.unwrap_or(plain.kind),
            message: trace.message,
            innocent: own.unwrap_or(0),
            key,
            ..plain
        }
    }
}

fn injections(report: &RunResult) -> impl Iterator<Item = Bug> {
    let arrivals = report.arrivals.iter().filter(|arrival| arrival.is_code);
    arrivals.map(|arrival| Bug {
        message: Some(clipped(&arrival.statement).into()),
        key: Key::of_topic(arrival.pattern()),
        ..Bug::plain(Outcome::Injection(arrival.sink), Vec::new())
    })
}

/// A program that aborts or exits over an exception or a panic does so in one place for all of them.
fn explain(mut ending: Bug, mut logged: Vec<Bug>) -> Bug {
    let has_given_up = ending.kind == "SIGABRT" || ending.outcome.exit_code().is_some();
    let is_of_heap = ending.is_damaged_heap;
    let panic = logged.iter().position(|bug| bug.kind == "panic");
    let cause = panic.or_else(|| logged.iter().rposition(|bug| bug.is_uncaught));
    if let Some(index) = cause.filter(|_| has_given_up && !is_of_heap) {
        let cause = logged.remove(index);
        // What an interpreter printed before it exited was a finding of its own.
        if ending.outcome.exit_code().is_some() && !cause.former_keys.is_empty() {
            ending.former_keys.clone_from(&cause.former_keys);
            ending.former_kind = Some(cause.kind.clone());
        }
        ending = Bug {
            outcome: ending.outcome,
            is_in_helper: ending.is_in_helper,
            kind: if panic.is_some() {
                cause.kind.clone()
            } else {
                ending.kind.clone()
            },
            former_kind: ending.former_kind.or(Some(ending.kind)),
            former_keys: ending.former_keys,
            ..cause
        };
        // Rust reports a second panic as it aborts.
        logged.retain(|bug| bug.kind != "panic");
    }
    for bug in logged {
        if !ending.followers.iter().any(|known| known.is(&bug)) {
            ending.followers.push(bug);
        }
    }
    ending
}

#[cfg(test)]
pub mod tests {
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
        let mut report = RunResult::of(outcome);
        report.stack.is_overflow = stack.len() > 100;
        let description = Description::of("/usr/lib/app".into(), pixelfuzz_harness::Clock::Real);
        Classifier::new(&description)
            .ending(&report, stack)
            .unwrap()
    }

    fn crash(calls: &str) -> Bug {
        bug(Outcome::Crash(11), calls)
    }

    #[test]
    fn a_line_of_the_application_is_one_bug_whoever_calls_it() {
        let first = crash("app:save:1 app:on_click:2").id();
        assert_eq!(
            first,
            crash("libc.so.6:strlen:7 app:save:1 app:on_key:3").id()
        );
        assert_ne!(first, crash("app:save:4 app:on_click:2").id());
    }

    #[test]
    fn a_library_that_is_misused_in_two_places_has_two_bugs() {
        assert_ne!(
            crash("libgtk:show:1 app:?:2").id(),
            crash("libgtk:show:1 app:?:3").id()
        );
    }

    #[test]
    fn a_stripped_helper_of_a_logger_is_not_blamed() {
        let logged = crash("libglib:?:1 libglib:g_logv:2 libglib:g_log:3 app:?:4 libc.so.6:?:5");
        assert_eq!(logged.to_string(), "crash (SIGSEGV) in app+0x4");
        assert_eq!(
            crash("libglib:?:1 libglib:g_list_sort:2 app:?:4").innocent,
            0
        );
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
        let (inner, outer) = (
            busy("app:step:1 app:solve:2 app:main:3"),
            busy("app:solve:4 app:main:3"),
        );
        assert!(inner.may_be(&outer) && !inner.is(&outer));
        assert!(!busy("app:draw:5 app:main:3").may_be(&outer));
    }

    #[test]
    fn a_crash_deep_in_a_library_still_goes_by_its_caller() {
        let deep = |own| crash(&format!("libx:a:1 libx:b:2 libx:c:3 libx:d:4 {own}")).id();
        assert_ne!(deep("app:save:5"), deep("app:print:6"));
        let idle = "libglib:g_main_context_dispatch:7";
        assert_eq!(
            deep(&format!("{idle} app:main:8")),
            deep(&format!("{idle} app:run_dialog:9"))
        );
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
        assert_eq!(busy("libgmp:mul:1 app:power:2"), busy("app:power:3"));
        assert_ne!(
            busy("libgmp:mul:1 app:power:2"),
            busy("libgmp:mul:1 app:root:4")
        );
    }
}
