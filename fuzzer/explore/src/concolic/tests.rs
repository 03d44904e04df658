//! Runs the whole solver on small programs that are written as closures.

use std::collections::VecDeque;

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::{Check, Focus, Notation, Observation, Order, Relation, Result, Site};

use super::expansion::expand;
use super::*;

/// Logs the checks that a program makes through it.
#[derive(Default)]
struct Log(Vec<Observation>);

impl Log {
    #[track_caller]
    fn add(&mut self, check: Check) -> bool {
        let place = std::panic::Location::caller();
        let offset = place.line() * 1000 + place.column();
        let (site, holds) = (Site { file: 0, offset }, checks::holds(&check));
        self.0.push(Observation {
            site,
            actions: 9,
            check,
        });
        holds == Some(true)
    }

    #[track_caller]
    fn int(&mut self, one: i32, order: Order, other: i32) -> bool {
        self.add(Check::Integers {
            order,
            bits: 32,
            is_signed: true,
            sides: [one, other].map(|side| side.cast_unsigned().into()),
        })
    }

    #[track_caller]
    fn equal(&mut self, one: i32, other: i32) -> bool {
        self.int(one, Order::Equal, other)
    }

    #[track_caller]
    fn real(&mut self, one: f64, order: Order, other: f64) -> bool {
        self.add(Check::Reals {
            order,
            sides: [one, other],
        })
    }

    #[track_caller]
    fn text(&mut self, own: &[u8], relation: Relation, other: &str) -> bool {
        self.add(Check::Texts {
            relation,
            ignores_case: false,
            sides: [own.into(), other.into()],
        })
    }

    #[track_caller]
    fn read(&mut self, text: &[u8], notation: Notation) -> String {
        self.add(Check::Reading {
            notation,
            text: text.into(),
        });
        String::from_utf8_lossy(text).into()
    }

    #[track_caller]
    fn number(&mut self, text: &[u8]) -> i32 {
        self.read(text, Notation::Decimal).parse().unwrap_or(0)
    }
}

type Program = fn(&mut Log, &[&[u8]]) -> bool;

fn run(program: Program, input: &SymbolicInput) -> (bool, Vec<Observation>) {
    let mut log = Log::default();
    let pieces: Vec<_> = input.pieces.iter().map(|(_, bytes)| &bytes[..]).collect();
    (program(&mut log, &pieces), log.0)
}

impl Tracer for Program {
    fn watch(&mut self, input: &SymbolicInput, focus: &Focus) -> Result<Option<Vec<Observation>>> {
        let (_, mut all) = run(*self, input);
        all.retain(|one| match focus {
            Focus::AllBut(sites) => !sites.contains(&one.site),
            Focus::Only(sites) => sites.contains(&one.site),
        });
        Ok(Some(all))
    }
}

/// Solves until the program returns true, and returns the pieces of that input.
fn solved(start: SymbolicInput, mut program: Program) -> Vec<String> {
    let (mut waiting, mut history) = (VecDeque::from([start]), BranchHistory::default());
    while let Some(input) = waiting.pop_front() {
        if run(program, &input).0 {
            let text = |(_, bytes): &(_, Vec<u8>)| bytes.escape_ascii().to_string();
            return input.pieces.iter().map(text).collect();
        }
        let next = expand(&mut program, &input, &mut history).unwrap();
        waiting.extend(next.into_iter().map(|(_, input)| input));
    }
    panic!("nothing is left to try");
}

fn typed(texts: &[&str]) -> SymbolicInput {
    let actions = texts.iter().map(|text| Action::Type((*text).into()));
    SymbolicInput::typed_in(&actions.collect::<Vec<_>>(), 0)
}

#[test]
fn a_word_becomes_the_number_that_a_linear_relation_wraps_around_to() {
    let program: Program = |log, texts| {
        let number = log.number(texts[0]);
        log.equal(number.wrapping_mul(7).wrapping_add(19), 1_000_000_000)
    };
    let number: i32 = solved(typed(&["abc"]), program)[0].parse().unwrap();
    assert!(i64::from(number) * 7 + 19 != 1_000_000_000);
}

#[test]
fn two_equations_hold_together() {
    let program: Program = |log, texts| {
        let (one, other) = (log.number(texts[0]), log.number(texts[1]));
        log.equal(one.wrapping_add(other), 900_001)
            && log.equal(one.wrapping_mul(3).wrapping_sub(other), 1_100_003)
    };
    assert_eq!(solved(typed(&["5", "8"]), program), ["500001", "400000"]);
}

#[test]
fn a_range_is_kept_while_a_later_branch_is_negated() {
    let program: Program = |log, texts| {
        let number = log.number(texts[0]);
        log.int(7_000_000, Order::Less, number)
            && log.int(number, Order::Less, 7_000_020)
            && log.equal(number.wrapping_mul(1 << 28), 5 << 28)
    };
    assert_eq!(solved(typed(&["1"]), program), ["7000005"]);
}

#[test]
fn a_monotonic_function_is_bisected() {
    let program: Program = |log, texts| {
        let number = log.number(texts[0]);
        log.equal(number.max(0).isqrt() + number / 3, 1000 + 333_333)
    };
    let number: i32 = solved(typed(&["47"]), program)[0].parse().unwrap();
    assert_eq!(number / 3, 333_333);
}

#[test]
fn numbers_are_written_as_they_are_read() {
    let hexadecimal: Program = |log, texts| {
        let number =
            u32::from_str_radix(&log.read(texts[0], Notation::Hexadecimal), 16).unwrap_or(0);
        log.equal(number.cast_signed(), 0xfeed_c0de_u32.cast_signed())
    };
    assert_eq!(solved(typed(&["12"]), hexadecimal), ["feedc0de"]);
    let real: Program = |log, texts| {
        let number: f64 = log.read(texts[0], Notation::Real).parse().unwrap_or(0.0);
        log.real(98.6, Order::Less, number * 1.8 + 32.0) && log.real(number, Order::Less, 37.01)
    };
    assert!(solved(typed(&["x"]), real)[0].starts_with("37.0"));
}

#[test]
fn a_prefix_leaves_a_rest_for_the_next_check() {
    let program: Program = |log, texts| {
        log.text(texts[0], Relation::Prefix, "order-") && {
            let number = log.number(&texts[0][6..]);
            log.equal(number, 31337)
        }
    };
    assert_eq!(solved(typed(&["word"]), program), ["order-31337"]);
}

#[test]
fn patterns_are_met_and_negated_together() {
    let program: Program = |log, texts| {
        log.text(texts[0], Relation::Basic, r"^[[:upper:]]\{2\}-[0-9]$")
            && !log.text(texts[0], Relation::Perl, "A|1")
    };
    let text = &solved(typed(&["word"]), program)[0];
    assert!(text.len() == 4 && !text.contains(['A', '1']), "{text}");
}

#[test]
fn a_loop_over_letters_is_followed_past_the_end_of_the_text() {
    let program: Program = |log, texts| {
        b"Magic".iter().enumerate().all(|(at, letter)| {
            let typed = texts[0].get(at).copied().unwrap_or(0);
            log.equal(typed.into(), (*letter).into())
        })
    };
    assert_eq!(solved(typed(&["xy"]), program), ["Magic"]);
}

#[test]
fn the_fields_of_a_file_are_found_in_either_order_of_bytes() {
    let program: Program = |log, files| {
        let field = |at: usize| files[0][at..at + 4].try_into().unwrap();
        log.equal(files[0].len().try_into().unwrap(), 12)
            && log.text(&files[0][..4], Relation::Prefix, "PF\0\x01")
            && log.equal(
                i32::from_le_bytes(field(4)).wrapping_mul(3),
                0x1234_5678 * 3,
            )
            && log.equal(i32::from_be_bytes(field(8)).wrapping_add(1), 0x4142_4345)
    };
    assert_eq!(
        solved(SymbolicInput::of_file(b"hello".into()), program),
        [r"PF\x00\x01xV4\x12ABCD"]
    );
}
