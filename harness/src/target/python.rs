//! Which files are a Python program's own, and not those of the standard library or of other packages.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::coverage::ListedSources;
use pixelfuzz_instrumentation::{Language, SourceFile};

use super::modules::SHORTEST_NAME;
use crate::case::read_limited;
use crate::sandbox::paths::{entries, file_name, is_on_host, outside_path};

/// A script in a `bin` folder with no more statements than this only starts the package that it imports.
const LAUNCHER_STATEMENTS: usize = 12;

/// A package or a single module of the standard library, or one that is installed beside it.
struct Installed {
    path: PathBuf,
    name: String,
    is_standard: bool,
}

fn installed(file: &Path) -> Option<Installed> {
    let is_standard = |folder: &Path| {
        let parent = folder.parent().map(file_name).unwrap_or_default();
        file_name(folder).starts_with("python3") && parent.starts_with("lib")
    };
    let holds_packages = |folder: &Path| {
        ["site-packages", "dist-packages"].contains(&&*file_name(folder)) || is_standard(folder)
    };
    let mut paths = file.ancestors();
    let path = paths.find(|path| path.parent().is_some_and(holds_packages))?;
    Some(Installed {
        path: path.into(),
        name: file_name(path).trim_end_matches(".py").into(),
        is_standard: path.parent().is_some_and(is_standard),
    })
}

/// Without case, punctuation and the suffix of a script.
fn plain_name(name: &str) -> String {
    let letters = name.trim_end_matches(".py").chars();
    (letters
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>())
    .to_lowercase()
}

fn parse(path: &Path) -> Option<SourceFile> {
    let bytes = read_limited(&outside_path(path)).ok()?;
    SourceFile::parse(&bytes, Language::Python).filter(|_| is_on_host(path))
}

fn is_in_bin(script: &Path) -> bool {
    script
        .parent()
        .is_some_and(|folder| folder.ends_with("bin"))
}

fn is_package(folder: &Path) -> bool {
    outside_path(folder).join("__init__.py").is_file()
}

/// Whether `--cover` names a package that the program has imported.
pub fn has_package(listed: &ListedSources, name: &OsString) -> bool {
    let mut all = listed.loaded.iter().filter_map(|file| installed(file));
    all.any(|package| *name == *package.name)
}

/// Whether an installed package is the program, to judge by the script or the module that starts it.
fn is_program(package: &Installed, listed: &ListedSources, launched: &BTreeSet<String>) -> bool {
    let started = listed
        .module
        .iter()
        .filter_map(|name| name.split('.').next());
    let is_named_after = |script: &Path| {
        let (program, name) = (plain_name(&file_name(script)), plain_name(&package.name));
        // IDLE is the one application in the standard library.
        if package.is_standard {
            return name == "idlelib" && program.starts_with("idle");
        }
        program == name
            || (is_in_bin(script) && program.len() >= SHORTEST_NAME && name.contains(&program))
    };
    { started }.any(|name| name == package.name)
        || listed
            .script
            .as_deref()
            .is_some_and(|script| script.starts_with(&package.path) || is_named_after(script))
        || (!package.is_standard && launched.contains(&package.name))
}

/// The program's files that have code, in the order of their paths. They include the modules that it
/// imports only later, as far as those are in its packages or lie beside its other files.
pub fn own_sources(listed: &ListedSources, cover: &[OsString]) -> Vec<(PathBuf, SourceFile)> {
    let script = listed
        .script
        .as_deref()
        .filter(|one| is_in_bin(one))
        .and_then(parse);
    let script = script.filter(|file| file.statements().count() <= LAUNCHER_STATEMENTS);
    let launched = script.map(|file| file.imports).unwrap_or_default();
    let own_part = |file: &PathBuf| match installed(file) {
        Some(package) => (cover.iter().any(|name| *name == *package.name)
            || is_program(&package, listed, &launched))
        .then_some(package.path),
        // Debian keeps the standard library's `sitecustomize` there.
        None if file.starts_with("/etc") => None,
        None => {
            let packages = file.ancestors().skip(1).take_while(|one| is_package(one));
            Some(packages.last().unwrap_or(file).into())
        }
    };
    let mut pending: Vec<_> = listed.loaded.iter().filter_map(own_part).collect();
    // The folders in which the program's imports are looked for.
    let uninstalled = pending.iter().filter(|path| installed(path).is_none());
    let folders: BTreeSet<PathBuf> = uninstalled
        .filter_map(|path| Some(path.parent()?.into()))
        .collect();
    let (mut seen, mut files) = (BTreeSet::new(), BTreeMap::new());
    while let Some(path) = pending.pop() {
        let kind = outside_path(&path)
            .symlink_metadata()
            .map(|one| one.file_type());
        let Some(kind) = kind.ok().filter(|_| seen.insert(path.clone())) else {
            continue;
        };
        if kind.is_dir() {
            let names = entries(&outside_path(&path))
                .into_iter()
                .map(|one| file_name(&one));
            pending.extend(names.map(|name| path.join(name)).filter(|one| is_part(one)));
            let loaded = listed.loaded.iter().filter(|file| file.starts_with(&path));
            pending.extend(loaded.cloned());
        } else if let Some(file) = kind.is_file().then(|| parse(&path)).flatten() {
            for (folder, name) in folders
                .iter()
                .flat_map(|folder| file.imports.iter().map(move |name| (folder, name)))
            {
                pending.push(folder.join(format!("{name}.py")));
                pending.extend(Some(folder.join(name)).filter(|one| is_package(one)));
            }
            files.insert(path, file);
        }
    }
    files.retain(|_, file| !file.functions.is_empty());
    files.into_iter().collect()
}

/// Whether an entry of a package's folder may be imported by the program, as its tests are not.
fn is_part(path: &Path) -> bool {
    let name = file_name(path);
    let is_test = ["test", "tests"].contains(&&*name) || name.ends_with("_test");
    let is_source = path.extension().is_some_and(|suffix| suffix == "py");
    is_source || (!is_test && is_package(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installed_package_is_the_program_if_the_command_names_it() {
        let is = |file: &str, script: Option<&str>, module: Option<&str>| {
            let listed = ListedSources {
                script: script.map(PathBuf::from),
                module: module.map(String::from),
                ..ListedSources::default()
            };
            is_program(
                &installed(file.as_ref()).unwrap(),
                &listed,
                &BTreeSet::new(),
            )
        };
        let paint = "/v/lib/python3.12/site-packages/my_paint/ui/a.py";
        assert!(is(paint, Some("/v/bin/my-paint"), None));
        assert!(is(paint, None, Some("my_paint.main")));
        assert!(!is(paint, Some("/code/paint.py"), None));
        assert!(is(
            "/usr/lib/python3.11/idlelib/a.py",
            Some("/usr/bin/idle-python3.11"),
            None
        ));
        assert!(!is(
            "/usr/lib/python3.11/calendar.py",
            Some("/usr/bin/calendar"),
            None
        ));
        assert!(installed("/code/python3-paint/paint/a.py".as_ref()).is_none());
    }
}
