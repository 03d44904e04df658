//! `pixelfuzz init`: tries a target for a few seconds, and writes the project's settings.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use clap::parser::ValueSource;
use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches};
use pixelfuzz_console as console;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_launch::options::{RunOptions, folder_of};
use pixelfuzz_store::user_file;
use toml_edit::Value;

use super::fuzz;
use crate::Status;
use crate::project::keys::{FLAGS, ONLY_FLAGS, Scope};
use crate::project::{FILE_NAME, OUTPUT, Project, REGRESSIONS, VERSION};

const CORPUS: &str = "pixelfuzz-corpus";

#[derive(Args)]
pub struct Arguments {
    /// A folder of seeds
    #[arg(short = 'i', value_name = "DIR")]
    seeds: Option<PathBuf>,
    /// Pass each test case to the target on standard input or as @@, without a GUI
    #[arg(long)]
    file_mode: bool,
    #[arg(short = 'g', hide = true, conflicts_with = "file_mode")]
    _gui: bool,
    /// How long the trial searches
    #[arg(short = 'V', value_name = "SECONDS", default_value_t = 5)]
    seconds: u32,
    /// The application and its arguments
    #[arg(last = true, required = true, value_name = "TARGET")]
    target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, (root, stop): (Command, &Arc<AtomicBool>)) -> Result<Status> {
    let file = arguments
        .run
        .config
        .as_deref()
        .unwrap_or(FILE_NAME.as_ref());
    if file.symlink_metadata().is_ok() {
        return Err(Error::new(format!(
            "{} is there already, and is left as it is",
            file.display()
        ))
        .cure("Edit it, or remove it first."));
    }
    let matches = root.clone().try_get_matches().map_err(Error::new)?;
    let given = root
        .find_subcommand("init")
        .zip(matches.subcommand_matches("init"));
    let (command, matches) =
        given.ok_or_else(|| Error::new("the command line cannot be read again"))?;
    let text = arguments.settings(&folder_of(file)?, command, matches)?;
    let mut permissions = Vec::new();
    for flag in command.get_arguments().filter(|one| {
        one.get_long()
            .is_some_and(|name| ONLY_FLAGS.contains(&name))
    }) {
        let name = format!("--{}", flag.get_long().unwrap_or_default());
        for value in values_of(flag, matches) {
            permissions.push(OsString::from(&name));
            permissions.extend(flag.get_action().takes_values().then(|| value.into()));
        }
    }

    let flags = [
        vec![format!("-V={}", arguments.seconds).into()],
        permissions.clone(),
    ]
    .concat();
    let words = Project::parse(file, &text, &root)?.campaign(flags, &root)?;
    let trial = root
        .try_get_matches_from(words)
        .and_then(|all| fuzz::Arguments::from_arg_matches(&all));
    fuzz::run(&trial.map_err(Error::new)?, stop)?;
    if stop.load(Ordering::Relaxed) {
        return Ok(Status::Interrupted);
    }
    user_file::write(file, text)?;
    let named = arguments
        .run
        .config
        .iter()
        .flat_map(|file| ["--config".into(), file.into()]);
    let words = console::shell_words(
        [OsString::from("pixelfuzz")]
            .into_iter()
            .chain(named)
            .chain(permissions),
    );
    console::result(format_args!(
        "\nWrote {}. Commit it, and have Git ignore {OUTPUT}/ and {CORPUS}/.\nTo run the project's campaign:\n  {words}",
        file.display()
    ))
    .map(|_| Status::Success)
}

fn values_of<'a>(flag: &clap::Arg, matches: &'a ArgMatches) -> Vec<&'a OsStr> {
    let id = flag.get_id().as_str();
    let is_given = matches.value_source(id) == Some(ValueSource::CommandLine);
    matches
        .get_raw(id)
        .filter(|_| is_given)
        .into_iter()
        .flatten()
        .collect()
}

fn text_value(word: &OsStr) -> Result<Value> {
    let text = word.to_str().ok_or_else(|| {
        Error::new(format!(
            "{} is not UTF-8, which TOML must be",
            word.display()
        ))
        .cure("Rename it.")
    })?;
    Ok(text.into())
}

/// A path in the project as the file says it, so that it holds in every checkout.
fn within(root: &Path, path: &OsStr) -> Option<PathBuf> {
    let (path, name) = (Path::new(path), Path::new(path).file_name()?);
    let real = folder_of(path).ok()?.join(name);
    real.strip_prefix(root)
        .ok()
        .filter(|_| real.exists())
        .map(PathBuf::from)
}

impl Arguments {
    /// The text of the file.
    fn settings(&self, root: &Path, command: &Command, matches: &ArgMatches) -> Result<String> {
        let word = |word: &OsString| {
            let own = within(root, word).filter(|_| word.as_encoded_bytes().contains(&b'/'));
            text_value(
                own.map(|path| Path::new(".").join(path).into_os_string())
                    .as_ref()
                    .unwrap_or(word),
            )
        };
        let target = self.target.iter().map(word).collect::<Result<Value>>()?;
        let mut text = format!(
            "# `pixelfuzz` runs this campaign, and `pixelfuzz replay` the regression scripts. Flags override these settings.\n\
            version = {VERSION}\ntarget = {target}\n"
        );
        text.extend(self.file_mode.then_some("mode = \"file\"\n"));
        for key in FLAGS
            .iter()
            .filter(|key| key.scope == Scope::Target || key.name == "seeds")
        {
            let Some(flag) = key.argument(command) else {
                continue;
            };
            let value = |word: &OsStr| match word.to_str().and_then(|text| text.parse::<u32>().ok())
            {
                _ if key.is_path => {
                    text_value(within(root, word).as_deref().map_or(word, Path::as_os_str))
                }
                Some(number) if *word == *number.to_string() => Ok(i64::from(number).into()),
                _ => text_value(word),
            };
            let mut values = values_of(flag, matches)
                .into_iter()
                .map(value)
                .collect::<Result<Vec<_>>>()?;
            let is_list = matches!(flag.get_action(), ArgAction::Append) && !values.is_empty();
            if let Some(value) = if is_list {
                Some(Value::from_iter(values))
            } else {
                values.pop()
            } {
                let _ = writeln!(text, "{} = {value}", key.name);
            }
        }
        for (id, source) in [("no_coverage", "none"), ("qemu", "qemu")] {
            text.extend(
                matches
                    .get_flag(id)
                    .then(|| format!("coverage = \"{source}\"\n")),
            );
        }
        let _ = write!(
            text,
            r#"
seconds = 300
output = "{OUTPUT}"
# Keep this folder between campaigns, as in the cache of your CI.
corpus = "{CORPUS}"
# `pixelfuzz add-test ID` puts the script of a finding here.
regressions = "{REGRESSIONS}"

# A new finding of this severity or above makes the exit status 1: "high", "medium" or "low".
fail-on = "medium"
# `pixelfuzz accept ID` adds a finding that is not to count as new.
known = []
"#
        );
        Ok(text)
    }
}
