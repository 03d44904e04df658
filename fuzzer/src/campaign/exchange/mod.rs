//! Passing queue entries between workers and machines, on `LibAFL`'s LLMP.
//!
//! The `hub` runs the broker. Each worker has a [`Post`], which is a client of it on shared `pages`,
//! and each entry is a `letter`. The hub may listen for the brokers of other machines, and keeps an
//! `uplink` to each that it is told of.

mod hub;
pub mod letter;
mod pages;
mod uplink;

use std::net::TcpListener;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use super::keeper::Origin;
use super::{Campaign, internal, lock};
use hub::{Client, Hub};
use letter::{Letter, Writer};

/// The other machines of a campaign. There are none by default.
#[derive(Default)]
pub struct Network {
    listener: Option<TcpListener>,
    /// As in `host:port`.
    peers: Vec<String>,
}

impl Network {
    pub fn new(listen: Option<&str>, peers: &[String]) -> Result<Self> {
        let bind = |address| {
            TcpListener::bind(address).map_err(|error| {
                Error::new(format!("--listen {address}: {error}")).cure(
                    "Give one of this machine's addresses and a free port, as in 10.0.0.1:7070.",
                )
            })
        };
        Ok(Self {
            listener: listen.map(bind).transpose()?,
            peers: peers.to_vec(),
        })
    }

    fn is_used(&self) -> bool {
        self.listener.is_some() || !self.peers.is_empty()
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
        if plan.workers == 1 && !network.is_used() {
            return Ok(None);
        }
        let writer = Writer::new(campaign.folder.path(), plan.form());
        let exchange = Self {
            hub: Hub::start(network, writer.clone())?,
            writer,
        };
        if network.is_used() {
            let (mut post, earlier) = (exchange.post()?, lock(&campaign.files).queue.clone());
            for (id, name) in earlier {
                campaign
                    .read_entry(&name)
                    .map_or(Ok(()), |case| post.send(id, &case))?;
            }
            exchange.hub.wait_for_round();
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
        while let Some(bytes) = self.client.receive().map_err(internal)? {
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
