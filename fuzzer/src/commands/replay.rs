//! `pixelfuzz replay`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::x11::Mirror;
use pixelfuzz_harness::{Device, Error, Frames, Outcome, Report, Result, Settings, printable};

use super::files_in;
use crate::heuristics::Heuristics;
use crate::options::{RunOptions, default_settings};
use crate::record::{self, Record};
use crate::target::{self, Wishes};
use crate::{Status, console, viewing};

/// The self-check costs about this many restarts.
const RUNS_WORTH_A_SELF_CHECK: usize = 12;

/// With `.png`, this is all that a file system allows.
const LONGEST_NAME: usize = 251;

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Arguments {
    /// Scripts, raw files, folders of them, or a campaign's output folder for its findings
    #[arg(required_unless_present = "widgets", value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// Print one JSON object for each run
    #[arg(long)]
    json: bool,
    /// Run each test case this often
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    repeat: u32,
    /// Show each step in a window on your display
    #[arg(long)]
    watch: bool,
    /// Save each test case's last screen in this folder, as NAME.png
    #[arg(long, value_name = "DIR")]
    screenshots: Option<PathBuf>,
    /// Print the widgets that show at the end, or without a file at the start
    #[arg(long, conflicts_with_all = ["json", "watch"])]
    widgets: bool,
    /// GUI mode, which is the default here
    #[arg(short = 'g', hide = true)]
    _gui: bool,
    /// The application and its arguments; not needed for a campaign's own files
    #[arg(last = true, value_name = "TARGET")]
    target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    if let ([_, .., last], []) = (&arguments.paths[..], &arguments.target[..])
        && !last.exists()
    {
        let word = console::shell_words([last]);
        return Err(Error::new(format!("there is no test case {word}"))
            .cure(format!("If that is the target, write: -- {word}")));
    }
    let mut cases = Vec::new();
    for path in &arguments.paths {
        for file in expand(path)? {
            cases.push((TestCase::load(&file)?, Record::of_file(&file)?, file));
        }
    }
    if arguments.paths.is_empty() {
        if arguments.target.is_empty() {
            return Err(Error::new("no target was given")
                .cure("Name the application: pixelfuzz replay --widgets -- TARGET"));
        }
        cases.push((TestCase::default(), None, "start".into()));
    } else if cases.is_empty() {
        console::notice(
            "the campaign has saved nothing of this kind to replay; its other test cases are in default/queue",
        );
    }
    let mirror = arguments.watch.then(Mirror::open).transpose()?;
    if let Some(folder) = &arguments.screenshots {
        std::fs::create_dir_all(folder).map_err(|error| cannot_save(folder, &error))?;
    }

    let mut status = Status::Success;
    for group in cases.chunk_by(|one, other| one.1 == other.1) {
        let (_, record, first) = &group[0];
        let (settings, wishes) = arguments.settings(record.as_ref(), first)?;
        let mut device = target::open(&settings, stop)?;
        if arguments.widgets && device.description().toolkit.is_none() {
            console::notice(
                "the target has no GTK or Qt widgets, so only its X windows are listed",
            );
        }
        warn_of_changes(record.as_ref(), &settings, &device);
        if wishes.reset.is_none()
            && group.len() * arguments.repeat as usize > RUNS_WORTH_A_SELF_CHECK
        {
            // The result must not depend on how many runs are asked for.
            let frames = wishes.frames.or(Some(Frames::All));
            let mut unused = Heuristics::NONE;
            target::check(&mut device, Wishes { frames, ..wishes }, &mut unused, stop)?;
        } else {
            target::obey(&mut device, wishes)?;
        }
        for (case, _, file) in group {
            for _ in 0..arguments.repeat {
                let report = arguments.replay(&mut device, case, file, mirror.as_ref())?;
                if report.outcome.is_finding() || report.outcome == Outcome::NoWidget {
                    status = Status::Finding;
                }
                if !arguments.print(file, &report)? {
                    return Ok(status);
                }
            }
        }
    }
    Ok(status)
}

/// The files that a path stands for.
fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let folders = [path.to_owned(), path.join("default")];
    let Some(campaign) = folders
        .iter()
        .find(|folder| folder.join(record::FILE_NAME).is_file())
    else {
        let files = files_in(path)?;
        let is_of_a_campaign = path.join("..").join(record::FILE_NAME).is_file();
        if files.is_empty() && !is_of_a_campaign {
            return Err(
                Error::new(format!("there are no test cases in {}", path.display()))
                    .cure("Give a folder of scripts or raw files."),
            );
        }
        return Ok(files);
    };
    Ok([
        files_in(&campaign.join("crashes"))?,
        files_in(&campaign.join("hangs"))?,
    ]
    .concat())
}

fn warn_of_changes(record: Option<&Record>, settings: &Settings, device: &dyn Device) {
    let Some(record) = record else { return };
    for (name, now) in &device.description().surroundings {
        if let Some(then) = record.surroundings.get(name).filter(|then| *then != now) {
            console::warning(format_args!(
                "clicks may miss: the campaign's {name} was {then}, and here it is {now}"
            ));
        }
    }
    if record.network && !settings.network {
        console::warning("the campaign had the network; add --allow-network to have it here too");
    }
}

fn cannot_save(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
        .cure("Give --screenshots a folder that you may write.")
}

impl Arguments {
    /// The flags go before what a campaign recorded, and that before the defaults.
    fn settings(&self, record: Option<&Record>, file: &Path) -> Result<(Settings, Wishes)> {
        let given = default_settings(&self.target);
        let (base, wishes) = match record.map(|record| (record.settings(), record.wishes())) {
            Some((recorded, wishes)) if self.target.is_empty() => {
                console::notice(format_args!(
                    "target: {} (as in the campaign)",
                    console::shell_words(&recorded.command)
                ));
                (recorded, wishes)
            }
            Some((recorded, wishes)) if recorded.command == given.command => (
                Settings {
                    directory: given.directory,
                    ..recorded
                },
                wishes,
            ),
            // Another build keeps the timing and the steering, but not what was chosen for the first one.
            Some((recorded, _)) => (
                Settings {
                    command: given.command,
                    directory: given.directory,
                    coverage: given.coverage,
                    cover: given.cover,
                    memory: given.memory,
                    ..recorded
                },
                Wishes::default(),
            ),
            None if self.target.is_empty() => {
                let cause = format!(
                    "no target was given, and {} is not in a campaign's folder",
                    file.display()
                );
                return Err(
                    Error::new(cause).cure("Name the application: pixelfuzz replay FILE -- TARGET")
                );
            }
            None => (given, Wishes::default()),
        };
        Ok((self.run.apply_to(base)?, self.run.wishes_over(wishes)))
    }

    fn replay(
        &self,
        device: &mut dyn Device,
        case: &TestCase,
        file: &Path,
        mirror: Option<&Mirror>,
    ) -> Result<Report> {
        let (report, screen) = match mirror {
            Some(mirror) => viewing::watched(device, &case.actions, mirror)?,
            None if self.screenshots.is_none() && !self.widgets => return device.run(case),
            None => {
                let (report, view) = viewing::with_last_view(device, &case.actions)?;
                if self.widgets {
                    console::result(view.widgets.to_string().trim_end())?;
                }
                (report, view.pixels)
            }
        };
        if let Some(folder) = &self.screenshots {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let path = folder.join(format!(
                "{}.png",
                &name[..name.floor_char_boundary(LONGEST_NAME)]
            ));
            screen
                .save(&path)
                .map_err(|error| cannot_save(&path, &error))?;
        }
        Ok(report)
    }

    /// Returns whether anyone is still reading.
    fn print(&self, file: &Path, report: &Report) -> Result<bool> {
        let Report {
            outcome,
            actions,
            coverage,
            output,
            remarks,
        } = report;
        if self.json {
            return console::result(serde_json::json!({
                "file": file.to_string_lossy(),
                "outcome": outcome.name(),
                "kind": outcome.kind(),
                "signal": outcome.signal(),
                "exit_code": if let Outcome::Exit(code) = outcome { Some(code) } else { None },
                "actions": actions,
                "coverage_hash": format!("{:016x}", coverage.hash()),
                "coverage_count": coverage.0.len(),
                "output": output,
                "remarks": remarks,
            }));
        }
        let (file, actions) = (
            printable(&file.to_string_lossy()),
            console::count(actions, "action", "actions"),
        );
        let is_read = console::result(format_args!("{file}: {outcome} after {actions}"))?;
        for remark in remarks {
            console::aside(format_args!("    {}\n", printable(remark)));
        }
        if *outcome == Outcome::NoWidget && !self.widgets {
            console::aside("    Add --widgets to see the widgets that are there.\n");
        }
        if outcome.is_finding() {
            output
                .lines()
                .for_each(|line| console::aside(format_args!("    | {}\n", printable(line))));
        }
        Ok(is_read)
    }
}
