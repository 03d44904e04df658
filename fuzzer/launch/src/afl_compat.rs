//! Compatibility with afl-fuzz: its environment variables, and errors for its flags that we lack.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::str::FromStr;

use pixelfuzz_harness::{Error, Result, Settings};

/// The error for a flag of afl-fuzz that we do not have.
pub fn unsupported_flag(flag: &str) -> Option<Error> {
    let purpose = match flag {
        "-a" => "the input's format",
        "-A" => "CoreSight mode",
        "-b" => "the core to bind to; pixelfuzz takes a free one, within what taskset allows",
        "-B" => "a bitmap to start from",
        "-C" => "crash exploration",
        "-d" | "-z" => "no deterministic stages; pixelfuzz has none",
        "-D" => "deterministic stages",
        "-f" => "the path that the target reads; write @@ among its arguments",
        "-F" => "a foreign queue; move it beside the campaign's folder, as NAME/queue",
        "-I" => "a command to run for each crash",
        "-l" => "CmpLog's level",
        "-L" => "MOpt",
        "-N" => "keeping the input file; pixelfuzz always keeps it",
        "-O" => "FRIDA mode; use -Q, or no flag for breakpoints",
        "-p" => "a power schedule",
        "-P" => "a mutation strategy",
        "-R" => "Radamsa",
        "-T" => "a banner",
        "-u" => "splicing; pixelfuzz always splices",
        "-U" => "Unicorn mode",
        "-w" => "a sanitizer build",
        "-W" => "Wine mode",
        "-X" | "-Y" => "Nyx mode",
        "-Z" => "picking queue entries in order",
        _ => return None,
    };
    let cause = format!("pixelfuzz does not have afl-fuzz's flag {flag} ({purpose})");
    Some(Error::new(cause).cure("Leave it out. `pixelfuzz --help` lists the supported flags."))
}

fn value(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// Whether a switch such as `AFL_NO_UI` is on.
pub fn is_set(name: &str) -> bool {
    value(name).is_some_and(|value| value != "0")
}

/// Reads a variable as a number, if it is set. `wanted` describes a valid value for the error.
pub fn number<T: FromStr>(name: &str, wanted: &str) -> Result<Option<T>> {
    let parsed = value(name).map(|value| value.to_string_lossy().trim().parse());
    parsed.transpose().map_err(|_| invalid(name, wanted))
}

fn invalid(name: &str, wanted: &str) -> Error {
    let value = value(name).unwrap_or_default();
    Error::new(format!("{name} is `{}`", value.display()))
        .cure(format!("Set it to {wanted}, or unset it."))
}

/// Applies `AFL_TARGET_ENV`, `AFL_PRELOAD` and `AFL_CRASH_EXITCODE` to the settings.
pub fn apply_to(settings: &mut Settings) -> Result<()> {
    const CODE: &str = "AFL_CRASH_EXITCODE";
    let mut pairs =
        value("AFL_TARGET_ENV").map_or(Ok(Vec::new()), |text| assignments(text.as_bytes()))?;
    pairs.extend(value("AFL_PRELOAD").map(|libraries| ("LD_PRELOAD".into(), libraries)));
    for (name, value) in pairs {
        settings.environment.retain(|(other, _)| *other != name);
        settings.environment.push((name, value));
    }
    let wanted = "an exit status from -128 to 255";
    match number::<i32>(CODE, wanted)? {
        None => {}
        Some(code @ -128..=255) => settings.crash_code = Some(code.rem_euclid(256)),
        Some(_) => return Err(invalid(CODE, wanted)),
    }
    Ok(())
}

fn assignments(text: &[u8]) -> Result<Vec<(OsString, OsString)>> {
    let split = |word: Vec<u8>| {
        let mut parts = word.splitn(2, |byte| *byte == b'=').map(OsStr::from_bytes);
        let name = parts.next().filter(|name| !name.is_empty())?;
        Some((name.into(), parts.next()?.into()))
    };
    let pairs = shlex::bytes::split(text).and_then(|words| words.into_iter().map(split).collect());
    pairs.ok_or_else(|| {
        Error::new("AFL_TARGET_ENV is not a list of variables")
            .cure("Write it as: AFL_TARGET_ENV=\"A=1 B='two words'\"")
    })
}

#[cfg(test)]
mod tests {
    use super::assignments;

    #[test]
    fn the_targets_variables_are_quoted_as_in_a_shell() {
        let pairs = assignments(b" A=1  B='x y=z' C=").unwrap();
        assert_eq!(
            pairs,
            [("A", "1"), ("B", "x y=z"), ("C", "")]
                .map(|(name, value)| (name.into(), value.into()))
        );
        for bad in ["A", "=1", "A='open"] {
            assert!(assignments(bad.as_bytes()).is_err(), "{bad}");
        }
    }
}
