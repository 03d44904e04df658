//! Where words come from: an alphabet file, or the widgets of a screen.

use std::collections::HashSet;
use std::path::Path;

use clap::{Args, value_parser};
use pixelfuzz_harness::Result;
use pixelfuzz_harness::screen::{Role, Screen, Widget};
use pixelfuzz_launch::options::parse_pattern;
use pixelfuzz_models::dot::ParseError;
use pixelfuzz_store::user_file;
use regex_lite::Regex;

use super::word::Word;

const HEADER: &str = "pixelfuzz alphabet";
const VERSION: &str = "1";
const MOST_WORDS: u16 = 2000;
/// This many buttons at the end of a screen get priority, because OK and Cancel are there.
const LAST_BUTTONS: usize = 4;

const ROLES: [Role; 11] = [
    Role::Menu,
    Role::Item,
    Role::Tab,
    Role::Button,
    Role::Check,
    Role::Radio,
    Role::Combo,
    Role::Field,
    Role::Spinner,
    Role::Row,
    Role::Area,
];

fn parse_role(word: &str) -> std::result::Result<Role, String> {
    let found = ROLES
        .into_iter()
        .find(|role| role.word().eq_ignore_ascii_case(word.trim()));
    found.ok_or_else(|| format!("the roles are {}", ROLES.map(Role::word).join(", ")))
}

/// The flags that choose which widgets get a word.
#[derive(Args, Clone)]
#[command(next_help_heading = "Which widgets get a word")]
pub struct Filters {
    /// Only widgets whose name matches this regular expression; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    only: Vec<Regex>,
    /// Only widgets with these roles, as in menu,item,button
    #[arg(long, value_name = "ROLE", value_delimiter = ',', value_parser = parse_role)]
    roles: Vec<Role>,
    /// Maximum words per screen; menus and a dialog's buttons go first
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    per_screen: u16,
    /// Maximum words in total
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u16).range(2..=i64::from(MOST_WORDS)))]
    pub(super) words: u16,
    /// What to enter in a field
    #[arg(long, default_value = "42")]
    text: String,
}

impl Filters {
    /// The IDs of these flags, which conflict with an alphabet from a file.
    pub const FLAGS: [&str; 5] = ["only", "roles", "per_screen", "words", "text"];

    fn admit(&self, widget: &Widget) -> bool {
        let is_named = |pattern: &Regex| {
            widget.names.iter().any(|name| pattern.is_match(name))
                || pattern.is_match(widget.name())
        };
        (self.roles.is_empty() || self.roles.contains(&widget.role))
            && (self.only.is_empty() || self.only.iter().any(is_named))
    }

    /// Returns the words for the widgets that are `in_reach`, and those that `--per-screen` leaves
    /// out.
    pub(super) fn words_for(
        &self,
        screen: &Screen,
        in_reach: impl Fn(&Widget) -> bool,
    ) -> [Vec<Word>; 2] {
        let widgets = screen.named().filter(|(widget, _)| {
            ROLES.contains(&widget.role) && self.admit(widget) && in_reach(widget)
        });
        let word = |(widget, number)| {
            Some(widget).zip(Word::for_widget(screen, widget, number, &self.text))
        };
        let mut all: Vec<_> = widgets.filter_map(word).enumerate().collect();
        let count = all.len();
        all.sort_by_key(|(index, (widget, _))| match widget.role {
            _ if !widget.is_live() => 5,
            Role::Menu | Role::Item | Role::Tab => 0,
            Role::Button if count - index <= LAST_BUTTONS => 0,
            Role::Field => 1,
            Role::Check | Role::Radio | Role::Combo => 2,
            Role::Button | Role::Area => 3,
            _ => 4,
        });
        let rest = all.split_off(count.min(self.per_screen.into()));
        all.sort_by_key(|(index, _)| *index);
        [all, rest].map(|some| some.into_iter().map(|(_, (_, word))| word).collect())
    }
}

/// Parses the text of an alphabet file.
pub fn parse(text: &str) -> std::result::Result<Vec<Word>, ParseError> {
    let (mut words, mut labels) = (Vec::new(), HashSet::new());
    for (line, source) in (1..).zip(text.lines()) {
        let mistake = |cause| ParseError { line, cause };
        let code = source.split('#').next().unwrap_or(source).to_lowercase();
        let plain = code.split_whitespace().collect::<Vec<_>>().join(" ");
        // A script's header is accepted too.
        let version = plain.strip_prefix(HEADER);
        match version.or(plain.strip_prefix("pixelfuzz")).map(str::trim) {
            Some(VERSION) => {}
            Some(_) => return Err(mistake(format!("only `{HEADER} {VERSION}` is supported"))),
            None if plain.is_empty() => {}
            None => {
                let word: Word = source.parse().map_err(mistake)?;
                words.extend(labels.insert(word.label.clone()).then_some(word));
            }
        }
        if words.len() > MOST_WORDS.into() {
            return Err(mistake(format!("it has more than {MOST_WORDS} words")));
        }
    }
    if words.is_empty() {
        let cause = "it has no words".into();
        return Err(ParseError { line: 1, cause });
    }
    Ok(words)
}

/// Reads an alphabet file.
pub fn load(path: &Path) -> Result<Vec<Word>> {
    let cure = "Write one word on each line: an action of a script, \
        `enter \"Name\" \"text\"`, or a word of fsm-learner's.";
    user_file::load(path, parse, cure)
}

/// Writes the text of an alphabet file.
pub fn to_text(words: &[Word]) -> String {
    let lines = words.iter().flat_map(|word| [&word.label, "\n"]);
    format!("{HEADER} {VERSION}\n{}", lines.collect::<String>())
}
