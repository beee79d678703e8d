//! A program whose names are resolved and whose types are checked.

use std::fmt;

use lfc_model::{Span, Text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Element {
    Int,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Type {
    Void,
    Text,
    Scalar(Element),
    Vector(Element),
    Matrix(Element),
    Dataset,
}

pub(crate) const INT: Type = Type::Scalar(Element::Int);
pub(crate) const FLOAT: Type = Type::Scalar(Element::Float);
pub(crate) const FLOATS: Type = Type::Vector(Element::Float);

#[derive(Clone)]
pub(crate) struct Program {
    pub functions: Vec<Function>,
}

#[derive(Clone)]
pub(crate) struct Function {
    pub name: Text,
    /// Those of all blocks. The parameters come first.
    pub variables: Vec<Variable>,
    pub parameter_count: usize,
    pub result: Type,
    pub body: Vec<Statement>,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub name: Text,
    pub ty: Type,
}

/// An index into [`Function::variables`].
pub(crate) type VariableId = usize;

#[derive(Clone)]
pub(crate) enum Statement {
    /// Declarations too.
    Assign(VariableId, Expression),
    /// Sets an element, or a matrix's row. The checks come after the value is evaluated.
    Store {
        variable: VariableId,
        indices: Vec<Expression>,
        value: Expression,
        span: Span,
    },
    Evaluate(Expression),
    Return(Option<Expression>),
    If(Expression, Vec<Statement>, Vec<Statement>),
    While(Expression, Vec<Statement>),
    For(VariableId, [Expression; 2], Vec<Statement>),
}

#[derive(Clone)]
pub(crate) struct Expression {
    pub kind: Kind,
    pub ty: Type,
    /// Where a failure is reported.
    pub span: Span,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Int(i64),
    /// Finite.
    Float(f64),
    Text(String),
    Variable(VariableId),
    Apply(Operation, Vec<Expression>),
}

/// The operands of arithmetic, comparisons, products and lists have one type of element.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Widen,
    Negate,
    /// Element by element, where a scalar goes with each.
    Arithmetic(Arithmetic),
    /// With its symbol, which C and Python share.
    Compare(&'static str),
    /// Of two containers.
    Product,
    Index,
    /// The number of rows for 0, or of columns for 1. A vector's elements are rows.
    Size(usize),
    Transpose,
    List,
    Zeros,
    /// With an index into [`Program::functions`].
    Call(usize),
    Print,
    Load,
    Train,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Program {
    pub(crate) fn find(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name.text == name)
    }

    /// The files that it reads.
    pub(crate) fn data_files(&self) -> Vec<&str> {
        let statements = self.functions.iter().flat_map(|it| all_statements(&it.body));
        let parts = statements.flat_map(Statement::expressions).flat_map(Expression::parts);
        let files = parts.filter_map(|it| match &it.kind {
            Kind::Apply(Operation::Load, operands) if let Kind::Text(path) = &operands[0].kind => {
                Some(path.as_str())
            }
            _ => None,
        });
        files.collect()
    }
}

impl Function {
    pub(crate) fn parameters(&self) -> &[Variable] {
        &self.variables[..self.parameter_count]
    }
}

impl Type {
    pub(crate) fn of(dimensions: usize, element: Element) -> Self {
        [Self::Scalar, Self::Vector, Self::Matrix][dimensions](element)
    }

    /// The dimensions and the element, if it holds numbers.
    pub(crate) fn numeric(self) -> Option<(usize, Element)> {
        match self {
            Self::Void | Self::Text => None,
            Self::Scalar(element) => Some((0, element)),
            Self::Vector(element) => Some((1, element)),
            Self::Matrix(element) => Some((2, element)),
            Self::Dataset => Some((2, Element::Float)),
        }
    }

    pub(crate) fn dimensions(self) -> usize {
        self.numeric().map_or(0, |it| it.0)
    }

    pub(crate) fn is_container(self) -> bool {
        self.dimensions() > 0
    }

    pub(crate) fn has_floats(self) -> bool {
        matches!(self.numeric(), Some((_, Element::Float)))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text => f.write_str("String"),
            Self::Scalar(element) => write!(f, "{element:?}"),
            Self::Vector(element) => write!(f, "Vector<{element:?}>"),
            Self::Matrix(element) => write!(f, "Matrix<{element:?}>"),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Arithmetic {
    pub(crate) const ALL: [Self; 5] =
        [Self::Add, Self::Subtract, Self::Multiply, Self::Divide, Self::Remainder];

    pub(crate) fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%"][self as usize]
    }

    pub(crate) fn divides(self) -> bool {
        matches!(self, Self::Divide | Self::Remainder)
    }
}

impl Statement {
    /// Its own, without those of its blocks.
    pub(crate) fn expressions(&self) -> Vec<&Expression> {
        match self {
            Self::Assign(_, it) | Self::Evaluate(it) | Self::If(it, ..) | Self::While(it, _) => {
                vec![it]
            }
            Self::Store { indices, value, .. } => indices.iter().chain([value]).collect(),
            Self::Return(value) => value.iter().collect(),
            Self::For(_, bounds, _) => bounds.iter().collect(),
        }
    }

    /// The variables that its own expressions read, each as often as they do.
    pub(crate) fn reads(&self) -> Vec<VariableId> {
        let parts = self.expressions().into_iter().flat_map(Expression::parts);
        let read =
            parts.filter_map(|it| if let Kind::Variable(id) = it.kind { Some(id) } else { None });
        read.chain(self.stored()).collect()
    }

    pub(crate) fn stored(&self) -> Option<VariableId> {
        if let Self::Store { variable, .. } = self { Some(*variable) } else { None }
    }

    pub(crate) fn assigned(&self) -> Option<VariableId> {
        if let Self::Assign(variable, _) = self { Some(*variable) } else { None }
    }

    /// Whether no path leads on to the next statement.
    pub(crate) fn never_ends(&self) -> bool {
        match self {
            Self::Return(_) => true,
            Self::If(_, then, otherwise) => {
                [then, otherwise].iter().all(|it| it.iter().any(Self::never_ends))
            }
            Self::While(condition, _) => matches!(condition.kind, Kind::Int(value) if value != 0),
            _ => false,
        }
    }
}

/// The statements of a block, and of the blocks within it.
pub(crate) fn all_statements(block: &[Statement]) -> Vec<&Statement> {
    let mut found: Vec<_> = block.iter().collect();
    for next in 0.. {
        match found.get(next) {
            Some(Statement::If(_, then, otherwise)) => found.extend(then.iter().chain(otherwise)),
            Some(Statement::While(_, body) | Statement::For(_, _, body)) => found.extend(body),
            Some(_) => {}
            None => break,
        }
    }
    found
}

impl Expression {
    pub(crate) fn apply(operation: Operation, operands: Vec<Self>, ty: Type, span: Span) -> Self {
        Self { kind: Kind::Apply(operation, operands), ty, span }
    }

    pub(crate) fn int(value: i64, span: Span) -> Self {
        Self { kind: Kind::Int(value), ty: INT, span }
    }

    /// Itself, and every expression within it.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || {
            let next = waiting.pop()?;
            if let Kind::Apply(_, operands) = &next.kind {
                waiting.extend(operands);
            }
            Some(next)
        })
    }

    /// What it transposes, if that is what it does.
    pub(crate) fn transposed(&self) -> Option<&Self> {
        if let Kind::Apply(Operation::Transpose, operands) = &self.kind {
            operands.first()
        } else {
            None
        }
    }

    /// Whether its own operation is a division of Ints that needs a check.
    pub(crate) fn may_divide_by_zero(&self) -> bool {
        let Kind::Apply(Operation::Arithmetic(operation), operands) = &self.kind else {
            return false;
        };
        let is_safe = matches!(operands[1].kind, Kind::Int(value) if value != 0);
        operation.divides() && !self.ty.has_floats() && !is_safe
    }

    /// Whether it can print, fail or loop.
    pub(crate) fn has_effects(&self) -> bool {
        use Operation::*;
        self.parts().any(|part| match &part.kind {
            Kind::Apply(Arithmetic(_), operands) => {
                part.may_divide_by_zero() || operands.iter().all(|it| it.ty.is_container())
            }
            Kind::Apply(List, _) => part.ty.dimensions() == 2,
            Kind::Apply(operation, _) => {
                !matches!(operation, Widen | Negate | Compare(_) | Size(_) | Transpose)
            }
            _ => false,
        })
    }
}
