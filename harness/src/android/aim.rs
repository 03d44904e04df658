//! Deciding whether an action is to be performed, and by which commands.

use super::gestures::Unsupported;
use super::session::Session;
use crate::case::{Action, Chord, Place};
use crate::screen::Screen;
use crate::{Outcome, Result};

impl Session<'_> {
    /// The commands for an action, unless it is not to be performed.
    pub(super) fn aim(&mut self, action: &Action) -> Result<Option<Vec<String>>> {
        let names = action.parts().iter().filter_map(|part| match part.place() {
            Some(Place::Widget(name)) => Some(name),
            _ => None,
        });
        let reads = matches!(
            action,
            Action::Expect(_) | Action::TryClick(_) | Action::Erase
        );
        let with_widgets = reads || names.clone().next().is_some() || !self.avoid.is_empty();
        let screen = self.look(with_widgets)?.clone();
        let explain = |why: String| match screen.hierarchy {
            Some(_) => why,
            None => "uiautomator cannot read the screen, as when that never comes to rest".into(),
        };
        for name in names {
            if let Some(obstacle) = screen.obstacle(name) {
                self.remark(
                    action,
                    &explain(obstacle),
                    screen.find(name).map_or(Outcome::NoWidget, |_| Outcome::Ok),
                );
            }
        }
        if let Action::Expect(expectation) = action
            && let Some((outcome, why)) = screen.failure_of(expectation).filter(|_| !self.is_over())
        {
            self.remark(action, &explain(why), outcome);
            return Ok(Some(Vec::new()));
        }
        if self.is_to_be_avoided(action, &screen) {
            self.remark(action, "--avoid leaves it out", Outcome::Ok);
            return Ok(None);
        }
        match self.android_app.commands(action, &screen, self.first) {
            Ok(commands) if !self.is_over() => return Ok(Some(commands)),
            Ok(_) => {}
            Err(misfit @ Unsupported::Foreign(_)) => {
                self.remark(action, &misfit.to_string(), Outcome::Ok);
            }
            Err(misfit @ Unsupported::Untypable(_)) => {
                self.remark(action, &misfit.to_string(), Outcome::Untypable);
            }
        }
        Ok(None)
    }

    fn is_to_be_avoided(&self, action: &Action, screen: &Screen) -> bool {
        let forbids = |chord| self.avoid.forbids_key(screen, &[], chord);
        match (action, &screen.path(action, self.first)[..]) {
            _ if self.avoid.is_empty() => false,
            (
                Action::Wait(_)
                | Action::Back
                | Action::Close
                | Action::Home
                | Action::Rotate(_)
                | Action::Expect(_),
                _,
            ) => false,
            _ if screen.hierarchy.is_none() => true,
            (Action::Burst(_), _) => true,
            (Action::Key(chord), _) => forbids(*chord),
            (Action::Type(_) | Action::TypeSecret(_), _) => {
                let text = action.typed().unwrap_or_default();
                text.contains(char::is_control)
                    || text.chars().map(Chord::of_character).any(forbids)
            }
            (_, path @ &[start, ..]) => {
                self.avoid
                    .forbids_pointing(screen, action, [start, path[path.len() - 1]])
            }
            (_, []) => false,
        }
    }
}
