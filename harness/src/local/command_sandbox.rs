//! A sandbox for plain commands, as its callers see it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::link::Link;
use crate::commands::Request;
use crate::sandbox::cure_for_hidden_file;
use crate::{Job, Outcome, Reply, Result, Settings};

/// Each command finds the files as they were. Dropping it ends all its processes.
///
/// The program's `main` must begin with [`super::supervise_if_asked`].
pub struct CommandSandbox {
    link: Link,
    settings: Box<Settings>,
    /// Once a command has succeeded, no failure is blamed on a hidden file.
    has_worked: bool,
}

impl CommandSandbox {
    /// Of the settings, the command, the directory, the variables, the home and the limits count.
    /// Calls fail soon after `stop` is set.
    pub fn open(settings: &Settings, stop: &Arc<AtomicBool>) -> Result<Self> {
        Ok(Self {
            link: Link::to_commands(settings, stop)?,
            settings: Box::new(settings.clone()),
            has_worked: false,
        })
    }

    fn call(&mut self, request: &Request) -> Result<Reply> {
        let mut reply: Reply = self.link.call(request)?;
        self.has_worked |= matches!(reply.outcome, Outcome::Ok | Outcome::Exit(0));
        if !self.has_worked
            && let Some(cure) = cure_for_hidden_file(&self.settings, &reply.errors)
        {
            reply.errors = format!("{}\npixelfuzz: {cure}\n", reply.errors.trim_end());
        }
        Ok(reply)
    }

    /// Runs a command to its end.
    pub fn run(&mut self, job: Job) -> Result<Reply> {
        self.call(&Request::Run(job))
    }

    /// Sends bytes to the settings' command, which is started if it does not run. Waits for so many
    /// lines, each for `limit`.
    pub fn exchange(&mut self, bytes: Vec<u8>, lines: usize, limit: Duration) -> Result<Reply> {
        self.call(&Request::Exchange(bytes, lines, limit))
    }

    /// Closes that command's input, and waits for its end.
    pub fn close_input(&mut self, limit: Duration) -> Result<Reply> {
        self.call(&Request::CloseInput(limit))
    }
}
