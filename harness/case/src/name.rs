//! The names by which a script refers to widgets and to the entries of menus.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::words::{Words, is_numeric, number, quote};

/// The most names in the path of a menu's entry.
pub const LONGEST_PATH: usize = 16;

/// How a script refers to a widget.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name {
    /// One of the widget's names, or its role.
    pub text: String,
    /// Which of the widgets that answer to it, from 1.
    pub number: u16,
}

impl Name {
    /// The first widget that answers to a text.
    pub fn first(text: impl Into<String>) -> Self {
        let text = text.into();
        Self { text, number: 1 }
    }
}

impl Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.number {
            1 => out.write_str(&quote(&self.text)),
            number => write!(out, "{} {number}", quote(&self.text)),
        }
    }
}

pub fn name(words: &mut Words) -> Result<Name, String> {
    let text = words
        .text()
        .map_err(|cause| cause.replace("the text", "a widget's name"))?;
    let number = if words.peek().is_some_and(is_numeric) {
        number(words, "number of a widget", 1..=u16::MAX)?
    } else {
        1
    };
    Ok(Name { text, number })
}

pub fn path(words: &mut Words) -> Result<Vec<Name>, String> {
    let mut path = vec![name(words)?];
    // These may follow the path of a subject.
    while words
        .peek()
        .is_some_and(|word| !["is", "as"].contains(&&word.to_lowercase()[..]))
    {
        if path.len() == LONGEST_PATH {
            return Err(format!("a path can have {} names at most", path.len()));
        }
        path.push(name(words)?);
    }
    Ok(path)
}
