//! The ways to get a fresh application for each run.
//!
//! If the command names a document, the application's start is part of the run and may be where it
//! ends. A snapshot then holds one document.

use std::rc::Rc;

use pixelfuzz_instrumentation::{ForkServer, process};

use super::context::{Context, Started};
use super::execution::Execution;
use super::progress::Progress;
use super::snapshots::Frozen;
use super::start_errors::StartResult;
use super::startup::Startup;
use crate::case::Document;
use crate::{Error, Mode, Reset, Result, Settings};

/// What each run starts from.
#[derive(Default)]
enum Origin {
    /// A new process, or a child of AFL++'s fork server if one is kept.
    #[default]
    Launch,
    /// The application, frozen before `main`.
    BeforeMain(Rc<Frozen>),
    /// The application, frozen with its window open.
    Snapshot(Rc<Frozen>),
    /// The application, frozen with this document open.
    Document(Rc<Frozen>, Document, Box<Opening>),
}

/// What an application did and printed while it opened its document.
type Opening = (Progress, String);

#[derive(Default)]
pub struct Resets {
    origin: Origin,
    has_runtime: bool,
    /// Whether the target's coverage comes from AFL++'s instrumentation.
    uses_afl: bool,
    /// Whether a document that comes again gets a snapshot.
    snapshots_documents: bool,
    /// How many runs in a row have had the current document.
    document_runs: usize,
}

impl Resets {
    /// Notes what the first start has shown. Returns the resets that may work, the fastest first.
    pub fn learn(&mut self, settings: &Settings, has_runtime: bool, uses_afl: bool) -> Vec<Reset> {
        (self.has_runtime, self.uses_afl) = (has_runtime, uses_afl);
        let mut all = vec![Reset::Snapshot, Reset::Fork, Reset::Restart];
        all.retain(|reset| self.objection_to(settings, *reset).is_none());
        all
    }

    /// Why a reset cannot work, if that is plain without trying.
    fn objection_to(&self, settings: &Settings, reset: Reset) -> Option<&'static str> {
        Some(match reset {
            Reset::Restart => return None,
            Reset::Back | Reset::Clear => "it is not on Android",
            _ if !self.has_runtime => "the target is not a dynamically linked x86-64 program",
            Reset::Snapshot if settings.mode != Mode::Gui => {
                "a driver needs a new process for each run"
            }
            Reset::Fork if settings.opens_document() => {
                "the name of each document is on the command line"
            }
            _ => return None,
        })
    }

    pub fn choose_document(&mut self, context: &mut Context, document: Document) {
        if document != context.document {
            (context.document, self.document_runs) = (document, 0);
        }
        self.document_runs += 1;
    }

    /// Prepares what later runs start from. After a failure they are restarts.
    pub fn set(
        &mut self,
        context: &mut Context,
        startup: &mut Startup,
        reset: Reset,
    ) -> Result<()> {
        (self.origin, self.snapshots_documents) = (Origin::Launch, false);
        context.snapshots.release_all()?;
        if let Some(objection) = self.objection_to(&context.settings, reset) {
            return Err(Error::new(objection));
        }
        self.origin = match reset {
            Reset::Restart | Reset::Back | Reset::Clear => Origin::Launch,
            Reset::Fork if self.uses_afl => {
                keep_fork_server(context, startup)?;
                Origin::Launch
            }
            Reset::Fork => {
                let held = startup.hold_before_main(context)?;
                Origin::BeforeMain(freeze_origin(context, held, false)?)
            }
            Reset::Snapshot if context.settings.opens_document() => {
                let (started, opening) = open_document(context, startup)?;
                let frozen = freeze_origin(context, started, true)?;
                self.snapshots_documents = true;
                Origin::Document(frozen, context.document.clone(), opening.into())
            }
            Reset::Snapshot => {
                let started = startup.restart(context)?;
                let armed = context.arm(started)?;
                Origin::Snapshot(freeze_origin(context, armed, true)?)
            }
        };
        context.snapshots.end_run()
    }

    /// Brings up a fresh application, whose coverage and output begin here.
    pub fn start<'a>(
        &mut self,
        context: &'a mut Context,
        startup: &mut Startup,
    ) -> Result<Execution<'a>> {
        if context.settings.opens_document() {
            return self.start_with_document(context, startup);
        }
        let started = match &self.origin {
            Origin::Snapshot(frozen) => context.resume(frozen.clone())?,
            origin => {
                let (desktop, launcher) = if let Origin::BeforeMain(frozen) = origin {
                    let copy = context.copy(frozen.clone())?;
                    (copy.desktop, copy.launcher)
                } else {
                    let desktop = context.empty_desktop()?;
                    let child = context.snapshots.fork_server().map(ForkServer::fork);
                    (
                        desktop,
                        child.map_or_else(|| context.launch(&[]), |child| Ok(child?))?,
                    )
                };
                let started = startup.await_application(context, desktop, launcher)?;
                context.arm(started)?
            }
        };
        let progress = Progress::new(context.options.input, context.settings.timeout);
        Ok(Execution::new(context, started, progress))
    }

    /// The snapshot that has the current document open, if there is one.
    fn frozen_document(&self, context: &Context) -> Option<(Rc<Frozen>, Opening)> {
        match &self.origin {
            Origin::Document(frozen, document, opening) if *document == context.document => {
                Some((frozen.clone(), (**opening).clone()))
            }
            _ => None,
        }
    }

    fn start_with_document<'a>(
        &mut self,
        context: &'a mut Context,
        startup: &mut Startup,
    ) -> Result<Execution<'a>> {
        // Most documents are tried once. One that comes again is worth a snapshot.
        if self.snapshots_documents
            && self.document_runs == 2
            && self.frozen_document(context).is_none()
        {
            // If this one cannot be frozen, its runs are restarts.
            let _ = self.set(context, startup, Reset::Snapshot);
            self.snapshots_documents = true;
        }
        let opened = match self.frozen_document(context) {
            Some((frozen, opening)) => Ok((context.resume(frozen)?, opening)),
            None => open_document(context, startup),
        };
        let mut ending = None;
        let (started, (mut progress, output)) = opened.or_else(|failure| {
            let (launcher, outcome) = failure.ending.ok_or(failure.error)?;
            ending = Some(outcome);
            let started = Started {
                desktop: context.snapshots.connect()?,
                launcher,
                application: context.target_processes().pop().unwrap_or(launcher),
            };
            Result::Ok((started, take_opening(context, startup)))
        })?;
        context.clock.output().restore(&output);
        progress.input = context.options.input;
        let mut execution = Execution::new(context, started, progress);
        if let Some(outcome) = ending {
            execution.end(outcome);
        }
        Ok(execution)
    }
}

/// Starts the application with all coverage on from the beginning.
fn open_document(context: &mut Context, startup: &mut Startup) -> StartResult<(Started, Opening)> {
    let desktop = context.empty_desktop()?;
    context.instruments.coverage().arm_next_launch();
    context.runtime().expect_application();
    let started = startup.launch(context, desktop)?;
    let opening = take_opening(context, startup);
    Ok((context.arm(started)?, opening))
}

fn take_opening(context: &mut Context, startup: &mut Startup) -> Opening {
    let mut progress = Progress::new(context.options.input, context.settings.timeout);
    progress.unreported = startup.take_coverage(context);
    let output = context.clock.output();
    output.drain();
    progress.collect_failures(output, &mut context.instruments);
    (progress, output.take())
}

fn freeze_origin(
    context: &mut Context,
    started: Started,
    allows_checkpoints: bool,
) -> Result<Rc<Frozen>> {
    let living = context.clock.living_processes();
    // A copy of a wrapper would have no child to wait for. The original can just sleep on.
    let wrappers: Vec<_> = process::ancestors(started.application)
        .filter(|one| living.contains(one) && process::awaits_a_child(*one))
        .collect();
    let capture = context.freeze(started, &wrappers)?;
    context
        .snapshots
        .keep_origin(capture, &wrappers, allows_checkpoints)
}

fn keep_fork_server(context: &mut Context, startup: &Startup) -> Result<()> {
    let (server, _) = startup.start_fork_server(context)?;
    // The server is the newest process. Any other must be a wrapper that waits for it.
    let running = context.target_processes();
    let Some((&process, others)) = running.split_last() else {
        return Err(Error::new("its fork server has ended"));
    };
    let is_wrapper = |other: &&_| process::ancestors(process).any(|one| one == **other);
    if let Some(other) = others.iter().find(|other| !is_wrapper(other)) {
        let name = process::name(*other);
        return Err(Error::new(format!(
            "AFL++'s fork server cannot copy {name}"
        )));
    }
    context.runtime().follow_fork_server(process)?;
    context.snapshots.keep_fork_server(server, &running)
}
