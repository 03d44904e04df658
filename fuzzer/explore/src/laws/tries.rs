//! Choosing the command that a law is tried on, so that each gets its turn.

use std::collections::HashMap;

use pixelfuzz_harness::case::Law;
use pixelfuzz_store::digest;

use super::offer::Offer;
use crate::rng::Rng;

/// A submenu with more entries has less weight for each.
const FEW_ENTRIES: f64 = 4.0;
/// What a try counts for if its command has made an edit. Few commands do, and each can go wrong in many states.
const EDIT_TRY: f64 = 0.2;

/// How often each command has been tried for each law.
#[derive(Default)]
pub struct Tries(HashMap<u64, f64>);

impl Tries {
    fn of(&mut self, law: Law, name: &str) -> &mut f64 {
        self.0.entry(digest((law, name))).or_default()
    }

    /// Takes in that the last try of a command has made an edit that could be undone.
    pub fn record_edit(&mut self, name: &str) {
        let tries = self.of(Law::Undo, name);
        *tries = (*tries - 1.0).max(0.0) + EDIT_TRY;
    }

    /// The command is then hardly tried again.
    pub fn record_broken(&mut self, law: Law, name: &str) {
        *self.of(law, name) = 1000.0;
    }

    /// Mostly one of the enabled commands that have been tried least.
    pub fn choose(&mut self, law: Law, offers: &[Offer], rng: &mut Rng) -> Option<Offer> {
        let offers: Vec<_> = offers
            .iter()
            .filter(|one| one.is_enabled && one.stays_in_document())
            .collect();
        let tries = |offer: &Offer| {
            self.0
                .get(&digest((law, &offer.name[..])))
                .copied()
                .unwrap_or(0.0)
        };
        let mut siblings = HashMap::<_, f64>::new();
        for offer in &offers {
            *siblings.entry(offer.menu()).or_default() += 1.0;
        }
        let weight = |one: &&Offer| {
            // A long submenu is a list of encodings or the like, whose entries all run the same code.
            let sharing = if one.menu().len() > 1 {
                (siblings[one.menu()] / FEW_ENTRIES).max(1.0).powi(2)
            } else {
                1.0
            };
            // Three dots promise a dialog, which is where most laws are broken.
            let is_promising = if law == Law::Undo {
                one.may_edit()
            } else {
                one.has_dots
            };
            let promise = if is_promising { 8.0 } else { 1.0 };
            promise / sharing * (tries(one) + 1.0).powi(-4)
        };
        let weights: Vec<_> = offers.iter().map(weight).collect();
        let offer = (!offers.is_empty()).then(|| offers[rng.weighted_index(&weights)])?;
        *self.of(law, &offer.name) += 1.0;
        Some(offer.clone())
    }
}
