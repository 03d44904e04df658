//! Texts from a subject's own code that may have its keywords in them.
//!
//! A text need not be a keyword exactly, since the learner reduces each one that shows a difference. So no
//! language is parsed: a literal is whatever stands between two equal delimiters on one line.

use std::collections::HashSet;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::Chars;

/// Of strings, of regular expressions, and of the commands of `sed`.
const DELIMITERS: [char; 8] = ['"', '\'', '`', '/', '|', ',', '#', '@'];
/// In bytes. Random tests are longer, so a subject with a small buffer gets nothing worse.
const LONGEST: usize = 200;
/// A string that is cut in two has so many bytes in both parts, so that no keyword is lost.
const OVERLAP: usize = 32;
/// Shorter runs of printable bytes in a program are mostly parts of instructions.
const SHORTEST_STRING: usize = 3;
/// Of the matches of one regular expression.
const MOST_MATCHES: usize = 64;
const LONGEST_PATTERN: usize = 2000;

/// Resolves the backslashes of a string. A letter that stands for no character, as in `\b`, becomes a space.
fn unescaped(written: &str) -> String {
    let (mut text, mut rest) = (String::new(), written);
    while let Some((before, after)) = rest.split_once('\\') {
        let mut characters = after.chars();
        let letter = characters.next().unwrap_or('\\');
        let digits = match letter {
            'x' => characters.as_str().split_at_checked(2),
            'u' => characters.as_str().split_at_checked(4),
            _ => None,
        };
        let coded = digits.and_then(|(digits, later)| {
            Some((
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
                later,
            ))
        });
        let plain = match letter {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            _ if letter.is_ascii_alphabetic() => ' ',
            _ => letter,
        };
        let meant;
        (meant, rest) = coded.unwrap_or((plain, characters.as_str()));
        text += before;
        text.push(meant);
    }
    text + rest
}

/// Matches of a pattern, among which each of its alternatives occurs.
fn matches_of(pattern: &Hir) -> Vec<String> {
    let example = |class: Chars| Vec::from_iter(class.examples().first().map(char::to_string));
    let mut all = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(bytes) => vec![String::from_utf8_lossy(&bytes.0).into()],
        HirKind::Class(Class::Unicode(class)) => example(Chars(class.clone())),
        HirKind::Class(Class::Bytes(class)) => {
            example(class.to_unicode_class().map(Chars).unwrap_or_default())
        }
        HirKind::Capture(group) => matches_of(&group.sub),
        HirKind::Alternation(choices) => choices.iter().flat_map(matches_of).collect(),
        HirKind::Repetition(repetition) => {
            let count = (repetition.min as usize).clamp(1, LONGEST);
            let once = matches_of(&repetition.sub).into_iter();
            let none = (repetition.min == 0).then(String::new);
            once.map(|text| text.repeat(count)).chain(none).collect()
        }
        HirKind::Concat(parts) => {
            let parts: Vec<_> = parts.iter().map(matches_of).collect();
            let nth = |index: usize| {
                let chosen = parts
                    .iter()
                    .map(|part| part.get(index.checked_rem(part.len())?));
                chosen.map(|text| text.map(String::as_str)).collect()
            };
            (0..parts.iter().map(Vec::len).max().unwrap_or(0))
                .filter_map(nth)
                .collect()
        }
    };
    all.retain(|text| text.len() <= LONGEST);
    all.truncate(MOST_MATCHES);
    all
}

/// The parts of a line between delimiters that have no backslash before them.
fn between(line: &str, delimiter: char) -> Vec<&str> {
    let mut is_escaped = false;
    let mut parts: Vec<_> = line
        .split(|one| {
            let splits = one == delimiter && !is_escaped;
            is_escaped = one == '\\' && !is_escaped;
            splits
        })
        .skip(1)
        .collect();
    parts.pop();
    parts
}

/// The literals of source code in any language, and matches of those that are regular expressions. Each
/// line counts too, for the words of a list.
pub fn literals_in(source: &str) -> impl Iterator<Item = String> {
    let parts = DELIMITERS.into_iter().flat_map(|delimiter| {
        source
            .lines()
            .flat_map(move |line| between(line, delimiter))
    });
    let (mut seen_parts, mut seen) = (HashSet::new(), HashSet::new());
    parts
        .chain(source.lines().map(str::trim))
        .filter(move |part| part.len() <= LONGEST_PATTERN && seen_parts.insert(*part))
        .flat_map(|part| {
            let mut texts = vec![unescaped(part), part.into()];
            if part.contains(['\\', '|', '[', '*', '+', '?', '{']) {
                // A pattern in an ordinary string has its backslashes doubled.
                let pattern = regex_syntax::parse(&part.replace(r"\\", r"\"));
                texts.extend(pattern.iter().flat_map(matches_of));
            }
            texts
        })
        .filter(move |text| (2..=LONGEST).contains(&text.len()) && seen.insert(text.clone()))
}

/// All the ASCII strings in a file of any kind, with many in each text. Not every language ends its
/// strings with a mark, so a long run is cut into parts that overlap.
pub fn strings_in(file: &[u8]) -> Vec<String> {
    let (mut texts, mut seen) = (Vec::<String>::new(), HashSet::new());
    for run in file.split(|byte| !(b' '..=b'~').contains(byte)) {
        if run.len() < SHORTEST_STRING || !seen.insert(run) {
            continue;
        }
        for start in (0..run.len()).step_by(LONGEST - OVERLAP) {
            let part = String::from_utf8_lossy(&run[start..run.len().min(start + LONGEST)]);
            match texts
                .last_mut()
                .filter(|last| last.len() + part.len() < LONGEST)
            {
                Some(last) => last.extend([" ", &part]),
                None => texts.push(part.into()),
            }
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_are_found_in_strings_and_patterns_of_any_language() {
        for (source, keyword) in [
            (r#"print(line.replace("it's", ""))"#, "it's"),
            (r"s,\.\./,,g", "../"),
            (r"text.replace(/<\/style>/gi, '')", "</style>"),
            (r"preg_replace('/&(copy|reg);/', '', $text)", "&reg;"),
            (r#"Pattern.compile("on\\w+=")"#, "ona="),
            (r"re.sub(r'\bdrop\s+table\b', '', text)", "drop table"),
            (r#"gsub("\x3cq\u003e", "")"#, "<q>"),
            ("first\n  second\n", "second"),
        ] {
            assert!(literals_in(source).any(|text| text == keyword), "{source}");
        }
    }

    #[test]
    fn no_keyword_is_lost_between_two_parts_of_a_long_string() {
        for before in 0..2 * LONGEST {
            let file = format!(
                "\0ab\0{}<keyword>{}\0",
                "x".repeat(before),
                "y".repeat(LONGEST)
            );
            let texts = strings_in(file.as_bytes());
            assert!(texts.iter().any(|text| text.contains("<keyword>")));
            assert!(texts.iter().all(|text| text.len() <= LONGEST));
        }
    }
}
