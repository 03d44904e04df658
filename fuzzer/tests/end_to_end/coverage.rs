//! Each source of coverage must tell runs apart, repeat itself, and guide a campaign.

use crate::fixtures::{
    COMBINATION, COMBINATION_CLANG, COMBINATION_GCC, COMBINATION_HOST, COMBINATION_PLUGIN,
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
