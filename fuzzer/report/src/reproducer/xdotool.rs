//! A shell script that reproduces a finding with xdotool, and without pixelfuzz.
//!
//! A window manager puts windows where it likes, so every pixel is counted from a window's corner.

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::case::{Action, Button, Chord};
use pixelfuzz_harness::probe::{PROBE_MARK, Sink};
use pixelfuzz_harness::screen::{Area, Kind, Pixel, Screen, Window};
use pixelfuzz_harness::{Driver, Mode, Outcome, Resource, Result, printable};
use pixelfuzz_store::finding::input_file;
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::{Bug, BugClass, POISON, Reproduction, StepView};

use super::shell;
use crate::steps::{self, in_active_window};

const FUNCTIONS: &str = include_str!("xdotool.sh");

pub fn script(reproduction: &Reproduction) -> Result<String> {
    let (bug, case, settings) = (reproduction.bug, reproduction.case, reproduction.settings);
    let mut lines = vec![
        shell::title(bug),
        shell::enter_sandbox(settings, case)?,
        FUNCTIONS.into(),
        judge_function(bug),
        String::new(),
    ];
    if let Some(document) = &case.document {
        let name = if case.input().is_some() {
            Driver::INPUT_NAME
        } else {
            &document.name
        };
        lines.push(shell::copy_to_home(&input_file(case), name));
    }
    lines.extend(shell::prepare_environment(settings)?);
    lines.extend(shell::enable_detection(bug).map(String::from));
    // Opening the document may be enough to crash the target.
    let may_end = settings.opens_document() && reproduction.steps.is_empty();
    lines.extend(may_end.then(|| "may_end=1".into()));
    lines.push(r#"start "${command[@]}""#.into());
    for (index, (view, pause)) in shell::paced(reproduction).enumerate() {
        lines.push(format!(
            "\n# {}\nafter {}",
            steps::sentence(view),
            pause.as_secs_f64()
        ));
        if index == reproduction.setup.len() && index > 0 {
            lines.push("first=$window".into());
        }
        // Moving windows takes time, and would close an open menu.
        let may_arrange = !view.is_immediate
            && view
                .screen
                .windows
                .iter()
                .all(|window| window.kind != Kind::Popup);
        lines.extend(arrangement(&view.screen).filter(|_| may_arrange));
        lines.extend(view.parts().flat_map(|part| commands(&part)));
    }
    if let Mode::Driver(driver) = &settings.mode {
        lines.push(format!(
            "\ndrive {} {}",
            shell_words([&driver.input]),
            shell_words(driver.command())
        ));
    }
    lines.push(format!(
        "\nsleep {}\njudge\n",
        settings.settle.as_secs_f64()
    ));
    Ok(lines.join("\n"))
}

/// Windows that overlap, and a menu of one that is not active, need each window in its place.
fn arrangement(screen: &Screen) -> Option<String> {
    let geometry = |window: &Window| {
        let Area {
            x,
            y,
            width,
            height,
        } = window.area;
        format!("{width},{height},{x},{y}")
    };
    match &screen.windows[..] {
        [] => None,
        [only] => Some(format!("fit {} {}", only.area.width, only.area.height)),
        all => Some(format!(
            "arrange {}",
            all.iter().map(geometry).collect::<Vec<_>>().join(" ")
        )),
    }
}

fn judge_function(bug: &Bug) -> String {
    let test = match bug.class {
        _ if bug.is_in_helper => shell::has_helper_failed(bug),
        // Which of a function's checks fails on a stale object is a matter of chance.
        BugClass::Logged => {
            const CHECK: &str = ": assertion '";
            let marker = bug.log_marker.split_inclusive(CHECK).next();
            format!("has_logged {}", shell_words([marker.unwrap_or_default()]))
        }
        BugClass::Injection(Sink::Shell) => format!("[[ -e $home/{PROBE_MARK} ]]"),
        Ending(Outcome::OutOf(Resource::Memory)) => "soon has_swollen".into(),
        Ending(Outcome::OutOf(Resource::Processes)) => "soon has_multiplied".into(),
        Ending(Outcome::OutOf(Resource::Space)) => "soon has_filled_home".into(),
        Ending(Outcome::OutOf(Resource::Windows)) => "soon has_filled_screen".into(),
        Ending(Outcome::XError) => "has_crashed || has_logged 'X Error'".into(),
        Ending(outcome) if outcome.is_crash() => "has_crashed".into(),
        Ending(outcome) if outcome.is_hang() => "has_frozen".into(),
        _ => {
            let advice = format!(
                "Look at the window. pixelfuzz saw: {}",
                printable(bug.message.as_deref().unwrap_or_default())
            );
            return format!(
                "judge() {{ echo {} && sleep 10 && exit 2; }}",
                shell_words([advice])
            );
        }
    };
    let poison = POISON
        .map(|(name, value)| format!("{name}={value}"))
        .join(" ");
    let retry = bug
        .signal()
        .map_or_else(String::new, |_| format!("again_with {poison}; "));
    format!(
        "judge() {{ if {test}; then verdict 1 Reproduced.; else {retry}verdict 0 'Not reproduced.'; fi; }}"
    )
}

/// Menus and other windows keep their position relative to the active window.
fn move_to(view: &StepView, pixel: Pixel) -> String {
    let (x, y) = in_active_window(&view.screen, pixel);
    format!("mousemove --window \"$window\" -- {x} {y} sleep 0.02")
}

fn key(chord: Chord) -> String {
    // xdotool would take this one name for its own command.
    format!(
        "xdotool key {}",
        chord.to_string().replace("Help", "0xff6a")
    )
}

fn commands(view: &StepView) -> Vec<String> {
    let click = |button: u8| format!("mousedown {button} mouseup {button}");
    let at = |rest: &str| match view.path.first() {
        Some(pixel) => vec![
            format!("xdotool {} {rest}", move_to(view, *pixel))
                .trim_end()
                .into(),
        ],
        None => Vec::new(),
    };
    let without_menus = |command: String| {
        let menus = view
            .screen
            .windows
            .iter()
            .filter(|window| window.kind == Kind::Popup);
        menus
            .map(|_| "xdotool key Escape sleep 0.2".into())
            .chain([command])
            .collect()
    };
    match &view.action {
        Action::Click(Button::Left, _) => at(&click(1)),
        Action::Click(Button::Middle, _) => at(&click(2)),
        Action::Click(Button::Right, _) => at(&click(3)),
        Action::DoubleClick(_) => at(&format!("{0} sleep 0.02 {0}", click(1))),
        Action::Move(_) => at(""),
        Action::Drag(..) => {
            let [from, to] = view.path[..] else {
                return Vec::new();
            };
            let part = |from: i16, to: i16, step: i32| {
                let (from, to) = (i32::from(from), i32::from(to));
                (to - from) * step / 4 - (to - from) * (step - 1) / 4
            };
            let moves = (1..=4).map(|step| {
                format!(
                    "mousemove_relative -- {} {} sleep 0.02",
                    part(from.0, to.0, step),
                    part(from.1, to.1, step)
                )
            });
            at(&format!(
                "mousedown 1 {} mouseup 1",
                moves.collect::<Vec<_>>().join(" ")
            ))
        }
        Action::Scroll(direction, notches, _) => at(&format!(
            "click --repeat {notches} --delay 10 {}",
            4 + *direction as u8
        )),
        Action::Key(chord) => vec![key(*chord)],
        Action::Type(text) => text
            .split_inclusive(char::is_control)
            .flat_map(typing)
            .collect(),
        Action::TypeSecret(secret) => vec![format!(
            "xdotool type --delay 50 -- \"${{values[{}]}}\"",
            secret.variable
        )],
        Action::Wait(milliseconds) => vec![format!("sleep {}", f64::from(*milliseconds) / 1000.0)],
        Action::Resize(width, height) => {
            without_menus(format!("xdotool windowsize \"$window\" {width} {height}"))
        }
        Action::Close => without_menus("xdotool key alt+F4".into()),
        Action::LongPress(_) => at(&format!(
            "mousedown 1 sleep {} mouseup 1",
            f64::from(Action::LONG_PRESS) / 1000.0
        )),
        Action::Erase => vec!["xdotool key ctrl+a BackSpace".into()],
        Action::Back => vec!["xdotool key Escape".into()],
        Action::Expect(_)
        | Action::TryClick(_)
        | Action::Burst(_)
        | Action::Home
        | Action::Rotate(_) => Vec::new(),
    }
}

/// For a text whose last character may be a control character.
fn typing(text: &str) -> impl Iterator<Item = String> {
    let plain = text.trim_end_matches(char::is_control);
    // xdotool lends a key to each character that the keyboard lacks, and soon takes it back.
    let delay = if plain.is_ascii() { 12 } else { 200 };
    let typed = (!plain.is_empty())
        .then(|| format!("xdotool type --delay {delay} -- {}", shell_words([plain])));
    typed.into_iter().chain(
        text[plain.len()..]
            .chars()
            .map(Chord::of_character)
            .map(key),
    )
}
