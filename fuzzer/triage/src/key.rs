//! Which calls of a stack tell one bug from another.
//!
//! The application's innermost line is the bug, and its callers are only ways to reach it. The
//! exception is a helper that ends the program for others, where the bug is in whoever calls that.

use super::python;
use super::stack::{Call, count_innocent, last_part};
use super::wording::fixed_parts;

/// So many calls in libraries count, unless the application's own comes sooner.
pub const TELLING_CALLS: usize = 3;
/// A helper may give up through another, and that through a third.
const DEEPEST_HELPER: usize = 3;

/// An application may bring these along, or be a few lines that link them. They are still not its code.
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

/// A function is such a helper if its name is one of these, or a prefix and one of these.
const GIVING_UP: [&str; 14] = [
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
/// These are also the names of commands, so they count only alone or after a word of the other list.
const CHECKING: [&str; 10] = [
    "check", "verify", "require", "ensure", "error", "err", "msg", "message", "impl", "if",
];
/// A wrapper of the allocator is one too, however the program ends.
const WRAPPERS: [&str; 5] = ["xmalloc", "xcalloc", "xrealloc", "xfree", "xstrdup"];

/// What all runs that show one bug have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key {
    /// What the program has said is wrong, without the parts that vary.
    pub topic: Option<String>,
    /// Its places.
    pub marks: Vec<String>,
    /// Their functions, which outlast edits to the source.
    pub functions: Vec<String>,
}

impl Key {
    pub fn of_topic(topic: impl Into<String>) -> Self {
        Self {
            topic: Some(topic.into()),
            ..Self::default()
        }
    }

    pub fn of_routine(routine: String) -> Self {
        Self {
            topic: None,
            marks: vec![routine.clone()],
            functions: vec![routine],
        }
    }

    pub fn push_line(&mut self, call: &Call) {
        self.marks.push(call.place());
        self.functions.push(call.routine());
    }
}

/// The application's executable, and the libraries that are part of it.
pub struct OwnCode(pub Vec<String>);

impl OwnCode {
    pub fn has_module(&self, module: &str) -> bool {
        let is_installed = ["/usr/lib", "/lib", "/system/", "/apex/", "/vendor/"]
            .iter()
            .any(|start| module.starts_with(start));
        self.0.iter().any(|own| own == module) || (module.starts_with('/') && !is_installed)
    }

    pub fn has(&self, call: &Call) -> bool {
        // Qt hands every event through this one.
        let passes_events = call.name().contains("::notify(QObject");
        let is_toolkit = TOOLKITS
            .iter()
            .any(|start| last_part(&call.module).starts_with(start));
        call.is_python
            || (self.has_module(&call.module)
                && !(is_toolkit || call.is_library_source() || call.is_plumbing() || passes_events))
    }

    /// The index of the application's innermost call, unless that only waits in an event loop.
    pub fn innermost(&self, stack: &[Call]) -> Option<usize> {
        let innocent = count_innocent(stack);
        let mut calls = stack[innocent..]
            .iter()
            .take_while(|call| !call.is_event_loop());
        Some(innocent + calls.position(|call| self.has(call))?)
    }

    /// The application's outermost function inside the event loop.
    pub fn handler(&self, stack: &[Call]) -> Option<String> {
        let calls = stack.iter().take_while(|call| !call.is_event_loop());
        let own = calls.filter(|call| self.has(call) && !call.is_interpreter());
        own.last().map(Call::routine)
    }

    /// For a crash. `said` is what the program has printed, if it has ended itself.
    pub fn key_of_crash(&self, stack: &[Call], said: Option<&str>) -> Key {
        let (innocent, mut key) = (count_innocent(stack), Key::default());
        let mut top = stack.iter().enumerate().skip(innocent).take(TELLING_CALLS);
        let own = (self.innermost(stack)).or_else(|| Some(top.find(|(_, call)| self.has(call))?.0));
        for call in stack[innocent..own.unwrap_or(stack.len())]
            .iter()
            .take(TELLING_CALLS)
        {
            key.marks.push(call.routine());
            key.functions.extend(call.function.clone());
        }
        if let Some(own) = own {
            self.add_lines(&mut key, &stack[own..], said);
        }
        key
    }

    /// Adds the first of some calls, which is the application's, and those that it is a helper for.
    pub fn add_lines(&self, key: &mut Key, calls: &[Call], said: Option<&str>) {
        if calls[0].is_python {
            return python::add_calls(key, calls, true);
        }
        let own = calls
            .iter()
            .take(1 + DEEPEST_HELPER)
            .take_while(|call| self.has(call));
        let (calls, mut last, mut worded) = (&calls[..own.count()], 0, Vec::new());
        for (index, call) in calls.iter().enumerate() {
            if index == last + 1 && is_helper(&calls[last], said.is_some()) {
                last = index;
            }
            // Whoever has worded a part of the message is more than a way to it.
            for part in call
                .literals
                .iter()
                .filter_map(|one| fixed_parts(one, said?))
                .flatten()
            {
                if !worded.iter().any(|known: &&str| known.contains(part)) {
                    worded.push(part);
                    last = last.max(index);
                }
            }
        }
        calls[..=last].iter().for_each(|call| key.push_line(call));
        // An inlined helper has its caller's literals, so only the message can tell its uses apart.
        let names_place = said.is_some_and(|said| said.to_lowercase().contains("assert"));
        if calls[last].is_inlined && !names_place && !worded.is_empty() {
            worded.sort_by_key(|part| said.and_then(|said| said.find(part)));
            key.topic.get_or_insert(worded.join(" "));
        }
    }

    /// For a thread that hangs or runs away. Where in a loop or in a library's work it is caught is
    /// a matter of chance.
    pub fn key_of_hang(&self, stack: &[Call]) -> Key {
        let blamed = &stack[count_innocent(stack)..];
        let call = match self.innermost(stack) {
            Some(own) if stack[own].is_python => {
                let mut key = Key::default();
                python::add_calls(&mut key, &stack[own..], false);
                return key;
            }
            Some(own) => stack.get(own),
            None => entry_of_library(blamed)
                .or_else(|| blamed.iter().find(|call| self.has(call)))
                .or(blamed.first()),
        };
        call.map_or_else(Key::default, |call| Key::of_routine(call.routine()))
    }

    /// One call of the cycle that has filled a stack, and the same wherever in it the stack has run out.
    pub fn recursion<'a>(&self, stack: &'a [Call], repeats: usize) -> Option<&'a Call> {
        let is_at = |one: &Call, other: &Call| {
            (one.offset, one.line, &one.module, &one.function)
                == (other.offset, other.line, &other.module, &other.function)
        };
        let recurs =
            |call: &&Call| stack.iter().filter(|other| is_at(call, other)).count() >= repeats;
        let outer = stack[stack.len() / 2..].iter();
        let cycle = outer
            .chain(stack.iter().filter(|call| call.is_python))
            .filter(recurs);
        cycle.min_by_key(|call| (!call.is_python, !self.has(call), call.routine()))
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
    let gives_up = |words: &[&str]| {
        words.first().is_some_and(|first| GIVING_UP.contains(first))
            && (words.iter()).all(|word| GIVING_UP.contains(word) || CHECKING.contains(word))
    };
    let is_command = words
        .first()
        .is_some_and(|first| ["on", "do", "handle"].contains(first));
    WRAPPERS.contains(&name)
        || (has_ended_itself
            && (gives_up(&words)
                || (!is_command && words.get(1..).is_some_and(gives_up))
                || matches!(words[..], [only] if CHECKING.contains(&only))))
}

/// Where the toolkit has entered the library that is at work for the event loop.
fn entry_of_library(blamed: &[Call]) -> Option<&Call> {
    let is_working = |call: &&Call| {
        let module = last_part(&call.module);
        !(call.is_plumbing() || module.starts_with("libglib") || module.starts_with("libgobject"))
    };
    let calls = blamed.iter().take_while(|call| !call.is_event_loop());
    let mut calls = calls.filter(is_working).peekable();
    let module = &calls.peek()?.module;
    let inside: Vec<_> = calls.take_while(|call| call.module == *module).collect();
    let named = inside.iter().rfind(|call| call.function.is_some());
    named.or(inside.last()).copied()
}
