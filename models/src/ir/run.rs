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
    /// At an assumption that does not hold. An exploration leaves such a path out.
    Excluded,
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

/// A jump on its way out. It travels with the error that it is if nothing takes it.
enum Jump {
    Break,
    Continue,
    Return(Value),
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
    jump: Option<Jump>,
    /// The names that the running function has declared.
    locals: Vec<String>,
    /// The input that stands for the result of each call of an unknown function.
    results: HashMap<(String, Vec<Term>), String>,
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
            jump: None,
            locals: Vec::new(),
            results: HashMap::new(),
        };
        let result = run.all(forms);
        let end = run.returned(result).map_or_else(|end| end, End::Value);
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
            Form::While(parts) => self.repeat(&parts[0], &parts[1], &[]),
            Form::For(parts) => self
                .form(&parts[0])
                .and_then(|_| self.repeat(&parts[1], &parts[3], &parts[2..3])),
            Form::Break => self.leave(Jump::Break, "break"),
            Form::Continue => self.leave(Jump::Continue, "continue"),
            Form::Return(form) => self
                .form(form)
                .and_then(|value| self.leave(Jump::Return(value), "return")),
            Form::Assume(condition) => self
                .test(condition)
                .and_then(|holds| holds.then(nothing).ok_or(End::Excluded)),
            Form::DeclareInput(name, kind) => {
                self.admit(&Value::input(name, *kind)).inspect(|value| {
                    self.locals.push(name.clone());
                    self.environment
                        .variables
                        .insert(name.clone(), value.clone());
                })
            }
            Form::Set(name, inner) | Form::Declare(name, inner) => {
                self.form(inner).inspect(|value| {
                    if matches!(form, Form::Declare(..)) && !self.locals.contains(name) {
                        self.locals.push(name.clone());
                    }
                    let variables = &mut self.environment.variables;
                    variables.insert(name.clone(), value.clone());
                })
            }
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

    fn repeat(&mut self, condition: &Form, body: &Form, step: &[Form]) -> Result<Value, End> {
        while self.test(condition)? {
            if let Err(end) = self.form(body) {
                match self.jump.take_if(|jump| !matches!(jump, Jump::Return(_))) {
                    Some(Jump::Break) => break,
                    Some(_) => {}
                    None => return Err(end),
                }
            }
            self.all(step)?;
        }
        Ok(nothing())
    }

    fn leave(&mut self, jump: Jump, word: &str) -> Result<Value, End> {
        self.jump = Some(jump);
        Err(End::Error(format!("`{word}` is outside a loop")))
    }

    /// The result of a function's body, or of the program.
    fn returned(&mut self, result: Result<Value, End>) -> Result<Value, End> {
        match self.jump.take() {
            Some(Jump::Return(value)) => Ok(value),
            _ => result,
        }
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
        let result = match (
            self.environment.functions.get(name).cloned(),
            Operator::named(name),
        ) {
            (Some(function), _) if function.body != Form::Do(Vec::new()) => {
                self.enter(&function, values)?
            }
            (None, Some(operator)) => {
                let count = values.len().min(operator.takes().len());
                let mut further = values.split_off(count).into_iter();
                let first = self.apply(operator, values)?;
                further.try_fold(first, |all, next| self.apply(operator, vec![all, next]))?
            }
            (None, None) if name == "print" => {
                kind.map_or_else(nothing, |kind| Value::literal(kind.zero(), ()))
            }
            _ => {
                let fresh = format!("{name}_{}", self.results.len() + 1);
                let call = (name.into(), values.iter().map(operand).collect());
                let input = Term::input(self.results.entry(call).or_insert(fresh));
                self.recompute(&input)?
            }
        };
        self.require(result, kind)
    }

    fn enter(&mut self, function: &Function, values: Vec<Value>) -> Result<Value, End> {
        let variables = &mut self.environment.variables;
        let mut outer = if function.sees_caller {
            variables.clone()
        } else {
            std::mem::take(variables)
        };
        variables.extend(function.parameters.iter().cloned().zip(values));
        let was_in_function = std::mem::replace(&mut self.is_in_function, !function.sees_caller);
        let outer_locals = std::mem::replace(&mut self.locals, function.parameters.clone());
        let result = self.form(&function.body);
        if function.sees_caller {
            let shared = self.environment.variables.drain();
            outer.extend(shared.filter(|(name, _)| !self.locals.contains(name)));
        }
        (self.environment.variables, self.is_in_function) = (outer, was_in_function);
        self.locals = outer_locals;
        self.returned(result)
    }

    /// Chooses the operator for the types of its arguments, and gives each input among them a type.
    fn typed(
        &mut self,
        operator: Operator,
        values: Vec<Value>,
    ) -> Result<(Operator, Vec<Value>), End> {
        let values = values.into_iter().map(|value| self.require(value, None));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let has = |kind| values.iter().any(|value| value.kind == Some(kind));
        let for_floats = operator.for_floats().filter(|_| has(Type::Float));
        let operator = match operator {
            Operator::Add if has(Type::Text) && !has(Type::Int) => Operator::Concat,
            _ => for_floats.unwrap_or(operator),
        };
        let common = values
            .iter()
            .find_map(|value| value.kind)
            .unwrap_or(Type::Int);
        let typed = values
            .into_iter()
            .zip(operator.takes())
            .map(|(value, kind)| {
                match (
                    value.kind,
                    for_floats.map_or(kind.unwrap_or(common), |_| Type::Float),
                ) {
                    (Some(Type::Int), Type::Float) => self.apply(Operator::ToFloat, vec![value]),
                    (_, wanted) => self.require(value, Some(wanted)),
                }
            });
        Ok((operator, typed.collect::<Result<_, _>>()?))
    }

    fn apply(&mut self, operator: Operator, values: Vec<Value>) -> Result<Value, End> {
        if values.len() != operator.takes().len() {
            let cause = format!("`{}` has the wrong number of arguments", operator.name());
            return Err(End::Error(cause));
        }
        let (operator, values) = self.typed(operator, values)?;
        match (operator, &values[..]) {
            (_, [_, divisor]) if operator.divides() => {
                let zero = Value::literal(operator.gives().zero(), ());
                let is_nonzero = self.apply(Operator::Unequal, vec![divisor.clone(), zero])?;
                if !self.branch(&is_nonzero)? {
                    return Err(End::Error("a division by zero".into()));
                }
            }
            (_, [_, pattern, ..]) if operator.takes_pattern() => {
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
