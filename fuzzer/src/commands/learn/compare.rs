//! `pixelfuzz learn compare`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use pixelfuzz_harness::{Error, Result, printable};
use pixelfuzz_models::mealy::Input;

use crate::Status;
use pixelfuzz_analyses::learning::alphabet::Filters;
use pixelfuzz_analyses::learning::{Model, Study, StudyOptions, Verdict, output_of};
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_explore::rng::Rng;

const WALK_LENGTH: usize = 20;
/// Once a difference is known, a shorter one is looked for this long.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Args)]
#[command(mut_args = |flag| if Filters::FLAGS.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag })]
pub struct Arguments {
    /// Its DOT or its JSON
    #[arg(conflicts_with_all = Filters::FLAGS)]
    model: PathBuf,
    /// Another, in place of a target
    #[arg(required_unless_present = "target", conflicts_with = "target")]
    other: Option<PathBuf>,
    /// Only try so many random walks on the target, and count those that the model predicts
    #[arg(long, value_name = "N", conflicts_with = "other", value_parser = value_parser!(u32).range(1..))]
    walks: Option<u32>,
    #[command(flatten)]
    study: StudyOptions,
}

/// Words of the first model, and what each side gives for the last.
struct Difference {
    way: Vec<Input>,
    outputs: [String; 2],
}

fn difference(one: &Model, other: &Model) -> Option<Difference> {
    let shared = one.labelled.shared_with(&other.labelled);
    let machines = [one, other].map(|model| &model.labelled.machine);
    let letters =
        machines[0].difference(machines[1], &shared, |one, other| Model::agree(one, other))?;
    let ways = [0, 1].map(|side| {
        letters
            .iter()
            .map(|letter| shared[*letter][side])
            .collect::<Vec<_>>()
    });
    let outputs = [0, 1].map(|side| {
        machines[side]
            .run(&ways[side])
            .last()
            .map(|(output, _)| output.clone())
            .unwrap_or_default()
    });
    Some(Difference {
        way: ways[0].clone(),
        outputs,
    })
}

fn of_models(mut one: Model, mut other: Model) -> Result<Option<Difference>> {
    let shared = one.labelled.shared_with(&other.labelled).len();
    if shared == 0 {
        return Err(Error::new("the two models have no word in common")
            .cure("Learn both with one --alphabet."));
    }
    if let own @ 1.. = one.labelled.words.len() + other.labelled.words.len() - 2 * shared {
        console::warning(format_args!(
            "left out: {} that only one of them has",
            count(own, "word", "words")
        ));
    }
    if one.is_plain() != other.is_plain() {
        console::notice("only one has screens, so those are left out");
        (one, other) = (one.plain(), other.plain());
    }
    let found = difference(&one, &other);
    if found.is_none() {
        console::notice(format_args!(
            "no script tells them apart, over {}",
            count(shared, "word", "words")
        ));
    }
    Ok(found)
}

/// Learns the target with the model's words, and tries each difference on it before anything else.
fn of_build(model: &Model, study: &mut Study) -> Result<Option<Difference>> {
    let (is_plain, mut deadline) = (model.is_plain(), None);
    study.run(
        |hypothesis, subject| {
            let found = difference(
                model,
                &Model::of_hypothesis(hypothesis, &subject.survey, is_plain),
            );
            let usual = *deadline.get_or_insert(subject.deadline);
            subject.deadline = found
                .as_ref()
                .map_or(usual, |_| usual.min(Instant::now() + GRACE));
            found.map(|one| one.way)
        },
        |_| Ok(()),
    )?;
    if study.was_interrupted {
        console::warning("interrupted");
    }
    let mut tried = Vec::new();
    loop {
        let learned = study.model(is_plain);
        let Some(found) = difference(model, &learned).filter(|found| !tried.contains(&found.way))
        else {
            console::notice(format_args!(
                "no difference was found, in a model of the target with {}. {}",
                learned.size(),
                learned.assurance()
            ));
            return Ok(None);
        };
        let outputs = study.outputs(&found.way, is_plain)?;
        let expected = model
            .labelled
            .machine
            .run(&found.way)
            .map(|(output, _)| output);
        if let Some((index, (expected, output))) = expected
            .zip(outputs)
            .enumerate()
            .find(|(_, (one, other))| !Model::agree(one, other))
        {
            return Ok(Some(Difference {
                way: found.way[..=index].to_vec(),
                outputs: [expected.clone(), output],
            }));
        }
        tried.push(found.way);
    }
}

/// From a fresh application, with words that work there. One that is known to end it is a last resort.
fn walk(model: &Model, study: &mut Study, rng: &mut Rng) -> Result<Option<Difference>> {
    let (subject, machine) = (&mut study.subject, &model.labelled.machine);
    let (mut sight, mut state, mut way) = (subject.go_to(&[])?, 0, Vec::new());
    while way.len() < WALK_LENGTH {
        let mut inputs: Vec<_> = (0..subject.survey.words.len())
            .filter(|input| subject.survey.takes(sight, *input))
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
        let input = rng.pick(&inputs);
        let answer = subject.give(input)?;
        let mut output = output_of(answer, &subject.survey);
        if model.is_plain() {
            output = Verdict::of(&output).plain().into();
        }
        way.push(input);
        match machine.step(state, input) {
            Some((expected, next)) if Model::agree(expected, &output) => {
                (sight, state) = (answer.sight, next);
            }
            step => {
                return Ok(Some(Difference {
                    way,
                    outputs: [
                        step.map_or("no transition".into(), |(expected, _)| expected.clone()),
                        output,
                    ],
                }));
            }
        }
    }
    Ok(None)
}

fn of_walks(model: &Model, study: &mut Study, walks: u32, seed: u64) -> Result<Option<Difference>> {
    let (mut rng, mut wrong) = (Rng::new(seed), Vec::new());
    for done in 0..walks {
        study.subject.progress_bar.set_status(format_args!(
            "{done} of {walks} walks, and {} wrong",
            wrong.len()
        ));
        wrong.extend(walk(model, study, &mut rng)?);
    }
    console::notice(format_args!(
        "the model predicts {} of {} of up to {WALK_LENGTH} words",
        walks as usize - wrong.len(),
        count(walks, "random walk", "random walks")
    ));
    Ok(wrong.into_iter().min_by_key(|one| one.way.len()))
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let load = |path: &PathBuf| {
        Model::load(path).inspect(|model| {
            if model.facts.partial {
                console::warning(format_args!(
                    "{} is partial, so a difference may be its own fault",
                    path.display()
                ));
            }
        })
    };
    let model = load(&arguments.model)?;
    let (found, other) = if let Some(path) = &arguments.other {
        (
            of_models(model.clone(), load(path)?)?,
            path.display().to_string(),
        )
    } else {
        let mut study = Study::open(
            &arguments.study,
            Some(model.words(&arguments.model)?),
            &model.facts,
            None,
            stop,
        )?;
        let found = match arguments.walks {
            Some(walks) => of_walks(
                &model,
                &mut study,
                walks,
                arguments.study.seed.unwrap_or_else(|| fastrand::u64(..)),
            )?,
            None => of_build(&model, &mut study)?,
        };
        if study.was_interrupted && found.is_none() {
            return Ok(Status::Interrupted);
        }
        (found, "the target".into())
    };
    let Some(Difference { way, outputs }) = found else {
        return Ok(Status::Success);
    };
    let sides = [arguments.model.display().to_string(), other]
        .into_iter()
        .zip(outputs);
    let comments: Vec<_> = sides
        .map(|(side, output)| printable(&format!("# The last word, in {side}: {output}")))
        .collect();
    console::result(model.script(&way) + &comments.join("\n")).map(|_| Status::Finding)
}
