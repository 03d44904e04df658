//! Looks for states in which an application breaks a law that needs no set-up.
//!
//! A law tries something on a live run, and proposes the lines of a script that would
//! show the law broken, from its `check` line on. Those lines state all that the law assumes, so that no
//! shorter way to them can make a false finding. Running them is the caller's part.

mod contents;
mod cycle;
mod draft;
mod editor;
mod edits;
mod keys;
mod offer;
mod reopen;
mod shown_document;
mod trial;
mod tries;
mod undo;
mod window;

use pixelfuzz_harness::case::{Action, Law};
use pixelfuzz_harness::{Result, Run};

use self::editor::Editor;
use self::offer::{Choose, is_save};
use self::trial::{Trial, Verdict};
use self::tries::Tries;
use crate::rng::Rng;

/// The parts of the checking that a user can choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LawChoice {
    /// Repeating a cycle takes no more and more memory or descriptors
    Leak,
    /// Undo and Redo give the content from before and after an edit
    Undo,
    /// Saving, restarting and opening give the same content
    Reopen,
    /// Those two laws also apply to a canvas that is saved as neither PNG nor plain text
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
    /// Each law that has applied, once for each time.
    pub checked: Vec<Law>,
}

/// Remembers what has been tried, so that each law gets its turn.
pub struct Laws {
    /// Each chosen law, and how often it has been tried.
    chosen: Vec<(Law, f64)>,
    editor: Editor,
    tries: Tries,
    rng: Rng,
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
            editor: Editor::new(has(LawChoice::Canvas)),
            tries: Tries::default(),
            rng: Rng::new(seed),
        })
    }

    /// Tries one law from the state that a run is in.
    pub fn propose(&mut self, run: &mut dyn Run) -> Result<Proposal> {
        let mut trial = Trial::new(run)?;
        let (mut script, mut checked) = (None, Vec::new());
        if let Some((law, is_first)) = self.choose_law(&mut trial)? {
            let (tries, rng) = (&mut self.tries, &mut self.rng);
            let choose: Choose = &mut |offers| tries.choose(law, offers, rng);
            let proposed = |script: Option<_>| Vec::from_iter(script.map(Verdict::Suspect));
            let verdicts = match law {
                Law::Leak | Law::Slowdown => proposed(cycle::propose(&mut trial, law, choose)?),
                Law::Undo => self.editor.try_edits(&mut trial, tries, rng)?,
                Law::Reopen => vec![self.editor.try_reopening(&mut trial, rng)?],
                _ => proposed(window::propose(&mut trial, law, is_first, choose)?),
            };
            for verdict in verdicts {
                checked.extend((!matches!(verdict, Verdict::Unfit)).then_some(law));
                if let Verdict::Suspect(lines) = verdict {
                    script = Some(lines);
                }
            }
        }
        Ok(Proposal {
            performed: trial.performed,
            script,
            checked,
        })
    }

    /// Mostly the law that is furthest from having tried everything once. Also tells whether this is its first trial.
    fn choose_law(&mut self, trial: &mut Trial) -> Result<Option<(Law, bool)>> {
        let commands: f64 = trial
            .offers()?
            .iter()
            .map(|one| f64::from(one.is_enabled))
            .sum();
        let has_content = self.editor.applies(trial);
        let has_undo = has_content && self.editor.may_have_undo(trial)?;
        let has_save = has_content && trial.offer(is_save)?.is_some();
        let weight = |(law, trials): &(Law, f64)| {
            let needed = match law {
                Law::Undo => commands / 3.0 * f64::from(has_undo),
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
        self.tries.record_broken(law, name);
    }
}
