//! What the supervisor needs from the GUI engine and from the engine of file mode.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::case::Document;
use crate::{BatchResult, Checkpoint, Coverage, Description, Error, InputMode, Reset, Result, Run};

/// What may change from run to run. [`Device`](crate::Device) has a setter for each.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RunOptions {
    pub input: InputMode,
    pub hang_timeout: Option<Duration>,
    pub follows_probes: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            input: InputMode::PLAIN,
            hang_timeout: None,
            follows_probes: true,
        }
    }
}

/// Runs a target from inside its sandbox. [`Device`](crate::Device) describes most of the methods.
pub trait Engine {
    /// Starts the target once to learn about it. Returns nothing if it needs the real clock.
    fn discover(&mut self, document: Document) -> Result<Option<Description>>;

    fn set_reset(&mut self, reset: Reset) -> Result<()>;

    fn start(&mut self, options: RunOptions, document: Document) -> Result<Box<dyn Run + '_>>;

    fn startup_coverage(&mut self) -> Result<Coverage> {
        Ok(Coverage::default())
    }

    fn resume(&mut self, _: RunOptions, _: Checkpoint) -> Result<Box<dyn Run + '_>> {
        Err(Error::new("file mode has no checkpoints"))
    }

    fn release(&mut self, _: Checkpoint) -> Result<()> {
        Ok(())
    }

    fn run_batch(&mut self, _: &[Document], _quick: Duration) -> Result<BatchResult> {
        Err(Error::new("only file mode runs many inputs at once"))
    }
}
