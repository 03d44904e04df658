//! From S-expressions to forms, short or canonical.

use std::collections::HashMap;
use std::rc::Rc;

use super::expression::{self, Content, Expression, SyntaxError};
use super::{Datum, Form, Function, Inputs, Node, Operator, Term, Type, Value, digest};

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
    let (source, functions) = (digest(text), HashMap::new());
    Reader { source, functions }.all(&expression::parse(text)?)
}

/// Returns nothing for a name or a list.
fn datum(expression: &Expression) -> Result<Option<Datum>> {
    let word = match &expression.content {
        Content::Quoted(text) => return Ok(Some(Datum::Text(text.clone()))),
        Content::List(_) => return Ok(None),
        Content::Word(word) => word.as_str(),
    };
    let digits = word.trim_start_matches(['+', '-', '.']);
    if !digits.starts_with(|first: char| first.is_ascii_digit()) {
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
        let cause = format!("`{word}` is not a whole number of 64 bits");
        expression.place.error(cause, "Write it as 42, -7 or 0xff.")
    };
    number.map(|number| Some(Datum::Int(number))).map_err(fault)
}

fn name(expression: &Expression) -> Result<String> {
    let is_name = |word: &&str| {
        word.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !word.contains(|one: char| one == ':' || one.is_control())
    };
    let word = expression.word().filter(is_name);
    let name = word.filter(|_| datum(expression) == Ok(None));
    let cure = "Begin a name with a letter, and put no colon in it.";
    name.map(String::from)
        .ok_or_else(|| expression.place.error("expected a name", cure))
}

fn is_type(expression: &Expression) -> bool {
    expression.word().is_some_and(|word| word.starts_with("::"))
}

fn kind(expression: &Expression) -> Result<Option<Type>> {
    let word = expression.word().and_then(|word| word.strip_prefix("::"));
    let cure = "The types are ::int, ::bool, ::string and ::pure-symbolic.";
    match Type::NAMES.iter().find(|(_, name)| Some(*name) == word) {
        Some((kind, _)) => Ok(Some(*kind)),
        None if word == Some("pure-symbolic") => Ok(None),
        None => Err(expression.place.error("unknown type", cure)),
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
            let unknown = head.map(|head| format!("unknown form `{head}`"));
            let cause = unknown.as_deref().unwrap_or("expected a form");
            let cure = format!("Begin it with one of {heads}, as in (call + x 1).");
            return Err(expression.place.error(cause, cure));
        };
        let wrong_arguments = || {
            let cause = format!("this `{head}` has the wrong arguments");
            Err(expression
                .place
                .error(cause, format!("Write it as {example}.")))
        };
        Ok(match (head, &list[1..]) {
            ("call", [target, rest @ ..]) => self.call(target, rest)?,
            ("if", [condition, yes, no]) => {
                let parts = [self.form(condition)?, self.form(yes)?, self.form(no)?];
                Form::If(Box::new(parts))
            }
            ("while", [condition, body @ ..]) if !body.is_empty() => {
                Form::While(Box::new([self.form(condition)?, self.body(body)?]))
            }
            ("set", [target, form]) => Form::Set(name(target)?, Box::new(self.form(form)?)),
            ("do", all @ [_, ..]) => Form::Do(self.all(all)?),
            ("define", [own, parameters, body @ ..]) if !body.is_empty() => {
                let Content::List(parameters) = &parameters.content else {
                    return wrong_arguments();
                };
                self.define(own, parameters, body)?
            }
            ("variable", [own]) => Form::Variable(name(own)?, None),
            ("variable", [own, declared]) => Form::Variable(name(own)?, kind(declared)?),
            ("value", [own, declared, first, trace, second, tag])
                if [first.word(), second.word()] == [Some("trace:"), Some("tag:")] =>
            {
                Form::Value(self.value(own, declared, trace, tag)?)
            }
            _ => return wrong_arguments(),
        })
    }

    fn define(
        &mut self,
        own: &Expression,
        parameters: &[Expression],
        body: &[Expression],
    ) -> Result<Form> {
        let called = name(own)?;
        if Operator::named(&called).is_some() || self.functions.contains_key(&called) {
            let cause = format!("there is a function `{called}` already");
            return Err(own.place.error(cause, "Give this one another name."));
        }
        self.functions.insert(called.clone(), parameters.len());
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
        let built_in = operator.map(|one| one.takes().len());
        let Some(count) = built_in.or_else(|| self.functions.get(called).copied()) else {
            let names: Vec<_> = Operator::ALL.iter().map(|one| one.name()).collect();
            let cause = format!("unknown function `{called}`");
            let cure = format!("Define it above, or call one of: {}", names.join(" "));
            return Err(target.place.error(cause, cure));
        };
        let chains = operator.is_some_and(Operator::chains);
        if arguments.len() < count || (arguments.len() > count && !chains) {
            let cause = format!("`{called}` has the wrong number of arguments");
            return Err(target.place.error(cause, format!("Give it {count}.")));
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
            (None, _) if own.word() != Some("?") => false,
            (None, Node::Call(operator, _)) => kind == Some(operator.gives()),
            (None, node) => matches!(node, Node::Input(_)),
        };
        if !fits {
            let cause = "this value does not fit its type or its trace";
            let cure = "Give what the trace comes to, or ? if that has a variable in it.";
            return Err(own.place.error(cause, cure));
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
