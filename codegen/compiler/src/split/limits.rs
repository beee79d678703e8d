//! The largest programs that the compiler accepts. `docs/commands.md` lists these.

use crate::limit::Limit;

pub(crate) const WIDTH: Limit = Limit { most: 1_000_000, of: "members in a bank or multiport" };
pub(crate) const DEPTH: Limit = Limit { most: 100, of: "levels of nested reactors" };
pub(crate) const CLASSES: Limit = Limit { most: 10_000, of: "reactor classes" };
pub(crate) const REACTORS: Limit = Limit { most: 1_000_000, of: "reactors" };
pub(crate) const PORTS: Limit = Limit { most: 10_000_000, of: "ports" };
pub(crate) const CONTENTS: Limit =
    Limit { most: 10_000_000, of: "reactions, timers, actions, watchdogs and modes" };
pub(crate) const PARTITIONS: Limit = Limit { most: 1_000, of: "federates or enclaves" };
pub(crate) const PARTS: Limit =
    Limit { most: 50_000_000, of: "parts, such as triggers and connections" };
