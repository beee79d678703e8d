//! Makes a program of one reactor, whose ports are left to whoever steps or tests it.

use std::collections::HashSet;

use lfc_model::{
    Child, DefinitionId, Diagnostic, Direction, FileId, LanguageRef, Model, Reactor, Span, Text,
};
use lfc_program::Settings;

/// Puts the reactor of this name, alone, into a new main reactor. Its inputs become tunable.
pub fn expose(model: &mut Model, name: &str) -> Result<(), Vec<Diagnostic>> {
    let id = find(model, name).map_err(|error| vec![error])?;
    let language = language_for(model, id);
    let reactor = &mut model.reactors[id];
    reactor.language = language;
    let errors = obstacles(reactor);
    if !errors.is_empty() {
        return Err(errors);
    }
    for port in reactor.ports.iter_mut().filter(|port| port.direction == Direction::Input) {
        port.tunable = Some(port.name.span);
    }
    let name = reactor.name.clone();
    let child = Child::plain(Text { text: name.text.to_lowercase(), ..name.clone() }, id);
    // A class is known by the place of its name.
    let name = Text { span: Span { end: name.span.start, ..name.span }, ..name };
    let main = Reactor { children: vec![child], ..Reactor::empty(name, FileId(0)) };
    (model.main, model.federated) = (Some(DefinitionId::push(&mut model.reactors, main)), false);
    let Settings { logging, microstep_limit, .. } = model.settings;
    model.settings = Settings {
        fast: true,
        keepalive: true,
        ignores_deadlines: true,
        workers: Some(1),
        logging,
        microstep_limit,
        ..Settings::default()
    };
    (model.keepalive_is_explicit, model.container) = (true, None);
    Ok(())
}

/// Some module must hold its ports, even if it only joins reactors of several languages.
fn language_for(model: &Model, id: DefinitionId) -> Option<LanguageRef> {
    let (mut waiting, mut seen, mut found) = (vec![id], HashSet::new(), vec![]);
    while let Some(reactor) = waiting.pop().map(|id| &model.reactors[id]) {
        found.extend(reactor.language);
        waiting
            .extend(reactor.children.iter().map(|it| it.definition).filter(|&it| seen.insert(it)));
    }
    let is_mixed = found.iter().any(|&it| it != found[0]);
    let quickest =
        found.into_iter().min_by_key(|it| (!it.traits().threads, it.binding().is_some()));
    model.reactors[id].language.or(quickest.filter(|_| is_mixed))
}

/// One that the main file defines beats one of another file.
fn find(model: &Model, name: &str) -> Result<DefinitionId, Diagnostic> {
    let all = || DefinitionId::all(&model.reactors).filter(|&(id, _)| Some(id) != model.main);
    let mut named = Vec::from_iter(all().filter(|(_, it)| it.name.text == name));
    if named.iter().any(|(_, it)| it.files[0] == FileId(0)) {
        named.retain(|(_, it)| it.files[0] == FileId(0));
    }
    match named[..] {
        [(id, _)] => Ok(id),
        [] if model.main.is_some_and(|main| model.reactors[main].name.text == name) => {
            Err(Diagnostic::error(format!("`{name}` is the main reactor, which has no ports")))
        }
        [] => Err(Diagnostic::error(format!("there is no reactor `{name}`"))
            .suggest(name, all().map(|(_, it)| it.name.text.as_str()))),
        _ => {
            let error = Diagnostic::error(format!("several files define a reactor `{name}`"));
            Err(named
                .iter()
                .fold(error, |error, it| error.at(it.1.name.span))
                .help("name the file of the one that is meant"))
        }
    }
}

fn obstacles(reactor: &Reactor) -> Vec<Diagnostic> {
    let wrap = "make a reactor that holds it, and name that one";
    let generic = reactor.type_parameters.first().map(|it| {
        Diagnostic::error("nothing gives this type parameter a type").at(it.name.span).help(wrap)
    });
    let lacks_value = |it: &&lfc_model::Parameter| {
        it.default.is_none() && it.formula.is_none() && it.name.text != "bank_index"
    };
    let parameters = reactor
        .parameters
        .iter()
        .filter(lacks_value)
        .map(|it| Diagnostic::error(format!("`{}` needs a default", it.name)).at(it.name.span));
    let ports =
        reactor.ports.iter().filter(|_| reactor.type_parameters.is_empty()).filter_map(|port| {
            let (problem, help) = match port.ty.as_ref().and_then(|ty| ty.portable.as_ref()) {
                None => {
                    ("has no portable type", "give it one, such as `f64`, `string` or a `struct`")
                }
                Some(_) if port.device => ("is on a device", wrap),
                Some(_) => return None,
            };
            let message =
                format!("`{}` cannot be reached from outside, since it {problem}", port.name);
            Some(Diagnostic::error(message).at(port.name.span).help(help))
        });
    generic.into_iter().chain(parameters).chain(ports).collect()
}
