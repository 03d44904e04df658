//! Characters that are taken to be treated alike.

use std::collections::BTreeMap;

use super::Chars;
use crate::mealy::Input;

pub struct Classes {
    pub alphabet: Chars,
    /// The character that stands for each class.
    pub representatives: Vec<char>,
    /// Each begins a range of one class, which lasts to the next.
    starts: BTreeMap<char, Input>,
}

impl Classes {
    pub fn new(alphabet: &Chars) -> Self {
        let letter = alphabet.examples().first().copied().unwrap_or_default();
        Self {
            alphabet: alphabet.clone(),
            representatives: vec![letter],
            starts: BTreeMap::from([(char::MIN, 0), (letter, 0)]),
        }
    }

    pub fn of(&self, one: char) -> Input {
        let nearest = self.starts.range(..=one).next_back();
        nearest.map_or(0, |(_, class)| *class)
    }

    pub fn representative_of(&self, one: char) -> char {
        self.representatives[self.of(one)]
    }

    /// Without a class, it gets a new one. Unless it goes `alone`, the rest of its range comes along.
    pub fn assign(&mut self, one: char, class: Option<Input>, alone: bool) {
        if let Some(next) = (one..=char::MAX).nth(1).filter(|_| alone) {
            self.starts.insert(next, self.of(next));
        }
        self.starts
            .insert(one, class.unwrap_or(self.representatives.len()));
        self.representatives.extend(class.is_none().then_some(one));
    }

    /// The text that stands for a word of classes.
    pub fn spell<'a>(&self, word: impl IntoIterator<Item = &'a Input>) -> String {
        let letters = word.into_iter().map(|class| self.representatives[*class]);
        letters.collect()
    }

    /// The characters of each class.
    pub fn members(&self) -> Vec<Chars> {
        let (mut ranges, mut end) = (vec![Vec::new(); self.representatives.len()], char::MAX);
        for (start, class) in self.starts.iter().rev() {
            ranges[*class].push(*start..=end);
            end = (char::MIN..*start).next_back().unwrap_or_default();
        }
        let class = |ranges: Vec<_>| Chars::from_iter(ranges).and(&self.alphabet);
        ranges.into_iter().map(class).collect()
    }
}
