//! The target's executable and libraries, and which of them belong to the application.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pixelfuzz_instrumentation::coverage::Breakpoints;
use pixelfuzz_instrumentation::process::{self, Pid};
use pixelfuzz_instrumentation::{Executable, SourceFile};

use super::qml::Qml;
use crate::sandbox::paths::{file_name, outside_path};
use crate::{Error, Result};

const MOST_OWN_LIBRARIES: usize = 7;
/// A program's name that is shorter than this is part of too many others.
pub const SHORTEST_NAME: usize = 4;

pub struct Modules {
    /// The executable, and then the libraries that are to be covered.
    pub files: Vec<PathBuf>,
    pub executable: Executable,
    /// The files whose lines are covered in place of the executable, which interprets them.
    pub sources: Vec<(PathBuf, SourceFile)>,
    /// Whether the executable is built on Chromium.
    pub has_pages: bool,
    /// It is set if the lines of its QML are recorded.
    pub qml: Option<Qml>,
    own: Vec<PathBuf>,
}

impl Modules {
    /// A library can be given by its name only if a `process` has loaded it.
    pub fn find(path: PathBuf, libraries: &[OsString], process: Option<Pid>) -> Result<Self> {
        let executable = Executable::inspect(&outside_path(&path))?;
        let mut files = vec![path];
        for wanted in libraries {
            let library = find_library(wanted, &files[0], process)?;
            if !files.contains(&library) {
                files.push(library);
            }
        }
        Ok(Self {
            files,
            executable,
            sources: Vec::new(),
            has_pages: false,
            qml: None,
            own: Vec::new(),
        })
    }

    /// Finds the libraries that are part of the application, since many a program is only a few
    /// lines that call one.
    pub fn find_own_libraries(&mut self, process: Pid) {
        let mut own = loaded_libraries(process);
        let is_needed = |library: &Path| {
            self.executable
                .needed
                .iter()
                .any(|name| file_name(library).starts_with(name))
        };
        let is_of_package = |library: &Path| date(library) == date(&self.files[0]);
        let are_dates_distinct = !own
            .iter()
            .any(|library| file_name(library).starts_with("libc.so") && is_of_package(library));
        own.retain(|library| {
            belongs_to(library, &self.files[0])
                || (is_needed(library)
                    && ((self.executable.is_stub && !is_platform(library))
                        || (are_dates_distinct && is_of_package(library))))
        });
        // A viewer of QML comes with Qt, which is not the program.
        own.retain(|library| self.qml.is_none() || !file_name(library).starts_with("libQt"));
        // The largest matter most, if not all fit.
        own.sort_by_cached_key(|path| {
            Reverse(outside_path(path).metadata().map_or(0, |file| file.len()))
        });
        self.own = own;
    }

    pub fn cover_own_libraries(&mut self) {
        let has_code = |path: &&PathBuf| {
            std::fs::read(outside_path(path)).is_ok_and(|file| Breakpoints::can_cover(&file))
        };
        self.files.extend(
            self.own
                .iter()
                .filter(has_code)
                .take(MOST_OWN_LIBRARIES)
                .cloned(),
        );
    }

    /// The libraries that are part of the application, whether or not they are covered.
    pub fn own_libraries(&self) -> &[PathBuf] {
        &self.own
    }

    pub fn explain_lack_of_afl(&self, error: &Error) -> Error {
        Error::new(format!(
            "{} gives no AFL++ coverage: {}",
            file_name(&self.files[0]),
            error.cause
        ))
        .with_output(&error.output)
        .cure("Build it with afl-clang-fast or afl-gcc, or use --coverage breakpoints.")
    }
}

/// Whether a library is one on which applications are built, and so no application's own.
fn is_platform(library: &Path) -> bool {
    const PREFIXES: [&str; 11] = [
        "libglib-",
        "libgobject-",
        "libgio-",
        "libgtk",
        "libgdk",
        "libadwaita-",
        "libpango",
        "libcairo",
        "libQt",
        "libKF",
        "libX",
    ];
    PREFIXES
        .iter()
        .any(|prefix| file_name(library).starts_with(prefix))
}

fn loaded_libraries(process: Pid) -> Vec<PathBuf> {
    let mut loaded: Vec<_> = process::code(process)
        .into_iter()
        .map(|one| one.path)
        .collect();
    loaded.retain(|path| {
        file_name(path).contains(".so") && !file_name(path).starts_with("libpixelfuzz")
    });
    loaded.dedup();
    loaded
}

/// The files of one package have one date. Some systems give all files the same.
fn date(path: &Path) -> Option<SystemTime> {
    let file = outside_path(path).metadata().ok()?;
    file.modified().ok()
}

/// Whether a program that the application has started is part of it, and no tool of the system's.
pub fn is_helper_of(program: &Path, executable: &Path) -> bool {
    let system = ["/bin", "/sbin", "/lib", "/lib64", "/usr", "/nix", "/snap"];
    let is_installed = !program.starts_with("/usr/local")
        && system.iter().any(|folder| program.starts_with(folder));
    let is_of_package =
        || date(program) == date(executable) && date(program) != date("/usr/bin/env".as_ref());
    program == executable || !is_installed || belongs_to(program, executable) || is_of_package()
}

/// Whether a library is named after a program, or lies in a folder of libraries that is.
fn belongs_to(library: &Path, executable: &Path) -> bool {
    let name = file_name(executable).to_lowercase();
    // Neither a version nor `.bin` is part of it.
    let name = name
        .split(|one: char| one == '.' || one.is_ascii_digit())
        .next()
        .unwrap_or_default();
    let name = name.trim_end_matches("-bin").trim_end_matches('-');
    let has_name = |path: &Path| file_name(path).to_lowercase().contains(name);
    let private_folder = library.parent().filter(|folder| {
        ["/usr/lib", "/usr/lib64", "/usr/libexec"]
            .iter()
            .any(|top| folder.starts_with(top))
    });
    name.len() >= SHORTEST_NAME && (has_name(library) || private_folder.is_some_and(has_name))
}

/// A library by its path, which has no links in it, or by the name of one that is loaded.
fn find_library(wanted: &OsStr, executable: &Path, process: Option<Pid>) -> Result<PathBuf> {
    let text = wanted.to_string_lossy();
    if text.contains('/') && outside_path(wanted.as_ref()).is_file() {
        return Ok(wanted.into());
    }
    let process = process.ok_or_else(|| {
        Error::new(format!(
            "--cover {text}: the libraries of {} cannot be listed",
            file_name(executable)
        ))
        .cure("Give the library's path.")
    })?;
    let loaded = loaded_libraries(process);
    let is_named = |path: &&PathBuf| {
        let name = file_name(path);
        let rests = [
            name.strip_prefix(&*text),
            name.strip_prefix(&format!("lib{text}")),
        ];
        rests
            .into_iter()
            .flatten()
            .any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    loaded.iter().find(is_named).cloned().ok_or_else(|| {
        let stem = text.trim_start_matches("lib").split('.').next().unwrap_or_default().to_lowercase();
        let names = loaded.iter().map(|path| file_name(path));
        let similar: Vec<_> = names.filter(|name| name.to_lowercase().contains(&stem)).take(8).collect();
        let hint = if similar.is_empty() { String::new() } else { format!(" Loaded: {}.", similar.join(", ")) };
        Error::new(format!("--cover {text}: {} has loaded no such library", file_name(executable)))
            .cure(format!("Give a name that `ldd` shows for it, or the path of a plug-in that it loads later.{hint}"))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_library_belongs_to_the_program_that_it_is_named_after() {
        let belongs =
            |library: &str, program: &str| super::belongs_to(library.as_ref(), program.as_ref());
        assert!(belongs("/usr/lib/libPaintCore.so.1", "/usr/bin/paint-2.10"));
        assert!(belongs(
            "/usr/lib/x86_64-linux-gnu/paint/libbrush.so",
            "/usr/lib/paint/paint.bin"
        ));
        assert!(!belongs("/usr/lib/libgtk-3.so.0", "/usr/bin/gtk3-demo"));
        assert!(!belongs("/opt/paint/libQt6Core.so.6", "/opt/paint/paint"));
    }
}
