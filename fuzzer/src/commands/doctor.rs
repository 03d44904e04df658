//! `pixelfuzz doctor`: checks that this machine has what a campaign needs.

use pixelfuzz_harness::environment::{Fonts, find_bus};
use pixelfuzz_harness::{
    Error, Result, android, check_display, check_emulator, check_sandbox, printable,
    sandbox_warning,
};
use rustix::process::{Resource, getrlimit};

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_launch::options::default_settings;

#[derive(clap::Args)]
pub struct Arguments;

pub fn run(_: &Arguments) -> Result<Status> {
    let _progress = console::ProgressBar::spinner("checking this machine");
    let settings = default_settings(&[]);
    let sandbox = check_sandbox(&settings);
    let server = pixelfuzz_harness::find_display_server().and_then(|path| match sandbox {
        Ok(()) => {
            check_display(&settings).map(|()| format!("{} starts in the sandbox", path.display()))
        }
        Err(_) => Ok(format!("{} is installed", path.display())),
    });
    let emulator = sandbox.is_ok().then(|| check_emulator(&settings));
    let weak_sandbox = sandbox_warning(&settings);
    let checks = [
        ("Xvfb", server),
        match weak_sandbox {
            Some(_) => ("Landlock", Ok("a weaker sandbox can be set up".to_owned())),
            None => (
                "namespaces",
                sandbox.map(|()| "the sandbox can be set up".to_owned()),
            ),
        },
        (
            "fonts",
            Fonts::find()
                .map(|fonts| format!("DejaVu is in {}", console::shell_words(fonts.folders))),
        ),
        ("core pattern", core_pattern()),
    ];
    for (name, result) in &checks {
        print_check(name, result, "PROBLEM")?;
    }
    // Most campaigns can do without these, so their lack is no problem.
    let bus =
        find_bus().map(|path| format!("{} is there for targets that need a bus", path.display()));
    let qemu = emulator.map(|found| found.map(|name| format!("{name} gives coverage for -Q")));
    let adb = android::find_adb().map(|path| format!("{} is there for --android", path.display()));
    for (name, result) in [
        ("namespaces", weak_sandbox.map(Err)),
        ("D-Bus", Some(bus)),
        ("QEMU", qemu),
        ("adb", Some(adb)),
    ] {
        if let Some(result) = result {
            print_check(name, &result, "note")?;
        }
    }
    Ok(if checks.iter().all(|(_, result)| result.is_ok()) {
        Status::Success
    } else {
        Status::Trouble
    })
}

fn print_check(name: &str, result: &Result<String>, on_failure: &str) -> Result<bool> {
    console::result(match result {
        Ok(finding) => format!("ok      {name}: {}", printable(finding)),
        Err(error) => format!(
            "{on_failure:<7} {name}: {}",
            error.to_string().replace('\n', "\n      ")
        ),
    })
}

fn core_pattern() -> Result<String> {
    let pattern = std::fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap_or_default();
    check_core_pattern(pattern.trim(), getrlimit(Resource::Core).maximum)
}

/// The runtime turns dumps off when it sees a crash. It cannot see a stack overflow or a static
/// program's crash. For those, a core limit of exactly 1 stops a pipe, and nothing stops a socket.
fn check_core_pattern(pattern: &str, hard_limit: Option<u64>) -> Result<String> {
    match pattern.chars().next() {
        Some('|') if hard_limit != Some(0) => {
            Ok("the system's crash reporter is bypassed".to_owned())
        }
        Some('|' | '@') => Err(Error::new(format!(
            "some crashes go to `{pattern}`, and may then pass for hangs"
        ))
        .cure("Run: sudo sysctl -w kernel.core_pattern=core")),
        _ => Ok("crashes leave no core files".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::check_core_pattern;

    #[test]
    fn only_a_reporter_that_cannot_be_bypassed_is_a_problem() {
        assert!(check_core_pattern("core", Some(0)).is_ok());
        assert!(check_core_pattern("|/usr/share/apport/apport %p", None).is_ok());
        let error = check_core_pattern("|/usr/share/apport/apport %p", Some(0)).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("sysctl -w kernel.core_pattern=core")
        );
    }
}
