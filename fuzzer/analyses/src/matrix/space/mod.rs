//! A configuration space, and how each level is passed.

mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use pixelfuzz_models::space::Setting;

/// In the command.
pub const OPTIONS: &str = "@options";
/// In `args` and `env`.
const LEVEL: &str = "@level";
const ANY_LEVEL: &str = "*";

/// A level for each option.
pub type Configuration = Vec<String>;

/// By level.
#[derive(Default)]
struct Passing {
    arguments: BTreeMap<String, Vec<String>>,
    /// Each as `NAME=VALUE`.
    variables: BTreeMap<String, Vec<String>>,
}

pub struct Space {
    pub settings: Vec<Setting>,
    passings: Vec<Passing>,
}

impl Space {
    pub fn default_configuration(&self) -> Configuration {
        self.settings
            .iter()
            .map(|setting| setting.default.clone())
            .collect()
    }

    pub fn has_arguments(&self) -> bool {
        self.passings
            .iter()
            .any(|passing| passing.arguments.values().any(|words| !words.is_empty()))
    }

    fn words(
        &self,
        configuration: &Configuration,
        table: fn(&Passing) -> &BTreeMap<String, Vec<String>>,
    ) -> Vec<String> {
        let of_option = |((setting, passing), level): ((&Setting, &Passing), &String)| {
            let words = [level, setting.class_of(level), ANY_LEVEL]
                .into_iter()
                .find_map(|key| table(passing).get(key));
            words
                .into_iter()
                .flatten()
                .map(|word| word.replace(LEVEL, level))
                .collect::<Vec<_>>()
        };
        self.settings
            .iter()
            .zip(&self.passings)
            .zip(configuration)
            .flat_map(of_option)
            .collect()
    }

    /// In a word of a shell's command line, the arguments are quoted.
    pub fn command(&self, pattern: &[OsString], configuration: &Configuration) -> Vec<OsString> {
        let arguments = self.words(configuration, |passing| &passing.arguments);
        let fill = |word: &OsString| match word.to_str() {
            Some(OPTIONS) => arguments.iter().map(OsString::from).collect(),
            Some(text) => vec![
                text.replace(OPTIONS, &pixelfuzz_console::shell_words(&arguments))
                    .into(),
            ],
            None => vec![word.clone()],
        };
        pattern.iter().flat_map(fill).collect()
    }

    /// Every argument and variable that a level which is listed passes. One sandbox runs them all.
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

    pub fn environment(&self, configuration: &Configuration) -> Vec<(OsString, OsString)> {
        let pairs = self.words(configuration, |passing| &passing.variables);
        pairs
            .iter()
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// Each option that is not at its default, as `NAME=LEVEL`.
    pub fn changes(&self, configuration: &Configuration, but: Option<usize>) -> Vec<String> {
        let all = self.settings.iter().zip(configuration).enumerate();
        all.filter(|(index, (setting, level))| Some(*index) != but && setting.default != **level)
            .map(|(_, (setting, level))| format!("{}={level}", setting.name))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(option: &str) -> Result<Space, (usize, String)> {
        let first = r#"{"name": "deep", "levels": [false, true], "orders": [{"left": true, "order": "MST", "right": "FALSE"}]}"#;
        Space::parse(&format!(
            "{{\"name\": \"tool\", \"options\": [\n{first},\n{{\"name\": \"x\", {option}}}]}}"
        ))
    }

    #[test]
    fn a_level_is_passed_as_the_file_says() {
        let space = parse(r#""levels": ["-1", "i", "i-1"], "default": "5", "min_value": -1, "maxValue": "9", "args": {"i": "-k '@level s'", "-1": []}, "env": {"*": {"X": "@level"}}"#).unwrap();
        let (pattern, usual) = (
            ["a", OPTIONS, "b @options"].map(OsString::from),
            space.default_configuration(),
        );
        assert_eq!(
            space.command(&pattern, &usual),
            [
                "a",
                "--deep",
                "false",
                "-k",
                "5 s",
                "b --deep false -k '5 s'"
            ]
        );
        assert_eq!(
            space.command(&pattern[..2], &vec!["true".into(), "-1".into()]),
            ["a", "--deep", "true"]
        );
        assert_eq!(space.environment(&usual), [("X".into(), "5".into())]);
    }

    #[test]
    fn a_mistake_names_its_option_and_its_line() {
        for (option, cause) in [
            (
                r#""levels": ["a", "b"], "default": "c""#,
                "its levels are a, b",
            ),
            (
                r#""levels": ["a"], "orders": [{"left": "a", "order": "MPT", "right": "z"}]"#,
                "`z`",
            ),
            (
                r#""levels": ["a", "b"], "orders": [{"left": "a", "order": "MST", "right": "b"}, {"left": "b", "order": "MST", "right": "a"}]"#,
                "contradict",
            ),
            (r#""levels": ["a"], "args": {"b": []}"#, "in its `args`"),
            (
                r#""type": "integer", "default": 0, "minValue": 1"#,
                "not between",
            ),
            (r#""levels": ["a" "b"]"#, "expected `,`"),
        ] {
            let (line, message) = parse(option).err().unwrap();
            assert!(
                line == 3 && message.contains("option `x`") && message.contains(cause),
                "{line}: {message}"
            );
        }
    }
}
