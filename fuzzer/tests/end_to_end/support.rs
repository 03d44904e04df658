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

/// A temporary folder, and how pixelfuzz is run in it.
pub struct TestDir {
    folder: tempfile::TempDir,
    program: PathBuf,
    user: Option<u32>,
    /// A command that pixelfuzz is run through.
    pub wrapper: Vec<String>,
}

/// The exit status and the output of a program.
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

pub trait Finish {
    /// Runs a command to its end.
    fn finish(&mut self) -> Ended;
}

impl Finish for Command {
    fn finish(&mut self) -> Ended {
        self.output().unwrap().into()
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

    /// Checks that standard output has all of these in it.
    #[track_caller]
    pub fn prints(self, parts: &[&str]) -> Self {
        let has_all = parts.iter().all(|part| self.stdout.contains(part));
        assert!(has_all, "{parts:?} in {self:#?}");
        self
    }

    /// Checks that it has ended with the status for an error, and with these in its message.
    #[track_caller]
    pub fn errs(self, parts: &[&str]) -> Self {
        self.with_status(2).says(parts)
    }

    /// What the target has printed in two runs of `replay --json`, which must agree.
    #[track_caller]
    pub fn repeated_output(&self) -> String {
        let runs = self.json();
        assert_eq!(runs[0]["output"], runs[1]["output"]);
        runs[0]["output"].as_str().unwrap().into()
    }

    pub fn json(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

impl TestDir {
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
        let mut dir = Self::new();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(dir.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            dir.program = dir.install(env!("CARGO_BIN_EXE_pixelfuzz"), "pixelfuzz");
            dir.user = Some(NOBODY);
        }
        dir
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

    /// Writes a script with these actions, which may be on one line with `; ` between them.
    pub fn script(&self, name: &str, actions: &str) {
        self.write(
            name,
            format!("pixelfuzz 1\n{}", actions.replace("; ", "\n")),
        );
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies a program here. A file that we wrote ourselves could be kept open, and so be kept from
    /// running, by another test's child.
    pub fn install(&self, program: impl AsRef<Path>, name: &str) -> PathBuf {
        let mut copy = Command::new("cp");
        copy.arg(program.as_ref()).arg(self.path(name));
        copy.finish().with_status(0);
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
        self.command(flags, target).finish()
    }

    /// Runs pixelfuzz, which must succeed.
    #[track_caller]
    pub fn ok(&self, flags: &str, target: &[&str]) -> Ended {
        self.run(flags, target).with_status(0)
    }

    /// Runs pixelfuzz with more variables in its environment.
    pub fn run_with(&self, variables: &[(&str, &str)], flags: &str, target: &[&str]) -> Ended {
        let mut command = self.command(flags, target);
        command.envs(variables.iter().copied()).finish()
    }

    /// Runs another program than pixelfuzz in the folder.
    pub fn tool(&self, words: &[&str]) -> Ended {
        let mut command = Command::new("env");
        command.args(&self.wrapper).args(words);
        command.current_dir(self.path("")).finish()
    }

    /// Runs a shell script in the folder, which must succeed.
    #[track_caller]
    pub fn shell(&self, script: &str) {
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.path(""));
        command.finish().with_status(0);
    }

    /// Starts pixelfuzz in the background, with all that it prints going to the file `log`.
    pub fn spawn(&self, flags: &str, target: &[&str]) -> Running {
        self.start(&mut self.command(flags, target), "log")
    }

    /// Starts a command in the background. All that it prints goes to the named file.
    pub fn start(&self, command: &mut Command, log: &str) -> Running {
        let file = fs::File::create(self.path(log)).unwrap();
        command.stdout(file.try_clone().unwrap()).stderr(file);
        Running(command.spawn().unwrap(), self.path(log))
    }

    /// The first name, in order, of a file that has these bytes in it, in a folder that may not be there
    /// yet. In a queue that is the earliest such entry, and not one of its mutants.
    pub fn file_with(&self, folder: &str, part: &str) -> Option<String> {
        let has_it = |entry: &fs::DirEntry| {
            fs::read(entry.path()).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(part))
        };
        let entries = fs::read_dir(self.path(folder)).ok()?.flatten();
        let names = entries.filter(has_it).map(|entry| entry.file_name());
        names.min()?.into_string().ok()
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

    /// How many entries a folder has. It may not be there yet.
    pub fn count(&self, folder: &str) -> usize {
        fs::read_dir(self.path(folder)).map_or(0, Iterator::count)
    }

    /// The names in the queue, which must be numbered without a gap.
    #[track_caller]
    pub fn numbered_queue(&self) -> Vec<String> {
        let names = self.list("out/default/queue");
        for (id, name) in names.iter().enumerate() {
            assert!(name.starts_with(&format!("id:{id:06},")), "{names:?}");
        }
        names
    }

    /// A number in `fuzzer_stats`.
    pub fn stat(&self, key: &str) -> u64 {
        self.stats()[key].parse().unwrap()
    }

    /// Waits until a number in `fuzzer_stats` of a running campaign is above a bound.
    #[track_caller]
    pub fn await_stat(&self, key: &str, bound: u64) {
        eventually(|| self.path("out/default/fuzzer_stats").exists() && self.stat(key) > bound);
    }

    pub fn stats(&self) -> HashMap<String, String> {
        let text = self.read("out/default/fuzzer_stats");
        let pairs = text.lines().map(|line| line.split_once(':').unwrap());
        pairs
            .map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
            .collect()
    }
}

/// Waits for a condition. The time limit is only there to end a test that has failed.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let give_up = Instant::now() + Duration::from_mins(3);
    while !holds() {
        assert!(Instant::now() < give_up, "the condition never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The values that an object has under these keys, as an array.
pub fn pick(object: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|key| object[key].clone()).collect()
}

/// The same for each of some objects.
pub fn pick_each(all: &[Value], keys: &[&str]) -> Value {
    all.iter().map(|one| pick(one, keys)).collect()
}

/// The name of a process, which is empty if it is gone.
pub fn name_of(process: u32) -> String {
    let name = fs::read_to_string(format!("/proc/{process}/comm"));
    name.unwrap_or_default().trim_end().into()
}

/// Kills a descendant of a campaign, unless it has ended.
pub fn kill(process: u32) {
    let _ = kill_process(Pid::from_raw(process.cast_signed()).unwrap(), Signal::KILL);
}

/// All processes below one. Each comes after those below it.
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
pub struct Running(Child, PathBuf);

impl Running {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Waits for it to end by itself, and returns its exit status.
    pub fn end(mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap().code()
    }

    /// Lets a campaign with a budget of runs go on until a condition holds, however long that takes.
    pub fn kill_when(mut self, holds: impl Fn() -> bool) {
        while !holds() && self.0.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Stops it as Ctrl+C does, after which it must succeed.
    #[track_caller]
    pub fn interrupt(self) {
        let log = self.1.clone();
        let status = self.end_with(Signal::INT);
        assert_eq!(status, Some(0), "{:?}", fs::read_to_string(log));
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
