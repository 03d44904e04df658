//! Keeping passwords out of findings. Whatever a case types into a masked field is replaced with a
//! variable before the case is written anywhere that is meant for sharing.

use pixelfuzz_harness::case::{Action, Chord, Modifier, Place, TestCase};
use pixelfuzz_harness::screen::{Role, Screen, State, Widget};
use pixelfuzz_harness::{Description, Device, Result};
use pixelfuzz_store::Folder;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::secrets::{Secrets, Source, placeholder_for};

use crate::launcher::Launcher;
use crate::step_view::{StepView, view_steps, view_steps_in_full};

/// The text that an action types in plain, if any. A single key may be a letter of a password too.
fn typed_text(action: &Action) -> Option<String> {
    let letter = |chord: &Chord| {
        let one = char::from_u32(chord.keysym).filter(|one| ('!'..='ÿ').contains(one))?;
        match chord.modifiers().collect::<Vec<_>>()[..] {
            [] => Some(one.to_string()),
            [Modifier::Shift] if one.is_alphabetic() => Some(one.to_uppercase().collect()),
            _ => None,
        }
    };
    match action.typing() {
        Action::Type(text) => Some(text.clone()).filter(|text| *text != placeholder_for(text)),
        Action::Key(chord) => letter(chord),
        _ => None,
    }
}

/// Whether an action types anything in plain that could be part of a password.
pub fn types_text(action: &Action) -> bool {
    action.parts().iter().any(|part| typed_text(part).is_some())
}

/// Whether a masked field may get some of what an action types, given the screens before and after it.
fn is_masked(action: &Action, before: &Screen, after: Option<&Screen>) -> bool {
    let has_masked = |screen: &Screen| {
        (screen.windows.iter().flat_map(|window| &window.widgets))
            .any(|one| one.is_masked() && one.is_live())
    };
    let active = before.active().map_or(&[][..], |window| &window.widgets);
    let is_focused = |one: &&Widget| one.state.has(State::FOCUSED);
    let focused: Vec<_> = active.iter().filter(is_focused).collect();
    let has_control = |text: &str| text.contains(char::is_control);
    let moves_focus = action.parts().len() > 1 || action.typed().is_some_and(has_control);
    if let Action::Set(..) = action {
        // A field that does not show yet may be any.
        let is_hidden = before.subject(action).is_none_or(Widget::is_masked);
        return is_hidden || (moves_focus && (has_masked(before) || after.is_some_and(has_masked)));
    }
    focused.iter().any(|one| one.is_masked())
        || ((focused.is_empty() || moves_focus) && has_masked(before))
        || (moves_focus && after.is_some_and(has_masked))
}

/// Whether the toolkit has told anything of the active window. A program may load one and draw with another.
fn has_controls(screen: &Screen) -> bool {
    let mut widgets = screen
        .active()
        .into_iter()
        .flat_map(|window| &window.widgets);
    widgets.any(|one| !matches!(one.role, Role::Area | Role::Canvas | Role::Change))
}

/// Whether the action of one of these views types into a masked field.
fn is_masked_at(views: &[StepView], index: usize) -> bool {
    let after = views.get(index + 1).map(|next| &next.screen);
    (views.get(index)).is_some_and(|view| {
        types_text(&view.action) && is_masked(&view.action, &view.screen, after)
    })
}

/// The texts that a case types into masked fields, as far as the toolkit tells.
pub fn masked_texts(device: &mut dyn Device, case: &TestCase) -> Result<Vec<String>> {
    if device.description().toolkit.is_none() || !case.actions.iter().any(types_text) {
        return Ok(Vec::new());
    }
    let views = view_steps(device, case)?;
    let masked = (0..views.len()).filter(|index| is_masked_at(&views, *index));
    let parts = masked.flat_map(|index| views[index].action.parts());
    Ok(parts.filter_map(typed_text).collect())
}

/// Whether an action has a secret in plain text.
pub fn reveals(action: &Action, redactor: &Redactor) -> bool {
    let has_secret = |part: &Action| {
        matches!(part.typing(), Action::Type(text) if redactor.finds(text))
            || names_secret(part, redactor)
    };
    action.parts().iter().any(has_secret)
}

fn names_secret(action: &Action, redactor: &Redactor) -> bool {
    let contents = action.contents().map(String::from_utf8_lossy);
    action.names().iter().any(|name| redactor.finds(&name.text))
        || contents.is_some_and(|text| redactor.finds(&text))
        || matches!(action, Action::PickFile(path, _) if redactor.finds(path))
}

/// Learns a campaign's secrets, and masks them in test cases and in the set-up script.
pub struct Masker<'a> {
    folder: &'a Folder,
    launcher: Launcher<'a>,
    secrets: Secrets,
    reads_widgets: bool,
    /// The user's seeds, until they and the set-up have been searched for secrets.
    unsearched: Option<Vec<TestCase>>,
    setup: Vec<Action>,
    /// The views of the set-up, once it has been looked at.
    setup_views: Vec<StepView>,
    has_device_failed: bool,
}

impl<'a> Masker<'a> {
    pub fn new(
        folder: &'a Folder,
        launcher: Launcher<'a>,
        description: &Description,
        seeds: Vec<TestCase>,
    ) -> Result<Self> {
        Ok(Self {
            folder,
            secrets: Secrets::open(folder.path(), launcher.settings())?,
            reads_widgets: description.toolkit.is_some(),
            unsearched: Some(seeds),
            setup: launcher.settings().setup.clone(),
            setup_views: Vec::new(),
            has_device_failed: false,
            launcher,
        })
    }

    /// A redactor for whatever is shown of a run of these actions.
    pub fn redactor(&self, actions: &[Action]) -> Redactor {
        self.secrets.redactor(actions)
    }

    /// The set-up script, which is masked by the time that any case has been.
    pub fn setup(&self) -> &[Action] {
        &self.setup
    }

    pub fn setup_views(&self) -> &[StepView] {
        &self.setup_views
    }

    /// Whether a device has failed since this was last asked.
    pub fn take_device_failure(&mut self) -> bool {
        std::mem::take(&mut self.has_device_failed)
    }

    /// The same case with a variable for each secret text. Without a device, every text counts as
    /// secret, unless a run has shown that the case `has_no_secret` for a masked field.
    pub fn mask(
        &mut self,
        mut device: Option<&mut dyn Device>,
        case: &TestCase,
        has_no_secret: bool,
    ) -> Result<TestCase> {
        self.search_user_input(device.as_mut().map(|device| &mut **device as _), case)?;
        let redactor = self.redactor(&[]);
        let may_be_secret = |action: &Action| {
            (self.reads_widgets && !has_no_secret && types_text(action))
                || reveals(action, &redactor)
        };
        let Some(last) = case.actions.iter().rposition(may_be_secret) else {
            return Ok(case.clone());
        };
        let head = case.with_actions(case.actions.iter().take(last + 2).cloned().collect());
        let views = device.map(|device| view_steps(device, &head));
        // The device fails after Ctrl-C, and the finding must still be saved.
        self.has_device_failed |= matches!(views, Some(Err(_)));
        let views = views.and_then(Result::ok);
        let actions = self.mask_actions(&case.actions, views.as_deref(), Source::Search)?;
        Ok(case.with_actions(actions))
    }

    /// `views` are those of the first actions. Without them, every text counts as secret.
    fn mask_actions(
        &mut self,
        actions: &[Action],
        views: Option<&[StepView]>,
        source: Source,
    ) -> Result<Vec<Action>> {
        let (redactor, mut hidden) = (self.secrets.redactor(&[]), Vec::new());
        for (index, action) in actions.iter().enumerate() {
            let is_masked = views.is_none_or(|views| is_masked_at(views, index));
            let view = views.and_then(|views| views.get(index));
            let mut hide = |part: &Action| match (typed_text(part), part.place(), view) {
                _ if part.place().is_none() && names_secret(part, &redactor) => Action::Wait(0),
                (Some(text), ..) if is_masked || reveals(part, &redactor) => {
                    let mut hidden = part.clone();
                    *hidden.typing_mut() = self.secrets.hide(text, source);
                    hidden
                }
                // A widget may be named after the secret that it shows.
                (None, Some(Place::Widget(name)), Some(view)) if redactor.finds(&name.text) => {
                    let widget = view.screen.find(name);
                    let spot = widget.map(|widget| view.screen.point_at(widget.spot()));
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
        self.folder.save_secrets(&mut self.secrets)?;
        Ok(hidden)
    }

    /// Searches the set-up and the seeds, once. Mutants may carry their secrets into any field.
    fn search_user_input(
        &mut self,
        mut device: Option<&mut dyn Device>,
        like: &TestCase,
    ) -> Result<()> {
        let Some(seeds) = self.unsearched.take() else {
            return Ok(());
        };
        if self.setup.iter().any(types_text) {
            // Where no widget can be read, any text of a set-up may be its password.
            let is_blind =
                |view: &StepView| types_text(&view.action) && !has_controls(&view.screen);
            let is_readable = self.view_setup(like).is_ok()
                && self.reads_widgets
                && !self.setup_views.iter().any(is_blind);
            let (setup, mut views) = (self.setup.clone(), std::mem::take(&mut self.setup_views));
            self.setup = self.mask_actions(&setup, is_readable.then_some(&views), Source::User)?;
            for (view, action) in views.iter_mut().zip(&self.setup) {
                view.action = action.clone();
            }
            self.setup_views = views;
        }
        for seed in seeds {
            self.secrets.add_user_variables(&seed.actions);
            let found = (device.as_deref_mut()).map(|device| masked_texts(device, &seed));
            self.has_device_failed |= matches!(found, Some(Err(_)));
            let parts = seed.actions.iter().flat_map(Action::parts);
            let all = parts.filter_map(typed_text);
            for text in found.and_then(Result::ok).unwrap_or_else(|| all.collect()) {
                self.secrets.hide(text, Source::User);
            }
        }
        Ok(())
    }

    /// Other runs start after the set-up, so its views need a device without one. `like` supplies the document.
    pub fn view_setup(&mut self, like: &TestCase) -> Result<()> {
        if self.setup_views.len() < self.setup.len() {
            let mut device = self.launcher.open(|settings| {
                settings.setup.clear();
                settings.avoid.clear();
            })?;
            let setup = like.with_actions(self.setup.clone());
            self.setup_views = view_steps_in_full(&mut *device, &setup, 0, &Redactor::default())?;
        }
        Ok(())
    }

    /// The masked case, and the redacted screen that it ends on.
    pub fn capture_screen(
        &mut self,
        device: &mut dyn Device,
        case: &TestCase,
    ) -> Result<(TestCase, Option<StepView>)> {
        self.search_user_input(Some(device), case)?;
        let longer = case.with_actions([&case.actions[..], &[Action::Wait(0)]].concat());
        let redactor = self.redactor(&case.actions);
        let mut views = view_steps_in_full(device, &longer, 1, &redactor)?;
        let actions = self.mask_actions(&case.actions, Some(&views), Source::Search)?;
        let mut last = views.pop();
        for window in last.iter_mut().flat_map(|view| &mut view.screen.windows) {
            window.title = redactor.scrub(&window.title);
        }
        Ok((case.with_actions(actions), last))
    }
}
