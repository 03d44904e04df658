//! The connection to a device: one shell that stays open, the log, and perhaps the server.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, poll};
use serde_json::Value;

use super::adb::{Adb, Stream};
use super::log::{self, Log};
use super::server::{Answer, Connection, Server};
use crate::android_app::quoted;
use crate::{Error, Result};

/// Android itself gives up on an event after 30 s.
const LONGEST_COMMAND: Duration = Duration::from_mins(1);
const LONGEST_OUTPUT: usize = 64 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A line that is logged before `logcat` has started is missed, so it is logged again.
const MARKS: usize = 20;
const MARK_WAIT: Duration = Duration::from_millis(500);

/// Commands that the shell has been sent.
pub struct Question {
    end: String,
    began: Instant,
    was_frozen: bool,
}

pub struct Link {
    adb: Adb,
    shell: Stream,
    /// When the shell last printed anything.
    last_heard: Instant,
    logcat: Stream,
    server: Option<Arc<Server>>,
    connection: Option<Connection>,
    /// The server's answer to the last call, once it is whole.
    answer: Option<Answer>,
    /// Whether the server has failed since it was last reached.
    pub has_lost_server: bool,
    pub log: Log,
    /// With a count after it, this ends an answer. No application can know it.
    end_mark: String,
    count: u64,
    /// The commands that the shell runs as it ends, even if the cable is pulled, by what each restores.
    exit_trap: BTreeMap<String, String>,
    /// Once the link is lost, every call fails.
    pub is_lost: bool,
    stop: Arc<AtomicBool>,
}

impl Link {
    pub fn open(adb: &Adb, package: &str, stop: &Arc<AtomicBool>) -> Result<Self> {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            shell: adb.stream("sh")?,
            logcat: adb.stream(log::COMMAND)?,
            log: Log::new(package),
            end_mark: format!("{:x}-{}", time.as_nanos(), std::process::id()),
            count: 0,
            exit_trap: BTreeMap::new(),
            last_heard: Instant::now(),
            server: None,
            connection: None,
            answer: None,
            has_lost_server: false,
            is_lost: false,
            adb: adb.clone(),
            stop: stop.clone(),
        })
    }

    /// A new link in place of one that is lost.
    pub fn reopen(&mut self) -> Result<()> {
        let new = Self::open(&self.adb, self.log.package(), &self.stop)?;
        let old = std::mem::replace(self, new);
        self.server = old.server;
        Ok(())
    }

    pub fn use_server(&mut self, server: Arc<Server>) {
        self.server = Some(server);
    }

    pub fn has_server(&self) -> bool {
        self.server.is_some()
    }

    /// Connects to the server, if there is one, and starts that again if it has ended.
    pub fn reach_server(&mut self) -> Result<()> {
        self.listen(Duration::ZERO)?;
        if let Some(server) = self.server.as_ref().filter(|_| self.connection.is_none()) {
            self.has_lost_server = true;
            self.connection = Some(server.connect(&self.stop)?);
            self.has_lost_server = false;
        }
        Ok(())
    }

    /// Nobody knows whether the last call was carried out, so its run cannot go on.
    fn lose_server(&mut self, cause: impl std::fmt::Display) -> Error {
        (self.connection, self.has_lost_server) = (None, true);
        self.server.iter().for_each(|server| server.discard());
        Error::new(format!(
            "the server on the Android device has failed: {cause}"
        ))
        .cure("If that happens again and again, give --android-server none.")
    }

    /// Calls a method of the server. A call that an ANR holds up is cut off, and returns nothing.
    pub fn call(&mut self, method: &str, parameters: &Value) -> Result<Answer> {
        self.reach_server()?;
        let (began, was_frozen) = (Instant::now(), self.log.is_frozen());
        self.answer = None;
        if let Some(Err(error)) = self
            .connection
            .as_mut()
            .map(|one| one.send(method, parameters))
        {
            return Err(self.lose_server(error));
        }
        loop {
            self.listen(POLL_INTERVAL)?;
            if let Some(answer) = self.answer.take() {
                return Ok(answer);
            }
            if self.connection.is_none() {
                return Err(self.lose_server("it has ended"));
            }
            if self.log.is_frozen() && !was_frozen {
                self.connection = None;
                return Ok(Ok(Value::Null));
            }
            if began.elapsed() > LONGEST_COMMAND {
                return Err(self.lose_server("it does not answer"));
            }
        }
    }

    fn lose(&mut self, how: &str) -> Error {
        self.is_lost = true;
        let serial = self.adb.serial.as_deref().unwrap_or_default();
        Error::new(format!("the Android device {serial} {how}"))
            .cure("Check its cable, and that `adb devices` lists it.")
    }

    /// Takes in what comes within some time, and returns as soon as anything has.
    fn listen(&mut self, span: Duration) -> Result<()> {
        if self.stop.load(Ordering::Relaxed) {
            self.is_lost = true;
            return Err(Error::new("interrupted"));
        }
        let streams =
            [&self.shell, &self.logcat].map(|one| PollFd::new(&one.output, PollFlags::IN));
        let socket = self
            .connection
            .iter()
            .map(|one| PollFd::new(&one.socket, PollFlags::IN));
        let mut pipes: Vec<_> = streams.into_iter().chain(socket).collect();
        // A signal ends it early, which does no harm.
        let _ = poll(&mut pipes, span.min(POLL_INTERVAL).try_into().ok().as_ref());
        let is_ready = |index: usize| {
            pipes
                .get(index)
                .is_some_and(|one| !one.revents().is_empty())
        };
        let [has_answer, has_log, has_result] = [0, 1, 2].map(is_ready);
        if self.is_lost || (has_answer && !self.shell.fetch()) || (has_log && !self.logcat.fetch())
        {
            return Err(self.lose("is disconnected"));
        }
        if has_answer {
            self.last_heard = Instant::now();
        }
        match self
            .connection
            .as_mut()
            .filter(|_| has_result)
            .map(Connection::fetch)
        {
            Some(Ok(answer)) => self.answer = answer,
            // Between two calls nothing is lost with it.
            Some(Err(_)) => self.connection = None,
            None => {}
        }
        let whole = self.logcat.unread.iter().rposition(|byte| *byte == b'\n');
        let lines: Vec<_> = self
            .logcat
            .unread
            .drain(..whole.map_or(0, |end| end + 1))
            .collect();
        String::from_utf8_lossy(&lines)
            .lines()
            .for_each(|line| self.log.add(line));
        Ok(())
    }

    /// Waits until the log has something, or for so long at most. Tells whether it has.
    pub fn wait(&mut self, span: Duration, has: impl Fn(&Log) -> bool) -> Result<bool> {
        let began = Instant::now();
        loop {
            self.listen(if has(&self.log) {
                Duration::ZERO
            } else {
                span.saturating_sub(began.elapsed())
            })?;
            if has(&self.log) || began.elapsed() >= span {
                return Ok(has(&self.log));
            }
        }
    }

    /// Runs commands, and returns all that they print. Those that an ANR holds up are cut off, and return nothing.
    pub fn fetch(&mut self, commands: &str) -> Result<Vec<u8>> {
        let question = self.send(commands)?;
        Ok(self.receive(&question)?.0)
    }

    /// The first half of [`Self::fetch`]. The shell takes nothing more before the second.
    pub fn send(&mut self, commands: &str) -> Result<Question> {
        self.count += 1;
        let end = format!("{}-{}\n", self.end_mark, self.count);
        let line = format!("{{ {commands}\n}} </dev/null 2>&1; echo {end}");
        if self.is_lost || !self.shell.send(&line) {
            return Err(self.lose("is disconnected"));
        }
        Ok(Question {
            end,
            began: Instant::now(),
            was_frozen: self.log.is_frozen(),
        })
    }

    /// Waits until the shell has begun to answer, or the application has failed.
    pub fn await_first_output(&mut self, question: &Question) -> Result<()> {
        while self.last_heard < question.began
            && !self.log.has_failure()
            && question.began.elapsed() < LONGEST_COMMAND
        {
            self.listen(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// The second half. Also returns how long the commands have taken.
    pub fn receive(&mut self, question: &Question) -> Result<(Vec<u8>, Duration)> {
        loop {
            if self.shell.unread.ends_with(question.end.as_bytes()) {
                let mut answer = std::mem::take(&mut self.shell.unread);
                answer.truncate(answer.len() - question.end.len());
                // A run that has lost its server may have left an answer unread.
                let mark = self.end_mark.as_bytes();
                if let Some(earlier) = memchr::memmem::rfind(&answer, mark) {
                    let rest = memchr::memchr(b'\n', &answer[earlier..]).map_or(0, |end| end + 1);
                    answer.drain(..earlier + rest);
                }
                return Ok((answer, self.last_heard.duration_since(question.began)));
            }
            if self.log.is_frozen() && !question.was_frozen {
                self.shell = self.adb.stream("sh")?;
                return self.set_exit_trap().map(|()| Default::default());
            }
            if question.began.elapsed() > LONGEST_COMMAND
                || self.shell.unread.len() > LONGEST_OUTPUT
            {
                return Err(self.lose("does not finish a command"));
            }
            self.listen(POLL_INTERVAL)?;
        }
    }

    /// Like [`Self::fetch`], for text.
    pub fn ask(&mut self, commands: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.fetch(commands)?).into_owned())
    }

    /// Has the shell run a command as it ends, which restores the thing of this name.
    pub fn on_exit(&mut self, name: &str, command: &str) -> Result<()> {
        (self.exit_trap).insert(name.into(), format!("{command} >/dev/null 2>&1; "));
        self.set_exit_trap()
    }

    pub fn restores(&self, name: &str) -> bool {
        self.exit_trap.contains_key(name)
    }

    fn set_exit_trap(&mut self) -> Result<()> {
        let commands: String = self.exit_trap.values().map(String::as_str).collect();
        self.ask(&format!(
            "trap exit HUP PIPE; trap {} EXIT",
            quoted(&commands)
        ))
        .map(drop)
    }

    /// Runs those commands now, and removes the trap.
    pub fn run_exit_trap(&mut self) -> Result<()> {
        let commands: String = std::mem::take(&mut self.exit_trap).into_values().collect();
        if !commands.is_empty() {
            self.ask(&format!("{commands}trap - EXIT"))?;
        }
        Ok(())
    }

    /// Reads the log up to now.
    pub fn catch_up(&mut self) -> Result<()> {
        let mark = format!("{}-{}", self.end_mark, self.count);
        for _ in 0..MARKS {
            self.ask(&format!("log -p e -t {} {mark}", log::OWN_TAG))?;
            if self.wait(MARK_WAIT, |log| log.marks.contains(&mark))? {
                self.log.marks.clear();
                return Ok(());
            }
        }
        Err(Error::new("the device's log cannot be read, so no crash would be noticed")
            .cure("Turn on \"Logger buffer sizes\" in its developer options, and see that `adb logcat` prints lines."))
    }
}
