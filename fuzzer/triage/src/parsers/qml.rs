//! The errors that QML's engine prints before it goes on: uncaught exceptions, and bindings that fail or loop.

use pixelfuzz_harness::{INSTALLED_QML, Topic, qml_error};
use pixelfuzz_store::stack_frame::file_name;

use super::interface::Report;
use crate::bug::{Bug, BugClass};
use crate::dedup::key::DedupKey;
use crate::dedup::stack::Call;
use crate::dedup::wording::truncated;
use crate::target::Target;

/// The engine words these itself, from the names in the source. Any other text may hold what was typed.
const OF_THE_ENGINE: [&str; 4] = ["TypeError", "ReferenceError", "QML ", "Unable to assign"];

/// The engine names no function, so the text takes its place in the signature.
pub fn parse(report: Report, _: &[Call], _: &mut Target) -> Option<Bug> {
    let (place, what) = qml_error(report.text(Topic::Qml)?)?;
    let (file, what) = (place.file?, truncated(what));
    let is_fixed = OF_THE_ENGINE.iter().any(|start| what.starts_with(start));
    // An object is printed with its address, and a property that is read by index with that.
    let length = what.find(if is_fixed { &['('][..] } else { &[':'] });
    let fixed = &what[..length.unwrap_or(what.len())];
    let call = Call {
        line: place.line,
        file: Some(file.clone()),
        module: file.clone(),
        ..Call::default()
    };
    Some(Bug {
        message: Some(what.into()),
        log_marker: fixed.into(),
        is_from_toolkit: INSTALLED_QML.iter().any(|part| file.contains(part)),
        dedup_key: DedupKey {
            topic: Some(fixed.replace(|one: char| one.is_ascii_digit(), "")),
            locations: vec![call.to_frame().place()],
            functions: vec![file_name(&file).into()],
        },
        ..Bug::new(BugClass::Logged, vec![call])
    })
}
