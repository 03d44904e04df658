//! Undo, Redo and the clipboard in an editor that has them in no menu, as is usual with a header bar.

use pixelfuzz_harness::Result;

use super::contents::Source;
use super::offer::Offer;
use super::trial::Trial;
use crate::walker::moves::key;

const UNDO: &str = "ctrl+z";
const REDOS: [&str; 2] = ["ctrl+shift+z", "ctrl+y"];
const EDITS: [(&str, &str); 3] = [("Cut", "ctrl+x"), ("Paste", "ctrl+v"), ("Delete", "Delete")];

/// Returns the keys as commands, if one takes the last edit back and another restores it. Both must be
/// seen to work, since the law draws conclusions from a Redo that does nothing.
pub fn find(trial: &mut Trial, source: &Source) -> Result<Vec<Offer>> {
    let edited = source.read(trial)?;
    trial.perform(&key(UNDO))?;
    let undone = source.read(trial)?;
    if !trial.is_at_main_window() || undone.is_like(&edited) {
        return Ok(Vec::new());
    }
    for redo in REDOS {
        trial.perform(&key(redo))?;
        if edited.is_like(&source.read(trial)?) {
            let all = [("Undo", UNDO), ("Redo", redo)].into_iter().chain(EDITS);
            let offer = |(name, chord)| Offer::of_gesture(name, key(chord));
            return Ok(all.map(offer).collect());
        }
    }
    Ok(Vec::new())
}
