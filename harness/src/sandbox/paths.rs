//! Where things are in the sandbox, as its targets see them and as the supervisor does.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The name of the user in the sandbox.
pub const USER: &str = "tester";
pub const USER_ID: u32 = 1000;
/// That user's throwaway home.
pub const HOME: &str = "/run/home";
/// That user's `XDG_RUNTIME_DIR`.
pub const RUNTIME_FOLDER: &str = "/run/user/1000";
/// A read-only folder for what pixelfuzz itself gives to targets.
pub const OWN_FILES: &str = "/.pixelfuzz";
/// The part of a scratch folder that targets may change, and the folder for temporary files in it.
pub const CHANGEABLE: &str = "/run";
pub const TEMPORARY: &str = "/run/tmp";

/// The folders in the supervisor's own root, which the module's overview describes.
pub const VIEW: &str = "/view";
pub const HOST: &str = "/host";
pub const LAYERS: &str = "/layers";
pub const SOCKETS: &str = "/sockets";
/// Where targets find that last folder. X11 leaves no choice of its name.
pub const X_SOCKETS: &str = "/tmp/.X11-unix";

/// The environment variable that names a folder on disk for what runs write.
pub const LAYERS_VARIABLE: &str = "PIXELFUZZ_LAYERS";

/// The folder on the host that holds this process's sandbox, if that has no namespaces.
pub static SCRATCH_FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Whether this process's sandbox has namespaces of its own.
pub fn has_namespaces() -> bool {
    SCRATCH_FOLDER.get().is_none()
}

/// An absolute path, moved below `root`.
pub fn under(root: impl AsRef<Path>, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    root.as_ref().join(path.strip_prefix("/").unwrap_or(path))
}

/// Where the supervisor finds a file that the targets know by an absolute path without links.
pub fn outside_path(path: &Path) -> PathBuf {
    under(if has_namespaces() { VIEW } else { "/" }, path)
}

/// Whether a file that the targets know is the user's, and none that they have made.
pub fn is_on_host(path: &Path) -> bool {
    match SCRATCH_FOLDER.get() {
        Some(scratch) => !path.starts_with(scratch),
        None => !is_replaced(path) && under(HOST, path).exists(),
    }
}

/// The path by which targets know [`HOME`], [`OWN_FILES`], [`RUNTIME_FOLDER`] or a file there.
pub fn own_path(path: impl AsRef<Path>) -> PathBuf {
    under(
        SCRATCH_FOLDER.get().map_or("/".as_ref(), PathBuf::as_path),
        path,
    )
}

/// The folder for a display server's sockets, which no reset touches, as targets know it.
pub fn sockets_for_targets() -> PathBuf {
    own_path(if has_namespaces() { X_SOCKETS } else { SOCKETS })
}

/// The same folder, as the supervisor knows it.
pub fn sockets_for_supervisor() -> PathBuf {
    own_path(SOCKETS)
}

/// The targets' `TMPDIR`.
pub fn temporary_folder() -> PathBuf {
    own_path(if has_namespaces() { "/tmp" } else { TEMPORARY })
}

/// Whether the sandbox has its own version of a path.
pub fn is_replaced(path: &Path) -> bool {
    ["/dev", "/proc", OWN_FILES]
        .iter()
        .any(|own| path.starts_with(own))
        || [HOME, RUNTIME_FOLDER]
            .into_iter()
            .any(|own| Path::new(own).starts_with(path) && path != Path::new("/"))
}

/// Whether a sandbox can show what is at a path without links.
pub fn can_expose(path: &Path) -> bool {
    !is_replaced(path) && (path.is_file() || path.is_dir())
}

/// The entries of a folder, or none if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    all.map(|entry| entry.path()).collect()
}

/// The last part of a path, as text.
pub fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
