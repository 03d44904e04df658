//! The server of uiautomator2, which stays running on the device and answers JSON-RPC over HTTP.
//!
//! `jar` finds its file, and a `process` runs that behind our launcher. A `connection` reaches it through a
//! `tunnel` of adb's.

mod connection;
mod jar;
mod process;
mod tunnel;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub use connection::{Answer, Connection};
pub use jar::{HOW_TO_INSTALL, check_jar, find_jar};
pub use process::Process;

use super::adb::Adb;
use crate::Result;

/// Android lets only one program at a time read its views. So all who use a device, such as the search
/// and the verifier, share its server, or else the failure to start one.
static BY_SERIAL: Mutex<BTreeMap<Option<String>, Result<Weak<Server>>>> =
    Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A server that is started again whenever it has ended. It ends for good with its last user.
pub struct Server {
    adb: Adb,
    jar: PathBuf,
    process: Mutex<Option<Process>>,
}

impl Server {
    /// The server on a device, which is started unless it runs.
    pub fn shared(adb: &Adb, jar: &Path, stop: &AtomicBool) -> Result<Arc<Self>> {
        let known = lock(&BY_SERIAL).get(&adb.serial).cloned().transpose()?;
        if let Some(server) = known.and_then(|known| known.upgrade()) {
            return Ok(server);
        }
        let server = Process::start(adb, jar, stop).map(|process| {
            Arc::new(Self {
                adb: adb.clone(),
                jar: jar.into(),
                process: Mutex::new(Some(process)),
            })
        });
        let entry = server.as_ref().map(Arc::downgrade).map_err(Clone::clone);
        lock(&BY_SERIAL).insert(adb.serial.clone(), entry);
        server
    }

    pub fn connect(&self, stop: &AtomicBool) -> Result<Connection> {
        let mut process = lock(&self.process);
        let running = process.take().filter(Process::is_running);
        if let Some(connection) = running.as_ref().and_then(|one| one.connect().ok()) {
            *process = running;
            return Ok(connection);
        }
        drop(running);
        let started = Process::start(&self.adb, &self.jar, stop)?;
        process.insert(started).connect()
    }

    /// Ends a process that no longer works.
    pub fn discard(&self) {
        *lock(&self.process) = None;
    }
}
