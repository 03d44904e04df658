//! Detects when every thread in the sandbox is asleep.
//!
//! Reading the threads' states one after another proves nothing by itself: one that has been read
//! may be woken by another, which then goes to sleep before its turn. So each process's processor
//! time is read before and after the states. If none has changed, no thread ran in between, and all
//! were asleep at the same moment.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use crate::Context;
use crate::process::{self, Life, Pid};

/// Enough for `loadavg`, and for `stat` up to the state.
type Reading = [u8; 64];

fn read(file: &File) -> io::Result<Reading> {
    let mut reading = [0; 64];
    file.read_at(&mut reading, 0)?;
    Ok(reading)
}

struct Thread {
    stat: File,
}

impl Thread {
    fn open(process: Pid, id: Pid) -> io::Result<Self> {
        File::open(format!("/proc/{process}/task/{id}/stat")).map(|stat| Self { stat })
    }

    /// Waiting for a disk or a debugger is work too, and so are the last steps of a thread's exit.
    fn is_busy(&self) -> io::Result<bool> {
        let stat = read(&self.stat)?;
        let name_end = memchr::memrchr(b')', &stat).unwrap_or(0);
        Ok(matches!(
            stat.get(name_end + 2),
            Some(b'R' | b'D' | b't' | b'X')
        ))
    }
}

/// Keeps track of the threads of a run, to tell when all of them are asleep.
pub struct IdleDetector {
    /// Its last field is the newest id, so it tells cheaply whether any thread has been started.
    load: File,
    /// The newest id when `threads` was listed.
    listed_at: Option<Pid>,
    /// The one last found busy comes first.
    threads: Vec<Thread>,
    /// Their processes, each with its processor time as it was last seen.
    times: Vec<(Pid, Duration)>,
    ignored: Vec<Pid>,
}

impl IdleDetector {
    /// Watches every process but the caller.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            load: File::open("/proc/loadavg").cannot("read /proc")?,
            listed_at: None,
            threads: Vec::new(),
            times: Vec::new(),
            ignored: Vec::new(),
        })
    }

    /// Starts afresh, leaving out processes that are no part of the run.
    pub fn ignore(&mut self, processes: &[Pid]) {
        self.ignored = processes.to_vec();
        self.listed_at = None;
        self.threads.clear();
        self.times.clear();
    }

    /// The processes of the run that have not ended, oldest first.
    pub fn living_processes(&self) -> Vec<Pid> {
        let mut processes = process::others();
        processes.retain(|one| !self.ignored.contains(one) && process::life(*one) == Life::Running);
        processes
    }

    /// Whether all threads were asleep at one moment during the call.
    pub fn is_idle(&mut self) -> bool {
        // A thread that ends between two checks may have woken another one first.
        self.check().unwrap_or_else(|_| {
            self.listed_at = None;
            false
        })
    }

    /// A value that changes whenever `process` has run between two idle moments.
    pub fn activity(&self, process: Pid) -> Option<Duration> {
        self.times
            .iter()
            .find_map(|(one, time)| (*one == process).then_some(*time))
    }

    /// Whether any process has run since the last call.
    fn has_any_run(&mut self) -> io::Result<bool> {
        let mut has_run = false;
        for (process, seen) in &mut self.times {
            let now = process::processor_time(*process).ok_or(io::ErrorKind::NotFound)?;
            has_run |= std::mem::replace(seen, now) != now;
        }
        Ok(has_run)
    }

    fn newest_id(&self) -> io::Result<Option<Pid>> {
        Ok(process::parse_load(&read(&self.load)?).map(|(_, newest)| newest))
    }

    fn check(&mut self) -> io::Result<bool> {
        if self.listed_at.is_none() {
            self.list()?;
        }
        // Most checks end here: a client and the X server take turns, and it is the other one's turn.
        for index in (0..self.threads.len().min(2)).rev() {
            if self.busy_at(index)? {
                return Ok(false);
            }
        }
        self.has_any_run()?;
        for index in 0..self.threads.len() {
            if self.busy_at(index)? {
                return Ok(false);
            }
        }
        if self.has_any_run()? {
            return Ok(false);
        }
        if self.newest_id()? != self.listed_at {
            self.listed_at = None;
            return Ok(false);
        }
        Ok(true)
    }

    fn busy_at(&mut self, index: usize) -> io::Result<bool> {
        let busy = self.threads[index].is_busy()?;
        if busy {
            self.threads[..=index].rotate_right(1);
        }
        Ok(busy)
    }

    fn list(&mut self) -> io::Result<()> {
        self.listed_at = self.newest_id()?;
        self.threads.clear();
        self.times.clear();
        for process in self.living_processes() {
            self.times.push((process, Duration::ZERO));
            for id in process::threads(process) {
                self.threads.push(Thread::open(process, id)?);
            }
        }
        Ok(())
    }
}
