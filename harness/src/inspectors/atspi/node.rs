//! One accessible object, and the widget that it is.

use pixelfuzz_instrumentation::widgets::{Record, Role, State};

use crate::screen::Area;

/// The bits of `AtspiStateType`.
const CHECKED: u64 = 1 << 4 | 1 << 20 | 1 << 23;
const EDITABLE: u64 = 1 << 7;
const ENABLED: u64 = 1 << 8 | 1 << 24;
const FOCUSED: u64 = 1 << 12;
const SELECTABLE: u64 = 1 << 22;
const SHOWING: u64 = 1 << 25;
const VISIBLE: u64 = 1 << 30;
const DEFAULT: u64 = 1 << 39;
const HAS_POPUP: u64 = 1 << 42;
const PASSWORD_TEXT: u32 = 40;

#[derive(Default)]
pub struct Node {
    /// The name of its connection, and its path.
    pub address: [String; 2],
    pub level: usize,
    /// Whether its parent is a list to choose from.
    pub is_in_list: bool,
    pub children: Vec<usize>,
    /// An `AtspiRole`.
    pub kind: u32,
    pub states: u64,
    pub area: Option<Area>,
    pub name: String,
    pub hint: String,
    pub id: String,
    pub text: String,
}

impl Node {
    /// A mere container may not say whether it shows.
    pub fn is_showing(&self) -> bool {
        self.states & SHOWING != 0 || (self.role().is_none() && self.states & VISIBLE == 0)
    }

    pub fn is_masked(&self) -> bool {
        self.kind == PASSWORD_TEXT
    }

    pub fn role(&self) -> Option<Role> {
        let has = |bits: u64| self.states & bits != 0;
        Some(match self.kind {
            16 | 23 | 69 => Role::Window,
            35 | 43 if has(HAS_POPUP) => Role::Menu,
            129 => Role::Menu,
            43 | 88 => Role::Button,
            7 | 8 | 62 | 130 => Role::Check,
            44 | 45 => Role::Radio,
            35 => Role::Item,
            32 | 90 | 91 if has(SELECTABLE) || self.is_in_list => Role::Row,
            PASSWORD_TEXT | 79 => Role::Field,
            52 => Role::Spinner,
            11 => Role::Combo,
            48 | 51 => Role::Slider,
            37 => Role::Tab,
            65 | 66 | 98 => Role::List,
            6 | 18 => Role::Canvas,
            _ if has(EDITABLE) => Role::Field,
            // Labels, cells, paragraphs, headings and the like. A page has its texts in its sections.
            29 | 32 | 54 | 56 | 61 | 73 | 81 | 83 | 85 | 116 => Role::Label,
            _ => return None,
        })
    }

    pub fn has_text(&self) -> bool {
        matches!(
            self.role(),
            Some(Role::Field | Role::Spinner | Role::Label | Role::Row)
        ) && !self.is_masked()
    }

    /// Whether what is inside it may be widgets of their own.
    pub fn is_container(&self) -> bool {
        self.role()
            .is_none_or(|role| matches!(role, Role::Window | Role::Label | Role::List | Role::Row))
    }

    /// Without its place.
    pub fn record(&self, role: Role) -> Record<'_> {
        let has = |bits: u64| self.states & bits != 0;
        let is_control = !matches!(role, Role::Label | Role::Window);
        let flags = [
            (State::DISABLED, is_control && !has(ENABLED)),
            (State::CHECKED, has(CHECKED)),
            (State::FOCUSED, has(FOCUSED)),
            (State::DEFAULT, has(DEFAULT)),
            (State::MASKED, self.is_masked()),
        ];
        let (name, text) = match (role, &self.text[..]) {
            (Role::Label, "") => ("", &self.name[..]),
            (Role::Label, text) => ("", text),
            (Role::Row, text) => (
                if self.name.is_empty() {
                    text
                } else {
                    &self.name
                },
                "",
            ),
            // A label that has its field inside it also has that field's text.
            (_, text) => (
                self.name
                    .strip_suffix(text)
                    .unwrap_or(&self.name)
                    .trim_end()
                    .trim_end_matches(':'),
                text,
            ),
        };
        Record {
            state: (flags.into_iter()).fold(State::default(), |state, (flag, holds)| {
                state.with(flag, holds)
            }),
            names: [name, &self.hint, &self.id, ""].map(str::as_bytes),
            text: text.as_bytes(),
            ..Record::of(role)
        }
    }
}
