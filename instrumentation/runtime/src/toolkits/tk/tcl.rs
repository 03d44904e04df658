//! Calling the procedures of `adapter.tcl`, and getting into Tcl's event loop.
//!
//! Each function here must be called on the thread of the interpreters, with live objects.

use core::ffi::{CStr, c_char, c_int, c_ulong};
use core::ptr::null_mut;

use crate::foreign::foreign_functions;
use crate::toolkits::library::{Object, bytes, handle, toolkit_functions};

/// A `Tcl_Event`, and what it is to call.
#[repr(C)]
pub struct Event {
    handler: unsafe extern "C" fn(*mut Self, c_int) -> c_int,
    next: Object,
    function: fn(),
}

/// The start of `Tk_FakeWin`, by which Tk's headers lay a window open.
#[repr(C)]
pub struct Window {
    before: [usize; 5],
    id: c_ulong,
    relatives: [usize; 5],
    path: *const c_char,
}

// Tk reaches Tcl through a table, and is not linked against it.
foreign_functions! {
    in handle(c"libtcl8.6.so");
    fn allocate(bytes: usize) -> *mut Event as "Tcl_Alloc";
    fn queue(event: *mut Event, position: c_int) as "Tcl_QueueEvent";
    fn this_thread() -> Object as "Tcl_GetCurrentThread";
    fn alert(thread: Object) as "Tcl_ThreadAlert";

    fn preserve(interpreter: Object) as "Tcl_Preserve";
    fn release(interpreter: Object) as "Tcl_Release";
    fn save_state(interpreter: Object, status: c_int) -> Object as "Tcl_SaveInterpState";
    fn restore_state(interpreter: Object, state: Object) -> c_int as "Tcl_RestoreInterpState";
    fn find_namespace(interpreter: Object, name: *const c_char, within: Object, flags: c_int) -> Object as "Tcl_FindNamespace";
    fn evaluate_text(interpreter: Object, script: *const u8, length: c_int, flags: c_int) -> c_int as "Tcl_EvalEx";
    fn evaluate(interpreter: Object, command: Object, flags: c_int) -> c_int as "Tcl_EvalObjEx";
    fn report_error(interpreter: Object, status: c_int) as "Tcl_BackgroundException";
    fn result_of(interpreter: Object) -> Object as "Tcl_GetObjResult";

    fn new_text(text: *const u8, length: c_int) -> Object as "Tcl_NewStringObj";
    fn new_number(number: i64) -> Object as "Tcl_NewWideIntObj";
    fn new_list(length: c_int, members: *const Object) -> Object as "Tcl_NewListObj";
    fn hold(value: Object, file: *const c_char, line: c_int) as "Tcl_DbIncrRefCount";
    fn let_go(value: Object, file: *const c_char, line: c_int) as "Tcl_DbDecrRefCount";
    fn text_of(value: Object) -> *const c_char as "Tcl_GetString";
    fn number_of(interpreter: Object, value: Object, number: *mut c_int) -> c_int as "Tcl_GetIntFromObj";
    fn members_of(interpreter: Object, list: Object, length: *mut c_int, members: *mut *const Value) -> c_int as "Tcl_ListObjGetElements";
}

toolkit_functions! {
    fn displays() -> *const Object as "TkGetDisplayList";
    fn window_with_id(display: Object, id: c_ulong) -> *const Window as "Tk_IdToWindow";
    fn window_with_path(interpreter: Object, path: *const c_char, relative: *const Window) -> *const Window as "Tk_NameToWindow";
    fn main_window(interpreter: Object) -> *const Window as "Tk_MainWindow";
    fn wrapper_of(window: *const Window) -> *const Window as "TkpGetWrapperWindow";
    fn interpreter_of(window: *const Window) -> Object as "Tk_Interp";
    fn root_of(display: Object) -> c_ulong as "XDefaultRootWindow";
    fn query_tree(display: Object, id: c_ulong, root: *mut c_ulong, parent: *mut c_ulong, children: *mut *mut c_ulong, count: *mut u32) -> c_int as "XQueryTree";
    fn free_children(children: *mut c_ulong) as "XFree";
}

const ADAPTER: &str = include_str!("adapter.tcl");
const GLOBAL: c_int = 0x2_0000;
/// Each call of Tkinter's `Tk()` makes an interpreter.
const MOST_INTERPRETERS: usize = 8;

/// Has the event loop call a function, and wakes it.
pub unsafe fn post(function: fn()) {
    unsafe extern "C" fn handler(event: *mut Event, _: c_int) -> c_int {
        // SAFETY: Tcl passes the event that was queued, and frees it when it has been handled.
        unsafe { ((*event).function)() };
        1
    }
    // SAFETY: the memory has the size of an event. It is null only if Tcl is not to be found.
    unsafe {
        let event = allocate(size_of::<Event>());
        if event.is_null() {
            return;
        }
        event.write(Event {
            handler,
            next: null_mut(),
            function,
        });
        queue(event, 0);
        alert(this_thread());
    }
}

/// A `Tcl_Obj` that is part of a result.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value(Object);

impl Value {
    pub unsafe fn text<'a>(self) -> &'a [u8] {
        // SAFETY: the value is live.
        unsafe { bytes(text_of(self.0)) }
    }

    pub unsafe fn number(self) -> c_int {
        let mut number = 0;
        // SAFETY: the value is live.
        unsafe { number_of(null_mut(), self.0, &raw mut number) };
        number
    }

    pub unsafe fn members<'a>(self) -> &'a [Self] {
        let (mut length, mut start) = (0, core::ptr::null());
        // SAFETY: the value is live, and owns that many members.
        unsafe {
            members_of(null_mut(), self.0, &raw mut length, &raw mut start);
            if length > 0 {
                core::slice::from_raw_parts(start, length as usize)
            } else {
                &[]
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Interpreter(Object);

impl Interpreter {
    /// Visits those that have a window.
    pub unsafe fn for_each(visit: impl FnMut(Self)) {
        let (mut all, mut found) = ([Self(null_mut()); MOST_INTERPRETERS], 0);
        let ([mut root, mut parent], mut children, mut count) = ([0; 2], null_mut(), 0);
        // SAFETY: Tk's record of a display begins with Xlib's, which returns that many children.
        unsafe {
            let Some(&display) = displays().as_ref() else {
                return;
            };
            query_tree(
                display,
                root_of(display),
                &raw mut root,
                &raw mut parent,
                &raw mut children,
                &raw mut count,
            );
            for index in 0..count as usize {
                let one = Self(interpreter_of(window_with_id(
                    display,
                    *children.add(index),
                )));
                if !all.contains(&one) && found < MOST_INTERPRETERS - 1 {
                    all[found] = one;
                    found += 1;
                }
            }
            free_children(children);
        }
        all.into_iter().take(found).for_each(visit);
    }

    /// The window with a path, or null.
    pub unsafe fn window(self, path: Value) -> Object {
        // SAFETY: the value is live, and so is the main window if there is one.
        unsafe {
            let main = main_window(self.0);
            if main.is_null() || path.text().is_empty() {
                return null_mut();
            }
            window_with_path(self.0, text_of(path.0), main)
                .cast_mut()
                .cast()
        }
    }

    /// The X window that holds a top-level window and its menu bar.
    pub unsafe fn x_window(self, path: Value) -> usize {
        // SAFETY: both windows are null or live.
        unsafe { wrapper_of(self.window(path).cast()).as_ref() }.map_or(0, |one| one.id as usize)
    }

    /// Calls a procedure with a widget, a number, or both. It is left to the application to show an
    /// error of its own, if `runs_application`. Returns nothing after an error.
    pub unsafe fn call<T>(
        self,
        procedure: &CStr,
        (widget, number): (Option<Object>, Option<i64>),
        runs_application: bool,
        read: impl FnOnce(Value) -> T,
    ) -> Option<T> {
        // SAFETY: the interpreter is kept until the end, and the result for as long as it is read.
        unsafe {
            preserve(self.0);
            let state = save_state(self.0, 0);
            if find_namespace(self.0, c"::pixelfuzz".as_ptr(), null_mut(), 0).is_null() {
                evaluate_text(self.0, ADAPTER.as_ptr(), ADAPTER.len() as c_int, GLOBAL);
            }
            let path = widget.map(|widget| new_text((*widget.cast::<Window>()).path.cast(), -1));
            let others = path
                .into_iter()
                .chain(number.map(|number| new_number(number)));
            let mut words = [new_text(procedure.as_ptr().cast(), -1); 3];
            let count = (words[1..].iter_mut().zip(others))
                .map(|(word, other)| *word = other)
                .count();
            let status = evaluate(self.0, new_list(count as c_int + 1, words.as_ptr()), GLOBAL);
            let result = result_of(self.0);
            hold(result, c"".as_ptr(), 0);
            if runs_application && status != 0 {
                report_error(self.0, status);
            }
            let answer = (status == 0).then(|| read(Value(result)));
            let_go(result, c"".as_ptr(), 0);
            restore_state(self.0, state);
            release(self.0);
            answer
        }
    }

    pub unsafe fn of(widget: Object) -> Self {
        // SAFETY: the widget is live.
        Self(unsafe { interpreter_of(widget.cast()) })
    }
}
