//! The part of a program that goes into one module. This is all that a target sees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use lfc_program::{Encoding, Enum, Portable, Settings, Struct};

use crate::{
    Constant, Expression, File, FileId, Item, LanguageRef, Port, Property, Reactor, Span, Text,
    Type,
};

lfc_program::index_types! {
    /// A position in [`View::classes`].
    ClassId => Class;
}

/// The classes and files that one executable is generated from.
#[derive(Debug)]
pub struct View {
    /// Its position among the program's views.
    pub index: u32,
    /// Of its folders in `lib/` and `src-gen/`, such as `federate__a`.
    pub file_name: String,
    /// Whether the program is a federation.
    pub federated: bool,
    /// Includes the language of every class.
    pub language: LanguageRef,
    /// The main reactor's first.
    pub classes: Vec<Class>,
    /// The files that define the classes and their ancestors, the main file among them, with only
    /// the preambles of this view's languages. Their `imports` may name files that are not here.
    pub files: BTreeMap<FileId, File>,
    /// Of the reactors that these files define in its language, but that it does not hold. In some
    /// languages, one reactor's code can use what another's preamble declares.
    pub other_preambles: Vec<Text>,
    /// Those of all its files, each after the ones that it uses.
    pub structs: Vec<Arc<Struct>>,
    /// Those of all its files.
    pub enums: Vec<Arc<Enum>>,
    /// Those of all its files. Reactions see them by name.
    pub constants: Vec<Constant>,
    /// Whether its code may run again in a recovery, or before a checkpoint is restored.
    pub can_recover: bool,
    /// The program's, with those that its languages imply.
    pub settings: Settings,
    /// As in [`Model::package_root`](crate::Model::package_root).
    pub package_root: PathBuf,
    /// The highest [`DEVICE_PARAMETER`] of its reactors that is known before the program runs.
    pub highest_device: u8,
}

/// The parameter that gets a reactor's position in its bank.
pub const BANK_INDEX: &str = "bank_index";
/// The parameter by which a reactor chooses its federate's GPU.
pub const DEVICE_PARAMETER: &str = "cuda_device";

/// A reactor class with its type arguments. Two classes may have one name.
#[derive(Clone, Debug)]
pub struct Class {
    /// Of a reactor that only passes parameters down to this module's own reactors, all that is
    /// left are the preambles, parameters and children. A structural reactor is written in the
    /// view's language. Where a type is a type parameter, alone or with `*` or `[]` after it, the
    /// argument has been put in its place; code and other types still use the parameter's name.
    pub reactor: Reactor,
    /// One for each type parameter, and free of type parameters where they could be replaced.
    pub type_arguments: Vec<TypeArgument>,
    /// For each of the reactor's parameters, the position by which the runtime knows it.
    pub parameter_positions: Vec<usize>,
    /// One for each of the reactor's children.
    pub children: Vec<ChildClass>,
    /// What has slots: every port in order, then every action, then the ports of children that
    /// reactions name, in order of child and port.
    pub members: Vec<Member>,
    /// Times that depend on target code, which an instance evaluates when it is created.
    pub computed_times: Vec<Expression>,
    /// `None` unless its federate saves its state, and it has such state or a hook.
    pub saving: Option<Saving>,
}

/// What a class does when its federate saves its state, or restores it.
#[derive(Clone, Debug)]
pub struct Saving {
    /// The positions of the state variables that [`Language::saves`](crate::Language::saves).
    pub states: Vec<usize>,
    /// The position of the `@save` method, which runs just before they are read.
    pub save: Option<usize>,
    /// The position of the `@restore` method, which runs just after they are written.
    pub restore: Option<usize>,
}

impl Saving {
    /// Whether the reactor answers for the state that cannot be saved.
    pub fn has_hook(&self) -> bool {
        self.save.is_some() || self.restore.is_some()
    }
}

/// What a type parameter stands for.
#[derive(Clone, Debug)]
pub struct TypeArgument {
    /// The type that the instantiation gave.
    pub ty: Type,
    /// The class in whose scope it was written.
    pub written_in: ClassId,
}

/// Where a child's class is.
#[derive(Clone, Debug)]
pub enum ChildClass {
    /// In this view.
    Local(ClassId),
    /// A reactor that runs in another module, perhaps in another language. The parent's
    /// `Child` keeps no arguments for it.
    Foreign {
        /// Of its class.
        name: Text,
        /// Of its class, which the parent's connections refer to.
        ports: Vec<Port>,
    },
}

/// Something of a class that holds values while the program runs.
#[derive(Clone, Debug)]
pub struct Member {
    /// A port, an action or a child's port.
    pub item: Item,
    /// Of its values.
    pub ty: Option<Type>,
    /// Whether it is a `@device` port.
    pub device: bool,
    /// The encodings that connections ask of it.
    pub encodes: BTreeSet<Encoding>,
    /// The encodings in which connections bring it values.
    pub decodes: BTreeSet<Encoding>,
    /// Those that only recordings and checkpoints ask of it, in both directions.
    pub stores: BTreeSet<Encoding>,
    /// Whether a recovery compares the bytes of its messages in [`Encoding::Native`] with those of
    /// an earlier life. They must then depend on nothing but the value.
    pub is_compared: bool,
    /// The types that it takes from the other ends of its connections, if it has none of its own.
    pub adopts: Vec<Portable>,
    /// The links that start or end here.
    pub links: Vec<LinkEnd>,
}

/// A link is a connection with a type that is not portable, whose ends only a target can compare.
#[derive(Clone, Copy, Debug)]
pub struct LinkEnd {
    /// The same at both ends, and at no other in any view.
    pub link: usize,
    /// Whether values leave by this end.
    pub sends: bool,
    /// `None` if the ends share their values.
    pub encoding: Option<Encoding>,
    /// Of the connection.
    pub span: Span,
}

impl Class {
    /// The position of `item` among the members.
    pub fn member(&self, item: Item) -> Option<usize> {
        match item {
            Item::Port(port) => Some(port),
            Item::Action(action) => Some(self.reactor.ports.len() + action),
            Item::ChildPort { child, port } => {
                let key = |member: &Member| match member.item {
                    Item::ChildPort { child, port } => Some((child, port)),
                    _ => None,
                };
                self.members.binary_search_by_key(&Some((child, port)), key).ok()
            }
            _ => None,
        }
    }
}

impl View {
    /// These files and all that they import, each once, and after those that it imports.
    pub fn imports_first(&self, roots: impl IntoIterator<Item = FileId>) -> Vec<FileId> {
        fn visit(view: &View, id: FileId, seen: &mut BTreeSet<FileId>, order: &mut Vec<FileId>) {
            if let Some(file) = view.files.get(&id).filter(|_| seen.insert(id)) {
                file.imports.iter().for_each(|&import| visit(view, import, seen, order));
                order.push(id);
            }
        }
        let (mut seen, mut order) = (BTreeSet::new(), vec![]);
        roots.into_iter().for_each(|id| visit(self, id, &mut seen, &mut order));
        order
    }

    /// The ports of a child's class, wherever that runs.
    pub fn child_ports<'a>(&'a self, class: &'a Class, child: usize) -> &'a [Port] {
        match &class.children[child] {
            ChildClass::Local(id) => &self.classes[*id].reactor.ports,
            ChildClass::Foreign { ports, .. } => ports,
        }
    }

    /// Each with the positions of its class and its member.
    pub fn link_ends(&self) -> impl Iterator<Item = ((usize, usize), &LinkEnd)> {
        self.classes.iter().enumerate().flat_map(|(class, Class { members, .. })| {
            let ends = members.iter().map(|member| &member.links).enumerate();
            ends.flat_map(move |(member, ends)| ends.iter().map(move |end| ((class, member), end)))
        })
    }

    /// Each setting of a property in this view's files, the main file's first.
    pub fn property<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Property> {
        let all = self.files.values().flat_map(|file| &file.properties);
        all.filter(move |property| property.name.text == name)
    }
}
