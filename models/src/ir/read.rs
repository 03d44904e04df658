//! From S-expressions to forms, short or canonical.

use std::collections::HashMap;
use std::rc::Rc;

use super::expression::{self, Content, Expression, SyntaxError};
use super::{Datum, Form, Function, Inputs, Operator, Term, Type, Value, digest};

type Result<T> = std::result::Result<T, SyntaxError>;

const EXAMPLES: [(&str, &str); 8] = [
    ("call", "(call + x 1)"),
    ("if", "(if (call < x 1) \"yes\" \"no\")"),
    ("while", "(while (call < x 9) (set x (call + x 1)))"),
    ("set", "(set x 1)"),
    ("do", "(do (set x 1) x)"),
    ("define", "(define twice (x) (call * x 2))"),
    ("variable", "(variable x ::pure-symbolic)"),
    (
        "value",
        "(value 10 ::int trace: 10 tag: 67e55044-10b1-426f-9247-bb680e5fe0c8)",
    ),
];

struct Reader {
    /// With its place, this is the origin of a literal.
    source: u64,
    /// How many parameters each function has that has been defined so far.
    functions: HashMap<String, usize>,
}

/// Reads a program.
pub fn read(text: &str) -> Result<Vec<Form>> {
    Reader {
        source: digest(text),
        functions: HashMap::new(),
    }
    .all(&expression::parse(text)?)
}

/// Returns nothing for a name or a list.
fn datum(expression: &Expression) -> Result<Option<Datum>> {
    let word = match &expression.content {
        Content::Quoted(text) => return Ok(Some(Datum::Text(text.clone()))),
        Content::List(_) => return Ok(None),
        Content::Word(word) => word.as_str(),
    };
    if !word
        .trim_start_matches(['+', '-', '.'])
        .starts_with(|first: char| first.is_ascii_digit())
    {
        return Ok(match word {
            "True" | "true" => Some(Datum::Bool(true)),
            "False" | "false" => Some(Datum::Bool(false)),
            _ => None,
        });
    }
    let number = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).map(u64::cast_signed),
        None => word.parse(),
    };
    let fault = |_| {
        expression.place.error(
            format!("`{word}` is not a whole number of 64 bits"),
            "Write it as 42, -7 or 0xff.",
        )
    };
    number.map(|number| Some(Datum::Int(number))).map_err(fault)
}

fn name(expression: &Expression) -> Result<String> {
    let is_name = |word: &&str| {
        word.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !word.contains(|one: char| one == ':' || one.is_control())
    };
    let word = expression
        .word()
        .filter(is_name)
        .filter(|_| datum(expression) == Ok(None));
    word.map(String::from).ok_or_else(|| {
        expression.place.error(
            "expected a name",
            "Begin a name with a letter, and put no colon in it.",
        )
    })
}

fn is_type(expression: &Expression) -> bool {
    expression.word().is_some_and(|word| word.starts_with("::"))
}

fn kind(expression: &Expression) -> Result<Option<Type>> {
    match expression.word().and_then(|word| word.strip_prefix("::")) {
        Some("pure-symbolic") => Ok(None),
        word => Type::NAMES
            .iter()
            .find(|(_, name)| Some(*name) == word)
            .map(|(kind, _)| Some(*kind))
            .ok_or_else(|| {
                expression.place.error(
                    "unknown type",
                    "The types are ::int, ::bool, ::string and ::pure-symbolic.",
                )
            }),
    }
}

fn trace(form: &Form) -> Option<Term> {
    match form {
        Form::Value(value) => Some(value.trace.clone()),
        Form::Variable(name, _) => Some(Term::input(name)),
        Form::Call(name, _, arguments) => Term::call(
            Operator::named(name)?,
            arguments.iter().map(trace).collect::<Option<_>>()?,
        ),
        _ => None,
    }
}

impl Reader {
    fn all(&mut self, expressions: &[Expression]) -> Result<Vec<Form>> {
        expressions.iter().map(|one| self.form(one)).collect()
    }

    fn body(&mut self, expressions: &[Expression]) -> Result<Form> {
        match expressions {
            [only] => self.form(only),
            _ => self.all(expressions).map(Form::Do),
        }
    }

    fn form(&mut self, expression: &Expression) -> Result<Form> {
        let Content::List(list) = &expression.content else {
            return Ok(match datum(expression)? {
                Some(datum) => Form::Value(Value::literal(datum, (self.source, expression.place))),
                None => Form::Variable(name(expression)?, None),
            });
        };
        let head = list.first().and_then(Expression::word);
        let Some((head, example)) = EXAMPLES.into_iter().find(|(known, _)| Some(*known) == head)
        else {
            let heads = EXAMPLES.map(|(head, _)| head).join(", ");
            return Err(expression.place.error(
                head.map_or("expected a form".into(), |head| {
                    format!("unknown form `{head}`")
                }),
                format!("Begin it with one of {heads}, as in (call + x 1)."),
            ));
        };
        Ok(match (head, &list[1..]) {
            ("call", [target, rest @ ..]) => self.call(target, rest)?,
            ("if", [condition, yes, no]) => Form::If(Box::new([
                self.form(condition)?,
                self.form(yes)?,
                self.form(no)?,
            ])),
            ("while", [condition, body @ ..]) if !body.is_empty() => {
                Form::While(Box::new([self.form(condition)?, self.body(body)?]))
            }
            ("set", [target, form]) => Form::Set(name(target)?, Box::new(self.form(form)?)),
            ("do", all @ [_, ..]) => Form::Do(self.all(all)?),
            (
                "define",
                [
                    own,
                    Expression {
                        content: Content::List(parameters),
                        ..
                    },
                    body @ ..,
                ],
            ) if !body.is_empty() => self.define(own, parameters, body)?,
            ("variable", [own]) => Form::Variable(name(own)?, None),
            ("variable", [own, declared]) => Form::Variable(name(own)?, kind(declared)?),
            ("value", [own, declared, first, trace, second, tag])
                if [first.word(), second.word()] == [Some("trace:"), Some("tag:")] =>
            {
                Form::Value(self.value(own, declared, trace, tag)?)
            }
            _ => {
                return Err(expression.place.error(
                    format!("this `{head}` has the wrong arguments"),
                    format!("Write it as {example}."),
                ));
            }
        })
    }

    fn define(
        &mut self,
        own: &Expression,
        parameters: &[Expression],
        body: &[Expression],
    ) -> Result<Form> {
        let called = name(own)?;
        if Operator::named(&called).is_some()
            || self
                .functions
                .insert(called.clone(), parameters.len())
                .is_some()
        {
            return Err(own.place.error(
                format!("there is a function `{called}` already"),
                "Give this one another name.",
            ));
        }
        let function = Function {
            parameters: parameters.iter().map(name).collect::<Result<_>>()?,
            body: self.body(body)?,
        };
        Ok(Form::Define(called, Rc::new(function)))
    }

    fn call(&mut self, target: &Expression, rest: &[Expression]) -> Result<Form> {
        let (declared, arguments) = match rest {
            [first, arguments @ ..] if is_type(first) => (kind(first)?, arguments),
            _ => (None, rest),
        };
        let called = target.word().unwrap_or_default();
        let operator = Operator::named(called);
        let count = operator
            .map(|one| one.takes().len())
            .or_else(|| self.functions.get(called).copied())
            .ok_or_else(|| {
                let names: Vec<_> = Operator::ALL
                    .iter()
                    .map(|operator| operator.name())
                    .collect();
                target.place.error(
                    format!("unknown function `{called}`"),
                    format!("Define it above, or call one of: {}", names.join(" ")),
                )
            })?;
        if arguments.len() < count
            || (arguments.len() > count && !operator.is_some_and(Operator::chains))
        {
            return Err(target.place.error(
                format!("`{called}` has the wrong number of arguments"),
                format!("Give it {count}."),
            ));
        }
        Ok(Form::Call(called.into(), declared, self.all(arguments)?))
    }

    fn value(
        &mut self,
        own: &Expression,
        declared: &Expression,
        written: &Expression,
        tag: &Expression,
    ) -> Result<Value> {
        let (datum, kind) = (datum(own)?, kind(declared)?);
        let trace = trace(&self.form(written)?).ok_or_else(|| {
            written.place.error(
                "expected a trace",
                "Give literals, variables and calls of operators, each with one or two arguments.",
            )
        })?;
        let fits = match (&datum, trace.node()) {
            (Some(datum), _) => {
                kind == Some(datum.kind()) && trace.evaluate(&Inputs::new()).as_ref() == Some(datum)
            }
            (None, super::Node::Call(operator, _)) => {
                own.word() == Some("?") && kind == Some(operator.gives())
            }
            (None, node) => own.word() == Some("?") && matches!(node, super::Node::Input(_)),
        };
        if !fits {
            return Err(own.place.error(
                "this value does not fit its type or its trace",
                "Give what the trace comes to, or ? if that has a variable in it.",
            ));
        }
        let parsed = tag.word().and_then(|word| word.parse().ok());
        let tag = parsed.ok_or_else(|| tag.place.error("expected a tag", "Give a UUID."))?;
        Ok(Value {
            datum,
            kind,
            trace,
            tag,
        })
    }
}
