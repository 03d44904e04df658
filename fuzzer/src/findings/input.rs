//! A shell script that reproduces a finding of file mode without pixelfuzz.

use pixelfuzz_harness::{Outcome, Result, Settings};

use super::{SCRIPT, shell};
use crate::console::shell_words;
use crate::triage::Bug;

const BEGINNING: &str = r#"# Gives the program the input that lies beside this script. It has an empty home but no sandbox.
# It exits with 1 if the bug shows, with 0 if not, and with 2 if it cannot tell.
set -u
home=$(mktemp -d) log=$(mktemp)
trap 'rm -rf "$home" "$log"' EXIT
export HOME=$home
put() { mkdir -p "$(dirname "$home/$1")" && printf %s "$2" >"$home/$1"; }
verdict() { cat "$log" >&2 && echo "$2" && exit "$1"; }
"#;

pub fn script(bug: &Bug, settings: &Settings) -> Result<String> {
    let name = settings
        .extension
        .as_ref()
        .map_or_else(|| "input".into(), |end| format!("input.{end}"));
    let mut lines = vec![
        shell::title(bug),
        BEGINNING.into(),
        shell::copying(SCRIPT, &name),
    ];
    lines.extend(shell::preparation(settings)?);
    let source = if settings.names_file() {
        "/dev/null"
    } else {
        "\"$file\""
    };
    let limit = (5 * settings.hang_limit()).as_secs_f64();
    let test = match bug.outcome {
        Outcome::Critical => format!("grep -qF -- {} \"$log\"", shell_words(&bug.marks)),
        Outcome::CrashCode(code) => format!("((status == {code}))"),
        outcome if outcome.is_hang() => "((status == 124))".into(),
        _ => "((status > 128))".into(),
    };
    lines.extend([
        format!("timeout -k 1 {limit} \"${{command[@]}}\" <{source} >\"$log\" 2>&1"),
        "status=$?".into(),
        format!("if {test}; then verdict 1 Reproduced.; fi"),
        "((status != 126 && status != 127)) || verdict 2 'The program has failed to start.'".into(),
        "verdict 0 'Not reproduced.'\n".into(),
    ]);
    Ok(lines.join("\n"))
}
