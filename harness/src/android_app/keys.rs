//! Android's keys, and text for its `input`.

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
/// Each has its name and its code in `KeyEvent`.
const NAMED: [(u32, &str, u8); 17] = [
    (key::Return, "ENTER", 66),
    (key::KP_Enter, "NUMPAD_ENTER", 160),
    (key::Tab, "TAB", 61),
    (key::space, "SPACE", 62),
    (key::Escape, "ESCAPE", 111),
    (key::BackSpace, "DEL", 67),
    (key::Delete, "FORWARD_DEL", 112),
    (key::Left, "DPAD_LEFT", 21),
    (key::Right, "DPAD_RIGHT", 22),
    (key::Up, "DPAD_UP", 19),
    (key::Down, "DPAD_DOWN", 20),
    (key::Home, "MOVE_HOME", 122),
    (key::End, "MOVE_END", 123),
    (key::Page_Up, "PAGE_UP", 92),
    (key::Page_Down, "PAGE_DOWN", 93),
    (key::Menu, "MENU", 82),
    (key::XF86_Back, "BACK", Key::BACK.code),
];

/// Runs of keys on Android's virtual keyboard: the first code, and their characters without and with shift.
const CHARACTERS: [(u8, &str, &str); 4] = [
    (7, "0123456789", ")!@#$%^&*("),
    (
        29,
        "abcdefghijklmnopqrstuvwxyz,.",
        "ABCDEFGHIJKLMNOPQRSTUVWXYZ<>",
    ),
    (61, "\t ", ""),
    (68, r"`-=[]\;'/", "~_+{}|:\"?"),
];

/// Whether Android's virtual keyboard has it.
pub fn can_type(character: char) -> bool {
    matches!(character, ' '..='~' | '\n' | '\t')
}

/// A key of Android's, with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub code: u8,
    has_ctrl: bool,
    has_shift: bool,
}

impl Key {
    pub const BACK: Self = Self::plain(4);
    /// No application acts on it.
    pub const UNKNOWN: Self = Self::plain(0);

    const fn plain(code: u8) -> Self {
        Self {
            code,
            has_ctrl: false,
            has_shift: false,
        }
    }

    /// The key that types a character.
    pub fn typing(character: char) -> Option<Self> {
        if character == '\n' {
            return Self::named(key::Return);
        }
        CHARACTERS.iter().find_map(|(first, plain, shifted)| {
            let index = plain.find(character).or(shifted.find(character))?;
            Some(Self {
                has_shift: shifted.contains(character),
                ..Self::plain(first + u8::try_from(index).ok()?)
            })
        })
    }

    fn named(keysym: u32) -> Option<Self> {
        let found = NAMED.iter().find(|(known, ..)| *known == keysym);
        found.map(|(.., code)| Self::plain(*code))
    }

    /// The key for a chord, or why there is none.
    pub fn of(chord: Chord, api: u32) -> Result<Self, &'static str> {
        let has = |modifier| chord.modifiers().any(|one| one == modifier);
        if has(Modifier::Alt) || has(Modifier::Super) {
            return Err("Android keeps alt and super for itself");
        }
        let is_plain = chord.modifiers().next().is_none();
        let character = Keysym::new(chord.keysym)
            .key_char()
            .filter(|one| one.is_ascii_alphanumeric() || (is_plain && one.is_ascii_graphic()));
        match Self::named(chord.keysym).or(character.and_then(Self::typing)) {
            None => Err("Android has no such key"),
            Some(key) if is_plain => Ok(key),
            _ if api < API_WITH_CHORDS => Err("a key with ctrl or shift needs Android 13"),
            Some(Self { code, .. }) => Ok(Self {
                code,
                has_ctrl: has(Modifier::Ctrl),
                has_shift: has(Modifier::Shift),
            }),
        }
    }

    /// Its modifiers, as the meta state of a `KeyEvent`.
    pub fn meta_state(self) -> u32 {
        u32::from(self.has_shift) | u32::from(self.has_ctrl) << 12
    }

    /// The command that presses it.
    pub fn command(self) -> String {
        let typed = |key: Self| ('!'..='~').find(|one| Self::typing(*one) == Some(key));
        if let Some(character) = typed(self) {
            return write(&character.to_string()).concat();
        }
        let named = NAMED.iter().find(|(.., code)| *code == self.code);
        let letter = typed(Self::plain(self.code)).map(|one| one.to_uppercase().to_string());
        let name = named.map(|(_, name, _)| *name).or(letter.as_deref());
        let verb = match (self.has_ctrl, self.has_shift) {
            (false, false) => "keyevent",
            (true, false) => "keycombination KEYCODE_CTRL_LEFT",
            (false, true) => "keycombination KEYCODE_SHIFT_LEFT",
            (true, true) => "keycombination KEYCODE_CTRL_LEFT KEYCODE_SHIFT_LEFT",
        };
        format!("input {verb} KEYCODE_{}", name.unwrap_or("UNKNOWN"))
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
    fn each_character_has_a_key_of_its_own() {
        let all = (' '..='~')
            .chain(['\n', '\t'])
            .map(|one| Key::typing(one).unwrap());
        let all: std::collections::HashSet<_> =
            all.map(|key| (key.code, key.meta_state())).collect();
        assert_eq!(all.len(), 97);
        let codes = ['z', 'Z', '9', '/', '.'].map(|one| Key::typing(one).unwrap().code);
        assert_eq!(codes, [54, 54, 16, 76, 56]);
    }

    #[test]
    fn keys_depend_on_the_release() {
        let command = |name: &str, api| Key::of(name.parse().unwrap(), api).map(Key::command);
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
