//! The lines of a script that look at the application and leave it as it is.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::name::Name;
use super::words::quote;

/// One such line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Assertion {
    /// The application is at fault unless this holds.
    Expect(Condition),
    /// The rest of the script says nothing unless this holds.
    Assume(Condition),
    /// Keep what something shows now under a name.
    Remember(Subject, String),
    /// The rest of the script checks a law for the command or the property with this name.
    Check(Law, String),
    /// The application does not have the flaw that a law forbids, which the device measures by itself.
    No(Law),
}

/// What a script may check as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Law {
    Leak,
    Undo,
    Reopen,
    Property,
    Slowdown,
    UnnamedControl,
    KeyboardTrap,
    ClippedText,
    Warning,
}

impl Law {
    /// Each law and its word, which is also the kind of its findings.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Leak, "leak"),
        (Self::Undo, "undo"),
        (Self::Reopen, "reopen"),
        (Self::Property, "property"),
        (Self::Slowdown, "slowdown"),
        (Self::UnnamedControl, "unnamed-control"),
        (Self::KeyboardTrap, "keyboard-trap"),
        (Self::ClippedText, "clipped-text"),
        (Self::Warning, "warning"),
    ];

    /// Whether it can follow `expect no`.
    pub fn is_measured(self) -> bool {
        !matches!(self, Self::Undo | Self::Reopen | Self::Property)
    }
}

/// Something that holds or not.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct Condition {
    pub subject: Subject,
    pub is_negated: bool,
    pub predicate: Predicate,
}

/// What a line looks at.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    /// A widget's text and states.
    Widget(Name),
    /// An entry of a menu, which need not be open.
    Command(Vec<Name>),
    /// The text of a field, the rows of a list, or the picture on a canvas.
    Content(Name),
    /// A file, by its path in the home.
    File(String),
    /// The same, unpacked and without the times at which it was saved.
    Document(String),
}

/// What is said of a subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Predicate {
    Is(Value),
    Contains(Value),
    /// A regular expression, which may match any part.
    Matches(String),
    /// The first numbers in both texts are compared.
    Compares(Comparison, Value),
    Enabled,
    Checked,
    Absent,
}

/// How two numbers are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Comparison {
    /// Each with its sign in a script, and its words.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::Less, "<", "less than"),
        (Self::AtMost, "<=", "at most"),
        (Self::Equal, "==", "equal to"),
        (Self::Unequal, "!=", "other than"),
        (Self::AtLeast, ">=", "at least"),
        (Self::Greater, ">", "greater than"),
    ];
}

/// What a subject is compared with.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    /// A text or a number in the script.
    Given(String),
    /// The name of an earlier [`Assertion::Remember`].
    Remembered(String),
}

impl Assertion {
    /// What it looks at, if that is one thing.
    pub fn subject(&self) -> Option<&Subject> {
        match self {
            Self::Expect(condition) | Self::Assume(condition) => Some(&condition.subject),
            Self::Remember(subject, _) => Some(subject),
            Self::Check(..) | Self::No(_) => None,
        }
    }

    /// The name of the remembered value that it compares with.
    pub fn recalls(&self) -> Option<&str> {
        use Predicate::{Compares, Contains, Is};
        let (Self::Expect(condition) | Self::Assume(condition)) = self else {
            return None;
        };
        match &condition.predicate {
            Is(Value::Remembered(name))
            | Contains(Value::Remembered(name))
            | Compares(_, Value::Remembered(name)) => Some(name),
            _ => None,
        }
    }
}

impl Subject {
    /// The widget that it is, or whose content it is.
    pub fn widget(&self) -> Option<&Name> {
        match self {
            Self::Widget(name) | Self::Content(name) => Some(name),
            Self::Command(_) | Self::File(_) | Self::Document(_) => None,
        }
    }
}

impl Display for Law {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(Self::ALL[*self as usize].1)
    }
}

impl Display for Assertion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Expect(condition) => write!(out, "expect {condition}"),
            Self::Assume(condition) => write!(out, "assume {condition}"),
            Self::Remember(subject, name) => write!(out, "remember {subject} as @{name}"),
            Self::Check(law, name) => write!(out, "check {law} {}", quote(name)),
            Self::No(law) => write!(out, "expect no {law}"),
        }
    }
}

impl Display for Subject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Widget(name) => name.fmt(out),
            Self::Command(path) => {
                out.write_str("menu")?;
                path.iter().try_for_each(|name| write!(out, " {name}"))
            }
            Self::Content(name) => write!(out, "content {name}"),
            Self::File(path) => write!(out, "file {}", quote(path)),
            Self::Document(path) => write!(out, "document {}", quote(path)),
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Given(text) => out.write_str(&quote(text)),
            Self::Remembered(name) => write!(out, "@{name}"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [is, contains, matches] = if self.is_negated {
            ["is not", "does not contain", "does not match"]
        } else {
            ["is", "contains", "matches"]
        };
        write!(out, "{} ", self.subject)?;
        match &self.predicate {
            Predicate::Is(value) => write!(out, "{is} {value}"),
            Predicate::Contains(value) => write!(out, "{contains} {value}"),
            Predicate::Matches(pattern) => write!(out, "{matches} {}", quote(pattern)),
            Predicate::Compares(comparison, value) => {
                let (_, sign, _) = Comparison::ALL[*comparison as usize];
                match value {
                    Value::Given(number) => write!(out, "{sign} {number}"),
                    Value::Remembered(_) => write!(out, "{sign} {value}"),
                }
            }
            Predicate::Enabled => write!(out, "{is} enabled"),
            Predicate::Checked => write!(out, "{is} checked"),
            Predicate::Absent => write!(out, "{is} absent"),
        }
    }
}
