//! Puts type arguments in the place of type parameters.

use lfc_model::{Diagnostic, Expression, NativeType, Parameter, Reactor, Type, TypeKind};

use crate::frontend::{check_generic, with_suffixes};
use crate::split::classes::SpecializedId;
use crate::split::reporter::Reporter;

#[derive(Clone)]
pub struct Argument {
    pub ty: Type,
    pub written_in: SpecializedId,
}

pub(crate) fn substitute(
    generic: &Reactor,
    arguments: &[Argument],
    reporter: &mut Reporter,
) -> Reactor {
    let mut reactor = generic.clone();
    if arguments.is_empty() {
        return reactor;
    }
    let of_methods = reactor.methods.iter_mut().flat_map(|method| {
        method.arguments.iter_mut().map(|(_, ty)| ty).chain([&mut method.result])
    });
    let types = (reactor.parameters.iter_mut().map(|parameter| &mut parameter.ty))
        .chain(reactor.states.iter_mut().map(|state| &mut state.ty))
        .chain(reactor.ports.iter_mut().map(|port| &mut port.ty))
        .chain(reactor.actions.iter_mut().map(|action| &mut action.ty))
        .chain(of_methods)
        .flatten()
        .chain(reactor.children.iter_mut().flat_map(|child| &mut child.type_arguments));
    for ty in types {
        *ty = resolve(ty, generic, arguments, reporter).0;
    }
    let parameters = reactor.parameters.clone();
    let defaults = reactor.parameters.iter_mut().map(|it| (&mut it.default, &it.ty));
    for (value, ty) in defaults.chain(reactor.states.iter_mut().map(|it| (&mut it.initial, &it.ty)))
    {
        value.iter_mut().for_each(|value| check(value, ty, &parameters, reporter));
    }
    reactor
}

/// Checks a value of a reactor with these parameters, now that its type is known.
pub(crate) fn check(
    value: &mut Expression,
    ty: &Option<Type>,
    parameters: &[Parameter],
    reporter: &mut Reporter,
) {
    let errors = ty.iter().flat_map(|ty| check_generic(value, ty, parameters));
    errors.for_each(|error| reporter.add(error));
}

/// The argument that `class` gives to a child by writing `ty`.
pub(crate) fn pass_on(
    ty: &Type,
    generic: &Reactor,
    arguments: &[Argument],
    class: SpecializedId,
    reporter: &mut Reporter,
) -> Argument {
    let (ty, written_in) = resolve(ty, generic, arguments, reporter);
    Argument { ty, written_in: written_in.unwrap_or(class) }
}

/// The type and, if an argument replaced it, the scope of that argument.
fn resolve(
    ty: &Type,
    generic: &Reactor,
    arguments: &[Argument],
    reporter: &mut Reporter,
) -> (Type, Option<SpecializedId>) {
    let (TypeKind::Native(native), Some(language)) = (&ty.kind, generic.language) else {
        return (ty.clone(), None);
    };
    let argument_for = |name: &str| {
        let mut pairs = generic.type_parameters.iter().zip(arguments);
        pairs.find(|(parameter, _)| parameter.name.text == name).map(|(_, argument)| argument)
    };
    // Types such as `Vec<T>` keep their spelling, but are portable if the argument is.
    let portable = (ty.portable.clone())
        .or_else(|| language.portable(native, &|name| argument_for(name)?.ty.portable.clone()));
    let unreplaced = Type { portable, ..ty.clone() };

    let name = native.base.trim_end_matches(['*', ' ']);
    let stars = native.base[name.len()..].trim();
    let Some(argument) = argument_for(name) else { return (unreplaced, None) };
    let is_portable_array =
        argument.ty.kind == TypeKind::Portable && native.array.is_some() && stars.is_empty();
    if is_portable_array || !ty.pending.is_empty() {
        let whole = match &argument.ty.portable {
            Some(item) => with_suffixes(item.clone(), &ty.suffixes(), ty.span),
            None => Err(Diagnostic::error(format!("this type needs a portable `{name}`"))
                .at(ty.span)
                .into()),
        };
        return match whole {
            Ok(whole) => (Type::portable(whole, ty.span), Some(argument.written_in)),
            Err(error) => {
                reporter.add(error.label(argument.ty.span, format!("`{name}` is this")));
                (unreplaced, None)
            }
        };
    }
    let (kind, portable) = match (&argument.ty.kind, &argument.ty.portable, native.array) {
        (kind, portable, None) if stars.is_empty() => (kind.clone(), portable.clone()),
        (TypeKind::Native(inner @ NativeType { array: None, .. }), item, array) => {
            let whole = NativeType { base: format!("{}{stars}", inner.base), array, ..*inner };
            let named = |name: &str| item.clone().filter(|_| name == inner.base);
            let portable = language.portable(&whole, &named);
            (TypeKind::Native(whole), portable)
        }
        _ => return (unreplaced, None),
    };
    (Type { kind, portable, ..ty.clone() }, Some(argument.written_in))
}
