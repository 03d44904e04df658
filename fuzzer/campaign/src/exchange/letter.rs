//! A queue entry on its way to others.

use std::path::Path;

use libafl_bolts::llmp::Tag;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};
use serde::{Deserialize, Serialize};

use pixelfuzz_store::input_kind::InputKind;

/// Its last byte is the version of [`Letter`].
pub const LETTER: Tag = Tag(0x5046_4c01);

/// One start of a campaign.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Writer {
    pub number: u64,
    /// For the `sync:` of a file name.
    pub name: String,
    pub form: InputKind,
}

impl Writer {
    pub fn new(folder: &Path, form: InputKind) -> Self {
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let name = format!(
            "{host}-{}",
            folder.file_name().unwrap_or_default().display()
        );
        Self {
            number: libafl_bolts::rands::random_seed(),
            name,
            form,
        }
    }
}

/// The case is as in its file, so a peer's is checked like any file.
#[derive(Serialize, Deserialize)]
pub struct Letter {
    pub writer: Writer,
    /// In the writer's queue.
    pub id: usize,
    is_raw: bool,
    pub bytes: Vec<u8>,
}

impl Letter {
    pub fn new(writer: &Writer, id: usize, case: &TestCase) -> Self {
        Self {
            writer: writer.clone(),
            id,
            is_raw: case.raw.is_some(),
            bytes: case.to_bytes(),
        }
    }

    pub fn read(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(Error::new)
    }

    pub fn case(&self) -> Option<TestCase> {
        let (bytes, form) = (self.bytes.clone(), self.writer.form);
        let case = match form {
            InputKind::Input | InputKind::DriverInput => return Some(TestCase::of_input(bytes)),
            _ if self.is_raw => TestCase::of_raw(bytes),
            _ => TestCase::decode("letter.pf".as_ref(), bytes).ok()?,
        };
        (case.document.is_some() == (form == InputKind::WithDocument)).then_some(case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_arrives_as_it_was_sent_and_a_torn_letter_does_not() {
        let script = TestCase::of_actions(vec!["key ctrl+s".parse().unwrap()]);
        let cases = [
            (
                InputKind::Input,
                TestCase::of_input(b"pixelfuzz 1\n\xff".into()),
            ),
            (
                InputKind::Actions,
                TestCase::of_raw(b"pixelfuzz 1\n".into()),
            ),
            (InputKind::Actions, script),
        ];
        for (form, case) in cases {
            let bytes = Letter::new(&Writer::new("a".as_ref(), form), 7, &case)
                .to_bytes()
                .unwrap();
            assert_eq!(Letter::read(&bytes).unwrap().case(), Some(case));
            assert!(Letter::read(&bytes[..bytes.len() - 1]).is_none());
        }
    }
}
