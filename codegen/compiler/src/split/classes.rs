//! The classes that a program uses: its definitions, a generic one once for each use.

use std::collections::HashMap;

use lfc_model::{
    DefinitionId, Diagnostic, Item, LanguageRef, Model, NativeType, Port, Reactor, Span, Type,
    TypeKind,
};
use lfc_program::Portable;

use crate::split::generics::{self, Argument};
use crate::split::limits::{CLASSES, DEPTH};
use crate::split::modules::{are_unrelated, in_portable_form};
use crate::split::reporter::Reporter;

lfc_program::index_types! {
    SpecializedId => Specialized;
}

pub struct Specialized {
    /// With the type arguments in place.
    pub reactor: Reactor,
    pub arguments: Vec<Argument>,
    pub children: Vec<SpecializedId>,
    /// The ports of children that its code names, as `(child, port)`. They are its last members.
    pub child_ports: Vec<(usize, usize)>,
    /// Its own and those of all that it contains.
    pub languages: Vec<LanguageRef>,
    /// The levels of reactors in it, itself included.
    height: usize,
}

impl Specialized {
    /// The type of one of its own ports or a child's, as its code sees that.
    pub fn port_type(
        &self,
        classes: &[Specialized],
        child: Option<usize>,
        port: usize,
    ) -> Option<Type> {
        let owner = child.map_or(self, |child| &classes[self.children[child].index()]);
        let ty = owner.reactor.ports[port].ty.as_ref()?;
        match are_unrelated(self.reactor.language, owner.reactor.language) {
            true => in_portable_form(ty),
            false => Some(ty.clone()),
        }
    }

    /// The member that the first of `child_ports` is.
    pub fn first_child_port(&self) -> usize {
        self.reactor.ports.len() + self.reactor.actions.len()
    }

    /// The declaration of one of its own ports or a child's, and the name that it has here.
    pub fn port<'a>(
        &'a self,
        classes: &'a [Specialized],
        child: Option<usize>,
        port: usize,
    ) -> (&'a Port, String) {
        let owner = child.map_or(self, |child| &classes[self.children[child].index()]);
        let port = &owner.reactor.ports[port];
        match child {
            Some(child) => (port, format!("{}.{}", self.reactor.children[child].name, port.name)),
            None => (port, port.name.text.clone()),
        }
    }
}

/// The language that can compile all of these into one module.
pub(crate) fn common_language(languages: &[LanguageRef]) -> Option<LanguageRef> {
    languages.iter().copied().find(|one| languages.iter().all(|other| one.includes(*other)))
}

pub(crate) fn add_languages(languages: &mut Vec<LanguageRef>, more: &[LanguageRef]) {
    for language in more {
        if !languages.contains(language) {
            languages.push(*language);
        }
    }
}

/// The main reactor's class comes first.
pub(crate) fn specialize(
    model: &Model,
    main: DefinitionId,
    reporter: &mut Reporter,
) -> Option<Vec<Specialized>> {
    let mut specializer = Specializer { model, classes: vec![], known: HashMap::new() };
    specializer.class(main, vec![], 1, model.reactors[main].name.span, reporter)?;
    reporter.succeeded().map(|()| specializer.classes)
}

/// What tells type arguments apart. One spelling can name different types in two scopes.
type ArgumentKey = (Option<NativeType>, Option<Portable>, SpecializedId);

struct Specializer<'a> {
    model: &'a Model,
    classes: Vec<Specialized>,
    known: HashMap<(DefinitionId, Vec<ArgumentKey>), SpecializedId>,
}

impl Specializer<'_> {
    fn class(
        &mut self,
        definition: DefinitionId,
        arguments: Vec<Argument>,
        depth: usize,
        used_at: Span,
        reporter: &mut Reporter,
    ) -> Option<SpecializedId> {
        let key = (definition, arguments.iter().map(argument_key).collect());
        if let Some(&id) = self.known.get(&key) {
            reporter.limit(DEPTH, depth - 1 + self.classes[id].height, used_at)?;
            return Some(id);
        }
        reporter.limit(DEPTH, depth, used_at)?;
        reporter.limit(CLASSES, self.classes.len() + 1, used_at)?;

        let generic = &self.model.reactors[definition];
        let class = Specialized {
            reactor: generics::substitute(generic, &arguments, reporter),
            arguments,
            children: vec![],
            child_ports: named_child_ports(generic),
            languages: generic.language.into_iter().collect(),
            height: 1,
        };
        let id = SpecializedId::push(&mut self.classes, class);
        self.known.insert(key, id);

        for (index, child) in generic.children.iter().enumerate() {
            let pass_on =
                |ty| generics::pass_on(ty, generic, &self.classes[id].arguments, id, reporter);
            let mut arguments: Vec<_> = child.type_arguments.iter().map(pass_on).collect();
            for argument in &mut arguments {
                self.translate(argument, self.model.reactors[child.definition].language, reporter);
            }
            let inner =
                self.class(child.definition, arguments, depth + 1, child.name.span, reporter)?;
            self.check_arguments(id, index, inner, reporter);
            let (languages, height) = (&self.classes[inner].languages, self.classes[inner].height);
            let languages = languages.clone();
            let class = &mut self.classes[id];
            class.children.push(inner);
            class.height = class.height.max(height + 1);
            add_languages(&mut class.languages, &languages);
        }
        Some(id)
    }

    /// Those that a class gives to its child, where either is generic.
    fn check_arguments(
        &mut self,
        id: SpecializedId,
        child: usize,
        inner: SpecializedId,
        reporter: &mut Reporter,
    ) {
        let Ok([outer, inner]) = self.classes.get_disjoint_mut([id.index(), inner.index()]) else {
            return;
        };
        if !(outer.arguments.is_empty() && inner.arguments.is_empty()) {
            for (index, value) in &mut outer.reactor.children[child].arguments {
                let ty = &inner.reactor.parameters[*index].ty;
                generics::check(value, ty, &outer.reactor.parameters, reporter);
            }
        }
    }

    /// Makes a type argument fit for a reactor of this language, if it was written in another.
    fn translate(&self, argument: &mut Argument, to: Option<LanguageRef>, reporter: &mut Reporter) {
        let from = self.classes[argument.written_in].reactor.language;
        match (in_portable_form(&argument.ty), to) {
            (Some(ty), _) if to.is_none() || are_unrelated(from, to) => argument.ty = ty,
            (None, Some(language)) if are_unrelated(from, to) => {
                let error = Diagnostic::error(format!(
                    "a {} reactor cannot take this type",
                    language.name()
                ));
                reporter.add(error.label(argument.ty.span, "it is not portable"));
            }
            _ => {}
        }
    }
}

fn argument_key(Argument { ty, written_in }: &Argument) -> ArgumentKey {
    let Type { kind, portable, .. } = ty;
    let native = match kind {
        TypeKind::Native(native) => Some(native.clone()),
        TypeKind::Portable => None,
    };
    (native, portable.clone(), *written_in)
}

fn named_child_ports(reactor: &Reactor) -> Vec<(usize, usize)> {
    let references = reactor.reactions.iter().flat_map(|reaction| reaction.references());
    let mut ports: Vec<_> = references
        .filter_map(|reference| match reference.item {
            Item::ChildPort { child, port } => Some((child, port)),
            _ => None,
        })
        .collect();
    ports.sort_unstable();
    ports.dedup();
    ports
}
