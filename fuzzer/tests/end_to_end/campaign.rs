//! Campaigns from start to end.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::fixtures::{COMBINATION, PLANTED_XCB};
use crate::support::{Ended, TestDir, descendants, eventually};

#[test]
fn the_output_folder_is_laid_out_as_afls() {
    let dir = TestDir::unprivileged();
    dir.install(&*COMBINATION, "odd $(name)");
    dir.script("in/script", "click 25 50");
    dir.write("in/bytes.raw", "anything");
    let ended = dir.ok(
        "fuzz -i in -o out -g -s 1 -E 40 -t 30000+ -m none",
        &["./odd $(name)"],
    );
    ended.prints(&["40 runs", " replay "]);

    let files = ".cur_input campaign.json cmdline coverage.json crashes findings fuzzer_setup fuzzer_stats hangs plot_data queue report.html screens";
    assert_eq!(dir.list("out/default").join(" "), files);
    let queue = dir.list("out/default/queue");
    for (name, seed) in queue
        .iter()
        .zip(["orig:empty", "orig:bytes", "orig:script"])
    {
        assert!(name.ends_with(seed), "{name}");
    }
    assert!(
        queue[3].starts_with("id:000003,src:00000") && queue[3].contains(",op:"),
        "{queue:?}"
    );
    assert!(queue.iter().all(|name| {
        dir.read(&format!("out/default/queue/{name}"))
            .starts_with("pixelfuzz 1\n")
    }));

    let stats = dir.stats();
    let facts = [
        "execs_done",
        "reset_mode",
        "coverage_mode",
        "stability",
        "afl_banner",
    ]
    .map(|key| stats[key].as_str());
    assert_eq!(
        facts,
        ["40", "snapshot", "breakpoints", "100.00%", "./odd __name_"]
    );
    assert_eq!(stats["corpus_count"], queue.len().to_string());
    let plot = dir.read("out/default/plot_data");
    assert!(
        plot.lines().count() > 1 && plot.lines().all(|row| row.split(',').count() == 13),
        "{plot}"
    );
    assert!(dir.read("out/default/campaign.json").contains("1280x900"));
}

#[test]
fn one_seed_gives_one_campaign() {
    let queue = || {
        let dir = TestDir::new();
        dir.ok("-o out -g -s 7 -E 100", &[&COMBINATION]);
        dir.scripts("queue")
    };
    assert_eq!(queue(), queue());
}

#[test]
fn a_crashing_seed_is_saved_and_the_campaign_goes_on() {
    let dir = TestDir::new();
    dir.script("in/boom.pf", "click 50 50; click 1 1");
    let ended = dir.ok("-i in -o out -g -E 20", &[&PLANTED_XCB, "abort"]);
    let crash = dir.list("out/default/crashes").remove(0);
    assert!(
        crash.starts_with("id:000000,sig:06,") && crash.ends_with("orig:boom.pf"),
        "{crash}"
    );
    assert_eq!(
        dir.read(&format!("out/default/crashes/{crash}")),
        "pixelfuzz 1\nclick 50 50\n"
    );
    assert_eq!(dir.stats()["execs_done"], "20");

    let advice = ended.stdout.lines().rfind(|line| line.contains(" replay "));
    dir.tool(&["sh", "-c", advice.unwrap()])
        .with_status(1)
        .prints(&["crash (SIGABRT)"]);
}

#[test]
fn mutating_bytes_stores_raw_files_that_replay() {
    let dir = TestDir::new();
    dir.write("in/seed", "hello");
    dir.ok(
        "-i in -o out -g -s 1 -E 20000 --until-crash --mutate bytes",
        &[&COMBINATION],
    );
    let names = [
        dir.list("out/default/queue"),
        dir.list("out/default/crashes"),
    ]
    .concat();
    assert!(
        names
            .iter()
            .all(|name| name.rsplit('.').next() == Some("raw")),
        "{names:?}"
    );
    dir.run("replay out/default/crashes", &[]).with_status(1);
}

#[test]
fn random_cases_have_twenty_actions() {
    let dir = TestDir::new();
    dir.ok("-o out -g -s 1 -E 5 --mutate random", &[&COMBINATION]);
    assert_eq!(dir.read("out/default/.cur_input").lines().count(), 21);
}

#[test]
fn a_missing_seed_folder_means_the_built_in_seeds() {
    let dir = TestDir::new();
    dir.ok("-i nowhere -o out -g -E 2", &[&COMBINATION])
        .says(&["warning", "built-in seeds"]);
    assert!(dir.list("out/default/queue")[1].ends_with("orig:clicks.pf"));
}

#[test]
fn time_ends_a_campaign_whose_log_is_plain_lines() {
    let ended = TestDir::new()
        .ok("-o out -g -V 1", &[&COMBINATION])
        .says(&["actions/s"]);
    assert!(
        ended.stdout.contains("at the time limit") && !ended.stderr.contains('\x1b'),
        "{ended:?}"
    );
}

#[test]
fn an_existing_campaign_is_left_alone() {
    let dir = TestDir::new();
    dir.write("out/default/queue/precious", "mine");
    dir.run("-o out -g -E 1", &[&COMBINATION])
        .errs(&["already holds a campaign", "another folder"]);
    assert_eq!(
        (
            dir.list("out/default"),
            dir.read("out/default/queue/precious")
        ),
        (vec!["queue".into()], "mine".into())
    );
}

fn is_running(process: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat"))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

/// Signals a campaign in the middle of a run that never rests, and waits for all its processes.
fn interrupt(signal: Signal) -> Ended {
    let dir = TestDir::new();
    dir.script("in/busy.pf", "click 50 50");
    let mut command = dir.command(
        "-i in -o out -g --reset restart -t 600000",
        &[&PLANTED_XCB, "busy"],
    );
    let child: Child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    eventually(|| {
        std::fs::read_to_string(dir.path("out/default/.cur_input"))
            .is_ok_and(|case| case.contains("click"))
    });
    // The watcher, the supervisor, the frozen X server, its copy, and the target.
    let mut processes = Vec::new();
    eventually(|| {
        processes = descendants(child.id());
        processes.len() >= 5
    });
    kill_process(Pid::from_child(&child), signal).unwrap();
    let ended = child.wait_with_output().unwrap().into();
    eventually(|| !processes.iter().copied().any(is_running));
    ended
}

#[test]
fn ctrl_c_ends_with_a_summary() {
    let ended = interrupt(Signal::INT).with_status(0);
    assert!(ended.stdout.starts_with("Stopped on request"));
}

#[test]
fn a_kill_leaves_no_process() {
    assert_eq!(interrupt(Signal::KILL).status, None);
}
