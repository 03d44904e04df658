//! The flags that say how a target runs. Every command that starts a target takes them.

mod android;
mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, value_parser};
use pixelfuzz_harness::case::{Action, TestCase};
use pixelfuzz_harness::{
    Avoid, Capabilities, Clock, CoverageMode, DisplayKind, Error, Frames, Reset, Result, Service,
    Services, Settings,
};
use pixelfuzz_store::manifest::ResetOptions;

use crate::{afl_compat, modes};
use android::AndroidOptions;
pub use android::DeviceOptions;
use values::{MemoryLimit, OrAuto, ServiceChoice, parse_extension, parse_memory, parse_timeout};

pub use values::{parse_command, parse_name, parse_pattern};

const LONGEST_WAIT_MS: u64 = 3_600_000;

/// The flags that say how a target runs.
#[derive(Args, Default)]
#[command(next_help_heading = "How the target runs")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct RunOptions {
    /// How each run gets a fresh application [default: auto]
    #[arg(long, value_name = "HOW", value_parser = values::resets())]
    reset: Option<OrAuto<Reset>>,
    /// The display server that the target runs on [default: auto]
    #[arg(long, value_name = "SERVER", value_parser = values::displays())]
    display: Option<OrAuto<DisplayKind>>,
    /// How actions reach the application [default: auto]
    #[arg(long = "input", value_name = "HOW", value_parser = values::inputs())]
    is_direct: Option<OrAuto<bool>>,
    /// Whether the target paints once for several real actions [default: auto]
    #[arg(long, value_name = "WHICH", value_parser = values::frames())]
    frames: Option<OrAuto<Frames>>,
    /// The time that the target sees [default: virtual]
    #[arg(long, value_parser = values::clocks())]
    clock: Option<Clock>,
    /// Where coverage comes from [default: auto]
    #[arg(long, value_name = "SOURCE", value_parser = values::coverage_sources())]
    coverage: Option<OrAuto<CoverageMode>>,
    /// No coverage: the same as --coverage none
    #[arg(short = 'n', conflicts_with_all = ["coverage", "cover"])]
    no_coverage: bool,
    /// Run the target under QEMU, for edges: the same as --coverage qemu
    #[arg(short = 'Q', conflicts_with_all = ["coverage", "no_coverage"])]
    qemu: bool,
    /// With -Q, the folder that has the libraries of a target for another processor
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// In file mode, the extension of the file that @@ stands for
    #[arg(short = 'e', value_name = "EXTENSION", value_parser = parse_extension)]
    extension: Option<String>,
    /// Also cover a shared library, by name or path; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    cover: Vec<OsString>,
    /// Time on the target's clock after each action [default: 100, or 50 with Android's server]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(..=LONGEST_WAIT_MS))]
    pace: Option<u64>,
    /// Time on the target's clock after the last action [default: 2000]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(..=LONGEST_WAIT_MS))]
    settle: Option<u64>,
    /// Timeout for one run, in real time [default: 5 s of being busy without a pause, or 1 s in file mode]
    #[arg(short = 't', value_name = "MS[+]", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    /// Address space for the target, in MiB or with k, M, G or T [default: none]
    #[arg(short = 'm', value_name = "SIZE|none", value_parser = parse_memory)]
    memory: Option<MemoryLimit>,
    /// Let the target use the network
    #[arg(long)]
    allow_network: bool,
    /// Run the target without a sandbox, where it can damage your files
    #[arg(long)]
    no_sandbox: bool,
    /// Extra services for the target, separated by commas [default: auto]
    #[arg(long, value_name = "SERVICE", value_delimiter = ',')]
    provide: Vec<ServiceChoice>,
    /// A script that runs once as the application starts, for example to dismiss a dialog or log in
    #[arg(long, value_name = "SCRIPT")]
    setup: Option<PathBuf>,
    /// Never operate widgets whose name matches this regular expression; may be repeated
    #[arg(long, value_name = "PATTERN")]
    avoid: Vec<String>,
    /// Copy this folder into the target's temporary home
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Show a file or folder of yours to the target; may be repeated
    #[arg(long, value_name = "PATH")]
    expose: Vec<PathBuf>,
    /// The project's settings [default: pixelfuzz.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Set if the target is the one in that file
    #[arg(long, hide = true, requires = "config")]
    target_from_config: bool,
    #[command(flatten)]
    android: AndroidOptions,
}

/// The settings for `command` when no flag is given.
pub fn default_settings(command: &[OsString]) -> Settings {
    Settings {
        command: command.to_vec(),
        directory: std::env::current_dir()
            .unwrap_or_else(|_| "/".into())
            .into(),
        pace: modes::PACE,
        settle: modes::SETTLE,
        ..Settings::default()
    }
}

/// Like [`default_settings`], for commands that have no use for coverage.
pub fn settings_without_coverage(command: &[OsString]) -> Settings {
    Settings {
        coverage: Some(CoverageMode::None),
        ..default_settings(command)
    }
}

impl RunOptions {
    /// The reset, the frames and the input that the flags ask for.
    pub fn reset_options(&self) -> ResetOptions {
        self.reset_options_over(ResetOptions::default())
    }

    /// What the device that the flags name can do, before it has been opened.
    pub fn capabilities(&self) -> Capabilities {
        if self.android.android {
            Capabilities::ANDROID
        } else {
            Capabilities::DESKTOP
        }
    }

    /// Like [`Self::reset_options`], but takes what the flags leave open from `base`.
    pub fn reset_options_over(&self, base: ResetOptions) -> ResetOptions {
        ResetOptions {
            reset: self.reset.unwrap_or(base.reset),
            frames: self.frames.unwrap_or(base.frames),
            is_direct: self.is_direct.unwrap_or(base.is_direct),
        }
    }

    /// Overrides `base` with the flags and the `AFL_*` variables, and checks the result.
    pub fn apply_to(&self, base: Settings) -> Result<Settings> {
        let mut base = self.android.apply_to(base, self.reset.flatten())?;
        let checkout = self.config.as_deref().map(folder_of).transpose()?;
        if let Some(folder) = checkout.as_ref().filter(|_| self.target_from_config) {
            base.directory = folder.into();
        }
        let coverage = match self.coverage {
            Some(coverage) => coverage,
            None if self.no_coverage => Some(CoverageMode::None),
            None if self.qemu => Some(CoverageMode::Qemu),
            None => base.coverage,
        };
        if coverage == Some(CoverageMode::None) && !self.cover.is_empty() {
            return Err(Error::new("--cover has no effect without coverage")
                .cure("Add --coverage auto, or leave --cover out."));
        }
        let cover = self.cover.iter().map(resolve_library);
        let cover = cover.collect::<Result<Vec<_>>>()?;
        Avoid::new(&self.avoid)?;
        let cure = "Give --home a folder that is laid out like a home, with .config/ and so on.";
        let resolve_home = |path: &Path, flag| resolve_folder(path, flag, cure).map(Some);
        let home = match (&self.home, &base.home) {
            (Some(path), _) => resolve_home(path, "--home")?,
            (None, Some(path)) => resolve_home(path.as_ref(), "the campaign's --home")?,
            (None, None) => None,
        };
        let sysroot = self.sysroot(coverage)?.or(base.sysroot);
        let setup_file = self.setup.iter().flat_map(|path| path.canonicalize());
        let mut withheld = pixelfuzz_store::layout::campaigns_below(base.directory.as_ref());
        withheld.extend(setup_file.map(OsString::from));
        let keeps_display = self.display.is_none_or(|asked| asked == base.display);
        let mut settings = Settings {
            exposed: self.exposed()?,
            withheld,
            sysroot,
            extension: self.extension.clone().or(base.extension),
            setup: self.setup.as_deref().map_or(Ok(base.setup), load_setup)?,
            avoid: if self.avoid.is_empty() {
                base.avoid
            } else {
                self.avoid.clone()
            },
            home,
            clock: self.clock.unwrap_or(base.clock),
            display: self.display.unwrap_or(base.display),
            coverage,
            cover: if cover.is_empty() { base.cover } else { cover },
            pace: self.pace.map_or(base.pace, Duration::from_millis),
            settle: self.settle.map_or(base.settle, Duration::from_millis),
            timeout: self.timeout.or(base.timeout),
            memory: self.memory.map_or(base.memory, |limit| limit.0),
            network: self.allow_network,
            is_unconfined: self.no_sandbox,
            // What a target needs on one display says nothing of the other.
            services: self.services_over(base.services.filter(|_| keeps_display))?,
            ..base
        };
        afl_compat::apply_to(&mut settings)?;
        android::check(&settings)?;
        checkout.map_or(Ok(()), |folder| self.require_within(&folder, &settings))?;
        modes::check(&settings).map(|()| settings)
    }

    /// A project's file may have come with a stranger's checkout, so it cannot show the user's files.
    fn require_within(&self, checkout: &Path, settings: &Settings) -> Result<()> {
        let trusted = if self.target_from_config {
            &[]
        } else {
            &settings.command[..]
        };
        let foreign = pixelfuzz_harness::first_foreign_path(settings, checkout, trusted);
        let (Some(path), Some(file)) = (foreign, &self.config) else {
            return Ok(());
        };
        let (file, path) = (file.display(), pixelfuzz_console::shell_words([path]));
        Err(Error::new(format!(
            "{file} would show the target {path}, which is outside the project"
        ))
        .cure(format!(
            "Only a flag can do that. If you trust the project, add: --expose {path}"
        )))
    }

    /// Symbolic links are not resolved, since the target may open the files through them.
    fn exposed(&self) -> Result<Vec<OsString>> {
        let resolve = |path: &PathBuf| {
            let refusal = |cause: &str| Error::new(format!("--expose {}: {cause}", path.display()));
            let real = path.canonicalize().map_err(|error| {
                refusal(&error.to_string()).cure("Give the path of a file or a folder.")
            })?;
            if pixelfuzz_harness::can_expose(&real) {
                Ok(std::path::absolute(path)?.into())
            } else {
                Err(refusal("the sandbox has no way to show it").cure(
                    "Give a plain file or folder. The sandbox has its own /dev, /proc and /run, and no socket of yours.",
                ))
            }
        };
        self.expose.iter().map(resolve).collect()
    }

    fn services_over(&self, base: Option<Services>) -> Result<Option<Services>> {
        let service = |choice: &ServiceChoice| match choice {
            ServiceChoice::Bus => Ok(Service::Bus),
            ServiceChoice::Opengl => Ok(Service::OpenGl),
            ServiceChoice::Pacing => Ok(Service::Pacing),
            ServiceChoice::Accessibility => Ok(Service::Accessibility),
            _ => Err(
                Error::new("--provide cannot list auto or none with other services").cure(
                    "List only the services that the target needs, as in --provide bus,opengl",
                ),
            ),
        };
        let listed: Result<_> = self.provide.iter().map(service).collect();
        match self.provide[..] {
            [] => Ok(base),
            [ServiceChoice::Auto] => Ok(None),
            [ServiceChoice::None] => Ok(Some(Services::new())),
            _ => listed.map(Some),
        }
    }

    fn sysroot(&self, coverage: Option<CoverageMode>) -> Result<Option<OsString>> {
        let (source, path) = match (&self.sysroot, std::env::var_os("QEMU_LD_PREFIX"), coverage) {
            (Some(path), _, Some(CoverageMode::Qemu)) => ("--sysroot", path.clone()),
            (Some(_), ..) => {
                return Err(Error::new("--sysroot has no effect without QEMU").cure("Add -Q."));
            }
            (None, Some(path), Some(CoverageMode::Qemu)) if !path.is_empty() => {
                ("QEMU_LD_PREFIX", path.into())
            }
            _ => return Ok(None),
        };
        let cure = "Give the folder that has the target's lib/, such as /usr/aarch64-linux-gnu.";
        resolve_folder(&path, source, cure).map(Some)
    }
}

/// The folder that a file is in, without links.
pub fn folder_of(file: &Path) -> Result<PathBuf> {
    let folder = file
        .parent()
        .filter(|folder| *folder != "")
        .unwrap_or(".".as_ref());
    resolve_folder(folder, "--config", "Give the path of a file.").map(PathBuf::from)
}

fn load_setup(path: &Path) -> Result<Vec<Action>> {
    let refuse =
        |cause, cure| Err(Error::new(format!("--setup {}: {cause}", path.display())).cure(cure));
    if !path.exists() {
        return refuse("there is no such file", "Give the path of a script.");
    }
    let case = TestCase::load(path)?;
    match case.raw {
        None if case.document.is_some() => refuse(
            "it has a document in it",
            "Take its `document` and `data` lines out.",
        ),
        None => Ok(case.actions),
        Some(_) => refuse(
            "it is not a script",
            "Begin it with the line `pixelfuzz 1`, and write one action on each later line.",
        ),
    }
}

fn resolve_folder(path: &Path, flag: &str, cure: &str) -> Result<OsString> {
    let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
    let cause = || format!("{flag} {}: there is no such folder", path.display());
    folder
        .map(OsString::from)
        .ok_or_else(|| Error::new(cause()).cure(cure))
}

/// Resolves the links in a path, as the dynamic loader does. A bare name stays as it is.
fn resolve_library(library: &OsString) -> Result<OsString> {
    match Path::new(library).canonicalize() {
        Ok(path) if path.is_file() => Ok(path.into()),
        _ if library.as_encoded_bytes().contains(&b'/') => Err(Error::new(format!(
            "--cover {}: there is no such file",
            library.display()
        ))
        .cure("Give the path of a shared library, or just its name, as in libgtk-3.")),
        _ => Ok(library.clone()),
    }
}
