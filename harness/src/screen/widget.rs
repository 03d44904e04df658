//! One widget, as a toolkit or a display server reports it.

use pixelfuzz_instrumentation::widgets::{Role, State};
use serde::{Deserialize, Serialize};

use super::area::{Area, Pixel};

/// Something in a window.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Widget {
    /// What it is.
    pub role: Role,
    /// How it is.
    pub state: State,
    /// 1, or more inside another widget.
    pub depth: u8,
    /// What shows of it.
    pub area: Area,
    /// Its label, accessible name, tooltip and name in the program, as far as it has them.
    pub names: Vec<String>,
    /// One more name from its program, or nothing. Programs often give one such name to many widgets in
    /// order to style them.
    pub alias: String,
    /// A name to use in place of a first one that tells nothing, such as `...`. It is mostly empty.
    pub clearer_name: String,
    /// What it shows or holds, up to 4 KiB. It is empty if the widget [is masked](Self::is_masked).
    pub text: String,
    /// The address of the toolkit's object, or 0. It does not leave the supervisor.
    #[serde(skip)]
    pub handle: usize,
}

impl Widget {
    /// A widget of which nothing more is known.
    pub fn new(role: Role, area: Area) -> Self {
        Self {
            role,
            state: State::default(),
            depth: 1,
            area,
            names: Vec::new(),
            alias: String::new(),
            clearer_name: String::new(),
            text: String::new(),
            handle: 0,
        }
    }

    /// Whether it hides what is typed into it, as a password field does.
    pub fn is_masked(&self) -> bool {
        self.state.has(State::MASKED)
    }

    /// Whether the application draws its contents itself.
    pub fn is_canvas(&self) -> bool {
        matches!(self.role, Role::Canvas | Role::Custom)
    }

    /// All its names.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        let all = self.names.iter().chain([&self.alias, &self.clearer_name]);
        all.map(String::as_str).filter(|name| !name.is_empty())
    }

    /// Whether a user can work it now.
    pub fn is_live(&self) -> bool {
        self.role != Role::Label
            && !self.state.has(State::DISABLED)
            && !self.state.has(State::BLOCKED)
    }

    /// Where a click on it goes. The middle of a combo box may be a field.
    pub fn spot(&self) -> Pixel {
        let (area, middle) = (self.area, self.area.middle());
        match (self.role, area.width.checked_sub(10)) {
            (Role::Combo, Some(arrow)) => (area.x.saturating_add_unsigned(arrow), middle.1),
            _ => middle,
        }
    }

    /// Where a click puts the cursor into its text. The middle of a spinner may be one of its arrows,
    /// and GTK ignores a click on the padding at its left.
    pub fn text_spot(&self) -> Pixel {
        match (self.role, self.area.middle()) {
            (Role::Spinner | Role::Combo, (_, y)) => {
                let inset = (self.area.width / 3).min(16);
                (self.area.x.saturating_add_unsigned(inset), y)
            }
            (_, middle) => middle,
        }
    }

    /// Its text. For one that holds none and takes none, such as a button, that is its first name.
    pub fn shown_text(&self) -> &str {
        use Role::{Button, Cell, Check, Item, Menu, Radio, Row, Tab};
        let is_labelled = self.text.is_empty()
            && matches!(
                self.role,
                Button | Cell | Check | Item | Menu | Radio | Row | Tab
            );
        self.names
            .first()
            .filter(|_| is_labelled)
            .unwrap_or(&self.text)
    }

    /// Whether it has more than its role for a name.
    pub fn has_name(&self) -> bool {
        !self.names.is_empty() || !self.clearer_name.is_empty()
    }

    /// Its best name.
    pub fn name(&self) -> &str {
        match &self.clearer_name[..] {
            "" => self.first_name(),
            name => name,
        }
    }

    /// Its first name. A label's text is its name, and a role is that of a widget without any.
    pub fn first_name(&self) -> &str {
        let is_name = self.role == Role::Label && (1..=60).contains(&self.text.len());
        let text = is_name.then_some(&self.text);
        text.or(self.names.first())
            .map_or(self.role.word(), String::as_str)
    }
}
