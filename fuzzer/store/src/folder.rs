//! The output folder, laid out as AFL++'s.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Driver, Error, Result};

use crate::layout::{DIRECT_ONLY, FINDINGS, MANIFEST, SCREENS};
use crate::manifest::Manifest;
use crate::secrets::{self, Secrets};
use crate::{atomic, json};

/// Where a test case is kept.
#[derive(Clone, Copy)]
pub enum Place {
    /// The corpus.
    Queue,
    /// Cases that crash.
    Crashes,
    /// Cases that hang.
    Hangs,
}

impl Place {
    /// The name of its subfolder.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Crashes => "crashes",
            Self::Hangs => "hangs",
        }
    }
}

/// What to do with a folder that already holds a campaign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfUsed {
    /// Fail.
    Refuse,
    /// Resume the campaign, if there is one.
    Resume,
    /// Resume the campaign, and fail if there is none.
    Expect,
}

/// afl-fuzz's secondary instances sync only from the folder that has this file.
const MAIN_MARK: &str = "is_main_node";

/// `out/default`, or `out/NAME`. If the campaign never begins, dropping it removes the folders that it made.
pub struct Folder {
    path: PathBuf,
    /// The folders that opening it has made, innermost first.
    made: Vec<PathBuf>,
    is_main: bool,
    failure: FatalError,
    /// Keeps a second campaign out while the folder is still empty.
    _lock: fs::File,
}

/// The first sign that the folder is full or gone. A search that cannot save what it finds must end.
#[derive(Clone)]
struct FatalError {
    folder: PathBuf,
    first: Arc<OnceLock<Error>>,
}

impl FatalError {
    fn explain(&self, path: &Path, error: &io::Error) -> Error {
        let explained = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                cannot_write(path, error).cure("What has been saved is intact. Make room on that disk, and go on with: -i -")
            }
            io::ErrorKind::NotFound => Error::new(format!("the output folder {}, or a part of it, has been removed", self.folder.display()))
                .cure("To go on with what is left of it, give: -i -\nIf nothing is, start a new campaign."),
            _ => return cannot_write(path, error),
        };
        self.first.get_or_init(|| explained).clone()
    }
}

impl Folder {
    /// Creates and locks the folder of the campaign `name` in `output`.
    pub fn create(output: &Path, name: &str, if_used: IfUsed) -> Result<Self> {
        let path = output.join(name);
        let (shown, is_campaign) = (path.display(), path.join(Place::Queue.name()).is_dir());
        if if_used == IfUsed::Expect && !is_campaign {
            let cause = format!("-i -: there is no campaign to resume in {shown}");
            let cure = "Give -o, and -M or -S, as they were when it was started.";
            return Err(Error::new(cause).cure(cure));
        }
        let missing = path.ancestors().take_while(|folder| !folder.exists());
        let made = missing.map(PathBuf::from).collect();
        fs::create_dir_all(&path).map_err(|error| cannot_write(output, &error))?;
        let cure = "Stop it, give -o another folder, or give this one a name of its own with -S.";
        let mut folder = Self::open(&path).map_err(|error| error.cure(cure))?;
        folder.made = made;
        let refusal =
            |what, cure| Err(Error::new(format!("{shown} already holds {what}")).cure(cure));
        if is_campaign && if_used == IfUsed::Refuse {
            return refusal(
                "a campaign, which is left as it is",
                "To resume it, give: -i -\nTo start a new one, give -o another folder.",
            );
        }
        if !is_campaign && fs_err::read_dir(&path)?.next().is_some() {
            return refusal(
                "other files, which are left as they are",
                "Give -o another folder.",
            );
        }
        rustix::fs::access(&path, rustix::fs::Access::WRITE_OK)
            .map_err(|error| cannot_write(output, &error.into()))?;
        Ok(folder)
    }

    /// Opens the folder of a command other than a campaign, which may have used it before.
    pub fn open_or_create(path: &Path) -> Result<Self> {
        let made = (!path.exists()).then(|| path.to_owned());
        fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        let mut folder = Self::open(path).map_err(|_| {
            let cause = format!("another pixelfuzz is writing to {}", path.display());
            Error::new(cause).cure("Wait for it to end, or give -o another name.")
        })?;
        folder.made.extend(made);
        Ok(folder)
    }

    /// Opens and locks the folder of a campaign that has ended.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = fs::File::open(path).map_err(|error| cannot_write(path, &error))?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            let cause = format!("the campaign in {} is still running", path.display());
            return Err(Error::new(cause).cure("Wait for it to end, or stop it."));
        }
        Ok(Self {
            path: path.into(),
            made: Vec::new(),
            is_main: false,
            failure: FatalError {
                folder: path.into(),
                first: Arc::default(),
            },
            _lock: lock,
        })
    }

    /// Where the folder is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The error, if a write has found the folder full or gone.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.first.get()
    }

    /// Explains a failure to write a file in this folder, and remembers it if it is fatal.
    pub fn cannot_write(&self, path: &Path, error: &io::Error) -> Error {
        self.failure.explain(path, error)
    }

    /// The path of a subfolder.
    pub fn place(&self, place: Place) -> PathBuf {
        self.path.join(place.name())
    }

    /// Writes the manifest and the folder for findings, which `replay` and `triage` need.
    pub fn begin_findings(&self, manifest: &Manifest) -> Result<()> {
        fs::create_dir_all(self.path.join(FINDINGS))
            .map_err(|error| self.cannot_write(&self.path, &error))?;
        self.replace(MANIFEST, &json::to_bytes(manifest)?)
    }

    /// Creates a campaign's subfolders and writes its manifest.
    pub fn begin(&mut self, manifest: &Manifest, is_main: bool) -> Result<()> {
        self.made.clear();
        let places = [Place::Queue, Place::Crashes, Place::Hangs].map(Place::name);
        for name in places.into_iter().chain([SCREENS]) {
            fs::create_dir_all(self.path.join(name))
                .map_err(|error| self.cannot_write(&self.path, &error))?;
        }
        self.begin_findings(manifest)?;
        self.is_main = is_main;
        if self.is_main {
            self.replace(MAIN_MARK, b"")?;
        } else {
            let _ = fs::remove_file(self.path.join(MAIN_MARK));
        }
        Ok(())
    }

    /// Saves a test case under a name such as `id:000007,src:000003`, and returns its path in this folder.
    pub fn save(&self, place: Place, name: &str, case: &TestCase) -> Result<String> {
        let name = format!("{}/{name}", place.name());
        self.replace(&name, &case.to_bytes()).map(|()| name)
    }

    /// Moves a file from `crashes` or `hangs`, given by its path in this folder, to [`DIRECT_ONLY`].
    pub fn move_to_direct_only(&self, file: &str) -> Result<()> {
        let (from, folder) = (self.path().join(file), self.path().join(DIRECT_ONLY));
        let to = folder.join(from.file_name().unwrap_or_default());
        let moved = std::fs::create_dir_all(&folder).and_then(|()| std::fs::rename(from, &to));
        match moved {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            moved => moved.map_err(|error| self.cannot_write(&to, &error)),
        }
    }

    /// Opens the file for the case that a worker is running, which outlives a kill.
    pub fn current(&self, worker: usize) -> Result<Current> {
        let path = self.path.join(match worker {
            0 => Driver::INPUT_NAME.into(),
            _ => format!("{}.{}", Driver::INPUT_NAME, worker + 1),
        });
        let file = fs::File::create(&path).map_err(|error| self.cannot_write(&path, &error))?;
        Ok(Current {
            path,
            file,
            length: 0,
            failure: self.failure.clone(),
        })
    }

    /// Appends a row to `plot_data`.
    pub fn add_to_plot(&self, row: &str) -> Result<()> {
        let path = self.path.join("plot_data");
        let explain = |error| self.cannot_write(&path, &error);
        let mut file = fs::File::options()
            .append(true)
            .open(&path)
            .map_err(explain)?;
        let length = file.metadata().map_err(explain)?.len();
        // On a full disk a part of the row may have been written.
        let written = file.write_all(row.as_bytes());
        written
            .inspect_err(|_| drop(file.set_len(length)))
            .map_err(explain)
    }

    /// Writes a file in this folder atomically. `name` may be in a subfolder.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace_with_mode(name, bytes, atomic::SHARED)
    }

    /// Writes the secrets if they have changed, to a file that only its owner can read.
    pub fn save_secrets(&self, secrets: &mut Secrets) -> Result<()> {
        secrets.take_changes()?.map_or(Ok(()), |bytes| {
            self.replace_with_mode(secrets::FILE_NAME, &bytes, atomic::PRIVATE)
        })
    }

    /// The temporary file stays out of `queue`, which other fuzzers read.
    fn replace_with_mode(&self, name: &str, bytes: &[u8], mode: u32) -> Result<()> {
        let path = self.path.join(name);
        atomic::replace_via(&self.path, &path, bytes, mode)
            .map_err(|error| self.cannot_write(&path, &error))
    }
}

/// `.cur_input`, which holds the test case that is running.
pub struct Current {
    path: PathBuf,
    file: fs::File,
    length: u64,
    failure: FatalError,
}

impl Current {
    /// Overwrites the file with a new test case.
    pub fn begin(&mut self, case: &TestCase) -> Result<()> {
        // Replacing or emptying a file makes ext4 write it to disk at once.
        self.length = 0;
        self.add(&case.to_bytes())?;
        self.file
            .set_len(self.length)
            .map_err(|error| self.failure.explain(&self.path, &error))
    }

    /// Appends to the test case, for a run that makes up its actions as it goes.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all_at(bytes, self.length);
        self.length += bytes.len() as u64;
        written.map_err(|error| self.failure.explain(&self.path, &error))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if self.is_main {
            let _ = fs::remove_file(self.path.join(MAIN_MARK));
        }
        for folder in &self.made {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
        .cure("Give -o a folder that you may write, on a disk with free space.")
}
