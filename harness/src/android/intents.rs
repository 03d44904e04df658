//! The gestures that an action comes to on a phone: a tap on each name of an intent, and the swipes that
//! bring a name into view.

use crate::case::{Action, Direction, Name, Place};
use crate::screen::{Area, Role, Screen, State, Widget};
use crate::{Coverage, Result, Step};

/// A list that loads more as it is scrolled has no end.
const MOST_SWIPES: usize = 100;

/// What performs the gestures.
pub trait Performer {
    /// The screen with its widgets, once it is ready for an action or has had its time to become so.
    fn screen_for(&mut self, action: &Action) -> Result<Screen>;
    /// Performs an action that is no intent, without scrolling.
    fn perform_plainly(&mut self, action: &Action) -> Result<Step>;
}

/// All that comes before the last gesture of an action.
pub struct Approach<'a> {
    performer: &'a mut dyn Performer,
    /// The gestures so far, at pixels of the screen.
    pub gestures: Vec<Action>,
    /// What they have run.
    pub coverage: Coverage,
}

/// The same action at the pixel of its widget, if that shows.
pub fn aimed(action: &Action, screen: &Screen) -> Action {
    let spot = screen.subject(action).map(Widget::spot);
    spot.map_or_else(|| action.clone(), |spot| action.at(Place::on_screen(spot)))
}

/// A swipe over half of a list.
fn swipe(list: Area, screen: &Screen, direction: Direction) -> Action {
    let (x, middle) = list.middle();
    let y = match direction {
        Direction::Down => middle.saturating_add_unsigned(list.height / 4),
        _ => middle.saturating_sub_unsigned(list.height / 4),
    };
    let notches = 4 * u32::from(list.height) / u32::from(screen.bounds().height.max(1));
    let notches = u8::try_from(notches.clamp(1, 4)).unwrap_or(1);
    Action::Scroll(direction, notches, Place::on_screen((x, y)))
}

/// What shows in a list.
fn rows(list: Area, screen: &Screen) -> Vec<(Area, String)> {
    let inside = screen.top_layer().filter(|one| list.contains(one.spot()));
    inside.map(|one| (one.area, one.name().into())).collect()
}

impl<'a> Approach<'a> {
    pub fn new(performer: &'a mut dyn Performer) -> Self {
        Self {
            performer,
            gestures: Vec::new(),
            coverage: Coverage::default(),
        }
    }

    /// Performs all gestures but the last. Returns that one, unless an earlier one has failed.
    pub fn lead_up_to(&mut self, action: &Action) -> Result<Option<Action>> {
        let tap = |name: &Name| Action::click(Place::Widget(name.clone()));
        let mut steps: Vec<_> = match action {
            Action::Set(name, typing) => {
                let screen = self.bring_into_view(action)?;
                let field = screen.subject(action);
                let has_focus = field.is_some_and(|one| one.state.has(State::FOCUSED));
                // Another widget may have the same name.
                let name = field
                    .and_then(|one| screen.name_of(one))
                    .unwrap_or(name.clone());
                let focus = (!has_focus).then(|| tap(&name));
                focus
                    .into_iter()
                    .chain([Action::Erase, (**typing).clone()])
                    .collect()
            }
            Action::Menu(_) | Action::Choose(..) => action.names().into_iter().map(tap).collect(),
            _ => vec![action.clone()],
        };
        let last = steps.pop();
        for step in &steps {
            let screen = self.bring_into_view(step)?;
            if !self.perform(step, &screen)? {
                return Ok(None);
            }
        }
        if let Some(last) = last.as_ref().filter(|last| !last.names().is_empty()) {
            self.bring_into_view(last)?;
        }
        Ok(last)
    }

    /// Tells whether the run goes on.
    fn perform(&mut self, action: &Action, screen: &Screen) -> Result<bool> {
        self.gestures.push(aimed(action, screen));
        let step = self.performer.perform_plainly(action)?;
        self.coverage.add(&step.coverage);
        Ok(step.was_performed && step.goes_on)
    }

    /// Scrolls each list to its end and then to its start, until an action's widget shows. Returns the screen.
    fn bring_into_view(&mut self, action: &Action) -> Result<Screen> {
        let mut screen = self.performer.screen_for(action)?;
        let lists = screen.top_layer().filter(|one| one.role == Role::List);
        let (lists, depth): (Vec<_>, _) =
            (lists.map(|one| one.area).collect(), screen.windows.len());
        for list in lists {
            for direction in [Direction::Down, Direction::Up] {
                for _ in 0..MOST_SWIPES {
                    // A swipe may have closed a sheet.
                    if !screen.lacks_subject(action) || screen.windows.len() != depth {
                        return Ok(screen);
                    }
                    let (before, swipe) = (rows(list, &screen), swipe(list, &screen, direction));
                    if !self.perform(&swipe, &screen)? {
                        return Ok(screen);
                    }
                    screen = self.performer.screen_for(&swipe)?;
                    if rows(list, &screen) == before {
                        break;
                    }
                }
            }
        }
        Ok(screen)
    }
}
