//! The reports in Android's log: an exception, an application that does not respond (ANR), and the
//! tombstone of a native crash.

use pixelfuzz_harness::Outcome;

use super::interface::Report;
use super::{java, native};
use crate::bug::{Bug, BugClass};
use crate::dedup::key::{DedupKey, OwnCode};
use crate::dedup::legacy::RECURSIONS;
use crate::dedup::stack::{Call, starts_with_any};
use crate::target::Target;

/// Prefixes of the classes of the platform and of common libraries.
const PLATFORM: [&str; 12] = [
    "java.",
    "javax.",
    "jdk.",
    "sun.",
    "libcore.",
    "dalvik.",
    "android.",
    "androidx.",
    "com.android.",
    "com.google.android.",
    "kotlin.",
    "kotlinx.",
];
/// The module of calls in those classes. Other calls get the application's package as theirs.
const PLATFORM_MODULE: &str = "android";
const LONGEST_MESSAGE: usize = 200;

pub fn parse(report: Report, _: &[Call], target: &mut Target) -> Option<Bug> {
    let (result, package, own) = (report.ending()?, target.package.as_ref()?, &target.own);
    let trace = match result.outcome {
        Outcome::Exception => Trace::of_exception(&result.output, package),
        Outcome::NotResponding => Trace::of_anr(&result.output, package),
        Outcome::Crash(_) => {
            let Trace { message, stack, .. } = Trace::of_tombstone(&result.output);
            let is_overflow = own.recursion(&stack, RECURSIONS).is_some();
            let mut bug = native::crash(result, stack, is_overflow, own);
            bug.message = message.or(bug.message);
            return Some(bug);
        }
        _ => return None,
    };
    Some(java_bug(result.outcome, trace, own))
}

/// The platform's calls and lines differ between releases, so they count only if there are no others.
fn java_bug(outcome: Outcome, trace: Trace, own: &OwnCode) -> Bug {
    let bug = Bug::new(BugClass::Ending(outcome), trace.stack);
    let first_own = bug.stack.iter().position(|call| own.has(call));
    let recursion = own.recursion(&bug.stack, RECURSIONS);
    let dedup_key = match (recursion, first_own.map(|index| &bug.stack[index])) {
        (None, Some(call)) if outcome.is_crash() => DedupKey {
            locations: vec![call.to_frame().to_string()],
            ..DedupKey::of_function(Some(call))
        },
        (None, None) if outcome.is_crash() => own.key_of_crash(&bug.stack, None),
        (recursion, call) => DedupKey::of_function(recursion.or(call)),
    };
    Bug {
        kind: trace.kind.unwrap_or(bug.kind),
        message: trace.message,
        skipped_frames: first_own.unwrap_or(0),
        dedup_key,
        ..bug
    }
}

#[derive(Default)]
struct Trace {
    /// The class of an exception, without its package.
    kind: Option<String>,
    message: Option<String>,
    stack: Vec<Call>,
}

fn message(text: &str) -> Option<String> {
    let text = text[..text.floor_char_boundary(LONGEST_MESSAGE)].trim();
    (!text.is_empty()).then(|| text.into())
}

fn java_call(line: &str, package: &str) -> Option<Call> {
    let call = java::parse_call(line)?;
    let is_own =
        call.name().starts_with(&format!("{package}.")) || !starts_with_any(call.name(), &PLATFORM);
    let module = if is_own { package } else { PLATFORM_MODULE }.into();
    Some(Call { module, ..call })
}

/// As in `#01 pc 000000000004f1a0  /data/app/base.apk!liba.so (offset 0x40) (f(int)+164) (BuildId: 5f)`.
fn native_call(line: &str) -> Option<Call> {
    let (_, rest) = line.trim().strip_prefix('#')?.split_once(" pc ")?;
    let (offset, rest) = rest.split_once(' ')?;
    let rest = rest.split(" (BuildId: ").next()?;
    let rest = rest.trim().replace(" (deleted)", "");
    let (module, notes) = rest.split_once(" (").unwrap_or((&rest, ""));
    // JIT-compiled code has another address in each run.
    let is_file = module.starts_with('/') && !module.starts_with("/memfd:");
    let symbol = match notes.strip_prefix("offset ") {
        Some(rest) => rest.split_once(" (").map_or("", |(_, symbol)| symbol),
        None => notes,
    };
    let symbol = symbol.strip_suffix(')').unwrap_or_default();
    let within = symbol
        .rsplit_once('+')
        .and_then(|(name, bytes)| Some((name, bytes.parse().ok()?)));
    let (name, bytes) = within.unwrap_or((symbol, 0));
    let offset = u64::from_str_radix(if is_file { offset } else { "0" }, 16).ok()?;
    Some(Call {
        function: (!name.is_empty()).then(|| name.into()),
        module: if is_file { module } else { "" }.into(),
        offset,
        start: offset.saturating_sub(bytes),
        ..Call::default()
    })
}

impl Trace {
    /// Takes the innermost cause, since Android wraps what an activity throws. The first line names the process.
    fn of_exception(output: &str, package: &str) -> Self {
        let (mut trace, mut outer) = (Self::default(), Vec::new());
        for (index, line) in output.lines().skip(1).enumerate() {
            let cause = line.strip_prefix("Caused by: ");
            if let Some(head) = cause.or((index == 0).then_some(line)) {
                let (class, text) = head.split_once(':').unwrap_or((head, ""));
                let cause = Self {
                    kind: class.rsplit('.').next().and_then(message),
                    message: message(text),
                    stack: Vec::new(),
                };
                outer = std::mem::replace(&mut trace, cause).stack;
            } else if let Some(rest) = line.strip_prefix("\t... ")
                && let Some(Ok(shared)) = rest.strip_suffix(" more").map(str::parse)
            {
                let start = outer.len().saturating_sub(shared);
                trace.stack.extend(outer.drain(start..));
            } else if line.starts_with("\tat ") {
                // Those of a suppressed exception are indented further.
                trace.stack.extend(java_call(line, package));
            }
        }
        trace
    }

    /// Leaves out the reason's details, such as how long Android has waited, which differ each time.
    fn of_anr(output: &str, package: &str) -> Self {
        let reason = output
            .lines()
            .find_map(|line| line.strip_prefix("Reason: "));
        let calls = output.lines().filter_map(|line| java_call(line, package));
        Self {
            kind: None,
            message: reason.and_then(|text| message(text.split(['(', '{']).next()?)),
            stack: calls.collect(),
        }
    }

    /// The stack of the thread that has crashed, which comes first.
    fn of_tombstone(output: &str) -> Self {
        let abort = (output.lines()).find_map(|line| line.strip_prefix("Abort message: '"));
        let lines = output.lines().map(str::trim);
        let lines = lines.skip_while(|line| *line != "backtrace:").skip(1);
        let lines = lines.skip_while(|line| line.starts_with("NOTE:"));
        Self {
            kind: None,
            message: abort.and_then(|text| message(text.trim_end_matches('\''))),
            stack: lines.map_while(native_call).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::android::AndroidApp;
    use pixelfuzz_harness::{Clock, Description, RunResult};

    use super::*;

    fn bug(outcome: Outcome, output: &str) -> Bug {
        let android_app = Some(AndroidApp {
            package: "org.app".into(),
            activity: String::new(),
            api: 34,
        });
        let mut description = Description::of("org.app".into(), Clock::Real);
        description.android_app = android_app;
        let result = RunResult {
            output: output.into(),
            ..RunResult::of(outcome)
        };
        let target = &mut Target::new(&description, false);
        parse(Report::Ending(&result), &[], target).unwrap()
    }

    const WRAPPED: &str = "Process: org.app, PID: 7
java.lang.RuntimeException: Unable to start activity
\tat android.app.ActivityThread.launch(ActivityThread.java:3449)
\tat a.b.c(SourceFile:12)
\tat android.os.Looper.loop(Looper.java:223)
Caused by: java.lang.NumberFormatException: For input string: \"x\"
\tat java.lang.Integer.parseInt(Integer.java:615)
\t... 2 more
\tSuppressed: java.io.IOException
\t\tat org.app.Store.close(Store.java:1)
";

    #[test]
    fn an_exception_goes_by_its_cause_and_the_application_s_line() {
        let first = bug(Outcome::Exception, WRAPPED);
        assert_eq!(
            first.to_string(),
            "crash (NumberFormatException) in a.b.c (SourceFile:12): For input string: \"x\""
        );
        assert_eq!(first.stack.len(), 3);
        let is_same =
            |old, new| first.is_same(&bug(Outcome::Exception, &WRAPPED.replace(old, new)));
        assert!(is_same("\"x\"", "\"y\"") && is_same("PID: 7", "PID: 8"));
        assert!(is_same(":615", ":797") && !is_same(":12", ":13"));
        assert!(!is_same("a.b.c", "a.d.c") && !is_same("NumberFormat", "IllegalState"));
    }

    #[test]
    fn an_anr_goes_by_the_application_s_function_if_its_stack_is_known() {
        let anr = |stack: &str| {
            let output = format!("Reason: Input dispatching timed out (Waited 5004ms)\n{stack}");
            bug(Outcome::NotResponding, &output)
        };
        let load = anr(
            "  at java.lang.Thread.sleep(Native method)\n  - sleeping on <0x1>\n  at org.app.A.load(A.java:3)",
        );
        assert_eq!(
            load.to_string(),
            "hang (anr) in org.app.A.load (A.java:3): Input dispatching timed out"
        );
        assert!(load.is_same(&anr("  at org.app.A.load(A.java:4)")) && load.is_same(&anr("")));
        assert!(!load.is_same(&anr("  at org.app.A.save(A.java:9)")));
    }

    #[test]
    fn a_native_crash_does_not_go_by_where_it_is_installed() {
        let tombstone = "Abort message: 'bad size'
backtrace:
      NOTE: Function names and BuildId information is missing for some frames
      #00 pc 000000000004f1a0  /apex/com.android.runtime/lib64/bionic/libc.so (abort+164) (BuildId: 5f)
      #01 pc 0000000000000a10  /data/app/~~Ab==/org.app-Cd==/base.apk!libmath.so (offset 0x4000) (add(int, int)+16) (BuildId: 77)
      #02 pc 0000000002000b00  /memfd:jit-cache (deleted) (offset 0x2000000) (org.app.Sum.run+136)
      #03 pc 0000000000000b00  <anonymous:7000>
";
        let first = bug(Outcome::Crash(6), tombstone);
        assert_eq!(
            first.to_string(),
            "crash (SIGABRT) in add(int, int) (base.apk!libmath.so+0xa10): bad size"
        );
        assert_eq!(first.stack[2].function.as_deref(), Some("org.app.Sum.run"));
        let moved = tombstone
            .replace("Cd==", "Ef==")
            .replace("2000b00", "2000c00");
        assert_eq!(first.id(), bug(Outcome::Crash(6), &moved).id());
    }
}
