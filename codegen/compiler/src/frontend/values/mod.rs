//! Reads values. `names` puts variants and constants in the place of their names, and `fits` checks
//! the result.

mod arithmetic;
mod fits;
mod generic;
mod names;
mod tensors;

use std::collections::HashMap;

use lfc_model::{Brackets, Diagnostic, Expression, ExpressionKind, FileId, Parameter};
use lfc_model::{Span, Type, TypeKind};
use lfc_program::{Formula, Portable, Struct};

use self::fits::{Fit, Rigour, is_translated};
use crate::frontend::globals::Globals;
use crate::frontend::literals;
use crate::frontend::report::{Report, offer, repeated};
use crate::frontend::syntax::Node;
pub(crate) use arithmetic::is_arithmetic;
pub(crate) use generic::check_generic;

/// An optional with no value.
pub(crate) const NONE: &str = "none";

/// What a value takes from the reactor that it is written in.
pub(crate) trait Surroundings {
    /// The position of the parameter of this name, if a value here can use it.
    fn find_parameter(&self, name: &str) -> Option<usize>;
    /// Empty while their defaults are read.
    fn known_parameters(&self) -> &[Parameter];
    /// Why the name is not a value, unless that has been reported.
    fn unknown_name(&self, name: Node) -> Option<Diagnostic>;
    /// The error for target code, if the reactor has no language.
    fn refuse_code(&self, span: Span) -> Option<Diagnostic>;
    /// The position of a hidden parameter that has this value, if the reactor can have one.
    fn hide(&self, formula: Formula, ty: Option<Type>, span: Span) -> Option<usize>;
}

#[derive(Clone, Copy)]
pub(crate) struct Values<'a, 'g> {
    pub globals: &'a Globals<'g>,
    /// The one whose names are in scope.
    pub file: FileId,
    /// `None` in a constant.
    pub reactor: Option<&'a dyn Surroundings>,
    /// Whether a type that is not known may yet turn out to be optional.
    pub is_generic: bool,
}

fn none_in(value: &Expression) -> Option<Span> {
    value.find(&|kind| *kind == ExpressionKind::None)
}

fn not_optional(span: Span) -> Diagnostic {
    Diagnostic::error("`none` is a value only of an optional type, such as `f64?`").at(span)
}

impl<'a> Values<'a, '_> {
    /// A value that has been checked against the type that it is given for.
    pub(crate) fn typed(self, node: Node, ty: Option<&Type>) -> Option<Expression> {
        let expected = ty.and_then(|ty| Some((ty.portable.as_ref()?, ty.span)));
        let mut value = match is_arithmetic(node) {
            true => self.arithmetic(node, ty.cloned())?,
            false => self.read(node, expected)?,
        };
        let (Some(ty), Some((expected, declared))) = (ty, expected) else {
            return none_in(&value)
                .map_or(Some(value), |span| self.report().fail(not_optional(span)));
        };
        let rigour = match ty.kind {
            _ if self.reactor.is_none() || is_translated(expected) => Rigour::Exact,
            TypeKind::Portable => Rigour::Portable,
            TypeKind::Native(_) => Rigour::Native,
        };
        self.fit(rigour, declared).check(&mut value, expected)?;
        Some(value)
    }

    /// A value whose type has a type parameter in it, which [`check_generic`] checks once that is
    /// known. `likely` is what the type will be, if that can be told already.
    pub(crate) fn generic(
        self,
        node: Node,
        likely: Option<(&Portable, Span)>,
    ) -> Option<Expression> {
        Self { is_generic: true, ..self }.read(node, likely)
    }

    /// The arguments of a constructor, which only the language's compiler can judge.
    pub(crate) fn construction(self, list: Node) -> Option<Expression> {
        let items = list.items().into_iter().map(|item| self.read(item, None));
        let items = items.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        let brackets =
            if list.kind() == "round_list" { Brackets::Arguments } else { Brackets::Braced };
        Some(Expression { kind: ExpressionKind::List(brackets, items), span: list.span() })
    }

    /// A time, which may be negative.
    pub(crate) fn time(self, node: Node) -> Option<Expression> {
        let mut value =
            self.read(node, is_arithmetic(node).then_some((&Portable::Time, node.span())))?;
        self.fit(Rigour::Portable, node.span()).make_time(&mut value)?;
        Some(value)
    }

    /// Checks that a parameter is a number, if its type tells.
    pub(crate) fn expect_number(self, index: usize, used_at: Span) -> Option<()> {
        let is_number = |ty: Option<&_>| matches!(ty, None | Some(Portable::Number(_)));
        self.fit(Rigour::Portable, used_at).expect_parameter(index, used_at, "a number", is_number)
    }

    fn fit(self, rigour: Rigour, declared: Span) -> Fit<'a> {
        let parameters = self.reactor.map_or(&[][..], |it| it.known_parameters());
        let is_structural = self.reactor.is_some_and(|it| it.refuse_code(declared).is_some());
        Fit { report: self.report(), parameters, is_structural, rigour, declared }
    }

    fn report(self) -> &'a Report {
        self.globals.report
    }

    /// `expected` is the type that gives names their meaning, and where it is declared.
    fn read(self, node: Node, expected: Option<(&Portable, Span)>) -> Option<Expression> {
        let (text, span, report) = (node.text(), node.span(), self.report());
        let kind = match node.kind() {
            "integer" => ExpressionKind::Integer(literals::integer(node, report)?),
            "float" if let Some((Portable::Number(lfc_program::Number::F32), _)) = expected => {
                ExpressionKind::Float(literals::single(text))
            }
            "float" => ExpressionKind::Float(text.into()),
            "boolean" => ExpressionKind::Bool(text.eq_ignore_ascii_case("true")),
            "string" => ExpressionKind::String(literals::string(node, report)),
            "char" => ExpressionKind::Char(literals::string(node, report).chars().next()?),
            "time" => ExpressionKind::Time(literals::time(node, report)?),
            "time_limit" => ExpressionKind::Time(literals::time_limit(text)?),
            "identifier" => return self.named(node, expected),
            "variant_name" => self.variant(node.name(), &self.enum_named(node.field("enum"))?)?,
            "code" => {
                let refusal = match self.reactor {
                    Some(reactor) => reactor.refuse_code(span),
                    None => Some(
                        Diagnostic::error("a constant cannot have target code")
                            .at(span)
                            .note("every language can use a constant"),
                    ),
                };
                refusal.map_or(Some(ExpressionKind::Code(node.code())), |it| report.fail(it))?
            }
            _ if is_arithmetic(node) => {
                let ty = expected.map(|(ty, _)| Type::portable(ty.clone(), span));
                return self.arithmetic(node, ty);
            }
            _ => return self.list(node, expected),
        };
        Some(Expression { kind, span })
    }

    fn list(self, node: Node, expected: Option<(&Portable, Span)>) -> Option<Expression> {
        let (items, span) = (node.items(), node.span());
        let ty = expected.map(|(ty, _)| ty.without_optional());
        if let Some(first) = items.iter().find(|item| item.kind() == "field_value") {
            let (Some(ty @ Portable::Struct(definition)), Some((_, declared))) = (ty, expected)
            else {
                let error = Diagnostic::error("only the value of a `struct` can name its fields");
                return self.report().fail(error.at(first.name().span()));
            };
            let kind =
                ExpressionKind::List(Brackets::Curly, self.fields(node, definition, declared)?);
            let mut value = Expression { kind, span };
            self.fit(Rigour::Exact, declared).check(&mut value, ty)?;
            return Some(value);
        }
        let items = items.into_iter().enumerate().map(|(index, item)| {
            let of_item = ty.and_then(|ty| ty.item(index));
            self.read(item, of_item.as_deref().zip(expected.map(|it| it.1)))
        });
        let items = items.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        let brackets = match node.kind() {
            "curly_list" => Brackets::Curly,
            "square_list" => Brackets::Square,
            _ => Brackets::Round,
        };
        Some(Expression { kind: ExpressionKind::List(brackets, items), span })
    }

    /// The values of `{y: 2, x: 1}`, in the order of the struct's fields.
    fn fields(self, list: Node, definition: &Struct, declared: Span) -> Option<Vec<Expression>> {
        let report = self.report();
        let names = || definition.fields.iter().map(|field| &*field.name);
        let (positions, mut given): (HashMap<_, _>, _) =
            (names().zip(0..).collect(), HashMap::new());
        for item in list.items() {
            if item.kind() != "field_value" {
                let error = Diagnostic::error("this value names no field").at(item.span());
                return report.fail(error.help("name every field, or none"));
            }
            let (name, span) = (item.name().text(), item.name().span());
            let Some(&index) = positions.get(name) else {
                let error =
                    Diagnostic::error(format!("`{}` has no field `{name}`", definition.name));
                return report.fail(offer(error.at(span), name, names()));
            };
            if let Some(first) = given.insert(index, item) {
                let message = format!("`{name}` is given twice");
                return report.fail(repeated(message, first.name().span(), span));
            }
        }
        let values =
            definition.fields.iter().enumerate().map(|(index, field)| match given.get(&index) {
                Some(item) => self.read(item.field("value"), Some((&field.ty, declared))),
                None => {
                    let error =
                        Diagnostic::error(format!("the field `{}` has no value", field.name));
                    report.fail(error.at(list.span()))
                }
            });
        values.collect()
    }
}
