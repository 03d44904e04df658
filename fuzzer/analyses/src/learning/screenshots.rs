//! Visiting each state of a model for its picture.

use std::sync::atomic::{AtomicBool, Ordering};

use pixelfuzz_console::{ProgressBar, count, notice};
use pixelfuzz_harness::{InputMode, Result};
use pixelfuzz_models::mealy::Input;
use pixelfuzz_store::redactor::Redactor;

use super::learner::AppLearner;
use super::model::Model;
use super::runner::QueryRunner;
use super::screens::window_name;

/// After this many errors in a row, the device is taken to give no pictures.
const MOST_ERRORS: usize = 3;

/// What a state looks like.
pub struct Screenshot {
    pub png: Vec<u8>,
    /// The title of its window, if that has one.
    pub window: Option<String>,
}

/// There is none if the way leads to another screen than the expected one.
fn visit(
    runner: &mut QueryRunner,
    way: &[Input],
    expected: Option<&String>,
    redactor: &Redactor,
) -> Result<Option<Screenshot>> {
    let view = runner.walk_to(way)?;
    if runner.table().name(view).as_ref() != expected {
        return runner.end_run().map(|_| None);
    }
    let (screen, png) = runner.screenshot(redactor)?;
    let window = window_name(screen).map(|title| redactor.scrub(&title));
    Ok(Some(Screenshot { png, window }))
}

/// A screenshot for each state but the sink, unless the user stops this. It takes one query for each
/// state, which is little beside those that have found the state.
pub fn take(learner: &mut AppLearner, model: &Model, stop: &AtomicBool) -> Vec<Option<Screenshot>> {
    let mut all: Vec<_> = model.screens.iter().map(|_| None).collect();
    let mut ways = model.ways();
    ways.retain(|(state, _)| model.screens[*state].is_some());
    // In this order, a way often continues the one before it.
    ways.sort_by(|one, other| one.1.cmp(&other.1));
    let (redactor, runner) = (Redactor::of(&learner.settings), &mut learner.runner);
    let progress = ProgressBar::new("taking screenshots", ways.len());
    // Direct input holds frames back, which can leave a new window black. So it is only the second
    // choice, for a state that real input misses.
    for input in [InputMode::PLAIN, learner.manifest.input_mode()] {
        if let Ok(device) = runner.end_run() {
            device.set_input(input);
        }
        let mut errors = 0;
        ways.retain(|(state, way)| {
            if errors >= MOST_ERRORS || stop.load(Ordering::Relaxed) {
                return true;
            }
            if let Ok(shot) = visit(runner, way, model.screens[*state].as_ref(), &redactor) {
                (all[*state], errors) = (shot, 0);
            } else {
                errors += 1;
                let _ = runner.recover();
            }
            all[*state]
                .as_ref()
                .inspect(|_| progress.advance())
                .is_none()
        });
    }
    if !ways.is_empty() {
        let states = count(ways.len(), "state has", "states have");
        notice(format_args!("{states} no screenshot; --resume tries again"));
    }
    all
}
