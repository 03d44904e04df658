//! Plain commands in the sandbox, without the runtime or a display. This is the supervisor's side.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process::{self, Life, Pid};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::pipe::{PipeFlags, pipe_with};
use serde::{Deserialize, Serialize};

use crate::case::read_limited;
use crate::environment::plain_environment;
use crate::sandbox::paths::{HOME, outside_path, own_path};
use crate::sandbox::{Files, Launch, Sandbox, Streams, inputs};
use crate::target::{Output, with_file};
use crate::{Error, Outcome, Resource, Result, Settings, limits};

/// How often we check whether the process has ended, since a child of it may keep its output open.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Which of a command's streams make the output of its [`Reply`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Capture {
    #[default]
    Output,
    Errors,
    Both,
}

/// A command to run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// The program and its arguments. [`Self::HOME`] in one stands for the throwaway home.
    pub command: Vec<OsString>,
    /// Variables that it gets beyond the usual ones.
    pub environment: Vec<(OsString, OsString)>,
    /// Files for that home, by their paths in it.
    pub files: Vec<(OsString, Vec<u8>)>,
    /// All of its standard input.
    pub input: Vec<u8>,
    /// What is read whole.
    pub capture: Capture,
    /// A file to read afterwards, by a path as in the command.
    pub result: Option<OsString>,
    /// The real time that it may take.
    pub limit: Duration,
}

impl Job {
    /// The path of that home depends on the kind of sandbox.
    pub const HOME: &str = "@@";
}

/// What a command has said.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// [`Outcome::Ok`] while it runs, and [`Outcome::Busy`] if its time has run out.
    pub outcome: Outcome,
    /// What has been captured.
    #[serde(with = "serde_bytes")]
    pub output: Vec<u8>,
    /// The end of what else it has printed.
    pub errors: String,
    /// The file that a [`Job`] asks for, if there is one.
    pub result: Option<Vec<u8>>,
    /// The path of the throwaway home.
    pub home: String,
}

/// What the supervisor is asked. Each is answered with a `Result<Reply>`.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Run(Job),
    /// Sends these bytes to the target, and waits for so many lines, each for so long.
    Exchange(#[serde(with = "serde_bytes")] Vec<u8>, usize, Duration),
    /// Closes its input, and waits this long for its end.
    CloseInput(Duration),
}

struct Child {
    process: Pid,
    input: Option<OwnedFd>,
    output: Option<OwnedFd>,
    errors: Output,
}

impl Child {
    /// Without a number of `lines`, the input is closed after `bytes`, and the wait is for the end.
    fn exchange(
        &mut self,
        mut bytes: &[u8],
        lines: Option<usize>,
        limit: Duration,
    ) -> io::Result<Reply> {
        let (mut output, mut count, mut deadline) = (Vec::new(), 0, Instant::now() + limit);
        let outcome = loop {
            if let Some(input) = self.input.as_ref().filter(|_| !bytes.is_empty()) {
                bytes = match rustix::io::write(input, bytes) {
                    Ok(written) => &bytes[written..],
                    Err(rustix::io::Errno::AGAIN) => bytes,
                    Err(_) => &[],
                };
            }
            self.input.take_if(|_| bytes.is_empty() && lines.is_none());
            let known = output.len();
            output.reserve(64 << 10);
            self.output.take_if(|pipe| {
                rustix::io::read(&*pipe, rustix::buffer::spare_capacity(&mut output)) == Ok(0)
            });
            let new_lines = output[known..].split(|byte| *byte == b'\n').count() - 1;
            count += new_lines;
            let is_quiet = !self.errors.drain() && output.len() == known;
            if lines.is_some_and(|lines| count >= lines) {
                break Outcome::Ok;
            } else if output.len() as u64 > limits::FILE_BYTES {
                break Outcome::OutOf(Resource::Space);
            } else if lines.is_some() && new_lines > 0 {
                deadline = Instant::now() + limit;
            } else if Instant::now() > deadline {
                break Outcome::Busy;
            }
            if is_quiet && let Some(outcome) = self.wait(!bytes.is_empty())? {
                break outcome;
            }
        };
        Ok(Reply {
            outcome,
            output,
            errors: self.errors.peek(),
            result: None,
            home: own_path(HOME).to_string_lossy().into(),
        })
    }

    /// Waits for a moment until there is something to do. Returns the outcome if it has ended and left nothing to read.
    fn wait(&self, has_more: bool) -> io::Result<Option<Outcome>> {
        let Some(output) = &self.output else {
            return Ok(
                process::await_end(self.process, Duration::from_millis(2))?.map(Outcome::of_status)
            );
        };
        let mut pipes = vec![
            PollFd::new(output, PollFlags::IN),
            PollFd::from_borrowed_fd(self.errors.reader(), PollFlags::IN),
        ];
        pipes.extend(
            self.input
                .as_ref()
                .filter(|_| has_more)
                .map(|input| PollFd::new(input, PollFlags::OUT)),
        );
        if poll(&mut pipes, Timespec::try_from(POLL_INTERVAL).ok().as_ref())? > 0 {
            return Ok(None);
        }
        Ok(match process::life(self.process) {
            Life::Ended(status) if poll(&mut pipes, Some(&Timespec::default()))? == 0 => {
                Some(Outcome::of_status(status))
            }
            _ => None,
        })
    }
}

pub struct CommandRunner {
    settings: Settings,
    sandbox: Sandbox,
    /// The target, while it is being talked to.
    running: Option<Child>,
}

impl CommandRunner {
    pub fn new(settings: Settings, sandbox: Sandbox) -> Self {
        Self {
            settings,
            sandbox,
            running: None,
        }
    }

    fn launch(&mut self, job: &Job) -> Result<Child> {
        process::end_all_but(&[]);
        self.sandbox.revert(&Files::default())?;
        let home = own_path(HOME);
        for (name, bytes) in &job.files {
            inputs::put(&home.join(name), bytes)?;
        }
        let mut environment = plain_environment(std::env::vars_os(), &self.settings);
        environment.extend(
            job.environment
                .iter()
                .cloned()
                .chain([("PWD".into(), self.settings.directory.clone())]),
        );
        let ((their_input, input), (output, their_output), errors) = (
            pipe_with(PipeFlags::CLOEXEC).map_err(io::Error::from)?,
            pipe_with(PipeFlags::CLOEXEC).map_err(io::Error::from)?,
            Output::new()?,
        );
        for pipe in [&input, &output] {
            fcntl_setfl(pipe, OFlags::NONBLOCK).map_err(io::Error::from)?;
        }
        let (whole, rest) = (their_output.as_fd(), errors.writer());
        let (their_output, their_errors) = match job.capture {
            Capture::Output => (whole, rest),
            Capture::Errors => (rest, whole),
            Capture::Both => (whole, whole),
        };
        let streams = Streams {
            input: Some(their_input.as_fd()),
            output: their_output,
            errors: their_errors,
        };
        let command = with_file(&job.command, home.as_os_str());
        let launch = Launch {
            memory: self.settings.memory,
            ..Launch::new(&command, &self.settings.directory, &environment, streams)
        };
        let process = self.sandbox.launch(&launch).map_err(|error| {
            Error::new(format!(
                "{} cannot be started in the sandbox: {error}",
                job.command.first().cloned().unwrap_or_default().display()
            ))
            .cure(
                "Check that it is a program for this machine, and \
                 that the interpreter in a script's first line exists.",
            )
        })?;
        Ok(Child {
            process,
            input: Some(input),
            output: Some(output),
            errors,
        })
    }

    fn result_of(&self, job: &Job) -> Option<Vec<u8>> {
        let name = job.result.as_ref()?;
        let path = with_file(&[OsString::new(), name.clone()], own_path(HOME).as_os_str()).pop()?;
        let place: PathBuf = outside_path(&Path::new(&self.settings.directory).join(path));
        // A pipe would never end.
        place.is_file().then(|| read_limited(&place).ok())?
    }

    pub fn handle(&mut self, request: Request) -> Result<Reply> {
        let (bytes, lines, limit) = match request {
            Request::Run(job) => {
                self.running = None;
                let reply = self.launch(&job)?.exchange(&job.input, None, job.limit)?;
                process::end_all_but(&[]);
                return Ok(Reply {
                    result: self.result_of(&job),
                    ..reply
                });
            }
            Request::Exchange(bytes, lines, limit) => (bytes, Some(lines), limit),
            Request::CloseInput(limit) => (Vec::new(), None, limit),
        };
        let mut running = match self.running.take() {
            Some(running) => running,
            None => self.launch(&Job {
                command: self.settings.command.clone(),
                ..Job::default()
            })?,
        };
        let reply = running.exchange(&bytes, lines, limit)?;
        self.running = (lines.is_some() && matches!(reply.outcome, Outcome::Ok | Outcome::Busy))
            .then_some(running);
        Ok(reply)
    }
}
