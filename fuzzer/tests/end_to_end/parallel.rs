//! Several stages, workers, instances and machines.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use rustix::process::Signal;

use crate::fixtures::{COMBINATION, GUARDS, PARSER_AFL};
use crate::support::{Finish, Running, TestDir, descendants, eventually, kill, name_of};

const KEY_VARIABLE: &str = "PIXELFUZZ_LINK_KEY";
const KEY: &str = "the-key-of-these-tests-0123456789";

#[test]
fn the_search_has_runs_while_the_first_case_is_solved() {
    let dir = TestDir::new();
    dir.script("in/a.pf", "type \"12345678 12345678\"\nkey Return\n");
    dir.ok(
        "-i in -o out -g -s 1 -E 13 --without trimming",
        &[&GUARDS, "monotonic"],
    );
    // That case alone takes more runs than there are.
    let solving = dir.stat("solver_runs");
    assert!((1..=9).contains(&solving), "{solving}");
}

#[test]
fn two_workers_have_one_queue_and_one_finding() {
    let dir = TestDir::new();
    dir.ok(
        "-o out -g -j 2 -s 1 -E 20000 --until-crash",
        &[&COMBINATION],
    );
    assert_eq!(
        ["workers", "findings_confirmed"].map(|key| dir.stats()[key].clone()),
        ["2", "1"]
    );
    let names = dir.numbered_queue();
    assert_eq!(
        names.iter().filter(|name| name.contains("orig:")).count(),
        6,
        "{names:?}"
    );
    assert_eq!(dir.list("out").join(" "), "default");
}

/// The processes that a campaign has started itself: one for each sandbox.
fn sandboxes(campaign: &Running) -> Vec<u32> {
    let all = descendants(campaign.id());
    let inner: Vec<_> = all.iter().flat_map(|one| descendants(*one)).collect();
    all.into_iter().filter(|one| !inner.contains(one)).collect()
}

#[test]
fn workers_whose_sandboxes_are_killed_go_on() {
    let dir = TestDir::new();
    let campaign = dir.spawn("-o out -j 2 -G 2", &[&PARSER_AFL]);
    dir.await_stat("execs_done", 999);
    eventually(|| sandboxes(&campaign).len() == 2);
    let old = sandboxes(&campaign);
    old.iter().copied().for_each(kill);
    eventually(|| {
        sandboxes(&campaign)
            .iter()
            .filter(|one| !old.contains(one))
            .count()
            == 2
    });
    dir.await_stat("execs_done", dir.stat("execs_done") + 5000);
    campaign.interrupt();
}

#[test]
fn a_worker_that_dies_of_an_error_is_started_again() {
    let dir = TestDir::new();
    dir.shell_script("drive", "true");
    dir.write("out/default/queue/id:000000,orig:a", "x");
    dir.write("out/default/.cur_input.2/in-the-way", "");
    let campaign = dir.spawn("-i - -o out -j 2 -g drive --settle 0", &[&COMBINATION]);
    eventually(|| {
        dir.read("log")
            .contains("worker 2 has died and is started again")
    });
    std::fs::remove_dir_all(dir.path("out/default/.cur_input.2")).unwrap();
    eventually(|| dir.path("out/default/.cur_input.2").is_file());
    campaign.interrupt();
    assert_ne!(dir.stats()["worker_restarts"], "0");
}

#[test]
fn afl_fuzz_and_pixelfuzz_take_from_each_other() {
    let dir = TestDir::new();
    dir.write("ours/a", "EXITING");
    dir.write("theirs/a", "BU");
    // Neither can find the other's seed with so few bytes.
    let ours = dir.start(
        &mut dir.command("-i ours -o out -M ours -G 1", &[&PARSER_AFL]),
        "our.log",
    );
    eventually(|| dir.file_with("out/ours/queue", "EXITING").is_some());
    let mut afl = Command::new("afl-fuzz");
    afl.args("-i theirs -o out -S theirs -G 8 -t 2000 --".split(' '))
        .arg(&*PARSER_AFL)
        .current_dir(dir.path(""));
    for name in [
        "NO_UI",
        "NO_AFFINITY",
        "SKIP_CPUFREQ",
        "I_DONT_CARE_ABOUT_MISSING_CRASHES",
        "IMPORT_FIRST",
    ] {
        afl.env(format!("AFL_{name}"), "1");
    }
    let theirs = dir.start(&mut afl, "their.log");
    let is_from = |folder, bytes, peer| {
        dir.file_with(folder, bytes)
            .is_some_and(|name| name.contains(peer))
    };
    eventually(|| {
        is_from("out/theirs/queue", "EXITING", ",sync:ours,src:000000")
            && is_from("out/ours/queue", "BU", ",sync:theirs,src:")
    });
    assert!(dir.path("out/ours/is_main_node").exists());
    theirs.end_with(Signal::INT);
    ours.interrupt();
    assert!(!dir.path("out/ours/is_main_node").exists());
}

#[test]
fn gui_instances_take_from_each_other_and_not_from_file_mode() {
    let dir = TestDir::new();
    dir.script("in/a.pf", "click 25 50; click 125 50; click 75 50");
    dir.script("empty/a.pf", "");
    dir.ok("-i in -o out -g -M first -E 2", &[&COMBINATION]);
    dir.ok("-o out -S bytes -E 1", &[&PARSER_AFL]);
    // Files are taken once they are a second old.
    std::thread::sleep(std::time::Duration::from_secs(1));
    dir.ok("-i empty -o out -g -S second -E 5", &[&COMBINATION])
        .says(&["nothing is taken from out/bytes"]);
    assert!(
        dir.file_with("out/second/queue", "click 75 50")
            .unwrap()
            .contains(",sync:first,src:000001")
    );
}

/// A network namespace, which lasts as long as its one process.
struct Machine(Running);

impl Machine {
    fn new(dir: &TestDir, mut unshare: Command) -> Self {
        let machine = Self(dir.start(unshare.args(["--net", "sleep", "600"]), "machine.log"));
        eventually(|| name_of(machine.0.id()) == "sleep");
        machine
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(["--target", &self.0.id().to_string()]);
        command.args(["--user", "--net", "--preserve-credentials", program]);
        command
    }

    fn ip(&self, words: &str) {
        let mut ip = self.command("ip");
        ip.args(words.split(' ')).finish().with_status(0);
    }

    fn fuzz(&self, dir: &TestDir, flags: &str, log: &str) -> Running {
        let mut command = self.command(env!("CARGO_BIN_EXE_pixelfuzz"));
        dir.start(
            command
                .args(flags.split(' '))
                .args(["-G", "1", "--", &PARSER_AFL])
                .env(KEY_VARIABLE, KEY)
                .current_dir(dir.path("")),
            log,
        )
    }
}

/// Two that a cable joins, as 10.9.9.1 and 10.9.9.2.
fn two_machines(dir: &TestDir) -> [Machine; 2] {
    let mut unshare = Command::new("unshare");
    unshare.arg("--map-root-user");
    let one = Machine::new(dir, unshare);
    let two = Machine::new(dir, one.command("unshare"));
    one.ip(&format!(
        "link add name cable type veth peer name cable netns {}",
        two.0.id()
    ));
    for (machine, number) in [(&one, 1), (&two, 2)] {
        machine.ip(&format!("address add 10.9.9.{number}/24 dev cable"));
        machine.ip("link set cable up");
    }
    [one, two]
}

#[test]
fn machines_share_their_queues_also_after_either_has_left_and_returned() {
    let dir = TestDir::new();
    let [one, two] = two_machines(&dir);
    let arrives = |folder: &str, bytes| {
        eventually(|| {
            dir.file_with(&format!("{folder}/default/queue"), bytes)
                .is_some_and(|name| name.contains(",sync:"))
        });
    };
    let (listening, connecting) = ("--listen 10.9.9.1:7070", "--connect 10.9.9.1:7070");
    dir.write("in1/a", "EXITING");
    dir.write("in2/a", "BU");

    let peer = two.fuzz(&dir, &format!("-i in2 -o out2 {connecting}"), "2.log");
    eventually(|| dir.read("2.log").contains("no link to 10.9.9.1:7070"));
    let listener = one.fuzz(&dir, &format!("-i in1 -o out1 {listening}"), "1.log");
    arrives("out1", "BU");
    arrives("out2", "EXITING");

    peer.end_with(Signal::KILL);
    let peer = two.fuzz(&dir, &format!("-o out3 {connecting}"), "3.log");
    arrives("out3", "EXITING");
    arrives("out3", "BU");

    listener.end_with(Signal::KILL);
    let listener = one.fuzz(&dir, &format!("-o out4 {listening}"), "4.log");
    arrives("out4", "EXITING");
    assert_eq!(
        [listener, peer].map(|campaign| campaign.end_with(Signal::INT)),
        [Some(0); 2]
    );
}

/// A campaign that cannot find a seed of another, and logs to `NAME.log`.
fn linked(dir: &TestDir, name: &str, seed: &str, key: &str, flags: &str) -> Running {
    dir.write(&format!("{name}.in/a"), seed);
    let flags = format!("-i {name}.in -o {name} -G 1 {flags}");
    dir.start(
        dir.command(&flags, &[&PARSER_AFL]).env(KEY_VARIABLE, key),
        &format!("{name}.log"),
    )
}

fn address_in(dir: &TestDir, log: &str) -> String {
    let address = || {
        let log = dir.read(log);
        Some(log.split_once("listening on ")?.1.split_once(' ')?.0.into())
    };
    eventually(|| address().is_some());
    address().unwrap()
}

#[test]
fn a_finding_reaches_the_report_of_a_linked_machine() {
    let dir = TestDir::new();
    let listener = linked(&dir, "one", "a", KEY, "--listen 127.0.0.1:0");
    let peer = linked(
        &dir,
        "two",
        "BUG",
        KEY,
        &format!("--connect {}", address_in(&dir, "one.log")),
    );
    eventually(|| {
        dir.file_with("one/default/crashes", "BUG")
            .is_some_and(|name| name.contains("sync:"))
    });
    eventually(|| {
        dir.read("one/default/report.html")
            .contains("1 confirmed finding")
    });
    peer.interrupt();
    listener.interrupt();
}

/// What each of its descriptors stands for.
fn descriptors(campaign: &Running) -> Vec<String> {
    let all = std::fs::read_dir(format!("/proc/{}/fd", campaign.id())).unwrap();
    all.flatten()
        .filter_map(|one| Some(one.path().read_link().ok()?.display().to_string()))
        .collect()
}

fn listening_sockets(campaign: &Running) -> usize {
    let own = descriptors(campaign);
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let is_own_listener = |line: &&str| {
        let fields: Vec<_> = line.split_whitespace().collect();
        fields[3] == "0A" && own.contains(&format!("socket:[{}]", fields[9]))
    };
    let lines = tables.iter().flatten().flat_map(|table| table.lines());
    lines.filter(is_own_listener).count()
}

#[test]
fn clients_without_the_key_neither_join_nor_keep_a_peer_out() {
    let dir = TestDir::new();
    let listener = linked(&dir, "one", "EXITING", KEY, "--listen 127.0.0.1:0");
    let address = address_in(&dir, "one.log");
    let connect = |bytes: &[u8]| {
        let mut socket = TcpStream::connect(&address).unwrap();
        // The other end may hang up before it has had all.
        let _ = socket.write_all(bytes);
        socket
    };

    let mut told = Vec::new();
    let _ = connect(&vec![0xff; 1 << 20]).read_to_end(&mut told);
    assert!(told.is_empty());

    let wrong = "another-key-than-that-of-the-others";
    let stranger = linked(&dir, "bad", "ALIEN", wrong, &format!("--connect {address}"));
    for log in ["one.log", "bad.log"] {
        eventually(|| {
            dir.read(log)
                .contains("it has another key; give all machines the same PIXELFUZZ_LINK_KEY")
        });
    }

    // Silent ones, and ones that stop within their first message.
    let idle: Vec<_> = (0..400)
        .map(|number| connect(&b"pixelfuzz link 1\nxx"[..number % 20]))
        .collect();
    let peer = linked(&dir, "two", "BU", KEY, &format!("--connect {address}"));
    let has = |name: &str, seed| {
        dir.file_with(&format!("{name}/default/queue"), seed)
            .is_some()
    };
    eventually(|| has("one", "BU") && has("two", "EXITING"));
    assert!(descriptors(&listener).len() < idle.len() / 2);
    assert_eq!([&listener, &peer].map(listening_sockets), [1, 0]);
    assert_eq!(
        [stranger, peer, listener].map(|campaign| campaign.end_with(Signal::INT)),
        [Some(0); 3]
    );
    assert!(!has("one", "ALIEN") && !has("bad", "EXITING"));
    let log = dir.read("one.log");
    assert_eq!(log.matches("is refused").count(), 2, "{log}");
    assert_eq!(log.matches("shares its queue").count(), 1, "{log}");
}

#[test]
fn a_link_needs_a_key() {
    let dir = TestDir::new();
    for flag in ["--listen", "--connect"] {
        for key in [None, Some(""), Some("\n")] {
            let mut command = dir.command(&format!("-o out {flag} 127.0.0.1:0"), &[&PARSER_AFL]);
            command
                .env_remove(KEY_VARIABLE)
                .envs(key.map(|key| (KEY_VARIABLE, key)));
            command
                .finish()
                .errs(&[flag, "needs a key in PIXELFUZZ_LINK_KEY"]);
        }
    }
    assert!(!dir.path("out").exists());
}

#[test]
fn the_key_reaches_no_process_and_no_file() {
    let dir = TestDir::new();
    let campaign = linked(&dir, "one", "EXITING", KEY, "--listen 127.0.0.1:0");
    let has_key = |process: &u32| {
        let bytes = std::fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(KEY)
    };
    eventually(|| dir.file_with("one/default/queue", "EXITING").is_some());
    let processes = [descendants(campaign.id()), vec![campaign.id()]].concat();
    assert!(processes.len() > 2 && !processes.iter().any(has_key));
    campaign.interrupt();
    dir.tool(&["grep", "-rl", KEY, "."]).with_status(1);

    // Nor does it under a command that makes no link.
    let subject = [
        "sh",
        "-c",
        "while read -r line; do echo \"$line$PIXELFUZZ_LINK_KEY\"; done",
    ];
    let mut learn = dir.command(
        "sanitizer learn -o a.dot --tests 5 --alphabet [a]",
        &subject,
    );
    let learned = learn.env(KEY_VARIABLE, KEY).finish().with_status(0);
    assert!(!learned.stdout.contains(KEY), "{learned:?}");
}

#[test]
fn an_address_that_cannot_be_used_is_refused() {
    let dir = TestDir::new();
    dir.run("-o out --listen 7070", &[&PARSER_AFL])
        .errs(&["an address and a port"]);
    dir.run("-o out -S ../up", &[&PARSER_AFL])
        .errs(&["letters, digits"]);
    assert!(!dir.path("out").exists());
}
