//! The lines that several kinds of `reproduce.sh` have.

use std::time::Duration;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::x11::Portable;
use pixelfuzz_harness::{Result, Service, Settings, printable};

use super::{DOCUMENT, SCRIPT};
use crate::console::shell_words;
use crate::triage::{Bug, Stop};

/// Nothing tells a script when the application is ready, so it waits this long where the bug allows it.
const PAUSE: Duration = Duration::from_secs(1);

/// The steps of the set-up and of the bug, each with the pause before it.
pub fn paced<'a>(
    settings: &Settings,
    setup: &'a [Stop],
    stops: &'a [Stop],
) -> impl Iterator<Item = (&'a Stop, Duration)> {
    setup.iter().chain(stops).enumerate().map(|(index, stop)| {
        let pause = match index.checked_sub(setup.len()) {
            Some(0) if index > 0 => settings.settle.max(PAUSE),
            _ if stop.is_hurried || index == 0 => settings.pace,
            _ => settings.pace.max(PAUSE),
        };
        (stop, pause)
    })
}

/// The file in a finding's folder that the target or the driver is given.
pub fn file_of(case: &TestCase) -> String {
    match case.document.as_ref().filter(|_| case.input().is_none()) {
        Some(document) => format!("{DOCUMENT}/{}", document.name),
        None => SCRIPT.into(),
    }
}

pub fn title(bug: &Bug) -> String {
    format!("#!/usr/bin/env bash\n# {}\n#", printable(&bug.to_string()))
}

/// Makes the surroundings those of the sandbox, given `$home` and `put`. Then the target's words are
/// in `$command`, with `$file` for `@@`.
pub fn preparation(settings: &Settings) -> Result<Vec<String>> {
    let (
        Portable {
            variables, files, ..
        },
        mut lines,
    ) = (Portable::new(settings), Vec::new());
    for (name, value) in variables {
        lines.push(format!("export {name}={}", shell_words([value])));
    }
    for (name, text) in &files {
        lines.push(format!("put {}", shell_words([name, text])));
    }
    if let Some(home) = &settings.home {
        lines.push(format!(
            "cp -R {}/. \"$home\" || exit 2",
            shell_words([home])
        ));
    }
    if let Some(bytes) = settings.memory {
        lines.push(format!("ulimit -v {}", bytes >> 10));
    }
    lines.push(format!(
        "cd {} 2>/dev/null || true",
        shell_words([&settings.directory])
    ));
    if settings.provides(Service::Bus) {
        lines.push("start_bus".into());
    }
    lines.push(format!("command=({})", shell_words(&settings.command)));
    if settings.names_file() {
        lines.push(r#"command=("${command[@]//@@/"$file"}")"#.into());
    }
    if !settings.environment.is_empty() {
        let pairs = settings
            .environment
            .iter()
            .map(|(name, value)| [name.as_os_str(), value].join("=".as_ref()));
        lines.push(format!(
            r#"command=(env {} "${{command[@]}}")"#,
            shell_words(pairs)
        ));
    }
    Ok(lines)
}

/// Sets `$file` to a copy in the home of a file that lies beside the script.
pub fn copying(source: &str, name: &str) -> String {
    format!(
        r#"file=$home/{}; cp "$(dirname "$0")"/{} "$file" || exit 2"#,
        shell_words([name]),
        shell_words([source])
    )
}
