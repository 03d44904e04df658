//! `pixelfuzz fuzz`, the default command.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::Args;
use pixelfuzz_harness::{CoverageMode, Device, Error, Result, Settings};

use crate::campaign::{self, Folder, Plan, invariants};
use crate::findings::Known;
use crate::heuristics::{Heuristic, Heuristics};
use crate::mutators::Strategy;
use crate::options::{RunOptions, default_settings};
use crate::record::Record;
use crate::target::{self, Wishes};
use crate::{Status, console, words};

#[derive(Args)]
pub struct Arguments {
    /// A folder of seeds: scripts or any other files [default: built-in starters]
    #[arg(short = 'i', value_name = "DIR")]
    input: Option<PathBuf>,
    /// The folder for the findings, the report and the queue
    #[arg(short = 'o', value_name = "DIR", required = true)]
    output: Option<PathBuf>,
    /// GUI mode: test cases are clicks and keys
    #[arg(short = 'g')]
    gui: bool,
    /// How new test cases are made
    #[arg(long, value_name = "HOW", default_value = "actions")]
    mutate: Strategy,
    /// Words to type: an AFL++ dictionary as FILE or FILE@LEVEL, or a folder with one word in each file; may be repeated
    #[arg(short = 'x', value_name = "FILE|DIR")]
    dictionaries: Vec<PathBuf>,
    /// Switch off parts of the search, to measure or to rule them out
    #[arg(
        long,
        value_name = "PARTS",
        value_delimiter = ',',
        hide_short_help = true
    )]
    without: Vec<Heuristic>,
    /// The seed of the random generator
    #[arg(short = 's', value_name = "SEED")]
    seed: Option<u64>,
    /// Stop after this many seconds
    #[arg(short = 'V', value_name = "SECONDS")]
    seconds: Option<u64>,
    /// Stop after this many runs
    #[arg(short = 'E', value_name = "RUNS")]
    runs: Option<u64>,
    /// Stop once the first crash is saved
    #[arg(long)]
    until_crash: bool,
    /// Exit with 1 if there is a finding
    #[arg(long)]
    fail_on_finding: bool,
    /// Findings that --fail-on-finding ignores: an ID or a signature on each line
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// A script of `expect` lines that must hold after every run
    #[arg(long, value_name = "SCRIPT")]
    invariants: Option<PathBuf>,
    /// The application and its arguments
    #[arg(last = true, required = true, value_name = "TARGET")]
    target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if !arguments.gui {
        return Err(
            Error::new("this version of pixelfuzz fuzzes only through the GUI")
                .cure("Add -g before `--`."),
        );
    }
    let settings = arguments
        .run
        .apply_to(default_settings(&arguments.target))?;
    let seeds = campaign::seeds(arguments.input.as_deref(), arguments.mutate)?;
    let words = words::load(&arguments.dictionaries)?;
    let invariants = arguments
        .invariants
        .as_deref()
        .map(invariants::load)
        .transpose()?
        .unwrap_or_default();
    let known = arguments
        .known
        .as_deref()
        .map(Known::load)
        .transpose()?
        .unwrap_or_default();
    let mut heuristics = match arguments.mutate {
        Strategy::Actions => Heuristics::all_but(&arguments.without),
        Strategy::Bytes | Strategy::Random => Heuristics::WHOLE_CASES,
    };
    if !words.is_empty() && arguments.mutate != Strategy::Actions {
        console::warning("-x has an effect only with --mutate actions");
    }
    let folder = Folder::create(&arguments.output.clone().unwrap_or_default())?;

    let mut device = target::open(&settings, stop)?;
    let startup = device.startup_coverage()?;
    let (reset, frames) = target::check(
        &mut device,
        arguments.run.wishes_over(Wishes::default()),
        &mut heuristics,
        stop,
    )?;
    if arguments.mutate == Strategy::Actions
        && device.description().coverage == CoverageMode::None
        && !heuristics.has(Heuristic::Screens)
    {
        console::warning("with neither coverage nor screens, nothing guides the search");
    }
    invariants::check_at_start(&mut device, &invariants)?;
    let record = Record::new(&settings, device.description(), reset, frames);

    let plan = Plan {
        seeds,
        startup,
        words,
        invariants,
        known,
        heuristics,
        settings: Settings {
            network: settings.network,
            ..record.settings()
        },
        strategy: arguments.mutate,
        random_seed: arguments.seed.unwrap_or_else(libafl_bolts::current_nanos),
        time_limit: arguments.seconds.map(Duration::from_secs),
        run_limit: arguments.runs,
        until_crash: arguments.until_crash,
    };
    let open = |settings| target::open_quietly(settings, stop);
    let has_finding = campaign::run(&mut device, folder, &record, &plan, &open, stop)?;
    Ok(if has_finding && arguments.fail_on_finding {
        Status::Finding
    } else {
        Status::Success
    })
}
