//! What a campaign has reached of each file and function, and of the lines that a change has touched.

use std::cmp::Reverse;

use maud::{Markup, html};
use pixelfuzz_console::count;
use pixelfuzz_harness::printable;
use pixelfuzz_store::contents::Contents;
use pixelfuzz_store::coverage::{ChangedFile, FileCoverage, SavedCoverage, Share};

/// The files share this many rows, in which the functions with most unreached blocks come first.
const MOST_ROWS: usize = 5000;
const MOST_ROWS_PER_FILE: usize = 200;
/// A summary lists so many files of a change.
const MOST_FILES: usize = 20;

/// Ascending numbers, as in `3, 7-9`.
fn ranges(lines: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = lines.chunk_by(|one, next| one.checked_add(1) == Some(*next));
    runs.map(range).collect::<Vec<_>>().join(", ")
}

fn file_line(file: &ChangedFile) -> String {
    let parts = [("ran", &file.ran), ("did not run", &file.missed)].into_iter();
    let parts = parts.filter(|(_, lines)| !lines.is_empty());
    let parts: Vec<_> = parts
        .map(|(verb, lines)| format!("{} {verb}", ranges(lines)))
        .collect();
    format!("  {}: {}", printable(&file.path), parts.join("; "))
}

/// A sentence on the change, and then a line for each of its files. It is empty without `--diff`.
pub fn changed_lines(coverage: &SavedCoverage) -> Vec<String> {
    let Some(files) = &coverage.changed else {
        return Vec::new();
    };
    let (mut with_code, others): (Vec<_>, Vec<_>) = files
        .iter()
        .partition(|one| one.ran.len() + one.missed.len() > 0);
    with_code.sort_by_key(|one| Reverse(one.missed.len()));
    let ran: usize = with_code.iter().map(|one| one.ran.len()).sum();
    let all = ran + with_code.iter().map(|one| one.missed.len()).sum::<usize>();
    let mut lines = vec![match all {
        0 => "No changed line has code in the covered program.".into(),
        _ => format!(
            "Of {} with code, {ran} ran.",
            count(all, "changed line", "changed lines")
        ),
    }];
    lines.extend(with_code.iter().take(MOST_FILES).map(|one| file_line(one)));
    if let rest @ 1.. = with_code.len().saturating_sub(MOST_FILES) {
        lines.push(format!(
            "  coverage.json has {}.",
            count(rest, "more file", "more files")
        ));
    }
    if let [first, rest @ ..] = &others[..] {
        let more = if rest.is_empty() {
            String::new()
        } else {
            format!(" and {} more", rest.len())
        };
        lines.push(format!(
            "  Without such lines: {}{more}",
            printable(&first.path)
        ));
    }
    lines
}

pub fn change(contents: &Contents) -> Markup {
    let lines = contents
        .coverage
        .as_ref()
        .map(changed_lines)
        .unwrap_or_default();
    html! {
        @if let [first, rest @ ..] = &lines[..] {
            section #change { h2 { "The change" } p { (first) } ul { @for line in rest { li { (line.trim()) } } } }
        }
    }
}

fn blocks_of(file: &FileCoverage) -> Share {
    file.functions
        .iter()
        .fold(Share::default(), |sum, one| sum + one.blocks)
}

pub fn files(contents: &Contents) -> Markup {
    let mut files: Vec<_> = contents
        .coverage
        .iter()
        .flat_map(|one| &one.files)
        .collect();
    files.retain(|file| !file.functions.is_empty());
    files.sort_by_key(|file| Reverse(blocks_of(file).missed()));
    let rows = (MOST_ROWS / files.len().max(1)).clamp(1, MOST_ROWS_PER_FILE);
    html! {
        @if !files.is_empty() {
            section #files {
                h2 { "Files and functions" }
                p.note { "This is what the campaign's own runs have reached. Those with most unreached code come first." }
                @for one in files.iter().take(MOST_ROWS) { (file(one, rows)) }
            }
        }
    }
}

fn file(file: &FileCoverage, rows: usize) -> Markup {
    let mut functions: Vec<_> = file.functions.iter().collect();
    functions.sort_by_key(|one| Reverse(one.blocks.missed()));
    let reached = functions
        .iter()
        .filter(|one| one.blocks.reached > 0)
        .count();
    let (share, unit) = if file.lines.total > 0 {
        (file.lines, "lines")
    } else {
        (blocks_of(file), "blocks")
    };
    html! {
        details {
            summary {
                meter value=(share.reached) max=(share.total) {}
                (printable(&file.path))
                span.note { (share.reached) " of " (share.total) " " (unit) ", " (reached) " of " (functions.len()) " functions" }
            }
            table {
                @for one in functions.iter().take(rows) {
                    tr {
                        td { (printable(&one.name)) @if let Some(line) = one.line { span.note { "line " (line) } } }
                        td { (one.blocks.reached) " of " (one.blocks.total) " blocks" }
                    }
                }
            }
            @if functions.len() > rows { p.note { "The others are in coverage.json." } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_says_which_lines_ran() {
        let file = |path: &str, ran: &[u32], missed: &[u32]| ChangedFile {
            path: path.into(),
            ran: ran.into(),
            missed: missed.into(),
        };
        let changed = vec![
            file("NEWS", &[], &[]),
            file("a.c", &[1], &[]),
            file("b.c", &[3, 7, 8], &[9]),
        ];
        assert_eq!(
            changed_lines(&SavedCoverage::new(Vec::new(), Some(changed))),
            [
                "Of 5 changed lines with code, 4 ran.",
                "  b.c: 3, 7-8 ran; 9 did not run",
                "  a.c: 1 ran",
                "  Without such lines: NEWS"
            ]
        );
    }
}
