//! Which module each class goes in, and what it is called there.
//!
//! A definition has one module and one state struct, which is generic if the reactor is. Each of
//! its classes adds a struct that binds it to the runtime.

use std::collections::{HashMap, HashSet};

use lfc_model::{ChildClass, Class, ClassId, Port, Sources, View};

use crate::items::{self, Kind};
use crate::language::defines_type;
use crate::names::{Unique, identifier, snake_case};
use crate::variables::pattern_names;
use crate::{declarations, types};

/// Names that a reactor's struct would hide from its own code.
#[rustfmt::skip]
const PRELUDE_TYPES: &[&str] = &[
    "AsyncCtx", "Box", "Clone", "Default", "DeviceArray", "Duration", "EventTag", "Fn", "Instant", "Option",
    "ReactionCtx", "Result", "String", "Vec", "reactor_rt", "std", "unit",
    "bool", "char", "str", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize",
];

pub(crate) struct Modules<'a> {
    pub view: &'a View,
    pub sources: &'a Sources,
    names: Vec<Names>,
}

pub(crate) struct Names {
    pub module: String,
    pub state: String,
    pub glue: String,
    /// See [`pattern_names`].
    pub patterns: HashSet<String>,
}

/// A class, with all that writing it needs.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub id: ClassId,
    pub class: &'a Class,
    pub names: &'a Names,
    pub modules: &'a Modules<'a>,
}

impl<'a> Modules<'a> {
    pub(crate) fn new(view: &'a View, sources: &'a Sources) -> Self {
        let mut modules = Unique::default();
        let mut definitions = HashMap::new();
        // The main reactor is last, since it may be named after a file and so like another reactor.
        let name_class = |class: &Class| {
            let name = &class.reactor.name;
            let (module, glues) = definitions.entry(name.span).or_insert_with(|| {
                (modules.take(&identifier(&snake_case(&name.text))), Unique::default())
            });
            Names {
                module: module.clone(),
                state: state_name(view, class),
                glue: glues.take("__Glue"),
                patterns: pattern_names(view, class),
            }
        };
        let mut names: Vec<_> =
            view.classes[1..].iter().chain(&view.classes[..1]).map(name_class).collect();
        names.rotate_right(1);
        Self { view, sources, names }
    }

    pub(crate) fn of(&self, id: ClassId) -> &Names {
        &self.names[id.index()]
    }

    /// The classes of each module.
    pub(crate) fn by_definition(&self) -> Vec<Vec<Unit<'_>>> {
        let mut units: Vec<_> =
            (0..self.names.len()).map(|id| self.unit(ClassId::new(id))).collect();
        units.sort_by_key(|unit| &unit.names.module);
        units.chunk_by(|a, b| a.names.module == b.names.module).map(<[_]>::to_vec).collect()
    }

    fn unit(&self, id: ClassId) -> Unit<'_> {
        Unit { id, class: &self.view.classes[id], names: self.of(id), modules: self }
    }
}

/// Whether a preamble that the class can see defines a type of this name.
pub(crate) fn user_defines(view: &View, class: &Class, name: &str) -> bool {
    items::visible_preambles(view, class).any(|preamble| defines_type(preamble, name))
}

fn state_name(view: &View, class: &Class) -> String {
    let name = class.reactor.name.text.as_str();
    let items = items::visible_preambles(view, class).flat_map(items::of);
    let taken: HashSet<_> = (items.filter(|(kind, _)| *kind != Kind::Constant).map(|(_, it)| it))
        .chain(PRELUDE_TYPES.iter().copied())
        .chain(declarations::type_names(view))
        .chain((name == "Tensor" && types::view_has(view, &types::is_tensor)).then_some(name))
        .chain(class.reactor.type_parameters.iter().map(|it| it.name.text.as_str()))
        .collect();
    let mut name = name.to_string();
    while taken.contains(name.as_str()) {
        name += "State";
    }
    identifier(&name)
}

impl<'a> Unit<'a> {
    /// `None` for a child that runs in another executable.
    pub(crate) fn child(self, child: usize) -> Option<Self> {
        match self.class.children[child] {
            ChildClass::Local(id) => Some(self.modules.unit(id)),
            ChildClass::Foreign { .. } => None,
        }
    }

    /// One of its own ports, or a child's.
    pub(crate) fn port(self, child: Option<usize>, port: usize) -> &'a Port {
        match child {
            Some(child) => &self.modules.view.child_ports(self.class, child)[port],
            None => &self.class.reactor.ports[port],
        }
    }

    /// Whether that is a multiport, or belongs to a bank.
    pub(crate) fn has_channels(self, child: Option<usize>, port: usize) -> bool {
        self.port(child, port).width.is_some()
            || child.is_some_and(|child| self.class.reactor.children[child].width.is_some())
    }
}
