//! The broker's thread, and its clients.

use std::collections::HashSet;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use libafl::Error;
use libafl_bolts::ClientId;
use libafl_bolts::llmp::{
    Flags, Listener, LlmpBroker, LlmpBrokerInner, LlmpClient, LlmpHook, LlmpMsgHookResult,
    LlmpSharedMap, Tag,
};
use libafl_bolts::shmem::{ShMemDescription, ShMemProvider};
use libafl_bolts::tuples::tuple_list;

use super::Network;
use super::letter::{LETTER, Letter, PING, Writer};
use super::pages::{Page, Pages};
use super::uplink::Uplink;
use crate::campaign::internal;
use crate::console;
use crate::explore::digest;

/// How long a broker sleeps between its rounds.
pub const NAP: Duration = Duration::from_millis(10);
const PING_PAUSE: Duration = Duration::from_secs(2);

/// Dropping it ends its thread.
pub struct Hub {
    door: Door,
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    is_closed: AtomicBool,
    rounds: AtomicU64,
}

/// How a thread becomes a client.
#[derive(Clone)]
pub struct Door {
    first_page: ShMemDescription,
    newcomers: Sender<ShMemDescription>,
}

pub struct Client(LlmpClient<Page, Pages>);

impl Door {
    pub fn enter(&self) -> Result<Client, Error> {
        /// LLMP numbers the peers' links from 0, and does not send a link what has its number.
        static NEXT: AtomicU32 = AtomicU32::new(1 << 24);
        let mut pages = Pages::default();
        let first = LlmpSharedMap::existing(pages.shmem_from_description(self.first_page)?);
        let client = LlmpClient::new(
            pages.clone(),
            first,
            ClientId(NEXT.fetch_add(1, Ordering::Relaxed)),
        )?;
        let _ = self.newcomers.send(pages.first()?);
        Ok(Client(client))
    }
}

impl Client {
    pub fn send(&mut self, letter: &[u8]) -> Result<(), Error> {
        self.0.send_buf(LETTER, letter)
    }

    /// The next letter from another client.
    pub fn receive(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let own = self.0.sender().id();
        while let Some((sender, tag, bytes)) = self.0.recv_buf()? {
            if tag == LETTER && sender != own {
                return Ok(Some(bytes.to_vec()));
            }
        }
        Ok(None)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.0.sender_mut().send_exiting();
    }
}

/// Lets each case through once, if it is of the campaign's kind. So links may form any graph.
struct Sorter {
    own: Writer,
    cases: HashSet<u64>,
    peers: HashSet<u64>,
    has_warned: bool,
}

impl LlmpHook<Page, Pages> for Sorter {
    fn on_new_message(
        &mut self,
        _: &mut LlmpBrokerInner<Page, Pages>,
        _: ClientId,
        tag: &mut Tag,
        _: &mut Flags,
        bytes: &mut [u8],
        _: &mut Vec<(Tag, Flags, Vec<u8>)>,
    ) -> Result<LlmpMsgHookResult, Error> {
        let Some(Letter { writer, bytes, .. }) = Letter::read(bytes).filter(|_| *tag == LETTER)
        else {
            if *tag != PING && !std::mem::replace(&mut self.has_warned, true) {
                console::warning(
                    "a peer's messages cannot be read; give all machines the same version of pixelfuzz",
                );
            }
            return Ok(LlmpMsgHookResult::Handled);
        };
        let (is_own, fits) = (writer == self.own, writer.form.fits(self.own.form));
        if !is_own && self.peers.insert(writer.number) {
            if fits {
                console::notice(format_args!("peer {} shares its queue", writer.name));
            } else {
                console::warning(format_args!(
                    "nothing is taken from peer {}: it has {}",
                    writer.name,
                    writer.form.words()
                ));
            }
        }
        Ok(if fits && self.cases.insert(digest(bytes)) {
            LlmpMsgHookResult::ForwardToClients
        } else {
            LlmpMsgHookResult::Handled
        })
    }
}

type Broker = LlmpBroker<(Sorter, ()), Page, Pages>;

impl Hub {
    pub fn start(network: &Network, own: Writer) -> pixelfuzz_harness::Result<Self> {
        let listener = network
            .listener
            .as_ref()
            .map(TcpListener::try_clone)
            .transpose()?;
        if let Some(listener) = &listener {
            console::notice(format_args!(
                "listening on {}; anyone who can reach that can read and feed the queue",
                listener.local_addr()?
            ));
        }
        let (peers, shared) = (network.peers.clone(), Arc::new(Shared::default()));
        let ((ready, when_ready), ours) = (mpsc::channel(), shared.clone());
        let thread = thread::spawn(move || {
            let (pages, (newcomers, arrivals)) = (Pages::default(), mpsc::channel());
            let sorter = Sorter {
                own,
                cases: HashSet::new(),
                peers: HashSet::new(),
                has_warned: false,
            };
            let opened = Broker::with_keep_pages(pages.clone(), tuple_list!(sorter), true)
                .and_then(|broker| {
                    Ok((
                        broker,
                        Door {
                            first_page: pages.first()?,
                            newcomers,
                        },
                    ))
                });
            let (broker, door) = match opened {
                Ok(opened) => opened,
                Err(error) => return drop(ready.send(Err(internal(error)))),
            };
            let uplinks = peers
                .into_iter()
                .map(|peer| Uplink::new(peer, door.clone()))
                .collect();
            let _ = ready.send(Ok(door));
            Rounds {
                broker,
                arrivals,
                listener,
                accepting: None,
                pinged: Instant::now(),
                uplinks,
            }
            .go_on(&ours);
        });
        let door = when_ready.recv().map_err(pixelfuzz_harness::Error::new)??;
        Ok(Self {
            door,
            shared,
            thread: Some(thread),
        })
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    /// Returns once the broker has all that has been sent.
    pub fn wait_for_round(&self) {
        let rounds = || self.shared.rounds.load(Ordering::Acquire);
        let enough = rounds() + 2;
        while rounds() < enough
            && self
                .thread
                .as_ref()
                .is_some_and(|thread| !thread.is_finished())
        {
            thread::sleep(NAP);
        }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What the hub's thread has.
struct Rounds {
    broker: Broker,
    arrivals: Receiver<ShMemDescription>,
    listener: Option<TcpListener>,
    /// LLMP's thread for that.
    accepting: Option<JoinHandle<()>>,
    pinged: Instant,
    uplinks: Vec<Uplink>,
}

impl Rounds {
    fn go_on(mut self, shared: &Shared) {
        let mut has_warned = false;
        while !shared.is_closed.load(Ordering::Relaxed) {
            if let Err(error) = self.make_one()
                && !std::mem::replace(&mut has_warned, true)
            {
                console::warning(format_args!("some finds may not be shared: {error}"));
            }
            shared.rounds.fetch_add(1, Ordering::Release);
            thread::sleep(NAP);
        }
    }

    fn make_one(&mut self) -> Result<(), Error> {
        let inner = self.broker.inner_mut();
        for page in self.arrivals.try_iter() {
            inner.register_client(LlmpSharedMap::existing(
                Pages::default().shmem_from_description(page)?,
            ));
        }
        if let Some(listener) = &self.listener
            && (self.accepting.is_none() || self.pinged.elapsed() >= PING_PAUSE)
        {
            self.pinged = Instant::now();
            inner.send_buf(PING, &[])?;
            // A peer that breaks off in the middle of its greeting ends that thread.
            if self.accepting.as_ref().is_none_or(JoinHandle::is_finished) {
                self.accepting = Some(inner.launch_listener(Listener::Tcp(listener.try_clone()?))?);
            }
        }
        self.uplinks.iter_mut().for_each(Uplink::tend);
        self.broker.broker_once().map(drop)
    }
}
