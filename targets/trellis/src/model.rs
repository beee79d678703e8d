//! A checked model. Tuples are gone: expressions name the scalar components of states and outputs.

use std::collections::BTreeSet;

use lfc_model::{Diagnostic, Span, Text};

use crate::types::{Range, Space, Type};

pub(crate) struct Model {
    /// The word `model`.
    pub span: Span,
    pub state: Finite,
    pub output: Finite,
    pub tables: Vec<Table>,
    pub initial: Probability,
    pub emission: Probability,
    pub cases: Vec<Case>,
}

#[derive(Clone)]
pub(crate) struct Finite {
    pub ty: Type,
    pub space: Space,
}

pub(crate) struct Table {
    pub name: Text,
    pub arguments: Vec<Type>,
    pub space: Space,
}

pub(crate) struct Case {
    /// Of its set.
    pub span: Span,
    /// All of them hold for the pairs of the set.
    pub conditions: Vec<(Integer, Span)>,
    pub body: Probability,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Side {
    /// The state that a transition leads to, which is also that of the other two probabilities.
    Target,
    Source,
    Output,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Component {
    pub side: Side,
    pub index: usize,
}

/// False is 0 and true is 1.
#[derive(Clone, PartialEq)]
pub(crate) enum Integer {
    Constant(i64),
    /// The declared value, and not the digit.
    Component(Component),
    Arithmetic(Arithmetic, Box<[Integer; 2]>),
    Comparison(Comparison, Box<[Integer; 2]>),
    ProbabilityComparison(Comparison, Box<[Probability; 2]>),
    All(Vec<Integer>),
    Any(Vec<Integer>),
}

#[derive(Clone, PartialEq)]
pub(crate) enum Probability {
    /// Its natural logarithm.
    Constant(f64),
    /// A table, with an index for each component of its space.
    Entry(usize, Vec<(Integer, Span)>),
    Arithmetic(Arithmetic, Box<[Probability; 2]>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    Greater,
    AtMost,
    AtLeast,
}

impl Model {
    pub(crate) fn space(&self, side: Side) -> &Space {
        if side == Side::Output { &self.output.space } else { &self.state.space }
    }

    pub(crate) fn range(&self, component: Component) -> Range {
        self.space(component.side).0[component.index]
    }

    pub(crate) fn components(&self, side: Side) -> impl Iterator<Item = Component> + use<> {
        (0..self.space(side).0.len()).map(move |index| Component { side, index })
    }

    /// Reports each case that is empty, and each that shares a pair with an earlier one.
    pub(crate) fn validate(
        &self,
        is_empty: impl Fn(usize) -> bool,
        overlap: impl Fn(usize, usize) -> bool,
    ) -> Result<(), Vec<Diagnostic>> {
        let error = |text| Diagnostic::error(format!("Model validation failed: {text}"));
        let mut errors = vec![];
        for (index, case) in self.cases.iter().enumerate() {
            errors.extend(is_empty(index).then(|| error("Set constraint is empty").at(case.span)));
            if let Some(earlier) = (0..index).find(|&earlier| overlap(earlier, index)) {
                let both = error("Set constraints are overlapping").at(case.span);
                errors.push(both.label(self.cases[earlier].span, "it shares a pair with this one"));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }
}

impl Integer {
    pub(crate) fn compare(comparison: Comparison, left: Self, right: Self) -> Self {
        match (&left, &right) {
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(comparison.holds(a, b).into()),
            _ => Self::Comparison(comparison, Box::new([left, right])),
        }
    }

    pub(crate) fn all(items: impl IntoIterator<Item = Self>) -> Self {
        let items = items.into_iter().flat_map(Self::conjuncts);
        Self::join(items, 1, Self::All)
    }

    pub(crate) fn any(items: impl IntoIterator<Item = Self>) -> Self {
        Self::join(items.into_iter(), 0, Self::Any)
    }

    fn join(items: impl Iterator<Item = Self>, neutral: i64, make: fn(Vec<Self>) -> Self) -> Self {
        let mut items: Vec<_> = items.filter(|item| *item != Self::Constant(neutral)).collect();
        match items.len() {
            0 => Self::Constant(neutral),
            1 => items.remove(0),
            _ if items.contains(&Self::Constant(1 - neutral)) => Self::Constant(1 - neutral),
            _ => make(items),
        }
    }

    pub(crate) fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::All(items) => items,
            Self::Constant(1) => vec![],
            other => vec![other],
        }
    }

    pub(crate) fn operands(&self) -> &[Self] {
        match self {
            Self::Arithmetic(_, pair) | Self::Comparison(_, pair) => &**pair,
            Self::All(items) | Self::Any(items) => items,
            _ => &[],
        }
    }

    /// The probabilities that it compares.
    pub(crate) fn probabilities(&self) -> Vec<&Probability> {
        match self {
            Self::ProbabilityComparison(_, pair) => pair.iter().collect(),
            _ => self.operands().iter().flat_map(Self::probabilities).collect(),
        }
    }

    pub(crate) fn add_components(&self, found: &mut BTreeSet<Component>) {
        match self {
            Self::Component(component) => _ = found.insert(*component),
            Self::ProbabilityComparison(_, pair) => {
                pair.iter().for_each(|it| it.add_components(found))
            }
            _ => self.operands().iter().for_each(|operand| operand.add_components(found)),
        }
    }
}

impl Probability {
    /// The probabilities directly in it.
    pub(crate) fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) => vec![],
            Self::Entry(_, indices) => indices.iter().flat_map(|it| it.0.probabilities()).collect(),
            Self::Arithmetic(_, pair) => pair.iter().collect(),
        }
    }

    pub(crate) fn add_components(&self, found: &mut BTreeSet<Component>) {
        match self {
            Self::Constant(_) => {}
            Self::Entry(_, indices) => indices.iter().for_each(|it| it.0.add_components(found)),
            Self::Arithmetic(_, pair) => pair.iter().for_each(|it| it.add_components(found)),
        }
    }

    /// Whether some tables would make it negative or infinite.
    pub(crate) fn can_fail(&self) -> bool {
        matches!(self, Self::Arithmetic(Arithmetic::Subtract | Arithmetic::Divide, _))
            || self.operands().into_iter().any(Self::can_fail)
    }
}

impl Arithmetic {
    pub(crate) const ALL: [Self; 4] = [Self::Add, Self::Subtract, Self::Multiply, Self::Divide];

    pub(crate) fn symbol(self) -> &'static str {
        ["+", "-", "*", "/"][self as usize]
    }

    /// `None` for a division by zero, and for a result of more than 64 bits.
    pub(crate) fn of_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
        }
    }
}

impl Comparison {
    pub(crate) const ALL: [Self; 6] =
        [Self::Equal, Self::Unequal, Self::Less, Self::Greater, Self::AtMost, Self::AtLeast];

    pub(crate) fn symbol(self) -> &'static str {
        ["==", "!=", "<", ">", "<=", ">="][self as usize]
    }

    pub(crate) fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::Greater => left > right,
            Self::AtMost => left <= right,
            Self::AtLeast => left >= right,
        }
    }
}
