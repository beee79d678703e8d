//! What a federate does on the RTI's orders, and when a link closes.

use std::sync::mpsc;

use lfc_program::Returns;
use lfc_protocol::{FromRti, MemberId, Order, Peer, Tag, ToRti};
use lfc_transport::quic::{Error, Identity};

use super::FrameExchange;
use crate::federation::joining::{newcomer_calls, shared_pool};
use crate::federation::{out_of_turn, rti_lost};
use crate::process::Process;

impl FrameExchange {
    pub(super) fn obey(&mut self, frame: FromRti) {
        match frame {
            _ if self.has_finished => {}
            FromRti::Order(order) => {
                if let Order::Lost(peer) | Order::Away(peer) = order {
                    self.part_from(peer);
                }
                let outcome = self.lock_to_change().scheduler.handle_order(order);
                self.partition.check(outcome);
            }
            FromRti::Meet(peer) => self.meet(&peer),
            FromRti::Gone(peer) => self.links.forget(peer),
            FromRti::ClockReply { probe, time } => {
                self.clock.iter_mut().for_each(|clock| clock.handle_reply(probe, time))
            }
            FromRti::Explain => {
                let status = self.lock().scheduler.status();
                self.links.tell_rti(&ToRti::Status(status));
            }
            FromRti::Finish(failure) => self.finish(failure),
            other => self.partition.federate.fail(out_of_turn(&other)),
        }
    }

    fn part_from(&mut self, peer: MemberId) {
        self.links.drop_peer(peer, "this federate is taken for lost");
        self.take_frames();
        self.partition.take_mail(&mut self.lock());
        let (frontier, lost) =
            (self.lock().scheduler.frontier_from(peer), &self.plan.program.partitions[peer]);
        // Where it may come back, the RTI says all that there is to say.
        if frontier < Tag::FOREVER && self.plan.returns(lost.federate) == Returns::default() {
            let name = &lost.name;
            let warning = format!(
                "inputs from `{name}` are complete before {frontier}, and absent from there on"
            );
            self.log(move |process| process.warn(warning));
        }
    }

    /// Makes a link to a peer that is back. The RTI has said before that its last life is over, so no
    /// frame of the new one can overtake that news.
    fn meet(&mut self, peer: &Peer) {
        self.links.forget(peer.id);
        self.links.tell_rti(&ToRti::Met(peer.secret));
        if newcomer_calls(peer.address, self.links.endpoint.address()) {
            self.links.await_call(peer.id);
        } else if let Err(error) =
            self.links.call(peer, shared_pool(self.partition.federate.process))
        {
            self.links.tell_rti(&ToRti::Unreachable { peer: peer.id, cause: error.to_string() });
        }
        self.survey_links();
    }

    fn finish(&mut self, failure: Option<String>) {
        if let Some(message) = failure {
            self.log(move |process| process.report(message));
        }
        self.has_finished = true;
        drop(self.lock_to_change());
    }

    fn log(&mut self, print: impl FnOnce(&Process) + Send + 'static) {
        let (federate, (is_printing, has_printed)) = (self.partition.federate, mpsc::channel());
        self.log_threads.push(has_printed);
        federate.spawn("lf-log", move || {
            print(federate.process);
            drop(is_printing);
        });
    }

    /// Call it once the run has finished, or the federate has failed.
    pub(crate) fn close(&mut self) {
        if !std::mem::replace(&mut self.is_closed, true) {
            self.has_finished = true;
            self.links.close(self.partition.federate.has_failed().then_some("it has failed"));
            self.log_threads.drain(..).for_each(|has_printed| _ = has_printed.recv());
        }
    }

    pub(super) fn note_closed_link(&mut self, peer: Identity, error: Error) {
        match (peer, error) {
            _ if self.has_finished => {}
            (Identity::Rti, Error::Finished) => self.finish(None),
            (Identity::Rti, error) => {
                let mut state = self.lock_to_change();
                state.scheduler.lose_coordinator();
                self.partition.observer.inspect(|it| it.note_isolation());
                let completed = state.scheduler.completed();
                drop(state);
                let progress = completed.map_or("no tag is complete".into(), |tag| {
                    format!("its last tag known complete is {tag}")
                });
                let message = rti_lost(error);
                self.links.close(Some(&message));
                self.finish(Some(format!("{message}\n  this federate stops; {progress}")));
            }
            // A peer closes its links only when the RTI has let it go, or has lost it.
            (Identity::Federate(_), Error::Finished | Error::Aborted(_))
            | (Identity::Newcomer(_), _) => {}
            (Identity::Federate(peer), error) => {
                let cause = error.to_string();
                self.links.drop_peer(peer, &cause);
                self.links.arrived.frames.retain(|(from, _)| *from != peer);
                self.take_frames();
                if self.plan.lookahead.graph.peers(self.partition.id.index()).contains(&peer) {
                    self.links.tell_rti(&ToRti::Unreachable { peer, cause });
                }
            }
        }
    }
}
