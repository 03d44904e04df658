//! The supervisor's end of the runtime's toolkit adapters: finds out which toolkit the application
//! uses, asks for its widgets and shortcuts, and has it put off painting.

use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::Request;
use pixelfuzz_protocol::widgets::{ANSWERING, Question, Toolkit};

use crate::process::{self, Mapping, Pid};
use crate::runtime::{self, Runtime};

/// What became of a question.
pub enum Answer {
    /// Its `Record`s.
    Given(Vec<u8>),
    /// They do not all fit.
    TooLong,
    /// The main thread is not waiting in a main loop.
    NotHeard,
    /// The application crashed or hung in the middle of it.
    Unfinished,
}

fn is_loaded(library: &CStr, mappings: &[Mapping]) -> bool {
    let mut names = mappings.iter().filter_map(|one| one.path.file_name());
    names.any(|name| name.as_bytes().starts_with(library.to_bytes()))
}

impl Runtime {
    /// Returns the toolkit that a process has loaded, and has later questions answered through it.
    pub fn find_toolkit(&self, process: Pid) -> Option<Toolkit> {
        let (mappings, mut all) = (process::mappings(process), Toolkit::ALL.into_iter());
        let (toolkit, ..) = all.rfind(|(.., library)| is_loaded(library, &mappings))?;
        self.shared().toolkit.store(toolkit as u8, SeqCst);
        Some(toolkit)
    }

    /// Asks the idle application. Call [`Self::answer`] when it is idle again.
    pub fn ask(&self, application: Pid, question: Question) {
        self.shared().answer.set(&[]);
        self.shared().question.store(question as u8, SeqCst);
        // One that has ended does not hear it.
        let _ = runtime::send(application, application, Request::Wake);
    }

    /// Takes the answer, and withdraws the question.
    pub fn answer(&self) -> Answer {
        match self.shared().question.swap(0, SeqCst) {
            0 if self.shared().answer.is_full() => Answer::TooLong,
            0 => Answer::Given(self.shared().answer.bytes().collect()),
            ANSWERING => Answer::Unfinished,
            _ => Answer::NotHeard,
        }
    }

    /// Whether a process has GDK 3, whose painting the runtime can put off.
    pub fn merges_frames_of(process: Pid) -> bool {
        is_loaded(c"libgdk-3.so", &process::mappings(process))
    }

    /// Asks toolkits that can do so to put off painting.
    pub fn hold_frames(&self) {
        self.shared().hold_frames.store(true, SeqCst);
    }

    /// Lets them paint again. Returns whether any frame was put off, so that their main loop must run.
    pub fn release_frames(&self) -> bool {
        self.shared().hold_frames.store(false, SeqCst);
        self.shared().has_deferred_frames.swap(false, SeqCst)
    }

    /// Whether a frame has been put off. This is part of a frozen application's state.
    pub fn has_deferred_frames(&self) -> bool {
        self.shared().has_deferred_frames.load(SeqCst)
    }

    /// Restores [`Self::has_deferred_frames`], before a copy runs.
    pub fn restore_deferred_frames(&self) {
        self.hold_frames();
        self.shared().has_deferred_frames.store(true, SeqCst);
    }
}
