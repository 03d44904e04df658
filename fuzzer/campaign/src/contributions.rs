//! What a campaign leaves in `--corpus` for the next one.

use std::collections::{BTreeMap, HashSet};

use pixelfuzz_console::{self as console, count};
use pixelfuzz_harness::case::TestCase;
use pixelfuzz_harness::{Coverage, Result};
use pixelfuzz_store::corpus::CorpusStore;
use pixelfuzz_store::digest;
use pixelfuzz_store::redactor::Redactor;
use pixelfuzz_store::stored_corpus::{StoredCase, StoredCorpus};
use pixelfuzz_triage::{reveals, types_text};

use crate::code::Code;
use crate::input::Input;
use crate::stats::Covered;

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

    /// Brings a corpus up to date. Caches and artifacts are shared, so no entry goes in that may hold a password.
    /// `own` are the seeds that the user has written.
    pub fn save(
        &self,
        corpus: &StoredCorpus,
        queue: &CorpusStore,
        own: &[TestCase],
        code: &mut Code,
        redactor: &Redactor,
    ) -> Result<()> {
        let names = queue.entries();
        let has_plain_texts = own.iter().flat_map(|case| &case.actions).any(types_text);
        let (mut found, mut withheld) = (Vec::new(), 0);
        for (id, firsts) in self.firsts.iter().filter(|(_, firsts)| !firsts.is_empty()) {
            let Some(Ok(case)) = names.get(id).map(|name| queue.read_entry(name)) else {
                continue;
            };
            if (has_plain_texts && self.may_have_secrets.contains(id))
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
        let size = corpus.update(&self.have_run, found)?;
        console::notice(format_args!(
            "corpus: it now has {}",
            count(size, "entry", "entries")
        ));
        Ok(())
    }
}
