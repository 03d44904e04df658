//! The outer loop of learning: tests the hypothesis, and has it repaired where it is wrong.
//!
//! Beside random texts, each character of the alphabet is tried in some *contexts*. The first context is
//! empty. The shortest text to each state is one too, and so is each that has shown a character to be in
//! the wrong class.

use fastrand::Rng;

use super::learner::{Step, TransducerLearner};
use super::oracles::Generator;
use super::{End, Learned, Options, Subject};

/// This many characters are tried before the random tests, and the rest of a large alphabet after them.
const EARLY: usize = 256;
/// A batch doubles while all in it is right.
const BATCHES: [usize; 2] = [16, 8192];
/// A subject that is outside the model would fail test after test.
const MOST_FAILURES: usize = 20;
const MOST_REPEATS: usize = 50;

/// Random texts would hardly ever be one of these, and many subjects are about them.
pub const COMMON_TEXTS: [&str; 22] = [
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

impl<S: Subject> TransducerLearner<'_, S> {
    /// Goes on until so many characters have been tried in a context.
    fn try_alphabet(&mut self, index: usize, most: usize) -> Step<(), S> {
        let (options, mut size) = (self.options, BATCHES[0]);
        let done = self.contexts[index].done;
        let mut rest = options.alphabet.iter().take(most).skip(done);
        let mut batch = Vec::new();
        while !self.contexts[index].is_given_up {
            batch.extend(rest.by_ref().take(size.saturating_sub(batch.len())));
            let around = |one: &char| self.contexts[index].around(*one);
            let texts: Vec<_> = batch.iter().take(size).map(around).collect();
            if texts.is_empty() {
                break;
            }
            let outputs = self.oracle.try_some(&texts)?;
            size = BATCHES[1].min(2 * size);
            for ((one, text), output) in batch.drain(..outputs.len()).zip(texts).zip(outputs) {
                if output != self.predict(&text) {
                    self.oracle.known.insert(text.clone(), output.clone());
                    let letter = self.oracle.classes.representative_of(one);
                    if !self.is_wrong(&self.contexts[index].around(letter))? {
                        self.reclassify(one, false)?;
                    }
                    if self.is_wrong(&text)? && !self.repair(&text, output)? {
                        self.contexts[index].is_given_up = true;
                        break;
                    }
                }
                self.contexts[index].done += 1;
            }
        }
        Ok(())
    }

    fn try_all_contexts(&mut self, most: usize) -> Step<(), S> {
        let transducer = self.predictor().transducer();
        for (state, way) in transducer.words_from(0) {
            if let Some(ending) = transducer.ending_from(state) {
                self.add_context(way.clone(), ending.chars().skip(1).collect());
            }
        }
        (0..self.contexts.len()).try_for_each(|index| self.try_alphabet(index, most))
    }

    /// Runs random tests until one fails or there have been enough. Tells whether it is the latter.
    fn passes(&mut self, random: &mut Rng) -> Step<bool, S> {
        let (transducer, options, mut size) =
            (self.predictor().transducer(), self.options, BATCHES[0]);
        let mut generator = Generator::new(&transducer, &options.alphabet, random);
        let mut strategies = options.strategies.iter().cycle();
        while let left @ 1.. = options.tests.saturating_sub(self.oracle.progress.tests) {
            let turns = strategies.by_ref().take(size.min(left));
            let texts: Vec<_> = turns.map(|strategy| generator.text(*strategy)).collect();
            if texts.is_empty() {
                break;
            }
            let outputs = self.oracle.try_some(&texts)?;
            size = BATCHES[1].min(2 * outputs.len());
            for (text, output) in texts.iter().zip(outputs) {
                if output != self.predict(text) {
                    return self.repair(text, output).map(|_| false);
                }
                self.oracle.progress.tests += 1;
            }
        }
        Ok(true)
    }

    fn try_examples(&mut self) -> Step<(), S> {
        let options = self.options;
        let examples = options.examples.iter().map(String::as_str);
        let all = [""].into_iter().chain(examples).chain(COMMON_TEXTS);
        for text in all.filter(|text| options.alphabet.covers(text)) {
            let output = self.oracle.ask(text)?;
            if output != self.predict(text) {
                self.repair(text, output)?;
            }
        }
        Ok(())
    }

    /// Asks some texts again, which a subject with a memory answers otherwise.
    fn repeat(&mut self) -> Step<(), S> {
        let mut texts: Vec<_> = self.oracle.known.keys().cloned().collect();
        texts.sort();
        let stride = texts.len() / MOST_REPEATS + 1;
        let texts: Vec<_> = texts.into_iter().step_by(stride).collect();
        self.oracle.try_some(&texts).map(drop)
    }

    fn test(&mut self) -> Step<(), S> {
        let mut random = Rng::with_seed(self.options.seed);
        self.repeat()?;
        self.try_alphabet(0, EARLY)?;
        while self.failures < MOST_FAILURES {
            self.try_examples()?;
            self.try_all_contexts(EARLY)?;
            self.repeat()?;
            if self.passes(&mut random)? {
                self.try_all_contexts(usize::MAX)?;
                self.try_examples()?;
                let has_passed = self.oracle.progress.tests >= self.options.tests;
                if has_passed || self.options.strategies.is_empty() {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// Learns until a model passes all tests, or the subject stops it.
pub fn learn<S: Subject>(subject: &mut S, options: &Options) -> Learned<S::Error> {
    let mut learner = TransducerLearner::new(subject, options);
    let end = learner.begin().and_then(|()| learner.test()).err();
    learner.conclude(end.unwrap_or(End::Done))
}
