//! Turning an action into gestures.

use super::app::AndroidApp;
use super::gesture::Gesture;
use super::keys::{Key, can_type};
use crate::case::{Action, Button, Direction, quote};
use crate::screen::{Area, Pixel, Role, Screen, View};

/// From Android 12 on, `input` is a call into the system. Before, it takes about a second to start.
const API_WITH_QUICK_INPUT: u32 = 31;
const API_WITH_MOTION_EVENTS: u32 = 29;
/// Android takes two taps for a double one if they are 40 to 300 ms apart.
const TAP_GAP: &str = "sleep 0.05";
const SWIPE_MILLISECONDS: u32 = 200;
/// A notch of the wheel is this part of the window, as a divisor.
const NOTCH: i32 = 8;
/// At this speed a list coasts for less than the finger has moved it, so that no row passes unseen.
const NOTCH_MILLISECONDS: u32 = 125;
/// The server needs a call for each key, so a longer text goes into an empty field at once.
const MOST_KEYS: usize = 16;

/// Why an action cannot be performed.
#[derive(Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// A phone has nothing like it, so the run can do without.
    NoEquivalent(&'static str),
    /// Its text has this character in it.
    Untypable(char),
    /// The same in a text that must not pass through the server, which logs what it is sent.
    UntypableSecret,
}

impl std::fmt::Display for Unsupported {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NoEquivalent(cause) => write!(out, "it is left out, as {cause}"),
            Self::Untypable(character) => write!(
                out,
                "adb can type only ASCII, and not {}",
                quote(&character.to_string())
            ),
            Self::UntypableSecret => write!(out, "a secret or a password can have only ASCII"),
        }
    }
}

/// The nearest pixel in an area.
fn inside(area: Area, (x, y): (i32, i32)) -> Pixel {
    let clamp = |at: i32, start: i16, size: u16| {
        let at = at
            .min(i32::from(start) + i32::from(size) - 1)
            .max(start.into());
        i16::try_from(at).unwrap_or(start)
    };
    (clamp(x, area.x, area.width), clamp(y, area.y, area.height))
}

impl AndroidApp {
    /// The lines for the device's shell that perform an action on a screen. No touch is outside its
    /// windows. `first` is the window that was active when the run began.
    pub fn commands(
        &self,
        action: &Action,
        screen: &Screen,
        first: Option<Area>,
    ) -> Result<Vec<String>, Unsupported> {
        let gestures = self.gestures(action, screen, first, false)?;
        Ok(gestures.iter().flat_map(Gesture::commands).collect())
    }

    /// Like [`Self::commands`], with what a server can do if there is one.
    pub(crate) fn gestures(
        &self,
        action: &Action,
        screen: &Screen,
        first: Option<Area>,
        has_server: bool,
    ) -> Result<Vec<Gesture>, Unsupported> {
        let translation = Translation {
            app: self,
            screen,
            first,
            has_server,
        };
        let all = translation.gestures(action)?;
        if has_server {
            return Ok(all);
        }
        Ok(all.iter().flat_map(Gesture::in_shell).collect())
    }
}

/// What the gestures for an action depend on.
struct Translation<'a> {
    app: &'a AndroidApp,
    screen: &'a Screen,
    first: Option<Area>,
    has_server: bool,
}

impl Translation<'_> {
    fn gestures(&self, action: &Action) -> Result<Vec<Gesture>, Unsupported> {
        let (app, screen) = (self.app, self.screen);
        let bounds = screen.bounds();
        let path = screen.path(action, self.first).into_iter();
        let path: Vec<_> = path
            .map(|(x, y)| inside(bounds, (x.into(), y.into())))
            .collect();
        let left_out = |cause| Err(Unsupported::NoEquivalent(cause));
        let gesture = match (action, &path[..]) {
            (Action::Click(Button::Left, _), &[at]) => Gesture::Tap(at),
            (Action::Click(Button::Right, _) | Action::LongPress(_), &[at]) => {
                Gesture::Swipe(at, at, Action::LONG_PRESS)
            }
            (Action::DoubleClick(_), &[at]) => {
                let taps = [at, at].map(|at| Gesture::Tap(at).commands().concat());
                Gesture::Shell(self.in_quick_succession(&taps, Some(TAP_GAP)))
            }
            (Action::Drag(..), &[from, to]) => Gesture::Swipe(from, to, SWIPE_MILLISECONDS),
            (Action::Press(_) | Action::Release(_), _) if app.api < API_WITH_MOTION_EVENTS => {
                return left_out("adb can hold a finger down only from Android 10 on");
            }
            (Action::Press(_), &[at]) => Gesture::Down(at),
            (Action::Release(_), &[at]) => Gesture::Up(at),
            (Action::Scroll(direction, notches, _), &[at]) => {
                scroll(app.api, bounds, *direction, *notches, at)
            }
            (Action::Key(chord), _) => {
                Gesture::Key(Key::of(*chord, app.api).map_err(Unsupported::NoEquivalent)?)
            }
            (Action::Type(_) | Action::TypeSecret(_), _) => return self.typing(action),
            (Action::Erase, _) => match self.field().map(|field| field.get("text")) {
                None | Some("") => return Ok(Vec::new()),
                Some(text) => Gesture::Erase(text.chars().count()),
            },
            (Action::Wait(milliseconds), _) => {
                Gesture::Shell(format!("sleep {}", f64::from(*milliseconds) / 1000.0))
            }
            (Action::Back | Action::Close, _) => Gesture::Key(Key::BACK),
            (Action::Home, _) => Gesture::Shell(app.go_home()),
            (Action::Kill, _) => Gesture::Shell(app.kill()),
            (Action::Revoke(permission), _) => Gesture::Shell(app.revoke(permission)),
            (Action::OpenLink(link), _) => Gesture::Shell(app.open_link(link)),
            (Action::Rotate(quarters), _) => Gesture::Shell(format!(
                "settings put system accelerometer_rotation 0; settings put system user_rotation {quarters}"
            )),
            (Action::TryClick(name), _) => return self.gestures(&screen.click_or_back(name)),
            (Action::Burst(parts), _) => Gesture::Shell(self.burst(parts)?),
            (Action::Expect(_), _) => return Ok(Vec::new()),
            (Action::Move(_) | Action::Click(Button::Middle, _), _) => {
                return left_out("a phone has no mouse");
            }
            (
                Action::PickFile(..)
                | Action::Clipboard(_)
                | Action::Hold(_)
                | Action::Restart
                | Action::Scale(_)
                | Action::Unplug
                | Action::Dismiss,
                _,
            ) => return left_out("it works only on the desktop"),
            (Action::Resize(..), _) => return left_out("a phone's windows have one size"),
            _ => return left_out("its place is not on the screen"),
        };
        Ok(vec![gesture])
    }

    /// The field that has the focus.
    fn field(&self) -> Option<&View> {
        let mut views = self.screen.hierarchy.iter().flat_map(|all| &all.0);
        views.find(|view| view.is("focused") && view.widget.role == Role::Field)
    }

    fn typing(&self, action: &Action) -> Result<Vec<Gesture>, Unsupported> {
        let (text, field) = (action.typed().unwrap_or_default(), self.field());
        let is_secret = matches!(action, Action::TypeSecret(_))
            || field.is_some_and(|field| field.widget.is_masked());
        match text.chars().find(|one| !can_type(*one)) {
            Some(_) if is_secret => return Err(Unsupported::UntypableSecret),
            Some(bad) if !self.has_server => return Err(Unsupported::Untypable(bad)),
            Some(_) if field.is_none() => {
                return Err(Unsupported::NoEquivalent(
                    "a text outside ASCII needs a field with the focus",
                ));
            }
            None if is_secret => return Ok(Gesture::Keys(text.into()).in_shell().collect()),
            _ => {}
        }
        // Return and Tab may move the focus, so nothing is known of the field after them.
        let mut is_empty = field.is_some_and(|field| field.widget.text.is_empty());
        let mut all = Vec::new();
        for part in text.split_inclusive(['\n', '\t']) {
            let line = part.trim_end_matches(['\n', '\t']);
            if !line.chars().all(can_type) || (is_empty && line.len() > MOST_KEYS) {
                let text = line.into();
                all.push(Gesture::Append { text, is_empty });
            } else if !line.is_empty() {
                all.push(Gesture::Keys(line.into()));
            }
            let end = part[line.len()..].chars().filter_map(Key::typing);
            all.extend(end.map(Gesture::Key));
            is_empty = false;
        }
        Ok(all)
    }

    /// A burst is always one line for the shell, so that it has the same pace wherever it is replayed.
    fn burst(&self, parts: &[Action]) -> Result<String, Unsupported> {
        let mut lines = Vec::new();
        for part in parts {
            if lines.last().is_some_and(|line: &String| {
                ["KEYCODE_BACK", "KEYCODE_ESCAPE"]
                    .iter()
                    .any(|key| line.ends_with(key))
            }) {
                return Err(Unsupported::NoEquivalent(
                    "what follows `back` in a burst might reach another application",
                ));
            }
            let line = self.app.commands(part, self.screen, self.first)?.join("; ");
            lines.extend(Some(line).filter(|line| !line.is_empty()));
        }
        Ok(self.in_quick_succession(&lines, None))
    }

    /// Where `input` is slow to start, each is started while those before still are.
    fn in_quick_succession(&self, lines: &[String], pause: Option<&str>) -> String {
        match (lines, pause) {
            ([], _) => ":".into(),
            _ if self.app.api < API_WITH_QUICK_INPUT => {
                let started: Vec<_> = lines.iter().map(|line| format!("({line}) &")).collect();
                started.join(&format!(" {TAP_GAP}; ")) + " wait"
            }
            (_, Some(pause)) => lines.join(&format!("; {pause}; ")),
            (_, None) => lines.join("; "),
        }
    }
}

/// How far a list coasts depends on the finger's exact speed. So it is kept from coasting, or else gets the same
/// command with and without a server. Pages that lie side by side need the speed.
fn scroll(api: u32, bounds: Area, direction: Direction, notches: u8, (x, y): Pixel) -> Gesture {
    let far = |size: u16| i32::from(notches) * i32::from(size) / NOTCH;
    // The finger goes the other way.
    let (right, down) = match direction {
        Direction::Up => (0, far(bounds.height)),
        Direction::Down => (0, -far(bounds.height)),
        Direction::Left => (far(bounds.width), 0),
        Direction::Right => (-far(bounds.width), 0),
    };
    let to = inside(bounds, (i32::from(x) + right, i32::from(y) + down));
    let time = u32::from(notches.min(4)) * NOTCH_MILLISECONDS;
    let swipe = Gesture::Swipe((x, y), to, time.max(SWIPE_MILLISECONDS));
    match direction {
        Direction::Left | Direction::Right => swipe,
        _ if api >= API_WITH_QUICK_INPUT => Gesture::Slide((x, y), to),
        _ => Gesture::Shell(swipe.commands().concat()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::screen::{Kind, Window};

    fn commands(line: &str, api: u32) -> Result<String, Unsupported> {
        let area = Area::new(0, 60, 1000, 1600);
        let window = Window::new(Kind::Window, area);
        let screen = Screen {
            windows: vec![window],
            size: Area::new(0, 0, 1000, 1800),
            ..Screen::default()
        };
        let app = AndroidApp {
            package: "org.app".into(),
            activity: "org.app/.Main".into(),
            api,
        };
        let lines = app.commands(&line.parse().unwrap(), &screen, Some(area))?;
        Ok(lines.join("\n"))
    }

    #[test]
    fn no_touch_reaches_a_bar() {
        for (line, expected) in [
            ("tap 50% 0", "input tap 500 60"),
            ("click -10 -500", "input tap 0 60"),
            ("click 7 100% in screen", "input tap 7 1659"),
            ("swipe 5 5 to 5 9000", "input swipe 5 65 5 1659 200"),
            (
                "scroll down 1 at 50% 50%",
                "input swipe 500 860 500 660 200",
            ),
            (
                "scroll down 99 at 50% 50%",
                "input swipe 500 860 500 60 500",
            ),
        ] {
            assert_eq!(commands(line, 30).unwrap(), expected);
        }
        assert_eq!(
            commands("scroll up 99 at 5 5", 31)
                .unwrap()
                .replace("input motionevent ", ""),
            "DOWN 5 65; MOVE 5 105; MOVE 5 1659; sleep 0.045; UP 5 1659"
        );
    }

    #[test]
    fn a_burst_is_one_line_and_overlaps_a_slow_input() {
        let burst = "burst click 1 1 then back";
        assert_eq!(
            commands(burst, 31).unwrap(),
            "input tap 1 61; input keyevent KEYCODE_BACK"
        );
        assert_eq!(
            commands(burst, 30).unwrap(),
            "(input tap 1 61) & sleep 0.05; (input keyevent KEYCODE_BACK) & wait"
        );
        assert!(commands("burst back then click 1 1", 31).is_err());
    }
}
