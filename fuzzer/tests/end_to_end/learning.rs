//! Learning state machines, and what is done with them.

use serde_json::Value;

use crate::fixtures::{STATES, STATES_FORGETFUL};
use crate::phones::{BANK, Phones};
use crate::support::{TestDir, eventually};

const QUICK: &str = "--extra-states 1 --reset snapshot";
const ON_PHONE: &str = "--android --pace 0 --settle 0 --extra-states 1";

const MAIL: &str = "\
s0 Connect s1, s0 Settings s2, s0 Quit s3, s1 Disconnect s0, s1 Inbox s4, s1 Settings s5, s1 Quit s3, \
s2 back s0, s2 Home s0, s4 back s1, s4 Home s1, s5 back s1, s5 Forget s2, s5 Home s1";

fn model(dir: &TestDir, name: &str) -> Value {
    dir.read_json(&format!("{name}.json"))
}

/// Its transitions but for self-loops, each with its widget.
fn moves(model: &Value) -> String {
    let all = model["transitions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|one| one["from"] != one["to"]);
    let words = |one: &Value| {
        let [from, word, to] = ["from", "word", "to"].map(|key| one[key].as_str().unwrap());
        format!(
            "{from} {} {to}",
            word.split(['"', '\'']).nth(1).unwrap_or(word)
        )
    };
    all.map(words).collect::<Vec<_>>().join(", ")
}

fn actions(script: &str) -> Vec<&str> {
    script
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with('#'))
        .collect()
}

/// A page as Chromium has it once its script has run.
fn in_browser(dir: &TestDir, page: &str, state: &str) -> String {
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --dump-dom";
    let profile = format!("--user-data-dir={}", dir.path("profile").display());
    let address = format!("file://{}#{state}", dir.path(page).display());
    let mut words = vec!["chromium", &profile, &address];
    words.extend(
        rustix::process::geteuid()
            .is_root()
            .then_some("--no-sandbox"),
    );
    words.extend(flags.split_whitespace());
    dir.tool(&words).stdout
}

#[test]
fn a_hidden_state_is_learned_and_tells_two_builds_apart() {
    let dir = TestDir::new();
    let learned = dir.ok(&format!("learn -o a.dot {QUICK}"), &[&STATES]);
    learned.prints(&["6 states and 11 words", "Wp-method for up to 1"]);
    assert_eq!(
        (
            moves(&model(&dir, "a")).as_str(),
            &model(&dir, "a")["partial"]
        ),
        (MAIL, &false.into())
    );
    assert_eq!(dir.read("a.dot").matches(" / ").count(), 66);
    assert_eq!(dir.read("a.html").matches("<img").count(), 5);
    let shown = in_browser(&dir, "a.html", "s4");
    assert!(
        shown.contains(r#"<article id="s4" class="selected">"#)
            && shown
                .contains("click%20%22Connect%22%0Aclick%20%22Inbox%22%0A\" download=\"s4.pf\"")
    );

    let script = dir
        .run(
            &format!("learn compare a.dot {QUICK}"),
            &[&STATES_FORGETFUL],
        )
        .with_status(1)
        .stdout;
    assert_eq!(
        actions(&script),
        [
            "click \"Connect\"",
            "click \"Settings\"",
            "click \"Forget\"",
            "back",
            "click \"Inbox\""
        ]
    );
    dir.ok("learn compare a.dot a.json", &[]);
    dir.ok("learn seeds a.json -o in", &[])
        .says(&["25 transitions"]);
    assert!(
        dir.file_with("in", "click \"Inbox\"\nclick \"Refresh\"")
            .is_some()
    );
    dir.run("learn seeds a.json -o in", &[])
        .errs(&["left as it is"]);
}

#[test]
fn a_dialog_needs_its_text_on_x11() {
    let dir = TestDir::new();
    dir.ok(&format!("learn -o a.dot {QUICK}"), &[&STATES, "rename"]);
    assert_eq!(
        moves(&model(&dir, "a")),
        "s0 Rename s1, s1 back s0, s1 Name s2, s1 Cancel s0, s2 back s0, s2 Cancel s0, s2 OK s0"
    );
    dir.ok(
        "learn compare a.dot --walks 3 --reset snapshot",
        &[&STATES, "rename"],
    )
    .says(&["predicts 3 of 3"]);
}

#[test]
fn a_dialog_needs_its_text_on_android() {
    let (_phones, dir) = Phones::attach(&[35]);
    dir.write("words", "push%//*[@text='Note']#0#0\r\nenter \"draft\" \"tea\"\r\ntap \"Save\"\r\ntap \"Cancel\"\r\n");
    dir.ok(
        &format!(
            "learn -o a.dot --alphabet words --between semi-soft --hard-after Save {ON_PHONE}"
        ),
        BANK,
    );
    assert_eq!(
        moves(&model(&dir, "a")),
        "s0 Note s1, s1 draft s2, s1 Cancel s0, s2 Save s0, s2 Cancel s0"
    );
}

#[test]
fn data_that_outlast_a_force_stop_are_noticed() {
    let (_phones, dir) = Phones::attach(&[35]);
    dir.write(
        "words",
        "tap \"Note\"\nenter \"draft\" \"tea\"\ntap \"Save\"\ntap \"tea\"",
    );
    dir.run(&format!("learn -o a.dot --alphabet words {ON_PHONE}"), BANK)
        .errs(&[
            "does not bring the first screen back",
            "without click \"tea\"",
            "--reset clear",
        ]);
}

#[test]
fn crashes_dead_ends_and_idle_words_are_pointed_out() {
    let dir = TestDir::new();
    dir.ok(
        &format!("learn -o a.dot --plain {QUICK}"),
        &[&STATES, "faulty"],
    );
    let model = model(&dir, "a");
    let script = |kind: &str| actions(model[kind][0]["script"].as_str().unwrap()).join("; ");
    assert_eq!(
        ["crashes", "dead_ends", "never_work"].map(script),
        [
            "click \"Connect\"; click \"Send\"",
            "click \"Survey\"",
            "click \"Print\""
        ]
    );
    assert!(
        dir.read("a.dot")
            .contains("s1 -> s3 [label=\"click \\\"Send\\\" / 2-ERROR\"];")
    );
    let finding = format!("a.files/findings/{}", dir.list("a.files/findings")[0]);
    assert!(
        dir.read(&format!("{finding}/finding.json"))
            .contains("\"SIGABRT\"")
    );
    dir.run(&format!("replay {finding}"), &[]).with_status(1);
}

#[test]
fn chance_and_a_soft_reset_that_does_not_reset_give_no_model() {
    let dir = TestDir::new();
    dir.run("learn -o a.dot --reset snapshot", &[&STATES, "moody"])
        .errs(&[
            "An earlier run:",
            "A later run:",
            "click \"Toss\" / ok: Coin",
        ]);
    dir.run(
        &format!("learn -o a.dot --between soft --avoid Quit {QUICK}"),
        &[&STATES],
    )
    .errs(&[
        "click \"Inbox\" / ok: Inbox",
        "click \"Inbox\" / ok: Mail",
        "--hard-after",
    ]);
    assert!(!dir.path("a.dot").exists());
}

#[test]
fn resets_are_chosen_by_the_words() {
    let dir = TestDir::new();
    dir.ok(
        &format!("learn -o a.dot --hard-after \"Connect --semi-soft-after Forget {QUICK}"),
        &[&STATES],
    );
    assert_eq!(moves(&model(&dir, "a")), MAIL);
}

#[test]
fn endless_states_give_a_partial_model_that_is_resumed() {
    let (dir, target) = (TestDir::new(), [&STATES, "counter"]);
    let running = dir.spawn("learn -o a.dot --reset snapshot", &target);
    eventually(|| {
        let log = dir.read("log");
        let before = log.rsplit_once(" states, ").unwrap_or_default().0;
        before
            .rsplit(' ')
            .next()
            .unwrap()
            .parse::<u32>()
            .is_ok_and(|states| states > 3)
    });
    running.interrupt();
    let states = || model(&dir, "a")["states"].as_array().unwrap().len();
    let before = states();
    assert!(before > 2 && model(&dir, "a")["partial"] == true);
    dir.run("learn -o a.dot", &target).errs(&["--resume"]);
    let resumed = dir.ok("learn -o a.dot --resume -V 1 --reset snapshot", &target);
    assert!(
        resumed.stdout.contains("Partial") && states() >= before,
        "{resumed:#?}"
    );
}

#[test]
fn an_alphabet_is_composed_from_dumps() {
    let dir = TestDir::new();
    let dump = |inner: &str| {
        format!(
            r#"<?xml version='1.0'?><hierarchy><node bounds="[0,0][99,99]">{inner}</node></hierarchy>"#
        )
    };
    dir.write("a.xml", dump(r#"<node text="Pay" clickable="true" bounds="[0,0][9,9]"/><node text="Delete" clickable="true" bounds="[0,9][9,18]"/>"#));
    dir.write("b.xml", dump(r#"<node class="android.widget.EditText" resource-id="a:id/sum" bounds="[0,0][9,9]"/><node text="Pay" clickable="true" bounds="[0,9][9,18]"/>"#));
    let words = dir
        .ok("learn alphabet a.xml b.xml --avoid Delete --text 5", &[])
        .stdout;
    assert_eq!(
        words,
        "pixelfuzz alphabet 1\nback\nclick \"Pay\"\nenter \"sum\" \"5\"\n"
    );
    dir.write("c.xml", "<hierarchy>\n<node></hierarchy>");
    dir.run("learn alphabet c.xml", &[]).errs(&["c.xml:2:"]);
}

#[test]
fn a_bad_file_is_named_with_its_line_and_none_is_lost() {
    let dir = TestDir::new();
    dir.write("words", "back\npush%//a#3\n");
    dir.run("learn -o a.dot --alphabet words", &["true"])
        .errs(&["words:2:", "height"]);
    let machine = |last: &str| {
        format!("digraph {{\n__start0 -> a\na -> b [label=\"x/1\"]\nb -> a [label=\"{last}\"]\n}}")
    };
    for (name, last) in [("a.dot", "x/1"), ("b.dot", "x / 2"), ("c.dot", "x")] {
        dir.write(name, machine(last));
    }
    assert_eq!(
        actions(
            &dir.run("learn compare a.dot b.dot", &[])
                .with_status(1)
                .stdout
        ),
        ["x", "x"]
    );
    let in_html = machine("").replace("\"x/1\"", "<x<br/>1>");
    dir.write("d.dot", in_html.replace("\"\"", "<<b>x</b> / 2>"));
    dir.ok("learn compare b.dot d.dot", &[]);
    dir.run("learn compare a.dot c.dot", &[])
        .errs(&["c.dot:4:", "word / output"]);
    dir.run("learn seeds a.dot -o in", &[])
        .errs(&["a.dot:3:", "not an action"]);
    dir.write("package.json", "{}");
    dir.run("learn -o package.dot", &["true"])
        .errs(&["package.json", "left as it is"]);
}
