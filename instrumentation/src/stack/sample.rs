//! Copies a stack sample out of the shared memory, where the runtime has written it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;

use pixelfuzz_protocol::{Event, Request};

use super::{Source, python};
use crate::Runtime;
use crate::arch::Registers;
use crate::process::Pid;

pub struct Sample {
    pub registers: Registers,
    pub stack_start: u64,
    pub stack: Vec<u8>,
    /// What is added to each file's addresses, and its path, which is empty for the executable.
    pub modules: Vec<(u64, PathBuf)>,
    /// Set if the process may be another than the application.
    pub executable: Option<PathBuf>,
    pub script: Vec<Source>,
    pub is_overflow: bool,
}

impl Sample {
    fn copy(sample: &pixelfuzz_protocol::Sample) -> Self {
        let dump: Vec<_> = sample.script.bytes().collect();
        Self {
            registers: sample.registers.each_ref().map(|cell| cell.load(SeqCst)),
            stack_start: sample.stack_start.load(SeqCst),
            stack: sample.stack.bytes().collect(),
            modules: modules_in(&sample.modules.bytes().collect::<Vec<_>>()),
            executable: None,
            script: python::calls_in(&String::from_utf8_lossy(&dump)),
            is_overflow: sample.is_overflow.load(SeqCst),
        }
    }

    /// The last sample that the application has left.
    pub fn left_in(runtime: &Runtime) -> Self {
        Self::copy(&runtime.shared().sample)
    }

    pub fn of_event(event: &Event) -> Self {
        Self {
            executable: Some(executable_of(event)),
            ..Self::copy(&event.sample)
        }
    }

    /// Asks a living thread for a sample.
    pub fn of_thread(runtime: &Runtime, process: Pid, thread: Pid) -> Option<Self> {
        runtime
            .request_sample(process, thread, Request::Sample)
            .then(|| Self::left_in(runtime))
    }

    /// The word at an address in the stack.
    pub fn word(&self, address: u64) -> Option<u64> {
        let index = usize::try_from(address.checked_sub(self.stack_start)?).ok()?;
        Some(u64::from_le_bytes(*self.stack.get(index..)?.first_chunk()?))
    }
}

pub fn executable_of(event: &Event) -> PathBuf {
    OsStr::from_bytes(&event.executable.bytes().collect::<Vec<_>>()).into()
}

fn modules_in(mut records: &[u8]) -> Vec<(u64, PathBuf)> {
    let mut modules = Vec::new();
    while let Some((bias, rest)) = records.split_first_chunk()
        && let Ok(path) = CStr::from_bytes_until_nul(rest).map(CStr::to_bytes)
    {
        modules.push((u64::from_le_bytes(*bias), OsStr::from_bytes(path).into()));
        records = &rest[path.len() + 1..];
    }
    modules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_is_cut_off_gives_its_whole_records() {
        let records = b"\0\x10\0\0\0\0\0\0\0\0\x20\0\0\0\0\0\0/a.so\0\0\x30\0\0\0\0\0\0/b";
        let whole = [(0x1000, PathBuf::new()), (0x2000, "/a.so".into())];
        assert_eq!(modules_in(records), whole);
    }
}
