//! S-expressions, and where in a text each is.

use std::fmt::Display;

use super::bare_value::bare_value;

/// In bytes. It bounds the search for the end of each `value`.
const LONGEST_BARE_VALUE: usize = 1 << 16;
/// How deep parentheses may nest. Everything that walks an expression is recursive.
const DEEPEST: usize = 256;

/// What is wrong with a program, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// What is wrong there.
    pub cause: String,
    /// What to write.
    pub cure: String,
}

#[derive(Clone, Copy, Hash)]
pub struct Place {
    line: usize,
    column: usize,
}

impl Place {
    pub fn error(self, cause: impl Display, cure: impl Display) -> SyntaxError {
        SyntaxError {
            line: self.line,
            column: self.column,
            cause: cause.to_string(),
            cure: cure.to_string(),
        }
    }
}

pub enum Content {
    Word(String),
    Quoted(String),
    List(Vec<Expression>),
    /// A whole `value` of akvo's with a text in it, and its tag if it has one.
    BareValue(String, Option<String>),
}

pub struct Expression {
    pub place: Place,
    pub content: Content,
}

impl Expression {
    pub fn word(&self) -> Option<&str> {
        match &self.content {
            Content::Word(word) => Some(word),
            _ => None,
        }
    }
}

struct Scanner<'a> {
    rest: &'a str,
    place: Place,
}

pub fn parse(text: &str) -> Result<Vec<Expression>, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut scanner = Scanner {
        rest: &text,
        place: Place { line: 1, column: 1 },
    };
    let all = scanner.list(0)?;
    let place = scanner.place;
    match scanner.rest.chars().next() {
        Some(_) => Err(place.error("this `)` has no matching `(`", "Take it out.")),
        None => Ok(all),
    }
}

impl Scanner<'_> {
    fn take_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let taken = self.rest.chars().next().filter(|next| is_wanted(*next))?;
        self.rest = &self.rest[taken.len_utf8()..];
        self.place.column += 1;
        if taken == '\n' {
            self.place.line += 1;
            self.place.column = 1;
        }
        Some(taken)
    }

    fn take_while(&mut self, is_wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.take_if(&is_wanted)).collect()
    }

    /// Up to the end or a closing parenthesis.
    fn list(&mut self, depth: usize) -> Result<Vec<Expression>, SyntaxError> {
        let is_in_word = |one: char| !one.is_whitespace() && !"();\"".contains(one);
        let mut all = Vec::new();
        loop {
            self.take_while(char::is_whitespace);
            let place = self.place;
            let content = match self.take_if(|next| next != ')') {
                None => return Ok(all),
                Some(';') => {
                    self.take_while(|next| next != '\n');
                    continue;
                }
                Some('(') if depth == DEEPEST => {
                    let cause = format!("forms are nested more than {DEEPEST} deep");
                    return Err(place.error(cause, "Give the inner ones names with `set`."));
                }
                Some('(') => self
                    .bare_value()
                    .map_or_else(|| self.closed_list(place, depth), Ok)?,
                Some('"') => Content::Quoted(self.quoted(place)?),
                Some(first) => Content::Word(format!("{first}{}", self.take_while(is_in_word))),
            };
            all.push(Expression { place, content });
        }
    }

    fn closed_list(&mut self, start: Place, depth: usize) -> Result<Content, SyntaxError> {
        let inner = self.list(depth + 1)?;
        self.take_if(|_| true)
            .ok_or_else(|| start.error("this `(` is never closed", "Add a `)`."))?;
        Ok(Content::List(inner))
    }

    fn bare_value(&mut self) -> Option<Content> {
        let found = bare_value(&self.rest[..self.rest.floor_char_boundary(LONGEST_BARE_VALUE)])?;
        for _ in self.rest[..found.length].chars() {
            self.take_if(|_| true);
        }
        Some(Content::BareValue(
            found.text.into(),
            found.tag.map(String::from),
        ))
    }

    fn quoted(&mut self, start: Place) -> Result<String, SyntaxError> {
        let mut text = String::new();
        loop {
            let place = self.place;
            match self.take_if(|_| true).ok_or_else(|| start.error("this string has no closing quote", "Add one."))? {
                '"' => return Ok(text),
                '\\' => text.push(self.escape().ok_or_else(|| {
                    place.error("unknown escape", r#"The escapes are \", \\, \n, \r, \t and \u{e9}. A pattern's \d is written \\d."#)
                })?),
                other => text.push(other),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        match self.take_if(|_| true)? {
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'u' => {
                self.take_if(|next| next == '{')?;
                let digits = self.take_while(|next| next.is_ascii_hexdigit());
                self.take_if(|next| next == '}')?;
                char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
            }
            other => Some(other).filter(|other| matches!(other, '"' | '\\')),
        }
    }
}
