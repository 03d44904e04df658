//! Each source of coverage must tell runs apart, repeat itself, and guide a campaign.

use std::collections::{BTreeMap, HashSet};

use crate::fixtures::{
    self, COMBINATION, COMBINATION_CLANG, COMBINATION_GCC, COMBINATION_HOST, COMBINATION_PLUGIN,
    NEW_FORK_SERVER,
};
use crate::support::{Desk, RESETS};

fn is_telling_and_repeatable(flags: &str, target: &[&str]) {
    let desk = Desk::new();
    let hashes = |actions| {
        let runs = RESETS.map(|reset| {
            desk.replay(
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
    let desk = Desk::new();
    let campaign = format!("-o out -g -s 1 -E 20000 --until-crash --fail-on-finding {flags}");
    desk.run(&campaign, target)
        .with_status(1)
        .says(&[announcement]);
    assert!(
        desk.list("out/default/queue")
            .iter()
            .any(|name| name.ends_with("+cov"))
    );
    assert_eq!(
        desk.run("replay --json out", &[]).with_status(1).json()[0]["kind"],
        "SIGABRT"
    );
}

#[test]
fn breakpoints_on_a_stripped_program() {
    is_telling_and_repeatable("", &[&COMBINATION]);
    opens_the_lock("", &[&COMBINATION], "coverage: breakpoints");
}

#[test]
fn afl_clang_fast() {
    is_telling_and_repeatable("", &[&COMBINATION_CLANG]);
    opens_the_lock("", &[&COMBINATION_CLANG], "coverage: afl");
}

#[test]
fn afl_gcc() {
    is_telling_and_repeatable("", &[&COMBINATION_GCC]);
    opens_the_lock("--reset fork", &[&COMBINATION_GCC], "a map of 65536 edges");
}

#[test]
fn the_new_fork_server_handshake() {
    is_telling_and_repeatable("--coverage afl", &[&NEW_FORK_SERVER]);
    let runs = Desk::new().replay(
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
    let desk = Desk::new();
    let target = [COMBINATION_HOST.as_str(), &COMBINATION_PLUGIN];
    std::os::unix::fs::symlink(target[1], desk.path("plugin.so")).unwrap();
    let hash = |flags, actions| desk.replay(flags, actions, &target)[0]["coverage_hash"].clone();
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
        Desk::new().replay(flags, "click 5 5", &[&COMBINATION])[0]["coverage_count"]
            .as_u64()
            .unwrap()
    };
    assert!(count("--reset snapshot --cover libxcb") > count("--reset snapshot") + 50);
}

#[test]
fn start_up_counts_for_the_campaign_but_for_no_run() {
    let desk = Desk::new();
    desk.run("-o out -g -E 1", &[&COMBINATION]).with_status(0);
    let in_campaign: u64 = desk.stats()["edges_found"].parse().unwrap();
    let in_run = desk.replay("", "", &[&COMBINATION])[0]["coverage_count"]
        .as_u64()
        .unwrap();
    assert!(in_run < in_campaign, "{in_run} {in_campaign}");
}

#[test]
fn no_coverage() {
    let desk = Desk::new();
    desk.run("-o out -g -n -E 30", &[&COMBINATION_CLANG])
        .with_status(0);
    let stats = desk.stats();
    assert_eq!(
        [
            &stats["coverage_mode"],
            &stats["edges_found"],
            &stats["execs_done"]
        ],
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
        let desk = Desk::new();
        let program = fixtures::build(
            &format!("inlining_{}", compiler.replace(' ', "")),
            &format!("{compiler} -g inlining.cpp"),
        );
        desk.write("case", "a");
        desk.run("coverage case --file-mode --lcov lines.info", &[&program])
            .with_status(0);
        let (tracefile, mut files) = (desk.read("lines.info"), HashSet::new());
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
