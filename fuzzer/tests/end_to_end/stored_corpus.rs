//! Entries that carry over from one campaign to the next.

use crate::findings::{campaign, only_finding};
use crate::fixtures::FAILURES;
use crate::support::TestDir;
use crate::tally::{self, NEW_BUG, SHOWS_NEW_BUG};

#[test]
fn a_corpus_stays_small_and_survives_a_build_with_other_names() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    tally::change(&dir, "s/= .nothing/= 0/");
    campaign(
        &dir,
        &[SHOWS_NEW_BUG, r#"click "Count""#],
        "--corpus corpus",
        &["./tally"],
    )
    .with_status(0);
    let names = dir.list("corpus");
    assert!(
        names.len() == 2 && names[0].len() == 19 && names[1] == "pixelfuzz-corpus.json",
        "{names:?}"
    );
    std::fs::remove_dir_all(dir.path("out")).unwrap();

    tally::change(
        &dir,
        &format!(
            r#"{NEW_BUG}; s/"Count"/"Count Up"/; s/"Export"/"Export All…"/; s/"File"/"Tally"/"#
        ),
    );
    dir.ok(
        "-o out -g -s 1 -E 4 --corpus corpus --without solving,trimming",
        &["./tally"],
    )
    .prints(&["Ran 1 of 1 stored entry"]);
    let finding = only_finding(&dir);
    assert_eq!(
        finding["steps"][2]["action"],
        r#"menu "Tally" "Export All…""#
    );
}

#[test]
fn the_search_begins_at_once_beside_a_long_queue_whose_best_entries_go_first() {
    let dir = TestDir::new();
    tally::check_out(&dir);
    tally::change(&dir, &format!("{NEW_BUG}; s/= .nothing/= 0/"));
    for id in 0..200 {
        dir.script(
            &format!("queue/id:{id:06},src:000000,op:walk"),
            &format!("wait {id}; key Tab"),
        );
    }
    dir.script("queue/id:000200,src:000000,op:walk,+cov", SHOWS_NEW_BUG);
    // A search that aims at widgets would find this bug by itself.
    dir.ok(
        "-i queue -o out -g -s 1 -E 8 --without solving,widgets",
        &["./tally"],
    )
    .prints(&["of 201 stored entries"]);
    assert!(
        dir.list("out/default/crashes")
            .iter()
            .any(|name| name.contains("sync:corpus"))
    );
    assert!(
        dir.numbered_queue()
            .iter()
            .any(|name| name.contains(",op:"))
    );
}

#[test]
fn a_password_stays_out_of_the_corpus() {
    let dir = TestDir::new();
    let seeds = [
        r#"click "Password"; type "pw"; click "enter""#,
        r#"click "Password"; type $WORD; key Tab"#,
    ];
    for (seed, flags) in seeds.into_iter().zip(["-o one", "-o two"]) {
        dir.script("in/a.pf", seed);
        let flags = format!("-i in {flags} -g -E 2 --corpus corpus");
        let ended = dir
            .run_with(&[("WORD", "open sesame")], &flags, &[&FAILURES])
            .with_status(0);
        assert_eq!(
            ended.stderr.contains("may hold a password"),
            seed.contains("pw"),
            "{ended:?}"
        );
    }
    dir.tool(&["grep", "-r", "-e", "sesame", "-e", "\"pw\"", "corpus"])
        .with_status(1);
}
