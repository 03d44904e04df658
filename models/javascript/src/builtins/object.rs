//! `Object`.

use pixelfuzz_models::ir::Type;

use crate::machine::{Machine, Result};
use crate::value::{Class, Key, Property, Value, nth};

impl Machine<'_> {
    pub fn object_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let (first, second) = (nth(arguments, 0), nth(arguments, 1));
        Ok(match (name, first) {
            ("Object", _) if first.is_nullish() => self.new_object(),
            ("Object", _) if first.kind().is_some() => self.boxed(first.clone()),
            ("keys" | "getOwnPropertyNames", _) if first.is_nullish() => {
                return Err(self.error("TypeError", "Cannot convert undefined or null to object"));
            }
            ("keys" | "getOwnPropertyNames", _) => self
                .key_names(first, name != "keys")
                .and_then(|all| self.new_array(all))?,
            ("getOwnPropertyDescriptor", _) => self.descriptor(first, second)?,
            ("getPrototypeOf", Value::Unknown(_)) => self.get(first, &"__proto__".into())?,
            ("getPrototypeOf", _) => self.prototype_of(first),
            ("isFrozen", _) => Value::Bool(
                !matches!(first, Value::Object(index) if !self.objects[*index].is_frozen),
            ),
            ("hasOwnProperty", _) => Value::Bool(self.contains_key(this, first, true)?),
            ("isPrototypeOf", _) => {
                Value::Bool(matches!(first, Value::Object(_)) && self.inherits(first, this))
            }
            ("toString", _) => format!("[object {}]", self.tag_of(this)).as_str().into(),
            ("valueOf", _) => this.clone(),
            _ => {
                match (name, first) {
                    ("defineProperty", _) => {
                        self.define_described(first, second, nth(arguments, 2))?;
                    }
                    ("assign", _) => arguments
                        .iter()
                        .skip(1)
                        .try_for_each(|source| self.copy_properties(first, source))?,
                    ("setPrototypeOf", _) => self.set_prototype(first, second.clone())?,
                    ("freeze", Value::Object(index)) => self.objects[*index].is_frozen = true,
                    _ => {}
                }
                first.clone()
            }
        })
    }

    fn tag_of(&self, value: &Value) -> &'static str {
        match (
            &self.known(value),
            self.class(value),
            self.known(value).kind(),
        ) {
            (Value::Undefined, ..) => "Undefined",
            (Value::Null, ..) => "Null",
            (_, Some(Class::Boxed(primitive)), _) => self.tag_of(primitive),
            (_, Some(Class::RegExp(_)), _) => "RegExp",
            (.., Some(Type::Text)) => "String",
            (.., Some(Type::Bool)) => "Boolean",
            (.., Some(_)) => "Number",
            _ if self.is_function(value) => "Function",
            _ if self.is_array(value) && self.inherits(value, &self.prototypes.array) => "Array",
            _ if self.is_array(value) => "Arguments",
            _ => "Object",
        }
    }

    fn descriptor(&mut self, object: &Value, key: &Value) -> Result {
        let key = Key::from(self.concrete_text(key)?);
        let Some(property) = self.own(object, &key)? else {
            return Ok(Value::Undefined);
        };
        let own = match property.accessors.map(|pair| *pair) {
            Some([getter, setter]) => [("get", getter), ("set", setter)],
            None => [
                ("value", property.value),
                ("writable", Value::Bool(!property.is_read_only)),
            ],
        };
        let common = [
            ("enumerable", Value::Bool(!property.is_hidden)),
            ("configurable", Value::Bool(true)),
        ];
        let descriptor = self.new_object();
        for (name, value) in own.into_iter().chain(common) {
            self.define(&descriptor, name.into(), value.into());
        }
        Ok(descriptor)
    }

    fn define_described(&mut self, object: &Value, key: &Value, descriptor: &Value) -> Result<()> {
        let (Ok(name), Value::Object(_), false) =
            (self.key_of(key)?, object, self.is_array(object))
        else {
            let value = self.get(descriptor, &"value".into())?;
            return self
                .escape(descriptor)
                .and_then(|()| self.set_member(object, key, value));
        };
        let new = Property {
            is_read_only: true,
            ..Property::hidden(Value::Undefined)
        };
        let mut property = self.own(object, &name)?.unwrap_or(new);
        for field in ["value", "get", "set", "enumerable", "writable"] {
            let Some(value) = self.lookup(descriptor, &field.into())? else {
                continue;
            };
            match field {
                "value" => (property.value, property.accessors) = (value, None),
                "enumerable" => property.is_hidden = !self.is_truthy(&value)?,
                "writable" => property.is_read_only = !self.is_truthy(&value)?,
                _ => {
                    property.accessors.get_or_insert_default()[usize::from(field == "set")] = value;
                }
            }
        }
        self.define(object, name, property);
        Ok(())
    }
}
