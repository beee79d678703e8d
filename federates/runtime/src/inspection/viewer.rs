//! Answers one viewer, on a thread that may wait for it for any time.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use lfc_program::PortId;
use lfc_program::inspection::{Greeting, Reply, Request, VERSION};
use lfc_transport::inspection::Channel;
use lfc_transport::system::host_name;

use super::reports::Reporter;
use super::tap::Tap;
use super::tuning;
use super::viewers::Admission;
use crate::partition::Partition;
use crate::process::Process;

/// How often a tap's samples are fetched, so that the driver never has to wake anyone.
const PERIOD: Duration = Duration::from_millis(20);

/// Returns when either side has left.
pub(super) fn serve(
    process: &'static Process,
    mut channel: Channel,
    admission: &Admission,
) -> io::Result<()> {
    let (plan, mut reporter) = (process.plan, None);
    channel.send(&VERSION)?;
    channel.send(&Greeting {
        program: plan.program.name.clone(),
        id: plan.options.flags.id.clone(),
        pid: std::process::id(),
        host: host_name(),
        partitions: process.partitions().map(|it| it.id).collect(),
    })?;
    loop {
        let reply = match channel.receive()? {
            Request::Program => Reply::Program {
                bytes: plan.program.to_bytes(),
                is_simulated: plan.options.is_simulated(),
            },
            Request::Report => {
                Reply::Report(reporter.get_or_insert_with(|| Reporter::new(process)).report())
            }
            Request::Tap { port, spacing } => {
                match admission.become_tap().and_then(|()| Tapping::new(process, port, spacing)) {
                    Ok(tapping) => return tapping.forward(&channel),
                    Err(cause) => return channel.send(&Reply::Refused(cause)),
                }
            }
            Request::Set { action, value } => {
                tuning::set(process, action, value).map_or_else(Reply::Refused, |()| Reply::Done)
            }
        };
        channel.send(&reply)?;
    }
}

/// The driver feeds the tap for as long as this lasts.
struct Tapping {
    partition: &'static Partition,
    tap: Arc<Tap>,
}

impl Tapping {
    fn new(process: &'static Process, port: PortId, spacing: i64) -> Result<Self, String> {
        let program = &process.plan.program;
        let home = program.ports.get(port.index()).map(|it| program.partition_of(it.reactor));
        let partition = process.partitions().find(|it| Some(it.id) == home);
        let partition = partition.ok_or("the process has no such port")?;
        let spacing = Duration::from_nanos(spacing.try_into().unwrap_or(0));
        let tap = Arc::new(Tap::new(partition.federate, port, spacing)?);
        partition.probe.change_wishes(|wishes| wishes.taps.push(tap.clone()));
        partition.knock();
        Ok(Self { partition, tap })
    }

    fn forward(&self, channel: &Channel) -> io::Result<()> {
        let (federate, mut samples) = (self.partition.federate, VecDeque::new());
        channel.send(&Reply::Done)?;
        loop {
            // A viewer has nothing more to say, so it has left, or the process has hung up.
            let is_silent = !channel.awaits_message(PERIOD);
            let is_over = self.partition.probe.has_ended()
                || federate.has_failed()
                || federate.process.inspection.viewers.is_closed();
            if !is_over && !is_silent {
                return Ok(());
            }
            let mut backlog = self.tap.backlog.lock();
            backlog.hand_over(&mut samples);
            let end = is_over.then_some(Reply::End { missed: backlog.missed });
            drop(backlog);
            channel.send_all(samples.drain(..).map(|it| Reply::Sample(it.into())).chain(end))?;
            if is_over {
                return Ok(());
            }
        }
    }
}

impl Drop for Tapping {
    fn drop(&mut self) {
        let is_other = |tap: &Arc<Tap>| !Arc::ptr_eq(tap, &self.tap);
        self.partition.probe.change_wishes(|wishes| wishes.taps.retain(is_other));
        self.partition.knock();
    }
}
