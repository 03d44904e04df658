//! What to say of two runs that contradict each other.

use pixelfuzz_harness::Error;
use pixelfuzz_models::mealy::{Disagreement, Input, Oracle};

use super::resets::Depth;
use super::{Study, output_of};

impl Study {
    pub(super) fn explain(&self, runs: &Disagreement) -> Error {
        let survey = &self.subject.survey;
        let mut outputs = runs.last.map(|answer| {
            if runs.word.is_empty() {
                survey.name(answer.sight).unwrap_or_default()
            } else {
                output_of(answer, survey)
            }
        });
        let differs = |input: &Input| {
            survey.takes(runs.last[0].sight, *input) != survey.takes(runs.last[1].sight, *input)
        };
        if let Some(input) = (0..self.subject.inputs())
            .find(differs)
            .filter(|_| outputs[0] == outputs[1])
        {
            for (output, answer) in outputs.iter_mut().zip(runs.last) {
                let with = if survey.takes(answer.sight, input) {
                    "with"
                } else {
                    "without"
                };
                *output = format!("{output}, {with} {}", survey.words[input].label);
            }
        }
        let mut lines = Vec::new();
        for (title, last) in ["An earlier run:", "A later run:"].into_iter().zip(outputs) {
            lines.push(title.to_owned());
            let outputs = runs
                .common
                .iter()
                .map(|answer| output_of(*answer, survey))
                .chain([last]);
            let words = runs
                .word
                .iter()
                .map(|input| &*survey.words[*input].label)
                .chain(["at its start"]);
            lines.extend(
                words
                    .zip(outputs)
                    .map(|(word, output)| format!("  {word} / {output}")),
            );
        }
        lines.push(if self.subject.resets.least() != Depth::Hard {
            "A soft or semi-soft reset may leave something behind. Give \
             --between hard, or name the words that need it with --hard-after."
        } else if self.settings.capabilities().restart_keeps_data {
            "A force-stop keeps the application's data, which --reset \
             clear deletes. If the screen was still changing, raise --pace."
        } else {
            "If that word goes by chance, leave it out with --avoid. If the screen was still changing, raise --pace."
        }.into());
        let cause = if runs.word.is_empty() {
            "the reset does not bring the first screen back"
        } else {
            "the application answers the same words in two ways, also when they are repeated"
        };
        Error::new(format!("no model can be right: {cause}")).cure(lines.join("\n"))
    }
}
