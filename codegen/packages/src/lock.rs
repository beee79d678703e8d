//! The lock file: the exact content of each package, so that every checkout builds the same code.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_backend::{read_text, replace};
use lfc_model::Diagnostic;
use serde::{Deserialize, Serialize};

/// Beside the manifest. Lingo's own lock file has checksums of another kind, and stays as it is.
pub const LOCK_FILE: &str = "lfc-multi.lock";
const FORMAT: u32 = 1;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lock {
    format: u32,
    #[serde(default)]
    pub package: BTreeMap<String, Pin>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// As the manifest gives it. If that changes, the pin no longer counts.
    pub source: String,
    /// Of a package from git.
    pub revision: Option<String>,
    /// Of its files. A package that is used where it lies has no pin.
    pub checksum: String,
}

impl Lock {
    pub(crate) fn of(package: BTreeMap<String, Pin>) -> Self {
        Self { format: FORMAT, package }
    }

    pub(crate) fn read(root: &Path) -> Result<Self, Diagnostic> {
        let path = root.join(LOCK_FILE);
        if !path.exists() {
            return Ok(Self::of(BTreeMap::new()));
        }
        let refuse = |cause: &str| {
            let error = Diagnostic::error(format!("cannot read `{}`: {cause}", path.display()));
            error.help("restore it, or remove it to choose every package's revision anew")
        };
        let lock: Self = toml::from_str(&read_text(&path)?).map_err(|it| refuse(it.message()))?;
        // Both go into paths and commands.
        let is_hex =
            |text: &String| text.len() >= 40 && text.bytes().all(|it| it.is_ascii_hexdigit());
        if lock.format != FORMAT {
            return Err(refuse("a later lfc-multi has written it"));
        }
        match lock.package.values().all(|it| it.revision.iter().chain([&it.checksum]).all(is_hex)) {
            true => Ok(lock),
            false => Err(refuse("a revision or a checksum is damaged")),
        }
    }

    pub(crate) fn write(&self, root: &Path) -> Result<(), Diagnostic> {
        let text = toml::to_string(self).expect("it is tables of text");
        let text =
            format!("# Written by `lfc-multi fetch`. Keep it under version control.\n{text}");
        replace(&root.join(LOCK_FILE), text.as_bytes(), 0o666)
    }
}
