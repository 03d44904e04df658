//! The words and quoted texts on one line of a script.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// What is left of a line.
pub struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line)
    }

    /// The next word, unless the line has ended or a comment begins.
    pub fn peek(&self) -> Option<&'a str> {
        self.0
            .split_whitespace()
            .next()
            .filter(|word| !word.starts_with('#'))
    }

    pub fn take(&mut self) -> Option<&'a str> {
        let word = self.peek()?;
        self.0 = &self.0.trim_start()[word.len()..];
        Some(word)
    }

    /// Takes the next word if it is this one, in any case.
    pub fn skip(&mut self, keyword: &str) -> bool {
        self.peek()
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword))
            && self.take().is_some()
    }

    /// Takes a text in double quotes.
    pub fn text(&mut self) -> Result<String, String> {
        self.quoted(false)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The same, in which `\xNN` stands for any byte.
    pub fn bytes(&mut self) -> Result<Vec<u8>, String> {
        self.quoted(true)
    }

    fn quoted(&mut self, takes_bytes: bool) -> Result<Vec<u8>, String> {
        let inside = self.0.trim_start().strip_prefix('"');
        let mut rest = inside
            .ok_or("the text must stand in straight double quotes")?
            .chars();
        let mut bytes = Vec::new();
        loop {
            let character = match rest.next().ok_or("the text has no closing quote")? {
                '"' => break,
                '\\' if takes_bytes && rest.as_str().starts_with('x') => {
                    let digits = rest
                        .as_str()
                        .get(1..3)
                        .filter(|digits| !digits.starts_with('+'));
                    let byte = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
                    bytes.push(byte.ok_or(r"`\x` needs two hexadecimal digits, as in \xff")?);
                    rest.nth(2);
                    continue;
                }
                '\\' => unescape(&mut rest)?,
                character => character,
            };
            bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
        }
        self.0 = rest.as_str();
        Ok(bytes)
    }
}

fn unescape(rest: &mut std::str::Chars) -> Result<char, String> {
    match rest.next() {
        Some('n') => Ok('\n'),
        Some('r') => Ok('\r'),
        Some('t') => Ok('\t'),
        Some(character @ ('"' | '\\')) => Ok(character),
        Some('u') => {
            let braced = rest
                .as_str()
                .strip_prefix('{')
                .and_then(|text| text.split_once('}'));
            let decoded = braced.and_then(|(digits, after)| {
                Some((
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
                    after,
                ))
            });
            let (character, after) =
                decoded.ok_or(r"`\u` needs a character's number, as in \u{e9}")?;
            *rest = after.chars();
            Ok(character)
        }
        _ => Err(r#"a backslash must start one of \\ \" \n \r \t \u{...}"#.to_owned()),
    }
}

/// A text as a script writes it. What an editor would hide or obey is written as an escape.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        let is_invisible = character.is_control()
            || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}');
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if is_invisible => quoted.extend(character.escape_unicode()),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Like [`quote`], with `\xNN` for the bytes that are no text.
pub fn quote_bytes(bytes: &[u8]) -> String {
    let mut quoted = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                quoted.extend((character as u8).escape_ascii().map(char::from));
            } else {
                let one = quote(character.encode_utf8(&mut [0; 4]));
                quoted.push_str(&one[1..one.len() - 1]);
            }
        }
        quoted.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    quoted + "\""
}

pub fn is_numeric(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first))
}

pub fn number<T>(words: &mut Words, what: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + std::fmt::Display,
{
    let word = words
        .take()
        .ok_or_else(|| format!("the {what} is missing"))?;
    word.parse()
        .ok()
        .filter(|number| range.contains(number))
        .ok_or_else(|| {
            format!(
                "`{word}` is not a {what} from {} to {}",
                range.start(),
                range.end()
            )
        })
}
