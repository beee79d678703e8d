//! Checks the members of each class and turns them into the model's.

mod children;
mod declarations;
mod expressions;
mod hierarchy;
mod holding;
mod modes;
mod reactions;
mod realtime;
mod references;
mod returns;
mod timing;
mod tunables;
mod types;

use std::cell::RefCell;
use std::collections::HashMap;

use lfc_model::{
    At, DefinitionId, Diagnostic, ExpressionKind, FileId, LanguageRef, Parameter, Reactor, Span,
};
use lfc_program::Host;

use crate::frontend::attributes::Attributes;
use crate::frontend::classes::{Class, Kind, Member};
use crate::frontend::globals::Globals;
use crate::frontend::report::Report;
use crate::frontend::scopes::{Definition, Scopes};
use crate::frontend::syntax::Node;
use crate::host;
pub(crate) use references::Role;
pub(crate) use types::parameter_name;

/// One reactor for each definition. After an error, their lists lack the faulty members.
pub(crate) fn check_all<'a>(
    scopes: &'a Scopes<'a>,
    globals: &'a Globals<'a>,
    classes: &'a [Class<'a>],
    report: &'a Report,
) -> Vec<Reactor> {
    let ids = || (0..classes.len()).map(DefinitionId::new);
    let (user_types, hidden_types, hidden_parameters) = Default::default();
    let mut shared = Shared {
        scopes,
        globals,
        classes,
        parameters: vec![],
        hidden_parameters,
        user_types,
        hidden_types,
    };
    // An instantiation needs the parameters of its class, wherever that is defined.
    shared.parameters = ids().map(|id| Checker::new(&shared, id, report).parameters()).collect();
    let reactors: Vec<_> = ids().map(|id| Checker::new(&shared, id, report).reactor()).collect();
    hierarchy::check_containment(&reactors, report);
    modes::check_resets(&reactors, report);
    reactors
}

struct Shared<'a> {
    scopes: &'a Scopes<'a>,
    globals: &'a Globals<'a>,
    classes: &'a [Class<'a>],
    /// Those of each class.
    parameters: Vec<Vec<Parameter>>,
    /// Those of the class that is being checked. They come after its own.
    hidden_parameters: RefCell<Vec<Parameter>>,
    /// Whether the preamble in this place defines a type of this name.
    user_types: PreambleAnswers,
    /// The same for the names of a language's library.
    hidden_types: PreambleAnswers,
}

type PreambleAnswers = RefCell<HashMap<(Span, String), bool>>;

/// Checks what `owner` declares as a part of the class `id`, which is `owner` or inherits from it.
#[derive(Clone, Copy)]
struct Checker<'a> {
    shared: &'a Shared<'a>,
    report: &'a Report,
    id: DefinitionId,
    owner: DefinitionId,
}

impl<'a> Checker<'a> {
    fn new(shared: &'a Shared<'a>, id: DefinitionId, report: &'a Report) -> Self {
        Self { shared, report, id, owner: id }
    }

    fn class(self) -> &'a Class<'a> {
        &self.shared.classes[self.id.index()]
    }

    fn definition(self) -> &'a Definition<'a> {
        self.shared.scopes.definition(self.id)
    }

    /// The file whose names are in scope.
    fn file(self) -> FileId {
        self.shared.scopes.definition(self.owner).file
    }

    /// The language of what is being checked. `None` if a structural reactor declares it.
    fn language(self) -> Option<LanguageRef> {
        self.shared.scopes.definition(self.owner).language
    }

    /// Checks each member of one kind in the scope where it is written.
    fn each<T>(
        self,
        kind: Kind,
        check: impl Fn(Self, Member<'a>, &Attributes<'a>) -> Option<T>,
    ) -> Vec<T> {
        let members = self.class().members(kind).iter().filter_map(|&member| {
            let checker = Self { owner: member.owner, ..self };
            let is_structure =
                matches!(kind, Kind::Parameter | Kind::Port | Kind::Child | Kind::Connection);
            if checker.language().is_none() && !is_structure {
                // The error about a mode covers what is in it.
                let error = checker.not_structure(member.noun(), member.node.keyword().span());
                return member.mode.map_or_else(|| self.report.fail(error), |_| None);
            }
            check(checker, member, &Attributes::of(member.node, self.report))
        });
        members.collect()
    }

    /// Whether a name that is not in `class` deserves an error.
    fn knows_all_of(self, class: &Class) -> bool {
        !class.is_partial && !self.report.is_full()
    }

    /// The error for something that only a reactor with a language can have.
    fn not_structure(self, what: &str, span: Span) -> Diagnostic {
        let owner = self.shared.scopes.definition(self.owner);
        let (subject, help) = match owner.is_federated() {
            true => (
                "the federated reactor of a Polyglot file",
                "move it to a reactor with `@language`, and instantiate that here".into(),
            ),
            false => (
                "a reactor with no language",
                format!("put an attribute such as `@language(C)` before `{}`", owner.name),
            ),
        };
        Diagnostic::error(format!("{subject} cannot have {what}"))
            .at(span)
            .label(
                owner.name.span,
                "this can have only parameters, ports, instances and connections",
            )
            .help(help)
    }

    fn reactor(self) -> Reactor {
        let mut files = vec![];
        for &ancestor in self.class().lineage.iter().rev() {
            let file = self.shared.scopes.definition(ancestor).file;
            files.extend(Some(file).filter(|file| !files.contains(file)));
        }
        self.check_header();
        let mut reactor = Reactor {
            name: self.definition().name.clone(),
            files,
            language: self.class().language,
            type_parameters: self.type_parameters(),
            preambles: self.each(Kind::Preamble, Self::preamble),
            parameters: self.shared.parameters[self.id.index()].clone(),
            states: self.each(Kind::State, Self::state),
            methods: self.methods(),
            ports: self.each(Kind::Port, Self::port),
            timers: self.each(Kind::Timer, Self::timer),
            actions: self.each(Kind::Action, Self::action),
            watchdogs: self.each(Kind::Watchdog, Self::watchdog),
            modes: self.modes(),
            children: self.each(Kind::Child, Self::child),
            connections: self.connections(),
            host: self.definition().node.optional("host").and_then(|node| self.host(node)),
            reactions: self.each(Kind::Reaction, Self::reaction),
        };
        reactor.parameters.extend(self.shared.hidden_parameters.take());
        self.check_settled(&reactor);
        reactor
    }

    fn check_header(self) {
        let definition = self.definition();
        if let Some(realtime) = definition.node.optional("realtime") {
            let warning = Diagnostic::warning("`realtime` has no effect");
            self.report
                .add(warning.label(realtime.span(), "`fast` decides this for the whole run"));
        }
        let Some(host) = definition.node.optional("host") else { return };
        if !definition.is_federated() {
            let error = Diagnostic::error("only a federated reactor can have a host");
            self.report.add(error.at(host.span()).help("put `at` after an instantiation of it"));
        }
    }

    fn host(self, node: Node) -> Option<At> {
        let span = node.span();
        let Some(host) = Host::parse(node.text()) else {
            return self.report.fail(Diagnostic::error("a port is a number below 65536").at(span));
        };
        let parameter = match self.class().find(&host.name) {
            Some((Kind::Parameter, index, _)) => Some(index),
            _ => None,
        };
        let constant = self.shared.globals.constant_named(self.file(), &host.name);
        let Some(constant) = constant.filter(|_| parameter.is_none()) else {
            return Some(At { host, parameter, span });
        };
        let given = match &constant.value.kind {
            ExpressionKind::String(text) => host::parse(text),
            _ => None,
        };
        let Some(given) = given else {
            let error = Diagnostic::error(format!("`{}` is not a host", host.name)).at(span);
            return self.report.fail(error.label(constant.value.span, host::EXPECTED));
        };
        Some(At { host: host::fill(&host, given), parameter, span })
    }
}
