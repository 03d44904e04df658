//! Encrypted messages of any length, between two ends that have proved the key.
//!
//! Noise's messages are short, so ours are cut into frames. A frame is two bytes of length and then
//! ciphertext, whose first plain byte tells whether the message ends there. Frames are counted, so
//! none can be left out, repeated or moved.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use snow::StatelessTransportState;

pub const TAG_BYTES: usize = 16;
const MOST_FRAME_BYTES: usize = u16::MAX as usize - TAG_BYTES - 1;
/// Twice the most that `-G` allows.
pub const MOST_MESSAGE_BYTES: usize = 1 << 27;
/// A peer that has nothing to tell sends an empty message several times as often.
const LONGEST_SILENCE: Duration = Duration::from_secs(12);

pub struct Channel {
    socket: TcpStream,
    cipher: StatelessTransportState,
}

/// One direction of a channel. Dropping either ends both.
struct Half {
    channel: Arc<Channel>,
    /// The number of the last frame. The handshake has used 0.
    nonce: u64,
}

pub struct Receiver(Half);
pub struct Sender(Half);

#[expect(clippy::needless_pass_by_value, reason = "it is passed to map_err")]
pub fn broken(error: snow::Error) -> io::Error {
    io::Error::other(format!("the encryption has failed: {error}"))
}

impl Channel {
    pub fn new(socket: TcpStream, cipher: StatelessTransportState) -> io::Result<Self> {
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(LONGEST_SILENCE))?;
        socket.set_write_timeout(Some(LONGEST_SILENCE))?;
        Ok(Self { socket, cipher })
    }

    pub fn split(self) -> (Receiver, Sender) {
        let channel = Arc::new(self);
        let half = |channel| Half { channel, nonce: 0 };
        (Receiver(half(channel.clone())), Sender(half(channel)))
    }
}

impl Drop for Half {
    fn drop(&mut self) {
        let _ = self.channel.socket.shutdown(Shutdown::Both);
    }
}

impl Sender {
    pub fn send(&mut self, mut message: &[u8]) -> io::Result<()> {
        let Half { channel, nonce } = &mut self.0;
        loop {
            let (part, rest) = message.split_at(message.len().min(MOST_FRAME_BYTES));
            let plain = [&[rest.is_empty().into()], part].concat();
            let length = u16::try_from(plain.len() + TAG_BYTES).map_err(io::Error::other)?;
            let mut frame = length.to_be_bytes().to_vec();
            frame.resize(2 + usize::from(length), 0);
            *nonce += 1;
            channel
                .cipher
                .write_message(*nonce, &plain, &mut frame[2..])
                .map_err(broken)?;
            (&channel.socket).write_all(&frame)?;
            if rest.is_empty() {
                return Ok(());
            }
            message = rest;
        }
    }
}

impl Receiver {
    pub fn receive(&mut self) -> io::Result<Vec<u8>> {
        let (Half { channel, nonce }, mut message) = (&mut self.0, Vec::new());
        while message.len() <= MOST_MESSAGE_BYTES {
            let mut length = [0; 2];
            (&channel.socket).read_exact(&mut length)?;
            let mut frame = vec![0; u16::from_be_bytes(length).into()];
            (&channel.socket).read_exact(&mut frame)?;
            let mut plain = vec![0; frame.len()];
            *nonce += 1;
            let length = channel
                .cipher
                .read_message(*nonce, &frame, &mut plain)
                .map_err(broken)?;
            if let [is_last, part @ ..] = &plain[..length] {
                message.extend(part);
                if *is_last != 0 {
                    return Ok(message);
                }
            }
        }
        Err(io::Error::other("it has sent too long a message"))
    }
}
