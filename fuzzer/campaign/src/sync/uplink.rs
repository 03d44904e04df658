//! The link to a machine that listens, which is made anew whenever it breaks.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::thread;
use std::time::Duration;

use super::broker::BrokerHandle;
use super::key::Key;
use super::{handshake, relay};
use pixelfuzz_console as console;

const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub fn start(address: String, key: Key, handle: BrokerHandle) {
    thread::spawn(move || {
        // The cause that the user was last told of.
        let mut told = None;
        while !handle.is_closed() {
            let ended = connect(&address)
                .and_then(|socket| handshake::initiate(socket, &key))
                .and_then(|channel| {
                    console::notice(format_args!("connected to {address}"));
                    told = None;
                    relay::run(channel, &handle)
                });
            if let Some(cause) = ended.err().as_ref().map(cause)
                && !handle.is_closed()
                && told.replace(cause.clone()).as_ref() != Some(&cause)
            {
                console::warning(format_args!(
                    "no link to {address}: {cause}; the search goes on, and so do the attempts"
                ));
            }
            thread::sleep(RETRY_PAUSE);
        }
    });
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other("that name has no address"));
    for one in address.to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&one, handshake::TIME_LIMIT));
    }
    result
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::TimedOut | ErrorKind::WouldBlock => "it does not answer".into(),
        ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => {
            "it has closed the connection".into()
        }
        _ => error.to_string(),
    }
}
