//! Telling whether a command has turned to another document, whose Undo is about other edits.

use std::collections::BTreeSet;

use pixelfuzz_harness::screen::{Role, State};

use super::trial::Trial;

/// What shows which document a window is about.
pub struct ShownDocument {
    windows: usize,
    /// Whether each tab is the current one.
    tabs: Vec<bool>,
    title: BTreeSet<String>,
}

/// A draft may be called by its first words, which are left out.
fn title_words(title: &str, text: &str) -> BTreeSet<String> {
    let words = |all: &str| -> BTreeSet<_> {
        let words = all.split(|one: char| !one.is_alphanumeric());
        words
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    };
    &words(title) - &words(text)
}

impl ShownDocument {
    pub fn of(trial: &Trial) -> Self {
        let (windows, tabs) = (
            &trial.screen.windows,
            trial.controls(|one| one.role == Role::Tab),
        );
        let title = windows.first().map_or("", |top| &top.title);
        let text = trial.largest_holder().map_or("", |one| &one.widget.text);
        Self {
            windows: windows.len(),
            tabs: (tabs.iter().map(|one| one.widget.state.has(State::CHECKED))).collect(),
            title: title_words(title, text),
        }
    }

    /// An edit may add a word such as "modified" to the title, and Undo may take that away.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.windows, &self.tabs) == (other.windows, &other.tabs)
            && (self.title.is_subset(&other.title) || other.title.is_subset(&self.title))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_tells_another_document_from_an_edited_one() {
        let shown = |(title, text)| ShownDocument {
            windows: 1,
            tabs: Vec::new(),
            title: title_words(title, text),
        };
        for (one, other, is_like) in [
            (("a.txt", "x"), ("*a.txt", "y"), true),
            (("a.txt - Pad", ""), ("a.txt [modified] - Pad", "y"), true),
            (("New Document (Draft)", ""), ("b é (Draft)", "b é\n"), true),
            (("b é (Draft)", "b é"), ("B É (Draft)", "B É"), true),
            (("sample.txt", "A sample"), ("*Untitled", "b"), false),
            (("Note 1 - Pad", "x"), ("Note 2 - Pad", "y"), false),
        ] {
            assert_eq!(shown(one).is_like(&shown(other)), is_like, "{other:?}");
        }
    }
}
