//! Calling functions, and running code that the script has made.

use std::rc::Rc;

use pixelfuzz_models::ir::Type;

use super::state::{Flow, Machine, Result};
use crate::meter;
use crate::report::{Category, Reason};
use crate::syntax::tree::{Code, Flavour, Script};
use crate::syntax::{self, Origin, Refusal, intern};
use crate::value::{Class, Property, Scope, Value};

/// About where Node.js throws. Some scripts recurse until they get that error.
const DEEPEST_CALLS: usize = 10_000;
/// What a source costs as a tree, for each of its bytes. Its functions may live to the end of the run.
const MEMORY_PER_SOURCE_BYTE: usize = 16;
const STEPS_PER_PARSE: usize = 300;
const LONGEST_SNIPPET: usize = 200;
const MOST_SNIPPETS: usize = 1000;

impl Machine<'_> {
    pub fn closure(&mut self, code: &Rc<Code>, scope: &Rc<Scope>) -> Value {
        self.create(
            Class::Closure(code.clone(), scope.clone()),
            self.prototypes.function.clone(),
        )
    }

    pub fn is_native(&self, function: &Value, name: &str) -> bool {
        matches!(self.class(function), Some(Class::Native(_, own)) if *own == name)
    }

    /// An error of the language, as thrown.
    pub fn error(&mut self, kind: &str, message: &str) -> Flow {
        let error = self.new_object();
        let made = self
            .variable(&intern(&format!("%{kind}")), &self.scope.clone())
            .and_then(|prototype| {
                self.set_prototype(&error, prototype)?;
                self.set(&error, "message".into(), message.into())
            });
        self.thrown_at = self.site;
        made.err().unwrap_or(Flow::Throw(error))
    }

    /// Calls one of the functions that the library has for the machine.
    pub fn call_library(&mut self, name: &str, arguments: &[Value]) -> Result {
        let function = self.variable(&intern(name), &self.scope.clone())?;
        self.call(&function, &Value::Undefined, arguments)
    }

    pub fn call(&mut self, function: &Value, this: &Value, arguments: &[Value]) -> Result {
        self.tick()?;
        if meter::is_stack_full() && self.counts.call_depth < DEEPEST_CALLS / 2 {
            return Err(self.give_up("the end of the stack"));
        }
        if self.counts.call_depth >= DEEPEST_CALLS || meter::is_stack_full() {
            return Err(self.error("RangeError", "Maximum call stack size exceeded"));
        }
        let site = self.site;
        self.counts.call_depth += 1;
        let result = match (function, self.class(function)) {
            (Value::Unknown(index), _) => self.call_unknown(*index, arguments, false),
            (_, Some(Class::Closure(code, scope))) => {
                let (code, scope) = (code.clone(), scope.clone());
                self.call_closure(function, &code, &scope, this, arguments)
            }
            (_, Some(&Class::Native(family, name))) => {
                self.call_native(family, name, this, arguments)
            }
            _ => Err(self.error("TypeError", "a value that is no function is called")),
        };
        self.counts.call_depth -= 1;
        self.site = site;
        result
    }

    fn call_closure(
        &mut self,
        function: &Value,
        code: &Code,
        outer: &Rc<Scope>,
        this: &Value,
        arguments: &[Value],
    ) -> Result {
        if code.flavour == Flavour::Generator {
            self.visit(code.site);
            return Ok(self.unsupported("a generator"));
        }
        self.called.insert(code.site);
        let scope = Scope::new(
            Some(outer),
            code.parameters.len() + code.variables.len(),
            true,
            None,
        );
        let result = match self
            .bind(function, code, &scope, this, arguments)
            .and_then(|()| self.block(&code.block, &scope))
        {
            Err(Flow::Return(value)) => Ok(value),
            Ok(()) | Err(Flow::Break(_) | Flow::Continue(_)) => Ok(Value::Undefined),
            Err(other) => Err(other),
        };
        match (code.flavour, result) {
            (Flavour::Async, Ok(value)) => self.call_library("%resolve", &[value]),
            (Flavour::Async, Err(Flow::Throw(error))) => {
                if self.counts.guards == 0 {
                    self.note_uncaught(&error);
                }
                self.call_library("%reject", &[error])
            }
            (_, result) => result,
        }
    }

    fn bind(
        &mut self,
        function: &Value,
        code: &Code,
        scope: &Rc<Scope>,
        this: &Value,
        arguments: &[Value],
    ) -> Result<()> {
        if code.uses.this {
            let is_global = this.is_nullish() && !code.is_strict;
            scope.declare(
                &intern("this"),
                if is_global { &self.global } else { this }.clone(),
            );
        }
        if code.uses.arguments {
            let list = self.new_array(arguments.iter().cloned())?;
            self.set_prototype(&list, self.prototypes.object.clone())?;
            self.define(&list, "callee".into(), Property::hidden(function.clone()));
            scope.declare(&intern("arguments"), list);
        }
        self.hoist(code, scope);
        if let (true, Some(name)) = (code.binds_name, &code.name) {
            scope
                .variables
                .borrow_mut()
                .entry(name.clone())
                .or_insert((function.clone(), false));
        }
        let mut names = Vec::new();
        for (index, pattern) in code.parameters.iter().chain(&code.rest).enumerate() {
            let value = if index < code.parameters.len() {
                arguments.get(index).cloned().unwrap_or_default()
            } else {
                self.new_array(arguments.iter().skip(index).cloned())?
            };
            if let Some(name) = pattern.name() {
                scope.declare(name, value);
                continue;
            }
            pattern.add_names(&mut names);
            for name in names.drain(..) {
                scope.declare(&name, Value::Undefined);
            }
            self.assign(pattern, value, scope, true)?;
        }
        Ok(())
    }

    pub fn construct(&mut self, function: &Value, arguments: &[Value]) -> Result {
        if let Value::Unknown(index) = function {
            return self.call_unknown(*index, arguments, true);
        }
        match self.class(function) {
            Some(Class::Closure(code, _)) if !code.is_arrow => {}
            Some(Class::Native(_, "String" | "Number" | "Boolean")) => {
                let primitive = self.call(function, &Value::Undefined, arguments)?;
                return Ok(self.boxed(primitive));
            }
            Some(Class::Native(..)) => return self.call(function, &Value::Undefined, arguments),
            _ => {
                return Err(self.error(
                    "TypeError",
                    "a value that is no constructor is used with `new`",
                ));
            }
        }
        let (object, prototype) = (self.new_object(), self.get(function, &"prototype".into())?);
        self.set_prototype(&object, prototype)?;
        Ok(match self.call(function, &object, arguments)? {
            result @ (Value::Object(_) | Value::Unknown(_)) => result,
            _ => object,
        })
    }

    /// Parses code that the script has made.
    pub fn compile(&mut self, source: &str) -> Result<Rc<Script>> {
        meter::work(source.len());
        let key = (source.len() <= LONGEST_SNIPPET).then(|| (source.to_owned(), self.site.line));
        if let Some(script) = key.as_ref().and_then(|key| self.shared.snippets.get(key)) {
            return Ok(script.clone());
        }
        meter::work(STEPS_PER_PARSE);
        self.reserve(source.len() * MEMORY_PER_SOURCE_BYTE)?;
        match syntax::parse(source, Origin::Generated(self.site.line.max(1))) {
            Ok(script) => {
                if source.contains("function") || source.contains("=>") {
                    self.memory.grow(source.len() * MEMORY_PER_SOURCE_BYTE);
                }
                if self.shared.snippets.len() < MOST_SNIPPETS {
                    self.shared
                        .snippets
                        .extend(key.map(|key| (key, script.clone())));
                }
                Ok(script)
            }
            Err(Refusal::Invalid(error)) => Err(self.error("SyntaxError", &error.cause)),
            Err(Refusal::Excessive(error)) => {
                Err(self.give_up(&format!("generated code: {}", error.cause)))
            }
        }
    }

    /// Runs a script in a scope, and gives the value of its last expression.
    pub fn run_script(&mut self, script: &Script, scope: &Rc<Scope>) -> Result {
        if meter::is_stack_full() {
            return Err(self.give_up("the end of the stack"));
        }
        let for_windows = self.for_script_host(script)?;
        let code = &for_windows.as_deref().unwrap_or(script).code;
        self.hoist(code, scope);
        let outer = std::mem::take(&mut self.completion);
        let result = self.enter(&code.block, scope).and_then(|own| {
            // Later code sees the `let` of the file itself.
            if self.site.line == 0 {
                self.scope = own.clone();
            }
            self.all(&code.block.body, &own)
        });
        let completion = std::mem::replace(&mut self.completion, outer);
        match result {
            Err(flow @ (Flow::Throw(_) | Flow::End)) => Err(flow),
            _ => Ok(completion),
        }
    }

    /// The script as the conditional compilation of Windows Script Host reads it, on the path where that is on.
    fn for_script_host(&mut self, script: &Script) -> Result<Option<Rc<Script>>> {
        let Some((line, _)) = script.conditional_comments.first() else {
            return Ok(None);
        };
        if !self.decide("JScript runs the code in `@cc_on` comments".into())? {
            return Ok(None);
        }
        let mut source = script.code.source.0.to_string();
        for (_, bytes) in script.conditional_comments.iter().rev() {
            let inner = source[bytes.start + 2..bytes.end].trim_start_matches("@cc_on");
            let code = inner
                .trim_end_matches("*/")
                .trim_end_matches('@')
                .to_owned();
            source.replace_range(bytes.clone(), &code);
        }
        let origin = if self.site.line == 0 {
            Origin::File
        } else {
            Origin::Generated(self.site.line)
        };
        let parsed = syntax::parse(&source, origin).ok();
        if parsed.is_none() {
            self.site.line = *line;
            self.gap(
                Reason::Unsupported,
                "conditional compilation with `@if` or `@set` is not supported",
            );
        }
        Ok(parsed)
    }

    /// Brings code to a sink. Returns its text if that is concrete, and otherwise the unknown that it gives.
    pub fn code_for(
        &mut self,
        sink: &str,
        code: &Value,
    ) -> Result<std::result::Result<String, Value>> {
        self.arrive(sink, Category::Code, code)?;
        Ok(match (self.opaque_result(sink, code), code) {
            (None, Value::Text(text)) => Ok(text.to_source()),
            (result, _) => Err(result.unwrap_or_default()),
        })
    }

    pub fn eval(&mut self, sink: &str, arguments: &[Value], scope: &Rc<Scope>) -> Result {
        let code = self.settled(arguments.first().unwrap_or(&Value::Undefined), Type::Text);
        if !code.is_text() {
            return Ok(code);
        }
        let site = self.site;
        let result = match self.code_for(sink, &code)? {
            Ok(source) => self
                .compile(&source)
                .and_then(|script| self.run_script(&script, scope)),
            Err(unknown) => Ok(unknown),
        };
        self.site = site;
        result
    }
}
