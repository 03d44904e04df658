//! `pixelfuzz coverage`: tells which functions and lines test cases reach.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_analyses::corpus;
use pixelfuzz_console::{self as console, ProgressBar};
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_harness::{CoverageMode, Error, Result, Symbols, functions_of};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::target;
use pixelfuzz_report::lcov::{Tracefile, inlined_functions};
use pixelfuzz_report::reach::Reach;
use pixelfuzz_store::user_file;

use crate::Status;

#[derive(Args)]
pub struct Arguments {
    /// Test cases, folders of them, or a campaign's output folder
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Also write the lines and functions to this file, for genhtml; needs debug information
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// How many of the largest functions that were never reached to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    missed: usize,
    #[command(flatten)]
    options: TargetOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let options = &arguments.options;
    let cases = options.load(&arguments.paths, &["queue", "crashes"])?;
    let first = cases.first().ok_or_else(|| {
        Error::new("the campaign has saved no test case there")
            .cure("Give its whole output folder.")
    })?;
    // Only breakpoints and lines tell where in the code an entry of the map is.
    let (mut device, reset_options) = options.open(first, Some(CoverageMode::Lines), stop)?;
    let progress = ProgressBar::spinner("reading symbols");
    let modules = device.description().covered_files.clone();
    let (functions, mut symbols) = (functions_of(&modules)?, Symbols::default());
    let mut reaches = |counts: &[usize]| -> Vec<_> {
        let pairs = modules.iter().zip(&functions);
        pairs
            .map(|(module, all)| Reach::new(module, all, counts, &mut symbols))
            .collect()
    };
    if let Some(path) = &arguments.lcov {
        if !reaches(&[]).iter().any(Reach::has_lines) {
            let cause = format!(
                "--lcov needs debug information, and {} has none",
                modules.join(", ")
            );
            return Err(Error::new(cause)
                .cure("Build it with -g or install its -dbgsym package, or leave --lcov out."));
        }
        user_file::write(path, "")?;
    }

    drop(progress);
    let startup = device.startup_coverage()?;
    let heuristics = &mut Heuristics::only(Heuristic::Checkpoints);
    target::choose_reset_with(heuristics, cases.len(), &mut *device, reset_options, stop)?;
    let (mut counts, mut done) = (vec![0; device.description().map_size], 0);
    let progress = ProgressBar::new("replaying", cases.len());
    let all = cases.iter().map(|one| &one.case).collect();
    let replayed = corpus::run_all(
        &mut *device,
        all,
        heuristics.has(Heuristic::Checkpoints),
        &mut |mut coverage| {
            // The application's startup counts for each of them.
            coverage.add(&startup);
            for (index, _) in coverage.0 {
                counts[index as usize] += 1;
            }
            done += 1;
            progress.advance();
        },
    );
    drop(progress);
    if replayed.is_err() && done > 0 {
        console::warning(format_args!(
            "this is the coverage of only {done} of {} test cases",
            cases.len()
        ));
    } else {
        replayed.clone()?;
    }
    let _progress = ProgressBar::spinner("looking up functions and lines");
    let reaches = reaches(&counts);
    if let Some(path) = &arguments.lcov {
        let mut tracefile = Tracefile::default();
        for ((reach, module), functions) in reaches.iter().zip(&modules).zip(&functions) {
            let inlined = inlined_functions(module, functions, &counts, &mut symbols);
            tracefile.add(reach, inlined);
        }
        user_file::write(path, tracefile.to_string())?;
    }
    for reach in &Reach::join_source_files(reaches) {
        console::result(reach)?;
        let missed: Vec<_> = reach.never_reached().take(arguments.missed).collect();
        if !missed.is_empty() {
            console::result("The largest functions that were never reached:")?;
            console::result(missed.join("\n"))?;
        }
    }
    replayed.map(|()| Status::Success)
}
