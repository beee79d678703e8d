//! Unrolls banks into a tree of instances, and settles every width.

use lfc_model::{Diagnostic, PortRef, Text, Width, WidthTerm};
use lfc_program::{Parent, ReactorId};

use crate::classes::{Specialized, SpecializedId};
use crate::limits::{PORTS, REACTORS, WIDTH};
use crate::reporter::Reporter;
use crate::values::{self, Instantiation, Known, Value};

pub const MAIN: ReactorId = ReactorId(0);

pub struct Tree<'a> {
    pub classes: &'a Vec<Specialized>,
    /// In the order of the program's reactors.
    instances: Vec<Instance>,
    /// For each parameter of the main reactor, why the command line cannot set it.
    pub fixed_because: Vec<Option<String>>,
    ports: usize,
}

pub struct Instance {
    pub class: SpecializedId,
    pub parent: Option<Parent>,
    pub parameters: Vec<Value>,
    /// `None` only while the instance is being unrolled.
    port_widths: Vec<Option<usize>>,
    banks: Vec<Option<Vec<ReactorId>>>,
}

impl Instance {
    pub fn port_width(&self, port: usize) -> usize {
        self.port_widths[port].unwrap_or_default()
    }

    /// The reactors that a child stands for: one, unless it is a bank.
    pub fn bank(&self, child: usize) -> &[ReactorId] {
        self.banks[child].as_deref().unwrap_or_default()
    }

    pub fn children(&self) -> impl Iterator<Item = ReactorId> {
        self.banks.iter().flatten().flatten().copied()
    }
}

pub fn unroll<'a>(classes: &'a Vec<Specialized>, reporter: &mut Reporter) -> Option<Tree<'a>> {
    let parameters = values::parameters(&classes[0].reactor, None);
    let fixed_because = vec![None; parameters.len()];
    let mut tree = Tree { classes, instances: vec![], fixed_because, ports: 0 };
    tree.instantiate(SpecializedId(0), None, parameters, reporter)?;
    Some(tree)
}

/// Why a width has no value.
enum Unsettled {
    /// It depends on a width that is not settled yet.
    Waiting,
    Wrong(Diagnostic),
}

impl<'a> Tree<'a> {
    pub fn ids(&self) -> impl Iterator<Item = ReactorId> + use<> {
        (0..self.instances.len()).map(ReactorId::new)
    }

    pub fn instance(&self, id: ReactorId) -> &Instance {
        &self.instances[id.index()]
    }

    pub fn class(&self, id: ReactorId) -> &'a Specialized {
        &self.classes[self.instance(id).class]
    }

    /// The statement that creates a reactor, and the reactor that it is written in.
    pub fn instantiation(&self, id: ReactorId) -> Option<(ReactorId, &'a lfc_model::Child)> {
        let Parent { reactor, child, .. } = self.instance(id).parent?;
        Some((reactor, &self.class(reactor).reactor.children[child as usize]))
    }

    fn instantiate(
        &mut self,
        class: SpecializedId,
        parent: Option<Parent>,
        parameters: Vec<Value>,
        reporter: &mut Reporter,
    ) -> Option<ReactorId> {
        let reactor = &self.classes[class].reactor;
        let (ports, children) = (&reactor.ports, &reactor.children);
        let id = ReactorId::new(self.instances.len());
        let (port_widths, banks) = (vec![None; ports.len()], vec![None; children.len()]);
        self.instances.push(Instance { class, parent, parameters, port_widths, banks });

        // Widths may refer to each other in any order, so each round settles those that it can.
        let mut pending: Vec<_> = (0..ports.len() + children.len()).collect();
        while !pending.is_empty() {
            reporter.spend(pending.len() + reactor.parameters.len(), reactor.name.span)?;
            let mut waiting = vec![];
            for &item in &pending {
                let child = item.checked_sub(ports.len());
                let (name, width) = self.declaration(id, item);
                let settled = match (width, child) {
                    (None, _) => Ok(1),
                    (Some(width), Some(child)) if width.terms.is_empty() => self.infer(id, child),
                    (Some(width), _) => self.sum(id, name, width),
                };
                let count = match settled {
                    Ok(count) => count,
                    Err(Unsettled::Wrong(error)) => return reporter.fail(error),
                    Err(Unsettled::Waiting) => {
                        waiting.push(item);
                        continue;
                    }
                };
                let span = width.map_or(name.span, |width| width.span);
                WIDTH.check(count, span, reporter)?;
                if let Some(child) = child {
                    REACTORS.check(self.instances.len() + count, span, reporter)?;
                    self.instantiate_bank(id, child, count, reporter)?;
                } else {
                    self.ports += count;
                    PORTS.check(self.ports, span, reporter)?;
                    self.instances[id.index()].port_widths[item] = Some(count);
                }
            }
            if waiting.len() == pending.len() {
                return reporter.fail(unknown_width(self.declaration(id, waiting[0])));
            }
            pending = waiting;
        }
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
        let class = self.class(id).children[child];
        let members = (0..width).map(|bank_index| {
            let parent = Parent { reactor: id, child: child as u32, bank_index: bank_index as u32 };
            let parameters = self.child_parameters(id, child, bank_index);
            self.instantiate(class, Some(parent), parameters, reporter)
        });
        let members = members.collect::<Option<_>>()?;
        self.instances[id.index()].banks[child] = Some(members);
        Some(())
    }

    fn child_parameters(&self, id: ReactorId, child: usize, bank_index: usize) -> Vec<Value> {
        let (class, scope) = (self.class(id), &self.instance(id).parameters);
        let instantiation =
            Instantiation { child: &class.reactor.children[child], scope, bank_index };
        values::parameters(&self.classes[class.children[child]].reactor, Some(instantiation))
    }

    fn sum(&mut self, id: ReactorId, name: &Text, width: &Width) -> Result<usize, Unsettled> {
        if width.terms.is_empty() {
            return Err(Unsettled::Waiting);
        }
        let mut sum = 0usize;
        for term in &width.terms {
            sum = sum.saturating_add(match term {
                WidthTerm::Literal(count) => *count as usize,
                WidthTerm::WidthOf(port) => self.channels(id, port).ok_or(Unsettled::Waiting)?,
                WidthTerm::Parameter(parameter) => {
                    let value = self.instance(id).parameters[*parameter];
                    if let Some(index) = value.main_parameter {
                        let class = &self.class(id).reactor.name;
                        self.fixed_because[index as usize].get_or_insert_with(|| {
                            format!("it sets the width of `{name}` in `{class}`")
                        });
                    }
                    count(value).ok_or_else(|| Unsettled::Wrong(bad_width(name, width, value)))?
                }
            });
        }
        Ok(sum)
    }

    /// How many channels a reference stands for, if that is settled.
    fn channels(&self, id: ReactorId, reference: &PortRef) -> Option<usize> {
        let width = |&id: &ReactorId| self.instance(id).port_widths[reference.port];
        match reference.child {
            Some(child) => self.instance(id).banks[child].as_ref()?.iter().map(width).sum(),
            None => width(&id),
        }
    }

    /// The width of a `new[]` bank that balances one of the connections to it.
    fn infer(&self, id: ReactorId, child: usize) -> Result<usize, Unsettled> {
        let class = self.class(id);
        let ports = &self.classes[class.children[child]].reactor.ports;
        let parameters = self.child_parameters(id, child, 0);
        let member_width = |port: usize| {
            let Some(width) = &ports[port].width else { return Some(1) };
            width.terms.iter().try_fold(0usize, |sum, term| match term {
                WidthTerm::Literal(count) => sum.checked_add(*count as usize),
                WidthTerm::Parameter(index) => sum.checked_add(count(parameters[*index])?),
                WidthTerm::WidthOf(_) => None,
            })
        };
        // The channels of one side: those of each member of the bank, and all the others.
        let measure = |side: &[PortRef]| {
            side.iter().try_fold((0usize, 0), |(each, others), reference| {
                Some(match reference.child == Some(child) {
                    true => (each.checked_add(member_width(reference.port)?)?, others),
                    false => (each, others + self.channels(id, reference)?),
                })
            })
        };
        let balance = |connection: &lfc_model::Connection| {
            let (each, rest) = match (measure(&connection.from)?, measure(&connection.to)?) {
                ((0, given), (each, taken)) => (each, given.checked_sub(taken)?),
                ((each, given), (0, taken)) => (each, taken.checked_sub(given)?),
                _ => return None,
            };
            (rest.checked_rem(each)? == 0).then(|| rest / each)
        };
        let connections = class.reactor.connections.iter();
        connections.filter(|it| !it.broadcast).find_map(balance).ok_or(Unsettled::Waiting)
    }
}

fn count(value: Value) -> Option<usize> {
    match value.known {
        Known::Integer(count) => count.try_into().ok(),
        _ => None,
    }
}

fn bad_width(name: &Text, width: &Width, value: Value) -> Diagnostic {
    let problem = match value.known {
        Known::Integer(_) => "is negative",
        _ => "is not a number that the compiler can read",
    };
    let error = Diagnostic::error(format!("the width of `{name}` {problem}"));
    values::explain(error, width.span, value).help("give the parameter a whole number, such as `4`")
}

fn unknown_width((name, width): (&Text, Option<&Width>)) -> Diagnostic {
    let reason = match width {
        Some(width) if !width.terms.is_empty() => "it depends on a width that is not known",
        _ => "no connection decides it",
    };
    Diagnostic::error(format!("cannot tell the width of `{name}`"))
        .label(width.map_or(name.span, |width| width.span), reason)
        .help("write the width as a number or a parameter")
}
