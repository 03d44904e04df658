//! The methods of strings, as terms.

use pixelfuzz_models::ir::{Node, Operator, Type};

use crate::machine::{Machine, Result};
use crate::regex::Regex;
use crate::value::Value;

/// Writes the `$&` and `$1` of a replacement as the constraint language does.
fn translate_replacement(text: &str, groups: usize) -> Option<String> {
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let group = after
            .chars()
            .next()
            .and_then(|one| one.to_digit(10))
            .filter(|group| (1..=groups).contains(&(*group as usize)));
        let (written, taken) = match (after.chars().next(), group) {
            (_, Some(group)) => (format!("${{{group}}}"), 1),
            (Some('&'), _) => ("${0}".into(), 1),
            (Some('$'), _) => ("$$".into(), 1),
            (Some('`' | '\'' | '<'), _) => return None,
            _ => ("$$".into(), 0),
        };
        result.extend([before, &written]);
        rest = &after[taken..];
    }
    Some(result + rest)
}

/// Whether a number is plainly not below zero, so that no fork is needed to tell.
fn is_natural(number: &Value) -> bool {
    let Value::Symbolic(term, _) = number else {
        return number.number().is_some_and(|number| number >= 0.0);
    };
    matches!(
        term.node(),
        Node::Call(Operator::Length | Operator::Fields, _)
    )
}

impl Machine<'_> {
    /// A position that counts from the end if it is negative.
    fn relative_position(&mut self, position: &Value, length: &Value) -> Result {
        if is_natural(position) || !self.is_less(position, &0.into())? {
            return Ok(position.clone());
        }
        Ok(self.apply(Operator::Add, &[length, position]))
    }

    /// A method that takes positions, each of which is a number or `undefined`.
    pub fn symbolic_part(
        &mut self,
        name: &str,
        text: &Value,
        first: &Value,
        second: &Value,
    ) -> Result {
        let (length, first) = (self.length_of(text), self.whole(first)?);
        let second = (*second != Value::Undefined)
            .then(|| self.whole(second))
            .transpose()?;
        let (start, end) = match (name, second) {
            ("charCodeAt", _) => return self.character_code(text, &first),
            ("charAt", _) => (
                first.clone(),
                self.apply(Operator::Add, &[&first, &1.into()]),
            ),
            ("substring", None) => (first, length),
            ("substring", Some(second))
                if first == 0.into() || !self.is_less(&second, &first)? =>
            {
                (first, second)
            }
            ("substring", Some(second)) => (second, first),
            (_, None) => (self.relative_position(&first, &length)?, length),
            ("slice", Some(second)) => (
                self.relative_position(&first, &length)?,
                self.relative_position(&second, &length)?,
            ),
            (_, Some(count)) => {
                let mut start = self.relative_position(&first, &length)?;
                if start != first {
                    start = self.apply(Operator::Max, &[&start, &0.into()]);
                }
                (start.clone(), self.apply(Operator::Add, &[&start, &count]))
            }
        };
        Ok(self.apply(Operator::Substring, &[text, &start, &end]))
    }

    /// A method that looks for a part. The position is a number or `undefined`.
    pub fn symbolic_search(
        &mut self,
        name: &str,
        text: &Value,
        part: &Value,
        position: &Value,
    ) -> Result {
        let operator = match name {
            "indexOf" => Operator::IndexOf,
            "lastIndexOf" => Operator::LastIndexOf,
            "includes" => Operator::Contains,
            "startsWith" => Operator::StartsWith,
            _ => Operator::EndsWith,
        };
        let is_backward = matches!(operator, Operator::LastIndexOf | Operator::EndsWith);
        if *position == Value::Undefined || (*position == 0.into() && !is_backward) {
            return Ok(self.apply(operator, &[text, part]));
        }
        let position = self.whole(position)?;
        let position = self.apply(Operator::Max, &[&position, &0.into()]);
        let (start, end) = match operator {
            Operator::EndsWith => (0.into(), position),
            Operator::LastIndexOf => {
                let length = self.length_of(part);
                (0.into(), self.apply(Operator::Add, &[&position, &length]))
            }
            _ => (position, self.length_of(text)),
        };
        let searched = self.apply(Operator::Substring, &[text, &start, &end]);
        let found = self.apply(operator, &[&searched, part]);
        if operator != Operator::IndexOf {
            return Ok(found);
        }
        Ok(if self.is_less(&found, &0.into())? {
            Value::Number(-1.0)
        } else {
            self.apply(Operator::Add, &[&start, &found])
        })
    }

    /// An operator whose second argument is a pattern.
    pub fn apply_pattern(
        &mut self,
        operator: Operator,
        text: &Value,
        regex: &Regex,
        last: Option<&Value>,
    ) -> Value {
        match &regex.translation {
            Some(pattern) => self.apply(
                operator,
                &[&[text, &pattern.as_str().into()], last.as_slice()].concat(),
            ),
            None => self.derived(operator.name(), operator.gives(), [text]),
        }
    }

    /// What `exec` gives. A group that takes no part in the match is empty here, and not `undefined`.
    pub fn symbolic_exec(
        &mut self,
        object: &Value,
        regex: &Regex,
        text: &Value,
        start: &Value,
    ) -> Result {
        let rest = if *start == 0.into() {
            text.clone()
        } else {
            self.symbolic_part("substring", text, start, &Value::Undefined)?
        };
        let (is_match, is_stateful) = (
            self.apply_pattern(Operator::Matches, &rest, regex, None),
            regex.has('g') || regex.has('y'),
        );
        if !self.is_truthy(&is_match)? {
            return self
                .set(object, "lastIndex".into(), 0.into())
                .map(|()| Value::Null);
        }
        let capture =
            |group: usize| self.apply_pattern(Operator::Capture, &rest, regex, Some(&group.into()));
        let groups: Vec<_> = (0..=regex.names.len()).map(capture).collect();
        let mut index = self.apply_pattern(Operator::Search, &rest, regex, None);
        if *start != 0.into() {
            index = self.apply(Operator::Add, &[start, &index]);
        }
        if is_stateful {
            let length = self.length_of(&groups[0]);
            let end = self.apply(Operator::Add, &[&index, &length]);
            self.set(object, "lastIndex".into(), end)?;
        }
        self.match_result(regex, groups, index, text)
    }

    /// `new` is a text or a function.
    pub fn symbolic_replace(
        &mut self,
        text: &Value,
        old: &Value,
        new: &Value,
        is_global: bool,
    ) -> Result {
        let regex = self.regex_of(old);
        let groups = regex.as_ref().map_or(0, |regex| regex.names.len());
        if !new.is_text() {
            // The function runs once, on anything, for the sinks that it may have.
            let arguments: Vec<_> = (0..=groups)
                .map(|_| self.derived("capture", Type::Text, [text]))
                .collect();
            self.call(new, &Value::Undefined, &arguments)?;
            return Ok(self.derived("replace", Type::Text, [text]));
        }
        let written = match new {
            Value::Text(new) if regex.is_some() => {
                translate_replacement(&new.to_string(), groups).map(|new| new.as_str().into())
            }
            Value::Text(new) if new.contains(&u16::from(b'$')) => None,
            _ => Some(new.clone()),
        };
        Ok(match (regex, written, is_global) {
            (_, None, _) => self.derived("replace", Type::Text, [text, old]),
            (Some(regex), new, true) => {
                self.apply_pattern(Operator::ReplaceMatches, text, &regex, new.as_ref())
            }
            (Some(regex), new, false) => {
                self.apply_pattern(Operator::ReplaceMatch, text, &regex, new.as_ref())
            }
            (None, Some(new), true) => self.apply(Operator::ReplaceAll, &[text, old, &new]),
            (None, Some(new), false) => self.apply(Operator::Replace, &[text, old, &new]),
        })
    }
}
