//! Going through the keys and the items of a value.

use std::collections::HashSet;

use pixelfuzz_models::ir::Type;

use super::state::{Machine, Result};
use crate::meter;
use crate::value::{Key, Value};

impl Machine<'_> {
    /// The indices in their order, and then the names as they were added.
    pub fn own_keys(&mut self, value: &Value, with_hidden: bool) -> Result<Vec<Key>> {
        let mut keys: Vec<_> = match value {
            Value::Text(text) => self
                .grow(text.len())
                .map(|()| (0..text.len()).map(Key::Index).collect())?,
            _ if self.is_array(value) => {
                let present = self
                    .elements(value)?
                    .iter()
                    .enumerate()
                    .filter(|(_, element)| element.is_some());
                present.map(|(index, _)| Key::Index(index)).collect()
            }
            _ => Vec::new(),
        };
        if let Value::Object(index) = value {
            let properties = self.objects[*index].properties.iter();
            let is_symbol =
                |key: &Key| matches!(key, Key::Name(name) if name.starts_with(&[0x40, 0x40]));
            let listed = properties
                .filter(|(key, property)| (with_hidden || !property.is_hidden) && !is_symbol(key));
            keys.extend(listed.map(|(key, _)| key.clone()));
        }
        meter::work(keys.len());
        keys.sort_by_key(|key| {
            if let Key::Index(index) = key {
                *index
            } else {
                usize::MAX
            }
        });
        Ok(keys)
    }

    /// The own keys as `Object.keys` gives them, with those that are symbolic.
    pub fn key_names(&mut self, value: &Value, with_hidden: bool) -> Result<Vec<Value>> {
        if let Value::Unknown(index) = value {
            return Ok(vec![self.get_unknown(*index, &"(a key)".into())?]);
        }
        let keys = self.own_keys(value, with_hidden)?;
        self.reserve(keys.len() * 128)?;
        let mut names: Vec<_> = keys.iter().map(|key| Value::Text(key.text())).collect();
        if let Value::Object(index) = value {
            let keys = self.objects[*index]
                .symbolic
                .iter()
                .map(|(key, _)| key.clone());
            names.extend(keys.filter(Value::is_symbolic));
        }
        Ok(names)
    }

    /// What `for … in` goes through.
    pub fn enumerate(&mut self, value: &Value) -> Result<Vec<Value>> {
        let (mut holder, mut names, mut seen) = (value.clone(), Vec::new(), HashSet::new());
        while !holder.is_nullish() {
            let is_new =
                |name: &Value| !matches!(name, Value::Text(name) if !seen.insert(name.to_vec()));
            names.extend(self.key_names(&holder, false)?.into_iter().filter(is_new));
            holder = self.prototype_of(&holder);
        }
        Ok(names)
    }

    pub fn copy_properties(&mut self, target: &Value, source: &Value) -> Result<()> {
        // An unknown has every property, so the copy falls back on it.
        if let Value::Unknown(_) = source {
            return self.set_prototype(target, source.clone());
        }
        for name in self.key_names(source, false)? {
            let value = self.member(source, &name)?;
            self.set_member(target, &name, value)?;
        }
        Ok(())
    }

    /// What `for … of` and spreading go through. An unknown has one item.
    pub fn iterate(&mut self, value: &Value) -> Result<Vec<Value>> {
        match value {
            Value::Unknown(index) => Ok(vec![self.get_unknown(*index, &Key::Index(0))?]),
            Value::Text(text) => {
                self.reserve(text.len() * 128)?;
                let is_pair = |one: &u16, next: &u16| {
                    (0xd800..0xdc00).contains(one) && (0xdc00..0xe000).contains(next)
                };
                Ok(text.chunk_by(is_pair).map(Value::from).collect())
            }
            Value::Symbolic(_, Type::Text) => self
                .split_symbolic(value, &"".into())
                .and_then(|all| self.iterate(&all)),
            _ if self.is_array(value) => {
                let elements = self.elements(value)?;
                meter::scan(elements.len());
                Ok(elements
                    .iter()
                    .map(|element| element.clone().unwrap_or_default())
                    .collect())
            }
            _ => self
                .call_library("%iterate", std::slice::from_ref(value))
                .and_then(|all| self.iterate(&all)),
        }
    }
}
