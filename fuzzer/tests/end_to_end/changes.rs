//! Aiming at a change, and the results for its review.

use serde_json::{Value, json};

use crate::findings::{campaign, findings, only_finding};
use crate::fixtures::DEEP;
use crate::support::{TestDir, pick, pick_each};
use crate::tally::{self, EXPORT, NEW_BUG, PRINT, SHOWS_NEW_BUG};

/// The results in a SARIF file, which must fit the schema.
#[track_caller]
fn sarif_results(dir: &TestDir, name: &str) -> Vec<Value> {
    let target = concat!(env!("CARGO_MANIFEST_DIR"), "/../target");
    let (checker, schema) = (
        format!("{target}/python/bin/check-jsonschema"),
        format!("{target}/sarif-schema.json"),
    );
    dir.tool(&[
        &checker,
        "--regex-variant=python",
        "--schemafile",
        &schema,
        name,
    ])
    .with_status(0);
    dir.read_json(name)["runs"][0]["results"]
        .as_array()
        .unwrap()
        .clone()
}

fn place_of(result: &Value) -> Value {
    let place = &result["locations"][0]["physicalLocation"];
    json!([
        place["artifactLocation"]["uri"],
        place["region"]["startLine"]
    ])
}

#[test]
fn a_review_sees_which_lines_ran_and_which_findings_are_new() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    dir.install(dir.path("tally"), "base");
    tally::change(
        &dir,
        &format!("{NEW_BUG}; s/archived/stored/; 1s/$/ A comment./"),
    );
    let flags =
        "--diff HEAD --base ./base --fail-on high --sarif results/a.sarif --summary results/a.md";
    campaign(&dir, &[PRINT, SHOWS_NEW_BUG], flags, &["./tally"])
        .with_status(1)
        .prints(&[
            "Of 2 changed lines with code, 1 ran.\n  src/tally.c: 16 ran; 20 did not run",
            "[high, new] crash (SIGFPE)",
            "[high, in the base too] crash (SIGSEGV)",
        ]);
    let all = findings(&dir);
    assert_eq!(
        pick_each(&all, &["kind", "new"]),
        json!([["SIGFPE", true], ["SIGSEGV", false]])
    );
    let line = "int share = 60 / (tally - 2);";
    assert_eq!(
        pick(&all[0]["stack"][0], &["path", "code"]),
        json!(["src/tally.c", line])
    );

    let results = sarif_results(&dir, "results/a.sarif");
    assert_eq!(
        pick_each(&results, &["ruleId", "baselineState"]),
        json!([["SIGFPE", "new"], ["SIGSEGV", "unchanged"]])
    );
    assert_eq!(place_of(&results[0]), json!(["src/tally.c", 16]));
    let (summary, page) = (
        dir.read("results/a.md"),
        dir.read("out/default/report.html"),
    );
    for text in [&summary, &page] {
        let parts = [
            "1 new finding: 1 high. 1 finding is known.",
            line,
            "16 ran; 20 did not run",
        ];
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
    let file = &dir.read_json("out/default/coverage.json")["files"][0];
    let functions = file["functions"].as_array().unwrap();
    let unreached = functions.iter().filter(|one| one["blocks"]["reached"] == 0);
    assert_eq!(
        (&file["path"], unreached.map(|one| &one["name"]).collect()),
        (&json!("src/tally.c"), vec![&json!("archive")])
    );

    dir.run("replay out --sarif b.sarif", &[]).with_status(1);
    assert_eq!(sarif_results(&dir, "b.sarif").len(), 2);
    dir.run("report out --sarif src/tally.c", &[])
        .errs(&["holds something else"]);
    std::fs::remove_dir_all(dir.path(&crate::findings::folder(&all[0]))).unwrap();
    dir.ok("report out --fail-on low --sarif b.sarif", &[]);
    assert_eq!(sarif_results(&dir, "b.sarif").len(), 1);
}

#[test]
fn the_search_repeats_what_runs_the_change_until_its_bug_shows() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    // Only the fortieth export in one process fails.
    tally::change(
        &dir,
        "s/= .nothing/= 0/; s/int share = 60 . (tally + 1)/static int calls, share; share = 60 \\/ (++calls - 40)/",
    );
    dir.shell("git diff -U0 | sed 's/$/\\r/' > windows.patch");
    dir.script("in/export.pf", EXPORT);
    dir.ok(
        "-i in -o out -g -s 1 -E 40 --diff windows.patch --until-crash --without solving",
        &["./tally"],
    );
    assert_eq!(only_finding(&dir)["kind"], "SIGFPE");
}

#[test]
fn a_change_that_cannot_be_located_is_refused_before_the_search() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    dir.write("notes.txt", "no patch\n");
    for (flags, target, cause) in [
        ("--diff nowhere", "./tally", "git says"),
        ("--diff=--output=x", "./tally", "git says"),
        ("--diff notes.txt", "./tally", "git diff"),
        ("--diff HEAD -n", "./tally", "uses breakpoints"),
        ("--diff HEAD", &DEEP, "needs debug information"),
        ("--base ./missing", "./tally", "--base: "),
    ] {
        dir.run(&format!("-o out -g -E 1 {flags}"), &[target])
            .errs(&[cause]);
    }
    assert_eq!(dir.list(""), [".git", "notes.txt", "src", "tally"]);
}

#[test]
fn one_report_covers_several_campaigns_and_fails_by_severity() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    tally::change(
        &dir,
        r#"s/printf("exported %d.n", share)/g_critical("share %d", share)/"#,
    );
    dir.script("one/a.pf", EXPORT);
    dir.script("two/a.pf", &format!("{EXPORT}; {PRINT}"));
    dir.ok(
        "-i one -o out -g -E 2 -M first --fail-on medium",
        &["./tally"],
    );
    dir.run("report out --fail-on low", &[]).with_status(1);
    dir.ok("-i two -o out -g -E 2 -S second", &["./tally"]);
    dir.run("report out --fail-on high", &[]).with_status(1);
    let page = dir.read("out/report.html");
    assert!(
        page.matches("<article").count() == 2 && page.contains("1 high, 1 low"),
        "{page}"
    );
    dir.run("report out/first out/second", &[])
        .errs(&["-o FILE"]);
}
