//! The device as its callers see it, outside the sandbox.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use pixelfuzz_instrumentation::process;
use serde::de::DeserializeOwned;

use super::channel::{Call, RunCall};
use super::first_start::first_start;
use super::link::Link;
use crate::assertions::Reading;
use crate::case::{Action, Document, Name, Subject};
use crate::engine::RunOptions;
use crate::screen::{Command, Screen, Shortcut};
use crate::{
    BatchResult, Checkpoint, Coverage, Description, Device, Error, Focus, InputMode, LeadUp, Mode,
    Reset, Result, Run, RunResult, Screenshot, Settings, Step,
};

/// A target in a sandbox, with a private display server unless it is in file mode. Dropping it ends all
/// their processes.
///
/// The program's `main` must begin with [`super::supervise_if_asked`].
pub struct LocalDevice {
    settings: Settings,
    description: Description,
    reset: Reset,
    options: RunOptions,
    /// The document that the target was first started with, and the one for the next run.
    first_document: Document,
    document: Document,
    /// None after a failure, until one is needed.
    link: Option<Link>,
    stop: Arc<AtomicBool>,
}

impl LocalDevice {
    /// Starts the target once, to see how it can be run. If it takes a document, it gets this one.
    /// Calls fail soon after `stop` is set.
    pub fn open(mut settings: Settings, document: Document, stop: Arc<AtomicBool>) -> Result<Self> {
        let (link, description) = first_start(&mut settings, &document, &stop)?;
        Ok(Self {
            settings,
            description,
            reset: Reset::Restart,
            options: RunOptions::default(),
            first_document: document.clone(),
            document,
            link: Some(link),
            stop,
        })
    }

    /// After a failure anything may be wrong in the sandbox, so the next run gets a new one.
    fn link(&mut self) -> Result<&mut Link> {
        if let Some(link) = self.link.take() {
            return Ok(self.link.insert(link));
        }
        let (mut link, description) =
            Link::to_target(&self.settings, &self.first_document, &self.stop)?;
        let description = description.ok_or_else(|| self.description.changed_error())?;
        self.description.require_same(&description)?;
        self.description.core = description.core;
        link.call::<()>(&Call::SetReset(self.reset))?;
        Ok(self.link.insert(link))
    }

    fn call<T: DeserializeOwned>(&mut self, call: &Call) -> Result<T> {
        let result = self.link()?.call(call);
        if result.is_err() {
            self.link = None;
        }
        result
    }
}

impl Device for LocalDevice {
    fn description(&self) -> &Description {
        &self.description
    }

    fn set_reset(&mut self, reset: Reset) -> Result<()> {
        if std::mem::replace(&mut self.reset, Reset::Restart) != reset {
            self.call::<()>(&Call::SetReset(reset))?;
        }
        self.reset = reset;
        Ok(())
    }

    fn set_input(&mut self, input: InputMode) {
        self.options.input = input;
    }

    fn set_hang_timeout(&mut self, timeout: Option<Duration>) {
        self.options.hang_timeout = timeout;
    }

    fn set_probes(&mut self, follows: bool) {
        self.options.follows_probes = follows;
    }

    fn set_document(&mut self, document: &Document) {
        self.document.clone_from(document);
    }

    fn run_batch(&mut self, inputs: &[Document], quick: Duration) -> Result<BatchResult> {
        let first = match inputs {
            [first, ..] if self.settings.mode != Mode::File => first,
            _ => return self.call(&Call::RunBatch(Cow::Borrowed(inputs), quick)),
        };
        let began = Instant::now();
        self.set_document(first);
        let mut run = self.start()?;
        run.settle()?;
        let mut report = run.finish()?;
        report.coverage = report.coverage.in_buckets();
        Ok(BatchResult {
            runs: 1,
            notable: vec![(0, began.elapsed(), report)],
        })
    }

    fn startup_coverage(&mut self) -> Result<Coverage> {
        let reset = self.reset;
        self.set_reset(Reset::Restart)?;
        let coverage = self.call(&Call::StartupCoverage)?;
        self.set_reset(reset).map(|()| coverage)
    }

    fn start(&mut self) -> Result<Box<dyn Run + '_>> {
        let document = Cow::Owned(self.document.clone());
        self.call::<()>(&Call::Start(self.options, document))?;
        Ok(Box::new(LocalRun(self)))
    }

    fn resume(&mut self, checkpoint: Checkpoint) -> Result<Box<dyn Run + '_>> {
        self.call::<()>(&Call::Resume(self.options, checkpoint))?;
        Ok(Box::new(LocalRun(self)))
    }

    fn release(&mut self, checkpoint: Checkpoint) -> Result<()> {
        self.call(&Call::Release(checkpoint))
    }
}

struct LocalRun<'a>(&'a mut LocalDevice);

impl LocalRun<'_> {
    fn call<T: DeserializeOwned>(&mut self, call: RunCall) -> Result<T> {
        self.0.call(&Call::Run(call))
    }
}

impl Run for LocalRun<'_> {
    fn opening(&mut self) -> Result<Step> {
        self.call(RunCall::Opening)
    }

    fn step(&mut self, action: &Action) -> Result<Step> {
        self.call(RunCall::Step(Cow::Borrowed(action)))
    }

    fn step_within(&mut self, action: &Action, cutoff: Duration) -> Result<Step> {
        self.call(RunCall::StepWithin(Cow::Borrowed(action), cutoff))
    }

    fn settle(&mut self) -> Result<Step> {
        self.call(RunCall::Settle)
    }

    fn screen(&mut self) -> Result<Screen> {
        self.call(RunCall::Screen)
    }

    fn screen_with_rows(&mut self) -> Result<Screen> {
        self.call(RunCall::ScreenWithRows)
    }

    fn commands(&mut self) -> Result<Vec<Command>> {
        self.call(RunCall::Commands)
    }

    fn choices(&mut self, list: &Name) -> Result<Vec<Command>> {
        self.call(RunCall::Choices(Cow::Borrowed(list)))
    }

    fn read(&mut self, subject: &Subject) -> Result<Reading> {
        self.call(RunCall::Read(Cow::Borrowed(subject)))
    }

    fn saved_files(&mut self) -> Result<Vec<String>> {
        self.call(RunCall::SavedFiles)
    }

    fn lead_up(&mut self, action: &Action) -> Result<LeadUp> {
        self.call(RunCall::LeadUp(Cow::Borrowed(action)))
    }

    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        self.call(RunCall::Shortcuts)
    }

    fn watch(&mut self, focus: &Focus) -> Result<()> {
        self.call(RunCall::Watch(Cow::Borrowed(focus)))
    }

    fn checkpoint(mut self: Box<Self>) -> Result<Option<Checkpoint>> {
        self.call(RunCall::Checkpoint)
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        self.call(RunCall::Screenshot)
    }

    fn process(&mut self) -> Result<i32> {
        let inside = self.call(RunCall::Process)?;
        let supervisor = self.0.link()?.id();
        process::find_outside(supervisor, inside)
            .ok_or_else(|| Error::new("the target's process cannot be found in /proc"))
    }

    fn finish(mut self: Box<Self>) -> Result<RunResult> {
        self.call(RunCall::Finish)
    }
}
