//! Passwords and the values of variables stay out of what is meant for sharing.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::findings::{findings, folder, script};
use crate::fixtures::FAILURES;
use crate::identity::{clicks, write_cases};
use crate::support::{Desk, Ended};

const PASSWORD: &str = "open sesame 4711";
const TOKEN: &str = "ghp-0815-token";

fn run(desk: &Desk, flags: &str, target: &[&str], variables: &[(&str, &str)]) -> Ended {
    let mut command = desk.command(flags, target);
    command
        .envs(variables.iter().copied())
        .output()
        .unwrap()
        .into()
}

/// The bug needs the password and the token, and the application prints both.
fn fuzz(desk: &Desk, flags: &str, variables: &[(&str, &str)]) {
    let token = format!("TOKEN={TOKEN}");
    let variables = [variables, &[("AFL_TARGET_ENV", &token)]].concat();
    run(
        desk,
        &format!("-i cases -o out -g -s 1 -E 2 {flags}"),
        &[&FAILURES],
        &variables,
    )
    .with_status(0);
}

#[track_caller]
fn assert_discreet(desk: &Desk, paths: &[&str]) {
    let mut search = Command::new("grep");
    search
        .args(["-rl", "-e", "sesame", "-e", TOKEN])
        .args(paths);
    Ended::from(search.current_dir(desk.path("")).output().unwrap()).with_status(1);
}

#[test]
fn a_finding_replays_from_its_campaign_or_from_the_environment() {
    let desk = Desk::new();
    write_cases(
        &desk,
        &[&format!("Password; type \"{PASSWORD}\"; enter; cut")],
    );
    fuzz(&desk, "", &[]);
    let finding = findings(&desk).remove(0);
    assert_eq!(
        script(&desk, &finding),
        clicks("Password; type $PIXELFUZZ_SECRET_1; enter; cut")
    );
    desk.run("replay out --junit all.xml", &[]).with_status(1);
    assert!(
        desk.read("all.xml")
            .contains("trying ${PIXELFUZZ_SECRET_1} with the token ${TOKEN}")
    );
    assert_discreet(
        &desk,
        &["all.xml", "out/default/findings", "out/default/report.html"],
    );
    let mode = desk
        .path("out/default/secrets.json")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o077, 0);

    // The label shows the password before the last step.
    let picture = |number| {
        std::fs::read(desk.path(&format!("{}/step-0{number}.png", folder(&finding)))).unwrap()
    };
    assert!(has_covered_area(&picture(4)) && !has_covered_area(&picture(3)));

    std::fs::rename(desk.path(&folder(&finding)), desk.path("shared")).unwrap();
    let (password, token) = (("PIXELFUZZ_SECRET_1", PASSWORD), ("TOKEN", TOKEN));
    run(&desk, "replay shared", &[], &[])
        .with_status(2)
        .says(&["PIXELFUZZ_SECRET_1 is not set"]);
    run(&desk, "replay shared", &[], &[password])
        .with_status(2)
        .says(&["it may need the variable TOKEN"]);
    run(&desk, "replay shared", &[], &[password, token]).with_status(1);
    let reproduce = |variables: &[(&str, &str)]| {
        let mut command = Command::new(desk.path("shared/reproduce.sh"));
        Ended::from(command.envs(variables.iter().copied()).output().unwrap())
    };
    reproduce(&[token])
        .with_status(2)
        .says(&["lacks the value of: PIXELFUZZ_SECRET_1"]);
    reproduce(&[password, token]).with_status(1);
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
        let desk = Desk::new();
        let setup = clicks(&format!("Name; type \"ann\"; Password; {line}; enter"));
        desk.write(
            "setup.pf",
            format!("pixelfuzz 1\n{}", setup.replace("; ", "\n")),
        );
        write_cases(&desk, &["cut"]);
        fuzz(&desk, "--setup setup.pf", &[("WORD", PASSWORD)]);
        assert_discreet(&desk, &["out/default/findings", "out/default/report.html"]);
        let steps = desk.read(&format!("{}/steps.txt", desk.only_finding()));
        assert!(
            steps.contains("Type \"ann\"") && steps.contains(&format!("${variable}")),
            "{steps}"
        );
        if variable == "WORD" {
            desk.run("replay out", &[])
                .with_status(2)
                .says(&["WORD is not set"]);
            assert!(!desk.read("out/default/campaign.json").contains("sesame"));
        }
        run(&desk, "replay out", &[], &[("WORD", PASSWORD)]).with_status(1);
    }
}
