//! The actions that arbitrary bytes stand for.
//!
//! Stored raw files depend on every detail here, so none of it may change.
//! docs/reference/scripts.md has the definition in words.

use xkeysym::key;

use super::{Action, Anchor, Chord, Coordinate, Modifier, Place, Point};

const DIAGONAL_CLICKS: usize = 20;
const BLIND_ACTIONS: usize = 20;

#[rustfmt::skip]
const KEYS: [u32; 32] = [
    key::_0, key::_1, key::_2, key::_3, key::_4, key::_5, key::_6, key::_7,
    key::_8, key::_9, key::a, key::e, key::x, key::period, key::plus, key::minus,
    key::asterisk, key::slash, key::parenleft, key::parenright, key::space, key::Return, key::Tab, key::Escape,
    key::BackSpace, key::Delete, key::Left, key::Right, key::Up, key::Down, key::Home, key::End,
];

/// 32-bit FNV-1a of the bytes, with CRLF and CR read as LF. The `fnv` crate has only 64 bits.
pub fn hash(bytes: &[u8]) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    let mut previous = 0;
    for &byte in bytes {
        if (previous, byte) != (b'\r', b'\n') {
            let byte = if byte == b'\r' { b'\n' } else { byte };
            hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
        previous = byte;
    }
    hash
}

/// The sfc32 generator.
#[derive(Clone, Debug)]
pub struct Generator {
    /// a, b, c and the counter d.
    pub words: [u32; 4],
}

impl Generator {
    /// Seeds it from a hash.
    pub fn new(hash: u32) -> Self {
        // The original did this in integers without bounds, and the high bits shift back down.
        let mut wide = u128::from(hash);
        #[expect(
            clippy::cast_possible_truncation,
            reason = "each word is the value mod 2³²"
        )]
        let words = std::array::from_fn(|_| {
            wide *= 8193;
            wide ^= wide >> 7;
            wide *= 9;
            wide ^= wide >> 17;
            wide *= 33;
            wide as u32
        });
        Self { words }
    }

    /// The next value, which stands for itself divided by 2³².
    pub fn draw(&mut self) -> u32 {
        let [first, second, third, counter] = self.words;
        let counter = counter.wrapping_add(1);
        let value = first.wrapping_add(second).wrapping_add(counter);
        self.words = [
            second ^ (second >> 9),
            third.wrapping_mul(9),
            third.rotate_left(21).wrapping_add(value),
            counter,
        ];
        value
    }

    /// ⌊`count`·v⌋ for the next value v.
    fn below(&mut self, count: u16) -> u16 {
        u16::try_from((u64::from(self.draw()) * u64::from(count)) >> 32).unwrap_or(0)
    }

    /// At (W·v − 10, 30 + (H − 40)·v), the second being H·v + (30 − 40·v).
    fn diagonal_click(&mut self) -> Action {
        let value = i64::from(self.draw());
        let point = Point {
            x: Coordinate::exact(value, -10 << 32),
            y: Coordinate::exact(value, (30 << 32) - 40 * value),
        };
        Action::click(Place::Point(point, Anchor::First))
    }

    fn blind_action(&mut self) -> Action {
        if self.below(4) == 0 {
            return Action::Key(Chord::of_keysym(KEYS[usize::from(self.below(32))]));
        }
        let mut coordinate = || Coordinate::per_mille(self.below(1000));
        let point = Point {
            x: coordinate(),
            y: coordinate(),
        };
        Action::click(Place::Point(point, Anchor::Active))
    }
}

/// The 41 actions of a raw file.
pub fn actions(bytes: &[u8]) -> Vec<Action> {
    let mut generator = Generator::new(hash(bytes));
    let mut actions: Vec<_> = (0..DIAGONAL_CLICKS)
        .map(|_| generator.diagonal_click())
        .collect();
    actions.extend((0..BLIND_ACTIONS).map(|_| generator.blind_action()));
    actions.push(Action::Key(
        Chord::of_keysym(key::q).toggled(Modifier::Ctrl),
    ));
    actions
}

/// Clicks anywhere and plain keys, which depend on nothing but `seed`.
pub fn blind_actions(seed: &[u8], count: usize) -> Vec<Action> {
    let mut generator = Generator::new(hash(seed));
    (0..count).map(|_| generator.blind_action()).collect()
}
