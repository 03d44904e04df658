//! Which packages have the symbols that the stacks of some findings lack.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use pixelfuzz_harness::printable;
use pixelfuzz_store::finding::Finding;
use pixelfuzz_store::stack_frame::file_name;

/// How each package manager names the owner of a file, and how the package of its symbols ends.
const MANAGERS: [(&str, &[&str], &str); 3] = [
    ("dpkg-query", &["--search"], "-dbgsym"),
    (
        "rpm",
        &["--query", "--queryformat", "%{NAME}\n", "--file"],
        "-debuginfo",
    ),
    ("pacman", &["--query", "--quiet", "--owns"], "-debug"),
];
const MOST_MODULES: usize = 4;

fn package_for(module: &str) -> Option<String> {
    // dpkg may know a file by its path from before /usr was merged.
    let paths = [Some(module), module.strip_prefix("/usr")];
    MANAGERS.into_iter().find_map(|(program, flags, ending)| {
        let owner = paths.into_iter().flatten().find_map(|path| {
            let output = Command::new(program)
                .args(flags)
                .arg(path)
                .stdin(Stdio::null())
                .output()
                .ok()?;
            output.status.success().then_some(output.stdout)
        })?;
        let owner = String::from_utf8_lossy(&owner);
        let line = owner.lines().find(|line| !line.contains("diversion"))?;
        Some(format!("{}{ending}", line.split([':', ',']).next()?))
    })
}

/// A sentence on how to get names and lines for the frames that are to blame, if any lacks them.
pub fn advice(findings: &[Finding]) -> Option<String> {
    let local = findings
        .iter()
        .filter(|one| one.fails() && one.run.settings().android.is_none());
    let blamed = local.filter_map(|one| one.stack.get(one.blamed));
    let bare = blamed.filter(|frame| frame.file.is_none() && frame.module.starts_with('/'));
    let modules: BTreeSet<_> = bare.map(|frame| frame.module.as_str()).collect();
    let (mut packages, mut own) = (BTreeSet::new(), Vec::new());
    for module in modules.into_iter().take(MOST_MODULES) {
        match package_for(module) {
            Some(package) => _ = packages.insert(package),
            None => own.push(file_name(module)),
        }
    }
    let install = (!packages.is_empty()).then(|| {
        format!(
            "install {} or set DEBUGINFOD_URLS",
            Vec::from_iter(packages).join(" and ")
        )
    });
    let build = (!own.is_empty()).then(|| format!("build {} with -g", own.join(" and ")));
    let ways: Vec<_> = install.into_iter().chain(build).collect();
    (!ways.is_empty()).then(|| {
        printable(&format!(
            "For names and lines in stacks, {}.",
            ways.join(", and ")
        ))
    })
}
