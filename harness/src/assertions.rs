//! Judging `expect`, `assume`, `remember` and `check` lines, given what their subjects show.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::case::{
    Action, Assertion, Comparison, Condition, Law, Name, Predicate, Subject, Value, quote,
};
use crate::outcome::Outcome;
use crate::screen::{Command, Role, Screen, State, Widget, loose};
use crate::screenshot::Screenshot;

/// Two pictures that differ in no more pixels and columns differ only in their carets.
const CARET_PIXELS: usize = 160;
const CARET_COLUMNS: usize = 4;
/// A message quotes no more of a text. A widget's is never longer.
const LONGEST_QUOTE: usize = 4096;

/// What the subject of a line shows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reading {
    /// It is not there, for this reason.
    Absent(String),
    /// It cannot be looked at, for this reason.
    Unreadable(String),
    /// A text, and the states of its widget.
    Text(String, State),
    /// The pixels of a canvas.
    Picture(Box<Screenshot>),
}

/// How a line ends the run, and why.
pub type Failure = (Outcome, String);

impl Reading {
    /// What the screen alone tells of a subject.
    pub fn on_screen(subject: &Subject, screen: &Screen) -> Self {
        let Some(name) = subject.widget() else {
            return Self::Unreadable("only widgets can be looked at here".into());
        };
        match (subject, screen.find(name)) {
            (_, None) if screen.windows.is_empty() => {
                Self::Unreadable("no such widget is showing".into())
            }
            (_, None) => Self::Absent(screen.obstacle(name).unwrap_or_default()),
            (Subject::Content(_), Some(widget)) => Self::content_of(widget, screen),
            (_, Some(widget)) => Self::Text(widget.shown_text().into(), widget.state),
        }
    }

    /// Editors add and drop the white space at the end of a text, so that is no content.
    pub fn content_of(widget: &Widget, screen: &Screen) -> Self {
        if widget.is_canvas() {
            return Self::Unreadable("its pixels cannot be looked at here".into());
        }
        let window = screen.window_at(widget.spot());
        let rows = window
            .iter()
            .flat_map(|window| &window.widgets)
            .filter(|one| {
                widget.role == Role::List
                    && matches!(one.role, Role::Row | Role::Cell)
                    && widget.area.contains(one.spot())
            });
        let texts: Vec<_> = [widget]
            .into_iter()
            .chain(rows)
            .map(Widget::shown_text)
            .filter(|text| !text.is_empty())
            .collect();
        Self::Text(texts.join("\n").trim_end().into(), widget.state)
    }

    /// What a list of all commands tells of one.
    pub fn among_commands(path: &[Name], all: &[Command]) -> Self {
        let is_it = |one: &&Command| {
            one.path.len() == path.len()
                && one.path.iter().zip(path).all(|(own, name)| {
                    own.number == name.number && loose(&own.text) == loose(&name.text)
                })
        };
        match all.iter().find(is_it) {
            Some(command) => Self::Text(
                String::new(),
                State::default().with(State::DISABLED, !command.is_enabled),
            ),
            None => Self::Absent("no menu that can be opened has that entry".into()),
        }
    }

    /// Whether both show the same, but for a caret.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one, _), Self::Text(other, _)) => one == other,
            (Self::Picture(one), Self::Picture(other))
                if (one.width, one.height) == (other.width, other.height) =>
            {
                let pairs = one.pixels().zip(other.pixels()).enumerate();
                let differing = pairs
                    .filter(|(_, (one, other))| one != other)
                    .take(CARET_PIXELS + 1);
                let columns: Vec<_> = differing
                    .map(|(index, _)| index % usize::from(one.width))
                    .collect();
                columns.len() <= CARET_PIXELS && BTreeSet::from_iter(columns).len() <= CARET_COLUMNS
            }
            _ => false,
        }
    }

    /// Its text, if it is one.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text, _) => Some(text),
            _ => None,
        }
    }
}

fn first_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"[-−]?(\d{1,3}(,\d{3})+\b|\d+|\B)(\.\d+)?([eE][-+]?\d+)?").ok()
    });
    let mut all = NUMBER.as_ref()?.find_iter(text);
    all.find_map(|number| {
        number
            .as_str()
            .replace('−', "-")
            .replace(',', "")
            .parse()
            .ok()
    })
}

fn compare(comparison: Comparison, one: f64, other: f64) -> bool {
    one.partial_cmp(&other)
        .is_some_and(|order| match comparison {
            Comparison::Less => order.is_lt(),
            Comparison::AtMost => order.is_le(),
            Comparison::Equal => order.is_eq(),
            Comparison::Unequal => order.is_ne(),
            Comparison::AtLeast => order.is_ge(),
            Comparison::Greater => order.is_gt(),
        })
}

fn quoted(text: &str) -> String {
    let end = text.floor_char_boundary(LONGEST_QUOTE);
    quote(&text[..end]) + if end < text.len() { "…" } else { "" }
}

/// Of long texts, this quotes only the first line that differs. A secret in part of a line could not be redacted.
fn contrast(text: &str, earlier: &str, name: &Value) -> String {
    const SHORT: usize = 100;
    let is_long = |one: &str| one.len() > SHORT && one.contains('\n');
    if text == earlier || !(is_long(text) || is_long(earlier)) {
        return format!("it is {}, and {name} was {}", quoted(text), quoted(earlier));
    }
    let pairs = text.split('\n').zip(earlier.split('\n'));
    let same = pairs.take_while(|(one, other)| one == other).count();
    let [now, then] = [text, earlier].map(|one| {
        let mut lines = one.split('\n').skip(same);
        match lines.next() {
            None => "missing".into(),
            Some("") => "empty".into(),
            Some(line) => quoted(line),
        }
    });
    format!("line {} is {now}, and in {name} it was {then}", same + 1)
}

/// The part of a run from its `check` line on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LawCheck {
    /// What is checked.
    pub law: Law,
    /// The command or the property that it is checked for.
    pub name: String,
    /// The lines since, as far as they were reached.
    pub lines: Vec<Action>,
}

/// What the lines of one run have left for later ones.
#[derive(Clone, Default)]
pub struct Assertions {
    remembered: HashMap<String, Reading>,
    /// It is set by a `check` line.
    pub check: Option<LawCheck>,
}

impl Assertions {
    /// Comes before each line of the script.
    pub fn note(&mut self, action: &Action) {
        match (action, &mut self.check) {
            (Action::Expect(Assertion::Check(law, name)), check) => {
                *check = Some(LawCheck {
                    law: *law,
                    name: name.clone(),
                    lines: Vec::new(),
                });
            }
            (_, Some(check)) => check.lines.push(action.clone()),
            (_, None) => {}
        }
    }

    /// Like [`Self::judge`], for a device that shows nothing but its screen.
    pub fn judge_on(&mut self, assertion: &Assertion, screen: &Screen) -> Option<Failure> {
        let unreadable = || Reading::Unreadable("this device cannot measure that".into());
        self.judge(
            assertion,
            assertion
                .subject()
                .map_or_else(unreadable, |subject| Reading::on_screen(subject, screen)),
        )
    }

    /// Takes in what the subject of a line shows. Returns how that ends the run, if it does.
    pub fn judge(&mut self, assertion: &Assertion, reading: Reading) -> Option<Failure> {
        match (assertion, reading) {
            (Assertion::Check(..), _) => None,
            (Assertion::Expect(condition), reading) => self.failure(condition, &reading),
            (Assertion::Assume(condition), reading) => self
                .failure(condition, &reading)
                .map(|(_, why)| (Outcome::Unassumed, why)),
            (_, Reading::Absent(why) | Reading::Unreadable(why)) => Some((Outcome::NoWidget, why)),
            (Assertion::Remember(_, name), reading) => {
                self.remembered.insert(name.clone(), reading).and(None)
            }
            (Assertion::No(_), _) => None,
        }
    }

    /// Why a condition does not hold, unless it does.
    pub fn failure(&self, condition: &Condition, reading: &Reading) -> Option<Failure> {
        let (holds, seen) = match self.evaluate(condition, reading) {
            Ok(verdict) => verdict,
            Err(failure) => return Some(failure),
        };
        (holds == condition.is_negated).then_some((Outcome::Unmet, seen))
    }

    /// Whether the predicate holds, and what was seen. A negation does not mend an error.
    fn evaluate(
        &self,
        condition: &Condition,
        reading: &Reading,
    ) -> Result<(bool, String), Failure> {
        let of_state =
            |holds, words: [&str; 2]| Ok((holds, format!("it is {}", words[usize::from(holds)])));
        let value = match (&condition.predicate, reading) {
            (_, Reading::Unreadable(why)) => return Err((Outcome::NoWidget, why.clone())),
            (Predicate::Absent, _) => {
                return of_state(
                    matches!(reading, Reading::Absent(_)),
                    ["there", "not there"],
                );
            }
            (_, Reading::Absent(why))
                if matches!(condition.subject, Subject::File(_) | Subject::Document(_)) =>
            {
                return Err((Outcome::Unmet, why.clone()));
            }
            (_, Reading::Absent(why)) => return Err((Outcome::NoWidget, why.clone())),
            (Predicate::Enabled, Reading::Text(_, state)) => {
                return of_state(!state.has(State::DISABLED), ["disabled", "enabled"]);
            }
            (Predicate::Checked, Reading::Text(_, state)) => {
                return of_state(state.has(State::CHECKED), ["not checked", "checked"]);
            }
            (Predicate::Matches(pattern), Reading::Text(text, _)) => {
                let holds = Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text));
                return Ok((holds, format!("it is {}", quoted(text))));
            }
            (
                Predicate::Is(value) | Predicate::Contains(value) | Predicate::Compares(_, value),
                _,
            ) => value,
            _ => return Err((Outcome::NoWidget, "a canvas has no text".into())),
        };
        let other = match value {
            Value::Given(text) => &Reading::Text(text.clone(), State::default()),
            Value::Remembered(name) => self.remembered.get(name).ok_or_else(|| {
                (
                    Outcome::NoWidget,
                    format!("no earlier line has remembered {value}"),
                )
            })?,
        };
        let (text, earlier) = match (&condition.predicate, reading, other) {
            (_, Reading::Text(text, _), Reading::Text(other, _)) => (text, other),
            (Predicate::Is(_), Reading::Picture(_), Reading::Picture(_)) => {
                return of_state(
                    reading.is_like(other),
                    ["another picture", "the same picture"],
                );
            }
            _ => {
                return Err((
                    Outcome::NoWidget,
                    "a canvas can only be the same as a remembered one".into(),
                ));
            }
        };
        let seen = match value {
            Value::Given(_) => format!("it is {}", quoted(text)),
            Value::Remembered(_) => contrast(text, earlier, value),
        };
        let holds = match &condition.predicate {
            Predicate::Compares(comparison, _) => {
                match first_number(text).zip(first_number(earlier)) {
                    Some((one, other)) => compare(*comparison, one, other),
                    None => return Err((Outcome::Unmet, format!("a number is missing: {seen}"))),
                }
            }
            Predicate::Contains(_) => text.contains(earlier),
            _ => text == earlier,
        };
        Ok((holds, seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_texts_are_contrasted_by_a_whole_line() {
        let (head, name) = ("a line\n".repeat(20), Value::Remembered("old".into()));
        let of = |text: &str, earlier: &str| {
            contrast(&(head.clone() + text), &(head.clone() + earlier), &name)
        };
        assert_eq!(
            of("x é\nz", "x e\ny"),
            r#"line 21 is "x é", and in @old it was "x e""#
        );
        assert_eq!(
            of("x", "x\ny"),
            r#"line 22 is missing, and in @old it was "y""#
        );
        assert_eq!(
            contrast("a\nb", "a", &name),
            r#"it is "a\nb", and @old was "a""#
        );
    }

    #[test]
    fn each_predicate_and_its_negation_are_judged_by_what_shows() {
        let mut assertions = Assertions::default();
        let mut judge = |line: &str, text: Option<&str>| {
            let Ok(Action::Expect(assertion)) = line.parse() else {
                panic!("{line}")
            };
            let shown = |text: &str| Reading::Text(text.into(), State::CHECKED);
            let failure = assertions.judge(
                &assertion,
                text.map_or(Reading::Absent(String::new()), shown),
            );
            failure.map_or(Outcome::Ok, |(outcome, _)| outcome)
        };
        for (line, text, outcome) in [
            (r#"expect "A" is @old"#, Some(""), Outcome::NoWidget),
            (r#"remember "A" as @old"#, Some("1,200 items"), Outcome::Ok),
            (r#"expect "A" > @old"#, Some("Left: 1201.5"), Outcome::Ok),
            (
                r#"expect "A" is not @old"#,
                Some("1,200 items"),
                Outcome::Unmet,
            ),
            (r#"expect "A" == -0.5"#, Some("x = −.5"), Outcome::Ok),
            (r#"expect "A" <= 1e3"#, Some("1001"), Outcome::Unmet),
            (r#"expect "A" != 1"#, Some("none"), Outcome::Unmet),
            (r#"expect "A" matches "^\\d+$""#, Some("12"), Outcome::Ok),
            (
                r#"expect "A" does not match "b""#,
                Some("abc"),
                Outcome::Unmet,
            ),
            (
                r#"expect "A" does not contain "b""#,
                None,
                Outcome::NoWidget,
            ),
            (
                r#"expect file "a" does not contain "b""#,
                None,
                Outcome::Unmet,
            ),
            (r#"expect "A" is absent"#, None, Outcome::Ok),
            (r#"expect "A" is not absent"#, None, Outcome::Unmet),
            (r#"expect "A" is enabled"#, Some(""), Outcome::Ok),
            (r#"assume "A" is not checked"#, Some(""), Outcome::Unassumed),
            (r#"assume "A" is enabled"#, None, Outcome::Unassumed),
        ] {
            assert_eq!(judge(line, text), outcome, "{line}");
        }
    }
}
