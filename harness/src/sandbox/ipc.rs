//! System V segments, semaphores and queues, which outlive the processes that made them.

use std::ptr::null_mut;

/// The ids of each kind, in the order of [`KINDS`].
#[derive(Default)]
pub struct IpcObjects([Vec<i32>; 3]);

const KINDS: [&str; 3] = ["shm", "sem", "msg"];

/// The ids in a table of the kernel's, but for the segments that one process has made.
fn ids(table: &str, maker: u32) -> Vec<i32> {
    let mut rows = table
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>());
    let column = rows
        .next()
        .and_then(|head| head.iter().position(|name| *name == "cpid"));
    let is_foreign =
        |row: &Vec<&str>| column.and_then(|column| row.get(column)?.parse().ok()) != Some(maker);
    rows.filter(is_foreign)
        .filter_map(|row| row.get(1)?.parse().ok())
        .collect()
}

impl IpcObjects {
    /// All in the sandbox's namespace, but for the supervisor's own, which it may make at any time.
    pub fn list() -> Self {
        let table =
            |kind| std::fs::read_to_string(format!("/proc/sysvipc/{kind}")).unwrap_or_default();
        Self(KINDS.map(|kind| ids(&table(kind), std::process::id())))
    }

    pub fn has_more_than(&self, other: &Self) -> bool {
        let mut kinds = self.0.iter().zip(&other.0);
        kinds.any(|(ids, known)| ids.iter().any(|id| !known.contains(id)))
    }

    /// A segment that is attached lives on until it is detached.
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_supervisors_own_segments_keep_no_run_from_being_frozen() {
        assert_eq!(
            super::ids("key shmid perms size cpid\n0 7 1600 64 1\n0 8 600 64 30", 1),
            [8]
        );
        assert_eq!(super::ids("key semid perms nsems uid\n0 7 600 1 1", 1), [7]);
    }
}
