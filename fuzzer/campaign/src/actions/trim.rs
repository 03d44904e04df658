//! Making queue entries shorter.
//!
//! A walk finds something after dozens of moves that had nothing to do with it. Deleting them by
//! trial would take dozens of runs, so the trimmer guesses first. A guess that reaches what the entry
//! was kept for replaces it.

use std::collections::{BTreeMap, HashMap};

use super::Input;
use super::trace::Trace;
use pixelfuzz_explore::ScreenId;

/// Entries that have not been picked get this much of the other runs' cost, as a divisor.
const SHARE: u32 = 6;
const LONGEST_ENDING: usize = 16;
/// An entry of more moves than this is worth deleting from by trial, an eighth at a time.
const FEW_MOVES: usize = 4;
const PARTS: usize = 8;

/// The guesses, in the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    /// The cheapest known way to a screen, and then only this many last moves.
    Ending(usize),
    /// Without the moves that changed nothing.
    Idle,
    /// Without the part that begins at this move.
    Part(usize),
}

struct Goal {
    /// What the entry was kept for.
    features: Vec<usize>,
    next: Stage,
    /// What comes next instead if the last guess succeeds.
    on_success: Stage,
}

#[derive(Default)]
pub struct Trimmer {
    /// The cheapest known way to each screen.
    ways: HashMap<ScreenId, Input>,
    /// By the ids of the entries that may still be shortened.
    goals: BTreeMap<usize, Goal>,
    credit: i64,
}

impl Trimmer {
    /// Notes a way to a screen.
    pub fn offer(&mut self, way: &Input, screen: Option<ScreenId>) {
        if let Some(screen) = screen
            && self
                .ways
                .get(&screen)
                .is_none_or(|known| way.cost() < known.cost())
        {
            self.ways
                .insert(screen, way.with_actions(way.case.actions.clone()));
        }
    }

    pub fn way_to(&self, screen: ScreenId) -> Option<&Input> {
        self.ways.get(&screen)
    }

    pub fn add(&mut self, id: usize, features: Vec<usize>) {
        let (next, on_success) = (Stage::Ending(1), Stage::Idle);
        self.goals.insert(
            id,
            Goal {
                features,
                next,
                on_success,
            },
        );
    }

    /// Notes the cost of a run that was no guess.
    pub fn earn(&mut self, cost: u32) {
        if !self.goals.is_empty() {
            self.credit += i64::from(cost / SHARE);
        }
    }

    /// Whether an entry has not had its quick guesses yet.
    pub fn is_fresh(&self, id: usize) -> bool {
        self.goals
            .get(&id)
            .is_some_and(|goal| goal.next <= Stage::Idle)
    }

    /// An entry whose turn it is. The oldest comes first, as it may be the way to later ones.
    pub fn due(&self) -> Option<usize> {
        let goals = || self.goals.iter().take_while(|_| self.credit > 0);
        let fresh = goals().find(|(_, goal)| goal.next <= Stage::Idle);
        fresh.or(goals().next()).map(|(id, _)| *id)
    }

    /// The next case to try for an entry, unless that stage makes it no shorter.
    pub fn guess(&mut self, id: usize, entry: &Input) -> Option<Input> {
        let mut goal = self.goals.remove(&id)?;
        let length = entry.notes.len();
        let starts: Vec<_> = (0..length)
            .filter(|index| entry.notes[*index].begins_move)
            .collect();
        // The last move is what found something, whether or not that showed.
        let earlier = starts.len().checked_sub(1)?;
        let only = |is_kept: &dyn Fn(usize) -> bool| {
            let moves = (0..=earlier).filter(|number| *number == earlier || is_kept(*number));
            let parts = moves
                .map(|number| starts[number]..starts.get(number + 1).map_or(length, |next| *next));
            Some(
                entry.with_actions(
                    parts
                        .flat_map(|part| entry.case.actions[part].to_vec())
                        .collect(),
                ),
            )
        };
        let guess;
        (guess, goal.next, goal.on_success) = match goal.next {
            Stage::Ending(moves) => (
                starts
                    .len()
                    .checked_sub(moves)
                    .and_then(|first| self.shortcut(entry, starts[first])),
                if moves < LONGEST_ENDING {
                    Stage::Ending(2 * moves)
                } else {
                    Stage::Idle
                },
                Stage::Idle,
            ),
            Stage::Idle => (
                only(&|number| {
                    entry.notes[starts[number]..starts[number + 1]]
                        .iter()
                        .any(|note| note.had_effect)
                }),
                Stage::Part(0),
                Stage::Part(0),
            ),
            Stage::Part(first) if first < earlier && starts.len() > FEW_MOVES => {
                let part = first..first + earlier.div_ceil(PARTS);
                (
                    only(&|number| !part.contains(&number)),
                    Stage::Part(part.end),
                    Stage::Part(first),
                )
            }
            Stage::Part(_) => return None,
        };
        self.goals.insert(id, goal);
        guess.filter(|guess| guess.case.actions.len() < length)
    }

    /// The shorter entry, if the run of a guess has reached the goal.
    pub fn judge(&mut self, id: usize, trace: &Trace) -> Option<Input> {
        self.credit -= i64::from(trace.cost());
        let goal = self.goals.get_mut(&id)?;
        let (mut shorter, mut missing) = (trace.start.clone(), goal.features.clone());
        for moment in &trace.moments {
            shorter.push(moment.action.clone(), moment.note);
            let reached = || moment.features.0.iter().map(|(index, _)| *index as usize);
            missing.retain(|feature| !reached().any(|index| index == *feature));
        }
        if !missing.is_empty() || trace.report.outcome.is_crash_or_hang() {
            return None;
        }
        goal.next = goal.on_success;
        Some(shorter)
    }

    /// A case's actions from `start` on, after the cheapest way to the screen that they begin on.
    pub fn shortcut(&self, case: &Input, start: usize) -> Option<Input> {
        let mut way = match case.notes.get(start.checked_sub(1)?)?.screen {
            Some(screen) => self.ways.get(&screen)?.clone(),
            None => case.with_actions(Vec::new()),
        };
        if way.case.document != case.case.document {
            way = Input::new(case.case.with_actions(way.case.actions), way.role);
        }
        way.case
            .actions
            .extend_from_slice(&case.case.actions[start..]);
        Some(way)
    }
}
