//! Records the lines that QML's engine runs, by posing as its debugger.
//!
//! The engine tells a debugger of each statement of the files that it compiles from then on, and of the
//! end of each function in those that were compiled ahead of time. So the debugger is set as an engine is
//! made, for which the constructors are replaced.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use pixelfuzz_protocol::digest;
use pixelfuzz_protocol::lines::{INSTALLED_QML, QML, QML_LIBRARIES, file_key, line_key, qml_path};

use super::values::{Array, Utf8};
use crate::foreign::{Object, foreign_functions, handle};
use crate::{sources, supervisor};

foreign_functions! {
    in library();
    fn make_engine(engine: Object, parent: Object) as "_ZN10QQmlEngineC2EP7QObject";
    fn make_application(engine: Object, parent: Object) as "_ZN21QQmlApplicationEngineC2EP7QObject";
    fn load_url(engine: Object, url: Object) as "_ZN21QQmlApplicationEngine4loadERK4QUrl";
    fn load_path(engine: Object, path: Object) as "_ZN21QQmlApplicationEngine4loadERK7QString";
    fn set_debugger(machine: Object, debugger: *const Debugger) as "_ZN3QV415ExecutionEngine11setDebuggerEPNS_9Debugging8DebuggerE";
    fn line_of(frame: Object) -> c_int as "_ZNK3QV413CppStackFrame10lineNumberEv";
    fn source_of(url: *mut Array, frame: Object) as "_ZNK3QV413CppStackFrame6sourceEv";
}

/// A handle by which the engine's symbols are found.
pub fn library() -> Object {
    let mut loaded = QML_LIBRARIES.into_iter().map(handle);
    loaded.find(|one| !one.is_null()).unwrap_or(libc::RTLD_NEXT)
}

/// The `QV4::ExecutionEngine` of each engine that has been made.
pub fn machines() -> impl Iterator<Item = Object> {
    let all = DEBUGGERS.iter().map(|one| one.machine.load(Relaxed).cast());
    all.take_while(|machine: &Object| !machine.is_null())
}

type Method = unsafe extern "C" fn(&Debugger) -> bool;

/// A `QV4::Debugging::Debugger`, of which the engine uses nothing but the virtual methods.
#[repr(C)]
pub struct Debugger {
    methods: &'static [Method; 17],
    /// Its `QV4::ExecutionEngine`, which begins with the innermost frame.
    machine: AtomicPtr<Object>,
}

/// Twelve of `QObject`'s, and then `pauseAtNextOpportunity`, `maybeBreakAtInstruction`, `enteringFunction`,
/// `leavingFunction` and `aboutToThrow`.
static METHODS: [Method; 17] = {
    let mut all = [agree as Method; 17];
    (all[12], all[13], all[15]) = (wants_statements, on_statement, on_return);
    all
};
static IS_STOPPED: AtomicBool = AtomicBool::new(false);
static DEBUGGERS: [Debugger; 64] = [const {
    Debugger {
        methods: &METHODS,
        machine: AtomicPtr::new(null_mut()),
    }
}; 64];

extern "C" fn agree(_: &Debugger) -> bool {
    true
}

/// Recording takes longer than most statements, so it would draw the samples of a hang into small functions.
pub fn stop_recording() {
    IS_STOPPED.store(true, Relaxed);
}

extern "C" fn wants_statements(_: &Debugger) -> bool {
    !IS_STOPPED.load(Relaxed)
}

unsafe extern "C" fn on_statement(debugger: &Debugger) -> bool {
    // SAFETY: the engine is running a frame.
    unsafe { record(debugger, true) }
}

unsafe extern "C" fn on_return(debugger: &Debugger) -> bool {
    // SAFETY: the engine is running a frame.
    wants_statements(debugger) && unsafe { record(debugger, false) }
}

/// The engine must be running a frame.
unsafe fn record(debugger: &Debugger, is_statement: bool) -> bool {
    // SAFETY: the caller vouches for the frame.
    let (url, line) = unsafe {
        let frame = *debugger.machine.load(Relaxed);
        (
            Utf8::<512>::from(|url| source_of(url, frame)),
            line_of(frame),
        )
    };
    let (url, line) = (url.bytes(), line.unsigned_abs());
    let has = |part: &&str| url.windows(part.len()).any(|one| one == part.as_bytes());
    let Some(shared) = supervisor::shared().filter(|_| !INSTALLED_QML.iter().any(has)) else {
        return true;
    };
    let (hits, file) = (&shared.sources.qml_hits, file_key(qml_path(url)));
    match sources::line_table().filter(|table| table.has_file(file)) {
        Some(table) if is_statement => table.hit(line_key(file, line)),
        Some(_) => {}
        None => {
            // The folder of a checkout is no part of what a stored corpus knows.
            let name = url.rsplit(|byte| *byte == b'/').next().unwrap_or_default();
            let hit = &hits[(digest(name) as usize).wrapping_add(line as usize) % hits.len()];
            if hit.swap(1, Relaxed) == 0 && url.starts_with(b"file:") {
                sources::list(QML, &[qml_path(url)]);
            }
        }
    }
    true
}

/// Takes a `QJSEngine` that has just been made, whose machine follows the two words of a `QObject`.
unsafe fn attach(engine: Object) {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let sources = supervisor::shared().map(|shared| &shared.sources);
    let Some((sources, debugger)) = sources.zip(DEBUGGERS.get(COUNT.fetch_add(1, Relaxed))) else {
        return;
    };
    // SAFETY: the engine is live. It deletes its debugger through a method that does nothing.
    unsafe {
        let machine = *engine.cast::<Object>().add(2);
        debugger.machine.store(machine.cast(), Relaxed);
        if sources.records_qml.load(Relaxed) || sources.lists_files.load(Relaxed) {
            sources::join_line_table();
            set_debugger(machine, debugger);
        }
    }
}

/// Each constructor has two names, for a whole object and for a base.
macro_rules! constructors {
    ($($before:literal $after:literal: $make:ident $(, $load:ident($source:ident))?;)*) => {$(
        constructors!(@ concat!($before, "C1", $after), $make $(, $load($source))?);
        constructors!(@ concat!($before, "C2", $after), $make $(, $load($source))?);
    )*};
    (@ $name:expr, $make:ident $(, $load:ident($source:ident))?) => {
        const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn construct(engine: Object, $($source: Object,)? parent: Object) {
                // SAFETY: the caller's arguments go to the calls that Qt's own constructor makes.
                unsafe {
                    $make(engine, parent);
                    attach(engine);
                    $($load(engine, $source);)?
                }
            }
        };
    };
}

constructors! {
    "_ZN10QQmlEngine" "EP7QObject": make_engine;
    "_ZN21QQmlApplicationEngine" "EP7QObject": make_application;
    "_ZN21QQmlApplicationEngine" "ERK4QUrlP7QObject": make_application, load_url(url);
    "_ZN21QQmlApplicationEngine" "ERK7QStringP7QObject": make_application, load_path(path);
}
