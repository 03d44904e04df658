//! Decides which screens count as the same state of the application.
//!
//! Two screens are the same if their topmost windows have the same controls, whatever their labels
//! and lists show. Screens with the same kind of window and the same roles form a *family*.

use std::collections::{BTreeSet, HashMap};

use pixelfuzz_harness::screen::{Role, Screen, State, Widget, Window};
use pixelfuzz_store::digest;

/// Further screens of a family count as one. Otherwise names that keep changing, as in a list of
/// files, would make new screens without end.
const MAX_FAMILY_SIZE: usize = 64;
const MAX_SCREENS: u16 = 2048;
const MAX_CHECKED: u16 = 1024;

/// Identifies an abstract screen within one [`StateAbstraction`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ScreenId(pub(crate) u16);

/// Numbers the abstract screens in the order in which they are first seen.
#[derive(Default)]
pub struct StateAbstraction {
    screens: HashMap<u64, ScreenId>,
    /// The number and the size of each family.
    families: HashMap<u64, (usize, usize)>,
    /// The number of each screen's family.
    family_numbers: Vec<usize>,
    /// The feature of each check box, radio button and tab that has been seen checked, and of each precondition.
    checked: HashMap<u64, u16>,
}

/// Hashes a widget's role and name. Digits are ignored, because they are mostly counters.
fn identity(widget: &Widget) -> u64 {
    let name = widget.names.first().map_or("", String::as_str);
    let letters = name.bytes().filter(|byte| !byte.is_ascii_digit());
    letters.fold(widget.role as u64, |sum, byte| digest((sum, byte)))
}

/// Skips labels and list rows, which are data, and widgets that lie behind an open popover.
fn controls(window: &Window) -> impl Iterator<Item = &Widget> {
    let widgets = window.widgets.iter();
    widgets.filter(|widget| {
        !matches!(
            widget.role,
            Role::Label | Role::Row | Role::Change | Role::Shape
        ) && !widget.state.has(State::BLOCKED)
    })
}

impl StateAbstraction {
    /// The exclusive upper limit of the numbers that [`Self::features`] returns.
    pub const FEATURES: usize = (MAX_SCREENS + MAX_CHECKED) as usize;

    /// Returns the number of screens seen so far.
    pub fn count(&self) -> usize {
        self.screens.len()
    }

    /// Lists each screen with its family, oldest first.
    pub fn all(&self) -> impl Iterator<Item = (ScreenId, usize)> {
        (0..MAX_SCREENS)
            .map(ScreenId)
            .zip(self.family_numbers.iter().copied())
    }

    /// Returns the number of a screen's family.
    pub fn family_of(&self, screen: ScreenId) -> usize {
        self.family_numbers[usize::from(screen.0)]
    }

    /// Returns the ID of a screen, unless it has no window. The ID depends on the kind of the
    /// topmost window and on the role, name and availability of each control. A screen without a
    /// widget tree is told apart by a coarse hash of its pixels.
    pub fn identify(&mut self, screen: &Screen) -> Option<ScreenId> {
        let top = screen.windows.first()?;
        let roles: BTreeSet<_> = controls(top).map(|widget| widget.role).collect();
        let set: BTreeSet<_> = controls(top)
            .map(|widget| (identity(widget), widget.is_live()))
            .collect();
        let nameless = controls(top)
            .filter(|widget| widget.names.is_empty())
            .count();
        let family = digest((top.kind, roles));
        let pixels = screen.look.map(|look| look.coarse);
        let own = digest((family, set, nameless.checked_ilog2(), pixels));

        let next_family = self.families.len();
        let (number, size) = self.families.entry(family).or_insert((next_family, 0));
        let is_admitted = self.screens.contains_key(&own) || *size < MAX_FAMILY_SIZE;
        let key = if is_admitted { own } else { family };
        let next = u16::try_from(self.screens.len()).unwrap_or(MAX_SCREENS);
        if next < MAX_SCREENS && !self.screens.contains_key(&key) {
            self.screens.insert(key, ScreenId(next));
            self.family_numbers.push(*number);
            *size += 1;
        }
        let overflow = ScreenId(MAX_SCREENS - 1);
        Some(self.screens.get(&key).copied().unwrap_or(overflow))
    }

    /// Returns coverage features: one for the screen and one for each checked widget. These count
    /// separately, because the combinations of ten check boxes would make a thousand screens.
    pub fn features(&mut self, screen: &Screen, id: ScreenId) -> Vec<u16> {
        let mut features = vec![id.0];
        let all = screen.windows.iter().take(1).flat_map(controls);
        for widget in all.filter(|widget| widget.state.has(State::CHECKED)) {
            features.extend(self.feature_for(identity(widget)));
        }
        features
    }

    /// The feature for anything else that can hold on a screen, unless there are too many.
    pub fn feature_for(&mut self, key: u64) -> Option<u16> {
        if let Ok(next @ ..MAX_CHECKED) = u16::try_from(self.checked.len()) {
            self.checked.entry(key).or_insert(MAX_SCREENS + next);
        }
        self.checked.get(&key).copied()
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::screen::{Area, Kind};

    use super::*;

    fn screen(widgets: &[(Role, &str, State)]) -> Screen {
        let widget = |&(role, name, state): &(Role, &str, State)| Widget {
            names: vec![name.into()],
            state,
            ..Widget::new(role, Area::default())
        };
        let mut window = Window::new(Kind::Window, Area::default());
        window.widgets = widgets.iter().map(widget).collect();
        Screen {
            windows: vec![window],
            ..Screen::default()
        }
    }

    #[test]
    fn volatile_text_makes_no_screen_but_an_enabled_button_does() {
        let (mut abstraction, on) = (StateAbstraction::default(), State::default());
        let mut id = |label, button, state| {
            abstraction.identify(&screen(&[
                (Role::Label, label, on),
                (Role::Row, label, on),
                (Role::Button, label, State::BLOCKED),
                (Role::Button, button, state),
            ]))
        };
        let first = id("one", "Undo 1", on);
        assert_eq!(first, id("two", "Undo 25", State::FOCUSED));
        assert_ne!(first, id("one", "Undo 1", State::DISABLED));
        assert_ne!(first, id("one", "Redo 1", on));
    }

    #[test]
    fn ever_new_names_stop_making_screens() {
        let mut abstraction = StateAbstraction::default();
        for length in 1..1000 {
            let name = "x".repeat(length);
            abstraction.identify(&screen(&[(Role::Item, &name, State::default())]));
        }
        assert_eq!(abstraction.count(), MAX_FAMILY_SIZE + 1);
        abstraction.identify(&screen(&[(Role::Button, "OK", State::default())]));
        assert_eq!(abstraction.count(), MAX_FAMILY_SIZE + 2);
    }

    #[test]
    fn checked_widgets_count_one_by_one() {
        let mut abstraction = StateAbstraction::default();
        let mut features = BTreeSet::new();
        for mask in 0..8 {
            let state = |bit: u8| State::default().with(State::CHECKED, mask >> bit & 1 == 1);
            let screen = screen(&[
                (Role::Check, "a", state(0)),
                (Role::Check, "b", state(1)),
                (Role::Check, "c", state(2)),
            ]);
            let id = abstraction.identify(&screen).unwrap();
            features.extend(abstraction.features(&screen, id));
        }
        assert_eq!(features.len(), 1 + 3);
    }
}
