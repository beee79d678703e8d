//! A publisher, a subscriber, a client or a server: what waits in it, and what becomes of a message.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use lfc_program::{printable, units};
use lfc_protocol::Tag;
use lfc_runtime::{Gate, Refusal};

use crate::dds::Participant;
use crate::interface::{Guid, Identity};
use crate::side::Side;

pub(crate) struct Endpoint {
    pub name: String,
    pub reader: Option<Side>,
    pub writer: Option<Side>,
    pub role: Role,
    /// The action for what arrives, or a publisher's input.
    pub gate: Gate,
    pub depth: usize,
    pub notes: Notes,
}

pub(crate) enum Role {
    Publisher,
    /// With what the reactor cannot take yet, as while it recovers.
    Subscriber(VecDeque<Vec<u8>>),
    Client {
        calls: VecDeque<Call>,
        failed: Gate,
        patience: i64,
    },
    Server(Requests),
}

pub(crate) struct Call {
    /// Until a server is there.
    unsent: Option<Vec<u8>>,
    number: i64,
    made: Instant,
    response: Option<Vec<u8>>,
}

/// Each is in one of these in turn.
#[derive(Default)]
pub(crate) struct Requests {
    /// Until its client can be answered, and the reactor can take it.
    waiting: VecDeque<(Identity, Instant, Vec<u8>)>,
    offered: BTreeMap<Tag, Identity>,
    /// By the number that the reactor has given it.
    taken: BTreeMap<u64, Identity>,
}

/// Each is told once, and what is lost is counted.
#[derive(Default)]
pub(crate) struct Notes {
    told: HashSet<String>,
    losses: BTreeMap<&'static str, u64>,
}

/// For the client of a request to be found.
const LONGEST_DISCOVERY: Duration = Duration::from_secs(10);

/// Gives the value back if it is worth offering again.
fn offer(gate: Gate, value: Vec<u8>) -> Result<Option<Tag>, Vec<u8>> {
    match gate.offer(value) {
        Ok(tag) => Ok(Some(tag)),
        Err((Refusal::Ended | Refusal::Inactive, _) | (_, None)) => Ok(None),
        Err((_, Some(value))) => Err(value),
    }
}

impl Endpoint {
    pub(crate) fn sides(&mut self) -> impl Iterator<Item = &mut Side> {
        self.reader.iter_mut().chain(&mut self.writer)
    }

    pub(crate) fn tell(&mut self, note: &str) {
        if self.notes.told.len() < 100 && self.notes.told.insert(note.into()) {
            self.gate.warn(&printable(&format!("`{}`: {note}", self.name)));
        }
    }

    /// `kind` completes "messages were".
    pub(crate) fn count_loss(&mut self, kind: &'static str, cause: &str) {
        let count = self.notes.losses.entry(kind).or_default();
        *count += 1;
        if *count == 1 {
            self.tell(&format!("a message was {kind}: {cause}"));
        }
    }

    pub(crate) fn tell_losses(&self) {
        for (kind, count) in self.notes.losses.iter().filter(|it| *it.1 > 1) {
            self.gate.warn(&format!("`{}`: {count} messages were {kind}", self.name));
        }
    }

    pub(crate) fn receive(&mut self, peer: Identity, related: Identity, message: &[u8]) {
        let Some(reader) = self.reader.as_ref().filter(|it| !it.is_misfit(&peer.guid)) else {
            return;
        };
        // All clients of a service get all its responses.
        let is_own = |guid: Guid| {
            [&self.reader, &self.writer].into_iter().flatten().any(|it| it.guid == guid)
        };
        if matches!(self.role, Role::Client { .. }) && !is_own(related.guid) {
            return;
        }
        let value = match reader.layout.read_cdr(message) {
            Ok(value) => value,
            Err(cause) => return self.count_loss("malformed", &cause),
        };
        match &mut self.role {
            Role::Publisher => {}
            Role::Subscriber(waiting) => {
                waiting.push_back(value);
                waiting.drain(..waiting.len().saturating_sub(self.depth));
            }
            Role::Client { calls, .. } => {
                let call =
                    calls.iter_mut().find(|it| it.unsent.is_none() && it.number == related.number);
                call.map(|it| it.response.get_or_insert(value));
            }
            Role::Server(it)
                if it.waiting.len() + it.offered.len() + it.taken.len() < self.depth =>
            {
                it.waiting.push_back((peer, Instant::now(), value));
            }
            Role::Server(_) => self.count_loss("dropped", "`depth` requests have no response yet"),
        }
    }

    /// A client's request.
    pub(crate) fn call(&mut self, request: &[u8]) {
        if let Role::Client { calls, .. } = &mut self.role {
            calls.push_back(Call {
                unsent: Some(request.into()),
                number: 0,
                made: Instant::now(),
                response: None,
            });
        }
    }

    /// The reactor has the request of this tag, and those before it that it has not taken are gone.
    pub(crate) fn take(&mut self, tag: Tag, number: u64) {
        if let Role::Server(Requests { offered, taken, .. }) = &mut self.role {
            taken.extend(offered.get(&tag).map(|&request| (number, request)));
            offered.retain(|&own, _| own > tag);
        }
    }

    /// `None` for one that did not come through DDS, as in a replay.
    pub(crate) fn request(&mut self, number: u64) -> Option<Identity> {
        if let Role::Server(requests) = &mut self.role {
            requests.taken.remove(&number)
        } else {
            None
        }
    }

    /// Moves on all that can move. Returns whether anything still waits.
    pub(crate) fn advance(&mut self, dds: &Participant) -> bool {
        let (gate, sides) = (self.gate, self.reader.as_ref().zip(self.writer.as_ref()));
        match (&mut self.role, sides) {
            (Role::Subscriber(waiting), _) => {
                while let Some(value) = waiting.pop_front() {
                    if let Err(value) = offer(gate, value) {
                        waiting.push_front(value);
                        break;
                    }
                }
                !waiting.is_empty()
            }
            (Role::Client { calls, failed, patience }, Some((reader, writer))) => {
                send_calls(calls, dds, reader, writer);
                while let Some(call) = calls.pop_front_if(|it| {
                    it.response.is_some() || it.made.elapsed().as_nanos() > *patience as u128
                }) {
                    let cause = if call.unsent.is_some() { "no server" } else { "no response" };
                    let cause = || {
                        format!("`{}` has {cause} after {}", self.name, units::format(*patience))
                    };
                    let text = |text: String| {
                        [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
                    };
                    let (gate, value) =
                        call.response.map_or_else(|| (*failed, text(cause())), |it| (gate, it));
                    if let Err(value) = offer(gate, value) {
                        let response = Some(value).filter(|_| gate.ty() != failed.ty());
                        calls.push_front(Call { response, ..call });
                        break;
                    }
                }
                !calls.is_empty()
            }
            (Role::Server(Requests { waiting, offered, .. }), Some((_, writer))) => {
                let mut expired = 0;
                for (request, since, value) in std::mem::take(waiting) {
                    let is_reached = writer.reaches(&request.guid);
                    match if is_reached { offer(gate, value) } else { Err(value) } {
                        Ok(tag) => offered.extend(tag.map(|tag| (tag, request))),
                        Err(_) if since.elapsed() >= LONGEST_DISCOVERY => expired += 1,
                        Err(value) => waiting.push_back((request, since, value)),
                    }
                }
                let has_more = !waiting.is_empty();
                (0..expired)
                    .for_each(|_| self.count_loss("dropped", "it could not be answered in time"));
                has_more
            }
            _ => false,
        }
    }
}

fn send_calls(calls: &mut VecDeque<Call>, dds: &Participant, reader: &Side, writer: &Side) {
    if !writer.peers().any(|server| reader.reaches(server)) {
        return;
    }
    // With this, Fast DDS holds its response until it has found that reader.
    let related = Identity { guid: reader.guid, number: 0 };
    for call in calls {
        match call.unsent.as_ref().map(|request| dds.write(&writer.guid, request, Some(&related))) {
            Some(Ok(number)) => (call.unsent, call.number) = (None, number),
            Some(Err(_)) => return,
            None => {}
        }
    }
}
