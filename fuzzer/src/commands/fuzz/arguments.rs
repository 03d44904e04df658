//! The flags of a campaign.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_harness::Result;

use pixelfuzz_campaign::Limits;
use pixelfuzz_campaign::mutators::Strategy;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_launch::afl_compat;
use pixelfuzz_launch::options::RunOptions;
use pixelfuzz_store::IfUsed;

const MANY: &str = "Many cores and machines";

#[derive(Args)]
pub struct Arguments {
    /// A folder of seeds, or - to resume the campaign in -o [default: built-in seeds]
    #[arg(short = 'i', value_name = "DIR")]
    pub input: Option<PathBuf>,
    /// The folder for the findings, the report and the queue
    #[arg(short = 'o', value_name = "DIR", required = true)]
    pub output: Option<PathBuf>,
    /// Fuzz through the GUI: with clicks and keys, or with the bytes that a driver of yours makes those of
    #[arg(short = 'g', value_name = "DRIVER")]
    #[expect(clippy::option_option, reason = "the flag's value is optional")]
    pub gui: Option<Option<PathBuf>>,
    /// How new test cases are made
    #[arg(long, value_name = "HOW", default_value = "actions")]
    pub mutate: Strategy,
    /// Words to type or to insert: an AFL++ dictionary as FILE or FILE@LEVEL, or a folder with one word in each file; may be repeated
    #[arg(short = 'x', value_name = "FILE|DIR")]
    pub dictionaries: Vec<PathBuf>,
    /// A build with AFL_LLVM_CMPLOG=1 to watch comparisons in; 0 if the target is one, or - to solve none
    #[arg(short = 'c', value_name = "PROGRAM")]
    #[expect(clippy::doc_markdown, reason = "this is the help text")]
    pub cmplog: Option<PathBuf>,
    /// Also do what this action set says, in the XML of bunq's fuzzer; with --mutate random, do only that
    #[arg(long, value_name = "FILE")]
    pub action_set: Option<PathBuf>,
    /// The most bytes of a mutated input or document
    #[arg(short = 'G', value_name = "BYTES", default_value_t = 1 << 20, value_parser = value_parser!(u32).range(1..=1 << 26))]
    pub most_bytes: u32,
    /// Switch off parts of the search, to measure or to rule them out
    #[arg(
        long,
        value_name = "PARTS",
        value_delimiter = ',',
        hide_short_help = true
    )]
    pub without: Vec<Heuristic>,
    /// The seed of the random generator
    #[arg(short = 's', value_name = "SEED")]
    pub seed: Option<u64>,
    /// Stop after this many seconds
    #[arg(short = 'V', value_name = "SECONDS")]
    pub seconds: Option<u64>,
    /// Stop after this many runs
    #[arg(short = 'E', value_name = "RUNS")]
    pub runs: Option<u64>,
    /// Stop once the first crash is saved
    #[arg(long)]
    pub until_crash: bool,
    /// Exit with 1 if there is a finding
    #[arg(long)]
    pub fail_on_finding: bool,
    /// Findings that --fail-on-finding ignores: an ID or a signature on each line
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// A script of `expect` lines that must hold after every run
    #[arg(long, value_name = "SCRIPT")]
    pub invariants: Option<PathBuf>,
    /// How many workers search at once, each on a core of its own
    #[arg(short = 'j', value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1024), help_heading = MANY)]
    pub workers: u16,
    /// Run as the main instance of those that share -o, in a folder of this name
    #[arg(short = 'M', value_name = "NAME", value_parser = parse_name, help_heading = MANY)]
    pub main: Option<String>,
    /// Run as another of them
    #[arg(short = 'S', value_name = "NAME", value_parser = parse_name, conflicts_with = "main", help_heading = MANY)]
    pub secondary: Option<String>,
    /// Share the queue with machines that connect here and have the key in PIXELFUZZ_LINK_KEY
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = parse_address, help_heading = MANY)]
    #[expect(clippy::doc_markdown, reason = "it is printed as help")]
    pub listen: Option<String>,
    /// Share the queue with a campaign that listens there and has the same key; may be repeated
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = parse_address, help_heading = MANY)]
    pub connect: Vec<String>,
    /// The application and its arguments; @@ stands for the file of an input or a document
    #[arg(last = true, required = true, value_name = "TARGET")]
    pub target: Vec<OsString>,
    #[command(flatten)]
    pub run: RunOptions,
}

impl Arguments {
    /// That of its folder.
    pub fn name(&self) -> &str {
        self.main
            .as_deref()
            .or(self.secondary.as_deref())
            .unwrap_or("default")
    }

    pub fn seed_folder(&self) -> Option<&std::path::Path> {
        self.input.as_deref().filter(|folder| *folder != "-")
    }

    pub fn if_used(&self) -> IfUsed {
        if self.input.is_some() && self.seed_folder().is_none() {
            IfUsed::Expect
        } else if afl_compat::is_set("AFL_AUTORESUME") {
            IfUsed::Resume
        } else {
            IfUsed::Refuse
        }
    }

    pub fn limits(&self) -> Result<Limits> {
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
    pub fn flag_for_actions(&self) -> Option<&'static str> {
        let flags = [
            (self.mutate != Strategy::Actions, "--mutate"),
            (
                self.without.iter().any(|part| *part != Heuristic::Solving),
                "--without",
            ),
            (self.invariants.is_some(), "--invariants"),
            (self.action_set.is_some(), "--action-set"),
        ];
        flags
            .into_iter()
            .find(|(is_given, _)| *is_given)
            .map(|(_, flag)| flag)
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
