//! Runs that are frozen part way.

use std::collections::BTreeMap;
use std::rc::Rc;

use pixelfuzz_instrumentation::process::{self, Pid};

use super::engine::Engine;
use super::resets::{Frozen, Origin};
use super::session::{Past, Session};
use crate::sandbox::Sandbox;
use crate::{Checkpoint, Error, Result};

struct Kept {
    frozen: Rc<Frozen>,
    past: Past,
    output: String,
}

#[derive(Default)]
pub struct Checkpoints {
    kept: BTreeMap<u64, Kept>,
    taken: u64,
}

impl Checkpoints {
    pub fn processes(&self) -> impl Iterator<Item = Pid> {
        self.kept
            .values()
            .flat_map(|kept| kept.frozen.snapshot.processes())
    }

    pub fn release_all(&mut self) {
        self.kept.clear();
    }
}

impl Engine {
    /// Ends the run, and keeps it if it can be frozen.
    pub fn checkpoint(&mut self, mut session: Session) -> Result<Option<Checkpoint>> {
        let living = self.world.census.living_processes();
        // The application could not wait for the copy of a helper that it has started in this run.
        let has_no_helper = matches!(&self.origin, Origin::Snapshot(first) if living.len() <= first.snapshot.processes().count());
        let mut checkpoint = None;
        if has_no_helper
            && self.parent.is_some()
            && session.outcome.is_none()
            && session.watch.is_none()
            && self.world.runtime.fault().is_none()
        {
            let past = session.whole_past(self);
            let bytes = living.into_iter().map(process::written_memory).sum();
            if let Ok(frozen) =
                self.freeze(session.desktop, session.application, &[], Sandbox::save)
            {
                let (output, number) = (self.world.output.take(), self.checkpoints.taken);
                self.checkpoints.kept.insert(
                    number,
                    Kept {
                        frozen,
                        past,
                        output,
                    },
                );
                self.checkpoints.taken += 1;
                checkpoint = Some(Checkpoint { number, bytes });
            }
        }
        self.clear().map(|()| checkpoint)
    }

    pub fn resume_checkpoint(&mut self, checkpoint: Checkpoint) -> Result<Session> {
        let kept = self.checkpoints.kept.get(&checkpoint.number);
        let kept = kept.ok_or_else(|| Error::new("the checkpoint has been lost"))?;
        let (past, output) = (kept.past.clone(), kept.output.clone());
        let started = self.resume(kept.frozen.clone())?;
        self.world.output.restore(&output);
        Ok(Session::new(self, started, past))
    }

    pub fn release(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.clear()?;
        self.checkpoints.kept.remove(&checkpoint.number);
        self.end_strays()
    }
}
