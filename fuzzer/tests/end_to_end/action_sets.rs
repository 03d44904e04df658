//! Action sets, as a source of test cases on the desktop.

use crate::findings::findings;
use crate::fixtures::NOTES;
use crate::support::TestDir;

fn dir() -> TestDir {
    let dir = TestDir::new();
    dir.write(
        "sets/all.xml",
        r#"<actionset order="RANDOM">
          <action chance="0.5" operation="tryClickElseBack" id="Missing"/>
          <file name="strict.xml"/>
        </actionset>"#,
    );
    dir.write(
        "sets/strict.xml",
        r#"<actionset>
          <action chance="1" operation="click" id="Options"/>
          <action chance="0.5" operation="clickText" id="Strict"/>
          <action chance="1" operation="click" id="Apply"/>
        </actionset>"#,
    );
    dir
}

#[test]
fn a_seed_gives_the_same_scripts_and_none_is_overwritten() {
    let dir = dir();
    let generate = |folder| {
        dir.run(
            &format!("generate sets/all.xml -s 1 -E 20 -o {folder}"),
            &[],
        )
    };
    let scripts = |folder| -> Vec<_> {
        generate(folder).with_status(0);
        let names = dir.list(folder).into_iter();
        names
            .map(|name| dir.read(&format!("{folder}/{name}")))
            .collect()
    };
    let all = scripts("a");
    assert!(all.len() == 20 && all.iter().any(|script| *script != all[0]));
    assert_eq!(all, scripts("b"));
    generate("a").errs(&["cannot write", "new folder"]);
}

#[test]
fn a_campaign_of_nothing_else_finds_the_bug_that_the_set_leads_to() {
    let dir = dir();
    let flags = "-o out -g -s 1 -E 30 --mutate random --action-set sets/all.xml";
    dir.ok(flags, &[&NOTES, "poison"]);
    let all = findings(&dir);
    assert!(
        all.len() == 1 && all[0]["kind"] == "SIGABRT" && all[0]["actions"] == 3,
        "{all:#?}"
    );
}
