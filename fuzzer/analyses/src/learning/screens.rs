//! The screens that learning has seen, and which words can be given on each.
//!
//! The learning algorithm knows a screen only by a number, its [`ViewId`]. Two screens get the same number
//! if they have the same controls and the same words can be given on them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hasher;

use clap::ValueEnum;
use pixelfuzz_console::{count, notice};
use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Kind, Role, Screen, State, Widget, Window};
use pixelfuzz_harness::{Avoid, printable};
use pixelfuzz_models::mealy::{Input, ViewId};
use pixelfuzz_store::digest;
use serde::{Deserialize, Serialize};

use super::alphabet::Filters;
use super::word::Word;

/// The view of an application that has ended.
pub const ENDED: ViewId = 0;
const LONGEST_NAME: usize = 40;

/// Which widgets the words may operate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
    /// The widgets of the topmost window, as on a phone
    #[default]
    Top,
    /// The widgets of dialogs, and only the menus of the main window
    Dialogs,
    /// The widgets of every window
    All,
}

/// All screens with the same [`digest_of`].
#[derive(Clone, Serialize, Deserialize)]
struct AbstractScreen {
    digest: u32,
    name: String,
    /// The size of the alphabet when it was first seen. Only those words tell its views apart, so
    /// that a view stays the same while the alphabet grows.
    early_words: usize,
    /// Whether each later word can be given on its sample.
    later: Vec<bool>,
    #[serde(skip)]
    sample: Option<Screen>,
}

/// An abstract screen, and whether each of its early words can be given.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct View {
    #[serde(rename = "outline")]
    screen: usize,
    takes: Vec<bool>,
}

/// The part of a [`ScreenTable`] that the journal keeps.
#[derive(Serialize, Deserialize)]
pub struct SavedTable {
    reach: Reach,
    words: Vec<String>,
    screens: Vec<AbstractScreen>,
    #[serde(rename = "sights")]
    views: Vec<View>,
}

/// The alphabet, and the screens on which its words can be given.
pub struct ScreenTable {
    words: Vec<Word>,
    screens: Vec<AbstractScreen>,
    /// The view with the ID 1 comes first.
    views: Vec<View>,
    /// Set if the alphabet grows with the screens.
    filters: Option<Filters>,
    /// The labels of the words that there was no room for.
    left_out: HashSet<String>,
    avoid: Avoid,
    pub(super) reach: Reach,
    /// A cache of views by the digest of the whole screen.
    known: HashMap<u64, ViewId>,
}

fn controls(window: &Window) -> impl Iterator<Item = &Widget> {
    window
        .widgets
        .iter()
        .filter(|widget| !matches!(widget.role, Role::Label | Role::Row | Role::Change))
        .filter(|widget| !widget.role.is_secondary())
}

/// Hashes each window's kind and its set of controls: their roles, their names without digits, and
/// whether they are enabled. Stored models have it in their outputs, so it must never change.
fn digest_of(screen: &Screen) -> u32 {
    let mut hasher = fnv::FnvHasher::default();
    for window in &screen.windows {
        let line = |widget: &Widget| {
            let name = widget
                .first_name()
                .replace(|one: char| one.is_ascii_digit(), "");
            format!("{} {} {name}\n", widget.role.word(), widget.is_live())
        };
        hasher.write(&[match window.kind {
            Kind::Window => b'w',
            Kind::Dialog => b'd',
            Kind::Popup => b'p',
        }]);
        let lines: BTreeSet<_> = controls(window).map(line).collect();
        hasher.write(String::from_iter(lines).as_bytes());
    }
    screen
        .look
        .inspect(|look| hasher.write(&look.coarse.to_le_bytes()));
    let [a, b, c, d, ..] = hasher.finish().to_be_bytes();
    u32::from_be_bytes([a, b, c, d])
}

fn has_popover(top: &Window) -> bool {
    top.widgets
        .iter()
        .any(|widget| widget.state.has(State::BLOCKED))
}

/// Names the window that a screen is in. A menu or a popover counts as part of the window below it.
pub fn window_name(screen: &Screen) -> Option<String> {
    let window = screen.windows.iter().find(|one| one.kind != Kind::Popup)?;
    let title = printable(window.title.trim());
    (!title.is_empty()).then(|| title.chars().take(LONGEST_NAME).collect())
}

/// Names a screen by its title, or else by its first controls.
fn name_of(screen: &Screen) -> String {
    let Some(top) = screen.windows.first() else {
        return "no window".into();
    };
    let name = if top.title.trim().is_empty() || top.kind == Kind::Popup || has_popover(top) {
        let open = controls(top).filter(|widget| !widget.state.has(State::BLOCKED));
        let names: Vec<_> = open.take(2).map(Widget::name).collect();
        format!("[{}]", names.join(", "))
    } else {
        top.title.trim().into()
    };
    let name = printable(&name).replace(" / ", "/");
    name.chars().take(LONGEST_NAME).collect()
}

impl ScreenTable {
    /// An empty table. Without `words`, the alphabet grows with the widgets that pass the filters.
    pub(super) fn new(
        words: Option<Vec<Word>>,
        filters: &Filters,
        avoid: Avoid,
        reach: Reach,
    ) -> Self {
        Self {
            filters: words.is_none().then(|| filters.clone()),
            words: words.unwrap_or_else(|| vec![Word::of(Action::Back)]),
            screens: Vec::new(),
            views: Vec::new(),
            left_out: HashSet::new(),
            avoid,
            reach,
            known: HashMap::new(),
        }
    }

    /// The alphabet so far. An [`Input`] is an index into it.
    pub fn words(&self) -> &[Word] {
        &self.words
    }

    /// Tells the user if the limits on the alphabet have left words out.
    pub fn mention_left_out(&self) {
        if let Some(example) = self.left_out.iter().min() {
            let words = count(self.left_out.len(), "word", "words");
            notice(format_args!(
                "--per-screen and --words leave out {words}, such as: {example}"
            ));
        }
    }

    pub(super) fn labels(&self) -> Vec<String> {
        self.words.iter().map(|word| word.label.clone()).collect()
    }

    pub(super) fn has(&self, view: ViewId) -> bool {
        view <= self.views.len()
    }

    pub(super) fn save(&self) -> SavedTable {
        SavedTable {
            reach: self.reach,
            words: self.labels(),
            screens: self.screens.clone(),
            views: self.views.clone(),
        }
    }

    /// Fills a new table from a journal. The error is the cause of a refusal.
    pub(super) fn restore(&mut self, saved: SavedTable) -> Result<(), String> {
        let words = saved.words.iter().map(|label| label.parse());
        let words = words.collect::<Result<Vec<Word>, _>>()?;
        if saved.reach != self.reach || (self.filters.is_none() && words != self.words) {
            return Err("it was learned with another alphabet or another --reach".into());
        }
        (self.words, self.screens, self.views) = (words, saved.screens, saved.views);
        let words = self.words.len();
        let has_words =
            |one: &AbstractScreen| one.early_words.saturating_add(one.later.len()) <= words;
        let early_words = |view: &View| self.screens.get(view.screen).map(|one| one.early_words);
        let fits = |view: &View| early_words(view) == Some(view.takes.len());
        let is_sound = self.screens.iter().all(has_words) && self.views.iter().all(fits);
        is_sound.then_some(()).ok_or("it is damaged".into())
    }

    fn is_in_reach(&self, screen: &Screen, widget: &Widget) -> bool {
        let address = std::ptr::from_ref(widget);
        let is_below = |window: &Window| window.widgets.as_ptr_range().contains(&address);
        let is_wanted = match (self.reach, &screen.windows[..]) {
            (Reach::All, _) => true,
            (Reach::Dialogs, [main]) => widget.role == Role::Menu || has_popover(main),
            (_, all) => !all.iter().skip(1).any(is_below),
        };
        is_wanted && !widget.state.has(State::BLOCKED) && !self.avoid.covers(widget)
    }

    /// Whether each of some words can be given.
    pub(super) fn can_give(&self, screen: &Screen, words: &[Word]) -> Vec<bool> {
        let look_up = screen.finder();
        let fits = |word: &Word, widget: &Widget| {
            word.means(widget)
                && !widget.state.has(State::DISABLED)
                && self.is_in_reach(screen, widget)
        };
        let can_give = |word: &Word| match word.widget() {
            Some(name) => look_up(name).is_some_and(|widget| fits(word, widget)),
            None => true,
        };
        words.iter().map(can_give).collect()
    }

    /// Adds the words of a screen, if the alphabet grows.
    pub fn grow(&mut self, screen: &Screen) {
        let Some(filters) = &self.filters else { return };
        let [mut chosen, mut rest] =
            filters.words_for(screen, |widget| self.is_in_reach(screen, widget));
        // Escape does not leave every window, and one without words would seem a dead end.
        if chosen.is_empty()
            && matches!(&screen.windows[..], [top, _, ..] if top.kind != Kind::Popup)
        {
            chosen.push(Word::of(Action::Close));
        }
        for word in chosen {
            if self.words.len() >= filters.words.into() {
                rest.push(word);
            } else if !self.words.contains(&word) {
                self.left_out.remove(&word.label);
                self.words.push(word);
            }
        }
        rest.retain(|word| !self.words.contains(word));
        self.left_out
            .extend(rest.into_iter().map(|word| word.label));
    }

    fn find_or_add(&mut self, screen: &Screen) -> usize {
        let digest = digest_of(screen);
        let known = self.screens.iter().position(|one| one.digest == digest);
        let index = known.unwrap_or(self.screens.len());
        if known.is_none() {
            self.grow(screen);
            self.screens.push(AbstractScreen {
                digest,
                name: name_of(screen),
                early_words: self.words.len(),
                later: Vec::new(),
                sample: None,
            });
        }
        let sample = &mut self.screens[index].sample;
        sample.get_or_insert_with(|| screen.clone());
        for index in 0..self.screens.len() {
            let one = &self.screens[index];
            let new_words = &self.words[one.early_words + one.later.len()..];
            if let Some(sample) = one.sample.as_ref().filter(|_| !new_words.is_empty()) {
                let later = self.can_give(sample, new_words);
                self.screens[index].later.extend(later);
            }
        }
        index
    }

    pub(super) fn view_of(&mut self, screen: &Screen) -> ViewId {
        let key = digest(screen);
        if let Some(view) = self.known.get(&key) {
            return *view;
        }
        let index = self.find_or_add(screen);
        let view = View {
            screen: index,
            takes: self.can_give(screen, &self.words[..self.screens[index].early_words]),
        };
        let known = self.views.iter().position(|known| *known == view);
        let index = known.unwrap_or(self.views.len());
        self.views.extend(known.is_none().then_some(view));
        *self.known.entry(key).or_insert(index + 1)
    }

    fn view(&self, id: ViewId) -> Option<(&View, &AbstractScreen)> {
        let view = self.views.get(id.checked_sub(1)?)?;
        Some((view, &self.screens[view.screen]))
    }

    pub(super) fn takes(&self, view: ViewId, input: Input) -> bool {
        self.view(view)
            .is_some_and(|(view, screen)| match input.checked_sub(view.takes.len()) {
                None => view.takes[input],
                Some(later) => screen.later.get(later) == Some(&true),
            })
    }

    /// Names a view as in `Preferences #3fa2c1d4`.
    pub(super) fn name(&self, view: ViewId) -> Option<String> {
        self.view(view)
            .map(|(_, screen)| format!("{} #{:08x}", screen.name, screen.digest))
    }
}

#[cfg(test)]
mod tests {
    use pixelfuzz_harness::screen::Area;

    use super::*;

    #[test]
    fn a_view_is_stored_under_its_released_names() {
        let view: View = serde_json::from_str(r#"{"outline": 2, "takes": [true]}"#).unwrap();
        assert_eq!((view.screen, view.takes), (2, vec![true]));
    }

    #[test]
    fn the_digest_of_version_1_stands() {
        let screen = |button: &str, label: &str| {
            let widget = |role, name: &str| Widget {
                names: vec![name.into()],
                ..Widget::new(role, Area::default())
            };
            let mut screen = Screen::default();
            screen.windows.push(Window {
                kind: Kind::Dialog,
                title: label.into(),
                area: Area::default(),
                widgets: vec![widget(Role::Button, button), widget(Role::Label, label)],
                chooser: None,
            });
            screen
        };
        assert_eq!(digest_of(&screen("Undo 1", "a")), 0x6965_f812);
        assert_eq!(digest_of(&screen("Undo 25", "b")), 0x6965_f812);
        assert_ne!(digest_of(&screen("Redo 1", "a")), 0x6965_f812);
    }
}
