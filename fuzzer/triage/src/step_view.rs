//! What each action of a case finds on the screen. The minimizer names clicks by it, masking finds
//! password fields in it, and a finding's steps and pictures are made from it.

use std::collections::HashMap;

use pixelfuzz_harness::case::{Action, Assertion, Chord, Name, Place, TestCase};
use pixelfuzz_harness::screen::{Area, Pixel, Role, Screen, State};
use pixelfuzz_harness::{Device, LeadUp, Result, Run, Screenshot, retry_on_disconnect};
use pixelfuzz_store::redactor::Redactor;

use crate::replay::{Event, Finish, replay};

/// An action, and the screen just before it.
pub struct StepView {
    /// The action.
    pub action: Action,
    /// The windows and widgets that it found.
    pub screen: Screen,
    /// The window that was active as the run began.
    pub first: Option<Area>,
    /// The pixels that it is about: none for a key, and two for a drag.
    pub path: Vec<Pixel>,
    /// The gestures that come before its last one. The only text among them is a file's path.
    pub lead_up: Vec<Action>,
    /// The windows as a PNG file, with those pixels marked.
    pub picture: Option<Vec<u8>>,
    /// Whether the bug needs it to follow the action before at once.
    pub is_immediate: bool,
}

/// Replays a case, and returns a view for each of its actions.
pub fn view_steps(device: &mut dyn Device, case: &TestCase) -> Result<Vec<StepView>> {
    view(device, case, None)
}

/// Like [`view_steps`], with the gestures of each action, and a picture for each of the last `pictures`.
pub fn view_steps_in_full(
    device: &mut dyn Device,
    case: &TestCase,
    pictures: usize,
    redactor: &Redactor,
) -> Result<Vec<StepView>> {
    view(device, case, Some((pictures, redactor)))
}

fn view(
    device: &mut dyn Device,
    case: &TestCase,
    in_full: Option<(usize, &Redactor)>,
) -> Result<Vec<StepView>> {
    // The last action may be the one that hangs, so it is not completed.
    let Some((_, all_but_last)) = case.actions.split_last() else {
        return Ok(Vec::new());
    };
    let head = case.with_actions(all_but_last.to_vec());
    retry_on_disconnect(device, |device| {
        let (mut views, mut first, mut remembered) = (Vec::new(), None, HashMap::new());
        replay(device, &head, Finish::AtOnce, |run, event| {
            let remaining = &case.actions[views.len()..];
            let (count, mut rest) = match event {
                Event::Before(rest) => (1, Some(rest)),
                // A run that has ended early has an empty screen for each action that is left.
                Event::End(_) => (remaining.len(), None),
                _ => (0, None),
            };
            for action in &remaining[..count] {
                let screen = run.screen_with_rows()?;
                let first = *first.get_or_insert(screen.active().map(|window| window.area));
                let mut view = StepView {
                    action: action.clone(),
                    path: screen.path(action, first),
                    screen,
                    first,
                    lead_up: Vec::new(),
                    picture: None,
                    is_immediate: false,
                };
                if let Some((pictures, redactor)) = in_full {
                    let (last, now) = view.follow_lead_up(run)?;
                    if case.actions.len() - views.len() <= pictures && !now.windows.is_empty() {
                        let picture = redacted(run, &now, &view.path, redactor)?;
                        view.picture =
                            Some(with_remembered(action, picture, &mut remembered).to_png()?);
                    }
                    if let Some(rest) = &mut rest {
                        **rest = last;
                    }
                }
                views.push(view);
            }
            Ok(())
        })?;
        Ok(views)
    })
}

/// The windows of a screen as a PNG file, with `points` marked and any widget that shows a secret covered.
pub fn redacted_screenshot(
    run: &mut dyn Run,
    screen: &Screen,
    points: &[Pixel],
    redactor: &Redactor,
) -> Result<Vec<u8>> {
    Ok(redacted(run, screen, points, redactor)?.to_png()?)
}

/// An `expect` line that compares with a remembered state shows that on its left.
fn with_remembered(
    action: &Action,
    picture: Screenshot,
    remembered: &mut HashMap<String, Screenshot>,
) -> Screenshot {
    match action {
        Action::Expect(Assertion::Remember(_, name)) => remembered
            .entry(name.clone())
            .insert_entry(picture)
            .get()
            .clone(),
        Action::Expect(line @ Assertion::Expect(_)) => {
            match line.recalls().and_then(|name| remembered.get(name)) {
                Some(earlier) => earlier.beside(&picture),
                None => picture,
            }
        }
        _ => picture,
    }
}

fn redacted(
    run: &mut dyn Run,
    screen: &Screen,
    points: &[Pixel],
    redactor: &Redactor,
) -> Result<Screenshot> {
    let mut pixels = run.screenshot()?;
    for widget in screen.windows.iter().flat_map(|window| &window.widgets) {
        let mut texts = widget.names.iter().chain([&widget.text]);
        if widget.role != Role::Window && texts.any(|text| redactor.finds(text)) {
            pixels.cover(widget.area);
        }
    }
    for point in points {
        pixels.mark(*point);
    }
    Ok(pixels.cropped(screen.bounds()))
}

impl StepView {
    /// Performs the gestures that lead up to the action's last. Returns that one, and the screen for it.
    fn follow_lead_up(&mut self, run: &mut dyn Run) -> Result<(Action, Screen)> {
        let is_plain = !self.action.is_intent() && !self.path.is_empty();
        if is_plain || (!self.action.is_intent() && self.action.names().is_empty()) {
            return Ok((self.action.clone(), self.screen.clone()));
        }
        let LeadUp { gestures, last } = run.lead_up(&self.action)?;
        let (last, screen) = (last.unwrap_or(Action::Wait(0)), run.screen_with_rows()?);
        if !matches!(self.action, Action::Set(..)) {
            self.path = screen.path(&last, self.first);
        }
        // A row that has been scrolled into view shows only now.
        if !self.action.is_intent() && !screen.windows.is_empty() {
            self.screen = screen.clone();
        }
        self.lead_up = gestures;
        Ok((last, screen))
    }

    /// A view for each gesture that a script without pixelfuzz must make, the waits left out.
    pub fn gestures(&self) -> Vec<Self> {
        let last = match (&self.action, &self.path[..]) {
            (Action::Set(_, typing), _) if typing.typed() == Some("") => Some(Action::Erase),
            (Action::Set(_, typing), _) => Some((**typing).clone()),
            (Action::PickFile(..), _) => Some(Action::Key(Chord::of_character('\n'))),
            (Action::Menu(_) | Action::Choose(..), path) => {
                (path.first()).map(|pixel| Action::click(Place::on_screen(*pixel)))
            }
            (action, _) => Some(action.clone()),
        };
        let lead_up = (self.lead_up.iter()).filter(|one| !matches!(one, Action::Wait(_)));
        let all = lead_up.cloned().chain(last);
        all.map(|gesture| self.of_part(gesture)).collect()
    }

    fn of_part(&self, action: Action) -> Self {
        Self {
            path: self.screen.path(&action, self.first),
            action,
            screen: self.screen.clone(),
            lead_up: Vec::new(),
            picture: None,
            ..*self
        }
    }

    /// How many windows were open. What happens in a menu or a dialog is deeper than what opened it.
    pub(crate) fn depth(&self) -> usize {
        self.screen.windows.len()
    }

    /// A view for each plain action that this one consists of.
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        self.action.parts().iter().map(|part| {
            self.of_part(match part {
                Action::TryClick(name) => self.screen.click_or_back(name),
                _ => part.clone(),
            })
        })
    }

    /// Other ways to do the same, the most readable first.
    pub(crate) fn alternatives(&self) -> Vec<Action> {
        let (screen, action) = (&self.screen, &self.action);
        match action {
            Action::TryClick(name) => return vec![screen.click_or_back(name)],
            Action::Burst(_) => {
                let best =
                    |part: Self| (part.alternatives().into_iter().next()).unwrap_or(part.action);
                return vec![Action::Burst(self.parts().map(best).collect())];
            }
            _ => {}
        }
        if let (Some(Place::Point(..)), &[pixel]) = (action.place(), &self.path[..]) {
            let (point, anchor) = screen.point_at(pixel);
            let named = screen.named_at(pixel).map(|(_, name)| Place::Widget(name));
            let places = named.into_iter().chain([Place::Point(point, anchor)]);
            return places.map(|place| action.at(place)).collect();
        }
        // A click needs none of the keys that have moved the focus there.
        let presses = match action {
            Action::Key(chord) => [' ', '\n'].map(Chord::of_character).contains(chord),
            Action::Type(text) => text == " " || text == "\n",
            _ => false,
        };
        let focused = screen.named().filter(|(widget, _)| {
            presses
                && widget.state.has(State::FOCUSED)
                && widget.is_live()
                && !matches!(widget.role, Role::Field | Role::Spinner)
        });
        let names = focused.map(|(widget, number)| Name {
            text: widget.name().into(),
            number,
        });
        names
            .map(|name| Action::click(Place::Widget(name)))
            .collect()
    }
}
