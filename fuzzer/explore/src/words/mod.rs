//! Makes the text that the search types.
//!
//! The [`Vocabulary`] collects words from several sources, such as a user's [`dictionary`], the
//! program's strings and the [`operands`] of its comparisons, and combines them with numbers and
//! punctuation.

pub mod dictionary;
pub mod operands;

use std::collections::HashSet;

use pixelfuzz_harness::probe::Sink;
use pixelfuzz_harness::screen::Screen;

pub use dictionary::{load, load_tokens, words_among};

use crate::bandit::Bandit;
use crate::heuristics::{Heuristic, Heuristics};
use crate::rng::Rng;

const NUMBERS: &[u8] = include_bytes!("../../../../corpora/dictionaries/numbers.dict");
const SPECIAL_TEXTS: &[u8] = include_bytes!("../../../../corpora/dictionaries/text.dict");
/// The injection payloads, in the order of the variants of [`Sink`].
const FOR_SINKS: [&[u8]; 4] = [
    include_bytes!("../../../../corpora/dictionaries/shell.dict"),
    include_bytes!("../../../../corpora/dictionaries/sql.dict"),
    include_bytes!("../../../../corpora/dictionaries/markup.dict"),
    include_bytes!("../../../../corpora/dictionaries/format.dict"),
];

/// A source that grows during the campaign stops at this many words.
const MAX_WORDS: usize = 4096;
/// Longer labels are sentences, which an application is unlikely to expect as input.
const LONGEST_WORD: usize = 12;
/// Texts are kept short, because typing a character costs half as much as a click.
const MAX_CHARACTERS: usize = 64;

/// Where a word comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The dictionaries given with `-x`.
    User,
    /// The built-in boundary numbers.
    Numbers,
    /// The built-in format strings, markup, paths and unusual Unicode.
    SpecialTexts,
    /// The strings in the program's file.
    Strings,
    /// The names and texts of widgets.
    Labels,
    /// Strings that typed text was compared with.
    Operands,
    /// The operands of other string comparisons.
    Compared,
    /// Texts that have reached new code.
    Successful,
    /// A few characters of any kind.
    Random,
}

/// Each source with its base share.
const SOURCES: [(Source, u8); 9] = [
    (Source::User, 12),
    (Source::Numbers, 2),
    (Source::SpecialTexts, 1),
    (Source::Strings, 4),
    (Source::Labels, 3),
    (Source::Operands, 4),
    (Source::Compared, 1),
    (Source::Successful, 6),
    (Source::Random, 4),
];

#[derive(Default)]
struct Words {
    all: Vec<String>,
    known: HashSet<String>,
    /// The words before this index have been drawn in the current round.
    unused_from: usize,
}

impl Words {
    fn add(&mut self, word: &str) {
        if !word.is_empty() && !self.known.contains(word) {
            self.known.insert(word.to_owned());
            self.all.push(word.to_owned());
        }
    }

    fn learn(&mut self, word: &str) {
        if self.all.len() < MAX_WORDS {
            self.add(word);
        }
    }

    /// Draws each word once before any is drawn twice. It takes the simplest of four candidates,
    /// because most of a program's strings are identifiers and not words for the user.
    fn draw(&mut self, rng: &mut Rng) -> String {
        if self.unused_from == self.all.len() {
            self.unused_from = 0;
        }
        let unused = &mut self.all[self.unused_from..];
        let candidates = [(); 4].map(|()| rng.below(unused.len())).into_iter();
        let simplest = candidates.min_by_key(|at| unused.get(*at).map(|word| complexity(word)));
        let Some(index) = simplest.filter(|_| !unused.is_empty()) else {
            return String::new();
        };
        unused.swap(0, index);
        self.unused_from += 1;
        unused[0].clone()
    }
}

/// The words of all sources. It prefers the sources whose words have lately found most.
pub struct Vocabulary {
    words: [Words; SOURCES.len()],
    bandit: Bandit<Source>,
    heuristics: Heuristics,
}

impl Vocabulary {
    /// Starts with the user's words, the program's strings and the built-in dictionaries.
    pub fn new(user: &[String], strings: &[String], heuristics: Heuristics) -> Self {
        let mut words: [Words; SOURCES.len()] = Default::default();
        let mut add = |source: Source, all: &[String]| {
            for word in all {
                words[source as usize].add(word);
            }
        };
        add(Source::User, user);
        add(Source::Numbers, &built_in(NUMBERS));
        add(Source::SpecialTexts, &built_in(SPECIAL_TEXTS));
        if heuristics.has(Heuristic::Strings) {
            add(Source::Strings, strings);
        }
        Self {
            words,
            bandit: Bandit::new(SOURCES, heuristics.has(Heuristic::Adaptation)),
            heuristics,
        }
    }

    /// Learns the labels of a screen.
    pub(crate) fn learn_labels(&mut self, screen: &Screen) {
        let widgets = screen.windows.iter().flat_map(|window| &window.widgets);
        for widget in widgets.filter(|_| self.heuristics.has(Heuristic::Strings)) {
            let words = widget.names.iter().take(1).chain([&widget.text]);
            for word in words.filter(|word| word.chars().count() <= LONGEST_WORD) {
                self.words[Source::Labels as usize].learn(word.trim());
            }
        }
    }

    /// Adds a word to a source, unless the word is too long or the source is full.
    pub fn learn(&mut self, source: Source, word: &str) {
        if word.chars().count() <= MAX_CHARACTERS {
            self.words[source as usize].learn(word);
        }
    }

    /// Learns the words for a sink that typed text has been seen to reach.
    pub fn learn_about(&mut self, sink: Sink) {
        for word in built_in(FOR_SINKS[sink as usize]) {
            self.learn(Source::Operands, &word);
        }
    }

    /// Records what a text from a source has cost and found.
    pub(crate) fn record(&mut self, source: Source, cost: u32, reward: f64) {
        self.bandit.record(source, cost, reward);
    }

    fn word(&mut self, rng: &mut Rng) -> (String, Source) {
        let has_words =
            |source| source == Source::Random || !self.words[source as usize].all.is_empty();
        let source = self.bandit.choose(rng, |source| has_words(source).into());
        let word = match source {
            Source::Random => (0..rng.within(1..=3_u8)).map(|_| character(rng)).collect(),
            _ => self.words[source as usize].draw(rng),
        };
        (word, source)
    }

    fn number(&mut self, rng: &mut Rng) -> String {
        match rng.below(8) {
            0 | 1 => self.words[Source::Numbers as usize].draw(rng),
            2 => format!("-{}", rng.below(10)),
            3 => rng.below(1000).to_string(),
            _ => rng.below(10).to_string(),
        }
    }

    /// Returns a text and the source of its main word. The word stands alone, or among numbers and
    /// punctuation as in a formula, a range or a command.
    pub(crate) fn compose(&mut self, rng: &mut Rng) -> (String, Source) {
        let (word, source) = self.word(rng);
        if source == Source::Successful {
            return (self.vary(&word, rng), source);
        }
        let (one, other) = (self.number(rng), self.number(rng));
        let text = match rng.below(15) {
            0..=2 => word,
            3 => format!("{word}{one}"),
            4 => format!("{word} {one}"),
            5 => format!("{word}({one})"),
            6 => format!("{one}{word}"),
            7 => format!("{one}{word}{other}"),
            8 => format!("{one} {word} {other}"),
            9 => format!("{word}{}{one}", punctuation(rng)),
            10 => format!("{one}{}{word}", punctuation(rng)),
            11 => format!("{one}{}{other}{word}", punctuation(rng)),
            12 => format!("{one}{word}{}", self.word(rng).0),
            _ => format!("{one} {} {word} {}", self.word(rng).0, self.word(rng).0),
        };
        (text, source)
    }

    /// If a text is a number, perhaps with a unit, returns it with a nearby or a boundary number instead.
    pub(crate) fn other_number(&mut self, text: &str, rng: &mut Rng) -> Option<(String, Source)> {
        let unit = text.trim_start_matches(|one: char| one.is_ascii_digit() || "-.".contains(one));
        let old: f64 = text[..text.len() - unit.len()].parse().ok()?;
        let new = match rng.below(8) {
            0 => (old * 2.0).to_string(),
            1 => (old / 2.0).round().to_string(),
            2 => (old + 1.0).to_string(),
            3 => rng.below(100).to_string(),
            _ => self.number(rng),
        };
        let text = format!("{new}{unit}");
        (text.chars().count() <= MAX_CHARACTERS).then_some((text, Source::Numbers))
    }

    /// A text that a field with this one may not expect: none at all, a boundary number, or odd characters.
    pub(crate) fn edge_value(&mut self, text: &str, rng: &mut Rng) -> String {
        let is_number = text.starts_with(|one: char| one.is_ascii_digit() || one == '-');
        match rng.below(8) {
            0 => String::new(),
            1..=4 if is_number => rng.pick(&["0", "1", "-1", "0.001"]).into(),
            _ if is_number => self.words[Source::Numbers as usize].draw(rng),
            1..=4 => self.words[Source::SpecialTexts as usize].draw(rng),
            _ => self.compose(rng).0,
        }
    }

    /// Changes one or two words, numbers or punctuation marks of a text. The result is never empty.
    pub(crate) fn vary(&mut self, text: &str, rng: &mut Rng) -> String {
        let class = |one: &char| match one {
            '0'..='9' | '.' => Some(true),
            _ => one.is_ascii_alphabetic().then_some(false),
        };
        let characters: Vec<_> = text.chars().collect();
        let parts =
            characters.chunk_by(|one, next| class(one).is_some() && class(one) == class(next));
        let mut parts: Vec<String> = parts.map(|part| part.iter().collect()).collect();
        for _ in 0..rng.weighted(&[(1, 3), (2, 1)]) {
            let (at, end) = (rng.below(parts.len()), parts.len());
            let is_number = parts
                .get(at)
                .is_some_and(|part| part.starts_with(|one: char| one.is_ascii_digit()));
            let space = rng.pick(&["", " "]);
            let (replaced, new) = match rng.below(9) {
                0..=2 if is_number => (at..at + 1, self.number(rng)),
                0..=3 => (at..end.min(at + 1), self.word(rng).0),
                4 => (at..at, self.word(rng).0 + space),
                5 => (end..end, format!("{space}{}", self.word(rng).0)),
                6 => (
                    end..end,
                    format!("{}{}", punctuation(rng), self.number(rng)),
                ),
                7 => (at..end, format!("({})", parts[at..].concat())),
                _ if end > 1 => (at..at + 1, String::new()),
                _ => (at..at, punctuation(rng).into()),
            };
            parts.splice(replaced, [new]);
        }
        let longest = MAX_CHARACTERS.max(characters.len());
        let varied: String = parts.concat().chars().take(longest).collect();
        if varied.is_empty() {
            self.number(rng)
        } else {
            varied
        }
    }
}

fn built_in(file: &[u8]) -> Vec<String> {
    let tokens = dictionary::parse(file, 0).unwrap_or_default().into_iter();
    tokens.flat_map(String::from_utf8).collect()
}

fn complexity(word: &str) -> usize {
    let rest = word.bytes().skip(1);
    word.len() + rest.filter(|byte| !byte.is_ascii_lowercase()).count()
}

fn punctuation(rng: &mut Rng) -> char {
    rng.pick(b"+-*/=^.,:;!%&|<> ").into()
}

/// Returns a printable ASCII character, with digits and punctuation more likely than letters.
pub(crate) fn character(rng: &mut Rng) -> char {
    let range = rng.weighted(&[((b'0', b'9'), 2), ((b'!', b'/'), 2), ((b' ', b'~'), 3)]);
    rng.within(range.0..=range.1).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_dictionaries_are_text() {
        for file in [NUMBERS, SPECIAL_TEXTS].into_iter().chain(FOR_SINKS) {
            let tokens = dictionary::parse(file, 0).unwrap();
            assert!(tokens.len() > 10 && tokens.iter().all(|token| str::from_utf8(token).is_ok()));
        }
    }

    #[test]
    fn every_source_is_typed_from() {
        let heuristics = Heuristics::all_but(&[]);
        let mut vocabulary = Vocabulary::new(&["mine".into()], &["theirs".into()], heuristics);
        vocabulary.learn(Source::Operands, "compared");
        let mut rng = Rng::new(1);
        let texts: Vec<_> = (0..3000).map(|_| vocabulary.compose(&mut rng).0).collect();
        for word in "mine theirs compared 2147483648 %n \u{301} \u{202e}".split(' ') {
            assert!(texts.iter().any(|text| text.contains(word)), "{word}");
        }
        assert!(texts.iter().all(|text| !text.is_empty()));
    }
}
