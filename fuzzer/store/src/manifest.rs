//! `campaign.json`: how a campaign ran its target, so that `replay` can do the same.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::Duration;

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{
    Android, Clock, CoverageMode, Description, DisplayKind, Driver, Error, Frames, InputMode, Mode,
    Reset, Result, Services, Settings, printable,
};
use serde::{Deserialize, Serialize};

use crate::input_kind::InputKind;
use crate::json::load_versioned;
use crate::layout::MANIFEST;
use crate::permissions::Permissions;
use crate::secrets;

/// The version of the output folder's layout, this file included.
const VERSION: u32 = 1;

/// The settings of a campaign. Each finding has a copy, so that it replays by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    #[serde(default)]
    mode: SavedMode,
    command: Vec<OsText>,
    directory: OsText,
    /// How each run was reset.
    pub reset: Reset,
    /// Which frames the runs painted.
    frames: Frames,
    /// Whether the search used direct input. `frames` is then for the commands that do not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    direct_input: bool,
    clock: Clock,
    #[serde(default, skip_serializing_if = "is_x11")]
    display_server: DisplayKind,
    coverage: CoverageMode,
    cover: Vec<OsText>,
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
    setup: Vec<ScriptLine>,
    #[serde(default)]
    avoid: Vec<String>,
    home: Option<OsText>,
    /// This grants nothing. It only reminds the user which flags to give again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    expose: Vec<OsText>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    environment: Vec<(OsText, OsText)>,
    /// In a finding, the names of the variables whose values have been left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    secret_variables: Vec<OsText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sysroot: Option<OsText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extension: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crash_code: Option<i32>,
    /// The target's build ID.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub build_id: String,
    /// The display settings that decide where widgets are, such as fonts.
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
        program: OsText,
        input: OsText,
    },
}

/// An argument or path, which need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum OsText {
    Text(String),
    Bytes(Vec<u8>),
}

/// An action, as a script writes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct ScriptLine(Action);

impl From<ScriptLine> for String {
    fn from(line: ScriptLine) -> Self {
        line.0.to_string()
    }
}

impl TryFrom<String> for ScriptLine {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse().map(Self)
    }
}

impl From<&OsString> for OsText {
    fn from(word: &OsString) -> Self {
        word.clone()
            .into_string()
            .map_or_else(|bytes| Self::Bytes(bytes.into_vec()), Self::Text)
    }
}

impl From<&OsText> for OsString {
    fn from(word: &OsText) -> Self {
        match word.clone() {
            OsText::Text(text) => text.into(),
            OsText::Bytes(bytes) => Self::from_vec(bytes),
        }
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes one")]
fn is_x11(kind: &DisplayKind) -> bool {
    *kind == DisplayKind::X11
}

fn convert_pairs<'a, A, B: From<&'a A>>(pairs: &'a [(A, A)]) -> Vec<(B, B)> {
    pairs.iter().map(|(a, b)| (a.into(), b.into())).collect()
}

/// The error for a manifest or a finding that is needed to replay a test case, and cannot be read.
pub fn cannot_use(path: &Path, cause: &str) -> Error {
    Error::new(format!("cannot use {}: {cause}", path.display()))
        .cure("To replay without it, copy the test case elsewhere and give the target after `--`.")
}

/// The values of `--reset`, `--frames` and `--input`. `None` stands for `auto`.
#[derive(Clone, Copy, Default)]
pub struct ResetOptions {
    /// How to reset the target between runs.
    pub reset: Option<Reset>,
    /// Which frames to paint.
    pub frames: Option<Frames>,
    /// Whether to use direct input.
    pub is_direct: Option<bool>,
}

impl ResetOptions {
    /// For work whose results nothing checks with real input. It gets direct input only on request.
    #[must_use]
    pub fn real_by_default(mut self) -> Self {
        self.is_direct.get_or_insert(false);
        self
    }
}

impl Manifest {
    /// Records how a device runs its target.
    pub fn new(
        settings: &Settings,
        description: &Description,
        reset: Reset,
        input: InputMode,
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
            command: settings.command.iter().map(OsText::from).collect(),
            directory: (&settings.directory).into(),
            reset,
            frames: match input {
                InputMode::Real(frames) => frames,
                InputMode::Direct => Frames::All,
            },
            direct_input: input == InputMode::Direct,
            clock: description.clock,
            display_server: description.display.unwrap_or_default(),
            coverage: description.coverage,
            cover: settings.cover.iter().map(OsText::from).collect(),
            pace_ms: milliseconds(settings.pace),
            settle_ms: milliseconds(settings.settle),
            timeout_ms: settings.timeout.map(milliseconds),
            memory_bytes: settings.memory,
            network: settings.network,
            allow_permissions: Permissions::of(settings).allows_permissions,
            provide: description.services.clone(),
            setup: settings.setup.iter().cloned().map(ScriptLine).collect(),
            avoid: settings.avoid.clone(),
            home: settings.home.as_ref().map(OsText::from),
            expose: settings.exposed.iter().map(OsText::from).collect(),
            environment: convert_pairs(&settings.environment),
            secret_variables: Vec::new(),
            sysroot: settings.sysroot.as_ref().map(OsText::from),
            extension: settings.extension.clone(),
            crash_code: settings.crash_code,
            build_id: description.build_id.clone(),
            display_settings: description.display_settings.iter().cloned().collect(),
        }
    }

    /// Reads the manifest in a campaign's folder. An error is a cause, without the file's name.
    pub fn load(folder: &Path) -> std::result::Result<Self, String> {
        load_versioned(&folder.join(MANIFEST), VERSION)
    }

    /// The manifest of the campaign that a file in `queue`, `crashes` or the like belongs to, if any.
    pub fn of_file(file: &Path) -> Result<Option<Self>> {
        let folder = file
            .ancestors()
            .nth(2)
            .filter(|folder| folder.join(MANIFEST).is_file());
        let load = |folder: &Path| {
            Self::load(folder).map_err(|cause| cannot_use(&folder.join(MANIFEST), &cause))
        };
        folder.map(load).transpose()
    }

    /// The copy that goes into a finding, which may be shared. It has the masked `setup`, and the
    /// names of secret variables without their values. Findings always replay with real input and all frames.
    #[must_use]
    pub fn for_finding(&self, setup: &[Action]) -> Self {
        let (secret, plain): (Vec<_>, _) = (self.environment.iter().cloned())
            .partition(|(name, _)| crate::redactor::is_secret_variable(&OsString::from(name)));
        Self {
            frames: Frames::All,
            direct_input: false,
            setup: setup.iter().cloned().map(ScriptLine).collect(),
            environment: plain,
            secret_variables: secret.into_iter().map(|(name, _)| name).collect(),
            ..self.clone()
        }
    }

    /// Turns on leak detection for replays. The user may have enabled it in a way that was not recorded.
    pub fn detect_leaks(&mut self) {
        let word = |text: &str| OsText::Text(text.into());
        if !self.secret_variables.contains(&word("ASAN_OPTIONS")) {
            self.environment
                .push((word("ASAN_OPTIONS"), word("detect_leaks=1")));
        }
    }

    /// Fills in the secrets of a finding's manifest, from its `campaign` or else from the environment.
    pub fn restore_secrets(&mut self, campaign: Option<&Path>) -> Result<()> {
        let kept = campaign.and_then(|folder| Self::load(folder).ok());
        let kept = kept.map(|kept| kept.environment).unwrap_or_default();
        for name in &self.secret_variables {
            if let Some(pair) = kept.iter().find(|(other, _)| other == name) {
                self.environment.push(pair.clone());
            } else if let Some(value) = std::env::var_os(OsString::from(name)) {
                self.environment.push((name.clone(), (&value).into()));
            }
        }
        campaign.map_or(Ok(()), |folder| {
            secrets::restore(folder, self.setup.iter_mut().map(|line| &mut line.0))
        })
    }

    /// The variables that the campaign gave its target, and that `settings` lack.
    pub fn missing_variables(&self, settings: &Settings) -> Vec<String> {
        let names = self.secret_variables.iter().map(OsString::from);
        let lacking =
            names.filter(|name| !settings.environment.iter().any(|(other, _)| other == name));
        lacking
            .map(|name| printable(&name.to_string_lossy()))
            .collect()
    }

    /// Whether both start the same application in the same state, as far as flags decide that.
    pub fn starts_like(&self, other: &Self) -> bool {
        let variables = |one: &Self| one.environment.len() + one.secret_variables.len();
        (&self.command, &self.home, self.network) == (&other.command, &other.home, other.network)
            && self.display_server == other.display_server
            && self.setup.len() == other.setup.len()
            && variables(self) == variables(other)
    }

    /// How the search gave its input.
    pub fn input_mode(&self) -> InputMode {
        if self.direct_input {
            return InputMode::Direct;
        }
        InputMode::Real(self.frames)
    }

    /// The campaign's own options, for another of its devices.
    pub fn exact_reset_options(&self) -> ResetOptions {
        ResetOptions {
            reset: Some(self.reset),
            frames: Some(self.frames),
            is_direct: Some(self.direct_input),
        }
    }

    /// The options for a later command, which must neither delete data nor depend on an earlier run.
    pub fn reset_options(&self) -> ResetOptions {
        let mut options = self.exact_reset_options();
        options.is_direct = None;
        if matches!(self.reset, Reset::Back | Reset::Clear) {
            options.reset = Some(Reset::Restart);
        }
        options
    }

    /// What the campaign was allowed to do.
    pub fn permissions(&self) -> Permissions {
        Permissions {
            network: self.network,
            clears_data: self.reset == Reset::Clear,
            allows_permissions: self.allow_permissions,
            exposed: self.expose.iter().map(OsString::from).collect(),
        }
    }

    /// The recorded settings. A file must not be able to grant permissions or to turn the sandbox
    /// off, so those are left out.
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
            display: Some(self.display_server),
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
            environment: convert_pairs(&self.environment),
            sysroot: self.sysroot.as_ref().map(OsString::from),
            extension: self.extension.clone().filter(|end| !end.contains('/')),
            crash_code: self.crash_code,
            android: (self.mode == SavedMode::Android).then(Android::default),
        }
    }

    /// Like [`Self::settings`], but with the permissions that the user has given in `flags`.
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

    /// What the campaign's test cases hold.
    pub fn input_kind(&self) -> InputKind {
        InputKind::of(&self.settings())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::parse;

    const VERSION_1: &str = r#"{"version":1,"command":["app",[255,97]],"directory":"/home","reset":"snapshot",
        "frames":"merged","clock":"virtual","coverage":"breakpoints","cover":[],"pace_ms":100,"settle_ms":2000,"timeout_ms":null,
        "memory_bytes":null,"network":true,"expose":["/home"],"surroundings":{"dpi":"96"}}"#;

    #[test]
    fn version_1_opens_and_round_trips() {
        let manifest = parse::<Manifest>(VERSION_1.as_bytes(), VERSION).unwrap();
        assert_eq!(manifest.settings().command[1].as_encoded_bytes(), b"\xffa");
        assert!(!manifest.settings().network && manifest.settings().exposed.is_empty());
        assert_eq!(
            parse(&serde_json::to_vec(&manifest).unwrap(), VERSION),
            Ok(manifest)
        );
    }

    #[test]
    fn a_later_version_is_named_as_such() {
        let parsed = parse::<Manifest>(br#"{"version":2}"#, VERSION);
        assert!(parsed.unwrap_err().contains("newer"));
    }
}
