//! Resolves what a file declares for every language: structs, enums and constants.

mod declarations;
mod reach;
mod types;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use lfc_model::{Constant, Diagnostic, FileId};
use lfc_program::Portable;

use crate::frontend::limits::{CONSTANT_DEPTH, COPIED_VALUES, TYPE_DEPTH};
use crate::frontend::report::{Report, repeated};
use crate::frontend::scopes::{Scopes, Symbol, noun};
use crate::frontend::syntax::Node;
pub(crate) use types::{built_in_names, is_plain_array, with_suffixes};

#[derive(Clone)]
pub(crate) enum Global {
    /// A struct or an enum.
    Type(Portable),
    Constant(Rc<Constant>),
}

pub(crate) struct Globals<'a> {
    scopes: &'a Scopes<'a>,
    pub report: &'a Report,
    /// By position in [`Scopes::globals`]. `None` for one that has an error.
    resolved: RefCell<HashMap<usize, Option<Global>>>,
    /// Those being resolved, the outermost first.
    open: RefCell<Vec<usize>>,
    /// What [`COPIED_VALUES`] counts.
    copied_values: Cell<usize>,
}

impl<'a> Globals<'a> {
    pub(crate) fn new(scopes: &'a Scopes<'a>, report: &'a Report) -> Self {
        let (resolved, open, copied_values) = Default::default();
        let globals = Self { scopes, report, resolved, open, copied_values };
        let mut by_name = HashMap::new();
        for (index, &(file, node)) in scopes.globals.iter().enumerate() {
            let Some(resolved) = globals.resolve(index, node) else { continue };
            let name = node.name();
            let first = by_name.entry(name.text()).or_insert((resolved.clone(), file, node));
            if first.1 != file && !first.0.equals(&resolved) {
                let what = match first.2.kind() == node.kind() {
                    true => format!("two different {}s", node.kind()),
                    false => format!("{} and {}", noun(first.2), noun(node)),
                };
                let message = format!("{what} are called `{}`", name.text());
                let error = repeated(message, first.2.name().span(), name.span());
                report.add(error.help("rename one, or declare it once and import it"));
            }
        }
        globals.check_reserved_words();
        globals
    }

    /// The declaration that `name` stands for in a file, and what it declares. The inner `None`
    /// means that an error about it has been reported.
    pub(crate) fn lookup(&self, file: FileId, name: Node) -> Option<Option<Global>> {
        match self.scopes.file(file).lookup(name.text())? {
            Symbol::Global(index) => Some(self.resolve(index, name)),
            Symbol::Broken => Some(None),
            Symbol::Reactor(_) => None,
        }
    }

    /// As [`Self::lookup`], if it is a constant.
    pub(crate) fn constant(&self, file: FileId, name: Node) -> Option<Option<Rc<Constant>>> {
        if self.scopes.global(file, name.text()).is_some_and(|it| it.kind() != "constant") {
            return None;
        }
        Some(self.lookup(file, name)?.and_then(|global| match global {
            Global::Constant(constant) => Some(constant),
            Global::Type(_) => None,
        }))
    }

    /// The constant of this name, for use once all are resolved.
    pub(crate) fn constant_named(&self, file: FileId, name: &str) -> Option<Rc<Constant>> {
        let Symbol::Global(index) = self.scopes.file(file).lookup(name)? else { return None };
        let Global::Constant(constant) = self.get(index)? else { return None };
        Some(constant)
    }

    /// The names in a file of the declarations of these kinds.
    pub(crate) fn names(&self, file: FileId, kinds: &[&str]) -> Vec<&'a str> {
        let is_wanted = |index: usize| kinds.contains(&self.scopes.globals[index].1.kind());
        self.scopes.file(file).globals().filter(|it| is_wanted(it.1)).map(|it| it.0).collect()
    }

    /// Counts the values that take the place of a constant's name.
    pub(crate) fn spend(&self, count: usize, name: Node) -> Option<()> {
        let before = self.copied_values.replace(self.copied_values.get().saturating_add(count));
        (before <= COPIED_VALUES.most).then_some(())?;
        self.report.limit(COPIED_VALUES, self.copied_values.get(), name.span())
    }

    fn get(&self, index: usize) -> Option<Global> {
        self.resolved.borrow().get(&index)?.clone()
    }

    fn resolve(&self, index: usize, used_at: Node) -> Option<Global> {
        if let Some(known) = self.resolved.borrow().get(&index) {
            return known.clone();
        }
        let (file, node) = self.scopes.globals[index];
        let (name, is_constant) = (node.name().text(), node.kind() == "constant");
        if self.open.borrow().contains(&index) {
            let error = Diagnostic::error(match is_constant {
                true => format!("the constant `{name}` depends on itself"),
                false => format!("the struct `{name}` contains itself"),
            });
            return self.report.fail(error.at(used_at.span()));
        }
        let limit = if is_constant { CONSTANT_DEPTH } else { TYPE_DEPTH };
        self.report.limit(limit, self.open.borrow().len() + 1, used_at.span())?;
        self.open.borrow_mut().push(index);
        let resolved = self.read(file, node);
        self.open.borrow_mut().pop();
        self.resolved.borrow_mut().insert(index, resolved.clone());
        resolved
    }
}

impl Global {
    /// Wherever the two are written.
    fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Type(one), Self::Type(other)) => one == other,
            (Self::Constant(one), Self::Constant(other)) => {
                let span = one.value.span;
                one.ty.portable == other.ty.portable
                    && one.value.moved_to(span) == other.value.moved_to(span)
            }
            _ => false,
        }
    }
}
