//! The packages that pip has installed outside an interpreter's own folders.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Dependencies, SCRIPT_BYTES, interpreter, read_head};
use crate::sandbox::paths::{entries, file_name};

impl Dependencies<'_> {
    /// What `pip install --user` has installed.
    pub(super) fn user_packages(&mut self) {
        let chosen = self.environment.get(OsStr::new("PYTHONUSERBASE"));
        let usual = || Some(std::env::home_dir()?.join(".local"));
        let Some(base) = chosen.map(PathBuf::from).or_else(usual) else {
            return;
        };
        for folder in entries(&base.join("lib")) {
            if interpreter(&folder).is_some() {
                self.visibility.show(&folder);
            }
        }
        self.editable_packages(&base);
    }

    /// `pip install -e` leaves a package where it is, and notes its path.
    pub(super) fn editable_packages(&mut self, prefix: &Path) {
        let versions = entries(&prefix.join("lib")).into_iter();
        let files = versions
            .filter(|folder| interpreter(folder).is_some())
            .flat_map(|folder| entries(&folder.join("site-packages")));
        for file in files {
            if file.extension().is_some_and(|ending| ending == "pth")
                || file_name(&file).starts_with("__editable__")
            {
                let text = read_head(&file, SCRIPT_BYTES);
                for path in text.split(['\n', '\'']).filter(|one| one.starts_with('/')) {
                    self.visibility.show(path.as_ref());
                    self.visibility.show(format!("{path}.py").as_ref());
                }
            }
        }
    }
}
