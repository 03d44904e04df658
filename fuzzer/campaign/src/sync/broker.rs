//! The broker's thread, and its clients.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use libafl::Error;
use libafl_bolts::ClientId;
use libafl_bolts::llmp::{
    Flags, LlmpBroker, LlmpBrokerInner, LlmpClient, LlmpHook, LlmpMsgHookResult, LlmpSharedMap, Tag,
};
use libafl_bolts::shmem::{ShMemDescription, ShMemProvider};
use libafl_bolts::tuples::tuple_list;

use super::message::{Instance, MESSAGE_TAG, Message};
use super::pages::{Page, Pages};
use crate::error::FuzzError;
use pixelfuzz_console as console;
use pixelfuzz_store::digest;

/// How long a broker sleeps between its rounds.
pub const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Dropping it ends its thread.
pub struct Broker {
    pub handle: BrokerHandle,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    is_closed: AtomicBool,
    rounds: AtomicU64,
}

/// How a thread becomes a client.
#[derive(Clone)]
pub struct BrokerHandle {
    first_page: ShMemDescription,
    new_clients: Sender<ShMemDescription>,
    shared: Arc<Shared>,
}

pub struct Client(LlmpClient<Page, Pages>);

impl BrokerHandle {
    pub fn connect(&self) -> Result<Client, Error> {
        /// The broker's own messages have the number 0.
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let mut pages = Pages::default();
        let first = LlmpSharedMap::existing(pages.shmem_from_description(self.first_page)?);
        let id = ClientId(NEXT.fetch_add(1, Ordering::Relaxed));
        let client = LlmpClient::new(pages.clone(), first, id)?;
        let _ = self.new_clients.send(pages.first()?);
        Ok(Client(client))
    }

    /// Whether the broker has ended.
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed.load(Ordering::Relaxed)
    }

    /// Returns once the broker has all that has been sent.
    pub fn wait_for_round(&self) {
        let rounds = || self.shared.rounds.load(Ordering::Acquire);
        let enough = rounds() + 2;
        while rounds() < enough && !self.is_closed() {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Client {
    pub fn send(&mut self, message: &[u8]) -> Result<(), Error> {
        self.0.send_buf(MESSAGE_TAG, message)
    }

    pub fn id(&self) -> ClientId {
        self.0.sender().id()
    }

    /// The next message that is not from the client `skipped`.
    pub fn receive(&mut self, skipped: ClientId) -> Result<Option<Vec<u8>>, Error> {
        while let Some((sender, tag, bytes)) = self.0.recv_buf()? {
            if tag == MESSAGE_TAG && sender != skipped {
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
struct Deduplicator {
    own: Instance,
    cases: HashSet<u64>,
    peers: HashSet<u64>,
    has_warned: bool,
}

impl LlmpHook<Page, Pages> for Deduplicator {
    fn on_new_message(
        &mut self,
        _: &mut LlmpBrokerInner<Page, Pages>,
        _: ClientId,
        tag: &mut Tag,
        _: &mut Flags,
        bytes: &mut [u8],
        _: &mut Vec<(Tag, Flags, Vec<u8>)>,
    ) -> Result<LlmpMsgHookResult, Error> {
        let Some(Message {
            instance,
            bytes,
            is_finding,
            ..
        }) = Message::read(bytes).filter(|_| *tag == MESSAGE_TAG)
        else {
            if !std::mem::replace(&mut self.has_warned, true) {
                console::warning(
                    "a peer's messages cannot be read; give all machines the same version of pixelfuzz",
                );
            }
            return Ok(LlmpMsgHookResult::Handled);
        };
        let (is_own, fits) = (instance == self.own, instance.kind.fits(self.own.kind));
        if !is_own && self.peers.insert(instance.number) {
            if fits {
                console::notice(format_args!("peer {} shares its queue", instance.name));
            } else {
                console::warning(format_args!(
                    "nothing is taken from peer {}: it has {}",
                    instance.name,
                    instance.kind.words()
                ));
            }
        }
        Ok(if fits && self.cases.insert(digest((bytes, is_finding))) {
            LlmpMsgHookResult::ForwardToClients
        } else {
            LlmpMsgHookResult::Handled
        })
    }
}

impl Broker {
    pub fn start(own: Instance) -> pixelfuzz_harness::Result<Self> {
        let (ready, when_ready) = mpsc::channel();
        let thread = thread::spawn(move || match BrokerLoop::new(own) {
            Ok((rounds, handle)) => {
                let _ = ready.send(Ok(handle));
                rounds.run();
            }
            Err(error) => drop(ready.send(Err(FuzzError::from(error)))),
        });
        Ok(Self {
            handle: when_ready.recv().map_err(pixelfuzz_harness::Error::new)??,
            thread: Some(thread),
        })
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.handle.shared.is_closed.store(true, Ordering::Relaxed);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

/// What the broker's thread has. The broker is reached through shared memory alone, and opens no port.
struct BrokerLoop {
    broker: LlmpBroker<(Deduplicator, ()), Page, Pages>,
    new_clients_in: Receiver<ShMemDescription>,
    shared: Arc<Shared>,
}

impl BrokerLoop {
    fn new(own: Instance) -> Result<(Self, BrokerHandle), Error> {
        let (pages, (new_clients, new_clients_in)) = (Pages::default(), mpsc::channel());
        let deduplicator = Deduplicator {
            own,
            cases: HashSet::new(),
            peers: HashSet::new(),
            has_warned: false,
        };
        let rounds = Self {
            broker: LlmpBroker::with_keep_pages(pages.clone(), tuple_list!(deduplicator), true)?,
            new_clients_in,
            shared: Arc::default(),
        };
        let handle = BrokerHandle {
            first_page: pages.first()?,
            new_clients,
            shared: rounds.shared.clone(),
        };
        Ok((rounds, handle))
    }

    fn run(mut self) {
        let mut has_warned = false;
        while !self.shared.is_closed.load(Ordering::Relaxed) {
            if let Err(error) = self.forward()
                && !std::mem::replace(&mut has_warned, true)
            {
                console::warning(format_args!("some finds may not be shared: {error}"));
            }
            self.shared.rounds.fetch_add(1, Ordering::Release);
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn forward(&mut self) -> Result<(), Error> {
        let inner = self.broker.inner_mut();
        for page in self.new_clients_in.try_iter() {
            let page = Pages::default().shmem_from_description(page)?;
            inner.register_client(LlmpSharedMap::existing(page));
        }
        self.broker.broker_once().map(drop)
    }
}

/// After a panic too, nobody must wait for another round.
impl Drop for BrokerLoop {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::Relaxed);
    }
}
