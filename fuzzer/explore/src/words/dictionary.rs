//! Dictionaries in AFL++'s two formats: a file of quoted words, or a folder with one in each file.

use std::path::{Path, PathBuf};

use pixelfuzz_harness::case::read_limited;
use pixelfuzz_harness::{Error, Result};

use pixelfuzz_console as console;
use pixelfuzz_store::files_in;

/// Each character is a key press, so a longer word would take many seconds to type.
const MOST_CHARACTERS: usize = 4096;

/// The words of all the dictionaries that `-x` names.
pub fn load(arguments: &[PathBuf]) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for argument in arguments {
        let tokens = tokens_of(argument)?;
        let name = argument.display();
        let words = words_among(&tokens);
        if words.is_empty() {
            return Err(Error::new(format!("-x {name}: it has no word that can be typed"))
                .cure("Give a file with a line such as \"word\" for each word, or a folder with one word in each file."));
        }
        if let left_out @ 1.. = tokens.len() - words.len() {
            console::warning(format_args!(
                "-x {name}: {} left out, as only UTF-8 text of up to {MOST_CHARACTERS} characters can be typed",
                console::count(left_out, "token is", "tokens are")
            ));
        }
        all.extend(words);
    }
    Ok(all)
}

/// The same as bytes, of any kind.
pub fn load_tokens(arguments: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
    let mut all = Vec::new();
    for argument in arguments {
        let tokens = tokens_of(argument)?;
        if tokens.is_empty() {
            return Err(Error::new(format!("-x {}: it has no token", argument.display()))
                .cure("Give a file with a line such as \"word\" for each token, or a folder with one in each file."));
        }
        all.extend(tokens);
    }
    Ok(all)
}

/// The tokens that can be typed.
pub fn words_among(tokens: &[Vec<u8>]) -> Vec<String> {
    let is_typeable =
        |word: &String| !word.contains('\0') && word.chars().count() <= MOST_CHARACTERS;
    let words = tokens
        .iter()
        .filter_map(|token| String::from_utf8(token.clone()).ok());
    words.filter(is_typeable).collect()
}

/// `FILE@2` also takes the words of levels 1 and 2.
fn tokens_of(argument: &Path) -> Result<Vec<Vec<u8>>> {
    let leveled = argument
        .to_str()
        .filter(|_| !argument.exists())
        .and_then(|text| {
            let (path, level) = text.rsplit_once('@')?;
            Some((Path::new(path), level.parse().ok()?))
        });
    let (path, level) = leveled.unwrap_or((argument, 0));
    let read = |path: &Path| {
        read_limited(path).map_err(|error| {
            Error::new(format!("-x: cannot read {}: {error}", path.display()))
                .cure("Give a dictionary file, or a folder with one word in each file.")
        })
    };
    if path.is_dir() {
        let mut tokens = files_in(path)?
            .iter()
            .map(|file| read(file))
            .collect::<Result<Vec<_>>>()?;
        tokens.retain(|token| !token.is_empty());
        return Ok(tokens);
    }
    parse(&read(path)?, level).map_err(|(line, cause)| {
        Error::new(format!("{}:{line}: {cause}", path.display())).cure(
            r#"Write each word as "word" or name="word". In it, \\ \" and \xNN stand for bytes."#,
        )
    })
}

/// An error has the number of its line.
pub fn parse(file: &[u8], level: u32) -> std::result::Result<Vec<Vec<u8>>, (usize, &'static str)> {
    // Other encodings than these two can only be told from bytes that are meant as they are.
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(file);
    let file = if is_damaged { file } else { text.as_bytes() };
    let separator = if file.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = file
        .split(|byte| *byte == separator)
        .map(<[u8]>::trim_ascii)
        .zip(1..);
    let mut tokens = Vec::new();
    for (line, number) in lines.filter(|(line, _)| !line.is_empty() && !line.starts_with(b"#")) {
        let (needed, token) = entry(line).map_err(|cause| (number, cause))?;
        tokens.extend((needed <= level && !token.is_empty()).then_some(token));
    }
    Ok(tokens)
}

/// The level and the bytes of a line such as `name@1="a\x62"`.
fn entry(line: &[u8]) -> std::result::Result<(u32, Vec<u8>), &'static str> {
    let start = line.iter().position(|byte| *byte == b'"');
    let (label, quoted) =
        line.split_at(start.ok_or("the word must stand in straight double quotes")?);
    let mut rest = quoted[1..]
        .strip_suffix(b"\"")
        .ok_or("the line must end with the word's closing quote")?;
    let label = String::from_utf8_lossy(label);
    let digits = label
        .split_once('@')
        .and_then(|(_, after)| after.split(|one: char| !one.is_ascii_digit()).next());
    let level = digits.and_then(|digits| digits.parse().ok()).unwrap_or(0);

    let mut token = Vec::new();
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
            [b'\\', ..] => return Err("a backslash begins no escape"),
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
        let tokens = parse(file, level).unwrap().into_iter();
        tokens
            .map(|token| String::from_utf8(token).unwrap())
            .collect()
    }

    #[test]
    fn names_escapes_and_levels_are_read() {
        assert_eq!(words(SAMPLE.as_bytes(), 0), ["plain", "abJ\\\"", "é \"x\""]);
        assert_eq!(words(SAMPLE.as_bytes(), 2)[2], "late");
    }

    #[test]
    fn an_editors_encoding_changes_nothing() {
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
            assert_eq!(error.0, 2, "{bad}");
        }
    }
}
