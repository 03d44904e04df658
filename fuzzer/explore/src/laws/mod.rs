//! Looks for states in which an application breaks a law that needs no set-up.
//!
//! A law tries something on a live run, and proposes the lines of a script that would
//! show the law broken, from its `check` line on. Those lines state all that the law assumes, so that no
//! shorter way to them can make a false finding. Running them is the caller's part.

mod cycle;
mod reopen;
mod trial;
mod undo;
mod window;

use std::collections::HashMap;

use pixelfuzz_harness::case::{Action, Law};
use pixelfuzz_harness::{Result, Run};
use pixelfuzz_store::digest;

use self::trial::{Choose, Offer, Trial};
use crate::rng::Rng;

/// A submenu with more entries has less weight for each.
const FEW_ENTRIES: f64 = 4.0;

/// The parts of the checking that a user can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LawChoice {
    /// Repeating a cycle takes no more and more memory or descriptors
    Leak,
    /// Undo and Redo give the texts and rows from before and after an edit
    Undo,
    /// Saving, restarting and opening give the same texts and rows
    Reopen,
    /// Those two laws also compare the pictures on canvases
    Canvas,
    /// Repeating a cycle takes no longer each time
    Slowdown,
    /// Each button has a name for screen readers
    UnnamedControl,
    /// The keyboard can leave each dialog
    KeyboardTrap,
    /// Each label has room for its text
    ClippedText,
    /// No command makes the toolkit log a warning
    Warning,
    /// All of those
    All,
    /// No law is checked
    None,
}

impl LawChoice {
    /// Those whose findings are nearly all real.
    pub const USUAL: [Self; 3] = [Self::Leak, Self::Undo, Self::Reopen];
}

const LAWS: [(LawChoice, Law); 8] = [
    (LawChoice::Leak, Law::Leak),
    (LawChoice::Undo, Law::Undo),
    (LawChoice::Reopen, Law::Reopen),
    (LawChoice::Slowdown, Law::Slowdown),
    (LawChoice::UnnamedControl, Law::UnnamedControl),
    (LawChoice::KeyboardTrap, Law::KeyboardTrap),
    (LawChoice::ClippedText, Law::ClippedText),
    (LawChoice::Warning, Law::Warning),
];

/// What a trial has come to.
pub struct Proposal {
    /// All that it has performed.
    pub performed: Vec<Action>,
    /// The way from the same start to a check, and that check.
    pub script: Option<Vec<Action>>,
}

/// Remembers what has been tried, so that each command gets its turn.
pub struct Laws {
    /// Each chosen law, and how often it has been tried.
    chosen: Vec<(Law, f64)>,
    reads_canvases: bool,
    rng: Rng,
    /// How often each command has been tried for each law.
    tries: HashMap<u64, u32>,
}

impl Laws {
    /// Returns nothing if no law is chosen.
    pub fn new(choices: &[LawChoice], seed: u64) -> Option<Self> {
        let has = |choice| choices.contains(&choice) || choices.contains(&LawChoice::All);
        let chosen: Vec<_> = LAWS
            .into_iter()
            .filter(|(choice, _)| has(*choice))
            .map(|(_, law)| (law, 0.0))
            .collect();
        (!chosen.is_empty()).then(|| Self {
            chosen,
            reads_canvases: has(LawChoice::Canvas),
            rng: Rng::new(seed),
            tries: HashMap::new(),
        })
    }

    /// Tries one law from the state that a run is in.
    pub fn propose(&mut self, run: &mut dyn Run) -> Result<Proposal> {
        let mut trial = Trial::new(run, self.reads_canvases)?;
        let law = self.choose_law(&mut trial)?;
        if let Some((Law::Undo | Law::Reopen, _)) = law {
            trial.add_content(&mut self.rng)?;
        }
        let script = match law {
            None => None,
            Some((law, is_first)) => {
                let choose: Choose = &mut |offers| self.choose(law, offers);
                match law {
                    Law::Leak | Law::Slowdown => cycle::propose(&mut trial, law, choose)?,
                    Law::Undo => undo::propose(&mut trial, choose)?,
                    Law::Reopen => reopen::propose(&mut trial)?,
                    _ => window::propose(&mut trial, law, is_first, choose)?,
                }
            }
        };
        Ok(Proposal {
            performed: trial.performed,
            script,
        })
    }

    /// Mostly the law that is furthest from having tried everything once. Also tells whether this is its first trial.
    fn choose_law(&mut self, trial: &mut Trial) -> Result<Option<(Law, bool)>> {
        let commands: f64 = trial
            .offers()?
            .iter()
            .map(|one| f64::from(one.is_enabled))
            .sum();
        let (has_undo, has_save) = (
            trial.offer(undo::is_undo)?.is_some(),
            trial.offer(reopen::is_save)?.is_some(),
        );
        let weight = |(law, trials): &(Law, f64)| {
            let needed = match law {
                Law::Undo => commands / 2.0 * f64::from(has_undo),
                Law::Reopen => 4.0 * f64::from(has_save),
                _ => commands.max(1.0),
            };
            if needed > 0.0 {
                (1.0 + trials / needed).powi(-4)
            } else {
                0.0
            }
        };
        let weights: Vec<_> = self.chosen.iter().map(weight).collect();
        let has_any = trial.is_at_main_window() && weights.iter().any(|weight| *weight > 0.0);
        Ok(has_any.then(|| {
            let (law, trials) = &mut self.chosen[self.rng.weighted_index(&weights)];
            *trials += 1.0;
            (*law, *trials < 2.0)
        }))
    }

    /// Takes in that a law is broken for the command with a name, which then is hardly tried again.
    pub fn record_broken(&mut self, law: Law, name: &str) {
        self.tries.insert(digest((law, name)), 1000);
    }

    /// Mostly one of the enabled commands that have been tried least.
    fn choose(&mut self, law: Law, offers: &[Offer]) -> Option<Offer> {
        let offers: Vec<_> = offers
            .iter()
            .filter(|one| one.is_enabled && one.stays_in_document())
            .collect();
        let tries = |offer: &Offer| {
            self.tries
                .get(&digest((law, &offer.name[..])))
                .copied()
                .unwrap_or(0)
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
            promise / sharing * f64::from(tries(one) + 1).powi(-4)
        };
        let weights: Vec<_> = offers.iter().map(weight).collect();
        let offer = (!offers.is_empty()).then(|| offers[self.rng.weighted_index(&weights)])?;
        *self
            .tries
            .entry(digest((law, &offer.name[..])))
            .or_default() += 1;
        Some(offer.clone())
    }
}
