//! The stages, one to a file. `LibAFL` performs them in order for each entry that the scheduler picks.
//!
//! The stages that mutate make up the search. Each of the others works only while its share of the
//! time allows, and goes on in a later round from where it had to stop.

#![expect(
    clippy::unused_self,
    reason = "every stage has the same method, even one without state"
)]

mod command_map;
mod havoc;
mod hints;
mod laws;
mod mutational;
mod properties;
mod real_input;
mod reruns;
mod screenshots;
mod seeds;
mod shared_findings;
mod solve;
mod stats;
mod stored;
mod suspects;
mod sync;
mod triage;
mod trim_actions;
mod trim_bytes;

use libafl::Error;
use libafl::stages::{Restartable, Stage};

pub use seeds::run_seeds;

use crate::evaluator::{Evaluator, Fuzzer};
use crate::executor::DeviceExecutor;
use crate::state::State;

/// Exports types that have a method `run`, which takes an [`Evaluator`], as `LibAFL` stages.
macro_rules! stages {
    ($($module:ident::$stage:ident),*) => {$(
        pub use $module::$stage;

        impl<'a, EM> Stage<DeviceExecutor<'a>, EM, State, Fuzzer<'a>> for $stage {
            fn perform(
                &mut self,
                fuzzer: &mut Fuzzer<'a>,
                executor: &mut DeviceExecutor<'a>,
                state: &mut State,
                _: &mut EM,
            ) -> Result<(), Error> {
                Ok($stage::run(self, &mut Evaluator::new(fuzzer, executor, state))?)
            }
        }

        /// The target has a process of its own, so its crash never interrupts a stage.
        impl Restartable<State> for $stage {
            fn should_restart(&mut self, _: &mut State) -> Result<bool, Error> {
                Ok(true)
            }

            fn clear_progress(&mut self, _: &mut State) -> Result<(), Error> {
                Ok(())
            }
        }
    )*};
}

stages!(
    command_map::CommandMapStage,
    havoc::HavocStage,
    hints::HintStage,
    laws::LawStage,
    mutational::MutationalStage,
    properties::PropertyStage,
    real_input::RealInputStage,
    reruns::CalibrationStage,
    reruns::RepaintStage,
    screenshots::ScreenshotStage,
    shared_findings::SharedFindingsStage,
    solve::SolveStage,
    stats::StatsStage,
    stored::StoredStage,
    suspects::SuspectStage,
    sync::SyncStage,
    triage::TriageStage,
    trim_actions::TrimActionsStage,
    trim_bytes::TrimBytesStage
);
