//! The watch of a run: for what it compares, or for where a typed probe arrives.

use pixelfuzz_instrumentation::watch::{Focus, Observation};

use super::engine::Engine;
use super::session::Session;
use crate::probe::{Arrival, PROBE_MARK};
use crate::sandbox::{HOME, Sandbox};
use crate::{CoverageMode, Result};

/// A run has at most one, and cannot be frozen once it has.
pub enum Watch {
    Checks(Vec<Observation>),
    Sinks,
}

impl Engine {
    /// QEMU does not run code that has changed, nor single steps.
    pub fn can_watch(&self) -> bool {
        self.application.has_runtime && self.settings.coverage != Some(CoverageMode::Qemu)
    }
}

impl Session {
    pub fn watch_checks(&mut self, engine: &mut Engine, focus: &Focus) -> Result<()> {
        if self.watch.is_none() && engine.can_watch() {
            engine.watcher.choose_checks(
                &engine.world.runtime,
                self.application,
                &engine.application.own_files,
                focus,
            )?;
            self.watch = Some(Watch::Checks(Vec::new()));
        }
        Ok(())
    }

    /// Comes before each action, which may type a text.
    pub(super) fn arm_watch(&mut self, engine: &mut Engine, typed: Option<&str>) -> Result<()> {
        if self.watch.is_none()
            && engine.follows_probes
            && engine.can_watch()
            && typed.is_some_and(|text| text.contains(PROBE_MARK))
        {
            engine
                .watcher
                .choose_sinks(&engine.world.runtime, self.application)?;
            self.watch = Some(Watch::Sinks);
        }
        self.read_checks(engine);
        if self.watch.is_some() && self.outcome.is_none() && engine.watcher.arm(self.application) {
            self.attempt(engine, |session, world| {
                world.rest(Some(&mut session.desktop))
            })?;
        }
        Ok(())
    }

    fn read_checks(&mut self, engine: &Engine) {
        if let Some(Watch::Checks(all)) = &mut self.watch {
            all.extend(engine.watcher.take_checks(self.past.actions));
        }
    }

    /// Ends the watch, and returns what it has seen.
    pub(super) fn end_watch(&mut self, engine: &Engine) -> (Vec<Observation>, Vec<Arrival>) {
        self.read_checks(engine);
        match self.watch.take() {
            None => Default::default(),
            Some(Watch::Checks(all)) => (all, Vec::new()),
            Some(Watch::Sinks) => {
                let has_made_file =
                    Sandbox::outside_path(&Sandbox::own_path(HOME).join(PROBE_MARK)).exists();
                let mut statements = engine.watcher.take_statements(&engine.world.runtime);
                statements.dedup();
                let judge = |(sink, statement)| Arrival::judge(sink, statement, has_made_file);
                (Vec::new(), statements.into_iter().map(judge).collect())
            }
        }
    }
}
