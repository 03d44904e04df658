//! What the files of test cases hold, which depends on the mode and on `@@`.

use std::path::Path;

use pixelfuzz_harness::case::{Document, TestCase, read_bytes};
use pixelfuzz_harness::{Error, Mode, Result, Settings};
use serde::{Deserialize, Serialize};

/// How the file of a test case is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    /// A script, or raw bytes that stand for one.
    Actions,
    /// A script with a document in it, or a document alone.
    WithDocument,
    /// An input for file mode, which is used as it is.
    Input,
    /// An input for a driver, which is used as it is.
    DriverInput,
}

impl InputKind {
    /// The kind that a target with these settings takes.
    pub fn of(settings: &Settings) -> Self {
        match settings.mode {
            Mode::File => Self::Input,
            Mode::Driver(_) => Self::DriverInput,
            Mode::Gui if settings.names_file() => Self::WithDocument,
            Mode::Gui => Self::Actions,
        }
    }

    /// Whether a test case is bare bytes, with no actions.
    pub fn is_bytes(self) -> bool {
        matches!(self, Self::Input | Self::DriverInput)
    }

    /// Whether the files of one kind are test cases of the other.
    pub fn fits(self, other: Self) -> bool {
        self == other || (self.is_bytes() && other.is_bytes())
    }

    /// Words that complete "a campaign of".
    pub fn words(self) -> &'static str {
        match self {
            Self::Actions => "GUI actions",
            Self::WithDocument => "documents with GUI actions",
            Self::Input => "inputs in file mode",
            Self::DriverInput => "inputs for a driver",
        }
    }

    /// Reads a test case of this kind.
    pub fn read(self, path: &Path) -> Result<TestCase> {
        match self {
            Self::Input | Self::DriverInput => read_bytes(path).map(TestCase::of_input),
            Self::WithDocument => {
                let bytes = read_bytes(path)?;
                if TestCase::is_script(path, &bytes) {
                    return TestCase::load(path);
                }
                let extension = path.extension().and_then(|end| end.to_str());
                Ok(TestCase {
                    document: Some(Document::with_extension(extension, bytes)),
                    ..TestCase::default()
                })
            }
            Self::Actions => match TestCase::load(path)? {
                case if case.document.is_none() => Ok(case),
                _ => Err(Error::new(format!(
                    "{} has a document in it, but the target is not told to open one",
                    path.display()
                ))
                .cure("Write @@ where the target takes a file's name, as in: -- viewer @@")),
            },
        }
    }
}

/// The size of a test case, as in `3 actions and 20 bytes`.
pub fn size_in_words(case: &TestCase) -> String {
    let (actions, bytes) = case.size();
    let actions = pixelfuzz_console::count(actions, "action", "actions");
    let bytes = pixelfuzz_console::count(bytes, "byte", "bytes");
    match (&case.document, case.input()) {
        (None, _) => actions,
        (_, Some(_)) => bytes,
        _ => format!("{actions} and {bytes}"),
    }
}
