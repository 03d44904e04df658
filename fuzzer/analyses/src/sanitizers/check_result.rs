//! The result of checking one property, as text and as JSON.

use pixelfuzz_console::{count, shell_words};
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, printable};
use pixelfuzz_models::symbolic::{Call, Check, Model, Output, Verdict, Witness};
use serde_json::json;

use super::describe;
use super::properties::Property;

pub enum Conclusion {
    Holds,
    Broken(Witness, Evidence),
    /// Holds the number of texts that were tried on the subject without breaking the property.
    Unknown(usize),
}

/// Whose answers a counterexample consists of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    Models,
    SubjectAndOtherModel,
    Subjects,
}

/// What is known about one property after checking it.
pub struct CheckResult {
    pub(super) property: Property,
    /// What the models alone say.
    pub(super) verdict: Verdict,
    pub(super) conclusion: Conclusion,
    /// For the first model and the other: a text that it is wrong on.
    pub(super) wrong_on: [Option<String>; 2],
    /// A call of the models' counterexample that a subject answers otherwise, with that answer.
    pub(super) refuted: Option<(Call, Output)>,
}

impl CheckResult {
    /// Whether a counterexample was found.
    pub fn is_broken(&self) -> bool {
        matches!(self.conclusion, Conclusion::Broken(..))
    }

    /// If the property is undecided, the error that says what would decide it. The flags tell
    /// whether the user has named the subject of each model.
    pub fn undecided(&self, has_subject: bool, has_other: bool) -> Option<Error> {
        let Conclusion::Unknown(_) = self.conclusion else {
            return None;
        };
        let [own, other] = &self.wrong_on;
        let cure = if self.property.wrong_list.is_some() {
            "Give the list as a regular expression.".into()
        } else if !has_subject {
            "Name the subject after `--`, so that the property can be tried on it.".into()
        } else if other.is_some() && !has_other {
            "Name the other model's subject with --other, so that the property can be tried on it."
                .into()
        } else {
            format!(
                "Learn it again, with: --example {}\nIf it stays wrong, no model can express this \
                 subject, and the property can be broken but never proved.",
                shell_words(own.iter().chain(other).take(1))
            )
        };
        let claim = &self.property.claim;
        let cause = format!("cannot tell whether {claim}, as a model does not fit its subject");
        Some(Error::new(cause).cure(cure))
    }

    /// As in `"a" becomes "b" in the other`.
    fn call(&self, model: &Model, call: &Call, output: &Output) -> String {
        let (model, place) = match self.property.check.other() {
            None => (model, ""),
            Some(other) if call.is_other => (other, " in the other"),
            Some(_) => (model, " in this one"),
        };
        let outcome = describe::outcome(output.as_deref(), model.is_validator);
        format!("{} {outcome}{place}", quote(&call.input))
    }

    fn counterexample(&self, model: &Model, witness: &Witness) -> String {
        let calls: Vec<_> = (witness.calls.iter())
            .map(|call| self.call(model, call, &call.output))
            .collect();
        match (&self.property.check, &witness.calls[..]) {
            _ if witness.is_lacking => format!("no input gives {}", quote(&witness.text)),
            (Check::Idempotent, [_, second]) => match &second.output {
                Some(output) => format!("{}, and a second pass gives {}", calls[0], quote(output)),
                None => format!("{}, and a second pass rejects that", calls[0]),
            },
            (Check::Commutes(_), [first, ..]) => {
                // There is no second pass after a rejection.
                let (one, other) = calls.split_at(1 + usize::from(first.output.is_some()));
                format!("{}; but {}", one.join(", then "), other.join(", then "))
            }
            _ => calls.join(", but "),
        }
    }

    /// Lists what is known to be wrong with the models.
    fn caveats(&self, model: &Model) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some((call, output)) = &self.refuted {
            let call = self.call(model, call, output);
            lines.push(format!(
                "The subject does not confirm the model's counterexample: {call}."
            ));
        }
        let texts = self.wrong_on.iter().chain([&self.property.wrong_list]);
        for (name, text) in ["model", "other model", "list's model"].iter().zip(texts) {
            lines.extend(text.as_deref().map(quote).map(|text| {
                format!("The {name} is known to be wrong on {text}, so it proves nothing.")
            }));
        }
        lines
    }

    /// Which texts the models' verdict is about.
    fn scope(&self) -> Vec<String> {
        let shared = (self.property.check.other()).map_or("", |_| ", which both models know");
        let alphabet = describe::alphabet(&self.verdict.alphabet);
        let mut lines = vec![format!("This covers texts made of {alphabet}{shared}.")];
        lines.extend(self.verdict.is_narrowed.then(|| {
            "Texts whose first output has characters that \
             the second pass was not learned on are left out."
                .into()
        }));
        lines
    }

    /// Describes the result for people.
    pub fn as_text(&self, model: &Model) -> String {
        let (claim, other) = (printable(&self.property.claim), self.property.check.other());
        let mut lines = Vec::new();
        match &self.conclusion {
            Conclusion::Holds => {
                lines.push(format!("Holds for the model: {claim}."));
                lines.push(format!("The model {}.", describe::testing(model)));
                if let Some(other) = other.filter(|other| other.testing.is_some()) {
                    lines.push(format!("The other {}.", describe::testing(other)));
                }
                lines.extend(self.scope());
            }
            Conclusion::Broken(witness, evidence) => {
                let denial = printable(&self.property.denial);
                lines.push(format!(
                    "{denial}: {}.",
                    self.counterexample(model, witness)
                ));
                lines.push(match evidence {
                    Evidence::Models => format!(
                        "This is not confirmed on a subject. The model {}.",
                        describe::testing(model)
                    ),
                    _ if witness.is_lacking => "That holds only for the model, \
                         as no run of the subject can confirm it."
                        .into(),
                    Evidence::Subjects => "Confirmed on the subject.".into(),
                    Evidence::SubjectAndOtherModel => {
                        "Confirmed on the subject, with the other model taken as it is.".into()
                    }
                });
                lines.extend(other.iter().flat_map(|_| self.scope()));
            }
            Conclusion::Unknown(tried) => {
                lines.push(format!("Cannot tell whether {claim}."));
                lines.extend(self.caveats(model));
                if *tried > 0 {
                    let texts = count(tried, "text", "texts");
                    lines.push(format!(
                        "On the subject, none of {texts} broke it, but another may."
                    ));
                }
            }
        }
        lines.join("\n  ")
    }

    /// The counterexample to report. For an undecided property it may come from a wrong model.
    pub fn witness(&self) -> Option<&Witness> {
        match &self.conclusion {
            Conclusion::Broken(witness, _) => Some(witness),
            _ => self.verdict.witness.as_ref(),
        }
    }

    /// Describes the result for `--json`.
    pub fn as_json(&self, model: &Model) -> String {
        let call = |call: &Call| {
            json!({
                "model": 1 + u8::from(call.is_other),
                "input": call.input,
                "output": call.output,
            })
        };
        let (holds, confirmed) = match &self.conclusion {
            Conclusion::Holds => (Some(true), None),
            Conclusion::Broken(witness, evidence) => (
                Some(false),
                (*evidence != Evidence::Models && !witness.is_lacking).then_some(true),
            ),
            Conclusion::Unknown(_) => (None, self.refuted.as_ref().map(|_| false)),
        };
        let witness = self.witness();
        json!({
            "property": self.property.claim,
            "holds": holds,
            "witness": witness.map(|one| &one.text),
            "calls": witness.iter().flat_map(|one| &one.calls).map(call).collect::<Vec<_>>(),
            "confirmed": confirmed,
            "alphabet": self.verdict.alphabet.to_string(),
            "tests": model.testing.as_ref().map(|testing| testing.tests),
            "wrong_on": self.wrong_on[0],
        })
        .to_string()
    }
}
