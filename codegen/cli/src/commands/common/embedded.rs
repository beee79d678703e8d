//! The runtime library and the RTI, which `build.rs` compiles.

use lfc_backend::{Embedded, Runtime};

pub(crate) static RUNTIME: Runtime = Runtime {
    library: Embedded {
        bytes: include_bytes!(env!("LFC_RUNTIME_LIBRARY")),
        compiled_at: env!("LFC_RUNTIME_LIBRARY_TIME"),
    },
    bindings: &[(
        env!("LFC_BINDING_NAME"),
        Embedded {
            bytes: include_bytes!(env!("LFC_BINDING")),
            compiled_at: env!("LFC_BINDING_TIME"),
        },
    )],
    rti: Embedded { bytes: include_bytes!(env!("LFC_RTI")), compiled_at: env!("LFC_RTI_TIME") },
    host_header: lfc_abi::HOST_HEADER,
    stepping_header: lfc_abi::STEPPING_HEADER,
};
