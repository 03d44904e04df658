//! Simulated phones, behind the real adbd and an adb server of the test's own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::fixtures::{PHONE, WITHOUT_VSOCK};
use crate::support::TestDir;

pub const BANK: &[&str] = &["org.example.bank"];
pub const PLANNER: &[&str] = &["org.example.planner"];

/// The simulated applications never need time.
pub const PLAIN: &str = "--android --android-server none --pace 0 --settle 0";
/// The stand-in for the server takes any jar, and each test's folder has a small one.
pub const SERVED: &str = "--android --android-server u2.jar --pace 0 --settle 0";

/// Replays actions that are separated by semicolons.
pub fn replay(dir: &TestDir, flags: &str, actions: &str, target: &[&str]) -> Value {
    dir.replay(flags, &actions.replace("; ", "\n"), target)
        .remove(0)
}

#[track_caller]
pub fn assert_ok(run: &Value) {
    assert!(
        run["outcome"] == "ok" && run["remarks"] == serde_json::json!([]),
        "{run:#}"
    );
}

pub struct Phones {
    folder: tempfile::TempDir,
    runner: Child,
}

impl Phones {
    /// One for each API level, and a folder in which `adb` reaches only these.
    pub fn attach(levels: &[u32]) -> (Self, TestDir) {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        // adbd ends a shell with SIGHUP, which its children would go on ignoring under nohup.
        let mut runner = Command::new("env")
            .arg("--default-signal")
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../scripts/lib/phones.sh"
            ))
            .arg(folder.path())
            .args([&*PHONE, &*WITHOUT_VSOCK])
            .args(levels.iter().map(u32::to_string))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first = BufReader::new(runner.stdout.take().unwrap()).lines().next();
        assert_eq!(first.expect("scripts/test fetches adbd").unwrap(), "ready");
        let mut dir = TestDir::new();
        let socket = format!(
            "ADB_SERVER_SOCKET=localfilesystem:{}/adb",
            folder.path().display()
        );
        dir.wrapper = ["env", &socket].map(String::from).into();
        dir.write("u2.jar", "PK");
        (Self { folder, runner }, dir)
    }

    /// As in `1/events`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// It is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Changes how the first phone behaves, by one of the files that `phone.h` lists.
    pub fn set(&self, name: &str) {
        fs::write(self.path("1").join(name), "").unwrap();
    }

    /// Pulls the first phone's cable, or plugs it in again.
    pub fn move_cable(&self) {
        fs::write(self.path("1/cable"), "\n").unwrap();
    }
}

impl Drop for Phones {
    /// Every test also checks that no event has gone to a bar, a keyboard or another application.
    fn drop(&mut self) {
        drop(self.runner.stdin.take());
        self.runner.wait().unwrap();
        if !std::thread::panicking() {
            assert_eq!(self.read("1/trespass") + &self.read("2/trespass"), "");
        }
    }
}
