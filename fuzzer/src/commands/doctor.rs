//! `pixelfuzz doctor`: checks that this machine, or an Android device, has what a campaign needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_console::{self as console, shell_words};
use pixelfuzz_harness::environment::{Fonts, find_bus};
use pixelfuzz_harness::{
    AndroidServer, DisplayKind, Error, Result, Settings, android, check_display, check_emulator,
    check_sandbox, printable, sandbox_warning,
};
use pixelfuzz_launch::options::{DeviceOptions, default_settings};
use rustix::process::{Resource, getrlimit};

use crate::Status;

#[derive(clap::Args)]
pub struct Arguments {
    /// Check an attached Android device instead; this opens and closes its Settings
    #[arg(long)]
    android: bool,
    #[command(flatten)]
    device: DeviceOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if arguments.android {
        return check_device(&arguments.device, stop);
    }
    arguments.device.refuse()?;
    check_machine()
}

fn check_device(options: &DeviceOptions, stop: &Arc<AtomicBool>) -> Result<Status> {
    let (server, mut problems) = (options.server()?, 0);
    let jar = match &server {
        AndroidServer::Installed(jar) | AndroidServer::Given(jar) => Some(Path::new(jar)),
        AndroidServer::Missing | AndroidServer::Off => None,
    };
    android::check_device(&options.serials(), jar, stop, &mut |(name, result)| {
        problems += usize::from(result.is_err());
        print_check(name, &result, "PROBLEM").map(drop)
    })?;
    if server == AndroidServer::Missing {
        print_jar(None)?;
    }
    if problems == 0 {
        return Ok(Status::Success);
    }
    console::result(format!(
        "\nPlease report this to the maintainers of pixelfuzz {}. Send all the lines above, and the output of \
         the commands that they name.\nRead it first, since it may name your applications and accounts.",
        env!("CARGO_PKG_VERSION")
    ))?;
    Ok(Status::Trouble)
}

fn print_jar(jar: Option<PathBuf>) -> Result<bool> {
    let found = jar.map(|path| format!("{} makes --android fast", path.display()));
    let missing = || {
        Error::new("it is not installed, so --android needs about 2 s for each action")
            .cure(android::HOW_TO_INSTALL)
    };
    print_check("uiautomator2", &found.ok_or_else(missing), "note")
}

fn check_machine() -> Result<Status> {
    let _progress = console::ProgressBar::spinner("checking this machine");
    let settings = default_settings(&[]);
    let sandbox = check_sandbox(&settings);
    let server = pixelfuzz_harness::find_display_server(&settings).and_then(|path| match sandbox {
        Ok(()) => {
            check_display(&settings).map(|()| format!("{} starts in the sandbox", path.display()))
        }
        Err(_) => Ok(format!("{} is installed", path.display())),
    });
    let has_sandbox = sandbox.is_ok();
    let emulator = has_sandbox.then(|| check_emulator(&settings));
    let weak_sandbox = sandbox_warning(&settings);
    let isolation = match weak_sandbox {
        Some(_) => ("Landlock", Ok("a weaker sandbox can be set up".into())),
        None => (
            "namespaces",
            sandbox.map(|()| "the sandbox can be set up".into()),
        ),
    };
    let fonts = Fonts::find().map(|fonts| format!("DejaVu is in {}", shell_words(fonts.folders)));
    let pattern = std::fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap_or_default();
    let core = check_core_pattern(pattern.trim(), getrlimit(Resource::Core).maximum);
    let checks = [
        ("Xvfb", server),
        isolation,
        ("fonts", fonts),
        ("core pattern", core),
    ];
    for (name, result) in &checks {
        print_check(name, result, "PROBLEM")?;
    }
    // Most campaigns can do without these, so their lack is no problem.
    if let Some(weakness) = weak_sandbox {
        print_check("namespaces", &Err(weakness), "note")?;
    }
    if has_sandbox {
        let on_wayland = Settings {
            display: Some(DisplayKind::Wayland),
            ..settings
        };
        let wayland =
            check_display(&on_wayland).map(|()| "the compositor starts in the sandbox".into());
        print_check("Wayland", &wayland, "note")?;
    }
    let bus =
        find_bus().map(|path| format!("{} is there for targets that need a bus", path.display()));
    print_check("D-Bus", &bus, "note")?;
    if let Some(found) = emulator {
        let qemu = found.map(|name| format!("{name} gives coverage for -Q"));
        print_check("QEMU", &qemu, "note")?;
    }
    let adb = android::find_adb().map(|path| format!("{} is there for --android", path.display()));
    print_check("adb", &adb, "note")?;
    print_jar(android::find_jar())?;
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
        assert!(error.cure.unwrap().contains("kernel.core_pattern=core"));
    }
}
