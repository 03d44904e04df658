//! A campaign goes on from what can be repaired, and otherwise stops with a clear message.

use crate::fixtures::{DIARY, PARSER_AFL};
use crate::support::{Running, TestDir, descendants, eventually, kill, name_of};

fn start(dir: &TestDir) -> Running {
    let campaign = dir.spawn("-o out -g -s 1", &[&DIARY]);
    dir.await_stat("execs_done", 0);
    campaign
}

#[test]
fn it_outlives_the_snapshot_the_x_server_and_the_supervisor() {
    let dir = TestDir::new();
    let campaign = start(&dir);
    for (rebuilds, victim) in ["diary", "Xvfb", "pixelfuzz"].into_iter().enumerate() {
        for process in descendants(campaign.id()) {
            if name_of(process) == victim {
                kill(process);
            }
        }
        eventually(|| dir.read("log").matches("warning:").count() > rebuilds);
        for _ in 0..2 {
            dir.await_stat("execs_done", dir.stat("execs_done"));
        }
    }
    campaign.interrupt();
    assert_eq!(dir.stats()["findings_confirmed"], "0");
}

#[test]
fn a_removed_folder_stops_it() {
    let dir = TestDir::new();
    let campaign = start(&dir);
    eventually(|| std::fs::remove_dir_all(dir.path("out")).is_ok());
    assert_eq!(campaign.end(), Some(2));
    let log = dir.read("log");
    assert!(
        log.contains("out/default, or a part of it, has been removed") && !log.contains("warning"),
        "{log}"
    );
}

#[test]
fn a_full_disk_stops_it_and_it_goes_on_with_all_that_it_had() {
    let mut dir = TestDir::new();
    // Solving may try the empty input, whose file would look as if it had been cut off.
    let script = r#"mkdir disk; mount -t tmpfs -o size=2m tmpfs disk
        "$@" & until test -s disk/default/fuzzer_stats && ls disk/default/queue/*op:* >/dev/null; do kill -0 $! || exit; sleep 0.1; done 2>/dev/null
        cat /dev/zero >disk/ballast; wait $!; echo "status $?"
        ls disk/default/queue >before; rm disk/ballast
        AFL_AUTORESUME=1 "$1" -o disk --without solving -E 100 -- "$7" >/dev/null; echo "status $?"
        ls disk/default/queue | comm -13 - before; find disk/default/queue -type f -empty"#;
    dir.wrapper = ["unshare", "-rm", "sh", "-c", script, "sh"]
        .map(String::from)
        .into();
    let ended = dir.run("-o disk --without solving", &[&PARSER_AFL]).says(&[
        "No space left",
        "Make room",
        "resuming with",
    ]);
    assert_eq!(ended.stdout, "status 2\nstatus 0\n", "{ended:?}");
}
