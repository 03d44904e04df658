//! Loads action sets from files and checks their samples and errors.

use super::*;

/// Writes the files to a folder, and loads the first as an action set.
fn load(files: &[(impl AsRef<Path>, impl AsRef<[u8]>)]) -> Result<ActionSet> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    ActionSet::load(&folder.path().join(&files[0].0))
}

/// Loads the set `a`, which may include the file `b`.
fn load_pair(a: &str, b: &str) -> Result<ActionSet> {
    load(&[("a", a), ("b", b)])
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
    let loaded = load_pair(&set("", inside), "").unwrap();
    assert_eq!(samples(&loaded, 1), [expected]);
}

#[test]
fn orders_shuffle_and_pick_through_includes() {
    let outer = set(r#"order="RANDOM""#, &(click("A") + r#"<file name="b"/>"#));
    let inner = set(r#"order="ONE" times="2""#, &(click("B") + &click("C")));
    let mut all = samples(&load_pair(&outer, &inner).unwrap(), 200);
    for line in &mut all {
        line.retain(char::is_uppercase);
    }
    all.sort();
    all.dedup();
    assert_eq!(all.join(" "), "ABB ABC ACB ACC BBA BCA CBA CCA");
}

#[test]
fn chances_hold_and_values_share_the_rest() {
    let outer = set(
        "",
        r#"<action chance="1" operation="back"/><action chance="0.5" operation="insert" id="A"><file name="b"/></action>"#,
    );
    let values =
        r#"<inputs><input chance="0.8">x</input><input>y</input><input>z</input></inputs>"#;
    let all = samples(&load_pair(&outer, values).unwrap(), 4000);
    for (text, expected) in [("\"x\"", 1600), ("\"y\"", 200), ("\"z\"", 200)] {
        let count = all.iter().filter(|line| line.contains(text)).count();
        let tolerance = 50 + expected / 20;
        assert!(count.abs_diff(expected) < tolerance, "{text}: {count}");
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
    let refuses = |inside: &str, other: &str, expected: &str| {
        let error = load_pair(&set("", inside), other).err().unwrap();
        assert!(error.cause.contains(expected), "{error}");
        assert!(error.cure.is_some(), "{error}");
    };
    refuses(
        r#"<file name="c"/>"#,
        "",
        "a:2: cannot read c: there is no such file",
    );
    let too_likely = r#"<inputs><input chance="0.8"/><input chance="0.8"/></inputs>"#;
    refuses(insert, too_likely, "b:1: the chances add up to 1.6");
    refuses(insert, "<inputs/>", "b:1: no <input> has a chance");
    refuses(include, "<inputs/>", "b:1: expected <actionset>");
    refuses(include, &back, "a includes itself");
    refuses(include, &repeated, "more than 100000 actions");
    let deep = "<actionset>".repeat(100_000);
    refuses(include, &deep, "b: its elements are nested");
    refuses(include, "<actionset>&</actionset>", "b: malformed entity");
    let too_often = r#"<actionset times="1001"/>"#;
    refuses(too_often, "", "invalid `times` value `1001`");
    for (attributes, expected) in [
        (
            "chance='1' operation='paint'",
            "a:2: unknown operation `paint`",
        ),
        ("chance='NaN' operation='back'", "invalid chance `NaN`"),
        ("chanse='1' operation='back'", "no attribute `chanse`"),
        ("chance='1' operation='click'", "`click` has no id"),
        ("operation='back'", "never does anything"),
    ] {
        refuses(&format!("<action {attributes}/>"), "", expected);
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
        assert!(load(&files).err().unwrap().cause.contains(expected));
    }
}
