//! Which calls of a stack tell one bug from another.
//!
//! The application's innermost line is the bug, and its callers are only ways to reach it. The
//! exception is a helper that ends the program for others, where the bug is in whoever calls that.

use pixelfuzz_store::stack_frame::file_name;

use super::python;
use super::stack::{Call, count_skipped_frames, starts_with_any, within_event};
use super::wording::fixed_parts;

/// A key has up to this many calls in libraries above the application's own.
pub const LIBRARY_CALLS: usize = 3;
/// Helpers such as `die` may call each other, up to this depth.
const DEEPEST_HELPER: usize = 3;

const SYSTEM_FOLDERS: [&str; 5] = ["/usr/lib", "/lib", "/system/", "/apex/", "/vendor/"];

/// These are not the application's code, even when it ships its own copies.
const TOOLKITS: [&str; 14] = [
    "libglib-",
    "libgobject-",
    "libgio-",
    "libgmodule-",
    "libgtk-",
    "libgdk",
    "libadwaita-",
    "libpango",
    "libcairo",
    "libQt",
    "libwx_",
    "libX",
    "libxcb",
    "libffi",
];

/// A function is a helper that ends the program if its name is one of these, with or without a prefix.
const FATAL_WORDS: [&str; 14] = [
    "die",
    "fatal",
    "panic",
    "abort",
    "assert",
    "assertion",
    "bail",
    "oops",
    "fail",
    "failed",
    "failure",
    "unreachable",
    "terminate",
    "errx",
];
/// These are also the names of commands, so they count only alone or after one of [`FATAL_WORDS`].
const CHECK_WORDS: [&str; 10] = [
    "check", "verify", "require", "ensure", "error", "err", "msg", "message", "impl", "if",
];
/// A wrapper of the allocator counts as a helper, however the program ends.
const WRAPPERS: [&str; 5] = ["xmalloc", "xcalloc", "xrealloc", "xfree", "xstrdup"];

/// What all runs that show one bug have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DedupKey {
    /// The target's message, without the parts that vary.
    pub topic: Option<String>,
    /// Source lines or addresses, which the ID is hashed from.
    pub locations: Vec<String>,
    /// The functions of those, which survive edits to the source and make up the signature.
    pub functions: Vec<String>,
}

impl DedupKey {
    pub fn of_topic(topic: impl Into<String>) -> Self {
        Self {
            topic: Some(topic.into()),
            ..Self::default()
        }
    }

    /// The key of a call's function, whatever its line. It is empty without a call.
    pub fn of_function(call: Option<&Call>) -> Self {
        let functions = Vec::from_iter(call.map(Call::function_key));
        Self {
            topic: None,
            locations: functions.clone(),
            functions,
        }
    }

    /// Adds a call in a library. Its line is left out, and so is its address from the signature.
    pub fn push_function(&mut self, call: &Call) {
        self.locations.push(call.function_key());
        self.functions.extend(call.function.clone());
    }

    pub fn push_line(&mut self, call: &Call) {
        self.locations.push(call.to_frame().place());
        self.functions.push(call.function_key());
    }

    /// Adds the Python calls that identify a bug. A hang goes by their functions, and not `by_line`.
    pub fn push_python(&mut self, calls: &[Call], by_line: bool) {
        let room = (2 * LIBRARY_CALLS).saturating_sub(self.locations.len());
        for call in python::identifying_calls(calls).into_iter().take(room) {
            let function = python::function_key(call);
            let line = by_line.then(|| call.to_frame().to_string());
            self.locations
                .push(line.unwrap_or_else(|| function.clone()));
            self.functions.push(function);
        }
    }
}

/// The application's executable, and the libraries that are part of it.
pub struct OwnCode(pub Vec<String>);

impl OwnCode {
    pub fn has_module(&self, module: &str) -> bool {
        let is_installed = starts_with_any(module, &SYSTEM_FOLDERS);
        self.0.iter().any(|own| own == module) || (module.starts_with('/') && !is_installed)
    }

    pub fn has(&self, call: &Call) -> bool {
        // Qt hands every event through this one.
        let passes_events = call.name().contains("::notify(QObject");
        let is_toolkit = starts_with_any(file_name(&call.module), &TOOLKITS);
        let is_foreign =
            || is_toolkit || call.is_library_source() || call.is_system_library() || passes_events;
        call.is_script || (self.has_module(&call.module) && !is_foreign())
    }

    /// The index of the application's innermost call, unless that only waits in an event loop.
    pub fn innermost(&self, stack: &[Call]) -> Option<usize> {
        let skipped_frames = count_skipped_frames(stack);
        let mut calls = within_event(&stack[skipped_frames..]);
        Some(skipped_frames + calls.position(|call| self.has(call))?)
    }

    /// Like [`Self::innermost`], but it also looks past Python's own library.
    pub fn blamed(&self, stack: &[Call]) -> Option<usize> {
        let own = self.innermost(stack)?;
        let in_python = python::innermost_own(&stack[own..]).filter(|_| stack[own].is_script);
        Some(own + in_python.unwrap_or(0))
    }

    /// The application's outermost function inside the event loop.
    pub fn handler(&self, stack: &[Call]) -> Option<String> {
        let own = within_event(stack).filter(|call| self.has(call) && !call.is_interpreter());
        own.last().map(Call::function_key)
    }

    /// The key of a crash. `message` is what the program has printed, if it has ended itself.
    pub fn key_of_crash(&self, stack: &[Call], message: Option<&str>) -> DedupKey {
        let (skipped_frames, mut key) = (count_skipped_frames(stack), DedupKey::default());
        let mut top = (skipped_frames..stack.len()).take(LIBRARY_CALLS);
        let own = (self.innermost(stack)).or_else(|| top.find(|index| self.has(&stack[*index])));
        let in_libraries = &stack[skipped_frames..own.unwrap_or(stack.len())];
        for call in in_libraries.iter().take(LIBRARY_CALLS) {
            key.push_function(call);
        }
        if let Some(own) = own {
            self.add_lines(&mut key, &stack[own..], message);
        }
        key
    }

    /// Adds the first of `calls`, which is the application's, and its callers for as long as it is a helper.
    pub fn add_lines(&self, key: &mut DedupKey, calls: &[Call], message: Option<&str>) {
        if calls[0].is_script {
            return key.push_python(calls, true);
        }
        let top = calls.iter().take(1 + DEEPEST_HELPER);
        let own = top.take_while(|call| self.has(call));
        let (calls, mut last, mut supplied) = (&calls[..own.count()], 0, Vec::new());
        for (index, call) in calls.iter().enumerate() {
            if index == last + 1 && is_helper(&calls[last], message.is_some()) {
                last = index;
            }
            // A caller that supplies a part of the message is part of the bug's identity.
            let formats = (call.literals.iter()).filter_map(|one| fixed_parts(one, message?));
            for part in formats.flatten() {
                if !supplied.iter().any(|known: &&str| known.contains(part)) {
                    supplied.push(part);
                    last = last.max(index);
                }
            }
        }
        calls[..=last].iter().for_each(|call| key.push_line(call));
        // An inlined helper has its caller's literals, so only the message can tell its uses apart.
        let names_place = message.is_some_and(|message| message.to_lowercase().contains("assert"));
        if calls[last].is_inlined && !names_place && !supplied.is_empty() {
            supplied.sort_by_key(|part| message.and_then(|message| message.find(part)));
            key.topic.get_or_insert(supplied.join(" "));
        }
    }

    /// The key of a thread that hangs or runs away. It has no line, since a sample may catch a
    /// loop anywhere.
    pub fn key_of_hang(&self, stack: &[Call]) -> DedupKey {
        let blamed = &stack[count_skipped_frames(stack)..];
        let call = match self.innermost(stack) {
            Some(own) if stack[own].is_script => {
                let mut key = DedupKey::default();
                key.push_python(&stack[own..], false);
                return key;
            }
            Some(own) => stack.get(own),
            None => entry_of_library(blamed)
                .or_else(|| blamed.iter().find(|call| self.has(call)))
                .or(blamed.first()),
        };
        DedupKey::of_function(call)
    }

    /// One call of the cycle that has filled a stack. It is the same wherever the stack has run out.
    pub fn recursion<'a>(&self, stack: &'a [Call], repeats: usize) -> Option<&'a Call> {
        let is_at = |one: &Call, other: &Call| {
            (one.offset, one.line, &one.module, &one.function)
                == (other.offset, other.line, &other.module, &other.function)
        };
        let recurs =
            |call: &&Call| stack.iter().filter(|other| is_at(call, other)).count() >= repeats;
        let outer = stack[stack.len() / 2..].iter();
        let cycle = outer
            .chain(stack.iter().filter(|call| call.is_script))
            .filter(recurs);
        cycle.min_by_key(|call| (!call.is_script, !self.has(call), call.function_key()))
    }
}

fn is_helper(call: &Call, has_ended_itself: bool) -> bool {
    // Without its parameters and its class, and with a break before each capital.
    let name = call.name().split('(').next().unwrap_or_default();
    let name = name.rsplit("::").next().unwrap_or_default();
    let mut spaced = String::new();
    for one in name.chars() {
        let is_break = one.is_uppercase() && spaced.ends_with(char::is_lowercase);
        spaced.extend(is_break.then_some('_').into_iter().chain([one]));
    }
    let spaced = spaced.to_lowercase();
    let words: Vec<_> = spaced.split('_').filter(|word| !word.is_empty()).collect();
    let is_fatal = |words: &[&str]| {
        matches!(words, [first, ..] if FATAL_WORDS.contains(first))
            && (words.iter()).all(|word| FATAL_WORDS.contains(word) || CHECK_WORDS.contains(word))
    };
    let is_command = matches!(words[..], ["on" | "do" | "handle", ..]);
    WRAPPERS.contains(&name)
        || (has_ended_itself
            && (is_fatal(&words)
                || (!is_command && words.get(1..).is_some_and(is_fatal))
                || matches!(words[..], [only] if CHECK_WORDS.contains(&only))))
}

/// The outermost call in the library that is doing the work, for a hang with no call of the application.
fn entry_of_library(blamed: &[Call]) -> Option<&Call> {
    let is_working = |call: &&Call| {
        let is_glib = starts_with_any(file_name(&call.module), &["libglib", "libgobject"]);
        !(call.is_system_library() || is_glib)
    };
    let mut calls = within_event(blamed).filter(is_working).peekable();
    let module = &calls.peek()?.module;
    let inside: Vec<_> = calls.take_while(|call| call.module == *module).collect();
    let named = inside.iter().rfind(|call| call.function.is_some());
    named.or(inside.last()).copied()
}
