//! Text worth typing.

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
const HAZARDS: &[u8] = include_bytes!("../../../../corpora/dictionaries/text.dict");
/// In the order of the sinks.
const FOR_SINKS: [&[u8]; 4] = [
    include_bytes!("../../../../corpora/dictionaries/shell.dict"),
    include_bytes!("../../../../corpora/dictionaries/sql.dict"),
    include_bytes!("../../../../corpora/dictionaries/markup.dict"),
    include_bytes!("../../../../corpora/dictionaries/format.dict"),
];

/// A source that learns stops at this many words.
const MOST_WORDS: usize = 4096;
/// Longer labels and strings are sentences, which nobody types.
const LONGEST_WORD: usize = 12;
/// Each character costs half a click.
const MOST_CHARACTERS: usize = 64;

/// Where a word comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    User,
    Numbers,
    Hazards,
    Strings,
    Labels,
    /// What typed text was compared with.
    Operands,
    /// What else was compared.
    Compared,
    /// Texts that have found something.
    Finds,
    /// A few characters of any kind.
    Noise,
}

const SOURCES: [(Source, u8); 9] = [
    (Source::User, 12),
    (Source::Numbers, 2),
    (Source::Hazards, 1),
    (Source::Strings, 4),
    (Source::Labels, 3),
    (Source::Operands, 4),
    (Source::Compared, 1),
    (Source::Finds, 6),
    (Source::Noise, 4),
];

#[derive(Default)]
struct Words {
    all: Vec<String>,
    known: HashSet<String>,
    /// Those before this one have each had their turn.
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
        if self.all.len() < MOST_WORDS {
            self.add(word);
        }
    }

    /// Each word comes once before any comes twice. Of a few, the plainest comes first: most of a
    /// program's strings are names in its code.
    fn draw(&mut self, rng: &mut Rng) -> String {
        if self.unused_from == self.all.len() {
            self.unused_from = 0;
        }
        let unused = &mut self.all[self.unused_from..];
        let pair = [(); 4].map(|()| rng.below(unused.len()));
        let Some(index) = pair
            .into_iter()
            .min_by_key(|index| unused.get(*index).map(|word| oddness(word)))
            .filter(|_| !unused.is_empty())
        else {
            return String::new();
        };
        unused.swap(0, index);
        self.unused_from += 1;
        unused[0].clone()
    }
}

pub struct Vocabulary {
    words: [Words; SOURCES.len()],
    odds: Bandit<Source>,
    heuristics: Heuristics,
}

impl Vocabulary {
    /// `strings` are those of the program.
    pub fn new(user: &[String], strings: &[String], heuristics: Heuristics) -> Self {
        let mut vocabulary = Self {
            words: Default::default(),
            odds: Bandit::new(SOURCES, heuristics.has(Heuristic::Adaptation)),
            heuristics,
        };
        for word in user {
            vocabulary.words[Source::User as usize].add(word);
        }
        for (source, file) in [(Source::Numbers, NUMBERS), (Source::Hazards, HAZARDS)] {
            for token in dictionary::parse(file, 0).unwrap_or_default() {
                vocabulary.words[source as usize].add(&String::from_utf8_lossy(&token));
            }
        }
        for string in strings
            .iter()
            .filter(|_| heuristics.has(Heuristic::Strings))
        {
            vocabulary.words[Source::Strings as usize].add(string);
        }
        vocabulary
    }

    /// Learns the labels of a screen.
    pub fn read(&mut self, screen: &Screen) {
        let widgets = screen.windows.iter().flat_map(|window| &window.widgets);
        for widget in widgets.filter(|_| self.heuristics.has(Heuristic::Strings)) {
            let words = widget.names.iter().take(1).chain([&widget.text]);
            for word in words.filter(|word| word.chars().count() <= LONGEST_WORD) {
                self.words[Source::Labels as usize].learn(word.trim());
            }
        }
    }

    pub fn learn(&mut self, source: Source, word: &str) {
        if word.chars().count() <= MOST_CHARACTERS {
            self.words[source as usize].learn(word);
        }
    }

    /// Learns the words for a sink that typed text has been seen to reach.
    pub fn learn_about(&mut self, sink: Sink) {
        for token in dictionary::parse(FOR_SINKS[sink as usize], 0).unwrap_or_default() {
            self.learn(Source::Operands, &String::from_utf8_lossy(&token));
        }
    }

    /// Notes what a text from a source has cost and found.
    pub fn record(&mut self, source: Source, cost: u32, finds: f64) {
        self.odds.record(source, cost, finds);
    }

    fn word(&mut self, rng: &mut Rng) -> (String, Source) {
        let has_words =
            |source| source == Source::Noise || !self.words[source as usize].all.is_empty();
        let source = self.odds.choose(rng, |source| has_words(source).into());
        let word = match source {
            Source::Noise => (0..rng.within(1..=3_u8)).map(|_| character(rng)).collect(),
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

    /// A word alone, or among numbers and signs as in a formula, a range or a command. Also returns
    /// the source of that word.
    pub fn compose(&mut self, rng: &mut Rng) -> (String, Source) {
        let (word, source) = self.word(rng);
        if source == Source::Finds {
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
            9 => format!("{word}{}{one}", sign(rng)),
            10 => format!("{one}{}{word}", sign(rng)),
            11 => format!("{one}{}{other}{word}", sign(rng)),
            12 => format!("{one}{word}{}", self.word(rng).0),
            _ => format!("{one} {} {word} {}", self.word(rng).0, self.word(rng).0),
        };
        (text, source)
    }

    /// The text with one or two of its words, numbers or signs changed. It is never empty.
    pub fn vary(&mut self, text: &str, rng: &mut Rng) -> String {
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
                6 => (end..end, format!("{}{}", sign(rng), self.number(rng))),
                7 => (at..end, format!("({})", parts[at..].concat())),
                _ if end > 1 => (at..at + 1, String::new()),
                _ => (at..at, sign(rng).into()),
            };
            parts.splice(replaced, [new]);
        }
        let longest = MOST_CHARACTERS.max(characters.len());
        let varied: String = parts.concat().chars().take(longest).collect();
        if varied.is_empty() {
            self.number(rng)
        } else {
            varied
        }
    }
}

fn oddness(word: &str) -> usize {
    let marks = word
        .bytes()
        .skip(1)
        .filter(|byte| !byte.is_ascii_lowercase());
    word.len() + marks.count()
}

fn sign(rng: &mut Rng) -> char {
    rng.pick(b"+-*/=^.,:;!%&|<> ").into()
}

/// A character of the keyboard, with digits and signs more often than letters.
pub fn character(rng: &mut Rng) -> char {
    let range = rng.weighted(&[((b'0', b'9'), 2), ((b'!', b'/'), 2), ((b' ', b'~'), 3)]);
    rng.within(range.0..=range.1).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_dictionaries_are_text() {
        for file in [NUMBERS, HAZARDS].into_iter().chain(FOR_SINKS) {
            let tokens = dictionary::parse(file, 0).unwrap();
            assert!(tokens.len() > 10 && tokens.iter().all(|token| str::from_utf8(token).is_ok()));
        }
    }

    #[test]
    fn every_source_is_typed_from() {
        let mut vocabulary = Vocabulary::new(
            &["mine".into()],
            &["theirs".into()],
            Heuristics::all_but(&[]),
        );
        vocabulary.learn(Source::Operands, "compared");
        let mut rng = Rng::new(1);
        let texts: Vec<_> = (0..3000).map(|_| vocabulary.compose(&mut rng).0).collect();
        for word in [
            "mine",
            "theirs",
            "compared",
            "2147483648",
            "%n",
            "\u{301}",
            "\u{202e}",
        ] {
            assert!(texts.iter().any(|text| text.contains(word)), "{word}");
        }
        assert!(texts.iter().all(|text| !text.is_empty()));
    }
}
