//! Learning sanitizers from commands and from text fields, and checking their models.

use crate::fixtures::FIELDS;
use crate::support::{Ended, TestDir};

const ESCAPE: [&str; 3] = ["sed", "-u", r"s/&/\&amp;/g; s/</\&lt;/g"];
const COLLAPSE: [&str; 3] = ["sed", "-u", "s/  */ /g"];
const STRIP: [&str; 3] = ["sed", "-uE", "s/<[^>]*>?//g"];
const PIN: [&str; 3] = ["sed", "-uE", "s/^[0-9]{2,4}$/yes/; t; s/.*/no/"];
const RELEASED_MODEL: &str = r#"digraph model{
 pixelfuzz=1;
 rankdir=LR;
 alphabet="[ -~]";
 tests=600;
 singles=95;
 wrong_on="<script>";
0[label=0,peripheries=2]
XX0 [color=white, label=""]XX0 -> 0
0 -> 0 [label="[ -~]/x+0"]
}
"#;

#[track_caller]
fn learn(dir: &TestDir, flags: &str, subject: &[&str]) -> Ended {
    dir.run(
        &format!("sanitizer learn --tests 600 -V 600 {flags}"),
        subject,
    )
}

fn specification(edges: &str) -> String {
    format!(
        "digraph spec{{\n0[label=0,peripheries=2]\n1[label=1,peripheries=2]\nXX0 [color=white]XX0 -> 0\n{edges}\n}}"
    )
}

#[test]
fn each_check_holds_once_and_is_broken_once_on_the_subject() {
    let dir = TestDir::new();
    let subjects = [
        ("escape", ESCAPE),
        ("collapse", COLLAPSE),
        ("strip", STRIP),
        ("pin", PIN),
    ];
    for (name, subject) in subjects {
        learn(&dir, &format!("-o {name}.dot"), &subject).with_status(0);
    }
    dir.write("spec.dot", specification(r#"0 -> 0 [label="[!-\uffff]/x+0"] 0 -> 1 [label="[ ]/x+0"] 1 -> 1 [label="[ ]/"] 1 -> 0 [label="[!-\uffff]/x+0"]"#));
    for (model, check, witness) in [
        (1, "--equals spec.dot", None),
        (0, "--equals spec.dot", Some("&")),
        (2, "--idempotent", None),
        (0, "--idempotent", Some("&")),
        (0, "--commutes collapse.dot", None),
        (2, "--commutes collapse.dot", Some(" <> ")),
        (3, "--blacklist-input [a-z]", None),
        (3, "--blacklist-input 7", Some("07")),
        (0, "--blacklist-output <", None),
        (2, "--blacklist-output >", Some(">")),
        (3, "--whitelist-input [0-9]*", None),
        (3, "--whitelist-input [1-9].*", Some("00")),
        (3, r"--whitelist-input-equal \d{2,4}", None),
        (3, r"--whitelist-input-equal \d{1,4}", Some("0")),
        (0, "--whitelist-output ([^&<]|&amp;|&lt;)*", None),
        (0, "--whitelist-output [^&]*", Some("&")),
        (2, "--whitelist-output-equal [^<]*", None),
        (1, "--whitelist-output-equal pin.dot", Some("")),
        (3, "--input-length 2..4", None),
        (3, "--input-length 2", Some("000")),
        (3, "--input-length-not 5..", None),
        (3, "--input-length-not 4", Some("0000")),
        (3, "--output-length ..4", None),
        (0, "--output-length ..4", Some("&")),
        (3, "--output-length-not 0", None),
        (2, "--output-length-not 0", Some("")),
        (0, "--bad-output <b>", None),
        (0, "--bad-output &lt;b", Some("<b")),
    ] {
        let (name, subject) = subjects[model];
        let verdict = &dir
            .run(
                &format!("sanitizer check {name}.dot --json {check}"),
                if witness.is_some() { &subject } else { &[] },
            )
            .with_status(witness.is_some().into())
            .json()[0];
        assert_eq!(
            (verdict["witness"].as_str(), verdict["confirmed"].as_bool()),
            (witness, witness.map(|_| true)),
            "{check}"
        );
    }
    let held = dir
        .run("sanitizer check collapse.dot --equals spec.dot", &[])
        .stdout;
    assert!(
        [
            "Holds for the model",
            "600 random texts",
            "the 95 characters [ -~], which both"
        ]
        .iter()
        .all(|words| held.contains(words)),
        "{held}"
    );
    dir.run(
        "sanitizer check escape.dot --whitelist-output-equal [^<]*",
        &[],
    )
    .prints(&["no input gives \"&\""]);
    dir.run(
        "sanitizer check escape.dot --idempotent --dictionary words",
        &STRIP,
    )
    .errs(&["does not fit its subject"]);
    assert!(dir.read("words").ends_with("\n\"&\"\n"));
}

#[test]
fn a_model_that_looks_ahead_is_applied_drawn_and_checked() {
    let dir = TestDir::new();
    let remove = ["sed", "-u", "s/<script>//g"];
    learn(&dir, "-o remove.dot", &remove)
        .prints(&["with lookahead, 15 states", "\"<script>\" becomes \"\""]);
    dir.run("sanitizer check remove.dot --idempotent", &remove)
        .with_status(1)
        .prints(&[
            "becomes \"<script>\", and a second pass gives \"\"",
            "Confirmed",
        ]);

    let strip = [
        "python3",
        "-uc",
        "import sys\nfor line in sys.stdin: print('(' + line.strip() + ')')",
    ];
    learn(&dir, "-o strip.dot", &strip).with_status(0);
    dir.ok(
        r"sanitizer check strip.dot --whitelist-output-equal \(([!-~](.*[!-~])?)?\)",
        &strip,
    );
    dir.write("lines", "  a   <b> \n\n");
    let lines = std::fs::File::open(dir.path("lines")).unwrap();
    let applied = dir
        .command("sanitizer apply strip.dot", &[])
        .stdin(lines)
        .output();
    assert_eq!(
        Ended::from(applied.unwrap()).with_status(0).stdout,
        "(a   <b>)\n()\n"
    );
    dir.ok("sanitizer draw strip.dot -o drawn.html", &[]);
    let page = dir.read("drawn.html");
    assert!(
        page.contains("looks ahead") && page.contains("the end → &quot;)&quot;"),
        "{page}"
    );
}

#[test]
fn keywords_come_from_dictionaries_and_from_the_subject() {
    let dir = TestDir::new();
    let learns = |flags: &str, subject: &[&str], word: &str| {
        let learned = learn(&dir, &format!("-o a.dot {flags}"), subject).with_status(0);
        learned.stdout.contains(&format!("\"{word}\" becomes \"\""))
    };
    // Its code has the words only backwards.
    let hiding = |word: &str| format!("$|=1; $word = reverse '{word}'; s/$word//g");
    assert!(learns(
        "",
        &["perl", "-pe", &hiding(":tpircsbv")],
        "vbscript:"
    ));
    let hidden = ["perl", "-pe", &hiding("tabmow")];
    assert!(!learns("", &hidden, "wombat"));
    // The model is wrong, and a subject that shows its word lets `check` see that.
    dir.run(
        "sanitizer check a.dot --idempotent",
        &["sed", "-u", "s/wombat//g"],
    )
    .with_status(1);
    dir.write("words", "\"wombat\"\n");
    assert!(learns("-x words", &hidden, "wombat"));

    dir.write(
        "main.py",
        "import sys, rules\nfor line in sys.stdin: print(rules.clean(line[:-1]))",
    );
    dir.write(
        "rules.py",
        "import re\ndef clean(text): return re.sub('(?:quo|ka)lla', '', text)",
    );
    assert!(learns("", &["python3", "-u", "main.py"], "quolla"));

    // A file that is no text counts as a program.
    dir.write("program", b"\x7fELF\xff\0numbat\0\xff");
    let reading = "BEGIN { $|=1; open F, shift; $word = (split /\\0/, <F>)[1] } s/$word//g";
    assert!(learns("", &["perl", "-pe", reading, "program"], "numbat"));
}

#[test]
fn a_subject_that_no_model_fits_is_told_why_and_nothing_holds_for_it() {
    let dir = TestDir::new();
    for (script, reason) in [
        (":a; s/<script>//; ta", "nested to any depth"),
        ("s/.*/&&/", "rewrites a stretch of any length"),
    ] {
        learn(&dir, "-o a.dot", &["sed", "-u", script])
            .with_status(0)
            .prints(&[
                "outside what a transducer can express",
                reason,
                "is wrong on",
            ]);
        dir.run("sanitizer check a.dot --blacklist-output é", &[])
            .with_status(2)
            .prints(&["known to be wrong"]);
    }
}

#[test]
fn a_verdict_begins_with_what_is_true() {
    let dir = TestDir::new();
    learn(&dir, "-o a.dot", &ESCAPE).with_status(0);
    assert_eq!(
        dir.run("sanitizer check a.dot --idempotent", &ESCAPE)
            .with_status(1)
            .stdout,
        "Not idempotent: \"&\" becomes \"&amp;\", and a second pass gives \"&amp;amp;\".\n  \
         Confirmed on the subject.\n"
    );
}

#[test]
fn a_wrong_model_proves_nothing_and_its_subject_is_tried() {
    let dir = TestDir::new();
    learn(&dir, "-o copy.dot", &["cat"]).with_status(0);
    learn(&dir, "-o collapse.dot", &COLLAPSE).with_status(0);
    for (keyword, script) in [("<script>", "s/<script>//g"), ("../", r"s,\.\./,,g")] {
        let subject = ["sed", "-u", script];
        dir.write("a.dot", RELEASED_MODEL.replace("<script>", keyword));
        let pattern = keyword.replace('.', r"\.");
        for property in [
            "--idempotent",
            "--equals copy.dot",
            "--commutes collapse.dot",
            &format!("--blacklist-output {pattern}"),
            &format!("--bad-output {keyword}"),
        ] {
            let flags = format!("sanitizer check a.dot --json {property}");
            let alone = dir.run(&flags, &[]).errs(&["after `--`"]);
            assert!(alone.json()[0]["holds"].is_null(), "{alone:?}");

            let verdict = &dir.run(&flags, &subject).with_status(1).json()[0];
            assert!(verdict["holds"] == false && verdict["confirmed"] == true);
            let first = &verdict["calls"][0];
            let input = first["input"].as_str().unwrap();
            assert!(input.contains(keyword) && first["output"] == input.replace(keyword, ""));
        }
        // It is the other model, or a list, that is wrong.
        for property in ["--equals a.dot", "--whitelist-input a.dot"] {
            dir.run(&format!("sanitizer check copy.dot {property}"), &["cat"])
                .with_status(2);
        }
        // Its file has no record of the mismatch.
        dir.run("sanitizer check copy.dot --idempotent", &subject)
            .with_status(1);
    }
}

#[test]
fn what_is_true_of_a_subject_without_a_model_cannot_be_told() {
    let dir = TestDir::new();
    // As version 0.1.0 has stored it.
    dir.write("a.dot", RELEASED_MODEL);
    let until_none_is_left = ["sed", "-u", ":a; s/<script>//; ta"];
    for property in ["--idempotent", "--blacklist-output <script>"] {
        let flags = format!("sanitizer check a.dot {property}");
        let ended = dir.run(&flags, &until_none_is_left).with_status(2);
        assert!(
            ended.stdout.starts_with("Cannot tell whether")
                && ended.stdout.contains("wrong on \"<script>\""),
            "{ended:?}"
        );
    }
    // One property that is broken decides.
    dir.run(
        "sanitizer check a.dot --idempotent --blacklist-output <",
        &until_none_is_left,
    )
    .with_status(1);
}

#[test]
fn each_framing_gives_the_same_model() {
    let dir = TestDir::new();
    let python = "import json, sys\nfor line in sys.stdin: print(json.dumps(json.loads(line).replace('\\n', '').replace('é', '\\U0001f600')), flush=True)";
    learn(
        &dir,
        r"-o a.dot --framing json --alphabet [\na-cé]",
        &["python3", "-c", python],
    )
    .with_status(0);
    dir.ok(
        r"sanitizer learn -o b.dot --tests 20 --framing once --alphabet 10,97-99,0xe9",
        &["sh", "-c", r"tr -d '\n' <@@ | sed 's/é/😀/g'; echo"],
    );
    dir.ok("sanitizer check a.dot --equals b.dot", &[]);
    assert!(dir.read("a.dot").contains(r#"[label="[\n]/"]"#) && dir.read("a.html").contains("😀"));

    dir.write("lines", "\"a\\né\"\n");
    let applied = dir
        .command("sanitizer apply --json a.dot", &[])
        .stdin(std::fs::File::open(dir.path("lines")).unwrap())
        .output()
        .unwrap();
    assert_eq!(Ended::from(applied).with_status(0).stdout, "\"a😀\"\n");
    dir.ok(
        "sanitizer learn -o c.dot --tests 40 --framing once --alphabet [ab]",
        &["grep", "-qx", "ab*"],
    );
    dir.ok("sanitizer check c.dot --whitelist-input-equal ab*", &[]);
}

#[test]
fn a_subject_that_misbehaves_is_told_so() {
    let dir = TestDir::new();
    for (flags, command, words) in [
        ("-t 300", "cat >all; cat all", "buffers its output"),
        ("-t 300", "exec sleep 100", "stalls"),
        ("", "read -r line; echo", "has quit"),
        (
            "",
            "while IFS= read -r line; do case $line in *q*) kill -SEGV $$;; esac; printf '%s\\n' \"$line\"; done",
            "died when it was given \"q\": crash (SIGSEGV)",
        ),
        ("", "cat -n", "inconsistently"),
        (
            "",
            "while read -r line; do printf 'a\\nb\\n'; done",
            "more lines",
        ),
        ("--framing json", "sed -u s/.//", "not a JSON string"),
    ] {
        learn(&dir, &format!("-o a.dot {flags}"), &["sh", "-c", command]).errs(&[words]);
    }
    assert!(!dir.path("a.dot").exists() && !dir.path("all").exists());
    dir.write("bad.dot", specification("0 -> 1 [label=\"[a\"]"));
    dir.run("sanitizer check bad.dot --idempotent", &[])
        .errs(&["bad.dot:5:"]);
}

#[test]
fn a_field_of_digits_is_learned_through_the_gui() {
    let dir = TestDir::new();
    let flags = "sanitizer learn --tests 30 -V 600 --reset snapshot --alphabet [/-:a] -o a.dot";
    dir.ok(&format!("{flags} --field Amount"), &[&FIELDS]);
    dir.ok(
        "sanitizer check a.dot --idempotent --whitelist-output-equal [0-9]*",
        &[],
    );
    dir.run(&format!("{flags} --field Sum"), &[&FIELDS])
        .errs(&["The fields are \"Amount\", \"Code\""]);
}

#[test]
fn a_button_tells_what_a_field_accepts() {
    let dir = TestDir::new();
    dir.ok("sanitizer learn --tests 60 -V 600 --reset snapshot --alphabet [0-3a] -o a.dot --field Code --read Pay --example 123", &[&FIELDS]);
    dir.ok(
        "sanitizer check a.dot --whitelist-input-equal [0-9]{3}",
        &[],
    );
}
