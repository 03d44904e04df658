//! Passing queue entries between workers and machines, on `LibAFL`'s LLMP.
//!
//! The `hub` runs the broker. Each worker has a [`Post`], which is a client of it on shared `pages`,
//! and each entry is a `letter`. Other machines come in through the `listener`, or are reached by an
//! `uplink`. Either way both ends prove the `key` in a `handshake`, which gives an encrypted `channel`,
//! and a `relay` passes letters between that and the broker.

mod channel;
mod handshake;
mod hub;
mod key;
pub mod letter;
mod listener;
mod pages;
mod relay;
mod uplink;

use std::net::TcpListener;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use super::keeper::Origin;
use super::{Campaign, internal, lock};
use hub::{Client, Door, Hub};
use key::Key;
pub use key::take_link_key;
use letter::{Letter, Writer};

/// The other machines of a campaign.
pub struct Network {
    key: Key,
    listener: Option<TcpListener>,
    /// As in `host:port`.
    peers: Vec<String>,
}

impl Network {
    /// Returns nothing for a campaign that has no other machines.
    pub fn new(listen: Option<&str>, peers: &[String]) -> Result<Option<Self>> {
        let flag = match (listen, peers) {
            (None, []) => return Ok(None),
            (None, _) => "--connect",
            (Some(_), _) => "--listen",
        };
        let bind = |address| {
            TcpListener::bind(address).map_err(|error| {
                Error::new(format!("--listen {address}: {error}")).cure(
                    "Give one of this machine's addresses and a free port, as in 10.0.0.1:7070.",
                )
            })
        };
        Ok(Some(Self {
            key: Key::required_by(flag)?,
            listener: listen.map(bind).transpose()?,
            peers: peers.to_vec(),
        }))
    }

    /// Starts the threads that make links. They end when the hub does.
    fn start(&self, door: &Door) -> Result<()> {
        if let Some(socket) = &self.listener {
            listener::start(socket.try_clone()?, self.key.clone(), door.clone())?;
        }
        for address in &self.peers {
            uplink::start(address.clone(), self.key.clone(), door.clone());
        }
        Ok(())
    }
}

pub struct Exchange {
    hub: Hub,
    writer: Writer,
}

/// One worker's end of the exchange.
pub struct Post {
    client: Client,
    writer: Writer,
}

impl Exchange {
    /// Returns nothing for a campaign that has nobody to tell.
    pub fn open(campaign: &Campaign) -> Result<Option<Self>> {
        let (plan, network) = (campaign.plan, &campaign.plan.network);
        if plan.workers == 1 && network.is_none() {
            return Ok(None);
        }
        let writer = Writer::new(campaign.folder.path(), plan.input_kind());
        let exchange = Self {
            hub: Hub::start(writer.clone())?,
            writer,
        };
        if let Some(network) = network {
            let (mut post, earlier) = (exchange.post()?, lock(&campaign.files).queue.clone());
            for (id, name) in earlier {
                campaign
                    .read_entry(&name)
                    .map_or(Ok(()), |case| post.send(id, &case))?;
            }
            exchange.hub.door().wait_for_round();
            network.start(exchange.hub.door())?;
        }
        Ok(Some(exchange))
    }

    /// It must stay in the thread that asks for it. It receives all that has ever been sent.
    pub fn post(&self) -> Result<Post> {
        Ok(Post {
            client: self.hub.door().enter().map_err(internal)?,
            writer: self.writer.clone(),
        })
    }
}

impl Post {
    pub fn send(&mut self, id: usize, case: &TestCase) -> Result<()> {
        let bytes = Letter::new(&self.writer, id, case).to_bytes()?;
        self.client.send(&bytes).map_err(internal)
    }

    pub fn receive(&mut self) -> Result<Option<(TestCase, Origin)>> {
        while let Some(bytes) = self.client.receive(self.client.id()).map_err(internal)? {
            let Some(letter) = Letter::read(&bytes) else {
                continue;
            };
            let (Some(case), Letter { writer, id, .. }) = (letter.case(), letter) else {
                continue;
            };
            let origin = if writer == self.writer {
                Origin::Kept(id)
            } else {
                Origin::Sync {
                    peer: writer.name,
                    id,
                }
            };
            return Ok(Some((case, origin)));
        }
        Ok(None)
    }
}
