//! Learning the model of a subject within a time limit, and summarising how that went.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use pixelfuzz_console::{ProgressBar, count};
use pixelfuzz_harness::case::quote;
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_models::symbolic::{self, End, Learned, Model, Options, Output, Progress};

use super::describe;
use super::subject::Subject;

/// The summary lists the transitions only if there are at most this many. Otherwise it lists keywords.
const MOST_PRINTED: usize = 12;

/// Learns until the model has passed its tests, the time is up or the user stops it. Returns the
/// best model and a summary for the user. A subject that answers only yes and no is taken for a
/// validator, whatever the options say.
pub fn learn(
    mut subject: Subject,
    mut options: Options,
    time: Duration,
    stop: &AtomicBool,
) -> Result<(Model, String)> {
    let (began, progress_bar) = (Instant::now(), ProgressBar::spinner("learning"));
    options.is_validator = options.is_validator || subject.seems_to_validate(&options.alphabet)?;
    let mut timed = TimedSubject {
        subject,
        is_validator: options.is_validator,
        deadline: began + time,
        stop,
        progress_bar,
    };
    let learned = symbolic::learn(&mut timed, &options);
    let model = &learned.model;
    match &learned.end {
        End::Stopped(Some(error)) => return Err(error.clone()),
        End::Inconsistent(text, outputs) => {
            let [earlier, later] = outputs
                .each_ref()
                .map(|output| describe::outcome(output.as_deref(), model.is_validator));
            return Err(Error::new(format!(
                "the subject answers inconsistently: \
                 once {} {earlier}, and once it {later}",
                quote(text)
            ))
            .cure(
                "Its answer must depend on that text alone. \
                 If it remembers earlier ones, use --framing once.",
            ));
        }
        _ => {}
    }
    let mut lines = vec![format!(
        "Learned {}, over {}, in {:.1} s and {}.",
        describe::size(model),
        describe::alphabet(&model.alphabet),
        began.elapsed().as_secs_f32(),
        count(learned.queries, "query", "queries")
    )];
    let transitions = transitions(model);
    if transitions.len() <= MOST_PRINTED {
        lines.extend(transitions);
    } else {
        let keywords = learned.keywords.iter().take(MOST_PRINTED);
        lines.extend(keywords.map(|(word, output)| {
            format!(
                "  {} {}",
                quote(word),
                describe::outcome(output.as_deref(), false)
            )
        }));
    }
    let is_wrong = model.wrong_on().is_some();
    lines.extend((!is_wrong).then(|| format!("It {}.", describe::testing(model))));
    lines.extend(caveats(&learned));
    Ok((learned.model, lines.join("\n")))
}

/// A subject with a deadline. Its error is `None` if the time is up or the user has stopped it.
struct TimedSubject<'a> {
    subject: Subject,
    deadline: Instant,
    stop: &'a AtomicBool,
    progress_bar: ProgressBar,
    is_validator: bool,
}

impl symbolic::Subject for TimedSubject<'_> {
    type Error = Option<Error>;

    fn answer(
        &mut self,
        texts: &[String],
        progress: &Progress,
    ) -> std::result::Result<Vec<Output>, Self::Error> {
        let now = Instant::now();
        let left = self.deadline.checked_duration_since(now).ok_or(None)?;
        self.progress_bar.set_status(format_args!(
            "{}, {}, {} passed; at most {} s more",
            count(progress.states, "state", "states"),
            count(progress.queries, "query", "queries"),
            count(progress.tests, "test", "tests"),
            left.as_secs()
        ));
        self.subject
            .ask(texts, self.is_validator)
            .map_err(|error| (!self.stop.load(Ordering::Relaxed)).then_some(error))
    }
}

fn transitions(model: &Model) -> Vec<String> {
    let states = &model.transducer.states;
    let (mut lines, mut finals) = (Vec::new(), Vec::new());
    for (number, state) in states.iter().enumerate() {
        finals.extend(state.is_final().then(|| number.to_string()));
        for edge in &state.edges {
            let mut line = describe::guard(&edge.guard);
            if !model.is_validator {
                line = format!("{line} becomes {}", describe::effect(edge));
            }
            if states.len() > 1 {
                line = format!("{number} -> {}: {line}", edge.to);
            }
            lines.push(format!("  {line}"));
        }
        let ending = describe::final_output(state);
        lines.extend(ending.map(|text| format!("  {number}: the end becomes {text}")));
    }
    if !finals.is_empty() && finals.len() < states.len() {
        lines.push(format!("  It accepts in: {}", finals.join(", ")));
    }
    lines
}

/// Why learning has ended before all tests were run, if it has.
fn reason_to_stop(learned: &Learned<Option<Error>>) -> Option<String> {
    let example = |text: &str| {
        let outcome = describe::outcome(learned.misfit_output.as_deref(), false);
        format!("For example, {} {outcome}.", quote(text))
    };
    let misfit = match &learned.end {
        End::Done | End::Inconsistent(..) => return None,
        End::Stopped(_) => {
            return Some(
                "Learning has stopped before all tests were run. -V gives it more time.".into(),
            );
        }
        End::Rewrites(text) => format!(
            "it rewrites a stretch of any length at once, as reversing, repeating or quoting a text does. {}",
            example(text)
        ),
        End::Nests(text) => format!(
            "it matches parts that are nested to any depth, as removing a word until none is left does. {}",
            example(text)
        ),
        End::TooManyStates => {
            "it needs too many states, as if it counted, decoded numbers, or made \
             several passes over the text. Try a smaller --alphabet, or learn each pass alone."
                .into()
        }
        End::TooManyClasses => "it treats each character in a way of its own, \
             as if it computed with its code. Try a smaller --alphabet."
            .into(),
        End::TooManyOutputs => {
            "it has a new output for nearly each text, as a count, a hash or an encoding of numbers has."
                .into()
        }
    };
    Some(format!(
        "Learning has stopped, as the subject is outside what a transducer can express: {misfit}"
    ))
}

/// Lists the reasons why the model may differ from the subject.
fn caveats(learned: &Learned<Option<Error>>) -> Vec<String> {
    let (model, mut lines) = (&learned.model, Vec::from_iter(reason_to_stop(learned)));
    if let Some(text) = model.wrong_on() {
        let outcome = |output: &Output| describe::outcome(output.as_deref(), model.is_validator);
        lines.push(format!(
            "The best model is wrong on {}, which {}. In the model it {}.",
            quote(text),
            outcome(&learned.true_output),
            outcome(&model.transducer.run(text))
        ));
    } else if model.transducer.ending_from(0).is_none() {
        lines.push(
            "The subject has accepted no text. Give one that it accepts with --example.".into(),
        );
    }
    lines
}
