//! Turning an action into commands for the device's shell.

use super::keys;
use crate::case::{Action, Button, Direction, quote};
use crate::screen::{Area, Pixel, Role, Screen};

/// From Android 12 on, `input` is a call into the system. Before, it takes about a second to start.
const API_WITH_QUICK_INPUT: u32 = 31;
const API_WITH_MOTION_EVENTS: u32 = 29;
/// Android takes two taps for a double one if they are 40 to 300 ms apart.
const TAP_GAP: &str = "sleep 0.05";
/// In this time the launcher becomes idle, upon which the activity is stopped.
const HOME_PAUSE: &str = "sleep 0.5";
const SWIPE_MILLISECONDS: u32 = 200;
/// A notch of the wheel is this part of the window, as a divisor.
const NOTCH: i32 = 8;

pub const BACK: &str = "input keyevent KEYCODE_BACK";

/// Why an action cannot be performed.
#[derive(Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// A phone has nothing like it, so the run can do without.
    NoEquivalent(&'static str),
    /// Its text has this character in it.
    Untypable(char),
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
        }
    }
}

pub fn tap((x, y): Pixel) -> String {
    format!("input tap {x} {y}")
}

fn swipe(from: Pixel, to: Pixel, milliseconds: u32) -> String {
    format!(
        "input swipe {} {} {} {} {milliseconds}",
        from.0, from.1, to.0, to.1
    )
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

/// What the commands for an action depend on.
pub struct Gestures<'a> {
    pub api: u32,
    /// The command that brings the application back to the front.
    pub relaunch: String,
    pub screen: &'a Screen,
    pub first: Option<Area>,
}

impl Gestures<'_> {
    pub fn commands(&self, action: &Action) -> Result<Vec<String>, Unsupported> {
        let (screen, first) = (self.screen, self.first);
        let bounds = screen.bounds();
        let path = screen.path(action, first).into_iter();
        let path: Vec<_> = path
            .map(|(x, y)| inside(bounds, (x.into(), y.into())))
            .collect();
        let line = match (action, &path[..]) {
            (Action::Click(Button::Left, _), &[at]) => tap(at),
            (Action::Click(Button::Right, _) | Action::LongPress(_), &[at]) => {
                swipe(at, at, Action::LONG_PRESS)
            }
            (Action::DoubleClick(_), &[at]) => {
                self.in_quick_succession(&[tap(at), tap(at)], Some(TAP_GAP))
            }
            (Action::Drag(..), &[from, to]) => swipe(from, to, SWIPE_MILLISECONDS),
            (Action::Press(_) | Action::Release(_), _) if self.api < API_WITH_MOTION_EVENTS => {
                return Err(Unsupported::NoEquivalent(
                    "adb can hold a finger down only from Android 10 on",
                ));
            }
            (Action::Press(_), &[(x, y)]) => format!("input motionevent DOWN {x} {y}"),
            (Action::Release(_), &[(x, y)]) => {
                format!("input motionevent MOVE {x} {y}; input motionevent UP {x} {y}")
            }
            (Action::Scroll(direction, notches, _), &[(x, y)]) => {
                let far = |size: u16| i32::from(*notches) * i32::from(size) / NOTCH;
                // The finger goes the other way.
                let (right, down) = match direction {
                    Direction::Up => (0, far(bounds.height)),
                    Direction::Down => (0, -far(bounds.height)),
                    Direction::Left => (far(bounds.width), 0),
                    Direction::Right => (-far(bounds.width), 0),
                };
                swipe(
                    (x, y),
                    inside(bounds, (i32::from(x) + right, i32::from(y) + down)),
                    SWIPE_MILLISECONDS,
                )
            }
            (Action::Key(chord), _) => {
                keys::press(*chord, self.api).map_err(Unsupported::NoEquivalent)?
            }
            (Action::Type(_) | Action::TypeSecret(_), _) => {
                let text = action.typed().unwrap_or_default();
                let bad = text.chars().find(|one| !keys::can_type(*one));
                return bad.map_or_else(
                    || Ok(keys::write(text)),
                    |bad| Err(Unsupported::Untypable(bad)),
                );
            }
            (Action::Erase, _) => {
                let mut views = screen.hierarchy.iter().flat_map(|hierarchy| &hierarchy.0);
                let field =
                    views.find(|view| view.is("focused") && view.widget.role == Role::Field);
                return Ok(keys::erase(
                    field.map_or(0, |field| field.get("text").chars().count()),
                ));
            }
            (Action::Wait(milliseconds), _) => {
                format!("sleep {}", f64::from(*milliseconds) / 1000.0)
            }
            (Action::Back | Action::Close, _) => BACK.into(),
            (Action::Home, _) => format!(
                "input keyevent KEYCODE_HOME; {HOME_PAUSE}; {} >/dev/null 2>&1",
                self.relaunch
            ),
            (Action::Rotate(quarters), _) => {
                format!(
                    "settings put system accelerometer_rotation 0; settings put system user_rotation {quarters}"
                )
            }
            (Action::TryClick(name), _) => {
                return self.commands(&screen.click_or_back(name));
            }
            (Action::Burst(parts), _) => self.burst(parts)?,
            (Action::Expect(_), _) => return Ok(Vec::new()),
            (Action::Move(_) | Action::Click(Button::Middle, _), _) => {
                return Err(Unsupported::NoEquivalent("a phone has no mouse"));
            }
            (
                Action::PickFile(..) | Action::Clipboard(_) | Action::Hold(_) | Action::Restart,
                _,
            ) => {
                return Err(Unsupported::NoEquivalent("it works only on the desktop"));
            }
            (Action::Resize(..), _) => {
                return Err(Unsupported::NoEquivalent("a phone's windows have one size"));
            }
            _ => return Err(Unsupported::NoEquivalent("its place is not on the screen")),
        };
        Ok(vec![line])
    }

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
            let line = self.commands(part)?.join("; ");
            lines.extend(Some(line).filter(|line| !line.is_empty()));
        }
        Ok(self.in_quick_succession(&lines, None))
    }

    /// Where `input` is slow to start, each is started while those before still are.
    fn in_quick_succession(&self, lines: &[String], pause: Option<&str>) -> String {
        match (lines, pause) {
            ([], _) => ":".into(),
            _ if self.api < API_WITH_QUICK_INPUT => {
                let started: Vec<_> = lines.iter().map(|line| format!("({line}) &")).collect();
                started.join(&format!(" {TAP_GAP}; ")) + " wait"
            }
            (_, Some(pause)) => lines.join(&format!("; {pause}; ")),
            (_, None) => lines.join("; "),
        }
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
        let gestures = Gestures {
            api,
            relaunch: String::new(),
            screen: &screen,
            first: Some(area),
        };
        Ok(gestures.commands(&line.parse().unwrap())?.join("\n"))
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
                "input swipe 500 860 500 60 200",
            ),
        ] {
            assert_eq!(commands(line, 34).unwrap(), expected);
        }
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
