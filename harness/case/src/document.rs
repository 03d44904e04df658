//! A file for the target to open, and the lines of a script that hold it.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::words::{Words, quote, quote_bytes};

/// A line of a script has this many bytes of a document at most, unless a character is cut by that.
const BYTES_PER_LINE: usize = 64;
const LONGEST_NAME: usize = 200;

/// A file for the target to open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Document {
    /// A file's name, without a folder. It is empty for the bare input of file mode or of a driver.
    pub name: String,
    /// The contents.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl AsRef<[u8]> for Document {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Document {
    /// Bytes that are a whole test case.
    pub fn bare(bytes: Vec<u8>) -> Self {
        Self {
            name: String::new(),
            bytes,
        }
    }

    /// One whose name has this ending, by which many programs tell a file's type.
    pub fn with_extension(extension: Option<&str>, bytes: Vec<u8>) -> Self {
        let name = extension.map(|extension| format!("document.{extension}"));
        Self {
            name: name
                .filter(|name| is_name(name))
                .unwrap_or_else(|| "document".into()),
            bytes,
        }
    }

    /// Reads a `document` or a `data` line into `document`, and tells whether it was one.
    pub(super) fn read_line(document: &mut Option<Self>, line: &str) -> Result<bool, String> {
        let mut words = Words::new(line);
        if words.skip("document") {
            let name = words.text()?;
            if !is_name(&name) {
                return Err(
                    "a document needs a short name without a folder, as in `document \"a.svg\"`"
                        .into(),
                );
            }
            if document
                .replace(Self {
                    name,
                    bytes: Vec::new(),
                })
                .is_some()
            {
                return Err("a script can have only one document".into());
            }
        } else if words.skip("data") {
            let document = document
                .as_mut()
                .ok_or("a line such as `document \"a.svg\"` must come before `data`")?;
            document.bytes.extend(words.bytes()?);
        } else {
            return Ok(false);
        }
        words.take().map_or(Ok(true), |extra| {
            Err(format!("`{extra}` is one word too many"))
        })
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    let is_odd = |character: char| character == '/' || character.is_control();
    !matches!(name, "" | "." | "..") && name.len() <= LONGEST_NAME && !name.contains(is_odd)
}

/// Text stays readable, with a line for each of its own.
impl Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "document {}", quote(&self.name))?;
        let lines = self.bytes.split_inclusive(|byte| *byte == b'\n');
        for line in lines.flat_map(|line| line.chunks(BYTES_PER_LINE)) {
            writeln!(out, "data {}", quote_bytes(line))?;
        }
        Ok(())
    }
}
