//! The values that the flags accept, and their parsers.

use std::ffi::OsString;
use std::time::Duration;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pixelfuzz_harness::case::{Action, Name, Place};
use pixelfuzz_harness::{Clock, CoverageMode, DisplayKind, Frames, Reset};

/// The value of a flag that may be `auto`, which is `None`.
pub type OrAuto<T> = Option<T>;

/// A parser for a list of `"name" => value, "help";`. The harness does not know clap, so its enums
/// cannot derive one.
macro_rules! choices {
    ($($name:literal $(| $alias:literal)? => $value:expr, $help:literal;)*) => {
        PossibleValuesParser::new([$(PossibleValue::new($name)$(.alias($alias))?.help($help)),*])
            .map(|name| match name.as_str() {
                $($name $(| $alias)? => $value,)*
                _ => unreachable!("clap passes on only the listed names"),
            })
    };
}

pub fn resets() -> impl TypedValueParser<Value = OrAuto<Reset>> {
    choices! {
        "auto" => None, "The fastest that passes the self-check";
        "snapshot" => Some(Reset::Snapshot), "A copy of the application with its window open";
        "fork" => Some(Reset::Fork), "A copy from before main";
        "restart" | "force-stop" => Some(Reset::Restart), "A new process";
        "back" => Some(Reset::Back), "On Android, return to the first screen in the same process";
        "clear" => Some(Reset::Clear),
            "On Android, a new process, after the application's data have been deleted for good";
    }
}

pub fn displays() -> impl TypedValueParser<Value = OrAuto<DisplayKind>> {
    choices! {
        "auto" => None, "X11, unless the target opens no window there";
        "x11" => Some(DisplayKind::X11), "Xvfb";
        "wayland" => Some(DisplayKind::Wayland), "The compositor that is built into pixelfuzz";
    }
}

/// The value is whether the input is direct.
pub fn inputs() -> impl TypedValueParser<Value = OrAuto<bool>> {
    choices! {
        "auto" => None, "Direct in a campaign, if that passes the self-check, and real in a replay";
        "direct" => Some(true), "Calls of the toolkit, with layout and painting put off";
        "real" => Some(false), "Events from the display server";
    }
}

pub fn frames() -> impl TypedValueParser<Value = OrAuto<Frames>> {
    choices! {
        "auto" => None, "Merged in a campaign, if that passes the self-check";
        "merged" => Some(Frames::Merged), "Once for several actions";
        "all" => Some(Frames::All), "Every frame";
    }
}

pub fn clocks() -> impl TypedValueParser<Value = Clock> {
    choices! {
        "virtual" => Clock::Virtual, "It jumps ahead whenever everything is asleep";
        "real" => Clock::Real, "The system's";
    }
}

pub fn coverage_sources() -> impl TypedValueParser<Value = OrAuto<CoverageMode>> {
    use CoverageMode::{Activities, Afl, Breakpoints, Jacoco, Lines, Qemu};
    choices! {
        "auto" => None,
            "afl for an AFL++ build, lines for Python, Java and JavaScript, else breakpoints, else none; on Android, jacoco, else activities";
        "afl" => Some(Afl), "Edges, from a build by afl-clang-fast or afl-gcc";
        "breakpoints" => Some(Breakpoints), "Basic blocks, from a dynamically linked x86-64 program";
        "lines" => Some(Lines), "The lines of a program in Python, Java or JavaScript, or breakpoints for any other";
        "qemu" => Some(Qemu), "Edges, from any program, under qemu-user";
        "jacoco" => Some(Jacoco), "On Android, the probes of a build with a hook for them";
        "activities" => Some(Activities), "On Android, the activities that come to the front";
        "none" => Some(CoverageMode::None), "None, so only new screens guide the search";
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ServiceChoice {
    /// Detect what the target needs at startup
    Auto,
    /// Nothing
    None,
    /// A D-Bus session of its own
    Bus,
    /// GLX, drawn in software
    Opengl,
    /// A pause for a loop that draws and never waits
    Pacing,
    /// AT-SPI on that session, to read its widgets
    Accessibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLimit(pub Option<u64>);

pub fn parse_extension(text: &str) -> Result<String, String> {
    let text = text.trim_start_matches('.');
    if text.is_empty() || text.len() > 100 || text.contains('/') {
        return Err("give a file name extension, as in png".into());
    }
    Ok(text.into())
}

/// A trailing `+` lets afl-fuzz choose a shorter limit. We accept it and keep the limit.
pub fn parse_timeout(text: &str) -> Result<Duration, String> {
    match text.strip_suffix('+').unwrap_or(text).parse::<u32>() {
        Ok(milliseconds @ 5..) => Ok(Duration::from_millis(milliseconds.into())),
        _ => {
            Err("give a number of milliseconds from 5 to 4294967295, as in 30000 or 30000+".into())
        }
    }
}

pub fn parse_memory(text: &str) -> Result<MemoryLimit, String> {
    if text == "none" || text == "0" {
        return Ok(MemoryLimit(None));
    }
    let text = text.to_ascii_lowercase();
    let mut units = [('k', 10), ('m', 20), ('g', 30), ('t', 40)].into_iter();
    let with_unit = units.find_map(|(unit, bits)| Some((text.strip_suffix(unit)?, bits)));
    let (number, bits) = with_unit.unwrap_or((&text, 20));
    let number = number.parse::<u64>().ok();
    match number.and_then(|number| number.checked_mul(1 << bits)) {
        Some(bytes) if bytes >= 5 << 20 => Ok(MemoryLimit(Some(bytes))),
        _ => Err("give `none`, or a size from 5 MiB to 16777215 TiB, as in 2048 or 2G".into()),
    }
}

/// Parses a widget's name, either quoted as in a script or bare.
pub fn parse_name(text: &str) -> Result<Name, String> {
    if text.starts_with('"')
        && let Some(Place::Widget(name)) = format!("click {text}").parse::<Action>()?.place()
    {
        return Ok(name.clone());
    }
    let text = text.into();
    Ok(Name { text, number: 1 })
}

/// Splits a command into its words as a shell would.
pub fn parse_command(text: &str) -> Result<Vec<OsString>, &'static str> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    let words = words.ok_or("give a command whose quotes are closed")?;
    Ok(words.into_iter().map(Into::into).collect())
}

/// Parses a regular expression that matches any part of a name and ignores case.
pub fn parse_pattern(text: &str) -> Result<regex_lite::Regex, String> {
    let built = regex_lite::RegexBuilder::new(text)
        .case_insensitive(true)
        .build();
    built.map_err(|error| format!("{error}; write `\\` before + * ? ( ["))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_written_as_for_afl_fuzz() {
        assert_eq!(parse_timeout("30000+"), Ok(Duration::from_secs(30)));
        assert_eq!(parse_memory("none"), Ok(MemoryLimit(None)));
        assert_eq!(parse_memory("2048"), parse_memory("2G"));
        assert_eq!(parse_memory("8192k"), Ok(MemoryLimit(Some(8 << 20))));
        for bad in ["", "+", "-1", "1", "1.5", "99999999999999T"] {
            assert!(
                parse_timeout(bad).is_err() && parse_memory(bad).is_err(),
                "{bad}"
            );
        }
    }
}
