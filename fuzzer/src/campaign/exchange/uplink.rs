//! The link to another machine's broker, which is made anew whenever it breaks.
//!
//! LLMP's link blocks while it connects and never tells that it has broken. So each attempt has a
//! thread and a broker of its own, which can be left behind when the peer falls silent.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use libafl::Error;
use libafl_bolts::ClientId;
use libafl_bolts::llmp::{
    Flags, LlmpBroker, LlmpBrokerInner, LlmpHook, LlmpMsgHookResult, LlmpSharedMap, Tag,
};
use libafl_bolts::shmem::ShMemProvider;
use libafl_bolts::tuples::tuple_list;

use super::hub::{Door, NAP};
use super::letter::{LETTER, PING};
use super::pages::{Page, Pages};
use crate::campaign::lock;
use crate::console;

/// A peer's pings come every few seconds.
const LONGEST_SILENCE: Duration = Duration::from_secs(12);
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// Neither end reads while it writes, so this end writes only when the other has paused.
const QUIET: Duration = Duration::from_millis(300);
/// LLMP's thread for a link looks for messages this often.
const LINK_PERIOD: Duration = Duration::from_secs(3);

type Relay = JoinHandle<Result<(), Error>>;

pub struct Uplink {
    address: String,
    door: Door,
    attempt: Option<(Arc<Attempt>, Relay)>,
    due: Instant,
    /// What the user was last told.
    was_up: Option<bool>,
}

struct Attempt {
    heard: Mutex<Instant>,
    is_up: AtomicBool,
    is_given_up: AtomicBool,
}

impl Uplink {
    pub fn new(address: String, door: Door) -> Self {
        Self {
            address,
            door,
            attempt: None,
            due: Instant::now(),
            was_up: None,
        }
    }

    pub fn tend(&mut self) {
        let Some((attempt, thread)) = self.attempt.take() else {
            if Instant::now() >= self.due {
                self.begin();
            }
            return;
        };
        let address = &self.address;
        if !thread.is_finished() && lock(&attempt.heard).elapsed() < LONGEST_SILENCE {
            if attempt.is_up.load(Ordering::Relaxed) && self.was_up.replace(true) != Some(true) {
                console::notice(format_args!("connected to {address}"));
            }
            self.attempt = Some((attempt, thread));
            return;
        }
        attempt.is_given_up.store(true, Ordering::Relaxed);
        self.due = Instant::now() + RETRY_PAUSE;
        let cause = match thread.is_finished().then(|| thread.join()) {
            Some(Ok(Err(Error::OsError(error, ..)))) => error.to_string(),
            Some(_) => "it is no pixelfuzz campaign".into(),
            None => "it does not answer".into(),
        };
        if self.was_up.replace(false) != Some(false) {
            console::warning(format_args!(
                "no link to {address}: {cause}; the search goes on, and so do the attempts"
            ));
        }
    }

    fn begin(&mut self) {
        let attempt = Arc::new(Attempt {
            heard: Mutex::new(Instant::now()),
            is_up: false.into(),
            is_given_up: false.into(),
        });
        let (ours, address, door) = (attempt.clone(), self.address.clone(), self.door.clone());
        self.attempt = Some((
            attempt,
            thread::spawn(move || relay(&address, &door, &ours)),
        ));
    }
}

impl Drop for Uplink {
    fn drop(&mut self) {
        if let Some((attempt, _)) = &self.attempt {
            attempt.is_given_up.store(true, Ordering::Relaxed);
        }
    }
}

/// Takes the peer's messages out of the attempt's broker.
struct Tap(Sender<(Tag, Vec<u8>)>);

impl LlmpHook<Page, Pages> for Tap {
    fn on_new_message(
        &mut self,
        _: &mut LlmpBrokerInner<Page, Pages>,
        _: ClientId,
        tag: &mut Tag,
        _: &mut Flags,
        bytes: &mut [u8],
        _: &mut Vec<(Tag, Flags, Vec<u8>)>,
    ) -> Result<LlmpMsgHookResult, Error> {
        let _ = self.0.send((*tag, bytes.to_vec()));
        Ok(LlmpMsgHookResult::Handled)
    }
}

/// Passes letters both ways, from the first that either side has had.
fn relay(address: &str, door: &Door, attempt: &Attempt) -> Result<(), Error> {
    let (mut pages, (tap, arrivals)) = (Pages::default(), mpsc::channel());
    let mut broker = LlmpBroker::with_keep_pages(pages.clone(), tuple_list!(Tap(tap)), true)?;
    // The link must not get the number 0, which the broker's own messages have.
    broker
        .inner_mut()
        .register_client(LlmpSharedMap::new(ClientId(0), pages.new_shmem(0)?));
    broker.inner_mut().connect_b2b(address)?;
    attempt.is_up.store(true, Ordering::Relaxed);
    let mut client = door.enter()?;
    while !attempt.is_given_up.load(Ordering::Relaxed) {
        broker.broker_once()?;
        for (tag, bytes) in arrivals.try_iter() {
            *lock(&attempt.heard) = Instant::now();
            if tag != PING {
                client.send(if tag == LETTER { &bytes } else { &[] })?;
            }
        }
        while lock(&attempt.heard).elapsed() >= QUIET
            && let Some(letter) = client.receive()?
        {
            broker.inner_mut().send_buf(LETTER, &letter)?;
        }
        thread::sleep(NAP);
    }
    // The link's thread ends when it fails to write.
    broker.inner_mut().send_buf(PING, &[])?;
    thread::sleep(LINK_PERIOD);
    Ok(())
}
