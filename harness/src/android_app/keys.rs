//! Keys and text for Android's `input`.

use xkeysym::{Keysym, key};

use crate::case::{Chord, Modifier};

/// The events of one command all bear its first moment, and Android drops those that are 10 s old.
const KEYS_AT_ONCE: usize = 100;
/// From Android 13 on, `input keycombination` holds modifiers down.
const API_WITH_CHORDS: u32 = 33;

/// A text as one word for the device's shell.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Keys that reach the system, such as those for power, volume and recent applications, are not among them.
const NAMED: [(u32, &str); 17] = [
    (key::Return, "ENTER"),
    (key::KP_Enter, "NUMPAD_ENTER"),
    (key::Tab, "TAB"),
    (key::space, "SPACE"),
    (key::Escape, "ESCAPE"),
    (key::BackSpace, "DEL"),
    (key::Delete, "FORWARD_DEL"),
    (key::Left, "DPAD_LEFT"),
    (key::Right, "DPAD_RIGHT"),
    (key::Up, "DPAD_UP"),
    (key::Down, "DPAD_DOWN"),
    (key::Home, "MOVE_HOME"),
    (key::End, "MOVE_END"),
    (key::Page_Up, "PAGE_UP"),
    (key::Page_Down, "PAGE_DOWN"),
    (key::Menu, "MENU"),
    (key::XF86_Back, "BACK"),
];

/// Whether Android's virtual keyboard has it.
pub fn can_type(character: char) -> bool {
    matches!(character, ' '..='~' | '\n' | '\t')
}

/// The command for a key, or why there is none.
pub fn press(chord: Chord, api: u32) -> Result<String, &'static str> {
    let character = Keysym::new(chord.keysym)
        .key_char()
        .filter(char::is_ascii_graphic);
    let named = NAMED
        .iter()
        .find(|(keysym, _)| *keysym == chord.keysym)
        .map(|(_, name)| (*name).to_owned());
    let mut codes = Vec::new();
    for modifier in chord.modifiers() {
        codes.push(match modifier {
            Modifier::Ctrl => "KEYCODE_CTRL_LEFT",
            Modifier::Shift => "KEYCODE_SHIFT_LEFT",
            Modifier::Alt | Modifier::Super => {
                return Err("Android keeps alt and super for itself");
            }
        });
    }
    let plain = character
        .filter(char::is_ascii_alphanumeric)
        .map(|one| one.to_ascii_uppercase().to_string());
    match (named.or(plain), character) {
        (_, Some(character)) if codes.is_empty() => Ok(write(&character.to_string()).concat()),
        (None, _) => Err("Android has no such key"),
        (Some(name), _) if codes.is_empty() => Ok(format!("input keyevent KEYCODE_{name}")),
        _ if api < API_WITH_CHORDS => Err("a key with ctrl or shift needs Android 13"),
        (Some(name), _) => Ok(format!(
            "input keycombination {} KEYCODE_{name}",
            codes.join(" ")
        )),
    }
}

/// The commands for a text, all of which [`can_type`] must allow.
pub fn write(text: &str) -> Vec<String> {
    let (mut commands, mut piece) = (Vec::new(), String::new());
    let end = |piece: &mut String| {
        let piece = std::mem::take(piece).replace(' ', "%s");
        (!piece.is_empty()).then(|| format!("input text {}", quoted(&piece)))
    };
    for character in text.chars() {
        // `input text` makes a space of `%s`, and has no escape for that.
        if character.is_control()
            || piece.len() == KEYS_AT_ONCE
            || (character == 's' && piece.ends_with('%'))
        {
            commands.extend(end(&mut piece));
        }
        match character {
            '\n' => commands.push("input keyevent KEYCODE_ENTER".into()),
            '\t' => commands.push("input keyevent KEYCODE_TAB".into()),
            _ => piece.push(character),
        }
    }
    commands.extend(end(&mut piece));
    commands
}

/// The commands that empty a field of so many characters, wherever its cursor is.
pub fn erase(length: usize) -> Vec<String> {
    let keys: Vec<_> = ["KEYCODE_DEL", "KEYCODE_FORWARD_DEL"].repeat(length);
    keys.chunks(KEYS_AT_ONCE)
        .map(|keys| format!("input keyevent {}", keys.join(" ")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(
            write("a b%s'$(x)\n% "),
            [
                "input text 'a%sb%'",
                r"input text 's'\''$(x)'",
                "input keyevent KEYCODE_ENTER",
                "input text '%%s'"
            ]
        );
    }

    #[test]
    fn keys_depend_on_the_release() {
        let command = |name: &str, api| press(name.parse().unwrap(), api);
        assert_eq!(
            command("Home", 26).unwrap(),
            "input keyevent KEYCODE_MOVE_HOME"
        );
        assert_eq!(command("parenleft", 26).unwrap(), "input text '('");
        assert_eq!(
            command("ctrl+q", 33).unwrap(),
            "input keycombination KEYCODE_CTRL_LEFT KEYCODE_Q"
        );
        for (name, api) in [
            ("ctrl+q", 32),
            ("alt+Tab", 35),
            ("XF86PowerOff", 35),
            ("eacute", 35),
        ] {
            assert!(command(name, api).is_err(), "{name}");
        }
    }
}
