//! The stage that saves the map of menus and dialogs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pixelfuzz_store::command_map::CommandMap;

use crate::error::Result;
use crate::evaluator::Evaluator;

const PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct CommandMapStage {
    saved: Arc<CommandMap>,
    last: Option<Instant>,
}

impl CommandMapStage {
    pub fn run(&mut self, evaluator: &mut Evaluator) -> Result<()> {
        if self.last.is_some_and(|last| last.elapsed() < PAUSE) && !evaluator.is_over() {
            return Ok(());
        }
        let map = evaluator.campaign.stats().commands.clone();
        // Only the main worker has the triage, which knows the secrets.
        if let Some(triage) = evaluator.executor.worker.triage().triage()
            && map != self.saved
        {
            map.save(evaluator.campaign.folder, &triage.redactor())?;
        }
        (self.saved, self.last) = (map, Some(Instant::now()));
        Ok(())
    }
}
