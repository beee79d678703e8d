//! Flattens inheritance: lists the members of each class, and what each name in it stands for.

use std::collections::BTreeMap;

use lfc_model::{DefinitionId, Diagnostic, LanguageRef};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::frontend::limits::{ANCESTORS, MEMBERS};
use crate::frontend::report::{Report, repeated};
use crate::frontend::scopes::{Definition, Scopes, check_reserved};
use crate::frontend::syntax::Node;

#[derive(Clone, Default)]
pub(crate) struct Class<'a> {
    /// Its ancestors, each once and after its own, then itself.
    pub lineage: Vec<DefinitionId>,
    pub language: Option<LanguageRef>,
    /// Whether an error has hidden an ancestor, which might declare any name.
    pub is_partial: bool,
    members: BTreeMap<Kind, Vec<Member<'a>>>,
    names: BTreeMap<(Namespace, &'a str), (Kind, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub node: Node<'a>,
    /// The class or the ancestor in which it is written.
    pub owner: DefinitionId,
    pub mode: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Preamble,
    Parameter,
    State,
    Method,
    Port,
    Timer,
    Action,
    Watchdog,
    Mode,
    Child,
    Connection,
    Reaction,
}

/// As upstream, a state variable may share a name with a port or a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Namespace {
    Parts,
    States,
    Methods,
    Reactions,
}

impl Kind {
    fn of(node: Node) -> Self {
        match node.kind() {
            "preamble" => Self::Preamble,
            "parameter" => Self::Parameter,
            "state" => Self::State,
            "method" => Self::Method,
            "port" => Self::Port,
            "timer" => Self::Timer,
            "action" => Self::Action,
            "watchdog" => Self::Watchdog,
            "mode" => Self::Mode,
            "instantiation" => Self::Child,
            "connection" => Self::Connection,
            "reaction" => Self::Reaction,
            other => unreachable!("the grammar has no member called {other}"),
        }
    }

    fn namespace(self) -> Namespace {
        match self {
            Self::State => Namespace::States,
            Self::Method => Namespace::Methods,
            Self::Reaction => Namespace::Reactions,
            _ => Namespace::Parts,
        }
    }
}

impl Member<'_> {
    pub(crate) fn is_input(self) -> bool {
        self.node.optional("direction").is_some_and(|direction| direction.text() == "input")
    }

    /// What it is, with an article.
    pub(crate) fn noun(self) -> &'static str {
        match Kind::of(self.node) {
            Kind::Preamble => "a preamble",
            Kind::Parameter => "a parameter",
            Kind::State => "a state variable",
            Kind::Method => "a method",
            Kind::Port if self.is_input() => "an input",
            Kind::Port => "an output",
            Kind::Timer => "a timer",
            Kind::Action => "an action",
            Kind::Watchdog => "a watchdog",
            Kind::Mode => "a mode",
            Kind::Child => "a reactor instance",
            Kind::Connection => "a connection",
            Kind::Reaction => "a reaction",
        }
    }
}

impl<'a> Class<'a> {
    pub(crate) fn members(&self, kind: Kind) -> &[Member<'a>] {
        self.members.get(&kind).map_or(&[], Vec::as_slice)
    }

    /// The kind of the member with this name, and its position among those of that kind. Parts come
    /// before members of the other namespaces.
    pub(crate) fn find(&self, name: &str) -> Option<(Kind, usize, Member<'a>)> {
        use Namespace::*;
        let names: &BTreeMap<(_, &str), _> = &self.names;
        let &(kind, index) =
            [Parts, States, Methods, Reactions].iter().find_map(|&it| names.get(&(it, name)))?;
        Some((kind, index, self.members(kind)[index]))
    }

    /// The members that have names.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&'a str, Kind, Member<'a>)> {
        self.names.iter().map(|(key, &(kind, index))| (key.1, kind, self.members(kind)[index]))
    }

    /// The names of the members that `wanted` accepts.
    pub(crate) fn names(
        &self,
        wanted: impl Fn(Kind, Member) -> bool,
    ) -> impl Iterator<Item = &'a str> {
        self.named().filter(move |&(_, kind, member)| wanted(kind, member)).map(|(name, ..)| name)
    }

    fn add(&mut self, member: Member<'a>, report: &Report) {
        let kind = Kind::of(member.node);
        let list = self.members.entry(kind).or_default();
        let Some(name) = member.node.optional("name") else { return list.push(member) };
        let Some(&(other_kind, index)) = self.names.get(&(kind.namespace(), name.text())) else {
            self.names.insert((kind.namespace(), name.text()), (kind, list.len()));
            return list.push(member);
        };
        let other = &mut self.members.entry(other_kind).or_default()[index];
        let is_inherited = other.owner != member.owner;
        if is_inherited && kind == other_kind && matches!(kind, Kind::Parameter | Kind::Method) {
            *other = member;
            return;
        }
        let message = format!("`{}` is declared twice", name.text());
        let error = repeated(message, other.node.name().span(), name.span());
        report.add(if is_inherited {
            error.note("of what a reactor inherits, it can redeclare only parameters and methods")
        } else if other.mode != member.mode {
            error.note("a name in a mode belongs to the whole reactor")
        } else {
            error
        });
    }

    fn add_members_of(&mut self, owner: DefinitionId, reactor: Node<'a>, report: &Report) {
        for node in reactor.all("parameter").into_iter().chain(reactor.all("member")) {
            let mode = Some(self.members(Kind::Mode).len());
            self.add(Member { node, owner, mode: None }, report);
            for node in node.all("member") {
                let member = Member { node, owner, mode };
                match Kind::of(node) {
                    Kind::Preamble | Kind::Method | Kind::Port | Kind::Mode => {
                        report.add(misplaced_in_mode(member));
                        self.is_partial = true;
                    }
                    _ => self.add(member, report),
                }
            }
        }
    }
}

fn misplaced_in_mode(member: Member) -> Diagnostic {
    let help = match Kind::of(member.node) {
        Kind::Mode => "put the inner modes in a reactor, and instantiate that in this mode",
        _ => "move it out of the mode",
    };
    let error = Diagnostic::error(format!("a mode cannot contain {}", member.noun()));
    error.at(member.node.keyword().span()).help(help)
}

/// One class for each definition.
pub(crate) fn flatten<'a>(scopes: &Scopes<'a>, report: &Report) -> Vec<Class<'a>> {
    let bases = scopes.definitions.iter().map(|definition| {
        let names = definition.node.all("base").into_iter();
        names.map(|name| (name, scopes.reactor(definition.file, name, report))).collect::<Vec<_>>()
    });
    let bases: Vec<_> = bases.collect();
    let order = dependencies_first(bases.iter().map(|it| it.iter().filter_map(|base| base.1)));

    let (mut classes, mut members) = (vec![Class::default(); bases.len()], 0);
    for group in order {
        for &id in &group {
            let definition = scopes.definition(id);
            let mut class = Class { language: definition.language, ..Class::default() };
            for &(name, base) in &bases[id.index()] {
                let inherited = base.filter(|_| members <= MEMBERS.most).and_then(|base| {
                    if group.contains(&base) {
                        let message = format!("`{}` inherits from itself", definition.name);
                        return report.fail(Diagnostic::error(message).at(name.span()));
                    }
                    inherit(&mut class, definition, &classes[base.index()], name, report)
                });
                class.is_partial |= inherited.is_none();
            }
            class.lineage.push(id);
            for owner in class.lineage.clone() {
                class.add_members_of(owner, scopes.definition(owner).node, report);
            }
            if members <= MEMBERS.most {
                members += class.members.values().map(Vec::len).sum::<usize>();
                report.limit(MEMBERS, members, definition.name.span);
            }
            check_names(&class, definition, report);
            classes[id.index()] = class;
        }
    }
    classes
}

/// Groups the definitions that depend on each other, and puts each group after those that it
/// depends on.
pub(crate) fn dependencies_first(
    dependencies: impl Iterator<Item = impl Iterator<Item = DefinitionId>> + Clone,
) -> Vec<Vec<DefinitionId>> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = dependencies.clone().map(|_| graph.add_node(())).collect();
    for (&from, all) in nodes.iter().zip(dependencies) {
        graph.extend_with_edges(all.map(|to| (from, nodes[to.index()])));
    }
    let ids =
        |group: Vec<NodeIndex>| group.iter().map(|it| DefinitionId::new(it.index())).collect();
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(ids).collect()
}

/// Adds a base, written as `name`, to the lineage of `class`.
fn inherit(
    class: &mut Class,
    definition: &Definition,
    base: &Class,
    name: Node,
    report: &Report,
) -> Option<()> {
    class.language = match (class.language, base.language) {
        (own, None) => own,
        (Some(own), Some(other)) if own.includes(other) => Some(own),
        (Some(own), Some(other)) if other.includes(own) => Some(other),
        (own, Some(other)) => {
            let (own, other) = (own.map_or("structural", |own| own.name()), other.name());
            return report.fail(
                Diagnostic::error(format!("a {own} reactor cannot extend a {other} reactor"))
                    .label(name.span(), format!("this is written in {other}"))
                    .help(format!("put `@language({other})` on `{}`", definition.name)),
            );
        }
    };
    let new: Vec<_> = base.lineage.iter().filter(|it| !class.lineage.contains(it)).collect();
    report.limit(ANCESTORS, class.lineage.len() + new.len(), name.span())?;
    class.lineage.extend(new);
    class.is_partial |= base.is_partial;
    Some(())
}

fn check_names(class: &Class, definition: &Definition, report: &Report) {
    for &(kind, index) in class.names.values() {
        let name = class.members(kind)[index].node.name();
        let can_trigger = matches!(kind, Kind::Port | Kind::Timer | Kind::Action | Kind::Watchdog);
        if can_trigger && ["startup", "shutdown", "reset"].contains(&name.text()) {
            let error = Diagnostic::error(format!("`{}` is a built-in trigger", name.text()));
            report.add(error.at(name.span()).help("choose another name"));
        } else if let Some(language) = class.language {
            check_reserved(name, language, report);
        }
    }
    if let Some((name, language)) = definition.node.optional("name").zip(class.language) {
        check_reserved(name, language, report);
    }
}
