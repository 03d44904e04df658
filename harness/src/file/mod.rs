//! The engine of file mode, in which a run is one input on standard input or in the file for `@@`.
//!
//! `startup` finds out what the target is and keeps its fork server, and `run` runs one input with
//! the `streams`. `sieve` runs many, and reports the few that are worth it.

mod run;
mod sieve;
mod startup;
mod streams;

use std::path::PathBuf;
use std::time::Duration;

use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::watch::Watcher;
use pixelfuzz_instrumentation::{ForkServer, Runtime, SharedInput};

use crate::sandbox::{Files, Sandbox};
use crate::target::{Program, Stacks, Target};
use crate::{Result, Settings};
use sieve::Seen;
use streams::FileStreams;

/// Who has the fork server.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Forking {
    /// The target, or AFL++'s QEMU.
    Afl,
    Runtime,
    Nobody,
}

struct Server {
    channel: ForkServer,
    shares_input: bool,
    process: Pid,
    /// It, and whatever else was started before its first child.
    processes: Vec<Pid>,
    files: Files,
}

pub struct FileEngine {
    settings: Settings,
    sandbox: Sandbox,
    runtime: Runtime,
    maps: Maps,
    target: Target,
    streams: FileStreams,
    shared_input: SharedInput,
    stacks: Stacks,
    watcher: Watcher,
    /// The files whose checks can be watched.
    own_files: Vec<PathBuf>,
    forking: Forking,
    /// The variables that make a fork server persistent or deferred.
    switches: Vec<&'static str>,
    server: Option<Server>,
    seen: Seen,
    /// How long this run may take, if the caller has said so.
    pub patience: Option<Duration>,
}

impl FileEngine {
    pub fn new(settings: Settings, program: Program, sandbox: Sandbox) -> Result<Self> {
        let (runtime, maps) = (Runtime::new(false)?, Maps::new()?);
        if settings.crash_code.is_some() {
            runtime.sample_exits();
        }
        let mut target = Target::new(&settings, program, &runtime, &maps);
        target.environment.remove(std::ffi::OsStr::new("DISPLAY"));
        Ok(Self {
            streams: FileStreams::new(&settings)?,
            shared_input: SharedInput::new()?,
            stacks: Stacks::default(),
            watcher: Watcher::new(Sandbox::outside_path),
            own_files: Vec::new(),
            forking: Forking::Nobody,
            switches: Vec::new(),
            server: None,
            seen: Seen::default(),
            patience: None,
            settings,
            sandbox,
            runtime,
            maps,
            target,
        })
    }

    /// Ends what the last runs have left behind, and puts the files back. A persistent child is
    /// in the middle of its life, and keeps its files.
    fn tidy(&mut self) -> Result<()> {
        let Some(server) = &self.server else {
            process::end_all_but(&[]);
            self.runtime.clear();
            return Ok(self.sandbox.revert(&Files::default())?);
        };
        if server.channel.stopped_child().is_none() {
            process::end_all_but(&server.processes);
            self.sandbox.revert(&server.files)?;
        }
        Ok(())
    }
}
