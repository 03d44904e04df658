//! Finds the paths on which a script brings a text to a sink such as `eval`, and inputs that take them.
//!
//! The script is only ever interpreted. `syntax` lowers it to a small tree, and the `machine` runs that with
//! its `builtins`, once for each path that `explore` chooses. Values that depend on inputs are terms of the
//! constraint language. For each path to a sink, the solver looks for a `witness`, which a concrete run checks.
#![expect(clippy::float_cmp, reason = "JavaScript compares its numbers exactly")]

mod builtins;
mod explore;
mod findings;
mod machine;
mod meter;
mod number;
mod regex;
mod report;
mod syntax;
mod text;
mod value;
mod witness;

use pixelfuzz_models::ir::SyntaxError;

pub use report::{Category, Finding, Gap, Limits, Reason, Report};
use syntax::{Origin, Refusal};

/// Why a script has not been analysed.
#[derive(Debug)]
pub enum Error {
    /// It is not JavaScript, or it is too large or too deeply nested.
    Syntax(SyntaxError),
    /// The thread with the large stack could not be started.
    Thread(std::io::Error),
}

/// Analyses the source of a script or a module.
///
/// # Panics
/// If the library that is compiled into this crate does not parse.
pub fn analyse(source: &str, limits: Limits) -> Result<Report, Error> {
    let work = || {
        let script = syntax::parse(source, Origin::File).map_err(
            |(Refusal::Invalid(error) | Refusal::Excessive(error))| Error::Syntax(error),
        )?;
        Ok(explore::explore(
            &script,
            builtins::library().expect("the library parses"),
            limits,
        ))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(meter::STACK_BYTES);
        let running = thread.spawn_scoped(scope, work).map_err(Error::Thread)?;
        running
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
