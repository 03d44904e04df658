//! Reading, setting and deleting properties.

use std::collections::VecDeque;

use pixelfuzz_models::ir::{Operator, Type};

use super::state::{Flow, Machine, Result};
use crate::value::{Class, Key, Property, Value};
use crate::{meter, number};

impl Machine<'_> {
    /// An error is the text of a key that is symbolic.
    pub fn key_of(&mut self, value: &Value) -> Result<std::result::Result<Key, Value>> {
        Ok(match value {
            Value::Number(number) => Ok(Key::of_number(*number)),
            Value::Text(name) => Ok(name.clone().into()),
            _ => match self.text_of(value)? {
                Value::Text(name) => Ok(name.into()),
                symbolic => Err(symbolic),
            },
        })
    }

    pub fn define(&mut self, object: &Value, key: Key, property: Property) {
        if let Value::Object(index) = object
            && self.objects[*index]
                .properties
                .insert(key, property)
                .is_none()
        {
            self.memory.grow(3 * size_of::<(Key, Property)>());
        }
    }

    pub fn prototype_of(&self, value: &Value) -> Value {
        match (value, value.kind()) {
            (Value::Object(index), _) => &self.objects[*index].prototype,
            (_, Some(Type::Text)) => &self.prototypes.string,
            (_, Some(Type::Bool)) => &self.prototypes.boolean,
            (_, Some(Type::Int | Type::Float)) => &self.prototypes.number,
            _ => &Value::Null,
        }
        .clone()
    }

    /// Whether an object is a value's prototype, or that one's, and so on.
    pub fn inherits(&self, value: &Value, from: &Value) -> bool {
        let mut chain = std::iter::successors(Some(self.prototype_of(value)), |link| {
            meter::work(1);
            (!link.is_nullish()).then(|| self.prototype_of(link))
        });
        chain.any(|link| link == *from)
    }

    pub fn set_prototype(&mut self, object: &Value, prototype: Value) -> Result<()> {
        if let (Value::Object(index), Value::Object(_) | Value::Unknown(_) | Value::Null) =
            (object, &prototype)
        {
            if prototype == *object || self.inherits(&prototype, object) {
                return Err(self.error("TypeError", "Cyclic __proto__ value"));
            }
            self.objects[*index].prototype = prototype;
        }
        Ok(())
    }

    pub fn boxed(&mut self, primitive: Value) -> Value {
        let prototype = self.prototype_of(&primitive);
        self.create(Class::Boxed(primitive), prototype)
    }

    /// A property that a value has itself.
    pub fn own(&mut self, value: &Value, key: &Key) -> Result<Option<Property>> {
        let hidden = |value: Value| Ok(Some(Property::hidden(value)));
        let object = match (value, key) {
            (Value::Text(text), Key::Index(index)) => {
                return Ok(text
                    .get(*index..=*index)
                    .map(|unit| Value::from(unit).into()));
            }
            (_, Key::Index(index)) if value.is_text() => {
                return Ok(self.character(value, &(*index).into())?.map(Into::into));
            }
            _ if value.is_text() && key.is("length") => return hidden(self.length_of(value)),
            (Value::Object(index), _) => &self.objects[*index],
            _ => return Ok(None),
        };
        match (&object.class, key) {
            (Class::Array(elements), Key::Index(index)) => {
                Ok(elements.get(*index).cloned().flatten().map(Into::into))
            }
            (Class::Array(elements), _) if key.is("length") => hidden(elements.len().into()),
            (Class::Fields(..), Key::Index(index)) => {
                Ok(self.field(value, &(*index).into())?.map(Into::into))
            }
            (Class::Fields(text, separator), _) if key.is("length") => {
                let parts = [text, separator].map(|term| Value::Symbolic(term.clone(), Type::Text));
                hidden(self.apply(Operator::Fields, &[&parts[0], &parts[1]]))
            }
            (class, _) => match (object.properties.get(key), class) {
                (Some(property), _) => Ok(Some(property.clone())),
                (_, Class::Boxed(primitive)) => self.own(&primitive.clone(), key),
                (_, Class::Closure(code, _)) if key.is("prototype") && !code.is_arrow => {
                    let prototype = self.new_object();
                    self.define(
                        &prototype,
                        "constructor".into(),
                        Property::hidden(value.clone()),
                    );
                    self.define(value, key.clone(), Property::hidden(prototype.clone()));
                    hidden(prototype)
                }
                (_, Class::Closure(code, _)) if key.is("name") => {
                    hidden(code.name.clone().map_or("".into(), Value::Text))
                }
                (_, Class::Closure(code, _)) if key.is("length") => {
                    hidden(code.parameters.len().into())
                }
                (_, Class::Native(_, name)) if key.is("name") => hidden((*name).into()),
                _ => Ok(None),
            },
        }
    }

    /// Looks along the prototypes. An unknown among them has every property.
    fn find(&mut self, value: &Value, key: &Key) -> Result<Option<Property>> {
        let mut holder = value.clone();
        while !holder.is_nullish() {
            if let Value::Unknown(index) = holder {
                return Ok(Some(self.get_unknown(index, key)?.into()));
            }
            if let Some(property) = self.own(&holder, key)? {
                return Ok(Some(property));
            }
            meter::work(1);
            holder = self.prototype_of(&holder);
        }
        Ok(None)
    }

    pub fn has(&mut self, value: &Value, key: &Key) -> Result<bool> {
        Ok(self.find(value, key)?.is_some())
    }

    pub fn lookup(&mut self, value: &Value, key: &Key) -> Result<Option<Value>> {
        match self.find(value, key)? {
            Some(Property {
                accessors: Some(accessors),
                ..
            }) if accessors[0] != Value::Undefined => {
                self.call(&accessors[0], value, &[]).map(Some)
            }
            found => Ok(found.map(|property| property.value)),
        }
    }

    pub fn get(&mut self, value: &Value, key: &Key) -> Result {
        if value.is_nullish() {
            let name = if *value == Value::Null {
                "null"
            } else {
                "undefined"
            };
            return Err(self.error(
                "TypeError",
                &format!("Cannot read properties of {name} (reading '{key}')"),
            ));
        }
        match self.lookup(value, key)? {
            Some(found) => Ok(found),
            None if key.is("__proto__") => Ok(self.prototype_of(value)),
            None if *value == self.global => Ok(self.global_unknown(&key.to_string())),
            None => Ok(Value::Undefined),
        }
    }

    /// The latest value that an object has got under a symbolic key that equals this one.
    pub fn symbolic_entry(&mut self, object: &Value, key: &Value) -> Result<Option<Value>> {
        let Value::Object(index) = object else {
            return Ok(None);
        };
        for position in (0..self.objects[*index].symbolic.len()).rev() {
            let ((own, value), name) = (
                self.objects[*index].symbolic[position].clone(),
                self.text_of(key)?,
            );
            if self.is_equal(&own, &name)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The own key that a symbolic one equals on this path.
    pub fn matching_key(&mut self, object: &Value, name: &Value) -> Result<Option<Key>> {
        for key in self.own_keys(object, false)? {
            if self.is_equal(name, &Value::Text(key.text()))? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    /// `object[key]`
    pub fn member(&mut self, object: &Value, key: &Value) -> Result {
        let is_sequence = object.is_text() || self.is_array(object);
        let key = &self.settled(key, if is_sequence { Type::Float } else { Type::Text });
        if matches!(key, Value::Symbolic(_, Type::Int | Type::Float)) && is_sequence {
            return Ok(self.element_at(object, key)?.unwrap_or_default());
        }
        if let Value::Unknown(index) = object
            && let Some(result) =
                self.opaque_result(&format!("{}.item", self.unknowns[*index].label), key)
        {
            return Ok(result);
        }
        let own = match self.key_of(key)? {
            Ok(key)
                if matches!(self.class(object), Some(Class::Plain))
                    && self.has(&self.prototype_of(object), &key)? =>
            {
                return self.get(object, &key);
            }
            own => own,
        };
        if let Some(value) = self.symbolic_entry(object, key)? {
            return Ok(value);
        }
        match own {
            Ok(key) => self.get(object, &key),
            Err(name) if *object == self.global => self.global_by_name(&name),
            Err(name) => self
                .matching_key(object, &name)?
                .map_or(Ok(Value::Undefined), |key| self.get(object, &key)),
        }
    }

    /// `object[key] = value`
    pub fn set_member(&mut self, object: &Value, key: &Value, value: Value) -> Result<()> {
        match (self.key_of(key)?, object) {
            (Ok(key), _) => {
                if *object == self.global && matches!(value, Value::Object(_)) {
                    self.published.insert(key.to_string(), value.clone());
                }
                if let Value::Object(index) = object
                    && !self.objects[*index].symbolic.is_empty()
                {
                    self.objects[*index]
                        .symbolic
                        .push((Value::Text(key.text()), value.clone()));
                    self.grow(2)?;
                }
                self.set(object, key, value)
            }
            (Err(name), Value::Object(index)) => {
                self.objects[*index].symbolic.push((name, value));
                self.grow(2)
            }
            (Err(_), _) => self.escape(&value),
        }
    }

    pub fn set(&mut self, object: &Value, key: Key, value: Value) -> Result<()> {
        let index = match object {
            Value::Object(index) => *index,
            Value::Unknown(index) => return self.set_unknown(*index, key, value),
            _ if object.is_nullish() => {
                return Err(self.error(
                    "TypeError",
                    &format!("Cannot set properties of undefined (setting '{key}')"),
                ));
            }
            _ => return Ok(()),
        };
        if self.is_array(object) && (matches!(key, Key::Index(_)) || key.is("length")) {
            return self.set_element(index, &key, value);
        }
        if key.is("__proto__") {
            return self.set_prototype(object, value);
        }
        let is_own = self.objects[index].properties.contains_key(&key);
        match self.find(object, &key)? {
            Some(Property {
                accessors: Some(accessors),
                ..
            }) if accessors[1] != Value::Undefined => {
                self.call(&accessors[1], object, &[value])?;
            }
            Some(old) if old.is_read_only || old.accessors.is_some() => {}
            _ if self.objects[index].is_frozen => {}
            old => {
                self.note_assignment(object, &key, &value)?;
                let is_hidden =
                    old.is_some_and(|old| old.is_hidden) && (is_own || key.is("prototype"));
                self.define(
                    object,
                    key,
                    Property {
                        is_hidden,
                        ..value.into()
                    },
                );
            }
        }
        Ok(())
    }

    fn set_element(&mut self, array: usize, key: &Key, mut value: Value) -> Result<()> {
        let (object, present) = (
            Value::Object(array),
            self.elements(&Value::Object(array))?.len(),
        );
        let length = match (key, self.objects[array].element) {
            _ if self.objects[array].is_frozen => return Ok(()),
            (Key::Index(index), None) => present.max(index + 1),
            (Key::Index(index), Some((bits, is_signed))) if *index < present => {
                value = self.narrowed(&value, bits, is_signed)?;
                present
            }
            (_, Some(_)) => return Ok(()),
            (Key::Name(_), None) => number::to_size(self.concrete_number(&value)?),
        };
        self.grow(length.saturating_sub(present))?;
        let elements = self.elements(&object)?;
        elements.resize(length, None);
        if let Key::Index(index) = key {
            elements[*index] = Some(value);
        }
        Ok(())
    }

    /// Those of an array. If their number is symbolic, the path forks on it.
    pub fn elements(&mut self, array: &Value) -> Result<&mut VecDeque<Option<Value>>> {
        let (Value::Object(index), true) = (array, self.is_array(array)) else {
            self.unsupported("changing something that is not an array with a method of arrays");
            return Err(Flow::End);
        };
        if let Class::Fields(..) = self.objects[*index].class {
            let mut all = VecDeque::new();
            while let Some(field) = self.field(array, &all.len().into())? {
                all.push_back(Some(field));
            }
            self.objects[*index].class = Class::Array(all);
        }
        match &mut self.objects[*index].class {
            Class::Array(elements) => Ok(elements),
            _ => Err(Flow::End),
        }
    }

    pub fn delete(&mut self, object: &Value, key: &Value) -> Result<bool> {
        match (self.key_of(key)?, object) {
            (_, Value::Object(index)) if self.objects[*index].is_frozen => return Ok(false),
            (Ok(Key::Index(index)), _) if self.is_array(object) => {
                self.elements(object)?.get_mut(index).map(Option::take);
            }
            (Ok(key), Value::Object(index)) => {
                meter::scan(self.objects[*index].properties.len());
                self.objects[*index].properties.shift_remove(&key);
            }
            (Err(_), Value::Object(_)) => {
                drop(self.unsupported("`delete` with a key that depends on an input"));
            }
            _ => {}
        }
        Ok(true)
    }
}
