//! A live run as the laws see it: its window, its commands, and the script that is being drafted.

use pixelfuzz_harness::case::{Action, Law, Subject};
use pixelfuzz_harness::screen::{Kind, Role, Screen, Widget};
use pixelfuzz_harness::{Reading, Result, Run};

use super::draft::{Draft, Line};
use super::offer::Offer;
use crate::walker::canvas::Canvas;
use crate::walker::dialogs::{accepting, dismissal};
use crate::walker::moves::{Control, live_controls};

/// What has come of trying a law once.
pub enum Verdict {
    /// The law does not apply.
    Unfit,
    Held,
    /// The way from the trial's start to a check, and that check, whose run will tell.
    Suspect(Vec<Action>),
}

pub struct Trial<'a> {
    run: &'a mut dyn Run,
    draft: Draft,
    pub performed: Vec<Action>,
    /// These two are as of the last action. The commands are read only if they are needed.
    pub screen: Screen,
    offers: Option<Vec<Offer>>,
    /// Keys that count as commands of the main window.
    keys: Vec<Offer>,
}

impl<'a> Trial<'a> {
    pub fn new(run: &'a mut dyn Run) -> Result<Self> {
        let screen = run.screen()?;
        let mut trial = Self {
            run,
            draft: Draft::default(),
            performed: Vec::new(),
            screen,
            offers: None,
            keys: Vec::new(),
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

    pub fn restart(&mut self) -> Result<()> {
        self.perform(&Action::Restart)?;
        self.leave_dialogs(false)
    }

    pub fn offers(&mut self) -> Result<&[Offer]> {
        let offers = self.offers.take().map_or_else(|| self.read_offers(), Ok)?;
        Ok(self.offers.insert(offers))
    }

    pub fn offer_keys(&mut self, keys: &[Offer]) {
        (self.keys, self.offers) = (keys.into(), None);
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    fn read_offers(&mut self) -> Result<Vec<Offer>> {
        let (commands, keys) = if self.is_at_main_window() {
            (self.run.commands()?, self.keys.clone())
        } else {
            Default::default()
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
            .controls(|one| {
                matches!(one.role, Role::Button | Role::Check | Role::Radio) && one.has_name()
            })
            .into_iter();
        let of_buttons = buttons.map(|one| {
            let mut offer = Offer::new(
                one.widget.name(),
                Action::click(one.middle()),
                Subject::Widget(one.name()),
                one.widget.is_live(),
            );
            offer.is_toggle = one.widget.role != Role::Button;
            offer
        });
        Ok(of_menus.chain(of_buttons).chain(keys).collect())
    }

    /// Those of the topmost window, enabled or not.
    pub fn controls(&self, is_wanted: impl Fn(&Widget) -> bool) -> Vec<Control<'_>> {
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

    pub fn largest_holder(&self) -> Option<Control<'_>> {
        let all =
            self.controls(|one| one.is_canvas() || matches!(one.role, Role::Field | Role::List));
        all.into_iter().max_by_key(|one| one.widget.area.size())
    }

    /// The canvas of the main window, unless a field or a list is larger.
    pub fn canvas(&self) -> Option<Canvas> {
        let is_largest = self
            .largest_holder()
            .is_some_and(|one| one.widget.is_canvas());
        Canvas::of(&self.screen).filter(|_| is_largest && self.is_at_main_window())
    }

    /// Lets as much time pass as a line about the subject does.
    pub fn read(&mut self, subject: &Subject) -> Result<Reading> {
        let reading = self.run.read(subject)?;
        (self.screen, self.offers) = (self.run.screen()?, None);
        Ok(reading)
    }

    pub fn saved_files(&mut self) -> Result<Vec<String>> {
        self.run.saved_files()
    }

    /// What is performed from now on belongs to the check.
    pub fn begin_check(&mut self) {
        self.draft = Draft::after(self.performed.len());
    }

    pub fn note(&mut self, line: Line) {
        self.draft.add(self.performed.len(), line);
    }

    /// Makes the script assume that a command is as it is now. Returns whether a script can tell that.
    pub fn assume(&mut self, command: &Offer) -> bool {
        let line = command.assumption();
        line.map(|line| self.note(Line::Given(line))).is_some()
    }

    pub fn suspect(
        &self,
        check: (Law, &str),
        subject: &Subject,
        canvas: Option<&Subject>,
    ) -> Verdict {
        Verdict::Suspect(self.draft.script(&self.performed, check, subject, canvas))
    }
}
