//! The languages that this compiler knows.

use lfc_backend::Target;
use lfc_model::{GuestRef, LanguageRef};

#[rustfmt::skip]
pub const TARGETS: &[&dyn Target] = &[
    &lfc_target_c::C,
    &lfc_target_c::CCpp,
    &lfc_target_cuda::Cuda,
    &lfc_target_rust::Rust,
    &lfc_target_typescript::TypeScript,
];

pub const GUESTS: &[GuestRef] =
    &[&lfc_trellis::Trellis, &lfc_mlang::MLang, &lfc_minijava::MiniJava];

pub fn languages() -> Vec<LanguageRef> {
    TARGETS.iter().map(|&target| target as LanguageRef).collect()
}

pub fn target_of(language: LanguageRef) -> &'static dyn Target {
    let target = TARGETS.iter().find(|target| target.traits().name == language.name());
    *target.expect("every language is one of the targets")
}
