//! Finding what a case types into masked fields, before any of it is written where others may read it.

use pixelfuzz_harness::case::{Action, Chord, Modifier, Place, TestCase};
use pixelfuzz_harness::screen::{Screen, State};
use pixelfuzz_harness::{Device, Result, retry_on_disconnect};

use super::Triage;
use super::tour::{StepView, tour, tour_with_pictures};
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::secrets::{Source, placeholder_for};

/// The text that an action writes in the open, if any. A key may write a letter of a password too.
fn written(action: &Action) -> Option<String> {
    let letter = |chord: &Chord| {
        let one = char::from_u32(chord.keysym).filter(|one| ('!'..='ÿ').contains(one))?;
        match chord.modifiers().collect::<Vec<_>>()[..] {
            [] => Some(one.to_string()),
            [Modifier::Shift] if one.is_alphabetic() => Some(one.to_uppercase().collect()),
            _ => None,
        }
    };
    match action {
        Action::Type(text) => Some(text.clone()).filter(|text| *text != placeholder_for(text)),
        Action::Key(chord) => letter(chord),
        _ => None,
    }
}

fn writes(action: &Action) -> bool {
    action.parts().iter().any(|part| written(part).is_some())
}

/// Whether a masked field may get some of what an action writes, given the screens before and after it.
fn is_masked(action: &Action, before: &Screen, after: Option<&Screen>) -> bool {
    let has_masked = |screen: &Screen| {
        (screen.windows.iter().flat_map(|window| &window.widgets))
            .any(|one| one.is_masked() && one.is_live())
    };
    let widgets = before
        .active()
        .into_iter()
        .flat_map(|window| &window.widgets);
    let focused: Vec<_> = widgets
        .filter(|one| one.state.has(State::FOCUSED))
        .collect();
    let moves_focus = action.parts().len() > 1
        || action
            .typed()
            .is_some_and(|text| text.contains(char::is_control));
    focused.iter().any(|one| one.is_masked())
        || ((focused.is_empty() || moves_focus) && has_masked(before))
        || (moves_focus && after.is_some_and(has_masked))
}

/// For each action, whether it writes into a masked field.
fn masked_among(stops: &[StepView]) -> Vec<bool> {
    let masked = |(index, stop): (usize, &StepView)| {
        writes(&stop.action)
            && is_masked(
                &stop.action,
                &stop.screen,
                stops.get(index + 1).map(|next| &next.screen),
            )
    };
    stops.iter().enumerate().map(masked).collect()
}

/// The texts that a case types into masked fields, as far as the toolkit tells.
pub fn masked_texts(device: &mut dyn Device, case: &TestCase) -> Result<Vec<String>> {
    if device.description().toolkit.is_none() || !case.actions.iter().any(writes) {
        return Ok(Vec::new());
    }
    let stops = retry_on_disconnect(device, |device| tour(device, case))?;
    let masked = stops
        .iter()
        .zip(masked_among(&stops))
        .filter(|(_, is_masked)| *is_masked);
    Ok(masked
        .flat_map(|(stop, _)| stop.action.parts())
        .filter_map(written)
        .collect())
}

/// Whether an action has a secret in it, in the open.
pub fn reveals(action: &Action, redactor: &Redactor) -> bool {
    action
        .parts()
        .iter()
        .any(|part| match (part, part.place()) {
            (Action::Type(text), _) => redactor.finds(text),
            (_, Some(Place::Widget(name))) => redactor.finds(&name.text),
            _ => false,
        })
}

impl Triage<'_> {
    /// The same case with a variable for each secret text. Without a device, every text is one.
    pub(super) fn conceal(
        &mut self,
        mut device: Option<&mut dyn Device>,
        case: &TestCase,
    ) -> Result<TestCase> {
        self.search_given(device.as_mut().map(|device| &mut **device as _), case)?;
        let redactor = self.cabinet.secrets.redactor(&[]);
        let may_be_masked = self.cabinet.description.toolkit.is_some();
        let is_of_note =
            |action: &Action| (may_be_masked && writes(action)) || reveals(action, &redactor);
        let Some(last) = case.actions.iter().rposition(is_of_note) else {
            return Ok(case.clone());
        };
        let head = case.with_actions(case.actions.iter().take(last + 2).cloned().collect());
        let stops = device.map(|device| retry_on_disconnect(device, |device| tour(device, &head)));
        // After Ctrl-C the device fails, and the finding is still to be saved.
        self.has_failed |= matches!(stops, Some(Err(_)));
        let stops = stops.and_then(Result::ok);
        let actions = self.hide(&case.actions, stops.as_deref(), Source::Search)?;
        Ok(case.with_actions(actions))
    }

    /// `stops` are those of the first actions, unless they could not be looked at.
    fn hide(
        &mut self,
        actions: &[Action],
        stops: Option<&[StepView]>,
        source: Source,
    ) -> Result<Vec<Action>> {
        let (masked, secrets) = (stops.map(masked_among), &mut self.cabinet.secrets);
        let (redactor, mut hidden) = (secrets.redactor(&[]), Vec::new());
        for (index, action) in actions.iter().enumerate() {
            let is_masked = masked
                .as_ref()
                .is_none_or(|masked| masked.get(index) == Some(&true));
            let stop = stops.and_then(|stops| stops.get(index));
            let mut hide = |part: &Action| match (written(part), part.place(), stop) {
                (Some(text), ..) if is_masked || reveals(part, &redactor) => {
                    secrets.hide(text, source)
                }
                // A widget may be named after the secret that it shows.
                (None, Some(Place::Widget(name)), Some(stop)) if redactor.finds(&name.text) => {
                    let spot = stop
                        .screen
                        .find(name)
                        .map(|widget| stop.screen.point_at(widget.spot()));
                    spot.map_or(Action::Wait(0), |(point, anchor)| {
                        part.at(Place::Point(point, anchor))
                    })
                }
                (None, Some(_), None) if reveals(part, &redactor) => Action::Wait(0),
                _ => part.clone(),
            };
            hidden.push(match action {
                Action::Burst(parts) => Action::Burst(parts.iter().map(hide).collect()),
                _ => hide(action),
            });
        }
        self.cabinet.folder.save_secrets(secrets)?;
        Ok(hidden)
    }

    /// Looks once at what the user has written. Mutants may take its secrets anywhere.
    fn search_given(&mut self, mut device: Option<&mut dyn Device>, like: &TestCase) -> Result<()> {
        let Some(seeds) = self.unsearched.take() else {
            return Ok(());
        };
        let setup = self.cabinet.settings.setup.clone();
        if setup.iter().any(writes) {
            let stops = self
                .look_at_setup(like)
                .ok()
                .map(|()| std::mem::take(&mut self.witness.setup));
            // Where no widget can be read, any text of a set-up may be its password.
            let readable = stops
                .as_deref()
                .filter(|_| self.cabinet.description.toolkit.is_some());
            self.cabinet.settings.setup = self.hide(&setup, readable, Source::User)?;
            self.witness.setup = stops.unwrap_or_default();
            for (stop, action) in self
                .witness
                .setup
                .iter_mut()
                .zip(&self.cabinet.settings.setup)
            {
                stop.action = action.clone();
            }
        }
        for seed in seeds {
            self.cabinet.secrets.add_user_variables(&seed.actions);
            let found = device
                .as_mut()
                .map(|device| masked_texts(&mut **device, &seed));
            self.has_failed |= matches!(found, Some(Err(_)));
            let all = || {
                seed.actions
                    .iter()
                    .flat_map(Action::parts)
                    .filter_map(written)
                    .collect()
            };
            for text in found.and_then(Result::ok).unwrap_or_else(all) {
                self.cabinet.secrets.hide(text, Source::User);
            }
        }
        Ok(())
    }

    /// Gets the stops of the set-up, which other runs do not show.
    pub(super) fn look_at_setup(&mut self, like: &TestCase) -> Result<()> {
        let setup = like.with_actions(self.cabinet.settings.setup.clone());
        if self.witness.setup.len() < setup.actions.len() {
            self.witness.setup = tour(&mut *self.witness.open_without_setup()?, &setup)?;
        }
        Ok(())
    }

    /// The screen that a case ends on, with its picture, and a script for it that may be shared.
    pub fn capture_screen(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
    ) -> Result<(TestCase, Option<StepView>)> {
        self.search_given(Some(device), case)?;
        let longer = case.with_actions([&case.actions[..], &[Action::Wait(0)]].concat());
        let redactor = self.cabinet.secrets.redactor(&case.actions);
        let mut stops = tour_with_pictures(device, &longer, 1, &redactor)?;
        let actions = self.hide(&case.actions, Some(&stops), Source::Search)?;
        let mut last = stops.pop();
        for window in last.iter_mut().flat_map(|stop| &mut stop.screen.windows) {
            window.title = redactor.scrub(&window.title);
        }
        Ok((case.with_actions(actions), last))
    }
}
