//! One call to one process.

use std::io::{self, ErrorKind};
use std::time::Duration;

use lfc_program::ProcessId;
use lfc_program::inspection::{Greeting, Reply, Request, VERSION};
use lfc_transport::inspection::{Address, Channel};

/// How long a process may take to answer.
const PATIENCE: Duration = Duration::from_secs(5);
/// The same for one on another host, to which the launcher must first log in.
const RELAYED_PATIENCE: Duration = Duration::from_secs(30);

/// Why a process has not done what it was asked. Each is worded to follow a name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Trouble {
    #[error("is not running")]
    Gone,
    #[error("does not answer")]
    Silent,
    #[error("was built by another version of lfc-multi")]
    OtherVersion,
    #[error("cannot be reached: {0}")]
    Broken(String),
    /// This one is a whole message.
    #[error("{0}")]
    Refused(String),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Self::Silent,
            // The last is for a name that another user has taken, to pose as a run of ours.
            ErrorKind::ConnectionRefused
            | ErrorKind::ConnectionReset
            | ErrorKind::BrokenPipe
            | ErrorKind::UnexpectedEof
            | ErrorKind::PermissionDenied => Self::Gone,
            _ => Self::Broken(error.to_string()),
        }
    }
}

impl Trouble {
    pub(super) fn unexpected() -> Self {
        Self::Broken("its answer does not fit the question".into())
    }

    pub(super) fn of(self, name: &str) -> String {
        match self {
            Self::Refused(message) => message,
            trouble => format!("`{name}` {trouble}"),
        }
    }
}

pub(super) struct Link {
    pub channel: Channel,
    pub greeting: Greeting,
}

impl Link {
    pub(super) fn open(address: Address) -> Result<Self, Trouble> {
        let mut channel = address.call()?;
        channel.set_patience(Some(if address.is_relayed { RELAYED_PATIENCE } else { PATIENCE }))?;
        if channel.receive::<u32>()? != VERSION {
            return Err(Trouble::OtherVersion);
        }
        Ok(Self { greeting: channel.receive()?, channel })
    }

    /// Wherever the process runs.
    pub(super) fn to(run: i64, ProcessId(process): ProcessId) -> Result<Self, Trouble> {
        let open = |is_relayed| Self::open(Address { run, process, is_relayed });
        open(false).or_else(|it| if it == Trouble::Gone { open(true) } else { Err(it) })
    }

    pub(super) fn ask(&mut self, request: &Request) -> Result<Reply, Trouble> {
        self.channel.send(request)?;
        match self.channel.receive()? {
            Reply::Refused(message) => Err(Trouble::Refused(message)),
            reply => Ok(reply),
        }
    }

    pub(super) fn order(&mut self, request: &Request) -> Result<(), Trouble> {
        matches!(self.ask(request)?, Reply::Done).then_some(()).ok_or_else(Trouble::unexpected)
    }
}

/// Whether anything still listens for a run.
pub(super) fn is_running(run: i64) -> bool {
    Address::all().is_ok_and(|all| all.iter().any(|address| address.run == run))
}
