//! The parts of the search that `--without` can disable, so that each one's effect can be measured.

use clap::ValueEnum;

/// One part of the search. The comments of the variants are their `--help` texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Heuristic {
    /// Aiming at widgets, and pressing the toolkit's shortcuts
    Widgets,
    /// Preferring the widgets that have been tried least, and that cost least
    Untried,
    /// Keeping test cases that reach a new screen
    Screens,
    /// Starting runs from the middle of a test case
    Checkpoints,
    /// Shortening queue entries
    Trimming,
    /// Avoiding actions that have quit the application
    Quit,
    /// Avoiding actions that lead to bugs already found, and cutting slow actions short
    Known,
    /// Typing words from the program's strings and labels
    Strings,
    /// Typing the operands of the program's string comparisons
    Operands,
    /// Preferring cheap entries that reach rare code or screens
    Rarity,
    /// Preferring the mutations and moves that find most for their cost
    Adaptation,
    /// Solving comparisons, and probing for injections
    Solving,
}

/// The set of heuristics that are enabled.
#[derive(Clone, Copy, Default)]
pub struct Heuristics(u16);

impl Heuristics {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// The set for strategies that treat a test case as a whole and ignore its single actions.
    pub const WHOLE_CASES: Self = Self(1 << Heuristic::Rarity as u16);

    /// The set of one heuristic.
    pub fn only(heuristic: Heuristic) -> Self {
        Self(1 << heuristic as u16)
    }

    /// Enables every heuristic that is not in `off`.
    pub fn all_but(off: &[Heuristic]) -> Self {
        let mut all = Self(u16::MAX);
        for heuristic in off {
            all.remove(*heuristic);
        }
        all
    }

    /// Whether a heuristic is enabled.
    pub fn has(self, heuristic: Heuristic) -> bool {
        self.0 & 1 << heuristic as u16 != 0
    }

    /// Disables a heuristic.
    pub fn remove(&mut self, heuristic: Heuristic) {
        self.0 &= !(1 << heuristic as u16);
    }

    /// Whether the screen is read after each action.
    pub fn reads_screen(self) -> bool {
        self.has(Heuristic::Widgets) || self.has(Heuristic::Screens)
    }
}
