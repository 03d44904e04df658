//! The constraints that a test case meets in its target.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pixelfuzz_harness::case::{Action, TestCase, read_bytes};
use pixelfuzz_harness::{
    Check, Description, Device, Error, Focus, Observation, Order, Result, printable,
};
use pixelfuzz_models::ir::Datum;
use serde_json::json;

use super::Arguments;
use crate::Status;
use pixelfuzz_console as console;
use pixelfuzz_console::count;
use pixelfuzz_explore::concolic;
use pixelfuzz_explore::concolic::{
    Branch, BranchHistory, Condition, Kind, SymbolicInput, Tracer, Variable, finish_watched,
};
use pixelfuzz_launch::cases::TargetOptions;
use pixelfuzz_launch::target;
use pixelfuzz_store::manifest::Manifest;

/// The IR's forms nest no deeper than 256.
const MOST_CONSTRAINTS: usize = 200;
/// Roughly, for choosing a reset.
const RUNS: usize = 30;
/// What timers do within this many milliseconds after the last action counts too.
const LAST_WAIT: u32 = 1000;

/// Whether a file is to be run in a target.
pub fn is_case(file: &Path, options: &TargetOptions) -> bool {
    let is_script = |bytes: Vec<u8>| {
        String::from_utf8_lossy(&bytes).lines().any(|line| {
            line.trim_start_matches('\u{feff}')
                .starts_with("pixelfuzz ")
        })
    };
    let is_of_campaign = || {
        file.canonicalize()
            .is_ok_and(|path| Manifest::of_file(&path).is_ok_and(|record| record.is_some()))
    };
    !options.target.is_empty()
        || file.is_dir()
        || read_bytes(file).is_ok_and(is_script)
        || is_of_campaign()
}

struct Stand<'a> {
    device: &'a mut dyn Device,
    case: TestCase,
    runs: usize,
}

impl Tracer for Stand<'_> {
    fn watch(
        &mut self,
        material: &SymbolicInput,
        focus: &Focus,
    ) -> Result<Option<Vec<Observation>>> {
        let (case, first) = (
            material.put_into(&self.case),
            material.first_action().unwrap_or(0),
        );
        let mut run = self.device.start_for(&case)?;
        for action in &case.actions[..first] {
            run.step(action)?;
        }
        let report = finish_watched(run, &case.actions[first..], focus)?;
        if self.runs == 0 && report.outcome.is_script_error() {
            console::warning(format_args!(
                "the script ends early: {}",
                printable(&report.remarks.join("; "))
            ));
        }
        self.runs += 1;
        Ok(Some(report.observations))
    }
}

/// As in `the number at byte 3 of action 2`.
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

/// For a branch that has no term.
fn remark(branch: &Branch) -> String {
    let name = branch.variables[0].name();
    let compared = |order, one: String, other: String| {
        let sign = match order {
            Order::Equal => "=",
            Order::Less => "<",
            Order::AtMost => "<=",
        };
        format!("{one} {sign} {other}")
    };
    let question = match branch.observation.check {
        Check::Integers {
            order,
            sides: [one, other],
            ..
        } => compared(order, one.to_string(), other.to_string()),
        Check::Reals {
            order,
            sides: [one, other],
        } => compared(order, one.to_string(), other.to_string()),
        _ => String::new(),
    };
    match branch.condition {
        Condition::Real(root) => format!(
            "it asks whether {question}, and the sides meet where {name} is written as {root}"
        ),
        _ => format!("it asks whether {question}, which moves with {name}, but not linearly"),
    }
}

/// A program with one path for the case, and one that leaves it at each constraint.
fn as_program(branches: &[&Branch], case: &TestCase, description: &Description) -> String {
    let (mut lines, mut variables, mut ends) = (Vec::new(), Vec::new(), Vec::new());
    for variable in branches.iter().flat_map(|branch| &branch.variables) {
        if !variables.contains(&variable) {
            variables.push(variable);
            let action = variable
                .action
                .map(|index| format!(": {}", case.actions[index]))
                .unwrap_or_default();
            lines.push(format!(
                "; {} = {} is {}{action}",
                variable.name(),
                variable.value,
                origin(variable)
            ));
        }
    }
    for branch in branches {
        let place = description.name_of(branch.observation.site);
        match branch.term() {
            Some(term) => {
                lines.push(format!("(if {term}"));
                ends.push(format!(
                    "{})",
                    Datum::Text(format!("the other way at {place}"))
                ));
            }
            None => lines.push(format!("; At {place} {}.", remark(branch))),
        }
    }
    lines.push("\"the way of the case\"".into());
    let all: Vec<_> = lines
        .iter()
        .chain(ends.iter().rev())
        .map(|line| printable(line))
        .collect();
    all.join("\n")
}

fn as_json(branch: &Branch, description: &Description) -> serde_json::Value {
    let source = |variable: &Variable| {
        let range = &variable.span.range;
        json!({
            "name": variable.name(),
            "value": super::plain(&variable.value),
            "action": variable.action.map(|index| index + 1),
            "start": range.start,
            "end": range.end,
        })
    };
    json!({
        "place": description.name_of(branch.observation.site),
        "constraint": branch.term().map(ToString::to_string),
        "remark": branch.term().is_none().then(|| remark(branch)),
        "variables": branch.variables.iter().map(source).collect::<Vec<_>>(),
    })
}

pub fn run(arguments: &Arguments, stop: &Arc<AtomicBool>) -> Result<Status> {
    let (loaded, name) = (
        arguments.options.read(arguments.file.clone())?,
        arguments.file.display(),
    );
    let mut case = loaded.case.clone();
    let material = case.input().map_or_else(
        || SymbolicInput::typed_in(&case.actions, 0),
        |_| SymbolicInput::of_file(case.to_bytes()),
    );
    if material.pieces.is_empty() {
        return Err(Error::new(format!(
            "{name} types nothing, so nothing in it can be varied"
        ))
        .cure("Give a script with a `type` line, or add --file-mode for a program's input."));
    }
    case.actions
        .extend(material.is_typed().then_some(Action::Wait(LAST_WAIT)));
    let (mut device, reset_options) = arguments.options.open(&loaded, stop)?;
    let description = device.description().clone();
    if !description.capabilities.can_watch
        || description.capabilities.has_screen != material.is_typed()
    {
        return Err(
            Error::new("the comparisons of this target cannot be watched").cure(
                "That takes a dynamically linked x86-64 \
                 program, without -Q, a driver or --android.",
            ),
        );
    }
    target::choose_reset_for(RUNS, &mut *device, reset_options, stop)?;

    let mut stand = Stand {
        device: &mut *device,
        case,
        runs: 0,
    };
    let seen = stand
        .watch(&material, &Focus::AllBut(Vec::new()))?
        .unwrap_or_default();
    let path = concolic::infer(&mut stand, &material, &seen, &BranchHistory::default())?;
    let mut branches: Vec<&Branch> = Vec::new();
    // That a text is read as a number makes no branch.
    for branch in path
        .branches
        .iter()
        .filter(|branch| !matches!(branch.observation.check, Check::Reading { .. }))
    {
        let is_same = |other: &&Branch| {
            other.term() == branch.term()
                && (branch.term().is_some() || other.observation.site == branch.observation.site)
        };
        branches.extend((!branches.iter().any(is_same)).then_some(branch));
    }
    console::notice(format_args!(
        "{} among {}, in {}",
        count(branches.len(), "constraint", "constraints"),
        count(seen.len(), "comparison", "comparisons"),
        count(stand.runs, "run", "runs")
    ));
    if arguments.json {
        let lines = branches.iter().map(|branch| as_json(branch, &description));
        return lines
            .map(console::result)
            .find(|is_read| *is_read != Ok(true))
            .transpose()
            .map(|_| Status::Success);
    }
    if branches.len() > MOST_CONSTRAINTS {
        console::warning(format_args!(
            "only the last {MOST_CONSTRAINTS} are shown; --json has all"
        ));
    }
    let shown = &branches[branches.len().saturating_sub(MOST_CONSTRAINTS)..];
    console::result(as_program(shown, &stand.case, &description)).map(|_| Status::Success)
}
