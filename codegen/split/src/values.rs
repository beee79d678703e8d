//! What the compiler can know of a parameter's value, and the times made from it.

use std::collections::HashMap;

use lfc_model::{Child, Diagnostic, Expression, ExpressionKind, Reactor, Span};
use lfc_program::{ReactorId, Time};

use crate::classes::SpecializedId;
use crate::instances::Tree;

#[derive(Clone, Copy)]
pub struct Value {
    pub known: Known,
    /// The parameter of the main reactor that it came from, which the command line may set.
    pub main_parameter: Option<u32>,
    /// Where the value itself is written.
    pub span: Span,
}

#[derive(Clone, Copy)]
pub enum Known {
    Integer(i64),
    Time(i64),
    /// Target code, or a kind of value that shapes nothing.
    Nothing,
}

impl Value {
    /// Evaluates an expression of the reactor whose parameters are `scope`.
    pub fn of(expression: &Expression, scope: &[Value]) -> Self {
        let integer = |text: &str| text.trim().parse().map_or(Known::Nothing, Known::Integer);
        let known = match &expression.kind {
            ExpressionKind::Parameter(index) if *index < scope.len() => return scope[*index],
            ExpressionKind::Integer(digits) => integer(digits),
            ExpressionKind::Code(code) => integer(&code.text),
            ExpressionKind::Time(nanos) => Known::Time(*nanos),
            _ => Known::Nothing,
        };
        Self { known, main_parameter: None, span: expression.span }
    }

    /// `None` if only the running program can tell.
    pub fn time(self) -> Option<Time> {
        let nanos = match self.known {
            Known::Time(nanos) | Known::Integer(nanos @ 0) => nanos,
            _ => return None,
        };
        let parameter = |index| Time::Parameter { index, default: nanos };
        Some(self.main_parameter.map_or(Time::Fixed(nanos), parameter))
    }
}

/// How a reactor is instantiated: by which `child` of a parent with which parameters.
#[derive(Clone, Copy)]
pub struct Instantiation<'a> {
    pub child: &'a Child,
    pub scope: &'a [Value],
    pub bank_index: usize,
}

/// The parameters of one instance of `reactor`. The main reactor has no instantiation.
pub fn parameters(reactor: &Reactor, instantiation: Option<Instantiation>) -> Vec<Value> {
    let mut values = Vec::with_capacity(reactor.parameters.len());
    for (index, parameter) in reactor.parameters.iter().enumerate() {
        let written = |known| Value { known, main_parameter: None, span: parameter.name.span };
        let given = instantiation.and_then(|Instantiation { child, scope, bank_index }| {
            let position = written(Known::Integer(bank_index as i64));
            match child.arguments.iter().find(|(parameter, _)| *parameter == index) {
                Some((_, argument)) if is_bank_index(argument) => Some(position),
                Some((_, argument)) => Some(Value::of(argument, scope)),
                None => (parameter.name.text == "bank_index").then_some(position),
            }
        });
        let default = || parameter.default.as_ref().map(|default| Value::of(default, &values));
        let mut value = given.or_else(default).unwrap_or(written(Known::Nothing));
        if instantiation.is_none() {
            value.main_parameter = Some(index as u32);
        }
        values.push(value);
    }
    values
}

fn is_bank_index(expression: &Expression) -> bool {
    matches!(&expression.kind, ExpressionKind::Code(code) if code.text.trim() == "bank_index")
}

/// Makes times, and gathers for each class those that its instances have to compute.
pub struct Times<'a> {
    tree: &'a Tree<'a>,
    computed: HashMap<SpecializedId, Vec<Expression>>,
}

impl<'a> Times<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        Self { tree, computed: HashMap::new() }
    }

    pub fn of(&mut self, reactor: ReactorId, expression: &Expression) -> Time {
        let instance = self.tree.instance(reactor);
        Value::of(expression, &instance.parameters).time().unwrap_or_else(|| {
            let computed = self.computed.entry(instance.class).or_default();
            let known = computed.iter().position(|other| other.kind == expression.kind);
            let index = known.unwrap_or_else(|| {
                computed.push(expression.clone());
                computed.len() - 1
            });
            Time::Computed { reactor, index: index as u32 }
        })
    }

    pub fn or_zero(&mut self, reactor: ReactorId, expression: &Option<Expression>) -> Time {
        expression.as_ref().map_or(Time::Fixed(0), |expression| self.of(reactor, expression))
    }

    /// A time that several federates or enclaves need, so that no one reactor can compute it.
    pub fn shared(&self, reactor: ReactorId, expression: &Expression) -> Result<Time, Diagnostic> {
        let value = Value::of(expression, &self.tree.instance(reactor).parameters);
        value.time().ok_or_else(|| {
            let message = "a time between federates or enclaves cannot depend on target code";
            explain(Diagnostic::error(message), expression.span, value)
                .help("use a time such as `10 ms`, or a parameter that is given one")
        })
    }

    pub fn computed_by(&self, class: SpecializedId) -> Vec<Expression> {
        self.computed.get(&class).cloned().unwrap_or_default()
    }
}

/// Points at the use of a value, and at its origin if that is elsewhere.
pub fn explain(diagnostic: Diagnostic, used_at: Span, value: Value) -> Diagnostic {
    let diagnostic = diagnostic.at(used_at);
    if value.span == used_at {
        return diagnostic;
    }
    diagnostic.label(value.span, "the value comes from here")
}
