//! Finding a short script that tells a model from another model, or from a running application.

use pixelfuzz_console::{self as console, ProgressBar, count};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::mealy::Input;

use super::learner::AppLearner;
use super::model::{Difference, Model};
use super::runner::QueryRunner;
use super::verdict::{Verdict, output_of};

const WALK_LENGTH: usize = 20;

/// Compares two models over the words that they share.
pub fn with_model(mut one: Model, mut other: Model) -> Result<Option<Difference>> {
    let shared = one.labelled.shared_with(&other.labelled).len();
    if shared == 0 {
        return Err(Error::new("the two models have no word in common")
            .cure("Learn both with one --alphabet."));
    }
    if let own @ 1.. = one.labelled.words.len() + other.labelled.words.len() - 2 * shared {
        let words = count(own, "word", "words");
        console::warning(format_args!("left out: {words} that only one of them has"));
    }
    if one.is_plain() != other.is_plain() {
        console::notice("only one has screens, so those are left out");
        (one, other) = (one.plain(), other.plain());
    }
    let found = one.difference(&other);
    if found.is_none() {
        let words = count(shared, "word", "words");
        console::notice(format_args!("no script tells them apart, over {words}"));
    }
    Ok(found)
}

/// Learns the application with the model's words, and returns a difference only once the
/// application has confirmed it.
pub fn with_target(model: &Model, learner: &mut AppLearner) -> Result<Option<Difference>> {
    let is_plain = model.is_plain();
    learner.run(Some(model), |_| Ok(()))?;
    if learner.was_interrupted() {
        console::warning("interrupted");
    }
    let mut tried = Vec::new();
    loop {
        let current = learner.model(is_plain);
        let found = model.difference(&current);
        let Some(found) = found.filter(|found| !tried.contains(&found.sequence)) else {
            console::notice(format_args!(
                "no difference was found, in a model of the target with {}. {}",
                current.size(),
                current.testing_summary()
            ));
            return Ok(None);
        };
        let outputs = learner.outputs(&found.sequence, is_plain)?;
        let expected = model.labelled.machine.run(&found.sequence);
        for (index, ((expected, _), output)) in expected.zip(outputs).enumerate() {
            if !Model::agree(expected, &output) {
                return Ok(Some(Difference {
                    sequence: found.sequence[..=index].to_vec(),
                    outputs: [expected.clone(), output],
                }));
            }
        }
        tried.push(found.sequence);
    }
}

/// Gives a fresh application random words that work there, until it departs from the model. Words
/// that are known to end the application are a last resort.
fn walk(
    model: &Model,
    runner: &mut QueryRunner,
    rng: &mut fastrand::Rng,
) -> Result<Option<Difference>> {
    let machine = &model.labelled.machine;
    let (mut view, mut state, mut sequence) = (runner.go_to(&[])?, 0, Vec::new());
    while sequence.len() < WALK_LENGTH {
        let mut inputs: Vec<_> = (0..runner.table().words().len())
            .filter(|input| runner.table().takes(view, *input))
            .collect();
        let ends = |input: &Input| {
            machine.step(state, *input).is_some_and(|(output, next)| {
                Verdict::of(output) != Verdict::NotFound && model.is_sink(next)
            })
        };
        if inputs.is_empty() {
            break;
        } else if !inputs.iter().all(ends) {
            inputs.retain(|input| !ends(input));
        }
        let input = inputs[rng.usize(..inputs.len())];
        let answer = runner.give(input)?;
        let output = output_of(answer, runner.table(), model.is_plain());
        sequence.push(input);
        match machine.step(state, input) {
            Some((expected, next)) if Model::agree(expected, &output) => {
                (view, state) = (answer.view, next);
            }
            step => {
                let expected = step.map_or("no transition", |(expected, _)| expected);
                let outputs = [expected.into(), output];
                return Ok(Some(Difference { sequence, outputs }));
            }
        }
    }
    Ok(None)
}

/// Says how many random walks the model predicts, and returns the shortest that it does not.
pub fn by_random_walks(
    model: &Model,
    learner: &mut AppLearner,
    walks: u32,
    seed: Option<u64>,
) -> Result<Option<Difference>> {
    let mut rng = seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
    let progress = ProgressBar::new("walking at random", walks as usize);
    let mut wrong = Vec::new();
    for _ in 0..walks {
        wrong.extend(walk(model, &mut learner.runner, &mut rng)?);
        progress.set_status(format_args!("{} wrong", wrong.len()));
        progress.advance();
    }
    console::notice(format_args!(
        "the model predicts {} of {} of up to {WALK_LENGTH} words",
        walks as usize - wrong.len(),
        count(walks, "random walk", "random walks")
    ));
    Ok(wrong.into_iter().min_by_key(|one| one.sequence.len()))
}
