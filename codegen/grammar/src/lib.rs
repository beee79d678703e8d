//! The tree-sitter grammar of Lingua Franca. `grammar.js` defines it.

use tree_sitter_language::LanguageFn;

unsafe extern "C" {
    fn tree_sitter_lf() -> *const ();
}

// SAFETY: tree-sitter generated this function, which returns a pointer to a static language.
pub const LANGUAGE: LanguageFn = unsafe { LanguageFn::from_raw(tree_sitter_lf) };
