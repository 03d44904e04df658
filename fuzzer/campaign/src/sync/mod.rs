//! Passing queue entries and findings between workers, machines and instances.
//!
//! Workers use `LibAFL`'s LLMP. Each has a [`SyncClient`] of the `broker`, on shared `pages`, and each
//! entry is a `message`. Other machines come in through the `listener`, or are reached by an `uplink`.
//! Either way both ends prove the `key` in a `handshake`, which gives an encrypted `channel`, and a
//! `relay` passes messages between that and the broker. The `siblings` in the same output folder,
//! which may be afl-fuzz, are read from disk.

mod broker;
mod channel;
mod handshake;
mod key;
mod listener;
pub mod message;
mod pages;
mod relay;
mod siblings;
mod uplink;

use std::net::TcpListener;
use std::path::Path;

use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Error, Result};

use crate::error::FuzzError;
use broker::{Broker, BrokerHandle, Client};
use key::Key;
pub use key::take_link_key;
use message::{Instance, Message};
use pixelfuzz_store::corpus::{CorpusStore, Origin};
use pixelfuzz_store::input_kind::InputKind;
pub use siblings::Siblings;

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

    /// Starts the threads that make links. They end when the broker does.
    fn start(&self, handle: &BrokerHandle) -> Result<()> {
        if let Some(socket) = &self.listener {
            listener::start(socket.try_clone()?, self.key.clone(), handle.clone())?;
        }
        for address in &self.peers {
            uplink::start(address.clone(), self.key.clone(), handle.clone());
        }
        Ok(())
    }
}

/// The broker of a campaign that has several workers or machines.
pub struct SyncService {
    broker: Broker,
    instance: Instance,
}

/// One worker's connection to the broker.
pub struct SyncClient {
    client: Client,
    instance: Instance,
    /// Whether it passes findings. Those must not wait behind a long queue.
    is_for_findings: bool,
}

impl SyncService {
    /// Starts the broker. Other machines get the whole `corpus` first.
    pub fn start(
        folder: &Path,
        kind: InputKind,
        corpus: &CorpusStore,
        network: Option<&Network>,
    ) -> Result<Self> {
        let instance = Instance::new(folder, kind);
        let broker = Broker::start(instance.clone())?;
        let service = Self { broker, instance };
        if let Some(network) = network {
            let mut client = service.connect()?;
            for (id, name) in corpus.entries() {
                if let Ok(case) = corpus.read_entry(&name) {
                    client.send(id, &case)?;
                }
            }
            service.broker.handle.wait_for_round();
            network.start(&service.broker.handle)?;
        }
        Ok(service)
    }

    /// A client must stay in the thread that asks for it. It receives all that has ever been sent.
    pub fn connect(&self) -> Result<SyncClient> {
        Ok(SyncClient {
            client: self.broker.handle.connect().map_err(FuzzError::from)?,
            instance: self.instance.clone(),
            is_for_findings: false,
        })
    }

    /// Like [`Self::connect`], for the scripts of findings.
    pub fn connect_for_findings(&self) -> Result<SyncClient> {
        Ok(SyncClient {
            is_for_findings: true,
            ..self.connect()?
        })
    }

    /// Gives the links a moment to pass on what has just been sent.
    pub fn flush(&self) {
        for _ in 0..5 {
            self.broker.handle.wait_for_round();
        }
    }
}

impl SyncClient {
    pub fn send(&mut self, id: usize, case: &TestCase) -> Result<()> {
        let mut message = Message::new(&self.instance, id, case);
        message.is_finding = self.is_for_findings;
        let bytes = message.to_bytes()?;
        Ok(self.client.send(&bytes).map_err(FuzzError::from)?)
    }

    pub fn receive(&mut self) -> Result<Option<(TestCase, Origin)>> {
        let own = self.client.id();
        while let Some(bytes) = self.client.receive(own).map_err(FuzzError::from)? {
            if let Some(message) = Message::read(&bytes)
                && message.is_finding == self.is_for_findings
                && let Some(case) = message.case()
            {
                let (is_own, id, peer) = (
                    message.instance == self.instance,
                    message.id,
                    message.instance.name,
                );
                let origin = if is_own {
                    Origin::Saved(id)
                } else {
                    Origin::Sync { peer, id }
                };
                return Ok(Some((case, origin)));
            }
        }
        Ok(None)
    }
}
