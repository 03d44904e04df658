//! Guessing from a result which part of an input it needs.
//!
//! A result mostly names a file, and a line or some functions. A right guess saves most of a
//! reduction's runs, and a wrong one costs a single run.

use std::collections::{HashMap, HashSet};

use super::inputs::Files;
use super::outline::Outline;

/// A word that the first lines of more pieces have is a keyword, and not something that they define.
const MOST_DEFINITIONS: usize = 3;
/// How many of the blocks around a line are each tried whole.
const MOST_BLOCKS: usize = 3;

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parts =
        text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && *byte != b'_');
    parts.filter(|word| !word.is_empty())
}

/// Marks the files whose names the result has, or else their stems, as in `package.module.function`.
fn named_files(files: &Files, result: &str) -> Option<Vec<bool>> {
    let by_name = files.iter().map(|(path, _)| {
        let name = path.file_name().unwrap_or_default();
        result.contains(&*name.to_string_lossy())
    });
    let by_stem = files.iter().map(|(path, _)| {
        let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
        words(result.as_bytes()).any(|word| word == stem)
    });
    let both: [Vec<_>; 2] = [by_name.collect(), by_stem.collect()];
    both.into_iter().find(|marks| marks.contains(&true))
}

/// Sets of files that may be enough for a result.
pub fn of_files(files: &Files, result: &str) -> Vec<Vec<bool>> {
    named_files(files, result).into_iter().collect()
}

/// The pieces with a line whose number the result has, or else those with its rarer words.
fn named_pieces(outline: &Outline, result: &str) -> Vec<usize> {
    let files = named_files(outline.files, result);
    let is_in_file = |piece: &usize| {
        files
            .as_ref()
            .is_none_or(|all| all[outline.pieces[*piece].file])
    };
    let pieces = (0..outline.pieces.len()).filter(is_in_file);
    let number = |word| str::from_utf8(word).ok()?.parse::<usize>().ok();
    // The number after a line's is mostly a column.
    let mut is_after_number = false;
    let numbers: Vec<_> = words(result.as_bytes())
        .filter_map(|word| {
            let was_after = std::mem::replace(&mut is_after_number, number(word).is_some());
            number(word).filter(|_| !was_after)
        })
        .collect();
    let has_line = |piece: &usize| {
        let mut lines = outline.pieces[*piece].lines.iter();
        lines.any(|line| numbers.contains(&(line + 1)))
    };
    let mut named: Vec<_> = pieces.clone().filter(has_line).collect();
    if named.is_empty() {
        for word in words(result.as_bytes()).take(20) {
            let has_word =
                |piece: &usize| outline.text(*piece).flat_map(words).any(|own| own == word);
            let mut all: Vec<_> = pieces.clone().filter(has_word).collect();
            if all.len() > MOST_DEFINITIONS {
                let outermost = all.iter().map(|piece| outline.pieces[*piece].depth).min();
                all.retain(|piece| Some(outline.pieces[*piece].depth) == outermost);
            }
            named.extend(all.iter().filter(|_| all.len() <= MOST_DEFINITIONS));
        }
    }
    named
}

/// Marks some pieces, all that belongs to them, and the blocks around them.
fn with_context(outline: &Outline, pieces: &[usize]) -> Vec<bool> {
    let mut kept = vec![false; outline.pieces.len()];
    for piece in pieces {
        kept[*piece..outline.pieces[*piece].end].fill(true);
        let around = std::iter::successors(Some(*piece), |inner| outline.pieces[*inner].parent);
        around.for_each(|outer| kept[outer] = true);
    }
    kept
}

/// Adds the pieces that seem to define a word of the kept ones, and then those that these need.
fn with_definitions(outline: &Outline, mut kept: Vec<bool>) -> Vec<bool> {
    let mut definitions = HashMap::<_, Vec<_>>::new();
    for (index, piece) in outline.pieces.iter().enumerate() {
        if !kept[index] && piece.parent.is_none_or(|parent| kept[parent]) {
            let first = outline.text(index).next().unwrap_or_default();
            let is_comment =
                [&b"# "[..], b"/", b"\""].map(|start| first.trim_ascii().starts_with(start));
            // What follows these signs is used, and not defined.
            let defined = first.split(|byte| b"(=".contains(byte)).next();
            // Of several words, the first is a keyword or a type.
            let defined =
                defined.and_then(|head| head.trim_ascii().splitn(2, |byte| *byte == b' ').last());
            for word in defined
                .into_iter()
                .flat_map(words)
                .filter(|_| !is_comment.contains(&true))
            {
                definitions.entry(word).or_default().push(index);
            }
        }
    }
    definitions.retain(|_, pieces| pieces.len() <= MOST_DEFINITIONS);
    let mut unread: Vec<_> = (0..kept.len()).filter(|piece| kept[*piece]).collect();
    while let Some(user) = unread.pop() {
        for word in outline.text(user).flat_map(words) {
            for piece in definitions.remove(word).unwrap_or_default() {
                let whole = piece..outline.pieces[piece].end;
                unread.extend(whole.filter(|one| !std::mem::replace(&mut kept[*one], true)));
            }
        }
    }
    kept
}

/// Ever larger sets of pieces that may be enough for a result.
pub fn of_pieces(outline: &Outline, result: &str) -> Vec<Vec<bool>> {
    let mut pieces = named_pieces(outline, result);
    if pieces.is_empty() {
        return Vec::new();
    }
    let mut all = vec![with_context(outline, &pieces)];
    for _ in 0..=MOST_BLOCKS {
        all.push(with_definitions(outline, with_context(outline, &pieces)));
        for piece in &mut pieces {
            *piece = outline.pieces[*piece].parent.unwrap_or(*piece);
        }
    }
    let mut seen = HashSet::new();
    all.retain(|guess| seen.insert(guess.clone()));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_or_a_name_is_tried_with_what_it_needs() {
        let text = "import os\nimport re\ndef f():\n  os.x()\ndef g():\n  y()\n  f()\nz()\n";
        let files = vec![("a.py".into(), text.into()), ("b.py".into(), text.into())];
        let guesses = |files, result| -> Vec<Vec<_>> {
            let lines = |kept: Vec<bool>| (1..=kept.len()).filter(|line| kept[line - 1]).collect();
            of_pieces(&Outline::of(files), result)
                .into_iter()
                .map(lines)
                .collect()
        };
        assert_eq!(of_files(&files, "x/b.py:7"), [[false, true]]);
        assert_eq!(of_files(&files, "a.g -> a.f"), [[true, false]]);
        let one = files[..1].to_vec();
        assert_eq!(
            guesses(&one, "a.py:7:2: slow"),
            [vec![5, 7], vec![1, 3, 4, 5, 7], vec![1, 3, 4, 5, 6, 7]]
        );
        assert_eq!(guesses(&one, "g -> f")[0], [3, 4, 5, 6, 7]);
    }
}
