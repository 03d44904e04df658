//! Every parser of files, messages and output, on garbled samples. `PROPTEST_CASES` says on how many.

use std::path::Path;

use pixelfuzz_analyses::learning::{alphabet, model_file};
use pixelfuzz_analyses::matrix::parse_space;
use pixelfuzz_campaign::{Instance, Past};
use pixelfuzz_explore::action_set::ActionSet;
use pixelfuzz_explore::rng::Rng;
use pixelfuzz_explore::words::dictionary;
use pixelfuzz_harness::android::AndroidApp;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Clock, Description, Message, Outcome, RunResult};
use pixelfuzz_report as report;
use pixelfuzz_store::Folder;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::input_kind::InputKind;
use pixelfuzz_store::known::KnownList;
use pixelfuzz_store::permissions::Permissions;
use pixelfuzz_triage::Classifier;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const SCRIPT: &str = r#"pixelfuzz 1
document "a.txt"
data "é\x00\n"
click 42.5%-10 42.5%+13 in first # a comment
double-click "OK" 2
drag 10% 10% to 90 90 in popup
scroll down 3 at 50% 50%
key ctrl+shift+U20AC
type "cos 90°\u{1F600}\t"
wait 500
resize 640 480
expect "Display" contains "0"
close
burst long-press 1 2 in screen then rotate 90 then back
try-click "Send"
"#;

const ACTION_SET: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<actionset order="RANDOM" times="2"><actionset order="ONE">
<action chance="0.5" operation="insertEnter" id="app:id/to">a&lt;</action>
<action chance="1" operation="clickSpecific" id="5,7" times="3"/>
</actionset></actionset>"#;

const ANDROID_LOG: &str = "\
Process: org.app, PID: 7
java.lang.Error: a
\tat org.app.A.b(A.java:1)
Caused by: java.io.IOException
\t... 1 more
Reason: Input timed out (Waited 5004ms)
Abort message: 'bad'
backtrace:
  #00 pc 0a10  /data/base.apk!liba.so (offset 0x40) (add(int)+16) (BuildId: 77)
";

const OUTPUT: &str = "\
(a:7): Gtk-CRITICAL **: 00:00:03.100: gtk_box_pack: assertion 'n >= 0' failed
(a:7): GLib-CRITICAL **: Source ID 171 was not found in “/tmp/1”
Traceback (most recent call last):
  File \"a.py\", line 7, in divide
ZeroDivisionError: division by zero
Exception in thread \"main\" java.lang.Error
\tat a.B.c(B.java:1)
The error was 'BadWindow'.
(Details: serial 7 error_code 3 request_code 8 minor_code 0)
READ of size 1 at 0x602
SUMMARY: AddressSanitizer: double-free (/a+0x1) in free
terminate called after throwing an instance of 'std::out_of_range'
  what():  vector::at
";

const MODEL: &str = r#"{"version": 1, "partial": true, "pace_ms": 1000, "transitions": [
{"from": "s0", "word": "click \"OK\"", "output": "ok", "screen": "Main #0000abcd", "to": "s1"},
{"from": "s1", "word": "back", "output": "crash", "screen": null, "to": "s2"}]}"#;

/// The files of a campaign, in `tests/data/campaign`.
const FILES: [&str; 6] = [
    "campaign.json",
    "fuzzer_stats",
    "plot_data",
    "findings/30a074062b083382/finding.json",
    "findings/30a074062b083382/minimized.pf",
    "findings/30a074062b083382/output.txt",
];

#[rustfmt::skip]
const HAZARDS: [&[u8]; 24] = [
    b"", b"0", b"-1", b"32768", b"4294967295", b"18446744073709551615", b"1e999", b"NaN", b"null", b"[]",
    b"\"", b"\\", b"\\x", b"\\u{", b"%", b"+", b"@", b"../", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xc3\xa9", b"\xf0\x9f\x98\x80",
];

/// A change at some place: so many bytes, or else the word there, give way to others.
type Edit = (Index, Option<usize>, Vec<u8>);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let hazard = select(&HAZARDS[..]).prop_map(<[u8]>::to_vec);
    let insertion = prop_oneof![4 => hazard, 1 => prop::collection::vec(any::<u8>(), 1..3)];
    prop::collection::vec(
        (any::<Index>(), prop::option::of(0..8_usize), insertion),
        1..4,
    )
}

fn garble(sample: impl Into<Vec<u8>>, edits: Vec<Edit>) -> Vec<u8> {
    let mut bytes = sample.into();
    for (place, length, insertion) in edits {
        let place = place.index(bytes.len() + 1);
        let letters = |byte: &&u8| byte.is_ascii_alphanumeric();
        let word = place - bytes[..place].iter().rev().take_while(letters).count()
            ..place + bytes[place..].iter().take_while(letters).count();
        bytes.splice(
            length.map_or(word, |length| place..bytes.len().min(place + length)),
            insertion,
        );
    }
    bytes
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_script_is_refused_at_a_line_or_reads_back(edits in edits()) {
        match TestCase::decode("a.pf".as_ref(), garble(SCRIPT, edits)) {
            Ok(case) => prop_assert_eq!(TestCase::decode("a.pf".as_ref(), case.to_bytes()), Ok(case)),
            Err(error) => prop_assert!(error.line > 0 && !error.cause.is_empty()),
        }
    }

    #[test]
    fn an_action_set_is_refused_or_gives_scripts_that_read_back(edits in edits()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, garble(ACTION_SET, edits)).unwrap();
        match ActionSet::load(file.path()) {
            Ok(set) => {
                let case = TestCase::of_actions(set.generate(&mut Rng::new(1)));
                prop_assert_eq!(TestCase::decode("a.pf".as_ref(), case.to_bytes()), Ok(case));
            }
            Err(error) => prop_assert!(error.cure.is_some()),
        }
    }

    #[test]
    fn any_trace_from_android_is_a_bug(edits in edits(), outcome in select(&[Outcome::Exception, Outcome::NotResponding, Outcome::Crash(6)][..])) {
        let mut description = Description::of("org.app".into(), Clock::Real);
        description.android_app = Some(AndroidApp { package: "org.app".into(), activity: String::new(), api: 34 });
        let report = RunResult { output: String::from_utf8_lossy(&garble(ANDROID_LOG, edits)).into(), ..RunResult::of(outcome) };
        prop_assert!(Classifier::new(&description).classify_ending(&report).is_some_and(|bug| !bug.kind.is_empty()));
    }

    #[test]
    fn a_dictionary_is_refused_or_has_no_empty_token(edits in edits()) {
        let file = garble("# words\n\"one\"\nname@2 = \"t\\x77o\\\\\\\"\"\n", edits);
        prop_assert!(dictionary::parse(&file, 2).iter().flatten().all(|token| !token.is_empty()));
    }

    #[test]
    fn an_alphabet_is_refused_at_a_line_or_reads_back(edits in edits()) {
        let file = garble("pixelfuzz alphabet 1\nback # a\nenter \"Name\" 2 \"é\"\nenterText%//a[@b='c']#30#40#text\n", edits);
        match alphabet::parse(&String::from_utf8_lossy(&file)) {
            Ok(words) => prop_assert_eq!(alphabet::parse(&alphabet::to_text(&words)), Ok(words)),
            Err(mistake) => prop_assert!(mistake.line > 0 && !mistake.cause.is_empty()),
        }
    }

    #[test]
    fn a_model_is_refused_at_a_line_or_can_be_made_plain(edits in edits()) {
        match model_file::parse(&String::from_utf8_lossy(&garble(MODEL, edits))) {
            Ok(model) => prop_assert!(model.plain().is_plain()),
            Err(mistake) => prop_assert!(mistake.line > 0 && !mistake.cause.is_empty()),
        }
    }

    #[test]
    fn a_space_is_refused_at_a_line_or_has_its_default_among_its_levels(edits in edits()) {
        match parse_space(&String::from_utf8_lossy(&garble(include_str!("../../fixtures/analyser.json"), edits))) {
            Ok(space) => prop_assert!(space.options().iter().all(|one| one.levels_around(&one.default).contains(&one.default))),
            Err(mistake) => prop_assert!(mistake.line > 0 && !mistake.cause.is_empty()),
        }
    }

    #[test]
    fn a_list_of_known_findings_is_refused_for_a_cause(edits in edits()) {
        let file = garble("pixelfuzz known 1\n29a3a3d9e4685181 # old\nSIGSEGV in save\n", edits);
        prop_assert!(KnownList::parse(&file).err().is_none_or(|cause| !cause.is_empty()));
    }

    #[test]
    fn a_sync_message_is_dropped_or_can_be_passed_on(edits in edits()) {
        let instance = Instance { number: 1, name: "peer".into(), kind: InputKind::WithDocument };
        let case = TestCase::decode("a.pf".as_ref(), SCRIPT.into()).unwrap();
        let bytes = garble(pixelfuzz_campaign::Message::new(&instance, 7, &case).to_bytes().unwrap(), edits);
        if let Some(message) = pixelfuzz_campaign::Message::read(&bytes) && let Some(case) = message.case() {
            prop_assert_eq!(pixelfuzz_campaign::Message::new(&message.instance, 0, &case).case(), Some(case));
        }
    }

    #[test]
    fn a_message_is_known_by_words_that_it_has(edits in edits(), first in 0..13_usize, count in 1..14_usize) {
        let lines: Vec<_> = OUTPUT.lines().skip(first).take(count).collect();
        let output = String::from_utf8_lossy(&garble(lines.join("\n"), edits)).into_owned();
        let report = RunResult {
            messages: Message::all_in(&output),
            last_output: output.clone(),
            output,
            ..RunResult::of(Outcome::Crash(6))
        };
        let bugs = Classifier::new(&Description::of("app".into(), Clock::Real)).classify(&report);
        prop_assert!(bugs[0].symptoms().all(|bug| report.output.contains(&bug.log_marker)));
    }

    #[test]
    fn a_damaged_campaign_gets_its_report(edits in edits(), damaged in select(&FILES[..])) {
        let (sample, copy) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/campaign"), tempfile::tempdir().unwrap());
        std::fs::create_dir_all(copy.path().join(FILES[3]).parent().unwrap()).unwrap();
        for folder in ["queue", pixelfuzz_store::SCREENS] {
            std::fs::create_dir(copy.path().join(folder)).unwrap();
        }
        std::fs::write(copy.path().join("queue/id:000000,orig:empty"), "pixelfuzz 1").unwrap();
        for name in FILES {
            let edits = if name == damaged { edits.clone() } else { Vec::new() };
            std::fs::write(copy.path().join(name), garble(std::fs::read(sample.join(name)).unwrap(), edits)).unwrap();
        }
        let folder = Folder::open(copy.path()).unwrap();
        prop_assert_eq!(report::refresh(&folder), Ok(()));
        let all: Vec<_> = Contents::read(copy.path()).findings.into_iter().map(|one| one.finding).collect();
        prop_assert!(!report::summary(&all, copy.path(), &Permissions::default()).is_empty() || all.is_empty());
        prop_assert!(Past::read(&folder, InputKind::Actions).is_ok() || damaged == FILES[0]);
    }
}
