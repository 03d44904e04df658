//! How much of the machine a run may take.

use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::IdleDetector;
use pixelfuzz_instrumentation::process::{self, Pid};

use crate::Resource;
use crate::sandbox::{Room, Sandbox};

/// In this time a process can fill some tens of megabytes, or start a hundred others.
const TICK: Duration = Duration::from_millis(20);

/// Without `-m`, memory has run away when the application has this much more than at its start.
const MOST_GROWTH: u64 = 1 << 30;
/// The same for any other process, and for an application that is still starting.
const MOST_OF_ONE: u64 = 2 << 30;
/// And for all of them together. They may share much of it.
const MOST_OF_ALL: u64 = 4 << 30;
/// A browser has a dozen.
const MOST_PROCESSES: usize = 256;

pub struct Bounds {
    /// Whether memory is left to `-m`.
    ignores_memory: bool,
    /// Its process, and the memory that it may have.
    pub application: Option<(Pid, u64)>,
    room: Room,
    checked: Instant,
}

impl Bounds {
    /// For a run that begins now.
    pub fn new(ignores_memory: bool) -> Self {
        Self {
            ignores_memory,
            application: None,
            room: Sandbox::room(),
            checked: Instant::now(),
        }
    }

    /// What an application that has just started may grow to.
    pub fn most_memory(application: Pid) -> u64 {
        process::held_memory(application) + MOST_GROWTH
    }

    /// What has run away, if it is time to look.
    pub fn check(&mut self, census: &IdleDetector) -> Option<Resource> {
        if self.checked.elapsed() < TICK {
            return None;
        }
        let living = census.living_processes();
        let mut left = MOST_OF_ALL;
        let is_swollen = |process: &Pid| {
            let held = process::held_memory(*process);
            left = left.saturating_sub(held);
            match self.application {
                Some((application, most)) if application == *process => held > most,
                _ => held > MOST_OF_ONE || left == 0,
            }
        };
        let resource = if living.len() > MOST_PROCESSES {
            Some(Resource::Processes)
        } else if !self.ignores_memory && living.iter().any(is_swollen) {
            Some(Resource::Memory)
        } else {
            self.room.is_used_up().then_some(Resource::Space)
        };
        self.checked = Instant::now();
        resource
    }
}
