//! `pixelfuzz solve`: prints the constraints of a test case, or solves those of a program in the IR or in JavaScript.

mod javascript;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_analyses::solving::{self, program};
use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_harness::case::{TestCase, read_bytes};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_models::ir::{self, Environment, Form, Limits};
use pixelfuzz_models::solve::{Answer, solve};
use pixelfuzz_store::manifest::Manifest;

use crate::Status;
use crate::signals::stop_flag;

/// Each constraint nests the printed program one level deeper, and the IR allows 256 levels.
const MOST_CONSTRAINTS: usize = 200;
const DEFAULT_STEPS: u64 = 200_000_000;
const DEFAULT_SECONDS: u32 = 60;

#[derive(Args)]
pub struct Arguments {
    /// JavaScript, a program in the constraint language, or a test case
    file: PathBuf,
    /// Maximum number of paths to explore
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=100_000))]
    paths: u32,
    /// Maximum number of symbolic conditions on one path, which bounds its loops
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=1000))]
    branches: u32,
    /// Maximum number of steps on one path through JavaScript [default: 200000000]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(100_000..))]
    steps: Option<u64>,
    /// Stop exploring JavaScript after this many seconds [default: 60]
    #[arg(short = 'V', value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// Print one object for each path, or for each constraint of a test case
    #[arg(long)]
    json: bool,
    /// Print the program in its canonical form, and do not run it
    #[arg(long, conflicts_with_all = ["json", "paths", "branches", "target"])]
    canonical: bool,
    #[command(flatten)]
    options: TargetOptions,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let file = &arguments.file;
    let is_in_campaign =
        |path: PathBuf| Manifest::of_file(&path).is_ok_and(|found| found.is_some());
    let is_test_case = !arguments.options.target.is_empty()
        || file.is_dir()
        || read_bytes(file).is_ok_and(|bytes| TestCase::is_script(file, &bytes))
        || file.canonicalize().is_ok_and(is_in_campaign);
    if !is_test_case && javascript::is_javascript(file) {
        solve_javascript(arguments)
    } else if arguments.steps.is_some() || arguments.seconds.is_some() {
        Err(Error::new("--steps and -V are only for JavaScript")
            .cure("Leave them out, or give a file that ends in .js."))
    } else if is_test_case {
        print_constraints(arguments)
    } else {
        solve_program(arguments)
    }
}

fn solve_javascript(arguments: &Arguments) -> Result<Status> {
    if arguments.canonical {
        return Err(Error::new("JavaScript has no canonical form").cure("Leave out --canonical."));
    }
    let limits = pixelfuzz_javascript::Limits {
        paths: arguments.paths as usize,
        branches: arguments.branches as usize,
        steps: arguments.steps.unwrap_or(DEFAULT_STEPS),
        time: Duration::from_secs(arguments.seconds.unwrap_or(DEFAULT_SECONDS).into()),
    };
    javascript::solve(&arguments.file, limits, arguments.json).map(|()| Status::Success)
}

fn print_constraints(arguments: &Arguments) -> Result<Status> {
    let loaded = arguments.options.read(arguments.file.clone())?;
    let (branches, description) =
        solving::constraints_of(&loaded, &arguments.options, stop_flag())?;
    if arguments.json {
        for branch in &branches {
            console::result(solving::as_json(branch, &description))?;
        }
        return Ok(Status::Success);
    }
    if branches.len() > MOST_CONSTRAINTS {
        console::warning(format_args!(
            "only the last {MOST_CONSTRAINTS} constraints are shown; --json has all"
        ));
    }
    let shown = &branches[branches.len().saturating_sub(MOST_CONSTRAINTS)..];
    console::result(solving::as_program(shown, &loaded.case, &description))?;
    Ok(Status::Success)
}

fn solve_program(arguments: &Arguments) -> Result<Status> {
    let forms = program::load(&arguments.file)?;
    if arguments.canonical {
        let lines: Vec<_> = forms.iter().map(Form::to_string).collect();
        return console::result(lines.join("\n")).map(|_| Status::Success);
    }
    let limits = Limits {
        paths: arguments.paths as usize,
        branches: arguments.branches as usize,
    };
    let exploring = ProgressBar::spinner("exploring paths");
    let found = ir::explore(&forms, &Environment::default(), limits);
    drop(exploring);
    let progress = ProgressBar::new("solving paths", found.paths.len());
    let (mut shown, mut solved) = (0, 0);
    for path in &found.paths {
        let answer = solve(&path.constraints, &path.inputs);
        progress.advance();
        if answer == Answer::Impossible {
            continue;
        }
        (shown, solved) = (shown + 1, solved + usize::from(answer != Answer::Unknown));
        let text = if arguments.json {
            program::as_json(path, &answer).to_string()
        } else {
            program::as_text(shown, path, &answer)
        };
        if !console::result(text)? {
            return Ok(Status::Success);
        }
    }
    let pruned = count(
        found.pruned + found.paths.len() - shown,
        "impossible branch",
        "impossible branches",
    );
    console::notice(format_args!(
        "{}, {solved} with an input, and {pruned}",
        count(shown, "path", "paths")
    ));
    if found.has_more {
        console::warning("there are more paths; raise --paths to see them");
    }
    Ok(Status::Success)
}
