//! Where words come from: a file, or the widgets of a screen.

use std::collections::HashSet;
use std::path::Path;

use clap::{Args, value_parser};
use pixelfuzz_harness::screen::{Role, Screen, Widget};
use pixelfuzz_harness::{Error, Result};
use regex_lite::Regex;

use super::Word;
use pixelfuzz_launch::options::parse_pattern;
use pixelfuzz_store::text_file;

const HEADER: &str = "pixelfuzz alphabet";
const VERSION: &str = "1";
const MOST_WORDS: u16 = 2000;
/// A dialog's own buttons come last.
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

#[derive(Args, Clone)]
#[command(next_help_heading = "Which widgets get a word")]
pub struct Filters {
    /// Only those with this regular expression in a name; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    only: Vec<Regex>,
    /// Only those of these roles, as in menu,item,button
    #[arg(long, value_name = "ROLE", value_delimiter = ',', value_parser = parse_role)]
    roles: Vec<Role>,
    /// The most of one screen; menus and a dialog's buttons go first
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u16).range(1..))]
    per_screen: u16,
    /// The most in all
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = value_parser!(u16).range(2..=i64::from(MOST_WORDS)))]
    pub words: u16,
    /// What to enter in a field
    #[arg(long, default_value = "42")]
    text: String,
}

impl Filters {
    /// For a command line that has its alphabet from elsewhere.
    pub const FLAGS: [&str; 5] = ["only", "roles", "per_screen", "words", "text"];

    fn admit(&self, widget: &Widget) -> bool {
        let is_named = |pattern: &Regex| {
            widget.names.iter().any(|name| pattern.is_match(name))
                || pattern.is_match(widget.name())
        };
        (self.roles.is_empty() || self.roles.contains(&widget.role))
            && (self.only.is_empty() || self.only.iter().any(is_named))
    }

    /// The words for those widgets that are `in_reach`, in their order, and the ones that are too many.
    pub fn words_for(&self, screen: &Screen, in_reach: impl Fn(&Widget) -> bool) -> [Vec<Word>; 2] {
        let widgets = screen.named().filter(|(widget, _)| {
            ROLES.contains(&widget.role) && self.admit(widget) && in_reach(widget)
        });
        let mut all: Vec<_> = widgets
            .filter_map(|(widget, number)| {
                Some((
                    widget,
                    Word::for_widget(screen, widget, number, &self.text)?,
                ))
            })
            .enumerate()
            .collect();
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

/// An error has the line, and the cause.
pub fn parse(text: &str) -> std::result::Result<Vec<Word>, (usize, String)> {
    let (mut words, mut labels) = (Vec::new(), HashSet::new());
    for (number, line) in (1..).zip(text.lines()) {
        let plain = line
            .split('#')
            .next()
            .unwrap_or(line)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        // A script's header is as good.
        match plain
            .strip_prefix(HEADER)
            .or(plain.strip_prefix("pixelfuzz"))
            .map(str::trim)
        {
            Some(VERSION) => {}
            Some(_) => {
                return Err((
                    number,
                    format!("this pixelfuzz reads only `{HEADER} {VERSION}`"),
                ));
            }
            None if plain.is_empty() => {}
            None => {
                let word: Word = line.parse().map_err(|cause| (number, cause))?;
                words.extend(labels.insert(word.label.clone()).then_some(word));
            }
        }
        if words.len() > MOST_WORDS.into() {
            return Err((
                number,
                format!("an alphabet can have {MOST_WORDS} words at most"),
            ));
        }
    }
    if words.is_empty() {
        Err((1, "it has no words".into()))
    } else {
        Ok(words)
    }
}

pub fn load(path: &Path) -> Result<Vec<Word>> {
    parse(&text_file::read(path)?).map_err(|(line, cause)| {
        Error::new(format!("{}:{line}: {cause}", path.display())).cure(
            "Write one word on each line: an action of a script, \
             `enter \"Name\" \"text\"`, or a word of fsm-learner's.",
        )
    })
}

pub fn to_text(words: &[Word]) -> String {
    let lines = words.iter().flat_map(|word| [&word.label, "\n"]);
    format!("{HEADER} {VERSION}\n{}", lines.collect::<String>())
}
