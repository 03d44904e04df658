//! What an analysis is given, and what it finds.

use std::time::Duration;

use pixelfuzz_models::ir::Inputs;

/// Where an analysis gives up.
#[derive(Clone, Copy)]
pub struct Limits {
    /// How many paths are run.
    pub paths: usize,
    /// How often one path forks at a symbolic condition.
    pub branches: usize,
    /// How many steps one path takes.
    pub steps: u64,
    /// For all paths together.
    pub time: Duration,
}

/// What a sink does with its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Category {
    /// Runs it as JavaScript.
    Code,
    /// Parses it as HTML.
    Markup,
    /// Runs it as a command.
    Shell,
    /// Starts a program with it, without a shell.
    Program,
    /// Navigates to it, or loads it.
    Address,
    /// Gives it to a component of Windows.
    ActiveX,
}

impl Category {
    /// Its name in the output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Markup => "html",
            Self::Shell => "shell",
            Self::Program => "program",
            Self::Address => "url",
            Self::ActiveX => "activex",
        }
    }

    /// Texts that would be injections if they arrived whole. The later ones lack common separators.
    pub(crate) fn probes(self) -> &'static [&'static str] {
        match self {
            Self::Code => &["alert(1)"],
            Self::Markup => &["<img src=x onerror=alert(1)>", "<script>alert(1)</script>"],
            Self::Shell => &[";id;", "$(id)"],
            Self::Address => &["javascript:alert(1)"],
            Self::Program | Self::ActiveX => &[],
        }
    }
}

/// A path to a sink.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Such as `eval`.
    pub sink: String,
    /// What it does with its text.
    pub category: Category,
    /// In the file. For code that the script has made, it is that of the `eval`.
    pub line: u32,
    /// What the path takes for granted about things outside the script, in words.
    pub assumptions: Vec<String>,
    /// What takes it there, in the constraint language.
    pub constraints: Vec<String>,
    /// How the text follows from inputs, in the constraint language, unless it is constant.
    pub formula: Option<String>,
    /// Inputs with which a concrete run has reached the sink, if any were found.
    pub inputs: Option<Inputs>,
    /// What arrives. It is missing only if it depends on inputs, and none were found.
    pub text: Option<String>,
    /// Whether the inputs bring a probe to the sink unchanged.
    pub is_injection: bool,
    /// How many further paths to this sink, with such a text, are left out.
    pub similar: usize,
}

/// Why an analysis has not followed something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It has come to a limit.
    Bound,
    /// It does not know a construct or a function.
    Unsupported,
    /// The script has thrown an exception and not caught it.
    Error,
}

/// A place behind which there may be more paths.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gap {
    /// It is 0 for the script as a whole.
    pub line: u32,
    /// Its kind.
    pub reason: Reason,
    /// What has happened, as a clause. It may quote the script.
    pub message: String,
}

/// The result of an analysis.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In the order in which their sinks were first reached, and then those without an input.
    pub findings: Vec<Finding>,
    /// Only if there is none have all paths been followed to their ends.
    pub gaps: Vec<Gap>,
    /// How many have been run.
    pub paths: usize,
}
