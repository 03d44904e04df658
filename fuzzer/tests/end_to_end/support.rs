//! Running pixelfuzz in a folder of the test's own.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

pub const RESETS: [&str; 3] = ["snapshot", "fork", "restart"];
const NOBODY: u32 = 65534;

pub struct Desk {
    folder: tempfile::TempDir,
    program: PathBuf,
    user: Option<u32>,
    /// A command that pixelfuzz is run through.
    pub wrapper: Vec<String>,
}

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ended {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ended {
    #[track_caller]
    pub fn with_status(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// Checks that standard error has all of these in it.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert!(
            parts.iter().all(|part| self.stderr.contains(part)),
            "{parts:?} in {self:#?}"
        );
        self
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl Desk {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            program: env!("CARGO_BIN_EXE_pixelfuzz").into(),
            user: None,
            wrapper: Vec::new(),
        }
    }

    /// When the tests run as root, this one runs a copy of pixelfuzz as `nobody`.
    pub fn unprivileged() -> Self {
        let mut desk = Self::new();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(desk.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            desk.program = desk.install(env!("CARGO_BIN_EXE_pixelfuzz"), "pixelfuzz");
            desk.user = Some(NOBODY);
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        std::os::unix::fs::chown(path, self.user, self.user).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a program here. A file that we wrote ourselves could be kept open, and so be kept from
    /// running, by another test's child.
    pub fn install(&self, program: impl AsRef<Path>, name: &str) -> PathBuf {
        assert!(
            Command::new("cp")
                .arg(program.as_ref())
                .arg(self.path(name))
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self.path(name)
    }

    pub fn shell_script(&self, name: &str, lines: &str) {
        self.write("script.txt", format!("#!/bin/sh\n{lines}\n"));
        self.install(self.path("script.txt"), name);
    }

    /// `flags` are split at spaces. The target, if any, goes after `--`.
    pub fn command(&self, flags: &str, target: &[&str]) -> Command {
        let mut words = self.wrapper.iter().map(Path::new).chain([&*self.program]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(flags.split_whitespace())
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        if !target.is_empty() {
            command.arg("--").args(target);
        }
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn run(&self, flags: &str, target: &[&str]) -> Ended {
        self.command(flags, target).output().unwrap().into()
    }

    /// All that it prints goes to the file `log`.
    pub fn start(&self, command: &mut Command, log: &str) -> Running {
        let log = fs::File::create(self.path(log)).unwrap();
        Running(
            command
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    /// The name of a file that has these bytes in it, in a folder that may not be there yet.
    pub fn file_with(&self, folder: &str, part: &str) -> Option<String> {
        let has_it = |entry: &fs::DirEntry| {
            fs::read(entry.path()).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(part))
        };
        fs::read_dir(self.path(folder))
            .ok()?
            .flatten()
            .find(has_it)?
            .file_name()
            .into_string()
            .ok()
    }

    /// The folder of the campaign's only finding.
    #[track_caller]
    pub fn only_finding(&self) -> String {
        let all = self.list("out/default/findings");
        assert_eq!(all.len(), 1, "{all:?}");
        format!("out/default/findings/{}", all[0])
    }

    /// Replays actions, and returns the result of each run.
    #[track_caller]
    pub fn replay(&self, flags: &str, actions: &str, target: &[&str]) -> Vec<Value> {
        self.write("case.pf", format!("pixelfuzz 1\n{actions}\n"));
        let ended = self.run(&format!("replay --json case.pf {flags}"), target);
        let runs = ended.json();
        let has_finding = runs
            .iter()
            .any(|run| run["outcome"] == "crash" || run["outcome"] == "hang");
        assert!(!runs.is_empty(), "{ended:#?}");
        ended.with_status(has_finding.into());
        runs
    }

    /// The names in a folder, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The contents of the files in a folder of the campaign, in order.
    pub fn scripts(&self, folder: &str) -> Vec<String> {
        let names = self.list(&format!("out/default/{folder}")).into_iter();
        names
            .map(|name| self.read(&format!("out/default/{folder}/{name}")))
            .collect()
    }

    pub fn stats(&self) -> HashMap<String, String> {
        let text = self.read("out/default/fuzzer_stats");
        let pairs = text.lines().map(|line| line.split_once(':').unwrap());
        pairs
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
            .collect()
    }
}

/// The limit is only there to end a test that has failed.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_mins(1);
    while !holds() {
        assert!(Instant::now() < give_up, "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Children come after their own.
pub fn descendants(process: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists = threads
        .map(|thread| std::fs::read_to_string(thread.path().join("children")).unwrap_or_default());
    let children: Vec<u32> = lists
        .collect::<String>()
        .split_whitespace()
        .map(|id| id.parse().unwrap())
        .collect();
    children
        .iter()
        .flat_map(|child| descendants(*child))
        .chain(children.clone())
        .collect()
}

/// A program in the background, which a failing test does not leave behind.
pub struct Running(Child);

impl Running {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Waits for it to end by itself, and returns its exit status.
    pub fn end(mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }

    /// Returns its exit status.
    pub fn end_with(mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
