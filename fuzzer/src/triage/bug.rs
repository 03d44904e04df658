//! Telling one bug from another.

use std::fmt::{self, Display};
use std::hash::Hasher;

use pixelfuzz_harness::{Description, Outcome, Report, Symbols};

use super::messages::LastWords;
use super::stack::{self, Call};

/// So many calls in libraries tell a crash from others, unless the application's own comes sooner.
const TELLING_CALLS: usize = 3;

/// A crash is an endless recursion if one call is on its stack this often. A stack has up to 200
/// frames, so that is a cycle of up to 16.
const RECURSIONS: usize = 12;

/// Below these are only the main loop and `main`.
const SHOWN_CALLS: usize = 12;

/// What went wrong in a run.
#[derive(Clone, Debug)]
pub struct Bug {
    pub outcome: Outcome,
    /// The outcome's, or a sanitizer's.
    pub kind: String,
    /// The reason that the target gave, or what a script missed.
    pub message: Option<String>,
    pub stack: Vec<Call>,
    /// How many calls come before the first that is to blame.
    innocent: usize,
    /// With `kind`, what all runs that show this bug have in common.
    marks: Vec<String>,
    is_damaged_heap: bool,
}

/// Makes bugs of one target's reports.
pub struct Examiner {
    executable: String,
    symbols: Symbols,
}

impl Examiner {
    pub fn new(description: &Description) -> Self {
        Self {
            executable: description.executable.clone(),
            symbols: Symbols::default(),
        }
    }

    /// Returns nothing for a run that ended well.
    pub fn examine(&mut self, report: &Report) -> Option<Bug> {
        let stack = stack::with_names(&report.stack, &mut self.symbols);
        self.judge(report, stack)
    }

    fn judge(&self, report: &Report, stack: Vec<Call>) -> Option<Bug> {
        let (outcome, mut kind) = (report.outcome, report.outcome.kind()?);
        let innocent = stack::count_innocent(&stack);
        let (skipped, blamed) = stack.split_at(innocent);
        let (mut message, mut is_damaged_heap) = (None, false);
        let marks = match outcome {
            Outcome::Crash(_) => {
                let words = LastWords::read(&report.output);
                is_damaged_heap = words.tell_of_damaged_heap()
                    || (kind == "SIGSEGV" && skipped.iter().any(Call::is_allocator));
                (kind, message) = (words.kind.unwrap_or(kind), words.message);
                match self.recursion(blamed).filter(|_| kind == "SIGSEGV") {
                    Some(call) => {
                        (message, is_damaged_heap) = (Some("stack overflow".into()), false);
                        vec![call.routine()]
                    }
                    None => self.top(blamed),
                }
            }
            // Where in a loop or in a library's work a thread is caught is a matter of chance.
            Outcome::Busy | Outcome::Deadlock => {
                let own = blamed.iter().find(|call| self.is_own(call));
                own.or(blamed.first())
                    .map(Call::routine)
                    .into_iter()
                    .collect()
            }
            _ => {
                message = report.remarks.last().cloned();
                message.iter().cloned().collect()
            }
        };
        Some(Bug {
            outcome,
            kind,
            message,
            stack,
            innocent,
            marks,
            is_damaged_heap,
        })
    }

    fn is_own(&self, call: &Call) -> bool {
        let is_installed = ["/usr/lib", "/lib"]
            .iter()
            .any(|start| call.module.starts_with(start));
        call.module == self.executable || (call.module.starts_with('/') && !is_installed)
    }

    /// The callers of the application's own line do not count: they are only ways to reach it.
    fn top(&self, blamed: &[Call]) -> Vec<String> {
        let mut marks = Vec::new();
        for call in blamed.iter().take(TELLING_CALLS) {
            if self.is_own(call) {
                marks.push(call.place());
                break;
            }
            marks.push(call.routine());
        }
        marks
    }

    /// One call of the cycle, and the same wherever in it the stack has run out.
    fn recursion<'a>(&self, calls: &'a [Call]) -> Option<&'a Call> {
        let recurs =
            |call: &&Call| calls.iter().filter(|other| other == call).count() >= RECURSIONS;
        let cycle = calls.iter().filter(recurs);
        cycle.min_by_key(|call| (!self.is_own(call), call.routine()))
    }
}

impl Bug {
    /// The same for every run that shows this bug, given the same build and symbols.
    pub fn id(&self) -> String {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(format!("{}\n{}", self.kind, self.marks.join("\n")).as_bytes());
        format!("{:016x}", hasher.finish())
    }

    /// Damage to the heap shows wherever it is next used, so a shorter case may show it elsewhere.
    pub fn may_be(&self, other: &Self) -> bool {
        self.id() == other.id() || (self.is_damaged_heap && other.is_damaged_heap)
    }

    /// As in `crash (SIGABRT)`.
    pub fn ending(&self) -> String {
        format!("{} ({})", self.outcome.name(), self.kind)
    }

    /// A line for each call, from the first that is to blame.
    pub fn top_of_stack(&self) -> impl Iterator<Item = String> {
        let calls = self.stack.iter().enumerate().skip(self.innocent);
        calls
            .take(SHOWN_CALLS)
            .map(|(number, call)| format!("#{number} {call}"))
    }
}

impl Display for Bug {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.ending())?;
        if let Some(call) = self.stack.get(self.innocent) {
            write!(out, " in {call}")?;
        }
        self.message
            .iter()
            .try_for_each(|message| write!(out, ": {message}"))
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::Coverage;

    use super::*;

    /// Each word is `MODULE:FUNCTION:OFFSET`, with `app` for the executable and `?` for no name.
    fn bug(outcome: Outcome, calls: &str) -> Bug {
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
            executable: "/usr/lib/app".into(),
            symbols: Symbols::default(),
        };
        let report = Report {
            outcome,
            actions: 1,
            coverage: Coverage::default(),
            output: String::new(),
            remarks: Vec::new(),
            stack: Vec::new(),
        };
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
