//! Starting the user's command in the sandbox.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Runtime;
use pixelfuzz_instrumentation::coverage::EdgeMap;
use pixelfuzz_instrumentation::process::Pid;

use super::qemu::Qemu;
use crate::environment::target_environment;
use crate::program::Emulator;
use crate::sandbox::{Environment, Launch, Sandbox, Streams};
use crate::{Error, Result, Service, Settings};

/// The user's command, with all that it is started with.
pub struct Target {
    program: PathBuf,
    qemu: Option<Qemu>,
    command: Vec<OsString>,
    directory: OsString,
    memory: Option<u64>,
    environment: Environment,
    /// What each start inherits, with the numbers that it gets them as.
    descriptors: Vec<(OwnedFd, RawFd)>,
}

/// A command with `file` in the place of each `@@`.
pub fn with_file(command: &[OsString], file: &OsStr) -> Vec<OsString> {
    let replace = |word: &OsString| {
        let (mut rest, mut bytes) = (word.as_bytes(), Vec::new());
        while let Some(at) = rest.windows(2).position(|pair| pair == b"@@") {
            bytes.extend([&rest[..at], file.as_bytes()].concat());
            rest = &rest[at + 2..];
        }
        OsString::from_vec([&bytes, rest].concat())
    };
    let (program, arguments) = command.split_at(command.len().min(1));
    program
        .iter()
        .cloned()
        .chain(arguments.iter().map(replace))
        .collect()
}

/// Chromium's command with one more option, which comes after its others so that a wrapper passes it on.
pub fn chromium_command(command: &[OsString], option: &str) -> Vec<OsString> {
    let (options, operands) = command.split_at(
        command
            .iter()
            .rposition(|word| word == "--")
            .unwrap_or(command.len()),
    );
    // Processes in its own sandbox cannot be frozen. The second option keeps a warning about that off the page.
    let unconfined = ["--no-sandbox", "--test-type"]
        .into_iter()
        .filter(|_| !options.iter().any(|word| word == "--no-sandbox"));
    let added: Vec<_> = unconfined.chain([option]).map(OsString::from).collect();
    [options, &added, operands].concat()
}

impl Target {
    pub fn new(
        settings: &Settings,
        program: PathBuf,
        qemu: Option<Qemu>,
        runtime: &Runtime,
        edges: &EdgeMap,
    ) -> Self {
        let mut target = Self {
            command: settings.command.clone(),
            directory: settings.directory.clone(),
            memory: settings.memory,
            environment: target_environment(std::env::vars_os(), settings),
            descriptors: Vec::new(),
            program,
            qemu,
        };
        let (name, id) = runtime.variable();
        target.set(name, id);
        target.set(EdgeMap::AFL_VARIABLE, edges.segment_id().to_string());
        target.set("AFL_MAP_SIZE", EdgeMap::CAPACITY.to_string());
        if settings.provides(Service::Pacing) {
            target.set(Runtime::pacing_variable(), "1");
        }
        target.set("PWD", &settings.directory);
        if let Some(qemu) = &mut target.qemu {
            qemu.cover(std::slice::from_ref(&target.program), edges);
            runtime.expect_emulator();
        }
        target
    }

    /// The path of the program, without links.
    pub fn program(&self) -> &Path {
        &self.program
    }

    pub fn emulator(&self) -> Option<&Emulator> {
        self.qemu.as_ref().map(Qemu::emulator)
    }

    /// Has the emulator, if there is one, count the edges in these files.
    pub fn cover_in_emulator(&mut self, files: &[PathBuf], edges: &EdgeMap) {
        if let Some(qemu) = &mut self.qemu {
            qemu.cover(files, edges);
        }
    }

    pub fn environment(&mut self) -> &mut Environment {
        &mut self.environment
    }

    /// Sets a variable for later starts.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    /// Gives later starts one more option of Chromium's, and the descriptors that go with it.
    pub fn add_to_chromium(
        &mut self,
        option: &str,
        descriptors: impl IntoIterator<Item = (OwnedFd, RawFd)>,
    ) {
        self.command = chromium_command(&self.command, option);
        self.descriptors.extend(descriptors);
    }

    /// The target as the user wrote it.
    pub fn name(&self) -> String {
        let program = self.command.first();
        program
            .map(|name| name.to_string_lossy().into_owned())
            .unwrap_or_default()
    }

    /// The program that one of its processes runs, which QEMU hides.
    pub fn executable_of(&self, process: Pid) -> Result<PathBuf> {
        match &self.qemu {
            Some(_) if pixelfuzz_instrumentation::qemu::is_emulated(process) => {
                Ok(self.program.clone())
            }
            Some(_) => Err(Error::new(format!(
                "{} hands over to another program, which leaves QEMU",
                self.name()
            ))
            .cure("Give that program itself as the target, after `--`.")),
            None => Ok(pixelfuzz_instrumentation::process::executable(process)?),
        }
    }

    /// Starts the user's command, with `file` for `@@`.
    pub fn launch(
        &self,
        sandbox: &Sandbox,
        file: &Path,
        streams: Streams,
        descriptors: &[(BorrowedFd, RawFd)],
    ) -> Result<Pid> {
        let mut command = with_file(&self.command, file.as_os_str());
        let mut environment = self.environment.clone();
        if let Some(qemu) = &self.qemu {
            qemu.wrap(&self.program, &mut command, &mut environment);
        }
        let own = self
            .descriptors
            .iter()
            .map(|(one, number)| (one.as_fd(), *number));
        let descriptors: Vec<_> = descriptors.iter().copied().chain(own).collect();
        let launch = Launch {
            descriptors: &descriptors,
            memory: self.memory,
            ..Launch::new(&command, &self.directory, &environment, streams)
        };
        sandbox.launch(&launch).map_err(|error| {
            Error::new(format!("{} cannot be started in the sandbox: {error}", self.name())).cure(
                "Check that it is a program for this machine, and that the interpreter in a script's first line exists.\n\
                 The sandbox does not show /run, /dev or other users' private folders: copy the target out of these.",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_takes_the_place_of_each_mark_in_the_arguments() {
        let command = ["a@@", "@@", "--in=@@,@@", "@"].map(Into::into);
        assert_eq!(
            super::with_file(&command, "/f".as_ref()),
            ["a@@", "/f", "--in=/f,/f", "@"]
        );
    }
}
