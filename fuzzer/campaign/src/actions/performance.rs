//! Performing one input: its known actions, its new ones, and then a walk.

use std::time::{Duration, Instant};

use pixelfuzz_harness::case::{Action, Place};
use pixelfuzz_harness::screen::{Kind, Screen};
use pixelfuzz_harness::{Device, Outcome, Result, Run, limits};

use super::checkpoints::Reached;
use super::trace::{self, Moment, Trace};
use super::{Input, Note, Role};
use crate::invariants::{Invariant, first_broken};
use pixelfuzz_explore::checkpoints::Checkpoints;
use pixelfuzz_explore::heuristics::{Heuristic, Heuristics};
use pixelfuzz_explore::{Cause, Position, ScreenId, StateAbstraction, Walker, continues, touch};
use pixelfuzz_store::digest;
use pixelfuzz_store::folder::Current;

/// A walk ends early once it has cost this much, or has made its case this long.
const DEAREST_WALK: u32 = 1000;
const LONGEST_CASE: usize = 256;

/// What lasts from run to run.
pub struct Performer {
    pub heuristics: Heuristics,
    pub atlas: StateAbstraction,
    pub walker: Walker,
    pub checkpoints: Checkpoints,
    pub current: Current,
    pub limit: Option<TimeLimit>,
    pub invariants: Vec<Invariant>,
    /// Where the features of screens begin in the map.
    pub first_screen_feature: u32,
}

/// What `-t` leaves for a run's actions. A mutant that was merely too long would pass for a hang.
pub struct TimeLimit {
    pub milliseconds: u64,
    /// The real time that passes after each.
    pub pause: u64,
}

impl TimeLimit {
    /// Costs are guesses, and the run that confirms a finding paints every frame.
    const MARGIN: u64 = 5;

    fn is_near(&self, notes: impl Iterator<Item = Note>) -> bool {
        let costs = notes.map(|note| note.cost).chain([trace::SETTLING_COST]);
        costs
            .map(|cost| Self::MARGIN * u64::from(cost) + 2 * self.pause)
            .sum::<u64>()
            > self.milliseconds
    }
}

/// A run that is going on.
struct Live<'a> {
    run: Box<dyn Run + 'a>,
    input: &'a Input,
    goes_on: bool,
    screen: Screen,
    id: Option<ScreenId>,
    moments: Vec<Moment>,
}

impl Performer {
    pub fn perform(&mut self, device: &mut dyn Device, input: &Input) -> Result<Trace> {
        self.current.begin(&input.case)?;
        let (known, new) = input.case.actions.split_at(input.notes.len());
        let Reached {
            run,
            goes_on,
            skipped,
        } = super::checkpoints::reach(&mut self.checkpoints, device, input)?;
        let mut live = Live {
            run,
            input,
            goes_on,
            screen: Screen::default(),
            id: None,
            moments: Vec::new(),
        };
        let opening = (known.is_empty() && input.case.document.is_some())
            .then(|| live.run.opening())
            .transpose()?;
        live.goes_on &= opening.as_ref().is_none_or(|opening| opening.goes_on);
        self.look(&mut live)?;
        // What the known actions have led to must not count against the next.
        live.run.has_left_app();
        let first_screen = live.id;
        self.act(&mut live, new, None, input.walk == 0)?;
        self.walk(&mut live)?;

        let settling = match input.role {
            Role::Guess => None,
            Role::Mutant | Role::Seed | Role::Import => Some(live.run.settle()?.coverage),
        };
        let broken = if settling.is_some() {
            first_broken(&mut *live.run, &self.invariants)?
        } else {
            None
        };
        let report = live.run.finish()?;
        let culprit =
            self.learn_from_end(&live.moments, first_screen, report.outcome, !live.goes_on);
        Ok(Trace {
            start: input.with_actions(known[..known.len().min(report.actions)].to_vec()),
            skipped,
            start_cost: input.notes[skipped..].iter().map(|note| note.cost).sum(),
            opening: opening.map(|opening| opening.coverage),
            first_screen,
            moments: live.moments,
            settling,
            was_cut_short: !live.goes_on,
            culprit,
            broken,
            report,
        })
    }

    /// Notes which action has quit or met a bug, and which have not. Returns the moment of a bug.
    fn learn_from_end(
        &mut self,
        moments: &[Moment],
        first_screen: Option<ScreenId>,
        outcome: Outcome,
        was_cut_short: bool,
    ) -> Option<usize> {
        let end = match outcome {
            // A deadlock shows only when the run is over. It began with the last code that ran.
            Outcome::Deadlock => moments
                .iter()
                .rposition(|moment| moment.ran_code(self.first_screen_feature)),
            _ => moments.len().checked_sub(1).filter(|_| was_cut_short),
        };
        let (memory, mut screen) = (&mut self.walker.memory, first_screen);
        for (index, moment) in moments
            .iter()
            .enumerate()
            .take(end.map_or(usize::MAX, |last| last + 1))
        {
            let is_end = end == Some(index);
            if is_end && matches!(outcome, Outcome::Exit(_)) {
                memory.note_quit(screen, &moment.action);
            }
            memory.note_ending(screen, &moment.action, is_end && outcome.is_crash_or_hang());
            screen = moment.note.screen;
        }
        end.filter(|_| outcome.is_crash_or_hang())
    }

    fn may_go_on(&self, live: &Live) -> bool {
        let notes = live.moments.iter().map(|moment| moment.note);
        let notes = live.input.notes.iter().copied().chain(notes);
        let limit = self
            .limit
            .as_ref()
            .filter(|_| live.input.is_ours() && !live.moments.is_empty());
        live.goes_on && !limit.is_some_and(|limit| limit.is_near(notes))
    }

    fn walk(&mut self, live: &mut Live) -> Result<()> {
        let (input, scripted) = (live.input, live.moments.len());
        let mut start = (scripted == 0).then(|| digest(&input.case.actions));
        for left in (0..input.walk).rev() {
            let cost: u32 = live.moments[scripted..]
                .iter()
                .map(|moment| moment.note.cost)
                .sum();
            if !self.may_go_on(live)
                || cost > DEAREST_WALK
                || input.notes.len() + live.moments.len() >= LONGEST_CASE
            {
                break;
            }
            let (actions, cause) = self.walker.next(
                &live.screen,
                Position {
                    screen: live.id,
                    start: start.take(),
                },
            );
            for action in &actions {
                self.current.add(format!("{action}\n").as_bytes())?;
            }
            self.act(live, &actions, Some(&cause), left == 0)?;
        }
        Ok(())
    }

    /// Performs actions, but for those that name a widget which a mutation has taken away. What is
    /// known to quit or to crash is tried again only if it `ends_run` anyway.
    fn act(
        &mut self,
        live: &mut Live,
        actions: &[Action],
        cause: Option<&Cause>,
        ends_run: bool,
    ) -> Result<()> {
        let adapts = self.walker.is_on_phone && (cause.is_some() || live.input.is_ours());
        let adapted: Option<Vec<_>> =
            adapts.then(|| actions.iter().filter_map(touch::adapted).collect());
        let actions = adapted.as_deref().unwrap_or(actions);
        for (index, action) in actions.iter().enumerate() {
            let tamed = adapts.then(|| self.walker.caution.tame(live.id, action.clone()));
            let (action, next) = (tamed.as_ref().unwrap_or(action), actions.get(index + 1));
            let is_lost = self.heuristics.look() && action.parts().iter().any(|part| {
                matches!(part.place(), Some(Place::Widget(name)) if live.screen.find(name).is_none())
            });
            let may_quit = live.input.role.is_given() || (ends_run && next.is_none());
            // A mutant that is past a limit could not be read back. Two more actions may end it.
            let is_too_much = live.input.notes.len() + live.moments.len() + 2 >= limits::ACTIONS
                || matches!(action, Action::Type(text) if text.chars().count() > limits::CHARACTERS);
            if self.may_go_on(live)
                && !is_too_much
                && !is_lost
                && (may_quit || !self.walker.memory.ends_run(live.id, action))
            {
                let ends_move = !next.is_some_and(|next| continues(action, next));
                self.step(live, action, cause, ends_move)?;
            }
        }
        Ok(())
    }

    /// The screen is read only when a move ends.
    fn step(
        &mut self,
        live: &mut Live,
        action: &Action,
        cause: Option<&Cause>,
        ends_move: bool,
    ) -> Result<()> {
        let (began, screen) = (Instant::now(), live.id);
        let step = live.run.step(action)?;
        // On a phone every action is slow, and a new run slower still.
        let measured = if self.walker.is_on_phone {
            Duration::ZERO
        } else {
            began.elapsed()
        };
        live.goes_on = step.goes_on;
        let before = if ends_move {
            Some(self.look(live)?)
        } else {
            None
        };
        if !step.was_performed {
            return Ok(());
        }
        if self.walker.is_on_phone {
            let has_stayed = !live.run.has_left_app() && live.goes_on;
            self.walker.caution.note(screen, action, has_stayed);
        }

        let before = before.as_ref().unwrap_or(&live.screen);
        let note = Note {
            screen: live.id,
            begins_move: !live
                .moments
                .last()
                .is_some_and(|last| continues(&last.action, action)),
            had_effect: !self.heuristics.look() || trace::differ(before, &live.screen),
            cost: trace::cost(action, before, &live.screen, measured),
        };
        let mut features = step.coverage;
        if let Some(id) = live.id.filter(|_| self.heuristics.has(Heuristic::Screens)) {
            let of_screen = self.atlas.features(&live.screen, id).into_iter();
            features.0.extend(
                of_screen.map(|feature| (self.first_screen_feature + u32::from(feature), 1)),
            );
        }
        live.moments.push(Moment {
            action: action.clone(),
            note,
            features,
            comparisons: step.comparisons,
            cause: cause.cloned(),
        });
        Ok(())
    }

    /// Reads the screen, and returns the one before.
    fn look(&mut self, live: &mut Live) -> Result<Screen> {
        let screen = if self.heuristics.look() && live.goes_on {
            live.run.screen()?
        } else {
            Screen::default()
        };
        let known = self.atlas.count();
        live.id = self.atlas.identify(&screen);
        if let Some(id) = live.id.filter(|_| self.atlas.count() > known) {
            let has_keys =
                self.heuristics.has(Heuristic::Widgets) && screen.windows[0].kind != Kind::Popup;
            let shortcuts = if has_keys {
                live.run.shortcuts()?
            } else {
                Vec::new()
            };
            self.walker
                .meet(&screen, id, self.atlas.family_of(id), shortcuts);
        }
        Ok(std::mem::replace(&mut live.screen, screen))
    }
}
