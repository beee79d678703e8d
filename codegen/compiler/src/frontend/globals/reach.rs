//! Which structs, enums and constants the code of a file can see.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use lfc_model::{Constant, FileId, LanguageRef};
use lfc_program::{Enum, Portable, Struct};

use super::{Global, Globals};
use crate::frontend::scopes::{FileScope, MAIN_FILE, check_reserved};

/// What is in a file's scope, with the types that those use.
#[derive(Default)]
pub(crate) struct Seen {
    /// Each is after the ones that it uses.
    pub structs: Vec<Arc<Struct>>,
    pub enums: Vec<Arc<Enum>>,
    pub constants: Vec<Constant>,
    names: HashSet<String>,
}

impl Seen {
    fn add(&mut self, ty: &Portable) {
        match ty {
            Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
                self.add(item);
            }
            Portable::Struct(definition) if self.names.insert(definition.name.clone()) => {
                definition.fields.iter().for_each(|field| self.add(&field.ty));
                self.structs.push(definition.clone());
            }
            Portable::Enum(definition) if self.names.insert(definition.name.clone()) => {
                self.enums.push(definition.clone());
            }
            _ => {}
        }
    }
}

impl Globals<'_> {
    pub(crate) fn seen_by(&self, file: &FileScope) -> Seen {
        let mut seen = Seen::default();
        for global in file.globals().filter_map(|(_, index)| self.get(index)) {
            match global {
                Global::Type(ty) => seen.add(&ty),
                Global::Constant(constant) if seen.names.insert(constant.name.text.clone()) => {
                    constant.ty.portable.iter().for_each(|ty| seen.add(ty));
                    seen.constants.push((*constant).clone());
                }
                Global::Constant(_) => {}
            }
        }
        seen
    }

    /// Each executable declares what its files see, and the main file is in all of them.
    pub(super) fn check_reserved_words(&self) {
        let files = (0..self.scopes.files.len()).map(FileId::new);
        let of_files: Vec<_> = files.map(|file| self.scopes.languages_in(file)).collect();
        let mut viewers: HashMap<String, Vec<LanguageRef>> = HashMap::new();
        for (index, file) in self.scopes.files.iter().enumerate() {
            let languages = match index == MAIN_FILE.index() {
                true => of_files.concat(),
                false => of_files[index].clone(),
            };
            for name in self.seen_by(file).names {
                let known = viewers.entry(name).or_default();
                for language in &languages {
                    known.extend(Some(*language).filter(|it| !known.contains(it)));
                }
            }
        }
        for &(_, node) in &self.scopes.globals {
            for &language in viewers.get(node.name().text()).into_iter().flatten() {
                for named in [node.all("field"), node.all("variant"), vec![node]].concat() {
                    check_reserved(named.name(), language, self.report);
                }
            }
        }
    }
}
