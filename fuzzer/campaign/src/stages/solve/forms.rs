//! Finding the forms that are worth solving as a whole.

use std::collections::HashMap;

use pixelfuzz_explore::concolic::SymbolicInput;
use pixelfuzz_explore::heuristics::Heuristic;
use pixelfuzz_explore::{ScreenId, forms};
use pixelfuzz_harness::screen::Screen;

use super::problem::Problem;
use crate::error::Result;
use crate::evaluator::Evaluator;

/// Further screens of one family are mostly the same form in another state.
const SCREENS_PER_FAMILY: usize = 4;

/// The screens whose fields have been looked for, each with its family.
#[derive(Default)]
pub struct FormFinder(HashMap<Option<ScreenId>, Option<usize>>);

impl FormFinder {
    /// Returns the ways to fill in and send off the screen that an entry ends on, if that is a new
    /// one, and what looking for them has cost.
    pub fn find(
        &mut self,
        evaluator: &mut Evaluator,
        entry: &Problem,
    ) -> Result<(Vec<Problem>, u32)> {
        let screen = entry.input.screen();
        let family = screen.map(|id| evaluator.explorer().abstraction.family_of(id));
        let heuristics = evaluator.campaign.plan.options.heuristics;
        let has_toolkit = evaluator.executor.description().toolkit.is_some();
        let has_widgets = heuristics.has(Heuristic::Widgets) && has_toolkit;
        let relatives = self.0.values().filter(|other| **other == family).count();
        if !(has_widgets || entry.symbols.is_typed())
            || relatives == SCREENS_PER_FAMILY
            || self.0.insert(screen, family).is_some()
        {
            return Ok((Vec::new(), 0));
        }
        let context = self.0.len();
        if !has_widgets {
            // Where no field is known, the entry's own texts make way for the fillings.
            let mut symbols = entry.symbols.clone();
            for ((_, text), filling) in symbols.pieces.iter_mut().zip(forms::FIELD_VALUES) {
                *text = filling.into();
            }
            let mut filled = entry.with(symbols);
            filled.context = context;
            return Ok((vec![filled], 0));
        }

        let route = screen.and_then(|id| evaluator.explorer().routes.to(id).cloned());
        let mut route = route.unwrap_or_else(|| entry.input.clone());
        let mut seen = Screen::default();
        route.origin = entry.input.origin.clone();
        let ran = evaluator.executor.run_with(&route, false, |mut run| {
            seen = run.screen()?;
            run.finish()
        })?;
        let form = |actions: Vec<_>| {
            let input = route.with_actions([&route.case.actions[..], &actions].concat());
            Problem {
                symbols: SymbolicInput::typed_in(&input.case.actions, route.case.actions.len()),
                input,
                context,
            }
        };
        let all = forms::submissions(&seen).into_iter().map(form);
        Ok((all.collect(), ran.map_or(0, |(_, cost)| cost)))
    }
}
