//! Running the target under `qemu-user`, with our plugin or as AFL++'s `afl-qemu-trace`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_instrumentation::coverage::EdgeMap;
use pixelfuzz_instrumentation::{process, qemu};

use super::output::Output;
use crate::environment::{plugin_path, without_runtime};
use crate::program::{CHOICE_VARIABLE, Emulator};
use crate::sandbox::{Environment, Launch, Sandbox, Streams};
use crate::{Error, Result};

/// An emulator that is known to work in the sandbox.
pub struct Qemu {
    emulator: Emulator,
    /// These tell the emulator what to count, and where.
    variables: Environment,
}

impl Qemu {
    /// Checks that the emulator works in the sandbox, and finds the version of its plugin interface.
    pub fn new(emulator: Emulator, sandbox: &Sandbox) -> Result<Self> {
        let mut variables = Environment::new();
        if emulator.is_afl() {
            return Ok(Self {
                emulator,
                variables,
            });
        }
        let mut output = Output::new()?;
        for version in qemu::INTERFACES {
            variables.insert(qemu::INTERFACE_VARIABLE.into(), version.to_string().into());
            output.take();
            let command = [
                emulator.path.clone(),
                "-plugin".into(),
                plugin_path(),
                "/dev/null".into(),
            ];
            let streams = Streams::to(output.writer());
            let launched =
                sandbox.launch(&Launch::new(&command, "/".as_ref(), &variables, streams));
            let status =
                launched.and_then(|child| process::await_end(child, Duration::from_secs(20)));
            let status = status.map_err(|error| {
                Error::new(format!(
                    "{} cannot be started in the sandbox: {error}",
                    emulator.name()
                ))
            })?;
            if status.and_then(|status| status.code()) == Some(qemu::PLUGIN_LOADS) {
                return Ok(Self {
                    emulator,
                    variables,
                });
            }
        }
        Err(Error::new(format!("{} cannot load plugins", emulator.path.display())).with_output(&output.take()).cure(format!(
            "-Q needs a QEMU that is linked dynamically, unlike qemu-user-static or the qemu-user of Debian 13.\n\
             Build one with `configure --enable-plugins --target-list={}-linux-user`, and set {CHOICE_VARIABLE} to it.",
            emulator.architecture
        )))
    }

    pub fn emulator(&self) -> &Emulator {
        &self.emulator
    }

    /// Has it count the edges in these files, of which the first is the program.
    pub fn cover(&mut self, files: &[PathBuf], edges: &EdgeMap) {
        if self.emulator.is_afl() {
            let names = files
                .iter()
                .filter_map(|file| file.file_name())
                .collect::<Vec<_>>();
            if names.len() > 1 {
                self.variables
                    .insert("AFL_QEMU_INST_RANGES".into(), names.join(",".as_ref()));
            }
            return;
        }
        self.variables.insert(
            qemu::EDGES_VARIABLE.to_string_lossy().into_owned().into(),
            edges.segment_id().to_string().into(),
        );
        for (number, file) in files.iter().enumerate() {
            self.variables.insert(
                format!("{}{number}", qemu::COVER_VARIABLE).into(),
                file.into(),
            );
        }
    }

    /// Turns a command and its environment into those that run it as a guest.
    pub fn wrap(&self, program: &Path, command: &mut Vec<OsString>, environment: &mut Environment) {
        let mut words = self.emulator.prefix();
        // These are for the guest's loader, and not for QEMU's own.
        for name in ["LD_PRELOAD", "LD_LIBRARY_PATH"] {
            let mut value = environment
                .remove(&OsString::from(name))
                .unwrap_or_default();
            if name == "LD_PRELOAD" && self.emulator.is_foreign() {
                value = without_runtime(&value);
            }
            if !value.is_empty() {
                words.extend(["-E".into(), [name.as_ref(), &*value].join("=".as_ref())]);
            }
        }
        if !self.emulator.is_afl() {
            // An AFL++ build would write to the plugin's map.
            environment.remove(&OsString::from(EdgeMap::AFL_VARIABLE));
            words.extend(["-plugin".into(), plugin_path()]);
        }
        environment.extend(self.variables.clone());
        words.extend(["-0".into(), command[0].clone(), program.into()]);
        command.splice(..1, words);
    }
}
