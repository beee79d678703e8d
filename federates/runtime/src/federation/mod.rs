//! A federate's links to the RTI and to its peers. They live on a thread of their own, so that a
//! long reaction neither holds messages back nor looks like a crash.

mod clock_sync;
mod joining;

use std::sync::Once;

use lfc_program::Plan;
use lfc_protocol::{FromRti, MemberId, PeerFrame, ToRti};
use lfc_quic::{Error, Receiver, Sender};
use lfc_scheduler::Payload;
use serde_bytes::ByteBuf;
use tokio::sync::Notify;

use crate::clock::CLOCK;
use crate::failure::{fail, spawn};
use crate::instances::mismatch;
use crate::partition::{Partition, or_fail};
use joining::Joined;

pub struct Federation {
    has_news: Notify,
    started: Once,
    finished: Once,
}

impl Default for Federation {
    fn default() -> Self {
        Self { has_news: Notify::new(), started: Once::new(), finished: Once::new() }
    }
}

impl Federation {
    /// Returns once the start time is agreed.
    pub fn join(&'static self, plan: &'static Plan, partition: &'static Partition) {
        spawn("lf-network", move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.unwrap_or_else(|error| fail(format!("no network: {error}")));
            runtime.block_on(self.serve(plan, partition)).unwrap_or_else(|error| fail(error));
            self.finished.call_once(|| {});
        });
        self.started.wait();
    }

    pub fn flush(&self) {
        self.has_news.notify_one();
    }

    /// Returns once no other federate needs anything more from this one.
    pub fn await_finish(&self) {
        self.finished.wait();
    }

    async fn serve(
        &self,
        plan: &'static Plan,
        partition: &'static Partition,
    ) -> Result<(), String> {
        let Joined { endpoint, mut rti, peers, mut clock, start } =
            joining::join(plan, partition.id.index()).await?;
        CLOCK.set_start(start);
        self.started.call_once(|| {});

        let mut senders = vec![None; plan.program.processes.len()];
        for (id, link) in peers {
            senders[id] = Some(link.sender);
            tokio::spawn(listen(plan, partition, id, link.receiver));
        }
        loop {
            tokio::select! {
                () = self.has_news.notified() => {}
                () = clock.next_probe() => clock.probe(&rti.sender),
                frame = rti.receiver.receive() => match frame.map_err(rti_lost)? {
                    FromRti::Order(order) => {
                        partition.change(|it| or_fail(it.handle_order(order), it.tag()));
                    }
                    FromRti::ClockReply { probe, time } => clock.handle_reply(probe, time),
                    FromRti::Finish => break,
                    other => return Err(out_of_turn(&other)),
                },
            }
            send_news(partition, &rti.sender, &senders);
        }
        endpoint.close(None).await;
        Ok(())
    }
}

/// Promises are made here, at the last moment, so that a newer one replaces an unsent one.
fn send_news(partition: &Partition, rti: &Sender, peers: &[Option<Sender>]) {
    let mut state = partition.lock();
    let scheduler = &mut state.scheduler;
    scheduler.promise();
    let frames: Vec<_> = std::iter::from_fn(|| scheduler.poll_frame()).collect();
    let notices: Vec<_> = std::iter::from_fn(|| scheduler.poll_notice()).collect();
    drop(state);
    for (to, frame) in frames {
        let frame = frame.map(|payload| match payload {
            Payload::Bytes(bytes) => ByteBuf::from(bytes),
            _ => mismatch(),
        });
        peers[to].as_ref().expect("every channel has a link").send(&frame);
    }
    notices.into_iter().for_each(|notice| rti.send(&ToRti::Notice(notice)));
}

async fn listen(plan: &Plan, partition: &Partition, from: MemberId, mut link: Receiver) {
    let error = loop {
        // All that came together wakes the scheduler once.
        let first = link.receive::<PeerFrame<ByteBuf>>().await;
        let rest = std::iter::from_fn(|| link.buffered().transpose());
        let frames = match std::iter::once(first).chain(rest).collect::<Result<Vec<_>, _>>() {
            Ok(frames) => frames,
            Err(error) => break error,
        };
        let has_news = partition.change(|scheduler| {
            for frame in frames {
                let frame = frame.map(|bytes| Payload::Bytes(bytes.into_vec()));
                or_fail(scheduler.handle_frame(from, frame), scheduler.tag());
            }
            scheduler.has_news()
        });
        if has_news {
            crate::process::get().flush();
        }
    };
    // A federate that has every message can do without its peers.
    if !matches!(error, Error::Finished) && !partition.lock().scheduler.is_finished() {
        fail(format!("lost federate `{}`: {error}", plan.program.processes[from].name));
    }
}

fn rti_lost(error: Error) -> String {
    match error {
        Error::Aborted(reason) => format!("stopped by the RTI: {reason}"),
        error => format!("lost the RTI: {error}"),
    }
}

fn out_of_turn(frame: &FromRti) -> String {
    format!("protocol violation: the RTI sent {frame:?} out of turn")
}
