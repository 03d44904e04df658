//! The supervisor's end of the runtime's toolkit adapters: finds out which toolkit the application
//! uses, asks for its widgets, gives it direct input, and has it put off its frames.

use std::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::Request;
use pixelfuzz_protocol::direct::{PERFORMED, Verb};
use pixelfuzz_protocol::widgets::{ANSWERING, Question, Toolkit};

use crate::process::{self, Pid};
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

impl Runtime {
    /// Returns the toolkit that a process has loaded, and has later questions answered through it.
    pub fn find_toolkit(&self, process: Pid) -> Option<Toolkit> {
        let mut all = Toolkit::ALL.into_iter();
        let (toolkit, ..) =
            all.rfind(|(.., library)| process::has_loaded(process, [library.to_bytes()]))?;
        self.shared().toolkit.store(toolkit as u8, SeqCst);
        Some(toolkit)
    }

    /// The toolkit that has been found.
    pub fn toolkit(&self) -> Option<Toolkit> {
        let number = self.shared().toolkit.load(SeqCst);
        Toolkit::ALL
            .iter()
            .map(|(one, ..)| *one)
            .find(|one| *one as u8 == number)
    }

    /// Asks the idle application. Call [`Self::answer`] when it is idle again.
    pub fn ask(&self, application: Pid, question: Question, handles: &[usize]) {
        let shared = self.shared();
        shared.answer.set(&[]);
        let handles: Vec<_> = handles.iter().copied().map(usize::to_ne_bytes).collect();
        shared.operation.argument.set(handles.as_flattened());
        shared.question.store(question as u8, SeqCst);
        Self::wake_main_loop(application);
    }

    /// Whether the question has been answered.
    pub fn has_answered(&self) -> bool {
        self.shared().question.load(SeqCst) == 0
    }

    /// Whether the toolkit's thread is in the middle of its answer.
    pub fn is_answering(&self) -> bool {
        self.shared().question.load(SeqCst) == ANSWERING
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

    /// Asks the idle application for direct input. Call [`Self::has_operated`] when it is idle again.
    pub fn operate(&self, application: Pid, verb: Verb, object: usize, argument: &[u8]) {
        let operation = &self.shared().operation;
        operation.argument.set(argument);
        if !operation.argument.is_full() {
            operation.object.store(object, SeqCst);
            operation.verb.store(verb as u8, SeqCst);
            Self::wake_main_loop(application);
        }
    }

    /// Withdraws the operation, and tells whether it has been performed.
    pub fn has_operated(&self) -> bool {
        self.shared().operation.verb.swap(0, SeqCst) == PERFORMED
    }

    /// Tells the runtime to drop whatever is left of the operation, since other input may follow.
    pub fn end_operation(&self) {
        self.shared().operation.ended.fetch_add(1, SeqCst);
    }

    /// Has the application's main thread look at what it is asked for.
    pub fn wake_main_loop(application: Pid) {
        // One that has ended does not hear it.
        let _ = runtime::send(application, application, Request::Wake);
    }

    /// Asks the toolkit to put off some work of its frames.
    pub fn hold(&self, work: u8) {
        self.shared().held_work.fetch_or(work, SeqCst);
    }

    /// Whether that is still asked of it. It may have found that it needs to do the work.
    pub fn is_held(&self, work: u8) -> bool {
        self.shared().held_work.load(SeqCst) & work != 0
    }

    /// Lets it do that work again. Returns whether it owes any, so that its main loop must be woken.
    pub fn release(&self, work: u8) -> bool {
        self.shared().held_work.fetch_and(!work, SeqCst);
        self.owed_work() & work != 0
    }

    /// The work that has been put off. This is part of a frozen application's state.
    pub fn owed_work(&self) -> u8 {
        self.shared().owed_work.load(SeqCst)
    }

    /// Restores [`Self::owed_work`], before a copy runs.
    pub fn restore_owed_work(&self, work: u8) {
        self.hold(work);
        self.shared().owed_work.store(work, SeqCst);
    }
}
