//! Symbolising stacks, and telling the calls that only report a bug from those that may have caused it.

use std::collections::HashMap;

use pixelfuzz_harness::{Frame, Source, Stack, Symbols};
use pixelfuzz_store::stack_frame::{StackFrame, file_name};

/// Prefixes of the libraries that report a bug or suffer from it, but seldom cause one.
const SYSTEM_LIBRARIES: [&str; 13] = [
    "libc.so",
    "libc-2.",
    "libpthread",
    "ld-linux",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libasan",
    "libubsan",
    "libpixelfuzz",
    "libart.so",
    "libbase.so",
    "liblog.so",
];

/// Prefixes of the functions in other libraries that do the same.
const REPORTERS: [&str; 21] = [
    "__asan",
    "__ubsan",
    "__sanitizer",
    "__interceptor_",
    "___interceptor_",
    "__clang_call_terminate",
    "std::",
    "core::panicking::",
    "g_abort",
    "g_assertion_message",
    "g_log_",
    "_g_log_",
    "g_logv",
    "QMessageLogger::",
    "qt_assert",
    "qt_message",
    "qAbort",
    "qTerminate",
    "qBadAlloc",
    "operator new",
    "operator delete",
];

/// Whole names, without `__libc_`, `g_` or a closing `0` or `_n`.
const ALLOCATORS: [&str; 9] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "cfree",
    "_int_malloc",
    "_int_free",
    "slice_alloc",
    "slice_free1",
];

/// The functions in which toolkits wait for events, by how their names begin. Their callers are
/// only waiting too, and have no part in what an event leads to.
const EVENT_LOOPS: [&str; 15] = [
    "g_main_context_dispatch",
    "g_main_context_iteration",
    "g_main_loop_run",
    "gtk_main_iteration",
    "QEventLoop::",
    "QEventDispatcher",
    "QCoreApplication::exec",
    "QCoreApplication::processEvents",
    "XtAppMainLoop",
    "XtAppProcessEvent",
    "XtDispatchEvent",
    "Tcl_DoOneEvent",
    "Fl::wait",
    "Fl::run",
    "FX::FXApp::run",
];

const QML_ENGINES: [&str; 2] = ["libQt5Qml.", "libQt6Qml."];

/// String literals are read for this many calls below the skipped frames.
const CALLS_WITH_LITERALS: usize = 8;

/// One call in a stack, with what triage needs to know beyond its [`StackFrame`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// A path, or empty.
    pub module: String,
    pub offset: u64,
    /// Where the function begins.
    pub start: u64,
    /// Whether it has been inlined into the next call.
    pub is_inlined: bool,
    /// Whether it is of Python or QML. Its module is then its file.
    pub is_script: bool,
    /// The string literals that it passes to the call before, as far as they were looked for.
    pub literals: Vec<String>,
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// The calls of a stack up to the innermost event loop.
pub fn within_event(stack: &[Call]) -> impl Iterator<Item = &Call> {
    let is_loop = |name| name == "gtk_main" || starts_with_any(name, &EVENT_LOOPS);
    stack.iter().take_while(move |call| !is_loop(call.name()))
}

/// Looks up the names of frames, each once.
#[derive(Default)]
pub struct Symbolizer {
    symbols: Symbols,
    calls: HashMap<Frame, Vec<Call>>,
    literals: HashMap<Frame, Vec<String>>,
}

impl Symbolizer {
    /// Sets what would otherwise be read from the program's files.
    #[cfg(test)]
    pub fn preload(&mut self, frame: &Frame, sources: Vec<Source>, literals: Vec<String>) {
        self.calls
            .insert(frame.clone(), Call::all_at(frame, sources));
        self.literals.insert(frame.clone(), literals);
    }

    /// The calls that were inlined at a frame, and then its own.
    pub fn calls_at(&mut self, frame: &Frame) -> &[Call] {
        let entry = self.calls.entry(frame.clone());
        entry.or_insert_with(|| Call::all_at(frame, self.symbols.sources(frame)))
    }

    /// The calls of Python or QML come just before the interpreter's, which run them.
    pub fn calls_of(&mut self, stack: &Stack) -> Vec<Call> {
        let mut calls = Vec::new();
        // The runtime's own frames are on top of a sample that no signal has caused.
        let frames = stack.frames.iter();
        for frame in frames.skip_while(|frame| file_name(&frame.module).starts_with("libpixelfuzz"))
        {
            calls.extend_from_slice(self.calls_at(frame));
        }
        let skipped = count_skipped_frames(&calls);
        for call in calls[skipped..].iter_mut().take(CALLS_WITH_LITERALS) {
            let literals = self.literals.entry(call.to_address());
            call.literals
                .clone_from(literals.or_insert_with_key(Symbols::literals));
        }
        // Code that QML's engine has compiled is in no file.
        let runs_qml = |call: &Call| {
            call.module.is_empty() || starts_with_any(file_name(&call.module), &QML_ENGINES)
        };
        let of_python = calls.iter().position(Call::is_interpreter);
        if let Some(place) = of_python.or_else(|| calls.iter().position(runs_qml)) {
            let script = stack.script.iter().cloned().map(Call::of_script);
            calls.splice(place..place, script);
        }
        calls
    }
}

impl Call {
    /// One for each function that was inlined at a frame, and then one for its own.
    fn all_at(frame: &Frame, sources: Vec<Source>) -> Vec<Self> {
        let count = sources.len();
        let call = |(source, number): (Source, usize)| Self {
            function: source.function,
            file: source.file,
            line: source.line,
            module: frame.module.clone(),
            offset: frame.offset,
            start: frame.function,
            is_inlined: number < count,
            ..Self::default()
        };
        sources.into_iter().zip(1..).map(call).collect()
    }

    pub fn of_script(source: Source) -> Self {
        Self {
            module: source.file.clone().unwrap_or_default(),
            function: source.function,
            file: source.file,
            line: source.line,
            is_script: true,
            ..Self::default()
        }
    }

    pub fn name(&self) -> &str {
        self.function.as_deref().unwrap_or_default()
    }

    /// Whether it is part of Python's interpreter.
    pub fn is_interpreter(&self) -> bool {
        let name = file_name(&self.module);
        !self.is_script && name.trim_start_matches("lib").starts_with("python3")
    }

    /// Whether it is a library's code that has been compiled into its user: a template or a function
    /// from a system header, or a part of Rust's library or of a crate from a registry.
    pub fn is_library_source(&self) -> bool {
        const FOLDERS: [&str; 5] = [
            "/usr/include/",
            "/rustc/",
            "/rustlib/",
            "/registry/src/",
            "/.cargo/git/",
        ];
        if let Some(file) = &self.file {
            return FOLDERS.iter().any(|folder| file.contains(folder))
                || file.starts_with("library/");
        }
        // As in `<alloc::vec::Vec<T> as core::ops::Index<I>>::index` and `<usize as core::…>`.
        let name = self.name();
        let subject = name.trim_start_matches(['<', '&', '*']);
        let first = subject.split([':', ' ']).next().unwrap_or_default();
        let is_primitive =
            name.starts_with('<') && subject[first.len()..].starts_with(" as core::");
        let is_qt_template = name.starts_with('Q') && first.contains('<');
        ["std", "core", "alloc", "__rustc"].contains(&first)
            || starts_with_any(name, &["rust_begin_unwind", "rust_panic", "__rust_"])
            || is_primitive
            || is_qt_template
    }

    /// The name of its function, or else its module and the address where the function starts.
    pub fn function_key(&self) -> String {
        let unnamed = || format!("{}+{:#x}", file_name(&self.module), self.start);
        self.function.clone().unwrap_or_else(unnamed)
    }

    /// The frame by which its symbols are looked up.
    pub fn to_address(&self) -> Frame {
        Frame {
            module: self.module.clone(),
            offset: self.offset,
            function: self.start,
        }
    }

    /// The part of it that is stored and shown.
    pub fn to_frame(&self) -> StackFrame {
        StackFrame {
            function: self.function.clone(),
            file: self.file.clone(),
            line: self.line,
            path: None,
            code: None,
            module: self.module.clone(),
            offset: self.offset,
        }
    }

    pub fn is_allocator(&self) -> bool {
        let name = self.name().trim_start_matches("__GI_");
        let name = name.trim_start_matches("__libc_");
        let name = name.trim_start_matches("g_").trim_end_matches("_n");
        ALLOCATORS.contains(&name.trim_end_matches('0'))
    }

    fn is_reporter(&self) -> bool {
        self.name() == "g_log" || self.is_allocator() || starts_with_any(self.name(), &REPORTERS)
    }

    pub fn is_system_library(&self) -> bool {
        let name = file_name(&self.module);
        name.is_empty() || starts_with_any(name, &SYSTEM_LIBRARIES)
    }
}

/// How many of the innermost calls only report, allocate or log. It is 0 if all of them do.
pub fn count_skipped_frames(stack: &[Call]) -> usize {
    let mut count = 0;
    while let [call, callers @ ..] = &stack[count..] {
        // An unnamed function counts as part of the nearest named caller in the same library.
        let mut in_its_file = callers.iter().take_while(|one| one.module == call.module);
        let serves_reporter = call.function.is_none()
            && (in_its_file.find(|one| one.function.is_some())).is_some_and(Call::is_reporter);
        if !(call.is_system_library() || call.is_reporter() || serves_reporter) {
            return count;
        }
        count += 1;
    }
    0
}
