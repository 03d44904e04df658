//! Passing messages between the broker and one peer.
//!
//! Each direction has a thread and a client of its own, so both ends can send their whole queues at
//! once, and a peer that does not read holds up nothing but its own link.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use libafl_bolts::ClientId;

use super::broker::{BrokerHandle, Client, POLL_INTERVAL};
use super::channel::{Channel, MOST_MESSAGE_BYTES, Receiver, Sender};

/// An empty message tells the peer that the link is alive.
const PING_PAUSE: Duration = Duration::from_secs(2);
/// LLMP gives up on a client that is far ahead of the broker, so after so many bytes it waits.
const MOST_BYTES_AHEAD: usize = 4 << 20;

/// Begins with the first message that either side has had. Returns when the link or the broker has ended.
pub fn run(channel: Channel, handle: &BrokerHandle) -> io::Result<()> {
    let (receiver, sender) = channel.split();
    let mut client = handle.connect().map_err(io::Error::other)?;
    let (id, own_handle) = (client.id(), handle.clone());
    // It ends at its next message after the receiver has been dropped, and its own end ends the receiver.
    thread::Builder::new().spawn(move || send(sender, &own_handle, id))?;
    let result = receive(receiver, &mut client, handle);
    // What the broker has not read would vanish with the client.
    handle.wait_for_round();
    result
}

fn receive(mut receiver: Receiver, client: &mut Client, handle: &BrokerHandle) -> io::Result<()> {
    let mut ahead = 0;
    while !handle.is_closed() {
        let message = receiver.receive()?;
        if !message.is_empty() {
            client.send(&message).map_err(io::Error::other)?;
        }
        ahead += message.len();
        if ahead > MOST_BYTES_AHEAD {
            handle.wait_for_round();
            ahead = 0;
        }
    }
    Ok(())
}

/// What the client `inbound` has brought is not sent back.
fn send(mut sender: Sender, handle: &BrokerHandle, inbound: ClientId) -> io::Result<()> {
    let (mut client, mut pinged) = (handle.connect().map_err(io::Error::other)?, Instant::now());
    while !handle.is_closed() {
        while let Some(message) = client.receive(inbound).map_err(io::Error::other)? {
            if message.len() <= MOST_MESSAGE_BYTES {
                sender.send(&message)?;
            }
        }
        if pinged.elapsed() >= PING_PAUSE {
            sender.send(&[])?;
            pinged = Instant::now();
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
