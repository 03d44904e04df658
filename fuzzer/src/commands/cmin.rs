//! `pixelfuzz cmin`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{CoverageMode, Device, Error, Result, RunResult};
use pixelfuzz_models::cover;

use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_explore::StateAbstraction;
use pixelfuzz_launch::cases;
use pixelfuzz_launch::cases::{LoadedCase, TargetOptions};
use pixelfuzz_launch::target;
use pixelfuzz_triage::Classifier;

#[derive(Args)]
pub struct Arguments {
    /// A folder of test cases, or a campaign's output folder
    #[arg(short = 'i', value_name = "DIR")]
    input: PathBuf,
    /// A new or empty folder for those that are kept
    #[arg(short = 'o', value_name = "DIR")]
    output: PathBuf,
    /// Keep the shortest case for each crash and hang, and no others
    #[arg(short = 'C')]
    crashes: bool,
    #[command(flatten)]
    options: TargetOptions,
}

/// A reason to keep a case.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    /// An entry of the map, and for bare bytes also the class of its count.
    Code(u32, u8),
    Screen(u16),
    Bug(String),
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if let Some(path) = arguments.options.case_after_gui_flag() {
        return Err(
            Error::new(format!("-g {}: it is no driver", path.display()))
                .cure("Give a .py file or an executable one, or leave -g out."),
        );
    }
    let parts: &[_] = if arguments.crashes {
        &["crashes", "hangs"]
    } else {
        &["queue"]
    };
    let mut cases = cases::load(&arguments.input, parts, &arguments.options)?;
    cases.sort_by_cached_key(|one| (one.case.actions.len(), one.case.to_bytes().len()));
    prepare(&arguments.output)?;
    let features = if cases.is_empty() {
        Vec::new()
    } else {
        arguments.measure(&cases, stop)?
    };
    let chosen = cover::choose(&features);
    for position in &chosen {
        copy(&cases[*position].file, &arguments.output)?;
    }
    console::result(format_args!(
        "Kept {} of {}.",
        chosen.len(),
        count(cases.len(), "test case", "test cases")
    ))?;
    Ok(Status::Success)
}

impl Arguments {
    fn measure(&self, cases: &[LoadedCase], stop: &Arc<AtomicBool>) -> Result<Vec<Vec<Feature>>> {
        let (mut device, reset_options) = self.options.open(&cases[0], stop)?;
        target::choose_reset_for(cases.len(), &mut *device, reset_options, stop)?;
        if device.description().coverage == CoverageMode::None && !self.crashes {
            console::warning("without coverage, only screens tell test cases apart");
        }
        let (mut classifier, mut atlas) = (
            Classifier::new(device.description()),
            StateAbstraction::default(),
        );
        let (mut all, progress_bar, mut left_out) =
            (Vec::new(), ProgressBar::spinner("replaying"), 0);
        for one in cases {
            progress_bar.set_status(format_args!("{} of {} have run", all.len(), cases.len()));
            let (report, mut features) = run_with_screens(&mut *device, &one.case, &mut atlas)?;
            let counts_matter = one.case.input().is_some();
            let buckets = report.coverage.clone().in_buckets().0.into_iter();
            features.extend(buckets.map(|(index, bucket)| {
                Feature::Code(index, if counts_matter { bucket } else { 0 })
            }));
            if report.outcome.is_crash_or_hang() != self.crashes {
                left_out += 1;
                features.clear();
            } else if self.crashes {
                features = Vec::from_iter(
                    classifier
                        .classify_ending(&report)
                        .map(|bug| Feature::Bug(bug.id())),
                );
            }
            all.push(features);
        }
        let which = if self.crashes {
            "neither crash nor hang"
        } else {
            "crash or hang; -C keeps those"
        };
        if left_out > 0 {
            console::notice(format_args!("left out {left_out} that {which}"));
        }
        Ok(all)
    }
}

fn run_with_screens(
    device: &mut dyn Device,
    case: &TestCase,
    atlas: &mut StateAbstraction,
) -> Result<(RunResult, Vec<Feature>)> {
    let (mut run, mut features) = (device.start_for(case)?, Vec::new());
    for action in &case.actions {
        if !run.step(action)?.goes_on {
            break;
        }
        let screen = run.screen()?;
        if let Some(id) = atlas.identify(&screen) {
            features.extend(atlas.features(&screen, id));
        }
    }
    run.settle()?;
    features.sort_unstable();
    features.dedup();
    Ok((
        run.finish()?,
        features.into_iter().map(Feature::Screen).collect(),
    ))
}

fn cannot_use(folder: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot write to {}: {cause}", folder.display()))
        .cure("Give -o a new or empty folder that you may write.")
}

fn prepare(folder: &Path) -> Result<()> {
    let entries = std::fs::create_dir_all(folder).and_then(|()| folder.read_dir());
    match entries.map_err(|error| cannot_use(folder, error))?.next() {
        Some(_) => Err(cannot_use(folder, "it is not empty")),
        None => Ok(()),
    }
}

/// Files of one name from several subfolders get a number in front, since the ending has a meaning.
fn copy(file: &Path, folder: &Path) -> Result<()> {
    let name = file.file_name().unwrap_or_default();
    let (mut path, mut number) = (folder.join(name), 1);
    while path.exists() {
        number += 1;
        path = folder.join(format!("{number}-{}", name.display()));
    }
    std::fs::copy(file, path)
        .map(drop)
        .map_err(|error| cannot_use(folder, error))
}
