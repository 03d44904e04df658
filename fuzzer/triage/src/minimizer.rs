//! Shortening a case while it shows the same bug, or passes another test.

use std::collections::HashSet;

use pixelfuzz_harness::case::{Action, Button, Document, Place, TestCase};
use pixelfuzz_harness::{Device, Result, retry_on_disconnect};
use pixelfuzz_models::reduce;

use super::timing::PAUSE;
use super::tour::{StepView, tour};
use super::{Bug, Classifier, simpler};
use pixelfuzz_store::digest;

/// A document is cut into so many pieces, each of which costs about two runs: where each opens a
/// window, and in file mode.
const MOST_SLOW_PIECES: usize = 32;
const MOST_QUICK_PIECES: usize = 1024;

/// Told of the shortest case so far and of the runs so far. An error from it ends the work.
pub type Watcher<'a> = &'a mut dyn FnMut(&TestCase, usize) -> Result<()>;

/// Whether a case still shows what it is about.
type Test<'a> = &'a mut dyn FnMut(&mut dyn Device, &TestCase) -> Result<bool>;

/// Whether a run of a case shows what may be `bug`.
pub fn shows(
    device: &mut dyn Device,
    classifier: &mut Classifier,
    bug: &Bug,
    case: &TestCase,
) -> Result<bool> {
    let report = device.run(case)?;
    Ok(classifier.find(bug, &report).is_some())
}

pub struct Minimizer<'a> {
    device: &'a mut dyn Device,
    shows: Test<'a>,
    watcher: Watcher<'a>,
    /// The best case so far, also after an error.
    pub best: TestCase,
    runs: usize,
    /// Digests of the candidates that do not show the bug. A later minimizer goes on quickly with these.
    pub failed: HashSet<u64>,
}

impl<'a> Minimizer<'a> {
    /// For a case that passes the test.
    pub fn new(
        device: &'a mut dyn Device,
        shows: Test<'a>,
        case: &TestCase,
        watcher: Watcher<'a>,
    ) -> Self {
        Self {
            device,
            shows,
            watcher,
            best: case.clone(),
            runs: 0,
            failed: HashSet::new(),
        }
    }

    /// A simpler action may make another needless, and a name may outlast a change of layout that a
    /// pixel does not. So all is tried again until nothing changes.
    pub fn run(&mut self) -> Result<()> {
        let mut earlier = HashSet::new();
        while earlier.insert(digest(&self.best)) {
            self.drop_actions()?;
            self.join_actions()?;
            self.simplify_actions()?;
            self.split_bursts()?;
            let stops = retry_on_disconnect(self.device, |device| tour(device, &self.best))?;
            self.name_places(&stops)?;
            self.join_clicks(&stops)?;
            self.split_clicks()?;
            self.drop_bytes()?;
        }
        Ok(())
    }

    /// Runs a candidate, and takes it if it shows the bug.
    fn takes(&mut self, candidate: TestCase) -> Result<bool> {
        let digest = digest(&candidate);
        if candidate == self.best || self.failed.contains(&digest) {
            return Ok(candidate == self.best);
        }
        (self.watcher)(&self.best, self.runs)?;
        self.runs += 1;
        let holds = (self.shows)(self.device, &candidate)?;
        if holds {
            self.best = candidate;
        } else {
            self.failed.insert(digest);
        }
        Ok(holds)
    }

    /// The same for other actions on the same document.
    fn holds(&mut self, actions: &[Action]) -> Result<bool> {
        self.takes(self.best.with_actions(actions.to_vec()))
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
            let document = Some(Document {
                name: name.clone(),
                bytes: pieces.concat(),
            });
            self.takes(TestCase {
                document,
                ..TestCase::of_actions(self.best.actions.clone())
            })
        };
        reduce::list(pieces, holds).map(drop)
    }

    /// Whole visits to menus and dialogs first, and then single actions.
    fn drop_actions(&mut self) -> Result<()> {
        let stops = retry_on_disconnect(self.device, |device| tour(device, &self.best))?;
        let depths = stops.iter().map(StepView::depth);
        let outline = depths.zip(self.best.actions.clone()).collect();
        let rest = reduce::outline(outline, |candidate| self.holds(candidate))?;
        reduce::list_thoroughly(rest, |candidate| self.holds(candidate)).map(drop)
    }

    fn join_actions(&mut self) -> Result<()> {
        for second in (1..self.best.actions.len()).rev() {
            if let Some(joined) =
                simpler::joined(&self.best.actions[second - 1], &self.best.actions[second])
            {
                let mut candidate = self.best.actions.clone();
                candidate.remove(second);
                candidate[second - 1] = joined;
                self.holds(&candidate)?;
            }
        }
        Ok(())
    }

    /// Two clicks that must come quickly are a double click, which says so and stays one on a slow machine.
    fn join_clicks(&mut self, stops: &[StepView]) -> Result<()> {
        for (index, pair) in stops.windows(2).enumerate().rev() {
            if let Some(
                [
                    first @ Action::Click(Button::Left, place),
                    next @ Action::Click(Button::Left, _),
                ],
            ) = self.best.actions.get(index..index + 2)
                && pair[0].path == pair[1].path
            {
                let (before, after) =
                    (&self.best.actions[..index], &self.best.actions[index + 2..]);
                let apart = [before, &[first.clone(), PAUSE, next.clone()], after].concat();
                let double = [before, &[Action::DoubleClick(place.clone())], after].concat();
                if !(self.shows)(self.device, &self.best.with_actions(apart))? {
                    self.holds(&double)?;
                }
            }
        }
        Ok(())
    }

    /// The second half of a double click may land in a window that the first has opened, which another
    /// window manager would put elsewhere.
    fn split_clicks(&mut self) -> Result<()> {
        for index in (0..self.best.actions.len()).rev() {
            let actions = self.best.actions.clone();
            let Action::DoubleClick(place) = &actions[index] else {
                continue;
            };
            let (before, first) = (&actions[..index], Action::click(place.clone()));
            let half = self
                .best
                .with_actions([before, &[first.clone(), PAUSE]].concat());
            let stops = retry_on_disconnect(self.device, |device| tour(device, &half))?;
            if let [.., click, next] = &stops[..]
                && let [pixel] = click.path[..]
                && next.depth() > click.depth()
            {
                let (point, anchor) = next.screen.point_at(pixel);
                let second = Action::click(Place::Point(point, anchor));
                self.holds(&[before, &[first, second], &actions[index + 1..]].concat())?;
            }
        }
        Ok(())
    }

    /// A burst stays one only if its haste matters.
    fn split_bursts(&mut self) -> Result<()> {
        for index in (0..self.best.actions.len()).rev() {
            let actions = &self.best.actions;
            if let Action::Burst(parts) = &actions[index] {
                self.holds(&[&actions[..index], parts, &actions[index + 1..]].concat())?;
            }
        }
        Ok(())
    }

    fn simplify_actions(&mut self) -> Result<()> {
        for (index, action) in self.best.actions.clone().iter().enumerate() {
            simpler::simplify(action, &mut |other| self.holds_with(index, other))?;
        }
        Ok(())
    }

    fn name_places(&mut self, stops: &[StepView]) -> Result<()> {
        for (index, stop) in stops.iter().enumerate() {
            let candidates = stop.alternatives();
            simpler::first_of(candidates, &mut |other| self.holds_with(index, other))?;
        }
        Ok(())
    }

    fn holds_with(&mut self, index: usize, action: Action) -> Result<bool> {
        let mut candidate = self.best.actions.clone();
        candidate[index] = action;
        self.holds(&candidate)
    }
}
