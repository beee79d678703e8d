//! Parameters, state variables, methods, ports, timers and actions.

use lfc_model::{
    Action, Diagnostic, Direction, Expression, ExpressionKind, Method, Parameter, Port, State,
    Text, Timer, Type,
};
use lfc_program::{Policy, Portable};

use super::Checker;
use crate::frontend::attributes::Attributes;
use crate::frontend::classes::{Kind, Member};
use crate::frontend::literals;
use crate::frontend::report::{offer, repeated};
use crate::frontend::scopes::{check_reserved, preamble_code};
use crate::frontend::syntax::Node;
use crate::frontend::values::Surroundings;

impl Checker<'_> {
    pub(super) fn preamble(self, member: Member, attributes: &Attributes) -> Option<Text> {
        if let Some(language) = attributes.get("language") {
            let error = Diagnostic::error("a preamble in a reactor has the reactor's language");
            self.report.add(error.at(language.span).help("put `@language` on the reactor"));
        }
        Some(preamble_code(member.node, self.language(), self.report))
    }

    /// None is left out, even after an error, since expressions refer to them by position.
    pub(super) fn parameters(self) -> Vec<Parameter> {
        self.each(Kind::Parameter, |checker, Member { node, .. }, attributes| {
            let name = node.name().to_text();
            let (ty, default) = checker.typed_value(node);
            if self.definition().is_main() && !has_value(node) {
                self.report.add(
                    Diagnostic::error(format!("`{name}` needs a default value"))
                        .label(name.span, "nothing instantiates the main reactor"),
                );
            }
            let (unit, is_file) = (attributes.unit(self.report), attributes.get("file").is_some());
            Some(Parameter { name, ty, default, unit, is_file, formula: None })
        })
    }

    pub(super) fn state(self, Member { node, mode, .. }: Member, _: &Attributes) -> Option<State> {
        let (ty, initial) = self.typed_value(node);
        if let Some(reset) = node.optional("reset").filter(|_| !has_value(node)) {
            let error = Diagnostic::error("a state variable that is reset needs an initial value");
            self.report.add(error.at(reset.span_to(node.name())));
        }
        Some(State { name: node.name().to_text(), ty, initial, reset: node.has("reset"), mode })
    }

    /// A declaration with no type takes that of its value, if that is a time, a variant, a parameter
    /// or a constant.
    fn typed_value(self, node: Node) -> (Option<Type>, Option<Expression>) {
        let written = match self.written_type(node) {
            Some(None) => self.type_of_constant(node),
            Some(written) => written,
            // Its value would only be refused for the lack of a type.
            None => return (None, None),
        };
        let Some(value) = self.initializer(node, written.as_ref(), (self.owner, &[])) else {
            return (written, None);
        };
        let ty = written.or_else(|| match value.as_ref()? {
            Expression { kind: ExpressionKind::Time(_), span } => {
                Some(Type::portable(Portable::Time, *span))
            }
            Expression { kind: ExpressionKind::Parameter(index), .. } => {
                self.known_parameters().get(*index)?.ty.clone()
            }
            Expression { kind: ExpressionKind::Variant(definition, _), span } => {
                Some(Type::portable(Portable::Enum(definition.clone()), *span))
            }
            _ => None,
        });
        self.require_type(node, &ty);
        (ty, value)
    }

    fn type_of_constant(self, declaration: Node) -> Option<Type> {
        let value = declaration.optional("value");
        let name = value.filter(|it| self.find_parameter(it.text()).is_none())?;
        let constant = self.shared.globals.constant(self.file(), name)??;
        Some(Type { span: name.span(), ..constant.ty.clone() })
    }

    pub(super) fn method(
        self,
        Member { node, .. }: Member,
        attributes: &Attributes,
    ) -> Option<Method> {
        let mut arguments: Vec<(Text, _)> = vec![];
        for argument in node.all("argument") {
            let (name, ty) = (argument.name().to_text(), self.written_type(argument).flatten());
            if let Some((first, _)) = arguments.iter().find(|(other, _)| other.text == name.text) {
                self.report.add(repeated(
                    format!("`{name}` is declared twice"),
                    first.span,
                    name.span,
                ));
            }
            check_reserved(argument.name(), self.language()?, self.report);
            self.require_type(argument, &ty);
            arguments.push((name, ty));
        }
        Some(Method {
            name: node.name().to_text(),
            is_const: node.has("const"),
            arguments,
            result: self.written_type(node)?,
            body: node.field("body").code(),
            hook: self.hook(node, attributes),
        })
    }

    pub(super) fn port(self, member: Member, attributes: &Attributes) -> Option<Port> {
        let (node, name) = (member.node, member.node.name().to_text());
        if self.definition().is_main() {
            self.report.add(
                Diagnostic::error(format!("the main reactor cannot have {}", member.noun()))
                    .label(name.span, "nothing could be connected to it")
                    .help("give the port to a reactor that the main reactor instantiates"),
            );
        }
        if let Some(width) = node.optional("width").filter(|width| width.items().is_empty()) {
            let error = Diagnostic::error("a multiport needs a width").at(width.span());
            self.report.add(error.help("write a number, a parameter or `widthof(port)`"));
        }
        let device = attributes.get("device");
        let has_device = self.class().language.is_some_and(|it| it.traits().device_ports);
        if let Some(device) = device.filter(|_| !has_device) {
            let language = self.class().language.map_or("structural", |it| it.name());
            self.report.add(
                Diagnostic::error(format!("a {language} reactor cannot have a `@device` port"))
                    .at(device.span)
                    .help("remove it; the runtime moves data between the host and the device"),
            );
        }
        let ty = self.written_type(node).flatten();
        self.require_type(node, &ty);
        if let Some(ty) = ty.as_ref().filter(|ty| device.is_some() && !fits_on_device(ty)) {
            self.report.add(
                Diagnostic::error("a `@device` port carries a tensor, a struct with tensors, or an array of items of one size")
                    .at(ty.span)
                    .help("use a type such as `f32[]` or `u8[_, _, 3]`"),
            );
        }
        Some(Port {
            name,
            direction: if member.is_input() { Direction::Input } else { Direction::Output },
            hold: self.hold(member, ty.as_ref(), attributes),
            unit: attributes.unit(self.report),
            ty,
            width: self.width(node),
            mutable: node.has("mutable"),
            device: device.is_some(),
            tunable: self.tunable_port(member, attributes),
        })
    }

    pub(super) fn timer(self, Member { node, mode, .. }: Member, _: &Attributes) -> Option<Timer> {
        let (offset, period) = (self.time_in(node, "offset"), self.time_in(node, "period"));
        Some(Timer { name: node.name().to_text(), offset, period, mode })
    }

    pub(super) fn action(
        self,
        Member { node, mode, .. }: Member,
        attributes: &Attributes,
    ) -> Option<Action> {
        if !node.has("origin") {
            self.report.add(
                Diagnostic::error("an action is either `logical` or `physical`")
                    .at(node.keyword().span())
                    .help(
                        "write `logical action`, or `physical action` if other threads schedule it",
                    ),
            );
        }
        let physical = node.optional("origin").is_some_and(|origin| origin.text() == "physical");
        Some(Action {
            name: node.name().to_text(),
            physical,
            keep: self.keep(attributes, physical, "`physical action`"),
            tunable: self.tunable_action(attributes, physical),
            ty: self.written_type(node).flatten(),
            min_delay: self.time_in(node, "min_delay"),
            min_spacing: self.time_in(node, "min_spacing"),
            policy: node.optional("policy").and_then(|policy| self.policy(policy)),
            mode,
        })
    }

    fn policy(self, node: Node) -> Option<Policy> {
        use Policy::*;
        let known = [("defer", Defer), ("drop", Drop), ("replace", Replace), ("update", Update)];
        let text = literals::string(node, self.report);
        known.iter().find(|(name, _)| *name == text).map(|&(_, policy)| policy).or_else(|| {
            let error =
                Diagnostic::error(format!("unknown spacing policy `{text}`")).at(node.span());
            self.report.fail(offer(error, &text, known.map(|(name, _)| name)))
        })
    }
}

pub(crate) fn has_value(declaration: Node) -> bool {
    declaration.has("value") || declaration.has("construction")
}

/// Only the target's compiler can judge a type that is not portable.
fn fits_on_device(ty: &Type) -> bool {
    match &ty.portable {
        Some(Portable::List(item) | Portable::Array(item, _)) => is_flat(item),
        Some(other) => has_device_tensor(other),
        None => true,
    }
}

/// Whether it is only numbers in fixed places, which need no check on the host.
fn is_flat(ty: &Portable) -> bool {
    match ty {
        Portable::Bool | Portable::Number(_) | Portable::Time => true,
        Portable::Array(item, _) => is_flat(item),
        Portable::Struct(it) => it.fields.iter().all(|field| is_flat(&field.ty)),
        _ => false,
    }
}

/// One inside a list, an array or an optional stays on the host.
fn has_device_tensor(ty: &Portable) -> bool {
    match ty {
        Portable::Struct(it) => it.fields.iter().any(|field| has_device_tensor(&field.ty)),
        _ => matches!(ty, Portable::Tensor(_)),
    }
}
