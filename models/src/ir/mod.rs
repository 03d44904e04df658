//! A small language whose values may be symbolic, and the paths through its programs.
//!
//! A program is a list of [`Form`]s, which `read` makes of the `expression`s in a text, and `print`
//! writes back. To `run` one makes [`Value`]s, each traced by a `term` of `operator`s. Where a
//! condition is symbolic its `paths` fork, unless the `facts` about the `shape`s of terms rule a side out.

mod bare_value;
mod datum;
mod expression;
pub(crate) mod facts;
mod infix;
mod operator;
mod paths;
pub(crate) mod pattern;
mod print;
mod read;
mod read_value;
mod run;
pub(crate) mod shape;
pub(crate) mod strings;
mod term;

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use uuid::Uuid;

pub use datum::{Datum, Float, Inputs, Type};
pub use expression::SyntaxError;
pub use operator::Operator;
pub(crate) use operator::leading_number;
pub use paths::{Exploration, explore};
pub use pattern::is_pattern;
pub use read::read;
pub use regex_syntax::escape;
pub use run::{End, Environment, Limits, Path};
pub use strings::{base64_decode, base64_encode, url_encode};
pub use term::{Node, Term};

/// A statement or an expression of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// A value, which evaluates to itself.
    Value(Value),
    /// What has been set under this name, or else an input, which may have a declared type.
    Variable(String, Option<Type>),
    /// An operator or a function, with its arguments. The type is that of its result, if declared.
    Call(String, Option<Type>, Vec<Form>),
    /// A condition, and the forms for true and for false.
    If(Box<[Form; 3]>),
    /// A condition and a body. It ends as the value `False`.
    While(Box<[Form; 2]>),
    /// A first step, a condition, a step after each round, and a body. It ends as the value `False`.
    For(Box<[Form; 4]>),
    /// Leaves the innermost loop.
    Break,
    /// Begins the innermost loop's next round.
    Continue,
    /// Leaves a function, or the program, with the value of a form.
    Return(Box<Form>),
    /// Drops the paths on which a condition does not hold.
    Assume(Box<Form>),
    /// Like [`Form::Set`], but in a function it hides the caller's variable of that name.
    Declare(String, Box<Form>),
    /// Makes a name stand for the input of that name.
    DeclareInput(String, Option<Type>),
    /// Gives a name the value of a form.
    Set(String, Box<Form>),
    /// One after the other. The last gives the value.
    Do(Vec<Form>),
    /// Gives a name a function.
    Define(String, Rc<Function>),
}

/// A function that a program defines.
#[derive(Debug, PartialEq, Eq)]
pub struct Function {
    /// Their names.
    pub parameters: Vec<String>,
    /// What gives the result.
    pub body: Form,
    /// Whether it shares its caller's variables. Otherwise it sees only its parameters and what it sets.
    pub sees_caller: bool,
}

/// The result of evaluating a form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// There is none if it depends on an input.
    pub datum: Option<Datum>,
    /// There is none for an input that has not been used as anything yet.
    pub kind: Option<Type>,
    /// How it was computed.
    pub trace: Term,
    /// Where it comes from: a literal, an input, or an operator and the origins of its arguments.
    pub tag: Uuid,
}

fn digest(what: impl Hash) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    what.hash(&mut hasher);
    hasher.finish()
}

fn tag_of(origin: impl Hash) -> Uuid {
    let bits = fastrand::Rng::with_seed(digest(origin)).u128(..);
    uuid::Builder::from_random_bytes(bits.to_le_bytes()).into_uuid()
}

impl Value {
    /// A concrete one. Equal origins give equal tags.
    pub fn literal(datum: Datum, origin: impl Hash) -> Self {
        Self {
            kind: Some(datum.kind()),
            trace: Term::literal(datum.clone()),
            datum: Some(datum),
            tag: tag_of(origin),
        }
    }

    /// A symbolic one.
    pub fn input(name: &str, kind: Option<Type>) -> Self {
        Self {
            datum: None,
            kind,
            trace: Term::input(name),
            tag: tag_of(name),
        }
    }
}
