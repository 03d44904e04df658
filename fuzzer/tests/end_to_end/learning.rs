//! Learning state machines, and what is done with them.

use rustix::process::Signal;
use serde_json::Value;

use crate::fixtures::{STATES, STATES_FORGETFUL};
use crate::phones::{BANK, Phones};
use crate::support::{Desk, eventually};

const QUICK: &str = "--extra-states 1 --reset snapshot";
const ON_PHONE: &str = "--android --pace 0 --settle 0 --extra-states 1";

const MAIL: &str = "\
s0 Connect s1, s0 Settings s2, s0 Quit s3, s1 Disconnect s0, s1 Inbox s4, s1 Settings s5, s1 Quit s3, \
s2 back s0, s2 Home s0, s4 back s1, s4 Home s1, s5 back s1, s5 Forget s2, s5 Home s1";

fn model(desk: &Desk, name: &str) -> Value {
    serde_json::from_str(&desk.read(&format!("{name}.json"))).unwrap()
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

#[test]
fn a_hidden_state_is_learned_and_tells_two_builds_apart() {
    let desk = Desk::new();
    let learned = desk
        .run(&format!("learn -o a.dot {QUICK}"), &[&STATES])
        .with_status(0);
    assert!(
        learned.stdout.contains("6 states and 11 words")
            && learned.stdout.contains("Wp-method for up to 1")
    );
    assert_eq!(
        (
            moves(&model(&desk, "a")).as_str(),
            &model(&desk, "a")["partial"]
        ),
        (MAIL, &false.into())
    );
    assert_eq!(desk.read("a.dot").matches(" / ").count(), 66);
    assert_eq!(desk.read("a.html").matches("<img").count(), 5);

    let script = desk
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
    desk.run("learn compare a.dot a.json", &[]).with_status(0);
    desk.run("learn seeds a.json -o in", &[])
        .with_status(0)
        .says(&["25 transitions"]);
    assert!(
        desk.file_with("in", "click \"Inbox\"\nclick \"Refresh\"")
            .is_some()
    );
    desk.run("learn seeds a.json -o in", &[])
        .with_status(2)
        .says(&["left as they are"]);
}

#[test]
fn a_dialog_needs_its_text_on_x11() {
    let desk = Desk::new();
    desk.run(&format!("learn -o a.dot {QUICK}"), &[&STATES, "rename"])
        .with_status(0);
    assert_eq!(
        moves(&model(&desk, "a")),
        "s0 Rename s1, s1 back s0, s1 Name s2, s1 Cancel s0, s2 back s0, s2 Cancel s0, s2 OK s0"
    );
    desk.run(
        "learn compare a.dot --walks 3 --reset snapshot",
        &[&STATES, "rename"],
    )
    .with_status(0)
    .says(&["predicts 3 of 3"]);
}

#[test]
fn a_dialog_needs_its_text_on_android() {
    let (_phones, desk) = Phones::attach(&[35]);
    desk.write("words", "push%//*[@text='Note']#0#0\r\nenter \"draft\" \"tea\"\r\ntap \"Save\"\r\ntap \"Cancel\"\r\n");
    desk.run(
        &format!(
            "learn -o a.dot --alphabet words --between semi-soft --hard-after Save {ON_PHONE}"
        ),
        BANK,
    )
    .with_status(0);
    assert_eq!(
        moves(&model(&desk, "a")),
        "s0 Note s1, s1 draft s2, s1 Cancel s0, s2 Save s0, s2 Cancel s0"
    );
}

#[test]
fn data_that_outlast_a_force_stop_are_noticed() {
    let (_phones, desk) = Phones::attach(&[35]);
    desk.write(
        "words",
        "tap \"Note\"\nenter \"draft\" \"tea\"\ntap \"Save\"\ntap \"tea\"",
    );
    desk.run(&format!("learn -o a.dot --alphabet words {ON_PHONE}"), BANK)
        .with_status(2)
        .says(&[
            "does not bring the first screen back",
            "without click \"tea\"",
            "--reset clear",
        ]);
}

#[test]
fn crashes_dead_ends_and_idle_words_are_pointed_out() {
    let desk = Desk::new();
    desk.run(
        &format!("learn -o a.dot --plain {QUICK}"),
        &[&STATES, "faulty"],
    )
    .with_status(0);
    let model = model(&desk, "a");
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
        desk.read("a.dot")
            .contains("s1 -> s3 [label=\"click \\\"Send\\\" / 2-ERROR\"];")
    );
    let finding = format!("a.files/findings/{}", desk.list("a.files/findings")[0]);
    assert!(
        desk.read(&format!("{finding}/finding.json"))
            .contains("\"SIGABRT\"")
    );
    desk.run(&format!("replay {finding}"), &[]).with_status(1);
}

#[test]
fn chance_and_a_soft_reset_that_does_not_reset_give_no_model() {
    let desk = Desk::new();
    desk.run("learn -o a.dot --reset snapshot", &[&STATES, "moody"])
        .with_status(2)
        .says(&[
            "An earlier run:",
            "A later run:",
            "click \"Toss\" / ok: Coin",
        ]);
    desk.run(
        &format!("learn -o a.dot --between soft --avoid Quit {QUICK}"),
        &[&STATES],
    )
    .with_status(2)
    .says(&[
        "click \"Inbox\" / ok: Inbox",
        "click \"Inbox\" / ok: Mail",
        "--hard-after",
    ]);
    assert!(!desk.path("a.dot").exists());
}

#[test]
fn resets_are_chosen_by_the_words() {
    let desk = Desk::new();
    desk.run(
        &format!("learn -o a.dot --hard-after \"Connect --semi-soft-after Forget {QUICK}"),
        &[&STATES],
    )
    .with_status(0);
    assert_eq!(moves(&model(&desk, "a")), MAIL);
}

#[test]
fn endless_states_give_a_partial_model_that_is_resumed() {
    let (desk, target) = (Desk::new(), [&STATES, "counter"]);
    let running = desk.start(
        &mut desk.command("learn -o a.dot --reset snapshot", &target),
        "log",
    );
    eventually(|| desk.read("log").contains(" queries;"));
    assert_eq!(
        running.end_with(Signal::INT),
        Some(0),
        "{}",
        desk.read("log")
    );
    let states = || model(&desk, "a")["states"].as_array().unwrap().len();
    let before = states();
    assert!(before > 2 && model(&desk, "a")["partial"] == true);
    desk.run("learn -o a.dot", &target)
        .with_status(2)
        .says(&["--resume"]);
    let resumed = desk
        .run("learn -o a.dot --resume -V 1 --reset snapshot", &target)
        .with_status(0);
    assert!(
        resumed.stdout.contains("Partial") && states() >= before,
        "{resumed:#?}"
    );
}

#[test]
fn an_alphabet_is_composed_from_dumps() {
    let desk = Desk::new();
    let dump = |inner: &str| {
        format!(
            r#"<?xml version='1.0'?><hierarchy><node bounds="[0,0][99,99]">{inner}</node></hierarchy>"#
        )
    };
    desk.write("a.xml", dump(r#"<node text="Pay" clickable="true" bounds="[0,0][9,9]"/><node text="Delete" clickable="true" bounds="[0,9][9,18]"/>"#));
    desk.write("b.xml", dump(r#"<node class="android.widget.EditText" resource-id="a:id/sum" bounds="[0,0][9,9]"/><node text="Pay" clickable="true" bounds="[0,9][9,18]"/>"#));
    let words = desk
        .run("learn alphabet a.xml b.xml --avoid Delete --text 5", &[])
        .with_status(0)
        .stdout;
    assert_eq!(
        words,
        "pixelfuzz alphabet 1\nback\nclick \"Pay\"\nenter \"sum\" \"5\"\n"
    );
    desk.write("c.xml", "<hierarchy>\n<node></hierarchy>");
    desk.run("learn alphabet c.xml", &[])
        .with_status(2)
        .says(&["c.xml:2:"]);
}

#[test]
fn a_bad_file_is_named_with_its_line_and_none_is_lost() {
    let desk = Desk::new();
    desk.write("words", "back\npush%//a#3\n");
    desk.run("learn -o a.dot --alphabet words", &["true"])
        .with_status(2)
        .says(&["words:2:", "height"]);
    let machine = |last: &str| {
        format!("digraph {{\n__start0 -> a\na -> b [label=\"x/1\"]\nb -> a [label=\"{last}\"]\n}}")
    };
    for (name, last) in [("a.dot", "x/1"), ("b.dot", "x / 2"), ("c.dot", "x")] {
        desk.write(name, machine(last));
    }
    assert_eq!(
        actions(
            &desk
                .run("learn compare a.dot b.dot", &[])
                .with_status(1)
                .stdout
        ),
        ["x", "x"]
    );
    desk.run("learn compare a.dot c.dot", &[])
        .with_status(2)
        .says(&["c.dot:4:", "word / output"]);
    desk.run("learn seeds a.dot -o in", &[])
        .with_status(2)
        .says(&["a.dot:3:", "not an action"]);
    desk.write("package.json", "{}");
    desk.run("learn -o package.dot", &["true"])
        .with_status(2)
        .says(&["package.json", "left as it is"]);
}
