//! `pixelfuzz matrix`: finds results that break the declared orders between configurations.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_analyses::matrix::{
    self, Application, Breadth, Experiment, Extraction, ReductionMethod, Reductions, Space, Target,
    ViolationSearch, WorkerPool,
};
use pixelfuzz_console as console;
use pixelfuzz_harness::case::Name;
use pixelfuzz_harness::{Mode, Result, Settings};
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::{RunOptions, parse_name, settings_without_coverage};

use crate::Status;

#[derive(Args)]
#[command(
    after_help = "Example: pixelfuzz matrix space.json -i sources -o out -- analyser @options @@",
    mut_arg("timeout", |flag| flag.help("Timeout for one run, in real time [default: a minute for a tool]"))
)]
pub struct Arguments {
    /// The options, their levels and their orders, as JSON
    space: PathBuf,
    /// The inputs: each file or subfolder is one; with -g, scripts or a campaign's output folder
    #[arg(short = 'i', value_name = "DIR")]
    inputs: PathBuf,
    /// The output folder; runs that it already has are not made again
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// The true results, one on each line: a file for all inputs, or a folder with one for each
    #[arg(long, value_name = "FILE|DIR")]
    truth: Option<PathBuf>,
    /// After the default configuration, try random ones for this long
    #[arg(short = 'V', value_name = "SECONDS", default_value_t = 0)]
    seconds: u32,
    /// What is changed in each random configuration
    #[arg(long, value_name = "HOW", default_value = "sampled")]
    random: Breadth,
    /// The seed of the random configurations
    #[arg(short = 's', value_name = "SEED", default_value_t = 0)]
    seed: u64,
    /// How many runs are made at once
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    workers: u16,
    /// How the input of each violation is made smaller
    #[arg(long, value_name = "HOW", default_value = "two-phase")]
    reduce: ReductionMethod,
    /// The total time for making inputs smaller
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    reduce_time: u32,
    /// The command is a graphical application, whose results are its outcome and each --widget
    #[arg(short = 'g')]
    gui: bool,
    /// A widget whose text at the end is a result; may be repeated
    #[arg(long, value_name = "NAME", requires = "gui", value_parser = parse_name)]
    widget: Vec<Name>,
    /// The tool, with @options for the configuration's arguments and @@ for the input
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    extraction: Extraction,
    #[command(flatten)]
    run: RunOptions,
}

impl Arguments {
    fn settings(&self, space: &Space) -> Result<Settings> {
        space.check_command(&self.command)?;
        let mut base = settings_without_coverage(&self.command);
        base.other_commands.push(space.all_words());
        base.other_commands.extend(self.extraction.reader.clone());
        let mode = if self.gui { Mode::Gui } else { Mode::File };
        let settings = self.run.apply_to(modes::switch(base, mode))?;
        modes::require_local(&settings).map(|()| settings)
    }

    fn target(&self) -> Target {
        if !self.gui {
            return Target::Tool(self.extraction.clone());
        }
        if self.widget.is_empty() {
            console::notice("without --widget, only outcomes are compared");
        }
        let application = Application::new(
            self.widget.clone(),
            self.run.reset_options().real_by_default(),
        );
        Target::Application(Box::new(application))
    }
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let space = matrix::load_space(&arguments.space)?;
    let settings = arguments.settings(&space)?;
    let mut inputs = matrix::load_inputs(&arguments.inputs, &settings)?;
    if let Some(path) = &arguments.truth {
        matrix::load_truths(path, &mut inputs)?;
    }
    let folder = matrix::open_folder(&arguments.output)?;
    let experiment = Experiment::new(space, settings, arguments.target(), folder.path(), stop)?;
    let mut pool = WorkerPool::new(&experiment, arguments.workers.into(), &inputs[0])?;

    let mut search = ViolationSearch::new(&experiment, &inputs);
    search.around_default(&mut pool)?;
    if !experiment.is_stopped() {
        matrix::diagnose(&search)?;
    }
    let time = Duration::from_secs(arguments.seconds.into());
    search.at_random(&mut pool, arguments.random, arguments.seed, time)?;
    let time = Duration::from_secs(arguments.reduce_time.into());
    let reduced = matrix::reduce_all(&search, &mut pool, arguments.reduce, time);
    if experiment.is_stopped() && !search.has_violations() {
        console::notice("interrupted; run the same command to go on");
        return Ok(Status::Interrupted);
    }

    // The violations are worth writing even if their reduction has failed.
    let none = Reductions::default();
    let (lines, has_finding) =
        matrix::write_output(&search, reduced.as_ref().unwrap_or(&none), &folder)?;
    console::result(lines.join("\n"))?;
    let mut reductions = reduced?.into_values();
    if !reductions.all(|one| one.is_some_and(|one| one.is_finished)) || experiment.is_stopped() {
        console::notice("some work is unfinished; run the same command to go on");
    }
    Ok(Status::finding_if(has_finding))
}
