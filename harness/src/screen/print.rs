//! A screen as `replay --widgets` prints it.

use std::collections::HashMap;
use std::fmt::{self, Display};

use super::names::is_markup;
use super::{Role, Screen, State, Window};
use crate::case::{Name, quote};

/// One line for each window and widget. A widget's name is written as a script takes it.
impl Display for Screen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let short = |text: &str| match text.char_indices().nth(60) {
            Some((end, _)) => format!("{}...", quote(&text[..end])),
            None => quote(text),
        };
        let numbers: HashMap<_, _> = self
            .named()
            .map(|(one, number)| (&raw const *one, number))
            .collect();
        for Window {
            kind,
            title,
            area: frame,
            widgets,
            chooser,
        } in &self.windows
        {
            write!(out, "{}", format!("{kind:?}").to_lowercase())?;
            if !title.is_empty() {
                write!(out, " {}", short(title))?;
            }
            write!(out, ", {}x{}", frame.width, frame.height)?;
            if let Some(chooser) = chooser {
                write!(out, ", file chooser ({})", chooser.word())?;
            }
            writeln!(out)?;
            for widget in widgets.iter().filter(|one| one.role != Role::Change) {
                let number = numbers.get(&&raw const *widget).copied();
                let name = Name {
                    text: widget.name().to_owned(),
                    number: number.unwrap_or(1),
                };
                let (indent, area) = (2 * usize::from(widget.depth), widget.area);
                let (x, y) = (area.x - frame.x, area.y - frame.y);
                write!(out, "{:indent$}{} {name}", "", widget.role.word())?;
                write!(out, " at {x} {y}, {}x{}", area.width, area.height)?;
                let flags = State::ALL
                    .iter()
                    .filter(|(flag, _)| widget.state.has(*flag));
                for word in flags
                    .map(|(_, word)| *word)
                    .chain(number.is_none().then_some("covered"))
                {
                    write!(out, ", {word}")?;
                }
                if !widget.text.is_empty() && widget.text != name.text {
                    write!(out, ", text {}", short(&widget.text))?;
                }
                let others =
                    (widget.all_names()).filter(|other| *other != name.text && !is_markup(other));
                for (index, other) in others.enumerate() {
                    write!(
                        out,
                        "{} {}",
                        if index == 0 { ", also" } else { "" },
                        short(other)
                    )?;
                }
                writeln!(out)?;
            }
        }
        Ok(())
    }
}
