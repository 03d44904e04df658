//! A queue entry or a finding on its way to others.

use std::path::Path;

use libafl_bolts::llmp::Tag;
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};
use serde::{Deserialize, Serialize};

use pixelfuzz_store::input_kind::InputKind;

/// Its last byte is the version of [`Message`].
pub const MESSAGE_TAG: Tag = Tag(0x5046_4c02);

/// One start of a campaign.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    /// Tells it from every other start.
    pub number: u64,
    /// For the `sync:` of a file name.
    pub name: String,
    /// What its test cases are.
    pub kind: InputKind,
}

impl Instance {
    /// Names the campaign in a folder of this machine.
    pub fn new(folder: &Path, kind: InputKind) -> Self {
        let (system, folder) = (
            rustix::system::uname(),
            folder.file_name().unwrap_or_default(),
        );
        let host = system.nodename().to_string_lossy();
        Self {
            number: libafl_bolts::rands::random_seed(),
            name: format!("{host}-{}", folder.display()),
            kind,
        }
    }
}

/// A queue entry. The case is as in its file, so a peer's is checked like any file.
#[derive(Serialize, Deserialize)]
pub struct Message {
    /// The campaign that has found it.
    pub instance: Instance,
    /// In the instance's queue.
    pub id: usize,
    /// Whether it is the script of a finding instead.
    pub is_finding: bool,
    is_raw: bool,
    /// The contents of its file.
    pub bytes: Vec<u8>,
}

impl Message {
    /// Wraps the entry that has this id in the queue of an instance.
    pub fn new(instance: &Instance, id: usize, case: &TestCase) -> Self {
        Self {
            instance: instance.clone(),
            id,
            is_finding: false,
            is_raw: case.raw.is_some(),
            bytes: case.to_bytes(),
        }
    }

    /// Returns nothing for bytes that are no message.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    /// Encodes it.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(Error::new)
    }

    /// Its test case, if that is valid and of the kind that its instance has.
    pub fn case(&self) -> Option<TestCase> {
        let (bytes, kind) = (self.bytes.clone(), self.instance.kind);
        let case = match kind {
            InputKind::Input | InputKind::DriverInput => return Some(TestCase::of_input(bytes)),
            _ if self.is_raw => TestCase::of_raw(bytes),
            _ => TestCase::decode("message.pf".as_ref(), bytes).ok()?,
        };
        (case.document.is_some() == (kind == InputKind::WithDocument)).then_some(case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_arrives_as_it_was_sent_and_a_torn_message_does_not() {
        let script = TestCase::of_actions(vec!["key ctrl+s".parse().unwrap()]);
        let input = TestCase::of_input(b"pixelfuzz 1\n\xff".into());
        let raw = TestCase::of_raw(b"pixelfuzz 1\n".into());
        let kinds = [InputKind::Input, InputKind::Actions, InputKind::Actions];
        for (kind, case) in kinds.into_iter().zip([input, raw, script]) {
            let message = Message::new(&Instance::new("a".as_ref(), kind), 7, &case);
            let bytes = message.to_bytes().unwrap();
            assert_eq!(Message::read(&bytes).unwrap().case(), Some(case));
            assert!(Message::read(&bytes[..bytes.len() - 1]).is_none());
        }
    }
}
