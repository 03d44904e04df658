//! Infers how the checks of a run depend on its input, by changing one variable at a time.

use std::collections::{BTreeSet, HashMap};

use pixelfuzz_harness::{Check, Focus, Notation, Observation, Order, Result};
use pixelfuzz_models::ir::Operator;

use super::branch_history::{BranchHistory, Goal};
use super::checks::{self, Hit};
use super::model::{Branch, Dependence, Path, call, int};
use super::negate;
use super::symbolic_input::{Span, SymbolicInput};
use super::tracer::Tracer;
use super::variable::{Kind, Variable};

/// How many numbers and single bytes are varied: in typed text, and in a file, which runs faster.
const MAX_NUMBERS: [usize; 2] = [6, 16];
const MAX_BYTES: [usize; 2] = [12, 192];
/// This many bytes at the start of a file are varied even if they appear in no operand.
const HEADER: usize = 64;

/// Finds the numbers in an input: first those that the target has parsed, then any other digits.
fn numbers(input: &SymbolicInput, run: &[Observation]) -> Vec<Variable> {
    let read = run.iter().rev().filter_map(|one| match &one.check {
        Check::Reading { notation, text } => {
            Variable::number_at(input, &input.locate(text, one.actions)?, *notation)
        }
        _ => None,
    });
    let pieces = input.pieces.iter().enumerate().rev();
    let apparent = pieces.flat_map(|(piece, (_, bytes))| {
        let begins = |at: &usize| {
            let follows = |class: fn(&u8) -> bool| bytes[..*at].last().is_some_and(class);
            (bytes[*at] == b'-' && !follows(u8::is_ascii_alphanumeric))
                || (bytes[*at].is_ascii_digit() && !follows(u8::is_ascii_digit))
        };
        (0..bytes.len()).filter(begins).filter_map(move |start| {
            Variable::number_at(input, &Span::new(piece, start..bytes.len()), Notation::Real)
        })
    });
    let mut all: Vec<Variable> = Vec::new();
    for number in read.chain(apparent) {
        let Span { piece, range } = &number.span;
        let is_apart = |Variable { span, .. }: &Variable| {
            span.piece != *piece || span.range.end <= range.start || range.end <= span.range.start
        };
        if all.len() == MAX_NUMBERS[usize::from(!input.is_typed())] {
            break;
        } else if all.iter().all(is_apart) {
            all.push(number);
        }
    }
    all
}

/// Finds the single bytes that are worth a run, because they appear in a comparison with an open
/// goal.
fn bytes(input: &SymbolicInput, run: &[Observation], history: &BranchHistory) -> Vec<Variable> {
    let (is_typed, mut places) = (input.is_typed(), Vec::new());
    for one in run.iter().rev() {
        let Check::Integers { sides, bits, .. } = one.check else {
            continue;
        };
        let is_open = |side: &usize| {
            let outcome = checks::holds(&one.check) == Some(false);
            history.is_open(Goal::new(one, outcome, sides[1 - side]))
        };
        for side in (0..2).filter(is_open).map(|side| sides[side]) {
            let width = (1 + side.max(1).ilog2() as usize / 8)
                .next_power_of_two()
                .min(usize::from(bits / 8));
            let (little, big) = (side.to_le_bytes(), side.to_be_bytes());
            for (piece, (_, bytes)) in input.pieces.iter().enumerate() {
                let found = bytes.windows(width).position(|part| {
                    part == &little[..width] || (!is_typed && part == &big[8 - width..])
                });
                // A zero that is compared with a character may be the end of a C string.
                let is_end =
                    side == 0 && is_typed && sides.iter().any(|other| (0x20..0x7f).contains(other));
                let offsets = found.into_iter().flat_map(|start| start..start + width);
                places.extend(offsets.map(|at| (piece, at)));
                places.extend(is_end.then_some((piece, bytes.len())));
            }
        }
    }
    let file = input.pieces.iter().filter(|_| !is_typed);
    let header = file.flat_map(|(_, bytes)| (0..bytes.len().min(HEADER)).map(|at| (0, at)));
    let mut seen = BTreeSet::new();
    let places = header
        .chain(places)
        .filter(|place| seen.insert(*place))
        .take(MAX_BYTES[usize::from(!is_typed)]);
    let byte = |(piece, at)| Variable::new(input, Span::new(piece, at..at + 1), Kind::LittleEndian);
    places.filter_map(byte).collect()
}

struct Experiment<'a> {
    tracer: &'a mut dyn Tracer,
    input: &'a SymbolicInput,
    run: &'a [Observation],
    focus: Focus,
    /// The samples for each numeric comparison of the original run.
    dependences: HashMap<Hit, Vec<Dependence>>,
}

impl Experiment<'_> {
    /// Runs an input in which `steps` was added to a variable, and samples each comparison that
    /// `counts` accepts. Returns whether the run reached all the original comparisons.
    fn sample(
        &mut self,
        changed: &SymbolicInput,
        variable: &Variable,
        steps: i64,
        counts: impl Fn(&[Dependence]) -> bool,
    ) -> Result<bool> {
        let run = self.tracer.watch(changed, &self.focus)?.unwrap_or_default();
        let mut met = 0;
        for (hit, check) in checks::hits(&run) {
            let Some(dependences) = self.dependences.get_mut(&hit) else {
                continue;
            };
            met += 1;
            match dependences.iter().position(|one| one.variable == *variable) {
                _ if !counts(dependences) => {}
                Some(index) => dependences[index].samples.push((steps, check.clone())),
                None => dependences.push(Dependence {
                    variable: variable.clone(),
                    samples: vec![(steps, check.clone())],
                }),
            }
        }
        Ok(met == self.dependences.len())
    }

    fn step(&mut self, variable: &Variable, steps: i64) -> Result<bool> {
        let number = variable.number().checked_add(steps);
        let changed = number.and_then(|number| variable.set(self.input, number));
        changed.map_or(Ok(false), |changed| {
            self.sample(&changed, variable, steps, |_| true)
        })
    }

    /// Adds 1, and subtracts 1 if that left the path. A larger step then reveals non-linearity.
    fn vary_number(&mut self, variable: &Variable) -> Result<()> {
        if !self.step(variable, 1)? {
            self.step(variable, -1)?;
        }
        let number = variable.number();
        self.step(variable, if number > 100 { -(number / 7 + 11) } else { 37 })
            .map(drop)
    }

    /// Changes a byte by 1, so that a digit, letter or printable character stays one if possible.
    fn vary_byte(&mut self, variable: &Variable) -> Result<()> {
        let steps = match u8::try_from(variable.number()) {
            Ok(0) if self.input.is_typed() => b'a'.into(),
            Ok(b'9' | b'z' | b'Z' | b'~' | 0x7f | 0xff) => -1,
            _ => 1,
        };
        self.step(variable, steps).map(drop)
    }

    fn path(&self) -> Path {
        let hits = self.run.iter().zip(checks::hits(self.run));
        let branches = hits.filter_map(|(one, (hit, _))| match self.dependences.get(&hit) {
            Some(dependences) => Branch::of_numbers(one, hit, dependences),
            None => Branch::of_texts(one, hit, self.input),
        });
        Path {
            input: self.input.clone(),
            branches: branches.collect(),
        }
    }

    /// Samples the checks behind an equation of several variables. A run reaches them only if a
    /// change of one variable is compensated by the others.
    fn vary_together(&mut self) -> Result<()> {
        let path = self.path();
        let is_equation = |branch: &Branch| match branch.observation.check {
            Check::Integers { order, sides, .. } => {
                order == Order::Equal && sides[0] == sides[1] && branch.variables.len() > 1
            }
            _ => false,
        };
        let Some(index) = path.branches.iter().rposition(is_equation) else {
            return Ok(());
        };
        let others = &path.branches[index].variables;
        let first = &others[0];
        // The other variables may be able to compensate only for every second or third value.
        let changed = (1..=8).find_map(|steps| {
            let value = int(first.number().checked_add(steps)?);
            let target = call(Operator::Equal, first.term(), value)?;
            let mut inputs = negate::solve(&path, index + 1, target, std::slice::from_ref(first));
            Some((inputs.pop()?, steps))
        });
        let is_unmet = |all: &[Dependence]| all.iter().all(|one| !others.contains(&one.variable));
        changed.map_or(Ok(()), |(changed, steps)| {
            self.sample(&changed, first, steps, is_unmet).map(drop)
        })
    }
}

/// Returns the branches among `run`, which are the checks that the unchanged input has caused.
pub fn infer(
    tracer: &mut dyn Tracer,
    input: &SymbolicInput,
    run: &[Observation],
    history: &BranchHistory,
) -> Result<Path> {
    let compared = checks::hits(run)
        .filter(|(_, check)| checks::sides(check).is_some() && !checks::has_address(check));
    let dependences: HashMap<_, _> = compared.map(|(hit, _)| (hit, Vec::new())).collect();
    let sites: BTreeSet<_> = dependences.keys().map(|hit| hit.0).collect();
    let mut experiment = Experiment {
        tracer,
        input,
        run,
        focus: Focus::Only(sites.into_iter().collect()),
        dependences,
    };
    if !experiment.dependences.is_empty() {
        for number in numbers(input, run) {
            experiment.vary_number(&number)?;
        }
        for byte in bytes(input, run, history) {
            experiment.vary_byte(&byte)?;
        }
        for (piece, (_, bytes)) in input.pieces.iter().enumerate() {
            let whole = Span::new(piece, 0..bytes.len());
            if let Some(length) = Variable::new(input, whole, Kind::Length) {
                experiment.step(&length, 1)?;
            }
        }
        experiment.vary_together()?;
    }
    Ok(experiment.path())
}
