//! A document and the actions on it, as one test case.

use crate::fixtures::VIEWER;
use crate::support::Desk;

#[test]
fn a_bug_that_needs_both_is_found_and_saved_with_both() {
    let desk = Desk::new();
    desk.write("in/page.doc", "a narrow page");
    desk.write("words", "\"wide\"");
    desk.run(
        "-i in -o out -g -s 1 -x words -E 5000 --until-crash",
        &[&VIEWER, "@@"],
    )
    .with_status(0);
    let finding = desk.only_finding();
    let script = desk.read(&format!("{finding}/minimized.pf"));
    let lines: Vec<_> = script.lines().collect();
    assert_eq!(
        lines[..3],
        ["pixelfuzz 1", "document \"document.doc\"", "data \"wide\""]
    );
    assert_eq!(lines.len(), 4, "{script}");
    assert_eq!(
        desk.read(&format!("{finding}/document/document.doc")),
        "wide"
    );
    crate::findings::script_reproduces(&desk, &finding, &[&VIEWER]);
    desk.run("replay out/default/crashes", &[]).with_status(1);
    desk.run("replay out/default/queue", &[]).with_status(0);
}

#[test]
fn a_document_that_crashes_as_it_opens_is_a_finding() {
    let desk = Desk::new();
    desk.write("in/a.doc", "fine");
    desk.write("in/b.doc", "some poison in it");
    desk.run("-i in -o out -g -E 3 --fail-on-finding", &[&VIEWER, "@@"])
        .with_status(1);
    let script = desk.read(&format!("{}/minimized.pf", desk.only_finding()));
    assert_eq!(
        script,
        "pixelfuzz 1\ndocument \"document.doc\"\ndata \"poison\"\n"
    );
}

#[test]
fn a_missing_document_or_place_for_it_is_explained() {
    let desk = Desk::new();
    desk.run("-o out -g", &[&VIEWER, "@@"])
        .with_status(2)
        .says(&["no seed has one", "-i"]);
    desk.write("case.pf", "pixelfuzz 1\ndocument \"a.doc\"\n");
    desk.run("replay case.pf", &[&VIEWER])
        .with_status(2)
        .says(&["has a document in it", "@@"]);
}
