//! Which of a Python program's calls tell one bug from another.
//!
//! An installed application lies among the libraries that it uses, so no folder shows which is which.
//! Each package on the way therefore adds its innermost call, up to code that is not installed.

use pixelfuzz_store::stack_frame::file_name;

use super::stack::Call;

/// Packages that only pass calls between the program and a toolkit.
const BINDINGS: [&str; 7] = ["gi", "PyQt5", "PyQt6", "PySide2", "PySide6", "wx", "cairo"];
/// An application that is part of the standard library.
const IDLE: &str = "idlelib";

#[derive(PartialEq)]
enum Origin<'a> {
    /// The standard library, or a toolkit's bindings.
    Platform,
    Package(&'a str),
    Script,
}

fn origin(call: &Call) -> Origin<'_> {
    let file = &call.module;
    let first = |path| str::split(path, '/').next().unwrap_or_default();
    let after = |folder| Some(file.split_once(folder)?.1.split_once('/')?.1);
    let standard = after("/lib/python3").or_else(|| after("/lib64/python3"));
    match (file.rsplit_once("-packages/"), standard.map(first)) {
        (Some((_, path)), _) if BINDINGS.contains(&first(path)) => Origin::Platform,
        (Some((_, path)), _) => Origin::Package(first(path)),
        (None, Some(IDLE)) => Origin::Package(IDLE),
        (None, Some(_)) => Origin::Platform,
        _ if file.starts_with("<frozen") => Origin::Platform,
        _ => Origin::Script,
    }
}

/// The index of the first call that is the program's and not the platform's.
pub fn innermost_own(calls: &[Call]) -> Option<usize> {
    (calls.iter()).position(|call| call.is_script && origin(call) != Origin::Platform)
}

/// The innermost call of each package, given a stack that starts with Python's innermost call.
pub fn identifying_calls(calls: &[Call]) -> Vec<&Call> {
    let own = calls[innermost_own(calls).unwrap_or(0)..].iter();
    let (mut found, mut last) = (Vec::new(), None);
    for call in own.take_while(|call| call.is_script) {
        let here = origin(call);
        let only_starts = ["<module>", "main"].contains(&call.name());
        if last.is_some()
            && (here == Origin::Platform || only_starts || last.as_ref() == Some(&here))
        {
            continue;
        }
        found.push(call);
        if here == Origin::Script {
            break;
        }
        last = Some(here);
    }
    found
}

/// The function with its file, since many files have a function of the same name. A lambda has no
/// name, so its line counts too.
pub fn function_key(call: &Call) -> String {
    let file = file_name(&call.module);
    match (call.name(), call.module.strip_suffix("/__init__.py")) {
        ("<lambda>", _) => call.to_frame().to_string(),
        (name, Some(package)) => format!("{name} ({}/{file})", file_name(package)),
        (name, None) => format!("{name} ({file})"),
    }
}
