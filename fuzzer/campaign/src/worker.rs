//! What a search has beside its device: the test cases that come from others, and its clerk.

use std::collections::{HashSet, VecDeque};

use pixelfuzz_harness::Result;
use pixelfuzz_harness::case::TestCase;

use super::Campaign;
use super::clerk::Clerk;
use super::exchange::{Exchange, Post};
use super::keeper::{Filed, Origin};
use super::siblings::Siblings;
use pixelfuzz_console as console;

/// A failure may be the test case's doing, as when it brings the X server down. This many in a row
/// are not.
const MOST_FAILURES: usize = 5;

/// Counts the calls of a device that have failed in a row.
#[derive(Default)]
pub struct Failures(usize);

impl Failures {
    /// Returns nothing for a failure that the search can go on from.
    pub fn excuse<T>(&mut self, result: Result<T>, campaign: &Campaign) -> Result<Option<T>> {
        self.0 = if result.is_ok() { 0 } else { self.0 + 1 };
        match result {
            Err(error)
                if self.0 < MOST_FAILURES
                    && !campaign.is_stopped()
                    && campaign.folder.failure().is_none() =>
            {
                console::warning(format_args!(
                    "a run is skipped{}: {}",
                    if campaign.plan.settings.capabilities().is_local {
                        " and the sandbox is rebuilt"
                    } else {
                        ""
                    },
                    error.cause
                ));
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

pub struct Worker<'a> {
    pub campaign: &'a Campaign<'a>,
    /// The lead's is 0.
    pub number: usize,
    pub clerk: Clerk<'a>,
    /// Differs from worker to worker, and from life to life.
    pub random_seed: u64,
    lives: u64,
    post: Option<Post>,
    siblings: Option<Siblings>,
    /// The files of the queue that were there when its search began, and that it has yet to run.
    backlog: VecDeque<(usize, String)>,
    /// The ids of those, and of all others that it knows.
    known: HashSet<usize>,
}

impl<'a> Worker<'a> {
    pub fn new(
        campaign: &'a Campaign<'a>,
        number: usize,
        clerk: Clerk<'a>,
        exchange: Option<&Exchange>,
    ) -> Result<Self> {
        Ok(Self {
            campaign,
            number,
            clerk,
            random_seed: 0,
            lives: 0,
            post: exchange.map(Exchange::post).transpose()?,
            siblings: (number == 0)
                .then(|| Siblings::new(campaign.folder.path(), campaign.plan.input_kind())),
            backlog: VecDeque::new(),
            known: HashSet::new(),
        })
    }

    pub fn is_lead(&self) -> bool {
        self.number == 0
    }

    /// Prepares for a search that knows nothing yet.
    pub fn begin(&mut self) {
        let (seed, runs) = (
            self.campaign.plan.random_seed,
            self.campaign.progress().earlier.runs,
        );
        self.random_seed = match (self.number, self.lives, runs) {
            (0, 0, 0) => seed,
            others => pixelfuzz_store::digest((seed, others)),
        };
        self.lives += 1;
        self.backlog = self.campaign.finds();
        self.known = self.backlog.iter().map(|(id, _)| *id).collect();
    }

    /// Tells the others of a case, if this worker has just saved it.
    pub fn share(&mut self, case: &TestCase, filed: &Filed) -> Result<()> {
        self.known.insert(filed.id);
        match &mut self.post {
            Some(post) if filed.name.is_some() => post.send(filed.id, case),
            _ => Ok(()),
        }
    }

    /// Whether the queue that its search began with is still being read. That comes before any mutant.
    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// A case that someone else has found worth keeping, and that this search has not run.
    pub fn next_import(&mut self) -> Result<Option<(TestCase, Origin)>> {
        while let Some((id, name)) = self.backlog.pop_front() {
            match self.campaign.read_entry(&name) {
                Ok(case) => return Ok(Some((case, Origin::Kept(id)))),
                Err(error) => {
                    console::warning(format_args!("a queue entry is left out: {}", error.cause));
                }
            }
        }
        while let Some(post) = &mut self.post
            && let Some((case, origin)) = post.receive()?
        {
            if !matches!(origin, Origin::Kept(id) if !self.known.insert(id)) {
                return Ok(Some((case, origin)));
            }
        }
        Ok(self.siblings.as_mut().and_then(Siblings::next))
    }
}
