//! `pixelfuzz compare`: the shortest script after which two builds show different screens.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_harness::{CoverageMode, Error, Mode, Result, printable};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::{base, target};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::user_file;
use pixelfuzz_triage::Builds;

use crate::Status;

/// So many of the shortest differing test cases are minimised.
const MOST_MINIMISED: usize = 3;

#[derive(Args)]
pub struct Arguments {
    /// Scripts, folders of them, or a campaign's output folder
    #[arg(required = true, value_name = "CASES")]
    paths: Vec<PathBuf>,
    /// The program, or whole command, of the other build
    #[arg(long, value_name = "PROGRAM")]
    base: OsString,
    /// A new or empty folder for the script and both pictures
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    options: TargetOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let cases = arguments.options.load(&arguments.paths, &["queue"])?;
    let first = cases.first().ok_or_else(|| {
        Error::new("there is no test case to run").cure("Give a folder of scripts.")
    })?;
    let (settings, _) = arguments.options.settings(first)?;
    if settings.mode != Mode::Gui {
        return Err(
            Error::new("only the screens after pixelfuzz's own actions can be compared")
                .cure("Give scripts, without a driver or --file-mode."),
        );
    }
    let mut of_base = base::settings(&arguments.base, &settings)?;
    user_file::create_empty_folder(&arguments.output)?;
    let coverage = of_base.coverage.filter(|mode| *mode == CoverageMode::None);
    let (mut device, reset_options) = arguments.options.open(first, coverage, stop)?;
    target::install(&mut of_base, 1)?;
    let mut other = target::open_quietly(of_base, first.case.document.as_ref(), stop)?;
    target::choose_reset_for(cases.len(), &mut *device, reset_options, stop)?;
    target::choose_reset_for(cases.len(), &mut *other, reset_options, stop)?;
    let mut builds = Builds::new(&mut *other, &mut *device, Redactor::of(&settings));

    let (progress, mut differing) = (ProgressBar::new("comparing", cases.len()), Vec::new());
    for one in &cases {
        differing.extend(builds.differing_start(&one.case)?);
        progress.advance();
    }
    drop(progress);
    differing.sort_by_key(|case| case.actions.len());
    let (progress, mut differences) = (ProgressBar::spinner("minimising"), Vec::new());
    for case in &differing {
        if differences.len() < MOST_MINIMISED {
            differences.extend(builds.minimize(case.clone())?);
        }
    }
    drop(progress);
    let all = count(cases.len(), "test case", "test cases");
    let Some(shortest) = differences
        .into_iter()
        .min_by_key(|one| one.case.actions.len())
    else {
        if !differing.is_empty() {
            return Err(Error::new(format!(
                "{} of {all} give different screens even on one build, and the others agree",
                differing.len()
            ))
            .cure("Leave out those that show the time, a process ID or random numbers."));
        }
        return console::result(format!("Both builds show the same screens in {all}."))
            .map(|_| Status::Success);
    };
    let [base_picture, picture] = shortest.pictures;
    for (name, bytes) in [
        ("difference.pf", shortest.case.to_bytes()),
        ("base.png", base_picture),
        ("target.png", picture),
    ] {
        user_file::write(&arguments.output.join(name), bytes)?;
    }
    let steps = count(shortest.case.actions.len(), "action", "actions");
    let mut lines = vec![format!(
        "The screens differ in {} of {all}. The shortest script has {steps}:",
        differing.len()
    )];
    lines.extend(
        shortest
            .case
            .actions
            .iter()
            .map(|action| format!("    {}", action.brief())),
    );
    lines.extend(shortest.lines.iter().map(|line| printable(line)));
    lines.push(format!(
        "It is in {}, with both pictures.",
        printable(&arguments.output.to_string_lossy())
    ));
    console::result(lines.join("\n")).map(|_| Status::Finding)
}
