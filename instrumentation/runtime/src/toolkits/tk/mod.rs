//! Tk 8.6, whether Tkinter or Tcl drives it. `adapter.tcl` does the work, and `tcl` calls it.
//!
//! A widget is known by its `Tk_Window`, and a menu by the one that shows its entries. Keys are left
//! to real input, which costs little in Tk.

mod tcl;

use core::ffi::CStr;

use pixelfuzz_protocol::widgets::{Record, Role, State};

use super::adapter::{self, Adapter, Entry, Turn, report_shortcut};
use super::library::Object;
use tcl::{Interpreter, Value};

pub struct Tk;

/// Reports one record of the script's, for a widget in an X window.
unsafe fn report(interpreter: Interpreter, window: usize, record: Value) -> Option<()> {
    // SAFETY: the values are part of a result that is being read.
    unsafe {
        let &[role, flags, depth, area, path, name, alias, text] = record.members().as_array()?;
        let mut roles = Role::ALL.into_iter();
        let (role, _) = roles.find(|(_, word)| word.as_bytes() == role.text())?;
        let has = |word: &str| {
            flags
                .members()
                .iter()
                .any(|one| one.text() == word.as_bytes())
        };
        let all = State::ALL.into_iter();
        adapter::report(&Record {
            window: window as u32,
            handle: interpreter.window(path) as usize,
            role,
            state: all.fold(State::default(), |state, (flag, word)| {
                state.with(flag, has(word))
            }),
            depth: depth.number() as u8,
            area: area.members().as_array()?.map(|one| one.number() as i16),
            names: [name.text(), b"", b"", b""],
            alias: alias.text(),
            text: text.text(),
        });
    }
    Some(())
}

/// Calls a procedure that runs the application's handlers. One that has failed has been performed too.
unsafe fn operate(procedure: &CStr, widget: Object, index: Option<i64>) -> bool {
    // SAFETY: the widget is live.
    unsafe {
        let has_declined = |result: Value| result.text() == b"0";
        Interpreter::of(widget).call(procedure, (Some(widget), index), true, has_declined)
            != Some(true)
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "each method passes its contract on")]
impl Adapter for Tk {
    unsafe fn report_widgets(&self, with_rows: bool) {
        Interpreter::for_each(|one| {
            let arguments = (None, Some(with_rows.into()));
            one.call(c"::pixelfuzz::widgets", arguments, false, |windows| {
                for &[path, records] in windows.members().as_chunks().0 {
                    let window = one.x_window(path);
                    for record in records.members() {
                        report(one, window, *record);
                    }
                }
            });
        });
    }

    unsafe fn report_shortcuts(&self) {
        Interpreter::for_each(|one| {
            one.call(c"::pixelfuzz::shortcuts", (None, None), false, |all| {
                for [name, key] in all.members().as_chunks().0 {
                    report_shortcut(name.text(), key.text());
                }
            });
        });
    }

    unsafe fn visit_entries(&self, opener: Object, visit: &mut dyn FnMut(Entry) -> bool) {
        let interpreter = Interpreter::of(opener);
        let visit_one = |&[index, label, is_enabled, submenu]: &[Value; 4]| {
            let submenu = Some(interpreter.window(submenu)).filter(|one| !one.is_null());
            visit(Entry {
                object: submenu.unwrap_or(index.number() as usize as Object),
                label: label.text(),
                is_enabled: is_enabled.number() != 0,
                has_submenu: submenu.is_some(),
            })
        };
        interpreter.call(
            c"::pixelfuzz::entries",
            (Some(opener), None),
            false,
            |all| {
                let entries = all.members().iter();
                entries
                    .filter_map(|one| one.members().as_array())
                    .all(visit_one)
            },
        );
    }

    unsafe fn post(&self, function: fn()) -> bool {
        tcl::post(function);
        true
    }

    unsafe fn click(&self, button: Object, _: Turn) -> bool {
        operate(c"::pixelfuzz::click", button, None)
    }

    unsafe fn can_open(&self, _: Object) -> bool {
        true
    }

    unsafe fn set_open(&self, opener: Object, is_open: bool) {
        if is_open {
            operate(c"::pixelfuzz::expand", opener, None);
        }
    }

    unsafe fn activate(&self, opener: Object, entry: Object) {
        operate(c"::pixelfuzz::activate", opener, Some(entry as i64));
    }
}
