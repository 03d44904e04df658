//! Loads action sets from files and checks their samples and errors.

use super::*;

/// Writes the files to a folder, and loads the first as an action set.
fn load(files: &[(&str, &[u8])]) -> Result<ActionSet> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    ActionSet::load(&folder.path().join(files[0].0))
}

/// Returns `count` samples, each written as one line.
fn samples(set: &ActionSet, count: usize) -> Vec<String> {
    let rng = &mut Rng::new(1);
    let mut sample = || -> Vec<_> { set.generate(rng).iter().map(Action::to_string).collect() };
    (0..count).map(|_| sample().join("; ")).collect()
}

fn set(attributes: &str, inside: &str) -> String {
    format!("<actionset {attributes}>\n{inside}</actionset>")
}

fn click(id: &str) -> String {
    format!(r#"<action chance="1" operation="click" id="{id}"/>"#)
}

#[test]
fn each_operation_becomes_its_actions() {
    let inside = r#"<action chance="1" operation="insertEnter" id="app:id/to"> a&lt;<!-- c --><![CDATA[&]]></action>
        <action chance="1" operation="insert" id="To"/>
        <action chance="1" operation="tryClickElseBack" id="Send"/>
        <action chance="1" operation="clickSpecific" id="5, 7" times="2"/>
        <action chance="1" operation="getClassName" id="Send"/>
        <action operation="click" id="Never"/>
        <action chance="1" operation="back"/>"#;
    let expected = r#"click "app:id/to"; erase; type " a<&"; key Return; click "To"; erase; try-click "Send"; click 5 7 in screen; click 5 7 in screen; back"#;
    assert_eq!(
        samples(&load(&[("a", set("", inside).as_bytes())]).unwrap(), 1),
        [expected]
    );
}

#[test]
fn orders_shuffle_and_pick_through_includes() {
    let outer = set(
        r#"order="RANDOM""#,
        &format!(r#"{}<file name="b"/>"#, click("A")),
    );
    let inner = set(r#"order="ONE" times="2""#, &(click("B") + &click("C")));
    let all = samples(
        &load(&[("a", outer.as_bytes()), ("b", inner.as_bytes())]).unwrap(),
        200,
    );
    let kinds: std::collections::BTreeSet<_> = all
        .iter()
        .map(|line| line.replace(|one: char| !one.is_uppercase(), ""))
        .collect();
    assert_eq!(
        Vec::from_iter(kinds),
        ["ABB", "ABC", "ACB", "ACC", "BBA", "BCA", "CBA", "CCA"]
    );
}

#[test]
fn chances_hold_and_values_share_the_rest() {
    let outer = set(
        "",
        r#"<action chance="1" operation="back"/><action chance="0.5" operation="insert" id="A"><file name="b"/></action>"#,
    );
    let values =
        br#"<inputs><input chance="0.8">x</input><input>y</input><input>z</input></inputs>"#;
    let all = samples(
        &load(&[("a", outer.as_bytes()), ("b", values)]).unwrap(),
        4000,
    );
    for (text, expected) in [("\"x\"", 1600), ("\"y\"", 200), ("\"z\"", 200)] {
        let count = all.iter().filter(|line| line.contains(text)).count();
        assert!(
            count.abs_diff(expected) < 50 + expected / 20,
            "{text}: {count}"
        );
    }
}

#[test]
fn a_file_must_be_utf_8_or_have_a_byte_order_mark() {
    let text = set("", &click("é")).replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let declared = format!("\n<?xml version='1.0' encoding='ISO-8859-1'?>{text}");
    for bytes in [marked.as_bytes(), &wide, declared.as_bytes()] {
        assert_eq!(samples(&load(&[("a", bytes)]).unwrap(), 1), ["click \"é\""]);
    }
    let latin: Vec<_> = declared.chars().flat_map(u8::try_from).collect();
    let error = load(&[("a", &latin)]).err().unwrap();
    assert!(error.cause.contains("a:3: the text is not valid UTF-8"));
}

#[test]
fn a_broken_set_is_refused_with_its_file_and_cause() {
    let insert = r#"<action chance="1" operation="insert" id="A"><file name="b"/></action>"#;
    let (include, back) = (r#"<file name="b"/>"#, set("", r#"<file name="a"/>"#));
    let repeated = set(r#"times="1000""#, &set(r#"times="1000""#, ""));
    for (inside, other, expected) in [
        (
            r#"<file name="c"/>"#,
            "",
            "a:2: cannot read c: there is no such file",
        ),
        (
            insert,
            r#"<inputs><input chance="0.8"/><input chance="0.8"/></inputs>"#,
            "b:1: the chances add up to 1.6",
        ),
        (insert, "<inputs/>", "b:1: no <input> has a chance"),
        (include, "<inputs/>", "b:1: expected <actionset>"),
        (include, &back, "a includes itself"),
        (include, &repeated, "more than 100000 actions"),
        (
            include,
            &"<actionset>".repeat(100_000),
            "b: its elements are nested",
        ),
        (include, "<actionset>&</actionset>", "b: malformed entity"),
        (
            r#"<action chance="1" operation="paint"/>"#,
            "",
            "a:2: unknown operation `paint`",
        ),
        (
            r#"<action chance="NaN" operation="back"/>"#,
            "",
            "invalid chance `NaN`",
        ),
        (
            r#"<action chanse="1" operation="back"/>"#,
            "",
            "no attribute `chanse`",
        ),
        (
            r#"<action chance="1" operation="click"/>"#,
            "",
            "`click` has no id",
        ),
        (r#"<action operation="back"/>"#, "", "never does anything"),
        (
            r#"<actionset times="1001"/>"#,
            "",
            "invalid `times` value `1001`",
        ),
    ] {
        let error = load(&[("a", set("", inside).as_bytes()), ("b", other.as_bytes())])
            .err()
            .unwrap();
        assert!(
            error.cause.contains(expected) && error.cure.is_some(),
            "{error}"
        );
    }
}

#[test]
fn includes_are_limited_in_depth_and_in_number() {
    for (levels, width, expected) in [
        (20, 1, "more than 16 deep"),
        (12, 9, "more than 10000 files"),
    ] {
        let file = |level: usize| {
            let include = format!(r#"<file name="{}"/>"#, level + 1);
            let inside = include.repeat(width * usize::from(level < levels));
            (level.to_string(), set("", &inside))
        };
        let files: Vec<_> = (0..=levels).map(file).collect();
        let files: Vec<_> = files
            .iter()
            .map(|(name, text)| (name.as_str(), text.as_bytes()))
            .collect();
        assert!(load(&files).err().unwrap().cause.contains(expected));
    }
}
