//! A run that looks at the screen before each action.

use pixelfuzz_harness::case::{Action, Chord, Name, Place, TestCase};
use pixelfuzz_harness::screen::{Area, Pixel, Role, Screen, State};
use pixelfuzz_harness::{Device, Result, Run};

use pixelfuzz_store::redactor::Redactor;

/// An action, and what it found.
pub struct StepView {
    pub action: Action,
    pub screen: Screen,
    /// The window that was active as the run began.
    pub first: Option<Area>,
    /// The pixels that it is about: none for a key, and two for a drag.
    pub path: Vec<Pixel>,
    /// The windows as a PNG file, with those pixels marked.
    pub picture: Option<Vec<u8>>,
    /// Whether the bug needs it to follow the action before at once.
    pub is_hurried: bool,
}

/// Returns a stop for each action.
pub fn tour(device: &mut dyn Device, case: &TestCase) -> Result<Vec<StepView>> {
    tour_with_pictures(device, case, 0, &Redactor::default())
}

/// The same, with a picture for each of the last few.
pub fn tour_with_pictures(
    device: &mut dyn Device,
    case: &TestCase,
    pictures: usize,
    redactor: &Redactor,
) -> Result<Vec<StepView>> {
    let actions = &case.actions;
    if actions.is_empty() {
        return Ok(Vec::new());
    }
    let mut run = device.start_for(case)?;
    let (mut stops, mut first) = (Vec::new(), None);
    for (index, action) in actions.iter().enumerate() {
        let screen = run.screen()?;
        let first = *first.get_or_insert(screen.active().map(|window| window.area));
        let path = screen.path(action, first);
        let has_picture = actions.len() - index <= pictures && !screen.windows.is_empty();
        let picture = has_picture.then(|| redacted_screenshot(&mut *run, &screen, &path, redactor));
        stops.push(StepView {
            action: action.clone(),
            picture: picture.transpose()?,
            screen,
            first,
            path,
            is_hurried: false,
        });
        // The last may be the one that hangs.
        if index + 1 < actions.len() {
            run.step(action)?;
        }
    }
    run.finish().map(|_| stops)
}

/// The windows of a screen as a PNG file, without the widgets that show a secret.
pub fn redacted_screenshot(
    run: &mut dyn Run,
    screen: &Screen,
    marks: &[Pixel],
    redactor: &Redactor,
) -> Result<Vec<u8>> {
    let mut pixels = run.screenshot()?;
    for widget in screen.windows.iter().flat_map(|window| &window.widgets) {
        let mut texts = widget.names.iter().chain([&widget.text]);
        if widget.role != Role::Window && texts.any(|text| redactor.finds(text)) {
            pixels.cover(widget.area);
        }
    }
    for mark in marks {
        pixels.mark(*mark);
    }
    Ok(pixels.cropped(screen.bounds()).to_png()?)
}

impl StepView {
    /// How many windows were open. What happens in a menu or a dialog is deeper than what opened it.
    pub fn depth(&self) -> usize {
        self.screen.windows.len()
    }

    /// One for each plain action that it comes to.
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
    pub fn alternatives(&self) -> Vec<Action> {
        let (screen, action) = (&self.screen, &self.action);
        match action {
            Action::TryClick(name) => return vec![screen.click_or_back(name)],
            Action::Burst(_) => {
                let best = self.parts().map(|part| {
                    part.alternatives()
                        .into_iter()
                        .next()
                        .unwrap_or(part.action)
                });
                return vec![Action::Burst(best.collect())];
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
