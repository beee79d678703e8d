//! A module also creates the reactors around its own, so that parameters reach those. Such a *shell*
//! has only parameters and children. One of another language is written again in the module's, with
//! just the parameters that are needed.

use std::collections::BTreeSet;

use lfc_model::{Diagnostic, Expression, ExpressionKind, LanguageRef, Parameter, Reactor, Span};

use crate::split::modules::in_portable_form;
use crate::split::reporter::Reporter;

pub(crate) fn of(reactor: &Reactor) -> Reactor {
    Reactor {
        states: vec![],
        methods: vec![],
        ports: vec![],
        timers: vec![],
        actions: vec![],
        watchdogs: vec![],
        modes: vec![],
        connections: vec![],
        reactions: vec![],
        ..reactor.clone()
    }
}

/// Rewrites a shell for `language`. Its children must have only the arguments that matter there.
/// Returns the old positions of the parameters that it keeps. A default that is code goes, and
/// [`check_given`] then asks for an argument.
pub(crate) fn translate(
    shell: &mut Reactor,
    language: LanguageRef,
    reporter: &mut Reporter,
) -> Vec<usize> {
    let mut needed = BTreeSet::new();
    let arguments = shell.children.iter().flat_map(|child| &child.arguments);
    let mut pending = vec![];
    for (_, argument) in arguments {
        code_in(argument).inspect(|&span| reporter.add(code_error(span, language)));
        add_parameters(argument, &mut pending);
    }
    while let Some(index) = pending.pop() {
        if needed.insert(index) {
            let default = shell.parameters[index].default.iter().filter(|it| code_in(it).is_none());
            default.for_each(|default| add_parameters(default, &mut pending));
        }
    }
    let kept: Vec<_> = needed.into_iter().collect();

    let translated = kept.iter().map(|&index| {
        let Parameter { name, ty, default, unit, is_file, formula } =
            shell.parameters[index].clone();
        let portable = ty.as_ref().and_then(in_portable_form);
        if portable.is_none() {
            let message = format!("`{name}` cannot be passed to a {} reactor", language.name());
            let error = Diagnostic::error(message)
                .label(ty.map_or(name.span, |it| it.span), "its type is not portable");
            reporter
                .add(error.help("give it a type such as `f64`, `string`, `u8[]` or a `struct`"));
        }
        Parameter {
            name,
            ty: portable,
            default: default.filter(|it| code_in(it).is_none()),
            unit,
            is_file,
            formula,
        }
    });
    shell.parameters = translated.collect();
    let defaults = shell.parameters.iter_mut().flat_map(|parameter| &mut parameter.default);
    let arguments = shell.children.iter_mut().flat_map(|child| &mut child.arguments);
    defaults.chain(arguments.map(|(_, value)| value)).for_each(|it| renumber(it, &kept));

    shell.language = Some(language);
    shell.preambles.clear();
    shell.type_parameters.clear();
    shell.children.iter_mut().for_each(|child| child.type_arguments.clear());
    kept
}

/// Reports each parameter that `original` keeps in a translation, and that would get a default which
/// is code. `given` tells whether the parameter at an old position has an argument.
pub(crate) fn check_given(
    original: &Reactor,
    kept: &[usize],
    given: impl Fn(usize) -> bool,
    language: LanguageRef,
    reporter: &mut Reporter,
) {
    let defaults =
        kept.iter().filter(|&&it| !given(it)).flat_map(|&it| &original.parameters[it].default);
    defaults.filter_map(code_in).for_each(|span| reporter.add(code_error(span, language)));
}

fn code_error(span: Span, language: LanguageRef) -> Diagnostic {
    let name = language.name();
    Diagnostic::error(format!("this code cannot give a value to a {name} reactor"))
        .label(span, format!("it is not {name}"))
        .help("write a literal or a parameter, or send the value through a port at startup")
}

fn code_in(expression: &Expression) -> Option<Span> {
    expression.find(&ExpressionKind::is_code)
}

fn add_parameters(expression: &Expression, parameters: &mut Vec<usize>) {
    match &expression.kind {
        &ExpressionKind::Parameter(index) => parameters.push(index),
        ExpressionKind::List(_, items) => {
            items.iter().for_each(|it| add_parameters(it, parameters))
        }
        _ => {}
    }
}

fn renumber(expression: &mut Expression, kept: &[usize]) {
    match &mut expression.kind {
        ExpressionKind::Parameter(index) => *index = kept.partition_point(|it| it < index),
        ExpressionKind::List(_, items) => items.iter_mut().for_each(|it| renumber(it, kept)),
        _ => {}
    }
}
