//! The part of a program that is for one platform.

use std::collections::BTreeSet;
use std::path::PathBuf;

use lfc_backend::{GeneratedFile, Machine};
use lfc_compiler::Compiled;
use lfc_model::View;
use lfc_program::{ModuleId, Program};

pub(crate) struct Share<'a> {
    pub machine: &'a Machine,
    /// Its output folder, below the program's. It is empty for the launcher's platform.
    pub folder: PathBuf,
    /// With only its processes.
    pub program: Program,
    used: BTreeSet<ModuleId>,
}

impl<'a> Share<'a> {
    /// The launcher's is the first.
    pub(crate) fn all(whole: &Program, main: &'a Machine, other: Option<&'a Machine>) -> Vec<Self> {
        let share = |machine: &'a Machine, folder: String| {
            let mut program = whole.clone();
            program
                .processes
                .retain(|it| it.group.platform.unwrap_or(main.platform) == machine.platform);
            let of_each =
                program.processes.iter().map(|it| whole.loaded_modules(it).chain([it.module]));
            Self { machine, folder: folder.into(), used: of_each.flatten().collect(), program }
        };
        let other = other.map(|it| share(it, it.platform.to_string()));
        [share(main, String::new())].into_iter().chain(other).collect()
    }

    pub(crate) fn has(&self, view: &View) -> bool {
        self.used.contains(&ModuleId(view.index))
    }

    pub(crate) fn modules<'c>(
        &self,
        compiled: &'c Compiled,
    ) -> Vec<&'c (View, Vec<GeneratedFile>)> {
        compiled.modules.iter().filter(|(view, _)| self.has(view)).collect()
    }
}
