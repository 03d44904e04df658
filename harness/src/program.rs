//! Finding the program that a command names and the emulator that it needs, before any sandbox exists.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Executable;
use serde::{Deserialize, Serialize};

use crate::{CoverageMode, Error, Mode, Result, Settings};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// An absolute path without links.
    #[serde(with = "crate::settings::any_path")]
    pub path: PathBuf,
    pub emulator: Option<Emulator>,
}

impl Program {
    pub fn find(settings: &Settings) -> Result<Self> {
        let name = settings
            .command
            .first()
            .ok_or_else(|| Error::new("no target was given"))?;
        let path = locate("the target", name, settings)?.canonicalize()?;
        if let Mode::Driver(driver) = &settings.mode {
            locate("the driver's program", &driver.command()[0], settings)?;
        }
        let architecture = Executable::inspect(&path)
            .ok()
            .and_then(|file| file.architecture);
        let emulator = match (settings.coverage, architecture) {
            (Some(CoverageMode::Qemu), Some(architecture)) => {
                Some(Emulator::find(architecture, settings)?)
            }
            (Some(CoverageMode::Qemu), None) => {
                return Err(Error::new(format!(
                    "-Q cannot run {}, which is no ELF program for a known processor",
                    name.display()
                ))
                .cure("If it is a script, give the program that it starts as the target."));
            }
            (_, None | Some("x86_64" | "i386")) => None,
            (_, Some(other)) => {
                return Err(Error::new(format!(
                    "the target {} is built for {other}",
                    name.display()
                ))
                .cure("Add -Q to run it under QEMU, and --sysroot DIR for its libraries."));
            }
        };
        Ok(Self { path, emulator })
    }
}

fn locate(role: &str, program: &OsStr, settings: &Settings) -> Result<PathBuf> {
    let is_jar = Path::new(program)
        .extension()
        .is_some_and(|suffix| suffix == "jar");
    let is_archive = || {
        std::fs::read(Path::new(&settings.directory).join(program))
            .is_ok_and(|bytes| bytes.starts_with(b"PK"))
    };
    if is_jar && is_archive() {
        let name = program.display();
        return Err(Error::new(format!(
            "{role} {name} is an archive of Java's, and no program"
        ))
        .cure("Put `java -jar` before it."));
    }
    if let Ok(path) = which::which_in(program, std::env::var_os("PATH"), &settings.directory) {
        return Ok(path);
    }
    let (name, path) = (
        program.display(),
        Path::new(&settings.directory).join(program),
    );
    let is_path = program.as_encoded_bytes().contains(&b'/');
    Err(if path.is_dir() && is_path {
        Error::new(format!("{role} {name} is a folder"))
            .cure("Give the path of the program itself.")
    } else if path.is_file() && is_path {
        Error::new(format!("{role} {name} is not executable")).cure(format!("Run: chmod +x {name}"))
    } else if path.is_file() {
        Error::new(format!("{role} {name} is not in PATH"))
            .cure(format!("For the file here, write ./{name}"))
    } else {
        Error::new(format!("{role} {name} was not found")).cure("Install it, or give its path.")
    })
}

/// Names the emulator to use.
pub const CHOICE_VARIABLE: &str = "PIXELFUZZ_QEMU";
const AFL_NAME: &str = "afl-qemu-trace";
const NATIVE: &str = "x86_64";

/// A `qemu-user`, or AFL++'s `afl-qemu-trace`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Emulator {
    pub path: OsString,
    pub architecture: String,
    sysroot: Option<OsString>,
}

impl Emulator {
    pub fn find(architecture: &str, settings: &Settings) -> Result<Self> {
        // Nothing tells which processor AFL++'s QEMU was built for, and mostly it is this one.
        let of_afl = || {
            let beside =
                std::env::var_os("AFL_PATH").map(|folder| Path::new(&folder).join(AFL_NAME));
            let mut places = beside.into_iter().chain([AFL_NAME.into()]);
            places
                .find_map(|path| which::which(path).ok())
                .filter(|_| architecture == NATIVE)
        };
        let stock = format!("qemu-{architecture}");
        let path = match std::env::var_os(CHOICE_VARIABLE) {
            Some(name) => which::which(&name).map_err(|_| {
                Error::new(format!(
                    "{CHOICE_VARIABLE} names {}, which is no program",
                    name.display()
                ))
                .cure(format!("Set it to the path of {stock}, or unset it."))
            })?,
            None => of_afl()
                .or_else(|| which::which(&stock).ok())
                .ok_or_else(|| {
                    Error::new(format!(
                        "-Q needs {stock}, which is not installed or not in PATH"
                    ))
                    .cure("Run: sudo apt install qemu-user")
                })?,
        };
        // Debian's cross compilers install their C library there.
        let usual = PathBuf::from(format!("/usr/{architecture}-linux-gnu"));
        let usual = Some(usual).filter(|folder| architecture != NATIVE && folder.is_dir());
        Ok(Self {
            path: std::path::absolute(path)?.into(),
            architecture: architecture.into(),
            sysroot: settings.sysroot.clone().or(usual.map(OsString::from)),
        })
    }

    pub fn name(&self) -> String {
        Path::new(&self.path)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    /// Whether it has AFL++'s map and fork server built in, and takes no plugin.
    pub fn is_afl(&self) -> bool {
        self.name().starts_with(AFL_NAME)
    }

    pub fn is_foreign(&self) -> bool {
        self.architecture != NATIVE
    }

    /// The words that go before the target's own, to run it without pixelfuzz.
    pub fn prefix(&self) -> Vec<OsString> {
        let sysroot = self
            .sysroot
            .iter()
            .flat_map(|folder| ["-L".into(), folder.clone()]);
        [self.path.clone()].into_iter().chain(sysroot).collect()
    }
}
