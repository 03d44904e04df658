//! Properties of models, each proved or refuted by a shortest text.

use std::convert::Infallible;

use super::{Automaton, Chars, Model, Output, TooLarge, Transducer};

/// Which texts of a model a property is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Those that it accepts.
    Input,
    /// Those that it makes of them.
    Output,
}

/// A property.
#[derive(Clone, Debug)]
pub enum Check {
    /// It does the same as another.
    Equals(Model),
    /// A second pass changes nothing.
    Idempotent,
    /// It may come before or after another.
    Commutes(Model),
    /// None of its texts is in a language.
    Avoids(Side, Automaton),
    /// Its texts are exactly those of a language.
    Is(Side, Automaton),
}

/// What a model does with one text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// Whether it is the second model that does so.
    pub is_other: bool,
    /// The text.
    pub input: String,
    /// What comes of it.
    pub output: Output,
}

/// Answers for the first subject, or with `true` for the other. It has nothing for a text that it
/// cannot ask.
pub type Ask<'a, E> = dyn FnMut(bool, &str) -> Result<Option<Output>, E> + 'a;

type Passes = (Vec<Call>, Vec<Output>);

/// What breaks a property.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// An input, or else an output that is lacking.
    pub text: String,
    /// Whether it is the latter, which no call can prove.
    pub is_lacking: bool,
    /// Those that show it, in order.
    pub calls: Vec<Call>,
}

/// The result of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The characters of the inputs that it is about.
    pub alphabet: Chars,
    /// Whether inputs were left out whose first output has characters that the second pass does not know.
    pub is_narrowed: bool,
    /// There is none if the property holds.
    pub witness: Option<Witness>,
}

impl Check {
    /// The second model, if it has one.
    pub fn other(&self) -> Option<&Model> {
        match self {
            Self::Equals(other) | Self::Commutes(other) => Some(other),
            _ => None,
        }
    }

    /// The passes that a text goes through: 0 is the first model, and 1 the other.
    fn chains(&self) -> &'static [&'static [usize]] {
        match self {
            Self::Equals(_) => &[&[0], &[1]],
            Self::Idempotent => &[&[0, 0]],
            Self::Commutes(_) => &[&[0, 1], &[1, 0]],
            _ => &[&[0]],
        }
    }

    /// Passes a text through each chain. Returns the calls that this took and each chain's result, or
    /// nothing if `ask` cannot answer one of them.
    pub(super) fn run<E>(&self, text: &str, ask: &mut Ask<E>) -> Result<Option<Passes>, E> {
        let (mut calls, mut results) = (Vec::new(), Vec::new());
        for chain in self.chains() {
            let mut next = Some(text.to_owned());
            for index in *chain {
                let (Some(input), is_other) = (next.take(), *index == 1) else {
                    break;
                };
                let Some(output) = ask(is_other, &input)? else {
                    return Ok(None);
                };
                next.clone_from(&output);
                calls.push(Call {
                    is_other,
                    input,
                    output,
                });
            }
            results.push(next);
        }
        Ok(Some((calls, results)))
    }

    /// A shortest text that breaks it, and whether that is an output which is lacking.
    fn counterexample(
        &self,
        own: &Transducer,
        other: &Transducer,
        inputs: &Automaton,
    ) -> Result<Option<(String, bool)>, TooLarge> {
        let (first, rival) = (inputs.identity().then(own)?, inputs.identity().then(other)?);
        let hits = |side, language: &Automaton| {
            let paths = match side {
                Side::Input => first.copying().then(language.identity()),
                Side::Output => first.then(language.identity()),
            };
            paths.map(|paths| paths.ending_from(0))
        };
        let input = match self {
            Self::Equals(_) => first.difference(&rival)?,
            Self::Idempotent => first.difference(&first.then(own)?)?,
            Self::Commutes(_) => first.then(other)?.difference(&rival.then(own)?)?,
            Self::Avoids(side, language) => hits(*side, language)?,
            Self::Is(Side::Input, language) => {
                let wanted = language.and(inputs)?;
                first.domain()?.identity().difference(wanted.identity())?
            }
            Self::Is(Side::Output, language) => {
                let Some(input) = hits(Side::Output, &language.complement())? else {
                    let lacking = language.and(inputs)?.and(&first.image()?.complement())?;
                    return Ok(lacking.shortest().map(|output| (output, true)));
                };
                Some(input)
            }
        };
        Ok(input.map(|input| (input, false)))
    }

    /// Over the alphabet that the models share.
    pub fn judge(&self, model: &Model) -> Result<Verdict, TooLarge> {
        let models = [model, self.other().unwrap_or(model)];
        let alphabet = models[0].alphabet.and(&models[1].alphabet);
        let (mut inputs, mut is_narrowed) = (Automaton::over(&alphabet), false);
        for chain in self.chains() {
            if let [first, second] = **chain {
                let foreign = Automaton::over(&models[second].alphabet).complement();
                let unknown = models[first].transducer.preimage(&foreign)?;
                is_narrowed |= inputs.and(&unknown)?.shortest().is_some();
                inputs = inputs.and(&unknown.complement())?;
            }
        }
        let witness = |(text, is_lacking): (String, bool)| {
            let mut ask = |is_other: bool, input: &str| {
                Ok::<_, Infallible>(Some(models[usize::from(is_other)].transducer.run(input)))
            };
            let Ok(passes) = self.run(&text, &mut ask);
            let (calls, _) = passes.unwrap_or_default();
            Witness {
                text,
                is_lacking,
                calls,
            }
        };
        let found = self.counterexample(&models[0].transducer, &models[1].transducer, &inputs)?;
        Ok(Verdict {
            witness: found.map(witness),
            alphabet,
            is_narrowed,
        })
    }
}
