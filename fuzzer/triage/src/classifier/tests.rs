//! The table in `tests/data/reports`: what real programs have printed, with their stacks, and the
//! title and the key that each must get. To add a kind of report, add a file.

use std::path::Path;

use pixelfuzz_harness::{Clock, Description, Frame, Message, Outcome, RunResult, Source, Stack};
use serde::Deserialize;

use super::{Bug, Classifier};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    /// The program, and what it was made to do.
    source: String,
    /// Its executable, and then its own libraries.
    own: Vec<String>,
    outcome: Outcome,
    title: String,
    signature: String,
    id: String,
    output: Vec<String>,
    /// Where it has ended.
    #[serde(default)]
    stack: NamedStack,
    /// Where it has printed each of the first messages.
    #[serde(default)]
    message_stacks: Vec<NamedStack>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NamedStack {
    frames: Vec<NamedFrame>,
    python: Vec<Source>,
    is_overflow: bool,
}

/// The module, the offset, the start of the function, each call that was inlined there, and the literals.
type NamedFrame = (String, u64, u64, Vec<Source>, Vec<String>);

impl NamedStack {
    /// Gives the classifier the names that it would have read from the program's files.
    fn preload(self, classifier: &mut Classifier) -> Stack {
        let mut frames = Vec::new();
        for (module, offset, function, sources, literals) in self.frames {
            let frame = Frame {
                module,
                offset,
                function,
            };
            classifier.0.symbolizer.preload(&frame, sources, literals);
            frames.push(frame);
        }
        Stack {
            frames,
            script: self.python,
            java: Vec::new(),
            is_overflow: self.is_overflow,
        }
    }
}

fn table() -> Vec<Row> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/reports");
    let paths = pixelfuzz_store::files_in(&folder).unwrap();
    let read = |path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    paths.into_iter().map(read).collect()
}

/// The bugs of a row's run, had it printed `output`.
fn classify(row: &Row, output: String) -> Vec<Bug> {
    let mut description = Description::of(row.own[0].clone(), Clock::Real);
    description.libraries = row.own[1..].to_vec();
    let (mut classifier, mut messages) = (Classifier::new(&description), Message::all_in(&output));
    for (message, stack) in messages.iter_mut().zip(&row.message_stacks) {
        message.stack = stack.clone().preload(&mut classifier);
    }
    let result = RunResult {
        stack: row.stack.clone().preload(&mut classifier),
        last_output: output.clone(),
        output,
        messages,
        ..RunResult::of(row.outcome)
    };
    classifier.classify(&result)
}

#[test]
fn each_real_report_gets_its_title_and_its_key() {
    let mut ids = Vec::new();
    for row in table() {
        let found: Vec<_> = (classify(&row, row.output.join("\n")).iter())
            .map(|bug| (bug.to_string(), bug.signature(), bug.id()))
            .collect();
        let (source, expected) = (row.source, (row.title, row.signature, row.id.clone()));
        assert_eq!(found, [expected], "{source}");
        assert!(!ids.contains(&row.id), "{source} is taken for another");
        ids.push(row.id);
    }
    assert!(ids.len() >= 20, "the table is incomplete");
}

#[test]
fn a_report_that_is_cut_off_anywhere_loses_no_crash() {
    for row in table() {
        let output = row.output.join("\n");
        let ends = (0..output.len()).step_by(output.len() / 100 + 1);
        for end in ends.map(|end| output.floor_char_boundary(end)) {
            let bugs = classify(&row, format!("{}é", &output[..end]));
            let is_lost = bugs.is_empty() && row.outcome.is_crash_or_hang();
            assert!(!is_lost, "{}", row.source);
        }
    }
}
