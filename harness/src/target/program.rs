//! Finding the program that a command names, before any sandbox exists.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Executable;
use serde::{Deserialize, Serialize};

use super::Emulator;
use crate::{CoverageMode, Error, Mode, Result, Settings};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// Without links.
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
