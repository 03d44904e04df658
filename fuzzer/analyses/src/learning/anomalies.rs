//! What is worth pointing out in a model: crashes, dead ends and words that never work.

use std::collections::HashSet;

use pixelfuzz_console::count;
use pixelfuzz_harness::printable;
use pixelfuzz_models::mealy::{Input, Labelled};

use super::model::Model;
use super::verdict::Verdict;

/// The terminal shows this many of each kind, and the page shows all.
const MOST_PRINTED: usize = 5;

pub(super) struct Anomaly {
    pub state: usize,
    pub title: String,
    /// The shortest sequence of words that shows it.
    pub sequence: Vec<Input>,
}

/// The transitions that crash or hang.
pub(super) fn crashes(model: &Model) -> Vec<Anomaly> {
    let (Labelled { words, machine }, mut all) = (&model.labelled, Vec::new());
    for (state, prefix) in model.ways() {
        for (input, output, _) in machine.leaving(state) {
            all.extend(Verdict::of(output).is_failure().then(|| Anomaly {
                state,
                title: format!("{} / {output}, in s{state}", words[input]),
                sequence: [&prefix[..], &[input]].concat(),
            }));
        }
    }
    all
}

/// For each screen but the first, the nearest state from which no words lead to another screen.
pub(super) fn dead_ends(model: &Model) -> Vec<Anomaly> {
    let (Labelled { words, machine }, screens) = (&model.labelled, &model.screens);
    let is_stuck = |state: usize| {
        machine.words_from(state).iter().all(|(other, _)| {
            let is_explored = machine.leaving(*other).count() == words.len();
            is_explored && (screens[*other].is_none() || screens[*other] == screens[state])
        })
    };
    let (mut named, mut all) = (HashSet::new(), Vec::new());
    for (state, sequence) in model.ways() {
        if let Some(screen) = &screens[state]
            && screens[state] != screens[0]
            && is_stuck(state)
            && named.insert(screen)
        {
            all.push(Anomaly {
                state,
                title: format!("s{state}, {screen}"),
                sequence,
            });
        }
    }
    all
}

/// The words that are `not found` in every state.
pub(super) fn unusable_words(model: &Model) -> Vec<Anomaly> {
    let Labelled { words, machine } = &model.labelled;
    let verdict = |state, input| Some(Verdict::of(machine.step(state, input)?.0));
    let never_works = |input: &Input| {
        (0..machine.rows.len()).all(|state| verdict(state, *input) == Some(Verdict::NotFound))
    };
    let anomaly = |input: Input| Anomaly {
        state: 0,
        title: words[input].clone(),
        sequence: vec![input],
    };
    (0..words.len()).filter(never_works).map(anomaly).collect()
}

/// Each kind of anomaly that the model has, with a heading.
pub(super) fn by_kind(model: &Model) -> impl Iterator<Item = (String, Vec<Anomaly>)> {
    let headed =
        |all: Vec<_>, one, many| (!all.is_empty()).then(|| (count(all.len(), one, many), all));
    let stuck = ["dead end", "dead ends"]
        .map(|noun| format!("{noun}, from which no word leads to another screen"));
    let kinds = [
        headed(
            crashes(model),
            "transition crashes or hangs",
            "transitions crash or hang",
        ),
        headed(dead_ends(model), &stuck[0], &stuck[1]),
        headed(
            unusable_words(model),
            "word never works",
            "words never work",
        ),
    ];
    kinds.into_iter().flatten()
}

/// The lines that list a model's anomalies on the terminal.
pub fn summary(model: &Model) -> Vec<String> {
    let mut lines = Vec::new();
    for (heading, anomalies) in by_kind(model) {
        lines.push(format!("\n{heading}:"));
        for anomaly in anomalies.iter().take(MOST_PRINTED) {
            lines.push(format!("  {}", printable(&anomaly.title)));
            let script = model.lines(&anomaly.sequence);
            if script != [anomaly.title.as_str()] {
                lines.extend(script.iter().map(|line| format!("    {line}")));
            }
        }
        lines.extend((anomalies.len() > MOST_PRINTED).then(|| "  The page has the rest.".into()));
    }
    lines
}
