//! Records the lines that a Python program runs.
//!
//! An audit hook, which may be added before the interpreter is initialised, tells when the program is
//! about to start. From Python 3.12 on, `sys.monitoring` then reports each line, and is told to be silent
//! about those of other code. Versions from 3.9 have the C tracing hook, which is set for each thread.
//! No Python code of ours runs after the start, so tracebacks are as they would be.
//!
//! Everything here but [`prepare`] is called by the interpreter, on a thread that holds its lock.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicIsize, AtomicPtr, AtomicU64};

use pixelfuzz_protocol::lines::{LOADED, MODULE, SCRIPT, file_key, line_key};
use pixelfuzz_protocol::{PATH_BYTES, Shared};

use crate::foreign::{Object, bytes, foreign_functions, symbol_in};
use crate::sources::{join_line_table, line_table, list};
use crate::system;

type AuditHook = unsafe extern "C" fn(*const c_char, Object, Object) -> c_int;
type Tracer = unsafe extern "C" fn(Object, Object, c_int, Object) -> c_int;

/// A `PyMethodDef`.
#[repr(C)]
pub struct Method {
    name: &'static u8,
    function: unsafe extern "C" fn(Object, *const [Object; 2], isize) -> Object,
    flags: c_int,
    help: usize,
}

foreign_functions! {
    in libc::RTLD_DEFAULT;
    fn add_audit_hook(hook: AuditHook, data: Object) -> c_int as "PySys_AddAuditHook";
    fn of_sys(name: *const c_char) -> Object as "PySys_GetObject";
    fn attribute(object: Object, name: *const c_char) -> Object as "PyObject_GetAttrString";
    fn tuple_item(tuple: Object, index: isize) -> Object as "PyTuple_GetItem";
    fn as_utf8(text: Object) -> *const c_char as "PyUnicode_AsUTF8";
    fn as_number(number: Object) -> c_long as "PyLong_AsLong";
    fn retain(object: Object) as "Py_IncRef";
    fn release(object: Object) as "Py_DecRef";
    fn clear_error() as "PyErr_Clear";

    fn new_function(method: *const Method, owner: Object, module: Object) -> Object as "PyCFunction_NewEx";
    fn new_dictionary() -> Object as "PyDict_New";
    fn set_item(dictionary: Object, key: *const c_char, value: Object) -> c_int as "PyDict_SetItemString";
    fn run(source: *const c_char, start: c_int, globals: Object, locals: Object, flags: Object) -> Object as "PyRun_StringFlags";

    fn set_tracer(thread: Object, tracer: Tracer, data: Object) -> c_int as "_PyEval_SetTrace";
    fn number_of(thread: Object) -> u64 as "PyThreadState_GetID";
    fn this_interpreter() -> Object as "PyInterpreterState_Get";
    fn first_thread(interpreter: Object) -> Object as "PyInterpreterState_ThreadHead";
    fn next_thread(thread: Object) -> Object as "PyThreadState_Next";
    fn code_of(frame: Object) -> Object as "PyFrame_GetCode";
    fn line_of(frame: Object) -> c_int as "PyFrame_GetLineNumber";

    fn new_slot(free: Object) -> isize as "PyUnstable_Eval_RequestCodeExtraIndex";
    fn read_slot(code: Object, slot: isize, value: *mut u64) -> c_int as "PyUnstable_Code_GetExtra";
    fn write_slot(code: Object, slot: isize, value: u64) -> c_int as "PyUnstable_Code_SetExtra";
    fn new_slot_3_11(free: Object) -> isize as "_PyEval_RequestCodeExtraIndex";
    fn read_slot_3_11(code: Object, slot: isize, value: *mut u64) -> c_int as "_PyCode_GetExtra";
    fn write_slot_3_11(code: Object, slot: isize, value: u64) -> c_int as "_PyCode_SetExtra";
}

/// The first tools' numbers are reserved for debuggers, coverage.py and profilers.
const START_MONITORING: &CStr = c"
monitoring.use_tool_id(4, 'pixelfuzz')
monitoring.register_callback(4, monitoring.events.LINE, on_line)
monitoring.set_events(4, monitoring.events.LINE)
";
const FILE_INPUT: c_int = 257;
const FAST_CALL: c_int = 0x80;
const TRACE_LINE: c_int = 2;
/// In place of a file's key, for code that is not covered.
const UNCOVERED: u64 = 1;

/// The place in each code object that remembers the key of its file, or -1 before the start.
static SLOT: AtomicIsize = AtomicIsize::new(-1);
/// `sys.monitoring.DISABLE`, where that exists.
static DISABLE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
/// The number of the newest thread that has the tracing hook.
static NEWEST_TRACED: AtomicU64 = AtomicU64::new(0);

/// Runs before `main`, in a program that has Python in it.
pub fn prepare(shared: &Shared) {
    static ADDRESS: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    let sources = &shared.sources;
    let is_wanted = sources.lists_files.load(SeqCst) || sources.has_table.load(SeqCst);
    // This function came with Python 3.9.
    if is_wanted && !symbol_in(null_mut, "PyFrame_GetCode\0", &ADDRESS).is_null() {
        // SAFETY: Python allows this call before it is initialised.
        unsafe { add_audit_hook(on_audit, null_mut()) };
    }
}

/// The contents of a live `str`, or nothing for anything else.
unsafe fn text_of<'a>(object: Object) -> &'a CStr {
    // SAFETY: the text ends in a zero, and lives as long as its object.
    unsafe {
        let text = (!object.is_null()).then(|| as_utf8(object));
        text.filter(|text| !text.is_null()).map_or_else(
            || {
                clear_error();
                c""
            },
            |text| CStr::from_ptr(text),
        )
    }
}

unsafe extern "C" fn on_audit(event: *const c_char, arguments: Object, _: Object) -> c_int {
    // SAFETY: the interpreter passes the name of the event, and a tuple.
    unsafe {
        let first = || text_of(tuple_item(arguments, 0));
        match bytes(event) {
            b"cpython.run_file" => list(SCRIPT, &[system::resolve(first(), &mut [0; PATH_BYTES])]),
            b"cpython.run_module" => list(MODULE, &[first().to_bytes()]),
            b"cpython.run_command" => {}
            _ => return 0,
        }
        if SLOT.load(Relaxed) < 0 {
            start();
        }
    }
    0
}

unsafe fn start() {
    static ON_LINE: Method = Method {
        name: &b"on_line\0"[0],
        function: on_line,
        flags: FAST_CALL,
        help: 0,
    };
    join_line_table();
    // SAFETY: the interpreter is initialised. The objects that are made here live as long as it does.
    unsafe {
        let monitoring = of_sys(c"monitoring".as_ptr());
        if monitoring.is_null() {
            SLOT.store(new_slot_3_11(null_mut()), Relaxed);
            trace_new_threads();
        } else {
            SLOT.store(new_slot(null_mut()), Relaxed);
            DISABLE.store(attribute(monitoring, c"DISABLE".as_ptr()), Relaxed);
            let names = new_dictionary();
            let function = new_function(&raw const ON_LINE, null_mut(), null_mut());
            set_item(names, c"monitoring".as_ptr(), monitoring);
            set_item(names, c"on_line".as_ptr(), function);
            let source = START_MONITORING.as_ptr();
            run(source, FILE_INPUT, names, names, null_mut());
        }
        clear_error();
    }
}

/// The key of the file that a live code object is from, or [`UNCOVERED`].
#[cold]
unsafe fn look_up(code: Object) -> u64 {
    // The functions of a module mostly come in a row, and resolving a path takes three system calls.
    static LAST: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];
    // SAFETY: both attributes are texts, and are released after their last use.
    unsafe {
        let [file, name] = [c"co_filename", c"co_name"].map(|key| attribute(code, key.as_ptr()));
        let (path, is_module) = (text_of(file), text_of(name) == c"<module>");
        let written = file_key(path.to_bytes());
        if LAST[0].swap(written, Relaxed) != written || is_module {
            let mut buffer = [0; PATH_BYTES];
            let real = system::resolve(path, &mut buffer);
            if is_module && !real.is_empty() {
                list(LOADED, &[real]);
            }
            let is_covered = |key: &u64| line_table().is_some_and(|table| table.has_file(*key));
            let key = Some(file_key(real)).filter(is_covered);
            LAST[1].store(key.unwrap_or(UNCOVERED), Relaxed);
        }
        release(file);
        release(name);
    }
    LAST[1].load(Relaxed)
}

/// Records a line of a live code object. Returns whether its file is covered.
unsafe fn record(code: Object, line: impl FnOnce() -> c_long) -> bool {
    let (read, write): (unsafe fn(_, _, _) -> _, unsafe fn(_, _, _) -> _) =
        if DISABLE.load(Relaxed).is_null() {
            (read_slot_3_11, write_slot_3_11)
        } else {
            (read_slot, write_slot)
        };
    let (slot, mut file) = (SLOT.load(Relaxed), 0);
    // SAFETY: the slot is ours, and holds a number that nobody frees.
    unsafe {
        read(code, slot, &raw mut file);
        if file == 0 {
            file = look_up(code);
            write(code, slot, file);
        }
    }
    let table = line_table().filter(|_| file != UNCOVERED);
    table.inspect(|table| table.hit(line_key(file, line() as u32)));
    table.is_some()
}

unsafe extern "C" fn on_line(_: Object, arguments: *const [Object; 2], _: isize) -> Object {
    static NONE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    // SAFETY: the interpreter passes a code object and the number of a line, and owns the result.
    unsafe {
        let [code, line] = *arguments;
        let result = if record(code, || as_number(line)) {
            symbol_in(null_mut, "_Py_NoneStruct\0", &NONE)
        } else {
            DISABLE.load(Relaxed)
        };
        retain(result);
        result
    }
}

/// A thread exists by the time that the one which has started it runs its next line.
unsafe fn trace_new_threads() {
    // SAFETY: no thread ends while we hold the interpreter's lock. Its list has the newest first.
    unsafe {
        let mut thread = first_thread(this_interpreter());
        let known = NEWEST_TRACED.load(Relaxed);
        while !thread.is_null() && number_of(thread) > known {
            NEWEST_TRACED.fetch_max(number_of(thread), Relaxed);
            set_tracer(thread, on_trace, null_mut());
            thread = next_thread(thread);
        }
    }
}

unsafe extern "C" fn on_trace(_: Object, frame: Object, event: c_int, _: Object) -> c_int {
    // SAFETY: the interpreter passes a live frame.
    unsafe {
        if event == TRACE_LINE {
            trace_new_threads();
            let code = code_of(frame);
            record(code, || line_of(frame).into());
            release(code);
        }
    }
    0
}
