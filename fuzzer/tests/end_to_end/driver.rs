//! A program of the user's that works the GUI.

use std::path::Path;

use crate::fixtures::COMBINATION;
use crate::support::{Ended, TestDir};

/// Runs pixelfuzz with the Python that `scripts/test` has given `PyAutoGUI`.
fn with_python(dir: &TestDir, flags: &str, target: &[&str]) -> Ended {
    let python = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../target/python/bin")
        .canonicalize();
    let path = format!(
        "{}:{}",
        python.expect("run scripts/test once").display(),
        std::env::var("PATH").unwrap()
    );
    dir.run_with(&[("PATH", &path)], flags, target)
}

#[test]
fn pyautogui_clicks_its_way_to_a_crash_that_replays() {
    let dir = TestDir::new();
    dir.write(
        "clicks.py",
        include_str!("../../../corpora/drivers/clicks.py"),
    );
    dir.write("in/a", [30, 128]);
    dir.write("in/b", [30, 128, 160, 128, 100, 128, 220, 128, 30, 128]);
    let flags = "-t 30000+ -i in -o out -g clicks.py -m none --settle 100 -E 2";
    with_python(&dir, flags, &[&COMBINATION]).with_status(0);
    let crash = &dir.list("out/default/crashes")[0];
    assert!(
        crash.starts_with("id:000000,sig:06") && crash.ends_with("orig:b.raw"),
        "{crash}"
    );
    assert!(
        dir.read(&format!("{}/finding.json", dir.only_finding()))
            .contains("\"confirmed\": true")
    );

    let replay = |file| {
        with_python(
            &dir,
            &format!("replay -g clicks.py --settle 100 {file}"),
            &[&COMBINATION],
        )
    };
    replay(format!("out/default/crashes/{crash}")).with_status(1);
    replay("in/a".into()).with_status(0);
}

#[test]
fn the_input_is_where_afl_would_put_it_and_mutants_guide_the_search() {
    let dir = TestDir::new();
    dir.shell_script(
        "drive",
        "cmp out/default/.cur_input \"$PIXELFUZZ_INPUT\" || exit 1\n\
         grep -q calm \"$PIXELFUZZ_INPUT\" || xdotool mousemove --window \"$(xdotool getactivewindow)\" 9 9 click 1",
    );
    dir.write("in/a", "calm");
    dir.ok(
        "-i in -o out -g drive -s 1 --settle 50 -E 8",
        &[&COMBINATION],
    );
    let queue = dir.list("out/default/queue");
    assert!(queue[1].ends_with("+cov.raw"), "{queue:?}");
}

#[test]
fn a_driver_that_fails_is_reported_before_the_campaign() {
    let dir = TestDir::new();
    dir.write("broken.py", "import no_such_module");
    dir.run("-o out -g broken.py --settle 0", &[&COMBINATION])
        .errs(&["the driver ended", "no_such_module"]);
    dir.run("-o out -g missing.py", &[&COMBINATION])
        .errs(&["no such file"]);
    assert!(!dir.path("out").exists());
}
