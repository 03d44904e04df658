//! Action sets, as a source of test cases on the desktop.

use crate::findings::findings;
use crate::fixtures::NOTES;
use crate::support::Desk;

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write(
        "sets/all.xml",
        r#"<actionset order="RANDOM">
          <action chance="0.5" operation="tryClickElseBack" id="Missing"/>
          <file name="strict.xml"/>
        </actionset>"#,
    );
    desk.write(
        "sets/strict.xml",
        r#"<actionset>
          <action chance="1" operation="click" id="Options"/>
          <action chance="0.5" operation="clickText" id="Strict"/>
          <action chance="1" operation="click" id="Apply"/>
        </actionset>"#,
    );
    desk
}

#[test]
fn a_seed_gives_the_same_scripts_and_none_is_overwritten() {
    let desk = desk();
    let generate = |folder| {
        desk.run(
            &format!("generate sets/all.xml -s 1 -E 20 -o {folder}"),
            &[],
        )
    };
    let scripts = |folder| -> Vec<_> {
        generate(folder).with_status(0);
        let names = desk.list(folder).into_iter();
        names
            .map(|name| desk.read(&format!("{folder}/{name}")))
            .collect()
    };
    let all = scripts("a");
    assert!(all.len() == 20 && all.iter().any(|script| *script != all[0]));
    assert_eq!(all, scripts("b"));
    generate("a")
        .with_status(2)
        .says(&["cannot write", "new folder"]);
}

#[test]
fn a_campaign_of_nothing_else_finds_the_bug_that_the_set_leads_to() {
    let desk = desk();
    let flags = "-o out -g -s 1 -E 30 --mutate random --action-set sets/all.xml";
    desk.run(flags, &[&NOTES, "poison"]).with_status(0);
    let all = findings(&desk);
    assert!(
        all.len() == 1 && all[0]["kind"] == "SIGABRT" && all[0]["actions"] == 3,
        "{all:#?}"
    );
}
