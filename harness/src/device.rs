//! The interface through which fuzzing and replay reach a target.

use std::ffi::OsString;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::android_app::AndroidApp;
use crate::assertions::{LawCheck, Reading};
use crate::case::{Action, Document, Name, Subject, TestCase};
use crate::probe::Arrival;
use crate::screen::{Command, Screen, Shortcut};
use crate::{
    Capabilities, Clock, Comparison, Coverage, CoverageMode, DisplayKind, Error, Focus, InputMode,
    Message, Observation, Outcome, Reset, Result, Screenshot, Services, Site, Stack,
};

/// What a device has found out about its target, and what it can do with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent fact")]
pub struct Description {
    /// The program that opens the window, which a wrapper script may have started.
    pub executable: String,
    /// The libraries that are taken for part of it.
    pub libraries: Vec<String>,
    /// Its GNU build ID in hexadecimal, or else a digest of its file.
    pub build_id: String,
    /// The source of coverage in use.
    pub coverage: CoverageMode,
    /// What is covered and why, in words.
    pub coverage_note: String,
    /// The files that have breakpoints, and then the source files whose lines are covered, in the order of the map.
    pub covered_files: Vec<String>,
    /// The number of entries in the coverage map.
    pub map_size: usize,
    /// Whether the last of those are a hash table for the lines of QML, so that most stand for nothing.
    pub has_hashed_lines: bool,
    /// The clock in use.
    pub clock: Clock,
    /// What it is provided with.
    pub services: Services,
    /// The services that it complained of lacking as it started.
    pub(crate) missing_services: Services,
    /// Whether its first start has ended over its document, before it had a window.
    pub(crate) had_no_window: bool,
    /// The resets worth trying, fastest first.
    pub resets: Vec<Reset>,
    /// What the device can do with this target.
    pub capabilities: Capabilities,
    /// The words that must go before the command on this machine, if it is for another processor.
    pub emulator: Vec<OsString>,
    /// The core that its runs are bound to, if no other device has that one.
    pub core: Option<usize>,
    /// The kind of display server that it runs on, if it has one of ours.
    pub display: Option<DisplayKind>,
    /// Whether its toolkit can use the other kind too, so that it is worth trying there.
    pub may_use_other_display: bool,
    /// The toolkit whose widgets can be read. Without one, a [`Screen`] has no names in it.
    pub toolkit: Option<String>,
    /// Why some widgets cannot be read, although their kind can.
    pub widget_obstacle: Option<String>,
    /// Why the device works in a much slower way than it could, and the cure.
    pub fallback: Option<Error>,
    /// Whether it is built on Chromium.
    pub has_pages: bool,
    /// The short texts in the covered code.
    pub strings: Vec<String>,
    /// The types of files that its desktop entry says it opens, as in `image/png`.
    pub file_types: Vec<String>,
    /// The constants that an AFL++ build has brought along.
    pub tokens: Vec<Vec<u8>>,
    /// The fixed display settings that decide where widgets are, as names and values.
    pub display_settings: Vec<(String, String)>,
    /// What a script of plain adb commands must know, if the target is on Android.
    pub android_app: Option<AndroidApp>,
}

impl Description {
    /// The description of a target with which a device can do no more than restart it.
    pub fn of(executable: String, clock: Clock) -> Self {
        Self {
            executable,
            libraries: Vec::new(),
            build_id: String::new(),
            coverage: CoverageMode::None,
            coverage_note: String::new(),
            covered_files: Vec::new(),
            map_size: 0,
            has_hashed_lines: false,
            clock,
            services: Services::new(),
            missing_services: Services::new(),
            had_no_window: false,
            resets: vec![Reset::Restart],
            capabilities: Capabilities {
                merges_frames: false,
                takes_direct_input: false,
                can_watch: false,
                reads_widgets_in_process: false,
                ..Capabilities::DESKTOP
            },
            emulator: Vec::new(),
            core: None,
            display: None,
            may_use_other_display: false,
            toolkit: None,
            widget_obstacle: None,
            fallback: None,
            has_pages: false,
            strings: Vec::new(),
            file_types: Vec::new(),
            tokens: Vec::new(),
            display_settings: Vec::new(),
            android_app: None,
        }
    }

    /// A site as its file's name and its offset.
    pub fn name_of(&self, site: Site) -> String {
        let libraries = self
            .covered_files
            .iter()
            .filter(|path| **path != self.executable);
        let path = [&self.executable]
            .into_iter()
            .chain(libraries)
            .nth(site.file.into());
        let name = path.and_then(|path| path.rsplit('/').next());
        format!("{}+{:#x}", name.unwrap_or_default(), site.offset)
    }

    /// Fails if a later start has found another program.
    pub fn require_same(&self, later: &Self) -> Result<()> {
        if later.build_id == self.build_id && later.map_size == self.map_size {
            return Ok(());
        }
        Err(self.changed_error())
    }

    pub(crate) fn changed_error(&self) -> Error {
        Error::new(format!(
            "{} has changed since it was first started",
            self.executable
        ))
        .cure("Fuzz a copy that no build or update overwrites.")
    }
}

/// The result of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunResult {
    /// How it ended.
    pub outcome: Outcome,
    /// How many actions were performed, the one that ended it included.
    pub actions: usize,
    /// What ran since the application was first idle, or since its start if that depends on the case.
    pub coverage: Coverage,
    /// The end of what the target printed in that time.
    pub output: String,
    /// A sentence for each action that could not do what it says.
    pub remarks: Vec<String>,
    /// The last lines that it printed after its last action had begun.
    pub last_output: String,
    /// The failures that it has reported, in order.
    pub messages: Vec<Message>,
    /// How many `expect` lines were checked.
    pub checks: usize,
    /// The lines from the last `check` on, if there was one.
    pub check: Option<LawCheck>,
    /// Where it crashed or hangs, if that could be read.
    pub stack: Stack,
    /// Whether that is in a helper process.
    pub is_in_helper: bool,
    /// Whether it has exited with an error after an action that may have asked it to quit. A run that
    /// reads the screen before each action can tell.
    pub may_have_quit: bool,
    /// What the application has checked since [`Run::watch`], in order.
    pub observations: Vec<Observation>,
    /// The sinks that a typed probe has reached.
    pub arrivals: Vec<Arrival>,
    /// The small files that the application has saved under the names of `pick-file`.
    pub saved: Vec<Document>,
}

impl RunResult {
    /// The result of a run in which nothing has happened but its end.
    pub fn of(outcome: Outcome) -> Self {
        Self {
            outcome,
            actions: 0,
            coverage: Coverage::default(),
            output: String::new(),
            remarks: Vec::new(),
            last_output: String::new(),
            messages: Vec::new(),
            checks: 0,
            check: None,
            stack: Stack::default(),
            is_in_helper: false,
            may_have_quit: false,
            observations: Vec::new(),
            saved: Vec::new(),
            arrivals: Vec::new(),
        }
    }
}

/// The result of running many inputs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BatchResult {
    /// How many of the inputs have run, counted from the first.
    pub runs: usize,
    /// The runs that may have done something new: the index, the time and the result of each. Counts
    /// are in AFL's buckets.
    pub notable: Vec<(usize, Duration, RunResult)>,
}

/// What an action led to, or the time after the last one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    /// Whether the action was performed. It is not if the run is over, or if it is to be avoided.
    pub was_performed: bool,
    /// Whether the application can take another.
    pub goes_on: bool,
    /// What ran since the step before. A breakpoint shows only in the first step that reaches it.
    pub coverage: Coverage,
    /// The texts that the application found to differ.
    pub comparisons: Vec<Comparison>,
}

/// The gestures that an action comes to. Those that use the pointer are aimed at pixels of the screen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LeadUp {
    /// Those that open menus, scroll or move the focus, with the waits between them.
    pub gestures: Vec<Action>,
    /// The one that completes the action, unless that cannot be done.
    pub last: Option<Action>,
}

/// A run that was frozen part way, and from which others can start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub(crate) number: u64,
    /// The most memory that it can hold.
    pub bytes: u64,
}

/// A place where a target runs.
pub trait Device {
    /// What this device can do with its target.
    fn description(&self) -> &Description;

    /// Makes later runs start this way. After a failure they start by [`Reset::Restart`], as they
    /// do at first.
    fn set_reset(&mut self, reset: Reset) -> Result<()>;

    /// Says how later runs get their input. At first that is [`InputMode::PLAIN`].
    fn set_input(&mut self, _: InputMode) {}

    /// Lets later runs be busy for this long, in place of the usual limit or `-t`. More than
    /// the usual limit is stretched on a loaded machine.
    fn set_hang_timeout(&mut self, _: Option<Duration>) {}

    /// Says whether later runs follow a typed probe, which patches the target's code. At first they do.
    fn set_probes(&mut self, _: bool) {}

    /// Gives later runs this document, if the target takes one.
    fn set_document(&mut self, _: &Document) {}

    /// Measures what runs before the application is first idle, which no [`RunResult`] includes.
    fn startup_coverage(&mut self) -> Result<Coverage>;

    /// Brings up a fresh application, with its first window open.
    fn start(&mut self) -> Result<Box<dyn Run + '_>>;

    /// Goes on from a checkpoint. Its actions, coverage and output count in the run's [`RunResult`].
    /// All checkpoints are lost when a call fails, and when the reset is changed.
    fn resume(&mut self, _: Checkpoint) -> Result<Box<dyn Run + '_>> {
        Err(Error::new("this device has no checkpoints"))
    }

    /// Frees a checkpoint.
    fn release(&mut self, _: Checkpoint) -> Result<()> {
        Ok(())
    }

    /// Runs some bare inputs, at least the first. A device may cut a run off after `quick`, unless
    /// it has gone anywhere new.
    fn run_batch(&mut self, _inputs: &[Document], _quick: Duration) -> Result<BatchResult> {
        Err(Error::new("this device has no file mode"))
    }

    /// Like [`Self::start`], with a test case's document or else an empty one.
    fn start_for(&mut self, case: &TestCase) -> Result<Box<dyn Run + '_>> {
        self.set_document(case.document.as_ref().unwrap_or(&Document::default()));
        self.start()
    }

    /// Whether its last call has failed over a lost connection, which the next start waits for.
    fn is_disconnected(&self) -> bool {
        false
    }

    /// Runs a whole test case.
    fn run(&mut self, case: &TestCase) -> Result<RunResult> {
        let mut run = |reads_screen| {
            retry_on_disconnect(self, |device| {
                device.start_for(case)?.perform(&case.actions, reads_screen)
            })
        };
        match run(false)? {
            report if report.may_have_quit => run(true),
            report => Ok(report),
        }
    }
}

/// Does some work with a device, and up to twice more if the connection is lost in it.
pub fn retry_on_disconnect<D: Device + ?Sized, T>(
    device: &mut D,
    mut work: impl FnMut(&mut D) -> Result<T>,
) -> Result<T> {
    for _ in 0..2 {
        match work(device) {
            Err(_) if device.is_disconnected() => {}
            result => return result,
        }
    }
    work(device)
}

/// One run of the application, from its start to its end.
pub trait Run {
    /// What opening the document led to. Unless this is asked first, that counts for the first step.
    fn opening(&mut self) -> Result<Step>;

    /// Performs an action and lets the pace pass.
    fn step(&mut self, action: &Action) -> Result<Step>;

    /// Like [`Self::step`], but a device may end the run as [`Outcome::CutOff`] once the application
    /// has been busy with the action for so long.
    fn step_within(&mut self, action: &Action, _cutoff: Duration) -> Result<Step> {
        self.step(action)
    }

    /// Lets the time after the last action pass, in which timers may still fire.
    fn settle(&mut self) -> Result<Step>;

    /// The windows and widgets that are showing now. It has none once the run is over.
    fn screen(&mut self) -> Result<Screen>;

    /// The same with the texts that show in lists, which take longer to read.
    fn screen_with_rows(&mut self) -> Result<Screen> {
        self.screen()
    }

    /// The commands in the menus that can be opened now, as far as they are known while those are closed.
    fn commands(&mut self) -> Result<Vec<Command>> {
        Ok(Vec::new())
    }

    /// The same for the entries of a drop-down list.
    fn choices(&mut self, _list: &Name) -> Result<Vec<Command>> {
        Ok(Vec::new())
    }

    /// What an `expect` line about a subject would see now.
    fn read(&mut self, subject: &Subject) -> Result<Reading> {
        Ok(Reading::on_screen(subject, &self.screen()?))
    }

    /// The names of the files in the home that the application has written after a `pick-file`.
    fn saved_files(&mut self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Performs all gestures of an action but the last, with real input.
    fn lead_up(&mut self, _: &Action) -> Result<LeadUp> {
        Ok(LeadUp::default())
    }

    /// The keys that the toolkit ties to widgets and commands.
    fn shortcuts(&mut self) -> Result<Vec<Shortcut>> {
        Ok(Vec::new())
    }

    /// The events of the system that this application has declared: its deep links, and the
    /// permissions that can be revoked.
    fn events(&self) -> &[Action] {
        &[]
    }

    /// Whether a window that is not the application's has come to the front since this was last asked.
    fn has_left_app(&mut self) -> bool {
        false
    }

    /// Logs what the application's own code compares from now on. The run is then slow, cannot be
    /// frozen, and reports too little coverage.
    fn watch(&mut self, _: &Focus) -> Result<()> {
        Ok(())
    }

    /// Ends the run by freezing it, if it can be frozen here. Only a run from a snapshot can.
    fn checkpoint(self: Box<Self>) -> Result<Option<Checkpoint>> {
        self.finish().map(|_| None)
    }

    /// What is on the screen now.
    fn screenshot(&mut self) -> Result<Screenshot>;

    /// The id of the application's process on this machine, for a debugger.
    fn process(&mut self) -> Result<i32>;

    /// Judges the application and ends it.
    fn finish(self: Box<Self>) -> Result<RunResult>;

    /// Performs all the actions, and ends the run. With `reads_screen`, the screen is read before each.
    fn perform(mut self: Box<Self>, actions: &[Action], reads_screen: bool) -> Result<RunResult> {
        for action in actions {
            if reads_screen {
                self.screen()?;
            }
            if !self.step(action)?.goes_on {
                break;
            }
        }
        self.settle()?;
        self.finish()
    }
}
