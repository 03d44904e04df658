//! Listing and picking the entries of menus and drop-down lists, in any toolkit.

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::adapter::{self, Adapter, Entry, Turn};
use super::library::Object;

/// The pages of a popover may lead to each other in a circle.
const DEEPEST: usize = 6;
/// A list of fonts or of languages has hundreds of entries, which all run the same code.
const MOST_LISTED: usize = 100;

/// Reports the entries below each of these handles, which must be live.
pub unsafe fn report(adapter: &dyn Adapter, handles: &[u8]) {
    for handle in handles.as_chunks().0 {
        adapter::report(&Record::of(Role::Menu));
        // SAFETY: the caller vouches for the handle.
        unsafe { report_below(adapter, usize::from_ne_bytes(*handle) as Object, 1) };
    }
}

unsafe fn report_below(adapter: &dyn Adapter, opener: Object, depth: u8) {
    let mut count = 0;
    let mut visit = |entry: Entry| {
        adapter::report(&Record {
            depth,
            state: State::default().with(State::DISABLED, !entry.is_enabled),
            names: [entry.label, b"", b"", b""],
            ..Record::of([Role::Item, Role::Menu][usize::from(entry.has_submenu)])
        });
        if entry.has_submenu && usize::from(depth) < DEEPEST {
            // SAFETY: the entry is live.
            unsafe { report_below(adapter, entry.object, depth + 1) };
        }
        count += 1;
        count < MOST_LISTED
    };
    // SAFETY: the opener is live.
    unsafe { adapter.visit_entries(opener, &mut visit) };
}

/// The first entry with a label. The result's own label is empty.
unsafe fn find(adapter: &dyn Adapter, opener: Object, label: &[u8]) -> Option<Entry<'static>> {
    let mut found = None;
    let mut visit = |entry: Entry| {
        if found.is_none() && entry.label.trim_ascii() == label {
            found = Some(Entry {
                label: b"",
                ..entry
            });
        }
        found.is_none()
    };
    // SAFETY: the opener is live.
    unsafe { adapter.visit_entries(opener, &mut visit) };
    found
}

/// Whether a path leads to a plain entry as the menus are now, and through none that needs real input.
unsafe fn is_direct<'a>(
    adapter: &dyn Adapter,
    root: Object,
    path: impl Iterator<Item = &'a [u8]>,
) -> bool {
    let mut opener = Some(root);
    for (depth, label) in path.enumerate() {
        // SAFETY: the root is live, and so are the entries that are found below it.
        let entry = unsafe {
            let open = opener.filter(|opener| depth < DEEPEST && adapter.can_open(*opener));
            open.and_then(|opener| find(adapter, opener, label))
        };
        let Some(entry) = entry else {
            return false;
        };
        opener = entry.has_submenu.then_some(entry.object);
    }
    opener.is_none()
}

/// Picks the entry at the end of a path of labels, each ended by a zero. Applications fill and
/// enable their menus as they open, so each entry is looked up only after that. If it is gone by
/// then, this declines after all, so that the action fails as it does with real input.
pub unsafe fn pick(adapter: &dyn Adapter, root: Object, path: &[u8], turn: Turn) -> bool {
    let labels = || path[..path.len().saturating_sub(1)].split(|byte| *byte == 0);
    // SAFETY: the root is live, and each entry is used before the application runs again. A toolkit
    // does not expect an open menu to be destroyed either.
    unsafe {
        if !is_direct(adapter, root, labels()) {
            return false;
        }
        let (mut menus, mut count) = ([root; DEEPEST + 1], 0);
        let (mut picked, mut is_gone) = (None, false);
        for label in labels() {
            adapter.set_open(menus[count], true);
            if turn.is_over() {
                return true;
            }
            let entry = find(adapter, menus[count], label);
            is_gone = entry.is_none();
            let entry = entry.filter(|entry| entry.is_enabled);
            count += 1;
            match entry {
                Some(entry) if entry.has_submenu => menus[count] = entry.object,
                _ => {
                    picked = entry.map(|_| label);
                    break;
                }
            }
        }
        for opener in menus[..count].iter().rev().take_while(|_| !turn.is_over()) {
            adapter.set_open(*opener, false);
        }
        let (opener, picked) = (menus[count - 1], picked.filter(|_| !turn.is_over()));
        if let Some(entry) = picked.and_then(|label| find(adapter, opener, label)) {
            adapter.activate(opener, entry.object);
        }
        !is_gone || turn.is_over()
    }
}
