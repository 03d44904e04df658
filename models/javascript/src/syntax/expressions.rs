//! Lowering expressions.

use oxc_ast::ast::{self, Expression as Js};
use oxc_span::{GetSpan, Span};
use oxc_syntax::operator::UpdateOperator;

use super::lowering::Lowering;
use super::tree::{Expression, Kind, Member, Role};
use crate::text::Text;

/// oxc writes half of a surrogate pair as U+FFFD and four hexadecimal digits.
fn text_of(value: &str, has_lone_surrogates: bool) -> Text {
    if !has_lone_surrogates {
        return value.into();
    }
    let mut parts = value.split(char::REPLACEMENT_CHARACTER);
    let mut units: Vec<_> = parts.next().unwrap_or_default().encode_utf16().collect();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(4)) {
        units.extend(u16::from_str_radix(digits, 16));
        units.extend(rest.encode_utf16());
    }
    units.into()
}

impl Lowering {
    pub fn expression(&mut self, js: &Js) -> Expression {
        // In a chain of calls, each has the line on which its own name ends.
        let span = match js {
            Js::CallExpression(call) => Span::new(call.callee.span().end, call.span.end),
            _ => js.span(),
        };
        let kind = self.nested(span, |lowering| lowering.kind(js, span));
        self.at(span, kind.unwrap_or(Kind::Undefined))
    }

    fn kind(&mut self, js: &Js, span: Span) -> Kind {
        match js {
            Js::NullLiteral(_) => Kind::Null,
            Js::BooleanLiteral(literal) => Kind::Bool(literal.value),
            Js::NumericLiteral(literal) => Kind::Number(literal.value),
            Js::StringLiteral(literal) => {
                Kind::Text(text_of(&literal.value, literal.lone_surrogates))
            }
            Js::RegExpLiteral(literal) => {
                let regex = &literal.regex;
                Kind::Regex(
                    regex.pattern.text.as_str().into(),
                    regex.flags.to_string().as_str().into(),
                )
            }
            Js::TemplateLiteral(template) => self.template(template),
            Js::TaggedTemplateExpression(tagged) => self.tagged_template(tagged),
            Js::Identifier(name) => self.name(span, &name.name).kind,
            Js::ThisExpression(_) => self.name(span, "this").kind,
            Js::Super(_) => {
                let parent = self.name(span, "%super");
                if self.is_in_static_member {
                    parent
                } else {
                    self.property(span, parent, "prototype")
                }
                .kind
            }
            Js::ArrayExpression(array) => {
                Kind::Array(array.elements.iter().map(|one| self.element(one)).collect())
            }
            Js::ObjectExpression(object) => Kind::Object(
                object
                    .properties
                    .iter()
                    .map(|one| self.object_member(one))
                    .collect(),
            ),
            Js::FunctionExpression(function) => Kind::Function(self.function(function)),
            Js::ArrowFunctionExpression(arrow) => Kind::Function(self.arrow(arrow)),
            Js::ClassExpression(class) => self.class(class),
            Js::UnaryExpression(unary) => {
                Kind::Unary(unary.operator, Box::new(self.expression(&unary.argument)))
            }
            Js::UpdateExpression(update) => {
                let change = if update.operator == UpdateOperator::Increment {
                    1.0
                } else {
                    -1.0
                };
                Kind::Update(
                    self.simple_target(&update.argument).into(),
                    change,
                    update.prefix,
                )
            }
            Js::BinaryExpression(_) => self.binary(js),
            Js::LogicalExpression(logical) => self.logical(logical),
            Js::SequenceExpression(sequence) => Kind::Sequence(
                sequence
                    .expressions
                    .iter()
                    .map(|one| self.expression(one))
                    .collect(),
            ),
            Js::ConditionalExpression(choice) => {
                let parts = [&choice.test, &choice.consequent, &choice.alternate];
                Kind::Conditional(parts.map(|part| self.expression(part)).into())
            }
            Js::AssignmentExpression(assignment) => self.assignment(assignment),
            Js::CallExpression(call) => self.call(call, span),
            Js::NewExpression(new) => Kind::New(
                Box::new(self.expression(&new.callee)),
                self.arguments(&new.arguments),
            ),
            Js::ChainExpression(chain) => self.chain(chain, span),
            Js::AwaitExpression(waiting) => {
                let argument = self.expression(&waiting.argument);
                self.call_named(span, "%await", argument).kind
            }
            Js::ImportExpression(import) => {
                let source = self.expression(&import.source);
                let module = self.call_named(span, "%require", source);
                self.call_named(span, "%resolve", module).kind
            }
            Js::MetaProperty(meta) if meta.meta.name == "import" => {
                self.name(span, "import.meta").kind
            }
            Js::MetaProperty(_) => Kind::Unsupported("`new.target`"),
            Js::BigIntLiteral(_) => Kind::Unsupported("a BigInt"),
            Js::YieldExpression(_) => Kind::Unsupported("a generator"),
            _ => match js.as_member_expression() {
                Some(member) => self.member(member),
                None => Kind::Unsupported("this kind of expression"),
            },
        }
    }

    fn chain(&mut self, chain: &ast::ChainExpression, span: Span) -> Kind {
        let inner = match (&chain.expression, chain.expression.as_member_expression()) {
            (ast::ChainElement::CallExpression(call), _) => self.call(call, span),
            (_, Some(member)) => self.member(member),
            _ => Kind::Unsupported("TypeScript"),
        };
        Kind::Chain(self.at(span, inner).into())
    }

    fn binary(&mut self, mut js: &Js) -> Kind {
        let mut steps = Vec::new();
        while let Js::BinaryExpression(binary) = js {
            steps.push((binary.operator, self.expression(&binary.right)));
            js = &binary.left;
        }
        steps.reverse();
        Kind::Binary(Box::new(self.expression(js)), steps)
    }

    fn logical(&mut self, mut js: &ast::LogicalExpression) -> Kind {
        let mut operands = vec![self.expression(&js.right)];
        while let Js::LogicalExpression(left) = &js.left
            && left.operator == js.operator
        {
            js = left;
            operands.push(self.expression(&js.right));
        }
        operands.push(self.expression(&js.left));
        operands.reverse();
        Kind::Logical(js.operator, operands)
    }

    fn assignment(&mut self, js: &ast::AssignmentExpression) -> Kind {
        let (value, simple) = (
            Box::new(self.expression(&js.right)),
            js.left.as_simple_assignment_target(),
        );
        match (
            simple,
            js.operator.to_binary_operator(),
            js.operator.to_logical_operator(),
        ) {
            (Some(target), Some(operator), _) => {
                Kind::Compound(operator, self.simple_target(target).into(), value)
            }
            (Some(target), _, Some(operator)) => {
                Kind::LogicalAssign(operator, self.simple_target(target).into(), value)
            }
            _ => Kind::Assign(self.target(&js.left).into(), value),
        }
    }

    pub fn simple_target(&mut self, js: &ast::SimpleAssignmentTarget) -> Expression {
        let kind = match (js, js.as_member_expression()) {
            (ast::SimpleAssignmentTarget::AssignmentTargetIdentifier(name), _) => {
                self.name(js.span(), &name.name).kind
            }
            (_, Some(member)) => self.member(member),
            _ => Kind::Unsupported("TypeScript"),
        };
        self.at(js.span(), kind)
    }

    fn optional(&mut self, js: &Js, is_optional: bool) -> Expression {
        let inner = self.expression(js);
        if is_optional {
            self.at(js.span(), Kind::Optional(inner.into()))
        } else {
            inner
        }
    }

    fn member(&mut self, js: &ast::MemberExpression) -> Kind {
        use ast::MemberExpression::{
            ComputedMemberExpression, PrivateFieldExpression, StaticMemberExpression,
        };
        let key = match js {
            ComputedMemberExpression(member) => self.expression(&member.expression),
            StaticMemberExpression(member) => self.word(member.span, &member.property.name),
            PrivateFieldExpression(member) => {
                self.word(member.span, &format!("@@#{}", member.field.name))
            }
        };
        Kind::Member(self.optional(js.object(), js.optional()).into(), key.into())
    }

    fn call(&mut self, js: &ast::CallExpression, span: Span) -> Kind {
        let arguments = self.arguments(&js.arguments);
        if js.callee.is_super() {
            return self.super_call(span, arguments).kind;
        }
        let callee = self.optional(&js.callee, js.optional);
        match js.callee.as_member_expression() {
            Some(member) if member.object().is_super() => {
                self.call_on_this(span, callee, arguments).kind
            }
            _ => Kind::Call(callee.into(), arguments),
        }
    }

    fn spread(&mut self, js: &ast::SpreadElement) -> Expression {
        let inner = Box::new(self.expression(&js.argument));
        self.at(js.span, Kind::Spread(inner))
    }

    fn arguments(&mut self, all: &[ast::Argument]) -> Vec<Expression> {
        let lower = |js: &ast::Argument| match js {
            ast::Argument::SpreadElement(spread) => self.spread(spread),
            _ => self.expression(js.to_expression()),
        };
        all.iter().map(lower).collect()
    }

    fn element(&mut self, js: &ast::ArrayExpressionElement) -> Expression {
        match js {
            ast::ArrayExpressionElement::SpreadElement(spread) => self.spread(spread),
            ast::ArrayExpressionElement::Elision(hole) => self.at(hole.span, Kind::Hole),
            _ => self.expression(js.to_expression()),
        }
    }

    pub fn key(&mut self, js: &ast::PropertyKey) -> Expression {
        match js {
            ast::PropertyKey::StaticIdentifier(name) => self.word(name.span, &name.name),
            ast::PropertyKey::PrivateIdentifier(name) => {
                self.word(name.span, &format!("@@#{}", name.name))
            }
            _ => self.expression(js.to_expression()),
        }
    }

    fn object_member(&mut self, js: &ast::ObjectPropertyKind) -> Member {
        let (role, key, value) = match js {
            ast::ObjectPropertyKind::SpreadProperty(spread) => (
                Role::Spread,
                self.at(spread.span, Kind::Undefined),
                &spread.argument,
            ),
            ast::ObjectPropertyKind::ObjectProperty(property) => {
                let role = match property.kind {
                    ast::PropertyKind::Init => Role::Value,
                    ast::PropertyKind::Get => Role::Getter,
                    ast::PropertyKind::Set => Role::Setter,
                };
                (role, self.key(&property.key), &property.value)
            }
        };
        Member {
            role,
            key,
            value: self.expression(value),
            is_static: false,
        }
    }

    fn cooked(&self, js: &ast::TemplateElement) -> Expression {
        let text = js
            .value
            .cooked
            .map(|text| Kind::Text(text_of(&text, js.lone_surrogates)));
        self.at(js.span, text.unwrap_or(Kind::Undefined))
    }

    fn template(&mut self, js: &ast::TemplateLiteral) -> Kind {
        let mut parts = Vec::new();
        for (index, text) in js.quasis.iter().enumerate() {
            parts.push(self.cooked(text));
            parts.extend(js.expressions.get(index).map(|one| self.expression(one)));
        }
        Kind::Template(parts)
    }

    fn tagged_template(&mut self, js: &ast::TaggedTemplateExpression) -> Kind {
        let texts = || js.quasi.quasis.iter();
        let cooked = texts().map(|text| self.cooked(text)).collect();
        let raw = texts()
            .map(|text| self.word(text.span, &text.value.raw))
            .collect();
        let lists = [cooked, raw].map(|list| self.at(js.span, Kind::Array(list)));
        let mut arguments = vec![self.call_named(
            js.span,
            "%strings",
            self.at(js.span, Kind::Array(lists.into())),
        )];
        arguments.extend(js.quasi.expressions.iter().map(|one| self.expression(one)));
        Kind::Call(Box::new(self.expression(&js.tag)), arguments)
    }
}
