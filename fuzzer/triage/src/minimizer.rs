//! Shortening a test case for as long as it passes a test, which is mostly that it shows a bug.
//!
//! The passes drop actions, join them, try the ones that `simplify` offers, replace pixels with the
//! names of widgets, and drop bytes of the document.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use pixelfuzz_harness::case::{Action, Button, Document, Place, TestCase};
use pixelfuzz_harness::{Device, Error, Result};
use pixelfuzz_models::reduce;
use pixelfuzz_store::digest;

use crate::simplify;
use crate::step_view::{StepView, view_steps};
use crate::timing::{self, PAUSE};

/// A document is cut into at most this many pieces, each of which costs about two runs. A run that
/// opens a window is slow, and one in file mode is quick.
const MOST_SLOW_PIECES: usize = 32;
const MOST_QUICK_PIECES: usize = 1024;

/// Tells whether a case still shows what it is about.
type Test<'a> = &'a mut dyn FnMut(&mut dyn Device, &TestCase) -> Result<bool>;

/// Is given the shortest case and the number of runs so far, and tells whether to go on.
pub type GoesOn<'a> = &'a mut dyn FnMut(&TestCase, usize) -> bool;

/// Shortens a case that passes `test`, in place, so that an error loses no progress. Returns false
/// if `goes_on` has ended the work early.
///
/// `rejected` collects the digests of the cases that fail the test. A later call with the same set
/// skips those, and so goes on where this one has stopped.
#[expect(clippy::implicit_hasher, reason = "the set is only a cache")]
pub fn minimize(
    device: &mut dyn Device,
    case: &mut TestCase,
    rejected: &mut HashSet<u64>,
    test: Test,
    goes_on: GoesOn,
) -> Result<bool> {
    let mut minimizer = Minimizer {
        device,
        test,
        goes_on,
        best: case,
        rejected,
        runs: 0,
        is_stopped: false,
    };
    match minimizer.run() {
        Err(_) if minimizer.is_stopped => Ok(false),
        result => result.map(|()| true),
    }
}

struct Minimizer<'a> {
    device: &'a mut dyn Device,
    test: Test<'a>,
    goes_on: GoesOn<'a>,
    best: &'a mut TestCase,
    rejected: &'a mut HashSet<u64>,
    runs: usize,
    is_stopped: bool,
}

impl Minimizer<'_> {
    /// A simpler action may make another needless, and a name may outlast a change of layout that a
    /// pixel does not. So all is tried again until nothing changes.
    fn run(&mut self) -> Result<()> {
        let mut earlier = HashSet::new();
        while earlier.insert(digest(&self.best)) {
            self.drop_actions()?;
            self.join_actions()?;
            self.join_rotations()?;
            self.simplify_actions()?;
            self.split_bursts()?;
            let views = view_steps(self.device, self.best)?;
            self.name_places(&views)?;
            self.join_clicks(&views)?;
            self.split_clicks()?;
            self.join_quick_steps()?;
            self.drop_bytes()?;
        }
        Ok(())
    }

    /// Runs a candidate, and keeps it if it passes the test.
    fn try_case(&mut self, candidate: TestCase) -> Result<bool> {
        let digest = digest(&candidate);
        if candidate == *self.best || self.rejected.contains(&digest) {
            return Ok(candidate == *self.best);
        }
        self.is_stopped = !(self.goes_on)(self.best, self.runs);
        if self.is_stopped {
            return Err(Error::new("minimising has been stopped"));
        }
        self.runs += 1;
        let passes = (self.test)(self.device, &candidate)?;
        if passes {
            *self.best = candidate;
        } else {
            self.rejected.insert(digest);
        }
        Ok(passes)
    }

    /// Tries other actions on the same document.
    fn try_actions(&mut self, actions: &[Action]) -> Result<bool> {
        self.try_case(self.best.with_actions(actions.to_vec()))
    }

    /// As the document shrinks, so do its pieces in the next round.
    fn drop_bytes(&mut self) -> Result<()> {
        let Some(Document { name, bytes }) = self.best.document.clone() else {
            return Ok(());
        };
        let most = if self.device.description().capabilities.has_screen {
            MOST_SLOW_PIECES
        } else {
            MOST_QUICK_PIECES
        };
        let pieces = bytes.chunks(bytes.len().div_ceil(most).max(1)).collect();
        let holds = |pieces: &[&[u8]]| {
            let mut candidate = TestCase::of_actions(self.best.actions.clone());
            let (name, bytes) = (name.clone(), pieces.concat());
            candidate.document = Some(Document { name, bytes });
            self.try_case(candidate)
        };
        reduce::list(pieces, holds).map(drop)
    }

    /// Drops whole visits to menus and dialogs first, and then single actions.
    fn drop_actions(&mut self) -> Result<()> {
        let views = view_steps(self.device, self.best)?;
        let depths = views.iter().map(StepView::depth);
        let outline = depths.zip(self.best.actions.clone()).collect();
        let rest = reduce::outline(outline, |candidate| self.try_actions(candidate))?;
        reduce::list_thoroughly(rest, |candidate| self.try_actions(candidate)).map(drop)
    }

    fn join_actions(&mut self) -> Result<()> {
        for second in (1..self.best.actions.len()).rev() {
            let actions = &self.best.actions;
            if let Some(joined) = simplify::joined(&actions[second - 1], &actions[second]) {
                self.try_replacing(second - 1..=second, &[joined])?;
            }
        }
        Ok(())
    }

    /// A rotation back needs the one before it only in order to be a change.
    fn join_rotations(&mut self) -> Result<()> {
        let turns = |action: &Action| matches!(action, Action::Rotate(_));
        let mut actions = self.best.actions.clone();
        if let Some(last) = actions.iter().rposition(turns) {
            let rest = actions.split_off(last + 1);
            actions.retain(|action| !turns(action));
            self.try_actions(&[actions, vec![Action::Rotate(1)], rest].concat())?;
        }
        Ok(())
    }

    /// Two clicks that must come quickly are a double click, which says so and stays one on a slow machine.
    fn join_clicks(&mut self, views: &[StepView]) -> Result<()> {
        for (index, pair) in views.windows(2).enumerate().rev() {
            if let Some([first, next]) = self.best.actions.get(index..index + 2)
                && let (Action::Click(Button::Left, place), Action::Click(Button::Left, _)) =
                    (first, next)
                && pair[0].path == pair[1].path
            {
                let (double, mut apart) = (
                    Action::DoubleClick(place.clone()),
                    self.best.actions.clone(),
                );
                apart.insert(index + 1, PAUSE);
                if !(self.test)(self.device, &self.best.with_actions(apart))? {
                    self.try_replacing(index..=index + 1, &[double])?;
                }
            }
        }
        Ok(())
    }

    /// The second half of a double click may land in a window that the first has opened, which another
    /// window manager would put elsewhere.
    fn split_clicks(&mut self) -> Result<()> {
        for index in (0..self.best.actions.len()).rev() {
            let Action::DoubleClick(place) = &self.best.actions[index] else {
                continue;
            };
            let first = Action::click(place.clone());
            let half = [&self.best.actions[..index], &[first.clone(), PAUSE]].concat();
            let views = view_steps(self.device, &self.best.with_actions(half))?;
            if let [.., click, next] = &views[..]
                && let [pixel] = click.path[..]
                && next.depth() > click.depth()
            {
                let (point, anchor) = next.screen.point_at(pixel);
                let second = Action::click(Place::Point(point, anchor));
                self.try_replacing(index..=index, &[first, second])?;
            }
        }
        Ok(())
    }

    /// A burst is kept only if its speed matters.
    fn split_bursts(&mut self) -> Result<()> {
        for index in (0..self.best.actions.len()).rev() {
            if let Action::Burst(parts) = self.best.actions[index].clone() {
                let mut slow = self.best.actions.clone();
                slow.splice(index..=index, timing::slowed(&parts));
                if !self.has_uneven_pace() || self.passes(slow)? {
                    self.try_replacing(index..=index, &parts)?;
                }
            }
        }
        Ok(())
    }

    /// A phone's pace depends on how it is reached, and on whether an action needs its widgets read.
    fn has_uneven_pace(&self) -> bool {
        !self.device.description().capabilities.is_local
    }

    /// Tests other actions, without keeping them.
    fn passes(&mut self, actions: Vec<Action>) -> Result<bool> {
        let case = self.best.with_actions(actions);
        if self.rejected.contains(&digest(&case)) {
            return Ok(false);
        }
        let passes = (self.test)(self.device, &case)?;
        self.rejected.extend((!passes).then(|| digest(&case)));
        Ok(passes)
    }

    /// Where the pace is uneven, steps that must follow each other quickly become a burst, whose pace is the
    /// same in every replay.
    fn join_quick_steps(&mut self) -> Result<()> {
        let actions = self.best.actions.clone();
        if !self.has_uneven_pace() || actions.len() < 2 {
            return Ok(());
        }
        let immediate = timing::immediate_steps(&actions, |slow| self.passes(slow.to_vec()))?;
        for second in (1..actions.len()).rev().filter(|index| immediate[*index]) {
            let pair = self.best.actions[second - 1..=second].to_vec();
            for burst in timing::bursts_for(&pair[0], &pair[1]) {
                if self.try_replacing(second - 1..=second, &[burst])? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn simplify_actions(&mut self) -> Result<()> {
        for (index, action) in self.best.actions.clone().iter().enumerate() {
            simplify::simplify(action, &mut |new| self.try_replacing(index..=index, &[new]))?;
        }
        Ok(())
    }

    fn name_places(&mut self, views: &[StepView]) -> Result<()> {
        for (index, view) in views.iter().enumerate() {
            let holds = &mut |new| self.try_replacing(index..=index, &[new]);
            simplify::first_of(view.alternatives(), holds)?;
        }
        Ok(())
    }

    fn try_replacing(&mut self, old: RangeInclusive<usize>, new: &[Action]) -> Result<bool> {
        let mut candidate = self.best.actions.clone();
        candidate.splice(old, new.iter().cloned());
        self.try_actions(&candidate)
    }
}

#[cfg(test)]
mod tests;
