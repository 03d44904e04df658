//! The outer loop of learning: tests the hypothesis, and has it repaired where it is wrong.
//!
//! Beside random texts, each character of the alphabet is tried in some *contexts*. The first context is
//! empty. The shortest text to each state is one too, and so is each that has shown a character to be in
//! the wrong class. Each keyword that has been found is tried in many variants, and within each other one.

use fastrand::Rng;

use super::keywords::{self, COMMON_TEXTS, Nesting};
use super::learner::TransducerLearner;
use super::oracles::Generator;
use super::subject::Step;
use super::{End, Learned, Options, Strategy, Subject, Transducer, misfit};

/// This many characters are tried before the random tests, and the rest of a large alphabet after them.
const EARLY: usize = 256;
/// A batch doubles while all in it is right.
const BATCHES: [usize; 2] = [16, 8192];
const TESTS_FOR_A_WORD: usize = 2;
const MOST_REPEATS: usize = 50;

impl<S: Subject> TransducerLearner<'_, S> {
    /// Goes on until so many characters have been tried in a context.
    fn try_alphabet(&mut self, index: usize, most: usize) -> Step<(), S> {
        let (options, mut size) = (self.options, BATCHES[0]);
        let done = self.contexts[index].done;
        let mut rest = options.alphabet.iter().take(most).skip(done);
        let mut batch = Vec::new();
        loop {
            batch.extend(rest.by_ref().take(size.saturating_sub(batch.len())));
            let around = |one: &char| self.contexts[index].around(*one);
            let texts: Vec<_> = batch.iter().take(size).map(around).collect();
            if texts.is_empty() {
                return Ok(());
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
                    if self.is_wrong(&text)? {
                        self.repair(&text, output)?;
                    }
                }
                self.contexts[index].done += 1;
            }
        }
    }

    fn try_all_contexts(&mut self, most: usize) -> Step<(), S> {
        let transducer = self.transducer()?;
        for (state, way) in transducer.words_from(0) {
            if let Some(ending) = transducer.ending_from(state) {
                self.add_context(way.clone(), ending.chars().skip(1).collect());
            }
        }
        (0..self.contexts.len()).try_for_each(|index| self.try_alphabet(index, most))
    }

    /// Runs random tests until one fails or there have been enough. Tells whether it is the latter.
    /// Among them are `words`, which go on where the last run has left off.
    fn passes<'w>(
        &mut self,
        random: &mut Rng,
        words: &mut impl Iterator<Item = &'w String>,
    ) -> Step<bool, S> {
        let (transducer, options, mut size) = (self.transducer()?, self.options, BATCHES[0]);
        let keywords = self.keywords.clone();
        let mut generator = Generator::new(&transducer, &options.alphabet, &keywords, random);
        let mut strategies = options.strategies.iter().cycle();
        let (mut words, mut passed, mut tried) = (words.take(options.words.len()), 0, 0);
        while let left @ 1.. = options.tests.saturating_sub(self.oracle.progress.tests) {
            let turns = strategies.by_ref().take(size.min(left));
            let texts: Vec<_> = turns.map(|strategy| generator.text(*strategy)).collect();
            if texts.is_empty() {
                break;
            }
            let outputs = self.oracle.try_some(&texts)?;
            size = BATCHES[1].min(2 * outputs.len());
            let answered = outputs.len();
            let answers = texts.into_iter().zip(outputs);
            let wrong = answers.filter(|(text, output)| *output != self.predict(text));
            let wrong: Vec<_> = wrong.take(BATCHES[0]).collect();
            if let Some((text, output)) = wrong.first().cloned() {
                // If the time runs out, the model must not pass for right on the others.
                self.oracle.known.extend(wrong);
                return self.repair(&text, output).map(|()| false);
            }
            self.oracle.progress.tests += answered;
            passed += answered;
            let due = words.by_ref().take(passed / TESTS_FOR_A_WORD - tried);
            let due: Vec<_> = due
                .filter(|word| options.alphabet.covers(word))
                .cloned()
                .collect();
            tried = passed / TESTS_FOR_A_WORD;
            if !self.try_texts(&due)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Repairs the model on each text that it is wrong on. Tells whether it was right on all.
    fn try_texts(&mut self, texts: &[String]) -> Step<bool, S> {
        self.oracle.ask_all(texts.to_vec())?;
        let mut was_right = true;
        for text in texts {
            let output = self.oracle.ask(text)?;
            if output != self.predict(text) {
                was_right = false;
                self.repair(text, output)?;
            }
        }
        Ok(was_right)
    }

    /// Tries the keywords from the first that has not been tried on.
    fn try_keywords(&mut self, tried: &mut usize) -> Step<(), S> {
        while let Some(keyword) = self.keywords.get(*tried).cloned() {
            *tried += 1;
            misfit::check_nesting(&mut self.oracle, &Nesting::of_adjacent(&keyword))?;
            let mut texts = keywords::variants(&keyword, &self.options.alphabet);
            for other in &self.keywords[..*tried] {
                for (outer, inner) in [(&keyword, other), (other, &keyword)] {
                    let output = self.oracle.ask(inner)?.unwrap_or_default();
                    texts.extend(keywords::combinations(outer, inner, &output));
                }
            }
            texts.sort_by_key(String::len);
            self.try_texts(&texts)?;
        }
        Ok(())
    }

    /// Tries each keyword, once and twice, in each state that waits for the rest of one. Tells whether the model was right on all.
    fn try_keywords_in_states(&mut self) -> Step<bool, S> {
        let mut texts = Vec::new();
        for (way, ending) in self.places_in_keywords()? {
            for word in &self.keywords {
                texts.extend([1, 2].map(|count| format!("{way}{}{ending}", word.repeat(count))));
            }
        }
        self.try_texts(&texts)
    }

    /// Repairs the model on each text that was asked for another purpose, and that it is wrong on.
    fn try_known(&mut self) -> Step<bool, S> {
        let known = self.oracle.known.iter();
        let wrong = known.filter(|(text, output)| self.predict(text) != **output);
        let mut texts: Vec<_> = wrong.map(|(text, _)| text.clone()).collect();
        texts.sort_by_key(String::len);
        self.try_texts(&texts)
    }

    /// Asks some texts again, which a subject with a memory answers otherwise.
    fn repeat(&mut self) -> Step<(), S> {
        let stride = self.oracle.known.len() / MOST_REPEATS + 1;
        let texts: Vec<_> = self.oracle.known.keys().step_by(stride).cloned().collect();
        self.oracle.try_some(&texts).map(drop)
    }

    fn test(&mut self) -> Step<(), S> {
        let (options, mut keywords_tried) = (self.options, 0);
        let (mut random, mut words) = (Rng::with_seed(options.seed), options.words.iter().cycle());
        let mut examples = [
            &[String::new()],
            &options.examples[..],
            &COMMON_TEXTS.map(String::from),
        ]
        .concat();
        examples.retain(|text| options.alphabet.covers(text));
        self.repeat()?;
        self.try_alphabet(0, EARLY)?;
        // A slow subject may use up its time on a long dictionary, so each batch is learned from at once.
        for batch in examples.chunks(BATCHES[0]) {
            self.try_texts(batch)?;
        }
        loop {
            self.try_all_contexts(EARLY)?;
            self.try_keywords(&mut keywords_tried)?;
            if !self.try_keywords_in_states()? || keywords_tried < self.keywords.len() {
                continue;
            }
            self.repeat()?;
            if self.passes(&mut random, &mut words)? {
                self.try_all_contexts(usize::MAX)?;
                let has_passed =
                    self.oracle.progress.tests >= options.tests || options.strategies.is_empty();
                if self.try_known()? && has_passed && keywords_tried == self.keywords.len() {
                    return Ok(());
                }
            }
        }
    }

    /// Looks for a text that a transducer is wrong on. A model that does not fit must have one in its file.
    fn find_mistake(&mut self, transducer: &Transducer) -> Step<(), S> {
        let (options, mut random) = (self.options, Rng::with_seed(self.options.seed));
        let mut generator = Generator::new(transducer, &options.alphabet, &[], &mut random);
        self.oracle.progress.tests = 0;
        for (strategy, _) in Strategy::ALL.iter().cycle().take(options.tests) {
            let text = generator.text(*strategy);
            let output = self
                .oracle
                .try_past_limits(std::slice::from_ref(&text))?
                .pop()
                .flatten();
            if self.predict(&text) != output {
                self.oracle.known.insert(text, output);
                break;
            }
            self.oracle.progress.tests += 1;
        }
        Ok(())
    }
}

/// Learns until a model passes all tests, the subject is seen not to fit, or it stops the learning.
pub fn learn<S: Subject>(subject: &mut S, options: &Options) -> Learned<S::Error> {
    let mut learner = TransducerLearner::new(subject, options);
    let ended = learner.close().and_then(|()| learner.test()).err();
    let mut end = ended.unwrap_or(End::Done);
    let transducer = learner.best(&end);
    if end.is_misfit() && learner.shortest_mistake().is_none() {
        end = learner.find_mistake(&transducer).err().unwrap_or(end);
    }
    learner.conclude(transducer, end)
}
