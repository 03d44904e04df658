//! Reads dictionaries in AFL++'s two formats: a text file of quoted tokens, or a folder with one
//! token in each file. A token is any bytes, and a word is a token that can be typed.

use std::path::{Path, PathBuf};

use pixelfuzz_console as console;
use pixelfuzz_harness::case::{ScriptError, decode_text, read_limited};
use pixelfuzz_harness::{Error, Result};
use pixelfuzz_store::files_in;

/// Each character is a key press, so a longer word would take many seconds to type.
const MAX_CHARACTERS: usize = 4096;
const FORMATS: &str = "Give a file with a line such as \"word\" for each word, or a folder with one word in each file.";

/// Loads the words of the dictionaries that `-x` names, and warns of tokens that cannot be typed.
pub fn load(arguments: &[PathBuf]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for argument in arguments {
        let tokens = tokens_of(argument)?;
        let name = argument.display();
        let words = words_among(&tokens);
        if words.is_empty() {
            let cause = format!("-x {name}: the dictionary has no word that can be typed");
            return Err(Error::new(cause).cure(FORMATS));
        }
        if let left_out @ 1.. = tokens.len() - words.len() {
            console::warning(format_args!(
                "-x {name}: {} left out, because only UTF-8 text of up to {MAX_CHARACTERS} characters can be typed",
                console::count(left_out, "token is", "tokens are")
            ));
        }
        all.extend(words);
    }
    Ok(all)
}

/// Loads all the tokens of the dictionaries that `-x` names, for mutating bytes.
pub fn load_tokens(arguments: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    for argument in arguments {
        let tokens = tokens_of(argument)?;
        if tokens.is_empty() {
            let cause = format!("-x {}: the dictionary has no tokens", argument.display());
            return Err(Error::new(cause).cure(FORMATS));
        }
        all.extend(tokens);
    }
    Ok(all)
}

/// Returns the tokens that can be typed.
pub fn words_among(tokens: &[Vec<u8>]) -> Vec<String> {
    let is_typeable =
        |word: &String| !word.contains('\0') && word.chars().count() <= MAX_CHARACTERS;
    let words = tokens
        .iter()
        .filter_map(|token| String::from_utf8(token.clone()).ok());
    words.filter(is_typeable).collect()
}

/// Reads one dictionary. `FILE@2` also includes the tokens of levels 1 and 2.
fn tokens_of(argument: &Path) -> Result<Vec<Vec<u8>>> {
    let text = argument.to_str().filter(|_| !argument.exists());
    let parts = text.and_then(|text| text.rsplit_once('@'));
    let leveled = parts.and_then(|(path, level)| Some((Path::new(path), level.parse().ok()?)));
    let (path, level) = leveled.unwrap_or((argument, 0));
    let read = |path: &Path| {
        read_limited(path).map_err(|error| {
            Error::new(format!("-x: cannot read {}: {error}", path.display())).cure(FORMATS)
        })
    };
    if path.is_dir() {
        let tokens: Result<Vec<_>> = files_in(path)?.iter().map(|file| read(file)).collect();
        let mut tokens = tokens?;
        tokens.retain(|token| !token.is_empty());
        return Ok(tokens);
    }
    let cure = r#"Write each word as "word" or name="word", in UTF-8. Use \\ for a backslash, \" for a quote and \xNN for any byte."#;
    parse(&read(path)?, level)
        .map_err(|error| Error::new(format!("{}:{error}", path.display())).cure(cure))
}

/// Returns the tokens of a dictionary file whose level is at most `level`.
pub fn parse(file: &[u8], level: u32) -> std::result::Result<Vec<Vec<u8>>, ScriptError> {
    let mut tokens = Vec::new();
    for (text, line) in decode_text(file)?.lines().map(str::trim_ascii).zip(1..) {
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let (needed, token) = entry(text).map_err(|cause| ScriptError {
            line,
            cause: cause.into(),
        })?;
        tokens.extend((needed <= level && !token.is_empty()).then_some(token));
    }
    Ok(tokens)
}

/// Returns the level and the token of a line such as `name@1="a\x62"`.
fn entry(line: &str) -> std::result::Result<(u32, Vec<u8>), &'static str> {
    let (label, quoted) = line
        .split_once('"')
        .ok_or("the word must be in straight double quotes")?;
    let quoted = quoted
        .strip_suffix('"')
        .ok_or("the line must end with the word's closing quote")?;
    let digits = label
        .split_once('@')
        .and_then(|(_, after)| after.split(|one: char| !one.is_ascii_digit()).next());
    let level = digits.and_then(|digits| digits.parse().ok()).unwrap_or(0);

    let (mut token, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, after) = match rest {
            [] => return Ok((level, token)),
            [b'\\', byte @ (b'\\' | b'"'), after @ ..] => (*byte, after),
            [b'\\', b'x', high, low, after @ ..]
                if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() =>
            {
                let value = |digit: u8| (digit & 15) + 9 * u8::from(digit > b'9');
                (value(*high) << 4 | value(*low), after)
            }
            [b'\\', ..] => return Err("unknown escape after a backslash"),
            [byte, after @ ..] => (*byte, after),
        };
        token.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    const SAMPLE: &str = "# words\n\n\"plain\"\n  named = \"a\\x62\\x4A\\\\\\\"\"\nlate@2=\"late\"\nrow[1]=\"é \"x\"\"\n";

    fn words(file: &[u8], level: u32) -> Vec<String> {
        super::words_among(&parse(file, level).unwrap())
    }

    #[test]
    fn names_escapes_and_levels_are_read() {
        assert_eq!(words(SAMPLE.as_bytes(), 0), ["plain", "abJ\\\"", "é \"x\""]);
        assert_eq!(words(SAMPLE.as_bytes(), 2)[2], "late");
    }

    #[test]
    fn byte_order_marks_and_line_endings_change_nothing() {
        let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
        let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for file in [
            windows.as_bytes(),
            &wide,
            SAMPLE.replace('\n', "\r").as_bytes(),
        ] {
            assert_eq!(words(file, 0), words(SAMPLE.as_bytes(), 0));
        }
    }

    #[test]
    fn an_error_names_its_line() {
        for bad in ["bare", "\"open", "\"", "\"\\n\"", "\"\\x4\"", "\"a\" b"] {
            let error = parse(format!("\"good\"\n{bad}").as_bytes(), 0).unwrap_err();
            assert_eq!(error.line, 2, "{bad}");
        }
    }

    #[test]
    fn bytes_that_are_not_text_must_be_escaped() {
        assert_eq!(parse(br#""\xff\x00""#, 0).unwrap(), [[0xff, 0]]);
        assert_eq!(parse(b"\"good\"\n\"\xff\"", 0).unwrap_err().line, 2);
    }
}
