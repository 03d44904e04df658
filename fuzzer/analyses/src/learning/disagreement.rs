//! The error for two runs that answer the same words differently, which no model can explain.

use pixelfuzz_harness::{Error, Settings};
use pixelfuzz_models::mealy::Disagreement;

use super::runner::QueryRunner;
use super::verdict::output_of;

/// Shows both runs word by word, and suggests the likeliest cure.
pub fn explain(runs: &Disagreement, runner: &QueryRunner, settings: &Settings) -> Error {
    let table = runner.table();
    let mut outputs = runs.last.map(|answer| match runs.word[..] {
        [] => table.name(answer.view).unwrap_or_default(),
        _ => output_of(answer, table, false),
    });
    // Two views with one name differ in a word that can be given on only one of them.
    let takes = |input| runs.last.map(|answer| table.takes(answer.view, input));
    if outputs[0] == outputs[1]
        && let Some(input) =
            (0..table.words().len()).find(|input| takes(*input)[0] != takes(*input)[1])
    {
        for (output, is_taken) in outputs.iter_mut().zip(takes(input)) {
            let with = if is_taken { "with" } else { "without" };
            *output = format!("{output}, {with} {}", table.words()[input].label);
        }
    }
    let mut lines = Vec::new();
    for (title, last) in ["An earlier run:", "A later run:"].into_iter().zip(outputs) {
        lines.push(title.to_owned());
        let common = runs.common.iter().map(|one| output_of(*one, table, false));
        let words = runs.word.iter().map(|input| &*table.words()[*input].label);
        for (word, output) in words.chain(["at its start"]).zip(common.chain([last])) {
            lines.push(format!("  {word} / {output}"));
        }
    }
    let cure = if runner.resets_softly() {
        "A soft or semi-soft reset may leave something behind. Give \
         --between hard, or name the words that need it with --hard-after."
    } else if settings.capabilities().restart_keeps_data {
        "A force-stop keeps the application's data, which --reset \
         clear deletes. If the screen was still changing, raise --pace."
    } else {
        "If that word has a random effect, leave it out with \
         --avoid. If the screen was still changing, raise --pace."
    };
    lines.push(cure.into());
    let cause = match runs.word[..] {
        [] => "the reset does not bring the first screen back",
        _ => "the application repeatedly answers the same words in two ways",
    };
    Error::new(format!("no model can be right: {cause}")).cure(lines.join("\n"))
}
