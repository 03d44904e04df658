//! From S-expressions to forms: short ones, canonical ones, and those that akvo prints.

use std::collections::HashMap;
use std::rc::Rc;

use uuid::Uuid;

use super::expression::{self, Content, Expression};
use super::read_value::{Result, checked, datum, field, is_type, name, tag, trace, typed};
use super::{Datum, Form, Function, Node, Operator, Term, Value, digest, infix};

/// Each form, with an example for when it is written wrongly.
const EXAMPLES: [(&str, &str); 21] = [
    ("call", "(call + x 1)"),
    ("if", "(if (call < x 1) \"yes\" \"no\")"),
    ("while", "(while (call < x 9) (set x (call + x 1)))"),
    (
        "for",
        "(for (set i 0) (call < i 9) (set i (call + i 1)) (call print i))",
    ),
    ("break", "(break)"),
    ("continue", "(continue)"),
    ("return", "(return x)"),
    ("assume", "(assume (call < x 9))"),
    ("set", "(set x 1)"),
    ("set!", "(set! x 1)"),
    ("do", "(do (set x 1) x)"),
    ("begin", "(begin (set x 1) x)"),
    ("define", "(define x 1) or (define twice (x) (call * x 2))"),
    ("define-symbolic", "(define-symbolic x ::int)"),
    (
        "define-function",
        "(define-function twice ::int (x) (call * x 2))",
    ),
    (
        "define-symbolic-function",
        "(define-symbolic-function read ::int (x))",
    ),
    ("variable", "(variable x ::pure-symbolic)"),
    (
        "value",
        "(value 10 ::int trace: 10 tag: 67e55044-10b1-426f-9247-bb680e5fe0c8)",
    ),
    ("symbolic-call", "(symbolic-call read ::int x)"),
    ("symbolic-variable", "(symbolic-variable x ::int)"),
    (
        "symbolic-value",
        "(symbolic-value 67e55044-10b1-426f-9247-bb680e5fe0c8 ::int)",
    ),
];

#[derive(Default)]
struct Reader {
    /// With its place, this is the origin of a literal.
    source: u64,
    /// How many parameters each function has that has been defined so far.
    functions: HashMap<String, usize>,
    /// The name that `define-symbolic` has given to each tag.
    inputs: HashMap<String, String>,
}

/// Reads a program.
pub fn read(text: &str) -> Result<Vec<Form>> {
    let source = digest(text);
    Reader {
        source,
        ..Reader::default()
    }
    .all(&expression::parse(text)?)
}

/// A parameter is a name, or a form that begins with one, such as `(variable x ::int)`.
fn parameter(expression: &Expression) -> Result<String> {
    match &expression.content {
        Content::List(list) if list.len() > 1 => name(&list[1]),
        _ => name(expression),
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

    fn literal(&self, datum: Datum, at: &Expression) -> Value {
        Value::literal(datum, (self.source, at.place))
    }

    fn form(&mut self, expression: &Expression) -> Result<Form> {
        let list = match (&expression.content, datum(expression)?) {
            (_, Some(datum)) => return Ok(Form::Value(self.literal(datum, expression))),
            (Content::List(list), _) => list,
            (Content::BareValue(text, written), _) => {
                let mut value = self.literal(Datum::Text(text.clone()), expression);
                value.tag = written
                    .as_ref()
                    .and_then(|tag| tag.parse().ok())
                    .unwrap_or(value.tag);
                return Ok(Form::Value(value));
            }
            _ => return Ok(Form::Variable(name(expression)?, None)),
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
        self.compound(head, &list[1..])?.ok_or_else(|| {
            let cause = format!("this `{head}` has the wrong arguments");
            expression
                .place
                .error(cause, format!("Write it as {example}."))
        })
    }

    /// Returns nothing if the arguments do not fit the form.
    fn compound(&mut self, head: &str, arguments: &[Expression]) -> Result<Option<Form>> {
        Ok(Some(match (head, arguments) {
            ("call" | "symbolic-call", [target, rest @ ..]) => {
                self.call(target, rest, head == "symbolic-call")?
            }
            ("if", [condition, yes, no @ ..]) if no.len() < 2 => Form::If(Box::new([
                self.form(condition)?,
                self.form(yes)?,
                self.body(no)?,
            ])),
            ("while", [condition, body @ ..]) if !body.is_empty() => {
                Form::While(Box::new([self.form(condition)?, self.body(body)?]))
            }
            ("for", [first, condition, step, body @ ..]) if !body.is_empty() => {
                let (first, condition) = (self.form(first)?, self.form(condition)?);
                Form::For(Box::new([
                    first,
                    condition,
                    self.form(step)?,
                    self.body(body)?,
                ]))
            }
            ("break", []) => Form::Break,
            ("continue", []) => Form::Continue,
            ("return", [] | [_]) => Form::Return(Box::new(self.body(arguments)?)),
            ("assume", [condition]) => Form::Assume(Box::new(self.form(condition)?)),
            ("set" | "set!", [target, form]) => {
                Form::Set(name(target)?, Box::new(self.form(form)?))
            }
            ("do" | "begin", all) => Form::Do(self.all(all)?),
            ("define" | "define-function" | "define-symbolic-function", [own, rest @ ..]) => {
                return self.define(head, own, typed(rest)?.1);
            }
            ("define-symbolic", [own, rest @ ..]) => {
                let (kind, [] | [_]) = typed(rest)? else {
                    return Ok(None);
                };
                if let Some(written) = rest.last().filter(|last| !is_type(last)) {
                    self.inputs.insert(tag(written)?.to_string(), name(own)?);
                }
                Form::DeclareInput(name(own)?, kind)
            }
            ("variable" | "symbolic-variable", [own, rest @ ..]) => match typed(rest)? {
                (kind, []) => Form::Variable(name(own)?, kind),
                _ => return Ok(None),
            },
            ("value", [own, rest @ ..]) => return self.value(own, rest),
            ("symbolic-value", [own, rest @ ..]) => self.symbolic_value(own, rest)?,
            _ => return Ok(None),
        }))
    }

    fn define(
        &mut self,
        head: &str,
        own: &Expression,
        rest: &[Expression],
    ) -> Result<Option<Form>> {
        let called = name(own)?;
        if let ("define", [form]) = (head, rest) {
            return Ok(Some(Form::Declare(called, Box::new(self.form(form)?))));
        }
        let [
            Expression {
                content: Content::List(parameters),
                ..
            },
            body @ ..,
        ] = rest
        else {
            return Ok(None);
        };
        let earlier = self.functions.insert(called.clone(), parameters.len());
        if earlier.is_some() {
            let cause = format!("there is a function `{called}` already");
            return Err(own.place.error(cause, "Give this one another name."));
        }
        let function = Function {
            parameters: parameters.iter().map(parameter).collect::<Result<_>>()?,
            body: self.body(body)?,
            sees_caller: head != "define",
        };
        Ok(Some(Form::Define(called, Rc::new(function))))
    }

    fn call(
        &mut self,
        target: &Expression,
        rest: &[Expression],
        is_symbolic: bool,
    ) -> Result<Form> {
        let (declared, arguments) = typed(rest)?;
        let called = target.word().unwrap_or_default();
        let defined = self.functions.get(called).copied();
        let operator = Operator::named(called).filter(|_| defined.is_none());
        let Some(count) = defined.or(operator.map(|one| one.takes().len())) else {
            // In a short form, an unknown name is more likely a typing mistake.
            if is_symbolic || arguments.len() < rest.len() || called == "print" {
                return Ok(Form::Call(name(target)?, declared, self.all(arguments)?));
            }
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

    fn value(&mut self, own: &Expression, rest: &[Expression]) -> Result<Option<Form>> {
        let trace = match (field(rest, "trace:"), datum(own)?) {
            (Some([written]), _) => trace(&self.form(written)?).ok_or_else(|| {
                let cure = "Give literals, variables and calls of operators.";
                written.place.error("expected a trace", cure)
            })?,
            // An infix trace adds nothing to a value that is known.
            (_, Some(datum)) => Term::literal(datum),
            _ => return Ok(None),
        };
        let mut value = checked(own, typed(rest)?.0, trace, Uuid::nil())?;
        value.tag = match field(rest, "tag:") {
            Some([written]) if written.word() != Some("...") => tag(written)?,
            _ => self.literal(Datum::Bool(false), own).tag,
        };
        Ok(Some(Form::Value(value)))
    }

    fn input_named(&self, tag: &str) -> String {
        let start: String = tag
            .chars()
            .filter(char::is_ascii_hexdigit)
            .take(8)
            .collect();
        self.inputs
            .get(tag)
            .cloned()
            .unwrap_or(format!("value_{start}"))
    }

    fn symbolic_value(&mut self, own: &Expression, rest: &[Expression]) -> Result<Form> {
        let (kind, tag) = (typed(rest)?.0, tag(own)?);
        let mut value = Value {
            tag,
            ..Value::input(&self.input_named(&tag.to_string()), kind)
        };
        if let Some(words @ [first, _, _]) = field(rest, "trace:")
            && first.word() != Some("divmod")
        {
            value.trace = infix::trace(words, &|tag| self.input_named(tag)).ok_or_else(|| {
                let cure = "Write it as (OPERAND) OPERATOR (OPERAND), or leave the trace out.";
                first.place.error("expected a trace", cure)
            })?;
        }
        let form = match value.trace.node() {
            Node::Input(_) => Form::Value(value),
            _ => self.recomputed(&value.trace, own),
        };
        let Some([constraint, ..]) = field(rest, "constraint:") else {
            return Ok(form);
        };
        let condition = Form::Assume(Box::new(self.prefix(constraint)?));
        let it = || String::from("$it");
        Ok(Form::Do(vec![
            Form::Set(it(), Box::new(form)),
            condition,
            Form::Variable(it(), None),
        ]))
    }

    /// Reads a constraint, whose calls may lack the word `call`, as in `(< $it 10)`.
    fn prefix(&mut self, expression: &Expression) -> Result<Form> {
        if let Content::List(list) = &expression.content
            && let Some(operator) = list.first().and_then(|head| Operator::named(head.word()?))
        {
            let arguments = list[1..].iter().map(|one| self.prefix(one));
            return Ok(Form::Call(
                operator.name().into(),
                None,
                arguments.collect::<Result<_>>()?,
            ));
        }
        self.form(expression)
    }

    /// The calls that compute a trace. As forms, they choose their operators by the types that they meet.
    fn recomputed(&self, term: &Term, at: &Expression) -> Form {
        match term.node() {
            Node::Literal(datum) => Form::Value(self.literal(datum.clone(), at)),
            Node::Input(name) => Form::Value(Value::input(name, None)),
            Node::Call(operator, parts) => {
                let parts = parts.iter().map(|part| self.recomputed(part, at));
                Form::Call(operator.name().into(), None, parts.collect())
            }
        }
    }
}
