//! What each action of a case finds on the screen. The minimizer names clicks by it, masking finds
//! password fields in it, and a finding's steps and pictures are made from it.

use pixelfuzz_harness::case::{Action, Chord, Name, Place, TestCase};
use pixelfuzz_harness::screen::{Area, Pixel, Role, Screen, State};
use pixelfuzz_harness::{Device, Result, Run, retry_on_disconnect};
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
    /// The windows as a PNG file, with those pixels marked.
    pub picture: Option<Vec<u8>>,
    /// Whether the bug needs it to follow the action before at once.
    pub is_immediate: bool,
}

/// Replays a case, and returns a view for each of its actions.
pub fn view_steps(device: &mut dyn Device, case: &TestCase) -> Result<Vec<StepView>> {
    view_steps_with_pictures(device, case, 0, &Redactor::default())
}

/// Like [`view_steps`], with a picture for each of the last `pictures` actions.
pub fn view_steps_with_pictures(
    device: &mut dyn Device,
    case: &TestCase,
    pictures: usize,
    redactor: &Redactor,
) -> Result<Vec<StepView>> {
    // The last action may be the one that hangs, so it is not performed.
    let Some((_, all_but_last)) = case.actions.split_last() else {
        return Ok(Vec::new());
    };
    let head = case.with_actions(all_but_last.to_vec());
    retry_on_disconnect(device, |device| {
        let (mut views, mut first) = (Vec::new(), None);
        replay(device, &head, Finish::AtOnce, |run, event| {
            let remaining = &case.actions[views.len()..];
            let count = match event {
                Event::Before(_) => 1,
                // A run that has ended early has an empty screen for each action that is left.
                Event::End(_) => remaining.len(),
                _ => 0,
            };
            for action in &remaining[..count] {
                let screen = run.screen()?;
                let first = *first.get_or_insert(screen.active().map(|window| window.area));
                let path = screen.path(action, first);
                let has_picture =
                    case.actions.len() - views.len() <= pictures && !screen.windows.is_empty();
                let picture =
                    has_picture.then(|| redacted_screenshot(run, &screen, &path, redactor));
                views.push(StepView {
                    action: action.clone(),
                    picture: picture.transpose()?,
                    screen,
                    first,
                    path,
                    is_immediate: false,
                });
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
    Ok(pixels.cropped(screen.bounds()).to_png()?)
}

impl StepView {
    /// How many windows were open. What happens in a menu or a dialog is deeper than what opened it.
    pub(crate) fn depth(&self) -> usize {
        self.screen.windows.len()
    }

    /// A view for each plain action that this one consists of.
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        self.action.parts().iter().map(|part| {
            let action = match part {
                Action::TryClick(name) => self.screen.click_or_back(name),
                _ => part.clone(),
            };
            Self {
                path: self.screen.path(&action, self.first),
                action,
                screen: self.screen.clone(),
                picture: None,
                ..*self
            }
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
