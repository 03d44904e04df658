//! `pixelfuzz.toml`, a project's settings.
//!
//! The file stands for flags. [`Project`] reads and checks it, `keys` says which flags it may set, and
//! `command_line` adds them to those that the user has given. The file may have come with a stranger's
//! checkout, so none of its paths may lead out of its own folder.

mod command_line;
pub mod keys;

use std::ffi::OsString;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use clap::{ArgAction, Command};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_launch::options::folder_of;
use pixelfuzz_store::{json, user_file};
use toml_edit::{Document, Item, Value};
use walkdir::WalkDir;

pub use self::command_line::complete;
use self::keys::Key;

pub const FILE_NAME: &str = "pixelfuzz.toml";
pub const VERSION: u32 = 1;
pub const OUTPUT: &str = "pixelfuzz-out";
pub const REGRESSIONS: &str = "tests/gui";

/// Where a project lists its known findings.
pub enum Known {
    Lines(Vec<String>),
    File(PathBuf),
}

/// What a file says. Its paths are from the working directory.
pub struct Project {
    pub file: PathBuf,
    target: Vec<String>,
    is_file_mode: bool,
    driver: Option<PathBuf>,
    pub known: Known,
    pub regressions: PathBuf,
    pub output: PathBuf,
    /// Each key with the words that it adds to a command line.
    flags: Vec<(&'static Key, Vec<OsString>)>,
}

/// The cause of a mistake in one value.
type Parsed<T> = std::result::Result<T, String>;

fn text_of(value: &Value) -> Parsed<String> {
    match value {
        Value::String(text) => Ok(text.value().clone()),
        Value::Integer(number) => Ok(number.value().to_string()),
        other => Err(format!(
            "give a text in quotes or a whole number, and no {}",
            other.type_name()
        )),
    }
}

/// One value does for a list of one.
fn texts_of(value: &Value) -> Parsed<Vec<String>> {
    match value.as_array() {
        Some(list) => list.iter().map(text_of).collect(),
        None => text_of(value).map(|text| vec![text]),
    }
}

impl Project {
    /// Reads the file that `--config` names, or else the one in the working directory if there is one.
    /// `campaign` has the flags of a campaign.
    pub fn find(given: Option<&Path>, campaign: &Command) -> Result<Option<Self>> {
        let Some(file) = given.or(Some(Path::new(FILE_NAME)).filter(|file| file.exists())) else {
            return Ok(None);
        };
        // A link could have one of the user's files quoted in an error, or rewritten by `accept`.
        if given.is_none() && !file.canonicalize()?.starts_with(folder_of(file)?) {
            return Err(Error::new(format!(
                "{FILE_NAME} is a link that leads out of the project"
            ))
            .cure("If you trust it, name the real file with --config."));
        }
        Self::parse(file, &user_file::read(file)?, campaign).map(Some)
    }

    /// Checks the text of a file, which need not exist yet.
    pub fn parse(file: &Path, text: &str, campaign: &Command) -> Result<Self> {
        let mistake = |span: Option<Range<usize>>, cause: &str| {
            let before = text.bytes().take(span.map_or(0, |span| span.start));
            let line = 1 + before.filter(|byte| *byte == b'\n').count();
            Error::new(printable(&format!("{}:{line}: {cause}", file.display())))
        };
        let document = Document::parse(text).map_err(|error| {
            mistake(error.span(), error.message())
                .cure("Write each setting as TOML, as in: seconds = 300")
        })?;
        let version = document.get("version").and_then(Item::as_integer);
        json::check_version(version.and_then(|number| number.try_into().ok()), VERSION).map_err(
            |cause| mistake(document["version"].span(), &cause).cure("Upgrade pixelfuzz."),
        )?;
        let mut project = Self {
            file: file.into(),
            target: Vec::new(),
            is_file_mode: false,
            driver: None,
            known: Known::Lines(Vec::new()),
            regressions: PathBuf::new(),
            output: PathBuf::new(),
            flags: Vec::new(),
        };
        for (name, item) in document.iter() {
            let mistake =
                |cause: String| mistake(document.key(name).and_then(toml_edit::Key::span), &cause);
            let key = keys::FLAGS.iter().find(|key| key.name == name);
            let flag = name.replace('_', "-");
            if keys::ONLY_FLAGS.contains(&&*flag) {
                return Err(mistake(format!("a file cannot set `{name}`")).cure(format!(
                    "Take the line out, and give --{flag} on the command line."
                )));
            }
            let Some(value) = item.as_value() else {
                return Err(
                    mistake(format!("`{name}` is a table, and the file has none"))
                        .cure("Write all keys at the top, without a heading."),
                );
            };
            if key.is_none() && !keys::OTHERS.contains(&name) {
                return Err(mistake(format!("unknown key `{name}`"))
                    .cure(format!("Did you mean `{}`?", keys::nearest(name))));
            }
            let taken = match key {
                Some(key) => project.take_flag(key, value, campaign),
                None => project.take_other(name, value),
            };
            taken.map_err(|cause| {
                mistake(format!("`{name}`: {cause}")).cure("Correct that line.")
            })?;
        }
        for (name, usual) in [("regressions", REGRESSIONS), ("output", OUTPUT)] {
            if !document.contains_key(name) {
                let taken = match keys::FLAGS.iter().find(|key| key.name == name) {
                    Some(key) => project.take_flag(key, &usual.into(), campaign),
                    None => project.take_other(name, &usual.into()),
                };
                taken.map_err(|cause| {
                    mistake(None, &cause).cure(format!("Set `{name}` to another folder."))
                })?;
            }
        }
        Ok(project)
    }

    fn take_other(&mut self, name: &str, value: &Value) -> Parsed<()> {
        match (name, value.as_str()) {
            ("target", Some(command)) => {
                self.target = shlex::split(command).ok_or("a quote is not closed")?;
            }
            ("target", None) => self.target = texts_of(value)?,
            ("mode", Some(mode @ ("gui" | "file"))) => self.is_file_mode = mode == "file",
            ("mode", _) => return Err(r#"give "gui" or "file""#.into()),
            ("driver", _) => self.driver = Some(self.path(&text_of(value)?)?),
            ("regressions", _) => self.regressions = self.path(&text_of(value)?)?,
            ("known", Some(file)) => self.known = Known::File(self.path(file)?),
            ("known", None) => self.known = Known::Lines(texts_of(value)?),
            _ if value.as_integer() == Some(VERSION.into()) => {}
            _ => return Err(format!("give {VERSION}")),
        }
        Ok(())
    }

    fn take_flag(&mut self, key: &'static Key, value: &Value, campaign: &Command) -> Parsed<()> {
        let (flag, mut words) = (key.flag(), Vec::new());
        let texts = match (
            key.argument(campaign).map(clap::Arg::get_action),
            value.as_bool(),
        ) {
            (Some(ArgAction::SetTrue), Some(is_set)) => {
                words.extend(is_set.then(|| flag.clone().into()));
                Vec::new()
            }
            (Some(ArgAction::SetTrue), None) => return Err("give true or false".into()),
            (Some(ArgAction::Append), _) => texts_of(value)?,
            _ => vec![text_of(value)?],
        };
        for text in texts {
            let mut word = OsString::from(format!("{flag}="));
            if key.is_path || (key.name == "cover" && text.contains('/')) {
                // A dictionary's name may end in a level.
                let bare = text.rsplit_once('@').map_or(&*text, |(file, _)| file);
                word.push(self.path(bare).and(self.path(&text))?);
            } else {
                word.push(&text);
                let line = [
                    "pixelfuzz".as_ref(),
                    "-o=out".as_ref(),
                    &*word,
                    "--".as_ref(),
                    "target".as_ref(),
                ];
                campaign
                    .clone()
                    .try_get_matches_from(line)
                    .map_err(|error| complaint(&error, &text))?;
            }
            if key.name == "output" {
                self.output = self.path(&text)?;
            }
            words.push(word);
        }
        self.flags
            .extend((!words.is_empty()).then_some((key, words)));
        Ok(())
    }

    /// A path of the file's, if neither it nor any link in it leads out of the project or into Git's folder.
    fn path(&self, text: &str) -> Parsed<PathBuf> {
        let root = folder_of(&self.file).map_err(|error| error.cause)?;
        let is_within = |path: &Path| {
            let mut existing = path
                .ancestors()
                .filter(|one| one.symlink_metadata().is_ok());
            let real = existing.next().and_then(|one| one.canonicalize().ok());
            let inner = real.as_ref().and_then(|real| real.strip_prefix(&root).ok());
            inner.is_some_and(|inner| !inner.iter().any(|name| name == ".git"))
        };
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let (path, refusal) = (
            root.join(text),
            "leads out of the project, which only a flag may do",
        );
        if text.is_empty() {
            return Err("give a path".into());
        } else if !Path::new(text).components().all(is_plain) || !is_within(&path) {
            return Err(format!("{text} {refusal}"));
        }
        let mut links = WalkDir::new(&path)
            .into_iter()
            .flatten()
            .filter(walkdir::DirEntry::path_is_symlink);
        if let Some(link) = links.find(|link| !is_within(link.path())) {
            return Err(format!("the link {} {refusal}", link.path().display()));
        }
        // A lone dash would mean to resume.
        Ok(self
            .file
            .with_file_name(if text == "-" { "./-" } else { text }))
    }
}

/// What is wrong with a value, without the flag that clap would name.
fn complaint(error: &clap::Error, value: &str) -> String {
    let choices = error.get(clap::error::ContextKind::ValidValue);
    match (choices, std::error::Error::source(error)) {
        (Some(choices), _) => format!("{value:?} is none of {choices}"),
        (None, Some(cause)) => format!("{value:?} cannot be used: {cause}"),
        (None, None) => format!("{value:?} cannot be used"),
    }
}
