//! From source code to the small `tree` that the machine runs.
//!
//! oxc parses the source, once `nesting` has seen that it will not run out of stack. The lowering then
//! hoists declarations, and rewrites classes, modules and templates in simpler terms.

mod expressions;
mod functions;
mod lowering;
mod nesting;
mod statements;
pub mod tree;

use std::rc::Rc;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use pixelfuzz_models::ir::SyntaxError;

use lowering::Lowering;
pub use lowering::{Origin, intern};
use tree::Script;

/// The tree of a script takes up to a hundred times as much memory as its source.
pub const LARGEST_SOURCE: usize = 16 << 20;

/// Why a source cannot be run.
pub enum Refusal {
    /// It is not JavaScript.
    Invalid(SyntaxError),
    /// It is past one of our limits.
    Excessive(SyntaxError),
}

fn error_at(source: &str, offset: usize, cause: &str, cure: &str) -> SyntaxError {
    let before = &source[..source.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    SyntaxError {
        line: before.matches('\n').count() + 1,
        column: line.chars().count() + 1,
        cause: cause.into(),
        cure: cure.into(),
    }
}

fn parse_as<'a>(
    allocator: &'a Allocator,
    source: &'a str,
    kind: SourceType,
) -> Result<Program<'a>, SyntaxError> {
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let parsed = Parser::new(allocator, source, kind)
        .with_options(options)
        .parse();
    let Some(error) = parsed.errors.first() else {
        return Ok(parsed.program);
    };
    let offset = error
        .labels
        .iter()
        .flatten()
        .next()
        .map_or(source.len(), |label| label.inner().offset());
    let cure = "Give plain JavaScript. Take a script out of its HTML page, and compile TypeScript or JSX first.";
    Err(error_at(source, offset, &error.message, cure))
}

/// Reads a script or a module.
pub fn parse(source: &str, origin: Origin) -> Result<Rc<Script>, Refusal> {
    if source.len() > LARGEST_SOURCE {
        let cause = format!("the script is larger than {} MiB", LARGEST_SOURCE >> 20);
        return Err(Refusal::Excessive(error_at(
            source,
            0,
            &cause,
            "Give one part of it at a time.",
        )));
    }
    let too_deep = |offset| {
        let cure = "Give its inner parts names of their own.";
        Refusal::Excessive(error_at(
            source,
            offset,
            "the code is nested too deeply",
            cure,
        ))
    };
    nesting::check(source).map_err(too_deep)?;
    let allocator = Allocator::default();
    let program = parse_as(&allocator, source, SourceType::unambiguous())
        .or_else(|error| parse_as(&allocator, source, SourceType::cjs()).map_err(|_| error))
        .map_err(Refusal::Invalid)?;
    let mut lowering = Lowering::new(source, origin);
    let script = lowering.script(&program);
    lowering
        .too_deep_at
        .map_or(Ok(Rc::new(script)), |offset| Err(too_deep(offset)))
}
