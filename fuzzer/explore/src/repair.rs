//! Fitting an action from an earlier campaign to a build that may have renamed or moved what it names.

use pixelfuzz_harness::case::{Action, Name, Place};
use pixelfuzz_harness::screen::{Command, Role, Screen};
use pixelfuzz_harness::{Result, Run};

/// Names that are less alike than this, from 0 to 1, are taken for different things.
const LEAST_LIKENESS: f64 = 0.6;

fn likeness(old: &Name, new: &Name) -> f64 {
    let words = |name: &Name| -> Vec<_> {
        let all = name.text.split(|one: char| !one.is_alphanumeric());
        all.filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (old, new) = (words(old), words(new));
    if old.is_empty() || new.is_empty() {
        return 0.0;
    }
    let is_within =
        |part: &[String], whole: &[String]| part.iter().all(|word| whole.contains(word));
    let of_letters = strsim::sorensen_dice(&old.join(" "), &new.join(" "));
    // "Merge" may have become "Merge All Layers".
    if is_within(&old, &new) || is_within(&new, &old) {
        return LEAST_LIKENESS + (1.0 - LEAST_LIKENESS) * of_letters;
    }
    of_letters
}

fn most_alike<T>(all: impl IntoIterator<Item = T>, likeness: impl Fn(&T) -> f64) -> Option<T> {
    let rated = all.into_iter().map(|one| (likeness(&one), one));
    let best = rated.max_by(|one, other| one.0.total_cmp(&other.0));
    best.filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .map(|(_, one)| one)
}

/// The path of the entry that `path` most likely means now. Its own name counts most, since an entry may
/// have moved to another menu.
fn nearest_entry(path: &[Name], entries: Vec<Command>) -> Option<Vec<Name>> {
    let rate = |other: &Vec<Name>| {
        let of = |old: Option<&Name>, new: Option<&Name>| {
            old.zip(new).map_or(0.0, |(old, new)| likeness(old, new))
        };
        let own = if other == path {
            2.0
        } else {
            of(path.last(), other.last())
        };
        let above = of(path.iter().nth_back(1), other.iter().nth_back(1));
        if own < LEAST_LIKENESS {
            0.0
        } else {
            own + 0.1 * above
        }
    };
    most_alike(entries.into_iter().map(|one| one.path), rate)
}

/// The name of the widget that an action most likely means now.
fn nearest_widget(name: &Name, action: &Action, screen: &Screen) -> Option<Name> {
    if !screen.lacks_subject(action) {
        return Some(name.clone());
    }
    let fits = |role| match action {
        Action::Set(..) => matches!(role, Role::Field | Role::Spinner),
        Action::Choose(..) => role == Role::Combo,
        _ => true,
    };
    let live = screen
        .named()
        .filter(|(one, _)| one.is_live() && one.has_name() && fits(one.role));
    let names = live.map(|(one, number)| Name {
        text: one.name().into(),
        number,
    });
    most_alike(names, |other| likeness(name, other))
}

/// The action as it fits the screen now, or nothing if it would only end the run.
pub fn repair(action: &Action, screen: &Screen, run: &mut dyn Run) -> Result<Option<Action>> {
    Ok(match (action, action.place()) {
        (Action::Menu(path), _) => {
            let commands = run.commands()?;
            if commands.is_empty() || screen.has_popup() {
                return Ok(Some(action.clone()));
            }
            nearest_entry(path, commands).map(Action::Menu)
        }
        (Action::Choose(list, entry), _) => {
            let Some(list) = nearest_widget(list, action, screen) else {
                return Ok(None);
            };
            let path = nearest_entry(&[list.clone(), entry.clone()], run.choices(&list)?);
            path.and_then(|mut path| path.pop())
                .map(|entry| Action::Choose(list, entry))
        }
        (Action::Set(field, typing), _) => {
            nearest_widget(field, action, screen).map(|field| Action::Set(field, typing.clone()))
        }
        // The name may be that of a row, which the screen does not have.
        (_, Some(Place::Widget(name))) if screen.lacks_subject(action) => {
            let name = nearest_widget(name, action, &run.screen_with_rows()?);
            name.map(|name| action.at(Place::Widget(name)))
        }
        _ => Some(action.clone()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_after_it_has_been_renamed_or_moved() {
        let path = |text: &str| -> Vec<_> { text.split('/').map(Name::first).collect() };
        let entries = [
            "File/Save",
            "File/Save As…",
            "Layer/Merge All Layers",
            "Tools/Preferences",
            "Edit/+",
            "View/Colors",
        ];
        for (old, new) in [
            ("File/Save", Some("File/Save")),
            ("File/Save as...", Some("File/Save As…")),
            ("Edit/Merge", Some("Layer/Merge All Layers")),
            ("Edit/Preferences", Some("Tools/Preferences")),
            ("View/Colours", Some("View/Colors")),
            ("Edit/+", Some("Edit/+")),
            ("File/Print", None),
        ] {
            let commands = entries.map(|entry| Command {
                path: path(entry),
                is_enabled: true,
            });
            assert_eq!(
                nearest_entry(&path(old), commands.into()),
                new.map(path),
                "{old}"
            );
        }
    }
}
