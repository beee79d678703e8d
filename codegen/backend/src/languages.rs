//! The set of languages that a compiler is handed.

use lfc_model::{GuestRef, LanguageRef};

use crate::standalone::Standalone;
use crate::target::Target;

/// All the languages that a compiler knows.
pub struct Languages {
    /// Those that reactors are written in.
    pub targets: &'static [&'static dyn Target],
    /// Those whose files are imported as reactors, or built on their own.
    pub guests: &'static [&'static dyn Standalone],
    /// The formats of other tools whose files are imported as reactors, and are nothing on their own.
    pub bridges: &'static [GuestRef],
}

impl Languages {
    /// The targets, as the front end sees them.
    pub fn of_reactors(&self) -> Vec<LanguageRef> {
        self.targets.iter().map(|&target| target as LanguageRef).collect()
    }

    /// The guests and the bridges, as the front end sees them.
    pub fn importable(&self) -> Vec<GuestRef> {
        self.guests
            .iter()
            .map(|&guest| guest as GuestRef)
            .chain(self.bridges.iter().copied())
            .collect()
    }

    /// The target that a language from [`Self::of_reactors`] belongs to.
    pub fn target_of(&self, language: LanguageRef) -> &'static dyn Target {
        let target = self.targets.iter().find(|target| target.traits().name == language.name());
        *target.expect("every language is one of the targets")
    }
}
