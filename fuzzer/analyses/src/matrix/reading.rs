//! What counts as a result of a tool.

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::{Args, ValueEnum};
use pixelfuzz_harness::Capture;
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;
use serde_json_path::JsonPath;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Stream {
    Stdout,
    Stderr,
    Both,
}

fn parse_regex(text: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(text).multi_line(true).crlf(true).build()
}

/// The `$` may be left out, as for jq.
fn parse_path(text: &str) -> Result<JsonPath, String> {
    let start = if text.starts_with('$') {
        ""
    } else if text.starts_with(['.', '[']) {
        "$"
    } else {
        "$."
    };
    JsonPath::parse(&format!("{start}{}", text.replace("[]", "[*]")))
        .map_err(|error| format!("{error}; a good one is $.warnings[*].id"))
}

fn parse_command(text: &str) -> Result<Vec<OsString>, &'static str> {
    let words = shlex::split(text)
        .filter(|words| !words.is_empty())
        .ok_or("give a command whose quotes are closed")?;
    Ok(words.into_iter().map(Into::into).collect())
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "A tool's results, which are else the lines of its standard output")]
#[group(conflicts_with = "gui", multiple = true)]
pub struct Reading {
    /// Where it prints them
    #[arg(long, value_name = "STREAM")]
    results: Option<Stream>,
    /// The file that it writes them to; @out in the command stands for one too
    #[arg(long, value_name = "PATH", conflicts_with = "results")]
    pub result_file: Option<OsString>,
    /// A command that gets that text as its standard input, and prints it anew
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub reader: Option<std::vec::Vec<OsString>>,
    /// Each match of this regular expression is one, or its groups if it has any
    #[arg(long, value_name = "PATTERN", value_parser = parse_regex, allow_hyphen_values = true)]
    regex: Option<Regex>,
    /// Each value at this path in JSON is one, as in $.warnings[*].id
    #[arg(long, value_name = "PATH", value_parser = parse_path, conflicts_with = "regex")]
    json_path: Option<JsonPath>,
    /// The exit statuses of a run that has worked [default: 0, and 1 if there are results]
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    pub ok_status: Vec<u8>,
}

impl Reading {
    pub fn capture(&self) -> Capture {
        match self.results {
            None | Some(Stream::Stdout) => Capture::Output,
            Some(Stream::Stderr) => Capture::Errors,
            Some(Stream::Both) => Capture::Both,
        }
    }

    /// All that decides what is made of a run.
    pub fn identity(&self) -> String {
        let Self {
            results,
            result_file,
            reader,
            regex,
            json_path,
            ok_status,
        } = self;
        format!(
            "{:?}",
            (
                results,
                result_file,
                reader,
                regex.as_ref().map(Regex::as_str),
                json_path.as_ref().map(JsonPath::to_string),
                ok_status
            )
        )
    }

    /// An error is a cause.
    pub fn results_in(&self, text: &str) -> Result<BTreeSet<String>, String> {
        let mut all = Vec::new();
        if let Some(path) = &self.json_path {
            let values = serde_json::Deserializer::from_str(text)
                .into_iter::<Value>()
                .collect::<Result<Vec<_>, _>>();
            for whole in values.map_err(|error| format!("its results are no JSON: {error}"))? {
                let found = path.query(&whole).all();
                let items = found.into_iter().flat_map(|value| {
                    value
                        .as_array()
                        .map_or(std::slice::from_ref(value), Vec::as_slice)
                });
                all.extend(items.map(|value| {
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), String::from)
                }));
            }
        } else if let Some(regex) = &self.regex {
            let groups = |found: regex_lite::Captures| {
                found
                    .iter()
                    .skip(usize::from(found.len() > 1))
                    .flatten()
                    .map(|group| group.as_str())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            all.extend(regex.captures_iter(text).map(groups));
        } else {
            all.extend(text.lines().map(String::from));
        }
        Ok(all
            .iter()
            .map(|result| result.trim().to_owned())
            .filter(|result| !result.is_empty())
            .collect())
    }
}
