//! The canonical form of a script.

use std::fmt::{self, Display};

use super::words::{quote, quote_bytes};
use super::{Action, Anchor, Button, Direction, Place, Point, SCRIPT_VERSION, TestCase};

impl Display for TestCase {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "pixelfuzz {SCRIPT_VERSION}")?;
        self.document
            .iter()
            .try_for_each(|document| document.fmt(out))?;
        self.actions
            .iter()
            .try_for_each(|action| writeln!(out, "{action}"))
    }
}

impl Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Click(Button::Left, at) => write!(out, "click {at}"),
            Self::Click(Button::Middle, at) => write!(out, "middle-click {at}"),
            Self::Click(Button::Right, at) => write!(out, "right-click {at}"),
            Self::DoubleClick(at) => write!(out, "double-click {at}"),
            Self::Move(to) => write!(out, "move {to}"),
            Self::Drag(from, to, anchor) => write!(out, "drag {from} to {to}{anchor}"),
            Self::Scroll(direction, notches, at) => {
                let (_, direction) = Direction::ALL[*direction as usize];
                write!(out, "scroll {direction} {notches} at {at}")
            }
            Self::Key(chord) => write!(out, "key {chord}"),
            Self::Type(_) | Self::TypeSecret(_) => write!(out, "type {}", text_of(self)),
            Self::Set(field, typing) => write!(out, "set {field} {}", text_of(typing)),
            Self::Menu(path) => {
                out.write_str("menu")?;
                path.iter().try_for_each(|name| write!(out, " {name}"))
            }
            Self::Choose(list, entry) => write!(out, "choose {list} {entry}"),
            Self::Press(at) => write!(out, "press {at}"),
            Self::Release(at) => write!(out, "release {at}"),
            Self::PickFile(path, None) => write!(out, "pick-file {}", quote(path)),
            Self::PickFile(name, Some(bytes)) => {
                write!(out, "pick-file {} with {}", quote(name), quote_bytes(bytes))
            }
            Self::Clipboard(bytes) => write!(out, "clipboard {}", quote_bytes(bytes)),
            Self::Hold(keys) => {
                let keys: Vec<_> = keys.iter().map(ToString::to_string).collect();
                write!(out, "hold {}", keys.join("+"))
            }
            Self::Wait(milliseconds) => write!(out, "wait {milliseconds}"),
            Self::Resize(width, height) => write!(out, "resize {width} {height}"),
            Self::Restart => write!(out, "restart"),
            Self::Scale(percent) => write!(out, "scale {percent}"),
            Self::Unplug => write!(out, "unplug"),
            Self::Dismiss => write!(out, "dismiss"),
            Self::Close => write!(out, "close"),
            Self::LongPress(at) => write!(out, "long-press {at}"),
            Self::TryClick(name) => write!(out, "try-click {name}"),
            Self::Erase => write!(out, "erase"),
            Self::Back => write!(out, "back"),
            Self::Home => write!(out, "home"),
            Self::Kill => write!(out, "kill"),
            Self::Revoke(permission) => write!(out, "revoke {}", quote(permission)),
            Self::OpenLink(link) => write!(out, "open-link {}", quote(link)),
            Self::Rotate(quarters) => write!(out, "rotate {}", 90 * u16::from(*quarters)),
            Self::Burst(parts) => {
                let parts: Vec<_> = parts.iter().map(Self::to_string).collect();
                write!(out, "burst {}", parts.join(" then "))
            }
            Self::Expect(assertion) => assertion.fmt(out),
        }
    }
}

impl Action {
    /// Its line for a message, without the contents of a file.
    pub fn brief(&self) -> String {
        match self {
            Self::PickFile(name, _) => Self::PickFile(name.clone(), None).to_string(),
            _ => self.to_string(),
        }
    }
}

/// What an action types, as a script writes it.
fn text_of(typing: &Action) -> String {
    match typing {
        Action::TypeSecret(secret) => format!("${}", secret.variable),
        _ => quote(typing.typed().unwrap_or_default()),
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Point(point, anchor) => write!(out, "{point}{anchor}"),
            Self::Widget(name) => name.fmt(out),
        }
    }
}

impl Display for Point {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.x, self.y)
    }
}

/// The end of a line: nothing for the active window.
impl Display for Anchor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Active => "",
            Self::First => " in first",
            Self::Popup => " in popup",
            Self::Screen => " in screen",
        })
    }
}
