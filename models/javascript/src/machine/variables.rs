//! Reading, setting and declaring variables, and assigning to patterns.

use std::rc::Rc;

use super::state::{Machine, Result};
use crate::syntax::tree::{Code, Expression, Kind, Pattern};
use crate::text::Text;
use crate::value::{Key, Property, Scope, Value};

/// What can be read and then written, with its parts evaluated once.
pub enum Place {
    Variable(Rc<Scope>, Text),
    /// An object and a key.
    Property(Value, Value),
    /// A name that no scope has.
    Global(Text),
}

impl Machine<'_> {
    pub fn resolve(&mut self, name: &Text, mut scope: &Rc<Scope>) -> Result<Place> {
        let mut unknown_owner = None;
        loop {
            if scope.variables.borrow().contains_key(name) {
                return Ok(Place::Variable(scope.clone(), name.clone()));
            }
            match &scope.object {
                Some(object @ Value::Unknown(_)) => unknown_owner = unknown_owner.or(Some(object)),
                Some(object) if self.has(object, &name.clone().into())? => {
                    return Ok(Place::Property(object.clone(), Value::Text(name.clone())));
                }
                _ => {}
            }
            let Some(parent) = &scope.parent else { break };
            scope = parent;
        }
        // The object of a `with` that is unknown gets the names that nothing else has.
        Ok(match unknown_owner.filter(|_| !self.is_global(name)) {
            Some(object) => Place::Property(object.clone(), Value::Text(name.clone())),
            None => Place::Global(name.clone()),
        })
    }

    fn initialized(&mut self, name: &Text, value: Value) -> Result {
        if value.is_unset() {
            return Err(self.error(
                "ReferenceError",
                &format!("Cannot access '{name}' before initialization"),
            ));
        }
        Ok(value)
    }

    pub fn variable(&mut self, name: &Text, innermost: &Rc<Scope>) -> Result {
        let mut scope = Some(innermost);
        while let Some(own) = scope.filter(|own| own.object.is_none()) {
            let found = own
                .variables
                .borrow()
                .get(name)
                .map(|(value, _)| value.clone());
            if let Some(value) = found {
                return self.initialized(name, value);
            }
            scope = own.parent.as_ref();
        }
        let place = match scope {
            Some(scope) => self.resolve(name, scope)?,
            None => Place::Global(name.clone()),
        };
        self.read(&place)
    }

    pub fn place(&mut self, target: &Expression, scope: &Rc<Scope>) -> Result<Place> {
        let place = match &target.kind {
            Kind::Name(name) => self.resolve(name, scope)?,
            Kind::Member(object, key) => {
                Place::Property(self.evaluate(object, scope)?, self.evaluate(key, scope)?)
            }
            _ => return Err(self.error("ReferenceError", "invalid assignment target")),
        };
        self.visit(target.site);
        Ok(place)
    }

    pub fn read(&mut self, place: &Place) -> Result {
        match place {
            Place::Variable(scope, name) => {
                let (value, _) = scope
                    .variables
                    .borrow()
                    .get(name)
                    .cloned()
                    .unwrap_or_default();
                self.initialized(name, value)
            }
            Place::Property(object, key) => self.member(object, key),
            Place::Global(name) => {
                match self.lookup(&self.global.clone(), &Key::Name(name.clone()))? {
                    Some(value) => Ok(value),
                    None => self.free_variable(&name.to_string()),
                }
            }
        }
    }

    pub fn write(&mut self, place: &Place, value: Value, is_first: bool) -> Result<()> {
        match place {
            Place::Variable(scope, name) => {
                let mut variables = scope.variables.borrow_mut();
                let (held, is_constant) = variables.entry(name.clone()).or_default();
                if held.is_unset() && !is_first {
                    drop(variables);
                    return self.initialized(name, Value::UNSET).map(drop);
                }
                if *is_constant && !is_first {
                    drop(variables);
                    return Err(self.error("TypeError", "Assignment to constant variable."));
                }
                *held = value;
                Ok(())
            }
            Place::Property(object, key) => self.set_member(object, key, value),
            Place::Global(name) => self.set(&self.global.clone(), Key::Name(name.clone()), value),
        }
    }

    /// Declares the `var`s of some code in the nearest function, or as globals.
    pub fn hoist(&mut self, code: &Code, mut scope: &Rc<Scope>) {
        while let (false, Some(parent)) = (scope.is_function, &scope.parent) {
            scope = parent;
        }
        crate::meter::work(code.variables.len());
        for name in &code.variables {
            if scope.parent.is_some() {
                scope
                    .variables
                    .borrow_mut()
                    .entry(name.clone())
                    .or_default();
            } else if !self.is_global(name) {
                self.define(
                    &self.global.clone(),
                    Key::Name(name.clone()),
                    Property::default(),
                );
            }
        }
    }

    /// `is_first` lets it set constants.
    pub fn assign(
        &mut self,
        pattern: &Pattern,
        value: Value,
        scope: &Rc<Scope>,
        is_first: bool,
    ) -> Result<()> {
        match pattern {
            Pattern::Target(target) => {
                let place = self.place(target, scope)?;
                self.write(&place, value, is_first)
            }
            Pattern::Default(inner, default) => {
                let value = if self.is_undefined(&value)? {
                    self.evaluate(default, scope)?
                } else {
                    value
                };
                self.assign(inner, value, scope, is_first)
            }
            Pattern::Array(parts, rest) => {
                // What is symbolic is read by index, since its length would fork the path.
                let is_indexed = self.is_array(&value) || matches!(value, Value::Unknown(_));
                let list = if is_indexed {
                    value
                } else {
                    self.iterate(&value).and_then(|all| self.new_array(all))?
                };
                for (index, part) in parts.iter().enumerate() {
                    let element = self.get(&list, &Key::Index(index))?;
                    part.iter()
                        .try_for_each(|part| self.assign(part, element.clone(), scope, is_first))?;
                }
                let Some(rest) = rest else { return Ok(()) };
                let all = self.iterate(&list)?;
                let others = self.new_array(all.into_iter().skip(parts.len()))?;
                self.assign(rest, others, scope, is_first)
            }
            Pattern::Object(parts, rest) => {
                let mut taken = Vec::new();
                for (key, part) in parts {
                    let key = self.evaluate(key, scope)?;
                    let property = self.member(&value, &key)?;
                    self.assign(part, property, scope, is_first)?;
                    taken.push(key);
                }
                let Some(rest) = rest else { return Ok(()) };
                if let Value::Unknown(_) = value {
                    return self.assign(rest, value, scope, is_first);
                }
                let others = self.new_object();
                self.copy_properties(&others, &value)?;
                for key in &taken {
                    self.delete(&others, key)?;
                }
                self.assign(rest, others, scope, is_first)
            }
        }
    }
}
