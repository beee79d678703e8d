//! The ports and the parameters of the reactor, as every product shows them.

use lfc_program::{Boundary, Parameter, PortId, Portable, Program};

pub(super) struct Interface<'a> {
    pub program: &'a Program,
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<Port<'a>>,
}

/// As it is declared.
pub(super) struct Port<'a> {
    pub name: &'a str,
    pub ty: &'a Portable,
    pub unit: Option<&'a str>,
    /// The position of its first channel among the inputs or the outputs.
    pub first: usize,
    /// Set for a multiport.
    pub width: Option<usize>,
    /// With `@hold`, the parameter that has its first value.
    pub hold: Option<u32>,
}

impl<'a> Interface<'a> {
    pub(super) fn of(program: &'a Program) -> Self {
        let Boundary { inputs, outputs } = Boundary::of(program);
        let inputs = Vec::from_iter(inputs.into_iter().map(|(port, _)| port));
        Self { program, inputs: group(program, &inputs), outputs: group(program, &outputs) }
    }

    pub(super) fn name(&self) -> &'a str {
        &self.program.name
    }

    /// Those that can be set, each with its position.
    pub(super) fn parameters(&self) -> impl Iterator<Item = (u32, &'a Parameter)> {
        let all = (0..).zip(self.program.parameters.of(Boundary::REACTOR));
        all.filter(|(_, it)| !it.is_hidden && it.fixed_because.is_none())
    }

    /// The types of its ports and all that those consist of, each once and after its parts.
    pub(super) fn types(&self) -> Vec<&'a Portable> {
        fn add<'t>(ty: &'t Portable, all: &mut Vec<&'t Portable>) {
            if all.contains(&ty) {
                return;
            }
            match ty {
                Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
                    add(item, all)
                }
                Portable::Struct(it) => it.fields.iter().for_each(|field| add(&field.ty, all)),
                _ => {}
            }
            all.push(ty);
        }
        let mut all = vec![];
        self.inputs.iter().chain(&self.outputs).for_each(|port| add(port.ty, &mut all));
        all
    }
}

impl Port<'_> {
    /// For a comment: `power: f64 (kW)`.
    pub(super) fn describe(&self) -> String {
        let width = self.width.map(|it| format!(", with {it} channels")).unwrap_or_default();
        // A unit may have what ends a comment in C.
        let unit =
            self.unit.map(|it| format!(", in {}", it.replace("*/", "* /").replace("/*", "/ *")));
        format!("`{}: {}`{}{width}", self.name, self.ty, unit.unwrap_or_default())
    }
}

fn group<'a>(program: &'a Program, channels: &[PortId]) -> Vec<Port<'a>> {
    let mut first = 0;
    let port = |channels: &[PortId]| {
        let (id, start) = (channels[0], first);
        let (name, index) = program.ports[id].name.split_once('[').unzip();
        first += channels.len();
        Port {
            name: name.unwrap_or(&program.ports[id].name),
            ty: program.stored(id).ty.as_ref().expect("the compiler has checked it"),
            unit: program.unit(id),
            first: start,
            width: index.map(|_| channels.len()),
            hold: program.ports[id].hold,
        }
    };
    channels
        .chunk_by(|&a, &b| program.ports[a].member == program.ports[b].member)
        .map(port)
        .collect()
}

/// A name of the user's, in a language that has these words.
pub(super) fn identifier(name: &str, reserved: &[&str]) -> String {
    if reserved.contains(&name) { format!("{name}_") } else { name.into() }
}
