//! `pixelfuzz matrix`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::Name;
use pixelfuzz_harness::{CoverageMode, Error, Mode, Result, Settings};

use crate::Status;
use pixelfuzz_analyses::matrix;
use pixelfuzz_analyses::matrix::space::OPTIONS;
use pixelfuzz_analyses::matrix::{
    Application, Breadth, Cache, Crew, Input, Lab, Method, NOT_SHOWING, Reading, Search, Space,
    Subject, Tool,
};
use pixelfuzz_console as console;
use pixelfuzz_launch::modes;
use pixelfuzz_launch::options::{RunOptions, default_settings, parse_name};
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::manifest::ResetOptions;

#[derive(Args)]
#[command(
    after_help = "Example: pixelfuzz matrix space.json -i sources -o out -- analyser @options @@",
    mut_arg("timeout", |flag| flag.help("Real time for one run [default: a minute for a tool]"))
)]
pub struct Arguments {
    /// The options, their levels and their orders, as JSON
    space: PathBuf,
    /// The inputs: each file or subfolder is one; with -g, scripts or a campaign's output folder
    #[arg(short = 'i', value_name = "DIR")]
    inputs: PathBuf,
    /// The output folder; one that has been used before saves its runs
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
    /// Their seed
    #[arg(short = 's', value_name = "SEED", default_value_t = 0)]
    seed: u64,
    /// How many runs are made at once
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024))]
    workers: u16,
    /// How the input of each violation is made smaller
    #[arg(long, value_name = "HOW", default_value = "two-phase")]
    reduce: Method,
    /// The time for that, in all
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
    reading: Reading,
    #[command(flatten)]
    run: RunOptions,
}

impl Arguments {
    fn settings(&self, space: &Space) -> Result<Settings> {
        let has_place = self.command[1..]
            .iter()
            .any(|word| word.to_string_lossy().contains(OPTIONS));
        if space.has_arguments() && !has_place {
            return Err(Error::new("the command has no place for the options")
                .cure("Write @options where their arguments go, as in: -- analyser @options @@"));
        }
        let base = Settings {
            coverage: Some(CoverageMode::None),
            other_commands: [space.all_words()]
                .into_iter()
                .chain(self.reading.reader.clone())
                .collect(),
            ..default_settings(&self.command)
        };
        let settings = self.run.apply_to(modes::switch(
            base,
            if self.gui { Mode::Gui } else { Mode::File },
        ))?;
        modes::require_local(&settings).map(|()| settings)
    }

    fn inputs(&self, settings: &Settings) -> Result<Vec<Input>> {
        let mut inputs =
            matrix::load_inputs(&self.inputs, self.gui.then(|| InputKind::of(settings)))?;
        if let Some(input) = inputs
            .iter()
            .find(|input| input.is_folder() && !settings.names_file())
        {
            return Err(Error::new(format!(
                "{} is a folder, which cannot be standard input",
                input.name.display()
            ))
            .cure("Write @@ where the tool takes its input's path."));
        }
        self.truth
            .iter()
            .try_for_each(|path| matrix::load_truths(path, &mut inputs))?;
        Ok(inputs)
    }

    /// What the first round says of the command, before more time goes into it.
    fn check(&self, search: &Search) -> Result<()> {
        if let Some(mishap) = search.mishaps.first().filter(|_| {
            search.comparisons == 0 && search.mishaps.iter().all(|one| one.failure.kind != "crash")
        }) {
            let cure = match &*mishap.failure.kind {
                "timeout" => "If it is only slow, raise -t.",
                "exit" if !self.gui => {
                    "Check the command and the `args` of its options. \
                     If that status is a good one, name it with --ok-status."
                }
                _ => "Check the command, and the flags that say where its results are.",
            };
            let cause = format!(
                "no two runs can be compared; on {}: {}",
                search.inputs[mishap.input].name.display(),
                mishap.failure.message
            );
            return Err(Error::new(cause)
                .with_output(&mishap.failure.output)
                .cure(cure));
        }
        let truths = || {
            search
                .inputs
                .iter()
                .filter_map(|input| input.truth.as_ref())
                .flatten()
        };
        if search.results.is_empty() {
            console::warning(if search.has_said_more {
                "no run has a result, but the tool prints something: see --results, --regex and --json-path"
            } else {
                "no run has a result"
            });
        } else if let Some(example) = search.results.first().filter(|_| {
            truths().next().is_some() && !truths().any(|one| search.results.contains(one))
        }) {
            console::warning(format_args!(
                "no result is in the truth, whose lines must be exactly like: {example}"
            ));
        }
        for name in self
            .widget
            .iter()
            .filter(|name| search.results.contains(&format!("{name} {NOT_SHOWING}")))
        {
            if !search
                .results
                .iter()
                .any(|result| result.starts_with(&format!("{name} is \"")))
            {
                console::warning(format_args!(
                    "{name} never shows; `pixelfuzz replay --widgets` lists the names"
                ));
            }
        }
        Ok(())
    }
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let space = Space::load(&arguments.space)?;
    let settings = arguments.settings(&space)?;
    let inputs = arguments.inputs(&settings)?;
    let subject = if arguments.gui {
        if arguments.widget.is_empty() {
            console::notice("without --widget, only outcomes are compared");
        }
        Subject::Application(Box::new(Application {
            widgets: arguments.widget.clone(),
            reset_options: arguments.run.reset_options_over(ResetOptions::default()),
            record: OnceLock::new(),
        }))
    } else {
        Subject::Tool(Tool {
            reading: arguments.reading.clone(),
        })
    };
    let folder = matrix::open_folder(&arguments.output)?;
    let lab = Lab::new(space, settings, subject, Cache::open(folder.path())?, stop);
    let (mut crew, mut search) = (
        Crew::new(&lab, arguments.workers.into(), &inputs[0])?,
        Search::new(&lab, &inputs),
    );
    search.around_default(&mut crew)?;
    if !lab.is_stopped() {
        arguments.check(&search)?;
    }
    search.at_random(
        &mut crew,
        arguments.random,
        arguments.seed,
        Duration::from_secs(arguments.seconds.into()),
    )?;
    let reduced = matrix::reduce_all(
        &mut search,
        &mut crew,
        arguments.reduce,
        Duration::from_secs(arguments.reduce_time.into()),
    );
    if lab.is_stopped() && search.violations.is_empty() {
        console::notice("interrupted; the same command goes on");
        return Ok(Status::Interrupted);
    }
    let (lines, has_finding) = matrix::file(&search, &folder)?;
    console::result(lines.join("\n")).and(reduced)?;
    let is_left = |one: &matrix::Violation| {
        !one.is_flaky
            && arguments.reduce != Method::None
            && one
                .reduction
                .as_ref()
                .is_none_or(|reduction| !reduction.is_whole)
    };
    if lab.is_stopped() || search.violations.iter().any(is_left) {
        console::notice("not all is done; the same command goes on");
    }
    Ok(if has_finding {
        Status::Finding
    } else {
        Status::Success
    })
}
