//! The connection to a device: one shell that stays open, and the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, poll};

use super::adb::{Adb, Stream};
use super::log::{self, Log};
use crate::android_app::quoted;
use crate::{Error, Result};

/// Android itself gives up on an event after 30 s.
const LONGEST_COMMAND: Duration = Duration::from_mins(1);
const LONGEST_OUTPUT: usize = 64 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A line that is logged before `logcat` has started is missed, so it is logged again.
const MARKS: usize = 20;
const MARK_WAIT: Duration = Duration::from_millis(500);

pub struct Link {
    adb: Adb,
    shell: Stream,
    logcat: Stream,
    pub log: Log,
    /// With a count after it, this ends an answer. No application can know it.
    end_mark: String,
    count: u64,
    /// The commands that the shell runs as it ends, even if the cable is pulled.
    exit_trap: Option<String>,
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
            exit_trap: None,
            is_lost: false,
            adb: adb.clone(),
            stop: stop.clone(),
        })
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
        let mut pipes =
            [&self.shell, &self.logcat].map(|stream| PollFd::new(&stream.output, PollFlags::IN));
        // A signal ends it early, which does no harm.
        let _ = poll(&mut pipes, span.min(POLL_INTERVAL).try_into().ok().as_ref());
        let [has_answer, has_log] = pipes.map(|pipe| !pipe.revents().is_empty());
        if self.is_lost || (has_answer && !self.shell.fetch()) || (has_log && !self.logcat.fetch())
        {
            return Err(self.lose("is disconnected"));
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
        self.count += 1;
        let end = format!("{}-{}\n", self.end_mark, self.count);
        let (began, was_frozen) = (Instant::now(), self.log.is_frozen());
        if self.is_lost
            || !self
                .shell
                .send(&format!("{{ {commands}\n}} </dev/null 2>&1; echo {end}"))
        {
            return Err(self.lose("is disconnected"));
        }
        loop {
            self.listen(POLL_INTERVAL)?;
            if let Some(length) = self
                .shell
                .unread
                .strip_suffix(end.as_bytes())
                .map(<[u8]>::len)
            {
                let mut answer = std::mem::take(&mut self.shell.unread);
                answer.truncate(length);
                return Ok(answer);
            }
            if self.log.is_frozen() && !was_frozen {
                self.shell = self.adb.stream("sh")?;
                let trap = self.exit_trap.take();
                return trap
                    .map_or(Ok(()), |trap| self.set_exit_trap(trap))
                    .map(|()| Vec::new());
            }
            if began.elapsed() > LONGEST_COMMAND || self.shell.unread.len() > LONGEST_OUTPUT {
                return Err(self.lose("does not finish a command"));
            }
        }
    }

    /// Like [`Self::fetch`], for text.
    pub fn ask(&mut self, commands: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.fetch(commands)?).into_owned())
    }

    /// Has the shell run these commands as it ends.
    pub fn set_exit_trap(&mut self, commands: String) -> Result<()> {
        self.ask(&format!(
            "trap exit HUP PIPE; trap {} EXIT",
            quoted(&commands)
        ))?;
        self.exit_trap = Some(commands);
        Ok(())
    }

    /// Runs those commands now, and removes the trap.
    pub fn run_exit_trap(&mut self) -> Result<()> {
        let trap = self.exit_trap.take();
        trap.map_or(Ok(()), |trap| {
            self.ask(&format!("{trap}; trap - EXIT")).map(drop)
        })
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
