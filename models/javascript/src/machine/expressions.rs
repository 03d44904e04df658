//! Evaluating expressions.

use std::rc::Rc;

use super::state::{Flow, Machine, Result};
use super::variables::Place;
use crate::syntax::intern;
use crate::syntax::tree::{
    self, BinaryOperator, Expression, Kind, LogicalOperator, Member, Pattern, Role, UnaryOperator,
};
use crate::value::{Key, Property, Scope, Value};

impl Machine<'_> {
    pub fn evaluate(&mut self, expression: &Expression, scope: &Rc<Scope>) -> Result {
        self.tick()?;
        match &expression.kind {
            Kind::Number(number) => Ok(Value::Number(*number)),
            Kind::Text(text) => Ok(Value::Text(text.clone())),
            Kind::Name(name) => {
                self.visit(expression.site);
                self.variable(name, scope)
            }
            Kind::Member(object, key) => {
                let (object, key) = (self.evaluate(object, scope)?, self.evaluate(key, scope)?);
                self.visit(expression.site);
                self.member(&object, &key)
            }
            Kind::Binary(first, steps) => {
                let mut result = self.evaluate(first, scope)?;
                for (operator, operand) in steps {
                    let value = self.evaluate(operand, scope)?;
                    self.visit(operand.site);
                    result = self.binary(*operator, &result, &value)?;
                }
                Ok(result)
            }
            Kind::Call(callee, arguments) => {
                self.call_expression(expression, callee, arguments, scope)
            }
            Kind::Assign(pattern, value) => self.assignment(pattern, value, scope),
            Kind::Unary(operator, operand) => self.unary_expression(*operator, operand, scope),
            _ => self.evaluate_rare(expression, scope),
        }
    }

    /// These are apart so that the frame of `evaluate` stays small.
    #[inline(never)]
    fn evaluate_rare(&mut self, expression: &Expression, scope: &Rc<Scope>) -> Result {
        self.visit(expression.site);
        match &expression.kind {
            Kind::Null => Ok(Value::Null),
            Kind::Bool(truth) => Ok(Value::Bool(*truth)),
            Kind::Regex(source, flags) => self.new_regexp(source, flags),
            Kind::Template(parts) => parts.iter().try_fold("".into(), |all, part| {
                let value = self.evaluate(part, scope)?;
                let text = self.text_of(&value)?;
                self.concat(&all, &text)
            }),
            Kind::Array(elements) => self
                .list(elements, scope)
                .and_then(|all| self.new_array(all)),
            Kind::Object(members) => {
                let object = self.new_object();
                members
                    .iter()
                    .try_for_each(|member| self.add_member(&object, member, scope, false))?;
                Ok(object)
            }
            Kind::Function(code) => Ok(self.closure(code, scope)),
            Kind::Class(class) => self.class_expression(class, scope),
            Kind::Update(target, change, is_prefix) => {
                let place = self.place(target, scope)?;
                let old = self.read(&place).and_then(|old| self.number_of(&old))?;
                let new = self.binary(BinaryOperator::Addition, &old, &Value::Number(*change))?;
                self.write(&place, new.clone(), false)?;
                Ok(if *is_prefix { new } else { old })
            }
            Kind::Logical(operator, operands) => self.logical(*operator, operands, scope),
            Kind::Sequence(all) => all
                .iter()
                .try_fold(Value::Undefined, |_, one| self.evaluate(one, scope)),
            Kind::Conditional(parts) => {
                let index = if self.test(&parts[0], scope)? { 1 } else { 2 };
                self.evaluate(&parts[index], scope)
            }
            Kind::Compound(operator, target, operand) => {
                self.compound(*operator, target, operand, scope)
            }
            Kind::LogicalAssign(operator, target, operand) => {
                let place = self.place(target, scope)?;
                let old = self.read(&place)?;
                if self.is_decisive(*operator, &old)? {
                    return Ok(old);
                }
                let new = self.evaluate(operand, scope)?;
                self.write(&place, new.clone(), false).map(|()| new)
            }
            Kind::New(callee, arguments) => {
                let (callee, arguments) = (
                    self.evaluate(callee, scope)?,
                    self.arguments(arguments, scope)?,
                );
                self.visit(expression.site);
                self.construct(&callee, &arguments)
            }
            Kind::Optional(inner) => self
                .evaluate(inner, scope)
                .and_then(|value| self.present(value)),
            Kind::Chain(inner) => match self.evaluate(inner, scope) {
                Err(Flow::ShortCircuit) => Ok(Value::Undefined),
                other => other,
            },
            Kind::Unsupported(what) => Ok(self.unsupported(what)),
            _ => Ok(Value::Undefined),
        }
    }

    pub fn test(&mut self, condition: &Expression, scope: &Rc<Scope>) -> Result<bool> {
        let value = self.evaluate(condition, scope)?;
        self.visit(condition.site);
        self.is_truthy(&value)
    }

    fn present(&mut self, value: Value) -> Result {
        if self.is_nullish(&value)? {
            Err(Flow::ShortCircuit)
        } else {
            Ok(value)
        }
    }

    /// Whether an operand is the result of a logical operator, whatever comes after it.
    fn is_decisive(&mut self, operator: LogicalOperator, value: &Value) -> Result<bool> {
        Ok(match operator {
            LogicalOperator::Or => self.is_truthy(value)?,
            LogicalOperator::And => !self.is_truthy(value)?,
            LogicalOperator::Coalesce => !self.is_nullish(value)?,
        })
    }

    fn logical(
        &mut self,
        operator: LogicalOperator,
        operands: &[Expression],
        scope: &Rc<Scope>,
    ) -> Result {
        let mut value = Value::Undefined;
        for (index, operand) in operands.iter().enumerate() {
            value = self.evaluate(operand, scope)?;
            self.visit(operand.site);
            if index + 1 < operands.len() && self.is_decisive(operator, &value)? {
                break;
            }
        }
        Ok(value)
    }

    fn assignment(&mut self, pattern: &Pattern, operand: &Expression, scope: &Rc<Scope>) -> Result {
        let Pattern::Target(target) = pattern else {
            let value = self.evaluate(operand, scope)?;
            return self
                .assign(pattern, value.clone(), scope, false)
                .map(|()| value);
        };
        let (place, value) = (self.place(target, scope)?, self.evaluate(operand, scope)?);
        self.visit(target.site);
        self.write(&place, value.clone(), false).map(|()| value)
    }

    fn compound(
        &mut self,
        operator: BinaryOperator,
        target: &Expression,
        operand: &Expression,
        scope: &Rc<Scope>,
    ) -> Result {
        let place = self.place(target, scope)?;
        // What an element's markup was before is of no interest to the sink.
        let is_markup = |key: &Value| matches!(key, Value::Text(name) if name.is("innerHTML") || name.is("outerHTML"));
        let old = match &place {
            Place::Property(Value::Unknown(_), key) if is_markup(key) => "".into(),
            _ => self.read(&place)?,
        };
        let value = self.evaluate(operand, scope)?;
        self.visit(target.site);
        let new = self.binary(operator, &old, &value)?;
        self.write(&place, new.clone(), false).map(|()| new)
    }

    fn unary_expression(
        &mut self,
        operator: UnaryOperator,
        operand: &Expression,
        scope: &Rc<Scope>,
    ) -> Result {
        match (operator, &operand.kind) {
            (UnaryOperator::Delete, Kind::Member(object, key)) => {
                let (object, key) = (self.evaluate(object, scope)?, self.evaluate(key, scope)?);
                self.delete(&object, &key).map(Value::Bool)
            }
            (UnaryOperator::Delete, Kind::Name(_)) => Ok(Value::Bool(false)),
            (UnaryOperator::Typeof, Kind::Name(name)) => {
                let place = self.resolve(name, scope)?;
                let asked = matches!(place, Place::Global(_))
                    .then(|| self.presence_of(name))
                    .flatten();
                let value = asked.map_or_else(|| self.read(&place), Ok)?;
                Ok(self.type_of(&value))
            }
            _ => {
                let value = self.evaluate(operand, scope)?;
                self.unary(operator, &value)
            }
        }
    }

    fn list(&mut self, elements: &[Expression], scope: &Rc<Scope>) -> Result<Vec<Option<Value>>> {
        let mut all = Vec::with_capacity(elements.len());
        for element in elements {
            match &element.kind {
                Kind::Hole => all.push(None),
                Kind::Spread(inner) => {
                    let source = self.evaluate(inner, scope)?;
                    all.extend(self.iterate(&source)?.into_iter().map(Some));
                    self.reserve(all.len() * size_of::<Value>())?;
                }
                _ => all.push(Some(self.evaluate(element, scope)?)),
            }
        }
        Ok(all)
    }

    fn arguments(&mut self, all: &[Expression], scope: &Rc<Scope>) -> Result<Vec<Value>> {
        Ok(self
            .list(all, scope)?
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect())
    }

    /// A function, the `this` that a call of it gets, and the name by which it was found.
    fn callee(&mut self, callee: &Expression, scope: &Rc<Scope>) -> Result<(Value, Value, Value)> {
        match &callee.kind {
            Kind::Member(object, key) => {
                let (object, key) = (self.evaluate(object, scope)?, self.evaluate(key, scope)?);
                self.visit(callee.site);
                Ok((self.member(&object, &key)?, object, key))
            }
            Kind::Optional(inner) => {
                let (function, this, key) = self.callee(inner, scope)?;
                Ok((self.present(function)?, this, key))
            }
            Kind::Name(name) => {
                self.visit(callee.site);
                let place = self.resolve(name, scope)?;
                let this = if let Place::Property(object, _) = &place {
                    object.clone()
                } else {
                    Value::Undefined
                };
                Ok((self.read(&place)?, this, Value::Text(name.clone())))
            }
            _ => Ok((
                self.evaluate(callee, scope)?,
                Value::Undefined,
                Value::Undefined,
            )),
        }
    }

    fn call_expression(
        &mut self,
        whole: &Expression,
        callee: &Expression,
        arguments: &[Expression],
        scope: &Rc<Scope>,
    ) -> Result {
        let (function, this, name) = self.callee(callee, scope)?;
        let arguments = self.arguments(arguments, scope)?;
        self.visit(whole.site);
        if matches!(&callee.kind, Kind::Name(name) if name.is("eval"))
            && self.is_native(&function, "eval")
        {
            return self.eval("eval", &arguments, scope);
        }
        match name {
            Value::Text(name)
                if !self.is_function(&function) && !matches!(function, Value::Unknown(_)) =>
            {
                Err(self.error("TypeError", &format!("{name} is not a function")))
            }
            _ => self.call(&function, &this, &arguments),
        }
    }

    fn add_member(
        &mut self,
        object: &Value,
        member: &Member,
        scope: &Rc<Scope>,
        is_hidden: bool,
    ) -> Result<()> {
        let (key, value) = (
            self.evaluate(&member.key, scope)?,
            self.evaluate(&member.value, scope)?,
        );
        if member.role == Role::Spread {
            return self.copy_properties(object, &value);
        }
        let key = match self.key_of(&key)? {
            Ok(key) if !key.is("__proto__") => key,
            _ => return self.set_member(object, &key, value),
        };
        let mut property = Property {
            is_hidden,
            ..Property::default()
        };
        if member.role == Role::Value {
            property.value = value;
        } else {
            let mut accessors = self
                .own(object, &key)?
                .and_then(|old| old.accessors)
                .unwrap_or_default();
            accessors[usize::from(member.role == Role::Setter)] = value;
            property.accessors = Some(accessors);
        }
        self.define(object, key, property);
        Ok(())
    }

    fn class_expression(&mut self, class: &tree::Class, outer: &Rc<Scope>) -> Result {
        let scope = Scope::block(outer, &[]);
        let (constructor, key) = (
            self.closure(&class.constructor, &scope),
            Key::from("prototype"),
        );
        let prototype = self.get(&constructor, &key)?;
        if let Some(parent) = &class.parent {
            let parent = self.evaluate(parent, outer)?;
            let inherited = self.get(&parent, &key)?;
            self.set_prototype(&prototype, inherited)?;
            self.set_prototype(&constructor, parent.clone())?;
            scope.declare(&intern("%super"), parent);
        }
        if let Some(name) = &class.name {
            scope.declare(name, constructor.clone());
            self.define(
                &constructor,
                "name".into(),
                Property::hidden(Value::Text(name.clone())),
            );
        }
        scope.declare(&intern("%fields"), self.closure(&class.fields, &scope));
        for member in &class.members {
            self.add_member(
                if member.is_static {
                    &constructor
                } else {
                    &prototype
                },
                member,
                &scope,
                true,
            )?;
        }
        let statics = self.closure(&class.statics, &scope);
        self.call(&statics, &constructor, &[]).map(|_| constructor)
    }
}
