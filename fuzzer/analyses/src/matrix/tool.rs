//! Running a command-line tool on one input.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use pixelfuzz_console::shell_words;
use pixelfuzz_harness::{CommandSandbox, Job, Outcome, Reply, Result, Settings, with_file};

use super::cache::{Failure, Measurement};
use super::extraction::Extraction;
use super::inputs::{Content, Input};
use super::space::with_variables;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);
/// Stands for the file of results in the command.
const OUT: &str = "@out";
/// The input's folder and the file of results are in the sandbox's home.
const INPUTS: &str = "input";
const RESULTS: &str = "results";
/// What Python and Java print when an exception ends a program with status 1.
const UNCAUGHT_EXCEPTIONS: [&str; 2] = [
    "Traceback (most recent call last)",
    "Exception in thread \"main\"",
];

/// The extension of the file of results, which is empty for a bare `@out`. A command that has no
/// `@out` has none.
fn extension_of_out(command: &[OsString]) -> Option<&str> {
    let words = command.iter().filter_map(|word| word.to_str());
    let extensions = words.flat_map(|word| word.split(OUT).skip(1)).map(|rest| {
        let is_in_name = |one: char| one.is_alphanumeric() || "._-".contains(one);
        rest[..rest.find(|one| !is_in_name(one)).unwrap_or(rest.len())].trim_end_matches('.')
    });
    // Beside a bare `@out`, one with an extension is another file, such as a log.
    extensions
        .filter(|one| one.is_empty() || one.starts_with('.'))
        .min_by_key(|one| !one.is_empty())
}

fn with_out(command: &[OsString], path: &str) -> Vec<OsString> {
    let fill = |word: &OsString| {
        let mut parts = word.to_str()?.split(OUT);
        let mut filled = parts.next()?.to_owned();
        for rest in parts {
            let is_other_word = rest.starts_with(char::is_alphanumeric);
            filled.extend([if is_other_word { OUT } else { path }, rest]);
        }
        Some(filled.into())
    };
    command
        .iter()
        .map(|word| fill(word).unwrap_or(word.clone()))
        .collect()
}

/// Removes a folder from the paths in a text, whether they are absolute or lead there from `working`.
fn without_folder(text: &str, folder: &Path, working: &Path) -> String {
    let pairs = folder.components().zip(working.components());
    let common = pairs.take_while(|(one, other)| one == other).count();
    let up = working
        .components()
        .skip(common)
        .map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(folder.components().skip(common)).collect();
    // Each of the two forms may be the end of the other, so the longer goes first.
    let mut forms = [folder, &relative].map(|form| format!("{}/", form.display()));
    forms.sort_by_key(|form| !form.starts_with("../"));
    let forms = forms.iter().filter(|form| form.matches('/').count() > 1);
    forms.fold(text.into(), |text, form| text.replace(form, ""))
}

/// How a run has failed, if its outcome shows that.
fn failure_of(reply: &Reply, limit: Duration, printed: &str) -> Option<Failure> {
    let (kind, message) = match reply.outcome {
        Outcome::Busy => (
            "timeout",
            format!("it has not ended within {} s", limit.as_secs_f32()),
        ),
        Outcome::Exit(1) if UNCAUGHT_EXCEPTIONS.iter().any(|one| printed.contains(one)) => {
            (Failure::CRASH, "an uncaught exception".into())
        }
        // A shell reports a signal as 128 plus its number.
        Outcome::Exit(code @ 132..=139) => (Failure::CRASH, Outcome::Crash(code - 128).to_string()),
        Outcome::Exit(_) => return None,
        Outcome::OutOf(_) => {
            let message = "it has printed more than 64 MiB";
            return Some(Failure::new("unreadable", message, ""));
        }
        outcome => (Failure::CRASH, outcome.to_string()),
    };
    Some(Failure::new(kind, message, printed))
}

/// The settings already have the configuration in them.
pub fn run(
    extraction: &Extraction,
    sandbox: &mut CommandSandbox,
    settings: &Settings,
    input: &Input,
) -> Result<Measurement> {
    let Content::Files(files) = &input.content else {
        return Ok(Measurement::default());
    };
    let path = Path::new(Job::HOME).join(INPUTS).join(&input.name);
    let out = format!("{}/{RESULTS}", Job::HOME);
    let limit = settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let with_paths = |words: &[OsString]| with_out(&with_file(words, path.as_os_str()), &out);
    let command = with_paths(&settings.command);
    let file = extraction.result_file.clone();
    let file = file.or(extension_of_out(&settings.command).map(|end| format!("{OUT}{end}").into()));
    // `with_file` leaves the first word, which is a program's name, as it is.
    let file = file.map(|file| [OsString::new(), file]);
    let result = file.as_ref().and_then(|words| with_paths(words).pop());
    let place =
        |(path, bytes): &(PathBuf, Vec<u8>)| (Path::new(INPUTS).join(path).into(), bytes.clone());
    let standard_input = (!settings.names_file()).then(|| files[0].1.clone());
    let reply = sandbox.run(Job {
        command,
        environment: settings.environment.clone(),
        files: files.iter().map(place).collect(),
        input: standard_input.unwrap_or_default(),
        capture: extraction.capture(),
        result: result.clone(),
        limit,
    })?;
    // Results name the input as it is in the user's folder.
    let folder = Path::new(&reply.home).join(INPUTS);
    let working = std::env::current_dir().unwrap_or_default();
    let plain = |bytes: &[u8]| without_folder(&String::from_utf8_lossy(bytes), &folder, &working);
    let tail = &reply.output[reply.output.len().saturating_sub(4096)..];
    let printed = plain(&[tail, reply.errors.as_bytes()].concat());
    if let Some(failure) = failure_of(&reply, limit, &printed) {
        return Ok(failure.into());
    }
    let text = plain(reply.result.as_ref().unwrap_or(&reply.output));
    let results = match (result, &reply.result) {
        (Some(_), None) => Err("it has not written its file of results".into()),
        _ => read(extraction, sandbox, text, limit)?,
    };
    let has_worked = match (reply.outcome, &extraction.ok_status[..]) {
        (Outcome::Exit(1), []) => results.as_ref().is_ok_and(|results| !results.is_empty()),
        (outcome, []) => outcome == Outcome::Exit(0),
        (outcome, good) => good
            .iter()
            .any(|&code| outcome == Outcome::Exit(code.into())),
    };
    Ok(match results {
        _ if !has_worked => Failure::new("exit", reply.outcome, &printed).into(),
        Err(cause) => Failure::new("unreadable", cause, &printed).into(),
        Ok(results) => Measurement {
            results: Some(results),
            failure: None,
            printed_other_text: !printed.trim().is_empty(),
        },
    })
}

/// The inner error is why there are no results.
fn read(
    extraction: &Extraction,
    sandbox: &mut CommandSandbox,
    mut text: String,
    limit: Duration,
) -> Result<std::result::Result<BTreeSet<String>, String>> {
    if let Some(reader) = &extraction.reader {
        let command = with_file(reader, format!("{}/{RESULTS}", Job::HOME).as_ref());
        let reply = sandbox.run(Job {
            command,
            files: vec![(RESULTS.into(), text.clone().into())],
            input: text.into(),
            limit,
            ..Job::default()
        })?;
        // grep exits with 1 if it has found nothing.
        let (outcome, errors) = (reply.outcome, reply.errors.trim());
        if outcome != Outcome::Exit(0) && (outcome != Outcome::Exit(1) || !errors.is_empty()) {
            let last = errors.lines().last().unwrap_or_default();
            return Ok(Err(format!("the reader ends in {outcome}: {last}")));
        }
        text = String::from_utf8_lossy(&reply.output).into();
    }
    Ok(extraction.results_in(&text))
}

/// A line for a shell that does the same without a sandbox, and prints the results.
pub fn command_line(settings: &Settings, input: &Path) -> String {
    let words = with_file(&settings.command, input.as_os_str());
    let line = |out: &str| {
        let line = shell_words(with_variables(settings, with_out(&words, out)));
        if settings.names_file() {
            line
        } else {
            format!("{line} <{}", shell_words([input]))
        }
    };
    match extension_of_out(&settings.command) {
        None | Some("") => line("/dev/stdout"),
        // A tool that goes by the extension needs a real file, which goes beside the input's folder.
        Some(extension) => {
            let out = format!("{}-{RESULTS}", input.parent().unwrap_or(input).display());
            let file = shell_words([format!("{out}{extension}")]);
            format!("{}; cat {file} && rm {file}", line(&out))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_has_its_own_name_in_absolute_and_relative_paths() {
        for (working, relative) in [
            ("/srv/a", "../../tmp/home/input"),
            ("/tmp/a", "../home/input"),
            ("/", "tmp/home/input"),
        ] {
            let text = format!("{relative}/a.c /tmp/home/input/b/input/c.c");
            let plain = without_folder(&text, "/tmp/home/input".as_ref(), working.as_ref());
            assert_eq!(plain, "a.c b/input/c.c");
        }
    }

    #[test]
    fn the_file_of_results_may_have_an_extension() {
        for (word, extension, filled) in [
            ("-o@out", Some(""), "-oR"),
            (
                "--to=@out.sarif.json",
                Some(".sarif.json"),
                "--to=R.sarif.json",
            ),
            (
                "a >@out.json; b '@out.log'",
                Some(".json"),
                "a >R.json; b 'R.log'",
            ),
            (
                "a >@out.tmp; mv @out.tmp @out",
                Some(""),
                "a >R.tmp; mv R.tmp R",
            ),
            ("@outer/plugin", None, "@outer/plugin"),
        ] {
            assert_eq!(extension_of_out(&[word.into()]), extension, "{word}");
            assert_eq!(with_out(&[word.into()], "R"), [filled]);
        }
    }
}
