//! The commands that a window offers, which the laws know by their English names.

use pixelfuzz_harness::case::{Action, Assertion, Condition, Name, Predicate, Subject};

/// A command in a menu or on a button, or a gesture with a name.
#[derive(Clone)]
pub struct Offer {
    /// Without its dots.
    pub name: String,
    pub action: Action,
    /// What shows whether it is enabled. A gesture has nothing of the kind.
    subject: Option<Subject>,
    pub is_enabled: bool,
    pub has_dots: bool,
    /// Whether it is a button that stays down, as those of tools do.
    pub is_toggle: bool,
}

/// Picks the next command to try.
pub type Choose<'a> = &'a mut dyn FnMut(&[Offer]) -> Option<Offer>;

fn has_word(name: &str, words: &[&str]) -> bool {
    let mut own = name.split(|one: char| !one.is_alphanumeric());
    own.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

impl Offer {
    pub fn new(name: &str, action: Action, subject: Subject, is_enabled: bool) -> Self {
        Self {
            name: name.trim_end_matches(['.', '…', ' ']).into(),
            action,
            has_dots: name.ends_with(['.', '…']),
            subject: Some(subject),
            is_enabled,
            is_toggle: false,
        }
    }

    pub fn of_gesture(name: &str, gesture: Action) -> Self {
        Self {
            name: name.into(),
            action: gesture,
            subject: None,
            is_enabled: true,
            has_dots: false,
            is_toggle: false,
        }
    }

    /// The path of its menu, which is empty for a button.
    pub fn menu(&self) -> &[Name] {
        match &self.action {
            Action::Menu(path) => &path[..path.len() - 1],
            _ => &[],
        }
    }

    pub fn is_called(&self, names: &[&str]) -> bool {
        names.iter().any(|one| self.name.eq_ignore_ascii_case(one))
    }

    pub fn has_word(&self, words: &[&str]) -> bool {
        has_word(&self.name, words)
    }

    /// Whether it may be a tool, or is in a menu that may have edits.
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
        let top = self.menu().first();
        self.is_toggle
            || self.subject.is_none()
            || top.is_some_and(|top| !OTHERS.contains(&&top.text.to_lowercase()[..]))
    }

    /// Whether it seems to keep the document and its history.
    pub fn stays_in_document(&self) -> bool {
        let others = [
            "quit", "exit", "close", "new", "open", "load", "reload", "revert", "undo", "redo",
            "history", "save",
        ];
        // The entries of a menu such as Open Recent have the names of files.
        let leaves = |menu: &Name| has_word(&menu.text, &["new", "open", "recent"]);
        let turns = self.has_word(&["next", "previous", "first", "last", "switch"])
            && self.has_word(&["tab", "document", "file", "buffer", "page", "sheet", "note"]);
        !(self.has_word(&others) || turns || self.menu().iter().any(leaves))
    }

    /// The line that assumes it to be enabled or not, as it is.
    pub fn assumption(&self) -> Option<Action> {
        Some(Action::Expect(Assertion::Assume(Condition {
            subject: self.subject.clone()?,
            is_negated: !self.is_enabled,
            predicate: Predicate::Enabled,
        })))
    }
}

pub fn is_undo(offer: &Offer) -> bool {
    offer.has_word(&["undo"])
        && !offer.has_word(&["history", "close", "closed", "clear", "all", "list"])
}

pub fn is_redo(offer: &Offer) -> bool {
    offer.has_word(&["redo"]) && !offer.has_word(&["history", "all", "list"])
}

/// Other commands with this word save a copy, a part, or another format.
pub fn is_save(offer: &Offer) -> bool {
    offer.is_called(&["save", "save file", "save document"])
}

pub fn is_save_as(offer: &Offer) -> bool {
    offer.is_called(&["save as", "save file as", "save document as"])
}

pub fn is_new(offer: &Offer) -> bool {
    offer.is_called(&["new", "new file", "new document"])
}

pub fn is_open(offer: &Offer) -> bool {
    offer.is_called(&["open", "open file", "open document", "load"])
}

pub fn is_reload(offer: &Offer) -> bool {
    offer.is_called(&["reload", "load", "open"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_leaves_the_document_by_its_own_name_or_its_menus() {
        for (line, stays) in [
            (r#"menu "Edit" "Renew""#, true),
            (r#"menu "File" "Close Tab""#, false),
            (r#"menu "File" "Last Active Tab""#, false),
            (r#"menu "Edit" "Insert Tab""#, true),
            (r#"menu "File" "Open Recent" "1 a.png""#, false),
        ] {
            let Ok(Action::Menu(path)) = line.parse() else {
                panic!("{line}")
            };
            let name = path[path.len() - 1].text.clone();
            let offer = Offer::new(
                &name,
                Action::Menu(path.clone()),
                Subject::Command(path),
                true,
            );
            assert_eq!(offer.stays_in_document(), stays, "{line}");
        }
    }
}
