//! Abstract screens: what is the same however an application's texts change.

use std::collections::{BTreeSet, HashMap};

use pixelfuzz_harness::screen::{Role, Screen, State, Widget, Window};

use pixelfuzz_store::digest;

/// A family is the screens that have the same kind of window and the same roles. Names that change
/// all the time, as in a list of files, make one grow without end, so beyond this size all further
/// ones count as one screen.
const LARGEST_FAMILY: usize = 64;
const MOST_SCREENS: u16 = 2048;
const MOST_TICKS: u16 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ScreenId(pub(super) u16);

#[derive(Default)]
pub struct StateAbstraction {
    screens: HashMap<u64, ScreenId>,
    /// The number and the size of each family.
    families: HashMap<u64, (usize, usize)>,
    /// The number of each screen's family.
    family_numbers: Vec<usize>,
    /// The check boxes, choices and tabs that have been seen ticked.
    ticks: HashMap<u64, u16>,
}

/// Digits in a name mostly count something.
fn identity(widget: &Widget) -> u64 {
    let name = widget.names.first().map_or("", String::as_str);
    let letters = name.bytes().filter(|byte| !byte.is_ascii_digit());
    letters.fold(widget.role as u64, |sum, byte| digest((sum, byte)))
}

/// The rows of a list are data, like texts. What an open popover blocks lies behind it.
fn controls(window: &Window) -> impl Iterator<Item = &Widget> {
    let widgets = window.widgets.iter();
    widgets.filter(|widget| {
        !matches!(widget.role, Role::Label | Role::Row | Role::Change)
            && !widget.state.has(State::BLOCKED)
    })
}

impl StateAbstraction {
    /// [`Self::features`] are below this.
    pub const FEATURES: usize = (MOST_SCREENS + MOST_TICKS) as usize;

    pub fn count(&self) -> usize {
        self.screens.len()
    }

    /// Each screen, oldest first, with its family.
    pub fn all(&self) -> impl Iterator<Item = (ScreenId, usize)> {
        (0..MOST_SCREENS)
            .map(ScreenId)
            .zip(self.family_numbers.iter().copied())
    }

    pub fn family_of(&self, screen: ScreenId) -> usize {
        self.family_numbers[usize::from(screen.0)]
    }

    /// A screen is its topmost window: the kind, and the set of its controls, each with its role,
    /// its name and whether it can be worked. Where there are no names, the coarse look stands in.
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
        let own = digest((
            family,
            set,
            nameless.checked_ilog2(),
            screen.look.map(|look| look.coarse),
        ));

        let next_family = self.families.len();
        let (number, size) = self.families.entry(family).or_insert((next_family, 0));
        let is_admitted = self.screens.contains_key(&own) || *size < LARGEST_FAMILY;
        let key = if is_admitted { own } else { family };
        let next = u16::try_from(self.screens.len()).unwrap_or(MOST_SCREENS);
        if next < MOST_SCREENS && !self.screens.contains_key(&key) {
            self.screens.insert(key, ScreenId(next));
            self.family_numbers.push(*number);
            *size += 1;
        }
        Some(
            self.screens
                .get(&key)
                .copied()
                .unwrap_or(ScreenId(MOST_SCREENS - 1)),
        )
    }

    /// The screen itself, and each tick on it. Ticks count one by one, since ten check boxes would
    /// make a thousand screens.
    pub fn features(&mut self, screen: &Screen, id: ScreenId) -> Vec<u16> {
        let mut features = vec![id.0];
        let all = screen.windows.iter().take(1).flat_map(controls);
        for widget in all.filter(|widget| widget.state.has(State::CHECKED)) {
            let (key, next) = (identity(widget), u16::try_from(self.ticks.len()));
            if let Ok(next @ ..MOST_TICKS) = next {
                self.ticks.entry(key).or_insert(MOST_SCREENS + next);
            }
            features.extend(self.ticks.get(&key));
        }
        features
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
        let window = Window {
            kind: Kind::Window,
            title: String::new(),
            area: Area::default(),
            widgets: widgets.iter().map(widget).collect(),
        };
        Screen {
            windows: vec![window],
            ..Screen::default()
        }
    }

    #[test]
    fn volatile_text_makes_no_screen_but_an_enabled_button_does() {
        let (mut atlas, on) = (StateAbstraction::default(), State::default());
        let mut id = |label, button, state| {
            atlas.identify(&screen(&[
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
        let mut atlas = StateAbstraction::default();
        for length in 1..1000 {
            atlas.identify(&screen(&[(
                Role::Item,
                &"x".repeat(length),
                State::default(),
            )]));
        }
        assert_eq!(atlas.count(), LARGEST_FAMILY + 1);
        atlas.identify(&screen(&[(Role::Button, "OK", State::default())]));
        assert_eq!(atlas.count(), LARGEST_FAMILY + 2);
    }

    #[test]
    fn ticks_count_one_by_one() {
        let mut atlas = StateAbstraction::default();
        let mut features = BTreeSet::new();
        for ticked in 0..8 {
            let state = |bit: u8| State::default().with(State::CHECKED, ticked >> bit & 1 == 1);
            let screen = screen(&[
                (Role::Check, "a", state(0)),
                (Role::Check, "b", state(1)),
                (Role::Check, "c", state(2)),
            ]);
            let id = atlas.identify(&screen).unwrap();
            features.extend(atlas.features(&screen, id));
        }
        assert_eq!(features.len(), 1 + 3);
    }
}
