//! The three ways to feed a target (GUI actions, files and a driver), and the settings each allows.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use pixelfuzz_harness::{Clock, DisplayKind, Driver, Error, Mode, Result, Settings};

/// The default time on the target's clock after each action.
pub const PACE: Duration = Duration::from_millis(100);
/// The default time on the target's clock after the last action.
pub(crate) const SETTLE: Duration = Duration::from_secs(2);

/// Whether a file is a program that can be a driver, as opposed to a test case.
pub(crate) fn is_driver(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_program = path.is_file()
        && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
        && std::fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && (start.starts_with(b"#!") || &start == b"\x7fELF");
    let ending = path.extension().unwrap_or_default();
    is_program || ending.eq_ignore_ascii_case("py")
}

/// The mode for `-g PROGRAM`. The driver reads its input from the campaign's `folder`, which need
/// not exist yet.
pub fn driver(program: &Path, folder: &Path) -> Result<Mode> {
    let name = program.display();
    if !program.is_file() {
        return Err(Error::new(format!("-g {name}: there is no such file"))
            .cure("Give the path of a driver, or nothing after -g. The target goes after `--`."));
    }
    if !is_driver(program) {
        return Err(Error::new(format!("-g {name}: it is not a program"))
            .cure("Give a .py file, or an executable one that begins with #! or is compiled."));
    }
    let folder = folder
        .canonicalize()
        .or_else(|_| std::path::absolute(folder))?;
    Ok(Mode::Driver(Driver {
        program: std::path::absolute(program)?.into(),
        input: folder.join(Driver::INPUT_NAME).into(),
    }))
}

/// Changes the mode of some settings. A different kind of mode brings its own default timing.
pub fn switch(settings: Settings, mode: Mode) -> Settings {
    if std::mem::discriminant(&settings.mode) == std::mem::discriminant(&mode) {
        return Settings { mode, ..settings };
    }
    let (clock, pace, settle) = match mode {
        Mode::Gui => (Clock::Virtual, PACE, SETTLE),
        Mode::Driver(_) => (Clock::Real, PACE, SETTLE),
        Mode::File => (Clock::Real, Duration::ZERO, Duration::ZERO),
    };
    Settings {
        mode,
        clock,
        pace,
        settle,
        ..settings
    }
}

/// Fails if the settings use a flag that their mode does not support.
pub(crate) fn check(settings: &Settings) -> Result<()> {
    let flag = match settings.mode {
        Mode::Gui | Mode::Driver(_) if settings.extension.is_some() => {
            return Err(Error::new("-e is for file mode")
                .cure("Leave it out. A document keeps the ending of its seed."));
        }
        Mode::Gui => return Ok(()),
        _ if settings.clock == Clock::Virtual => "--clock virtual",
        _ if settings.display == Some(DisplayKind::Wayland) => "--display wayland",
        _ if !settings.avoid.is_empty() => "--avoid",
        Mode::File if settings.services.iter().any(|all| !all.is_empty()) => "--provide",
        Mode::File if !settings.setup.is_empty() => "--setup",
        _ => return Ok(()),
    };
    Err(only_for_gui(flag))
}

/// Fails for a target on another device. Commands that reach into the target's process or display
/// call this.
pub fn require_local(settings: &Settings) -> Result<()> {
    if !settings.capabilities().is_local {
        return Err(Error::new(
            "this works only for a program on this machine, and not on Android",
        )
        .cure("On Android, use a campaign, replay without --gdb, minimize, triage or cmin."));
    }
    Ok(())
}

/// The name of the first flag that is given.
pub fn first_given<'a>(flags: &[(bool, &'a str)]) -> Option<&'a str> {
    flags.iter().find(|flag| flag.0).map(|flag| flag.1)
}

/// The error for a flag that needs GUI mode.
pub fn only_for_gui(flag: &str) -> Error {
    Error::new(format!(
        "{flag} works only in GUI mode, where pixelfuzz itself operates the application"
    ))
    .cure("Leave it out, or give -g without a driver.")
}
