//! A ticket for each process, from an authority that ends with this command.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use lfc_model::Diagnostic;
use lfc_program::Program;
use lfc_protocol::codec;
use lfc_quic::{Authority, Error, Identity, Ticket};

pub struct Secret {
    /// What the process expects it to be called, in its run folder.
    pub file_name: String,
    pub content: Vec<u8>,
}

/// The RTI's, and those of the federates in order.
pub fn issue(program: &Program, port: u16) -> Result<(Secret, Vec<Secret>), Diagnostic> {
    let failed = |error: Error| Diagnostic::error(format!("cannot make credentials: {error}"));
    let authority = Authority::new().map_err(failed)?;
    let secret = |identity, path: PathBuf| {
        // The RTI has no address yet, so `--rti` overrides this one.
        let rti = SocketAddr::from(([127, 0, 0, 1], port));
        let ticket = Ticket { rti, credentials: authority.issue(identity).map_err(failed)? };
        Ok(Secret { file_name: path.display().to_string(), content: codec::encode(&ticket) })
    };
    let here = Path::new("");
    let federates = program.processes.iter().enumerate();
    let federates = federates
        .map(|(index, it)| secret(Identity::Federate(index), Ticket::path(here, &it.name)))
        .collect::<Result<_, Diagnostic>>()?;
    Ok((secret(Identity::Rti, Ticket::rti_path(here))?, federates))
}
