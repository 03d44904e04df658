//! The keys of `pixelfuzz.toml`. A flag that is not listed here cannot be set by a file.

use Scope::{Campaign, Target};

/// Which commands a key is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// All that run the target.
    Target,
    Campaign,
}

/// A key that stands for a flag.
pub struct Key {
    pub name: &'static str,
    /// The flag's letter, if it has no long name.
    letter: Option<char>,
    pub scope: Scope,
    /// Whether its values are paths, which must lie in the project.
    pub is_path: bool,
}

const fn key(name: &'static str, scope: Scope) -> Key {
    Key {
        name,
        letter: None,
        scope,
        is_path: false,
    }
}

impl Key {
    const fn letter(self, letter: char) -> Self {
        Self {
            letter: Some(letter),
            ..self
        }
    }

    const fn path(self) -> Self {
        Self {
            is_path: true,
            ..self
        }
    }

    pub fn flag(&self) -> String {
        self.letter
            .map_or_else(|| format!("--{}", self.name), |letter| format!("-{letter}"))
    }

    /// Its flag in a command, if that has it.
    pub fn argument<'a>(&self, command: &'a clap::Command) -> Option<&'a clap::Arg> {
        command.get_arguments().find(|one| match self.letter {
            None => one.get_long() == Some(self.name),
            letter => one.get_short() == letter,
        })
    }
}

pub static FLAGS: [Key; 37] = [
    key("seeds", Campaign).letter('i').path(),
    key("output", Campaign).letter('o').path(),
    key("corpus", Campaign).path(),
    key("seconds", Campaign).letter('V'),
    key("runs", Campaign).letter('E'),
    key("workers", Campaign).letter('j'),
    key("random-seed", Campaign).letter('s'),
    key("dictionaries", Campaign).letter('x').path(),
    key("max-bytes", Campaign).letter('G'),
    key("action-set", Campaign).path(),
    key("invariants", Campaign).path(),
    key("properties", Campaign).path(),
    key("laws", Campaign),
    key("law-share", Campaign),
    key("mutate", Campaign),
    key("without", Campaign),
    key("until-crash", Campaign),
    key("fail-on", Campaign),
    key("fail-on-finding", Campaign),
    key("sarif", Campaign).path(),
    key("summary", Campaign).path(),
    key("display", Target),
    key("reset", Target),
    key("input", Target),
    key("frames", Target),
    key("clock", Target),
    key("coverage", Target),
    key("cover", Target),
    key("extension", Target).letter('e'),
    key("pace", Target),
    key("settle", Target),
    key("timeout", Target).letter('t'),
    key("memory", Target).letter('m'),
    key("provide", Target),
    key("setup", Target).path(),
    key("avoid", Target),
    key("home", Target).path(),
];

/// The keys that are no flags.
pub const OTHERS: [&str; 6] = [
    "version",
    "target",
    "mode",
    "driver",
    "known",
    "regressions",
];

/// These reach past the sandbox, or belong to one start.
pub const ONLY_FLAGS: [&str; 11] = [
    "allow-network",
    "allow-permissions",
    "android",
    "base",
    "connect",
    "diff",
    "expose",
    "listen",
    "no-sandbox",
    "serial",
    "sysroot",
];

/// The key that a misspelt one most likely means. It may also be a flag's letter.
pub fn nearest(name: &str) -> &'static str {
    let bare = name.trim_start_matches('-');
    let of_letter = FLAGS
        .iter()
        .find(|key| key.letter.is_some_and(|letter| bare.chars().eq([letter])));
    let all = FLAGS.iter().map(|key| key.name).chain(OTHERS);
    let likeness = |key: &str| strsim::jaro_winkler(&bare.to_lowercase(), key);
    let alike = all.max_by(|one, other| likeness(one).total_cmp(&likeness(other)));
    of_letter.map(|key| key.name).or(alike).unwrap_or_default()
}
