//! A campaign goes on from what can be mended, and otherwise stops with a clear message.

use rustix::process::{Pid, Signal, kill_process};

use crate::fixtures::{DIARY, PARSER_AFL};
use crate::support::{Desk, Running, descendants, eventually};

fn start(desk: &Desk) -> Running {
    let campaign = desk.start(&mut desk.command("-o out -g -s 1", &[&DIARY]), "log");
    eventually(|| {
        desk.path("out/default/fuzzer_stats").exists() && desk.stats()["execs_done"] != "0"
    });
    campaign
}

#[test]
fn it_outlives_the_snapshot_the_x_server_and_the_supervisor() {
    let desk = Desk::new();
    let campaign = start(&desk);
    let runs = || desk.stats()["execs_done"].parse::<u64>().unwrap();
    for (rebuilds, victim) in ["diary\n", "Xvfb\n", "pixelfuzz\n"].into_iter().enumerate() {
        for process in descendants(campaign.id()) {
            if std::fs::read_to_string(format!("/proc/{process}/comm"))
                .is_ok_and(|name| name == victim)
            {
                let _ = kill_process(Pid::from_raw(process.cast_signed()).unwrap(), Signal::KILL);
            }
        }
        eventually(|| desk.read("log").matches("warning:").count() > rebuilds);
        for _ in 0..2 {
            let before = runs();
            eventually(|| runs() > before);
        }
    }
    assert_eq!(
        campaign.end_with(Signal::INT),
        Some(0),
        "{}",
        desk.read("log")
    );
    assert_eq!(desk.stats()["findings_confirmed"], "0");
}

#[test]
fn a_removed_folder_stops_it() {
    let desk = Desk::new();
    let campaign = start(&desk);
    eventually(|| std::fs::remove_dir_all(desk.path("out")).is_ok());
    assert_eq!(campaign.end(), Some(2));
    let log = desk.read("log");
    assert!(
        log.contains("out/default, or a part of it, has been removed") && !log.contains("warning"),
        "{log}"
    );
}

#[test]
fn a_full_disk_stops_it_and_it_goes_on_with_all_that_it_had() {
    let mut desk = Desk::new();
    // Solving may try the empty input, whose file would look as if it had been cut off.
    let script = r#"mkdir disk; mount -t tmpfs -o size=2m tmpfs disk
        "$@" & until test -s disk/default/fuzzer_stats && ls disk/default/queue/*op:* >/dev/null; do kill -0 $! || exit; sleep 0.1; done 2>/dev/null
        cat /dev/zero >disk/ballast; wait $!; echo "status $?"
        ls disk/default/queue >before; rm disk/ballast
        AFL_AUTORESUME=1 "$1" -o disk --without solving -E 100 -- "$7" >/dev/null; echo "status $?"
        ls disk/default/queue | comm -13 - before; find disk/default/queue -type f -empty"#;
    desk.wrapper = ["unshare", "-rm", "sh", "-c", script, "sh"]
        .map(String::from)
        .into();
    let ended = desk
        .run("-o disk --without solving", &[&PARSER_AFL])
        .says(&["No space left", "Make room", "resuming with"]);
    assert_eq!(ended.stdout, "status 2\nstatus 0\n", "{ended:?}");
}
