//! A key with modifiers, named as for xdotool.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use xkeysym::{Keysym, key};

/// A key that is held while another is pressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Modifier {
    Ctrl,
    Alt,
    Shift,
    Super,
}

impl Modifier {
    /// In the order in which they are written and pressed.
    pub const ALL: [Self; 4] = [Self::Ctrl, Self::Alt, Self::Shift, Self::Super];

    /// The key on the left of the keyboard.
    pub fn keysym(self) -> u32 {
        match self {
            Self::Ctrl => key::Control_L,
            Self::Alt => key::Alt_L,
            Self::Shift => key::Shift_L,
            Self::Super => key::Super_L,
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        match name.trim_end_matches("_l").trim_end_matches("_r") {
            "ctrl" | "control" => Some(Self::Ctrl),
            "alt" | "meta" => Some(Self::Alt),
            "shift" => Some(Self::Shift),
            "super" => Some(Self::Super),
            _ => None,
        }
    }
}

impl Display for Modifier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(["ctrl", "alt", "shift", "super"][*self as usize])
    }
}

/// As in `ctrl+shift+s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Chord {
    modifiers: u8,
    /// The X keysym of the key.
    pub keysym: u32,
}

impl Chord {
    /// A key alone.
    pub fn of_keysym(keysym: u32) -> Self {
        Self {
            modifiers: 0,
            keysym,
        }
    }

    /// The key that types a character.
    pub fn of_character(character: char) -> Self {
        Self::of_keysym(match character {
            '\n' | '\r' => key::Return,
            _ => Keysym::from_char(character).raw(),
        })
    }

    /// The same key, with a modifier added if it was missing and removed if it was there.
    #[must_use]
    pub fn toggled(self, modifier: Modifier) -> Self {
        Self {
            modifiers: self.modifiers ^ 1 << modifier as u8,
            ..self
        }
    }

    /// The modifiers that are held.
    pub fn modifiers(self) -> impl Iterator<Item = Modifier> {
        let is_held = move |modifier: &Modifier| self.modifiers & 1 << *modifier as u8 != 0;
        Modifier::ALL.into_iter().filter(is_held)
    }
}

fn name_of(keysym: u32) -> Option<String> {
    Some(Keysym::new(keysym).name()?.replacen("XK_", "", 1))
}

/// Second names from X's own list, and the names that people try first.
const ALIASES: [(&str, u32); 12] = [
    ("Page_Up", key::Page_Up),
    ("Page_Down", key::Page_Down),
    ("Prior", key::Prior),
    ("Next", key::Next),
    ("KP_Page_Up", key::KP_Page_Up),
    ("KP_Page_Down", key::KP_Page_Down),
    ("PageUp", key::Page_Up),
    ("PageDown", key::Page_Down),
    ("Enter", key::Return),
    ("Esc", key::Escape),
    ("Del", key::Delete),
    ("Ins", key::Insert),
];

static KEYSYMS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    // The classic range, the Unicode characters that have names, and the multimedia keys.
    let named = (0..0x1_0000)
        .chain(0x100_0000..0x100_3000)
        .chain(0x1008_fe00..0x1009_0000);
    let named = named.filter_map(|keysym| Some((name_of(keysym)?, keysym)));
    named
        .chain(ALIASES.map(|(name, keysym)| (name.to_owned(), keysym)))
        .collect()
});

fn keysym_named(name: &str) -> Option<u32> {
    let hex = |prefix| u32::from_str_radix(name.strip_prefix(prefix)?, 16).ok();
    let only_character = || name.parse::<char>().ok();
    // Case tells `a` from `A`, and `eacute` from `Eacute`, but there is only one `Return`.
    let in_any_case = || {
        let mut matches = KEYSYMS
            .iter()
            .filter(|(known, _)| known.eq_ignore_ascii_case(name));
        matches
            .next()
            .filter(|_| matches.next().is_none())
            .map(|(_, keysym)| *keysym)
    };
    let by_character = || only_character().or_else(|| char::from_u32(hex("U")?));
    (KEYSYMS.get(name).copied())
        .or_else(|| by_character().map(|character| Chord::of_character(character).keysym))
        .or_else(|| hex("0x"))
        .or_else(in_any_case)
        .or_else(|| Modifier::named(name).map(Modifier::keysym))
        .filter(|keysym| (1..0x2000_0000).contains(keysym))
}

impl Display for Chord {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for modifier in self.modifiers() {
            write!(out, "{modifier}+")?;
        }
        match name_of(self.keysym).filter(|name| KEYSYMS.get(name) == Some(&self.keysym)) {
            Some(_) if self.keysym == key::Page_Up => out.write_str("Page_Up"),
            Some(_) if self.keysym == key::Page_Down => out.write_str("Page_Down"),
            Some(name) => out.write_str(&name),
            None => write!(out, "{:#x}", self.keysym),
        }
    }
}

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut modifiers = 0;
        let mut rest = text;
        // A `+` with nothing before it is the key itself.
        while let Some((name, after)) = rest.split_once('+').filter(|(name, _)| !name.is_empty()) {
            let modifier = Modifier::named(name).ok_or_else(|| {
                format!("`{name}` is not one of the modifiers ctrl, alt, shift and super")
            })?;
            modifiers |= 1 << modifier as u8;
            rest = after;
        }
        let keysym = keysym_named(rest).ok_or_else(|| {
            format!("`{text}` names no key; keys are X keysyms such as a, Return, F5 or plus")
        })?;
        Ok(Self { modifiers, keysym })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_print_canonically() {
        for (written, canonical) in [
            ("Shift+CTRL+s", "ctrl+shift+s"),
            ("Control_L+A", "ctrl+A"),
            ("ctrl++", "ctrl+plus"),
            ("enter", "Return"),
            ("f5", "F5"),
            ("Next", "Page_Down"),
            ("é", "eacute"),
            ("U20AC", "EuroSign"),
            ("alt", "Alt_L"),
            ("XF86Back", "XF86Back"),
            ("日", "0x10065e5"),
        ] {
            assert_eq!(written.parse::<Chord>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn unknown_names_are_refused() {
        for text in ["", "ctrl+", "cmd+q", "Retrun", "0x0"] {
            assert!(text.parse::<Chord>().is_err(), "{text}");
        }
    }
}
