//! The parts of the search that can be switched off, so that each can be shown to earn its place.

use clap::ValueEnum;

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
    /// Keeping off actions that have quit the application
    Quit,
    /// Keeping off actions that lead to bugs already found, and cutting known hangs short
    Known,
    /// Typing words from the program's strings and labels
    Strings,
    /// Typing what the program compares text with
    Operands,
    /// Preferring cheap entries that reach rare code or screens
    Rarity,
    /// Choosing mutations and moves by their yield
    Adaptation,
    /// Solving comparisons, and probing for text that is taken for code
    Solving,
}

/// Those that are on.
#[derive(Clone, Copy)]
pub struct Heuristics(u16);

impl Heuristics {
    pub const NONE: Self = Self(0);
    /// For strategies that know nothing of single actions.
    pub const WHOLE_CASES: Self = Self(1 << Heuristic::Rarity as u16);

    pub fn all_but(off: &[Heuristic]) -> Self {
        let mut all = Self(u16::MAX);
        for heuristic in off {
            all.remove(*heuristic);
        }
        all
    }

    pub fn has(self, heuristic: Heuristic) -> bool {
        self.0 & 1 << heuristic as u16 != 0
    }

    pub fn remove(&mut self, heuristic: Heuristic) {
        self.0 &= !(1 << heuristic as u16);
    }

    /// Whether the screen is read after each action.
    pub fn reads_screen(self) -> bool {
        self.has(Heuristic::Widgets) || self.has(Heuristic::Screens)
    }
}
