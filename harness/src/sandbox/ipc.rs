//! System V segments, semaphores and queues, which outlive the processes that made them.

use std::ptr::null_mut;

/// The ids of each kind, in the order of [`KINDS`].
#[derive(Default)]
pub struct IpcObjects([Vec<i32>; 3]);

const KINDS: [&str; 3] = ["shm", "sem", "msg"];

impl IpcObjects {
    /// All in the sandbox's namespace.
    pub fn list() -> Self {
        Self(KINDS.map(|kind| {
            let table =
                std::fs::read_to_string(format!("/proc/sysvipc/{kind}")).unwrap_or_default();
            table
                .lines()
                .filter_map(|row| row.split_whitespace().nth(1)?.parse().ok())
                .collect()
        }))
    }

    pub fn has_more_than(&self, other: &Self) -> bool {
        let mut kinds = self.0.iter().zip(&other.0);
        kinds.any(|(ids, known)| ids.iter().any(|id| !known.contains(id)))
    }

    /// A segment that is attached, as ours are, lives on until it is detached.
    pub fn remove_all_but(&self, kept: &Self) {
        for (kind, (ids, kept)) in KINDS.into_iter().zip(self.0.iter().zip(&kept.0)) {
            for &id in ids.iter().filter(|id| !kept.contains(id)) {
                // SAFETY: removal takes no buffer.
                unsafe {
                    match kind {
                        "shm" => libc::shmctl(id, libc::IPC_RMID, null_mut()),
                        "sem" => libc::semctl(id, 0, libc::IPC_RMID),
                        _ => libc::msgctl(id, libc::IPC_RMID, null_mut()),
                    }
                };
            }
        }
    }
}
