//! The entry points of file mode.

use std::time::Duration;

use super::batch::Batches;
use super::executor::Executor;
use super::launcher::Launcher;
use crate::case::{Action, Document};
use crate::engine::{Engine, RunOptions};
use crate::instruments::Instruments;
use crate::sandbox::Sandbox;
use crate::screen::Screen;
use crate::target::Target;
use crate::{
    BatchResult, Description, Error, Focus, Reset, Result, Run, RunResult, Screenshot, Settings,
    Step,
};

pub struct FileEngine {
    executor: Executor,
    batches: Batches,
}

impl FileEngine {
    pub fn new(
        settings: Settings,
        sandbox: Sandbox,
        target: Target,
        instruments: Instruments,
    ) -> Result<Self> {
        let runtime = instruments.runtime().clone();
        if settings.crash_code.is_some() {
            runtime.sample_exits();
        }
        let launcher = Launcher::new(settings.clone(), sandbox, target, runtime)?;
        Ok(Self {
            executor: Executor::new(settings, launcher, instruments),
            batches: Batches::default(),
        })
    }
}

impl Engine for FileEngine {
    fn discover(&mut self, _: Document) -> Result<Option<Description>> {
        self.executor.discover().map(Some)
    }

    fn set_reset(&mut self, reset: Reset) -> Result<()> {
        self.executor.set_reset(reset)
    }

    fn start(&mut self, options: RunOptions, input: Document) -> Result<Box<dyn Run + '_>> {
        self.executor.set_hang_timeout(options.hang_timeout);
        Ok(Box::new(FileRun(&mut self.executor, input, None)))
    }

    fn run_batch(&mut self, inputs: &[Document], quick: Duration) -> Result<BatchResult> {
        self.executor.set_hang_timeout(None);
        self.batches.run_batch(&mut self.executor, inputs, quick)
    }
}

/// An input, and what is to be watched. Nothing runs until the run is finished.
struct FileRun<'a>(&'a mut Executor, Document, Option<Focus>);

fn no_screen<T>() -> Result<T> {
    Err(
        Error::new("in file mode there is no screen, and no run that waits")
            .cure("Leave out --watch, --screenshots, --widgets and --gdb."),
    )
}

impl Run for FileRun<'_> {
    fn opening(&mut self) -> Result<Step> {
        Ok(Step::default())
    }

    fn step(&mut self, _: &Action) -> Result<Step> {
        Ok(Step::default())
    }

    fn settle(&mut self) -> Result<Step> {
        Ok(Step::default())
    }

    fn screen(&mut self) -> Result<Screen> {
        no_screen()
    }

    fn watch(&mut self, focus: &Focus) -> Result<()> {
        self.2 = Some(focus.clone());
        Ok(())
    }

    fn screenshot(&mut self) -> Result<Screenshot> {
        no_screen()
    }

    fn process(&mut self) -> Result<i32> {
        no_screen()
    }

    fn finish(self: Box<Self>) -> Result<RunResult> {
        match *self {
            Self(executor, input, Some(focus)) => executor.watch(&input.bytes, &focus),
            Self(executor, input, None) => executor.run(&input.bytes),
        }
    }
}
