//! The largest input that the front end accepts. `docs/language.md` lists these.

use lfc_program::Tensor;

use crate::limit::Limit;

pub(crate) const FILE_BYTES: usize = 4 << 20;
/// Reading this much of a file is enough to tell that it is too large.
pub const READ_LIMIT: u64 = FILE_BYTES as u64 + 1;
/// In each file.
pub(crate) const SYNTAX_ERRORS: usize = 10;

pub(crate) const FILES: Limit = Limit { most: 1_000, of: "files in a program" };
pub(crate) const NESTING: Limit = Limit { most: 64, of: "levels of nested brackets" };
pub(crate) const ANCESTORS: Limit = Limit { most: 100, of: "ancestors of a reactor" };
pub(crate) const PARAMETERS: Limit = Limit { most: 1_000, of: "parameters in a list" };
pub(crate) const MEMBERS: Limit =
    Limit { most: 500_000, of: "declarations in a program, inherited ones included" };
pub(crate) const TYPE_DEPTH: Limit =
    Limit { most: 32, of: "levels of structs and arrays in a type" };
pub(crate) const FIELDS: Limit =
    Limit { most: 10_000, of: "fields in a struct, nested ones included" };
pub(crate) const VARIANTS: Limit = Limit { most: 10_000, of: "variants in an enum" };
pub(crate) const RANK: Limit = Limit { most: Tensor::MAX_RANK, of: "dimensions in a tensor" };
pub(crate) const CONSTANT_DEPTH: Limit =
    Limit { most: 32, of: "constants in a chain, each defined by a later one" };
pub(crate) const COPIED_VALUES: Limit =
    Limit { most: 1_000_000, of: "values that the names of constants stand for in a program" };
pub(crate) const VALUE_BYTES: Limit = Limit { most: 1 << 30, of: "bytes in a value" };
pub(crate) const OPERATIONS: Limit =
    Limit { most: 64, of: "operations that each take the result of another" };
