//! The output folder, laid out as AFL++'s.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use super::afl_files;
use super::progress::Progress;
use crate::console::shell_words;
use crate::record::{self, Record};
use crate::{findings, report};

/// Where a test case is kept.
#[derive(Clone, Copy)]
pub enum Place {
    Queue,
    Crashes,
    Hangs,
}

impl Place {
    fn name(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Crashes => "crashes",
            Self::Hangs => "hangs",
        }
    }
}

/// `out/default`. If the campaign never begins, dropping it removes the folders that it made.
pub struct Folder {
    path: PathBuf,
    made: Vec<PathBuf>,
    /// Keeps a second campaign out while the folder is still empty.
    _lock: fs::File,
}

impl Folder {
    pub fn create(output: &Path) -> Result<Self> {
        let path = output.join("default");
        let made = path
            .ancestors()
            .take_while(|folder| !folder.exists())
            .map(PathBuf::from)
            .collect();
        let opened = fs::create_dir_all(&path).and_then(|()| fs::File::open(&path));
        let lock = opened.map_err(|error| cannot_write(output, &error))?;
        let is_taken = matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock));
        if is_taken || path.read_dir()?.next().is_some() {
            return Err(Error::new(format!(
                "{} already holds a campaign, which is left as it is",
                path.display()
            ))
            .cure(format!(
                "Give -o another folder. To go on from this campaign's queue, also add: -i {}",
                shell_words([path.join("queue")])
            )));
        }
        rustix::fs::access(&path, rustix::fs::Access::WRITE_OK)
            .map_err(|error| cannot_write(output, &error.into()))?;
        Ok(Self {
            path,
            made,
            _lock: lock,
        })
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
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes what never changes.
    pub fn begin(&mut self, record: &Record, random_seed: u64) -> Result<()> {
        self.made.clear();
        let places = [Place::Queue, Place::Crashes, Place::Hangs].map(Place::name);
        for name in places
            .into_iter()
            .chain([findings::FOLDER, report::SCREENS])
        {
            fs::create_dir(self.path.join(name))
                .map_err(|error| cannot_write(&self.path, &error))?;
        }
        let json = serde_json::to_string_pretty(record).map_err(Error::new)? + "\n";
        self.replace(record::FILE_NAME, json.as_bytes())?;
        self.replace("cmdline", &afl_files::command_line(record))?;
        self.replace(
            "fuzzer_setup",
            afl_files::setup(record, random_seed).as_bytes(),
        )?;
        self.replace("plot_data", afl_files::PLOT_HEADER.as_bytes())
    }

    /// Saves a test case under a name such as `id:000007,src:000003`, and returns its path in this folder.
    pub fn save(&self, place: Place, name: &str, case: &TestCase) -> Result<String> {
        let name = format!(
            "{}/{name}{}",
            place.name(),
            if case.raw.is_some() { ".raw" } else { "" }
        );
        self.replace(&name, &case.to_bytes()).map(|()| name)
    }

    /// Opens the file for the case that is running, in case nothing else is left of it.
    pub fn current(&self) -> Result<Current> {
        let path = self.path.join(".cur_input");
        let file = fs::File::create(&path).map_err(|error| cannot_write(&path, &error))?;
        Ok(Current {
            path,
            file,
            length: 0,
        })
    }

    pub fn write_stats(&self, progress: &Progress) -> Result<()> {
        self.replace("fuzzer_stats", afl_files::stats(progress).as_bytes())
    }

    pub fn add_to_plot(&self, progress: &Progress) -> Result<()> {
        let path = self.path.join("plot_data");
        let opened = fs::File::options().append(true).open(&path);
        let written =
            opened.and_then(|mut file| file.write_all(afl_files::plot_row(progress).as_bytes()));
        written.map_err(|error| cannot_write(&path, &error))
    }

    /// A reader, or a kill, never meets half a file.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let first_part = name.split('/').next().unwrap_or(name);
        let (path, draft) = (
            self.path.join(name),
            self.path.join(format!(".{first_part}.new")),
        );
        let written = fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path));
        written.map_err(|error| cannot_write(&path, &error))
    }
}

/// `.cur_input`.
pub struct Current {
    path: PathBuf,
    file: fs::File,
    length: u64,
}

impl Current {
    pub fn begin(&mut self, case: &TestCase) -> Result<()> {
        // Replacing or emptying a file makes ext4 write it to disk at once.
        self.length = 0;
        self.add(&case.to_bytes())?;
        self.file
            .set_len(self.length)
            .map_err(|error| cannot_write(&self.path, &error))
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all_at(bytes, self.length);
        self.length += bytes.len() as u64;
        written.map_err(|error| cannot_write(&self.path, &error))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        for folder in &self.made {
            let _ = fs::remove_dir(folder);
        }
    }
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
        .cure("Give -o a folder that you may write, on a disk with free space.")
}
