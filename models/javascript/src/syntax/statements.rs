//! Lowering statements, declarations and modules.

use oxc_ast::ast::{self, Statement as Js};
use oxc_span::{GetSpan, Span};

use super::lowering::{Lowering, intern};
use super::tree::{
    Block, Code, Each, Expression, Kind, Loop, Pattern, Script, Statement, Switch, Try,
};
use crate::text::Text;

/// Several statements as one, with no scope of their own.
fn group(mut body: Vec<Statement>) -> Statement {
    match body.len() {
        ..=1 => body.pop().unwrap_or(Statement::Empty),
        _ => Statement::Block(
            Block {
                body,
                ..Block::default()
            }
            .into(),
        ),
    }
}

impl Lowering {
    pub fn script(&mut self, js: &ast::Program) -> Script {
        let is_strict = js.has_use_strict_directive();
        self.context.is_strict = is_strict;
        // Imports take effect before all else, and lists of exports after it.
        let (imports, others): (Vec<_>, Vec<_>) = js
            .body
            .iter()
            .partition(|one| matches!(one, Js::ImportDeclaration(_)));
        let (exports, others): (Vec<_>, Vec<_>) = others.into_iter().partition(
            |one| matches!(one, Js::ExportNamedDeclaration(list) if list.declaration.is_none()),
        );
        let ordered = imports.into_iter().chain(others).chain(exports);
        let mut block =
            self.scoped(|lowering| ordered.map(|one| lowering.statement(one)).collect());
        // To the parser, a string at the very beginning is a directive.
        let last = js
            .directives
            .last()
            .map(|last| self.word(last.span, &last.expression.value));
        block.body.splice(..0, last.map(Statement::Result));
        let names = block.functions.iter().filter_map(|code| code.name.clone());
        let unmentioned = names
            .filter(|name| !self.mentioned.contains(&name.to_string()))
            .collect();
        let comments = js.comments.iter().map(|comment| comment.span);
        let conditional = comments.filter(|span| {
            let text = &span.source_text(js.source_text)[2..];
            ["@cc_on", "@if", "@set"]
                .iter()
                .any(|start| text.starts_with(start))
        });
        let placed =
            conditional.map(|span| (self.site(span).line, span.start as usize..span.end as usize));
        let conditional_comments = placed.collect();
        let variables = std::mem::take(&mut self.context.variables);
        let source = (self.source.clone(), 0..0);
        let code = Code {
            variables,
            block,
            is_strict,
            source,
            ..Code::default()
        };
        Script {
            code,
            unmentioned,
            conditional_comments,
        }
    }

    /// The block of the statements that `lower` gives, with their declarations.
    pub fn scoped(&mut self, lower: impl FnOnce(&mut Self) -> Vec<Statement>) -> Block {
        let outer = std::mem::take(&mut self.block);
        let body = lower(self);
        Block {
            body,
            ..std::mem::replace(&mut self.block, outer)
        }
    }

    pub fn block(&mut self, all: &[Js]) -> Block {
        self.scoped(|lowering| lowering.statements(all))
    }

    pub fn statements(&mut self, all: &[Js]) -> Vec<Statement> {
        all.iter().map(|one| self.statement(one)).collect()
    }

    pub fn or_undefined(&mut self, span: Span, js: Option<&ast::Expression>) -> Expression {
        match js {
            Some(js) => self.expression(js),
            None => self.at(span, Kind::Undefined),
        }
    }

    fn statement(&mut self, js: &Js) -> Statement {
        let labels = std::mem::take(&mut self.labels);
        let lowered = self.nested(js.span(), |lowering| lowering.labelled(js, labels));
        lowered.unwrap_or(Statement::Empty)
    }

    fn labelled(&mut self, js: &Js, labels: Vec<Text>) -> Statement {
        let label =
            |js: &Option<ast::LabelIdentifier>| js.as_ref().map(|label| intern(&label.name));
        match js {
            Js::ExpressionStatement(js) if self.context.is_function => {
                Statement::Expression(self.expression(&js.expression))
            }
            Js::ExpressionStatement(js) => Statement::Result(self.expression(&js.expression)),
            Js::BlockStatement(js) => Statement::Block(self.block(&js.body).into()),
            Js::IfStatement(js) => {
                let (test, yes) = (self.expression(&js.test), self.statement(&js.consequent));
                let no = js
                    .alternate
                    .as_ref()
                    .map_or(Statement::Empty, |no| self.statement(no));
                Statement::If((test, yes, no).into())
            }
            Js::WhileStatement(js) => {
                Statement::Loop(self.repeat(labels, Some(&js.test), &js.body).into())
            }
            Js::DoWhileStatement(js) => {
                let plain = self.repeat(labels, Some(&js.test), &js.body);
                Statement::Loop(
                    Loop {
                        is_tested_first: false,
                        ..plain
                    }
                    .into(),
                )
            }
            Js::ForStatement(js) => {
                Statement::Block(self.scoped(|lowering| lowering.counted(js, labels)).into())
            }
            Js::ForInStatement(js) => self.each(labels, &js.left, &js.right, &js.body, true),
            Js::ForOfStatement(js) => self.each(labels, &js.left, &js.right, &js.body, false),
            Js::SwitchStatement(js) => self.switch(js),
            Js::TryStatement(js) => self.guarded(js),
            Js::LabeledStatement(js) => {
                self.labels = labels;
                self.labels.push(intern(&js.label.name));
                Statement::Labelled(intern(&js.label.name), self.statement(&js.body).into())
            }
            Js::WithStatement(js) => {
                Statement::With((self.expression(&js.object), self.statement(&js.body)).into())
            }
            Js::BreakStatement(js) => Statement::Break(label(&js.label)),
            Js::ContinueStatement(js) => Statement::Continue(label(&js.label)),
            Js::ReturnStatement(js) => {
                Statement::Return(self.or_undefined(js.span, js.argument.as_ref()))
            }
            Js::ThrowStatement(js) => Statement::Throw(self.expression(&js.argument)),
            Js::ImportDeclaration(js) => self.import(js),
            Js::ExportNamedDeclaration(js) => self.export(js),
            Js::ExportDefaultDeclaration(js) => self.export_default(js),
            _ => js
                .as_declaration()
                .map_or(Statement::Empty, |js| self.declaration(js)),
        }
    }

    fn declaration(&mut self, js: &ast::Declaration) -> Statement {
        match js {
            ast::Declaration::VariableDeclaration(js) => self.variables(js),
            ast::Declaration::FunctionDeclaration(js) => self.declare_function(js),
            ast::Declaration::ClassDeclaration(js) => self.declare_class(js),
            _ => Statement::Expression(self.at(js.span(), Kind::Unsupported("TypeScript"))),
        }
    }

    fn declare_function(&mut self, js: &ast::Function) -> Statement {
        let code = self.function(js);
        self.context.variables.extend(code.name.clone());
        self.block.functions.push(code);
        Statement::Empty
    }

    fn declare_class(&mut self, js: &ast::Class) -> Statement {
        let (name, class) = (
            js.id.as_ref().map_or("default", |id| id.name.as_str()),
            self.class(js),
        );
        self.block.names.push((intern(name), false));
        Statement::Initialize((self.binding(js.span, name), self.at(js.span, class)).into())
    }

    fn declare(&mut self, js: &ast::VariableDeclarator) -> Pattern {
        let (pattern, mut names) = (self.pattern(&js.id), Vec::new());
        pattern.add_names(&mut names);
        if js.kind.is_var() {
            self.context.variables.extend(names);
        } else {
            self.block
                .names
                .extend(names.into_iter().map(|name| (name, js.kind.is_const())));
        }
        pattern
    }

    fn variables(&mut self, js: &ast::VariableDeclaration) -> Statement {
        let lower = |one: &ast::VariableDeclarator| {
            let (pattern, value) = (
                self.declare(one),
                self.or_undefined(one.span, one.init.as_ref()),
            );
            (one.init.is_some() || !one.kind.is_var())
                .then(|| Statement::Initialize((pattern, value).into()))
        };
        group(js.declarations.iter().filter_map(lower).collect())
    }

    fn repeat(&mut self, labels: Vec<Text>, test: Option<&ast::Expression>, body: &Js) -> Loop {
        Loop {
            site: self.site(body.span()),
            labels,
            test: test.map(|test| self.expression(test)),
            update: None,
            body: self.statement(body),
            is_tested_first: true,
            copies_scope: false,
        }
    }

    fn counted(&mut self, js: &ast::ForStatement, labels: Vec<Text>) -> Vec<Statement> {
        let first = match &js.init {
            Some(ast::ForStatementInit::VariableDeclaration(first)) => self.variables(first),
            Some(first) => Statement::Expression(self.expression(first.to_expression())),
            None => Statement::Empty,
        };
        let whole = Loop {
            update: js.update.as_ref().map(|update| self.expression(update)),
            copies_scope: !self.block.names.is_empty(),
            ..self.repeat(labels, js.test.as_ref(), &js.body)
        };
        vec![first, Statement::Loop(whole.into())]
    }

    fn each(
        &mut self,
        labels: Vec<Text>,
        left: &ast::ForStatementLeft,
        right: &ast::Expression,
        body: &Js,
        takes_keys: bool,
    ) -> Statement {
        let outer = std::mem::take(&mut self.block);
        let target = match left {
            ast::ForStatementLeft::VariableDeclaration(js) => {
                js.declarations.first().map(|one| self.declare(one))
            }
            _ => Some(self.target(left.to_assignment_target())),
        };
        let names = std::mem::replace(&mut self.block, outer).names;
        let (source, body) = (self.expression(right), self.statement(body));
        target.map_or(Statement::Empty, |target| {
            Statement::Each(
                Each {
                    labels,
                    names,
                    target,
                    source,
                    takes_keys,
                    body,
                }
                .into(),
            )
        })
    }

    fn switch(&mut self, js: &ast::SwitchStatement) -> Statement {
        let (subject, mut cases) = (self.expression(&js.discriminant), Vec::new());
        let block = self.scoped(|lowering| {
            let mut body = Vec::new();
            for case in &js.cases {
                cases.push((
                    case.test.as_ref().map(|test| lowering.expression(test)),
                    body.len(),
                ));
                body.extend(lowering.statements(&case.consequent));
            }
            body
        });
        Statement::Switch(
            Switch {
                subject,
                cases,
                block,
            }
            .into(),
        )
    }

    fn guarded(&mut self, js: &ast::TryStatement) -> Statement {
        let whole = Try {
            body: self.block(&js.block.body),
            handler: js.handler.as_ref().map(|handler| {
                let pattern = handler.param.as_ref().map(|one| self.pattern(&one.pattern));
                (pattern, self.block(&handler.body.body))
            }),
            finalizer: js
                .finalizer
                .as_ref()
                .map(|finalizer| self.block(&finalizer.body)),
        };
        Statement::Try(whole.into())
    }

    /// An import is read as a `require`.
    fn import(&mut self, js: &ast::ImportDeclaration) -> Statement {
        let lower = |specifier: &ast::ImportDeclarationSpecifier| {
            let mut value =
                self.call_named(js.span, "%require", self.word(js.span, &js.source.value));
            if let ast::ImportDeclarationSpecifier::ImportSpecifier(named) = specifier {
                value = self.property(js.span, value, &named.imported.name());
            }
            let name = &specifier.local().name;
            self.block.names.push((intern(name), true));
            Statement::Initialize((self.binding(js.span, name), value).into())
        };
        group(js.specifiers.iter().flatten().map(lower).collect())
    }

    /// An export is read as a property of `exports`, which any other code may use.
    fn exported(&mut self, span: Span, name: &str, value: Expression) -> Statement {
        let exports = self.name(span, "exports");
        Statement::Initialize((Pattern::Target(self.property(span, exports, name)), value).into())
    }

    fn export(&mut self, js: &ast::ExportNamedDeclaration) -> Statement {
        let known = (self.block.names.len(), self.context.variables.len());
        let mut body = Vec::from_iter(js.declaration.as_ref().map(|js| self.declaration(js)));
        let declared = self.block.names[known.0..]
            .iter()
            .map(|(name, _)| name)
            .chain(&self.context.variables[known.1..]);
        let listed = js
            .specifiers
            .iter()
            .filter(|_| js.source.is_none())
            .map(|one| one.local.name().to_string());
        for name in declared
            .map(Text::to_string)
            .chain(listed)
            .collect::<Vec<_>>()
        {
            let value = self.name(js.span, &name);
            body.push(self.exported(js.span, &name, value));
        }
        group(body)
    }

    fn export_default(&mut self, js: &ast::ExportDefaultDeclaration) -> Statement {
        use ast::ExportDefaultDeclarationKind::{ClassDeclaration, FunctionDeclaration};
        let (first, value) = match &js.declaration {
            FunctionDeclaration(function) => match &function.id {
                Some(id) => (
                    self.declare_function(function),
                    self.name(js.span, &id.name).kind,
                ),
                None => (Statement::Empty, Kind::Function(self.function(function))),
            },
            ClassDeclaration(class) => {
                let name = class.id.as_ref().map_or("default", |id| id.name.as_str());
                (self.declare_class(class), self.name(js.span, name).kind)
            }
            other => (
                Statement::Empty,
                self.or_undefined(js.span, other.as_expression()).kind,
            ),
        };
        group(vec![
            first,
            self.exported(js.span, "default", self.at(js.span, value)),
        ])
    }
}
