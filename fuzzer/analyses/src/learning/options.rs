//! The flags of every command that learns an application.

use std::ffi::OsString;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Avoid, Clock, Error, Result, Settings};
use pixelfuzz_launch::options::{RunOptions, default_settings, settings_without_coverage};

use super::alphabet::Filters;
use super::model::Metadata;
use super::resets::ResetPolicy;
use super::screens::{Reach, ScreenTable};
use super::word::Word;

/// The default pace on the virtual clock. After this long, whatever a word has set off is over, and
/// the next click is not taken for a double click.
const PACE: Duration = Duration::from_secs(1);

/// The target, and how it is learned.
#[derive(Args)]
pub struct LearnOptions {
    /// Stop after this long, with the best model so far
    #[arg(short = 'V', value_name = "SECONDS", default_value_t = 120, value_parser = value_parser!(u32).range(1..))]
    pub(super) seconds: u32,
    /// Test the model against all machines with up to this many more states
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = value_parser!(u8).range(..=20))]
    pub(super) extra_states: u8,
    /// The seed of the random walks
    #[arg(short = 's', value_name = "SEED")]
    pub seed: Option<u64>,
    /// Which widgets the words may operate [default: top]
    #[arg(long, value_name = "WHICH")]
    reach: Option<Reach>,
    /// The application and its arguments
    #[arg(last = true, value_name = "TARGET")]
    target: Vec<OsString>,
    /// Accepted because campaigns take it, and ignored
    #[arg(short = 'g', hide = true)]
    gui: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    pub(super) resets: ResetPolicy,
    #[command(flatten)]
    pub(super) run: RunOptions,
}

impl LearnOptions {
    /// An empty table of screens. Without `words`, the alphabet grows with the screens.
    pub fn table(&self, words: Option<Vec<Word>>, defaults: &Metadata) -> Result<ScreenTable> {
        let avoid = Avoid::new(&self.run.apply_to(default_settings(&self.target))?.avoid)?;
        let reach = self.reach.unwrap_or(defaults.reach);
        Ok(ScreenTable::new(words, &self.filters, avoid, reach))
    }

    pub(super) fn settings(&self, defaults: &Metadata) -> Result<Settings> {
        if self.target.is_empty() {
            return Err(Error::new("no target was given").cure(
                "Name the application at the end, as in: \
                 pixelfuzz learn -o model.dot -- mate-calculator",
            ));
        }
        let base = settings_without_coverage(&self.target);
        let settings = self.run.apply_to(base.clone())?;
        if settings.names_file() {
            return Err(Error::new("learn has no document to put in place of @@")
                .cure("Give the name of a document in its place."));
        }
        let is_real = settings.clock == Clock::Real || !settings.capabilities().has_virtual_clock;
        let pace = defaults
            .pace_ms
            .map(|pace| Duration::from_millis(pace.min(Action::LONGEST_WAIT).into()));
        self.run.apply_to(Settings {
            pace: pace.unwrap_or(if is_real { base.pace } else { PACE }),
            ..base
        })
    }
}
