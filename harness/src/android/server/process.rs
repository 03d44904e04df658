//! The server's process on the device.
//!
//! The jar's own main class would give a shell to the device's whole network, so the process begins in
//! `instrumentation/android/Launcher.smali`. It lives only as long as our `adb shell` does, and its shell
//! then deletes its files.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError, sync_channel};
use std::time::{Duration, Instant};

use serde_json::json;

use super::connection::Connection;
use super::jar::HOW_TO_INSTALL;
use super::tunnel;
use crate::android::adb::{Adb, Stream};
use crate::{Error, Result};

const LAUNCHER: &[u8] = include_bytes!("../../../../instrumentation/android/launcher.dex");
/// The Python client waits as long.
const LONGEST_START: Duration = Duration::from_secs(30);
const LONGEST_END: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const MOST_LINES: usize = 100;

pub struct Process {
    serial: String,
    shell: Stream,
    /// The lines that it prints. The channel closes when it has ended.
    lines: Receiver<String>,
    key: String,
    /// Its folder on the device.
    pub folder: String,
    pub port: u16,
}

/// 32 hexadecimal digits.
fn random_word() -> io::Result<String> {
    let mut bytes = [0; 16];
    fs_err::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// The process would stop if its output were not read, so a thread does that, and drops what nobody takes.
fn read_lines(output: io::PipeReader) -> io::Result<Receiver<String>> {
    let (sender, lines) = sync_channel(MOST_LINES);
    std::thread::Builder::new().spawn(move || {
        for line in io::BufRead::split(io::BufReader::new(output), b'\n').map_while(io::Result::ok)
        {
            let _ = sender.try_send(String::from_utf8_lossy(&line).trim_end().to_owned());
        }
    })?;
    Ok(lines)
}

fn start_error(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the server of uiautomator2 does not start: {cause}")).cure(format!(
        "Stop any other tool that reads the device's views, such as Appium. If there is none, the jar may be of another release. {HOW_TO_INSTALL}"
    ))
}

impl Process {
    pub fn start(adb: &Adb, jar: &Path, stop: &AtomicBool) -> Result<Self> {
        let folder = format!("/data/local/tmp/pixelfuzz-{}", &random_word()?[..12]);
        // The shell that deletes the files is there before they are.
        let shell = adb.stream(&format!(
            "d={folder}; trap exit HUP PIPE; trap 'rm -rf $d' EXIT; mkdir -m 700 $d && echo made && read -r _ && \
             CLASSPATH=$d/launcher.dex:$d/u2.jar app_process / pixelfuzz.Launcher $d"
        ))?;
        let mut process = Self {
            serial: adb.serial.clone().unwrap_or_default(),
            lines: read_lines(shell.output.try_clone()?)?,
            shell,
            key: random_word()?,
            folder,
            port: 0,
        };
        process.await_line(stop, |line| (line == "made").then_some(()))?;
        process.push_files(adb, jar)?;
        // Any program on the device can read a command line, but not this.
        process.shell.send(&format!("\n{}", process.key));
        process.port = process.await_line(stop, |line| line.strip_prefix("port ")?.parse().ok())?;
        // Jars before 0.4.0 lack the last parameter.
        let dump = process
            .connect()?
            .call("dumpWindowHierarchy", &json!([false, 0, true]));
        dump.map_err(start_error)?.map_err(start_error)?;
        Ok(process)
    }

    fn push_files(&self, adb: &Adb, jar: &Path) -> Result<()> {
        let launcher = tempfile::NamedTempFile::new()?;
        fs_err::write(launcher.path(), LAUNCHER)?;
        for (file, name) in [(launcher.path(), "launcher.dex"), (jar, "u2.jar")] {
            let copy = format!("{}/{name}", self.folder);
            adb.run(&[
                "push".as_ref(),
                fs_err::canonicalize(file)?.as_os_str(),
                copy.as_ref(),
            ])?;
        }
        Ok(())
    }

    fn await_line<T>(&self, stop: &AtomicBool, take: impl Fn(&str) -> Option<T>) -> Result<T> {
        let (began, mut said) = (Instant::now(), Vec::new());
        let cause = loop {
            match self.lines.recv_timeout(POLL_INTERVAL) {
                Ok(line) => match take(&line) {
                    Some(value) => return Ok(value),
                    // The frames of a stack would crowd out its exception.
                    None if line.trim_start().starts_with("at ") => {}
                    None => said.push(line),
                },
                Err(RecvTimeoutError::Disconnected) => break "it has ended",
                Err(RecvTimeoutError::Timeout) => {}
            }
            if stop.load(Ordering::Relaxed) {
                return Err(Error::new("interrupted"));
            }
            if began.elapsed() > LONGEST_START {
                break "it does not get ready";
            }
        };
        Err(start_error(cause).with_output(&said.join("\n")))
    }

    pub fn is_running(&self) -> bool {
        self.lines.try_iter().take(MOST_LINES).for_each(drop);
        self.lines.try_recv() != Err(TryRecvError::Disconnected)
    }

    pub fn connect(&self) -> Result<Connection> {
        self.connect_with(&self.key)
    }

    pub fn connect_with(&self, key: &str) -> Result<Connection> {
        let socket = tunnel::open(&self.serial, self.port);
        let connection = socket.and_then(|socket| Connection::new(socket, key));
        connection.map_err(|error| {
            Error::new(format!(
                "the server of uiautomator2 cannot be reached: {error}"
            ))
            .cure("See that `adb devices` lists the device.")
        })
    }
}

impl Drop for Process {
    /// The next program can read the views only when this one has ended.
    fn drop(&mut self) {
        self.shell.close_input();
        let deadline = Instant::now() + LONGEST_END;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && self.lines.recv_timeout(left).is_ok()
        {}
    }
}
