//! The gestures that answer a file chooser.

use xkeysym::key;

use super::{OPENING_PAUSES, Search, click};
use crate::Result;
use crate::case::{Action, Chord, Modifier};
use crate::gui::files;
use crate::screen::{Chooser, Role, Screen, State, Widget};

/// GTK's chooser looks a typed path up 150 ms after the last key, and ignores Return until then.
const COMPLETION: u32 = 200;

/// The field that takes the file's name, in a chooser that always shows it.
fn name_field(screen: &Screen) -> Option<Widget> {
    let fields = || (screen.top_layer()).filter(|one| one.role == Role::Field && one.is_live());
    let of_qt = fields().find(|one| one.all_names().any(|name| name == "fileNameEdit"));
    // KDE's is part of a combo box.
    let combo = (screen.top_layer()).find(|one| one.role == Role::Combo && one.name() == "Name");
    let of_kde = || fields().find(|one| combo.is_some_and(|combo| combo.area.contains(one.spot())));
    of_qt.or_else(of_kde).or_else(|| fields().next()).cloned()
}

impl Search<'_, '_, '_> {
    /// Types the path into the chooser, which works whatever folder and filter that shows.
    pub(super) fn pick_file(
        &mut self,
        path: &str,
        contents: Option<&[u8]>,
    ) -> Result<Option<Action>> {
        self.close_menus()?;
        for _ in 0..OPENING_PAUSES {
            if self.performer.screen()?.chooser().is_some() || !self.perform(Action::Wait(0))? {
                break;
            }
        }
        let Some(chooser) = self.performer.screen()?.chooser() else {
            self.missing = Some("no file chooser of GTK, Qt, KDE, Tk or Swing is open".into());
            return Ok(None);
        };
        let path = match files::prepare(self.performer.execution, chooser, path, contents) {
            Ok(path) => path,
            Err(cause) => {
                self.missing = Some(cause);
                return Ok(None);
            }
        };
        let field = if self.is_gtk() && chooser != Chooser::Save {
            self.show_location()?
        } else {
            name_field(self.performer.screen()?)
        };
        let Some(field) = field else {
            self.missing =
                (!self.is_left_out).then(|| "the chooser has no field for a name".into());
            return Ok(None);
        };
        let has_typed = self.select_text(&field)?
            && self.perform(Action::Type(path))?
            && self.perform(Action::Wait(COMPLETION))?;
        self.performer.execution.progress.confirms_chooser = has_typed;
        Ok(has_typed.then(|| Action::Key(Chord::of_keysym(key::Return))))
    }

    /// Unless it saves, GTK's chooser shows its field only after ctrl+l, which also hides it again. GTK 2
    /// has none while it lists the recent files, so it is sent to the last of its places first.
    fn show_location(&mut self) -> Result<Option<Widget>> {
        let key = Action::Key(Chord::of_character('l').toggled(Modifier::Ctrl));
        for attempt in 0..4 {
            if attempt == 2 {
                let widgets = self.performer.screen_with_rows()?.top_layer();
                let cells = widgets.skip_while(|one| one.role != Role::Cell);
                let place = cells.take_while(|one| one.role == Role::Cell).last();
                if let Some(spot) = place.map(Widget::spot) {
                    self.perform(click(spot))?;
                }
            }
            if !self.perform(key.clone())? {
                break;
            }
            let is_it = |one: &&Widget| one.role == Role::Field && one.state.has(State::FOCUSED);
            if let Some(field) = self.performer.screen()?.top_layer().find(is_it) {
                return Ok(Some(field.clone()));
            }
        }
        Ok(None)
    }
}
