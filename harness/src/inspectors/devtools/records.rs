//! Making the runtime's records of what `page.js` answers.

use pixelfuzz_instrumentation::widgets::{Record, Role, State};
use serde::Deserialize;
use serde_json::Value;

use crate::display::Windows;
use crate::inspectors::interface::{to_area, window_of, within};

#[derive(Deserialize)]
struct Page {
    title: String,
    /// Like all areas, it is on the screen.
    window: [i32; 4],
    widgets: Vec<Widget>,
}

#[derive(Deserialize)]
struct Widget {
    role: String,
    flags: Vec<String>,
    depth: u8,
    area: [i32; 4],
    /// The number of its element, if that takes direct input.
    element: Option<u32>,
    names: [String; 4],
    text: String,
}

/// `handles` has the bits that those of all the page's elements share.
pub fn widgets(value: Value, handles: usize, windows: &Windows, answer: &mut Vec<u8>) {
    let Ok(page) = serde_json::from_value::<Page>(value) else {
        return;
    };
    let Some(window) =
        to_area(page.window).and_then(|area| window_of(area, Some((area.x, area.y)), windows))
    else {
        return;
    };
    let title = Record {
        window: window.id,
        names: [page.title.as_bytes(), b"", b"", b""],
        ..Record::of(Role::Window)
    };
    let widgets = page.widgets.iter().filter_map(|widget| {
        let (role, _) = Role::ALL
            .into_iter()
            .find(|(_, word)| *word == widget.role)?;
        let add = |state: State, (flag, word)| {
            state.with(flag, widget.flags.iter().any(|one| one == word))
        };
        Some(Record {
            window: window.id,
            handle: widget
                .element
                .map_or(0, |element| handles | element as usize),
            state: State::ALL.into_iter().fold(State::default(), add),
            depth: widget.depth,
            area: within(window, to_area(widget.area)?),
            names: widget.names.each_ref().map(String::as_bytes),
            text: widget.text.as_bytes(),
            ..Record::of(role)
        })
    });
    for record in widgets.chain([title]) {
        record.write(|bytes| answer.extend(bytes));
    }
}

/// Takes the label of each option of a list, and whether it is enabled.
pub fn entries(value: Value, answer: &mut Vec<u8>) {
    let options: Vec<(String, bool)> = serde_json::from_value(value).unwrap_or_default();
    let records = options.iter().map(|(label, is_enabled)| Record {
        depth: 1,
        state: State::default().with(State::DISABLED, !is_enabled),
        names: [label.as_bytes(), b"", b"", b""],
        ..Record::of(Role::Item)
    });
    for record in [Record::of(Role::Menu)].into_iter().chain(records) {
        record.write(|bytes| answer.extend(bytes));
    }
}
