//! `runs.jsonl`: each run that has been made, so that none is made twice.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use pixelfuzz_harness::{Error, Result};
use serde::{Deserialize, Serialize};

use pixelfuzz_store::lock;

const FILE_NAME: &str = "runs.jsonl";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// `crash`, `timeout`, `exit`, `unreadable` or `misfit`.
    pub kind: String,
    pub message: String,
    /// The end of what it has printed.
    pub output: String,
}

impl Failure {
    pub const CRASH: &str = "crash";

    pub fn new(kind: &str, message: impl std::fmt::Display, output: &str) -> Self {
        Self {
            kind: kind.into(),
            message: message.to_string(),
            output: Error::new("").with_output(output).output,
        }
    }
}

/// An application that crashes has both, since its outcome is a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub results: Option<BTreeSet<String>>,
    pub failure: Option<Failure>,
    /// Whether it has printed something where no results are looked for.
    #[serde(default)]
    pub has_said_more: bool,
}

impl From<Failure> for Run {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Some(failure),
            ..Self::default()
        }
    }
}

pub struct Cache {
    path: PathBuf,
    state: Mutex<(File, HashMap<u64, Arc<Run>>)>,
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot write {}: {error}", path.display()))
        .cure("Make room on that disk, and run the same command to go on.")
}

impl Cache {
    /// A line that a kill has cut short is a run to be made again.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .map_err(|error| cannot_write(&path, &error))?;
        let lines = BufReader::new(&file)
            .split(b'\n')
            .map_while(std::io::Result::ok);
        let runs = lines.filter_map(|line| serde_json::from_slice::<(String, Run)>(&line).ok());
        let runs = runs
            .filter_map(|(key, run)| Some((u64::from_str_radix(&key, 16).ok()?, Arc::new(run))))
            .collect();
        file.write_all(b"\n")
            .map_err(|error| cannot_write(&path, &error))?;
        Ok(Self {
            path,
            state: Mutex::new((file, runs)),
        })
    }

    pub fn get(&self, key: u64) -> Option<Arc<Run>> {
        lock(&self.state).1.get(&key).cloned()
    }

    pub fn add(&self, key: u64, run: Run) -> Result<Arc<Run>> {
        let line =
            serde_json::to_string(&(format!("{key:016x}"), &run)).map_err(Error::new)? + "\n";
        let (file, runs) = &mut *lock(&self.state);
        file.write_all(line.as_bytes())
            .map_err(|error| cannot_write(&self.path, &error))?;
        Ok(runs.entry(key).or_insert(Arc::new(run)).clone())
    }
}
