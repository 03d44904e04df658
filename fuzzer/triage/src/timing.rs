//! Which steps of a bug must follow each other at once. A person, or a script on a slow machine, may
//! take their time over the others.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Action;

/// Longer than any toolkit waits for the second half of a double click.
pub const PAUSE: Action = Action::Wait(1000);

/// By so much a script that starts a program for each step may be late.
const LEEWAY: Action = Action::Wait(100);

/// Each gap takes a run, so in a longer script all keep their pace.
const MOST_GAPS: usize = 12;

/// The actions, with a pause before each but the first, unless it is hurried and `if_hurried` is none.
fn paced(actions: &[Action], hurried: &[bool], if_hurried: Option<&Action>) -> Vec<Action> {
    let mut slower = Vec::new();
    for (action, is_hurried) in actions.iter().zip(hurried) {
        let pause = if *is_hurried {
            if_hurried
        } else {
            Some(&PAUSE)
        };
        slower.extend(pause.filter(|_| !slower.is_empty()).cloned());
        slower.push(action.clone());
    }
    slower
}

/// Whether the bug still shows if the hurried steps are a little late.
pub fn has_leeway(
    actions: &[Action],
    hurried: &[bool],
    shows: impl FnOnce(&[Action]) -> Result<bool>,
) -> Result<bool> {
    Ok(!hurried.contains(&true) || shows(&paced(actions, hurried, Some(&LEEWAY)))?)
}

/// Tells for each action whether a pause before it loses the bug.
pub fn hurried(
    actions: &[Action],
    mut shows: impl FnMut(&[Action]) -> Result<bool>,
) -> Result<Vec<bool>> {
    let mut holds = |hurried: &[bool]| shows(&paced(actions, hurried, None));
    let mut hurried = vec![false; actions.len()];
    if actions.len() < 2 || holds(&hurried)? {
        return Ok(hurried);
    }
    hurried[1..].fill(true);
    for index in (1..actions.len()).filter(|_| actions.len() <= MOST_GAPS + 1) {
        hurried[index] = false;
        hurried[index] = !holds(&hurried)?;
    }
    Ok(hurried)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_gap_that_matters_is_hurried() {
        let actions = ["key a", "key b", "key c", "key d"].map(|line| line.parse().unwrap());
        let needs_b_c = |case: &[Action]| Ok(case.windows(2).any(|pair| pair == &actions[1..3]));
        assert_eq!(
            hurried(&actions, needs_b_c),
            Ok(vec![false, false, true, false])
        );
        assert_eq!(hurried(&actions, |_| Ok(true)), Ok(vec![false; 4]));
    }

    #[test]
    fn a_gap_must_bear_a_little_more() {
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
