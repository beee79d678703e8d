//! A ticket for each process, from an authority that ends with this command.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::{fs, io};

use lfc_model::Diagnostic;
use lfc_program::Program;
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
        let content = as_file(&ticket)
            .map_err(|error| Diagnostic::error(format!("cannot write a ticket: {error}")))?;
        Ok(Secret { file_name: path.display().to_string(), content })
    };
    let here = Path::new("");
    let federates = program.processes.iter().enumerate();
    let federates = federates
        .map(|(index, it)| secret(Identity::Federate(index), Ticket::path(here, &it.name)))
        .collect::<Result<_, Diagnostic>>()?;
    Ok((secret(Identity::Rti, Ticket::rti_path(here))?, federates))
}

/// Only [`Ticket::write`] knows the format.
fn as_file(ticket: &Ticket) -> io::Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("ticket");
    ticket.write(&path)?;
    fs::read(path)
}
