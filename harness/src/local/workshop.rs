//! A sandbox for plain commands, as its callers see it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::link::Link;
use crate::workshop::Order;
use crate::{Job, Reply, Result, Settings};

/// Each command finds the files as they were. Dropping it ends all its processes.
///
/// The program's `main` must begin with [`super::supervise_if_asked`].
pub struct Workshop(Link);

impl Workshop {
    /// Of the settings, the command, the directory, the variables, the home and the limits count.
    /// Calls fail soon after `stop` is set.
    pub fn open(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<Self> {
        Link::to_workshop(settings, stop).map(Self)
    }

    /// Runs a command to its end.
    pub fn run(&mut self, job: Job) -> Result<Reply> {
        self.0.call(&Order::Run(job))
    }

    /// Sends bytes to the settings' command, which is started if it does not run. Waits for so many
    /// lines, each for `limit`.
    pub fn converse(&mut self, bytes: Vec<u8>, lines: usize, limit: Duration) -> Result<Reply> {
        self.0.call(&Order::Converse(bytes, lines, limit))
    }

    /// Closes that command's input, and waits for its end.
    pub fn hang_up(&mut self, limit: Duration) -> Result<Reply> {
        self.0.call(&Order::HangUp(limit))
    }
}
