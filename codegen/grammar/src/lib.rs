//! The tree-sitter grammar of Lingua Franca.
