//! The values that the flags accept, and their parsers.

use std::time::Duration;

use clap::ValueEnum;
use pixelfuzz_harness::case::{Action, Name, Place};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ResetChoice {
    /// The fastest that passes the self-check
    Auto,
    /// A copy of the application with its window open
    Snapshot,
    /// A copy from before main
    Fork,
    /// A new process
    #[value(alias = "force-stop")]
    Restart,
    /// On Android, return to the first screen in the same process
    Back,
    /// On Android, a new process, after the application's data have been deleted for good
    Clear,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FramesChoice {
    /// Merged in a campaign, if that passes the self-check
    Auto,
    /// Once for several actions
    Merged,
    /// Every frame
    All,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ClockChoice {
    /// It jumps ahead whenever everything is asleep
    Virtual,
    /// The system's
    Real,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CoverageChoice {
    /// afl if the target is instrumented, else breakpoints, else none
    Auto,
    /// Edges, from a build by afl-clang-fast or afl-gcc
    Afl,
    /// Basic blocks, from any x86-64 program
    Breakpoints,
    /// Edges, from any program, under qemu-user
    Qemu,
    /// On Android, the probes of a build with a hook for them
    Jacoco,
    /// On Android, the activities that come to the front
    Activities,
    /// None, so only new screens guide the search
    None,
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
    let units = [
        (['k', 'K'], 10),
        (['m', 'M'], 20),
        (['g', 'G'], 30),
        (['t', 'T'], 40),
    ];
    let with_unit = units
        .into_iter()
        .find_map(|(unit, bits)| Some((text.strip_suffix(unit)?, bits)));
    let (number, bits) = with_unit.unwrap_or((text, 20));
    match number
        .parse::<u64>()
        .ok()
        .and_then(|number| number.checked_mul(1 << bits))
    {
        Some(bytes) if bytes >= 5 << 20 => Ok(MemoryLimit(Some(bytes))),
        _ => Err("give `none`, or a size from 5 MiB to 16777215 TiB, as in 2048 or 2G".into()),
    }
}

/// Parses a widget's name, either quoted as in a script or bare.
pub fn parse_name(text: &str) -> Result<Name, String> {
    let quoted = text
        .starts_with('"')
        .then(|| format!("click {text}").parse::<Action>())
        .transpose()?;
    Ok(match quoted.as_ref().and_then(Action::place) {
        Some(Place::Widget(name)) => name.clone(),
        _ => Name {
            text: text.into(),
            number: 1,
        },
    })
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
