//! What the compiler can know of the times that parameters hold, and the times made from them.

use std::collections::HashMap;

use lfc_model::{Child, Diagnostic, Expression, ExpressionKind, Reactor, Span};
use lfc_program::{ReactorId, Time};

use crate::split::classes::SpecializedId;
use crate::split::instances::Tree;

#[derive(Clone, Copy)]
pub(crate) struct Value {
    /// `None` for target code, and for a value that is not a time.
    nanos: Option<i64>,
    /// The parameter of the main reactor that it came from, which the command line may set.
    main_parameter: Option<u32>,
    /// Where the value itself is written.
    span: Span,
}

impl Value {
    /// Evaluates an expression of the reactor whose parameters are `scope`.
    fn of(expression: &Expression, scope: &[Value]) -> Self {
        let zero = |text: &str| text.trim().parse().ok().filter(|&nanos| nanos == 0);
        let nanos = match &expression.kind {
            ExpressionKind::Parameter(index) if *index < scope.len() => return scope[*index],
            ExpressionKind::Integer(digits) => zero(digits),
            ExpressionKind::Code(code) => zero(&code.text),
            ExpressionKind::Time(nanos) => Some(*nanos),
            _ => None,
        };
        Self { nanos, main_parameter: None, span: expression.span }
    }

    /// `None` if only the running program can tell.
    fn time(self) -> Option<Time> {
        let nanos = self.nanos?;
        let parameter = |index| Time::Parameter { index, default: nanos };
        Some(self.main_parameter.map_or(Time::Fixed(nanos), parameter))
    }
}

/// The parameters of `reactor`, as a child of a parent with these parameters. The main reactor has
/// no instantiation.
pub(crate) fn parameters(
    reactor: &Reactor,
    instantiation: Option<(&Child, &[Value])>,
) -> Vec<Value> {
    let defaults = reactor.parameters.iter().zip(0..).map(|(parameter, index)| {
        let is_position = instantiation.is_some() && parameter.name.text == "bank_index";
        let value = match &parameter.default {
            Some(default) if !is_position => Value::of(default, &[]),
            _ => Value { nanos: None, main_parameter: None, span: parameter.name.span },
        };
        Value { main_parameter: instantiation.is_none().then_some(index), ..value }
    });
    let mut values: Vec<_> = defaults.collect();
    if let Some((child, scope)) = instantiation {
        for (index, argument) in &child.arguments {
            values[*index] = Value::of(argument, scope);
        }
    }
    values
}

/// What a time is unless the command line sets it. `None` if code computes it.
pub(crate) fn nanos(time: Time) -> Option<i64> {
    match time {
        Time::Fixed(nanos) | Time::Parameter { default: nanos, .. } => Some(nanos),
        Time::Computed { .. } => None,
    }
}

/// Makes times, and gathers for each class those that its instances have to compute.
pub(crate) struct Times<'a> {
    tree: &'a Tree<'a>,
    computed: HashMap<SpecializedId, Vec<Expression>>,
    positions: HashMap<(SpecializedId, Identity), usize>,
}

/// What tells the computed times of a class apart.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Parameter(usize),
    WrittenAt(Span),
}

impl<'a> Times<'a> {
    pub(crate) fn new(tree: &'a Tree<'a>) -> Self {
        Self { tree, computed: HashMap::new(), positions: HashMap::new() }
    }

    pub(crate) fn of(&mut self, reactor: ReactorId, expression: &Expression) -> Time {
        let instance = self.tree.instance(reactor);
        Value::of(expression, &instance.parameters).time().unwrap_or_else(|| {
            let computed = self.computed.entry(instance.class).or_default();
            let identity = match expression.kind {
                ExpressionKind::Parameter(index) => Identity::Parameter(index),
                _ => Identity::WrittenAt(expression.span),
            };
            let index = *self.positions.entry((instance.class, identity)).or_insert_with(|| {
                computed.push(expression.clone());
                computed.len() - 1
            });
            Time::Computed { reactor, index: index as u32 }
        })
    }

    pub(crate) fn or_zero(&mut self, reactor: ReactorId, expression: &Option<Expression>) -> Time {
        expression.as_ref().map_or(Time::Fixed(0), |expression| self.of(reactor, expression))
    }

    /// A time that several federates or enclaves need, so that no one reactor can compute it.
    pub(crate) fn shared(
        &self,
        reactor: ReactorId,
        expression: &Expression,
    ) -> Result<Time, Diagnostic> {
        self.known(reactor, expression, "a time between federates or enclaves")
    }

    /// A time that no code computes. `what` names it in the error.
    pub(crate) fn known(
        &self,
        reactor: ReactorId,
        expression: &Expression,
        what: &str,
    ) -> Result<Time, Diagnostic> {
        let value = Value::of(expression, &self.tree.instance(reactor).parameters);
        value.time().ok_or_else(|| {
            let message = format!("{what} cannot depend on target code");
            explain(Diagnostic::error(message), expression.span, value.span)
                .help("use a time such as `10 ms`, or a parameter that is given one")
        })
    }

    pub(crate) fn computed_by(&self, class: SpecializedId) -> Vec<Expression> {
        self.computed.get(&class).cloned().unwrap_or_default()
    }
}

/// Points at the use of a value, and at its origin if that is elsewhere.
pub(crate) fn explain(diagnostic: Diagnostic, used_at: Span, origin: Span) -> Diagnostic {
    let diagnostic = diagnostic.at(used_at);
    if origin == used_at {
        return diagnostic;
    }
    diagnostic.label(origin, "the value comes from here")
}
