//! Finding out what shows in a run, and where an action is to go.

use pixelfuzz_instrumentation::Answer;
use pixelfuzz_instrumentation::widgets::Question;

use super::engine::Engine;
use super::picture::{self, Picture};
use super::session::Session;
use super::surroundings::{HEIGHT, WIDTH};
use super::tree;
use crate::case::{Action, Chord, Expectation, Modifier, Place};
use crate::limits::WIDGETS;
use crate::screen::{Screen, Shortcut, Widget};
use crate::{Outcome, Result};

impl Session {
    /// Where on the screen an action starts and ends. Returns nothing if it is not to be performed.
    pub fn aim(
        &mut self,
        engine: &mut Engine,
        action: &Action,
        is_in_burst: bool,
    ) -> Result<Option<[(i16, i16); 2]>> {
        if matches!(action, Action::Home | Action::Rotate(_)) {
            self.remark(action, "it is left out, as only a phone has that");
            return Ok(None);
        }
        let windows = &self.desktop.windows;
        let path = match (action, action.place()) {
            (Action::Drag(from, to, anchor), _) => {
                Some([from, to].map(|point| windows.locate(*point, *anchor)))
            }
            (_, Some(Place::Point(point, anchor))) => Some([windows.locate(*point, *anchor); 2]),
            (_, Some(Place::Widget(name))) => {
                let screen = self.screen(engine)?;
                let (spot, obstacle) = (screen.find(name).map(Widget::spot), screen.obstacle(name));
                if let Some(obstacle) = obstacle {
                    self.remark(action, &obstacle);
                }
                let Some(spot) = spot else {
                    self.outcome = self.outcome.or(Some(Outcome::NoWidget));
                    return Ok(None);
                };
                Some([spot; 2])
            }
            (_, None) => None,
        };
        let is_allowed = engine.avoid.is_empty()
            || !(is_in_burst || self.is_to_be_avoided(engine, action, path)?);
        if !is_allowed {
            self.remark(action, "--avoid leaves it out");
        }
        Ok(is_allowed.then_some(path.unwrap_or_default()))
    }

    /// Ends the run unless an expectation holds. No time passes. Returns whether it was checked.
    pub fn check(&mut self, engine: &mut Engine, expectation: &Expectation) -> Result<bool> {
        let failure = self.screen(engine)?.failure_of(expectation);

        if self.outcome.is_some() {
            return Ok(false);
        }
        self.past.actions += 1;
        self.past.checks += 1;
        if let Some((outcome, remark)) = failure {
            self.remark(&Action::Expect(expectation.clone()), &remark);
            self.outcome = Some(outcome);
        }
        Ok(true)
    }

    fn remark(&mut self, action: &Action, remark: &str) {
        if self.outcome.is_none() {
            self.past.remarks.push(format!("`{action}`: {remark}"));
        }
    }

    fn is_to_be_avoided(
        &mut self,
        engine: &mut Engine,
        action: &Action,
        path: Option<[(i16, i16); 2]>,
    ) -> Result<bool> {
        let chords = match (action, path) {
            (_, Some(path)) => {
                let screen = self.screen(engine)?;
                return Ok(engine.avoid.forbids_pointing(screen, action, path));
            }
            (Action::Key(chord), _) => vec![*chord],
            (Action::Erase, _) => vec![
                Chord::of_character('a').toggled(Modifier::Ctrl),
                Chord::of_character('\u{8}'),
            ],
            _ => match action.typed() {
                // After a tab or a new line, the rest of the text may go anywhere.
                Some(text) if text.contains(char::is_control) => return Ok(true),
                Some(text) => text.chars().map(Chord::of_character).collect(),
                None => return Ok(false),
            },
        };
        let shortcuts = self.shortcuts(engine)?;
        let screen = self.screen(engine)?;
        Ok(chords
            .into_iter()
            .any(|chord| engine.avoid.forbids_key(screen, &shortcuts, chord)))
    }

    pub fn screen(&mut self, engine: &mut Engine) -> Result<&Screen> {
        let screen = match self.screen.take() {
            Some(screen) => screen,
            None => self.read_screen(engine)?,
        };
        Ok(self.screen.insert(screen))
    }

    fn read_screen(&mut self, engine: &mut Engine) -> Result<Screen> {
        let answer = self.ask(engine, Question::Widgets)?;
        if self.outcome.is_some() {
            return Ok(Screen::default());
        }
        let stack = tree::stack(&self.desktop.windows, &answer);
        let (mut screen, unread) = tree::screen(&stack, &answer);
        let before = self.past.picture.take();
        for (index, open) in unread {
            let widgets = &mut screen.windows[index].widgets;
            *widgets = picture::leaves(&self.desktop, open)?;
            if index == 0
                && let Some(now) = Picture::of(&self.desktop, open)?
            {
                widgets.extend(before.iter().flat_map(|before| now.changes_since(before)));
                screen.look = Some(now.look());
                self.past.picture = Some(now);
            }
        }
        tree::mark_blocked(&mut screen, &stack);
        (screen.size.width, screen.size.height) = (WIDTH, HEIGHT);
        Ok(screen)
    }

    pub fn shortcuts(&mut self, engine: &mut Engine) -> Result<Vec<Shortcut>> {
        let screen = self.screen.take();
        let answer = self.ask(engine, Question::Shortcuts)?;
        self.screen = screen.filter(|_| self.outcome.is_none());
        Ok(tree::shortcuts(&answer))
    }

    /// Returns the answer's records, or none.
    fn ask(&mut self, engine: &mut Engine, question: Question) -> Result<Vec<u8>> {
        if engine.application.toolkit.is_none() || self.outcome.is_some() {
            return Ok(Vec::new());
        }
        self.unreported.add(&engine.maps.take());
        self.collect(engine);
        engine.world.runtime.ask(self.application, question);
        // A getter may log a critical message that no user would have caused.
        engine.world.output.is_muted = true;
        let rested = self.attempt(engine, |session, world| {
            world.rest(Some(&mut session.desktop))
        });
        engine.world.output.is_muted = false;
        engine.world.runtime.forget_events();
        rested?;
        // A getter may be the application's own code, but no action has reached it.
        engine.maps.take();
        Ok(match engine.world.runtime.answer() {
            Answer::Given(records) if tree::is_within_limit(&records) => records,
            Answer::Given(_) | Answer::TooLong => {
                self.past.remarks.push(format!(
                    "more than {WIDGETS} widgets are showing, or their texts are longer than 4 MiB"
                ));
                self.outcome = Some(Outcome::NoWidget);
                Vec::new()
            }
            Answer::NotHeard => Vec::new(),
            // No user could have caused this, so it is no finding.
            Answer::Unfinished => {
                engine.world.runtime.clear_fault();
                self.past
                    .remarks
                    .push("the application ended or hung while its widgets were read".into());
                self.outcome = Some(Outcome::NoWidget);
                Vec::new()
            }
        })
    }
}
