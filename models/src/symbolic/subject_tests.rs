//! Tests a property on the subject itself, for when its model is wrong and so proves nothing.
//!
//! A model is wrong where the subject does what no transducer can, as in removing a keyword until none is
//! left. Such a subject mostly fails where one mismatch lies within another, or within what it must not let
//! through, as in `<scr<script>ipt>`. These tests can break a property, but never prove one.

use std::collections::HashSet;

use super::keywords::{COMMON_TEXTS, DEPTHS, cuts};
use super::{Ask, Automaton, Chars, Check, Model, Output, Side, Witness};
use crate::reduce;

/// The shortest are kept.
const MOST_TEXTS: usize = 2000;
const MOST_CHARACTERS: usize = 16;
const MOST_MISMATCHES: usize = 24;

impl Model {
    /// A text that it was wrong on when it was learned.
    pub fn wrong_on(&self) -> Option<&str> {
        self.testing.as_ref()?.wrong_on.as_deref()
    }

    /// Short texts on which it differs from a subject, made from `words` and from those that many subjects are about.
    pub fn mismatches<E>(
        &self,
        words: &[String],
        mut ask: impl FnMut(&str) -> Result<Option<Output>, E>,
    ) -> Result<Vec<String>, E> {
        let mut differs =
            |text: &str| Ok(ask(text)?.is_some_and(|output| output != self.transducer.run(text)));
        let mut found = Vec::new();
        let common = self.wrong_on().into_iter().chain([""]).chain(COMMON_TEXTS);
        for text in common.chain(words.iter().map(String::as_str)) {
            if found.len() < MOST_MISMATCHES && self.alphabet.covers(text) && differs(text)? {
                let shorter = reduce::list(text.chars().collect(), |part| {
                    differs(&String::from_iter(part))
                })?;
                let shorter = String::from_iter(shorter);
                found.extend((!found.contains(&shorter)).then_some(shorter));
            }
        }
        Ok(found)
    }
}

impl Check {
    /// Shortest texts on either side of its language, if it has one.
    fn boundary_texts(&self, alphabet: &Chars) -> Vec<String> {
        let (Self::Avoids(_, language) | Self::Is(_, language)) = self else {
            return Vec::new();
        };
        [language, &language.complement()]
            .into_iter()
            .filter_map(|texts| texts.and(&Automaton::over(alphabet)).ok()?.shortest())
            .collect()
    }

    /// Some of each kind that the models tell apart.
    fn characters(&self, model: &Model) -> Vec<char> {
        let models = [model].into_iter().chain(self.other());
        let states = models.flat_map(|model| &model.transducer.states);
        let mut seen = HashSet::new();
        states
            .flat_map(|state| &state.edges)
            .flat_map(|edge| edge.guard.examples())
            .chain([' '])
            .filter(|one| seen.insert(*one))
            .take(MOST_CHARACTERS)
            .collect()
    }

    /// The texts to test the subject with, shortest first. `seeds` are those that the models are wrong on, and
    /// their counterexamples.
    pub fn test_texts(&self, model: &Model, seeds: &[String], alphabet: &Chars) -> Vec<String> {
        let mut parts = [seeds, &self.boundary_texts(alphabet)].concat();
        parts.extend(self.characters(model).iter().map(char::to_string));
        let mut texts: HashSet<_> = COMMON_TEXTS.map(String::from).into();
        for outer in &parts {
            texts.extend([outer.clone(), outer.to_uppercase(), outer.to_lowercase()]);
            texts.extend(DEPTHS.map(|depth| outer.repeat(depth)));
            texts.extend(parts.iter().map(|inner| format!("{outer}{inner}{outer}")));
            for (head, tail) in cuts(outer) {
                texts.extend([head, tail].map(String::from));
                texts.extend(parts.iter().map(|inner| format!("{head}{inner}{tail}")));
                texts.extend(DEPTHS.map(|depth| head.repeat(depth) + &tail.repeat(depth)));
            }
        }
        texts.retain(|text| alphabet.covers(text));
        let mut texts = Vec::from_iter(texts);
        texts.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        texts.truncate(MOST_TEXTS);
        texts
    }

    /// Runs one text. Returns a witness if the answers break the property.
    pub fn try_on<E>(&self, text: &str, ask: &mut Ask<E>) -> Result<Option<Witness>, E> {
        let Some((calls, results)) = self.run(text, ask)? else {
            return Ok(None);
        };
        let output = results[0].as_deref();
        let is_broken = match self {
            Self::Equals(_) | Self::Commutes(_) => results[0] != results[1],
            Self::Idempotent => results[0] != calls[0].output,
            Self::Avoids(Side::Input, language) => output.is_some() && language.accepts(text),
            Self::Avoids(Side::Output, language) => output.is_some_and(|it| language.accepts(it)),
            Self::Is(Side::Input, language) => output.is_some() != language.accepts(text),
            Self::Is(Side::Output, language) => output.is_some_and(|it| !language.accepts(it)),
        };
        Ok(is_broken.then(|| Witness {
            text: text.into(),
            is_lacking: false,
            calls,
        }))
    }
}
