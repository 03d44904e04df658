//! An upper estimate of how deep the parser will recurse, since it has no limit of its own.

/// A bracket takes the parser through every level of its grammar, and an operator through a few.
const PER_BRACKET: usize = 10;
const DEEPEST: usize = 10_000 * PER_BRACKET;

const CONTROL: [&[u8]; 5] = [b"if", b"for", b"while", b"with", b"do"];
/// These go on with a statement that seemed to have ended.
const CONTINUING: [&[u8]; 7] = [
    b"else",
    b"while",
    b"catch",
    b"finally",
    b"in",
    b"instanceof",
    b"extends",
];
const BEFORE_OPERAND: [&[u8]; 15] = [
    b"new",
    b"typeof",
    b"void",
    b"delete",
    b"await",
    b"yield",
    b"return",
    b"throw",
    b"case",
    b"else",
    b"in",
    b"of",
    b"instanceof",
    b"extends",
    b"class",
];

/// What a pair of brackets encloses.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The depth of its beginning, of the innermost statement that is open in it, and of that one's expression.
    base: usize,
    statement: usize,
    depth: usize,
    /// Whether a statement follows its closing bracket, so that a `/` there begins a pattern.
    precedes_statement: bool,
    is_in_template: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    rest: &'a [u8],
    level: Level,
    outer: Vec<Level>,
    last: &'a [u8],
    is_after_operand: bool,
    /// The statement has ended, unless the next word goes on with it.
    may_have_ended: bool,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$\\#".contains(&byte) || !byte.is_ascii()
}

/// An error is the offset at which the source gets too deep.
pub fn check(source: &str) -> Result<(), usize> {
    let mut scanner = Scanner {
        rest: source.as_bytes(),
        last: b";",
        ..Scanner::default()
    };
    while !scanner.rest.is_empty() {
        scanner.advance();
        if scanner.level.depth > DEEPEST {
            return Err(source.len() - scanner.rest.len());
        }
    }
    Ok(())
}

impl<'a> Scanner<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Skips to after the first byte for which `ends` holds and which no backslash escapes.
    fn skip(&mut self, mut ends: impl FnMut(u8, &[u8]) -> bool) -> Option<u8> {
        while let &[byte] = self.take(1) {
            if byte == b'\\' {
                self.take(1);
            } else if ends(byte, self.rest) {
                return Some(byte);
            }
        }
        None
    }

    fn open(&mut self, precedes_statement: bool, is_in_template: bool) {
        let depth = self.level.depth + PER_BRACKET;
        self.outer.push(self.level);
        self.level = Level {
            base: depth,
            statement: depth,
            depth,
            precedes_statement,
            is_in_template,
        };
    }

    /// Skips the text of a template. Returns whether that has ended it.
    fn template(&mut self) -> bool {
        let end = self.skip(|byte, rest| byte == b'`' || (byte == b'$' && rest.starts_with(b"{")));
        if end == Some(b'$') {
            self.take(1);
            self.open(false, true);
        }
        end != Some(b'$')
    }

    fn advance(&mut self) {
        let length_to = |end: &[u8]| {
            let found = self
                .rest
                .windows(end.len())
                .skip(2)
                .position(|part| part == end);
            found.map_or(usize::MAX, |at| at + 2)
        };
        let (length, is_token) = match self.rest {
            [b'/', b'/', ..] | [b'<', b'!', b'-', b'-', ..] | [b'#', b'!', ..] => {
                (length_to(b"\n"), false)
            }
            [b'/', b'*', ..] => (length_to(b"*/").saturating_add(2), false),
            [first, ..] if first.is_ascii_whitespace() || *first == 0x0b => (1, false),
            [b'+', b'+', ..] | [b'-', b'-', ..] | [b'*', b'*', ..] => (2, true),
            _ => (
                self.rest
                    .iter()
                    .take_while(|byte| is_in_word(**byte))
                    .count()
                    .max(1),
                true,
            ),
        };
        let token = self.take(length);
        if !is_token {
            let is_word_next = self.rest.first().is_some_and(|next| is_in_word(*next));
            self.may_have_ended |= self.is_after_operand
                && token == b"\n"
                && (is_word_next || self.rest.starts_with(b" "));
            return;
        }
        let begins_statement = is_in_word(token[0]) || self.last == b";";
        if std::mem::take(&mut self.may_have_ended)
            && begins_statement
            && !CONTINUING.contains(&token)
        {
            (self.level.statement, self.level.depth) = (self.level.base, self.level.base);
        }
        self.is_after_operand = self.token(token);
        self.last = token;
    }

    /// Returns whether an operand has ended with it.
    fn token(&mut self, token: &[u8]) -> bool {
        let is_property = self.last == b".";
        match token {
            [quote @ (b'"' | b'\'')] => {
                self.skip(|byte, _| byte == *quote || byte == b'\n');
                return true;
            }
            b"`" => return self.template(),
            b"/" if !self.is_after_operand => {
                let mut is_in_class = false;
                self.skip(|byte, _| {
                    is_in_class = (is_in_class || byte == b'[') && byte != b']';
                    byte == b'\n' || (byte == b'/' && !is_in_class)
                });
                return true;
            }
            b"(" | b"[" => self.open(token == b"(" && CONTROL.contains(&self.last), false),
            b"{" => self.open(
                matches!(
                    self.last,
                    b")" | b";" | b"{" | b"}" | b"else" | b"do" | b"finally"
                ),
                false,
            ),
            b")" | b"]" | b"}" => {
                let closed =
                    std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
                self.may_have_ended = closed.precedes_statement && token == b"}";
                return if closed.is_in_template {
                    self.template()
                } else {
                    !closed.precedes_statement
                };
            }
            b";" => self.may_have_ended = true,
            b"," => self.level.depth = self.level.statement,
            b"++" | b"--" if self.is_after_operand => return true,
            // The parser loops over these.
            b"+" | b"-" | b"*" | b"/" | b"%" | b"^" | b"." if self.is_after_operand => {}
            _ if !is_property
                && (CONTROL.contains(&token) || token == b":" || token == b"else") =>
            {
                self.level.statement += 1;
                self.level.depth += 1;
                // A colon in a long object literal opens nothing.
                if token == b":" && !self.outer.is_empty() && !self.level.precedes_statement {
                    self.level.statement -= 1;
                }
            }
            _ if is_in_word(token[0]) && (is_property || !BEFORE_OPERAND.contains(&token)) => {
                return true;
            }
            _ => self.level.depth += 1,
        }
        false
    }
}
