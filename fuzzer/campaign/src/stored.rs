//! The entries that earlier campaigns have left, and what this one leaves for the next.
//!
//! They come from `--corpus`, from a long queue in `-i`, or from the queue of a resumed campaign. Running
//! them all could take longer than the whole campaign, so the best go first, beside the search.

use std::collections::{BTreeMap, HashMap, HashSet};

use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Coverage, Result};
use pixelfuzz_store::digest;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::stored_corpus::{Blocks, StoredCase, StoredCorpus, join_prefixes};
use pixelfuzz_triage::{reveals, types_text};

use crate::campaign::Campaign;
use crate::change::Change;
use crate::code::Code;
use crate::input::Input;
use crate::seeds;
use crate::stats::Covered;

/// A queue of no more entries runs before the search, as seeds do.
pub const FEW_ENTRIES: usize = 32;

/// The entries that wait for their runs.
#[derive(Default)]
pub struct Stored {
    /// The best first, once they are [ordered](Self::order).
    pub entries: Vec<StoredCase>,
    /// The ids of those that are in this campaign's own queue, by their names.
    pub ids: HashMap<String, usize>,
    /// The ids of all of that queue's files that they stand for.
    pub own_files: HashSet<usize>,
}

impl Stored {
    /// Adds a file from a queue, of which only the name tells whether it has reached new code.
    pub fn add_from_queue(&mut self, name: String, case: TestCase) {
        let stand_ins = 0..if name.contains("+cov") { 8 } else { 1 };
        let blocks = Blocks::from([(name.clone(), stand_ins.collect())]);
        self.entries.push(StoredCase { name, case, blocks });
    }

    /// Puts first what has come closest to the change, and then what reaches most for its length.
    pub fn order(&mut self, change: &Change) {
        let mut all = join_prefixes(std::mem::take(&mut self.entries));
        all.sort_by_cached_key(|one| {
            (
                std::cmp::Reverse(change.closeness_of_stored(&one.blocks).to_bits()),
                one.rank(),
            )
        });
        self.entries = all;
    }
}

/// What this campaign's queue entries would add to a corpus.
#[derive(Default)]
pub struct Contributions {
    /// Apart from the campaign's own count, which includes what only crashes have reached.
    covered: Covered,
    /// By the id of each file: the entries of the map that it has reached first.
    firsts: BTreeMap<usize, Vec<u32>>,
    /// The ids of those that have typed while a masked field may have been showing.
    may_have_secrets: HashSet<usize>,
    /// The names of the stored entries that have had their runs.
    pub have_run: HashSet<String>,
}

impl Contributions {
    pub fn new(map_size: usize) -> Self {
        Self {
            covered: Covered::new(map_size, &Coverage::default()),
            ..Self::default()
        }
    }

    /// Takes in a new queue entry. Without coverage, each one counts as having something of its own.
    pub fn record(&mut self, id: usize, input: &Input, features: &Coverage) {
        let firsts = self.firsts.entry(id).or_default();
        if self.covered.has_no_map() {
            firsts.push((digest(&input.case) >> 32) as u32);
        }
        let reached = features.0.iter().map(|(index, _)| *index);
        firsts.extend(reached.filter(|index| self.covered.lacks(*index as usize)));
        self.covered.add(features);
        if input.known.iter().any(|info| info.may_be_secret) {
            self.may_have_secrets.insert(id);
        }
    }
}

/// Brings a corpus up to date. Caches and artifacts are shared, so no entry goes in that may hold a password.
pub fn save(
    corpus: &StoredCorpus,
    campaign: &Campaign,
    code: &mut Code,
    redactor: &Redactor,
) -> Result<()> {
    let (contributions, names) = (&*campaign.contributions(), campaign.corpus.entries());
    let own = seeds::written_by_user(&campaign.plan.seeds);
    let has_plain_texts = own.iter().flat_map(|case| &case.actions).any(types_text);
    let (mut found, mut withheld) = (Vec::new(), 0);
    for (id, firsts) in contributions
        .firsts
        .iter()
        .filter(|(_, firsts)| !firsts.is_empty())
    {
        let Some(Ok(case)) = names.get(id).map(|name| campaign.corpus.read_entry(name)) else {
            continue;
        };
        if (has_plain_texts && contributions.may_have_secrets.contains(id))
            || case.actions.iter().any(|action| reveals(action, redactor))
        {
            withheld += 1;
        } else {
            found.push(StoredCase {
                name: String::new(),
                case,
                blocks: code.name_blocks(firsts),
            });
        }
    }
    if withheld > 0 {
        console::warning(format_args!(
            "the corpus gets none of {} that may hold a password; to keep such ones, have your seeds `type $VARIABLE`",
            count(withheld, "entry", "entries")
        ));
    }
    let size = corpus.update(&contributions.have_run, found)?;
    console::notice(format_args!(
        "corpus: it now has {}",
        count(size, "entry", "entries")
    ));
    Ok(())
}
