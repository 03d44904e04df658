//! The order of the tests. A *sweep* tries each character of the alphabet in one context.
//!
//! The first context is empty. The way to each state is one too, and so is each that has
//! shown a character to be in the wrong class.

use fastrand::Rng;

use super::learner::{Step, Study};
use super::oracles::Generator;
use super::{Chars, Subject};

/// So many characters are swept before the random tests, and the rest of a large alphabet after them.
const EARLY: usize = 256;
/// A batch doubles while all in it is right.
const BATCHES: [usize; 2] = [16, 8192];
/// A subject that is outside the model would fail test after test.
const MOST_FAILURES: usize = 20;
const MOST_REPEATS: usize = 50;

/// Random texts would hardly ever be one of these, and many subjects are about them.
pub const STARTERS: [&str; 22] = [
    "a  b",
    " a ",
    "<b>a</b>",
    "<script>a</script>",
    "<!--a-->",
    "&amp;",
    "&#60;",
    "%41",
    "a\r\nb",
    "\\\\'",
    "''",
    "../a",
    "a--b",
    "javascript:a",
    "ann@example.org",
    "http://example.org/a",
    "192.0.2.1",
    "2025-01-15",
    "12:30",
    "-1.5",
    "12345678901234567890",
    "Abcdefg1!",
];

#[derive(Default)]
pub struct Context {
    before: String,
    after: String,
    /// How many characters have been tried in it.
    pub done: usize,
    is_given_up: bool,
}

impl Context {
    pub fn around(&self, one: char) -> String {
        format!("{}{one}{}", self.before, self.after)
    }
}

impl<S: Subject> Study<'_, S> {
    pub(super) fn add_context(&mut self, before: String, after: String) {
        if !self
            .contexts
            .iter()
            .any(|known| known.before == before && known.after == after)
        {
            self.contexts.push(Context {
                before,
                after,
                ..Context::default()
            });
        }
    }

    /// Goes on until so many characters have been tried in a context.
    fn sweep(&mut self, index: usize, most: usize) -> Step<(), S> {
        let (options, mut size) = (self.options, BATCHES[0]);
        let mut rest = options
            .alphabet
            .iter()
            .take(most)
            .skip(self.contexts[index].done);
        let mut batch = Vec::new();
        while !self.contexts[index].is_given_up {
            batch.extend(rest.by_ref().take(size.saturating_sub(batch.len())));
            let texts: Vec<_> = batch
                .iter()
                .take(size)
                .map(|one| self.contexts[index].around(*one))
                .collect();
            if texts.is_empty() {
                break;
            }
            let outputs = self.letters.try_some(&texts)?;
            size = BATCHES[1].min(2 * size);
            for ((one, text), output) in batch.drain(..outputs.len()).zip(texts).zip(outputs) {
                if output != self.predict(&text) {
                    self.letters.known.insert(text.clone(), output.clone());
                    if !self.is_wrong(
                        &self.contexts[index].around(self.letters.classes.letter_for(one)),
                    )? {
                        self.reclassify(one, false)?;
                    }
                    if self.is_wrong(&text)? && !self.mend(&text, output)? {
                        self.contexts[index].is_given_up = true;
                        break;
                    }
                }
                self.contexts[index].done += 1;
            }
        }
        Ok(())
    }

    fn sweep_all(&mut self, most: usize) -> Step<(), S> {
        let transducer = self.guess().transducer();
        for (state, way) in transducer.words_from(0) {
            if let Some(ending) = transducer.ending_from(state) {
                self.add_context(way.clone(), ending.chars().skip(1).collect());
            }
        }
        (0..self.contexts.len()).try_for_each(|index| self.sweep(index, most))
    }

    /// Runs random tests until one fails or there have been enough. Tells whether it is the latter.
    fn passes(&mut self, random: &mut Rng) -> Step<bool, S> {
        let (transducer, options, mut size) = (self.guess().transducer(), self.options, BATCHES[0]);
        let mut generator = Generator::new(&transducer, &options.alphabet, random);
        let mut strategies = options.strategies.iter().cycle();
        while let left @ 1.. = options.tests.saturating_sub(self.letters.progress.tests) {
            let texts: Vec<_> = strategies
                .by_ref()
                .take(size.min(left))
                .map(|strategy| generator.text(*strategy))
                .collect();
            if texts.is_empty() {
                break;
            }
            let outputs = self.letters.try_some(&texts)?;
            size = BATCHES[1].min(2 * outputs.len());
            for (text, output) in texts.iter().zip(outputs) {
                if output != self.predict(text) {
                    return self.mend(text, output).map(|_| false);
                }
                self.letters.progress.tests += 1;
            }
        }
        Ok(true)
    }

    fn try_examples(&mut self) -> Step<(), S> {
        let (options, fits) = (self.options, |text: &&str, alphabet: &Chars| {
            text.chars().all(|one| alphabet.contains(one))
        });
        for text in [""]
            .into_iter()
            .chain(options.examples.iter().map(String::as_str))
            .chain(STARTERS)
            .filter(|text| fits(text, &options.alphabet))
        {
            let output = self.letters.ask(text)?;
            if output != self.predict(text) {
                self.mend(text, output)?;
            }
        }
        Ok(())
    }

    /// Asks some texts again, which a subject with a memory answers otherwise.
    fn repeat(&mut self) -> Step<(), S> {
        let mut texts: Vec<_> = self.letters.known.keys().cloned().collect();
        texts.sort();
        let texts: Vec<_> = texts
            .iter()
            .step_by(texts.len() / MOST_REPEATS + 1)
            .cloned()
            .collect();
        self.letters.try_some(&texts).map(drop)
    }

    pub(super) fn test(&mut self) -> Step<(), S> {
        let mut random = Rng::with_seed(self.options.seed);
        self.repeat()?;
        self.sweep(0, EARLY)?;
        while self.failures < MOST_FAILURES {
            self.try_examples()?;
            self.sweep_all(EARLY)?;
            self.repeat()?;
            if self.passes(&mut random)? {
                self.sweep_all(usize::MAX)?;
                self.try_examples()?;
                if self.letters.progress.tests >= self.options.tests
                    || self.options.strategies.is_empty()
                {
                    break;
                }
            }
        }
        Ok(())
    }
}
