//! Results and messages, which are printed above any progress that the terminal shows.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};

use pixelfuzz_harness::{Error, Result, printable};

use crate::terminal::LIVE_AREA;

/// Prints a line on standard output. Returns false if the reader has closed the pipe.
pub fn result(text: impl Display) -> Result<bool> {
    raw_result(format!("{text}\n").as_bytes())
}

/// Like [`result`], but prints the bytes as they are.
pub fn raw_result(bytes: &[u8]) -> Result<bool> {
    match LIVE_AREA.suspend(|| stdout().write_all(bytes).and_then(|()| stdout().flush())) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::new(format!("cannot write the results: {error}"))
            .cure("Send standard output somewhere with free space.")),
    }
}

/// Prints text on standard error as it is. The text must end with a line break.
pub fn write_stderr(text: impl Display) {
    let text = text.to_string();
    let _ = LIVE_AREA.suspend(|| stderr().write_all(text.as_bytes()));
}

/// Prints a one-line message, with its control characters escaped.
pub fn notice(text: impl Display) {
    let text = printable(&text.to_string());
    write_stderr(format_args!("pixelfuzz: {text}\n"));
}

/// Prints a one-line warning.
pub fn warning(text: impl Display) {
    notice(format_args!("warning: {text}"));
}

/// Prints an error that the command survives, with its cure and the target's last output.
pub fn warning_with_cure(warning: &Error) {
    write_stderr(format_args!("pixelfuzz: warning: {warning}\n"));
}

/// Prints the error that ends the command.
pub fn error(error: &Error) {
    write_stderr(format_args!("pixelfuzz: error: {error}\n"));
}
