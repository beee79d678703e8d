//! Which module holds which class. A federate has one module for each family of languages in it.

use lfc_model::{LanguageRef, Span, Type, TypeKind};

use crate::split::classes::{Specialized, common_language};

/// The code of one family, for a federate or a bank of them.
pub(crate) struct Module {
    pub name: String,
    /// The one that includes the others of its family.
    pub language: LanguageRef,
    /// The same for each of its federate's modules.
    pub families: Families,
    /// The children that lead from the main reactor to the roots of its federates.
    pub path: Vec<usize>,
    pub span: Span,
}

/// Languages, of which none includes another. One that needs an interpreter comes first.
#[derive(Clone)]
pub(crate) struct Families(pub Vec<LanguageRef>);

/// Where a class belongs, among some families.
pub(crate) enum Home {
    /// With the family at this position.
    Family(usize),
    /// It has no code in it, so it goes with its parent.
    Anywhere,
    /// It is structural, and holds several families, so connections bypass it.
    Nowhere,
}

impl Families {
    pub(crate) fn of(languages: &[LanguageRef]) -> Self {
        let is_included =
            |one: LanguageRef| languages.iter().any(|&it| it != one && it.includes(one));
        let mut families: Vec<_> =
            languages.iter().copied().filter(|&it| !is_included(it)).collect();
        families.sort_by_key(|language| (language.traits().threads, language.binding().is_none()));
        Self(families)
    }

    pub(crate) fn position(&self, language: LanguageRef) -> Option<usize> {
        self.0.iter().position(|family| family.includes(language))
    }

    pub(crate) fn home(&self, class: &Specialized) -> Home {
        let own = class.reactor.language.as_slice();
        let languages = if own.is_empty() { &class.languages } else { own };
        let mut positions = languages.iter().map(|&language| self.position(language));
        match positions.next() {
            None => Home::Anywhere,
            Some(Some(first)) if positions.all(|it| it == Some(first)) => Home::Family(first),
            Some(_) => Home::Nowhere,
        }
    }
}

impl Module {
    /// Whether it runs the reactors of this language.
    pub(crate) fn holds(&self, language: LanguageRef) -> bool {
        self.families.position(language).is_some_and(|it| self.families.0[it] == self.language)
    }
}

/// Whether no module could hold code in both. `None` is a structural reactor's.
pub(crate) fn are_unrelated(one: Option<LanguageRef>, other: Option<LanguageRef>) -> bool {
    one.zip(other).is_some_and(|(one, other)| common_language(&[one, other]).is_none())
}

/// A type as any language can write it.
pub(crate) fn in_portable_form(ty: &Type) -> Option<Type> {
    ty.portable.as_ref().map(|_| Type { kind: TypeKind::Portable, ..ty.clone() })
}
