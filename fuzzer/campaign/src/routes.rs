//! The cheapest known way to each screen.

use std::collections::HashMap;

use pixelfuzz_explore::ScreenId;

use crate::input::Input;

#[derive(Default)]
pub struct Routes(HashMap<ScreenId, Input>);

impl Routes {
    /// Keeps an input that leads to a screen, unless a cheaper one is known.
    pub fn offer(&mut self, input: &Input, screen: Option<ScreenId>) {
        if let Some(screen) = screen
            && self.to(screen).is_none_or(|old| input.cost() < old.cost())
        {
            self.0.insert(screen, input.clone());
        }
    }

    pub fn to(&self, screen: ScreenId) -> Option<&Input> {
        self.0.get(&screen)
    }

    /// An input's actions from `start` on, after the cheapest way to the screen that they begin on.
    pub fn shortcut(&self, input: &Input, start: usize) -> Option<Input> {
        let mut route = match input.known.get(start.checked_sub(1)?)?.screen {
            Some(screen) => self.to(screen)?.clone(),
            None => input.with_actions(Vec::new()),
        };
        if route.case.document != input.case.document {
            route.case.document.clone_from(&input.case.document);
            route.known.clear();
        }
        route.origin = input.origin.clone();
        let rest = &input.case.actions[start..];
        route.case.actions.extend_from_slice(rest);
        Some(route)
    }
}
