//! Tickets for a run that is yet to start, which `lfc-multi package` asks for.

use std::error::Error;
use std::path::Path;

use lfc_program::{FederateId, Plan};
use lfc_transport::quic::{Authority, Identity, Ticket};

use crate::connections::{given_address, ticket};

/// Writes the RTI's and then each federate's, and prints their names.
pub(crate) fn issue(plan: &Plan, run_dir: &Path) -> Result<(), Box<dyn Error>> {
    let rti = given_address(plan)?.ok_or("tickets need `--rti HOST:PORT`")?;
    let (authority, here) = (Authority::new()?, Path::new(""));
    let own = Ticket { rti, credentials: authority.issue(Identity::Rti)?, enclaves: vec![] };
    let mut tickets = vec![(own, Ticket::rti_path(here))];
    for (id, federate) in FederateId::all(&plan.program.federates) {
        tickets.push((ticket(plan, id, &authority, rti)?, Ticket::path(here, &federate.name)));
    }
    for (ticket, name) in tickets {
        ticket.write(&run_dir.join(&name))?;
        println!("{}", name.display());
    }
    Ok(())
}
