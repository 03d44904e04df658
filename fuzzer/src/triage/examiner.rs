//! Making bugs of reports.

use pixelfuzz_harness::{Description, Outcome, Report, Symbols};

use super::Bug;
use super::android::Trace;
use super::criticals::{LONGEST_MESSAGE, criticals_in};
use super::messages::LastWords;
use super::stack::{self, Call};

/// So many calls in libraries tell a crash from others, unless the application's own comes sooner.
const TELLING_CALLS: usize = 3;

/// A crash is an endless recursion if one call is on its stack this often. A stack has up to 200
/// frames, so that is a cycle of up to 16.
const RECURSIONS: usize = 12;

/// Knows one target's symbols.
pub struct Examiner {
    /// Its executable, and the libraries that are part of it.
    own_files: Vec<String>,
    symbols: Symbols,
    /// Set on Android, where stacks are in the output.
    package: Option<String>,
    /// Whether `expect` lines are invariants, which any wrong text breaks alike.
    pub has_invariants: bool,
}

impl Examiner {
    pub fn new(description: &Description) -> Self {
        Self {
            own_files: [
                std::slice::from_ref(&description.executable),
                &description.libraries,
            ]
            .concat(),
            package: description
                .handset
                .as_ref()
                .map(|handset| handset.package.clone()),
            symbols: Symbols::default(),
            has_invariants: false,
        }
    }

    /// Returns nothing for a run that ended well.
    pub fn examine(&mut self, report: &Report) -> Option<Bug> {
        match (&self.package, report.outcome) {
            (Some(package), Outcome::Exception) => {
                Some(self.judge_java(report.outcome, Trace::of_exception(&report.output, package)))
            }
            (Some(package), Outcome::NotResponding) => {
                Some(self.judge_java(report.outcome, Trace::of_anr(&report.output, package)))
            }
            (Some(_), Outcome::Crash(_)) => {
                let Trace { message, stack, .. } = Trace::of_tombstone(&report.output);
                self.judge(report, stack).map(|bug| Bug {
                    message: message.or(bug.message),
                    ..bug
                })
            }
            _ => {
                let stack = stack::with_names(&report.stack, &mut self.symbols);
                self.judge(report, stack)
            }
        }
    }

    /// What has ended the run, if that was a bug, and then each injection and critical message.
    pub fn all(&mut self, report: &Report) -> Vec<Bug> {
        let mut bugs = Vec::from_iter(self.examine(report));
        let injections = report
            .arrivals
            .iter()
            .filter(|arrival| arrival.is_code)
            .map(|arrival| {
                let statement =
                    &arrival.statement[..arrival.statement.floor_char_boundary(LONGEST_MESSAGE)];
                (
                    Outcome::Injection(arrival.sink),
                    statement.into(),
                    arrival.pattern().into(),
                )
            });
        let criticals = criticals_in(&report.output)
            .map(|critical| (Outcome::Critical, critical.message, critical.pattern));
        for (outcome, message, pattern) in injections.chain(criticals) {
            let bug = Bug {
                message: Some(message),
                marks: vec![pattern],
                ..plain(outcome, Vec::new())
            };
            if !bugs.iter().any(|known| known.is(&bug)) {
                bugs.push(bug);
            }
        }
        bugs
    }

    /// What a run shows that may be `bug`.
    pub fn find(&mut self, bug: &Bug, report: &Report) -> Option<Bug> {
        self.all(report).into_iter().find(|other| bug.may_be(other))
    }

    /// The same, or else any crash for a crash and any hang for a hang. Memory that is misused may
    /// fail elsewhere in each run, and a loop may be caught where its stack cannot be read.
    pub fn find_alike(&mut self, bug: &Bug, report: &Report) -> Option<Bug> {
        let is_alike = |other: &Bug| {
            other.outcome != Outcome::Slow
                && other.outcome.is_crash_or_hang()
                && other.outcome.name() == bug.outcome.name()
        };
        self.find(bug, report)
            .or_else(|| self.examine(report).filter(is_alike))
    }

    fn judge(&self, report: &Report, stack: Vec<Call>) -> Option<Bug> {
        report.outcome.kind()?;
        let mut bug = plain(report.outcome, stack);
        let (skipped, blamed) = bug.stack.split_at(bug.innocent);
        match report.outcome {
            Outcome::Crash(_) | Outcome::CrashCode(_) | Outcome::XError => {
                let words = LastWords::read(&report.output);
                bug.is_damaged_heap = words.tell_of_damaged_heap()
                    || (bug.kind == "SIGSEGV" && skipped.iter().any(Call::is_allocator));
                (bug.kind, bug.message) = (words.kind.unwrap_or(bug.kind), words.message);
                if bug.kind == "x-error" {
                    // It arrives long after its request, so the stack tells nothing.
                    bug.marks.extend(bug.message.clone());
                    (bug.stack, bug.innocent) = (Vec::new(), 0);
                } else if let Some(call) = self.recursion(blamed).filter(|_| bug.kind == "SIGSEGV")
                {
                    (bug.message, bug.is_damaged_heap) = (Some("stack overflow".into()), false);
                    (bug.marks, bug.functions) = (vec![call.routine()], vec![call.routine()]);
                } else {
                    (bug.marks, bug.functions) = self.top(blamed);
                }
            }
            // Where in a loop or in a library's work a thread is caught is a matter of chance.
            Outcome::Busy | Outcome::Slow | Outcome::Deadlock | Outcome::OutOf(_) => {
                let own = blamed.iter().find(|call| self.is_own(call));
                bug.marks.extend(own.or(blamed.first()).map(Call::routine));
                bug.functions = bug.marks.clone();
            }
            _ => {
                let remark = report.remarks.last().map_or("", String::as_str);
                let line = remark.split_once("`: ").map_or(remark, |(line, _)| line);
                bug.marks.push(line.trim_start_matches('`').into());
                (bug.message, bug.is_exact) =
                    (report.remarks.last().cloned(), !self.has_invariants);
            }
        }
        Some(bug)
    }

    /// The platform's calls and their lines differ between releases, so they count only if there are no others.
    fn judge_java(
        &self,
        outcome: Outcome,
        Trace {
            kind,
            message,
            stack,
        }: Trace,
    ) -> Bug {
        let plain = plain(outcome, stack);
        let own = plain.stack.iter().position(|call| self.is_own(call));
        let (marks, functions) = match (
            self.recursion(&plain.stack),
            own.map(|index| &plain.stack[index]),
        ) {
            (None, Some(call)) if outcome.is_crash() => {
                (vec![call.to_string()], vec![call.routine()])
            }
            (Some(call), _) | (None, Some(call)) => (vec![call.routine()], vec![call.routine()]),
            (None, None) if outcome.is_crash() => self.top(&plain.stack),
            (None, None) => Default::default(),
        };
        Bug {
            kind: kind.unwrap_or(plain.kind),
            message,
            innocent: own.unwrap_or(0),
            marks,
            functions,
            ..plain
        }
    }

    fn is_own(&self, call: &Call) -> bool {
        let is_installed = ["/usr/lib", "/lib", "/system/", "/apex/", "/vendor/"]
            .iter()
            .any(|start| call.module.starts_with(start));
        self.own_files.contains(&call.module) || (call.module.starts_with('/') && !is_installed)
    }

    /// The marks of a crash, and its functions. The callers of the application's own line do not
    /// count: they are only ways to reach it.
    fn top(&self, blamed: &[Call]) -> (Vec<String>, Vec<String>) {
        let (mut marks, mut functions) = (Vec::new(), Vec::new());
        for call in blamed.iter().take(TELLING_CALLS) {
            if self.is_own(call) {
                marks.push(call.place());
                functions.push(call.routine());
                break;
            }
            marks.push(call.routine());
            functions.extend(call.function.clone());
        }
        (marks, functions)
    }

    /// One call of the cycle, and the same wherever in it the stack has run out.
    fn recursion<'a>(&self, calls: &'a [Call]) -> Option<&'a Call> {
        let recurs =
            |call: &&Call| calls.iter().filter(|other| other == call).count() >= RECURSIONS;
        let cycle = calls.iter().filter(recurs);
        cycle.min_by_key(|call| (!self.is_own(call), call.routine()))
    }
}

fn plain(outcome: Outcome, stack: Vec<Call>) -> Bug {
    Bug {
        outcome,
        kind: outcome.kind().unwrap_or_default(),
        message: None,
        innocent: stack::count_innocent(&stack),
        stack,
        marks: Vec::new(),
        functions: Vec::new(),
        is_damaged_heap: false,
        is_exact: false,
    }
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
        let examiner = Examiner {
            own_files: vec!["/usr/lib/app".into()],
            package: None,
            symbols: Symbols::default(),
            has_invariants: false,
        };
        let report = Report::of(outcome);
        let stack = calls.split_whitespace().map(call).collect();
        examiner.judge(&report, stack).unwrap()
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
    fn a_loop_is_one_bug_in_whichever_callee_it_is_caught() {
        let busy = |calls| bug(Outcome::Busy, calls);
        assert!(busy("app:step:1 app:solve:2 app:main:3").is(&busy("app:solve:4 app:main:3")));
        assert!(!busy("app:draw:5 app:main:3").is(&busy("app:solve:4 app:main:3")));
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
