//! What each action looks like to an application.

use crate::fixtures::ECHO;
use crate::support::TestDir;

#[track_caller]
fn echoes(actions: &str, expected: &[&str]) {
    for frames in ["all", "merged"] {
        let run = &TestDir::new().replay(
            &format!("--reset snapshot --frames {frames}"),
            actions,
            &[&ECHO],
        )[0];
        assert_eq!(
            run["output"].as_str().unwrap().lines().collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn clicks_land_where_they_are_aimed() {
    echoes(
        "click 10 20\nmiddle-click 25% 25%\nclick 100%-10 10%+3",
        &[
            "press 1 at 10 20",
            "release at 10 20",
            "press 2 at 100 50",
            "press 1 at 390 23",
            "release at 390 23",
        ],
    );
}

#[test]
fn a_phone_s_actions_have_their_like_on_the_desktop() {
    echoes(
        "burst tap 10 20 then long-press 90 20\nrotate 90\nhome",
        &[
            "press 1 at 10 20",
            "release at 10 20",
            "press 1 at 90 20",
            "release at 90 20",
        ],
    );
}

#[test]
fn a_double_click_is_one_and_two_slow_clicks_are_not() {
    let click = ["press 1 at 9 9", "release at 9 9"];
    echoes(
        "double-click 9 9",
        &[click[0], click[1], click[0], "double", click[1]],
    );
    echoes("click 9 9\nwait 1000\nclick 9 9", &[click, click].concat());
}

#[test]
fn drags_and_the_wheel() {
    echoes(
        "drag 10 10 to 300 60\nscroll down 2 at 5 5",
        &[
            "press 1 at 10 10",
            "release at 300 60",
            "scroll down",
            "scroll down",
        ],
    );
}

#[test]
fn chords_hold_their_modifiers() {
    echoes(
        "key ctrl+j\nkey ctrl+shift+F5\nkey ctrl+eacute",
        &[
            "key <Primary>j",
            "key <Primary><Shift>F5",
            "key <Primary>eacute",
        ],
    );
}

#[test]
fn any_text_arrives_whole() {
    // There are more strange characters here than the keyboard has spare keys.
    let text = "Aa <|>~ 90° Éé ßẞ ΑΒΓΔεζηθ ЖЗийклмн שלום 日本語 e\u{301} €😀 É";
    echoes(
        &format!("click 50% 75%\ntype \"{text}\\n\""),
        &[&format!("text {text}")],
    );
}

#[test]
fn a_menu_takes_clicks() {
    echoes(
        "right-click 30 30\nwait 600\nclick 50% 75% in popup",
        &["press 3 at 30 30", "second item"],
    );
}

#[test]
fn a_menu_is_dismissed_before_a_resize() {
    echoes(
        "right-click 30 30\nwait 600\nresize 400 200\nclick 9 9",
        &["press 3 at 30 30", "press 1 at 9 9", "release at 9 9"],
    );
}

#[test]
fn a_dialog_is_active_until_it_closes() {
    echoes(
        "key F2\nclick 50% 50%\nkey space\nwait 500\nclose\nkey ctrl+j\nclick 1 1",
        &[
            "dialog button",
            "dialog button",
            "dialog closed",
            "key <Primary>j",
            "press 1 at 1 1",
            "release at 1 1",
        ],
    );
    echoes(
        "key F2\nclick 1 1 in first",
        &["press 1 at 1 1", "release at 1 1"],
    );
}

#[test]
fn resize_and_close() {
    echoes(
        "resize 640 300\nclose\nclick 1 1",
        &["closed at 640 by 300"],
    );
}
