//! What reducing and covering promise, against made-up properties.

use std::collections::BTreeSet;
use std::convert::Infallible;

use pixelfuzz_models::{cover, reduce};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn surely<T>(test: impl Fn(&[T]) -> bool) -> impl Fn(&[T]) -> Result<bool, Infallible> {
    move |items| Ok(test(items))
}

/// Whether `x` comes while no bracket is open, and none was closed too soon.
fn reaches_x(text: &[u8]) -> bool {
    let mut open = 0;
    for byte in text {
        match byte {
            b'x' => return open == 0,
            b'(' => open += 1,
            b')' if open == 0 => return false,
            b')' => open -= 1,
            _ => {}
        }
    }
    false
}

#[test]
fn items_that_undo_each_other_go_together() {
    let needs_both = surely(|text: &[u8]| reaches_x(text) && text.contains(&b'a'));
    let text = b"(a)x".to_vec();
    assert_eq!(reduce::list(text.clone(), &needs_both), Ok(text.clone()));
    let thorough = reduce::list_thoroughly(text, &needs_both);
    assert_eq!(thorough, Ok(b"ax".to_vec()));
}

#[test]
fn an_item_goes_with_all_that_belongs_to_it() {
    let depths = [0, 1, 1, 2, 2, 1, 0, 0, 1, 1, 0];
    let items = depths.into_iter().zip(*b"(a(b))c(d)x").collect();
    assert_eq!(reduce::outline(items, surely(reaches_x)), Ok(b"x".to_vec()));
}

#[test]
fn a_few_items_among_many_take_few_tests() {
    let mut tests = 0;
    let reduced = reduce::list((0..1000).collect(), |items: &[u16]| {
        tests += 1;
        Ok::<_, Infallible>(items.contains(&123) && items.contains(&876))
    });
    assert_eq!(reduced, Ok(vec![123, 876]));
    assert!(tests < 60, "{tests}");
}

#[test]
fn an_error_ends_the_work() {
    assert_eq!(reduce::list(vec![1, 2], |_| Err("stop")), Err("stop"));
}

#[test]
fn the_cheaper_of_two_equals_is_chosen() {
    let items = [vec![1], vec![1, 2], vec![2, 1], vec![]];
    assert_eq!(cover::choose(&items), [1]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_single_item_of_a_reduced_list_can_go(items in prop::collection::vec(0..50_u32, 0..40)) {
        let remainder = |items: &[u32]| items.iter().sum::<u32>() % 7;
        let holds = |candidate: &[u32]| remainder(candidate) == remainder(&items);
        let reduced = reduce::list_thoroughly(items.clone(), surely(holds)).unwrap();
        prop_assert!(holds(&reduced));
        for index in 0..reduced.len() {
            prop_assert!(!holds(&[&reduced[..index], &reduced[index + 1..]].concat()));
        }
    }

    #[test]
    fn an_outline_keeps_what_is_needed_and_what_holds_that(
        depths in prop::collection::vec(0..4_usize, 1..30),
        needed: prop::sample::Index,
    ) {
        let needed = needed.index(depths.len());
        let mut expected = vec![needed];
        for earlier in (0..needed).rev() {
            if depths[earlier] < depths[expected[0]] {
                expected.insert(0, earlier);
            }
        }
        let items = depths.iter().copied().zip(0..).collect();
        let reduced = reduce::outline(items, surely(|items: &[usize]| items.contains(&needed)));
        prop_assert_eq!(reduced, Ok(expected));
    }

    #[test]
    fn a_threshold_is_found(start in 0..50_usize, least in 0..200_usize) {
        let found = reduce::number(start..100, |number| Ok::<_, Infallible>(number >= least));
        prop_assert_eq!(found, Ok(least.clamp(start, 100)));
    }

    #[test]
    fn a_cover_has_every_feature_and_no_spare_item(
        items in prop::collection::vec(prop::collection::vec(0..20_u8, 0..6), 0..20),
    ) {
        let features = |chosen: &[usize]| -> BTreeSet<_> {
            chosen.iter().flat_map(|one| &items[*one]).collect()
        };
        let (chosen, all) = (cover::choose(&items), items.iter().flatten().collect::<BTreeSet<_>>());
        prop_assert_eq!(&features(&chosen), &all);
        for index in 0..chosen.len() {
            prop_assert_ne!(&features(&[&chosen[..index], &chosen[index + 1..]].concat()), &all);
        }
    }
}
