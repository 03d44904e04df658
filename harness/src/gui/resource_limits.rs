//! How much of the machine a run may take.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::IdleDetector;
use pixelfuzz_instrumentation::process::{self, Pid};

use crate::Resource;
use crate::sandbox::DiskQuota;

/// In this time a process can fill some tens of megabytes, or start a hundred others.
const TICK: Duration = Duration::from_millis(20);

/// Without `-m`, memory has run away when the application has this much more than at its start.
const MOST_GROWTH: u64 = 1 << 30;
/// The memory that any other process may have, or an application that is still starting.
const MOST_OF_ONE: u64 = 2 << 30;
/// The memory of all processes together. They may share much of it.
const MOST_OF_ALL: u64 = 4 << 30;
/// A browser has a dozen.
const MOST_PROCESSES: usize = 256;

pub struct ResourceLimits {
    /// Whether memory is left to `-m`.
    ignores_memory: bool,
    /// The application's process, and the memory that it may have.
    application: Option<(Pid, u64)>,
    disk: DiskQuota,
    checked: Instant,
}

impl ResourceLimits {
    /// For a run that begins now.
    pub fn new(ignores_memory: bool) -> Self {
        Self {
            ignores_memory,
            application: None,
            disk: DiskQuota::start(),
            checked: Instant::now(),
        }
    }

    /// What an application that has just started may grow to.
    pub fn most_memory(application: Pid) -> u64 {
        process::held_memory(application) + MOST_GROWTH
    }

    pub fn limit_application(&mut self, process: Pid, most_memory: u64) {
        self.application = Some((process, most_memory));
    }

    /// The resource that the run has too much of. Most calls return at once without measuring.
    pub fn check(&mut self, idle_detector: &IdleDetector) -> Option<Resource> {
        if self.checked.elapsed() < TICK {
            return None;
        }
        let living = idle_detector.living_processes();
        let mut left = MOST_OF_ALL;
        let has_too_much = |process: &Pid| {
            let held = process::held_memory(*process);
            left = left.saturating_sub(held);
            match self.application {
                Some((application, most)) if application == *process => held > most,
                _ => held > MOST_OF_ONE || left == 0,
            }
        };
        let resource = if living.len() > MOST_PROCESSES {
            Some(Resource::Processes)
        } else if !self.ignores_memory && living.iter().any(has_too_much) {
            Some(Resource::Memory)
        } else {
            self.disk.is_exceeded().then_some(Resource::Space)
        };
        self.checked = Instant::now();
        resource
    }
}
