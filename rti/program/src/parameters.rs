//! The parameters of every reactor, and where their values come from.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::{Formula, Operand, Parent, Portable, Program, ReactorId, Uncomputed};

/// Those of a whole program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Parameters {
    /// Reactors that are alike share one.
    pub classes: Vec<ParameterClass>,
    /// For each reactor, a position among those, and where it was instantiated.
    pub reactors: Vec<(u32, Option<Parent>)>,
}

/// What [`Parameters`] has of the reactors of one class.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ParameterClass {
    /// Those that it declares, and then the hidden ones.
    pub parameters: Vec<Parameter>,
    /// For each instantiation in it, the arguments by the positions of their parameters.
    pub arguments: Vec<BTreeMap<u32, Formula>>,
}

/// Of a class.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// As in the source. For a hidden one, what it stands for.
    pub name: String,
    /// `None` for a type that only the target can parse.
    pub ty: Option<Portable>,
    /// `@unit`
    pub unit: Option<String>,
    /// `@file`: it names a file that a package must carry.
    pub is_file: bool,
    /// Its value where it is given no argument.
    pub default: Formula,
    /// The same as written, for `--help`.
    pub written: String,
    /// Why the command line cannot set it, such as "it sets the width of `a.out`".
    pub fixed_because: Option<String>,
    /// False where only the running program can tell whether text can give its value.
    pub is_listed: bool,
    /// The compiler has made it, to carry a value that the runtime computes.
    pub is_hidden: bool,
}

impl Parameter {
    /// One that is declared, and that can be set.
    pub fn new(name: &str, ty: Option<Portable>) -> Self {
        Self {
            name: name.into(),
            ty,
            unit: None,
            is_file: false,
            default: Formula::Code,
            written: String::new(),
            fixed_because: None,
            is_listed: true,
            is_hidden: false,
        }
    }
}

/// One parameter of one reactor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ParameterId {
    /// The one that has it.
    pub reactor: ReactorId,
    /// Its position in the class.
    pub index: u32,
}

/// Where a parameter's value is written.
struct Origin<'a> {
    formula: &'a Formula,
    /// The one whose parameters it names.
    scope: ReactorId,
    bank_index: u32,
}

impl Parameters {
    /// Of a program in which only the main reactor has any.
    pub fn of_main(parameters: Vec<Parameter>) -> Self {
        let class = ParameterClass { parameters, arguments: vec![] };
        Self { classes: vec![class], reactors: vec![(0, None)] }
    }

    /// Those of a reactor's class.
    pub fn of(&self, reactor: ReactorId) -> &[Parameter] {
        let class = self.reactors.get(reactor.index());
        class.map_or(&[], |&(class, _)| &self.classes[class as usize].parameters)
    }

    /// Its declaration.
    pub fn get(&self, id: ParameterId) -> &Parameter {
        &self.of(id.reactor)[id.index as usize]
    }

    /// Those of a reactor, each with its id.
    pub fn ids(&self, reactor: ReactorId) -> impl Iterator<Item = (ParameterId, &Parameter)> {
        (0..).map(move |index| ParameterId { reactor, index }).zip(self.of(reactor))
    }

    fn origin(&self, id: ParameterId) -> Origin<'_> {
        let parent = self.reactors[id.reactor.index()].1;
        let bank_index = parent.map_or(0, |it| it.bank_index);
        let argument = parent.and_then(|Parent { reactor, child, .. }| {
            let class = &self.classes[self.reactors[reactor.index()].0 as usize];
            Some((class.arguments[child as usize].get(&id.index)?, reactor))
        });
        let (formula, scope) = argument.unwrap_or((&self.get(id).default, id.reactor));
        Origin { formula, scope, bank_index }
    }

    /// Those whose values generated code leaves to the runtime.
    pub fn computed(&self) -> impl Iterator<Item = ParameterId> {
        let all = (0..self.reactors.len()).flat_map(|reactor| self.ids(ReactorId::new(reactor)));
        let is_computed = |&(id, parameter): &(ParameterId, &Parameter)| {
            parameter.is_hidden || matches!(self.origin(id).formula, Formula::Operation(..))
        };
        all.filter(is_computed).map(|(id, _)| id)
    }

    /// It and those that its value comes from, as far as no target code is between them.
    pub fn with_origins(&self, id: ParameterId) -> BTreeSet<ParameterId> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![id]);
        while let Some(id) = pending.pop() {
            let Origin { formula, scope: reactor, .. } = self.origin(id);
            if found.insert(id) {
                formula.for_each_leaf(&mut |leaf| {
                    if let &Formula::Parameter(index) = leaf {
                        pending.push(ParameterId { reactor, index });
                    }
                });
            }
        }
        found
    }
}

/// The values of parameters, as far as they have been set or asked for.
#[derive(Default)]
pub struct Evaluation(HashMap<ParameterId, Operand>);

impl Evaluation {
    /// Gives a parameter a value in place of the one that is written.
    pub fn set(&mut self, id: ParameterId, value: Operand) {
        self.0.insert(id, value);
    }

    /// What the reactor's code sees in that parameter.
    pub fn value(&mut self, all: &Parameters, id: ParameterId) -> Result<Operand, Uncomputed> {
        if let Some(known) = self.0.get(&id) {
            return Ok(known.clone());
        }
        let Origin { formula, scope: reactor, bank_index } = all.origin(id);
        let mut of = |index| self.value(all, ParameterId { reactor, index });
        let value = formula.evaluate(bank_index, &mut of)?;
        // Or else each level of reactors could double the work.
        if matches!(formula, Formula::Operation(..) | Formula::List(_)) {
            self.set(id, value.clone());
        }
        Ok(value)
    }
}

impl Program {
    /// `a.b[2].gain`, as `--set` takes it.
    pub fn parameter_path(&self, id: ParameterId) -> String {
        let name = &self.parameters.get(id).name;
        if id.reactor.index() == 0 { name.clone() } else { self.path(id.reactor, Some(name)) }
    }
}
