//! The lines that several kinds of `reproduce.sh` have.

use std::time::Duration;

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::environment::Portable;
use pixelfuzz_harness::{Mode, Result, Service, Settings, printable};
use pixelfuzz_triage::{Bug, Reproduction, StepView};

const SANDBOX: &str = include_str!("sandbox.sh");

/// Nothing tells a script when the application is ready, so it waits this long where the bug allows it.
const PAUSE: Duration = Duration::from_secs(1);

/// The steps of the set-up and of the bug, each with the pause before it in seconds.
pub fn paced<'a>(reproduction: &Reproduction<'a>) -> impl Iterator<Item = (&'a StepView, f64)> {
    let (settings, setup) = (reproduction.settings, reproduction.setup);
    let views = setup.iter().chain(reproduction.steps);
    views.enumerate().map(move |(index, view)| {
        let pause = match index.checked_sub(setup.len()) {
            Some(0) if index > 0 => settings.settle.max(PAUSE),
            _ if view.is_immediate || index == 0 => settings.pace,
            _ => settings.pace.max(PAUSE),
        };
        (view, pause.as_secs_f64())
    })
}

pub fn title(bug: &Bug) -> String {
    format!("#!/usr/bin/env bash\n# {}\n#", printable(&bug.to_string()))
}

/// The lines that put the script into a sandbox like pixelfuzz's, unless its user opts out. They also
/// read the target's variables, which may be secret, into `values`.
pub fn enter_sandbox(settings: &Settings, case: &TestCase) -> Result<String> {
    let Portable { view, ways, .. } = Portable::new(settings)?;
    let mut lines = vec![SANDBOX.to_owned()];
    for (name, _) in &settings.environment {
        lines.push(format!("require_variable {}", shell_words([name])));
    }
    let actions = settings.setup.iter().chain(&case.actions);
    for secret in actions.flat_map(Action::secrets) {
        lines.push(format!("require_variable {}", secret.variable));
    }
    for (path, is_shown) in view {
        let verb = match is_shown {
            true if path.is_symlink() => "link",
            true => "show",
            false => "hide",
        };
        lines.push(format!("{verb} {}", shell_words([path])));
    }
    let driver = match &settings.mode {
        Mode::Driver(driver) => driver.command(),
        Mode::Gui | Mode::File => Vec::new(),
    };
    let display = settings.display.unwrap_or_default();
    let programs = settings.command.iter().take(1).chain(driver.first());
    lines.extend([
        format!("ways=({})", shell_words(ways)),
        format!("directory={}", shell_words([&settings.directory])),
        format!("programs=({})", shell_words(programs)),
    ]);
    lines.extend((settings.mode != Mode::File).then(|| format!("has_display={display}")));
    lines.extend(settings.network.then(|| "had_network=1".into()));
    lines.push("protect \"$@\"\n".into());
    Ok(lines.join("\n"))
}

/// The lines that give the target the home and the environment that it had in the sandbox. They follow
/// `make_home`, and leave the target's command in `$command`, with `$file` in place of `@@`.
pub fn prepare_environment(settings: &Settings) -> Result<Vec<String>> {
    let portable = Portable::new(settings)?;
    let folders = portable.folders.join(",");
    let mut lines = vec![format!("mkdir -p \"$home\"/{{{folders}}}")];
    for (name, value) in portable.variables {
        lines.push(format!("export {name}={}", shell_words([value])));
    }
    for (name, text) in &portable.files {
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
    lines.push(r#"cd "$directory" 2>/dev/null || true"#.into());
    if settings.provides(Service::Bus) {
        lines.push("start_bus".into());
    }
    lines.push(format!("command=({})", shell_words(&settings.command)));
    if settings.names_file() {
        lines.push(r#"command=("${command[@]//@@/"$file"}")"#.into());
    }
    if !settings.environment.is_empty() {
        let pairs = settings.environment.iter().map(|(name, _)| {
            let name = shell_words([name]);
            format!(r#"{name}="${{values[{name}]}}""#)
        });
        lines.push(format!(
            r#"command=(env {} "${{command[@]}}")"#,
            pairs.collect::<Vec<_>>().join(" ")
        ));
    }
    Ok(lines)
}

/// The lines that make a leak or the crash of a helper visible. They follow [`prepare_environment`].
pub fn enable_detection(bug: &Bug) -> Option<&'static str> {
    // Only a tracer learns how another process's child has ended.
    const TRACING: &str = r#"command -v strace >/dev/null || verdict 2 'This needs strace, to see a helper process crash.'
command=(strace -D -f -e trace=none -o "$home/.signals" "${command[@]}")"#;
    let of_leak = bug
        .needs_leak_detection()
        .then_some("ASAN_OPTIONS+=:detect_leaks=1");
    of_leak.or(bug.is_in_helper.then_some(TRACING))
}

/// The last lines of a script with steps, which wait for the bug and give the verdict.
pub fn ending(settings: &Settings) -> String {
    format!("\nsleep {}\njudge\n", settings.settle.as_secs_f64())
}

/// The test for a crash of a helper.
pub fn has_helper_failed(bug: &Bug) -> String {
    let signal = shell_words([format!("--- {} ", bug.class.default_kind())]);
    format!("grep -qF -- {signal} \"$home/.signals\"")
}

/// Sets `$file` to a copy in the home of a file that lies beside the script.
pub fn copy_to_home(source: &str, name: &str) -> String {
    format!(
        r#"file=$home/{}; cp "${{self%/*}}"/{} "$file" || exit 2"#,
        shell_words([name]),
        shell_words([source])
    )
}

/// The command that waits between the gestures of one step. A submenu takes a moment to open, and a
/// file chooser to look up a path.
pub fn pause_after(gesture: &StepView) -> String {
    match gesture.action {
        Action::Click(..) | Action::Move(_) | Action::Type(_) => "sleep 0.8".into(),
        _ => "sleep 0.1".into(),
    }
}

/// Any bytes as one word for `printf %b`.
pub fn escaped(bytes: &[u8]) -> String {
    let escape = |byte: &u8| match byte {
        b'\'' | b'"' => format!("\\x{byte:02x}"),
        _ => byte.escape_ascii().to_string(),
    };
    format!("'{}'", bytes.iter().map(escape).collect::<String>())
}
