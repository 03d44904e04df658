//! The flags of each command that learns an application.

use std::ffi::OsString;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Avoid, Clock, CoverageMode, Error, Result, Settings};

use super::alphabet::Filters;
use super::survey::Reach;
use super::{Facts, ResetOptions, Survey, Word};
use pixelfuzz_launch::options::{RunOptions, default_settings};

/// On the virtual clock. By then, what a word has set off is over, and the next click makes no double click.
const PACE: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct StudyOptions {
    /// Stop after this long, with the best model so far [default: 120]
    #[arg(short = 'V', value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    pub seconds: Option<u32>,
    /// Test the model against all machines with up to this many more states
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(..=20))]
    pub(super) extra_states: u8,
    /// The seed of the random walks
    #[arg(short = 's', value_name = "SEED")]
    pub seed: Option<u64>,
    /// Which widgets words can work [default: top]
    #[arg(long, value_name = "WHICH")]
    reach: Option<Reach>,
    /// The application and its arguments
    #[arg(last = true, value_name = "TARGET")]
    pub target: Vec<OsString>,
    /// A habit of campaigns, which changes nothing
    #[arg(short = 'g', hide = true)]
    gui: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    pub(super) resets: ResetOptions,
    #[command(flatten)]
    pub(super) run: RunOptions,
}

impl StudyOptions {
    pub fn survey(&self, words: Option<Vec<Word>>, usual: &Facts) -> Result<Survey> {
        let avoid = Avoid::new(&self.run.apply_to(default_settings(&self.target))?.avoid)?;
        Ok(Survey::new(
            words,
            &self.filters,
            avoid,
            self.reach.unwrap_or(usual.reach),
        ))
    }

    pub(super) fn settings(&self, usual: &Facts) -> Result<Settings> {
        if self.target.is_empty() {
            return Err(Error::new("no target was given").cure(
                "Name the application at the end, as in: \
                 pixelfuzz learn -o model.dot -- mate-calculator",
            ));
        }
        let base = Settings {
            coverage: Some(CoverageMode::None),
            ..default_settings(&self.target)
        };
        let settings = self.run.apply_to(base.clone())?;
        if settings.names_file() {
            return Err(Error::new("@@ stands for no file here")
                .cure("Give the name of a document in its place."));
        }
        let is_real = settings.clock == Clock::Real || !settings.capabilities().has_virtual_clock;
        let pace = usual
            .pace_ms
            .map(|pace| Duration::from_millis(pace.min(Action::LONGEST_WAIT).into()));
        self.run.apply_to(Settings {
            pace: pace.unwrap_or(if is_real { base.pace } else { PACE }),
            ..base
        })
    }
}
