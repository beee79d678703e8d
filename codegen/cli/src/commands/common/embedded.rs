//! The runtime library and the RTI, which `build.rs` compiles.

use lfc_backend::{Embedded, Machine, Platform, Runtime};
use lfc_model::Diagnostic;

macro_rules! embedded {
    ($($variable:literal),+) => {
        Embedded {
            bytes: include_bytes!(env!(concat!($($variable),+))),
            compiled_at: env!(concat!($($variable),+, "_TIME")),
        }
    };
}

macro_rules! runtime {
    ($prefix:literal) => {
        Runtime {
            library: embedded!($prefix, "_LIBRARY"),
            bindings: &[(env!("LFC_BINDING_NAME"), embedded!($prefix, "_BINDING"))],
            rti: embedded!($prefix, "_RTI"),
            host_header: lfc_abi::HOST_HEADER,
            stepping_header: lfc_abi::STEPPING_HEADER,
        }
    };
}

static OWN: Runtime = runtime!("LFC_OWN");
/// Its files are empty, unless the command was built with `LFC_CROSS=1`.
static OTHER: Runtime = runtime!("LFC_OTHER");

/// The computer that the command runs on.
pub(crate) static HOST: Machine =
    Machine { platform: Platform::HOST, sysroot: None, runtime: &OWN };

/// The runtime for [`Platform::OTHER`].
pub(crate) fn other_runtime() -> Result<&'static Runtime, Diagnostic> {
    if Platform::OTHER.fits(OTHER.library.bytes) == Some(true) {
        return Ok(&OTHER);
    }
    Err(Diagnostic::error(format!("this lfc-multi has no runtime for {}", Platform::OTHER))
        .help("install a release, which has both, or build lfc-multi with LFC_CROSS=1 set"))
}
