//! The entry points of the GUI engine.

use super::context::Context;
use super::discovery::discover;
use super::execution::Execution;
use super::resets::Resets;
use super::servers::ServerPrograms;
use super::session::Session;
use super::startup::Startup;
use crate::case::Document;
use crate::engine::{Engine, RunOptions};
use crate::instruments::Instruments;
use crate::sandbox::Sandbox;
use crate::target::Target;
use crate::{Avoid, Checkpoint, Coverage, Description, Reset, Result, Run, Settings};

pub struct GuiEngine {
    context: Context,
    startup: Startup,
    resets: Resets,
    avoid: Avoid,
}

impl GuiEngine {
    /// Starts the display server and the bus, and freezes them.
    pub fn new(
        settings: Settings,
        sandbox: Sandbox,
        target: Target,
        instruments: Instruments,
        servers: ServerPrograms,
    ) -> Result<Self> {
        instruments.runtime().sample_exits();
        Ok(Self {
            avoid: Avoid::new(&settings.avoid)?,
            context: Context::new(settings, sandbox, target, instruments, servers)?,
            startup: Startup::default(),
            resets: Resets::default(),
        })
    }
}

impl Engine for GuiEngine {
    fn discover(&mut self, document: Document) -> Result<Option<Description>> {
        self.resets.choose_document(&mut self.context, document);
        discover(&mut self.context, &mut self.startup, &mut self.resets)
    }

    fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.resets.set(&mut self.context, &mut self.startup, reset)
    }

    fn start(&mut self, options: RunOptions, document: Document) -> Result<Box<dyn Run + '_>> {
        self.context.options = options;
        self.resets.choose_document(&mut self.context, document);
        let execution = self.resets.start(&mut self.context, &mut self.startup)?;
        Ok(Box::new(Session::new(
            execution,
            &self.avoid,
            self.startup.waiter,
        )))
    }

    fn startup_coverage(&mut self) -> Result<Coverage> {
        let context = &mut self.context;
        let desktop = context.empty_desktop()?;
        context.instruments.coverage().arm_next_launch();
        self.startup.launch(context, desktop)?;
        context.snapshots.end_run()?;
        Ok(self.startup.take_coverage(context))
    }

    fn resume(&mut self, options: RunOptions, checkpoint: Checkpoint) -> Result<Box<dyn Run + '_>> {
        self.context.options = options;
        let execution = Execution::resume(&mut self.context, checkpoint)?;
        Ok(Box::new(Session::new(
            execution,
            &self.avoid,
            self.startup.waiter,
        )))
    }

    fn release(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.context.snapshots.release(checkpoint)
    }
}
