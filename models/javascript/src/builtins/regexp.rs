//! `RegExp`, and the methods of strings that take one: `match`, `replace` and `split`.

use std::rc::Rc;

use pixelfuzz_models::ir::Operator;

use super::string::find;
use crate::machine::{Flow, Machine, Result};
use crate::number;
use crate::regex::{Groups, Refusal, Regex};
use crate::text::Text;
use crate::value::{Class, Property, Value, nth};

const MOST_CACHED: usize = 1000;
/// What a concrete match costs to keep, in bytes.
const BYTES_PER_GROUP: usize = 160;

fn values_of(groups: &Groups, text: &Text) -> Vec<Value> {
    let value = |group: &Option<std::ops::Range<usize>>| {
        group
            .clone()
            .map_or(Value::Undefined, |range| text[range].into())
    };
    groups.iter().map(value).collect()
}

/// Adds a replacement to `result`, with its `$&`, `$1` and the like filled in.
fn expand(
    mut template: &[u16],
    text: &Text,
    groups: &Groups,
    names: &[Option<String>],
    result: &mut Vec<u16>,
) {
    let whole = groups[0].clone().unwrap_or_default();
    let group = |index: usize| &text[groups[index].clone().unwrap_or_default()];
    while let Some(dollar) = template.iter().position(|unit| *unit == u16::from(b'$'))
        && result.len() <= crate::text::LONGEST
    {
        result.extend(&template[..dollar]);
        let after =
            String::from_utf16_lossy(&template[dollar + 1..template.len().min(dollar + 64)]);
        let numbered = |digits: usize| {
            let index = after
                .get(..digits)
                .filter(|number| !number.starts_with('+'))?
                .parse()
                .ok()?;
            (1..groups.len())
                .contains(&index)
                .then(|| (group(index), digits))
        };
        let by_name = || {
            let (name, _) = after
                .strip_prefix('<')?
                .split_once('>')
                .filter(|_| names.iter().any(Option::is_some))?;
            let index = names.iter().position(|own| own.as_deref() == Some(name));
            Some((
                index.map_or(&[][..], |index| group(index + 1)),
                name.encode_utf16().count() + 2,
            ))
        };
        let (filling, taken) = match after.chars().next() {
            Some('$') => (&template[dollar..=dollar], 1),
            Some('&') => (group(0), 1),
            Some('`') => (&text[..whole.start], 1),
            Some('\'') => (&text[whole.end..], 1),
            _ => numbered(2)
                .or_else(|| numbered(1))
                .or_else(by_name)
                .unwrap_or((&template[dollar..=dollar], 0)),
        };
        result.extend(filling);
        template = &template[dollar + 1 + taken..];
    }
    result.extend(template);
}

impl Machine<'_> {
    pub fn new_regexp(&mut self, source: &Text, flags: &Text) -> Result {
        let key = (source.clone(), flags.clone());
        let regex = if let Some(known) = self.shared.regexes.get(&key) {
            known.clone()
        } else {
            self.grow(8 * source.len())?;
            match Regex::new(&source.to_source(), &flags.to_string()) {
                Ok(regex) => Rc::new(regex),
                Err(Refusal::Invalid(cause)) => return Err(self.error("SyntaxError", &cause)),
                Err(Refusal::Unsupported(what)) => return Ok(self.unsupported(what)),
            }
        };
        if self.shared.regexes.len() == MOST_CACHED {
            self.shared.regexes.clear();
        }
        self.shared.regexes.insert(key, regex.clone());
        let object = self.create(Class::RegExp(regex), self.prototypes.regexp.clone());
        self.define(&object, "lastIndex".into(), Property::hidden(0.into()));
        Ok(object)
    }

    pub fn regex_of(&self, value: &Value) -> Option<Rc<Regex>> {
        match self.class(value) {
            Some(Class::RegExp(regex)) => Some(regex.clone()),
            _ => None,
        }
    }

    pub fn regexp_function(&mut self, name: &str, this: &Value, arguments: &[Value]) -> Result {
        let first = nth(arguments, 0);
        if name == "RegExp" {
            let (source, flags) = match (self.regex_of(first), first) {
                (Some(regex), _) => (regex.source.as_str().into(), regex.flags.as_str().into()),
                (_, Value::Undefined) => ("".into(), "".into()),
                _ => (self.text_of(first)?, "".into()),
            };
            let flags = match nth(arguments, 1) {
                Value::Undefined => flags,
                given => self.concrete_text(given)?,
            };
            return match source {
                Value::Text(source) => self.new_regexp(&source, &flags),
                _ => Ok(self.unsupported("a regular expression that depends on an input")),
            };
        }
        let (Some(regex), text) = (self.regex_of(this), self.text_of(first)?) else {
            return Err(self.error("TypeError", "this is no regular expression"));
        };
        if name == "test" && text.is_symbolic() && !regex.has('g') {
            return Ok(self.apply_pattern(Operator::Matches, &text, &regex, None));
        }
        let found = self.exec(this, &regex, &text)?;
        Ok(if name == "test" {
            Value::Bool(found != Value::Null)
        } else {
            found
        })
    }

    fn search(&mut self, regex: &Regex, text: &Text, start: usize) -> Result<Option<Groups>> {
        regex
            .find(text, start, self.shared.limits.steps)
            .map_err(|_| self.give_up_on(regex))
    }

    fn give_up_on(&mut self, regex: &Regex) -> Flow {
        let start: String = regex.source.chars().take(40).collect();
        self.give_up(&format!(
            "the regular expression /{start}/, which backtracks too long"
        ))
    }

    /// The array for a match.
    pub fn match_result(
        &mut self,
        regex: &Regex,
        groups: Vec<Value>,
        index: Value,
        text: &Value,
    ) -> Result {
        let named = if regex.names.iter().any(Option::is_some) {
            self.new_object()
        } else {
            Value::Undefined
        };
        for (name, value) in regex.names.iter().zip(&groups[1..]) {
            if let Some(name) = name {
                self.define(&named, name.as_str().into(), value.clone().into());
            }
        }
        // Old scripts read the groups of the latest match from `RegExp.$1` and so on.
        let constructor = self.get(&self.prototypes.regexp.clone(), &"constructor".into())?;
        for (number, value) in groups.iter().enumerate().take(10).skip(1) {
            let value = if value.is_text() {
                value.clone()
            } else {
                "".into()
            };
            self.define(
                &constructor,
                format!("${number}").as_str().into(),
                Property::hidden(value),
            );
        }
        let array = self.new_array(groups)?;
        for (name, value) in [("index", index), ("input", text.clone()), ("groups", named)] {
            self.define(&array, name.into(), value.into());
        }
        Ok(array)
    }

    fn exec(&mut self, object: &Value, regex: &Regex, value: &Value) -> Result {
        let is_stateful = regex.has('g') || regex.has('y');
        let start = if is_stateful {
            self.get(object, &"lastIndex".into())
                .and_then(|start| self.whole(&start))?
        } else {
            0.into()
        };
        let (Value::Text(text), Value::Number(start)) = (value, &start) else {
            return self.symbolic_exec(object, regex, value, &start);
        };
        let found = self.search(regex, text, number::to_size(*start))?;
        let whole = found
            .as_ref()
            .and_then(|groups| groups[0].clone())
            .unwrap_or_default();
        if is_stateful {
            self.set(object, "lastIndex".into(), whole.end.into())?;
        }
        found.map_or(Ok(Value::Null), |groups| {
            self.match_result(regex, values_of(&groups, text), whole.start.into(), value)
        })
    }

    /// The matches of a regular expression or of a plain text, one after the other.
    fn matches(&mut self, text: &Text, pattern: &Value, is_global: bool) -> Result<Vec<Groups>> {
        let (regex, mut all, mut start) = (self.regex_of(pattern), Vec::new(), 0);
        while start <= text.len() && (is_global || all.is_empty()) {
            let found = match (&regex, pattern) {
                (Some(regex), _) => self.search(regex, text, start)?,
                (_, Value::Text(part)) => {
                    self.reserve_search(text, part)?;
                    find(text, part, start..=text.len()).map(|at| vec![Some(at..at + part.len())])
                }
                _ => None,
            };
            let Some(groups) = found else { break };
            let whole = groups[0].clone().unwrap_or_default();
            let is_in_pair = regex.as_ref().is_some_and(|regex| regex.has('u'))
                && text
                    .get(whole.end + 1)
                    .is_some_and(|unit| (0xdc00..0xe000).contains(unit));
            start = whole.end
                + if whole.is_empty() {
                    1 + usize::from(is_in_pair)
                } else {
                    0
                };
            if all.len() % 1024 == 1023 {
                self.reserve(all.len() * groups.len() * BYTES_PER_GROUP)?;
            }
            crate::meter::work(2);
            all.push(groups);
        }
        Ok(all)
    }

    pub fn match_text(&mut self, name: &str, value: &Value, pattern: &Value) -> Result {
        let flags = if name == "matchAll" {
            "g".into()
        } else {
            Value::Undefined
        };
        let object = match self.regex_of(pattern) {
            Some(_) => pattern.clone(),
            None => self.regexp_function("RegExp", pattern, &[pattern.clone(), flags])?,
        };
        let Some(regex) = self.regex_of(&object) else {
            return Ok(object);
        };
        match (name, value) {
            ("search", Value::Text(text)) => {
                let whole = self
                    .search(&regex, text, 0)?
                    .and_then(|groups| groups[0].clone());
                return Ok(whole.map_or(Value::Number(-1.0), |whole| whole.start.into()));
            }
            ("search", _) => return Ok(self.apply_pattern(Operator::Search, value, &regex, None)),
            _ if !regex.has('g') => return self.exec(&object, &regex, value),
            _ => self.set(&object, "lastIndex".into(), 0.into())?,
        }
        let mut all = Vec::new();
        if let Value::Text(text) = value {
            for groups in self.matches(text, &object, true)? {
                let (start, mut values) = (
                    groups[0].clone().unwrap_or_default().start,
                    values_of(&groups, text),
                );
                self.tick()?;
                all.push(if name == "match" {
                    values.swap_remove(0)
                } else {
                    self.match_result(&regex, values, start.into(), value)?
                });
            }
        } else {
            while let found @ Value::Object(_) = self.exec(&object, &regex, value)? {
                self.tick()?;
                all.push(if name == "match" {
                    self.member(&found, &0.into())?
                } else {
                    found
                });
            }
        }
        if all.is_empty() && name == "match" {
            Ok(Value::Null)
        } else {
            self.new_array(all)
        }
    }

    pub fn replace(&mut self, value: &Value, old: &Value, new: &Value, is_all: bool) -> Result {
        let regex = self.regex_of(old);
        let old = if regex.is_some() {
            old.clone()
        } else {
            self.text_of(old)?
        };
        let new = if self.is_function(new) {
            new.clone()
        } else {
            self.text_of(new)?
        };
        let is_global = is_all || regex.as_ref().is_some_and(|regex| regex.has('g'));
        let (Value::Text(text), false) = (value, old.is_symbolic()) else {
            return self.symbolic_replace(value, &old, &new, is_global);
        };
        let names = regex.as_ref().map_or(&[][..], |regex| &regex.names);
        let (mut result, mut units, mut done) = (Value::from(""), Vec::new(), 0);
        for groups in self.matches(text, &old, is_global)? {
            let whole = groups[0].clone().unwrap_or_default();
            units.extend(&text[done..whole.start]);
            done = whole.end;
            let filling = match &new {
                Value::Text(template) => {
                    expand(template, text, &groups, names, &mut units);
                    Value::Undefined
                }
                Value::Symbolic(..) => new.clone(),
                _ => {
                    let mut arguments = values_of(&groups, text);
                    arguments.extend([whole.start.into(), value.clone()]);
                    if let Some(regex) =
                        regex.as_ref().filter(|_| names.iter().any(Option::is_some))
                    {
                        let found = self.match_result(
                            regex,
                            values_of(&groups, text),
                            Value::Undefined,
                            value,
                        )?;
                        arguments.push(self.get(&found, &"groups".into())?);
                    }
                    self.call(&new, &Value::Undefined, &arguments)
                        .and_then(|filling| self.text_of(&filling))?
                }
            };
            match filling {
                Value::Text(filling) => units.extend_from_slice(&filling),
                Value::Symbolic(..) => {
                    result =
                        self.concat(&result, &Value::Text(std::mem::take(&mut units).into()))?;
                    result = self.concat(&result, &filling)?;
                }
                _ => {}
            }
            self.reserve_text(units.len())?;
        }
        units.extend(&text[done..]);
        self.concat(&result, &Value::Text(units.into()))
    }

    pub fn split(&mut self, value: &Value, separator: &Value, limit: &Value) -> Result {
        let limit = match limit {
            Value::Undefined => usize::MAX,
            _ => number::to_int32(self.concrete_number(limit)?).cast_unsigned() as usize,
        };
        let (text, separator) = match (value, self.regex_of(separator), separator) {
            (_, _, Value::Undefined) => {
                return self.new_array([value.clone()].into_iter().take(limit));
            }
            (Value::Text(text), Some(_), _) => (text, separator.clone()),
            (_, Some(regex), _) => {
                // No text that is looked for has this character in it.
                let mark = Value::from("\u{1}");
                let marked =
                    self.apply_pattern(Operator::ReplaceMatches, value, &regex, Some(&mark));
                return self.split_some(&marked, &mark, limit);
            }
            _ => match (value, self.text_of(separator)?) {
                (Value::Text(text), Value::Text(part)) if part.is_empty() => {
                    self.reserve(text.len().min(limit) * BYTES_PER_GROUP)?;
                    crate::meter::work(text.len().min(limit));
                    return self.new_array(text.chunks(1).take(limit).map(Value::from));
                }
                (Value::Text(text), part @ Value::Text(_)) => (text, part),
                (_, part) => return self.split_some(value, &part, limit),
            },
        };
        let (all, mut parts, mut done) = (self.matches(text, &separator, true)?, Vec::new(), 0);
        for groups in &all {
            let whole = groups[0].clone().unwrap_or_default();
            if whole.end > done && whole.start < text.len() {
                parts.push(text[done..whole.start].into());
                parts.extend(values_of(groups, text).into_iter().skip(1));
                done = whole.end;
            }
        }
        if !text.is_empty() || all.is_empty() {
            parts.push(text[done..].into());
        }
        self.new_array(parts.into_iter().take(limit))
    }

    fn split_some(&mut self, text: &Value, separator: &Value, limit: usize) -> Result {
        let (all, mut parts) = (self.split_symbolic(text, separator)?, Vec::new());
        if limit == usize::MAX {
            return Ok(all);
        }
        while parts.len() < limit
            && let Some(part) = self.field(&all, &parts.len().into())?
        {
            parts.push(part);
        }
        self.new_array(parts)
    }
}
