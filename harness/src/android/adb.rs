//! Running the `adb` program.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};

use crate::{Error, Result};

/// The program, and the device that it is to talk to.
#[derive(Clone)]
pub struct Adb {
    program: PathBuf,
    pub serial: Option<String>,
}

/// The user's own, from `PATH` or else from the SDK.
pub fn find_adb() -> Result<PathBuf> {
    let kits = ["ANDROID_HOME", "ANDROID_SDK_ROOT"]
        .into_iter()
        .filter_map(std::env::var_os);
    let mut in_kits = kits.map(|kit| Path::new(&kit).join("platform-tools/adb"));
    let program = which::which("adb")
        .ok()
        .or_else(|| in_kits.find(|path| path.is_file()));
    program.ok_or_else(|| {
        Error::new("adb is not installed, or not in PATH")
            .cure("For --android, run: sudo apt install adb")
    })
}

impl Adb {
    pub fn find(serial: Option<&String>) -> Result<Self> {
        Ok(Self {
            program: find_adb()?,
            serial: serial.cloned(),
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(self.serial.iter().flat_map(|serial| ["-s", serial]));
        // Ctrl-C must leave it alive, so that the device can be put in order.
        command.process_group(0);
        command
    }

    fn cannot_start(&self, error: &std::io::Error) -> Error {
        Error::new(format!("cannot run {}: {error}", self.program.display()))
            .cure("Install adb anew.")
    }

    /// Returns what it has printed.
    pub fn run<S: AsRef<OsStr>>(&self, arguments: &[S]) -> Result<String> {
        let ended = self.command().args(arguments).stdin(Stdio::null()).output();
        let ended = ended.map_err(|error| self.cannot_start(&error))?;
        let [output, errors] =
            [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if ended.status.success() {
            return Ok(output.into_owned());
        }
        let verb = arguments
            .first()
            .map(|verb| verb.as_ref().to_string_lossy());
        Err(
            Error::new(format!("`adb {}` has failed", verb.unwrap_or_default()))
                .with_output(&format!("{output}\n{errors}"))
                .cure("See that `adb devices` works, and lists the device."),
        )
    }

    /// Starts a command line on the device.
    pub fn stream(&self, line: &str) -> Result<Stream> {
        let (output, writer) = std::io::pipe()?;
        let mut command = self.command();
        command
            .args(["shell", line])
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let mut child = command.spawn().map_err(|error| self.cannot_start(&error))?;
        Ok(Stream {
            input: child.stdin.take(),
            child,
            output,
            unread: Vec::new(),
        })
    }
}

/// A command that runs on the device until this is dropped.
pub struct Stream {
    child: Child,
    input: Option<ChildStdin>,
    pub output: std::io::PipeReader,
    /// What it has printed, as far as that has been fetched and not yet taken.
    pub unread: Vec<u8>,
}

impl Stream {
    /// Tells whether it is still there.
    pub fn send(&mut self, text: &str) -> bool {
        self.input
            .as_mut()
            .is_some_and(|input| input.write_all(text.as_bytes()).is_ok())
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits for more output, and tells whether there was any.
    pub fn fetch(&mut self) -> bool {
        let mut buffer = [0; 1 << 14];
        let count = self.output.read(&mut buffer).unwrap_or(0);
        self.unread.extend(&buffer[..count]);
        count > 0
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
