//! What is known about browsers, Node.js and Windows Script Host: their objects, and the shapes of their inputs.

use pixelfuzz_models::ir::{Datum, Float, Operator, Term, Type};

use super::state::{Flow, Machine, Origin, Result};
use super::unknown::{ANY, FUNCTION, NULL, NUMBER, OBJECT, STRING, UNDEFINED};
use crate::report::{Category, Reason};
use crate::text::Text;
use crate::value::{Class, Key, Value};

/// Names for the global object. A host has only some of them.
const GLOBAL_NAMES: &str = "window self global top parent frames";
const HOST_OBJECTS: &str = "document location navigator history localStorage sessionStorage screen process module exports WScript WSH";
const HOST_FUNCTIONS: &str =
    "ActiveXObject GetObject Enumerator XMLHttpRequest fetch alert prompt confirm Date";
/// These change how the script's own code runs, so an unknown cannot stand in for them.
const UNSUPPORTED: &str =
    "Proxy BigInt DataView ArrayBuffer WebAssembly Float32Array Float64Array Uint8ClampedArray";
const TEXT_PROPERTIES: &str = "hash href pathname host hostname protocol origin port URL documentURI baseURI referrer cookie \
    userAgent value innerHTML outerHTML innerText textContent responseText ScriptFullName ScriptName";
/// A call of one of these, or of a name that begins with `get`, gives the same each time.
const QUERIES: &str = "querySelector querySelectorAll attr val data param has $ jQuery require FileExists FolderExists Item";
/// Their functions are not methods of a string, whatever their names.
const LIBRARIES: &str = "$ _ jQuery lodash location argv";

/// For the inputs whose form is fixed: the name of a property, a pattern, and a value to start from.
const SHAPES: [(&str, &str, &str); 7] = [
    ("hash", "^(#.+)?$", "#x"),
    ("search", r"^(\?[^#]+)?$", "?x"),
    ("pathname", "^/[^?#]*$", "/"),
    ("href", "^https?://.", "https://example.com/#"),
    ("URL", "^https?://.", "https://example.com/#"),
    ("documentURI", "^https?://.", "https://example.com/#"),
    ("baseURI", "^https?://.", "https://example.com/#"),
];

pub fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

fn is_program_id(text: &Text) -> bool {
    (1..=64).contains(&text.len())
        && text
            .to_string()
            .chars()
            .all(|one| one.is_ascii_alphanumeric() || one == '.')
}

impl Machine<'_> {
    /// Whether the global object has a property, by the script's doing or by the host's.
    pub fn is_global(&self, name: &Text) -> bool {
        let is_hosted = |name: String| {
            [
                GLOBAL_NAMES,
                "document location navigator name WScript ActiveXObject",
            ]
            .iter()
            .any(|list| is_listed(list, &name))
        };
        self.objects[0]
            .properties
            .contains_key(&Key::Name(name.clone()))
            || is_hosted(name.to_string())
    }

    fn named_unknown(&mut self, label: &str, name: &str, origin: Origin, types: u8) -> Value {
        if !self.named.contains_key(label) {
            let index = self.new_unknown(label, name, origin, types);
            self.named.insert(label.into(), Value::Unknown(index));
        }
        self.named[label].clone()
    }

    /// A property of the global object that the script has not set.
    pub fn global_unknown(&mut self, name: &str) -> Value {
        if is_listed(UNSUPPORTED, name) {
            return self.unsupported(&format!("`{name}`"));
        }
        let types = match name {
            _ if is_listed(GLOBAL_NAMES, name) => return self.global.clone(),
            "Date" => FUNCTION,
            _ if is_listed(HOST_OBJECTS, name) => OBJECT | UNDEFINED,
            _ if is_listed(HOST_FUNCTIONS, name) => FUNCTION | UNDEFINED,
            _ => ANY,
        };
        let origin = if is_listed("WScript WSH", name) {
            Origin::ActiveX
        } else {
            Origin::Free
        };
        self.named_unknown(name, name, origin, types)
    }

    /// What `typeof` asks about, for a name that not every host has.
    pub fn presence_of(&mut self, name: &Text) -> Option<Value> {
        let (is_set, name) = (
            self.objects[0]
                .properties
                .contains_key(&Key::Name(name.clone())),
            name.to_string(),
        );
        match name.as_str() {
            "require" | "Buffer" => {
                Some(self.named_unknown(&name, &name, Origin::Free, FUNCTION | UNDEFINED))
            }
            _ if is_set => None,
            _ if is_listed(GLOBAL_NAMES, &name) => {
                Some(self.named_unknown(&name, &name, Origin::Free, OBJECT | UNDEFINED))
            }
            _ => Some(self.global_unknown(&name)),
        }
    }

    pub fn free_variable(&mut self, name: &str) -> Result {
        let value = self.global_unknown(name);
        let Value::Unknown(index) = value else {
            return Ok(value);
        };
        // Its first use decides whether it is there.
        let (question, is_first) = (
            format!("{name} is not defined"),
            self.counts.read.insert(index),
        );
        let may_be_missing = is_first && self.unknowns[index].types & UNDEFINED != 0;
        if self.path.answers.contains_key(&question)
            || (may_be_missing && self.throws(name, || question.clone()))
        {
            self.unknowns[index].types = UNDEFINED;
            return Err(self.error("ReferenceError", &question));
        }
        Ok(value)
    }

    /// A property of the global object whose name is symbolic: one of the script's own, `eval`, or an unknown.
    pub fn global_by_name(&mut self, name: &Value) -> Result {
        let global = self.global.clone();
        if self.is_equal(name, &"eval".into())? {
            return self.get(&global, &"eval".into());
        }
        match self.matching_key(&global, name)? {
            Some(key) => self.get(&global, &key),
            None => Ok(self.global_unknown("window[…]")),
        }
    }

    /// The input that an unknown is, with what is true of it on any path.
    pub fn host_input(&mut self, index: usize, kind: Type) -> Value {
        let unknown = &self.unknowns[index];
        let (label, is_length) = (unknown.label.clone(), unknown.name == "length");
        let name = if unknown.name == "location" {
            "href"
        } else {
            &unknown.name
        };
        let is_address =
            unknown.name == "location" || is_listed("location document", &unknown.owner);
        let shape = SHAPES
            .iter()
            .find(|shape| shape.0 == name && is_address && kind == Type::Text);
        if unknown.is_controlled {
            self.path.controlled.insert(label.clone());
        }
        let seed = match shape {
            Some((_, _, seed)) => Datum::Text((*seed).into()),
            None if is_length => Datum::Int(0),
            None => kind.zero(),
        };
        let input = self.input(&label, seed);
        match shape {
            Some((_, pattern, seed)) => {
                self.give(Operator::Matches, &input, Datum::Text((*pattern).into()));
                let site = Term::literal(Datum::Text(seed.trim_end_matches('#').into()));
                let familiar = Term::call(Operator::StartsWith, vec![Term::input(&label), site]);
                self.path
                    .preferences
                    .extend(familiar.filter(|_| seed.starts_with("http")));
            }
            None if is_length => self.give(Operator::AtLeast, &input, Datum::Int(0)),
            None => {}
        }
        input
    }

    fn give(&mut self, operator: Operator, input: &Value, datum: Datum) {
        if let Value::Symbolic(term, _) = input {
            self.path.givens.extend(Term::call(
                operator,
                vec![term.clone(), Term::literal(datum)],
            ));
        }
    }

    pub fn random(&mut self) -> Value {
        self.memory.grow(1024);
        let label = self.unique("Math.random()");
        let input = self.input(&label, Type::Float.zero());
        for (operator, bound) in [(Operator::AtLeast, 0.0), (Operator::Less, 1.0)] {
            if let Some(bound) = Float::new(bound) {
                self.give(operator, &input, Datum::Float(bound));
            }
        }
        input
    }

    pub fn require(&mut self, module: &Value) -> Result {
        let Value::Text(name) = self.text_of(module)? else {
            self.arrive("require", Category::Code, module)?;
            return Ok(self.opaque_result("require", module).unwrap_or_default());
        };
        if let Some(unknown) = self.opaque_result("require", module) {
            return self
                .arrive("require", Category::Code, module)
                .map(|()| unknown);
        }
        let name = name.to_string();
        let name = name.trim_start_matches("node:");
        if name == "buffer" {
            return Ok(self.global.clone());
        }
        Ok(self.named_unknown(
            &format!("require({})", Datum::Text(name.into())),
            name,
            Origin::Module,
            OBJECT | FUNCTION,
        ))
    }

    pub fn get_unknown(&mut self, index: usize, key: &Key) -> Result {
        let known = self.known(&Value::Unknown(index));
        if known.is_nullish() {
            return self.get(&known, key);
        }
        self.unknowns[index].types &= !(UNDEFINED | NULL);
        let (unknown, name) = (&self.unknowns[index], key.to_string());
        let is_text = unknown.types == STRING;
        let may_be_text =
            unknown.types & STRING != 0 && !is_listed(LIBRARIES, &unknown.name) && name != "search";
        if is_text && (name == "length" || matches!(key, Key::Index(_))) {
            let text = self.primitive_of_unknown(index, Type::Text);
            return self.get(&text, key);
        }
        if let Some(value) = unknown.properties.get(key) {
            return Ok(value.clone());
        }
        let prototype = match name.as_str() {
            "location" => return Ok(self.global_unknown("location")),
            "defaultView" | "parentWindow" => return Ok(self.global.clone()),
            "call" | "apply" | "bind" => &self.prototypes.function,
            "hasOwnProperty" => &self.prototypes.object,
            "toFixed" => &self.prototypes.number,
            "toString" if unknown.types == NUMBER => &self.prototypes.number,
            "toString" => &self.prototypes.string,
            _ if is_text || (may_be_text && !is_listed("length constructor link at", &name)) => {
                &self.prototypes.string
            }
            _ => &Value::Null,
        };
        if let Some(method) = self.own(&prototype.clone(), key)? {
            return Ok(method.value);
        }
        Ok(self.child(index, key, &name))
    }

    fn child(&mut self, parent: usize, key: &Key, name: &str) -> Value {
        let unknown = &self.unknowns[parent];
        let (owner, origin, is_controlled) =
            (unknown.name.clone(), unknown.origin, unknown.is_controlled);
        let label = match key {
            Key::Name(_)
                if name.starts_with(char::is_alphabetic)
                    && name.chars().all(|one| one.is_alphanumeric() || one == '_') =>
            {
                format!("{}.{name}", unknown.label)
            }
            Key::Name(name) => format!(
                "{}[{}]",
                unknown.label,
                self.describe(&Value::Text(name.clone()))
            ),
            Key::Index(index) => format!("{}[{index}]", unknown.label),
        };
        let types = match name {
            "length" => NUMBER,
            _ if is_listed(TEXT_PROPERTIES, name)
                || (name == "search" && owner == "location")
                || name == "(a key)" =>
            {
                STRING
            }
            _ => ANY,
        };
        let index = self.new_unknown(&label, name, origin, types);
        self.unknowns[index].is_controlled = is_controlled || owner == "Arguments";
        self.unknowns[index].owner = owner;
        self.unknowns[parent]
            .properties
            .insert(key.clone(), Value::Unknown(index));
        Value::Unknown(index)
    }

    pub fn set_unknown(&mut self, index: usize, key: Key, value: Value) -> Result<()> {
        self.note_assignment(&Value::Unknown(index), &key, &value)?;
        self.escape(&value)?;
        self.grow(2)?;
        self.unknowns[index].properties.insert(key, value);
        Ok(())
    }

    /// The results that are better known than an unknown could say.
    fn modelled_call(&mut self, index: usize, arguments: &[Value]) -> Result<Option<Value>> {
        let unknown = &self.unknowns[index];
        Ok(
            match (
                unknown.owner.as_str(),
                unknown.name.to_lowercase().as_str(),
                arguments,
            ) {
                ("WScript" | "WSH", "quit", _) | ("process", "exit", _) => return Err(Flow::End),
                // The variable's name says more than any value would.
                (_, "expandenvironmentstrings", [text]) => Some(self.text_of(text)?),
                ("path", "join", _) => {
                    let parts = self.new_array(arguments.iter().cloned())?;
                    Some(self.join(&parts, &"/".into())?)
                }
                ("util", "promisify", [function @ Value::Unknown(_)]) => Some(function.clone()),
                (_, "require", [module]) => Some(self.require(module)?),
                (
                    "" | "vm",
                    "execscript" | "runinthiscontext" | "runinnewcontext" | "runincontext",
                    [_, ..],
                )
                | (_, "eval", [_]) => {
                    let sink = unknown.name.clone();
                    Some(self.eval(&sink, arguments, &self.scope.clone())?)
                }
                _ => None,
            },
        )
    }

    pub fn call_unknown(&mut self, index: usize, arguments: &[Value], is_new: bool) -> Result {
        if self.known(&Value::Unknown(index)).is_nullish() {
            let message = format!("{} is not a function", self.unknowns[index].label);
            return Err(self.error("TypeError", &message));
        }
        if let Some(result) = self.modelled_call(index, arguments)? {
            return Ok(result);
        }
        self.note_call(index, arguments)?;
        let callee = &self.unknowns[index];
        let (name, mut origin, was_controlled) =
            (callee.name.clone(), callee.origin, callee.is_controlled);
        let is_date = callee.label.starts_with("Date") || callee.label.starts_with("new Date");
        let is_reliable = is_date
            || (callee.owner == "document"
                && (name.starts_with("write") || name.starts_with("get")));
        let callee = format!("{}{}", if is_new { "new " } else { "" }, callee.label);
        let (label, is_symbolic) = self.call_label(&callee, arguments);
        if !is_reliable && self.throws(&name, || format!("{label} throws")) {
            return Err(self.error("Error", &format!("{name} has failed")));
        }
        for argument in arguments {
            self.escape(argument)?;
        }
        let is_component = is_listed("activexobject createobject getobject", &name.to_lowercase());
        if is_component {
            origin = Origin::ActiveX;
        }
        let is_query = (name.starts_with("get") || is_listed(QUERIES, &name))
            && !is_symbolic
            && !label.contains('…');
        if let Some(known) = self.named.get(&label).filter(|_| is_query) {
            return Ok(known.clone());
        }
        let types = match name.as_str() {
            _ if is_new || is_component => OBJECT,
            _ if is_date && (name == "now" || name.starts_with("get")) => NUMBER,
            _ => ANY,
        };
        // A component goes by its own name, as in `WScript.Shell.Run`.
        let shown = match arguments {
            [Value::Text(id), ..] if is_component && !is_symbolic && is_program_id(id) => {
                id.to_string()
            }
            _ => label.clone(),
        };
        let result = self.new_unknown(&shown, &format!("{name}()"), origin, types);
        // What an unknown function makes of an input may be a cleaned copy of it.
        let is_passed_on =
            is_symbolic || arguments.iter().any(|one| matches!(one, Value::Unknown(_)));
        self.unknowns[result].is_controlled = match name.as_str() {
            "Arguments" => true,
            "parse" => is_passed_on,
            _ => was_controlled && !is_date && !is_passed_on && !is_component,
        };
        self.named.insert(label, Value::Unknown(result));
        Ok(Value::Unknown(result))
    }

    /// Reports an exception that nothing has caught, unless the path has only supposed it.
    pub fn note_uncaught(&mut self, error: &Value) {
        let is_error = matches!(self.class(error), Some(Class::Plain));
        let text = if is_error {
            self.text_of(error).unwrap_or_default()
        } else {
            error.clone()
        };
        let shown = match &text {
            Value::Text(text) if is_error => String::from_utf16_lossy(&text[..text.len().min(200)]),
            _ => self.describe(&text),
        };
        if !self.path.has_thrown {
            self.site = self.thrown_at;
            self.gap(
                Reason::Error,
                format!("a path ends with the uncaught exception {shown}"),
            );
        }
    }
}
