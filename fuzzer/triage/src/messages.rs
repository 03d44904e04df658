//! What sanitizers, assertions and the C library print as they end a program.

use pixelfuzz_harness::x_error;

/// A sanitizer's kind for a fault says no more than the signal does.
const SIGNALS: [&str; 7] = [
    "SEGV",
    "BUS",
    "FPE",
    "ILL",
    "ABRT",
    "TRAP",
    "stack-overflow",
];

/// Parts of the lines by which glibc reports a damaged heap.
const DAMAGED_HEAP: [&str; 8] = [
    "free(): ",
    "malloc(): ",
    "realloc(): ",
    "munmap_chunk(): ",
    "malloc_consolidate(): ",
    "double free or corruption",
    "corrupted size vs. prev_size",
    "corrupted double-linked list",
];

/// Parts of the lines with which others give up: C, `GLib`, Qt and C++.
const GIVING_UP: [&str; 10] = [
    ": Assertion `",
    ": Assertion '",
    "*** stack smashing detected",
    "*** buffer overflow detected",
    ": assertion failed",
    ": code should not be reached",
    "ERROR **: ",
    "ASSERT: ",
    "ASSERT failure in ",
    "terminate called ",
];

/// Such a line is followed by no more than its details. An earlier one has ended nothing.
const LAST_LINES: usize = 12;

/// The reason that a crashing program gave.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LastWords {
    /// A sanitizer's name for it.
    pub kind: Option<String>,
    pub message: Option<String>,
}

impl LastWords {
    pub fn read(output: &str) -> Self {
        let lines: Vec<_> = output.lines().map(str::trim).collect();
        if let Some(error) = x_error(output) {
            return Self {
                kind: Some("x-error".into()),
                message: Some(error),
            };
        }
        of_sanitizer(&lines).unwrap_or_else(|| Self {
            kind: None,
            message: of_library(&lines[lines.len().saturating_sub(LAST_LINES)..]),
        })
    }

    /// Whether the heap was damaged some time before.
    pub fn tell_of_damaged_heap(&self) -> bool {
        // These name the very block that is being freed, so the stack shows the mistake itself.
        let is_on_the_spot = |line: &str| {
            ["double free detected", "(fasttop)", "(top)"]
                .iter()
                .any(|part| line.contains(part))
        };
        (self.message.as_deref())
            .is_some_and(|line| is_of_damaged_heap(line) && !is_on_the_spot(line))
    }
}

fn is_of_damaged_heap(line: &str) -> bool {
    DAMAGED_HEAP.iter().any(|start| line.starts_with(start))
}

fn of_sanitizer(lines: &[&str]) -> Option<LastWords> {
    let after = |mark: &str| {
        lines
            .iter()
            .rev()
            .find_map(|line| Some(line.split_once(mark)?.1))
    };
    // The summary has the kind in one word, where the first line may say "attempting double-free".
    let report =
        after("SUMMARY: AddressSanitizer: ").or_else(|| after("ERROR: AddressSanitizer: "));
    if let Some(kind) = report.and_then(|report| report.split([' ', ':']).next()) {
        let is_access =
            |line: &&&str| line.starts_with("READ of ") || line.starts_with("WRITE of ");
        let access = lines.iter().find(is_access);
        return Some(LastWords {
            kind: (!SIGNALS.contains(&kind)).then(|| kind.into()),
            message: access.and_then(|line| line.split(" at 0x").next().map(String::from)),
        });
    }
    after(": runtime error: ").map(|message| LastWords {
        kind: Some("undefined-behavior".into()),
        message: Some(message.into()),
    })
}

/// The domain, as in `Gtk-`, and the text of a line that `GLib` has logged at this level. Its process
/// id and its time are left out.
pub fn logged<'a>(line: &'a str, level: &str) -> Option<(&'a str, &'a str)> {
    let (before, text) = line.split_once(&format!("{level} **: "))?;
    let is_time = |word: &str| word.chars().all(|one| "0123456789:.".contains(one));
    let after_time = text.split_once(": ").filter(|(first, _)| is_time(first));
    Some((
        before.rsplit(' ').next()?,
        after_time.map_or(text, |(_, rest)| rest),
    ))
}

fn of_library(lines: &[&str]) -> Option<String> {
    let index = lines.iter().rposition(|line| {
        is_of_damaged_heap(line) || GIVING_UP.iter().any(|part| line.contains(part))
    })?;
    let line = lines[index].trim_start_matches("Bail out! ");
    if let Some((domain, text)) = logged(line, "ERROR") {
        return Some(format!("{domain}ERROR: {text}"));
    }
    let what = lines
        .get(index + 1)
        .and_then(|next| next.strip_prefix("what():"));
    Some(what.map_or_else(|| line.into(), |what| format!("{line}: {}", what.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> (Option<String>, Option<String>) {
        let words = LastWords::read(output);
        (words.kind, words.message)
    }

    #[test]
    fn a_summary_names_the_kind() {
        let output = "==7==ERROR: AddressSanitizer: attempting double-free on 0x602 in thread T0:\n\
            SUMMARY: AddressSanitizer: double-free (/a+0x1) in free\n==7==ABORTING\n";
        assert_eq!(read(output), (Some("double-free".into()), None));
    }

    #[test]
    fn a_fault_under_a_sanitizer_keeps_its_signal() {
        let output = "==7==ERROR: AddressSanitizer: SEGV on unknown address 0x000000000000";
        assert_eq!(read(output), (None, None));
    }

    #[test]
    fn an_old_complaint_is_no_reason() {
        let output = format!("free(): invalid pointer\n{}", "fine\n".repeat(LAST_LINES));
        assert_eq!(read(&output), (None, None));
    }

    #[test]
    fn a_critical_is_no_failed_assertion() {
        let output = "(a:7): Gtk-CRITICAL **: 00:00:00.000: gtk_widget_show: assertion 'GTK_IS_WIDGET (widget)' failed";
        assert_eq!(read(output), (None, None));
    }
}
