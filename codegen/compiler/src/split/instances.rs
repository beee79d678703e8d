//! Unrolls banks into a tree of instances, and settles every width.

use std::collections::HashMap;

use lfc_model::{Model, Text, Width};
use lfc_program::{Host, Parent, ReactorId};

use crate::split::classes::{Specialized, SpecializedId};
use crate::split::constants::{Evaluator, Findings, Place};
use crate::split::limits::{CONTENTS, PORTS, REACTORS, WIDTH};
use crate::split::reporter::Reporter;
use crate::split::widths::{self, Unsettled};
use crate::split::{hosts, sizes};

pub(crate) const MAIN: ReactorId = ReactorId(0);

pub(crate) struct Tree<'a> {
    model: &'a Model,
    pub classes: &'a Vec<Specialized>,
    /// In the order of the program's reactors.
    instances: Vec<Instance>,
    /// Why the command line cannot set a parameter, by its class and position.
    pub fixed_because: HashMap<(SpecializedId, usize), String>,
    findings: Findings<'a>,
    ports: usize,
    contents: usize,
}

pub(crate) struct Instance {
    pub class: SpecializedId,
    pub parent: Option<Parent>,
    /// What its own `at` names.
    pub host: Option<Box<Host>>,
    /// `None` only while the instance is being unrolled.
    port_widths: Vec<Option<usize>>,
    banks: Vec<Option<Vec<ReactorId>>>,
}

impl Instance {
    pub(crate) fn place(&self) -> Place {
        Place { class: self.class, parent: self.parent }
    }

    pub(crate) fn port_width(&self, port: usize) -> usize {
        self.port_widths[port].unwrap_or_default()
    }

    /// The reactors that a child stands for: one, unless it is a bank.
    pub(crate) fn bank(&self, child: usize) -> &[ReactorId] {
        self.banks[child].as_deref().unwrap_or_default()
    }

    pub(crate) fn children(&self) -> impl Iterator<Item = ReactorId> {
        self.banks.iter().flatten().flatten().copied()
    }
}

pub(crate) fn unroll<'a>(
    model: &'a Model,
    classes: &'a Vec<Specialized>,
    reporter: &mut Reporter,
) -> Option<Tree<'a>> {
    let (instances, fixed_because, findings) = Default::default();
    let mut tree =
        Tree { model, classes, instances, fixed_because, findings, ports: 0, contents: 0 };
    tree.instantiate(Place { class: SpecializedId(0), parent: None }, reporter)?;
    Some(tree)
}

impl<'a> Tree<'a> {
    pub(crate) fn ids(&self) -> impl Iterator<Item = ReactorId> + use<> {
        (0..self.instances.len()).map(ReactorId::new)
    }

    pub(crate) fn instance(&self, id: ReactorId) -> &Instance {
        &self.instances[id.index()]
    }

    pub(crate) fn class(&self, id: ReactorId) -> &'a Specialized {
        &self.classes[self.instance(id).class]
    }

    /// The statement that creates a reactor, and the reactor that it is written in.
    pub(crate) fn instantiation(&self, id: ReactorId) -> Option<(ReactorId, &'a lfc_model::Child)> {
        let Parent { reactor, child, .. } = self.instance(id).parent?;
        Some((reactor, &self.class(reactor).reactor.children[child as usize]))
    }

    /// The [`Self::instantiation`] of a reactor, and then of each one around it.
    pub(crate) fn instantiations(
        &self,
        id: ReactorId,
    ) -> impl Iterator<Item = (ReactorId, &'a lfc_model::Child)> {
        std::iter::successors(self.instantiation(id), |it| self.instantiation(it.0))
    }

    fn instantiate(
        &mut self,
        Place { class, parent }: Place,
        reporter: &mut Reporter,
    ) -> Option<ReactorId> {
        let reactor = &self.classes[class].reactor;
        let (ports, children) = (&reactor.ports, &reactor.children);
        let id = ReactorId::new(self.instances.len());
        let (port_widths, banks) = (vec![None; ports.len()], vec![None; children.len()]);
        self.instances.push(Instance { class, parent, host: None, port_widths, banks });
        self.instances[id.index()].host = match hosts::of(self, id) {
            Ok(host) => host.map(Box::new),
            Err(error) => return reporter.fail(error),
        };

        // Widths may refer to each other in any order, so each round settles those that it can.
        let mut pending: Vec<_> = (0..ports.len() + children.len()).collect();
        while !pending.is_empty() {
            reporter.spend(pending.len(), reactor.name.span)?;
            let mut waiting = vec![];
            for &item in &pending {
                let child = item.checked_sub(ports.len());
                let (name, width) = self.declaration(id, item);
                let settled = match (width, child) {
                    (None, _) => Ok(1),
                    (Some(width), Some(child)) if width.terms.is_empty() => {
                        widths::infer(self, id, child)
                    }
                    (Some(width), _) => widths::sum(self, id, name, width),
                };
                self.fix_used_parameters(|| {
                    format!("it sets the width of `{name}` in `{}`", reactor.name)
                });
                reporter.spend(std::mem::take(&mut self.findings.work), name.span)?;
                let count = match settled {
                    Ok(count) => count,
                    Err(Unsettled::Wrong(error)) => return reporter.fail(error),
                    Err(Unsettled::Waiting) => {
                        waiting.push(item);
                        continue;
                    }
                };
                let span = width.map_or(name.span, |width| width.span);
                reporter.limit(WIDTH, count, span)?;
                if let Some(child) = child {
                    reporter.limit(REACTORS, self.instances.len() + count, span)?;
                    self.instantiate_bank(id, child, count, reporter)?;
                } else {
                    self.ports += count;
                    reporter.limit(PORTS, self.ports, span)?;
                    self.instances[id.index()].port_widths[item] = Some(count);
                }
            }
            if waiting.len() == pending.len() {
                return reporter.fail(widths::unknown(self.declaration(id, waiting[0])));
            }
            pending = waiting;
        }
        self.contents += sizes::contents(reactor);
        reporter.limit(CONTENTS, self.contents, reactor.name.span)?;
        sizes::spend_on_references(self, id, reporter)?;
        Some(id)
    }

    /// The name and width of a port or, counting on after the ports, of a child.
    fn declaration(&self, id: ReactorId, item: usize) -> (&'a Text, Option<&'a Width>) {
        let reactor = &self.class(id).reactor;
        match item.checked_sub(reactor.ports.len()).map(|child| &reactor.children[child]) {
            Some(child) => (&child.name, child.width.as_ref()),
            None => (&reactor.ports[item].name, reactor.ports[item].width.as_ref()),
        }
    }

    fn instantiate_bank(
        &mut self,
        id: ReactorId,
        child: usize,
        width: usize,
        reporter: &mut Reporter,
    ) -> Option<()> {
        let class = self.class(id);
        let parameters = self.classes[class.children[child]].reactor.parameters.len();
        reporter.spend(parameters, class.reactor.children[child].name.span)?;
        let members =
            (0..width).map(|index| self.instantiate(self.place_of(id, child, index), reporter));
        let members = members.collect::<Option<_>>()?;
        self.instances[id.index()].banks[child] = Some(members);
        Some(())
    }

    pub(crate) fn evaluator(&mut self) -> Evaluator<'a, '_> {
        let Self { model, classes, instances, findings, .. } = self;
        Evaluator { model, classes, instances, findings }
    }

    /// Keeps the command line from setting the parameters that the last evaluation used.
    pub(crate) fn fix_used_parameters(&mut self, reason: impl Fn() -> String) {
        for parameter in self.findings.used.drain(..) {
            self.fixed_because.entry(parameter).or_insert_with(&reason);
        }
    }

    /// How many channels a reference stands for, if that is settled.
    pub(crate) fn channels(
        &self,
        id: ReactorId,
        child: Option<usize>,
        port: usize,
    ) -> Option<usize> {
        let width = |&id: &ReactorId| self.instance(id).port_widths[port];
        match child {
            Some(child) => self.instance(id).banks[child].as_ref()?.iter().map(width).sum(),
            None => width(&id),
        }
    }

    /// Of one member of a child of `id`.
    pub(crate) fn place_of(&self, id: ReactorId, child: usize, bank_index: usize) -> Place {
        let parent = Parent { reactor: id, child: child as u32, bank_index: bank_index as u32 };
        Place { class: self.class(id).children[child], parent: Some(parent) }
    }
}
