//! Executing statements.

use std::rc::Rc;

use super::state::{Flow, Machine, Result};
use crate::syntax::tree::{Block, Each, Loop, Statement, Switch, Try};
use crate::text::Text;
use crate::value::{Key, Scope, Value};

/// Whether a loop goes on after a round that has ended so.
fn goes_on(round: Result<()>, labels: &[Text]) -> Result<bool> {
    match round {
        Ok(()) | Err(Flow::Continue(None)) => Ok(true),
        Err(Flow::Continue(Some(label))) if labels.contains(&label) => Ok(true),
        Err(Flow::Break(None)) => Ok(false),
        Err(other) => Err(other),
    }
}

impl Machine<'_> {
    /// Makes the functions that a block declares.
    fn declare_functions(&mut self, block: &Block, scope: &Rc<Scope>) -> Result<()> {
        for code in &block.functions {
            let function = self.closure(code, scope);
            if let Some(name) = &code.name {
                let place = self.resolve(name, scope)?;
                self.write(&place, function, true)?;
            }
        }
        Ok(())
    }

    pub fn enter(&mut self, block: &Block, outer: &Rc<Scope>) -> Result<Rc<Scope>> {
        let scope = if block.names.is_empty() {
            outer.clone()
        } else {
            Scope::block(outer, &block.names)
        };
        self.declare_functions(block, &scope)?;
        Ok(scope)
    }

    pub fn block(&mut self, block: &Block, outer: &Rc<Scope>) -> Result<()> {
        let scope = self.enter(block, outer)?;
        self.all(&block.body, &scope)
    }

    pub fn all(&mut self, body: &[Statement], scope: &Rc<Scope>) -> Result<()> {
        for statement in body {
            self.execute(statement, scope)?;
        }
        Ok(())
    }

    fn execute(&mut self, statement: &Statement, scope: &Rc<Scope>) -> Result<()> {
        self.tick()?;
        match statement {
            Statement::Expression(expression) => self.evaluate(expression, scope).map(drop),
            Statement::Result(expression) => self
                .evaluate(expression, scope)
                .map(|value| self.completion = value),
            Statement::Initialize(parts) => {
                let value = self.evaluate(&parts.1, scope)?;
                self.assign(&parts.0, value, scope, true)
            }
            Statement::Block(block) => self.block(block, scope),
            Statement::If(parts) => {
                let taken = if self.test(&parts.0, scope)? {
                    &parts.1
                } else {
                    &parts.2
                };
                self.execute(taken, scope)
            }
            Statement::Loop(whole) => self.repeat(whole, scope.clone()),
            Statement::Each(whole) => self.each(whole, scope),
            Statement::Switch(whole) => self.switch(whole, scope),
            Statement::Try(whole) => self.guard(whole, scope),
            Statement::Labelled(own, body) => match self.execute(body, scope) {
                Err(Flow::Break(Some(label))) if label == *own => Ok(()),
                other => other,
            },
            Statement::With(parts) => {
                let object = self.evaluate(&parts.0, scope)?;
                self.execute(&parts.1, &Scope::new(Some(scope), 0, false, Some(object)))
            }
            Statement::Break(label) => Err(Flow::Break(label.clone())),
            Statement::Continue(label) => Err(Flow::Continue(label.clone())),
            Statement::Return(result) => Err(Flow::Return(self.evaluate(result, scope)?)),
            Statement::Throw(error) => {
                let value = self.evaluate(error, scope)?;
                self.visit(error.site);
                self.thrown_at = self.site;
                Err(Flow::Throw(value))
            }
            Statement::Empty => Ok(()),
        }
    }

    fn repeat(&mut self, whole: &Loop, mut scope: Rc<Scope>) -> Result<()> {
        let mut is_tested = whole.is_tested_first;
        loop {
            if let (true, Some(test)) = (is_tested, &whole.test)
                && !self.test(test, &scope)?
            {
                return Ok(());
            }
            is_tested = true;
            self.visit(whole.site);
            if !goes_on(self.execute(&whole.body, &scope), &whole.labels)? {
                return Ok(());
            }
            // Only a closure, or the block itself in the first round, can still hold the scope.
            if whole.copies_scope && Rc::strong_count(&scope) > 1 {
                let copy = Scope::new(scope.parent.as_ref(), 0, false, None);
                copy.variables.replace(scope.variables.borrow().clone());
                scope = copy;
            }
            if let Some(update) = &whole.update {
                self.evaluate(update, &scope)?;
            }
        }
    }

    fn each(&mut self, whole: &Each, outer: &Rc<Scope>) -> Result<()> {
        let source = self.evaluate(&whole.source, outer)?;
        self.visit(whole.source.site);
        // An array may grow meanwhile, and its length may be symbolic.
        let is_live = !whole.takes_keys && (self.is_array(&source) || source.is_symbolic());
        let mut listed = match (is_live, whole.takes_keys) {
            (true, _) => Vec::new(),
            (_, true) => self.enumerate(&source)?,
            _ => self.iterate(&source)?,
        }
        .into_iter();
        for index in 0.. {
            let item = if is_live {
                self.visit(whole.source.site);
                let length = self.get(&source, &"length".into())?;
                self.is_less(&index.into(), &length)?
                    .then(|| self.get(&source, &Key::Index(index)))
                    .transpose()?
            } else {
                listed.next()
            };
            let Some(item) = item else { break };
            let scope = Scope::block(outer, &whole.names);
            self.assign(&whole.target, item, &scope, !whole.names.is_empty())?;
            if !goes_on(self.execute(&whole.body, &scope), &whole.labels)? {
                break;
            }
        }
        Ok(())
    }

    fn switch(&mut self, whole: &Switch, outer: &Rc<Scope>) -> Result<()> {
        let subject = self.evaluate(&whole.subject, outer)?;
        let (scope, mut start) = (self.enter(&whole.block, outer)?, None);
        for (test, index) in &whole.cases {
            let Some(test) = test else {
                start = Some(*index);
                continue;
            };
            let value = self.evaluate(test, &scope)?;
            self.visit(test.site);
            let is_equal = self.equals(&subject, &value, true)?;
            if self.is_truthy(&is_equal)? {
                start = Some(*index);
                break;
            }
        }
        match start.map_or(Ok(()), |start| self.all(&whole.block.body[start..], &scope)) {
            Err(Flow::Break(None)) => Ok(()),
            other => other,
        }
    }

    fn guard(&mut self, whole: &Try, scope: &Rc<Scope>) -> Result<()> {
        let guards = usize::from(whole.handler.is_some());
        self.counts.guards += guards;
        let mut result = self.block(&whole.body, scope);
        self.counts.guards -= guards;
        if let (Err(Flow::Throw(error)), Some((pattern, handler))) = (&result, &whole.handler) {
            let (own, mut names) = (Scope::block(scope, &[]), Vec::new());
            let bound = pattern.as_ref().map_or(Ok(()), |pattern| {
                pattern.add_names(&mut names);
                for name in &names {
                    own.declare(name, Value::Undefined);
                }
                self.assign(pattern, error.clone(), &own, true)
            });
            result = bound.and_then(|()| self.block(handler, &own));
        }
        if let (false, Some(finalizer)) = (matches!(result, Err(Flow::End)), &whole.finalizer) {
            self.block(finalizer, scope)?;
        }
        result
    }
}
