//! What the import and the export of FMUs agree on.

use std::env::consts::ARCH;

/// Of the Functional Mock-up Interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// 2.0
    Two = 2,
    /// 3.0
    Three = 3,
}

/// The folder in an FMU's `binaries` that is for this computer.
pub fn platform(version: Version) -> String {
    match (version, ARCH) {
        (Version::Two, "x86_64") => "linux64".into(),
        _ => format!("{ARCH}-linux"),
    }
}
