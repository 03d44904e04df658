//! Each source of coverage must tell runs apart, repeat itself, and guide a campaign.

use std::collections::{BTreeMap, HashSet};

use crate::fixtures::{
    self, COMBINATION, COMBINATION_CLANG, COMBINATION_GCC, COMBINATION_HOST, COMBINATION_PLUGIN,
    NEW_FORK_SERVER,
};
use crate::support::{RESETS, TestDir};

fn assert_distinguishes_and_repeats(flags: &str, target: &[&str]) {
    let dir = TestDir::new();
    let hashes = |actions| {
        let runs = RESETS.map(|reset| {
            dir.replay(
                &format!("{flags} --reset {reset} --repeat 2"),
                actions,
                target,
            )
        });
        let mut hashes: Vec<_> = runs
            .iter()
            .flatten()
            .map(|run| run["coverage_hash"].clone())
            .collect();
        hashes.dedup();
        assert_eq!(hashes.len(), 1, "{runs:#?}");
        hashes
    };
    assert_ne!(
        hashes("click 25 50\nclick 125 50"),
        hashes("click 25 50\nclick 75 50")
    );
}

/// The five right clicks in a row are one chance in a thousand, so this needs the guidance.
fn opens_the_lock(flags: &str, target: &[&str], announcement: &str) {
    let dir = TestDir::new();
    let campaign = format!("-o out -g -s 1 -E 20000 --until-crash --fail-on-finding {flags}");
    dir.run(&campaign, target)
        .with_status(1)
        .says(&[announcement]);
    assert!(
        dir.list("out/default/queue")
            .iter()
            .any(|name| name.ends_with("+cov"))
    );
    assert_eq!(
        dir.run("replay --json out", &[]).with_status(1).json()[0]["kind"],
        "SIGABRT"
    );
}

#[test]
fn breakpoints_on_a_stripped_program() {
    assert_distinguishes_and_repeats("", &[&COMBINATION]);
    opens_the_lock("", &[&COMBINATION], "coverage: breakpoints");
}

#[test]
fn afl_clang_fast() {
    assert_distinguishes_and_repeats("", &[&COMBINATION_CLANG]);
    opens_the_lock("", &[&COMBINATION_CLANG], "coverage: afl");
}

#[test]
fn afl_gcc() {
    assert_distinguishes_and_repeats("", &[&COMBINATION_GCC]);
    opens_the_lock("--reset fork", &[&COMBINATION_GCC], "a map of 65536 edges");
}

#[test]
fn the_new_fork_server_handshake() {
    assert_distinguishes_and_repeats("--coverage afl", &[&NEW_FORK_SERVER]);
    let runs = TestDir::new().replay(
        "--reset fork --repeat 2",
        "click 9 9\nclick 9 9",
        &[&NEW_FORK_SERVER],
    );
    assert!(
        runs.iter()
            .all(|run| run["signal"] == 6 && run["coverage_count"] == 1),
        "{runs:?}"
    );
}

#[test]
fn a_library_that_is_loaded_in_mid_run() {
    let dir = TestDir::new();
    let target = [COMBINATION_HOST.as_str(), &COMBINATION_PLUGIN];
    std::os::unix::fs::symlink(target[1], dir.path("plugin.so")).unwrap();
    let hash = |flags, actions| dir.replay(flags, actions, &target)[0]["coverage_hash"].clone();
    assert_eq!(hash("", "click 25 50"), hash("", "click 75 50"));
    for reset in [
        "--cover ./plugin.so --reset snapshot",
        "--cover plugin.so --reset restart",
    ] {
        assert_ne!(hash(reset, "click 25 50"), hash(reset, "click 75 50"));
    }
}

#[test]
fn a_library_by_its_name() {
    let count = |flags| {
        TestDir::new().replay(flags, "click 5 5", &[&COMBINATION])[0]["coverage_count"]
            .as_u64()
            .unwrap()
    };
    assert!(count("--reset snapshot --cover libxcb") > count("--reset snapshot") + 50);
}

#[test]
fn start_up_counts_for_the_campaign_but_for_no_run() {
    let dir = TestDir::new();
    dir.ok("-o out -g -E 1", &[&COMBINATION]);
    let in_campaign = dir.stat("edges_found");
    let in_run = dir.replay("", "", &[&COMBINATION])[0]["coverage_count"]
        .as_u64()
        .unwrap();
    assert!(in_run < in_campaign, "{in_run} {in_campaign}");
}

#[test]
fn no_coverage() {
    let dir = TestDir::new();
    dir.ok("-o out -g -n -E 30", &[&COMBINATION_CLANG]);
    let stats = dir.stats();
    assert_eq!(
        ["coverage_mode", "edges_found", "execs_done"].map(|key| &stats[key]),
        ["none", "0", "30"]
    );
}

/// One source file of a tracefile.
#[derive(Debug, Default)]
struct Record {
    /// By name: the first line and the count.
    functions: BTreeMap<String, (u32, u32)>,
    lines: BTreeMap<u32, u32>,
}

impl Record {
    fn parse(text: &str) -> Self {
        let mut record = Self::default();
        for (key, value) in text.lines().filter_map(|line| line.split_once(':')) {
            let Some((number, rest)) = value.split_once(',') else {
                continue;
            };
            let number = number.parse().unwrap();
            match key {
                "FN" => assert_eq!(record.functions.insert(rest.into(), (number, 0)), None),
                "FNDA" => record.functions.get_mut(rest).unwrap().1 = number,
                _ => assert_eq!(record.lines.insert(number, rest.parse().unwrap()), None),
            }
        }
        record
    }

    /// What lcov 2 demands. Some of its versions let no function end at a lambda.
    fn check(&self, ends_at_lambdas: bool) {
        for (name, (start, _)) in &self.functions {
            let ends = self.functions.iter().filter(|(other, (line, _))| {
                line > start && (ends_at_lambdas || !other.contains("{lambda("))
            });
            let end = ends.map(|(_, (line, _))| *line).min().unwrap_or(u32::MAX);
            let mut aliases = self.functions.values().filter(|(line, _)| line == start);
            assert!(self.lines.contains_key(start), "{name} in {self:?}");
            assert_eq!(
                aliases.any(|(_, count)| *count > 0),
                self.lines.range(*start..end).any(|(_, count)| *count > 0),
                "{name} in {self:?}"
            );
        }
    }
}

#[test]
fn a_tracefile_is_consistent_however_the_program_was_optimised() {
    for compiler in ["g++ -O0", "g++ -O2", "clang++ -O2"] {
        let dir = TestDir::new();
        let program = fixtures::build(
            &format!("inlining_{}", compiler.replace(' ', "")),
            &format!("{compiler} -g inlining.cpp"),
        );
        dir.write("case", "a");
        dir.ok("coverage case --file-mode --lcov lines.info", &[&program]);
        let (tracefile, mut files) = (dir.read("lines.info"), HashSet::new());
        let mut own = None;
        for text in tracefile.split("SF:").skip(1) {
            let (file, rest) = text.split_once('\n').unwrap();
            let record = Record::parse(rest);
            assert!(files.insert(file), "{file}");
            record.check(true);
            record.check(false);
            own = own.or(file.ends_with("/inlining.cpp").then_some(record));
        }
        let functions = own.unwrap().functions;
        for (name, count) in [
            ("main", 1),
            ("never_called", 0),
            ("always_inlined", 1),
            ("inlined_and_exported", 1),
            ("void show<int>", 1),
            ("void show<double>", 0),
        ] {
            let found = functions
                .iter()
                .find(|(one, _)| one.split('(').next() == Some(name));
            assert_eq!(
                found.map(|(_, one)| one.1),
                Some(count),
                "{compiler}: {name} in {functions:?}"
            );
        }
    }
}
