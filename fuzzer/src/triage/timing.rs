//! Which steps of a bug must follow each other at once. A person, or a script on a slow machine, may
//! take their time over the others.

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::Action;

/// Longer than any toolkit waits for the second half of a double click.
pub const PAUSE: Action = Action::Wait(1000);

/// Each gap takes a run, so in a longer script all keep their pace.
const MOST_GAPS: usize = 12;

/// Tells for each action whether a pause before it loses the bug.
pub fn hurried(
    actions: &[Action],
    mut shows: impl FnMut(&[Action]) -> Result<bool>,
) -> Result<Vec<bool>> {
    let mut holds = |hurried: &[bool]| {
        let mut slower = Vec::new();
        for (action, is_hurried) in actions.iter().zip(hurried) {
            slower.extend((!is_hurried && !slower.is_empty()).then_some(PAUSE));
            slower.push(action.clone());
        }
        shows(&slower)
    };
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
}
