//! Decides which federate, partition and module each reactor belongs to.

use std::collections::HashMap;
use std::iter::successors;

use lfc_model::{Diagnostic, LanguageRef, Span};
use lfc_program::{
    Federate, FederateId, Host, ModuleId, Part, Partition, PartitionId, Program, Reactor, ReactorId,
};

use crate::split::classes::add_languages;
use crate::split::instances::{MAIN, Tree};
use crate::split::limits::PARTITIONS;
use crate::split::modules::{Families, Home, Module, are_unrelated};
use crate::split::reporter::Reporter;

#[derive(Default)]
pub(crate) struct Placement {
    pub modules: Vec<Module>,
    /// For each federate, its outermost reactor.
    pub roots: Vec<ReactorId>,
    /// For each reactor, the partition around it, even if connections bypass it.
    pub within: Vec<Option<PartitionId>>,
    /// For each partition that is an enclave, its outermost reactor, or the first of its bank.
    pub enclaves: Vec<(PartitionId, ReactorId)>,
}

/// The position of the module of a reactor that has a partition.
pub(crate) fn module_of(program: &Program, reactor: ReactorId) -> usize {
    program.reactors[reactor].module.expect("it has a partition").index()
}

/// Makes the program's reactors, still empty, and its federates, partitions and modules.
pub(crate) fn place(
    tree: &Tree,
    program: &mut Program,
    reporter: &mut Reporter,
) -> Option<Placement> {
    program.reactors = tree.ids().map(|id| empty_reactor(tree, id)).collect();
    let (within, (placement, by_name, bank_sizes)) =
        (vec![None; program.reactors.len()], Default::default());
    let mut placer = Placer { tree, program, reporter, placement, by_name, bank_sizes, within };
    let main = tree.class(MAIN);
    let name = &main.reactor.name;
    if main.languages.is_empty() {
        let error = Diagnostic::error("no reactor of this program has a language").at(name.span);
        return placer.reporter.fail(error.help("give one an attribute such as `@language(C)`"));
    }

    if placer.program.federated {
        placer.dissolve(MAIN, &mut vec![])?;
        let has_code = !main.reactor.reactions.is_empty() || !main.reactor.watchdogs.is_empty();
        if has_code || placer.program.federates.is_empty() {
            let partition = placer.federate(MAIN, &[], &main.languages[..1])?;
            placer.put(MAIN, partition, Some(0));
        }
    } else {
        let families = Families::of(&main.languages);
        let partition =
            placer.add_federate(MAIN, [name.text.clone(), name.text.clone()], &[], families)?;
        placer.fill(MAIN, partition, None)?;
    }
    placer.check_modes();
    Some(Placement { within: placer.within, ..placer.placement })
}

fn empty_reactor(tree: &Tree, id: ReactorId) -> Reactor {
    let (instance, class) = (tree.instance(id), tree.class(id));
    let name = match tree.instantiation(id).zip(instance.parent) {
        Some(((_, child), parent)) if child.width.is_some() => {
            format!("{}[{}]", child.name, parent.bank_index)
        }
        Some(((_, child), _)) => child.name.text.clone(),
        None => class.reactor.name.text.clone(),
    };
    Reactor {
        name,
        parent: instance.parent,
        partition: None,
        module: None,
        mode: None,
        members: vec![],
        bank_widths: (0..class.children.len()).map(|it| instance.bank(it).len() as u32).collect(),
        modes: vec![],
        watchdogs: vec![],
        hang_limit: None,
    }
}

struct Placer<'a, 'r> {
    tree: &'a Tree<'a>,
    program: &'a mut Program,
    reporter: &'a mut Reporter<'r>,
    placement: Placement,
    by_name: HashMap<String, ModuleId>,
    /// For each executable, how many federates it has so far.
    bank_sizes: HashMap<String, u32>,
    /// For each reactor, the partition around it, even if connections bypass it.
    within: Vec<Option<PartitionId>>,
}

impl Placer<'_, '_> {
    /// Makes federates of a reactor's children. `path` leads to that reactor.
    fn dissolve(&mut self, id: ReactorId, path: &mut Vec<usize>) -> Option<()> {
        for (index, child) in self.tree.class(id).reactor.children.iter().enumerate() {
            if let Some(enclave) = &child.enclave {
                let warning = Diagnostic::warning("`@enclave` has no effect on a federate");
                self.reporter.add(warning.label(enclave.span, "it has its own scheduler anyway"));
            }
            path.push(index);
            for &member in self.tree.instance(id).bank(index) {
                let class = self.tree.class(member);
                if class.reactor.language.is_none() && class.languages.len() != 1 {
                    self.dissolve(member, path)?;
                    continue;
                }
                let partition = self.federate(member, path, &class.languages)?;
                self.fill(member, partition, None)?;
            }
            path.pop();
        }
        Some(())
    }

    fn federate(
        &mut self,
        root: ReactorId,
        path: &[usize],
        languages: &[LanguageRef],
    ) -> Option<PartitionId> {
        // The main reactor's class is compiled into every federate, as it is written if it can be.
        let (mut languages, main) = (languages.to_vec(), self.tree.class(MAIN).reactor.language);
        if languages.iter().any(|&language| !are_unrelated(Some(language), main)) {
            add_languages(&mut languages, main.as_slice());
        }

        let (mut names, mut file_names, mut id) = (vec![], vec![], root);
        while let Some((parent, child)) = self.tree.instantiation(id) {
            names.insert(0, self.program.reactors[id].name.as_str());
            file_names.insert(0, child.name.text.as_str());
            id = parent;
        }
        if root == MAIN {
            (names, file_names) = (vec!["main"], vec!["main"]);
        }
        let file_name = format!("federate__{}", file_names.join("__"));
        self.add_federate(root, [names.join("."), file_name], path, Families::of(&languages))
    }

    /// Returns its first partition.
    fn add_federate(
        &mut self,
        root: ReactorId,
        [name, executable]: [String; 2],
        path: &[usize],
        families: Families,
    ) -> Option<PartitionId> {
        let (span, host) = (self.span_of(root), self.host_of(root));
        let mut parts = vec![];
        for &language in &families.0 {
            let name = match families.0.len() {
                1 => executable.clone(),
                _ => format!("{executable}__{}", language.name().to_lowercase()),
            };
            let (families, path) = (families.clone(), path.to_vec());
            let module =
                self.module(Module { name, language, families, path, span }, &executable)?;
            parts.push(Part { module, reactors: vec![] });
        }
        let count = self.bank_sizes.entry(executable.clone()).or_default();
        let bank_index = std::mem::replace(count, *count + 1);
        self.placement.roots.push(root);
        let federate = Federate {
            name: name.clone(),
            executable,
            bank_index,
            host,
            parts,
            ..Federate::default()
        };
        let federate = FederateId::push(&mut self.program.federates, federate);
        self.partition(name, federate, None, span)
    }

    /// The members of a bank share theirs.
    fn module(&mut self, module: Module, executable: &str) -> Option<ModuleId> {
        let id = ModuleId::new(self.placement.modules.len());
        // Neither its name nor its executable's may stand for anything else.
        for name in [&module.name, executable] {
            let known = *self.by_name.entry(name.into()).or_insert(id);
            if let Some(other) =
                self.placement.modules.get(known.index()).filter(|it| it.path != module.path)
            {
                let error = Diagnostic::error(format!("two federates would be `bin/{name}`"));
                let error = error.label(module.span, "this one").label(other.span, "and this one");
                return self.reporter.fail(error.help("rename one of them"));
            }
        }
        let known = self.by_name[&module.name];
        if known == id {
            let is_interpreted = !module.language.traits().threads;
            let binding = module.language.binding().map(String::from);
            self.program.modules.push(lfc_program::Module {
                name: module.name.clone(),
                is_interpreted,
                binding,
            });
            self.placement.modules.push(module);
        }
        Some(known)
    }

    fn partition(
        &mut self,
        name: String,
        federate: FederateId,
        workers: Option<u32>,
        span: Span,
    ) -> Option<PartitionId> {
        self.reporter.limit(PARTITIONS, self.program.partitions.len() + 1, span)?;
        let partition = Partition { name, federate, workers, maxwait: None };
        Some(PartitionId::push(&mut self.program.partitions, partition))
    }

    fn parts(&self, partition: PartitionId) -> &[Part] {
        &self.program.federates[self.program.partitions[partition].federate].parts
    }

    fn families(&self, partition: PartitionId) -> &Families {
        &self.placement.modules[self.parts(partition)[0].module.index()].families
    }

    /// `family` is a position among those of the partition's federate, or `None` to bypass it.
    fn put(&mut self, id: ReactorId, partition: PartitionId, family: Option<usize>) {
        let module = family.map(|family| self.parts(partition)[family].module);
        let reactor = &mut self.program.reactors[id];
        (reactor.partition, reactor.module) = (module.map(|_| partition), module);
        self.within[id.index()] = Some(partition);
    }

    /// Puts a reactor in a partition, with all that it contains but its enclaves. `outer` is the
    /// family of its parent.
    fn fill(&mut self, id: ReactorId, partition: PartitionId, outer: Option<usize>) -> Option<()> {
        let family = match self.families(partition).home(self.tree.class(id)) {
            Home::Family(family) => Some(family),
            Home::Anywhere => outer,
            Home::Nowhere => None,
        };
        self.put(id, partition, family);
        let class = self.tree.class(id);
        for (index, child) in class.reactor.children.iter().enumerate() {
            let own = family.map(|family| self.families(partition).0[family]);
            let inner = &self.tree.classes[class.children[index]].languages;
            let languages = if inner.is_empty() { own.as_slice() } else { inner };
            let enclave =
                child.enclave.as_ref().filter(|it| self.allows_enclave(it.span, languages));
            let mut inner = partition;
            for (position, &member) in self.tree.instance(id).bank(index).iter().enumerate() {
                if let Some(enclave) = enclave.filter(|enclave| enclave.each || position == 0) {
                    let name = match (self.program.federated, enclave.each) {
                        (true, true) => self.program.path(member, None),
                        (true, false) => self.program.path(id, Some(&child.name.text)),
                        (false, true) => self.program.reactor_name(member),
                        (false, false) => {
                            format!("{}.{}", self.program.reactor_name(id), child.name)
                        }
                    };
                    let federate = self.program.partitions[partition].federate;
                    let workers = enclave.workers.filter(|&workers| workers > 0);
                    inner = self.partition(name, federate, workers, enclave.span)?;
                    self.placement.enclaves.push((inner, member));
                }
                self.fill(member, inner, family)?;
            }
        }
        Some(())
    }

    fn allows_enclave(&mut self, span: Span, languages: &[LanguageRef]) -> bool {
        let Some(language) = languages.iter().find(|language| !language.traits().threads) else {
            return true;
        };
        let reason = format!("{} runs reactions on one thread", language.name());
        let warning = Diagnostic::warning("this enclave shares the scheduler of its parent");
        self.reporter.add(warning.label(span, reason));
        false
    }

    /// The innermost `at` around a federate decides.
    fn host_of(&self, root: ReactorId) -> Option<Host> {
        let outwards = successors(Some(root), |&id| Some(self.tree.instantiation(id)?.0));
        let mut below_main = outwards.filter(|&id| id != MAIN).map(|id| self.tree.instance(id));
        below_main.find_map(|it| it.host.as_deref()).filter(|it| !it.is_local()).cloned()
    }

    /// A mode switches all that it contains at one tag, which takes one scheduler.
    fn check_modes(&mut self) {
        let mut in_mode = vec![false; self.program.reactors.len()];
        for id in self.tree.ids() {
            let Some((parent, child)) = self.tree.instantiation(id) else { continue };
            in_mode[id.index()] = child.mode.is_some() || in_mode[parent.index()];
            if in_mode[id.index()] && self.within[id.index()] != self.within[parent.index()] {
                let federate = |id: ReactorId| {
                    Some(self.program.partitions[self.within[id.index()]?].federate)
                };
                let kind =
                    if federate(id) == federate(parent) { "an enclave" } else { "a federate" };
                let error = Diagnostic::error(format!("{kind} cannot be inside a mode"));
                self.reporter.add(error.at(child.name.span));
            }
        }
    }

    fn span_of(&self, id: ReactorId) -> Span {
        let child = self.tree.instantiation(id).map(|(_, child)| &child.name);
        child.unwrap_or(&self.tree.class(id).reactor.name).span
    }
}
