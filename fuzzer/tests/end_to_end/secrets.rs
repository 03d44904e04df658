//! Passwords and the values of variables stay out of what is meant for sharing.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::deduplication::{clicks, write_cases};
use crate::findings::{findings, folder, script};
use crate::fixtures::FAILURES;
use crate::support::{Finish, TestDir};

const PASSWORD: &str = "open sesame 4711";
const TOKEN: &str = "ghp-0815-token";

/// The bug needs the password and the token, and the application prints both.
fn fuzz(dir: &TestDir, flags: &str, variables: &[(&str, &str)]) {
    let token = format!("TOKEN={TOKEN}");
    let variables = [variables, &[("AFL_TARGET_ENV", &token)]].concat();
    dir.run_with(
        &variables,
        &format!("-i cases -o out -g -s 1 -E 2 {flags}"),
        &[&FAILURES],
    )
    .with_status(0);
}

#[track_caller]
fn assert_no_secret_in(dir: &TestDir, paths: &[&str]) {
    let search = ["grep", "-rl", "-e", "sesame", "-e", TOKEN];
    dir.tool(&[&search, paths].concat()).with_status(1);
}

#[test]
fn a_finding_replays_from_its_campaign_or_from_the_environment() {
    let dir = TestDir::new();
    write_cases(
        &dir,
        &[&format!("Password; type \"{PASSWORD}\"; enter; cut")],
    );
    fuzz(&dir, "", &[]);
    let finding = findings(&dir).remove(0);
    assert_eq!(
        script(&dir, &finding),
        clicks("Password; type $PIXELFUZZ_SECRET_1; enter; cut")
    );
    dir.run("replay out --junit all.xml", &[]).with_status(1);
    assert!(
        dir.read("all.xml")
            .contains("trying ${PIXELFUZZ_SECRET_1} with the token ${TOKEN}")
    );
    assert_no_secret_in(
        &dir,
        &["all.xml", "out/default/findings", "out/default/report.html"],
    );
    let mode = dir
        .path("out/default/secrets.json")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o077, 0);

    // The label shows the password before the last step.
    let picture = |number| {
        std::fs::read(dir.path(&format!("{}/step-0{number}.png", folder(&finding)))).unwrap()
    };
    assert!(has_covered_area(&picture(4)) && !has_covered_area(&picture(3)));

    std::fs::rename(dir.path(&folder(&finding)), dir.path("shared")).unwrap();
    let (password, token) = (("PIXELFUZZ_SECRET_1", PASSWORD), ("TOKEN", TOKEN));
    dir.run_with(&[], "replay shared", &[])
        .errs(&["PIXELFUZZ_SECRET_1 is not set"]);
    dir.run_with(&[password], "replay shared", &[])
        .errs(&["it may need the variable TOKEN"]);
    dir.run_with(&[password, token], "replay shared", &[])
        .with_status(1);
    let reproduce = |variables: &[(&str, &str)]| {
        let mut command = Command::new(dir.path("shared/reproduce.sh"));
        command.envs(variables.iter().copied()).finish()
    };
    reproduce(&[token]).errs(&["lacks the value of: PIXELFUZZ_SECRET_1"]);
    reproduce(&[password, token]).with_status(1);
}

#[test]
fn the_reproducer_asks_for_the_variable_of_a_set_line() {
    let dir = TestDir::new();
    write_cases(
        &dir,
        &[&format!("set \"Password\" \"{PASSWORD}\"; enter; cut")],
    );
    fuzz(&dir, "", &[]);
    let script = dir.read(&format!("{}/reproduce.sh", dir.only_finding()));
    assert!(
        script.contains("require_variable PIXELFUZZ_SECRET_1"),
        "{script}"
    );
}

/// Whether the left end of the label is in the grey that covers a widget.
fn has_covered_area(png: &[u8]) -> bool {
    pixelfuzz_harness::Screenshot::of_png(png).is_some_and(|picture| {
        picture.pixels().nth(60 * usize::from(picture.width) + 5) == Some([96; 3])
    })
}

#[test]
fn a_set_up_types_a_password_or_a_variable() {
    for (line, variable) in [
        (&*format!("type \"{PASSWORD}\""), "PIXELFUZZ_SECRET_1"),
        ("type $WORD", "WORD"),
    ] {
        let dir = TestDir::new();
        let setup = clicks(&format!("Name; type \"ann\"; Password; {line}; enter"));
        dir.script("setup.pf", &setup);
        write_cases(&dir, &["cut"]);
        fuzz(&dir, "--setup setup.pf", &[("WORD", PASSWORD)]);
        assert_no_secret_in(&dir, &["out/default/findings", "out/default/report.html"]);
        let steps = dir.read(&format!("{}/steps.txt", dir.only_finding()));
        assert!(
            steps.contains("Type \"ann\"") && steps.contains(&format!("${variable}")),
            "{steps}"
        );
        if variable == "WORD" {
            dir.run("replay out", &[]).errs(&["WORD is not set"]);
            assert!(!dir.read("out/default/campaign.json").contains("sesame"));
        }
        dir.run_with(&[("WORD", PASSWORD)], "replay out", &[])
            .with_status(1);
    }
}
