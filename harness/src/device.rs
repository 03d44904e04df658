//! The one way in which fuzzing and replay reach a target.

use serde::{Deserialize, Serialize};

use crate::case::{Action, TestCase};
use crate::{Clock, Coverage, CoverageMode, Error, Frames, Outcome, Reset, Result, Screenshot};

/// What a device has found out about its target, and what it can do with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    /// The program that opens the window, which a wrapper script may have started.
    pub executable: String,
    /// The source of coverage in use.
    pub coverage: CoverageMode,
    /// What is covered and why, in words.
    pub coverage_note: String,
    /// The number of entries in the coverage map.
    pub map_size: usize,
    /// The clock in use.
    pub clock: Clock,
    /// The resets worth trying, fastest first.
    pub resets: Vec<Reset>,
    /// Whether [`Frames::Merged`] makes any difference.
    pub merges_frames: bool,
    /// Whether a run can start with a test case's own document.
    pub takes_documents: bool,
    /// The fixed surroundings that decide where widgets are, as names and values.
    pub surroundings: Vec<(String, String)>,
}

/// The result of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// How many actions were performed, the one that ended it included.
    pub actions: usize,
    /// What ran since the application was first idle.
    pub coverage: Coverage,
    /// The end of what the target printed in that time.
    pub output: String,
}

/// A place where a target runs.
pub trait Device {
    /// What this device can do with its target.
    fn description(&self) -> &Description;

    /// Makes later runs start this way. After a failure they start by [`Reset::Restart`], as they
    /// do at first.
    fn use_reset(&mut self, reset: Reset) -> Result<()>;

    /// Says which frames later runs paint. At first they paint all.
    fn use_frames(&mut self, frames: Frames);

    /// Measures what runs before the application is first idle, which no [`Report`] includes.
    fn startup_coverage(&mut self) -> Result<Coverage>;

    /// Brings up a fresh application, with its first window open.
    fn start(&mut self) -> Result<Box<dyn Run + '_>>;

    /// Runs a whole test case.
    fn run(&mut self, case: &TestCase) -> Result<Report> {
        if case.document.is_some() && !self.description().takes_documents {
            return Err(Error::new("this device cannot open a test case's document"));
        }
        let mut run = self.start()?;
        for action in &case.actions {
            if !run.step(action)? {
                break;
            }
        }
        run.settle()?;
        run.finish()
    }
}

/// One life of the application.
pub trait Run {
    /// Performs an action and lets the pace pass. Returns whether the application can take another.
    fn step(&mut self, action: &Action) -> Result<bool>;

    /// Lets the time after the last action pass, in which timers may still fire.
    fn settle(&mut self) -> Result<()>;

    /// What is on the screen now.
    fn screenshot(&mut self) -> Result<Screenshot>;

    /// Judges the application and ends it.
    fn finish(self: Box<Self>) -> Result<Report>;
}
