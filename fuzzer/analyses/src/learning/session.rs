//! A device together with its current run.
//!
//! A run borrows its device, and here it must outlive a query, because a soft reset goes on in the same
//! process. So the two live in one self-referential value.

use pixelfuzz_harness::{Checkpoint, Device, Error, Result, Run, RunResult};
use self_cell::{MutBorrow, self_cell};

type Slot<'a> = Option<Box<dyn Run + 'a>>;

self_cell!(
    struct Held {
        owner: MutBorrow<Box<dyn Device>>,
        #[not_covariant]
        dependent: Slot,
    }
);

/// The device is `free` between runs, and `held` by the run during one.
pub struct Session {
    free: Option<Box<dyn Device>>,
    held: Option<Held>,
}

fn no_run() -> Error {
    Error::new("the application is not running")
}

#[expect(
    clippy::redundant_closure_for_method_calls,
    reason = "a method of `Run` is for one lifetime only"
)]
impl Session {
    pub fn new(device: Box<dyn Device>) -> Self {
        Self {
            free: Some(device),
            held: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.held.is_some()
    }

    /// Returns the device, and abandons the current run if there is one.
    pub fn device(&mut self) -> Result<&mut dyn Device> {
        if let Some(held) = self.held.take() {
            self.free = Some(held.into_owner().into_inner());
        }
        Ok(&mut **self.free.as_mut().ok_or_else(no_run)?)
    }

    pub fn start(&mut self, from: Option<Checkpoint>) -> Result<()> {
        self.device()?;
        let device = MutBorrow::new(self.free.take().ok_or_else(no_run)?);
        let started = Held::try_new_or_recover(device, |device| match from {
            Some(checkpoint) => device.borrow_mut().resume(checkpoint).map(Some),
            None => device.borrow_mut().start().map(Some),
        });
        match started {
            Ok(held) => self.held = Some(held),
            Err((device, error)) => {
                self.free = Some(device.into_inner());
                return Err(error);
            }
        }
        Ok(())
    }

    pub fn with_run<T>(&mut self, work: impl FnOnce(&mut dyn Run) -> Result<T>) -> Result<T> {
        let held = self.held.as_mut().ok_or_else(no_run)?;
        held.with_dependent_mut(|_, run| work(&mut **run.as_mut().ok_or_else(no_run)?))
    }

    fn end<T>(&mut self, how: impl FnOnce(Box<dyn Run + '_>) -> Result<T>) -> Result<T> {
        let held = self.held.as_mut().ok_or_else(no_run)?;
        let ended = held.with_dependent_mut(|_, run| how(run.take().ok_or_else(no_run)?));
        self.device().and(ended)
    }

    pub fn finish(&mut self) -> Result<RunResult> {
        self.end(|run| run.finish())
    }

    pub fn checkpoint(&mut self) -> Result<Option<Checkpoint>> {
        self.end(|run| run.checkpoint())
    }
}
