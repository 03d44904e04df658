//! The target's input and output in file mode. All are files in memory, so that no run has to wait
//! for the supervisor.

use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::Settings;
use crate::sandbox::{Streams, inputs};
use crate::target::{Message, MessageReader, Output, shows_output};

pub struct FileStreams {
    input: File,
    /// What `@@` stands for.
    pub path: PathBuf,
    is_standard_input: bool,
    log: File,
    nowhere: File,
}

impl FileStreams {
    pub fn new(settings: &Settings) -> io::Result<Self> {
        let (input, path) = inputs::input_file(settings)?;
        Ok(Self {
            input,
            path,
            is_standard_input: !settings.names_file(),
            log: inputs::log_file()?,
            nowhere: File::options().read(true).write(true).open("/dev/null")?,
        })
    }

    /// A fork server is there for speed, so only the errors of its children are kept.
    pub fn for_target(&self, is_server: bool) -> Streams<'_> {
        let keeps_all = !is_server || shows_output();
        Streams {
            input: self.is_standard_input.then(|| self.input.as_fd()),
            output: if keeps_all { &self.log } else { &self.nowhere }.as_fd(),
            errors: self.log.as_fd(),
        }
    }

    pub fn set_input(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all_at(bytes, 0)?;
        self.input.set_len(bytes.len() as u64)?;
        // The target's standard input shares its place in the file with ours.
        if self.is_standard_input {
            self.input.rewind()
        } else {
            Ok(())
        }
    }

    /// The messages in all that has been printed since [`Self::take_output`].
    pub fn messages(&self) -> io::Result<Vec<Message>> {
        let (mut reader, mut bytes, mut offset) = (MessageReader::default(), [0; 16 << 10], 0);
        let length = self.log.metadata()?.len();
        while offset < length
            && let read @ 1.. = self.log.read_at(&mut bytes, offset)?
        {
            reader.feed(&bytes[..read]);
            offset += read as u64;
        }
        Ok(reader.take())
    }

    /// Returns the end of what has been printed since the last call.
    pub fn take_output(&self) -> io::Result<String> {
        let length = self.log.metadata()?.len();
        if length == 0 {
            return Ok(String::new());
        }
        let mut bytes = vec![0; Output::KEPT_BYTES];
        let read = self
            .log
            .read_at(&mut bytes, length.saturating_sub(Output::KEPT_BYTES as u64))?;
        self.log.set_len(0)?;
        Output::show(&bytes[..read]);
        Ok(String::from_utf8_lossy(&bytes[..read]).into_owned())
    }
}
