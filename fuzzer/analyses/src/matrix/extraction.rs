//! Extracting a set of results from what a tool prints or writes.

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::{Args, ValueEnum};
use pixelfuzz_harness::Capture;
use pixelfuzz_launch::options::parse_command;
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
    let start = match text.chars().next() {
        Some('$') => "",
        Some('.' | '[') => "$",
        _ => "$.",
    };
    JsonPath::parse(&format!("{start}{}", text.replace("[]", "[*]")))
        .map_err(|error| format!("{error}; a good one is $.warnings[*].id"))
}

fn items_of(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The flags that say where a tool's results are.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "A tool's results [default: the lines of its standard output]")]
#[group(conflicts_with = "gui", multiple = true)]
pub struct Extraction {
    /// The stream on which the tool prints its results
    #[arg(long, value_name = "STREAM")]
    results: Option<Stream>,
    /// The file that the tool writes its results to; @out in the command stands for one too
    #[arg(long, value_name = "PATH", conflicts_with = "results")]
    pub(super) result_file: Option<OsString>,
    /// A command that converts that text, from its standard input to its standard output
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub reader: Option<std::vec::Vec<OsString>>,
    /// Each match of this regular expression is a result, or its groups if it has any
    #[arg(long, value_name = "PATTERN", value_parser = parse_regex, allow_hyphen_values = true)]
    regex: Option<Regex>,
    /// Each value at this path in JSON is a result, as in $.warnings[*].id
    #[arg(long, value_name = "PATH", value_parser = parse_path, conflicts_with = "regex")]
    json_path: Option<JsonPath>,
    /// The exit statuses of a successful run [default: 0, and 1 if there are results]
    #[arg(long, value_name = "STATUS", value_delimiter = ',')]
    pub(super) ok_status: Vec<u8>,
}

impl Extraction {
    pub(super) fn capture(&self) -> Capture {
        match self.results {
            None | Some(Stream::Stdout) => Capture::Output,
            Some(Stream::Stderr) => Capture::Errors,
            Some(Stream::Both) => Capture::Both,
        }
    }

    /// Everything that decides which results a run gives, for the key of the cache.
    pub(super) fn identity(&self) -> String {
        let regex = self.regex.as_ref().map(Regex::as_str);
        let path = self.json_path.as_ref().map(JsonPath::to_string);
        let (stream, file, reader) = (&self.results, &self.result_file, &self.reader);
        format!("{:?}", (stream, file, reader, regex, path, &self.ok_status))
    }

    /// Extracts the results. The error says why the text has none.
    pub(super) fn results_in(&self, text: &str) -> Result<BTreeSet<String>, String> {
        let mut all = Vec::new();
        if let Some(path) = &self.json_path {
            for document in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
                let document =
                    document.map_err(|error| format!("its results are not JSON: {error}"))?;
                let found = path.query(&document).into_iter();
                all.extend(found.flat_map(items_of).map(|item| match item {
                    Value::String(text) => text.clone(),
                    other => other.to_string(),
                }));
            }
        } else if let Some(regex) = &self.regex {
            for found in regex.captures_iter(text) {
                let groups = found.iter().skip(usize::from(found.len() > 1)).flatten();
                let texts: Vec<_> = groups.map(|group| group.as_str()).collect();
                all.push(texts.join(" "));
            }
        } else {
            all.extend(text.lines().map(String::from));
        }
        let trimmed = all.iter().map(|result| result.trim().to_owned());
        Ok(trimmed.filter(|result| !result.is_empty()).collect())
    }
}
