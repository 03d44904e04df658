//! Signs that no model fits a subject. Without them, learning would add states until it reached a limit.

use std::ops::RangeInclusive;

use super::Term;
use super::alignment::Aligner;
use super::keywords::{Nesting, cuts};
use super::subject::{End, Step, Subject, SubjectOracle};

/// A label that grows with each of these repetitions is taken to have no bound.
const REPETITIONS: [usize; 3] = [6, 12, 24];
/// A subject that matches both of these depths is taken to match any.
const DEPTHS: [usize; 2] = [16, 40];
/// So many parts more on one side must all show. A subject that counts only up to some period hides one of them.
const SURPLUSES: RangeInclusive<usize> = 4..=24;
/// Beyond the width to which a text is likely to be padded.
const COUNTED_LENGTHS: RangeInclusive<usize> = 280..=320;

/// Fails if texts that differ only in their lengths all have different outputs, which do not grow.
pub fn check_counting<S: Subject>(oracle: &mut SubjectOracle<S>) -> Step<(), S> {
    let (letter, mut outputs) = (oracle.classes.spell(&[0]), Vec::<String>::new());
    for length in COUNTED_LENGTHS {
        let output = oracle.ask(&letter.repeat(length))?.unwrap_or_default();
        let has_grown = outputs
            .first()
            .is_some_and(|first| output.len() > first.len() + 2);
        if has_grown || outputs.contains(&output) {
            return Ok(());
        }
        outputs.push(output);
    }
    Err(End::TooManyOutputs)
}

/// Fails if the subject rewrites ever more at once when a text, or one of its characters, is repeated.
pub fn check_rewriting<S: Subject>(
    oracle: &mut SubjectOracle<S>,
    aligner: &Aligner,
    text: &str,
) -> Step<(), S> {
    let mut most_constants = |text: String| {
        let (labels, ending) = aligner.align(oracle, &[text])?.remove(0);
        let constants = |label: usize| {
            oracle.terms[label]
                .iter()
                .filter(|term| **term != Term::Copy)
                .count()
        };
        Ok(labels
            .into_iter()
            .chain(ending)
            .map(constants)
            .max()
            .unwrap_or(0))
    };
    if most_constants(text.into())? == 0 {
        return Ok(());
    }
    let characters =
        cuts(text).map(|(head, tail)| (head, tail.split_at(tail.ceil_char_boundary(1))));
    'parts: for (head, (part, tail)) in [("", (text, ""))].into_iter().chain(characters) {
        let (mut repeated, mut constants) = (0, 0);
        for count in REPETITIONS {
            let more = most_constants([head, &part.repeat(count), tail].concat())?;
            if more < constants + (count - repeated) / 2 {
                continue 'parts;
            }
            (repeated, constants) = (count, more);
        }
        // One character repeated may come out as it went in, which would show nothing.
        let repeated = [head, &part.repeat(REPETITIONS[0]), tail].concat();
        let varied = aligner
            .probes
            .iter()
            .copied()
            .chain(repeated.chars())
            .collect::<String>();
        let is_changed = oracle.ask(&repeated)?.as_ref() != Some(&repeated);
        let example = if is_changed { repeated } else { varied };
        oracle.ask(&example)?;
        return Err(End::Rewrites(example));
    }
    Ok(())
}

/// Fails if two parts of a text cancel each other when both are repeated equally often, and only then.
pub fn check_nesting<S: Subject>(
    oracle: &mut SubjectOracle<S>,
    nestings: &[Nesting],
) -> Step<(), S> {
    oracle.ask_all(nestings.iter().map(|nesting| nesting.text(2, 2)).collect())?;
    for nesting in nestings {
        let plain = oracle.ask(&nesting.text(1, 1))?;
        let mut is_plain =
            |openings, closings| Ok(oracle.ask(&nesting.text(openings, closings))? == plain);
        let [few, many] = DEPTHS;
        if !(is_plain(2, 2)? && is_plain(few, few)? && is_plain(many, many)?) {
            continue;
        }
        'sides: for (opens, closes) in [(1, 0), (0, 1)] {
            for (depth, surplus) in
                SURPLUSES.flat_map(|surplus| DEPTHS.map(|depth| (depth, surplus)))
            {
                if is_plain(depth + opens * surplus, depth + closes * surplus)? {
                    continue 'sides;
                }
            }
            return Err(End::Nests(nesting.text(2, 2)));
        }
    }
    Ok(())
}
