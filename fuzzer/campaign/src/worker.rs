//! What the parts of one worker's pipeline share.

use std::cell::{RefCell, RefMut};

use crate::campaign::Campaign;
use crate::triage_client::TriageClient;

/// A worker outlives its device and its pipeline, which are made anew after a failure.
pub struct Worker<'a> {
    pub campaign: &'a Campaign<'a>,
    /// The main worker has 0.
    pub index: usize,
    triage: RefCell<TriageClient<'a>>,
}

impl<'a> Worker<'a> {
    pub fn new(campaign: &'a Campaign<'a>, index: usize, triage: TriageClient<'a>) -> Self {
        Self {
            campaign,
            index,
            triage: RefCell::new(triage),
        }
    }

    /// The main worker also triages bugs, takes screenshots and reads the queues of other instances.
    pub fn is_main(&self) -> bool {
        self.index == 0
    }

    pub fn triage(&self) -> RefMut<'_, TriageClient<'a>> {
        self.triage.borrow_mut()
    }
}
