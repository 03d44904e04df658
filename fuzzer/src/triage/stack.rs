//! Stacks with names, and which of their calls are to blame.

use std::fmt::{self, Display};

use pixelfuzz_harness::{Frame, Symbols};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Libraries that report a mistake or suffer from it, but seldom make one, by how their names begin.
const PLUMBING: [&str; 13] = [
    "libc.so",
    "libc-2.",
    "libpthread",
    "ld-linux",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libasan",
    "libubsan",
    "libpixelfuzz",
    "libart.so",
    "libbase.so",
    "liblog.so",
];

/// The same for functions in other files.
const REPORTERS: [&str; 21] = [
    "__asan",
    "__ubsan",
    "__sanitizer",
    "__interceptor_",
    "___interceptor_",
    "__clang_call_terminate",
    "std::",
    "core::panicking::",
    "g_abort",
    "g_assertion_message",
    "g_log_",
    "_g_log_",
    "g_logv",
    "QMessageLogger::",
    "qt_assert",
    "qt_message",
    "qAbort",
    "qTerminate",
    "qBadAlloc",
    "operator new",
    "operator delete",
];

/// Whole names, without `__libc_`, `g_` or a closing `0` or `_n`.
const ALLOCATORS: [&str; 9] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "_int_malloc",
    "_int_free",
    "slice_alloc",
    "slice_free1",
];

/// One line of a stack. An inlined function has one of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// A path, or empty.
    pub module: String,
    #[serde(
        serialize_with = "in_hexadecimal",
        deserialize_with = "from_hexadecimal"
    )]
    pub offset: u64,
    /// Where the function begins.
    #[serde(skip)]
    pub start: u64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
fn in_hexadecimal<S: Serializer>(number: &u64, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&format!("{number:#x}"))
}

fn from_hexadecimal<'a, D: Deserializer<'a>>(source: D) -> Result<u64, D::Error> {
    let text = String::deserialize(source)?;
    u64::from_str_radix(text.trim_start_matches("0x"), 16).map_err(de::Error::custom)
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn with_names(frames: &[Frame], symbols: &mut Symbols) -> Vec<Call> {
    let mut calls = Vec::new();
    for frame in frames {
        calls.extend(symbols.sources(frame).into_iter().map(|source| Call {
            function: source.function,
            file: source.file,
            line: source.line,
            module: frame.module.clone(),
            offset: frame.offset,
            start: frame.function,
        }));
    }
    calls
}

impl Call {
    fn name(&self) -> &str {
        self.function.as_deref().unwrap_or_default()
    }

    /// Its function, as well as that can be told.
    pub fn routine(&self) -> String {
        let unnamed = || format!("{}+{:#x}", last_part(&self.module), self.start);
        self.function.clone().unwrap_or_else(unnamed)
    }

    /// Its line, or else its instruction.
    pub fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", last_part(file)),
            // A native method of Java's has neither.
            (Some(file), None) if !self.module.starts_with('/') => file.clone(),
            _ => format!("{}+{:#x}", last_part(&self.module), self.offset),
        }
    }

    pub fn is_allocator(&self) -> bool {
        let name = self
            .name()
            .trim_start_matches("__GI_")
            .trim_start_matches("__libc_");
        let name = name.trim_start_matches("g_").trim_end_matches("_n");
        ALLOCATORS.contains(&name.trim_end_matches('0'))
    }

    fn is_reporter(&self) -> bool {
        let name = self.name();
        name == "g_log"
            || self.is_allocator()
            || REPORTERS.iter().any(|start| name.starts_with(start))
    }

    fn is_plumbing(&self) -> bool {
        let name = last_part(&self.module);
        name.is_empty() || PLUMBING.iter().any(|start| name.starts_with(start))
    }
}

/// How many of the innermost calls only report, allocate or log.
pub fn count_innocent(stack: &[Call]) -> usize {
    let mut count = 0;
    while let [call, callers @ ..] = &stack[count..] {
        // A stripped library's helper goes with the function that it works for.
        let mut in_its_file = callers.iter().take_while(|one| one.module == call.module);
        let serves_reporter = call.function.is_none()
            && (in_its_file.find(|one| one.function.is_some())).is_some_and(Call::is_reporter);
        if !(call.is_plumbing() || call.is_reporter() || serves_reporter) {
            return count;
        }
        count += 1;
    }
    0
}

impl Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.function {
            _ if self.module.is_empty() => out.write_str("code that is in no file"),
            Some(function) => write!(out, "{function} ({})", self.place()),
            None => out.write_str(&self.place()),
        }
    }
}
