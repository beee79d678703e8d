//! This user's runs.

use std::sync::mpsc;

use lfc_transport::inspection::Address;
use serde::Serialize;

use super::link::{Link, Trouble};

/// How many of a run's processes are called, so that one which is frozen does not hide the run.
const CALLED: usize = 4;

/// What is known of a run without its program.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    /// Six digits that tell it from the others.
    pub run: String,
    /// The main reactor's name. `None` if no process has told it.
    pub program: Option<String>,
    /// Its `--id`.
    pub id: Option<String>,
    /// In nanoseconds since 1970.
    #[serde(rename = "started_ns")]
    pub started: i64,
    /// How many can be called.
    pub processes: usize,
    /// Why the program is unknown, worded to follow the run's name.
    pub problem: Option<String>,
}

impl Listed {
    pub(super) fn is_called(&self, name: &str) -> bool {
        [Some(&self.run), self.id.as_ref(), self.program.as_ref()].contains(&Some(&name.into()))
    }
}

/// The oldest first.
pub fn list() -> Result<Vec<Listed>, String> {
    Ok(call_all(|_| false)?.into_iter().map(|(listed, _)| listed).collect())
}

/// Each run, with a link if it has answered. Once one `is_sought`, it returns that alone.
pub(super) fn call_all(
    is_sought: impl Fn(&Listed) -> bool,
) -> Result<Vec<(Listed, Option<Link>)>, String> {
    let all = Address::all().map_err(|error| format!("cannot list the runs: {error}"))?;
    let (sender, answers) = mpsc::channel();
    let mut runs = vec![];
    for (index, addresses) in all.chunk_by(|one, other| one.run == other.run).enumerate() {
        let mut addresses = addresses.to_vec();
        addresses.dedup_by_key(|address| address.process);
        let (started, processes) = (addresses[0].run, addresses.len());
        // Each call that is relayed costs a login.
        if addresses.iter().any(|address| !address.is_relayed) {
            addresses.retain(|address| !address.is_relayed);
        }
        for address in addresses.into_iter().take(CALLED) {
            let sender = sender.clone();
            std::thread::spawn(move || sender.send((index, Link::open(address))).ok());
        }
        let run = format!("{:06x}", (started / 1000) & 0xff_ffff);
        runs.push((
            Listed { run, program: None, id: None, started, processes, problem: None },
            None,
        ));
    }
    drop(sender);
    while runs.iter().any(|(_, link)| link.is_none())
        && let Ok((index, answer)) = answers.recv()
    {
        let (listed, link) = &mut runs[index];
        match answer {
            Ok(answered) => {
                listed.program = Some(answered.greeting.program.clone());
                (listed.id, listed.problem) = (answered.greeting.id.clone(), None);
                *link = Some(answered);
                if is_sought(listed) {
                    return Ok(vec![runs.swap_remove(index)]);
                }
            }
            Err(trouble) if trouble == Trouble::Gone || link.is_some() => {}
            Err(trouble) => listed.problem = Some(trouble.to_string()),
        }
    }
    runs.retain(|(listed, link)| link.is_some() || listed.problem.is_some());
    Ok(runs)
}
