//! `campaign.json`: how a campaign ran its target, so that `replay` can do the same.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::input_kind::InputKind;
use crate::permissions::Permissions;
use crate::secrets;
use pixelfuzz_harness::case::{Action, read_limited};
use pixelfuzz_harness::{
    Android, Clock, CoverageMode, Description, Driver, Error, Frames, Mode, Reset, Result,
    Services, Settings, printable,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

pub const FILE_NAME: &str = "campaign.json";

/// The version of the output folder's layout, this file included.
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    #[serde(default)]
    mode: SavedMode,
    command: Vec<Word>,
    directory: Word,
    pub reset: Reset,
    pub frames: Frames,
    clock: Clock,
    coverage: CoverageMode,
    cover: Vec<Word>,
    pace_ms: u32,
    settle_ms: u32,
    timeout_ms: Option<u32>,
    memory_bytes: Option<u64>,
    network: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    allow_permissions: bool,
    #[serde(default, skip_serializing_if = "Services::is_empty")]
    provide: Services,
    #[serde(default)]
    setup: Vec<Line>,
    #[serde(default)]
    avoid: Vec<String>,
    #[serde(default)]
    home: Option<Word>,
    /// Only to remind the user of the flag.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    expose: Vec<Word>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    environment: Vec<(Word, Word)>,
    /// The names of further variables, whose values a finding does not give away.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    secret_variables: Vec<Word>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sysroot: Option<Word>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extension: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    crash_code: Option<i32>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub build_id: String,
    #[serde(
        rename = "surroundings",
        default,
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub display_settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SavedMode {
    #[default]
    Gui,
    File,
    Android,
    Driver {
        program: Word,
        input: Word,
    },
}

/// An argument or path, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

/// An action, as a script writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Line(Action);

impl From<Line> for String {
    fn from(line: Line) -> Self {
        line.0.to_string()
    }
}

impl TryFrom<String> for Line {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse().map(Self)
    }
}

impl From<&OsString> for Word {
    fn from(word: &OsString) -> Self {
        word.clone()
            .into_string()
            .map_or_else(|bytes| Self::Bytes(bytes.into_vec()), Self::Text)
    }
}

impl From<&Word> for OsString {
    fn from(word: &Word) -> Self {
        match word.clone() {
            Word::Text(text) => text.into(),
            Word::Bytes(bytes) => Self::from_vec(bytes),
        }
    }
}

/// Reads a JSON file whose `version` is at most `newest`. An error is a cause, without the file's name.
pub fn load_versioned<T: DeserializeOwned>(
    path: &Path,
    newest: u32,
) -> std::result::Result<T, String> {
    if path.exists() && !path.is_file() {
        return Err("it is no file".into());
    }
    let bytes = read_limited(path).map_err(|error| error.to_string())?;
    parse(&bytes, newest)
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8], newest: u32) -> std::result::Result<T, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let value: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| error.to_string())?;
    if value["version"]
        .as_u64()
        .is_some_and(|version| version > newest.into())
    {
        return Err("a newer pixelfuzz wrote it".into());
    }
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// The error for a file that tells how a test case is to run.
pub fn cannot_use(path: &Path, cause: &str) -> Error {
    Error::new(format!("cannot use {}: {cause}", path.display()))
        .cure("To replay without it, copy the test case elsewhere and give the target after `--`.")
}

/// The shortcuts that the user asks for. None stands for `auto`.
#[derive(Clone, Copy, Default)]
pub struct ResetOptions {
    pub reset: Option<Reset>,
    pub frames: Option<Frames>,
}

fn is_campaign(folder: &Path) -> bool {
    folder.join(FILE_NAME).is_file()
        || (folder.join("queue").is_dir() && folder.join(crate::FINDINGS).is_dir())
}

/// The campaigns' own folders in and below a working directory. Their records may have passwords in
/// them, so a target is not to read them.
pub fn campaigns_below(directory: &Path) -> Vec<OsString> {
    /// A source tree may be huge, and output folders lie near its top.
    const MOST_FOLDERS: usize = 2000;
    let (mut folders, mut campaigns) = (VecDeque::from([directory.to_owned()]), Vec::new());
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else {
            break;
        };
        // An application may have a file of the record's name too.
        if is_campaign(&folder) && folder.join("queue").is_dir() {
            campaigns.push(folder.into());
            continue;
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
    }
    campaigns
}

/// The campaigns' own folders, given one of those or the one that `-o` named.
pub fn campaigns_in(path: &Path) -> Vec<PathBuf> {
    if is_campaign(path) {
        return vec![path.into()];
    }
    let inner = path
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut all: Vec<_> = inner.filter(|folder| is_campaign(folder)).collect();
    all.sort();
    all
}

/// The same if there is just one, or else an error.
pub fn require_campaign_in(path: &Path) -> Result<PathBuf> {
    match &campaigns_in(path)[..] {
        [only] => Ok(only.clone()),
        [] => Err(
            Error::new(format!("there is no campaign in {}", path.display()))
                .cure("Give the folder that a campaign's -o named."),
        ),
        several => Err(Error::new(format!(
            "there are {} campaigns in {}",
            several.len(),
            path.display()
        ))
        .cure(format!(
            "Give one of them: {}",
            pixelfuzz_console::shell_words(several)
        ))),
    }
}

impl Manifest {
    pub fn new(
        settings: &Settings,
        description: &Description,
        reset: Reset,
        frames: Frames,
    ) -> Self {
        let milliseconds = |span: Duration| u32::try_from(span.as_millis()).unwrap_or(u32::MAX);
        Self {
            version: VERSION,
            mode: match &settings.mode {
                Mode::Gui if settings.android.is_some() => SavedMode::Android,
                Mode::Gui => SavedMode::Gui,
                Mode::File => SavedMode::File,
                Mode::Driver(Driver { program, input }) => SavedMode::Driver {
                    program: program.into(),
                    input: input.into(),
                },
            },
            command: settings.command.iter().map(Word::from).collect(),
            directory: (&settings.directory).into(),
            reset,
            frames,
            clock: description.clock,
            coverage: description.coverage,
            cover: settings.cover.iter().map(Word::from).collect(),
            pace_ms: milliseconds(settings.pace),
            settle_ms: milliseconds(settings.settle),
            timeout_ms: settings.timeout.map(milliseconds),
            memory_bytes: settings.memory,
            network: settings.network,
            allow_permissions: Permissions::of(settings).allows_permissions,
            provide: description.services.clone(),
            setup: settings.setup.iter().cloned().map(Line).collect(),
            avoid: settings.avoid.clone(),
            home: settings.home.as_ref().map(Word::from),
            expose: settings.exposed.iter().map(Word::from).collect(),
            environment: settings
                .environment
                .iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            secret_variables: Vec::new(),
            sysroot: settings.sysroot.as_ref().map(Word::from),
            extension: settings.extension.clone(),
            crash_code: settings.crash_code,
            build_id: description.build_id.clone(),
            display_settings: description.display_settings.iter().cloned().collect(),
        }
    }

    /// Reads the one in a campaign's folder. An error is a cause, without the file's name.
    pub fn load(folder: &Path) -> std::result::Result<Self, String> {
        load_versioned(&folder.join(FILE_NAME), VERSION)
    }

    /// The record of the campaign that a file in `queue`, `crashes` or the like belongs to, if any.
    pub fn of_file(file: &Path) -> Result<Option<Self>> {
        let folder = file
            .ancestors()
            .nth(2)
            .filter(|folder| folder.join(FILE_NAME).is_file());
        let load = |folder: &Path| {
            Self::load(folder).map_err(|cause| cannot_use(&folder.join(FILE_NAME), &cause))
        };
        folder.map(load).transpose()
    }

    /// What a finding says of its runs, which paint all frames. It has this `setup`, and no variable's value.
    #[must_use]
    pub fn for_finding(&self, setup: &[Action]) -> Self {
        let (secret, plain): (Vec<_>, _) = (self.environment.iter().cloned())
            .partition(|(name, _)| secrets::is_secret_variable(&OsString::from(name)));
        Self {
            frames: Frames::All,
            setup: setup.iter().cloned().map(Line).collect(),
            environment: plain,
            secret_variables: secret.into_iter().map(|(name, _)| name).collect(),
            ..self.clone()
        }
    }

    /// Has later runs look for leaks, which the user has asked for in some way that is not on record.
    pub fn detect_leaks(&mut self) {
        let word = |text: &str| Word::Text(text.into());
        if !self.secret_variables.contains(&word("ASAN_OPTIONS")) {
            self.environment
                .push((word("ASAN_OPTIONS"), word("detect_leaks=1")));
        }
    }

    /// Gives that of a finding its secrets back, from the `campaign` that it is in or from the environment.
    pub fn restore_secrets(&mut self, campaign: Option<&Path>) -> Result<()> {
        let kept = campaign.and_then(|folder| Self::load(folder).ok());
        for name in &self.secret_variables {
            let kept = kept
                .iter()
                .flat_map(|kept| &kept.environment)
                .find(|(other, _)| other == name);
            let set = || {
                std::env::var_os(OsString::from(name))
                    .as_ref()
                    .map(Word::from)
            };
            let value = kept.map(|(_, value)| value.clone()).or_else(set);
            self.environment
                .extend(value.map(|value| (name.clone(), value)));
        }
        campaign.map_or(Ok(()), |folder| {
            secrets::restore(folder, self.setup.iter_mut().map(|line| &mut line.0))
        })
    }

    /// The variables that the campaign gave its target, and that some settings lack.
    pub fn missing_variables(&self, settings: &Settings) -> Vec<String> {
        let names = self.secret_variables.iter().map(OsString::from);
        let lacking =
            names.filter(|name| !settings.environment.iter().any(|(other, _)| other == name));
        lacking
            .map(|name| printable(&name.to_string_lossy()))
            .collect()
    }

    /// Whether a script meets the same application under both, as far as flags decide that.
    pub fn starts_like(&self, other: &Self) -> bool {
        let start = |record: &Self| {
            let given = record.environment.len() + record.secret_variables.len();
            (
                record.command.clone(),
                record.home.clone(),
                record.setup.len(),
                given,
                record.network,
            )
        };
        start(self) == start(other)
    }

    /// For a further device of the same campaign.
    pub fn exact_reset_options(&self) -> ResetOptions {
        ResetOptions {
            reset: Some(self.reset),
            frames: Some(self.frames),
        }
    }

    /// For a later command, which is to delete no data and to depend on no earlier run.
    pub fn reset_options(&self) -> ResetOptions {
        let reset = match self.reset {
            Reset::Back | Reset::Clear => Reset::Restart,
            reset => reset,
        };
        ResetOptions {
            reset: Some(reset),
            frames: Some(self.frames),
        }
    }

    pub fn permissions(&self) -> Permissions {
        Permissions {
            network: self.network,
            clears_data: self.reset == Reset::Clear,
            allows_permissions: self.allow_permissions,
            exposed: self.expose.iter().map(OsString::from).collect(),
        }
    }

    /// The settings that it records. A file must not be able to take permissions, or to turn the sandbox off.
    pub fn settings(&self) -> Settings {
        let span = |milliseconds: u32| Duration::from_millis(milliseconds.into());
        Settings {
            mode: match &self.mode {
                SavedMode::Gui | SavedMode::Android => Mode::Gui,
                SavedMode::File => Mode::File,
                SavedMode::Driver { program, input } => Mode::Driver(Driver {
                    program: program.into(),
                    input: input.into(),
                }),
            },
            command: self.command.iter().map(OsString::from).collect(),
            directory: (&self.directory).into(),
            clock: self.clock,
            coverage: Some(self.coverage),
            cover: self.cover.iter().map(OsString::from).collect(),
            pace: span(self.pace_ms),
            settle: span(self.settle_ms),
            timeout: self.timeout_ms.map(span),
            memory: self.memory_bytes,
            network: false,
            is_unconfined: false,
            services: Some(self.provide.clone()),
            setup: self.setup.iter().map(|line| line.0.clone()).collect(),
            avoid: self.avoid.clone(),
            home: self.home.as_ref().map(OsString::from),
            exposed: Vec::new(),
            withheld: Vec::new(),
            other_commands: Vec::new(),
            environment: self
                .environment
                .iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            sysroot: self.sysroot.as_ref().map(OsString::from),
            extension: self.extension.clone().filter(|end| !end.contains('/')),
            crash_code: self.crash_code,
            android: (self.mode == SavedMode::Android).then(Android::default),
        }
    }

    /// The same, for a record that this process has made of the user's own `flags`.
    pub fn own_settings(&self, flags: &Settings) -> Settings {
        Settings {
            network: flags.network,
            is_unconfined: flags.is_unconfined,
            exposed: flags.exposed.clone(),
            withheld: flags.withheld.clone(),
            android: flags.android.clone(),
            ..self.settings()
        }
    }

    pub fn input_kind(&self) -> InputKind {
        InputKind::of(&self.settings())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = r#"{"version":1,"command":["app",[255,97]],"directory":"/home","reset":"snapshot",
        "frames":"merged","clock":"virtual","coverage":"breakpoints","cover":[],"pace_ms":100,"settle_ms":2000,"timeout_ms":null,
        "memory_bytes":null,"network":true,"expose":["/home"],"surroundings":{"dpi":"96"}}"#;

    #[test]
    fn version_1_opens_and_round_trips() {
        let record = parse::<Manifest>(VERSION_1.as_bytes(), VERSION).unwrap();
        assert_eq!(record.settings().command[1].as_encoded_bytes(), b"\xffa");
        assert!(!record.settings().network && record.settings().exposed.is_empty());
        assert_eq!(
            parse(&serde_json::to_vec(&record).unwrap(), VERSION),
            Ok(record)
        );
    }

    #[test]
    fn a_later_version_is_named_as_such() {
        assert!(
            parse::<Manifest>(br#"{"version":2}"#, VERSION)
                .unwrap_err()
                .contains("newer")
        );
    }
}
