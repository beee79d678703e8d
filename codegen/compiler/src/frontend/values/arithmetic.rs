//! Arithmetic in values. What has only constants in it is done here. The rest becomes a formula,
//! which the runtime computes once it knows the parameters.

use lfc_model::{Computed, Diagnostic, Expression, ExpressionKind, Span, Type};
use lfc_program::{Formula, Operand, Operator, Portable, Uncomputed};

use super::Values;
use crate::frontend::syntax::Node;

pub(crate) fn is_arithmetic(node: Node) -> bool {
    matches!(node.kind(), "operation" | "negation" | "indexing")
        || matches!(in_parentheses(node), Some(inner) if is_arithmetic(inner))
}

fn in_parentheses(node: Node) -> Option<Node> {
    let items = (node.kind() == "round_list").then(|| node.items())?;
    (items.len() == 1).then(|| items[0])
}

impl Values<'_, '_> {
    /// Its result, or else a hidden parameter of this type that will have that.
    pub(crate) fn arithmetic(self, node: Node, ty: Option<Type>) -> Option<Expression> {
        let (expected, span) = (ty.as_ref().and_then(|ty| ty.portable.as_ref()), node.span());
        // It may be of any type, so it is left as it was written.
        if let Some(item) = self.fixed_item(node, expected) {
            return item;
        }
        let formula = self.formula(node, expected, false)?;
        let real = |real: f64| ExpressionKind::Float(format!("{real:?}"));
        let kind = match (formula, expected.map(Portable::without_optional)) {
            (Formula::Fixed(Operand::Integer(whole)), Some(Portable::Number(it)))
                if it.is_float() =>
            {
                real(whole as f64)
            }
            (Formula::Fixed(Operand::Integer(whole)), _) => {
                ExpressionKind::Integer(whole.to_string())
            }
            (Formula::Fixed(Operand::Real(number)), _) => real(number),
            (Formula::Fixed(Operand::Time(nanos)), _) => ExpressionKind::Time(nanos),
            (formula, _) => ExpressionKind::Parameter(self.reactor?.hide(formula, ty, span)?),
        };
        Some(Expression { kind, span })
    }

    /// An argument that is arithmetic on more than constants. The inner `None` is for any other.
    pub(crate) fn computed_argument(
        self,
        node: Node,
        ty: Option<&Type>,
    ) -> Option<Option<Computed>> {
        if !is_arithmetic(node) {
            return Some(None);
        }
        let formula = self.formula(node, ty.and_then(|ty| ty.portable.as_ref()), true)?;
        let is_fixed = matches!(formula, Formula::Fixed(_));
        Some((!is_fixed).then(|| Computed { formula, span: node.span() }))
    }

    /// `list[index]`, if the list is written out or is a constant, and the index is known.
    fn fixed_item(self, node: Node, expected: Option<&Portable>) -> Option<Option<Expression>> {
        let node = std::iter::successors(Some(node), |&it| in_parentheses(it)).last()?;
        let list = node.optional("left").filter(|_| node.kind() == "indexing")?;
        let Some(index) = self.formula(node.field("right"), None, false) else { return Some(None) };
        let Formula::Fixed(Operand::Integer(index)) = index else { return None };
        let Some(list) = self.list_of(list, expected) else { return Some(None) };
        let ExpressionKind::List(_, items) = list.kind else { return None };
        Some(Some(items.get(usize::try_from(index).ok()?)?.moved_to(node.span())))
    }

    /// Its items take their meaning from the type that one of them is wanted for.
    fn list_of(self, node: Node, item: Option<&Portable>) -> Option<Expression> {
        let ty = item.map(|item| Portable::List(item.clone().into()));
        let ty = ty.filter(|_| node.kind().ends_with("_list"));
        self.read(node, ty.as_ref().map(|ty| (ty, node.span())))
    }

    fn formula(
        self,
        node: Node,
        expected: Option<&Portable>,
        is_argument: bool,
    ) -> Option<Formula> {
        let side = |name| self.formula(node.field(name), None, is_argument);
        let (operator, left) = match node.kind() {
            "operation" => (Operator::written(node.field("operator").text())?, side("left")),
            "negation" => (Operator::Multiply, Some(Formula::Fixed(Operand::Integer(-1)))),
            "indexing" if is_arithmetic(node.field("left")) => (Operator::Item, side("left")),
            "indexing" => {
                let list = self.list_of(node.field("left"), expected);
                (Operator::Item, list.and_then(|list| self.operand(&list)))
            }
            "identifier"
                if node.text() == "bank_index"
                    && self.reactor.is_some_and(|it| it.find_parameter("bank_index").is_none()) =>
            {
                return match is_argument {
                    true => Some(Formula::BankIndex),
                    false => self.report().fail(no_position(node.span())),
                };
            }
            _ => match in_parentheses(node) {
                Some(inner) => return self.formula(inner, expected, is_argument),
                None => return self.operand(&self.read(node, None)?),
            },
        };
        let sides: [_; 2] = left.zip(side("right"))?.into();
        let is_fixed = sides.iter().all(|side| matches!(side, Formula::Fixed(_)));
        let formula = Formula::Operation(operator, sides.into());
        if !is_fixed {
            return Some(formula);
        }
        let result = formula.evaluate(0, &mut |_| Err(Uncomputed::Code));
        result.map(Formula::Fixed).map_or_else(
            |cause| {
                let error = Diagnostic::error("cannot compute this value");
                self.report().fail(error.label(node.span(), cause.to_string()))
            },
            Some,
        )
    }

    /// Fails for a value that the runtime could not compute with.
    fn operand(self, value: &Expression) -> Option<Formula> {
        self.formula_of(value, "write all of it in `{= =}`")
    }

    /// `help` is for a value that only its language knows.
    pub(crate) fn formula_of(self, value: &Expression, help: &str) -> Option<Formula> {
        let parameters = self.reactor.map_or(&[][..], |it| it.known_parameters());
        let is_code = |it: &ExpressionKind| it.is_code() || matches!(it, ExpressionKind::Char(_));
        let is_opaque = |kind: &ExpressionKind| match *kind {
            ExpressionKind::Parameter(index) => (parameters.get(index))
                .is_some_and(|it| it.ty.as_ref().is_some_and(|ty| ty.portable.is_none())),
            _ => false,
        };
        let problem = (value.find(&is_code).map(|span| (span, "this is target code")))
            .or_else(|| Some((value.find(&is_opaque)?, "its type is not portable")));
        let Some((span, problem)) = problem else { return Some(value.formula()) };
        let error = Diagnostic::error("Lingua Franca cannot compute with this value");
        self.report().fail(error.label(span, problem).help(help))
    }
}

fn no_position(span: Span) -> Diagnostic {
    Diagnostic::error("`bank_index` has no value here")
        .label(span, "it is a child's position only in arithmetic that is a whole argument")
        .help("for this reactor's own position, give it the parameter `bank_index: i32 = 0`")
}
