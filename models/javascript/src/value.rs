//! The values that a script handles, and the objects and scopes that hold them.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::rc::Rc;

use fnv::FnvBuildHasher;
use pixelfuzz_models::ir::{Datum, Float, Term, Type};

use crate::meter::Allocation;
use crate::number;
use crate::regex::Regex;
use crate::syntax::tree::Code;
use crate::text::Text;

pub type Map<K, V> = indexmap::IndexMap<K, V, FnvBuildHasher>;

#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    /// By its index among the machine's objects.
    Object(usize),
    /// A primitive that depends on inputs.
    Symbolic(Term, Type),
    /// Something from outside the script, of any type, by its index among the machine's unknowns.
    Unknown(usize),
}

impl Value {
    /// What a `let` holds before its declaration has run. No script gets to see it.
    pub const UNSET: Self = Self::Object(usize::MAX);

    pub fn is_unset(&self) -> bool {
        matches!(self, Self::Object(usize::MAX))
    }

    pub fn is_nullish(&self) -> bool {
        matches!(self, Self::Undefined | Self::Null)
    }

    pub fn is_symbolic(&self) -> bool {
        matches!(self, Self::Symbolic(..))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_) | Self::Symbolic(_, Type::Text))
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// The type in the constraint language that it has. Any concrete number counts as a float.
    pub fn kind(&self) -> Option<Type> {
        match self {
            Self::Bool(_) => Some(Type::Bool),
            Self::Number(_) => Some(Type::Float),
            Self::Text(_) => Some(Type::Text),
            Self::Symbolic(_, kind) => Some(*kind),
            _ => None,
        }
    }

    /// What stands for a primitive in a constraint. A whole number is an integer there.
    pub fn term(&self) -> Option<Term> {
        Some(Term::literal(match self {
            Self::Symbolic(term, _) => return Some(term.clone()),
            Self::Bool(truth) => Datum::Bool(*truth),
            Self::Text(text) => Datum::Text(text.to_string()),
            Self::Number(number) => match number::exact_integer(*number) {
                Some(whole) => Datum::Int(whole),
                None => Datum::Float(Float::new(*number)?),
            },
            _ => return None,
        }))
    }
}

impl From<&Datum> for Value {
    fn from(datum: &Datum) -> Self {
        match datum {
            Datum::Int(number) => Self::Number(number::of_integer(*number)),
            Datum::Float(number) => Self::Number(number.get()),
            Datum::Bool(truth) => Self::Bool(*truth),
            Datum::Text(text) => text.as_str().into(),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<&[u16]> for Value {
    fn from(units: &[u16]) -> Self {
        Self::Text(units.into())
    }
}

impl From<usize> for Value {
    fn from(size: usize) -> Self {
        Self::Number(number::of_size(size))
    }
}

/// The argument at an index, or `undefined`.
pub fn nth(arguments: &[Value], index: usize) -> &Value {
    arguments.get(index).unwrap_or(&Value::Undefined)
}

/// The name of a property.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Index(usize),
    Name(Text),
}

impl Key {
    const LAST_INDEX: usize = u32::MAX as usize - 1;

    pub fn is(&self, word: &str) -> bool {
        matches!(self, Self::Name(name) if name.is(word))
    }

    pub fn of_number(number: f64) -> Self {
        match number::to_size(number) {
            index @ ..=Self::LAST_INDEX if number::of_size(index) == number => Self::Index(index),
            _ => Self::Name(number::to_text(number).as_str().into()),
        }
    }

    pub fn text(&self) -> Text {
        match self {
            Self::Index(index) => index.to_string().as_str().into(),
            Self::Name(name) => name.clone(),
        }
    }
}

impl From<Text> for Key {
    fn from(name: Text) -> Self {
        let is_numeral = name.len() <= 10
            && name
                .first()
                .is_some_and(|first| (0x30..=0x39).contains(first));
        match is_numeral.then(|| name.to_string().parse::<usize>()) {
            Some(Ok(index @ ..=Self::LAST_INDEX)) if name.is(&index.to_string()) => {
                Self::Index(index)
            }
            _ => Self::Name(name),
        }
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        crate::syntax::intern(name).into()
    }
}

impl Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.text().fmt(out)
    }
}

#[derive(Clone, Default)]
pub struct Property {
    pub value: Value,
    /// A getter and a setter, which take the place of the value.
    pub accessors: Option<Box<[Value; 2]>>,
    pub is_hidden: bool,
    pub is_read_only: bool,
}

impl From<Value> for Property {
    fn from(value: Value) -> Self {
        Self {
            value,
            ..Self::default()
        }
    }
}

impl Property {
    /// One that is not enumerable.
    pub fn hidden(value: Value) -> Self {
        Self {
            is_hidden: true,
            ..value.into()
        }
    }
}

/// The file in `builtins` that implements a native function.
#[derive(Clone, Copy)]
pub enum Family {
    Array,
    Codec,
    Global,
    Math,
    Number,
    Object,
    RegExp,
    String,
}

#[derive(Default)]
pub enum Class {
    #[default]
    Plain,
    /// A hole is `None`.
    Array(VecDeque<Option<Value>>),
    /// The array that `split` makes of a symbolic text and a separator, until it is changed.
    Fields(Term, Term),
    Closure(Rc<Code>, Rc<Scope>),
    Native(Family, &'static str),
    RegExp(Rc<Regex>),
    /// As `new String` makes one.
    Boxed(Value),
}

#[derive(Default)]
pub struct Object {
    pub class: Class,
    pub prototype: Value,
    pub properties: Map<Key, Property>,
    /// What has been set under symbolic keys, the oldest first.
    pub symbolic: Vec<(Value, Value)>,
    /// What a typed array keeps of an element: so many bits, and whether they have a sign.
    pub element: Option<(u8, bool)>,
    pub is_frozen: bool,
}

pub struct Scope {
    pub parent: Option<Rc<Scope>>,
    /// Each with whether it is constant.
    pub variables: RefCell<Map<Text, (Value, bool)>>,
    /// That of a `with`.
    pub object: Option<Value>,
    /// Whether it takes the declarations of `var`.
    pub is_function: bool,
    _memory: Allocation,
}

impl Scope {
    pub fn new(
        parent: Option<&Rc<Self>>,
        size: usize,
        is_function: bool,
        object: Option<Value>,
    ) -> Rc<Self> {
        Rc::new(Self {
            parent: parent.cloned(),
            variables: Map::with_capacity_and_hasher(size, FnvBuildHasher::default()).into(),
            object,
            is_function,
            _memory: Allocation::new(size_of::<Self>() + 64 * size),
        })
    }

    pub fn block(parent: &Rc<Self>, names: &[(Text, bool)]) -> Rc<Self> {
        crate::meter::work(names.len());
        let scope = Self::new(Some(parent), names.len(), false, None);
        let unset = names
            .iter()
            .map(|(name, is_constant)| (name.clone(), (Value::UNSET, *is_constant)));
        scope.variables.borrow_mut().extend(unset);
        scope
    }

    pub fn declare(&self, name: &Text, value: Value) {
        self.variables
            .borrow_mut()
            .insert(name.clone(), (value, false));
    }
}
