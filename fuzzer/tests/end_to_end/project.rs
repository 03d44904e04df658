//! `pixelfuzz.toml`, and the commands that write and use it.

use serde_json::json;

use crate::findings::only_finding;
use crate::fixtures::{PARSER, SHELL};
use crate::support::{TestDir, pick};
use crate::tally::{self, PRINT};

#[test]
fn a_finding_fails_the_campaign_until_it_is_accepted_and_its_test_until_it_is_fixed() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    dir.script("seeds/print.pf", PRINT);
    let program = dir.path("tally");
    dir.ok(
        "init -V 0 -i seeds --pace 50 --avoid Quit",
        &[program.to_str().unwrap()],
    )
    .prints(&["Wrote pixelfuzz.toml"]);
    let text = dir.read("pixelfuzz.toml");
    for line in [
        r#"target = ["./tally"]"#,
        r#"seeds = "seeds""#,
        "pace = 50",
        r#"avoid = ["Quit"]"#,
    ] {
        assert!(text.lines().any(|one| one == line), "{text}");
    }
    dir.run("init", &["./tally"]).errs(&["is there already"]);
    dir.ok("replay", &[]).says(&["no regression scripts yet"]);

    dir.run("-o out -E 2 --settle 500", &[]).with_status(1);
    let finding = only_finding(&dir);
    assert_eq!(
        pick(&finding["run"], &["pace_ms", "settle_ms"]),
        json!([50, 500])
    );
    dir.ok("add-test out", &[])
        .prints(&["tests/gui/sigsegv-in-print.pf"]);
    dir.run("replay", &[])
        .with_status(1)
        .prints(&["crash (SIGSEGV)"]);

    // The project's own campaign goes on with each start.
    dir.run("-E 2", &[]).with_status(1).says(&["resuming"]);
    let id = &finding["id"].as_str().unwrap()[..6];
    dir.ok(&format!("accept {id}"), &[])
        .prints(&["SIGSEGV in print"]);
    dir.ok("accept out", &[]).prints(&["nothing to add"]);
    assert!(
        dir.read("pixelfuzz.toml")
            .starts_with(text.strip_suffix("]\n").unwrap())
    );
    dir.ok("-E 2", &[]).prints(&["[high, known]"]);
    dir.ok("accept out --known known.txt", &[]);
    assert_eq!(
        dir.read("known.txt"),
        "pixelfuzz known 1\nSIGSEGV in print\n"
    );

    tally::change(&dir, "s/= .nothing/= 0/");
    dir.ok("replay", &[]).prints(&["ok after 1 action"]);
}

#[test]
fn a_file_elsewhere_has_paths_from_its_own_folder_and_flags_override_it() {
    let dir = TestDir::new();
    dir.write("app/in/a", "a");
    dir.install(&*PARSER, "app/parser");
    let text = "target = './parser'\r\nmode = 'file'\r\nseeds = 'in'\r\nruns = 7\r\ncoverage = 'breakpoints'\r\n";
    dir.write("app/pixelfuzz.toml", format!("\u{feff}{text}"));
    dir.ok("--config app/pixelfuzz.toml -o out -n", &[]);
    assert_eq!(
        ["execs_done", "coverage_mode"].map(|key| dir.stats()[key].clone()),
        ["7", "none"]
    );
    assert!(dir.numbered_queue()[0].ends_with("orig:a"));
    dir.run("triage out --config app/pixelfuzz.toml", &[])
        .errs(&["does not take"]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let dir = TestDir::new();
    for (line, parts) in [
        (
            "secnds = 5",
            ["unknown key `secnds`", "Did you mean `seconds`?"],
        ),
        ("fail_on = 'high'", ["unknown key", "`fail-on`"]),
        ("V = 5", ["unknown key", "`seconds`"]),
        ("fail-on = 'hgih'", ["`fail-on`", "high, medium, low"]),
        ("seconds = -1", ["`seconds`", "cannot be used"]),
        ("pace = 1.5", ["`pace`", "whole number"]),
        ("until-crash = 'yes'", ["`until-crash`", "true or false"]),
        ("[campaign]", ["a table", "at the top"]),
        ("seconds: 5", ["", "as TOML"]),
        ("version = 2", ["a newer pixelfuzz", "Upgrade"]),
    ] {
        dir.write("pixelfuzz.toml", format!("target = ['true']\n\n{line}\n"));
        dir.run("", &[]).errs(&["pixelfuzz.toml:3: "]).says(&parts);
    }
    dir.write("pixelfuzz.toml", "");
    dir.run("", &[]).errs(&["names no target"]);
    assert_eq!(dir.list(""), ["pixelfuzz.toml"]);
}

#[test]
fn a_checkout_reaches_nothing_outside_itself() {
    let (dir, private) = (TestDir::new(), TestDir::new());
    private.write("keys/secret", "my own words");
    let keys = private.path("keys").display().to_string();
    dir.install(&*SHELL, "shell");
    dir.write("main.c", "int main(void) {}");
    dir.shell(&format!("ln -s {keys} link; mkdir seeds .git; ln -s {keys}/secret seeds/a; gcc main.c -Wl,-rpath,{keys} -o prying"));
    let only_flags = [
        "allow-network = true",
        "no_sandbox = true",
        "expose = ['/']",
        "connect = ['127.0.0.1:1']",
    ];
    for line in only_flags {
        dir.write("pixelfuzz.toml", format!("target = ['./shell']\n{line}"));
        dir.run("", &[])
            .errs(&["pixelfuzz.toml:2: a file cannot set"]);
    }
    let paths = [
        "home = 'link'",
        "seeds = 'seeds'",
        "output = '../out'",
        "corpus = 'link/new'",
        "summary = '.git/hooks/a'",
    ];
    for line in paths.map(String::from).into_iter().chain([
        format!("setup = '{keys}/secret'"),
        "dictionaries = 'link@1'".into(),
    ]) {
        dir.write("pixelfuzz.toml", format!("target = ['./shell']\n{line}"));
        dir.run("", &[])
            .errs(&["pixelfuzz.toml:2: ", "leads out of the project"]);
    }
    for target in [
        format!("'./shell', 'ls', '--in={keys}'"),
        "'./shell', 'link'".into(),
        "'./prying'".into(),
    ] {
        dir.write("pixelfuzz.toml", format!("target = [{target}]"));
        dir.run("-E 1", &[]).errs(&[&format!("--expose {keys}")]);
    }

    // A finding's folder in the suite cannot bring a home along either.
    dir.write(
        "pixelfuzz.toml",
        format!("target = [{:?}, 'cat ~/secret link/secret']", *SHELL),
    );
    let stored = include_str!("../data/campaign/findings/30a074062b083382/finding.json");
    let mut finding: serde_json::Value = serde_json::from_str(stored).unwrap();
    finding["run"]["home"] = keys.clone().into();
    dir.write("tests/gui/a/finding.json", finding.to_string());
    dir.script("tests/gui/a/minimized.pf", "click 5 5");
    let seen = |flags: &str| {
        dir.ok(&format!("replay --json {flags}"), &[])
            .stdout
            .matches("my own words")
            .count()
    };
    assert_eq!([seen(""), seen(&format!("--expose {keys}"))], [0, 1]);
}
