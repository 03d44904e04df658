//! Which of this machine's files a target sees. Both sandboxes and `reproduce.sh` follow these rules.
//!
//! What a target shows ends up in pictures and reports, so a path is hidden unless a rule shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};

use super::paths::{can_expose, is_replaced};
use crate::{Mode, Settings};

const SYSTEM: [&str; 9] = [
    "/bin", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/sbin", "/sys", "/usr",
];
/// More of the system. Sockets may lie here, which a read-only bind would leave within reach.
const INSTALLED: [&str; 8] = [
    "/gnu/store",
    "/nix/store",
    "/opt",
    "/snap",
    "/var/cache",
    "/var/games",
    "/var/lib",
    "/var/opt",
];
/// These folders hold whole homes, beside those of the accounts.
const HOMES: [&str; 11] = [
    "/home",
    "/opt/home",
    "/root",
    "/usr/home",
    "/var/home",
    "/var/lib/containerd",
    "/var/lib/containers",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/lib/lxc",
    "/var/lib/machines",
];
/// Folders that hold unrelated things side by side.
const MIXED: [&str; 7] = [
    "/media",
    "/mnt",
    "/run/media",
    "/srv",
    "/tmp",
    "/var",
    "/var/tmp",
];
/// The folders in a home that do the same.
const MIXED_IN_HOME: [&str; 8] = [
    ".cache",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    "Desktop",
    "Documents",
    "Downloads",
];
/// The kernel's limit.
const MOST_LINKS: usize = 40;

/// What holds for a path, and for all below it that has no rule of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Shown, and never changed.
    System,
    /// Shown. For a link, that says nothing of where it leads.
    Shown,
    /// It seems empty. Landlock lets the names in such a folder be read.
    Withheld,
    Hidden,
}

impl Rule {
    pub fn shows(self) -> bool {
        matches!(self, Self::System | Self::Shown)
    }
}

/// The rules for one target. No path in here leads through a link.
#[derive(Default)]
pub struct Visibility {
    rules: BTreeMap<PathBuf, Rule>,
    /// Folders that must exist, even if they are hidden.
    required_folders: BTreeSet<PathBuf>,
    /// Hidden folders that an interpreter must be able to list, to find the modules that are shown.
    listed: BTreeSet<PathBuf>,
    homes: BTreeSet<PathBuf>,
    mixed: BTreeSet<PathBuf>,
}

/// The homes of root, of people, and of the account that runs this.
fn homes_in(accounts: &str) -> impl Iterator<Item = PathBuf> {
    let own = rustix::process::getuid().as_raw();
    accounts.lines().filter_map(move |line| {
        let fields: Vec<_> = line.split(':').collect();
        let id: u32 = fields.get(2)?.parse().ok()?;
        let home = fields.get(5)?;
        (id == 0 || id == own || (id >= 1000 && id != 65534)).then(|| home.into())
    })
}

/// Accounts without a home have one of these in its place.
fn is_of_the_system(folder: &Path) -> bool {
    let in_usr = ["bin", "games", "lib", "local", "sbin", "share"];
    let mut all = SYSTEM.into_iter().chain(INSTALLED).chain(["/"]);
    all.any(|one| folder == Path::new(one))
        || in_usr
            .map(|name| Path::new("/usr").join(name))
            .contains(&folder.into())
}

impl Visibility {
    /// `show_dependencies` adds what the commands need, before what the user has exposed.
    pub(super) fn new(settings: &Settings, show_dependencies: impl FnOnce(&mut Self)) -> Self {
        let mut all = Self::of_the_system();
        let directory = Path::new(&settings.directory);
        // A working directory is shown even if it is /tmp, since the user has gone there.
        if let Some(real) = all.follow(directory) {
            if real != Path::new("/") && !all.homes.contains(&real) {
                all.rules.entry(real.clone()).or_insert(Rule::Shown);
            }
            all.required_folders.insert(real);
        }
        let withheld = settings.withheld.iter();
        for path in withheld.filter_map(|path| Path::new(path).canonicalize().ok()) {
            if !directory.starts_with(&path) {
                all.rules.insert(path, Rule::Withheld);
            }
        }
        show_dependencies(&mut all);
        for path in &settings.exposed {
            all.expose(path.as_ref());
        }
        if let Mode::Driver(driver) = &settings.mode {
            all.required_folders
                .extend(Path::new(&driver.input).parent().map(Path::to_owned));
        }
        all.simplify();
        all
    }

    fn of_the_system() -> Self {
        let mut all = Self::default();
        for (folders, rule) in [(&SYSTEM[..], Rule::System), (&INSTALLED, Rule::Shown)] {
            for folder in folders {
                if let Some(real) = all.follow(folder.as_ref()) {
                    all.rules.entry(real).or_insert(rule);
                }
            }
        }
        for link in ["/var/run", "/var/lock"] {
            all.follow(link.as_ref());
        }
        let accounts = std::fs::read("/etc/passwd").unwrap_or_default();
        let accounts = String::from_utf8_lossy(&accounts);
        let homes = homes_in(&accounts)
            .chain(std::env::home_dir())
            .chain(HOMES.map(PathBuf::from));
        all.homes = homes
            .filter_map(|home| home.canonicalize().ok())
            .filter(|home| home.is_dir() && !is_of_the_system(home))
            .collect();
        let in_homes = all
            .homes
            .iter()
            .flat_map(|home| MIXED_IN_HOME.map(|name| home.join(name)));
        all.mixed = in_homes
            .chain(MIXED.map(PathBuf::from))
            .chain([std::env::temp_dir()])
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();
        let hidden = all.homes.iter().cloned().chain(["/run".into()]);
        all.rules.extend(hidden.map(|path| (path, Rule::Hidden)));
        all
    }

    /// The same path without links, if it exists. The links and the folders on the way are shown.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let parts = |path: &Path| -> Vec<OsString> {
            let all = path.components().rev();
            all.filter(|part| *part != Component::CurDir)
                .map(|part| part.as_os_str().into())
                .collect()
        };
        path.metadata().ok()?;
        let (mut real, mut rest, mut links) = (PathBuf::from("/"), parts(path), 0);
        while let Some(part) = rest.pop() {
            if part == ".." {
                self.required_folders.insert(real.clone());
                real.pop();
                continue;
            }
            real.push(part);
            if real.starts_with("/proc") || links > MOST_LINKS {
                return None;
            }
            if let Ok(target) = real.read_link() {
                // The display's socket must be in a folder of that very name.
                if !is_replaced(&real) && real != Path::new("/tmp") {
                    self.rules.insert(real.clone(), Rule::Shown);
                }
                links += 1;
                real.pop();
                rest.extend(parts(&target));
            }
        }
        Some(real).filter(|real| can_expose(real))
    }

    /// Whether a folder, given without links, holds more than what belongs to one program.
    pub(super) fn is_mixed(&self, folder: &Path) -> bool {
        folder == Path::new("/")
            || self.mixed.contains(folder)
            || self.homes.iter().any(|home| home.starts_with(folder))
    }

    /// Shows what the target needs or names, unless that is a home or a folder like /tmp. Returns
    /// its path without links.
    pub(super) fn show(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.follow(path)?;
        if self.is_mixed(&real) {
            self.required_folders.insert(real.clone());
        } else {
            self.rules.entry(real.clone()).or_insert(Rule::Shown);
        }
        Some(real)
    }

    pub(super) fn allow_listing(&mut self, folder: &Path) {
        self.listed.insert(folder.into());
    }

    /// Shows all of what the user has asked for, the homes in it too.
    fn expose(&mut self, path: &Path) {
        let Some(real) = self.follow(path) else {
            return;
        };
        self.rules.retain(|path, rule| {
            *rule != Rule::Hidden || !path.starts_with(&real) || is_replaced(path)
        });
        if self.rules.get(&real) != Some(&Rule::System) {
            self.rules.insert(real, Rule::Shown);
        }
    }

    /// Drops the rules that say what the one above them says.
    fn simplify(&mut self) {
        for (path, rule) in std::mem::take(&mut self.rules) {
            let is_top = rule == Rule::System && path.parent() == Some("/".as_ref());
            if is_top || self.rule_for(&path).shows() != rule.shows() {
                self.rules.insert(path, rule);
            }
        }
    }

    /// For a path without links.
    pub fn rule_for(&self, path: &Path) -> Rule {
        let rule = path.ancestors().find_map(|one| self.rules.get(one));
        rule.copied().unwrap_or(Rule::Hidden)
    }

    /// A folder comes before what is in it.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Rule)> {
        self.rules.iter().map(|(path, rule)| (&**path, *rule))
    }

    pub fn rules_below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = (&'a Path, Rule)> {
        self.rules
            .range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded))
            .take_while(move |(path, _)| path.starts_with(folder))
            .map(|(path, rule)| (&**path, *rule))
    }

    pub fn required_folders(&self) -> impl Iterator<Item = &Path> {
        self.required_folders.iter().map(PathBuf::as_path)
    }

    pub(super) fn listed(&self) -> impl Iterator<Item = &Path> {
        self.listed.iter().map(PathBuf::as_path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_is_hidden_even_within_the_system() {
        let accounts = "root:x:0:0::/root:/bin/sh\nbin:x:2:2::/bin:/bin/false\n\
                        ann:x:1001:1001::/usr/people/ann:/bin/sh\nbroken";
        let homes: Vec<_> = homes_in(accounts).collect();
        assert_eq!(homes, ["/root", "/usr/people/ann"].map(PathBuf::from));

        let mut all = Visibility::default();
        all.rules.extend(
            [
                ("/usr", Rule::System),
                ("/usr/bin/app", Rule::Shown),
                ("/usr/people/ann", Rule::Hidden),
                ("/usr/people/ann/project", Rule::Shown),
            ]
            .map(|(path, rule)| (path.into(), rule)),
        );
        all.simplify();
        let rule = |path: &str| all.rule_for(path.as_ref());
        assert_eq!(rule("/usr/bin/app"), Rule::System);
        assert_eq!(rule("/usr/people/ann/.ssh/id"), Rule::Hidden);
        assert_eq!(rule("/usr/people/ann/project/a"), Rule::Shown);
        assert_eq!(rule("/mnt/disk"), Rule::Hidden);
    }
}
