//! Starting further copies of the target, for the runs that the search's own device cannot do.

use pixelfuzz_harness::{CoverageMode, Description, Device, Result, Settings};

/// Starts the target with the given settings.
pub type Opener<'a> = &'a (dyn Fn(Settings) -> Result<Box<dyn Device + Send>> + Sync);

/// Starts the target without coverage, so that no breakpoint of ours can be what it dies of.
#[derive(Clone)]
pub struct Launcher<'a> {
    open: Opener<'a>,
    settings: Settings,
}

impl<'a> Launcher<'a> {
    pub fn new(open: Opener<'a>, mut settings: Settings, description: &Description) -> Self {
        // A program for another processor must stay under QEMU.
        let is_native = description.emulator.is_empty();
        // Fetching coverage from another device takes time after each action, and the pace must stay.
        settings.coverage = Some(match is_native {
            true if !description.capabilities.is_local => description.coverage,
            true => CoverageMode::None,
            false => CoverageMode::Qemu,
        });
        settings.cover.clear();
        Self { open, settings }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Opens a device, with the campaign's settings as `change` leaves them.
    pub fn open(&self, change: impl FnOnce(&mut Settings)) -> Result<Box<dyn Device + Send>> {
        let mut settings = self.settings.clone();
        change(&mut settings);
        (self.open)(settings)
    }
}
