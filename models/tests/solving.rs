//! What the IR and the solver promise, on written and on random programs.

use pixelfuzz_models::ir::{
    Datum, End, Environment, Exploration, Form, Inputs, Limits, Value, explore, read,
};
use pixelfuzz_models::solve::{Answer, solve};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const LIMITS: Limits = Limits {
    paths: 64,
    branches: 6,
};

fn paths(text: &str) -> Exploration {
    explore(&read(text).unwrap(), &Environment::default(), LIMITS)
}

fn run(forms: &[Form], inputs: &Inputs) -> pixelfuzz_models::ir::Path {
    let mut environment = Environment::default();
    for (name, datum) in inputs {
        let value = Value::literal(datum.clone(), name);
        environment.variables.insert(name.clone(), value);
    }
    // An input that the symbolic path has not read may be read after its bound.
    explore(forms, &environment, LIMITS).paths.remove(0)
}

/// The inputs for which a condition holds.
fn solution(condition: &str) -> Option<String> {
    let all = paths(&format!("(if {condition} 1 0)")).paths;
    let path = all.iter().find(|path| path.turns.last() == Some(&true))?;
    let inputs = match solve(&path.constraints, &path.inputs) {
        Answer::Solved(inputs) => inputs,
        Answer::Impossible => return None,
        Answer::Unknown => return Some("unsolved".into()),
    };
    let values: Vec<_> = inputs.values().map(Datum::to_string).collect();
    Some(values.join(" "))
}

/// Lets `[f x]` stand for `(call f x)`.
fn calls(text: &str) -> String {
    let parts = text.split('"').enumerate();
    let parts = parts.map(|(index, part)| {
        if index % 2 == 0 {
            part.replace('[', "(call ").replace(']', ")")
        } else {
            part.into()
        }
    });
    parts.collect::<Vec<_>>().join("\"")
}

#[test]
fn each_kind_of_guard_is_solved() {
    for (condition, expected) in [
        ("[= x 0x5eed1234]", "1592594996"),
        ("[= [+ [* 7 x] 19] 864197542]", "123456789"),
        (
            "[and [= [int32 [* x 3]] 1] [>= x 0] [< x 0x100000000]]",
            "2863311531",
        ),
        (
            "[and [> [* 5 x] 1000000] [< [* 5 x] 1000010] [> x 0] [< x 1000000]]",
            "200001",
        ),
        (
            "[and [= [+ x y] 100000] [= [- x [* 3 y]] 20]]",
            "75005 24995",
        ),
        (
            "[and [= [+ x y z] 600] [= [- y z] 100] [= [- x y] 100]]",
            "300 200 100",
        ),
        ("[and [> x 0] [= [* x x x] 1881365963625]]", "12345"),
        ("[and [> x 1000] [= [% x 7] 3]]", "1004"),
        ("[= [bit-xor x 0xff00] 0x1234]", "60724"),
        ("[= [- [number s] 5] 77777]", r#""77782""#),
        ("[= [hex s] 0xbeef]", r#""beef""#),
        (
            r#"[and [starts-with s "cmd:"] [= [length s] 6] [not [contains s ":a"]] [ends-with s "!"]]"#,
            r#""cmd:b!""#,
        ),
        (r#"[= [concat "<" s ">"] "<é>"]"#, r#""é""#),
        (
            r#"[and [matches s "^[A-C]{2}-\\d+$"] [not [matches s "A|1"]]]"#,
            r#""BB-2""#,
        ),
        ("[and [= [char-at s 1] 66] [= [char-at s 0] 65]]", r#""AB""#),
        ("[and a [not b] [or b [= x 2]]]", "True False 2"),
    ] {
        let found = solution(&calls(condition));
        assert_eq!(found.as_deref(), Some(expected), "{condition}");
    }
}

#[test]
fn word_equations_substrings_replacements_and_searches_are_solved() {
    for (condition, expected) in [
        (r#"[= [concat [concat a "-"] b] "x-yz"]"#, r#""x" "yz""#),
        (r#"[= [concat a a "!"] "abab!"]"#, r#""ab""#),
        (r#"[= [concat a "ab"] [concat "ba" a]]"#, r#""b""#),
        (
            r#"[and [= [concat a "ab"] [concat "ba" a]] [> [length a] 3]]"#,
            r#""babab""#,
        ),
        (
            r#"[and [= [concat a b] "hello"] [= [length a] 2]]"#,
            r#""he" "llo""#,
        ),
        (
            r#"[and [= [concat a b] "abcd"] [= [concat b c] "cdef"] [!= b ""]]"#,
            r#""ab" "cd" "ef""#,
        ),
        (
            r#"[and [= [concat a b] "12ab"] [matches a "^[0-9]+$"] [matches b "^[a-z]+$"]]"#,
            r#""12" "ab""#,
        ),
        (
            r#"[and [contains [concat "<" a "-" b] "x-y"] [< [length [concat a b]] 3]]"#,
            r#""x" "y""#,
        ),
        (r#"[= [substring s 2 5] "key"]"#, r#""aakey""#),
        (r#"[= [substring "hello world" i j] "wor"]"#, "6 9"),
        (
            r#"[and [= [substring s 0 2] "ab"] [= [substring s 2 4] "cd"]]"#,
            r#""abcd""#,
        ),
        (r#"[= [index-of s "@"] 3]"#, r#""aaa@""#),
        (r#"[= [search s "[0-9]+"] 2]"#, r#""aa1""#),
        (
            r#"[and [= [replace-all s "a" "b"] "bob"] [not [contains s "b"]]]"#,
            r#""aoa""#,
        ),
        (r#"[= [replace-all s "../" ""] "../x"]"#, r#""..././x""#),
        (r#"[= [replace "Hi NAME!" "NAME" s] "Hi Bo!"]"#, r#""Bo""#),
        (r#"[= [capture s "id=([0-9]+);" 1] "42"]"#, r#""id=42;""#),
        (r#"[= [field s "," 2] "z"]"#, r#"",a,z""#),
        (r#"[= [base64-decode [url-decode s]] "a>?"]"#, r#""YT4/""#),
        (r#"[= [concat "n" [decimal x]] "n42"]"#, "42"),
        (r#"[= [from-code [bit-xor [char-at s 0] 5]] "d"]"#, r#""a""#),
        ("[and [> [* x 2.0] 2.0] [< x 1.02]]", "1.01"),
    ] {
        let found = solution(&calls(condition));
        assert_eq!(found.as_deref(), Some(expected), "{condition}");
    }
    for condition in [
        r#"[= [concat a "x"] [concat b "y"]]"#,
        r#"[= [concat a a] "aba"]"#,
        r#"[= [concat "a" s] [concat s "b"]]"#,
        r#"[and [= s "ab"] [= s "ba"]]"#,
        r#"[and [= [index-of s "a"] -1] [starts-with s "a"]]"#,
    ] {
        assert_eq!(solution(&calls(condition)), None, "{condition}");
    }
}

/// How each path of a program ends, with its inputs. `TAG` stands for a UUID.
fn outcomes(program: &str) -> String {
    let program = calls(program).replace("TAG", "67e55044-10b1-426f-9247-bb680e5fe0c8");
    let describe = |path: pixelfuzz_models::ir::Path| {
        let (End::Value(value), Answer::Solved(inputs)) =
            (&path.end, solve(&path.constraints, &path.inputs))
        else {
            panic!("{program}: {:?}", path.end)
        };
        let named = inputs
            .iter()
            .map(|(name, datum)| format!(" {name}={datum}"));
        format!(
            "{}{}",
            value.trace.evaluate(&inputs).unwrap(),
            named.collect::<Vec<_>>().concat()
        )
    };
    let canonical: Vec<_> = read(&program)
        .unwrap()
        .iter()
        .map(Form::to_string)
        .collect();
    assert_eq!(read(&canonical.join("\n")), read(&program));
    paths(&program)
        .paths
        .into_iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn the_forms_that_akvo_prints_are_read_and_run() {
    for (program, expected) in [
        (
            "(value a b ::pure-symbolic trace: a b tag: TAG)",
            r#""a b""#,
        ),
        (
            "(symbolic-value TAG ::int trace: divmod (TAG) (2 tag: TAG))",
            "0 value_67e55044=0",
        ),
        (
            "(define x 3) (define y ::int [+ x 1]) (begin (set! y [* y 2]) y)",
            "8",
        ),
        (
            "(define-symbolic n ::int TAG) (if [== (symbolic-variable n ::int) 4] 1)",
            "1 n=4, False n=0",
        ),
        (
            "(define-symbolic n ::int TAG) (if [> (symbolic-value TAG ::int trace: None tag: TAG) 6] n 2)",
            "7 n=7, 2 n=0",
        ),
        (
            "(if (symbolic-value TAG ::bool trace: ((TAG) + (9 tag: TAG))  >  (11 tag: TAG)) 1 #void)",
            "1 value_67e55044=9, False value_67e55044=0",
        ),
        (
            "(symbolic-value TAG ::int constraint: (> $it 10) trace: TAG)",
            "11 value_67e55044=11",
        ),
        (
            "(value a (b; c ::str trace: a (b; c tag: TAG)",
            r#""a (b; c""#,
        ),
        ("(value  ::str trace:  tag: TAG)", r#""""#),
        (
            "[+ (value 12 ::str trace: 12 tag: TAG) (value ab ::str trace: (a tag: TAG) + (b tag: TAG))]",
            r#""12ab""#,
        ),
        ("(value 19 ::int trace: (9 tag: TAG) + (10 tag: TAG))", "19"),
        (
            "[* (value 1.5 ::float trace: 1.5 tag: TAG) (value 2 tag: ... trace: 2)]",
            "3.0",
        ),
        (
            "(define t 0) (for (define i 0) [< i 9] (set! i [+ i 1]) (begin (if [== i 1] (continue)) (if [== i 4] (break)) (set! t [+ t i]))) t",
            "5",
        ),
        (
            "(define t 1) (define k 5) (define-function f ::int ( (variable n ::int) ) (define k 0) (set! t [+ t n]) (while True (return t)) 0) [+ [f 2] t k]",
            "11",
        ),
        (
            "(define-symbolic-function g ::int ()) (if [== [g] (symbolic-call h ::int 7)] (call print ::void 1) [// -7 2])",
            "False g_1=0 h_2=0, -4 g_1=1 h_2=0",
        ),
        ("[^ [| [& 0b110 0o3] [<< 1 4]] [>> 8 3]]", "19"),
        ("(define replace (x) x) [replace 1]", "1"),
    ] {
        assert_eq!(outcomes(program), expected, "{program}");
    }
}

#[test]
fn every_path_through_a_loop_over_a_text_is_solved() {
    let text = "(set i 0) (while [< i [length s]] (if [= [char-at s i] 65] 1 0) (set i [+ i 1]))";
    let forms = read(&calls(text)).unwrap();
    let limits = Limits {
        paths: 40,
        branches: 64,
    };
    for path in explore(&forms, &Environment::default(), limits).paths {
        let answer = solve(&path.constraints, &path.inputs);
        assert!(matches!(answer, Answer::Solved(_)), "{:?}", path.turns);
    }
}

#[test]
fn intervals_and_character_sets_rule_paths_out() {
    for condition in [
        "[and [< x 5] [> x 9]]",
        "[and [>= x 0] [< x 5] [= [+ x 10] 3]]",
        "[> [% x 7] 6]",
        "[< [length s] 0]",
        r#"[and [matches s "^[0-9]+$"] [contains s "x"]]"#,
        r#"[and [matches s "^[0-9]+$"] [< [number s] 0]]"#,
        r#"[and [starts-with s "abc"] [< [length s] 3]]"#,
        r#"[and [not [contains s "'"]] [contains [concat s "a"] "a'"]]"#,
    ] {
        assert_eq!(solution(&calls(condition)), None, "{condition}");
    }
    let wrapping = solution(&calls("[and [> x 0] [< [+ x 1] 0]]"));
    assert_eq!(wrapping, Some(i64::MAX.to_string()));
}

#[test]
fn a_value_has_its_trace_and_each_literal_its_own_tag() {
    let forms = read("(call * 10 10) ; a comment").unwrap();
    let [Form::Call(_, _, arguments)] = &forms[..] else {
        panic!()
    };
    assert_ne!(arguments[0], arguments[1]);
    let printed = forms[0].to_string();
    assert!(printed.starts_with("(call * ::pure-symbolic (value 10 ::int trace: 10 tag: "));
    let End::Value(value) = run(&forms, &Inputs::new()).end else {
        panic!()
    };
    let printed = value.to_string();
    assert!(printed.starts_with("(value 100 ::int trace: (call * 10 10) tag: "));
    assert_eq!(read(&printed), Ok(vec![Form::Value(value)]));
}

#[test]
fn a_form_runs_alone_in_what_others_have_left() {
    let forms = read(&calls(
        "(define twice (n) [* n 2]) (set y [twice x]) (if [< y 9] 1 2) (if [< [twice 4] 9] 1 2)",
    ))
    .unwrap();
    let mut before = explore(&forms[..2], &Environment::default(), LIMITS);
    let environment = before.paths.remove(0).environment;
    let constraints = |form: &Form| -> Vec<String> {
        let all = explore(std::slice::from_ref(form), &environment, LIMITS).paths;
        all.iter()
            .map(|path| path.constraints.iter().map(ToString::to_string).collect())
            .collect()
    };
    let both_sides = ["[< [* x 2] 9]", "[not [< [* x 2] 9]]"].map(calls);
    assert_eq!(constraints(&forms[2]), both_sides);
    assert_eq!(constraints(&forms[3]), [""]);
}

#[test]
fn mistakes_and_limits_end_a_path() {
    for (program, expected) in [
        ("[/ 1 x]", "Error(\"a division by zero"),
        (
            "(do [length x] [+ x 1])",
            "x is of the type string, where int is needed",
        ),
        (r#"[matches s "("]"#, "unclosed group"),
        ("(while True 1)", "Bound(\"1000000 steps"),
        ("(while [> x 0] (set x [- x 1]))", "6 symbolic conditions"),
        ("(define f (n) [f n]) [f 1]", "400 deep"),
        ("(while True (set x [+ x x]))", "too large"),
        (
            r#"(set s "a") (while True (set s [concat s s]))"#,
            "too large",
        ),
    ] {
        let all = paths(&calls(program)).paths;
        let ends: Vec<_> = all.iter().map(|path| &path.end).collect();
        let ends = format!("{ends:?}");
        assert!(ends.contains(expected), "{program}: {ends}");
    }
    let wide = paths("(if a 1 1) (if b 1 1) (if c 1 1) (if d 1 1) (if e 1 1) (if f 1 1)");
    assert_eq!((wide.paths.len(), wide.has_more), (64, false));
    let (forms, limits) = (read("(if a 1 1)").unwrap(), Limits { paths: 1, ..LIMITS });
    assert!(explore(&forms, &Environment::default(), limits).has_more);
}

#[test]
fn a_syntax_error_has_its_line_and_column() {
    for (text, place, cause) in [
        ("1\r\n  (do (call + 1 2)", (2, 3), "never closed"),
        ("\"é\" )", (1, 5), "no matching"),
        ("(+ 1 2)", (1, 1), "unknown form `+`"),
        ("(call plus 1 2)", (1, 7), "unknown function `plus`"),
        ("(call not 1 2)", (1, 7), "wrong number"),
        ("(if 1)", (1, 1), "wrong arguments"),
        (r#" "a\d""#, (1, 4), "unknown escape"),
        ("1.5x", (1, 1), "not a number"),
        ("(variable x ::real)", (1, 13), "unknown type"),
        ("(value 1 ::int trace: 2 tag: x)", (1, 8), "does not fit"),
        ("(value 1 ::int trace: 1 tag: x)", (1, 30), "expected a tag"),
        (&"(do ".repeat(100_000), (1, 1025), "nested"),
    ] {
        let error = read(text).unwrap_err();
        assert_eq!((error.line, error.column), place, "{error:?}");
        assert!(error.cause.contains(cause), "{error:?}");
    }
}

fn call(
    names: &'static [&'static str],
    one: BoxedStrategy<String>,
    other: BoxedStrategy<String>,
) -> BoxedStrategy<String> {
    (select(names), one, other)
        .prop_map(|(name, one, other)| format!("(call {name} {one} {other})"))
        .boxed()
}

fn any_of(words: &'static [&'static str]) -> BoxedStrategy<String> {
    select(words).prop_map(calls).boxed()
}

fn text() -> BoxedStrategy<String> {
    let leaf = any_of(&[
        "s",
        "s",
        "t",
        "\"\"",
        "\"a\"",
        "\"ab\"",
        "\"-1\"",
        "\"é\\n\"",
    ]);
    prop_oneof![3 => leaf.clone(), 1 => call(&["concat"], leaf.clone(), leaf), 1 => any_of(&["[substring s 1 3]", "[replace-all t \"a\" s]", "[lower s]", "[field t \"a\" 1]"])].boxed()
}

fn number() -> BoxedStrategy<String> {
    let leaf = prop_oneof![
        4 => any_of(&["x", "y", "v"]),
        4 => any_of(&["0", "1", "2", "7", "-3", "97", "1000", "0x7fffffffffffffff", "0x8000000000000000"]),
        2 => (select(&["length", "number", "hex"][..]), text()).prop_map(|(name, text)| format!("(call {name} {text})")),
        1 => call(&["index-of", "last-index-of", "fields"], text(), text()),
        1 => call(&["char-at"], text(), any_of(&["0", "1", "x"])),
    ];
    let names = &["+", "+", "-", "*", "/", "%", "bit-and", "bit-or", "bit-xor"];
    let grow = |inner: BoxedStrategy<String>| prop_oneof![6 => call(names, inner.clone(), inner.clone()), 1 => inner.prop_map(|one| format!("(call int32 {one})"))];
    leaf.prop_recursive(2, 4, 2, grow).boxed()
}

fn condition() -> BoxedStrategy<String> {
    let leaf = prop_oneof![
        6 => call(&["=", "!=", "<", "<=", ">", ">="], number(), number()),
        3 => call(&["=", "!=", "starts-with", "ends-with", "contains"], text(), text()),
        1 => call(&["matches"], text(), any_of(&["\"^[a-c]+$\"", "\"^-?[0-9]{1,3}$\"", "\"a.b|^é\"", "\"^(?i)k?$\""])),
        1 => any_of(&["b", "[not b]"]),
    ];
    let grow = |inner: BoxedStrategy<String>| call(&["and", "or", "="], inner.clone(), inner);
    leaf.prop_recursive(2, 3, 2, grow).boxed()
}

fn program() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        number().prop_map(|one| format!("(set v {one})")),
        number().prop_map(|one| format!("(set v (call size {one}))"))
    ];
    let statement = leaf.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            4 => (condition(), inner.clone(), inner.clone()).prop_map(|(test, yes, no)| format!("(if {test} {yes} {no})")),
            1 => (condition(), inner).prop_map(|(test, body)| format!("(do (set i 0) (while (call and {test} (call < i 3)) {} (set i (call + i 1))))", body.replace("set i", "set j").replace(" i ", " j "))),
        ]
    });
    let start = calls(
        "(define size (n) (if [< n 0] [- 0 n] n)) (set v 0) (variable s ::string) (variable t ::string) (variable b ::bool) [+ x y]",
    );
    prop::collection::vec(statement, 1..4)
        .prop_map(move |all| format!("{start} {}", all.join("\n")))
}

fn inputs() -> impl Strategy<Value = Inputs> {
    let extremes = || select(vec![i64::MIN, i64::MAX, 97, 1000]);
    let number = || prop_oneof![-4..9_i64, any::<i64>(), extremes()].prop_map(Datum::Int);
    let text = || {
        select(&["", "a", "ab", "-1", "aab", "é\n", "42", "\u{212a}", "\x7f"][..])
            .prop_map(|text| Datum::Text(text.into()))
    };
    (number(), number(), text(), text(), any::<bool>()).prop_map(|all| {
        let names = ["x", "y", "s", "t", "b"].map(String::from);
        let data = [all.0, all.1, all.2, all.3, Datum::Bool(all.4)];
        names.into_iter().zip(data).collect()
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_canonical_form_reads_back_with_its_tags(program in program()) {
        let forms = read(&program).unwrap();
        let canonical: Vec<_> = forms.iter().map(Form::to_string).collect();
        prop_assert_eq!(read(&canonical.join("\n")), Ok(forms));
    }

    #[test]
    fn the_parser_refuses_or_runs_a_program_with_a_piece_cut_out(program in program(), from in any::<prop::sample::Index>(), length in 1..9_usize) {
        let mut characters: Vec<_> = program.chars().collect();
        let from = from.index(characters.len());
        characters.drain(from..characters.len().min(from + length));
        match read(&String::from_iter(characters)) {
            Ok(forms) => prop_assert!(!explore(&forms, &Environment::default(), Limits { paths: 2, branches: 2 }).paths.is_empty(), "no path"),
            Err(error) => prop_assert!(error.line > 0 && error.column > 0),
        }
    }

    #[test]
    fn no_path_that_an_input_takes_is_pruned(program in program(), inputs in inputs()) {
        let (forms, all) = (read(&program).unwrap(), paths(&program));
        let turns = run(&forms, &inputs).turns;
        let taken: Vec<_> = all.paths.iter().filter(|path| path.constraints.iter().all(|one| one.holds(&inputs))).collect();
        prop_assert!(taken.len() == 1 && turns.starts_with(&taken[0].turns));
    }
}

proptest! {
    #![proptest_config(Config { cases: Config::default().cases / 10, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_input_that_is_returned_takes_its_path(program in program()) {
        let (forms, mut solved) = (read(&program).unwrap(), 0);
        for path in explore(&forms, &Environment::default(), Limits { paths: 12, ..LIMITS }).paths {
            let Answer::Solved(inputs) = solve(&path.constraints, &path.inputs) else { continue };
            let taken = run(&forms, &inputs);
            solved += 1;
            match (path.end, taken.end) {
                (End::Bound(_), _) => prop_assert!(taken.turns.starts_with(&path.turns)),
                (End::Value(symbolic), End::Value(concrete)) => {
                    prop_assert_eq!((symbolic.trace.evaluate(&inputs), path.turns), (concrete.datum, taken.turns));
                }
                (end, other) => prop_assert_eq!((end, path.turns), (other, taken.turns)),
            }
        }
        prop_assume!(solved > 0);
    }
}
