//! The build that a target is compared with.

use std::ffi::OsString;
use std::path::Path;

use pixelfuzz_harness::{CoverageMode, Error, Result, Settings};

use crate::modes;

/// The base build runs as the target does. One word takes the place of the program, and more that of the command.
pub fn settings(base: &OsString, settings: &Settings) -> Result<Settings> {
    modes::require_local(settings)?;
    let mut command = settings.command.clone();
    let words = base
        .to_str()
        .filter(|_| !Path::new(base).exists())
        .and_then(shlex::split);
    match words.filter(|words| words.len() > 1) {
        Some(words) => command = words.into_iter().map(OsString::from).collect(),
        None if Path::new(base).exists() => command[0] = std::path::absolute(base)?.into(),
        None => command[0].clone_from(base),
    }
    if command == settings.command {
        return Err(
            Error::new("--base is the target itself, so nothing could be new")
                .cure("Give the program of a build from before the change."),
        );
    }
    let is_emulated = settings.coverage == Some(CoverageMode::Qemu);
    Ok(Settings {
        command,
        coverage: Some(if is_emulated {
            CoverageMode::Qemu
        } else {
            CoverageMode::None
        }),
        cover: Vec::new(),
        ..settings.clone()
    })
}
