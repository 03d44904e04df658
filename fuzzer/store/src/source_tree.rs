//! Finding the project's source files by the paths that debug information has for them.

use std::path::{Component, Path, PathBuf};

use pixelfuzz_console::abbreviate;
use pixelfuzz_harness::Description;
use pixelfuzz_harness::case::read_limited;

use crate::stack_frame::StackFrame;

const LONGEST_LINE: usize = 200;

/// The Git repository that has a working directory in it, or else that directory.
///
/// Debug information can name any file, and its lines end up in reports. So only files in the tree
/// count, and none that is hidden, as `.git/config` is.
pub struct SourceTree {
    /// Nothing for a home, which is no project.
    root: Option<PathBuf>,
    own_modules: Vec<String>,
}

impl SourceTree {
    /// The tree of a target that runs in `directory`.
    pub fn new(directory: &Path, description: &Description) -> Self {
        let real = directory.canonicalize().unwrap_or_default();
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let holds_home = |folder: &Path| {
            folder.parent().is_none() || home.iter().any(|home| home.starts_with(folder))
        };
        let mut folders = real.ancestors().take_while(|folder| !holds_home(folder));
        let root = (folders.clone().find(|folder| folder.join(".git").exists())).or(folders.next());
        Self {
            root: root.map(PathBuf::from),
            own_modules: [
                std::slice::from_ref(&description.executable),
                &description.libraries,
            ]
            .concat(),
        }
    }

    /// The path in the tree of a file from which `module` was built. The application's own code may
    /// have been built elsewhere, so there the longest end of the path that exists here counts.
    pub fn find(&self, module: &str, file: &str) -> Option<String> {
        let (root, file) = (self.root.as_ref()?, Path::new(file));
        let real = if file.is_absolute() && file.exists() {
            file.canonicalize().ok()?
        } else if self.own_modules.iter().any(|own| own == module) {
            let names = file
                .components()
                .filter(|part| matches!(part, Component::Normal(_)));
            let names: Vec<_> = names.collect();
            let mut ends =
                (0..names.len()).map(|start| root.join(PathBuf::from_iter(&names[start..])));
            ends.find_map(|path| path.canonicalize().ok())?
        } else {
            return None;
        };
        let path = real.strip_prefix(root).ok()?.to_str()?;
        let is_hidden = path.split('/').any(|name| name.starts_with('.'));
        (real.is_file() && !is_hidden).then(|| path.into())
    }

    /// Gives a frame its `path` and its `code`, if its file is in the tree.
    pub fn annotate(&self, frame: &mut StackFrame) {
        frame.path = frame
            .file
            .as_ref()
            .and_then(|file| self.find(&frame.module, file));
        frame.code =
            (frame.path.as_ref().zip(frame.line)).and_then(|(path, line)| self.line(path, line));
    }

    fn line(&self, path: &str, number: u32) -> Option<String> {
        let bytes = read_limited(&self.root.as_ref()?.join(path)).ok()?;
        let index = usize::try_from(number).ok()?.checked_sub(1)?;
        let text = String::from_utf8_lossy(bytes.split(|byte| *byte == b'\n').nth(index)?);
        Some(abbreviate(&text.trim().replace('\t', " "), LONGEST_LINE))
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::Clock;

    use super::*;

    #[test]
    fn only_the_projects_own_files_are_found() {
        let (project, other) = (
            tempfile::tempdir().unwrap(),
            tempfile::NamedTempFile::new().unwrap(),
        );
        let root = project.path();
        for folder in [".git", "src", "build"] {
            std::fs::create_dir(root.join(folder)).unwrap();
        }
        for file in [".git/config", "src/a.c"] {
            std::fs::write(root.join(file), "").unwrap();
        }
        std::os::unix::fs::symlink(other.path(), root.join("link.c")).unwrap();
        let tree = SourceTree::new(
            &root.join("build"),
            &Description::of("/app".into(), Clock::Real),
        );
        for file in [
            "../src/a.c",
            "/built/elsewhere/src/a.c",
            root.join("build/../src/a.c").to_str().unwrap(),
        ] {
            assert_eq!(
                tree.find("/app", file).as_deref(),
                Some("src/a.c"),
                "{file}"
            );
        }
        for file in [
            ".git/config",
            "link.c",
            "src",
            other.path().to_str().unwrap(),
        ] {
            assert_eq!(tree.find("/app", file), None, "{file}");
        }
        assert_eq!(tree.find("/usr/lib/libz.so", "src/a.c"), None);
    }
}
