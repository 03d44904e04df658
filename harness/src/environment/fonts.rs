//! The one family of fonts that targets get. Fonts decide the size of nearly every widget.

use std::hash::Hasher;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

/// The regular face of each family. Fedora has a package and a folder for each.
const MAIN_FILES: [&str; 3] = ["DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSerif.ttf"];
const ROOTS: [&str; 2] = ["/usr/share/fonts", "/usr/local/share/fonts"];
/// Below the first root, on Debian, Fedora and Arch. Arch keeps other fonts in the same folder.
const USUAL_FOLDERS: [&str; 5] = [
    "truetype/dejavu",
    "dejavu-sans-fonts",
    "dejavu-sans-mono-fonts",
    "dejavu-serif-fonts",
    "TTF",
];

/// Where `DejaVu` is installed.
#[derive(Clone, Debug)]
pub struct Fonts {
    /// The folders of its files.
    pub folders: Vec<PathBuf>,
    /// Tells one release of the main file from another.
    pub digest: u64,
}

impl Fonts {
    /// Looks among the system's fonts.
    pub fn find() -> Result<Self> {
        Self::find_in(&ROOTS.map(Path::new))
    }

    fn find_in(roots: &[&Path]) -> Result<Self> {
        let mut folders = Vec::new();
        for name in MAIN_FILES {
            let folder = roots.iter().find_map(|root| search(root, name));
            folders.push(folder.ok_or_else(|| {
                Error::new(format!("the DejaVu fonts are not installed: there is no {name}")).cure(
                    "On Debian or Ubuntu, run: sudo apt install fonts-dejavu-core\n\
                     On Fedora: sudo dnf install dejavu-sans-fonts dejavu-sans-mono-fonts dejavu-serif-fonts\n\
                     On Arch: sudo pacman -S ttf-dejavu",
                )
            })?);
        }
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(&fs_err::read(folders[0].join(MAIN_FILES[0]))?);
        folders.sort();
        folders.dedup();
        Ok(Self {
            folders,
            digest: hasher.finish(),
        })
    }

    /// A whole configuration for fontconfig, in place of the system's and the user's.
    pub(super) fn configuration(&self) -> String {
        configuration(&self.folders)
    }

    /// The same for this machine or one with another distribution.
    pub(super) fn portable_configuration(&self) -> String {
        let mut folders = self.folders.clone();
        folders.extend(USUAL_FOLDERS.map(|name| Path::new(ROOTS[0]).join(name)));
        folders.sort();
        folders.dedup();
        configuration(&folders)
    }
}

fn configuration(folders: &[PathBuf]) -> String {
    let line = |folder: &PathBuf| {
        let text = folder.to_string_lossy();
        format!(
            "  <dir>{}</dir>",
            text.replace('&', "&amp;").replace('<', "&lt;")
        )
    };
    let lines: Vec<_> = folders.iter().map(line).collect();
    include_str!("fonts.conf").replace("FOLDERS", &lines.join("\n"))
}

/// The first folder in `root` that has a file of this name.
fn search(root: &Path, name: &str) -> Option<PathBuf> {
    let walk = WalkDir::new(root).max_depth(3).follow_links(true);
    let entries = walk.sort_by_file_name().into_iter().flatten();
    entries
        .map(DirEntry::into_path)
        .find(|folder| folder.join(name).is_file())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Lays this machine's files out anew, and returns the names of those that fontconfig then offers.
    fn offered(layout: &[(&str, &str)]) -> Result<Vec<String>> {
        let root = tempfile::tempdir().unwrap();
        for (name, place) in layout {
            let folders = Fonts::find().unwrap().folders;
            let source = folders
                .iter()
                .map(|one| one.join(name))
                .find(|one| one.exists());
            let place = root.path().join(place);
            std::fs::create_dir_all(place.parent().unwrap()).unwrap();
            std::fs::copy(source.unwrap(), place).unwrap();
        }
        let file = root.path().join("fonts.conf");
        let text = Fonts::find_in(&[root.path()])?.configuration();
        // Root would leave a cache of this folder among the system's.
        let lines = text.lines().filter(|line| !line.contains("<cachedir>/"));
        std::fs::write(&file, lines.collect::<String>()).unwrap();
        let listed = Command::new("fc-list")
            .args(["--format", "%{file|basename}\n"])
            .env("FONTCONFIG_FILE", file)
            .env("XDG_CACHE_HOME", root.path())
            .output();
        let listed = String::from_utf8(listed.unwrap().stdout).unwrap();
        let mut names: Vec<_> = listed.lines().map(String::from).collect();
        names.sort();
        Ok(names)
    }

    #[test]
    fn fedora_and_arch_give_the_three_families_and_no_other() {
        let [sans, mono, serif] = MAIN_FILES;
        let fedora = [
            (sans, "dejavu-sans-fonts/DejaVuSans.ttf"),
            (mono, "dejavu-sans-mono-fonts/DejaVuSansMono.ttf"),
            (serif, "dejavu-serif-fonts/DejaVuSerif.ttf"),
        ];
        let arch = [
            (sans, "TTF/DejaVuSans.ttf"),
            (mono, "TTF/DejaVuSansMono.ttf"),
            (serif, "TTF/DejaVuSerif.ttf"),
            ("DejaVuSans-Bold.ttf", "TTF/Other.ttf"),
        ];
        assert_eq!(offered(&fedora).unwrap(), MAIN_FILES);
        assert_eq!(offered(&arch).unwrap(), MAIN_FILES);
        let lack = offered(&fedora[..1]).unwrap_err().to_string();
        assert!(lack.contains("no DejaVuSansMono.ttf") && lack.contains("dnf install"));
    }
}
