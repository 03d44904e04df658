//! Symbolic automata against brute force, and learning them.

use std::collections::HashSet;

use pixelfuzz_models::symbolic::{
    self, Automaton, Chars, Check, Edge, End, Learned, Model, Options, Output, Progress, Side,
    State, Strategy as Oracle, Subject, Term, Testing, Transducer,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const LETTERS: [char; 3] = ['a', 'b', ' '];

/// Shortest first.
fn texts(longest: u32) -> impl Iterator<Item = String> {
    (0..=longest).flat_map(|length| {
        (0..3_usize.pow(length)).map(move |digits| {
            (0..length)
                .map(|place| LETTERS[digits / 3_usize.pow(place) % 3])
                .collect()
        })
    })
}

fn alphabet() -> Chars {
    LETTERS.map(|one| one..=one).into_iter().collect()
}

/// Each state shares the letters out among up to three edges. A total one accepts all.
fn transducers(is_total: bool) -> impl Strategy<Value = Transducer> {
    (1..=3_usize).prop_flat_map(move |size| {
        let term = prop_oneof![
            Just(Term::Copy),
            Just(Term::Copy),
            Just(Term::Constant('a')),
            Just(Term::Constant(' '))
        ];
        let edges = prop::array::uniform3((prop::collection::vec(term, 0..=2), 0..size));
        let is_final = prop::bool::weighted(if is_total { 1.0 } else { 0.7 });
        let owners = prop::array::uniform3(0..4 - usize::from(is_total));
        let state = (is_final, owners, edges).prop_map(|(is_final, owners, drawn)| {
            let mut edges = Vec::new();
            for (index, (terms, to)) in drawn.into_iter().enumerate() {
                let letters = LETTERS.into_iter().zip(owners);
                let owned = letters.filter(|(_, owner)| *owner == index);
                let guard = owned.map(|(one, _)| one..=one).collect();
                edges.push(Edge { guard, terms, to });
            }
            edges.retain(|edge| !edge.guard.is_empty());
            State {
                final_output: is_final.then(String::new),
                edges,
            }
        });
        prop::collection::vec(state, size).prop_map(|states| Transducer { states })
    })
}

/// Some look ahead: the first writes backwards, and a second then writes forwards and adds to the end.
fn functions() -> impl Strategy<Value = Transducer> {
    let looking_ahead = (transducers(true), transducers(false), "[ab]{0,2}").prop_map(
        |(backwards, mut forwards, ending)| {
            forwards.states[0].final_output = Some(ending);
            reversed(&backwards).then(&forwards).unwrap().tidied()
        },
    );
    prop_oneof![transducers(false), looking_ahead]
}

/// The transducer that goes through the edges of a total one from the end of a text to its start.
fn reversed(total: &Transducer) -> Transducer {
    let mut states = vec![State::default(); total.states.len() + 1];
    for (from, state) in total.states.iter().enumerate() {
        for edge in &state.edges {
            for source in [0, edge.to + 1] {
                states[source].edges.push(Edge {
                    to: from + 1,
                    ..edge.clone()
                });
            }
        }
    }
    for state in &mut states[..2] {
        state.final_output = Some(String::new());
    }
    Transducer { states }
}

fn model(transducer: Transducer) -> Model {
    Model {
        transducer,
        is_validator: false,
        alphabet: alphabet(),
        testing: None,
    }
}

/// What is found must show it, and be as short as the first that brute force finds.
#[track_caller]
fn assert_shortest(found: Option<&str>, shows: impl Fn(&str) -> bool) {
    assert!(found.is_none_or(&shows), "{found:?}");
    assert_eq!(
        found.map(str::len).filter(|length| *length <= 5),
        texts(5).find(|text| shows(text)).map(|text| text.len())
    );
}

struct Function<F>(F);

impl<F: FnMut(&str) -> Output> Subject for Function<F> {
    type Error = ();

    fn answer(&mut self, texts: &[String], progress: &Progress) -> Result<Vec<Output>, ()> {
        (progress.queries < 3_000_000)
            .then(|| texts.iter().map(|text| self.0(text)).collect())
            .ok_or(())
    }
}

fn options(alphabet: Chars) -> Options {
    Options {
        alphabet,
        is_validator: false,
        examples: Vec::new(),
        words: Vec::new(),
        strategies: Oracle::ALL.map(|(one, _)| one).into(),
        tests: 2000,
        seed: 1,
    }
}

fn learn(function: impl FnMut(&str) -> Output) -> Learned<()> {
    symbolic::learn(&mut Function(function), &options(Chars::of(' '..='~')))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn composition_and_languages_agree_with_running(one in functions(), other in functions()) {
        let (both, language) = (one.then(&other).unwrap(), other.domain().unwrap());
        let (common, rest, before) = (one.domain().unwrap().and(&language).unwrap(), language.complement(), one.preimage(&language).unwrap());
        for text in texts(4) {
            let twice = one.run(&text).and_then(|middle| other.run(&middle));
            prop_assert_eq!(before.accepts(&text), twice.is_some());
            prop_assert_eq!(both.run(&text), twice);
            prop_assert_eq!(common.accepts(&text), one.run(&text).and(other.run(&text)).is_some());
            prop_assert_eq!(rest.accepts(&text), other.run(&text).is_none());
        }
        assert_shortest(common.shortest().as_deref(), |text| common.accepts(text));
    }

    #[test]
    fn a_difference_is_the_shortest(one in functions(), other in transducers(true), third in transducers(true)) {
        for (one, other) in [(&one, &other), (&other, &third), (&one, &one.tidied().merged()), (&reversed(&other), &reversed(&third)), (&other, &reversed(&other)), (&other, &other.then(&other).unwrap())] {
            assert_shortest(one.difference(other).unwrap().as_deref(), |text| one.run(text) != other.run(text));
        }
    }

    #[test]
    fn an_image_has_all_outputs_and_no_more(one in functions()) {
        let (image, outputs) = (one.image().unwrap(), texts(6).filter_map(|text| one.run(&text)).collect::<HashSet<_>>());
        prop_assert!(outputs.iter().all(|output| image.accepts(output)));
        for text in texts(3).filter(|text| image.accepts(text) && !outputs.contains(text)) {
            let input = one.preimage(&Automaton::of_text(&text).unwrap()).unwrap().shortest();
            prop_assert_eq!(one.run(&input.unwrap()), Some(text));
        }
    }

    #[test]
    fn a_pattern_matches_as_a_regular_expression_does(pattern in r"(\^|\$|\||(a|b| |\.|\[\^a\]|\(a\|b \)|\(a\*b\?\))(\*|\+|\?|\{1,2\}|\{2\})?){0,4}", is_whole: bool) {
        let automaton = Automaton::of_pattern(&pattern, is_whole).unwrap();
        let engine = regex_automata::nfa::thompson::pikevm::PikeVM::new(&if is_whole { format!("^(?:{pattern})$") } else { pattern }).unwrap();
        let mut cache = engine.create_cache();
        for text in texts(4) {
            prop_assert_eq!(automaton.accepts(&text), engine.is_match(&mut cache, text.as_str()), "{:?}", text);
        }
    }

    #[test]
    fn each_check_agrees_with_brute_force(one in functions(), other in functions()) {
        let (language, checked) = (other.domain().unwrap(), model(one.clone()));
        let witness = |check: Check| check.judge(&checked).unwrap().witness.filter(|found| !found.is_lacking).map(|found| found.text);
        let chain = |first: &Transducer, second: &Transducer, text: &str| second.run(&first.run(text)?);
        assert_shortest(witness(Check::Idempotent).as_deref(), |text| one.run(text) != chain(&one, &one, text));
        assert_shortest(witness(Check::Commutes(model(other.clone()))).as_deref(), |text| chain(&one, &other, text) != chain(&other, &one, text));
        assert_shortest(witness(Check::Avoids(Side::Output, language.clone())).as_deref(), |text| chain(&one, &other, text).is_some());
        assert_shortest(witness(Check::Is(Side::Input, language.clone())).as_deref(), |text| one.run(text).is_some() != language.accepts(text));
        assert_shortest(witness(Check::Is(Side::Output, language.clone())).as_deref(), |text| one.run(text).is_some_and(|output| !language.accepts(&output)));
        assert_shortest(witness(Check::Avoids(Side::Input, Automaton::of_lengths(&(2..=3)).unwrap())).as_deref(), |text| one.run(text).is_some() && (2..=3).contains(&text.len()));
    }

    #[test]
    fn the_parser_reads_what_is_written_and_survives_the_rest(one in transducers(true), odd: char, cut in 0..300_usize, junk in r#"[-"\\\[\]/u{x+é\n]{0,3}"#) {
        let mut written = model(one);
        written.alphabet = written.alphabet.or(&Chars::of(odd..=odd));
        written.transducer.states[0].edges[0].terms.push(Term::Constant(odd));
        let mut text = written.to_string();
        let read = Model::parse(&text).unwrap();
        prop_assert_eq!((read.transducer.difference(&written.transducer), read.alphabet), (Ok(None), written.alphabet));
        text.insert_str(text.floor_char_boundary(cut), &junk);
        prop_assert!(Model::parse(&text).err().is_none_or(|mistake| mistake.line > 0));
    }

    #[test]
    fn a_model_that_looks_ahead_is_read_as_it_is_written(one in functions()) {
        let written = Model { testing: Some(Testing::default()), ..model(one) };
        let read = Model::parse(&written.to_string()).unwrap();
        prop_assert_eq!(read.transducer.difference(&written.transducer), Ok(None));
    }

    #[test]
    fn any_transducer_and_any_automaton_is_learned(one in transducers(true), other in transducers(false)) {
        let learned = symbolic::learn(&mut Function(|text: &str| one.run(text)), &options(alphabet()));
        prop_assert_eq!((learned.end, learned.model.transducer.difference(&one)), (End::Done, Ok(None)));
        let learned = symbolic::learn(&mut Function(|text: &str| other.run(text).map(|_| String::new())), &Options { is_validator: true, ..options(alphabet()) });
        prop_assert_eq!(learned.model.transducer.difference(other.domain().unwrap().identity()), Ok(None));
    }
}

#[test]
fn each_oracle_alone_finds_a_hidden_state() {
    for (oracle, name) in Oracle::ALL {
        let mut subject = Function(|text: &str| Some(text.replace("xy", "x!")));
        let mut options = options(Chars::of('s'..='z'));
        options.strategies = vec![oracle];
        let transducer = symbolic::learn(&mut subject, &options).model.transducer;
        assert_eq!(transducer.run("zxxyy").unwrap(), "zxx!y", "{name}");
    }
}

#[test]
fn ranges_of_unicode_are_found_to_the_character() {
    let alphabet = Chars::from_iter(['\0'..='\u{2000}', '\u{d700}'..='\u{e100}']);
    let letters = |text: &str| Some(text.chars().filter(|one| one.is_alphabetic()).collect());
    let model = symbolic::learn(&mut Function(letters), &options(alphabet.clone())).model;
    for one in alphabet.iter() {
        let output = model.transducer.run(&one.to_string()).unwrap();
        assert_ne!(output.is_empty(), one.is_alphabetic());
    }
    assert_eq!(model.transducer.states[0].edges.len(), 2);
    assert_eq!(model.testing.unwrap().singles, alphabet.len());
}

#[test]
fn an_address_is_learned_without_an_example() {
    let language = Automaton::of_pattern(r"[a-z0-9._]+@[a-z0-9-]+(\.[a-z]{2,4})+", true).unwrap();
    let options = Options {
        is_validator: true,
        tests: 20_000,
        ..options(Chars::of(' '..='~'))
    };
    let mut subject = Function(|text: &str| language.accepts(text).then(String::new));
    let transducer = symbolic::learn(&mut subject, &options).model.transducer;
    assert_eq!(transducer.difference(language.identity()), Ok(None));
}

#[test]
fn a_subject_with_a_memory_is_noticed() {
    let mut calls = 0;
    let moody = learn(|text| {
        calls += 1;
        Some(if calls > 100 {
            text.to_uppercase()
        } else {
            text.into()
        })
    });
    assert!(matches!(moody.end, End::Inconsistent(..)));
}

#[test]
fn a_specification_is_read_as_others_write_it() {
    let read = |edges: &str| {
        Model::parse(&format!(
            "digraph spec{{\n0[label=0,peripheries=2]\nXX0 [color=white, label=\"\"]XX0 -> 0\n{edges}\n}}"
        ))
    };
    let edges = r#"0 -> 0 [label="[.]/"] 0 -> 0 [label="[\t\"]/ "] 0 -> 0 [label="[<]/&lt;  x + 0 "] 0 -> 0 [label="[\--\-a-\uffff]/x+0"]"#;
    let output = read(edges).unwrap().transducer.run("a.\t<-\u{e000}");
    assert_eq!(output.unwrap(), "a &lt;<-\u{e000}");
    let deleting =
        read(r#"0 -> 0 [label="[z]"] 0 -> 0 [label="[a]/x+0"] 0 -> 0 [label="[/]"]"#).unwrap();
    assert_eq!(deleting.transducer.run("za/a").unwrap(), "aa");
    assert!(!deleting.is_validator && read(r#"0 -> 0 [label="[z]"]"#).unwrap().is_validator);
    for (edges, cause) in [
        (r#"0 -> 0 [label="a/b"]"#, "[GUARD]"),
        (r#"0 -> 0 [label="[z-a]/"]"#, "ends before"),
        (r#"0 -> 0 [label="[\d]/"]"#, "no escape"),
        (r#"0 -> 0 [label="[a]/x+32"]"#, "only x+0"),
        (
            r#"0 -> 0 [label="[a-c]/"] 0 -> 0 [label="[b]/x+0"]"#,
            "transition for [b]",
        ),
    ] {
        let mistake = read(edges).unwrap_err();
        assert_eq!(mistake.line, 4, "{mistake:?}");
        assert!(mistake.cause.contains(cause), "{mistake:?}");
    }
}
