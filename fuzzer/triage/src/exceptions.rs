//! Exceptions that a Python or Java program has not caught. Its event loop mostly prints them and goes on.

use pixelfuzz_harness::{Outcome, python_call};

use super::android::java_call;
use super::key::Key;
use super::stack::Call;
use super::wording::clipped;
use super::{Bug, python};

/// Classes whose names begin so are the Java library's, and not the program's.
const JAVA_LIBRARY: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];

/// `what` is the exception's class and its text, and `line` is a line of the output that names its place.
fn uncaught(what: &str, line: &str, stack: Vec<Call>, innocent: usize, key: Key) -> Bug {
    let class = what.split(':').next().unwrap_or_default();
    let line = clipped(line);
    Bug {
        message: Some(format!("uncaught {}", clipped(what))),
        key: Key {
            topic: class.rsplit('.').next().map(|name| clipped(name).into()),
            ..key
        },
        logged: line.into(),
        former_keys: vec![Key::of_topic(line)],
        is_uncaught: true,
        innocent,
        ..Bug::plain(Outcome::Critical, stack)
    }
}

pub fn of_python(text: &str) -> Option<Bug> {
    // A group of exceptions has a bar before each line, and its members' tracebacks after its own.
    let margin = if text.starts_with("Traceback") {
        0
    } else {
        "  | ".len()
    };
    let lines = text
        .lines()
        .skip(1)
        .map(|line| line.get(margin..).unwrap_or_default());
    let is_frame = |line: &&str| line.starts_with(' ');
    let what = lines.clone().find(|line| !is_frame(line))?;
    let frames: Vec<_> = (lines.take_while(is_frame))
        .filter_map(|line| Some((line, python_call(line)?)))
        .collect();
    let (line, _) = *frames.last()?;
    let stack: Vec<_> = (frames.into_iter().rev())
        .map(|(_, source)| Call::of_python(source))
        .collect();
    let (mut key, mut innocent) = (Key::default(), python::innermost_own(&stack).unwrap_or(0));
    if what.starts_with("RecursionError") {
        // The limit is reached anywhere in the cycle.
        let repeats = |call: &Call| stack.iter().filter(|other| *other == call).count();
        let cycle = stack
            .iter()
            .enumerate()
            .filter(|(_, call)| repeats(call) > 2);
        innocent =
            (cycle.min_by_key(|(_, call)| call.to_string())).map_or(innocent, |(index, _)| index);
    }
    python::add_calls(&mut key, &stack[innocent..], true);
    Some(uncaught(what, line, stack, innocent, key))
}

/// The outermost call outside Java's library is the handler, so its package is the application's.
pub fn of_java(text: &str) -> Option<Bug> {
    let (_, what) = text.lines().next()?.split_once("\" ")?;
    let frames = text.lines().filter(|line| line.starts_with("\tat "));
    let (lines, stack): (Vec<_>, Vec<_>) = frames
        .filter_map(|line| {
            let call = java_call(line, "")?;
            Some((
                line,
                Call {
                    module: "java".into(),
                    ..call
                },
            ))
        })
        .unzip();
    let is_outside = |call: &Call| {
        !JAVA_LIBRARY
            .iter()
            .any(|start| call.name().starts_with(start))
    };
    let innocent = stack.iter().position(is_outside).unwrap_or(0);
    let package = |call: &Call| {
        let names = call
            .name()
            .split('.')
            .take_while(|name| name.starts_with(char::is_lowercase));
        names.take(2).collect::<Vec<_>>().join(".")
    };
    let handler = stack.iter().rfind(|call| is_outside(call)).map(package);
    let own = stack
        .iter()
        .position(|call| is_outside(call) && Some(package(call)) == handler);
    let mut key = Key::default();
    key.push_line(stack.get(innocent)?);
    own.filter(|own| *own != innocent)
        .inspect(|own| key.push_line(&stack[*own]));
    Some(uncaught(what, lines[innocent], stack, innocent, key))
}
