//! One input of the state machine: an action, or the few actions that fill in a field.

use std::str::FromStr;

use pixelfuzz_harness::case::{Action, Name, Place, parse_entry, quote};
use pixelfuzz_harness::screen::{Role, Screen, Widget};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// The word as alphabets and models write it.
    pub label: String,
    pub actions: Vec<Action>,
    /// The width and height that its widget must have.
    size: Option<(u16, u16)>,
}

impl Word {
    pub fn of(action: Action) -> Self {
        Self {
            label: action.to_string(),
            actions: vec![action],
            size: None,
        }
    }

    pub fn entering(name: Name, text: &str) -> Self {
        let label = format!("enter {name} {}", quote(text));
        let typing = (!text.is_empty()).then(|| Action::Type(text.into()));
        let mut actions = vec![Action::click(Place::Widget(name)), Action::Erase];
        actions.extend(typing);
        Self {
            label,
            actions,
            size: None,
        }
    }

    pub fn widget(&self) -> Option<&Name> {
        match self.actions[0].parts()[0].place()? {
            Place::Widget(name) => Some(name),
            Place::Point(..) => None,
        }
    }

    /// Whether the widget that its name finds is the intended one. The content of a field does not
    /// count as its name.
    pub fn means(&self, widget: &Widget) -> bool {
        let is_content = |name: &Name| {
            matches!(widget.role, Role::Field | Role::Spinner)
                && widget.text.eq_ignore_ascii_case(&name.text)
                && !widget.names.contains(&name.text)
        };
        !self.widget().is_some_and(is_content)
            && self
                .size
                .is_none_or(|size| size == (widget.area.width, widget.area.height))
    }

    /// The word that fills in a field or clicks any other widget, if its name finds it.
    pub fn for_widget(screen: &Screen, widget: &Widget, number: u16, text: &str) -> Option<Self> {
        let name = Name {
            text: widget.name().into(),
            number,
        };
        screen
            .find(&name)
            .filter(|found| std::ptr::eq(*found, widget))?;
        match widget.role {
            Role::Field | Role::Spinner => Some(Self::entering(name, text)),
            _ => Some(Self::of(Action::click(Place::Widget(name)))),
        }
    }

    /// Reads what follows the `%` in a word of fsm-learner's.
    fn of_fsm_learner(verb: &str, rest: &str) -> Result<Self, String> {
        const FORM: &str = "push%XPATH#WIDTH#HEIGHT, check%XPATH#WIDTH#HEIGHT or enterText%XPATH#WIDTH#HEIGHT#TEXT";
        // Both the path and the text may have a `#` of their own.
        let split = |(at, _): (usize, &str)| {
            let mut parts = rest[at + 1..].splitn(3, '#');
            let mut number = || parts.next()?.trim().parse().ok();
            Some((rest[..at].trim(), (number()?, number()?), parts.next()))
        };
        let (path, size, text) = rest
            .match_indices('#')
            .find_map(split)
            .filter(|(path, ..)| !path.is_empty())
            .ok_or(format!(
                "it lacks its path, width or height (the forms are {FORM})"
            ))?;
        let name = Name {
            text: path.into(),
            number: 1,
        };
        let word = match (&*verb.trim().to_lowercase(), text) {
            ("push" | "check", None | Some("")) => Self::of(Action::click(Place::Widget(name))),
            ("entertext", Some(text)) => Self::entering(name, text),
            _ => return Err(format!("it has none of the forms {FORM}")),
        };
        Ok(Self {
            label: format!("{verb}%{rest}"),
            size: Some(size).filter(|size| *size != (0, 0)),
            ..word
        })
    }
}

impl FromStr for Word {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let line = line.trim();
        if let Some((verb, rest)) = line.split_once('%')
            && verb.chars().all(char::is_alphabetic)
        {
            return Self::of_fsm_learner(verb, rest);
        }
        if let Some(entry) = parse_entry(line) {
            return entry.map(|(name, text)| Self::entering(name, &text));
        }
        match line.parse()? {
            Action::Expect(_) => {
                Err("`expect` does nothing to an application, so it cannot be a word".into())
            }
            action => Ok(Self::of(action)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(line: &str) -> String {
        let word: Word = line.parse().unwrap();
        assert_eq!(word.label.parse().as_ref(), Ok(&word));
        let lines: Vec<_> = word.actions.iter().map(Action::to_string).collect();
        lines.join("; ")
    }

    #[test]
    fn both_dialects_stand_for_actions() {
        assert_eq!(script(r#" Tap "5%" # why"#), r#"click "5%""#);
        assert_eq!(script(r#"Enter "Name" 2 """#), r#"click "Name" 2; erase"#);
        assert_eq!(
            script("push%//a[@text='#1']#30#40"),
            r#"click "//a[@text='#1']""#
        );
        assert_eq!(
            script("enterText%//a#0#0#1#2#3"),
            r#"click "//a"; erase; type "1#2#3""#
        );
    }

    #[test]
    fn a_mistake_has_its_cause() {
        for (line, cause) in [
            ("push%//a#30", "height"),
            ("enterText%//a#1#2", "#TEXT"),
            ("poke%//a#1#2", "none of"),
            (r#"enter "Name""#, "double quotes"),
            (r#"expect "a" is "b""#, "cannot be a word"),
        ] {
            assert!(line.parse::<Word>().unwrap_err().contains(cause), "{line}");
        }
    }
}
