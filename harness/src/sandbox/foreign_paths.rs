//! Whether the command of a checkout would show a target any of the user's other files.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::dependencies::{Dependencies, is_program, visibility_for};
use super::visibility::Visibility;
use crate::{Mode, Settings};

/// The first of the user's files that a target would see only because a checkout has chosen its command.
/// The checkout may name installed programs, which bring what they need. `trusted` are the words of the
/// command that the user has given.
pub fn first_foreign_path(
    settings: &Settings,
    checkout: &Path,
    trusted: &[OsString],
) -> Option<PathBuf> {
    let mut programs = BTreeSet::new();
    let all = Visibility::new(settings, |visibility| {
        programs = Dependencies::show(settings, visibility);
    });
    let is_outside = |path: &Path| path.is_absolute() && !path.starts_with(checkout);
    let programs = programs.iter().filter_map(|path| path.canonicalize().ok());
    let installed = programs.filter(|path| is_outside(path) && is_program(path));
    let mut usual = Settings {
        command: trusted.into(),
        other_commands: installed.map(|path| vec![path.into()]).collect(),
        ..settings.clone()
    };
    usual.cover.retain(|library| is_outside(library.as_ref()));
    if matches!(&usual.mode, Mode::Driver(driver) if !is_outside(driver.program.as_ref())) {
        usual.mode = Mode::Gui;
    }
    let usual = visibility_for(&usual);
    let mut shown = all
        .rules()
        .filter(|(path, rule)| rule.shows() && !path.is_symlink());
    let foreign = shown.find(|(path, _)| is_outside(path) && !usual.rule_for(path).shows());
    foreign.map(|(path, _)| path.into())
}
