//! How the two ends of a link prove the key to each other, by the Noise pattern `NNpsk0`.
//!
//! 1. The connecting end sends [`MAGIC`] and Noise's first message.
//! 2. The listening end sends `MAGIC`, and then `ACCEPTED` with Noise's second message, or `REFUSED`.
//! 3. The connecting end sends an empty encrypted message. Only this proves the key, since the first
//!    message could be a recorded one.
//!
//! Each message has a fixed length, so a stranger cannot choose how much is read or kept.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use snow::{Builder, HandshakeState, StatelessTransportState};

use super::channel::{Channel, TAG_BYTES, broken};
use super::key::{Key, VARIABLE};

/// The number is the version of the handshake and of the channel.
const MAGIC: &[u8] = b"pixelfuzz link 1\n";
const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
/// Each of Noise's two messages is a public key and a tag.
const NOISE_BYTES: usize = 32 + TAG_BYTES;
const ACCEPTED: u8 = b'+';
const REFUSED: u8 = b'-';
/// For the whole handshake, however the other end spreads its bytes.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

fn builder(key: &Key) -> Result<Builder<'_>, snow::Error> {
    Builder::new(PATTERN.parse()?)
        .prologue(MAGIC)?
        .psk(0, &key.0)
}

fn next_message(noise: &mut HandshakeState) -> io::Result<[u8; NOISE_BYTES]> {
    let mut message = [0; NOISE_BYTES];
    noise.write_message(&[], &mut message).map_err(broken)?;
    Ok(message)
}

fn wrong_key() -> io::Error {
    let cause = format!("it has another key; give all machines the same {VARIABLE}");
    io::Error::new(ErrorKind::PermissionDenied, cause)
}

fn wrong_protocol() -> io::Error {
    let cause = "it is no campaign of this version of pixelfuzz";
    io::Error::new(ErrorKind::InvalidData, cause)
}

fn read_before(deadline: Instant, mut socket: &TcpStream, mut rest: &mut [u8]) -> io::Result<()> {
    while !rest.is_empty() {
        let left = deadline.checked_duration_since(Instant::now());
        let left = left.filter(|left| !left.is_zero());
        socket.set_read_timeout(Some(left.ok_or(ErrorKind::TimedOut)?))?;
        match socket.read(rest) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(count) => rest = &mut rest[count..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// The part of the connecting end.
pub fn initiate(mut socket: TcpStream, key: &Key) -> io::Result<Channel> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut noise = builder(key)
        .and_then(Builder::build_initiator)
        .map_err(broken)?;
    socket.write_all(&[MAGIC, &next_message(&mut noise)?].concat())?;

    let (mut head, mut answer) = ([0; MAGIC.len() + 1], [0; NOISE_BYTES]);
    read_before(deadline, &socket, &mut head)?;
    match head.strip_prefix(MAGIC) {
        Some([ACCEPTED]) => read_before(deadline, &socket, &mut answer)?,
        Some([REFUSED]) => return Err(wrong_key()),
        _ => return Err(wrong_protocol()),
    }
    noise
        .read_message(&answer, &mut [])
        .map_err(|_| wrong_key())?;

    let cipher = noise.into_stateless_transport_mode().map_err(broken)?;
    let mut proof = [0; TAG_BYTES];
    cipher.write_message(0, &[], &mut proof).map_err(broken)?;
    socket.write_all(&proof)?;
    Channel::new(socket, cipher)
}

/// The part of the listening end, which never waits for the other.
pub struct Responder {
    pub socket: TcpStream,
    /// What has come of the message that is due.
    received: Vec<u8>,
    /// Set once the first message has been answered.
    cipher: Option<StatelessTransportState>,
}

pub enum Progress {
    Waiting(Responder),
    Proven(Channel),
}

impl Responder {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self {
            socket,
            received: Vec::new(),
            cipher: None,
        })
    }

    /// Whether its first message was made with the key.
    pub fn is_answered(&self) -> bool {
        self.cipher.is_some()
    }

    /// Takes what has arrived. The error for a wrong key is of the kind `PermissionDenied`, and
    /// that for other bytes than a handshake's of the kind `InvalidData`.
    pub fn advance(mut self, key: &Key) -> io::Result<Progress> {
        let due = if self.is_answered() {
            TAG_BYTES
        } else {
            MAGIC.len() + NOISE_BYTES
        };
        let missing = (due - self.received.len()) as u64;
        let read = (&self.socket).take(missing).read_to_end(&mut self.received);
        if !self.is_answered() && self.received.iter().zip(MAGIC).any(|(a, b)| a != b) {
            return Err(wrong_protocol());
        }
        match read {
            Ok(_) if self.received.len() == due => {}
            Ok(_) => return Err(ErrorKind::UnexpectedEof.into()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Ok(Progress::Waiting(self));
            }
            Err(error) => return Err(error),
        }
        let message = std::mem::take(&mut self.received);
        let Some(cipher) = self.cipher else {
            self.cipher = Some(self.answer(&message[MAGIC.len()..], key)?);
            return Ok(Progress::Waiting(self));
        };
        cipher
            .read_message(0, &message, &mut [])
            .map_err(|_| wrong_key())?;
        Channel::new(self.socket, cipher).map(Progress::Proven)
    }

    /// A new socket always has room for so short an answer.
    fn answer(&mut self, message: &[u8], key: &Key) -> io::Result<StatelessTransportState> {
        let mut noise = builder(key)
            .and_then(Builder::build_responder)
            .map_err(broken)?;
        if noise.read_message(message, &mut []).is_err() {
            let _ = self.socket.write_all(&[MAGIC, &[REFUSED]].concat());
            return Err(wrong_key());
        }
        let answer = next_message(&mut noise)?;
        self.socket
            .write_all(&[MAGIC, &[ACCEPTED], &answer].concat())?;
        noise.into_stateless_transport_mode().map_err(broken)
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    const KEY: Key = Key([1; 32]);

    /// The connecting end and the listening one.
    fn sockets() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        (near, listener.accept().unwrap().0)
    }

    fn respond(socket: TcpStream) -> io::Result<Channel> {
        let mut responder = Responder::new(socket)?;
        loop {
            match responder.advance(&KEY)? {
                Progress::Waiting(same) => responder = same,
                Progress::Proven(channel) => return Ok(channel),
            }
            thread::yield_now();
        }
    }

    fn kind(result: io::Result<Channel>) -> Option<ErrorKind> {
        result.err().map(|error| error.kind())
    }

    /// Sends messages over a wire on which the byte at `flipped` is changed. Returns those that
    /// arrive, and all that the connecting end has put on the wire.
    fn over_a_wire(messages: &[Vec<u8>], flipped: Option<usize>) -> (Vec<Vec<u8>>, Vec<u8>) {
        let ((near, from_near), (to_far, far)) = (sockets(), sockets());
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &to_far, &mut &from_near));
            let wire = scope.spawn(|| {
                let (mut all, mut part) = (Vec::new(), [0; 4096]);
                while let Ok(count @ 1..) = (&from_near).read(&mut part) {
                    let start = all.len();
                    all.extend(&part[..count]);
                    if let Some(at) = flipped.filter(|at| (start..all.len()).contains(at)) {
                        all[at] ^= 1;
                    }
                    let _ = (&to_far).write_all(&all[start..]);
                }
                let _ = to_far.shutdown(std::net::Shutdown::Write);
                all
            });
            scope.spawn(|| {
                let (_receiver, mut sender) = initiate(near, &KEY).unwrap().split();
                for message in messages {
                    sender.send(message).unwrap();
                }
            });
            let (mut receiver, _sender) = respond(far).unwrap().split();
            let arrived = std::iter::from_fn(|| receiver.receive().ok()).collect();
            (arrived, wire.join().unwrap())
        })
    }

    #[test]
    fn messages_of_any_length_arrive_and_cannot_be_read_on_the_way() {
        let messages = [0, 6, 65_517, 65_518, 65_519, 200_000]
            .map(|length| b"secret".iter().copied().cycle().take(length).collect());
        let (arrived, wire) = over_a_wire(&messages, None);
        assert!(arrived == messages);
        assert!(!wire.windows(6).any(|part| part == b"secret"));
    }

    #[test]
    fn a_changed_message_ends_the_link() {
        let messages = [vec![1; 1000], vec![2; 1000], vec![3; 1000]];
        assert!(over_a_wire(&messages, Some(1500)).0 == messages[..1]);
    }

    #[test]
    fn a_recorded_handshake_proves_nothing() {
        let (_, recording) = over_a_wire(&[], None);
        let (mut near, far) = sockets();
        near.write_all(&recording).unwrap();
        assert_eq!(kind(respond(far)), Some(ErrorKind::PermissionDenied));
    }

    #[test]
    fn both_ends_know_of_a_wrong_key() {
        let (near, far) = sockets();
        let listening = thread::spawn(|| respond(far));
        let ends = [initiate(near, &Key([2; 32])), listening.join().unwrap()];
        assert_eq!(ends.map(kind), [Some(ErrorKind::PermissionDenied); 2]);
    }

    #[test]
    fn a_listener_must_prove_the_key_too() {
        let (near, mut far) = sockets();
        far.write_all(&[MAGIC, &[ACCEPTED], &[7; NOISE_BYTES]].concat())
            .unwrap();
        assert_eq!(
            kind(initiate(near, &KEY)),
            Some(ErrorKind::PermissionDenied)
        );
    }
}
