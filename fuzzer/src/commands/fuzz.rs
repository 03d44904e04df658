//! `pixelfuzz fuzz`, the default command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_campaign::{Invariant, Limits, Network, Options, Property, Startup, Strategy};
use pixelfuzz_console as console;
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_explore::laws::LawChoice;
use pixelfuzz_explore::words;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{CoverageMode, Error, Mode, Result, Settings, android};
use pixelfuzz_launch::diff::Diff;
use pixelfuzz_launch::options::{RunOptions, default_settings};
use pixelfuzz_launch::{afl_compat, modes};
use pixelfuzz_store::IfUsed;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::known::KnownList;

use crate::Status;
use crate::results::ResultOptions;

const MANY: &str = "Many cores and machines";

#[derive(Args)]
pub struct Arguments {
    /// A folder of seeds, or - to resume the campaign in -o [default: built-in seeds]
    #[arg(short = 'i', value_name = "DIR")]
    input: Option<PathBuf>,
    /// The folder for the findings, the report and the queue
    #[arg(short = 'o', value_name = "DIR", required = true)]
    output: Option<PathBuf>,
    /// Fuzz through the GUI; with DRIVER, your program turns each input's bytes into clicks and keys
    #[arg(short = 'g', value_name = "DRIVER")]
    #[expect(clippy::option_option, reason = "the flag's value is optional")]
    gui: Option<Option<PathBuf>>,
    /// How new test cases are made
    #[arg(long, value_name = "HOW", default_value = "actions")]
    mutate: Strategy,
    /// Words to type or to insert: an AFL++ dictionary as FILE or FILE@LEVEL, or a folder with one word in each file; may be repeated
    #[arg(short = 'x', value_name = "FILE|DIR")]
    dictionaries: Vec<PathBuf>,
    /// A CmpLog build (AFL_LLVM_CMPLOG=1); 0 if the target is one; - turns solving off
    #[arg(short = 'c', value_name = "PROGRAM")]
    #[expect(clippy::doc_markdown, reason = "this is the help text")]
    cmplog: Option<PathBuf>,
    /// Also generate actions from this action set (bunq's XML format); with --mutate random, use only those
    #[arg(long, value_name = "FILE")]
    action_set: Option<PathBuf>,
    /// Maximum size of a mutated input or document
    #[arg(short = 'G', value_name = "BYTES", default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..=1 << 26))]
    most_bytes: u32,
    /// Disable parts of the search, for experiments or troubleshooting
    #[arg(
        long,
        value_name = "PARTS",
        value_delimiter = ',',
        hide_short_help = true
    )]
    without: Vec<Heuristic>,
    /// The random seed; with -E, the campaign is the same however busy the machine is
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
    /// Findings that do not count as new: an ID or a signature on each line
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// One such line from the project's file
    #[arg(long, hide = true, requires = "config")]
    known_from_config: Vec<String>,
    /// Set if -o is that file's, whose campaign goes on with each start
    #[arg(long, hide = true, requires = "config")]
    output_from_config: bool,
    /// A folder that carries the best test cases over from one campaign to the next
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Aim at the lines that a patch changes, or that differ from a Git revision; needs debug information
    #[arg(long, value_name = "FILE|REVISION")]
    diff: Option<OsString>,
    /// The program, or whole command, of the build before the change; findings that it has too are not new
    #[arg(long, value_name = "PROGRAM")]
    base: Option<OsString>,
    /// A script of `expect` lines that must hold after every run
    #[arg(long, value_name = "SCRIPT")]
    invariants: Option<PathBuf>,
    /// A script that must pass from any state in which its `assume` lines hold, or a folder of them; may be repeated
    #[arg(long, value_name = "SCRIPT|DIR")]
    properties: Vec<PathBuf>,
    /// The laws to check of any application [default: leak,undo,reopen]
    #[arg(long, value_name = "LAWS", value_delimiter = ',')]
    laws: Vec<LawChoice>,
    /// The percentage of the time for checking laws [default: less than 15]
    #[arg(long, value_name = "PERCENT", value_parser = value_parser!(u8).range(1..=90))]
    law_share: Option<u8>,
    /// How many workers search at once, each on a core of its own
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024), help_heading = MANY)]
    workers: u16,
    /// Run as the main instance of those that share -o, in the folder NAME there
    #[arg(short = 'M', value_name = "NAME", value_parser = parse_name, help_heading = MANY)]
    main: Option<String>,
    /// Run as a secondary instance, in the folder NAME
    #[arg(short = 'S', value_name = "NAME", value_parser = parse_name, conflicts_with = "main", help_heading = MANY)]
    secondary: Option<String>,
    /// Share the queue with machines that connect here and have the key in PIXELFUZZ_LINK_KEY
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = parse_address, help_heading = MANY)]
    #[expect(clippy::doc_markdown, reason = "it is printed as help")]
    listen: Option<String>,
    /// Share the queue with a campaign that listens there and has the same key; may be repeated
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = parse_address, help_heading = MANY)]
    connect: Vec<String>,
    /// The application and its arguments; @@ stands for the file of an input or a document
    #[arg(last = true, required = true, value_name = "TARGET")]
    target: Vec<OsString>,
    #[command(flatten)]
    results: ResultOptions,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let output = arguments.output.clone().unwrap_or_default();
    let mode = match &arguments.gui {
        None if arguments.run.capabilities().is_local => Mode::File,
        None | Some(None) => Mode::Gui,
        Some(Some(driver)) => modes::driver(driver, &output.join(arguments.name()))?,
    };
    let mut settings = arguments
        .run
        .apply_to(modes::switch(default_settings(&arguments.target), mode))?;
    let options = options(arguments, &settings)?;
    if arguments.diff.is_some() {
        use_located_coverage(&mut settings)?;
    }
    let diff = arguments.diff.as_deref().map(Diff::load).transpose()?;
    let base = arguments
        .base
        .as_ref()
        .map(|base| pixelfuzz_launch::base::settings(base, &settings))
        .transpose()?;
    let files = arguments.results.reserve()?;
    let startup = Startup {
        output: &output,
        name: arguments.name(),
        if_used: arguments.if_used(),
        seeds: arguments.seed_folder(),
        corpus: arguments.corpus.as_deref(),
        diff,
        base,
        cmplog: arguments.cmplog.as_deref(),
        reset_options: arguments.run.reset_options(),
    };
    let findings = pixelfuzz_campaign::run(settings, options, &startup, stop)?;
    if files.are_wanted() {
        files.save(&Contents::read(&output.join(arguments.name())))?;
    }
    Ok(arguments.results.status(&findings))
}

/// Only breakpoints and lines tell where in the code an entry of the map is.
fn use_located_coverage(settings: &mut Settings) -> Result<()> {
    modes::require_local(settings)?;
    match *settings.coverage.get_or_insert(CoverageMode::Lines) {
        CoverageMode::Lines | CoverageMode::Breakpoints => Ok(()),
        other => Err(Error::new(format!("--diff cannot be used with the coverage `{other}`"))
            .cure("Leave that choice out. --diff uses breakpoints, which work on any build with debug information.")),
    }
}

fn warn_of_untypable<'a>(texts: impl Iterator<Item = &'a String>) {
    let untypable: Vec<_> = texts
        .filter(|text| !text.chars().all(android::can_type))
        .collect();
    if let Some(first) = untypable.first() {
        console::warning(format_args!(
            "adb can type only ASCII, so other characters are left out of {}, such as {}",
            console::count(untypable.len(), "text", "texts"),
            quote(&first[..first.floor_char_boundary(40)])
        ));
    }
}

/// Reads the files that the flags name, and refuses flags that do not go together.
fn options(arguments: &Arguments, settings: &Settings) -> Result<Options> {
    let kind = InputKind::of(settings);
    if let Some(flag) = arguments.flag_for_actions().filter(|_| kind.is_bytes()) {
        return Err(modes::only_for_gui(flag));
    }
    if kind == InputKind::WithDocument && arguments.mutate == Strategy::Bytes {
        return Err(Error::new(
            "--mutate bytes cannot be used with a target that opens a document (@@)",
        )
        .cure("Leave it out, or give the target a file's name in place of @@."));
    }
    let (words, tokens) = if kind == InputKind::Actions {
        (words::load(&arguments.dictionaries)?, Vec::new())
    } else {
        let tokens = words::load_tokens(&arguments.dictionaries)?;
        (words::words_among(&tokens), tokens)
    };
    if kind == InputKind::Actions && !words.is_empty() && arguments.mutate != Strategy::Actions {
        console::warning("-x has an effect only with --mutate actions");
    }
    let mut heuristics = match arguments.mutate {
        Strategy::Actions => Heuristics::all_but(&arguments.without),
        Strategy::Bytes | Strategy::Random => Heuristics::WHOLE_CASES,
    };
    if kind == InputKind::WithDocument {
        // They would be lost with each change of the document.
        heuristics.remove(Heuristic::Checkpoints);
    }
    let workers = arguments.workers.into();
    let cores = std::thread::available_parallelism().map_or(usize::MAX, usize::from);
    let action_set = arguments.action_set.as_deref().map(ActionSet::load);
    let action_set = action_set.transpose()?;
    if action_set.is_some() && arguments.mutate == Strategy::Bytes {
        return Err(
            Error::new("--mutate bytes cannot be used with --action-set")
                .cure("Leave one of the two out."),
        );
    }
    if !settings.capabilities().types_any_text {
        let of_set = action_set.iter().flat_map(ActionSet::texts);
        warn_of_untypable(words.iter().chain(of_set));
    }
    if settings.capabilities().is_local && workers > cores {
        console::warning(format_args!(
            "-j {workers} is more than the {} that can be used, so workers slow each other down",
            console::count(cores, "core", "cores")
        ));
    }
    let (invariants, known) = (arguments.invariants.as_deref(), arguments.known.as_deref());
    Ok(Options {
        words,
        tokens,
        action_set: action_set.map(Arc::new),
        most_bytes: arguments.most_bytes as usize,
        invariants: invariants.map_or(Ok(Vec::new()), Invariant::load)?,
        properties: Property::load_all(&arguments.properties)?,
        laws: match &arguments.laws[..] {
            [] => LawChoice::USUAL.into(),
            chosen => chosen.into(),
        },
        law_share: arguments.law_share,
        known: known.map_or_else(
            || Ok(KnownList::of_lines(&arguments.known_from_config)),
            KnownList::load,
        )?,
        heuristics,
        strategy: arguments.mutate,
        random_seed: arguments.seed.unwrap_or_else(|| fastrand::u64(..)),
        is_repeatable: arguments.seed.is_some() && arguments.runs.is_some(),
        limits: arguments.limits()?,
        workers,
        is_main: arguments.main.is_some(),
        network: Network::new(arguments.listen.as_deref(), &arguments.connect)?,
    })
}

impl Arguments {
    /// The name of the campaign's folder.
    fn name(&self) -> &str {
        let given = self.main.as_deref().or(self.secondary.as_deref());
        given.unwrap_or("default")
    }

    fn seed_folder(&self) -> Option<&Path> {
        self.input.as_deref().filter(|folder| *folder != "-")
    }

    fn if_used(&self) -> IfUsed {
        if self.input.is_some() && self.seed_folder().is_none() {
            IfUsed::Expect
        } else if self.output_from_config || afl_compat::is_set("AFL_AUTORESUME") {
            IfUsed::Resume
        } else {
            IfUsed::Refuse
        }
    }

    fn limits(&self) -> Result<Limits> {
        let without_find = afl_compat::number("AFL_EXIT_ON_TIME", "a number of seconds")?;
        Ok(Limits {
            time: self.seconds.map(Duration::from_secs),
            time_without_find: without_find
                .filter(|seconds| *seconds > 0)
                .map(Duration::from_secs),
            runs: self.runs,
            until_crash: self.until_crash || afl_compat::is_set("AFL_BENCH_UNTIL_CRASH"),
        })
    }

    /// One of the flags that are only for pixelfuzz's own actions, if any is given.
    fn flag_for_actions(&self) -> Option<&'static str> {
        let disables_more = self.without.iter().any(|part| *part != Heuristic::Solving);
        modes::first_given(&[
            (self.mutate != Strategy::Actions, "--mutate"),
            (disables_more, "--without"),
            (self.invariants.is_some(), "--invariants"),
            (!self.properties.is_empty(), "--properties"),
            (!self.laws.is_empty(), "--laws"),
            (self.law_share.is_some(), "--law-share"),
            (self.action_set.is_some(), "--action-set"),
        ])
    }
}

fn parse_name(text: &str) -> std::result::Result<String, String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if (1..=50).contains(&text.len()) && text.bytes().all(is_plain) {
        return Ok(text.into());
    }
    Err("give up to 50 letters, digits, `_` and `-`".into())
}

fn parse_address(text: &str) -> std::result::Result<String, String> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => Ok(text.into()),
        _ => Err("give an address and a port, as in 10.0.0.1:7070".into()),
    }
}
