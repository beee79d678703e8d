//! The files through which the RTI tells each federate where it is and who that federate is.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use lfc_protocol::codec;
use serde::{Deserialize, Serialize};

use crate::quic::Credentials;
use crate::quic::credentials::PROTOCOL;

/// All that a process needs to join a run. It holds a private key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// Where the RTI listens.
    pub rti: SocketAddr,
    /// They say which process the holder is.
    pub credentials: Credentials,
    /// Those of its federate's enclaves, in their order.
    pub enclaves: Vec<Credentials>,
}

impl Ticket {
    /// Where the RTI leaves a federate's ticket.
    pub fn path(run_dir: &Path, federate: &str) -> PathBuf {
        run_dir.join(format!("{federate}.ticket"))
    }

    /// Where an RTI finds its own ticket, if all were issued before the run.
    pub fn rti_path(run_dir: &Path) -> PathBuf {
        run_dir.join("RTI.credentials")
    }

    /// The file appears whole, and only its owner can read it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&[PROTOCOL, b"\n", &codec::encode(self)].concat())?;
        file.persist(path)?;
        Ok(())
    }

    /// `None` until the RTI has written it.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let read = |mut file| {
            crate::runs::check_owner(&file, path.parent().unwrap_or(path))?;
            let mut bytes = vec![];
            io::Read::read_to_end(&mut file, &mut bytes).map(|_| bytes)
        };
        match std::fs::File::open(path).and_then(read) {
            Ok(bytes) => match bytes.strip_prefix(PROTOCOL).and_then(|it| it.strip_prefix(b"\n")) {
                Some(rest) => codec::decode(rest).map(Some).map_err(io::Error::other),
                None => Err(io::Error::other(
                    "it is no ticket, or is from another version of lfc-multi; use one build for every process",
                )),
            },
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}
