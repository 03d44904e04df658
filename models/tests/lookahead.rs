//! Learning subjects that look ahead, checking their models, and recognising subjects that no model fits.

use pixelfuzz_models::symbolic::{
    self, Automaton, Chars, Check, End, Learned, Model, Options, Output, Progress, Side, Strategy,
    Subject,
};
use regex_automata::nfa::thompson::pikevm::PikeVM;

const ENTITIES: [(&str, &str); 5] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&quot;", "\""),
    ("&apos;", "'"),
    ("&amp;", "&"),
];

type Filter<'a> = &'a dyn Fn(&str) -> String;

struct Function<F>(F);

impl<F: Fn(&str) -> Output> Subject for Function<F> {
    type Error = ();

    fn answer(&mut self, texts: &[String], progress: &Progress) -> Result<Vec<Output>, ()> {
        (progress.queries < 200_000)
            .then(|| texts.iter().map(|text| self.0(text)).collect())
            .ok_or(())
    }
}

fn options(alphabet: Chars, words: &[&str]) -> Options {
    Options {
        alphabet,
        is_validator: false,
        examples: Vec::new(),
        words: words.iter().map(ToString::to_string).collect(),
        strategies: Strategy::ALL.map(|(one, _)| one).into(),
        tests: 1500,
        seed: 1,
    }
}

fn learn(filter: Filter, words: &[&str]) -> Learned<()> {
    symbolic::learn(
        &mut Function(|text: &str| Some(filter(text))),
        &options(Chars::of(' '..='~'), words),
    )
}

fn replacing(pattern: &str, replacement: &'static str) -> impl Fn(&str) -> String + use<> {
    let engine = PikeVM::new(pattern).unwrap();
    let cache = std::cell::RefCell::new(engine.create_cache());
    move |text| {
        let (mut output, mut done) = (String::new(), 0);
        for found in engine.find_iter(&mut cache.borrow_mut(), text) {
            output.extend([&text[done..found.start()], replacement]);
            done = found.end();
        }
        output + &text[done..]
    }
}

/// Learns a filter, and compares its stored model with it on texts in which `parts` are cut, joined and nested.
#[track_caller]
fn exact_model(filter: Filter, parts: &[&str]) -> Model {
    let learned = learn(filter, parts);
    assert_eq!(
        (learned.end, learned.model.wrong_on()),
        (End::Done, None),
        "{parts:?}"
    );
    let model = Model::parse(&learned.model.to_string()).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let mut text = String::new();
        for _ in 0..random.usize(..7) {
            let (part, any) = (
                *random.choice(parts).unwrap(),
                random.char(' '..='~').to_string(),
            );
            let (head, tail) = part.split_at(random.usize(..part.len()));
            let inserted = random.choice([part, part, part, head, tail, &any]).unwrap();
            text.insert_str(random.usize(..=2 * text.len()).min(text.len()), inserted);
        }
        assert_eq!(model.transducer.run(&text), Some(filter(&text)), "{text:?}");
    }
    model
}

fn witness(model: &Model, check: &Check) -> Option<String> {
    check.judge(model).unwrap().witness.map(|found| found.text)
}

fn in_output(pattern: &str) -> Check {
    Check::Avoids(Side::Output, Automaton::of_pattern(pattern, false).unwrap())
}

#[test]
fn removing_a_word_is_not_idempotent() {
    for (word, states) in [("<script>", 15), ("../", 5)] {
        let model = exact_model(&|text| text.replace(word, ""), &[word]);
        assert_eq!(model.transducer.states.len(), states);
        // No shorter text can both lose the word and keep it.
        let text = witness(&model, &Check::Idempotent).unwrap();
        assert_eq!(
            (text.len(), &*text.replace(word, "")),
            (2 * word.len(), word)
        );
    }
}

#[test]
fn trimming_holds_back_a_run_of_any_length() {
    let [both, start, end] = [str::trim, str::trim_start, str::trim_end]
        .map(|trim| exact_model(&|text| trim(text).into(), &[" ", "a"]));
    let long = format!("a{}b", " ".repeat(5000));
    assert_eq!(both.transducer.run(&format!(" {long}  ")), Some(long));
    assert_eq!(both.transducer.states.len(), 4);
    assert_eq!(witness(&both, &Check::Idempotent), None);
    assert_eq!(witness(&both, &in_output("^ | $")), None);
    assert_eq!(witness(&both, &in_output("   ")).unwrap(), "a   a");
    assert_eq!(witness(&start, &Check::Commutes(end.clone())), None);
    assert_eq!(witness(&both, &Check::Equals(end.clone())).unwrap(), " a");
    let in_turn = start.transducer.then(&end.transducer).unwrap();
    assert_eq!(in_turn.difference(&both.transducer), Ok(None));
    let trimmed = Automaton::of_pattern("([^ ](.*[^ ])?)?", true).unwrap();
    assert_eq!(witness(&both, &Check::Is(Side::Output, trimmed)), None);
}

#[test]
fn the_order_of_decoding_entities_shows() {
    let parts = ["&lt;", "&gt;", "&quot;", "&apos;", "&amp;", "amp;", "lt;"];
    let decode = |text: String, (entity, meant): &(&str, &str)| text.replace(entity, meant);
    let right = exact_model(&|text| ENTITIES.iter().fold(text.into(), decode), &parts);
    let twice = exact_model(
        &|text| ENTITIES.iter().rev().fold(text.into(), decode),
        &parts,
    );
    assert_eq!(
        witness(&right, &Check::Equals(twice)).unwrap().len(),
        "&amp;lt;".len()
    );
}

#[test]
fn other_filters_are_learned_exactly() {
    for (pattern, replacement, parts) in [
        ("(?i)<script>", "", &["<script>", "<SCRIPT>"][..]),
        ("(?i)or|and", "_", &["and", "OR", "AND", "or"]),
        ("wombat", "w*****", &["a wombat b"]),
        ("<[^>]*>", "", &["<", ">"]),
        ("<!--.*?-->", "", &["<!--", "-->"]),
        (r"on[a-z]+=", "", &["onload=", "on", "="]),
        (r"\.php$", "", &[".php"]),
        ("^|$", "'", &["a", "'"]),
        (".$", "", &["a"]),
    ] {
        exact_model(&replacing(pattern, replacement), parts);
    }
    let tags = replacing("<[^>]*>", "");
    exact_model(
        &|text| tags(text).trim().replace(' ', "_").to_uppercase(),
        &["<", ">", " ", "z"],
    );
    exact_model(&|text| text.replace("../", "").replace("../", ""), &["../"]);
}

#[test]
fn two_passes_equal_the_composition_of_their_models() {
    for (first, second) in [
        ("<ab>", "</ab>"),
        ("</b>", "<b>"),
        ("../", "./"),
        ("and", "or"),
    ] {
        let [one, other] = [first, second].map(|word| {
            learn(&|text| text.replace(word, ""), &[word])
                .model
                .transducer
        });
        let in_turn = one.then(&other).unwrap();
        for seed in 0..3 {
            let mut subject =
                Function(|text: &str| Some(text.replace(first, "").replace(second, "")));
            let options = Options {
                seed,
                ..options(Chars::of(' '..='~'), &[first, second])
            };
            let learned = symbolic::learn(&mut subject, &options).model.transducer;
            assert_eq!(
                learned.difference(&in_turn),
                Ok(None),
                "{first} {second} {seed}"
            );
        }
    }
}

#[test]
fn a_subject_may_both_look_ahead_and_reject() {
    let filter = |text: &str| text.contains('@').then(|| text.trim().to_owned());
    let model = symbolic::learn(&mut Function(filter), &options(Chars::of(' '..='~'), &[])).model;
    assert_eq!(model.wrong_on(), None);
    assert_eq!(model.transducer.run("  a  b@c ").unwrap(), "a  b@c");
    let language = Automaton::of_pattern("@", false).unwrap();
    assert_eq!(witness(&model, &Check::Is(Side::Input, language)), None);
}

#[test]
fn characters_beyond_ascii_are_held_back_too() {
    let filter = |text: &str| Some(text.replace("é€", "è").trim().to_owned());
    let alphabet = Chars::from_iter(['\0'..='\u{ff}', '\u{2000}'..='\u{20ff}']);
    let model = symbolic::learn(&mut Function(filter), &options(alphabet.clone(), &["é€"])).model;
    for one in alphabet.iter() {
        let text = format!("{one}é{one}é€\u{2003}{one}");
        assert_eq!(model.transducer.run(&text), filter(&text));
    }
}

#[test]
fn a_subject_that_does_not_fit_ends_learning_early_with_a_wrong_text() {
    let until_none_is_left = |text: &str| {
        let mut text = text.to_owned();
        while text.contains("../") {
            text = text.replace("../", "");
        }
        text
    };
    let outside_brackets = |text: &str| {
        let mut depth = 0_usize;
        let is_outside = |one: &char| {
            let before = depth;
            depth = (depth + usize::from(*one == '<')).saturating_sub(usize::from(*one == '>'));
            before + depth == 0
        };
        text.chars().filter(is_outside).collect()
    };
    let misfits: [(Filter, &str); 5] = [
        (&|text| text.chars().rev().collect(), "Rewrites"),
        (&|text| text.repeat(2), "Rewrites"),
        (&|text| text.len().to_string(), "TooManyOutputs"),
        (&until_none_is_left, "Nests"),
        (&outside_brackets, "Nests"),
    ];
    for (filter, reason) in misfits {
        let Learned {
            model,
            end,
            queries,
            ..
        } = learn(filter, &[]);
        assert!(
            format!("{end:?}").starts_with(reason) && queries < 10_000,
            "{end:?} after {queries}"
        );
        let wrong_on = model.wrong_on().unwrap();
        assert_ne!(model.transducer.run(wrong_on), Some(filter(wrong_on)));
    }
}

#[test]
fn a_model_that_is_cut_short_keeps_a_test_that_it_has_failed() {
    // Each character needs a class of its own, so the subject's limit comes before the end.
    struct Encoder(usize);
    impl Subject for Encoder {
        type Error = ();
        fn answer(&mut self, texts: &[String], progress: &Progress) -> Result<Vec<Output>, ()> {
            let encoded = texts
                .iter()
                .map(|text| Some(text.escape_default().collect()));
            (progress.queries < self.0)
                .then(|| encoded.collect())
                .ok_or(())
        }
    }
    for limit in (3000..3100).step_by(10) {
        let alphabet = Chars::from_iter([' '..='~', '\u{1000}'..='\u{4000}']);
        let learned = symbolic::learn(&mut Encoder(limit), &options(alphabet, &[]));
        assert!(
            learned.end == End::Stopped(()) && learned.model.wrong_on().is_some(),
            "{limit}"
        );
    }
}

#[test]
fn a_range_of_lengths_is_not_taken_for_nesting() {
    let mut subject = Function(|text: &str| (34..=64).contains(&text.len()).then(String::new));
    let options = Options {
        is_validator: true,
        examples: vec!["aabb".repeat(10)],
        ..options(Chars::of('a'..='b'), &[])
    };
    let Learned { model, end, .. } = symbolic::learn(&mut subject, &options);
    let lengths = Check::Is(Side::Input, Automaton::of_lengths(&(34..=64)).unwrap());
    assert_eq!((end, witness(&model, &lengths)), (End::Done, None));
}

#[test]
fn only_a_model_that_needs_version_2_has_it() {
    let version = |filter: Filter| {
        learn(filter, &[])
            .model
            .to_string()
            .lines()
            .nth(1)
            .unwrap()
            .to_owned()
    };
    assert_eq!(version(&|text| text.replace('<', "&lt;")), " pixelfuzz=1;");
    assert_eq!(version(&|text| text.trim().into()), " pixelfuzz=2;");
    assert_eq!(version(&|text| format!("{text}\"")), " pixelfuzz=2;");
}

#[test]
fn a_model_of_version_1_opens_whole() {
    // As version 0.1.0 stores it.
    let stored = r#"digraph model{
 pixelfuzz=1;
 rankdir=LR;
 alphabet="[\t -~]";
 tests=600;
 singles=96;
 wrong_on="\"\t";
0[label=0,peripheries=2]
1[label=1]
XX0 [color=white, label=""]XX0 -> 0
0 -> 0 [label="[\t]/"]
0 -> 0 [label="[ -\[\]-~]/x+0"]
0 -> 1 [label="[\\]/"]
1 -> 0 [label="[ -~]/&   x+0"]
}
"#;
    let model = Model::parse(stored).unwrap();
    assert_eq!(model.to_string(), stored);
    assert_eq!(model.transducer.run("a\t\\b").unwrap(), "a& b");
    assert_eq!(
        (model.transducer.run("\\"), model.wrong_on()),
        (None, Some("\"\t"))
    );
}

#[test]
fn a_specification_must_give_each_text_one_output() {
    let read = |version: u8, last: &str| {
        Model::parse(&format!(
            r#"digraph {{ pixelfuzz={version}; 0[peripheries=2] XX0 -> 0
            0 -> 0 [label="[a]/x+0"] 0 -> 1 [label="[a]/"] 1 -> 0 [label="[{last}]/c"] }}"#
        ))
    };
    assert_eq!(read(2, "b").unwrap().transducer.run("aaba").unwrap(), "aca");
    assert!(
        read(2, "a")
            .unwrap_err()
            .cause
            .ends_with("different outputs for \"aa\"")
    );
    assert!(read(1, "b").unwrap_err().cause.contains("pixelfuzz=2"));
    assert!(read(3, "b").unwrap_err().cause.contains("newer"));
}
