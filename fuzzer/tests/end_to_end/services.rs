//! The kinds of application that need more than a display get it with no flag.

use serde_json::Value;

use crate::findings::script_reproduces;
use crate::fixtures::{ANIMATION, COMBINATION_HOST, COMBINATION_PLUGIN, DEMANDING};
use crate::support::{RESETS, TestDir};

#[track_caller]
fn aborts_at_a_click(dir: &TestDir, flags: &str, target: &[&str]) {
    let runs = dir.replay(&format!("--repeat 2 {flags}"), "click 5 5", target);
    assert_eq!(
        runs.iter().map(|run| &run["kind"]).collect::<Vec<_>>(),
        [&Value::from("SIGABRT"); 2],
        "{runs:?}"
    );
}

#[test]
fn a_single_instance_gets_a_bus_under_each_reset() {
    let dir = TestDir::new();
    for reset in RESETS {
        aborts_at_a_click(&dir, &format!("--reset {reset}"), &[&DEMANDING, "single"]);
    }
    dir.run("replay case.pf --provide none", &[&DEMANDING, "single"])
        .errs(&["before it had opened a window"]);
}

#[test]
fn a_launcher_is_followed_to_its_service_and_so_is_the_findings_script() {
    let dir = TestDir::new();
    let service = format!(
        "[D-BUS Service]\nName=org.example.Demanding\nExec={} single\n",
        *DEMANDING
    );
    dir.write(
        "home/.local/share/dbus-1/services/org.example.Demanding.service",
        service,
    );
    dir.script("in/click.pf", "click 5 5");
    dir.ok(
        "-i in -o out -g -E 2 --home home",
        &[&DEMANDING, "launcher"],
    )
    .says(&["provided: a session bus", "reset: snapshot"]);
    assert!(dir.read("out/default/campaign.json").contains("\"bus\""));
    script_reproduces(
        &dir,
        &dir.only_finding(),
        &[&DEMANDING, dir.path("home").to_str().unwrap()],
    );
}

#[test]
fn a_splash_screen_is_waited_out() {
    aborts_at_a_click(&TestDir::new(), "--reset snapshot", &[&DEMANDING, "splash"]);
}

#[test]
fn a_copy_keeps_its_process_id() {
    aborts_at_a_click(
        &TestDir::new(),
        "--reset snapshot",
        &[&DEMANDING, "identity"],
    );
}

#[test]
fn a_mutex_with_priority_inheritance_works_in_a_copy() {
    aborts_at_a_click(
        &TestDir::new(),
        "--reset snapshot",
        &[&DEMANDING, "priority"],
    );
}

#[test]
fn an_endless_opengl_animation_is_paced() {
    aborts_at_a_click(
        &TestDir::new(),
        "--reset snapshot --provide opengl,pacing",
        &[&ANIMATION],
    );
}

#[test]
fn an_endless_opengl_animation_needs_no_flag() {
    let dir = TestDir::new();
    dir.script("case.pf", "click 5 5");
    dir.run("replay case.pf", &[&ANIMATION])
        .with_status(1)
        .says(&["software OpenGL", "pacing"]);
}

#[test]
fn a_library_that_is_part_of_the_program_is_covered() {
    let dir = TestDir::new();
    dir.install(&*COMBINATION_HOST, "safe");
    dir.install(&*COMBINATION_PLUGIN, "libsafecore.so");
    dir.install("/usr/lib/x86_64-linux-gnu/libxcb.so.1", "libxcb.so.1");
    dir.script("case.pf", "");
    let date = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_234_567_890);
    for name in ["safe", "libxcb.so.1"] {
        std::fs::File::open(dir.path(name))
            .unwrap()
            .set_modified(date)
            .unwrap();
    }
    let preload = "LD_PRELOAD=$LD_PRELOAD:$PWD/libsafecore.so:$PWD/libxcb.so.1 exec ./safe";
    dir.ok("replay case.pf", &["sh", "-c", preload]).says(&[
        "blocks in safe, ",
        "libsafecore.so",
        "libxcb.so.1",
    ]);
}

#[test]
fn an_exception_that_an_interpreted_program_survives_is_a_finding() {
    let dir = TestDir::new();
    dir.write(
        "sums.py",
        "import tkinter\nroot = tkinter.Tk()\nroot.bind('<Button>', lambda event: 1 / 0)\nroot.mainloop()\n",
    );
    dir.script("in/click.pf", "click 5 5");
    dir.ok("-i in -o out -g -E 2", &["/usr/bin/python3", "sums.py"])
        .says(&["reset: snapshot"])
        .prints(&["1 confirmed finding", "uncaught ZeroDivisionError"]);
}
