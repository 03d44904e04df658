//! Answering a toolkit's file chooser. Its own widgets run none of the application's code, so a walk
//! at most picks a filter, and then names a file.

use pixelfuzz_harness::case::Action;
use pixelfuzz_harness::screen::{Chooser, Role, Screen};
use pixelfuzz_harness::{Result, Run};
use pixelfuzz_store::digest;

use super::history::Position;
use super::moves::Control;
use super::{Choice, Walker};
use crate::documents::ending;

/// The endings in a filter such as `Images (*.png *.gif)`.
fn endings_in(filter: &str) -> Vec<&str> {
    let rests = filter.split('.').skip(1);
    let words = rests.filter_map(|rest| rest.split(|one: char| !one.is_alphanumeric()).next());
    words
        .filter(|word| (1..=10).contains(&word.len()))
        .collect()
}

/// Whether a drop-down list of a chooser is about the type of the file, and not about its folder or name.
fn is_filter(control: &Control) -> bool {
    let (text, name) = (&control.widget.text, control.widget.name());
    control.widget.role == Role::Combo
        && !text.is_empty()
        && !text.starts_with('/')
        && name != "Name"
}

/// The endings that a chooser for saving has in its filter, or else in the name that it proposes.
fn endings_to_save<'a>(filter: &'a str, controls: &[Control<'a>]) -> Vec<&'a str> {
    let field = controls.iter().find(|one| one.widget.role == Role::Field);
    let endings = Some(endings_in(filter)).filter(|all| !all.is_empty());
    endings.unwrap_or_else(|| endings_in(field.map_or("", |field| &field.widget.text)))
}

/// The same for the filter that is chosen now.
pub fn proposed_endings<'a>(controls: &[Control<'a>]) -> Vec<&'a str> {
    let filter = controls.iter().find(|one| is_filter(one));
    endings_to_save(filter.map_or("", |one| &one.widget.text), controls)
}

/// Whether a widget of a chooser may be one that the application has added.
pub fn is_option(control: &Control) -> bool {
    let role = control.widget.role;
    is_filter(control) || (matches!(role, Role::Check | Role::Spinner) && control.widget.has_name())
}

impl Walker {
    pub(super) fn answer_chooser(
        &mut self,
        run: &mut dyn Run,
        (screen, controls): (&Screen, &[Control]),
        position: Position,
        choice: &mut Choice,
    ) -> Result<Vec<Action>> {
        let filters: Vec<_> = controls.iter().copied().filter(is_filter).collect();
        let texts: Vec<_> = filters.iter().map(|one| &one.widget.text[..]).collect();
        let (mut filter, mut actions) = (texts.join(" "), Vec::new());
        // A list that names no ending may still have entries that do.
        if self.history.is_known(position.screen)
            && !self.rng.one_in(3)
            && let Some(list) = self.rng.any(&filters)
            && let Some(mut entry) = self.try_entry(run.choices(&list.name())?, position, choice)
            && let Some(name) = entry.path.pop()
        {
            filter.clone_from(&name.text);
            actions.push(Action::Choose(list.name(), name));
        }
        if screen.chooser() == Some(Chooser::Open) {
            self.commands.record_opener();
        }
        let title = screen.windows.first().map_or("", |top| &top.title);
        let offers = (self.documents).offers(&format!("{title} {filter}"), &mut self.rng);
        let key = |name: &str| digest((title, name));
        let weights =
            (offers.iter()).map(|one| one.weight * self.history.weight(key(&one.name), position));
        let offer = &offers[self.rng.weighted_index(&weights.collect::<Vec<_>>())];
        actions.push(match screen.chooser() {
            Some(Chooser::Open) => Action::PickFile(offer.name.clone(), offer.bytes.map(Vec::from)),
            Some(Chooser::Save) => {
                let endings = endings_to_save(&filter, controls);
                let name = match self.rng.any(&endings).filter(|_| !self.rng.one_in(6)) {
                    Some(ending) => format!("saved.{ending}"),
                    None if self.rng.one_in(2) => format!("saved.{}", ending(&offer.name)),
                    None => "saved".into(),
                };
                Action::PickFile(name, None)
            }
            _ => Action::PickFile("Documents".into(), None),
        });
        if let Some(Action::PickFile(name, _)) = actions.last() {
            self.history.count_try(key(name), position);
            choice.key = Some(key(name));
        }
        Ok(actions)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn endings_are_read_from_any_kind_of_filter() {
        assert_eq!(super::endings_in("Images (*.png *.gif)"), ["png", "gif"]);
        assert_eq!(super::endings_in("Diagram1.dia"), ["dia"]);
        assert!(super::endings_in("All files (*.*)").is_empty());
    }
}
