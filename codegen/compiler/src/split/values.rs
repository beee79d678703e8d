//! The times of timers, delays and the like: fixed, from parameters, or computed by code.

use std::cell::RefCell;
use std::collections::HashMap;

use lfc_model::{Diagnostic, Expression, ExpressionKind, Span};
use lfc_program::units::NEVER;
use lfc_program::{Evaluation, Formula, Operand, ParameterId, Parameters, ReactorId, Time};

use crate::split::classes::SpecializedId;
use crate::split::instances::{MAIN, Tree};
use crate::split::parameters::span_of;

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
    pub parameters: Parameters,
    evaluation: RefCell<Evaluation>,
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
    pub(crate) fn new(tree: &'a Tree<'a>, parameters: Parameters) -> Self {
        let (evaluation, computed, positions) = Default::default();
        Self { tree, parameters, evaluation, computed, positions }
    }

    /// `None` if only the running program can tell.
    fn without_code(&self, reactor: ReactorId, expression: &Expression) -> Option<Time> {
        // What another number means is up to the language.
        let nanos =
            |it: &Operand| it.to_time().filter(|&nanos| nanos == 0 || it == &Operand::Time(nanos));
        match expression.formula() {
            Formula::Fixed(operand) => nanos(&operand).map(Time::Fixed),
            Formula::Parameter(index) => {
                let id = ParameterId { reactor, index };
                let value = self.evaluation.borrow_mut().value(&self.parameters, id).ok()?;
                Some(Time::Parameter { id, default: nanos(&value)? })
            }
            _ => None,
        }
    }

    /// Of a connection. `never` is no delay, which decides the order of reactions, so that must stay.
    pub(crate) fn as_delay(&mut self, time: Time) -> Time {
        let Time::Parameter { id, default: NEVER } = time else { return time };
        let origins = self.parameters.with_origins(id);
        if origins.iter().any(|it| it.reactor == MAIN) {
            return time;
        }
        for ParameterId { reactor, index } in origins {
            let class = &mut self.parameters.classes[self.tree.instance(reactor).class.index()];
            let reason = || "its `never` leaves a connection with no delay".into();
            class.parameters[index as usize].fixed_because.get_or_insert_with(reason);
        }
        Time::Fixed(NEVER)
    }

    pub(crate) fn of(&mut self, reactor: ReactorId, expression: &Expression) -> Time {
        let instance = self.tree.instance(reactor);
        self.without_code(reactor, expression).unwrap_or_else(|| {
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
        self.without_code(reactor, expression).ok_or_else(|| {
            let message = format!("{what} cannot depend on target code");
            let origin = match expression.formula() {
                // A reactor comes after those around it.
                Formula::Parameter(index) => {
                    (self.parameters.with_origins(ParameterId { reactor, index }).first())
                        .map_or(expression.span, |&first| span_of(self.tree, first))
                }
                _ => expression.span,
            };
            explain(Diagnostic::error(message), expression.span, origin)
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
