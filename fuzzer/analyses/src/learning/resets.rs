//! How thoroughly the application is reset between two queries.

use clap::{Args, ValueEnum};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::Kind;
use pixelfuzz_harness::{Reset, Result};
use pixelfuzz_models::mealy::Sight;
use regex_lite::Regex;

use super::Word;
use super::subject::Subject;
use pixelfuzz_launch::options::parse_pattern;

/// Only a hard reset can show that the others leave something behind, so one in so many is.
const HARD_EVERY: usize = 20;
const MOST_STEPS_BACK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Depth {
    /// Back or Escape until the first screen shows
    Soft,
    /// The main activity anew, or on X11 closing all other windows
    SemiSoft,
    /// A fresh application, by --reset
    Hard,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Between two queries")]
pub struct ResetOptions {
    /// The reset before every query [default: hard, or soft with one of the next two]
    #[arg(long, value_name = "HOW")]
    pub between: Option<Depth>,
    /// A hard one after a query with this regular expression in a word; may be repeated
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    hard_after: Vec<Regex>,
    /// The same for a semi-soft one
    #[arg(long, value_name = "PATTERN", value_parser = parse_pattern)]
    semi_soft_after: Vec<Regex>,
}

impl ResetOptions {
    pub fn least(&self) -> Depth {
        let is_chosen = !(self.hard_after.is_empty() && self.semi_soft_after.is_empty());
        self.between
            .unwrap_or(if is_chosen { Depth::Soft } else { Depth::Hard })
    }

    fn after(&self, word: &Word) -> Depth {
        let lists = [
            (&self.hard_after, Depth::Hard),
            (&self.semi_soft_after, Depth::SemiSoft),
        ];
        let listed = lists
            .into_iter()
            .find(|(patterns, _)| patterns.iter().any(|pattern| pattern.is_match(&word.label)));
        listed.map_or(Depth::Soft, |(_, depth)| depth)
    }
}

impl Subject {
    /// Gets to the first screen in the same process, if that is enough and works.
    pub(super) fn reset_in_place(&mut self) -> Result<Option<Sight>> {
        let needs = self
            .trail
            .iter()
            .map(|input| self.resets.after(&self.survey.words[*input]));
        let depth = needs.fold(self.resets.least(), Depth::max);
        self.resets_done += 1;
        if depth == Depth::Hard
            || !self.seat.is_running()
            || self.resets_done.is_multiple_of(HARD_EVERY)
        {
            return Ok(None);
        }
        if depth == Depth::SemiSoft && self.has_activities {
            self.seat.finish()?;
            self.seat.device()?.set_reset(Reset::Back)?;
            let started = self.seat.start(None);
            self.is_in_back_mode = true;
            started?;
            return self.look().map(Some);
        }
        for _ in 0..MOST_STEPS_BACK {
            let sight = self.look()?;
            if self.survey.name(sight) == self.survey.name(self.first) {
                return Ok(Some(sight));
            }
            let is_closed = depth == Depth::SemiSoft
                && self.screen.windows.len() > 1
                && self.screen.windows[0].kind != Kind::Popup;
            if !self
                .seat
                .with(|run| {
                    run.step(if is_closed {
                        &Action::Close
                    } else {
                        &Action::Back
                    })
                })?
                .goes_on
            {
                break;
            }
        }
        Ok(None)
    }
}
