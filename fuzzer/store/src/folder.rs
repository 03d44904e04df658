//! The output folder, laid out as AFL++'s.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Driver, Error, Result};

use crate::lock;
use crate::manifest;
use crate::manifest::Manifest;

/// Where a test case is kept.
#[derive(Clone, Copy)]
pub enum Place {
    Queue,
    Crashes,
    Hangs,
}

impl Place {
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
    Refuse,
    Resume,
    /// The same, and it must hold one.
    Expect,
}

/// afl-fuzz's secondary instances take only from the folder that has this file.
const MAIN_MARK: &str = "is_main_node";

/// `out/default`, or `out/NAME`. If the campaign never begins, dropping it removes the folders that it made.
pub struct Folder {
    path: PathBuf,
    made: Vec<PathBuf>,
    is_main: bool,
    /// Is held while a draft exists.
    writing: Mutex<()>,
    failure: Failure,
    /// Keeps a second campaign out while the folder is still empty.
    _lock: fs::File,
}

/// Whether a folder is full or gone. A search that cannot save what it finds must end.
#[derive(Clone)]
struct Failure {
    folder: PathBuf,
    first: Arc<OnceLock<Error>>,
}

impl Failure {
    fn note(&self, path: &Path, error: &io::Error) -> Error {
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
    pub fn create(output: &Path, name: &str, if_used: IfUsed) -> Result<Self> {
        let path = output.join(name);
        let is_campaign = path.join(Place::Queue.name()).is_dir();
        if if_used == IfUsed::Expect && !is_campaign {
            return Err(Error::new(format!(
                "-i -: there is no campaign to resume in {}",
                path.display()
            ))
            .cure("Give -o, and -M or -S, as they were when it was started."));
        }
        let missing = path.ancestors().take_while(|folder| !folder.exists());
        let made = missing.map(PathBuf::from).collect();
        fs::create_dir_all(&path).map_err(|error| cannot_write(output, &error))?;
        let mut folder = Self::open(&path).map_err(|error| {
            error.cure(
                "Stop it, give -o another folder, or give this one a name of its own with -S.",
            )
        })?;
        folder.made = made;
        let refusal = |what, cure| {
            Err(Error::new(format!("{} already holds {what}", path.display())).cure(cure))
        };
        if is_campaign && if_used == IfUsed::Refuse {
            return refusal(
                "a campaign, which is left as it is",
                "To resume it, give: -i -\nTo start a new one, give -o another folder.",
            );
        }
        if !is_campaign && path.read_dir()?.next().is_some() {
            return refusal(
                "other files, which are left as they are",
                "Give -o another folder.",
            );
        }
        rustix::fs::access(&path, rustix::fs::Access::WRITE_OK)
            .map_err(|error| cannot_write(output, &error.into()))?;
        Ok(folder)
    }

    /// One for the findings of another command, which may have been used before.
    pub fn open_or_create(path: &Path) -> Result<Self> {
        let made = (!path.exists()).then(|| path.to_owned());
        fs::create_dir_all(path).map_err(|error| cannot_write(path, &error))?;
        let mut folder = Self::open(path).map_err(|_| {
            Error::new(format!(
                "another pixelfuzz is writing to {}",
                path.display()
            ))
            .cure("Wait for it to end, or give -o another name.")
        })?;
        folder.made.extend(made);
        Ok(folder)
    }

    /// That of a campaign that has ended.
    pub fn open(path: &Path) -> Result<Self> {
        let lock = fs::File::open(path).map_err(|error| cannot_write(path, &error))?;
        if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(Error::new(format!(
                "the campaign in {} is still running",
                path.display()
            ))
            .cure("Wait for it to end, or stop it."));
        }
        Ok(Self {
            path: path.into(),
            made: Vec::new(),
            is_main: false,
            writing: Mutex::default(),
            failure: Failure {
                folder: path.into(),
                first: Arc::default(),
            },
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The error, if it has been found full or gone.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.first.get()
    }

    /// Explains a failure to write a file in it.
    pub fn cannot_write(&self, path: &Path, error: &io::Error) -> Error {
        self.failure.note(path, error)
    }

    pub fn place(&self, place: Place) -> PathBuf {
        self.path.join(place.name())
    }

    /// Writes what `replay` and `triage` need.
    pub fn begin_findings(&self, record: &Manifest) -> Result<()> {
        fs::create_dir_all(self.path.join(crate::FINDINGS))
            .map_err(|error| self.cannot_write(&self.path, &error))?;
        let json = serde_json::to_string_pretty(record).map_err(Error::new)? + "\n";
        self.replace(manifest::FILE_NAME, json.as_bytes())
    }

    /// Writes what does not change until the campaign is resumed.
    pub fn begin(&mut self, record: &Manifest, is_main: bool) -> Result<()> {
        self.made.clear();
        let places = [Place::Queue, Place::Crashes, Place::Hangs].map(Place::name);
        for name in places.into_iter().chain([crate::SCREENS]) {
            fs::create_dir_all(self.path.join(name))
                .map_err(|error| self.cannot_write(&self.path, &error))?;
        }
        self.begin_findings(record)?;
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

    /// Opens the file for the case that a worker is running, in case nothing else is left of it.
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

    pub fn add_to_plot(&self, row: &str) -> Result<()> {
        let path = self.path.join("plot_data");
        let written = fs::File::options()
            .append(true)
            .open(&path)
            .and_then(|mut file| {
                let length = file.metadata()?.len();
                // On a full disk a part of the row may have been written.
                file.write_all(row.as_bytes())
                    .inspect_err(|_| drop(file.set_len(length)))
            });
        written.map_err(|error| self.cannot_write(&path, &error))
    }

    /// A reader, or a kill, never meets half a file.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let first_part = name.split('/').next().unwrap_or(name);
        let (path, draft) = (
            self.path.join(name),
            self.path.join(format!(".{first_part}.new")),
        );
        let _writing = lock(&self.writing);
        let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path));
        written
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .map_err(|error| self.cannot_write(&path, &error))
    }
}

/// `.cur_input`.
pub struct Current {
    path: PathBuf,
    file: fs::File,
    length: u64,
    failure: Failure,
}

impl Current {
    pub fn begin(&mut self, case: &TestCase) -> Result<()> {
        // Replacing or emptying a file makes ext4 write it to disk at once.
        self.length = 0;
        self.add(&case.to_bytes())?;
        self.file
            .set_len(self.length)
            .map_err(|error| self.failure.note(&self.path, &error))
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all_at(bytes, self.length);
        self.length += bytes.len() as u64;
        written.map_err(|error| self.failure.note(&self.path, &error))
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
