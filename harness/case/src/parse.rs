//! Reading one action from one line.

use std::str::FromStr;

use super::name::{name, path};
use super::parse_assertion::assertion;
use super::words::{Words, is_numeric, number};
use super::{Action, Anchor, Button, Direction, Modifier, Name, Place, Point, Secret};
use crate::document::is_name;
use crate::limits::{CHARACTERS, CONTENTS};

/// Each verb, with an example for error messages.
const EXAMPLES: [(&str, &str); 38] = [
    ("click", "click 176 155` or `click \"OK\""),
    ("double-click", "double-click 50% 20"),
    ("right-click", "right-click 50% 50%"),
    ("middle-click", "middle-click 50% 50%"),
    ("move", "move 50% 50%"),
    ("drag", "drag 10% 10% to 90% 90%"),
    ("scroll", "scroll down 3 at 50% 50%"),
    ("key", "key ctrl+s"),
    ("type", "type \"hello\""),
    ("wait", "wait 500"),
    ("resize", "resize 640 480"),
    ("close", "close"),
    ("expect", "expect \"Result\" is \"42\""),
    ("assume", "assume \"Undo\" is enabled"),
    ("remember", "remember \"Result\" as @before"),
    ("check", "check property \"sum\""),
    ("long-press", "long-press 50% 50%"),
    ("try-click", "try-click \"Send\""),
    ("erase", "erase"),
    ("back", "back"),
    ("home", "home"),
    ("rotate", "rotate 90"),
    ("burst", "burst click \"Send\" then back"),
    ("menu", "menu \"File\" \"Save\""),
    ("set", "set \"Width\" \"10\""),
    ("choose", "choose \"Units\" \"mm\""),
    ("press", "press 10 20"),
    ("release", "release 30 40"),
    ("pick-file", "pick-file \"drawing.svg\""),
    ("clipboard", "clipboard \"some text\""),
    ("hold", "hold ctrl+shift"),
    ("restart", "restart"),
    ("scale", "scale 150"),
    ("unplug", "unplug"),
    ("dismiss", "dismiss"),
    ("kill", "kill"),
    ("revoke", "revoke \"android.permission.CAMERA\""),
    ("open-link", "open-link \"notes://open/1\""),
];

/// Takes a verb in any case, with its two halves joined in any way. Returns it and its example.
pub fn verb(words: &mut Words) -> Option<(&'static str, &'static str)> {
    let mut written = words.take()?.to_ascii_lowercase().replace(['-', '_'], "");
    let second_half = match written.as_str() {
        "double" | "right" | "middle" | "try" => &["click", "tap"][..],
        "long" => &["press"],
        "pick" => &["file"],
        "open" => &["link"],
        _ => &[],
    };
    written.extend(second_half.iter().copied().find(|half| words.skip(half)));
    let written = written.replace("tap", "click").replace("swipe", "drag");
    EXAMPLES
        .into_iter()
        .find(|(verb, _)| verb.replace('-', "") == written)
}

impl FromStr for Action {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let mut words = Words::new(line);
        let (action, example) = action(&mut words, true)?;
        match words.take() {
            Some(extra) => Err(format!(
                "`{extra}` is one word too many (a good line is `{example}`)"
            )),
            None => Ok(action),
        }
    }
}

/// Reads `enter "Name" "text"`, which an alphabet has beside actions. Returns nothing for another verb.
pub fn parse_entry(line: &str) -> Option<Result<(Name, String), String>> {
    let mut words = Words::new(line);
    let read =
        words
            .skip("enter")
            .then(|| match (name(&mut words)?, words.text()?, words.take()) {
                (name, text, None) => Ok((name, text)),
                (.., Some(extra)) => Err(format!("`{extra}` is one word too many")),
            });
    Some(read?.map_err(|cause| format!("{cause} (a good line is `enter \"Name\" \"text\"`)")))
}

/// Takes an action. Returns it and its verb's example.
fn action(words: &mut Words, may_burst: bool) -> Result<(Action, &'static str), String> {
    let written: String = words
        .peek()
        .ok_or("an action is missing")?
        .chars()
        .take(40)
        .collect();
    let (verb, example) = verb(words).ok_or_else(|| {
        let verbs = EXAMPLES.map(|(verb, _)| verb).join(", ");
        format!("`{written}` is not an action; the actions are {verbs}")
    })?;
    let action = match verb {
        "burst" if may_burst => burst(words)?,
        "burst" => return Err("a burst cannot be part of another".into()),
        _ => arguments(verb, words)
            .map_err(|cause| format!("{cause} (a good line is `{example}`)"))?,
    };
    Ok((action, example))
}

fn burst(words: &mut Words) -> Result<Action, String> {
    let mut parts = Vec::new();
    while parts.is_empty() || words.skip("then") {
        let (part, _) = action(words, false)?;
        if part.stands_alone() {
            return Err(format!("`{part}` must be on a line of its own"));
        }
        if !part.fits_burst() {
            return Err(format!(
                "`{part}` must read the screen, for which a burst has no time"
            ));
        }
        if parts.len() == Action::LONGEST_BURST {
            return Err(format!(
                "a burst can have {} actions at most",
                Action::LONGEST_BURST
            ));
        }
        parts.push(part);
    }
    Ok(Action::Burst(parts))
}

fn arguments(verb: &str, words: &mut Words) -> Result<Action, String> {
    Ok(match verb {
        "click" => Action::Click(Button::Left, place(words)?),
        "right-click" => Action::Click(Button::Right, place(words)?),
        "middle-click" => Action::Click(Button::Middle, place(words)?),
        "double-click" => Action::DoubleClick(place(words)?),
        "move" => Action::Move(place(words)?),
        "drag" => {
            let from = point(words)?;
            words.skip("to");
            Action::Drag(from, point(words)?, anchor(words)?)
        }
        "scroll" => {
            let (direction, _) = (Direction::ALL
                .into_iter()
                .find(|(_, word)| words.skip(word)))
            .ok_or("the direction must be up, down, left or right")?;
            let mut notches = 1;
            if !words.skip("at") {
                notches = number(words, "number of notches", 1..=u8::MAX)?;
                words.skip("at");
            }
            Action::Scroll(direction, notches, place(words)?)
        }
        "key" => Action::Key(words.take().ok_or("the key is missing")?.parse()?),
        "type" => typing(words)?,
        "set" => Action::Set(name(words)?, typing(words)?.into()),
        "menu" => Action::Menu(path(words)?),
        "choose" => Action::Choose(name(words)?, name(words)?),
        "press" => Action::Press(place(words)?),
        "release" => Action::Release(place(words)?),
        "pick-file" => pick_file(words)?,
        "clipboard" => Action::Clipboard(contents(words)?),
        "hold" => {
            let names = words.take().unwrap_or_default().split('+');
            let keys: Option<_> = names.map(Modifier::named).collect();
            Action::Hold(keys.ok_or("only ctrl, alt, shift and super can be held")?)
        }
        "wait" => Action::Wait(number(
            words,
            "number of milliseconds",
            0..=Action::LONGEST_WAIT,
        )?),
        "resize" => Action::Resize(
            number(words, "width", 1..=32767)?,
            number(words, "height", 1..=32767)?,
        ),
        "expect" | "assume" | "remember" | "check" => Action::Expect(assertion(verb, words)?),
        "long-press" => Action::LongPress(place(words)?),
        "try-click" => Action::TryClick(name(words)?),
        "erase" => Action::Erase,
        "restart" => Action::Restart,
        "scale" => Action::Scale(number(words, "scale in per cent", Action::SCALES)?),
        "unplug" => Action::Unplug,
        "dismiss" => Action::Dismiss,
        "back" => Action::Back,
        "home" => Action::Home,
        "kill" => Action::Kill,
        "revoke" => revoke(words)?,
        "open-link" => open_link(words)?,
        "rotate" => {
            let quarters =
                (0..4).find(|quarters| words.skip(&(90 * u16::from(*quarters)).to_string()));
            Action::Rotate(quarters.ok_or("the angle must be 0, 90, 180 or 270")?)
        }
        _ => Action::Close,
    })
}

fn pick_file(words: &mut Words) -> Result<Action, String> {
    /// Linux has no longer paths.
    const LONGEST_PATH: usize = 4095;
    let path = words.text()?;
    if path.is_empty() || path.len() > LONGEST_PATH || path.contains(char::is_control) {
        return Err(format!(
            "a path has 1 to {LONGEST_PATH} bytes, and no control character"
        ));
    }
    let contents = words.skip("with").then(|| contents(words)).transpose()?;
    if contents.is_some() && !is_name(&path) {
        return Err("a file with contents needs a short name without a folder".into());
    }
    Ok(Action::PickFile(path, contents))
}

fn revoke(words: &mut Words) -> Result<Action, String> {
    let name = words.text()?;
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.contains('.')
        && (name.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    is_name
        .then_some(Action::Revoke(name))
        .ok_or_else(|| "a permission needs its whole name, as in the manifest".into())
}

fn open_link(words: &mut Words) -> Result<Action, String> {
    let link = words.text()?;
    let has_scheme =
        link.starts_with(|first: char| first.is_ascii_alphabetic()) && link.contains(':');
    if !has_scheme || link.len() > Action::LONGEST_LINK || link.contains(char::is_control) {
        return Err(format!(
            "a link has a scheme, up to {} bytes, and no control character",
            Action::LONGEST_LINK
        ));
    }
    Ok(Action::OpenLink(link))
}

fn contents(words: &mut Words) -> Result<Vec<u8>, String> {
    let bytes = Some(words.bytes()?).filter(|bytes| bytes.len() <= CONTENTS);
    bytes.ok_or_else(|| format!("one line can hold {CONTENTS} bytes at most"))
}

fn typing(words: &mut Words) -> Result<Action, String> {
    if words.peek().is_some_and(|word| word.starts_with('$')) {
        return secret(words);
    }
    match words.text()? {
        text if text.chars().count() <= CHARACTERS => Ok(Action::Type(text)),
        _ => Err(format!("one line can type {CHARACTERS} characters at most")),
    }
}

fn secret(words: &mut Words) -> Result<Action, String> {
    let word = words.take().unwrap_or_default();
    let braced = word
        .strip_prefix("${")
        .and_then(|rest| rest.strip_suffix('}'));
    let variable = braced.unwrap_or(&word[1..]);
    let is_name = variable.starts_with(|first: char| !first.is_ascii_digit())
        && (variable.chars()).all(|one| one.is_ascii_alphanumeric() || one == '_');
    if !is_name {
        return Err(
            "`$` must be followed by the name of a variable, as in `type $PASSWORD`".into(),
        );
    }
    // Build servers set the secrets that they withhold to nothing.
    let text = std::env::var(variable).ok().filter(|text| !text.is_empty());
    if text
        .as_ref()
        .is_some_and(|text| text.chars().count() > CHARACTERS)
    {
        return Err(format!("{variable} has more than {CHARACTERS} characters"));
    }
    Ok(Action::TypeSecret(Secret {
        variable: variable.into(),
        text,
    }))
}

fn place(words: &mut Words) -> Result<Place, String> {
    if words.peek().is_none_or(is_numeric) {
        Ok(Place::Point(point(words)?, anchor(words)?))
    } else {
        name(words).map(Place::Widget)
    }
}

fn point(words: &mut Words) -> Result<Point, String> {
    let mut coordinate = || words.take().ok_or("a point needs two coordinates")?.parse();
    Ok(Point {
        x: coordinate()?,
        y: coordinate()?,
    })
}

fn anchor(words: &mut Words) -> Result<Anchor, String> {
    if !words.skip("in") {
        return Ok(Anchor::Active);
    }
    let anchors = [
        ("first", Anchor::First),
        ("popup", Anchor::Popup),
        ("active", Anchor::Active),
        ("screen", Anchor::Screen),
    ];
    let found = anchors.into_iter().find(|(word, _)| words.skip(word));
    Ok(found
        .ok_or("`in` must be followed by first, popup, active or screen")?
        .1)
}
