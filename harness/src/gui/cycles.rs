//! Repeating the actions since a `check` line, for `expect no leak` and `expect no slowdown`.

use std::time::Duration;

use pixelfuzz_instrumentation::process;

use super::execution::Execution;
use super::leaks::{self, ALL_ROUNDS, FIRST_ROUNDS, ROUNDS_FOR_POOLS};
use super::screen_reader::ScreenReader;
use super::{frames, readings};
use crate::assertions::Failure;
use crate::case::Action;
use crate::display::WHOLE_SCREEN;
use crate::screen::Screen;
use crate::{Outcome, Result};

/// In this time a window that has closed is freed.
const SETTLING: Duration = Duration::from_millis(300);

/// A run in which a check can perform actions of its own, which do not count as the script's.
pub trait Driver<'a> {
    fn parts(&mut self) -> (&mut Execution<'a>, &mut ScreenReader);
    fn drive(&mut self, action: &Action) -> Result<()>;
}

fn unfit(why: &str) -> Failure {
    (Outcome::Unassumed, why.into())
}

const NO_CYCLE: &str = "it needs a `check` line, and then the actions to repeat, without a restart";
const NO_RETURN: &str = "the actions do not return to the same screen";

/// Some actions, and the screen on which they have ended.
struct Cycle(Vec<Action>, Screen);

impl Cycle {
    fn of<'a>(run: &mut impl Driver<'a>) -> Result<Option<Self>> {
        let (execution, reader) = run.parts();
        let lines = execution
            .progress
            .assertions
            .check
            .iter()
            .flat_map(|check| &check.lines);
        let actions: Vec<_> = lines
            .filter(|line| !matches!(line, Action::Expect(_)))
            .cloned()
            .collect();
        frames::pass_time_and_paint(execution, SETTLING)?;
        let is_fit = !actions.is_empty() && !actions.contains(&Action::Restart);
        Ok(is_fit.then_some(Self(actions, reader.screen(execution)?.clone())))
    }

    /// Returns whether it has ended on the same screen again.
    fn repeat<'a>(&self, run: &mut impl Driver<'a>, settles: bool) -> Result<bool> {
        self.0.iter().try_for_each(|action| run.drive(action))?;
        let (execution, reader) = run.parts();
        frames::paint(execution)?;
        if settles || reader.screen(execution)?.differs_from(&self.1) {
            frames::pass_time_and_paint(execution, SETTLING)?;
        }
        Ok(!reader.screen(execution)?.differs_from(&self.1))
    }
}

pub fn find_leak<'a>(run: &mut impl Driver<'a>) -> Result<Option<Failure>> {
    let Some(cycle) = Cycle::of(run)? else {
        return Ok(Some(unfit(NO_CYCLE)));
    };
    let (execution, _) = run.parts();
    let (runtime, application) = (
        execution.context.instruments.runtime().clone(),
        execution.application(),
    );
    let (mut blocks, mut descriptors, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    // Round 0 fills the caches that the first time through has not.
    let (mut last, mut picture) = (ROUNDS_FOR_POOLS, None);
    for round in 0..=ROUNDS_FOR_POOLS {
        runtime.begin_round(round, &sizes);
        let is_measured = [0, FIRST_ROUNDS, ALL_ROUNDS, ROUNDS_FOR_POOLS].contains(&round);
        if !cycle.repeat(run, is_measured)? {
            return Ok(Some(unfit(NO_RETURN)));
        }
        descriptors.push(process::descriptor_count(application));
        if is_measured {
            let Some(live) = runtime.live_blocks(application) else {
                return Ok(Some(unfit("the application's memory cannot be read")));
            };
            blocks = live;
            run.parts().0.await_idle()?;
        }
        if round == FIRST_ROUNDS {
            if leaks::bytes_per_round(&blocks, round).is_none()
                && leaks::descriptors_per_round(&descriptors).is_none()
            {
                return Ok(None);
            }
            if let Some(first) = &picture
                && !readings::picture(run.parts().0, WHOLE_SCREEN)?.is_like(first)
            {
                return Ok(Some(unfit(NO_RETURN)));
            }
            sizes = leaks::sizes_to_trace(&blocks);
        }
        // A command that nothing follows may add what only pixels show, such as a tab of the application's own.
        if round == 0 && cycle.0.len() == 1 {
            picture = Some(readings::picture(run.parts().0, WHOLE_SCREEN)?);
        }
        if round == ALL_ROUNDS && !leaks::may_be_pool(&blocks) {
            last = round;
            break;
        }
    }
    let (execution, _) = run.parts();
    let loss = match (
        leaks::bytes_per_round(&blocks, last),
        leaks::descriptors_per_round(&descriptors),
    ) {
        (Some(bytes), _) => {
            let stack = leaks::worst_stack(&blocks)
                .map(|stack| execution.context.instruments.allocating_stack(stack));
            execution.progress.leak_stack = stack;
            format!("{bytes} bytes that are never freed")
        }
        (None, Some(1)) => "a descriptor open".into(),
        (None, Some(count)) => format!("{count} descriptors open"),
        (None, None) => return Ok(None),
    };
    Ok(Some((Outcome::Unmet, format!("each round leaves {loss}"))))
}

/// The least time in the first and the last third of some rounds, if each third is clearly slower than the one before.
fn growth(times: &[Duration]) -> Option<[Duration; 2]> {
    const LEAST: Duration = Duration::from_millis(5);
    let mut thirds = times
        .chunks(times.len() / 3)
        .filter_map(|third| third.iter().min().copied());
    let (first, middle, last) = (thirds.next()?, thirds.next()?, thirds.next()?);
    let is_slower = |one: Duration, next: Duration| next > (one + LEAST).max(one.mul_f64(1.2));
    (is_slower(first, middle) && is_slower(middle, last)).then_some([first, last])
}

pub fn find_slowdown<'a>(run: &mut impl Driver<'a>) -> Result<Option<Failure>> {
    const MOST_ROUNDS: usize = 30;
    const ENOUGH: Duration = Duration::from_secs(2);
    let Some(cycle) = Cycle::of(run)? else {
        return Ok(Some(unfit(NO_CYCLE)));
    };
    let (application, mut times) = (run.parts().0.application(), Vec::new());
    let work = || process::processor_time(application).unwrap_or_default();
    while times.len() % 3 != 0
        || (times.len() < MOST_ROUNDS && times.iter().sum::<Duration>() < ENOUGH)
    {
        let before = work();
        if !cycle.repeat(run, false)? {
            return Ok(Some(unfit(NO_RETURN)));
        }
        times.push(work().saturating_sub(before));
    }
    Ok(growth(&times).map(|times_taken| {
        let [first, last] = times_taken.map(|time| time.as_millis());
        (
            Outcome::Unmet,
            format!(
                "within {} rounds, its time grows from {first} to {last} ms",
                times.len()
            ),
        )
    }))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn neither_a_hiccup_nor_one_step_is_a_slowdown() {
        let grows = |times: [u64; 6]| super::growth(&times.map(Duration::from_millis)).is_some();
        assert!(grows([20, 30, 40, 50, 60, 70]));
        assert!(!grows([20, 20, 20, 90, 20, 400]));
        assert!(!grows([20, 20, 50, 50, 50, 50]));
    }
}
