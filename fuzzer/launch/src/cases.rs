//! Loading the test cases that a command is given, and starting the target for them.
//!
//! A test case inside a campaign's folder needs no target on the command line, because the campaign's
//! manifest says how it ran.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use pixelfuzz_console as console;
use pixelfuzz_harness::case::{Action, TestCase, read_bytes};
use pixelfuzz_harness::{CoverageMode, Device, Error, Mode, Result, Settings};
use pixelfuzz_store::finding::{CRITICAL_KIND, Finding};
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::layout::campaigns_in;
use pixelfuzz_store::manifest::{Manifest, ResetOptions, cannot_use};
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_store::{FINDING_FILE, MANIFEST, SCRIPT, files_in, is_finding, secrets};

use crate::options::{RunOptions, default_settings};
use crate::{modes, target};

/// A test case, with what its place on disk says about how to run it.
pub struct LoadedCase {
    /// The file that it was read from.
    pub file: PathBuf,
    /// The test case, with its secrets restored.
    pub case: TestCase,
    /// The manifest of the finding or the campaign whose folder it is in.
    pub manifest: Option<Manifest>,
    /// Whether a critical message counts as a failure, because the finding is such a message.
    pub is_about_critical: bool,
}

/// Lists the test cases at a path. Of a campaign's output folder, only the subfolders `parts` count.
pub fn list(path: &Path, parts: &[&str]) -> Result<Vec<PathBuf>> {
    let campaigns = campaigns_in(path);
    if !campaigns.is_empty() {
        let mut files = Vec::new();
        for campaign in campaigns {
            for part in parts {
                files.extend(files_in(&campaign.join(part))?);
            }
        }
        return Ok(files);
    } else if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let (files, parent) = (files_in(path)?, path.join(".."));
    // An empty subfolder of a campaign, such as `crashes`, is not the user's mistake.
    if files.is_empty() && campaigns_in(&parent) != [parent] {
        let cause = format!("there are no test cases in {}", path.display());
        return Err(Error::new(cause).cure("Give a folder of scripts or raw files."));
    }
    Ok(files)
}

/// The target and how it runs. Whatever the flags leave out comes from the campaign's manifest.
#[derive(Args)]
pub struct TargetOptions {
    /// A program that turns the bytes of each test case into GUI input
    #[arg(short = 'g', value_name = "DRIVER")]
    #[expect(clippy::option_option, reason = "the flag's value is optional")]
    gui: Option<Option<PathBuf>>,
    /// Pass each test case to the target on standard input or as @@, without a GUI
    #[arg(long, conflicts_with = "gui")]
    file_mode: bool,
    /// The application and its arguments; not needed for a campaign's own files
    #[arg(last = true, value_name = "TARGET")]
    pub target: Vec<OsString>,
    #[command(flatten)]
    run: RunOptions,
}

impl TargetOptions {
    /// The project's file, if its settings are in use.
    pub fn config(&self) -> Option<&Path> {
        self.run.config.as_deref()
    }

    /// The test case in `-g FILE`, which the parser has mistaken for a driver.
    pub fn case_after_gui_flag(&self) -> Option<&PathBuf> {
        self.gui.iter().flatten().find(|one| !modes::is_driver(one))
    }

    /// Loads the test cases in files and folders, after any in `-g FILE`. Of a campaign's output
    /// folder, only the subfolders named in `parts` are read.
    pub fn load(&self, paths: &[PathBuf], parts: &[&str]) -> Result<Vec<LoadedCase>> {
        let mut files = Vec::new();
        for path in self.case_after_gui_flag().into_iter().chain(paths) {
            files.extend(list(path, parts)?);
        }
        files.into_iter().map(|file| self.read(file)).collect()
    }

    /// Loads one test case, which may be given as its finding's folder.
    pub fn read(&self, file: PathBuf) -> Result<LoadedCase> {
        let file = if is_finding(&file) {
            file.join(SCRIPT)
        } else {
            file
        };
        let real = file.canonicalize().unwrap_or_default();
        let load = |folder: &Path| {
            Finding::load(folder).map_err(|cause| cannot_use(&folder.join(FINDING_FILE), &cause))
        };
        let finding = real.parent().filter(|folder| is_finding(folder));
        let finding = finding.map(load).transpose()?;
        let mut manifest = match &finding {
            Some(finding) => Some(finding.manifest()),
            None => Manifest::of_file(&real)?,
        };
        // A folder in a project's suite must not decide how the target runs, any more than a script can.
        manifest.take_if(|_| self.config().is_some());
        let mut case = InputKind::of(&self.base(manifest.as_ref())?.0).read(&file)?;
        // A finding's script is one folder deeper in its campaign than the other cases are.
        let campaign = real.ancestors().nth(2 + usize::from(finding.is_some()));
        let campaign = campaign.filter(|folder| folder.join(MANIFEST).is_file());
        if let Some(manifest) = &mut manifest {
            manifest.restore_secrets(campaign)?;
        }
        campaign.map_or(Ok(()), |folder| secrets::restore(folder, &mut case.actions))?;
        case.actions.iter().try_for_each(Action::require_secrets)?;
        let is_about_critical = match finding {
            Some(finding) => finding.kind == CRITICAL_KIND,
            // Bare bytes have no first line that could say so, and scripts from version 0.1.0 do not.
            None => file.ends_with(SCRIPT) || TestCase::fails_on_criticals(&read_bytes(&file)?),
        };
        Ok(LoadedCase {
            file,
            case,
            manifest,
            is_about_critical,
        })
    }

    /// Starts the target of a test case. The caller chooses the reset. A source of `coverage`
    /// overrides the flags and the manifest, and works only for a local target.
    pub fn open(
        &self,
        case: &LoadedCase,
        coverage: Option<CoverageMode>,
        stop: &Arc<AtomicBool>,
    ) -> Result<(Box<dyn Device>, ResetOptions)> {
        let (mut settings, reset_options) = self.settings(case)?;
        if coverage.is_some() {
            modes::require_local(&settings)?;
            (settings.coverage, settings.sysroot) = (coverage, None);
        }
        target::install(&mut settings, 1)?;
        if self.target.is_empty() {
            let command = console::shell_words(&settings.command);
            console::notice(format_args!("target: {command} (as in the campaign)"));
        }
        let device = target::open(&settings, case.case.document.as_ref(), stop)?;
        if let Some(manifest) = &case.manifest {
            warn_of_changes(manifest, &settings, &*device);
        }
        Ok((device, reset_options))
    }

    /// The settings for a test case. Flags override the manifest, which overrides the defaults.
    pub fn settings(&self, loaded: &LoadedCase) -> Result<(Settings, ResetOptions)> {
        let (base, reset_options) = self.base(loaded.manifest.as_ref())?;
        if base.command.is_empty() {
            let file = loaded.file.display();
            let cause = format!("no target was given, and {file} is not in a campaign's folder");
            return Err(Error::new(cause).cure("Name the application at the end: -- TARGET"));
        }
        let reset_options = self.run.reset_options_over(reset_options);
        Ok((self.run.apply_to(base)?, reset_options))
    }

    /// The settings with the given target and mode, before the other flags are applied.
    fn base(&self, manifest: Option<&Manifest>) -> Result<(Settings, ResetOptions)> {
        let mut base = default_settings(&self.target);
        let mut reset_options = ResetOptions::default();
        if let Some(manifest) = manifest {
            let given = std::mem::replace(&mut base, manifest.settings());
            if self.target.is_empty() || base.command == given.command {
                reset_options = manifest.reset_options();
            } else {
                // Another build keeps the timing and the setup, but coverage and reset are chosen afresh.
                (base.command, base.cover, base.memory) =
                    (given.command, given.cover, given.memory);
                base.coverage = base.coverage.filter(|mode| *mode == CoverageMode::Qemu);
            }
            if !self.target.is_empty() {
                base.directory = given.directory;
            }
        }
        let driver = self.gui.iter().flatten().find(|one| modes::is_driver(one));
        let mode = match (driver, &base.mode) {
            (Some(program), Mode::Driver(old)) => {
                modes::driver(program, Path::new(&old.input).parent().unwrap_or(program))?
            }
            (Some(program), _) => modes::driver(program, "out/default".as_ref())?,
            (None, _) if self.file_mode => Mode::File,
            (None, _) => return Ok((base, reset_options)),
        };
        if std::mem::discriminant(&mode) != std::mem::discriminant(&base.mode) {
            reset_options = ResetOptions::default();
        }
        Ok((modes::switch(base, mode), reset_options))
    }
}

/// Warns of each difference from the campaign that may keep its test cases from reproducing.
pub fn warn_of_changes(manifest: &Manifest, settings: &Settings, device: &dyn Device) {
    for (name, now) in &device.description().display_settings {
        let then = manifest.display_settings.get(name);
        if let Some(then) = then.filter(|then| *then != now) {
            console::warning(format_args!(
                "clicks may miss: the campaign's {name} was {then}, and here it is {now}"
            ));
        }
    }
    let (then, now) = (&manifest.build_id, &device.description().build_id);
    if !then.is_empty() && then != now {
        console::warning(format_args!(
            "this is another build of the target: the campaign's build ID was {then}, and here it is {now}"
        ));
    }
    for name in manifest.missing_variables(settings) {
        console::warning(format_args!(
            "the campaign gave its target {name}, whose value is not in the finding; set it to have it here too"
        ));
    }
    let now = Permissions::of(settings).flags();
    let then = manifest.permissions().flags();
    for flag in then.iter().filter(|flag| !now.contains(flag)) {
        console::warning(format_args!(
            "the campaign had {flag}; add it to have it here too"
        ));
    }
}
