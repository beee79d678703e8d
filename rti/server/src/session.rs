//! One run of a federation, as the RTI sees it: all join, all start, and all finish.

use std::time::{Duration, SystemTime};

use lfc_program::Plan;
use lfc_protocol::{Coordinator, FromRti, MemberId, ToRti};
use lfc_quic::Sender;

use crate::admission::{Event, Venue};

/// Lets every federate hear of the start before it comes.
const START_DELAY: i64 = 20_000_000;
/// How long the RTI stays to see that its last frame has arrived.
const FAREWELL: Duration = Duration::from_secs(5);

struct Session<'a> {
    plan: &'a Plan,
    fingerprint: u64,
    coordinator: Coordinator,
    links: Vec<Option<Sender>>,
    ready: Vec<bool>,
}

/// Calls `on_finish` once every federate has completed its last tag, and before any hears of it.
pub async fn run(plan: &Plan, venue: &Venue, on_finish: impl FnOnce()) -> Result<(), String> {
    let federates = plan.program.processes.len();
    let mut session = Session {
        plan,
        fingerprint: plan.fingerprint(),
        coordinator: Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()),
        links: vec![None; federates],
        ready: vec![false; federates],
    };
    let (mut events, mut batch) = (venue.listen(), vec![]);
    while !session.coordinator.all_done() {
        if events.recv_many(&mut batch, usize::MAX).await == 0 {
            return Err("the RTI's socket closed".into());
        }
        for (from, event) in batch.drain(..) {
            session.handle(from, event)?;
        }
        while let Some((to, order)) = session.coordinator.poll_order() {
            session.send(to, &FromRti::Order(order));
        }
    }
    on_finish();
    session.broadcast(&FromRti::Finish);
    let all_closed = async {
        let mut open = federates;
        while open > 0
            && let Some((_, event)) = events.recv().await
        {
            open -= usize::from(matches!(event, Event::Closed(_)));
        }
    };
    tokio::time::timeout(FAREWELL, all_closed).await.ok();
    Ok(())
}

impl Session<'_> {
    fn handle(&mut self, from: MemberId, event: Event) -> Result<(), String> {
        let name = &self.plan.program.processes[from].name;
        match event {
            Event::Called { link, .. } if self.links[from].is_some() => {
                link.abort(&format!("federate `{name}` has already joined"));
            }
            Event::Called { link, fingerprint, .. } if fingerprint != self.fingerprint => {
                let reason = format!(
                    "federate `{name}` and the RTI differ in their build, or in `--timeout`, \
                     `--fast` or a parameter; give every process the same flags"
                );
                eprintln!("warning: {reason}");
                link.abort(&reason);
            }
            Event::Called { link, admit, .. } => {
                self.links[from] = Some(link);
                admit.send(()).ok();
                let addresses = self.links.iter().map(|link| Some(link.as_ref()?.remote_address()));
                if let Some(addresses) = addresses.collect() {
                    self.broadcast(&FromRti::Peers(addresses));
                }
            }
            Event::Frame(ToRti::Ready) => {
                self.ready[from] = true;
                if self.ready.iter().all(|&ready| ready) {
                    let delay = if self.plan.options.settings.fast { 0 } else { START_DELAY };
                    self.broadcast(&FromRti::Start(now() + delay));
                }
            }
            Event::Frame(ToRti::ClockProbe(probe)) => {
                self.send(from, &FromRti::ClockReply { probe, time: now() });
            }
            Event::Frame(ToRti::Notice(notice)) => {
                let handled = self.coordinator.handle(from, notice);
                handled.map_err(|violation| format!("federate `{name}`: {violation}"))?;
            }
            Event::Frame(ToRti::Join(_)) => return Err(format!("federate `{name}` joined twice")),
            Event::Closed(cause) => return Err(format!("federate `{name}` is lost: {cause}")),
        }
        Ok(())
    }

    fn send(&self, to: MemberId, frame: &FromRti) {
        if let Some(link) = &self.links[to] {
            link.send(frame);
        }
    }

    fn broadcast(&self, frame: &FromRti) {
        self.links.iter().flatten().for_each(|link| link.send(frame));
    }
}

fn now() -> i64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(since_epoch.as_nanos()).unwrap_or(i64::MAX)
}
