//! The functions that run code, the methods of functions, and what the library needs from the machine.

use std::rc::Rc;

use pixelfuzz_models::ir::Type;
use serde::de::IgnoredAny;

use crate::machine::{Flow, Machine, Result};
use crate::regex::Regex;
use crate::value::{Class, Property, Value, nth};
use crate::{number, syntax};

impl Machine<'_> {
    pub fn global_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let (first, rest) = (nth(arguments, 0), arguments.get(1..).unwrap_or_default());
        match name {
            "call" => self.call(this, first, rest),
            "apply" => {
                let list = self.list_of(nth(arguments, 1))?;
                self.call(
                    this,
                    first,
                    &list
                        .into_iter()
                        .map(Option::unwrap_or_default)
                        .collect::<Vec<_>>(),
                )
            }
            "toString" => Ok(self.source_of(this)),
            "eval" => self.eval("eval", arguments, &self.scope.clone()),
            "Function" => self.new_function(arguments),
            "require" => self.require(first),
            "setTimeout" | "setInterval" | "setImmediate" => {
                let given = arguments
                    .iter()
                    .skip(if name == "setImmediate" { 1 } else { 2 });
                let is_callback =
                    matches!(first, Value::Unknown(index) if self.unknowns[*index].is_function());
                let function = match if is_callback {
                    first.clone()
                } else {
                    self.settled(first, Type::Text)
                } {
                    code if code.is_text() => match self.code_for(name, &code)? {
                        Ok(_) => self.call_library("%later", &[code])?,
                        Err(unknown) => return Ok(unknown),
                    },
                    function => function,
                };
                let delay = nth(arguments, 1)
                    .number()
                    .filter(|_| name != "setImmediate")
                    .map_or(0, number::to_size);
                Ok(self.set_timer(
                    function,
                    given.cloned().collect(),
                    delay,
                    name == "setInterval",
                ))
            }
            "clearTimeout" | "clearInterval" => {
                self.cleared_timers
                    .extend(first.number().map(number::to_size));
                Ok(Value::Undefined)
            }
            _ => self.for_library(name, first, rest),
        }
    }

    fn for_library(&mut self, name: &str, first: &Value, rest: &[Value]) -> Result {
        let second = nth(rest, 0);
        match (name, first) {
            ("defer", _) => self.defer(first.clone()),
            ("runNextTask", _) => return self.run_next_task().map(Value::Bool),
            ("run", Value::Text(source)) => {
                return self
                    .compile(&source.to_source())
                    .and_then(|script| self.run_script(&script, &self.scope.clone()));
            }
            ("isConcrete", _) => {
                return Ok(Value::Bool(!matches!(
                    first,
                    Value::Symbolic(..) | Value::Unknown(_)
                )));
            }
            ("isText", _) => return Ok(Value::Bool(self.settled(first, Type::Text).is_text())),
            // Unlike a `try`, this gives no unknown call a reason to throw.
            ("attempt", _) => {
                return match self.call(first, &Value::Undefined, &[]) {
                    Err(Flow::Throw(error)) => self.call(second, &Value::Undefined, &[error]),
                    other => other,
                };
            }
            ("sourceOf" | "flagsOf", _) => {
                let part = |regex: Rc<Regex>| {
                    if name == "sourceOf" {
                        &regex.source
                    } else {
                        &regex.flags
                    }
                    .as_str()
                    .into()
                };
                return Ok(self.regex_of(first).map_or("".into(), part));
            }
            ("identity", Value::Object(index)) => return Ok((*index).into()),
            ("share", Value::Text(name)) => self
                .scope
                .declare(&syntax::intern(&format!("%{name}")), second.clone()),
            ("unsupported", Value::Text(what)) => return Ok(self.unsupported(&what.to_string())),
            ("unknown", Value::Text(name)) => return Ok(self.global_unknown(&format!("({name})"))),
            ("parseJson", _) => return self.parse_json(first),
            ("makeTyped", Value::Object(index)) => {
                let bits = second
                    .number()
                    .and_then(|bits| number::to_size(bits).try_into().ok());
                self.objects[*index].element =
                    bits.map(|bits| (bits, *nth(rest, 1) == Value::Bool(true)));
            }
            // Moves properties to an object, where they are not enumerable.
            ("hide", _) => {
                let Value::Object(source) = second else {
                    return Ok(Value::Undefined);
                };
                for (key, property) in std::mem::take(&mut self.objects[*source].properties) {
                    self.define(
                        first,
                        key,
                        Property {
                            is_hidden: true,
                            ..property
                        },
                    );
                }
            }
            _ => {}
        }
        Ok(Value::Undefined)
    }

    fn source_of(&self, function: &Value) -> Value {
        match self.class(function) {
            Some(Class::Closure(code, _)) if code.site.line != 0 => {
                code.source.0[code.source.1.clone()].into()
            }
            Some(Class::Native(_, name)) => format!("function {name}() {{ [native code] }}")
                .as_str()
                .into(),
            _ => "function () { [native code] }".into(),
        }
    }

    fn new_function(&mut self, arguments: &[Value]) -> Result {
        let (body, parameters) = arguments
            .split_last()
            .map_or(("".into(), &[][..]), |(last, rest)| (last.clone(), rest));
        let (body, parameters) = (
            self.text_of(&body)?,
            self.new_array(parameters.iter().cloned())?,
        );
        let parameters = self.join(&parameters, &",".into())?;
        match (self.code_for("Function", &body)?, parameters) {
            (Ok(body), Value::Text(parameters)) => {
                let script = self.compile(&format!(
                    "(function anonymous({}\n) {{\n{body}\n}})",
                    parameters.to_source()
                ))?;
                self.run_script(&script, &self.scope.clone())
            }
            (Ok(_), parameters) => Ok(self
                .code_for("Function", &parameters)?
                .err()
                .unwrap_or_default()),
            (Err(unknown), _) => Ok(unknown),
        }
    }

    fn parse_json(&mut self, text: &Value) -> Result {
        let text = self.text_of(text)?;
        let source = match (self.opaque_result("JSON.parse", &text), text) {
            (None, Value::Text(text)) => text.to_source(),
            _ if self.throws("JSON.parse", || "JSON.parse throws".into()) => {
                return Err(self.error("SyntaxError", "Unexpected token in JSON"));
            }
            (unknown, _) => return Ok(unknown.unwrap_or_default()),
        };
        if let Err(error) = serde_json::from_str::<IgnoredAny>(&source) {
            return Err(self.error("SyntaxError", &error.to_string()));
        }
        // What is valid JSON is also a literal.
        let script = self.compile(&format!("({source})"))?;
        self.run_script(&script, &self.scope.clone())
    }
}
