//! Cuts out of the program what each module needs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use lfc_model::{
    ChildClass, Class, ClassId, FileId, Item, LanguageRef, Member, Model, Port, TypeArgument, View,
};
use lfc_program::{Creation, Program, ReactorId};

use crate::split::classes::{Specialized, SpecializedId, add_languages};
use crate::split::instances::{MAIN, Tree};
use crate::split::modules::{Home, Module, are_unrelated};
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;
use crate::split::values::Times;
use crate::split::wires::{Codec, Codecs};
use crate::split::{saving, shells};

/// Also tells each federate which reactors to create, with their classes in its modules.
pub(crate) fn derive(
    model: &Model,
    tree: &Tree,
    placement: &Placement,
    times: &Times,
    codecs: &Codecs,
    program: &mut Program,
    reporter: &mut Reporter,
) -> Vec<View> {
    let mut views = vec![];
    for (index, module) in placement.modules.iter().enumerate() {
        let mut cutter = Cutter {
            specialized: tree.classes,
            times,
            codecs,
            index,
            module,
            saves: saving::is_in_module(program, index),
            reporter,
            ids: HashMap::new(),
            classes: BTreeMap::new(),
            kept: HashMap::new(),
            children: HashMap::new(),
            files: BTreeSet::from([FileId(0)]),
        };
        let is_main_federate = program.federated && module.path.is_empty();
        let part = if is_main_federate { Part::Alone } else { Part::Down(&module.path) };
        cutter.class(SpecializedId(0), part);

        for (federate, &root) in program.federates.iter_mut().zip(&placement.roots) {
            if let Some(part) = federate.parts.iter_mut().find(|it| it.module.index() == index) {
                let reactors =
                    if is_main_federate { vec![MAIN] } else { around_and_in(tree, root) };
                part.reactors = cutter.creations(tree, reactors);
            }
        }
        views.push(cutter.finish(model, program));
    }
    views
}

/// A reactor's ancestors, itself, and all that it contains, parents first.
fn around_and_in(tree: &Tree, root: ReactorId) -> Vec<ReactorId> {
    let parent = |id: &ReactorId| Some(tree.instance(*id).parent?.reactor);
    let mut reactors: Vec<_> = std::iter::successors(parent(&root), parent).collect();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        reactors.push(id);
        pending.extend(tree.instance(id).children());
    }
    reactors.sort_unstable();
    reactors
}

/// How much of a class a module holds.
#[derive(Clone, Copy)]
enum Part<'a> {
    /// What leads down these children, and of the last, all that is in the module's family.
    Down(&'a [usize]),
    /// The reactor without its children.
    Alone,
}

struct Cutter<'a, 'r> {
    specialized: &'a Vec<Specialized>,
    times: &'a Times<'a>,
    codecs: &'a Codecs,
    index: usize,
    module: &'a Module,
    /// Whether the module's federate saves its state.
    saves: bool,
    reporter: &'a mut Reporter<'r>,
    ids: HashMap<SpecializedId, ClassId>,
    classes: BTreeMap<ClassId, Class>,
    /// For a shell that was translated, the old positions of its parameters.
    kept: HashMap<SpecializedId, Vec<usize>>,
    /// For each child that the module creates, its position among those of the class in the view.
    children: HashMap<(SpecializedId, usize), usize>,
    files: BTreeSet<FileId>,
}

impl Cutter<'_, '_> {
    /// Whether the module runs the class, below the root of its federate.
    fn runs(&self, class: &Specialized) -> bool {
        match self.module.families.home(class) {
            Home::Family(family) => self.module.families.0[family] == self.module.language,
            Home::Anywhere => true,
            Home::Nowhere => false,
        }
    }

    /// No class is needed in two parts: only the root's ancestors are cut, and none contains itself.
    fn class(&mut self, id: SpecializedId, part: Part) -> ClassId {
        if let Some(&known) = self.ids.get(&id) {
            return known;
        }
        let class_id = ClassId::new(self.ids.len());
        self.ids.insert(id, class_id);
        let (class, language) = (&self.specialized[id], self.module.language);
        self.files.extend(&class.reactor.files);

        let is_shell = match part {
            Part::Down([]) => !self.runs(class),
            Part::Down(_) => true,
            Part::Alone => false,
        };
        let mut reactor = if is_shell { shells::of(&class.reactor) } else { class.reactor.clone() };
        reactor.language.get_or_insert(language);
        let children = self.children(id, &mut reactor, part, is_shell);
        let argument = |it: &crate::split::generics::Argument| TypeArgument {
            ty: it.ty.clone(),
            written_in: self.ids[&it.written_in],
        };
        let mut type_arguments: Vec<_> = class.arguments.iter().map(argument).collect();
        // Among several families, a structural reactor may be given code that only another needs.
        let is_foreign = class
            .reactor
            .language
            .map_or(self.module.families.0.len() > 1, |it| !language.includes(it));
        if is_shell && is_foreign {
            self.kept.insert(id, shells::translate(&mut reactor, language, self.reporter));
            type_arguments.clear();
        }
        let (members, computed_times) = if is_shell {
            (vec![], vec![])
        } else {
            (self.members(id), self.times.computed_by(id))
        };
        let saving = saving::of(&reactor).filter(|_| self.saves);
        let kept = self.kept.get(&id).cloned();
        let parameter_positions = kept.unwrap_or_else(|| (0..reactor.parameters.len()).collect());
        let class = Class {
            reactor,
            type_arguments,
            parameter_positions,
            children,
            members,
            computed_times,
            saving,
        };
        self.classes.insert(class_id, class);
        class_id
    }

    /// Leaves the children of `reactor` only the arguments that matter in this module.
    fn children(
        &mut self,
        id: SpecializedId,
        reactor: &mut lfc_model::Reactor,
        part: Part,
        is_shell: bool,
    ) -> Vec<ChildClass> {
        let (classes, class) = (self.specialized, &self.specialized[id]);
        let (mut children, mut added) = (vec![], vec![]);
        for (index, &child) in class.children.iter().enumerate() {
            let inner = &classes[child];
            let is_wanted = inner.languages.iter().any(|&it| self.module.holds(it))
                || (inner.languages.is_empty() && !is_shell);
            let local = match part {
                Part::Down([]) if is_wanted => Some(self.class(child, part)),
                Part::Down([next, rest @ ..]) if *next == index => {
                    Some(self.class(child, Part::Down(rest)))
                }
                _ => None,
            };
            let written = &mut reactor.children[index];
            if let Some(kept) = self.kept.get(&child).filter(|_| local.is_some()) {
                let given = |parameter| {
                    written.arguments.iter().any(|it| it.0 == parameter)
                        || written.computed.iter().any(|it| it.0 == parameter)
                };
                shells::check_given(
                    &inner.reactor,
                    kept,
                    given,
                    self.module.language,
                    self.reporter,
                );
                let renumber =
                    |(parameter, value)| Some((kept.binary_search(&parameter).ok()?, value));
                written.arguments = written.arguments.drain(..).filter_map(renumber).collect();
            }
            match local {
                Some(local) if is_shell || self.runs(inner) => {
                    self.children.insert((id, index), index);
                    children.push(ChildClass::Local(local));
                    continue;
                }
                // Reactions need the child's ports, which its shell lacks, so that is one more child.
                Some(local) => {
                    self.children.insert((id, index), class.children.len() + added.len());
                    let mut shell = written.clone();
                    shell.name.text = format!("lf_inside_{}", shell.name);
                    added.push((shell, ChildClass::Local(local)));
                }
                None => {}
            }
            written.arguments.clear();
            let port = |(at, port): (usize, &Port)| Port {
                ty: class.port_type(classes, Some(index), at),
                ..port.clone()
            };
            let ports = inner.reactor.ports.iter().enumerate().map(port).collect();
            children.push(ChildClass::Foreign { name: inner.reactor.name.clone(), ports });
        }
        let (shells, classes): (Vec<_>, Vec<_>) = added.into_iter().unzip();
        reactor.children.extend(shells);
        [children, classes].concat()
    }

    /// Those of `reactors` that the module creates. Parents come first.
    fn creations(&self, tree: &Tree, reactors: Vec<ReactorId>) -> Vec<Creation> {
        let mut created = HashSet::new();
        let creations = reactors.into_iter().filter_map(|reactor| {
            let instance = tree.instance(reactor);
            let child = match instance.parent {
                None => 0,
                Some(parent) if !created.contains(&parent.reactor) => return None,
                Some(parent) => *self
                    .children
                    .get(&(tree.instance(parent.reactor).class, parent.child as usize))?,
            };
            created.insert(reactor);
            Some(Creation { reactor, class: self.ids[&instance.class].0, child: child as u32 })
        });
        creations.collect()
    }

    fn members(&mut self, id: SpecializedId) -> Vec<Member> {
        let class = &self.specialized[id];
        let (ports, actions) = (class.reactor.ports.iter(), class.reactor.actions.iter());
        let mut members: Vec<_> = (ports.enumerate())
            .map(|(index, port)| (Item::Port(index), port.ty.clone(), port.device))
            .chain(
                actions.enumerate().map(|(index, it)| (Item::Action(index), it.ty.clone(), false)),
            )
            .collect();
        for &(child, port) in &class.child_ports {
            let owner = &self.specialized[class.children[child]].reactor;
            // The port's type may be defined there, even if the child runs elsewhere.
            self.files.extend(&owner.files);
            let ty = class.port_type(self.specialized, Some(child), port);
            members.push((Item::ChildPort { child, port }, ty, owner.ports[port].device));
        }
        let member = |(position, (item, ty, device)): (usize, (Item, Option<_>, bool))| {
            let codec = self.codecs.get(&(self.index, id, position)).cloned().unwrap_or_default();
            let Codec { encodes, decodes, mut stores, is_compared, adopts, links } = codec;
            if let (Item::Action(_), Some(language)) = (item, class.reactor.language) {
                stores.extend(language.stored_as(ty.as_ref()));
            }
            Member { item, ty, device, encodes, decodes, stores, is_compared, adopts, links }
        };
        members.into_iter().enumerate().map(member).collect()
    }

    fn finish(self, model: &Model, program: &Program) -> View {
        let classes: Vec<_> = self.classes.into_values().collect();
        let mut languages: Vec<LanguageRef> = vec![];
        for class in &classes {
            add_languages(&mut languages, class.reactor.language.as_slice());
        }
        let (mut files, mut pending) =
            (BTreeMap::new(), Vec::from_iter(self.files.iter().copied()));
        let language = self.module.language;
        while let Some(id) = pending.pop() {
            let file = &model.files[id];
            if files.insert(id, file.clone()).is_none() && language.traits().cpp_forms {
                let is_related =
                    |&&it: &&FileId| !are_unrelated(model.files[it].language, Some(language));
                pending.extend(file.imports.iter().filter(is_related));
            }
        }
        for file in files.values_mut() {
            file.preambles.retain(|(language, _)| languages.contains(language));
            if are_unrelated(file.language, Some(self.module.language)) {
                file.properties.clear();
                file.attachments.clear();
            }
        }
        let main = &self.specialized[0].reactor;
        self.kept.get(&SpecializedId(0)).inspect(|kept| {
            shells::check_given(main, kept, |_| false, self.module.language, self.reporter)
        });
        let held: HashSet<_> =
            classes.iter().flat_map(|it| &it.reactor.preambles).map(|code| code.span).collect();
        let other_preambles = (model.reactors.iter())
            .filter(|it| it.language.is_some_and(|language| languages.contains(&language)))
            .filter(|it| it.files.first().is_some_and(|file| files.contains_key(file)))
            .flat_map(|it| it.preambles.iter().filter(|code| !held.contains(&code.span)).cloned())
            .collect();
        let mut names = HashSet::new();
        let structs = files.values().flat_map(|file| &file.structs);
        let structs = structs.filter(|it| names.insert(&it.name)).cloned().collect();
        let enums = files.values().flat_map(|file| &file.enums);
        let enums = enums.filter(|it| names.insert(&it.name)).cloned().collect();
        let constants = files.values().flat_map(|file| &file.constants);
        let constants = constants.filter(|it| names.insert(&it.name.text)).cloned().collect();
        View {
            highest_device: 0,
            index: self.index as u32,
            file_name: self.module.name.clone(),
            federated: program.federated,
            language: self.module.language,
            classes,
            files,
            other_preambles,
            structs,
            enums,
            constants,
            can_recover: saving::is_asked_of_module(program, self.index),
            settings: program.settings.clone(),
            package_root: model.package_root.clone(),
        }
    }
}
