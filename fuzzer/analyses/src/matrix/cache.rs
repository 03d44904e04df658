//! `runs.jsonl`, which keeps every run so that none is made twice, even after an interruption.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use fs_err::File;
use pixelfuzz_console::abbreviate;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::lock;
use serde::{Deserialize, Serialize};

const FILE_NAME: &str = "runs.jsonl";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// `crash`, `timeout`, `exit`, `unreadable`, or `misfit` for a script that does not fit the
    /// application.
    pub kind: String,
    pub message: String,
    /// The end of what it has printed.
    pub output: String,
}

impl Failure {
    pub const CRASH: &str = "crash";

    pub fn is_crash(&self) -> bool {
        self.kind == Self::CRASH
    }

    /// The last line that it has printed, which mostly has the cause.
    pub fn last_line(&self) -> Option<String> {
        let line = self.output.lines().rfind(|line| !line.trim().is_empty())?;
        Some(abbreviate(line.trim(), 160))
    }

    pub fn new(kind: &str, message: impl std::fmt::Display, output: &str) -> Self {
        Self {
            kind: kind.into(),
            message: message.to_string(),
            output: Error::new("").with_output(output).output,
        }
    }
}

/// What one run gave. An application that crashes has both results and a failure, since its outcome
/// is a result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub results: Option<BTreeSet<String>>,
    pub failure: Option<Failure>,
    /// Whether it printed text outside the place where results are read.
    #[serde(default, rename = "has_said_more")]
    pub printed_other_text: bool,
}

impl From<Failure> for Measurement {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Some(failure),
            ..Self::default()
        }
    }
}

/// The second part of a line. The first is the key.
#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    run: Measurement,
    /// Version 0 left the start of a relative path in a result.
    #[serde(default)]
    version: u32,
}

pub struct Cache(Mutex<(File, HashMap<u64, Arc<Measurement>>)>);

fn cannot_write(error: io::Error) -> Error {
    Error::new(error).cure("Make room on that disk, and run the same command to go on.")
}

impl Cache {
    /// A line that a kill has cut short is ignored, so its run is made again.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(folder.join(FILE_NAME))
            .map_err(cannot_write)?;
        let parse = |line: Vec<u8>| {
            let (key, Entry { run, version }): (String, _) = serde_json::from_slice(&line).ok()?;
            let mut results = run.results.iter().flatten();
            let is_comparable = version > 0 || !results.any(|result| result.contains(".."));
            Some((u64::from_str_radix(&key, 16).ok()?, Arc::new(run))).filter(|_| is_comparable)
        };
        let lines = BufReader::new(&file).split(b'\n');
        let runs = lines.map_while(io::Result::ok).filter_map(parse).collect();
        file.write_all(b"\n").map_err(cannot_write)?;
        Ok(Self(Mutex::new((file, runs))))
    }

    pub fn get(&self, key: u64) -> Option<Arc<Measurement>> {
        lock(&self.0).1.get(&key).cloned()
    }

    /// Has the runs that failed without results made again.
    pub fn forget_failures(&self) {
        lock(&self.0).1.retain(|_, run| run.results.is_some());
    }

    pub fn add(&self, key: u64, run: Measurement) -> Result<Arc<Measurement>> {
        let entry = Entry {
            run,
            version: VERSION,
        };
        let line =
            serde_json::to_string(&(format!("{key:016x}"), &entry)).map_err(Error::new)? + "\n";
        let (file, runs) = &mut *lock(&self.0);
        file.write_all(line.as_bytes()).map_err(cannot_write)?;
        Ok(runs.entry(key).or_insert(Arc::new(entry.run)).clone())
    }
}
