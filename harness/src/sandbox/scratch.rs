//! The folder on the host that holds the home and pixelfuzz's own files, where there are no namespaces.

use std::fs;
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::Context;
use rustix::fs::StatVfsMountFlags;

use super::folder_copy::FolderCopy;
use super::namespaces::disk_folder;
use super::paths::{
    CHANGEABLE, HOME, LAYERS_VARIABLE, OWN_FILES, RUNTIME_FOLDER, SCRATCH_FOLDER, SOCKETS,
    TEMPORARY, own_path,
};
use super::{home, inputs, watchdog};
use crate::{Error, Mode, Result, Settings};

pub struct Scratch {
    first: FolderCopy,
    /// What the files were last put back to.
    current: FolderCopy,
}

/// The runtime is loaded from there, by a list of paths that spaces and colons divide.
fn can_hold_runtime(folder: &Path) -> bool {
    let runs_programs = rustix::fs::statvfs(folder)
        .is_ok_and(|all| !all.f_flag.contains(StatVfsMountFlags::NOEXEC));
    runs_programs && !folder.to_string_lossy().contains([' ', ':'])
}

fn make_folder() -> Result<PathBuf> {
    let parents = match std::env::var_os(LAYERS_VARIABLE) {
        Some(chosen) => vec![chosen.into()],
        None => vec![std::env::temp_dir(), "/var/tmp".into()],
    };
    let parent = parents.iter().find(|parent| {
        parent
            .canonicalize()
            .is_ok_and(|parent| can_hold_runtime(&parent))
    });
    disk_folder(parent.ok_or_else(|| {
        Error::new(format!("cannot keep the sandbox's files in {}", parents[0].display())).cure(format!(
            "Set {LAYERS_VARIABLE} to a folder that is not mounted noexec, with no space or colon in its path."
        ))
    })?)
}

impl Scratch {
    /// Returns in a child, as the calling process stays behind to watch `lifeline`.
    pub fn enter(
        lifeline: BorrowedFd,
        settings: &Settings,
        files: &[(PathBuf, Vec<u8>)],
    ) -> Result<Self> {
        let top = make_folder()?;
        watchdog::fork(lifeline, Some(SCRATCH_FOLDER.get_or_init(|| top)))?;
        let make = |folder: &Path| {
            fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder)
        };
        for folder in [HOME, OWN_FILES, RUNTIME_FOLDER, SOCKETS, TEMPORARY] {
            make(&own_path(folder))?;
        }
        for (path, contents) in files {
            let place = own_path(path);
            place.parent().map_or(Ok(()), make)?;
            fs_err::write(place, contents)?;
        }
        home::make_folders(&own_path(HOME))?;
        home::date_folders(&own_path(HOME))?;
        if let Some(folder) = &settings.home {
            home::fill(folder.as_ref(), folder.as_ref(), &own_path(HOME))?;
        }
        if settings.mode == Mode::File {
            fs::File::create(inputs::input_path(settings))?;
        }
        let first = FolderCopy::default().update(&own_path(CHANGEABLE), &[], u64::MAX)?;
        Ok(Self {
            current: first.clone(),
            first,
        })
    }

    /// Fails if more than `most` bytes are new.
    pub fn save(&mut self, pinned: &[PathBuf], most: u64) -> io::Result<FolderCopy> {
        self.current = self.current.update(&own_path(CHANGEABLE), pinned, most)?;
        Ok(self.current.clone())
    }

    pub fn revert(&mut self, files: Option<&FolderCopy>) -> io::Result<()> {
        self.current = files.unwrap_or(&self.first).clone();
        self.current
            .restore(&own_path(CHANGEABLE))
            .cannot("reset the scratch home")
    }
}
