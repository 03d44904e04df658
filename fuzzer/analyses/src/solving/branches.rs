//! Printing the constraints of a test case, as a program in the IR or as JSON.

use pixelfuzz_console::count;
use pixelfuzz_explore::concolic::{Branch, Condition, Kind, Variable};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Check, Description, Order, printable};
use pixelfuzz_models::ir::Datum;
use serde_json::json;

use super::program::datum_as_json;

/// Says where a variable is in the test case, as in `the number at offset 3 of action 2`.
fn origin(variable: &Variable) -> String {
    let range = &variable.span.range;
    let whole = variable
        .action
        .map_or("the input".into(), |index| format!("action {}", index + 1));
    let bytes = count(range.len(), "byte", "bytes");
    let what = match variable.kind {
        Kind::Length => return format!("the length of {whole}"),
        Kind::Decimal(0) => "the number".into(),
        Kind::Decimal(decimals) => format!("the number, times 1{},", "0".repeat(decimals)),
        Kind::Hexadecimal => "the hexadecimal number".into(),
        Kind::LittleEndian if range.len() == 1 => "the byte".into(),
        Kind::LittleEndian => format!("{bytes}, the lowest first,"),
        Kind::BigEndian => format!("{bytes}, the highest first,"),
        Kind::Text => format!("the text of {bytes}"),
    };
    format!("{what} at offset {} of {whole}", range.start)
}

/// Describes a branch whose condition the IR cannot express.
fn describe_nonlinear(branch: &Branch) -> String {
    let name = branch.variables[0].name();
    let compared = |order, [one, other]: [String; 2]| match order {
        Order::Equal => format!("{one} = {other}"),
        Order::Less => format!("{one} < {other}"),
        Order::AtMost => format!("{one} <= {other}"),
    };
    let question = match branch.observation.check {
        Check::Integers { order, sides, .. } => compared(order, sides.map(|side| side.to_string())),
        Check::Reals { order, sides } => compared(order, sides.map(|side| side.to_string())),
        _ => String::new(),
    };
    match branch.condition {
        Condition::Real(root) => format!(
            "it asks whether {question}, and the sides meet where {name} is written as {root}"
        ),
        _ => format!("it asks whether {question}, which moves with {name}, but not linearly"),
    }
}

/// Writes a program with one path for the test case, and one that leaves it at each constraint.
pub fn as_program(branches: &[Branch], case: &TestCase, description: &Description) -> String {
    let (mut lines, mut variables, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for variable in branches.iter().flat_map(|branch| &branch.variables) {
        if !variables.contains(&variable) {
            variables.push(variable);
            let (name, mut origin) = (variable.name(), origin(variable));
            if let Some(index) = variable.action {
                origin = format!("{origin}: {}", case.actions[index]);
            }
            lines.push(format!("; {name} = {} is {origin}", variable.value));
        }
    }
    for branch in branches {
        let place = description.name_of(branch.observation.site);
        match branch.term() {
            Some(term) => {
                lines.push(format!("(if {term}"));
                let end = Datum::Text(format!("the other way at {place}"));
                ends.push(format!("{end})"));
            }
            None => lines.push(format!("; At {place} {}.", describe_nonlinear(branch))),
        }
    }
    lines.push("\"the way of the case\"".into());
    lines.extend(ends.into_iter().rev());
    let all: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    all.join("\n")
}

/// Describes one constraint for `--json`.
pub fn as_json(branch: &Branch, description: &Description) -> serde_json::Value {
    let source = |variable: &Variable| {
        let range = &variable.span.range;
        json!({
            "name": variable.name(),
            "value": datum_as_json(&variable.value),
            "action": variable.action.map(|index| index + 1),
            "start": range.start,
            "end": range.end,
        })
    };
    json!({
        "place": description.name_of(branch.observation.site),
        "constraint": branch.term().map(ToString::to_string),
        "remark": branch.term().is_none().then(|| describe_nonlinear(branch)),
        "variables": branch.variables.iter().map(source).collect::<Vec<_>>(),
    })
}
