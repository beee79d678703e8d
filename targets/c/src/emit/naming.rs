//! Makes room for the user's names in generated code, and refuses those for which there is none.

use std::collections::{BTreeSet, HashSet};

use lfc_model::{ClassId, Diagnostic, FileId, Item, Reference, Sources, Span, Text, Type, View};
use lfc_program::{Portable, Struct};
use regex::Regex;

use super::Emitter;
use super::code::Code;
use super::members::Slots;
use super::types::{CType, Shape, add_parts, declare_field, declared_types, variant_name};
use super::unit::Unit;
use crate::Dialect;
use crate::names::{self, Role};

/// Reports each name with which the code of [`emit`](super::emit) would not compile.
pub fn check_names(
    dialect: &dyn Dialect,
    view: &View,
    sources: &Sources,
    report: &mut Vec<Diagnostic>,
) {
    let emitter = Emitter::new(dialect, view, sources);
    let of_classes = |index| Unit::new(&emitter, ClassId::new(index)).scopes();
    let scopes = (0..view.classes.len()).flat_map(of_classes);
    let mut refused = HashSet::new();
    let of_structs = view.structs.iter().map(|it| emitter.scope_of_fields(it));
    for scope in scopes.chain(emitter.global_scopes()).chain(of_structs) {
        for (name, reason) in scope.clashes(&emitter) {
            let span =
                name.span.unwrap_or_else(|| emitter.find_in_struct(&scope.within, &name.text));
            if refused.insert((span.source, span.start)) {
                let language = view.language.name();
                let message = format!("`{}` cannot be this name in {language}", name.text);
                let error = Diagnostic::error(message).label(span.original(sources), reason);
                report.push(error.help("choose another name"));
            }
        }
    }
}

struct Name {
    text: String,
    /// The parts of structs and enums have none.
    span: Option<Span>,
}

impl From<&Text> for Name {
    fn from(name: &Text) -> Self {
        Self { text: name.text.clone(), span: Some(name.span) }
    }
}

/// Names of one role that C sees together.
struct Scope {
    role: Role,
    names: Vec<Name>,
    /// The words that generated code needs among them.
    taken: HashSet<String>,
    /// The name of the struct or enum, if these are its name, its fields or its variants.
    within: String,
}

impl Scope {
    fn new(role: Role, names: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        Self { role, names, taken: HashSet::new(), within: String::new() }
    }

    fn keeping(mut self, code: impl IntoIterator<Item = String>) -> Self {
        code.into_iter().for_each(|it| self.taken.extend(names::words(&it).map(String::from)));
        self
    }

    fn clashes(&self, emitter: &Emitter) -> Vec<(&Name, String)> {
        let reason = |name: &str| match names::owner(emitter.dialect, name, self.role) {
            Some(owner) => Some(format!("{owner} has it")),
            None if self.taken.contains(name) => Some(match name.strip_suffix("_width") {
                Some(wide) => format!("it is the width of `{wide}`"),
                None => "it would hide a type or a field that is needed here".into(),
            }),
            None => None,
        };
        self.names.iter().filter_map(|name| Some((name, reason(&name.text)?))).collect()
    }
}

impl Emitter<'_> {
    /// C has one scope for types, variants and constants, so each must differ from the earlier ones.
    fn global_scopes(&self) -> Vec<Scope> {
        let mut names = vec![];
        for declared in declared_types(self.view) {
            let name = |text| (Name { text, span: None }, declared.to_string());
            names.extend(global_words(&declared).into_iter().map(name));
        }
        names.extend(self.view.constants.iter().map(|it| ((&it.name).into(), String::new())));
        let mut seen = HashSet::new();
        let scope = |(name, within): (Name, String)| {
            let repeated = seen.replace(name.text.clone());
            Scope { within, ..Scope::new(Role::Global, [name]).keeping(repeated) }
        };
        names.into_iter().map(scope).collect()
    }

    fn scope_of_fields(&self, definition: &Struct) -> Scope {
        let name = |text: &String| Name { text: text.clone(), span: None };
        let fields = Scope::new(Role::Field, definition.fields.iter().map(|it| name(&it.name)));
        // In C++, a field hides a type of its name.
        let types = definition.fields.iter().filter(|_| self.is_cpp());
        let has_keyword = |it: &str| it.starts_with("struct ") || it.starts_with("enum ");
        let types = types.map(|it| declare_field(&it.ty, "")).filter(|it| !has_keyword(it));
        Scope { within: definition.name.clone(), ..fields.keeping(types) }
    }

    /// Where a struct declares one of its fields, or else its own name or that of an enum.
    fn find_in_struct(&self, definition: &str, name: &str) -> Span {
        let pattern =
            format!(r"(?m)^[^/\n]*\b(?:struct|enum)\s+({definition})\b(?:[^}}]*?\b({name})\s*:)?");
        let pattern = Regex::new(&pattern).expect("names are words");
        let find = |(index, source): (usize, &lfc_model::Source)| {
            let found = pattern.captures(&source.text)?;
            let word = found.get(2).or(found.get(1))?;
            Some(Span {
                source: lfc_model::SourceId::new(index),
                start: word.start(),
                end: word.end(),
            })
        };
        let main = Span { source: self.view.files[&FileId(0)].source, start: 0, end: 0 };
        self.sources.iter().enumerate().find_map(find).unwrap_or(main)
    }

    /// Keeps macros from replacing the names. A macro that the program calls replaces none.
    pub(super) fn undefine<'n>(&self, code: &mut Code, names: impl IntoIterator<Item = &'n str>) {
        let is_at_risk = |name: &&str| names::may_be_macro(name) && !self.usage.calls(name);
        let names: BTreeSet<_> = names.into_iter().filter(is_at_risk).collect();
        names.iter().for_each(|name| code.line(format!("#undef {name}")));
    }
}

/// The names that a struct or an enum gives to the whole program.
fn global_words(declared: &Portable) -> Vec<String> {
    match declared {
        Portable::Struct(definition) => vec![definition.name.clone()],
        Portable::Enum(definition) => {
            let variants = (0..definition.variants.len()).map(|it| variant_name(definition, it));
            [definition.name.clone()].into_iter().chain(variants).collect()
        }
        _ => vec![],
    }
}

/// The names of the structs and enums among these, and of their fields and variants.
pub(crate) fn declared_words(types: impl IntoIterator<Item = Portable>) -> Vec<String> {
    let mut words = vec![];
    for ty in types {
        words.extend(global_words(&ty));
        if let Portable::Struct(definition) = ty {
            words.extend(definition.fields.iter().map(|field| field.name.clone()));
        }
    }
    words
}

impl Unit<'_> {
    /// The names that the class's generated code has as they are, and not as macros.
    pub(crate) fn plain_names(&self) -> &BTreeSet<String> {
        self.plain_names.get_or_init(|| {
            let of_members = self.class.members.iter().map(|member| &member.ty);
            let of_parameters = self.reactor.parameters.iter().map(|it| &it.ty);
            let types =
                of_members.chain(of_parameters).chain(self.reactor.states.iter().map(|it| &it.ty));
            let mut parts = vec![];
            types.flatten().flat_map(|ty| &ty.portable).for_each(|it| add_parts(&mut parts, it));
            let scopes = self.scopes_of_members().into_iter().filter(|it| it.role != Role::Method);
            let own = scopes.flat_map(|scope| scope.names).map(|name| name.text);
            own.chain(declared_words(parts)).collect()
        })
    }

    /// C programs paste a type argument into the names of functions, which takes a macro. But a
    /// macro would replace other things of the same name too.
    pub(crate) fn is_macro(&self, parameter: &str, argument: &CType) -> bool {
        !self.emitter.is_cpp()
            && !matches!(argument.shape, Shape::Array(_))
            && !names::is_a_word_of_ours(parameter)
            && !self.plain_names().contains(parameter)
    }

    /// Those of structs, enums, variants and constants.
    pub(crate) fn global_names(&self) -> impl Iterator<Item = String> {
        let constants = self.emitter.view.constants.iter().map(|it| it.name.text.clone());
        declared_types(self.emitter.view).flat_map(|it| global_words(&it)).chain(constants)
    }

    fn scopes(&self) -> Vec<Scope> {
        let mut scopes = self.scopes_of_members();
        for (name, argument, _) in self.type_parameters() {
            let role =
                if self.is_macro(&name.text, &argument) { Role::TypeMacro } else { Role::Global };
            let used = self.global_names().filter(|it| self.plain_names().contains(it));
            scopes.push(Scope::new(role, [name]).keeping(used));
        }
        scopes
    }

    fn own_types(&self) -> impl Iterator<Item = String> {
        let of_members = self.members.iter().map(|slots| slots.type_name.clone());
        of_members.chain([self.self_type()])
    }

    fn type_names<'t>(&self, types: impl Iterator<Item = &'t Option<Type>>) -> Vec<String> {
        // Nothing hides either word of `std::string`.
        let first_word = |ty| {
            let item = self.c_type(ty).item;
            let word = names::words(&item).next()?;
            (!item.contains(&format!("{word}::"))).then(|| word.to_string())
        };
        types.flatten().filter_map(first_word).collect()
    }

    fn scopes_of_members(&self) -> Vec<Scope> {
        let reactor = self.reactor;
        let bodiless = reactor.reactions.iter().filter(|it| it.body.is_none());
        let functions = Scope::new(Role::Global, bodiless.filter_map(|it| it.name.as_ref()));
        let mut scopes = vec![
            self.scope_of_self(),
            functions.keeping(self.global_names()),
            Scope::new(Role::Method, reactor.methods.iter().map(|it| &it.name)),
        ];
        for arguments in reactor.methods.iter().map(|method| &method.arguments) {
            for (index, (name, _)) in arguments.iter().enumerate() {
                let later = self.type_names(arguments[index + 1..].iter().map(|(_, ty)| ty));
                scopes.push(Scope::new(Role::Variable, [name]).keeping(later));
            }
        }
        // `self` has a field for each port and for its width, as has each child.
        let own: Vec<_> = self.members.iter().filter(|slots| !slots.is_childs()).collect();
        let is_width = |name: &&&Slots| name.name.ends_with("_width");
        scopes.push(scope_of_ports(own.iter().filter(is_width).copied(), &own));
        for view in &self.child_views {
            let ports: Vec<_> = view.members.iter().map(|&member| &self.members[member]).collect();
            scopes.push(scope_of_ports(ports.iter().copied(), &ports));
        }
        let with_code = reactor
            .reactions
            .iter()
            .filter(|it| it.body.is_some() || it.deadline.is_some() || it.tardy.is_some());
        scopes.extend(with_code.map(|it| self.scope_of_body(it.references())));
        for watchdog in &reactor.watchdogs {
            let mut scope = self.scope_of_body(&watchdog.effects);
            scope.names.push((&watchdog.name).into());
            scopes.push(scope);
        }
        scopes
    }

    fn scope_of_self(&self) -> Scope {
        let parameters = self.reactor.parameters.iter().map(|it| (&it.name, &it.ty));
        let fields = parameters.chain(self.reactor.states.iter().map(|it| (&it.name, &it.ty)));
        let generated = self.members.iter().map(|slots| format!("_lf_{}", slots.name));
        let scope = Scope::new(Role::Field, fields.clone().map(|it| it.0)).keeping(generated);
        if !self.emitter.is_cpp() {
            return scope;
        }
        let types = self.type_names(fields.map(|it| it.1));
        let types = types
            .into_iter()
            .filter(|it| self.global_names().all(|name| name != *it))
            .chain(self.own_types());
        scope.keeping(types.chain(["self_base_t watchdog_t lf_mutable_t".into()]))
    }

    fn scope_of_body<'r>(&self, references: impl IntoIterator<Item = &'r Reference>) -> Scope {
        let (reactor, mut scope) = (self.reactor, Scope::new(Role::Variable, None::<Name>));
        for reference @ Reference { item, alias, .. } in references {
            let (name, is_wide) = match *item {
                Item::Port(port) => {
                    (&reactor.ports[port].name, reactor.ports[port].width.is_some())
                }
                Item::Action(action) => (&reactor.actions[action].name, false),
                Item::Watchdog(watchdog) => (&reactor.watchdogs[watchdog].name, false),
                Item::Mode { mode, .. } => (&reactor.modes[mode].name, false),
                Item::ChildPort { child, .. } => {
                    let child = &reactor.children[child];
                    scope.names.extend(alias.as_ref().map(Name::from));
                    scope.names.push((&child.name).into());
                    scope
                        .taken
                        .extend(child.width.as_ref().map(|_| format!("{}_width", child.name)));
                    continue;
                }
                _ => continue,
            };
            let name = alias.as_ref().unwrap_or(name);
            scope.names.push(name.into());
            scope.taken.extend(is_wide.then(|| format!("{name}_width")));
            scope.taken.extend(self.member(reference.item).map(|it| it.type_name.clone()));
        }
        scope
    }
}

fn scope_of_ports<'s>(named: impl Iterator<Item = &'s Slots<'s>>, all: &[&Slots]) -> Scope {
    let names = named.map(|it| Name { text: it.name.into(), span: Some(it.span) });
    let multiports = all.iter().filter(|slots| slots.is_multiport);
    Scope::new(Role::Field, names).keeping(multiports.map(|it| format!("{}_width", it.name)))
}
