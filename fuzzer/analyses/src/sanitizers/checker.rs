//! Deciding whether a property holds, from the models and from what their subjects answer.
//!
//! A model that is known to be wrong proves nothing, and its counterexamples may be its own mistakes.
//! Then only answers of the subjects can break the property, and nothing can show that it holds.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use pixelfuzz_console as console;
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::symbolic::{Call, Chars, Model, Output, Verdict, Witness};

use super::check_result::{CheckResult, Conclusion, Evidence};
use super::properties::{Property, too_large};
use super::subject::{Subject, SubjectOptions};

/// Of the texts that may have a subject's keywords, so many are compared with its model.
const WORDS_FOR_QUICK_SUBJECT: usize = 1000;
const WORDS_FOR_SLOW_SUBJECT: usize = 30;

/// The subjects of the first model and of the other one, where the user has named them.
pub struct Subjects {
    both: [Option<Subject>; 2],
    /// The characters that cannot be sent, and why.
    unsendable: (Chars, &'static str),
    /// Cached answers, keyed by the subject, whether it was taken for a validator, and the text.
    answers: HashMap<(usize, bool, String), Output>,
}

impl Subjects {
    /// Starts the subject that the flags name, and the `other` command as the second one.
    pub fn open(options: &SubjectOptions, other: &[OsString]) -> Result<Self> {
        let open =
            |command: &[_]| (!command.is_empty()).then(|| options.open(command, &Arc::default()));
        Ok(Self {
            both: [
                open(&options.command).transpose()?,
                open(other).transpose()?,
            ],
            unsendable: options.unsendable(),
            answers: HashMap::new(),
        })
    }

    fn has(&self, side: usize) -> bool {
        self.both[side].is_some()
    }

    fn words(&self, side: usize) -> Vec<String> {
        let Some(subject) = &self.both[side] else {
            return Vec::new();
        };
        let most = if subject.is_quick() {
            WORDS_FOR_QUICK_SUBJECT
        } else {
            WORDS_FOR_SLOW_SUBJECT
        };
        subject.words().into_iter().take(most).collect()
    }

    /// Returns nothing if there is no such subject, or the text cannot be sent.
    fn ask(&mut self, side: usize, model: &Model, text: &str) -> Result<Option<Output>> {
        let can_send = !text.chars().any(|one| self.unsendable.0.contains(one));
        let Some(subject) = self.both[side].as_mut().filter(|_| can_send) else {
            return Ok(None);
        };
        let question = (side, model.is_validator, text.to_owned());
        if let Some(output) = self.answers.get(&question) {
            return Ok(Some(output.clone()));
        }
        let mut outputs = subject.ask(&[text.into()], model.is_validator)?;
        let mut output = outputs.pop().flatten();
        if model.is_validator {
            output = output.map(|_| text.into());
        }
        self.answers.insert(question, output.clone());
        Ok(Some(output))
    }
}

/// The state of checking one property.
struct Checker<'a> {
    property: &'a Property,
    models: [&'a Model; 2],
    subjects: &'a mut Subjects,
    /// For each model, the texts that it is wrong on.
    mismatches: [Vec<String>; 2],
    refuted: Option<(Call, Output)>,
}

impl Checker<'_> {
    fn has_other(&self) -> bool {
        self.property.check.other().is_some()
    }

    fn find_mismatches(&mut self) -> Result<()> {
        for side in 0..=usize::from(self.has_other()) {
            let (model, all) = (self.models[side], &mut self.mismatches[side]);
            let words = self.subjects.words(side);
            *all = model.mismatches(&words, |text| self.subjects.ask(side, model, text))?;
            all.extend(model.wrong_on().map(String::from));
        }
        Ok(())
    }

    /// Runs the models' counterexample on the subjects that there are.
    fn confirm(&mut self, witness: &Witness) -> Result<Evidence> {
        for call in &witness.calls {
            let side = usize::from(call.is_other);
            match self.subjects.ask(side, self.models[side], &call.input)? {
                Some(output) if output != call.output => {
                    self.mismatches[side].insert(0, call.input.clone());
                    self.refuted = Some((call.clone(), output));
                    return Ok(Evidence::Models);
                }
                None if self.subjects.has(side) => {
                    let (text, why) = (quote(&call.input), self.subjects.unsendable.1);
                    console::warning(format_args!("{text} cannot be confirmed, since {why}"));
                    return Ok(Evidence::Models);
                }
                _ => {}
            }
        }
        Ok(self.best_evidence())
    }

    fn best_evidence(&self) -> Evidence {
        if !self.subjects.has(0) {
            Evidence::Models
        } else if self.has_other() && !self.subjects.has(1) {
            Evidence::SubjectAndOtherModel
        } else {
            Evidence::Subjects
        }
    }

    /// Whether this evidence depends on no model that is known to be wrong.
    fn can_trust(&self, evidence: Evidence) -> bool {
        let [own, other] = self.mismatches.each_ref().map(Vec::is_empty);
        self.property.wrong_list.is_none()
            && match evidence {
                Evidence::Models => own && other,
                Evidence::SubjectAndOtherModel => other,
                Evidence::Subjects => true,
            }
    }

    fn conclude(&mut self, verdict: &Verdict) -> Result<Conclusion> {
        self.find_mismatches()?;
        if let Some(witness) = &verdict.witness {
            let evidence = self.confirm(witness)?;
            // No call can show that an output is never given.
            if self.can_trust(evidence) && (!witness.is_lacking || self.can_trust(Evidence::Models))
            {
                return Ok(Conclusion::Broken(witness.clone(), evidence));
            }
        } else if self.can_trust(Evidence::Models) {
            return Ok(Conclusion::Holds);
        }
        self.try_on_subjects(verdict)
    }

    fn try_on_subjects(&mut self, verdict: &Verdict) -> Result<Conclusion> {
        let (evidence, check) = (self.best_evidence(), &self.property.check);
        if evidence == Evidence::Models || !self.can_trust(evidence) {
            return Ok(Conclusion::Unknown(0));
        }
        let mut seeds = self.mismatches.concat();
        seeds.extend(verdict.witness.iter().map(|witness| witness.text.clone()));
        let texts = check.test_texts(self.models[0], &seeds, &verdict.alphabet);
        let mut ask = |is_other: bool, text: &str| {
            let (side, model) = (is_other.into(), self.models[usize::from(is_other)]);
            if self.subjects.has(side) {
                self.subjects.ask(side, model, text)
            } else {
                Ok((model.alphabet.covers(text)).then(|| model.transducer.run(text)))
            }
        };
        for text in &texts {
            if let Some(witness) = check.try_on(text, &mut ask)? {
                return Ok(Conclusion::Broken(witness, evidence));
            }
        }
        Ok(Conclusion::Unknown(texts.len()))
    }
}

/// Decides whether a property holds for a model, and confirms any counterexample on the subjects.
pub fn check(property: Property, model: &Model, subjects: &mut Subjects) -> Result<CheckResult> {
    let _progress =
        console::ProgressBar::spinner(format_args!("checking whether {}", property.claim));
    let verdict = property.check.judge(model).map_err(too_large)?;
    if verdict.alphabet.is_empty() {
        let claim = &property.claim;
        let cause = format!("cannot tell whether {claim}: there is no character to check it on");
        return Err(Error::new(cause).cure("Learn the models with one --alphabet."));
    }
    let mut checker = Checker {
        property: &property,
        models: [model, property.check.other().unwrap_or(model)],
        subjects,
        mismatches: Default::default(),
        refuted: None,
    };
    Ok(CheckResult {
        conclusion: checker.conclude(&verdict)?,
        wrong_on: checker.mismatches.map(|all| all.into_iter().next()),
        refuted: checker.refuted,
        verdict,
        property,
    })
}
