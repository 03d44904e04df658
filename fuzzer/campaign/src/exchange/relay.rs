//! Passing letters between the broker and one peer.
//!
//! Each direction has a thread and a client of its own, so both ends can send their whole queues at
//! once, and a peer that does not read holds up nothing but its own link.

use std::io;
use std::thread;
use std::time::{Duration, Instant};

use libafl_bolts::ClientId;

use super::channel::{Channel, MOST_MESSAGE_BYTES, Receiver, Sender};
use super::hub::{Client, Door, NAP};

/// An empty message tells the peer that the link is alive.
const PING_PAUSE: Duration = Duration::from_secs(2);
/// LLMP gives up on a client that is far ahead of the broker, so after so many bytes it waits.
const MOST_BYTES_AHEAD: usize = 4 << 20;

/// Begins with the first letter that either side has had. Returns when the link or the hub has ended.
pub fn run(channel: Channel, door: &Door) -> io::Result<()> {
    let (receiver, sender) = channel.split();
    let mut client = door.enter().map_err(io::Error::other)?;
    let (id, own_door) = (client.id(), door.clone());
    // It ends at its next message after the receiver has been dropped, and its own end ends the receiver.
    thread::Builder::new().spawn(move || send(sender, &own_door, id))?;
    let result = receive(receiver, &mut client, door);
    // What the broker has not read would vanish with the client.
    door.wait_for_round();
    result
}

fn receive(mut receiver: Receiver, client: &mut Client, door: &Door) -> io::Result<()> {
    let mut ahead = 0;
    while !door.is_closed() {
        let letter = receiver.receive()?;
        if !letter.is_empty() {
            client.send(&letter).map_err(io::Error::other)?;
        }
        ahead += letter.len();
        if ahead > MOST_BYTES_AHEAD {
            door.wait_for_round();
            ahead = 0;
        }
    }
    Ok(())
}

/// What the client `inbound` has brought is not sent back.
fn send(mut sender: Sender, door: &Door, inbound: ClientId) -> io::Result<()> {
    let (mut client, mut pinged) = (door.enter().map_err(io::Error::other)?, Instant::now());
    while !door.is_closed() {
        while let Some(letter) = client.receive(inbound).map_err(io::Error::other)? {
            if letter.len() <= MOST_MESSAGE_BYTES {
                sender.send(&letter)?;
            }
        }
        if pinged.elapsed() >= PING_PAUSE {
            sender.send(&[])?;
            pinged = Instant::now();
        }
        thread::sleep(NAP);
    }
    Ok(())
}
