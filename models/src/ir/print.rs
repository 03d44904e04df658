//! Forms and values in their canonical form, and terms in the short one.

use std::fmt::{Display, Formatter, Result, Write};

use super::{Datum, Form, Node, Term, Type, Value};

impl Display for Type {
    fn fmt(&self, out: &mut Formatter) -> Result {
        out.write_str(Self::NAMES[*self as usize].1)
    }
}

impl Display for Datum {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self {
            Self::Int(number) => write!(out, "{number}"),
            Self::Float(number) => write!(out, "{:?}", number.get()),
            Self::Bool(truth) => out.write_str(if *truth { "True" } else { "False" }),
            Self::Text(text) => {
                out.write_char('"')?;
                for one in text.chars() {
                    match one {
                        '\'' => out.write_char(one)?,
                        '\0' => out.write_str(r"\u{0}")?,
                        _ => write!(out, "{}", one.escape_debug())?,
                    }
                }
                out.write_char('"')
            }
        }
    }
}

/// Each item after a space, and then the closing parenthesis.
fn close(out: &mut Formatter, items: &[impl Display]) -> Result {
    items.iter().try_for_each(|item| write!(out, " {item}"))?;
    out.write_char(')')
}

fn annotation(kind: Option<Type>) -> String {
    kind.map_or("::pure-symbolic".into(), |kind| format!("::{kind}"))
}

impl Display for Term {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match self.node() {
            Node::Literal(datum) => datum.fmt(out),
            Node::Input(name) => out.write_str(name),
            Node::Call(operator, parts) => {
                write!(out, "(call {}", operator.name()).and_then(|()| close(out, parts))
            }
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let datum = self.datum.as_ref().map_or("?".into(), Datum::to_string);
        let (kind, trace, tag) = (annotation(self.kind), &self.trace, self.tag);
        write!(out, "(value {datum} {kind} trace: {trace} tag: {tag})")
    }
}

impl Display for Form {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let (head, forms) = match self {
            Self::Value(value) => return value.fmt(out),
            Self::Variable(name, kind) => {
                (format!("variable {name} {}", annotation(*kind)), &[][..])
            }
            Self::Call(name, kind, arguments) => {
                (format!("call {name} {}", annotation(*kind)), &arguments[..])
            }
            Self::If(parts) => ("if".into(), &parts[..]),
            Self::While(parts) => ("while".into(), &parts[..]),
            Self::Set(name, form) => (format!("set {name}"), std::slice::from_ref(&**form)),
            Self::For(parts) => ("for".into(), &parts[..]),
            Self::Break => ("break".into(), &[][..]),
            Self::Continue => ("continue".into(), &[][..]),
            Self::Return(form) => ("return".into(), std::slice::from_ref(&**form)),
            Self::Assume(form) => ("assume".into(), std::slice::from_ref(&**form)),
            Self::Declare(name, form) => (format!("define {name}"), std::slice::from_ref(&**form)),
            Self::DeclareInput(name, kind) => (
                format!("define-symbolic {name} {}", annotation(*kind)),
                &[][..],
            ),
            Self::Do(forms) => ("do".into(), &forms[..]),
            Self::Define(name, function) => {
                let head = if function.sees_caller {
                    "define-function"
                } else {
                    "define"
                };
                let head = format!("{head} {name} ({})", function.parameters.join(" "));
                (head, std::slice::from_ref(&function.body))
            }
        };
        write!(out, "({head}")?;
        close(out, forms)
    }
}
