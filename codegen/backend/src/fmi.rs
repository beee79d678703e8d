//! What the import and the export of FMUs agree on.

use lfc_program::Platform;

/// Of the Functional Mock-up Interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// 2.0
    Two = 2,
    /// 3.0
    Three = 3,
}

/// The folder in an FMU's `binaries` that is for this platform.
pub fn binaries_folder(version: Version, platform: Platform) -> String {
    match (version, platform) {
        (Version::Two, Platform::X86_64) => "linux64".into(),
        _ => platform.to_string(),
    }
}
