//! The script format.

use pixelfuzz_case::{
    Action, Anchor, Assertion, Button, Chord, Comparison, Condition, Coordinate, Direction, Law,
    Modifier, Name, Place, Point, Predicate, Subject, TestCase, Value,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const EVERY_VERB: &str = r#"pixelfuzz 1
click 176 155
double-click 42.5% 80%
right-click 42.5%-10 42.5%+13 in first
middle-click -3 100%-0.5 in popup
click "Equals"
right-click "a \"b\" # c" 2
move 0 0
drag 1 2 to 3% 4% in first
scroll left 3 at 50% 50%
scroll up 1 at "list"
key ctrl+shift+i
type "cos 90° # \"\\\n\u{202e}"
wait 500
resize 640 480
close
expect "Result" 2 contains "4"
menu "File" "Open Recent" 2 "a.txt"
set "Width" 2 "10"
choose "Units" "mm" 2
press 10 20%
release "canvas"
"#;

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Result<TestCase, String> {
    TestCase::decode(name.as_ref(), bytes.into()).map_err(|error| error.to_string())
}

fn point() -> impl Strategy<Value = Point> {
    let coordinate = || {
        let shapes = prop_oneof![
            r"-?[0-9]{1,4}(\.[0-9]{1,25})?",
            r"[0-9]{1,2}(\.[0-9]{1,12})?%([+-][0-9]{1,3}(\.[0-9]{1,12})?)?"
        ];
        shapes.prop_map(|text| text.parse::<Coordinate>().unwrap())
    };
    (coordinate(), coordinate()).prop_map(|(x, y)| Point { x, y })
}

fn action() -> impl Strategy<Value = Action> {
    let part = single_action().prop_filter("fits a burst", Action::fits_burst);
    prop_oneof![
        8 => single_action(),
        1 => prop::collection::vec(part, 1..4).prop_map(Action::Burst),
    ]
}

fn single_action() -> impl Strategy<Value = Action> {
    let anchor =
        || prop::sample::select(&[Anchor::Active, Anchor::First, Anchor::Popup, Anchor::Screen]);
    let place = || {
        prop_oneof![
            (point(), anchor()).prop_map(|(point, anchor)| Place::Point(point, anchor)),
            name().prop_map(Place::Widget),
        ]
    };
    let button = prop::sample::select(&[Button::Left, Button::Middle, Button::Right]);
    let direction = prop::sample::select(&Direction::ALL).prop_map(|(direction, _)| direction);
    let keysym = prop_oneof![1..0x100_u32, 0xfe00..0x1_0000_u32, 1..0x2000_0000_u32];
    let modifiers = prop::sample::subsequence(&Modifier::ALL, 0..=4);
    prop_oneof![
        (button, place()).prop_map(|(button, at)| Action::Click(button, at)),
        place().prop_map(Action::DoubleClick),
        place().prop_map(Action::Move),
        (point(), point(), anchor()).prop_map(|(from, to, anchor)| Action::Drag(from, to, anchor)),
        (direction, 1..=u8::MAX, place())
            .prop_map(|(way, notches, at)| Action::Scroll(way, notches, at)),
        (keysym, modifiers).prop_map(|(keysym, held)| Action::Key(
            held.into_iter()
                .fold(Chord::of_keysym(keysym), Chord::toggled)
        )),
        prop::collection::vec(any::<char>(), 0..8)
            .prop_map(|text| Action::Type(text.into_iter().collect())),
        (0..=Action::LONGEST_WAIT).prop_map(Action::Wait),
        (1..=32767_u16, 1..=32767_u16).prop_map(|(width, height)| Action::Resize(width, height)),
        prop::sample::select(vec![
            Action::Close,
            Action::Erase,
            Action::Back,
            Action::Restart,
            Action::Home,
            Action::Kill
        ]),
        "[a-z]{1,5}\\.[A-Z_.]{1,8}".prop_map(Action::Revoke),
        "[a-z]{1,5}:\\PC{0,8}".prop_map(Action::OpenLink),
        place().prop_map(Action::LongPress),
        name().prop_map(Action::TryClick),
        prop::collection::vec(name(), 1..=Action::LONGEST_PATH).prop_map(Action::Menu),
        (name(), "\\PC{0,8}")
            .prop_map(|(field, text)| Action::Set(field, Action::Type(text).into())),
        (name(), name()).prop_map(|(list, entry)| Action::Choose(list, entry)),
        place().prop_map(Action::Press),
        place().prop_map(Action::Release),
        ("[a-zé\"][ a-z.]{0,8}", any::<Option<Vec<u8>>>())
            .prop_map(|(name, bytes)| Action::PickFile(name, bytes)),
        any::<Vec<u8>>().prop_map(Action::Clipboard),
        prop::sample::subsequence(&Modifier::ALL, 1..=4).prop_map(Action::Hold),
        (0..4_u8).prop_map(Action::Rotate),
        Action::SCALES.prop_map(Action::Scale),
        Just(Action::Unplug),
        Just(Action::Dismiss),
        assertion().prop_map(Action::Expect),
    ]
}

fn name() -> impl Strategy<Value = Name> {
    (any::<String>(), 1..=u16::MAX).prop_map(|(text, number)| Name { text, number })
}

fn assertion() -> impl Strategy<Value = Assertion> {
    let remembered = || "[a-zé_]{1,5}".prop_map(Value::Remembered);
    let text = || prop_oneof![any::<String>().prop_map(Value::Given), remembered()];
    let number = prop_oneof!["-?[0-9]{1,3}(\\.5)?".prop_map(Value::Given), remembered()];
    let subject = || {
        prop_oneof![
            name().prop_map(Subject::Widget),
            name().prop_map(Subject::Content),
            "[a-z\"]{1,5}".prop_map(Subject::File),
            "[a-z]{1,5}".prop_map(Subject::Document)
        ]
    };
    let of_any = prop_oneof![
        text().prop_map(Predicate::Is),
        text().prop_map(Predicate::Contains),
        "[a-z^$]{0,5}".prop_map(Predicate::Matches),
        Just(Predicate::Absent),
    ];
    let comparison = (prop::sample::select(&Comparison::ALL), number)
        .prop_map(|((sign, ..), number)| Predicate::Compares(sign, number));
    let parts = prop_oneof![
        (subject(), any::<bool>(), of_any),
        (subject(), Just(false), comparison),
        (
            name().prop_map(Subject::Widget),
            any::<bool>(),
            Just(Predicate::Checked)
        ),
        (
            prop::collection::vec(name(), 1..4).prop_map(Subject::Command),
            any::<bool>(),
            Just(Predicate::Enabled)
        ),
    ];
    let line = |((subject, is_negated, predicate), is_assumed): (_, bool)| {
        let condition = Condition {
            subject,
            is_negated,
            predicate,
        };
        if is_assumed {
            Assertion::Assume(condition)
        } else {
            Assertion::Expect(condition)
        }
    };
    prop_oneof![
        4 => (parts, any::<bool>()).prop_map(line),
        1 => (subject(), "[a-z]{1,5}").prop_map(|(subject, name)| Assertion::Remember(subject, name)),
        1 => (prop::sample::select(&Law::ALL), any::<String>()).prop_map(|((law, _), name)| Assertion::Check(law, name)),
        1 => Just(Assertion::No(Law::ClippedText)),
    ]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_printed_reads_back(actions in prop::collection::vec(action(), 0..12)) {
        let case = TestCase::of_actions(actions);
        prop_assert_eq!(read("case", case.to_string()), Ok(case));
    }

    #[test]
    fn a_raw_file_and_its_script_are_the_same_actions(bytes: Vec<u8>) {
        let case = TestCase::of_raw(bytes);
        prop_assert_eq!(read("case", case.to_string()).map(|read| read.actions), Ok(case.actions));
    }

    #[test]
    fn damage_is_read_or_placed_on_a_line(place in 12..EVERY_VERB.len(), damage: Vec<u8>) {
        let mut bytes = EVERY_VERB.as_bytes().to_vec();
        bytes.splice(place..=place, damage);
        match TestCase::decode("case".as_ref(), bytes) {
            Ok(case) => prop_assert!(case.raw.is_none()),
            Err(error) => prop_assert!(error.line > 1),
        }
    }
}

#[test]
fn the_canonical_form_of_version_1_is_stable() {
    assert_eq!(read("case", EVERY_VERB).unwrap().to_string(), EVERY_VERB);
}

#[test]
fn an_editor_changes_nothing() {
    let utf16 = |order: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let windows = format!("\u{feff}{}", EVERY_VERB.replace('\n', "\r\n"));
    let variants = [
        windows.clone().into_bytes(),
        utf16(u16::to_le_bytes, &windows),
        utf16(u16::to_be_bytes, &windows),
        EVERY_VERB.replace('\n', "\r").into_bytes(),
        EVERY_VERB
            .replace('\n', " # note\n\n\t")
            .replace("click ", "CLICK\t")
            .into_bytes(),
        [b"# a note\n\n", EVERY_VERB.trim_end().as_bytes()].concat(),
    ];
    for (index, variant) in variants.into_iter().enumerate() {
        assert_eq!(
            read("case", variant),
            read("case", EVERY_VERB),
            "variant {index}"
        );
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, expected) in [
        ("pixelfuzz 1\n\nclik 1 2", "3: `clik` is not an action"),
        ("pixelfuzz 1\nclick 1", "2: a point needs two coordinates"),
        ("pixelfuzz 1\nclick 1 2 3", "2: `3` is one word too many"),
        (
            "pixelfuzz 1\ntype \"open",
            "2: the text has no closing quote",
        ),
        (
            "pixelfuzz 1\ntype “curly”",
            "2: the text must stand in straight double quotes",
        ),
        (
            "pixelfuzz 1\nkey ctrl+Retrun",
            "2: `ctrl+Retrun` names no key",
        ),
        (
            "pixelfuzz 1\nwait -1",
            "2: `-1` is not a number of milliseconds",
        ),
        (
            "pixelfuzz 2\nteleport",
            "1: the script has version 2 and needs a newer pixelfuzz",
        ),
    ] {
        let error = read("case", text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert!(
        read("case", *b"pixelfuzz 1\ntype \"\xe9\"")
            .unwrap_err()
            .starts_with("2: the text is not valid UTF-8; save the file as UTF-8")
    );
}

#[test]
fn a_script_without_its_header_is_not_hashed() {
    for (name, text) in [
        ("case.pf", "anything"),
        ("case.PF", ""),
        ("case", "# a\nclick 1 2\nkey oops"),
    ] {
        assert!(
            read(name, text)
                .unwrap_err()
                .contains("must begin with the line `pixelfuzz 1`")
        );
    }
}

#[test]
fn other_files_are_raw() {
    for (name, text) in [
        ("case.raw", EVERY_VERB),
        ("seed", ""),
        ("seed", "click here to win"),
        ("seed", "pixelfuzz is a fuzzer"),
    ] {
        assert_eq!(read(name, text), Ok(TestCase::of_raw(text.into())));
    }
}
