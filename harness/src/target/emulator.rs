//! Running the target under `qemu-user`, with our plugin or as AFL++'s `afl-qemu-trace`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pixelfuzz_instrumentation::coverage::Maps;
use pixelfuzz_instrumentation::{process, qemu};
use serde::{Deserialize, Serialize};

use super::Output;
use crate::sandbox::{Launch, OWN_FILES, Sandbox, Streams};
use crate::{Error, Result, Settings};

pub const PLUGIN_FILE: &str = "libpixelfuzz-qemu.so";

/// Names the emulator to use.
const CHOICE_VARIABLE: &str = "PIXELFUZZ_QEMU";
const AFL_NAME: &str = "afl-qemu-trace";
const NATIVE: &str = "x86_64";

#[derive(Clone, Serialize, Deserialize)]
pub struct Emulator {
    path: OsString,
    architecture: String,
    sysroot: Option<OsString>,
    /// What tells it what to count, and where.
    variables: BTreeMap<OsString, OsString>,
}

impl Emulator {
    pub fn find(architecture: &str, settings: &Settings) -> Result<Self> {
        // Nothing tells which processor that one was built for, and mostly it is this one.
        let of_afl = || {
            let beside =
                std::env::var_os("AFL_PATH").map(|folder| Path::new(&folder).join(AFL_NAME));
            let mut places = beside.into_iter().chain([AFL_NAME.into()]);
            places
                .find_map(|path| which::which(path).ok())
                .filter(|_| architecture == NATIVE)
        };
        let stock = format!("qemu-{architecture}");
        let path = match std::env::var_os(CHOICE_VARIABLE) {
            Some(name) => which::which(&name).map_err(|_| {
                Error::new(format!(
                    "{CHOICE_VARIABLE} names {}, which is no program",
                    name.display()
                ))
                .cure(format!("Set it to the path of {stock}, or unset it."))
            })?,
            None => of_afl()
                .or_else(|| which::which(&stock).ok())
                .ok_or_else(|| {
                    Error::new(format!(
                        "-Q needs {stock}, which is not installed or not in PATH"
                    ))
                    .cure("Run: sudo apt install qemu-user")
                })?,
        };
        // Debian's cross compilers install their C library there.
        let usual = PathBuf::from(format!("/usr/{architecture}-linux-gnu"));
        let usual = Some(usual).filter(|folder| architecture != NATIVE && folder.is_dir());
        Ok(Self {
            path: std::path::absolute(path)?.into(),
            architecture: architecture.into(),
            sysroot: settings.sysroot.clone().or(usual.map(OsString::from)),
            variables: BTreeMap::new(),
        })
    }

    pub fn name(&self) -> String {
        Path::new(&self.path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Whether it has AFL++'s map and fork server built in, and takes no plugin.
    pub fn is_afl(&self) -> bool {
        self.name().starts_with(AFL_NAME)
    }

    pub fn is_foreign(&self) -> bool {
        self.architecture != NATIVE
    }

    /// The words that go before the target's own, to run it without pixelfuzz.
    pub fn prefix(&self) -> Vec<OsString> {
        let sysroot = self
            .sysroot
            .iter()
            .flat_map(|folder| ["-L".into(), folder.clone()]);
        [self.path.clone()].into_iter().chain(sysroot).collect()
    }

    /// Finds the version of the plugin interface that it speaks.
    pub fn check(&mut self, sandbox: &Sandbox) -> Result<()> {
        if self.is_afl() {
            return Ok(());
        }
        let mut output = Output::new()?;
        for version in qemu::INTERFACES {
            self.variables
                .insert(qemu::INTERFACE_VARIABLE.into(), version.to_string().into());
            output.take();
            let command = [
                self.path.clone(),
                "-plugin".into(),
                plugin_path(),
                "/dev/null".into(),
            ];
            let launched = sandbox.launch(&Launch {
                command: &command,
                directory: "/".as_ref(),
                environment: &self.variables,
                streams: Streams::to(output.writer()),
                descriptors: &[],
                memory: None,
                is_trusted: false,
            });
            let status =
                launched.and_then(|child| process::await_end(child, Duration::from_secs(20)));
            let status = status.map_err(|error| {
                Error::new(format!(
                    "{} cannot be started in the sandbox: {error}",
                    self.name()
                ))
            })?;
            if status.and_then(|status| status.code()) == Some(qemu::PLUGIN_LOADS) {
                return Ok(());
            }
        }
        Err(Error::new(format!("{} cannot load plugins", self.path.display())).with_output(&output.take()).cure(format!(
            "-Q needs a QEMU that is linked dynamically, unlike qemu-user-static or the qemu-user of Debian 13.\n\
             Build one with `configure --enable-plugins --target-list={}-linux-user`, and set {CHOICE_VARIABLE} to it.",
            self.architecture
        )))
    }

    /// Has it count the edges in these files, of which the first is the program.
    pub fn cover(&mut self, files: &[PathBuf], maps: &mut Maps) {
        if self.is_afl() {
            maps.use_afl(qemu::EDGE_COUNT);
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
            maps.use_plugin().to_string().into(),
        );
        for (number, file) in files.iter().enumerate() {
            self.variables.insert(
                format!("{}{number}", qemu::COVER_VARIABLE).into(),
                file.into(),
            );
        }
    }

    /// Turns a command and its environment into those that run it as a guest.
    pub fn wrap(
        &self,
        program: &Path,
        command: &mut Vec<OsString>,
        environment: &mut BTreeMap<OsString, OsString>,
    ) {
        let mut words = self.prefix();
        // These are for the guest's loader, and not for QEMU's own.
        for name in ["LD_PRELOAD", "LD_LIBRARY_PATH"] {
            let mut value = environment
                .remove(&OsString::from(name))
                .unwrap_or_default();
            if name == "LD_PRELOAD" && self.is_foreign() {
                value = crate::x11::without_runtime(&value);
            }
            if !value.is_empty() {
                words.extend(["-E".into(), [name.as_ref(), &*value].join("=".as_ref())]);
            }
        }
        if !self.is_afl() {
            // An AFL++ build would write to the plugin's map.
            environment.remove(&OsString::from(Maps::AFL_VARIABLE));
            words.extend(["-plugin".into(), plugin_path()]);
        }
        environment.extend(self.variables.clone());
        words.extend(["-0".into(), command[0].clone(), program.into()]);
        command.splice(..1, words);
    }
}

fn plugin_path() -> OsString {
    Sandbox::own_path(OWN_FILES).join(PLUGIN_FILE).into()
}
