//! A shell script that reproduces a finding of file mode without pixelfuzz.

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Outcome, Result, Settings};
use pixelfuzz_store::SCRIPT;
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::{Bug, BugClass};

use super::shell;

const BEGINNING: &str = r#"# The program gets the input that lies beside this script.
make_home
trap 'rm -rf "$home" "$log"' EXIT
"#;

pub fn script(bug: &Bug, settings: &Settings) -> Result<String> {
    let name = settings
        .extension
        .as_ref()
        .map_or_else(|| "input".into(), |end| format!("input.{end}"));
    let mut lines = vec![
        shell::title(bug),
        shell::enter_sandbox(settings, &TestCase::default())?,
        BEGINNING.into(),
        shell::copy_to_home(SCRIPT, &name),
    ];
    lines.extend(shell::prepare_environment(settings)?);
    lines.extend(shell::enable_detection(bug).map(String::from));
    let source = if settings.names_file() {
        "/dev/null"
    } else {
        "\"$file\""
    };
    let limit = (5 * settings.hang_limit()).as_secs_f64();
    let test = match bug.class {
        _ if bug.is_in_helper => shell::has_helper_failed(bug),
        BugClass::Logged => format!("grep -qF -- {} \"$log\"", shell_words([&bug.log_marker])),
        Ending(Outcome::ErrorExit(code)) => format!("((status == {code}))"),
        Ending(outcome) if outcome.is_hang() => "((status == 124))".into(),
        _ => "((status > 128))".into(),
    };
    lines.extend([
        // The braces keep bash's own notice of the signal off the terminal.
        format!(
            "{{ timeout -k 1 {limit} \"${{command[@]}}\" <{source} >\"$log\" 2>&1; }} 2>/dev/null"
        ),
        "status=$?".into(),
        format!("if {test}; then verdict 1 Reproduced.; fi"),
        "((status != 126 && status != 127)) || verdict 2 'The program has failed to start.'".into(),
        "verdict 0 'Not reproduced.'\n".into(),
    ]);
    Ok(lines.join("\n"))
}
