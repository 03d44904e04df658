//! The flags that say how thoroughly the application is reset between two queries.

use clap::{Args, ValueEnum};
use pixelfuzz_launch::options::parse_pattern;
use regex_lite::Regex;

use super::word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum ResetDepth {
    /// Back or Escape until the first screen shows
    Soft,
    /// The main activity again, or on the desktop closing all other windows
    SemiSoft,
    /// A fresh application, by --reset
    Hard,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Between two queries")]
pub struct ResetPolicy {
    /// The reset before every query [default: hard, or soft with one of the next two]
    #[arg(long, value_name = "HOW")]
    pub between: Option<ResetDepth>,
    /// Reset hard after a word that matches this regular expression; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    hard_after: Vec<Regex>,
    /// Reset semi-soft after a word that matches this regular expression
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    semi_soft_after: Vec<Regex>,
}

impl ResetPolicy {
    /// The reset that every query gets at least.
    pub fn least(&self) -> ResetDepth {
        let is_chosen = !(self.hard_after.is_empty() && self.semi_soft_after.is_empty());
        self.between.unwrap_or(if is_chosen {
            ResetDepth::Soft
        } else {
            ResetDepth::Hard
        })
    }

    /// The reset that a query needs because it has this word in it.
    pub fn after(&self, word: &Word) -> ResetDepth {
        let is_in = |list: &[Regex]| list.iter().any(|pattern| pattern.is_match(&word.label));
        if is_in(&self.hard_after) {
            ResetDepth::Hard
        } else if is_in(&self.semi_soft_after) {
            ResetDepth::SemiSoft
        } else {
            ResetDepth::Soft
        }
    }
}
