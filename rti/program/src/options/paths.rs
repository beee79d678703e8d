//! Finds the parameters that a path such as `arms[2].gain` names, and sets them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::OnceLock;

use super::arguments::{Argument, Arguments};
use super::values::{outline, parse_value};
use crate::{
    Operand, Parameter, ParameterId, Parent, Portable, Program, ReactorId, nearest, table,
};

const MAIN: ReactorId = ReactorId(0);
/// How many parameters `--help` lists.
const MOST_LISTED: usize = 100;

/// The paths of a program's parameters.
pub struct ParameterPaths<'a> {
    program: &'a Program,
    /// The members of each instantiation, by its name and its reactor. Most runs never need it.
    banks: OnceLock<HashMap<&'a str, HashMap<ReactorId, Vec<ReactorId>>>>,
}

fn without_index(name: &str) -> &str {
    name.split_once('[').map_or(name, |(name, _)| name)
}

impl<'a> ParameterPaths<'a> {
    /// It costs nothing until it is asked.
    pub fn new(program: &'a Program) -> Self {
        Self { program, banks: OnceLock::new() }
    }

    fn bank(&self, parent: ReactorId, name: &str) -> Option<&[ReactorId]> {
        let banks = self.banks.get_or_init(|| {
            let mut banks = HashMap::<_, HashMap<_, Vec<_>>>::new();
            for (id, reactor) in ReactorId::all(&self.program.reactors) {
                let Some(parent) = reactor.parent else { continue };
                let named = banks.entry(without_index(&reactor.name)).or_default();
                named.entry(parent.reactor).or_default().push(id);
            }
            banks
        });
        banks.get(name)?.get(&parent).map(Vec::as_slice)
    }

    /// Those that a path names. A bank with no index stands for all its members.
    pub(super) fn reactors(&self, path: &str) -> Vec<ReactorId> {
        let mut found = vec![MAIN];
        for step in path.split('.') {
            let name = without_index(step);
            let index = step[name.len()..].strip_prefix('[').and_then(|it| it.strip_suffix(']'));
            let members = |parent| {
                let bank = self.bank(parent, name);
                match index.map(str::parse::<usize>) {
                    None if name == step => Some(bank?),
                    Some(Ok(index)) => bank?.get(index..=index),
                    _ => None,
                }
            };
            found = found.into_iter().filter_map(members).flatten().copied().collect();
        }
        found
    }

    /// At least one, and all of one class. The error names the nearest path.
    pub fn find(&self, path: &str) -> Result<Vec<ParameterId>, String> {
        let found = self.find_if_any(path);
        if found.is_empty() { Err(self.unknown(path)) } else { Ok(found) }
    }

    pub(super) fn find_if_any(&self, path: &str) -> Vec<ParameterId> {
        let (reactors, name) = match path.rsplit_once('.') {
            Some((reactors, name)) => (self.reactors(reactors), name),
            None => (vec![MAIN], path),
        };
        let declared = reactors.first().map_or(&[][..], |&it| self.program.parameters.of(it));
        let index = declared.iter().position(|it| it.name == name && !it.is_hidden);
        let id = |reactor| Some(ParameterId { reactor, index: index? as u32 });
        reactors.into_iter().filter_map(id).collect()
    }

    pub(super) fn unknown(&self, path: &str) -> String {
        let known = nearest(path, self.declarations().map(|(path, _)| path));
        let hint = match known {
            Some(known) if known == without_indices(path) => "; an index is beyond its bank".into(),
            Some(known) => format!("; the nearest is `{known}`"),
            None => String::new(),
        };
        format!("this program has no parameter `{}`{hint}", path.escape_debug())
    }

    /// Each with its path, in which a bank stands for its members.
    fn declarations(&self) -> impl Iterator<Item = (String, &'a Parameter)> {
        let (program, mut firsts) = (self.program, BTreeSet::from([MAIN]));
        for (id, reactor) in ReactorId::all(&program.reactors) {
            let is_first = |it: Parent| it.bank_index == 0 && firsts.contains(&it.reactor);
            if reactor.parent.is_some_and(is_first) {
                firsts.insert(id);
            }
        }
        let all = firsts.into_iter().flat_map(|reactor| program.parameters.ids(reactor));
        all.filter(|(_, it)| !it.is_hidden)
            .map(|(id, it)| (without_indices(&program.parameter_path(id)), it))
    }

    /// What `--help` says of those that only `--set` reaches.
    pub(super) fn help(&self) -> Option<String> {
        let inner = self.declarations().filter(|(path, _)| path.contains('.'));
        let mut settable = inner.filter(|(_, it)| it.fixed_because.is_none() && it.is_listed);
        let row = |(path, parameter): (String, &Parameter)| {
            let ty = parameter.ty.as_ref().map_or("VALUE".into(), outline);
            [format!("  {path}"), format!("<{ty}>"), parameter.unit.clone().unwrap_or_default()]
        };
        let rows: Vec<_> = settable.by_ref().take(MOST_LISTED).map(row).collect();
        let more = Some(settable.count()).filter(|&more| more > 0);
        let more = more.map_or(String::new(), |more| format!("  and {more} more\n"));
        (!rows.is_empty()).then(|| table(["For --set:", "", ""], rows) + &more)
    }
}

fn without_indices(path: &str) -> String {
    Vec::from_iter(path.split('.').map(without_index)).join(".")
}

impl Arguments {
    /// Sets all that [`ParameterPaths::find`] has found: to one value, or each to its item of a list.
    pub fn set(
        &mut self,
        program: &Program,
        ids: &[ParameterId],
        text: &str,
    ) -> Result<(), String> {
        let parameter = program.parameters.get(ids[0]);
        match (Argument::parse(parameter, text.into()), &parameter.ty) {
            (Ok(argument), _) => {
                let shared = Arc::new(argument);
                self.given.extend(ids.iter().map(|&id| (id, shared.clone())));
                Ok(())
            }
            (Err(cause), Some(ty)) if ids.len() > 1 && parameter.fixed_because.is_none() => {
                let list = Portable::List(ty.clone().into());
                let bytes = parse_value(&list, text).map_err(|_| cause)?;
                let Some(Operand::List(items)) = Operand::take(&list, &mut &bytes[..]) else {
                    unreachable!("it has just been parsed as a list")
                };
                self.set_each(program, ids, items.iter().map(Operand::to_string).collect())
            }
            (Err(cause), _) => Err(cause),
        }
    }

    pub(super) fn set_each(
        &mut self,
        program: &Program,
        ids: &[ParameterId],
        texts: Vec<String>,
    ) -> Result<(), String> {
        if texts.len() != ids.len() {
            return Err(format!(
                "the bank has {} members, and the list {} items",
                ids.len(),
                texts.len()
            ));
        }
        for (&id, text) in ids.iter().zip(texts) {
            self.given.insert(id, Argument::parse(program.parameters.get(id), text)?.into());
        }
        Ok(())
    }
}
