//! Adding a project's settings to a command line, wherever the user has left them open.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::layout::campaigns_in;
use pixelfuzz_store::manifest::Manifest;
use pixelfuzz_store::{files_in, is_finding};

use super::keys::Scope;
use super::{Known, Project};

/// The commands that run the project's target, beside the campaign.
const COMMANDS: [&str; 5] = ["replay", "minimize", "coverage", "cmin", "record"];
/// These read the file themselves.
const OWN_READERS: [&str; 3] = ["init", "accept", "add-test"];

/// A command line as far as it can be parsed before it is complete.
struct Given<'a> {
    command: &'a Command,
    matches: &'a ArgMatches,
}

impl Given<'_> {
    fn has(&self, id: &str) -> bool {
        self.matches.try_contains_id(id).is_ok()
            && self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    fn paths(&self, id: &str) -> Vec<&PathBuf> {
        self.matches
            .try_get_many(id)
            .ok()
            .flatten()
            .into_iter()
            .flatten()
            .collect()
    }

    /// Whether the user has given this flag, or one that excludes it.
    fn overrides(&self, flag: &Arg) -> bool {
        let excludes =
            |one: &Arg, other: &Arg| self.command.get_arg_conflicts_with(one).contains(&other);
        let mut given = self
            .command
            .get_arguments()
            .filter(|one| self.has(one.get_id().as_str()));
        given.any(|one| one == flag || excludes(one, flag) || excludes(flag, one))
    }
}

/// Whether a path is a campaign's own, which records how its target ran.
fn has_own_settings(path: &Path) -> bool {
    let real = path.canonicalize().unwrap_or_default();
    let is_in_campaign = |path: &Path| !matches!(Manifest::of_file(path), Ok(None));
    real.ancestors().take(2).any(is_finding)
        || !campaigns_in(&real).is_empty()
        || is_in_campaign(&real)
        || is_in_campaign(&real.join("file"))
}

/// Returns the user's words with those of the project's file, if there is one for this command.
pub fn complete(words: Vec<OsString>, mut root: Command) -> Result<Vec<OsString>> {
    root.build();
    let Ok(matches) = root
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(&words)
    else {
        return Ok(words);
    };
    let (name, matches) = matches.subcommand().unwrap_or(("", &matches));
    let given = Given {
        command: root.find_subcommand(name).unwrap_or(&root),
        matches,
    };
    let (is_campaign, file) = (matches!(name, "" | "fuzz"), given.paths("config").pop());
    if !is_campaign && !COMMANDS.contains(&name) {
        return match file.filter(|_| !OWN_READERS.contains(&name)) {
            Some(_) => Err(
                Error::new(format!("`{name}` does not take a project's settings"))
                    .cure("Leave --config out."),
            ),
            None => Ok(words),
        };
    }
    let cases: Vec<_> = ["paths", "file", "input"]
        .into_iter()
        .filter(|_| !is_campaign)
        .flat_map(|id| given.paths(id))
        .collect();
    if file.is_none() && cases.iter().any(|path| has_own_settings(path)) {
        return Ok(words);
    }
    let Some(project) = Project::find(file.map(PathBuf::as_path), &root)? else {
        return Ok(words);
    };
    let is_suite = name == "replay"
        && cases.is_empty()
        && !given.has("widgets")
        && given.paths("gui").is_empty();
    let has_scripts = files_in(&project.regressions).is_ok_and(|all| !all.is_empty());
    let suite = (is_suite && has_scripts).then(|| Path::new(".").join(&project.regressions).into());
    let mut words = words.into_iter();
    let mut all: Vec<_> = words
        .by_ref()
        .take(if name.is_empty() { 1 } else { 2 })
        .collect();
    all.extend(suite);
    project.add_to(&mut all, words.collect(), &given, is_campaign)?;
    Ok(all)
}

impl Project {
    /// The command line of this project's campaign, with further flags of the user's.
    pub fn campaign(&self, flags: Vec<OsString>, command: &Command) -> Result<Vec<OsString>> {
        let (mut all, mut command) = (
            vec![OsString::from("pixelfuzz")],
            command.clone().ignore_errors(true),
        );
        command.build();
        let matches = command
            .clone()
            .try_get_matches_from(all.iter().chain(&flags))
            .map_err(Error::new)?;
        self.add_to(
            &mut all,
            flags,
            &Given {
                command: &command,
                matches: &matches,
            },
            true,
        )?;
        Ok(all)
    }

    /// Appends the project's flags, then the user's `own` words, and then the target if those have none.
    fn add_to(
        &self,
        all: &mut Vec<OsString>,
        own: Vec<OsString>,
        given: &Given,
        is_campaign: bool,
    ) -> Result<()> {
        let with =
            |flag: &str, value: &Path| OsString::from_iter([flag.as_ref(), value.as_os_str()]);
        let takes = |id: &str| given.command.get_arguments().any(|one| one.get_id() == id);
        if !given.has("gui") && !given.has("file_mode") && takes("gui") {
            all.extend(match (&self.driver, self.is_file_mode, is_campaign) {
                (Some(driver), ..) => Some(with("-g=", driver)),
                (None, false, true) => Some("-g".into()),
                (None, true, false) => Some("--file-mode".into()),
                (None, ..) => None,
            });
        }
        for (key, words) in self
            .flags
            .iter()
            .filter(|(key, _)| is_campaign || key.scope == Scope::Target)
        {
            if key
                .argument(given.command)
                .is_some_and(|flag| !given.overrides(flag))
            {
                all.extend(words.iter().cloned());
                all.extend((key.name == "output").then(|| "--output-from-config".into()));
            }
        }
        match &self.known {
            _ if !is_campaign || given.has("known") => {}
            Known::File(file) => all.push(with("--known=", file)),
            Known::Lines(lines) => all.extend(
                lines
                    .iter()
                    .map(|line| with("--known-from-config=", line.as_ref())),
            ),
        }
        all.extend((!given.has("config")).then(|| with("--config=", &self.file)));
        if own.iter().any(|word| word == "--") {
            all.extend(own);
            return Ok(());
        } else if self.target.is_empty() {
            return Err(Error::new(format!("{} names no target", self.file.display()))
                .cure(r#"Add a line such as `target = ["./app"]`, or name the application after `--`."#));
        }
        all.push("--target-from-config".into());
        all.extend(
            own.into_iter()
                .chain(["--".into()])
                .chain(self.target.iter().map(OsString::from)),
        );
        Ok(())
    }
}
