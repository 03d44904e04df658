//! Which steps of a bug must follow each other at once. A person, or a script on a slow machine, may
//! take their time over the others.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Action;

/// Longer than any toolkit waits for the second half of a double click.
pub const PAUSE: Action = Action::Wait(1000);

/// `reproduce.sh` starts a program for each step, which may delay the step by this much.
const LEEWAY: Action = Action::Wait(100);

/// Each gap takes a run to test, so in a longer script all steps count as immediate.
const MOST_GAPS: usize = 12;

/// Puts a pause before each action but the first. An immediate action gets `short_pause`, if any.
fn paced(actions: &[Action], immediate: &[bool], short_pause: Option<&Action>) -> Vec<Action> {
    let mut slower = Vec::new();
    for (action, is_immediate) in actions.iter().zip(immediate) {
        let pause = if *is_immediate {
            short_pause
        } else {
            Some(&PAUSE)
        };
        slower.extend(pause.filter(|_| !slower.is_empty()).cloned());
        slower.push(action.clone());
    }
    slower
}

/// The same actions with a pause between each two.
pub fn slowed(actions: &[Action]) -> Vec<Action> {
    paced(actions, &vec![false; actions.len()], None)
}

/// The bursts that may do what two actions do at the usual pace, the quicker one first.
pub fn bursts_for(first: &Action, second: &Action) -> Vec<Action> {
    let joined = |gap: &[Action]| [first.parts(), gap, second.parts()].concat();
    let all = [joined(&[]), joined(&[LEEWAY])].into_iter();
    let fits = |parts: &Vec<Action>| {
        parts.len() <= Action::LONGEST_BURST && parts.iter().all(Action::fits_burst)
    };
    all.filter(fits).map(Action::Burst).collect()
}

/// Whether the bug still shows if the immediate steps are a little late.
pub fn has_leeway(
    actions: &[Action],
    immediate: &[bool],
    shows: impl FnOnce(&[Action]) -> Result<bool>,
) -> Result<bool> {
    Ok(!immediate.contains(&true) || shows(&paced(actions, immediate, Some(&LEEWAY)))?)
}

/// Tells for each action whether a pause before it loses the bug.
pub fn immediate_steps(
    actions: &[Action],
    mut shows: impl FnMut(&[Action]) -> Result<bool>,
) -> Result<Vec<bool>> {
    let mut holds = |immediate: &[bool]| shows(&paced(actions, immediate, None));
    let mut immediate = vec![false; actions.len()];
    if actions.len() < 2 || holds(&immediate)? {
        return Ok(immediate);
    }
    immediate[1..].fill(true);
    for index in (1..actions.len()).filter(|_| actions.len() <= MOST_GAPS + 1) {
        immediate[index] = false;
        immediate[index] = !holds(&immediate)?;
    }
    Ok(immediate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_step_that_must_follow_at_once_is_immediate() {
        let actions = ["key a", "key b", "key c", "key d"].map(|line| line.parse().unwrap());
        let needs_b_c = |case: &[Action]| Ok(case.windows(2).any(|pair| pair == &actions[1..3]));
        let immediate = immediate_steps(&actions, needs_b_c);
        assert_eq!(immediate, Ok(vec![false, false, true, false]));
        assert_eq!(immediate_steps(&actions, |_| Ok(true)), Ok(vec![false; 4]));
    }

    #[test]
    fn an_immediate_step_must_tolerate_a_small_delay() {
        let actions = ["key a", "key b"].map(|line| line.parse().unwrap());
        let has_leeway_within = |most: u32| {
            let is_in_time = |action: &Action| !matches!(action, Action::Wait(gap) if *gap > most);
            has_leeway(&actions, &[false, true], |case| {
                Ok(case.iter().all(is_in_time))
            })
        };
        assert_eq!([50, 400].map(has_leeway_within), [Ok(false), Ok(true)]);
    }
}
