//! The options of a tool, and the arguments and variables that pass each of their levels.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::{Error, Result, Settings};
use pixelfuzz_models::space::Setting;

/// Stands for a configuration's arguments in the command.
pub const OPTIONS: &str = "@options";
/// Stands for the level in `args` and `env`.
pub const LEVEL: &str = "@level";
pub const ANY_LEVEL: &str = "*";

/// A level for each option.
pub type Configuration = Vec<String>;

/// The arguments and variables of one option, by level.
#[derive(Default)]
pub struct Passing {
    pub arguments: BTreeMap<String, Vec<String>>,
    /// Each as `NAME=VALUE`.
    pub variables: BTreeMap<String, Vec<String>>,
}

/// All configurations of a tool.
pub struct Space {
    pub(super) settings: Vec<Setting>,
    pub(super) passings: Vec<Passing>,
}

impl Space {
    /// The options, with their levels and orders.
    pub fn options(&self) -> &[Setting] {
        &self.settings
    }

    pub(super) fn default_configuration(&self) -> Configuration {
        let defaults = self.settings.iter().map(|setting| &setting.default);
        defaults.cloned().collect()
    }

    /// Fails if the options have arguments, and the command has no `@options` to put them in.
    pub fn check_command(&self, command: &[OsString]) -> Result<()> {
        let mut arguments = self.passings.iter().flat_map(|one| one.arguments.values());
        let is_place = |word: &OsString| word.to_string_lossy().contains(OPTIONS);
        if arguments.any(|words| !words.is_empty()) && !command[1..].iter().any(is_place) {
            return Err(Error::new("the command has no place for the options")
                .cure("Write @options where their arguments go, as in: -- analyser @options @@"));
        }
        Ok(())
    }

    fn words(
        &self,
        configuration: &Configuration,
        table: fn(&Passing) -> &BTreeMap<String, Vec<String>>,
    ) -> Vec<String> {
        let mut all = Vec::new();
        for ((setting, passing), level) in
            self.settings.iter().zip(&self.passings).zip(configuration)
        {
            let keys = [level, setting.class_of(level), ANY_LEVEL];
            if let Some(words) = keys.into_iter().find_map(|key| table(passing).get(key)) {
                all.extend(words.iter().map(|word| word.replace(LEVEL, level)));
            }
        }
        all
    }

    /// Fills in `@options`. Inside a longer word, which is meant for a shell, the arguments are
    /// quoted.
    pub(super) fn command(
        &self,
        pattern: &[OsString],
        configuration: &Configuration,
    ) -> Vec<OsString> {
        let arguments = self.words(configuration, |passing| &passing.arguments);
        let fill = |word: &OsString| match word.to_str() {
            Some(OPTIONS) => arguments.iter().map(OsString::from).collect(),
            Some(text) => vec![text.replace(OPTIONS, &shell_words(&arguments)).into()],
            None => vec![word.clone()],
        };
        pattern.iter().flat_map(fill).collect()
    }

    /// Every argument and variable of every listed level. One sandbox must expose the files that
    /// any of them names.
    pub fn all_words(&self) -> Vec<OsString> {
        let mut all = BTreeSet::new();
        for (index, setting) in self.settings.iter().enumerate() {
            for level in setting.named.iter().chain([&setting.default]) {
                let mut configuration = self.default_configuration();
                configuration[index].clone_from(level);
                all.extend(self.words(&configuration, |passing| &passing.arguments));
                all.extend(self.words(&configuration, |passing| &passing.variables));
            }
        }
        all.into_iter().map(OsString::from).collect()
    }

    pub(super) fn environment(&self, configuration: &Configuration) -> Vec<(OsString, OsString)> {
        let pairs = self.words(configuration, |passing| &passing.variables);
        let split = pairs.iter().filter_map(|pair| pair.split_once('='));
        split
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// Lists each option that is not at its default as `NAME=LEVEL`, except the option `but`.
    pub(super) fn changes(&self, configuration: &Configuration, but: Option<usize>) -> Vec<String> {
        let all = self.settings.iter().zip(configuration).enumerate();
        all.filter(|(index, (setting, level))| Some(*index) != but && setting.default != **level)
            .map(|(_, (setting, level))| format!("{}={level}", setting.name))
            .collect()
    }
}

/// Puts `env NAME=VALUE` before a command for each variable of the settings.
pub fn with_variables(settings: &Settings, command: Vec<OsString>) -> Vec<OsString> {
    let pair = |(name, value): &(OsString, OsString)| {
        [name, value].map(OsString::as_os_str).join(OsStr::new("="))
    };
    let start = (!settings.environment.is_empty()).then(|| "env".into());
    let pairs = settings.environment.iter().map(pair);
    start.into_iter().chain(pairs).chain(command).collect()
}
