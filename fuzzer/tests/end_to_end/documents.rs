//! A document and the actions on it, as one test case.

use crate::fixtures::VIEWER;
use crate::support::TestDir;

#[test]
fn a_bug_that_needs_both_is_found_and_saved_with_both() {
    let dir = TestDir::new();
    dir.write("in/page.doc", "a narrow page");
    dir.write("words", "\"wide\"");
    dir.run(
        "-i in -o out -g -s 1 -x words -E 5000 --until-crash",
        &[&VIEWER, "@@"],
    )
    .with_status(0);
    let finding = dir.only_finding();
    let script = dir.read(&format!("{finding}/minimized.pf"));
    let lines: Vec<_> = script.lines().collect();
    assert_eq!(
        lines[..3],
        ["pixelfuzz 1", "document \"document.doc\"", "data \"wide\""]
    );
    assert_eq!(lines.len(), 4, "{script}");
    assert_eq!(
        dir.read(&format!("{finding}/document/document.doc")),
        "wide"
    );
    crate::findings::script_reproduces(&dir, &finding, &[&VIEWER]);
    dir.run("replay out/default/crashes", &[]).with_status(1);
    dir.run("replay out/default/queue", &[]).with_status(0);
}

#[test]
fn a_document_that_crashes_as_it_opens_is_a_finding() {
    let dir = TestDir::new();
    dir.write("in/a.doc", "fine");
    dir.write("in/b.doc", "some poison in it");
    dir.run("-i in -o out -g -E 3 --fail-on-finding", &[&VIEWER, "@@"])
        .with_status(1);
    let script = dir.read(&format!("{}/minimized.pf", dir.only_finding()));
    assert_eq!(
        script,
        "pixelfuzz 1\ndocument \"document.doc\"\ndata \"poison\"\n"
    );
}

#[test]
fn a_missing_document_or_place_for_it_is_explained() {
    let dir = TestDir::new();
    dir.run("-o out -g", &[&VIEWER, "@@"])
        .with_status(2)
        .says(&["no seed has one", "-i"]);
    dir.write("case.pf", "pixelfuzz 1\ndocument \"a.doc\"\n");
    dir.run("replay case.pf", &[&VIEWER])
        .with_status(2)
        .says(&["has a document in it", "@@"]);
}
