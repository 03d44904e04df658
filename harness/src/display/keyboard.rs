//! Finding the key for a symbol, or making one.

use std::collections::HashMap;

/// Symbols from here on are functions. Shift does not select among them as it does among letters.
const FIRST_FUNCTION: u32 = 0xff00;

/// The key that produces a symbol.
#[derive(Clone, Copy)]
pub struct Key {
    pub code: u8,
    pub needs_shift: bool,
}

/// The server's keyboard, and the changes that one run has made to it.
#[derive(Clone)]
pub struct Keyboard {
    keys: HashMap<u32, Key>,
    /// Keys without a symbol of their own. The one used longest ago comes first.
    spare: Vec<u8>,
}

impl Keyboard {
    /// Takes each key's code and symbols, of which a spare key has only zeroes.
    pub fn new(rows: &[(u8, Vec<u32>)]) -> Self {
        let mut keys = HashMap::new();
        for (level, needs_shift) in [(0, false), (1, true)] {
            for (code, row) in rows {
                let symbol = row.get(level);
                if let Some(&symbol) = symbol.filter(|one| !needs_shift || **one < FIRST_FUNCTION) {
                    let code = *code;
                    keys.entry(symbol).or_insert(Key { code, needs_shift });
                }
            }
        }
        // Some toolkits take the lowest code for "no key".
        let unused = (rows.iter().skip(1)).filter(|(_, row)| row.iter().all(|symbol| *symbol == 0));
        Self {
            keys,
            spare: unused.map(|(code, _)| *code).collect(),
        }
    }

    pub fn find(&self, symbol: u32) -> Option<Key> {
        self.keys.get(&symbol).copied()
    }

    /// Puts the symbols that have no key on spare ones, and returns these changes. Clients must hear
    /// of them before such a key is pressed.
    pub fn bind_missing(&mut self, symbols: &[u32]) -> Vec<(u8, u32)> {
        let mut bound = Vec::new();
        for &symbol in symbols {
            let known = self.find(symbol);
            let mut spare = self.spare.iter();
            let Some(index) = spare.position(|code| known.is_none_or(|key| key.code == *code))
            else {
                continue;
            };
            let (code, needs_shift) = (self.spare[index], false);
            self.spare[index..].rotate_left(1);
            if known.is_none() {
                self.keys.retain(|_, other| other.code != code);
                self.keys.insert(symbol, Key { code, needs_shift });
                bound.push((code, symbol));
            }
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spare_key_that_was_used_longest_ago_is_taken() {
        let rows = [
            (8, vec![0]),
            (9, vec![97, 65]),
            (10, vec![0]),
            (11, vec![0]),
        ];
        let mut keyboard = Keyboard::new(&rows);
        assert!(keyboard.find(65).is_some_and(|key| key.needs_shift));
        assert_eq!(
            keyboard.bind_missing(&[65, 200, 201]),
            [(10, 200), (11, 201)]
        );
        assert_eq!(keyboard.bind_missing(&[200, 202]), [(11, 202)]);
        assert!(keyboard.find(201).is_none());
    }
}
