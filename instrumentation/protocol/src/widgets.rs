//! What the runtime reports of an application's widgets.

use core::ffi::CStr;

/// The toolkits whose widgets the runtime can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Toolkit {
    Tk = 1,
    Gtk2,
    Gtk3,
    Gtk4,
    Quick5,
    Quick6,
    Qt5,
    Qt6,
    Swing,
}

impl Toolkit {
    /// Each toolkit with its name and the library that holds its widgets, in the order of their
    /// numbers. If a process has loaded several, the last one counts: Qt and Swing may load GTK
    /// for a theme, and Qt's adapter reads both widgets and Qt Quick's items.
    pub const ALL: [(Self, &str, &CStr); 9] = [
        (Self::Tk, "Tk", c"libtk8.6.so"),
        (Self::Gtk2, "GTK 2", c"libgtk-x11-2.0.so.0"),
        (Self::Gtk3, "GTK 3", c"libgtk-3.so.0"),
        (Self::Gtk4, "GTK 4", c"libgtk-4.so.1"),
        (Self::Quick5, "Qt Quick 5", c"libQt5Quick.so.5"),
        (Self::Quick6, "Qt Quick 6", c"libQt6Quick.so.6"),
        (Self::Qt5, "Qt 5", c"libQt5Widgets.so.5"),
        (Self::Qt6, "Qt 6", c"libQt6Widgets.so.6"),
        (Self::Swing, "Swing", c"libawt_xawt.so"),
    ];

    /// Its name for messages, as in `GTK 3`.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize - 1].1
    }

    /// Whether it is a version of GTK.
    pub fn is_gtk(self) -> bool {
        matches!(self, Self::Gtk2 | Self::Gtk3 | Self::Gtk4)
    }

    /// Whether its thread answers from within `poll`. The others wait on a condition, and answer when
    /// their queue of events gets its turn.
    pub fn waits_in_poll(self) -> bool {
        !matches!(self, Self::Tk | Self::Swing)
    }
}

/// The libraries of `WebKitGTK`, whose views are widgets of GTK.
pub const WEBKITS: [&CStr; 3] = [
    c"libwebkit2gtk-4.0.so.37",
    c"libwebkit2gtk-4.1.so.0",
    c"libwebkitgtk-6.0.so.4",
];

/// What the supervisor wants to know. The runtime sets it back to 0 once it has answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// The widgets that are showing.
    Widgets = 1,
    /// The keys that stand for widgets, showing or not. Each is the `text` of a record.
    Shortcuts,
    /// Like [`Self::Widgets`], with the cells of lists, the arrows of spinners and the titles of docks.
    Rows,
    /// The entries of the menus or drop-down lists whose handles are the operation's argument. Each
    /// handle gets a record of depth 0, which its entries and theirs follow.
    Entries,
    /// Nothing. An answer shows that the toolkit's thread still takes events.
    Ping,
    /// Java's stacks, whatever their threads are doing. Each thread has a record of depth 0, which is
    /// focused for the event thread and disabled for one that waits. Its calls follow, the innermost first.
    Threads,
}

impl Question {
    /// Each question, in the order of their numbers.
    pub const ALL: [Self; 6] = [
        Self::Widgets,
        Self::Shortcuts,
        Self::Rows,
        Self::Entries,
        Self::Ping,
        Self::Threads,
    ];
}

/// Stands in for the [`Question`] while the runtime is inside the toolkit.
pub const ANSWERING: u8 = u8::MAX;

/// What a widget is to its user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Role {
    /// A window or a menu as a whole.
    Window,
    /// A push button.
    Button,
    /// A check box, a switch, or a button that stays down.
    Check,
    /// One of several choices.
    Radio,
    /// It opens a menu.
    Menu,
    /// A line of a menu.
    Item,
    /// A line or a cell of a list.
    Row,
    /// It takes text.
    Field,
    /// It takes a number, and has arrows.
    Spinner,
    /// It opens a list of choices.
    Combo,
    /// A slider or a scroll bar.
    Slider,
    /// The tab of a page.
    Tab,
    /// Rows or icons that are not widgets of their own.
    List,
    /// Text to be read.
    Label,
    /// The application draws it itself.
    Canvas,
    /// An X window without children, of which nothing else is known.
    Area,
    /// Pixels that the last action changed.
    Change,
    /// A text in a [`Self::List`].
    Cell,
    /// A canvas of the application's own class, which is known only by taking the mouse and painting.
    Custom,
    /// An item of the scene that a canvas shows.
    Shape,
    /// The title bar of a panel that can be moved.
    Dock,
    /// The button that steps a [`Self::Spinner`] up or down.
    Arrow,
}

impl Role {
    /// Each role and its word, in the order of their numbers.
    pub const ALL: [(Self, &str); 22] = [
        (Self::Window, "window"),
        (Self::Button, "button"),
        (Self::Check, "check"),
        (Self::Radio, "radio"),
        (Self::Menu, "menu"),
        (Self::Item, "item"),
        (Self::Row, "row"),
        (Self::Field, "field"),
        (Self::Spinner, "spinner"),
        (Self::Combo, "combo"),
        (Self::Slider, "slider"),
        (Self::Tab, "tab"),
        (Self::List, "list"),
        (Self::Label, "label"),
        (Self::Canvas, "canvas"),
        (Self::Area, "area"),
        (Self::Change, "change"),
        (Self::Cell, "cell"),
        (Self::Custom, "canvas"),
        (Self::Shape, "shape"),
        (Self::Dock, "dock"),
        (Self::Arrow, "arrow"),
    ];

    /// As in `button`.
    pub fn word(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether such widgets count after all others of their name, so that scripts mean the same with
    /// and without them.
    pub fn is_secondary(self) -> bool {
        self >= Self::Cell
    }

    /// Whether the application draws such a widget itself.
    pub fn is_canvas(self) -> bool {
        matches!(self, Self::Canvas | Self::Custom)
    }
}

/// What a file chooser asks for. Its word is the text of a record for the chooser's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Chooser {
    /// A file that exists.
    Open,
    /// The name of a file to write.
    Save,
    /// A folder.
    Folder,
}

impl Chooser {
    /// Each kind and its word, in the order of their numbers.
    pub const ALL: [(Self, &str); 3] = [
        (Self::Open, "open"),
        (Self::Save, "save"),
        (Self::Folder, "folder"),
    ];

    /// As in `save`.
    pub fn word(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// The state of a widget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct State(u8);

impl State {
    /// It is greyed out.
    pub const DISABLED: Self = Self(1);
    /// It is ticked, down or chosen.
    pub const CHECKED: Self = Self(2);
    /// It has the keyboard.
    pub const FOCUSED: Self = Self(4);
    /// Return activates it.
    pub const DEFAULT: Self = Self(8);
    /// A dialog or a menu is in the way.
    pub const BLOCKED: Self = Self(16);
    /// It hides what is typed into it, as a password field does. Its text is never read.
    pub const MASKED: Self = Self(32);
    /// It has no room for all of its text. Only an answer with rows tells this.
    pub const CLIPPED: Self = Self(64);

    /// For a window: it keeps input from the others. Only on Wayland is it the toolkit that tells this.
    pub const MODAL: Self = Self(128);

    /// Each flag of a widget, and its word.
    pub const ALL: [(Self, &str); 7] = [
        (Self::DISABLED, "disabled"),
        (Self::CHECKED, "checked"),
        (Self::FOCUSED, "focused"),
        (Self::DEFAULT, "default"),
        (Self::BLOCKED, "blocked"),
        (Self::MASKED, "masked"),
        (Self::CLIPPED, "clipped"),
    ];

    /// The same state, with `flag` added if it `holds`.
    #[must_use]
    pub fn with(self, flag: Self, holds: bool) -> Self {
        Self(self.0 | if holds { flag.0 } else { 0 })
    }

    /// Whether the flag is set.
    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// One widget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// The X window or the Wayland surface that it is in.
    pub window: u32,
    /// The address of the toolkit's object for it, or 0.
    pub handle: usize,
    /// What kind of control it is.
    pub role: Role,
    /// Whether it is disabled, checked and so on.
    pub state: State,
    /// How many reported widgets it is inside of, its window included.
    pub depth: u8,
    /// The left, top, width and height of what shows of it, within the window.
    pub area: [i16; 4],
    /// What it may be called, best first, in UTF-8. Any may be empty.
    pub names: [&'a [u8]; 4],
    /// One more name from its program: that of `gtk_widget_set_name`, or the name of a `QAction`. For
    /// a widget without any name, it is that of the tool item around it, of its icon or of its class.
    pub alias: &'a [u8],
    /// What it shows or holds.
    pub text: &'a [u8],
}

impl<'a> Record<'a> {
    /// Names and texts are cut off here.
    pub const LONGEST_TEXT: u16 = 4096;

    /// A record that says nothing but its role.
    pub fn of(role: Role) -> Self {
        Self {
            window: 0,
            handle: 0,
            role,
            state: State::default(),
            depth: 0,
            area: [0; 4],
            names: [b""; 4],
            alias: b"",
            text: b"",
        }
    }

    /// Hands its bytes to `append`, piece by piece.
    pub fn write(&self, mut append: impl FnMut(&[u8])) {
        append(&self.window.to_ne_bytes());
        append(&self.handle.to_ne_bytes());
        append(&[self.role as u8, self.state.0, self.depth]);
        append(self.area.map(i16::to_ne_bytes).as_flattened());
        for text in self.names.iter().chain([&self.alias, &self.text]) {
            let length = u16::try_from(text.len()).unwrap_or(u16::MAX);
            let length = length.min(Self::LONGEST_TEXT);
            append(&length.to_ne_bytes());
            append(&text[..length.into()]);
        }
    }

    /// The whole records in an answer.
    pub fn all_in(mut answer: &'a [u8]) -> impl Iterator<Item = Self> {
        core::iter::from_fn(move || Self::read(&mut answer))
    }

    /// Takes a record from the start of `bytes`, if a whole one is there.
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let window = u32::from_ne_bytes(take(bytes)?);
        let handle = usize::from_ne_bytes(take(bytes)?);
        let [role, state, depth] = take(bytes)?;
        let mut record = Self {
            window,
            handle,
            state: State(state),
            depth,
            ..Self::of(Role::ALL.get(usize::from(role))?.0)
        };
        for number in &mut record.area {
            *number = i16::from_ne_bytes(take(bytes)?);
        }
        let others = [&mut record.alias, &mut record.text];
        for text in record.names.iter_mut().chain(others) {
            let length = u16::from_ne_bytes(take(bytes)?);
            *text = bytes.split_off(..usize::from(length))?;
        }
        Some(record)
    }
}
