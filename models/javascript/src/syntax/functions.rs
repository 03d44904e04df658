//! Lowering functions, classes, and the patterns that take values apart.

use std::rc::Rc;

use oxc_ast::ast;
use oxc_span::{GetSpan, Span};

use super::lowering::{Context, Lowering, intern};
use super::tree::{Class, Code, Expression, Flavour, Kind, Member, Pattern, Role, Statement};

impl Lowering {
    /// Lowers a function. `lower` sets its parameters and gives its statements.
    fn code(
        &mut self,
        span: Span,
        mut code: Code,
        lower: impl FnOnce(&mut Self, &mut Code) -> Vec<Statement>,
    ) -> Rc<Code> {
        code.is_strict |= self.context.is_strict;
        let own = Context {
            is_function: true,
            is_strict: code.is_strict,
            ..Context::default()
        };
        let outer = std::mem::replace(&mut self.context, own);
        let block = self.scoped(|lowering| lower(lowering, &mut code));
        let own = std::mem::replace(&mut self.context, outer);
        if code.is_arrow {
            self.context.uses.this |= own.uses.this;
            self.context.uses.arguments |= own.uses.arguments;
        } else {
            code.uses = own.uses;
        }
        let source = (self.source.clone(), span.start as usize..span.end as usize);
        Rc::new(Code {
            site: self.site(span),
            variables: own.variables,
            block,
            source,
            ..code
        })
    }

    fn parameters(&mut self, js: &ast::FormalParameters, code: &mut Code) {
        for parameter in &js.items {
            let pattern = self.pattern(&parameter.pattern);
            code.parameters
                .push(self.with_default(pattern, parameter.initializer.as_deref()));
        }
        code.rest = js
            .rest
            .as_ref()
            .map(|rest| self.pattern(&rest.rest.argument));
    }

    pub fn function(&mut self, js: &ast::Function) -> Rc<Code> {
        self.function_after(js, js.span, |_| None)
    }

    /// `first` may give a statement to run before the body.
    fn function_after(
        &mut self,
        js: &ast::Function,
        span: Span,
        first: impl FnOnce(&mut Self) -> Option<Statement>,
    ) -> Rc<Code> {
        let code = Code {
            name: js.id.as_ref().map(|id| intern(&id.name)),
            binds_name: js.is_expression(),
            flavour: match (js.generator, js.r#async) {
                (true, _) => Flavour::Generator,
                (_, true) => Flavour::Async,
                _ => Flavour::Plain,
            },
            is_strict: js.has_use_strict_directive(),
            ..Code::default()
        };
        self.code(span, code, |lowering, code| {
            lowering.parameters(&js.params, code);
            let mut body = Vec::from_iter(first(lowering));
            body.extend(
                js.body
                    .iter()
                    .flat_map(|body| lowering.statements(&body.statements)),
            );
            body
        })
    }

    pub fn arrow(&mut self, js: &ast::ArrowFunctionExpression) -> Rc<Code> {
        let flavour = if js.r#async {
            Flavour::Async
        } else {
            Flavour::Plain
        };
        self.code(
            js.span,
            Code {
                flavour,
                is_arrow: true,
                ..Code::default()
            },
            |lowering, code| {
                lowering.parameters(&js.params, code);
                match js.get_expression() {
                    Some(result) => vec![Statement::Return(lowering.expression(result))],
                    None => lowering.statements(&js.body.statements),
                }
            },
        )
    }

    fn set_fields(&mut self, span: Span) -> Expression {
        let fields = self.name(span, "%fields");
        self.call_on_this(span, fields, Vec::new())
    }

    /// A parent's constructor works on the object that is there already.
    pub fn super_call(&mut self, span: Span, arguments: Vec<Expression>) -> Expression {
        let parent = self.name(span, "%super");
        let steps = vec![
            self.call_on_this(span, parent, arguments),
            self.set_fields(span),
        ];
        self.at(span, Kind::Sequence(steps))
    }

    fn constructor(&mut self, js: &ast::Class) -> Rc<Code> {
        let (span, has_parent) = (js.span, js.super_class.is_some());
        let written = js.body.body.iter().find_map(|element| match element {
            ast::ClassElement::MethodDefinition(method) if method.kind.is_constructor() => {
                Some(&method.value)
            }
            _ => None,
        });
        if let Some(function) = written {
            return self.function_after(function, span, |lowering| {
                (!has_parent).then(|| Statement::Expression(lowering.set_fields(span)))
            });
        }
        self.code(span, Code::default(), |lowering, _| {
            let all = Kind::Spread(lowering.name(span, "arguments").into());
            vec![Statement::Expression(if has_parent {
                lowering.super_call(span, vec![lowering.at(span, all)])
            } else {
                lowering.set_fields(span)
            })]
        })
    }

    fn fields(&mut self, js: &ast::Class, is_static: bool) -> Rc<Code> {
        self.code(js.span, Code::default(), |lowering, _| {
            let lower = |element: &ast::ClassElement| match element {
                ast::ClassElement::PropertyDefinition(field) if field.r#static == is_static => {
                    let (this, key) = (lowering.name(field.span, "this"), lowering.key(&field.key));
                    let target = Pattern::Target(
                        lowering.at(field.span, Kind::Member(this.into(), key.into())),
                    );
                    let value = lowering.or_undefined(field.span, field.value.as_ref());
                    Statement::Initialize((target, value).into())
                }
                ast::ClassElement::StaticBlock(block) if is_static => {
                    Statement::Block(lowering.block(&block.body).into())
                }
                _ => Statement::Empty,
            };
            js.body.body.iter().map(lower).collect()
        })
    }

    pub fn class(&mut self, js: &ast::Class) -> Kind {
        let was_strict = std::mem::replace(&mut self.context.is_strict, true);
        let (was_static, mut members) = (self.is_in_static_member, Vec::new());
        for element in &js.body.body {
            let ast::ClassElement::MethodDefinition(method) = element else {
                continue;
            };
            let role = match method.kind {
                ast::MethodDefinitionKind::Constructor => continue,
                ast::MethodDefinitionKind::Method => Role::Value,
                ast::MethodDefinitionKind::Get => Role::Getter,
                ast::MethodDefinitionKind::Set => Role::Setter,
            };
            self.is_in_static_member = method.r#static;
            let (key, code) = (self.key(&method.key), self.function(&method.value));
            let value = self.at(method.span, Kind::Function(code));
            members.push(Member {
                role,
                key,
                value,
                is_static: method.r#static,
            });
        }
        self.is_in_static_member = false;
        let class = Class {
            name: js.id.as_ref().map(|id| intern(&id.name)),
            parent: js
                .super_class
                .as_ref()
                .map(|parent| self.expression(parent)),
            constructor: self.constructor(js),
            members,
            fields: self.fields(js, false),
            statics: self.fields(js, true),
        };
        (self.context.is_strict, self.is_in_static_member) = (was_strict, was_static);
        Kind::Class(class.into())
    }

    fn with_default(&mut self, pattern: Pattern, default: Option<&ast::Expression>) -> Pattern {
        match default {
            Some(default) => Pattern::Default(pattern.into(), self.expression(default)),
            None => pattern,
        }
    }

    /// That of a declaration or a parameter.
    pub fn pattern(&mut self, js: &ast::BindingPattern) -> Pattern {
        let lowered = self.nested(js.span(), |lowering| match js {
            ast::BindingPattern::BindingIdentifier(name) => lowering.binding(name.span, &name.name),
            ast::BindingPattern::AssignmentPattern(pattern) => {
                let inner = lowering.pattern(&pattern.left);
                lowering.with_default(inner, Some(&pattern.right))
            }
            ast::BindingPattern::ArrayPattern(array) => Pattern::Array(
                array
                    .elements
                    .iter()
                    .map(|one| Some(lowering.pattern(one.as_ref()?)))
                    .collect(),
                array
                    .rest
                    .as_ref()
                    .map(|rest| lowering.pattern(&rest.argument).into()),
            ),
            ast::BindingPattern::ObjectPattern(object) => Pattern::Object(
                object
                    .properties
                    .iter()
                    .map(|one| (lowering.key(&one.key), lowering.pattern(&one.value)))
                    .collect(),
                object
                    .rest
                    .as_ref()
                    .map(|rest| lowering.pattern(&rest.argument).into()),
            ),
        });
        lowered.unwrap_or(Pattern::Array(Vec::new(), None))
    }

    /// That of an assignment.
    pub fn target(&mut self, js: &ast::AssignmentTarget) -> Pattern {
        let lowered = self.nested(js.span(), |lowering| match js {
            ast::AssignmentTarget::ArrayAssignmentTarget(array) => Pattern::Array(
                array
                    .elements
                    .iter()
                    .map(|one| Some(lowering.defaulted_target(one.as_ref()?)))
                    .collect(),
                array
                    .rest
                    .as_ref()
                    .map(|rest| lowering.target(&rest.target).into()),
            ),
            ast::AssignmentTarget::ObjectAssignmentTarget(object) => Pattern::Object(
                object
                    .properties
                    .iter()
                    .map(|one| lowering.target_property(one))
                    .collect(),
                object
                    .rest
                    .as_ref()
                    .map(|rest| lowering.target(&rest.target).into()),
            ),
            _ => Pattern::Target(lowering.simple_target(js.to_simple_assignment_target())),
        });
        lowered.unwrap_or(Pattern::Array(Vec::new(), None))
    }

    fn defaulted_target(&mut self, js: &ast::AssignmentTargetMaybeDefault) -> Pattern {
        let ast::AssignmentTargetMaybeDefault::AssignmentTargetWithDefault(target) = js else {
            return self.target(js.to_assignment_target());
        };
        let inner = self.target(&target.binding);
        self.with_default(inner, Some(&target.init))
    }

    fn target_property(&mut self, js: &ast::AssignmentTargetProperty) -> (Expression, Pattern) {
        match js {
            ast::AssignmentTargetProperty::AssignmentTargetPropertyIdentifier(short) => {
                let (span, name) = (short.span, &short.binding.name);
                (
                    self.word(span, name),
                    self.with_default(self.binding(span, name), short.init.as_ref()),
                )
            }
            ast::AssignmentTargetProperty::AssignmentTargetPropertyProperty(property) => (
                self.key(&property.name),
                self.defaulted_target(&property.binding),
            ),
        }
    }
}
