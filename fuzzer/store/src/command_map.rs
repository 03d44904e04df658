//! `commands.json`: the entries of an application's menus and the controls of its dialogs, and how far a
//! campaign has come with each.

use std::collections::BTreeMap;
use std::path::Path;

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Name;
use serde::{Deserialize, Serialize};

use crate::layout::COMMANDS;
use crate::redactor::Redactor;
use crate::{Folder, json};

const VERSION: u32 = 1;
/// Only an application that keeps inventing names has more.
const MOST_ENTRIES: usize = 20_000;

/// How far a campaign has come with a command. It only ever advances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// It has never been seen enabled.
    Disabled,
    /// It has been enabled, but has not run.
    Enabled,
    /// It has run.
    Run,
}

/// Where a command is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Home {
    /// Its path is that of `menu` in a script.
    Menu,
    /// Its path is the dialog's title and its own name.
    Dialog,
}

/// All commands that have been seen, by their paths.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandMap(BTreeMap<(Home, Vec<String>), Reach>);

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(rename = "in")]
    home: Home,
    path: Vec<String>,
    state: Reach,
}

#[derive(Serialize, Deserialize)]
struct File {
    version: u32,
    commands: Vec<Entry>,
}

/// A name as a part of a path.
pub fn label(name: &Name) -> String {
    match name.number {
        1 => name.text.clone(),
        number => format!("{} ({number})", name.text),
    }
}

impl CommandMap {
    /// Adds a command, or advances it.
    pub fn note(&mut self, home: Home, path: Vec<String>, reach: Reach) {
        let key = (home, path);
        if self.0.len() < MOST_ENTRIES || self.0.contains_key(&key) {
            let known = self.0.entry(key).or_insert(reach);
            *known = reach.max(*known);
        }
    }

    /// Notes all that another map has.
    pub fn merge(&mut self, other: Self) {
        for ((home, path), reach) in other.0 {
            self.note(home, path, reach);
        }
    }

    /// Takes back that a command has run, if one of its own names is such that it cannot have.
    pub fn deny_runs(&mut self, is_left_out: impl Fn(&str) -> bool) {
        for ((home, path), reach) in &mut self.0 {
            let mut names = path.iter().skip((*home == Home::Dialog).into());
            if names.any(|name| is_left_out(name)) {
                *reach = Reach::Enabled.min(*reach);
            }
        }
    }

    /// Whether it has no command.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The commands in menus or in dialogs, in the order of their paths.
    pub fn all_in(&self, wanted: Home) -> impl Iterator<Item = (&[String], Reach)> {
        let all = self.0.iter().filter(move |((home, _), _)| *home == wanted);
        all.map(|((_, path), reach)| (&path[..], *reach))
    }

    /// How many entries of menus have come at least so far.
    pub fn count(&self, least: Reach) -> usize {
        self.all_in(Home::Menu)
            .filter(|(_, reach)| *reach >= least)
            .count()
    }

    /// Reads the file in a campaign's folder, which need not have one. An error is a cause.
    pub fn load(folder: &Path) -> std::result::Result<Self, String> {
        let (file, mut map) = (
            json::load_optional::<File>(&folder.join(COMMANDS), VERSION)?,
            Self::default(),
        );
        for entry in file.into_iter().flat_map(|file| file.commands) {
            map.note(entry.home, entry.path, entry.state);
        }
        Ok(map)
    }

    /// Writes the file. A menu of recent files or a title may show a secret.
    pub fn save(&self, folder: &Folder, redactor: &Redactor) -> Result<()> {
        let entry = |((home, path), reach): (&(Home, Vec<String>), &Reach)| Entry {
            home: *home,
            path: path.iter().map(|name| redactor.scrub(name)).collect(),
            state: *reach,
        };
        let commands = self.0.iter().map(entry).collect();
        folder.replace(
            COMMANDS,
            &json::to_bytes(&File {
                version: VERSION,
                commands,
            })?,
        )
    }
}
