//! Finding `u2.jar` on this machine.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Error, Result};

/// The launcher names classes of the jar, so the cure names a release that has them.
pub const HOW_TO_INSTALL: &str = "Run `pipx install uiautomator2==3.7.1`, or give --android-server the path of the u2.jar in that package.";

/// It finds the package without running any of it.
const FIND_PACKAGE: &str = "import importlib.util as u; print(*u.find_spec('uiautomator2').submodule_search_locations, end='')";

/// The jar in the Python package `uiautomator2`, as installed by pip or by pipx.
pub fn find_jar() -> Option<PathBuf> {
    let tool = which::which("uiautomator2").ok();
    let beside_tool =
        tool.and_then(|tool| Some(tool.canonicalize().ok()?.with_file_name("python3")));
    let mut pythons = which::which("python3").into_iter().chain(beside_tool);
    pythons.find_map(|python| {
        // Python would import from the working directory, which may be anybody's project.
        let mut command = Command::new(python);
        command.args(["-c", FIND_PACKAGE]).current_dir("/");
        let folder = command.stdin(Stdio::null()).output().ok()?.stdout;
        let jar = Path::new(str::from_utf8(&folder).ok()?).join("assets/u2.jar");
        (jar.is_absolute() && jar.is_file()).then_some(jar)
    })
}

/// Fails unless a file may be the jar.
pub fn check_jar(path: &Path) -> Result<()> {
    let mut start = [0; 2];
    let mut read = || std::fs::File::open(path)?.read_exact(&mut start);
    if path.is_file() && read().is_ok() && &start == b"PK" {
        return Ok(());
    }
    let cause = format!("--android-server: {} is not a readable jar", path.display());
    Err(Error::new(cause).cure(HOW_TO_INSTALL))
}
