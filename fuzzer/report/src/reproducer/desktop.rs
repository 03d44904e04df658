//! A shell script that reproduces a finding with xdotool, and without pixelfuzz. On Wayland, Sway is
//! its compositor.
//!
//! A window manager puts windows where it likes, so every pixel is counted from a window's corner.

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::case::{Action, Button, Chord, Modifier, is_picture};
use pixelfuzz_harness::probe::{PROBE_MARK, Sink};
use pixelfuzz_harness::screen::{Kind, Pixel, Screen, Window};
use pixelfuzz_harness::{
    Description, DisplayKind, Driver, Mode, Outcome, Resource, Result, Settings, chromium_command,
    printable,
};
use pixelfuzz_store::finding::input_file;
use pixelfuzz_triage::BugClass::Ending;
use pixelfuzz_triage::{Bug, BugClass, POISON, Reproduction, StepView};

use super::shell;
use crate::steps::{self, in_active_window};

const FUNCTIONS: &str = include_str!("desktop.sh");
const X11_FUNCTIONS: &str = include_str!("x11.sh");
const WAYLAND_FUNCTIONS: &str = include_str!("wayland.sh");

pub fn script(reproduction: &Reproduction) -> Result<String> {
    let (bug, case, settings) = (reproduction.bug, reproduction.case, reproduction.settings);
    let is_wayland = settings.display == Some(DisplayKind::Wayland);
    let mut lines = vec![
        shell::title(bug),
        shell::enter_sandbox(settings, case)?,
        FUNCTIONS.into(),
        (if is_wayland {
            WAYLAND_FUNCTIONS
        } else {
            X11_FUNCTIONS
        })
        .into(),
        judge_function(bug, reproduction.description),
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
    let mut logging = Settings::clone(settings);
    if reproduction.description.has_pages {
        logging.command = chromium_command(&settings.command, "--enable-logging=stderr");
    }
    lines.extend(shell::prepare_environment(&logging)?);
    lines.extend(shell::enable_detection(bug).map(String::from));
    // Opening the document may be enough to crash the target.
    let may_end = settings.opens_document() && reproduction.steps.is_empty();
    lines.extend(may_end.then(|| "may_end=1".into()));
    // The X display is there only for Sway.
    lines.extend(is_wayland.then(|| r#"command=(env -u DISPLAY "${command[@]}")"#.into()));
    lines.push(r#"start "${command[@]}""#.into());
    let (mut is_button_held, mut held_keys) = (false, Vec::<Modifier>::new());
    for (index, (view, pause)) in shell::paced(reproduction).enumerate() {
        lines.push(format!("\n# {}\nafter {pause}", steps::sentence(view)));
        if index == reproduction.setup.len() && index > 0 {
            lines.push("first=$window".into());
        }
        // Moving windows takes time, and would close an open menu.
        if !view.is_immediate
            && !is_button_held
            && held_keys.is_empty()
            && open_menus(&view.screen) == 0
        {
            lines.extend(arrangement(&view.screen));
        }
        if let Action::PickFile(name, Some(bytes)) = &view.action {
            let (name, bytes) = (shell_words([name]), shell::escaped(bytes));
            lines.push(format!("printf %b {bytes} >\"$home\"/{name}"));
        }
        let gestures = view.gestures();
        for (index, gesture) in gestures.iter().enumerate() {
            for part in gesture.parts() {
                if is_wayland || !part.action.is_for_wayland() {
                    lines.extend(commands(&part));
                }
                is_button_held = match part.action {
                    Action::Press(_) => true,
                    Action::Release(_) => false,
                    _ => is_button_held,
                };
            }
            if index + 1 < gestures.len() {
                // A menu opens late if its code must first be read from the disk.
                lines.extend([shell::pause_after(gesture), "await_rest".into()]);
            }
        }
        match &view.action {
            Action::Hold(keys) => held_keys.extend(keys),
            _ => lines.extend(
                held_keys
                    .drain(..)
                    .map(|key| format!("xdotool keyup {key}")),
            ),
        }
    }
    if let Mode::Driver(driver) = &settings.mode {
        let words = [vec![driver.input.clone()], driver.command()].concat();
        lines.push(format!("\ndrive {}", shell_words(words)));
    }
    lines.push(shell::ending(settings));
    Ok(lines.join("\n"))
}

fn open_menus(screen: &Screen) -> usize {
    let windows = screen.windows.iter();
    windows.filter(|window| window.kind == Kind::Popup).count()
}

/// Windows that overlap, and a menu of one that is not active, need each window in its place.
fn arrangement(screen: &Screen) -> Option<String> {
    let geometry = |Window { area, .. }: &Window| {
        format!("{},{},{},{}", area.width, area.height, area.x, area.y)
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

fn judge_function(bug: &Bug, description: &Description) -> String {
    let test = match bug.class {
        _ if bug.is_in_helper => shell::has_helper_failed(bug),
        // Which of a function's checks fails on a stale object is a matter of chance.
        BugClass::Logged => {
            const CHECK: &str = ": assertion '";
            let marker = bug.log_marker.split_inclusive(CHECK).next();
            let marker = shell_words([marker.unwrap_or_default()]);
            let test = format!("await_rest; has_logged {marker}");
            // WebKit prints a page's errors only if its program has asked for that.
            if bug.is_of_page && !description.has_pages {
                let advice = shell_words([format!(
                    "Look for this in the page's console: {}",
                    printable(&bug.log_marker)
                )]);
                format!("{test} || verdict 2 {advice}")
            } else {
                test
            }
        }
        BugClass::Injection(Sink::Shell) => format!("[[ -e $home/{PROBE_MARK} ]]"),
        Ending(Outcome::OutOf(Resource::Memory)) => "soon has_swollen".into(),
        Ending(Outcome::OutOf(Resource::Processes)) => "soon has_multiplied".into(),
        Ending(Outcome::OutOf(Resource::Space)) => "soon has_filled_home".into(),
        Ending(Outcome::OutOf(Resource::Windows)) => "soon has_filled_screen".into(),
        Ending(Outcome::XError) => "has_crashed || has_logged 'X Error'".into(),
        // The client's library prints it as in `xdg_surface@12: error 3`.
        Ending(Outcome::ProtocolError) => {
            r#"grep -qE '[@#][0-9]+: error [0-9]+|Protocol error' "$log" || has_crashed"#.into()
        }
        Ending(outcome) if outcome.is_crash() => "has_crashed".into(),
        Ending(outcome) if outcome.is_hang() => "has_frozen".into(),
        _ => {
            let message = printable(bug.message.as_deref().unwrap_or_default());
            let advice = shell_words([format!("Look at the window. pixelfuzz saw: {message}")]);
            return format!("judge() {{ echo {advice} && sleep 10 && exit 2; }}");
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

fn key(chord: Chord) -> String {
    // xdotool would take this one name for its own command.
    format!(
        "xdotool key {}",
        chord.to_string().replace("Help", "0xff6a")
    )
}

fn commands(view: &StepView) -> Vec<String> {
    let click = |button: u8| format!("mousedown {button} mouseup {button}");
    // Menus and other windows keep their position relative to the active window.
    let point = |pixel: Pixel, rest: &str| {
        let (x, y) = in_active_window(&view.screen, pixel);
        format!("point {x} {y} {rest}").trim_end().to_owned()
    };
    let at = |rest: &str| Vec::from_iter(view.path.first().map(|pixel| point(*pixel, rest)));
    let without_menus = |command: String| {
        let mut lines = vec!["xdotool key Escape sleep 0.2".into(); open_menus(&view.screen)];
        lines.push(command);
        lines
    };
    match &view.action {
        Action::Click(Button::Left, _) => at(&click(1)),
        Action::Click(Button::Middle, _) => at(&click(2)),
        Action::Click(Button::Right, _) => at(&click(3)),
        Action::DoubleClick(_) => at(&format!("{0} sleep 0.02 {0}", click(1))),
        Action::Move(_) => at(""),
        Action::Press(_) => at("mousedown 1"),
        // Toolkits begin a drag only after some movement.
        Action::Release(_) => {
            at("mousemove_relative 1 0 sleep 0.02 mousemove_relative -- -1 0 sleep 0.02 mouseup 1")
        }
        Action::Drag(..) => {
            let [from, to] = view.path[..] else {
                return Vec::new();
            };
            let steps = [
                (0, "mousedown 1"),
                (1, ""),
                (2, ""),
                (3, ""),
                (4, "mouseup 1"),
            ];
            let along = |(step, rest)| {
                let between = |from: i16, to: i16| from + (to - from) * step / 4;
                point((between(from.0, to.0), between(from.1, to.1)), rest)
            };
            steps.map(along).into()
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
            "type_any_text \"${{values[{}]}}\"",
            secret.variable
        )],
        Action::Wait(milliseconds) => vec![format!("sleep {}", f64::from(*milliseconds) / 1000.0)],
        Action::Resize(width, height) => without_menus(format!("resize {width} {height}")),
        Action::Close => without_menus("close_window".into()),
        Action::Dismiss => Vec::from_iter((open_menus(&view.screen) > 0).then(|| "dismiss".into())),
        Action::Scale(percent) => vec![format!("scale {percent}")],
        Action::Unplug => vec![format!("unplug {}", f64::from(Action::UNPLUGGED) / 1000.0)],
        Action::LongPress(_) => at(&format!(
            "mousedown 1 sleep {} mouseup 1",
            f64::from(Action::LONG_PRESS) / 1000.0
        )),
        Action::Hold(keys) => keys
            .iter()
            .map(|key| format!("xdotool keydown {key}"))
            .collect(),
        Action::Clipboard(bytes) => {
            let kind = if is_picture(bytes) {
                "image/png"
            } else {
                "UTF8_STRING"
            };
            vec![format!("copy {kind} {}", shell::escaped(bytes))]
        }
        Action::Restart => without_menus(r#"restart "${command[@]}""#.into()),
        Action::Erase => vec!["xdotool key ctrl+a BackSpace".into()],
        Action::Back => vec!["xdotool key Escape".into()],
        Action::Expect(_)
        | Action::TryClick(_)
        | Action::Burst(_)
        | Action::Menu(_)
        | Action::Set(..)
        | Action::Choose(..)
        | Action::PickFile(..)
        | Action::Home
        | Action::Kill
        | Action::Revoke(_)
        | Action::OpenLink(_)
        | Action::Rotate(_) => Vec::new(),
    }
}

/// For a text whose last character may be a control character.
fn typing(text: &str) -> impl Iterator<Item = String> {
    let plain = text.trim_end_matches(char::is_control);
    let command = if plain.is_ascii() {
        "xdotool type --delay 12 --"
    } else {
        "type_any_text"
    };
    let typed = (!plain.is_empty()).then(|| format!("{command} {}", shell_words([plain])));
    let controls = text[plain.len()..].chars().map(Chord::of_character);
    typed.into_iter().chain(controls.map(key))
}
