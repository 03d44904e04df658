//! What raw files stand for. Stored files depend on it, so the expected values must never change.

use pixelfuzz_case::raw::{self, Generator};
use pixelfuzz_case::{Action, Anchor, Button, Place, TestCase};

#[derive(serde::Deserialize)]
struct Vector {
    name: String,
    input_hex: String,
    fnv1a: u32,
    seed_words: [u32; 4],
    u32: Vec<u32>,
}

/// The values were computed with the generator of the original Pixelfuzz.
fn vectors() -> Vec<(Vec<u8>, Vector)> {
    let read = |line| {
        let vector: Vector = serde_json::from_str(line).unwrap();
        let digits = vector.input_hex.as_bytes().chunks(2);
        (
            digits
                .map(|pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap())
                .collect(),
            vector,
        )
    };
    include_str!("data/raw-vectors.jsonl")
        .lines()
        .map(read)
        .collect()
}

#[test]
fn hash_seed_and_draws_match_the_original() {
    assert_eq!(vectors().len(), 8);
    for (bytes, vector) in vectors() {
        assert_eq!(raw::hash(&bytes), vector.fnv1a, "{}", vector.name);
        let mut generator = Generator::new(vector.fnv1a);
        assert_eq!(generator.words, vector.seed_words, "{}", vector.name);
        assert_eq!(
            (0..20).map(|_| generator.draw()).collect::<Vec<_>>(),
            vector.u32,
            "{}",
            vector.name
        );
    }
}

#[test]
fn the_first_clicks_land_where_the_originals_do() {
    for (bytes, vector) in vectors() {
        for (action, draw) in raw::actions(&bytes).into_iter().zip(vector.u32) {
            let Action::Click(Button::Left, Place::Point(point, Anchor::First)) = action else {
                panic!("{action}")
            };
            let value = f64::from(draw) / 4_294_967_296.0;
            for size in 1..1500 {
                let x = (f64::from(size) * value - 10.0).floor();
                let y = (30.0 + (f64::from(size) - 40.0) * value).floor();
                assert_eq!(
                    (point.x.within(size).into(), point.y.within(size).into()),
                    (x, y)
                );
            }
        }
    }
}

#[test]
fn the_whole_mapping_is_pinned() {
    assert_eq!(
        TestCase::of_raw(Vec::new()).to_string(),
        include_str!("data/raw-empty.pf")
    );
    assert_eq!(
        TestCase::of_raw(b"Asdf".to_vec()).to_string(),
        include_str!("data/raw-Asdf.pf")
    );
}
