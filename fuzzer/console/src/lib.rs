//! Results go to standard output, and all else to standard error. Losing the latter is no reason to
//! stop a campaign, so failures to write there are ignored.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write, stderr, stdout};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use pixelfuzz_harness::{Error, Result, printable};

/// Prints a line of results. Returns whether anyone is still reading.
pub fn result(text: impl Display) -> Result<bool> {
    raw_result(format!("{text}\n").as_bytes())
}

/// The same for bytes, to which nothing is added.
pub fn raw_result(bytes: &[u8]) -> Result<bool> {
    let mut out = stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::new(format!("cannot write the results: {error}"))
            .cure("Send standard output somewhere with free space.")),
    }
}

/// How many lines of the terminal the live screen takes up. The cursor is just below them.
static LIVE_LINES: Mutex<usize> = Mutex::new(0);

/// Writes `text`, of which the last `live` lines are the new live screen, over the old one.
fn write_over_live_screen(text: &str, live: usize) {
    let mut drawn = LIVE_LINES.lock().unwrap_or_else(PoisonError::into_inner);
    let erase = match std::mem::replace(&mut *drawn, live) {
        0 => String::new(),
        lines => format!("\r\x1b[{lines}A\x1b[J"),
    };
    let _ = stderr().write_all((erase + text).as_bytes());
}

/// Prints whole lines to standard error as they are.
pub fn aside(text: impl Display) {
    write_over_live_screen(&text.to_string(), 0);
}

/// Replaces the live screen. Standard error must be a terminal, unless there are no lines.
pub fn draw(lines: &[String]) {
    let size = rustix::termios::tcgetwinsize(stderr())
        .ok()
        .filter(|size| size.ws_row > 0);
    let lines = &lines[..lines
        .len()
        .min(size.map_or(24, |size| usize::from(size.ws_row) - 1))];
    // The terminal is told to cut long lines off, since wrapped ones would spoil the count.
    let text = lines
        .iter()
        .flat_map(|line| ["\x1b[?7l", line, "\x1b[?7h\n"]);
    write_over_live_screen(&text.collect::<String>(), lines.len());
}

/// Tells how far long work has come: in place on a terminal, and every few seconds in a log.
pub struct Meter(Instant);

impl Meter {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn show(&mut self, text: impl Display) {
        if stderr().is_terminal() {
            draw(&[format!("pixelfuzz: {text}")]);
        } else if self.0.elapsed() >= Duration::from_secs(5) {
            self.0 = Instant::now();
            notice(text);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        draw(&[]);
    }
}

pub fn notice(text: impl Display) {
    aside(format_args!(
        "pixelfuzz: {}\n",
        printable(&text.to_string())
    ));
}

pub fn warning(text: impl Display) {
    notice(format_args!("warning: {text}"));
}

/// A warning that comes with advice.
pub fn caution(warning: &Error) {
    aside(format_args!("pixelfuzz: warning: {warning}\n"));
}

pub fn error(error: &Error) {
    aside(format_args!("pixelfuzz: error: {error}\n"));
}

/// Words as a shell would read them back, on one line.
pub fn shell_words<S: AsRef<OsStr>>(words: impl IntoIterator<Item = S>) -> String {
    let quote = |word: S| match word
        .as_ref()
        .to_str()
        .filter(|text| !text.contains(char::is_control))
    {
        Some(text) => shlex::try_quote(text).map(String::from).unwrap_or_default(),
        None => format!("$'{}'", word.as_ref().as_encoded_bytes().escape_ascii()),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// As in `3 min 20 s`.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// A number with its noun, as in `1 crash` and `2 crashes`.
pub fn count<N: Display>(number: N, one: &str, many: &str) -> String {
    let number = number.to_string();
    format!("{number} {}", if number == "1" { one } else { many })
}
