//! The files through which the RTI tells each federate where it is and who that federate is.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use lfc_protocol::codec;
use serde::{Deserialize, Serialize};

use crate::Credentials;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub rti: SocketAddr,
    pub credentials: Credentials,
}

impl Ticket {
    pub fn path(run_dir: &Path, federate: &str) -> PathBuf {
        run_dir.join(format!("{federate}.ticket"))
    }

    /// The file appears whole, and only its owner can read it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&codec::encode(self))?;
        file.persist(path)?;
        Ok(())
    }

    /// `None` until the RTI has written it.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        match std::fs::read(path) {
            Ok(bytes) => codec::decode(&bytes).map(Some).map_err(io::Error::other),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}
