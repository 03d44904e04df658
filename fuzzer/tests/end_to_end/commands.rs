//! `show`, `doctor` and `replay --watch`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{ConnectionExt, ImageFormat};

use crate::fixtures::COMBINATION;
use crate::support::{Desk, Ended, eventually};

#[test]
fn show_prints_the_canonical_form() {
    let desk = Desk::new();
    desk.write(
        "case",
        "# mine\r\nPixelfuzz 1\r\n\tCLICK  1 2.50% # here\r\n",
    );
    assert_eq!(
        desk.run("show case", &[]).with_status(0).stdout,
        "pixelfuzz 1\nclick 1 2.5%\n"
    );
}

#[test]
fn what_show_prints_for_a_raw_file_replays_like_it() {
    let desk = Desk::new();
    desk.write("cases/bytes", "some bytes");
    desk.write("cases/shown", desk.run("show cases/bytes", &[]).stdout);
    let mut runs = desk
        .run("replay --json --cover libxcb cases", &[&COMBINATION])
        .json();
    runs[0]["file"] = "cases/shown".into();
    assert_eq!(runs[0], runs[1]);
}

#[test]
fn doctor_names_each_check_and_each_cure() {
    let desk = Desk::unprivileged();
    let report = desk.run("doctor", &[]).stdout;
    assert!(
        [
            "ok      Xvfb",
            "ok      namespaces",
            "ok      fonts",
            "core pattern"
        ]
        .iter()
        .all(|line| report.contains(line)),
        "{report}"
    );
    let ended = Ended::from(
        desk.command("doctor", &[])
            .env("PATH", "/nowhere")
            .output()
            .unwrap(),
    )
    .with_status(2);
    assert!(
        ended.stdout.contains("PROBLEM Xvfb") && ended.stdout.contains("apt install xvfb"),
        "{ended:?}"
    );
}

#[test]
fn watch_shows_the_target_and_keeps_its_input_to_itself() {
    // It ends by itself when its last client leaves, which is this test.
    let mut server = Command::new("Xvfb")
        .args([
            "-displayfd",
            "1",
            "-screen",
            "0",
            "1280x900x24",
            "-nolisten",
            "tcp",
            "-terminate",
        ])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let display = format!(
        ":{}",
        BufReader::new(server.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap()
    );
    let (desktop, _) = x11rb::connect(Some(&display)).unwrap();
    let root = desktop.setup().roots[0].root;

    let desk = Desk::new();
    desk.write("case.pf", "pixelfuzz 1\nclick 16 50");
    let mut command = desk.command("replay --watch --repeat 1000 case.pf", &[&COMBINATION]);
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

    let ended = desk
        .command("replay --watch case.pf", &[&COMBINATION])
        .env_remove("DISPLAY")
        .output()
        .unwrap();
    Ended::from(ended)
        .with_status(2)
        .says(&["--watch cannot open your display", "--screenshots"]);
}
