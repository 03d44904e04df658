//! The test cases that a command is given, and the target that each is to run on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::x11::X11Device;
use pixelfuzz_harness::{CoverageMode, Device, Error, Outcome, Result, Settings};

use crate::console;
use crate::findings::{self, Finding};
use crate::options::{RunOptions, default_settings};
use crate::record::{self, Record};
use crate::target::{self, Wishes};

pub struct Loaded {
    pub file: PathBuf,
    pub case: TestCase,
    /// That of the finding or the campaign whose folder it is in.
    pub record: Option<Record>,
    /// Whether that finding is a critical message.
    pub is_about_critical: bool,
}

impl Loaded {
    pub fn read(file: PathBuf) -> Result<Self> {
        let file = Some(file.join(findings::SCRIPT))
            .filter(|_| is_finding(&file))
            .unwrap_or(file);
        let (case, real) = (
            TestCase::load(&file)?,
            file.canonicalize().unwrap_or_default(),
        );
        let finding = real
            .parent()
            .filter(|folder| is_finding(folder))
            .map(|folder| {
                Finding::load(folder)
                    .map_err(|cause| record::cannot_use(&folder.join(findings::FILE_NAME), &cause))
            });
        let finding = finding.transpose()?;
        Ok(Self {
            record: finding
                .as_ref()
                .map_or_else(|| Record::of_file(&real), |one| Ok(Some(one.record())))?,
            is_about_critical: finding.map(|one| one.kind) == Outcome::Critical.kind(),
            case,
            file,
        })
    }
}

fn is_finding(folder: &Path) -> bool {
    folder.join(findings::FILE_NAME).is_file()
}

/// The cases that a path stands for. For a campaign's output folder, those are in its `parts`.
pub fn load(path: &Path, parts: &[&str]) -> Result<Vec<Loaded>> {
    let mut files = Vec::new();
    if let Some(campaign) = record::campaign_in(path) {
        for part in parts {
            files.extend(files_in(&campaign.join(part))?);
        }
    } else if path.is_dir() {
        files = files_in(path)?;
        if files.is_empty() && record::campaign_in(&path.join("..")).is_none() {
            return Err(
                Error::new(format!("there are no test cases in {}", path.display()))
                    .cure("Give a folder of scripts or raw files."),
            );
        }
    } else {
        files.push(path.into());
    }
    files.into_iter().map(Loaded::read).collect()
}

/// The test cases in a folder and its subfolders, in order. Hidden files and `README.txt`, which
/// AFL++ puts among its crashes, are none. A finding's folder has one.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    if is_finding(folder) {
        return Ok(vec![folder.join(findings::SCRIPT)]);
    }
    let entries = folder
        .read_dir()
        .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| {
        Error::new(format!("cannot list {}: {error}", folder.display()))
            .cure("Give a folder that you may read.")
    })?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let (name, path) = (entry.file_name(), entry.path());
        if name.as_encoded_bytes().starts_with(b".") || name == "README.txt" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            files.extend(files_in(&path)?);
        } else if path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

/// The end of a command line, which may leave the target to a campaign's record.
#[derive(Args)]
pub struct TargetOptions {
    /// GUI mode, which is the default here
    #[arg(short = 'g', hide = true)]
    _gui: bool,
    /// The application and its arguments; not needed for a campaign's own files
    #[arg(last = true, value_name = "TARGET")]
    pub target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

impl TargetOptions {
    /// Starts the target of a case. It is left to the caller to take any shortcut.
    pub fn open(&self, case: &Loaded, stop: &Arc<AtomicBool>) -> Result<(X11Device, Wishes)> {
        let (settings, wishes) = self.settings(case.record.as_ref(), &case.file)?;
        Ok((open(&settings, case, stop)?, wishes))
    }

    /// The same with this source of coverage, whatever the flags and the record say.
    pub fn open_with(
        &self,
        coverage: CoverageMode,
        case: &Loaded,
        stop: &Arc<AtomicBool>,
    ) -> Result<(X11Device, Wishes)> {
        let (mut settings, wishes) = self.settings(case.record.as_ref(), &case.file)?;
        settings.coverage = Some(coverage);
        Ok((open(&settings, case, stop)?, wishes))
    }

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
                return Err(Error::new(cause)
                    .cure("Name the application at the end of the command: -- TARGET"));
            }
            None => (given, Wishes::default()),
        };
        Ok((self.run.apply_to(base)?, self.run.wishes_over(wishes)))
    }
}

fn open(settings: &Settings, case: &Loaded, stop: &Arc<AtomicBool>) -> Result<X11Device> {
    let device = target::open(settings, stop)?;
    if let Some(record) = &case.record {
        warn_of_changes(record, settings, &device);
    }
    Ok(device)
}

pub fn warn_of_changes(record: &Record, settings: &Settings, device: &dyn Device) {
    for (name, now) in &device.description().surroundings {
        if let Some(then) = record.surroundings.get(name).filter(|then| *then != now) {
            console::warning(format_args!(
                "clicks may miss: the campaign's {name} was {then}, and here it is {now}"
            ));
        }
    }
    let (then, now) = (&record.build_id, &device.description().build_id);
    if !then.is_empty() && then != now {
        console::warning(format_args!(
            "this is another build of the target: the campaign's build ID was {then}, and here it is {now}"
        ));
    }
    if record.network && !settings.network {
        console::warning("the campaign had the network; add --allow-network to have it here too");
    }
}
