//! The tree that the machine runs.

use std::ops::Range;
use std::rc::Rc;

pub use oxc_syntax::operator::{BinaryOperator, LogicalOperator, UnaryOperator};

use crate::text::Text;

/// A place in the code.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// In the file. Code that `eval` runs has the line of that call, and our own library has 0.
    pub line: u32,
    pub id: u32,
}

pub struct Expression {
    pub site: Site,
    pub kind: Kind,
}

type Operand = Box<Expression>;

pub enum Kind {
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Text),
    /// A pattern and its flags.
    Regex(Text, Text),
    /// A variable, `this`, or one of the lowering's own, which begin with `%`.
    Name(Text),
    Template(Vec<Expression>),
    Array(Vec<Expression>),
    /// These two occur only in a list.
    Spread(Operand),
    Hole,
    Object(Vec<Member>),
    Function(Rc<Code>),
    Class(Box<Class>),
    Unary(UnaryOperator, Operand),
    /// A target, what is added to it, and whether the result is the new value.
    Update(Operand, f64, bool),
    /// These two go from the left. A script may have a hundred thousand operands in one.
    Binary(Operand, Vec<(BinaryOperator, Expression)>),
    Logical(LogicalOperator, Vec<Expression>),
    Sequence(Vec<Expression>),
    Conditional(Box<[Expression; 3]>),
    Assign(Box<Pattern>, Operand),
    Compound(BinaryOperator, Operand, Operand),
    LogicalAssign(LogicalOperator, Operand, Operand),
    /// An object and a key.
    Member(Operand, Operand),
    Call(Operand, Vec<Expression>),
    New(Operand, Vec<Expression>),
    /// What stands before `?.`, and the whole chain that it may end.
    Optional(Operand),
    Chain(Operand),
    Unsupported(&'static str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Value,
    Getter,
    Setter,
    Spread,
}

/// Of an object literal or a class.
pub struct Member {
    pub role: Role,
    pub key: Expression,
    pub value: Expression,
    pub is_static: bool,
}

pub struct Class {
    pub name: Option<Text>,
    pub parent: Option<Expression>,
    pub constructor: Rc<Code>,
    pub members: Vec<Member>,
    /// These set the fields of `this`: of an instance, and of the class.
    pub fields: Rc<Code>,
    pub statics: Rc<Code>,
}

/// What a value can be assigned to.
pub enum Pattern {
    /// A name or a member.
    Target(Expression),
    Default(Box<Pattern>, Expression),
    /// Each has its parts, and a pattern for the rest.
    Array(Vec<Option<Pattern>>, Option<Box<Pattern>>),
    Object(Vec<(Expression, Pattern)>, Option<Box<Pattern>>),
}

#[derive(Default)]
pub struct Block {
    /// Those of `let`, `const` and `class`, each with whether it is constant.
    pub names: Vec<(Text, bool)>,
    pub functions: Vec<Rc<Code>>,
    pub body: Vec<Statement>,
}

pub struct Loop {
    pub site: Site,
    pub labels: Vec<Text>,
    pub test: Option<Expression>,
    pub update: Option<Expression>,
    pub body: Statement,
    pub is_tested_first: bool,
    /// Whether each round has its own copy of the variables of the block around it.
    pub copies_scope: bool,
}

/// A `for` over keys or values.
pub struct Each {
    pub labels: Vec<Text>,
    pub names: Vec<(Text, bool)>,
    pub target: Pattern,
    pub source: Expression,
    pub takes_keys: bool,
    pub body: Statement,
}

pub struct Switch {
    pub subject: Expression,
    /// Each test, with the index of its first statement.
    pub cases: Vec<(Option<Expression>, usize)>,
    pub block: Block,
}

pub struct Try {
    pub body: Block,
    pub handler: Option<(Option<Pattern>, Block)>,
    pub finalizer: Option<Block>,
}

pub enum Statement {
    Expression(Expression),
    /// An expression outside all functions, whose value `eval` may return.
    Result(Expression),
    /// Like an assignment, but it may set a constant.
    Initialize(Box<(Pattern, Expression)>),
    Block(Box<Block>),
    If(Box<(Expression, Statement, Statement)>),
    Loop(Box<Loop>),
    Each(Box<Each>),
    Switch(Box<Switch>),
    Try(Box<Try>),
    Labelled(Text, Box<Statement>),
    With(Box<(Expression, Statement)>),
    Break(Option<Text>),
    Continue(Option<Text>),
    Return(Expression),
    Throw(Expression),
    Empty,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Flavour {
    #[default]
    Plain,
    Async,
    Generator,
}

/// Which of its implicit variables a function mentions.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub this: bool,
    pub arguments: bool,
}

/// The code of a function or of a script.
#[derive(Default)]
pub struct Code {
    pub site: Site,
    pub name: Option<Text>,
    /// Whether its name is a variable of its own, as that of a function expression is.
    pub binds_name: bool,
    pub parameters: Vec<Pattern>,
    pub rest: Option<Pattern>,
    /// Those of `var` and of function declarations.
    pub variables: Vec<Text>,
    pub block: Block,
    pub flavour: Flavour,
    pub uses: Uses,
    pub is_arrow: bool,
    pub is_strict: bool,
    pub source: (Rc<str>, Range<usize>),
}

pub struct Script {
    pub code: Code,
    /// Its functions at the top whose names it never mentions.
    pub unmentioned: Vec<Text>,
    /// The line of each comment that is code to Windows Script Host, and its bytes.
    pub conditional_comments: Vec<(u32, Range<usize>)>,
}

impl Pattern {
    /// The variable that it is, if it is no more than that.
    pub fn name(&self) -> Option<&Text> {
        match self {
            Self::Target(Expression {
                kind: Kind::Name(name),
                ..
            }) => Some(name),
            _ => None,
        }
    }

    /// Adds the variables that it sets.
    pub fn add_names(&self, names: &mut Vec<Text>) {
        match self {
            Self::Target(_) => names.extend(self.name().cloned()),
            Self::Default(inner, _) => inner.add_names(names),
            Self::Array(parts, rest) => {
                for part in parts.iter().flatten().chain(rest.as_deref()) {
                    part.add_names(names);
                }
            }
            Self::Object(parts, rest) => {
                for part in parts.iter().map(|(_, part)| part).chain(rest.as_deref()) {
                    part.add_names(names);
                }
            }
        }
    }
}
