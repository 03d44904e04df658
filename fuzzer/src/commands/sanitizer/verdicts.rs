//! How the verdict on a property is printed.

use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::printable;
use pixelfuzz_models::symbolic::{Call, Check, Model, Output, Witness};
use serde_json::json;

use super::judge::{Conclusion, Evidence, Judged};
use pixelfuzz_analyses::sanitizers::words;
use pixelfuzz_console::count;

impl Judged {
    /// As in `"a" becomes "b" in the other`.
    fn call(&self, model: &Model, call: &Call, output: &Output) -> String {
        let (model, place) = match self.property.check.other() {
            None => (model, ""),
            Some(other) if call.is_other => (other, " in the other"),
            Some(_) => (model, " in this one"),
        };
        let fate = words::fate(output.as_deref(), model.is_validator);
        format!("{} {fate}{place}", quote(&call.input))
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

    /// What is known against the models.
    fn doubts(&self, model: &Model) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some((call, output)) = &self.refuted {
            lines.push(format!(
                "The subject does not confirm the model's counterexample: {}.",
                self.call(model, call, output)
            ));
        }
        let [own, other] = &self.wrong_on;
        let list = &self.property.wrong_list;
        for (name, text) in [
            ("model", own),
            ("other model", other),
            ("list's model", list),
        ] {
            lines.extend(text.as_deref().map(|text| {
                let text = quote(text);
                format!("The {name} is known to be wrong on {text}, so it proves nothing.")
            }));
        }
        lines
    }

    /// Which texts the models' verdict is about.
    fn scope(&self) -> Vec<String> {
        let shared = (self.property.check.other()).map_or("", |_| ", which both models know");
        let alphabet = words::alphabet(&self.verdict.alphabet);
        let mut lines = vec![format!("It is about texts of {alphabet}{shared}.")];
        lines.extend(self.verdict.is_narrowed.then(|| {
            "Texts whose first output has characters that \
             the second pass was not learned on are left out."
                .into()
        }));
        lines
    }

    pub fn as_text(&self, model: &Model) -> String {
        let (claim, other) = (printable(&self.property.claim), self.property.check.other());
        let mut lines = Vec::new();
        match &self.conclusion {
            Conclusion::Holds => {
                lines.push(format!("Holds for the model: {claim}."));
                lines.push(format!("The model {}.", words::assurance(model)));
                lines.extend(
                    other
                        .filter(|other| other.testing.is_some())
                        .map(|other| format!("The other {}.", words::assurance(other))),
                );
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
                        words::assurance(model)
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
                lines.extend(self.doubts(model));
                lines.extend((*tried > 0).then(|| {
                    format!(
                        "On the subject, none of {} broke it, but another may.",
                        count(tried, "text", "texts")
                    )
                }));
            }
        }
        lines.join("\n  ")
    }

    /// The counterexample that is reported, which for want of a better may be a wrong model's.
    pub fn witness(&self) -> Option<&Witness> {
        match &self.conclusion {
            Conclusion::Broken(witness, _) => Some(witness),
            _ => self.verdict.witness.as_ref(),
        }
    }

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
