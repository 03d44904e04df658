//! Logging what a run compares, or which sinks a typed probe reaches.

use super::execution::Execution;
use crate::probe::{Arrival, PROBE_MARK};
use crate::sandbox::paths::{HOME, outside_path, own_path};
use crate::{Focus, Observation, Result};

/// What a run logs. It can log only one thing, and cannot be frozen once it does.
pub enum Watch {
    Nothing,
    Checks(Vec<Observation>),
    Sinks,
}

impl Watch {
    fn can_start(&self, execution: &Execution) -> bool {
        matches!(self, Self::Nothing) && execution.context.instruments.can_watch()
    }

    pub fn start_checks(&mut self, execution: &mut Execution, focus: &Focus) -> Result<()> {
        if self.can_start(execution) {
            let application = execution.application();
            execution
                .context
                .instruments
                .watch_checks(application, focus)?;
            *self = Self::Checks(Vec::new());
        }
        Ok(())
    }

    /// Arms the watch for the next action, which types this text if any.
    pub fn before_action(&mut self, execution: &mut Execution, typed: Option<&str>) -> Result<()> {
        let application = execution.application();
        if self.can_start(execution)
            && execution.context.options.follows_probes
            && typed.is_some_and(|text| text.contains(PROBE_MARK))
        {
            execution.context.instruments.watch_sinks(application)?;
            *self = Self::Sinks;
        }
        self.read_checks(execution);
        let is_on = !matches!(self, Self::Nothing) && !execution.is_over();
        if is_on && execution.context.instruments.watcher().arm(application) {
            execution.await_idle()?;
        }
        Ok(())
    }

    fn read_checks(&mut self, execution: &Execution) {
        if let Self::Checks(all) = self {
            let watcher = execution.context.instruments.watcher();
            all.extend(watcher.take_checks(execution.progress.actions));
        }
    }

    /// Returns what has been logged.
    pub fn finish(mut self, execution: &Execution) -> (Vec<Observation>, Vec<Arrival>) {
        self.read_checks(execution);
        match self {
            Self::Nothing => Default::default(),
            Self::Checks(all) => (all, Vec::new()),
            Self::Sinks => {
                let has_made_file = outside_path(&own_path(HOME).join(PROBE_MARK)).exists();
                let watcher = execution.context.instruments.watcher();
                let mut statements = watcher.take_statements(execution.context.runtime());
                statements.dedup();
                let judge = |(sink, statement)| Arrival::judge(sink, statement, has_made_file);
                (Vec::new(), statements.into_iter().map(judge).collect())
            }
        }
    }
}
