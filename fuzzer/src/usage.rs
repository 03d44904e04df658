//! Advice for command lines that cannot be parsed.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use pixelfuzz_harness::Error;
use pixelfuzz_launch::afl_compat;

/// Returns the error for a flag that only afl-fuzz has. For anything else, `--help` included, clap
/// prints its own text and exits.
pub fn explain(error: clap::Error) -> Error {
    let flag = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument);
    flag.and_then(|flag| afl_compat::unsupported_flag(&flag.to_string()))
        .unwrap_or_else(|| with_advice(error).exit())
}

/// A stray word is nearly always a target without its `--`, or a command in the wrong place.
fn with_advice(mut error: clap::Error) -> clap::Error {
    let word = error
        .get(ContextKind::InvalidArg)
        .or(error.get(ContextKind::InvalidSubcommand));
    let is_stray = matches!(
        error.kind(),
        ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand
    );
    // After -g, such a word passes for a driver.
    let lacks_target = error.kind() == ErrorKind::MissingRequiredArgument
        && word.is_some_and(|word| word.to_string().contains("TARGET"));
    if lacks_target || (is_stray && word.is_some_and(|word| !word.to_string().starts_with('-'))) {
        let tips = [
            "the target goes after `--`, as in: pixelfuzz -o out -g -- mate-calculator",
            "a command such as replay goes before all flags",
        ];
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(tips.map(Into::into).into()),
        );
    }
    error
}
