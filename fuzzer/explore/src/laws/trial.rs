//! A live run as the laws see it: its commands, and the content of its window.

use pixelfuzz_harness::case::{Action, Assertion, Condition, Name, Predicate, Subject, Value};
use pixelfuzz_harness::screen::{Kind, Role, Screen, State, Widget};
use pixelfuzz_harness::{Reading, Result, Run};

use crate::rng::Rng;
use crate::walker::dialogs::{accepting, dismissal};
use crate::walker::moves::{Control, ctrl, live_controls};

/// A canvas that is smaller in either direction is a ruler, a swatch or a preview.
const SMALLEST_CANVAS: u16 = 150;
/// A field that is lower has one line.
const SEVERAL_LINES: u16 = 60;
/// Each has both cases, and letters outside ASCII and Latin-1.
const LINES: [&str; 3] = ["Café", "b Aé ΩZ", "<a & \"Ü\">, 1.50"];
const TEXTS: [&str; 2] = ["b Café\n\ta ΩZ \n1", "if (X) {\n  \"ü\", <y>;\n\n}"];

/// A command, in a menu or on a button.
#[derive(Clone)]
pub struct Offer {
    /// Without its dots.
    pub name: String,
    pub action: Action,
    subject: Subject,
    pub is_enabled: bool,
    pub has_dots: bool,
}

/// Picks the next command to try.
pub type Choose<'a> = &'a mut dyn FnMut(&[Offer]) -> Option<Offer>;

impl Offer {
    fn new(name: &str, action: Action, subject: Subject, is_enabled: bool) -> Self {
        Self {
            name: name.trim_end_matches(['.', '…', ' ']).into(),
            action,
            has_dots: name.ends_with(['.', '…']),
            subject,
            is_enabled,
        }
    }

    /// The path of its menu, which is empty for a button.
    pub fn menu(&self) -> &[Name] {
        match &self.action {
            Action::Menu(path) => &path[..path.len() - 1],
            _ => &[],
        }
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        let mut own = self.name.split(|one: char| !one.is_alphanumeric());
        own.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
    }

    /// Whether it is in a menu that may have edits.
    pub fn may_edit(&self) -> bool {
        const OTHERS: [&str; 12] = [
            "file",
            "view",
            "go",
            "search",
            "select",
            "bookmarks",
            "window",
            "windows",
            "widgets",
            "options",
            "settings",
            "help",
        ];
        self.menu()
            .first()
            .is_some_and(|top| !OTHERS.contains(&&top.text.to_lowercase()[..]))
    }

    /// Whether it seems to keep the document and its history.
    pub fn stays_in_document(&self) -> bool {
        let others = [
            "quit", "exit", "close", "new", "open", "load", "reload", "revert", "undo", "redo",
            "history",
        ];
        !self.has_word(&others)
    }

    /// The line that assumes it to be enabled or not, as it is.
    pub fn assumption(&self) -> Action {
        let (subject, is_negated) = (self.subject.clone(), !self.is_enabled);
        Action::Expect(Assertion::Assume(Condition {
            subject,
            is_negated,
            predicate: Predicate::Enabled,
        }))
    }
}

/// What each widget that holds content shows.
pub struct Contents(pub Vec<(Name, Reading)>);

impl Contents {
    pub fn of(&self, name: &Name) -> Option<&Reading> {
        self.0
            .iter()
            .find_map(|(one, reading)| (one == name).then_some(reading))
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (self.0.iter())
            .all(|(name, reading)| other.of(name).is_some_and(|other| reading.is_like(other)))
    }

    pub fn has_picture(&self) -> bool {
        self.0.iter().any(|(_, reading)| reading.text().is_none())
    }
}

/// Makes the lines about the content of one widget.
pub struct Lines<'a>(pub &'a Name);

impl Lines<'_> {
    pub fn remember(&self, name: &str) -> Action {
        Action::Expect(Assertion::Remember(
            Subject::Content(self.0.clone()),
            name.into(),
        ))
    }

    fn is(&self, name: &str, is_negated: bool) -> Condition {
        let predicate = Predicate::Is(Value::Remembered(name.into()));
        Condition {
            subject: Subject::Content(self.0.clone()),
            is_negated,
            predicate,
        }
    }

    pub fn assume_same(&self, name: &str) -> Action {
        Action::Expect(Assertion::Assume(self.is(name, false)))
    }

    pub fn assume_other(&self, name: &str) -> Action {
        Action::Expect(Assertion::Assume(self.is(name, true)))
    }

    pub fn expect(&self, name: &str) -> Action {
        Action::Expect(Assertion::Expect(self.is(name, false)))
    }
}

fn size(widget: &Widget) -> u32 {
    u32::from(widget.area.width) * u32::from(widget.area.height)
}

pub struct Trial<'a> {
    run: &'a mut dyn Run,
    reads_canvases: bool,
    pub performed: Vec<Action>,
    /// These two are as of the last action. The commands are read only if they are needed.
    pub screen: Screen,
    offers: Option<Vec<Offer>>,
}

impl<'a> Trial<'a> {
    pub fn new(run: &'a mut dyn Run, reads_canvases: bool) -> Result<Self> {
        let screen = run.screen()?;
        let mut trial = Self {
            run,
            reads_canvases,
            performed: Vec::new(),
            screen,
            offers: None,
        };
        trial.leave_dialogs(true)?;
        Ok(trial)
    }

    /// Returns to a main window, if a few steps do that. With `accepts`, the first of them is an OK.
    pub fn leave_dialogs(&mut self, accepts: bool) -> Result<()> {
        for accepts in [accepts && self.screen.chooser().is_none(), false, false] {
            if !self.is_at_main_window() {
                let controls = self.live_controls();
                let button = accepting(&self.screen, &controls).filter(|_| accepts);
                let way_out = button.map_or_else(
                    || dismissal(&self.screen, &controls),
                    |one| Action::click(one.middle()),
                );
                self.perform(&way_out)?;
            }
        }
        Ok(())
    }

    pub fn offers(&mut self) -> Result<&[Offer]> {
        let offers = self.offers.take().map_or_else(|| self.read_offers(), Ok)?;
        Ok(self.offers.insert(offers))
    }

    fn read_offers(&mut self) -> Result<Vec<Offer>> {
        let commands = if self.is_at_main_window() {
            self.run.commands()?
        } else {
            Vec::new()
        };
        let of_menus = commands.into_iter().filter_map(|one| {
            let (action, subject) = (
                Action::Menu(one.path.clone()),
                Subject::Command(one.path.clone()),
            );
            Some(Offer::new(
                &one.path.last()?.text,
                action,
                subject,
                one.is_enabled,
            ))
        });
        let buttons = self
            .controls(|one| one.role == Role::Button && one.has_name())
            .into_iter();
        let of_buttons = buttons.map(|one| {
            Offer::new(
                one.widget.name(),
                Action::click(one.middle()),
                Subject::Widget(one.name()),
                one.widget.is_live(),
            )
        });
        Ok(of_menus.chain(of_buttons).collect())
    }

    /// Those of the topmost window, enabled or not.
    fn controls(&self, is_wanted: impl Fn(&Widget) -> bool) -> Vec<Control<'_>> {
        let (screen, on_top) = (
            &self.screen,
            self.screen
                .windows
                .first()
                .map(|top| top.widgets.as_ptr_range()),
        );
        let is_on_top = |one: &Widget| {
            on_top
                .as_ref()
                .is_some_and(|top| top.contains(&std::ptr::from_ref(one)))
        };
        let named = screen
            .named()
            .filter(|(one, _)| is_on_top(one) && is_wanted(one));
        named
            .map(|(widget, number)| Control {
                screen,
                widget,
                number,
            })
            .collect()
    }

    pub fn live_controls(&self) -> Vec<Control<'_>> {
        live_controls(&self.screen, false)
    }

    pub fn is_at_main_window(&self) -> bool {
        let top = self.screen.windows.first();
        top.is_some_and(|top| top.kind == Kind::Window && top.chooser.is_none())
    }

    /// Does nothing once the run is over, and the screen is then empty.
    pub fn perform(&mut self, action: &Action) -> Result<()> {
        if !self.screen.windows.is_empty() {
            let step = self.run.step(action)?;
            self.performed
                .extend(step.was_performed.then(|| action.clone()));
            (self.screen, self.offers) = (self.run.screen()?, None);
        }
        Ok(())
    }

    /// The command with the shortest name among those that fit. One in a menu goes before a button.
    pub fn offer(&mut self, fits: fn(&Offer) -> bool) -> Result<Option<Offer>> {
        let fitting = self.offers()?.iter().filter(|one| fits(one));
        Ok(fitting
            .min_by_key(|one| (!matches!(one.action, Action::Menu(_)), one.name.len()))
            .cloned())
    }

    /// A command that changes this may have turned to another document.
    pub fn documents(&self) -> (usize, Vec<bool>) {
        let tabs = self.controls(|one| one.role == Role::Tab).into_iter();
        let tabs: Vec<_> = tabs
            .map(|one| one.widget.state.has(State::CHECKED))
            .collect();
        (self.screen.windows.len(), tabs)
    }

    fn largest_holder(&self) -> Option<Control<'_>> {
        let all =
            self.controls(|one| one.is_canvas() || matches!(one.role, Role::Field | Role::List));
        all.into_iter().max_by_key(|one| size(one.widget))
    }

    pub fn contents(&mut self) -> Result<Contents> {
        if let Some(name) = self.largest_holder().map(Control::name) {
            // This line lets time pass, as it will in the script.
            self.run.step(&Lines(&name).remember("content"))?;
            self.screen = self.run.screen()?;
        }
        // A small widget beside a large one, such as a cell's name or a list of edits, is about the view.
        let largest = self.largest_holder().map_or(0, |one| size(one.widget));
        let holds_content = |one: &Widget| match one.role {
            _ if size(one) < largest / 3 => false,
            Role::Field => one.is_live() && !one.is_masked(),
            Role::List => true,
            _ => {
                self.reads_canvases
                    && one.is_canvas()
                    && one.area.width.min(one.area.height) >= SMALLEST_CANVAS
            }
        };
        let holders = self.controls(holds_content).into_iter();
        let holders: Vec<_> = holders
            .map(|one| (one.name(), one.widget.clone()))
            .collect();
        let has_list = holders.iter().any(|(_, widget)| widget.role == Role::List);
        let with_rows = has_list.then(|| self.run.screen_with_rows()).transpose()?;
        let has_canvas = holders.iter().any(|(_, widget)| widget.is_canvas());
        let picture = has_canvas.then(|| self.run.screenshot()).transpose()?;
        let read = |(name, widget): (Name, Widget)| match picture
            .as_ref()
            .filter(|_| widget.is_canvas())
        {
            Some(picture) => (name, Reading::Picture(picture.cropped(widget.area).into())),
            None => (
                name,
                Reading::content_of(&widget, with_rows.as_ref().unwrap_or(&self.screen)),
            ),
        };
        Ok(Contents(holders.into_iter().map(read).collect()))
    }

    /// Mostly puts a text into the largest field, and sometimes selects it.
    pub fn add_content(&mut self, rng: &mut Rng) -> Result<()> {
        let field = self.largest_holder().filter(|one| {
            one.widget.role == Role::Field && one.widget.is_live() && !one.widget.is_masked()
        });
        let Some(field) = field.filter(|one| one.widget.text.is_empty() || !rng.one_in(3)) else {
            return Ok(());
        };
        let mut actions = if field.widget.area.height < SEVERAL_LINES {
            vec![Action::Set(
                field.name(),
                Action::Type((*rng.pick(&LINES)).into()).into(),
            )]
        } else {
            vec![
                Action::Clipboard(rng.pick(&TEXTS).as_bytes().into()),
                Action::click(field.middle()),
                ctrl('v'),
            ]
        };
        actions.extend(rng.one_in(2).then(|| ctrl('a')));
        actions.iter().try_for_each(|action| self.perform(action))
    }
}
