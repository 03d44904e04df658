//! One line of a stack, as `finding.json` and `replay --json` give it.

use std::fmt::{self, Display};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A call with its place in the source. An inlined function has a frame of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StackFrame {
    /// The function, if there are symbols.
    pub function: Option<String>,
    /// The source file, if there is debug information.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
    /// That file's path from the top of the project, if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The text of that line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// The path of the program or library. It is empty for code that is in no file.
    pub module: String,
    /// The address within the module.
    #[serde(serialize_with = "to_hex", deserialize_with = "from_hex")]
    pub offset: u64,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
fn to_hex<S: Serializer>(number: &u64, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&format!("{number:#x}"))
}

fn from_hex<'a, D: Deserializer<'a>>(source: D) -> Result<u64, D::Error> {
    let text = String::deserialize(source)?;
    u64::from_str_radix(text.trim_start_matches("0x"), 16).map_err(de::Error::custom)
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl StackFrame {
    /// Its file and line, or else its module and offset. The IDs of bugs are hashed from this text.
    pub fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}", file_name(file)),
            // A native method in Java has neither a line nor an offset.
            (Some(file), None) if !self.module.starts_with('/') => file.clone(),
            _ => format!("{}+{:#x}", file_name(&self.module), self.offset),
        }
    }
}

impl Display for StackFrame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.function {
            _ if self.module.is_empty() && self.file.is_none() => {
                out.write_str("code that is in no file")
            }
            Some(function) => write!(out, "{function} ({})", self.place()),
            None => out.write_str(&self.place()),
        }
    }
}
