//! The files that `pick-file` gives to an application, and those that the application saves.

use std::path::Path;
use std::time::Duration;

use super::execution::Execution;
use crate::case::Document;
use crate::sandbox::home_files;
use crate::sandbox::paths::{HOME, outside_path, own_path};
use crate::screen::Chooser;

/// A larger document would make its test cases slow to run and hard to read.
const LARGEST_SAVED: usize = 64 << 10;

/// Writes the file if it has contents. Returns the path to type, or why there is none.
pub fn prepare(
    execution: &mut Execution,
    chooser: Chooser,
    path: &str,
    contents: Option<&[u8]>,
) -> Result<String, String> {
    if let Some(bytes) = contents {
        home_files::write(path, bytes).map_err(|error| format!("it cannot be written: {error}"))?;
    }
    if path.starts_with(['/', '~']) {
        return Ok(path.into());
    }
    let is_in = |folder: &Path| outside_path(&folder.join(path)).exists();
    let directory = Path::new(&execution.context.settings.directory);
    if chooser == Chooser::Save {
        execution.progress.saved_names.push(path.into());
    } else if !is_in(&own_path(HOME)) && is_in(directory) {
        return Ok(directory.join(path).to_string_lossy().into());
    }
    Ok(format!("~/{path}"))
}

/// GTK's chooser takes a moment to act on Return. So if one has just been confirmed, this waits until a
/// window has come or gone since there had been so many `changes`.
pub fn await_chooser(execution: &mut Execution, changes: usize) -> crate::Result<()> {
    const PAUSE: Duration = Duration::from_millis(100);
    const MOST_PAUSES: usize = 10;
    if !std::mem::take(&mut execution.progress.confirms_chooser) {
        return Ok(());
    }
    execution.attempt(|clock, desktop| {
        for _ in 0..MOST_PAUSES {
            let has_changed = desktop.windows().changes != changes;
            clock.advance(PAUSE, Some(desktop))?;
            if has_changed {
                break;
            }
        }
        Ok(())
    })
}

/// The files in the home that have one of these names, to which an application may add an ending.
pub fn saved_names(names: &[String]) -> Vec<String> {
    if names.is_empty() {
        return Vec::new();
    }
    let is_saved = |name: &String| {
        let mut rests = names.iter().filter_map(|start| name.strip_prefix(start));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    home_files::names().into_iter().filter(is_saved).collect()
}

/// The small ones among them.
pub fn saved(names: &[String]) -> Vec<Document> {
    let read = |name: String| {
        let bytes = home_files::read(&name, LARGEST_SAVED).ok()?;
        (!bytes.is_empty()).then_some(Document { name, bytes })
    };
    saved_names(names).into_iter().filter_map(read).collect()
}
