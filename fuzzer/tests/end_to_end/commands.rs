//! `show`, `doctor`, `record`, `coverage`, and `replay` with `--watch` and `--gdb`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, ImageFormat};
use x11rb::rust_connection::RustConnection;

use crate::fixtures::{BUGS, COMBINATION, COMBINATION_CLANG};
use crate::support::{Ended, Finish, TestDir, eventually};

#[test]
fn show_prints_the_canonical_form() {
    let dir = TestDir::new();
    dir.write(
        "case",
        "# mine\r\nPixelfuzz 1\r\n\tCLICK  1 2.50% # here\r\n",
    );
    assert_eq!(
        dir.ok("show case", &[]).stdout,
        "pixelfuzz 1\nclick 1 2.5%\n"
    );
}

#[test]
fn what_show_prints_for_a_raw_file_replays_like_it() {
    let dir = TestDir::new();
    dir.write("cases/bytes", "some bytes");
    dir.write("cases/shown", dir.run("show cases/bytes", &[]).stdout);
    let mut runs = dir
        .run("replay --json --cover libxcb cases", &[&COMBINATION])
        .json();
    runs[0]["file"] = "cases/shown".into();
    assert_eq!(runs[0], runs[1]);
}

#[test]
fn doctor_names_each_check_and_each_cure() {
    let dir = TestDir::unprivileged();
    let checks = [
        "ok      Xvfb",
        "ok      namespaces",
        "ok      fonts",
        "core pattern",
    ];
    dir.run("doctor", &[]).prints(&checks);
    dir.run_with(&[("PATH", "/nowhere")], "doctor", &[])
        .with_status(2)
        .prints(&["PROBLEM Xvfb", "apt install xvfb"]);
}

/// A stand-in for the user's desktop: its server, its name, and a connection to it.
fn users_display() -> (Child, String, RustConnection) {
    // It ends by itself when its last client leaves, which is the test.
    let mut server = Command::new("Xvfb")
        .args("-displayfd 1 -screen 0 1280x900x24 -nolisten tcp -terminate".split(' '))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let display = format!(":{}", lines.next().unwrap().unwrap());
    let (desktop, _) = x11rb::connect(Some(&display)).unwrap();

    (server, display, desktop)
}

#[test]
fn watch_shows_the_target_and_keeps_its_input_to_itself() {
    let (mut server, display, desktop) = users_display();
    let root = desktop.setup().roots[0].root;

    let dir = TestDir::new();
    dir.script("case.pf", "click 16 50");
    let mut command = dir.command("replay --watch --repeat 1000 case.pf", &[&COMBINATION]);
    let mut replay = command
        .env("DISPLAY", &display)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| {
        let pixel = desktop
            .get_image(ImageFormat::Z_PIXMAP, root, 150, 50, 1, 1, 0x00ff_ffff)
            .unwrap();
        pixel.reply().unwrap().data[..3] == [0x90, 0x40, 0x20]
    });
    let pointer = desktop.query_pointer(root).unwrap().reply().unwrap();
    assert_eq!((pointer.root_x, pointer.root_y), (640, 450));
    replay.kill().and_then(|()| replay.wait()).unwrap();
    drop(desktop);
    server.wait().unwrap();

    dir.command("replay --watch case.pf", &[&COMBINATION])
        .env_remove("DISPLAY")
        .finish()
        .errs(&["--watch cannot open your display", "--screenshots"]);
}

#[test]
fn a_recording_names_widgets_and_replays() {
    records_on("x11");
}

#[test]
fn a_recording_on_wayland_replays_on_x11() {
    records_on("wayland");
}

fn records_on(kind: &str) {
    let (mut server, display, desktop) = users_display();
    let dir = TestDir::new();
    let mut command = dir.command(&format!("record --display {kind} -o steps.pf"), &[&BUGS]);
    let mut record = command
        .env("DISPLAY", &display)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut notices = BufReader::new(record.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(notices.any(|line| line.contains("recording")));

    // The application's window is 20 pixels from the corner.
    let person =
        "mousemove 60 40 click 1 key H i ctrl+a mousemove 40 80 click 1 mousemove 99 120 click 1";
    let xdotool = Command::new("xdotool")
        .args(person.split(' '))
        .env("DISPLAY", &display)
        .status();
    assert!(xdotool.unwrap().success());
    assert!(notices.any(|line| line.contains("ended in crash (SIGSEGV)")));
    assert!(record.wait().unwrap().success());
    drop(desktop);
    server.wait().unwrap();

    // A slow machine lets time pass between them.
    let script = dir.read("steps.pf");
    let lines: Vec<_> = script
        .lines()
        .filter(|line| !line.starts_with("wait"))
        .collect();
    assert_eq!(
        lines[1..],
        [
            "set \"field\" \"Hi\"",
            "key ctrl+a",
            "click \"Arm\"",
            "click \"Trim\""
        ]
    );
    dir.run("replay steps.pf", &[&BUGS]).with_status(1);
}

#[test]
fn gdb_stops_at_the_fault_or_else_after_the_last_action() {
    let dir = TestDir::unprivileged();
    dir.install(&*BUGS, "bugs");
    for (actions, expected) in [
        ("wait 500\nclick \"Arm\"\nkey F1\nkey F3", " in trim"),
        ("key F1", " in gtk_main "),
    ] {
        dir.script("case.pf", actions);
        let mut command = dir.command("replay --gdb case.pf", &["./bugs"]);
        let command = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut replay = command.spawn().unwrap();
        replay
            .stdin
            .take()
            .unwrap()
            .write_all(b"backtrace\nquit\n")
            .unwrap();
        let ended = Ended::from(replay.wait_with_output().unwrap()).with_status(0);
        let is_frame = |line: &str| line.contains('#') && line.contains(expected);
        assert!(ended.stdout.lines().any(is_frame), "{ended:#?}");
    }
}

#[test]
fn coverage_counts_the_cases_that_reach_each_line() {
    let dir = TestDir::new();
    dir.script("cases/one.pf", "key F1");
    dir.script("cases/two.pf", "key F10; key F1");
    let summary = dir.ok("coverage cases --lcov lines.info", &[&BUGS]).stdout;
    assert!(
        summary.contains(" lines (") && summary.contains("bytes  on_about() (bugs_gtk.cpp:"),
        "{summary}"
    );
    assert!(!summary.contains(" count "), "{summary}");

    let lcov = dir.read("lines.info");
    let record = lcov
        .split("SF:")
        .find(|one| one.contains("bugs_gtk.cpp\n"))
        .unwrap();
    let source: Vec<_> = include_str!("../../../fixtures/bugs_gtk.cpp")
        .lines()
        .collect();
    for (code, count) in [
        ("gtk_init(", 2),
        ("gtk_label_set_text(", 1),
        ("*nowhere = 1", 0),
    ] {
        let line = 1 + source.iter().position(|line| line.contains(code)).unwrap();
        assert!(
            record.contains(&format!("\nDA:{line},{count}\n")),
            "{code} in {record}"
        );
    }
    assert!(
        record.contains("\nFNDA:2,trim\n") && record.contains("\nFNDA:0,spin\n"),
        "{record}"
    );
}

#[test]
fn coverage_needs_neither_symbols_nor_the_same_source_as_the_campaign() {
    let dir = TestDir::new();
    dir.ok("-o out -g -E 5 --reset fork", &[&COMBINATION_CLANG]);
    let summary = dir.ok("coverage out", &[]).stdout;
    assert!(
        summary.starts_with("combination_clang: ") && !summary.contains(" turn "),
        "{summary}"
    );

    let stripped = dir.ok("coverage out", &[&COMBINATION]).stdout;
    assert!(
        stripped.contains(" blocks (") && !stripped.contains("lines"),
        "{stripped}"
    );
    dir.run("coverage out --lcov lines.info", &[&COMBINATION])
        .errs(&["-dbgsym"]);
}
