//! Finding the key for a symbol, or making one.

use std::collections::HashMap;

use x11rb::connection::Connection as _;
use x11rb::protocol::xproto::{ConnectionExt as _, Keycode, Keysym};

use super::connection::Connection;
use crate::display::server::{Key, Result};

/// Symbols from here on are functions. Shift does not select among them as it does among letters.
const FIRST_FUNCTION: Keysym = 0xff00;

/// The server's keyboard, and the changes that one run has made to it.
#[derive(Clone)]
pub struct Keyboard {
    keys: HashMap<Keysym, Key>,
    /// Keys without a symbol of their own. The one used longest ago comes first.
    spare: Vec<Keycode>,
}

impl Keyboard {
    pub fn read(connection: &Connection) -> Result<Self> {
        let (first, last) = (
            connection.setup().min_keycode,
            connection.setup().max_keycode,
        );
        let mapping = connection
            .get_keyboard_mapping(first, last - first + 1)?
            .reply()?;
        let rows = || {
            (first..=last).zip(
                mapping
                    .keysyms
                    .chunks(mapping.keysyms_per_keycode.max(1).into()),
            )
        };
        let mut keys = HashMap::new();
        for (level, needs_shift) in [(0, false), (1, true)] {
            for (code, row) in rows() {
                if let Some(&symbol) = row
                    .get(level)
                    .filter(|symbol| !needs_shift || **symbol < FIRST_FUNCTION)
                {
                    keys.entry(symbol).or_insert(Key { code, needs_shift });
                }
            }
        }
        // Some toolkits take the lowest code for "no key".
        let unused = rows()
            .skip(1)
            .filter(|(_, row)| row.iter().all(|symbol| *symbol == 0));
        Ok(Self {
            keys,
            spare: unused.map(|(code, _)| code).collect(),
        })
    }

    pub fn find(&self, symbol: Keysym) -> Option<Key> {
        self.keys.get(&symbol).copied()
    }

    /// Puts the symbols that have no key on spare ones, and tells whether there were any. Clients
    /// must hear of it before such a key is pressed.
    pub fn bind_missing(
        &mut self,
        connection: &Connection,
        symbols: impl IntoIterator<Item = Keysym>,
    ) -> Result<bool> {
        let mut has_bound = false;
        for symbol in symbols {
            let known = self.find(symbol);
            let mut spare = self.spare.iter();
            let Some(index) = spare.position(|code| known.is_none_or(|key| key.code == *code))
            else {
                continue;
            };
            let code = self.spare[index];
            self.spare[index..].rotate_left(1);
            if known.is_none() {
                // Given once, a capital letter would be paired with its small one.
                connection.change_keyboard_mapping(1, code, 2, &[symbol, symbol])?;
                self.keys.retain(|_, other| other.code != code);
                self.keys.insert(
                    symbol,
                    Key {
                        code,
                        needs_shift: false,
                    },
                );
                has_bound = true;
            }
        }
        Ok(has_bound)
    }
}
