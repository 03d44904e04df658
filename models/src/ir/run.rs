//! Executing forms along one path.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::facts::Facts;
use super::pattern::Pattern;
use super::{Datum, Form, Function, Node, Operator, Term, Type, Value, tag_of};

/// The limits on how many forms one path evaluates, and on how deep forms and calls nest.
const MOST_STEPS: usize = 1_000_000;
const DEEPEST: usize = 400;

/// The variables and functions that have been defined.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// Any other variable is an input.
    pub variables: HashMap<String, Value>,
    /// Those that have been defined.
    pub functions: HashMap<String, Rc<Function>>,
}

/// Where an exploration gives up.
#[derive(Clone, Copy)]
pub struct Limits {
    /// How many are run.
    pub paths: usize,
    /// How often one path tests a symbolic condition.
    pub branches: usize,
}

/// How a path ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// With the value of its last form.
    Value(Value),
    /// With an error in the program, and its message.
    Error(String),
    /// Early, at the limit that is named.
    Bound(String),
}

/// One way through a program.
#[derive(Clone, Debug)]
pub struct Path {
    /// What takes it there, without what the earlier ones have been seen to imply.
    pub constraints: Vec<Term>,
    /// What each condition has come to, be it concrete or symbolic.
    pub turns: Vec<bool>,
    /// Those that it has read. One that it has not used as anything counts as a number.
    pub inputs: BTreeMap<String, Type>,
    /// How it ends.
    pub end: End,
    /// As it is at the end.
    pub environment: Environment,
}

/// The side that a path takes at a symbolic condition.
#[derive(Clone, Copy)]
pub struct Choice {
    pub side: bool,
    pub is_forced: bool,
}

pub struct Run {
    limits: Limits,
    environment: Environment,
    choices: Vec<Choice>,
    /// How many of those it has come to.
    branches: usize,
    constraints: Vec<Term>,
    turns: Vec<bool>,
    inputs: BTreeMap<String, Option<Type>>,
    steps: usize,
    depth: usize,
    is_in_function: bool,
}

fn nothing() -> Value {
    Value::literal(Datum::Bool(false), ())
}

/// What stands for a value in a constraint.
fn operand(value: &Value) -> Term {
    let literal = value.datum.clone().map(Term::literal);
    literal.unwrap_or_else(|| value.trace.clone())
}

impl Run {
    /// Makes the given choices, and then its own. Returns the path and all of them.
    pub fn follow(
        forms: &[Form],
        environment: &Environment,
        limits: Limits,
        choices: Vec<Choice>,
    ) -> (Path, Vec<Choice>) {
        let mut run = Self {
            limits,
            environment: environment.clone(),
            choices,
            branches: 0,
            constraints: Vec::new(),
            turns: Vec::new(),
            inputs: BTreeMap::new(),
            steps: 0,
            depth: 0,
            is_in_function: false,
        };
        let end = run.all(forms).map_or_else(|end| end, End::Value);
        let with_type = |(name, kind): (_, Option<_>)| (name, kind.unwrap_or(Type::Int));
        let inputs = run.inputs.into_iter().map(with_type).collect();
        let path = Path {
            constraints: run.constraints,
            turns: run.turns,
            inputs,
            end,
            environment: run.environment,
        };
        (path, run.choices)
    }

    fn all(&mut self, forms: &[Form]) -> Result<Value, End> {
        forms.iter().try_fold(nothing(), |_, form| self.form(form))
    }

    fn form(&mut self, form: &Form) -> Result<Value, End> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        if self.steps > MOST_STEPS {
            return Err(End::Bound(format!("{MOST_STEPS} steps")));
        }
        if self.depth > DEEPEST {
            return Err(End::Bound(format!("forms and calls {DEEPEST} deep")));
        }
        let value = match form {
            Form::Value(value) => self.admit(value),
            Form::Variable(name, kind) => self.variable(name, *kind),
            Form::Call(name, kind, arguments) => self.call(name, *kind, arguments),
            Form::If(parts) => self
                .test(&parts[0])
                .and_then(|holds| self.form(&parts[if holds { 1 } else { 2 }])),
            Form::While(parts) => self.repeat(parts),
            Form::Set(name, form) => self.form(form).inspect(|value| {
                let variables = &mut self.environment.variables;
                variables.insert(name.clone(), value.clone());
            }),
            Form::Do(forms) => self.all(forms),
            Form::Define(name, function) => {
                let functions = &mut self.environment.functions;
                functions.insert(name.clone(), function.clone());
                Ok(nothing())
            }
        };
        self.depth -= 1;
        value
    }

    fn repeat(&mut self, [condition, body]: &[Form; 2]) -> Result<Value, End> {
        while self.test(condition)? {
            self.form(body)?;
        }
        Ok(nothing())
    }

    /// Takes in the inputs of a value that this run has not computed.
    fn admit(&mut self, value: &Value) -> Result<Value, End> {
        if value.datum.is_some() {
            return Ok(value.clone());
        }
        let again = self.recompute(&value.trace)?;
        Ok(Value {
            tag: value.tag,
            ..self.require(again, value.kind)?
        })
    }

    fn recompute(&mut self, term: &Term) -> Result<Value, End> {
        match term.node() {
            Node::Literal(datum) => Ok(Value::literal(datum.clone(), term)),
            Node::Input(name) => {
                let kind = *self.inputs.entry(name.clone()).or_default();
                Ok(Value::input(name, kind))
            }
            Node::Call(operator, parts) => {
                let values: Result<_, _> = parts.iter().map(|part| self.recompute(part)).collect();
                self.apply(*operator, values?)
            }
        }
    }

    fn variable(&mut self, name: &str, kind: Option<Type>) -> Result<Value, End> {
        let is_known = |part: &Term| !matches!(part.node(), Node::Input(name) if !self.inputs.contains_key(name));
        let value = match self.environment.variables.get(name).cloned() {
            Some(value) if value.datum.is_some() || value.trace.descendants().all(is_known) => {
                value
            }
            Some(value) => self.admit(&value)?,
            None if self.is_in_function => {
                let cause =
                    format!("a function reads `{name}`, which is not one of its parameters");
                return Err(End::Error(cause));
            }
            None => self.recompute(&Term::input(name))?,
        };
        self.require(value, kind)
    }

    /// An input gets the type that it is first used as.
    fn require(&mut self, mut value: Value, wanted: Option<Type>) -> Result<Value, End> {
        if let (None, Node::Input(name)) = (value.kind, value.trace.node()) {
            let kind = self.inputs.entry(name.clone()).or_default();
            *kind = kind.or(wanted);
            value.kind = *kind;
        }
        match value.kind.zip(wanted) {
            Some((kind, wanted)) if kind != wanted => Err(End::Error(format!(
                "{} is of the type {kind}, where {wanted} is needed",
                operand(&value)
            ))),
            _ => Ok(value),
        }
    }

    fn call(&mut self, name: &str, kind: Option<Type>, arguments: &[Form]) -> Result<Value, End> {
        let values = arguments.iter().map(|form| self.form(form));
        let mut values = values.collect::<Result<Vec<_>, _>>()?;
        let result = if let Some(operator) = Operator::named(name) {
            let mut further = values.split_off(values.len().min(2)).into_iter();
            let first = self.apply(operator, values)?;
            further.try_fold(first, |all, next| self.apply(operator, vec![all, next]))?
        } else {
            let Some(function) = self.environment.functions.get(name).cloned() else {
                let cause = format!("`{name}` is called, but its definition has not run");
                return Err(End::Error(cause));
            };
            let own = function.parameters.iter().cloned().zip(values).collect();
            let outer = (
                std::mem::replace(&mut self.environment.variables, own),
                std::mem::replace(&mut self.is_in_function, true),
            );
            let result = self.form(&function.body);
            (self.environment.variables, self.is_in_function) = outer;
            result?
        };
        self.require(result, kind)
    }

    fn apply(&mut self, operator: Operator, values: Vec<Value>) -> Result<Value, End> {
        if values.len() != operator.takes().len() {
            let cause = format!("`{}` has the wrong number of arguments", operator.name());
            return Err(End::Error(cause));
        }
        let values = values.into_iter().map(|value| self.require(value, None));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let first_known = values.iter().find_map(|value| value.kind);
        let common = first_known.or(Some(Type::Int));
        let wanted = values.into_iter().zip(operator.takes());
        let typed = wanted.map(|(value, kind)| self.require(value, kind.or(common)));
        let values = typed.collect::<Result<Vec<_>, _>>()?;
        match (operator, &values[..]) {
            (Operator::Divide | Operator::Remainder, [_, divisor]) => {
                let zero = Value::literal(Datum::Int(0), ());
                let is_nonzero = self.apply(Operator::Unequal, vec![divisor.clone(), zero])?;
                if !self.branch(&is_nonzero)? {
                    return Err(End::Error("a division by zero".into()));
                }
            }
            (Operator::Matches, [_, pattern]) => {
                let Some(source) = pattern.datum.as_ref().and_then(Datum::text) else {
                    return Err(End::Bound("a pattern that depends on an input".into()));
                };
                Pattern::of(source).map_err(|cause| {
                    End::Error(format!("the pattern {} is bad: {cause}", operand(pattern)))
                })?;
            }
            _ => {}
        }
        let too_large = || End::Bound("a value that is too large".into());
        let data: Option<Vec<_>> = values.iter().map(|value| value.datum.clone()).collect();
        let datum = data.map(|data| operator.apply(&data).ok_or_else(too_large));
        let datum = datum.transpose()?;
        let trace = if let Some(datum) = &datum {
            let traces = values.iter().map(|value| value.trace.clone()).collect();
            Term::call(operator, traces).unwrap_or_else(|| Term::literal(datum.clone()))
        } else {
            Term::call(operator, values.iter().map(operand).collect()).ok_or_else(too_large)?
        };
        let origins: Vec<_> = values.iter().map(|value| value.tag).collect();
        Ok(Value {
            datum,
            kind: Some(operator.gives()),
            trace,
            tag: tag_of((operator, origins)),
        })
    }

    fn test(&mut self, condition: &Form) -> Result<bool, End> {
        let value = self.form(condition)?;
        let value = self.require(value, Some(Type::Bool))?;
        self.branch(&value)
    }

    fn branch(&mut self, condition: &Value) -> Result<bool, End> {
        let side = match &condition.datum {
            Some(datum) => *datum == Datum::Bool(true),
            None => self.choose(&condition.trace)?,
        };
        self.turns.push(side);
        Ok(side)
    }

    fn choose(&mut self, condition: &Term) -> Result<bool, End> {
        if self.branches == self.limits.branches {
            return Err(End::Bound(format!("{} symbolic conditions", self.branches)));
        }
        let constraint = |side: bool| {
            if side {
                condition.clone()
            } else {
                condition.negated()
            }
        };
        if self.branches == self.choices.len() {
            let [may_hold, may_fail] = [true, false].map(|side| {
                Facts::of(&[&self.constraints[..], &[constraint(side)]].concat()).is_some()
            });
            self.choices.push(Choice {
                side: may_hold,
                is_forced: !(may_hold && may_fail),
            });
        }
        let Choice { side, is_forced } = self.choices[self.branches];
        self.branches += 1;
        self.constraints
            .extend((!is_forced).then(|| constraint(side)));
        Ok(side)
    }
}
