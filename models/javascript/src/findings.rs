//! Choosing which arrivals to show. Many paths bring much the same text to one sink.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use pixelfuzz_models::ir::{Datum, Inputs, Term};

use crate::machine::{Arrival, Path, Shared};
use crate::report::{Finding, Gap, Reason};
use crate::syntax::tree::{Script, Site};
use crate::value::{Map, Value};
use crate::witness::{Verdict, Verifier, Witness};

/// For one sink and one text: how many paths are shown, and how many are given to the solver.
const MOST_SHOWN: usize = 8;
const MOST_TRIED: usize = 24;
/// A search that fails takes longest, and matters little once one path has an input.
const MOST_FAILED: usize = 4;
/// For the whole script: how many different texts are kept, and how many bytes of them.
const MOST_GROUPS: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;

/// The paths that bring texts with the same constant pieces to one sink.
#[derive(Default)]
struct Group {
    confirmed: Vec<Finding>,
    /// It is shown only if none is confirmed.
    unconfirmed: Option<Finding>,
    /// Those that have been confirmed, with their texts.
    paths: Vec<(Path, Value)>,
    possible: usize,
    tried: usize,
    failed: usize,
}

#[derive(Default)]
pub struct Findings {
    groups: Map<(Site, String, BTreeSet<String>, bool), Group>,
    /// A path that forks after a sink comes by it again.
    seen: HashSet<u64>,
    bytes: usize,
}

fn identity(arrival: &Arrival, text: &Term) -> u64 {
    let mut hasher = DefaultHasher::new();
    (
        arrival.site,
        &arrival.sink,
        text,
        &arrival.path.constraints,
        arrival.path.answers.as_slice(),
    )
        .hash(&mut hasher);
    hasher.finish()
}

fn finding(arrival: &Arrival, witness: Option<Witness>) -> Finding {
    let (path, mut assumptions) = (&arrival.path, Vec::from_iter(arrival.path.entry.clone()));
    let (mut inputs, text) = witness
        .map(|witness| (witness.inputs, witness.text))
        .unzip();
    for (question, answer) in &path.answers {
        match (
            question.strip_suffix(" is truthy"),
            answer,
            question.rsplit_once(" is "),
        ) {
            (Some(name), ..) => match &mut inputs {
                // Once it has a type, a constraint says so.
                _ if path.seeds.contains_key(name) => {}
                Some(inputs) => drop(inputs.insert(name.into(), Datum::Bool(*answer))),
                None => assumptions.push(format!(
                    "{name} is {}",
                    if *answer { "truthy" } else { "falsy" }
                )),
            },
            (_, true, Some((subject, _))) if path.seeds.contains_key(subject) => {}
            (_, true, _) => assumptions.push(question.clone()),
            (_, false, Some((subject, rest))) if subject.matches('"').count() % 2 == 0 => {
                assumptions.push(format!("{subject} is not {rest}"));
            }
            _ => assumptions.push(format!("not: {question}")),
        }
    }
    let (formula, constant) = match &arrival.text {
        Value::Symbolic(term, _) => (Some(term.to_string()), None),
        Value::Text(text) => (None, Some(text.to_string())),
        _ => (None, None),
    };
    Finding {
        sink: arrival.sink.clone(),
        category: arrival.category,
        line: arrival.site.line,
        assumptions,
        constraints: path.constraints.iter().map(ToString::to_string).collect(),
        formula,
        inputs,
        text: text.or(constant),
        is_injection: false,
        similar: 0,
    }
}

impl Group {
    /// Whether a path that is shown brings the same text here, and this one only adds conditions to it.
    fn has_weaker(&self, arrival: &Arrival) -> bool {
        let is_weaker = |(old, text): &(Path, Value)| {
            let is_given =
                |(question, answer)| arrival.path.answers.get::<String>(question) == Some(answer);
            *text == arrival.text
                && old.answers.iter().all(is_given)
                && old
                    .constraints
                    .iter()
                    .all(|one| arrival.path.constraints.contains(one))
        };
        self.paths.iter().any(is_weaker)
    }

    fn has_injection(&self) -> bool {
        self.confirmed.iter().any(|one| one.is_injection)
    }

    /// Keeps a path, unless an earlier one has its very inputs.
    fn show(&mut self, new: Finding) {
        let covers = |old: &Finding| {
            old.inputs == new.inputs && old.assumptions == new.assumptions && old.text == new.text
        };
        if !self.confirmed.iter().any(covers) {
            self.confirmed.push(new);
        }
    }

    fn confirm(&mut self, verifier: &mut Verifier, plain: Witness) {
        let arrival = verifier.arrival;
        self.paths
            .push((arrival.path.clone(), arrival.text.clone()));
        let injected = |witness| Finding {
            is_injection: true,
            ..finding(arrival, Some(witness))
        };
        if let Some(witness) = verifier.injection(&plain.inputs) {
            return self.show(injected(witness));
        }
        let inputs = plain.inputs.clone();
        self.show(finding(arrival, Some(plain)));
        if let Some(witness) = (!self.has_injection() && self.tried <= MOST_SHOWN)
            .then(|| verifier.appended(&inputs))
            .flatten()
        {
            // It may have taken another path, whose constraints are not known.
            self.possible += 1;
            self.confirmed.push(Finding {
                constraints: Vec::new(),
                formula: None,
                ..injected(witness)
            });
        }
    }
}

impl Findings {
    pub fn add(&mut self, arrival: &Arrival, script: &Script, shared: &mut Shared) {
        let Some(text) = arrival
            .text
            .term()
            .filter(|text| self.seen.insert(identity(arrival, text)))
        else {
            return;
        };
        let constant = |piece: &Term| piece.datum().map(ToString::to_string);
        let pieces: BTreeSet<_> = text.pieces().into_iter().filter_map(constant).collect();
        let (size, is_symbolic) = (
            pieces.iter().map(String::len).sum::<usize>(),
            arrival.text.is_symbolic(),
        );
        let key = (arrival.site, arrival.sink.clone(), pieces, is_symbolic);
        if !self.groups.contains_key(&key)
            && (self.groups.len() == MOST_GROUPS || self.bytes > MOST_BYTES)
        {
            let message = "more texts come to sinks than can be shown".into();
            shared.gaps.insert(Gap {
                line: 0,
                reason: Reason::Bound,
                message,
            });
            return;
        }
        let group = self.groups.entry(key).or_default();
        let is_full =
            group.confirmed.len() >= MOST_SHOWN && (!is_symbolic || group.has_injection());
        // That some call has thrown on the way is no news about a sink that is reached anyway.
        let is_detour = arrival.path.has_thrown && !group.confirmed.is_empty();
        if is_detour || group.has_weaker(arrival) {
            return;
        }
        group.possible += 1;
        if is_full
            || (group.failed >= MOST_FAILED && !group.confirmed.is_empty())
            || group.tried >= MOST_TRIED
            || (self.bytes > MOST_BYTES && group.tried > 0)
        {
            return;
        }
        group.tried += 1;
        self.bytes += 2 * size;
        // The sinks of the last path are still reported, with a little more time for their inputs.
        let (deadline, is_free) = (
            shared.deadline,
            arrival.path.constraints.is_empty() && !is_symbolic,
        );
        shared.deadline += shared.limits.time / 4;
        let is_late = Instant::now() > shared.deadline && !is_free;
        let mut verifier = Verifier {
            arrival,
            script,
            shared,
        };
        match if is_late {
            Verdict::Unconfirmed
        } else {
            verifier.any()
        } {
            Verdict::Confirmed(witness) => group.confirm(&mut verifier, witness),
            Verdict::Impossible => group.possible -= 1,
            // A probe may be valid where a plainer text is not, as when the script decodes it.
            Verdict::Unconfirmed => {
                let is_worth_a_try = !is_late && group.tried <= 2;
                if let Some(witness) = is_worth_a_try
                    .then(|| verifier.injection(&Inputs::new()))
                    .flatten()
                {
                    group.show(Finding {
                        is_injection: true,
                        ..finding(arrival, Some(witness))
                    });
                } else {
                    group.failed += 1;
                    group
                        .unconfirmed
                        .get_or_insert_with(|| finding(arrival, None));
                }
            }
        }
        shared.deadline = deadline;
    }

    /// Within each group, the injections come first. The paths without an input come last of all.
    pub fn into_list(self) -> Vec<Finding> {
        let shown = |group: Group| {
            let mut all = if group.confirmed.is_empty() {
                Vec::from_iter(group.unconfirmed)
            } else {
                group.confirmed
            };
            all.sort_by_key(|one| !one.is_injection);
            all.truncate(MOST_SHOWN);
            let similar = group.possible.saturating_sub(all.len());
            if let Some(last) = all.last_mut() {
                last.similar = similar;
            }
            all
        };
        let mut all: Vec<_> = self.groups.into_values().flat_map(shown).collect();
        all.sort_by_key(|one| one.inputs.is_none());
        all
    }
}
