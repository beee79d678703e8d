//! Describes every parameter for the runtime, and checks what that will compute.

use std::collections::BTreeMap;

use lfc_model::{
    BANK_INDEX, Child, Diagnostic, ExpressionKind, FlagReading, Reactor, Sources, Span,
};
use lfc_program::{
    Argument, Evaluation, Formula, Parameter, ParameterClass, ParameterId, Parameters,
};

use crate::split::classes::SpecializedId;
use crate::split::instances::Tree;
use crate::split::reporter::Reporter;
use crate::split::written;

/// The position of the hidden parameter that has the first value of a port with `@hold`.
pub(crate) fn of_hold(reactor: &Reactor, port: usize) -> Option<u32> {
    reactor.ports[port].hold.as_ref()?;
    let earlier = reactor.ports[..port].iter().filter(|it| it.hold.is_some()).count();
    Some((reactor.parameters.len() + earlier) as u32)
}

/// Its classes are in the order of the tree's.
pub(crate) fn describe(tree: &Tree, sources: &Sources, reporter: &mut Reporter) -> Parameters {
    let classes = SpecializedId::all(tree.classes).map(|(id, class)| {
        let reactor = &class.reactor;
        let own = reactor.parameters.iter().enumerate().map(|(index, declared)| {
            let mut parameter = parameter(reactor, declared, sources);
            if id.index() > 0 && declared.name.text == BANK_INDEX {
                parameter.default = Formula::BankIndex;
                parameter.fixed_because = Some("it is a position in a bank".into());
            }
            let shaping = tree.fixed_because.get(&(id, index)).cloned();
            Parameter { fixed_because: shaping.or(parameter.fixed_because), ..parameter }
        });
        let of_holds = reactor.ports.iter().filter_map(|port| {
            let (first, ty) =
                (port.hold.as_ref()?, port.ty.as_ref().and_then(|it| it.portable.clone()));
            if ty.is_none() {
                let error = Diagnostic::error("`@hold` needs a portable type").at(port.name.span);
                reporter.add(error.help("give the input one, such as `f64` or a `struct`"));
            }
            let parameter = Parameter::new(written::text(sources, first.span), ty);
            Some(Parameter { default: first.formula.clone(), is_hidden: true, ..parameter })
        });
        let arguments = reactor.children.iter().map(arguments).collect();
        ParameterClass { parameters: own.chain(of_holds).collect(), arguments }
    });
    let classes = classes.collect();
    let reactors = tree.ids().map(|id| (tree.instance(id).class.0, tree.instance(id).parent));
    let parameters = Parameters { classes, reactors: reactors.collect() };
    if reporter.succeeded().is_some() {
        check_computed(tree, &parameters, reporter);
    }
    parameters
}

fn parameter(reactor: &Reactor, declared: &lfc_model::Parameter, sources: &Sources) -> Parameter {
    let ty = declared.ty.as_ref().and_then(|ty| ty.portable.clone());
    let language = reactor.language.filter(|_| ty.is_none());
    let reading = language.map_or(FlagReading::Always, |it| it.reads_flag(declared.ty.as_ref()));
    let written = declared.default.as_ref();
    let name = match declared.formula {
        Some(_) => written::text(sources, declared.name.span),
        None => &declared.name.text,
    };
    Parameter {
        name: name.into(),
        ty,
        unit: declared.unit.as_ref().map(|unit| unit.text.clone()),
        is_file: declared.is_file,
        default: (declared.formula.clone())
            .or(written.map(|it| it.formula()))
            .unwrap_or(Formula::Code),
        written: written.map(|it| written::value(sources, it)).unwrap_or_default(),
        fixed_because: (reading == FlagReading::Never).then(|| "its type is not portable".into()),
        is_listed: reading == FlagReading::Always,
        is_hidden: declared.formula.is_some(),
    }
}

fn arguments(child: &Child) -> BTreeMap<u32, Formula> {
    let written = child.arguments.iter().map(|(index, value)| match &value.kind {
        ExpressionKind::Code(code) if code.text.trim() == BANK_INDEX => {
            (*index, Formula::BankIndex)
        }
        _ => (*index, value.formula()),
    });
    let computed = child.computed.iter().map(|(index, it)| (*index, it.formula.clone()));
    written.chain(computed).map(|(index, formula)| (index as u32, formula)).collect()
}

/// With the values that the source gives. A run checks again with its own.
fn check_computed(tree: &Tree, parameters: &Parameters, reporter: &mut Reporter) -> Option<()> {
    let mut evaluation = Evaluation::default();
    for id in parameters.computed() {
        let (parameter, span) = (parameters.get(id), span_of(tree, id));
        let declared = tree.class(id.reactor).reactor.parameters.get(id.index as usize);
        let outcome = match declared.and_then(|it| it.ty.as_ref()) {
            Some(ty) if ty.portable.is_none() => {
                Err("the type that it is for is not portable".into())
            }
            _ => evaluation.value(parameters, id).map_err(|cause| cause.to_string()),
        };
        match outcome.and_then(|value| Argument::computed(parameter, &value)) {
            Ok(argument) => reporter.spend(1 + argument.bytes.len() / 8, span)?,
            Err(cause) => {
                return reporter
                    .fail(Diagnostic::error("cannot compute this value").label(span, cause));
            }
        }
    }
    Some(())
}

/// Where the value of a parameter is written.
pub(crate) fn span_of(tree: &Tree, ParameterId { reactor, index }: ParameterId) -> Span {
    let (class, index) = (&tree.class(reactor).reactor, index as usize);
    let Some(declared) = class.parameters.get(index) else {
        let mut holds = class.ports.iter().filter_map(|port| port.hold.as_ref());
        return holds.nth(index - class.parameters.len()).expect("it is of a `@hold`").span;
    };
    let given = tree.instantiation(reactor).and_then(|(_, child)| {
        let written = child.arguments.iter().map(|(index, it)| (*index, it.span));
        let computed = child.computed.iter().map(|(index, it)| (*index, it.span));
        Some(written.chain(computed).find(|it| it.0 == index)?.1)
    });
    given.or(declared.default.as_ref().map(|it| it.span)).unwrap_or(declared.name.span)
}
