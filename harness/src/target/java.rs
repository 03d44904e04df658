//! Which classes are a Java program's own, and not those of the libraries that it uses.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pixelfuzz_instrumentation::coverage::ListedSources;
use pixelfuzz_instrumentation::{Package, SourceFile};

use crate::sandbox::paths::{file_name, is_on_host, outside_path};

/// Many unrelated projects have one of these as the second name of their packages.
const HOSTS: [&str; 12] = [
    "apache",
    "bitbucket",
    "codeberg",
    "eclipse",
    "github",
    "gitlab",
    "gnome",
    "google",
    "googlecode",
    "kde",
    "sf",
    "sourceforge",
];

/// The package that holds all of the project that a class belongs to, such as `org.example`.
fn project_of(class: &str) -> String {
    let mut names: Vec<_> = class.split('/').collect();
    names.pop();
    names.truncate(match names[..] {
        // Only a domain is so short.
        [first, ..] if first.len() > 3 => 1,
        [_, second, ..] if HOSTS.contains(&second) => 3,
        _ => 2,
    });
    names.join(".")
}

/// The package that `--cover` means of a class, if it names that package or the class's jar.
fn covered_package(name: &OsString, (class, location): &(String, PathBuf)) -> Option<String> {
    let (name, jar) = (name.to_str()?, file_name(location));
    let is_of_jar = jar
        .strip_prefix(&file_name(name.as_ref()))
        .is_some_and(|rest| {
            rest.is_empty()
                || rest == ".jar"
                || rest
                    .trim_start_matches('-')
                    .starts_with(|one: char| one.is_ascii_digit())
        });
    let is_of_package = Path::new(class)
        .parent()?
        .starts_with(name.replace('.', "/"));
    (is_of_package.then(|| name.into())).or_else(|| is_of_jar.then(|| project_of(class)))
}

/// Whether `--cover` names a package or a jar that the program has loaded.
pub fn has_package(listed: &ListedSources, name: &OsString) -> bool {
    listed
        .classes
        .iter()
        .any(|class| covered_package(name, class).is_some())
}

/// The packages of the main class's project, in whatever jars they are, and all that is not in a jar.
fn own_packages(listed: &ListedSources, cover: &[OsString]) -> BTreeSet<(PathBuf, String)> {
    let mut all = BTreeSet::new();
    let Some((main, main_location)) = listed.classes.first() else {
        return all;
    };
    let own = project_of(main);
    for entry @ (class, location) in &listed.classes {
        let project = project_of(class);
        let is_own = if own.is_empty() {
            location == main_location
        } else {
            project == own
        };
        let is_in_folder = location.as_os_str().as_encoded_bytes().ends_with(b"/");
        let named = cover.iter().filter_map(|name| covered_package(name, entry));
        let packages = (is_own || is_in_folder)
            .then_some(project)
            .into_iter()
            .chain(named);
        all.extend(packages.map(|package| (location.clone(), package)));
    }
    let is_within_another = |(location, package): &(PathBuf, String)| {
        let mut outer = package.match_indices('.').map(|(end, _)| &package[..end]);
        outer.any(|outer| all.contains(&(location.clone(), outer.into())))
    };
    all.iter()
        .filter(|one| !is_within_another(one))
        .cloned()
        .collect()
}

/// The program's packages that have code, as modules.
pub fn own_sources(listed: &ListedSources, cover: &[OsString]) -> Vec<(PathBuf, SourceFile)> {
    let read = |(location, package): (PathBuf, String)| {
        let module =
            Some(Package::module(&location, &package)).filter(|_| is_on_host(&location))?;
        let file = SourceFile::read(&outside_path(&module))?;
        (!file.functions.is_empty()).then_some((module, file))
    };
    own_packages(listed, cover)
        .into_iter()
        .filter_map(read)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_left_out_even_from_the_programs_jar() {
        let classes = [
            ("io/github/ann/pad/Main", "/pad.jar"),
            ("io/github/bob/Json", "/pad.jar"),
            ("io/github/ann/core/Text", "/core-1.2.jar"),
            ("org/log/file/Log", "/log-2.jar"),
            ("plugin/spell/Check", "/plugins/"),
        ];
        let listed = ListedSources {
            classes: classes
                .map(|(name, location)| (name.into(), location.into()))
                .into(),
            ..ListedSources::default()
        };
        let own = |cover: &[&str]| {
            let all = own_packages(
                &listed,
                &cover.iter().map(OsString::from).collect::<Vec<_>>(),
            );
            let modules = all
                .iter()
                .map(|(location, name)| Package::module(location, name).display().to_string());
            modules.collect::<Vec<_>>().join(" ")
        };
        let plain = "/core-1.2.jar!io.github.ann /pad.jar!io.github.ann /plugins!plugin";
        assert_eq!(own(&[]), plain);
        assert_eq!(own(&["io.github.ann.core"]), plain);
        assert!(own(&["log"]).contains("/log-2.jar!org.log "));
        assert!(own(&["org.log.file"]).contains("/log-2.jar!org.log.file "));
    }
}
