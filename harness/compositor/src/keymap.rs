//! The keymap: an American one without media keys, which leaves many keys spare for other symbols.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::ops::RangeInclusive;

use smithay::input::keyboard::xkb;

use crate::control::Keys;

/// XKB names these keys after their codes, and the keymap gives them no symbols.
const SPARE_KEYS: RangeInclusive<u8> = 208..=250;

/// The keymap's source, with symbols on some spare keys.
pub fn text(bound: &BTreeMap<u8, u32>) -> String {
    let mut keys = String::new();
    for (code, symbol) in bound {
        // With only one level, Caps Lock would not turn a small letter into a capital.
        let _ = write!(
            keys,
            r#"key <I{code}> {{ type="ONE_LEVEL", [ {symbol:#x} ] }}; "#
        );
    }
    format!(
        r#"xkb_keymap {{
            xkb_keycodes {{ include "evdev" }};
            xkb_types {{ include "complete" }};
            xkb_compat {{ include "complete" }};
            xkb_symbols {{ include "pc+us" {keys}}};
        }};"#
    )
}

/// Those of the first keymap.
pub fn keys() -> Result<Keys, Box<dyn Error>> {
    let context = xkb::Context::new(xkb::CONTEXT_NO_FLAGS);
    let (source, format) = (text(&BTreeMap::new()), xkb::KEYMAP_FORMAT_TEXT_V1);
    let keymap = xkb::Keymap::new_from_string(&context, source, format, xkb::COMPILE_NO_FLAGS);
    let keymap = keymap.ok_or("the keymap cannot be compiled")?;
    let symbols = |code: u8| {
        let at = |level| {
            keymap
                .key_get_syms_by_level(u32::from(code).into(), 0, level)
                .first()
        };
        [0, 1]
            .map(|level| at(level).map_or(0, |symbol| symbol.raw()))
            .to_vec()
    };
    let all = (0..=u8::MAX).map(|code| (code, symbols(code)));
    Ok(all
        .filter(|(code, symbols)| SPARE_KEYS.contains(code) || symbols != &[0, 0])
        .collect())
}
