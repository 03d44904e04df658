//! Finding out how the checks of a run depend on its material, by varying that.

use std::collections::{BTreeSet, HashMap};

use pixelfuzz_harness::{Check, Focus, Notation, Observation, Order, Result};
use pixelfuzz_models::ir::{Datum, Inputs, Operator, Term};

use super::branch_history::{BranchHistory, Goal};
use super::checks::{self, Hit};
use super::model::{Branch, Condition, Motion};
use super::symbolic_input::{Span, SymbolicInput};
use super::variable::{Kind, Variable};
use super::{Tracer, negate, texts};

/// How many numbers and single bytes are varied: of typed texts, and of a file, whose runs are quick.
const MOST_NUMBERS: [usize; 2] = [6, 16];
const MOST_BYTES: [usize; 2] = [12, 192];
/// A file's first bytes are varied even if no operand has them in it.
const HEADER: usize = 64;

/// The checks of a run that depend on its material, in order.
pub struct Path {
    pub material: SymbolicInput,
    pub branches: Vec<Branch>,
}

/// The numbers in some material. What the target has read as one goes before what only looks like one.
fn numbers(material: &SymbolicInput, run: &[Observation]) -> Vec<Variable> {
    let read = run.iter().rev().filter_map(|one| match &one.check {
        Check::Reading { notation, text } => {
            Variable::number_at(material, &material.locate(text, one.actions)?, *notation)
        }
        _ => None,
    });
    let pieces = material.pieces.iter().enumerate().rev();
    let apparent = pieces.flat_map(|(piece, (_, bytes))| {
        let begins = |at: &usize| {
            let is_sign =
                bytes[*at] == b'-' && !bytes[..*at].last().is_some_and(u8::is_ascii_alphanumeric);
            is_sign
                || (bytes[*at].is_ascii_digit()
                    && !bytes[..*at].last().is_some_and(u8::is_ascii_digit))
        };
        (0..bytes.len()).filter(begins).filter_map(move |start| {
            Variable::number_at(
                material,
                &Span {
                    piece,
                    range: start..bytes.len(),
                },
                Notation::Real,
            )
        })
    });
    let mut all: Vec<Variable> = Vec::new();
    for number in read.chain(apparent) {
        let Span { piece, range } = &number.span;
        if all.len() == MOST_NUMBERS[usize::from(!material.is_typed())] {
            break;
        } else if all.iter().all(|other| {
            other.span.piece != *piece
                || other.span.range.end <= range.start
                || range.end <= other.span.range.start
        }) {
            all.push(number);
        }
    }
    all
}

/// The single bytes that are worth a run: those that an open comparison seems to have in it.
fn bytes(material: &SymbolicInput, run: &[Observation], ledger: &BranchHistory) -> Vec<Variable> {
    let (is_typed, mut places) = (material.is_typed(), Vec::new());
    for one in run.iter().rev() {
        let Check::Integers { sides, bits, .. } = one.check else {
            continue;
        };
        let is_open = |side: &usize| {
            ledger.is_open(Goal::new(
                one,
                checks::holds(&one.check) == Some(false),
                sides[1 - side],
            ))
        };
        for side in (0..2).filter(is_open).map(|side| sides[side]) {
            let width = (1 + side.max(1).ilog2() as usize / 8)
                .next_power_of_two()
                .min(usize::from(bits / 8));
            let (little, big) = (side.to_le_bytes(), side.to_be_bytes());
            for (piece, (_, bytes)) in material.pieces.iter().enumerate() {
                let found = bytes.windows(width).position(|part| {
                    part == &little[..width] || (!is_typed && part == &big[8 - width..])
                });
                // Past the last character is the zero that ends a C string.
                let is_end =
                    side == 0 && is_typed && sides.iter().any(|other| (0x20..0x7f).contains(other));
                places.extend(
                    found
                        .into_iter()
                        .flat_map(|start| start..start + width)
                        .chain(is_end.then_some(bytes.len()))
                        .map(|at| (piece, at)),
                );
            }
        }
    }
    let header = material
        .pieces
        .iter()
        .filter(|_| !is_typed)
        .flat_map(|(_, bytes)| (0..bytes.len().min(HEADER)).map(|at| (0, at)));
    let mut seen = BTreeSet::new();
    let places = header
        .chain(places)
        .filter(|place| seen.insert(*place))
        .take(MOST_BYTES[usize::from(!is_typed)]);
    places
        .filter_map(|(piece, at)| {
            Variable::new(
                material,
                Span {
                    piece,
                    range: at..at + 1,
                },
                Kind::LittleEndian,
            )
        })
        .collect()
}

struct Experiment<'a> {
    subject: &'a mut dyn Tracer,
    material: &'a SymbolicInput,
    run: &'a [Observation],
    focus: Focus,
    /// The comparisons of numbers in the run, and how they have moved.
    motions: HashMap<Hit, Vec<Motion>>,
}

impl Experiment<'_> {
    /// Runs material in which a variable is larger by so many steps, and takes a sample of each
    /// comparison that `counts`. Tells whether it has met them all.
    fn sample(
        &mut self,
        changed: &SymbolicInput,
        variable: &Variable,
        steps: i64,
        counts: impl Fn(&[Motion]) -> bool,
    ) -> Result<bool> {
        let (run, mut met) = (
            self.subject
                .watch(changed, &self.focus)?
                .unwrap_or_default(),
            0,
        );
        for (hit, check) in checks::hits(&run) {
            let Some(motions) = self.motions.get_mut(&hit) else {
                continue;
            };
            met += 1;
            match motions
                .iter()
                .position(|motion| motion.variable == *variable)
            {
                _ if !counts(motions) => {}
                Some(index) => motions[index].samples.push((steps, check.clone())),
                None => motions.push(Motion {
                    variable: variable.clone(),
                    samples: vec![(steps, check.clone())],
                }),
            }
        }
        Ok(met == self.motions.len())
    }

    fn step(&mut self, variable: &Variable, steps: i64) -> Result<bool> {
        let changed = variable
            .number()
            .checked_add(steps)
            .and_then(|number| variable.set(self.material, number));
        changed.map_or(Ok(false), |changed| {
            self.sample(&changed, variable, steps, |_| true)
        })
    }

    /// A step to one side may leave a range. A long one shows what is not linear.
    fn vary_number(&mut self, variable: &Variable) -> Result<()> {
        if !self.step(variable, 1)? {
            self.step(variable, -1)?;
        }
        let number = variable.number();
        self.step(variable, if number > 100 { -(number / 7 + 11) } else { 37 })
            .map(drop)
    }

    /// A byte keeps its class if it can: a digit, a letter, or no control character.
    fn vary_byte(&mut self, variable: &Variable) -> Result<()> {
        let steps = match u8::try_from(variable.number()) {
            Ok(0) if self.material.is_typed() => b'a'.into(),
            Ok(b'9' | b'z' | b'Z' | b'~' | 0x7f | 0xff) => -1,
            _ => 1,
        };
        self.step(variable, steps).map(drop)
    }

    fn path(&self) -> Path {
        let branch = |(observation, (hit, _)): (&Observation, (Hit, _))| {
            if let Some(motions) = self.motions.get(&hit) {
                return Branch::of_numbers(observation, hit, motions);
            }
            let texts::Traced {
                variable,
                condition,
                other,
                substitute,
            } = texts::trace(observation, self.material)?;
            let truth = condition
                .evaluate(&Inputs::from([(variable.name(), variable.value.clone())]))?
                == Datum::Bool(true);
            let condition = if truth {
                Condition::Term(condition, None)
            } else {
                Condition::Term(condition.negated(), substitute)
            };
            let is_no_branch = truth && matches!(observation.check, Check::Reading { .. });
            (!is_no_branch).then(|| Branch {
                observation: observation.clone(),
                hit,
                condition,
                variables: vec![variable],
                goal: Goal::new(observation, !truth, other),
            })
        };
        Path {
            material: self.material.clone(),
            branches: self
                .run
                .iter()
                .zip(checks::hits(self.run))
                .filter_map(branch)
                .collect(),
        }
    }

    /// What comes after an equation of two numbers is met only if the one makes up for the other.
    fn vary_together(&mut self) -> Result<()> {
        let path = self.path();
        let is_equation = |branch: &Branch| {
            matches!(branch.observation.check, Check::Integers { order: Order::Equal, sides: [one, other], .. } if one == other)
                && branch.variables.len() > 1
        };
        let Some(index) = path.branches.iter().rposition(is_equation) else {
            return Ok(());
        };
        let (leader, others) = (
            &path.branches[index].variables[0],
            &path.branches[index].variables,
        );
        // The other may have only every second or third value that it needs.
        let changed = (1..=8).find_map(|steps| {
            let wish = Term::call(
                Operator::Equal,
                vec![
                    leader.term(),
                    Term::literal(Datum::Int(leader.number().checked_add(steps)?)),
                ],
            )?;
            Some((
                negate::solve(&path, index + 1, wish, std::slice::from_ref(leader)).pop()?,
                steps,
            ))
        });
        let is_unmet = |motions: &[Motion]| {
            motions
                .iter()
                .all(|motion| !others.contains(&motion.variable))
        };
        changed.map_or(Ok(()), |(changed, steps)| {
            self.sample(&changed, leader, steps, is_unmet).map(drop)
        })
    }
}

/// `run` is what the material itself has made the subject check.
pub fn infer(
    subject: &mut dyn Tracer,
    material: &SymbolicInput,
    run: &[Observation],
    ledger: &BranchHistory,
) -> Result<Path> {
    let compared = checks::hits(run)
        .filter(|(_, check)| checks::sides(check).is_some() && !checks::has_address(check));
    let motions: HashMap<_, _> = compared.map(|(hit, _)| (hit, Vec::new())).collect();
    let sites: BTreeSet<_> = motions.keys().map(|hit| hit.0).collect();
    let mut experiment = Experiment {
        subject,
        material,
        run,
        focus: Focus::Only(sites.into_iter().collect()),
        motions,
    };
    if !experiment.motions.is_empty() {
        for number in numbers(material, run) {
            experiment.vary_number(&number)?;
        }
        for byte in bytes(material, run, ledger) {
            experiment.vary_byte(&byte)?;
        }
        for (piece, (_, bytes)) in material.pieces.iter().enumerate() {
            if let Some(length) = Variable::new(
                material,
                Span {
                    piece,
                    range: 0..bytes.len(),
                },
                Kind::Length,
            ) {
                experiment.step(&length, 1)?;
            }
        }
        experiment.vary_together()?;
    }
    Ok(experiment.path())
}
