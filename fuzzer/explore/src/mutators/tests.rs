//! Checks what each mutation preserves, on random test cases.

use pixelfuzz_harness::case::TestCase;

use super::*;

/// Calls `check` with 300 cases, each before and after the named mutation.
fn for_mutants(name: &str, check: impl Fn(&[Action], &[Action], &[Action])) {
    let (_, mutation, _) = MUTATIONS.into_iter().find(|one| one.0 == name).unwrap();
    let mut vocabulary = Vocabulary::new(&[], &[], Heuristics::NONE);
    let mut applied = 0;
    for seed in 0..300 {
        let mut rng = Rng::new(seed);
        let mut some_actions = || {
            (0..rng.below(20))
                .map(|_| random_action::action(&mut rng))
                .collect::<Vec<_>>()
        };
        let (before, other) = (some_actions(), some_actions());
        let mut after = before.clone();
        let mut context = Context {
            other: &other,
            rng: &mut rng,
            vocabulary: &mut vocabulary,
        };
        if mutation(&mut after, &mut context) {
            applied += 1;
            check(&before, &after, &other);
        } else {
            assert_eq!(before, after, "{name} with seed {seed}");
        }
    }
    assert!(applied > 50, "{name} applied only {applied} times");
}

fn is_subsequence(short: &[Action], long: &[Action]) -> bool {
    let mut rest = long.iter();
    short.len() < long.len() && short.iter().all(|action| rest.any(|other| other == action))
}

fn changes<'a>(before: &'a [Action], after: &'a [Action]) -> Vec<(&'a Action, &'a Action)> {
    assert_eq!(before.len(), after.len());
    let pairs = before.iter().zip(after);
    pairs.filter(|(old, new)| old != new).collect()
}

#[test]
fn insert_keeps_the_order_and_the_end() {
    for_mutants("insert", |before, after, _| {
        assert!(is_subsequence(before, after) && before.last() == after.last());
    });
}

#[test]
fn delete_leaves_something() {
    for_mutants("delete", |before, after, _| {
        assert!(is_subsequence(after, before) && !after.is_empty());
    });
}

#[test]
fn repeat_invents_nothing() {
    for_mutants("repeat", |before, after, _| {
        assert!(is_subsequence(before, after));
        assert!(after.iter().all(|action| before.contains(action)));
    });
}

#[test]
fn swap_exchanges_two() {
    for_mutants("swap", |before, after, _| {
        assert!(matches!(changes(before, after)[..], [(a, b), (c, d)] if a == d && b == c));
    });
}

#[test]
fn nudge_keeps_the_verb() {
    for_mutants("nudge", |before, after, _| {
        let kind = std::mem::discriminant;
        assert!(matches!(changes(before, after)[..], [(old, new)] if kind(old) == kind(new)));
    });
}

#[test]
fn text_changes_one_text() {
    for_mutants("text", |before, after, _| {
        let changes = changes(before, after);
        assert!(matches!(changes[..], [(Action::Type(_), Action::Type(_))]));
    });
}

#[test]
fn splice_ends_as_the_other_case() {
    for_mutants("splice", |before, after, other| {
        assert_eq!(after.last(), other.last());
        assert!(before.is_empty() || before.first() == after.first());
    });
}

#[test]
fn generations_of_mutants_stay_short_and_can_be_saved() {
    let mut mutator = ActionMutator::new(Heuristics::NONE, false, 1);
    let mut vocabulary = Vocabulary::new(&[], &[], Heuristics::NONE);
    let mut case = TestCase::of_raw(b"seed".to_vec());
    for _ in 0..2000 {
        let mutant = mutator.mutate(&case.actions, false, &case.actions, &mut vocabulary);
        case = TestCase::of_actions(mutant.actions);
        assert!(case.actions.len() <= MAX_ACTIONS);
        let saved = TestCase::decode("saved".as_ref(), case.to_bytes());
        assert_eq!(saved.as_ref(), Ok(&case));
    }
}
