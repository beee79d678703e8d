//! A federate's participant, with the endpoints of its reactors and the thread that serves them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use lfc_ros_messages::names::Node;
use lfc_runtime::Gate;
use parking_lot::{Condvar, Mutex};

use crate::dds::{Event, Participant, Peer};
use crate::endpoint::Endpoint;
use crate::environment::Environment;
use crate::graph::Graph;
use crate::interface::Guid;

/// How often its thread looks at the time while something waits, and while nothing does.
const PATIENCE_MS: [u32; 2] = [5, 50];
const LONGEST_AWAIT: Duration = Duration::from_secs(30);

/// By their federates.
static SESSIONS: Mutex<BTreeMap<usize, Weak<Session>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Session {
    pub dds: Participant,
    state: Mutex<State>,
    has_news: Condvar,
}

struct State {
    /// One that is closed leaves a gap.
    endpoints: Vec<Option<Endpoint>>,
    peers: HashMap<Guid, Peer>,
    graph: Graph,
}

impl State {
    fn endpoints(&mut self) -> impl Iterator<Item = &mut Endpoint> {
        self.endpoints.iter_mut().flatten()
    }

    fn is_closed(&self) -> bool {
        !self.endpoints.is_empty() && self.endpoints.iter().all(Option::is_none)
    }
}

impl Session {
    /// That of the gate's federate. `None` if the environment has it look for nobody.
    pub(crate) fn of(gate: Gate) -> Result<Option<Arc<Self>>, String> {
        let (mut sessions, (key, _)) = (SESSIONS.lock(), gate.federate());
        sessions.retain(|_, it| it.upgrade().is_some_and(|it| !it.state.lock().is_closed()));
        if let Some(known) = sessions.get(&key).and_then(Weak::upgrade) {
            return Ok(Some(known));
        }
        let Environment { domain, is_local: Some(is_local), warnings } = Environment::read()?
        else {
            return Ok(None);
        };
        warnings.iter().for_each(|it| gate.warn(it));
        let dds = Participant::join(gate.directory(), domain, is_local)?;
        let state = State { endpoints: vec![], peers: HashMap::new(), graph: Graph::new(&dds)? };
        let session = Arc::new(Self { dds, state: Mutex::new(state), has_news: Condvar::new() });
        sessions.insert(key, Arc::downgrade(&session));
        let served = session.clone();
        gate.spawn("lf-ros", move || served.serve(gate));
        Ok(Some(session))
    }

    /// Returns its position. No event is handled while `make` adds its readers and writers.
    pub(crate) fn add(
        &self,
        node: &Node,
        make: impl FnOnce() -> Result<Endpoint, String>,
    ) -> Result<usize, String> {
        let State { endpoints, peers, graph } = &mut *self.state.lock();
        let mut endpoint = make()?;
        graph.add(
            &self.dds,
            node,
            [&endpoint.reader, &endpoint.writer].map(|it| it.as_ref().map(|it| it.guid)),
        )?;
        peers.iter().for_each(|(&guid, peer)| examine(&mut endpoint, guid, peer));
        endpoints.push(Some(endpoint));
        Ok(endpoints.len() - 1)
    }

    /// `None` if it is closed.
    pub(crate) fn with<T>(
        &self,
        position: usize,
        work: impl FnOnce(&mut Endpoint) -> T,
    ) -> Option<T> {
        self.state.lock().endpoints[position].as_mut().map(work)
    }

    pub(crate) fn await_peers(&self, position: usize, count: usize) -> Result<(), String> {
        let (mut state, end) = (self.state.lock(), Instant::now() + LONGEST_AWAIT);
        while let Some(Endpoint { writer: Some(writer), name, .. }) = &state.endpoints[position] {
            match writer.peers().count() {
                found if found >= count => break,
                found if Instant::now() >= end => {
                    return Err(format!(
                        "`{name}` has {found} of its {count} subscribers after {LONGEST_AWAIT:?}"
                    ));
                }
                _ => _ = self.has_news.wait_until(&mut state, end),
            }
        }
        Ok(())
    }

    pub(crate) fn close(&self, position: usize) {
        let Some(endpoint) = self.state.lock().endpoints[position].take() else { return };
        endpoint.tell_losses();
        endpoint.writer.inspect(|writer| self.dds.flush(&writer.guid));
        if self.state.lock().is_closed() {
            self.dds.leave();
        }
    }

    fn serve(&self, gate: Gate) {
        let (mut is_waiting, mut is_over) = (false, false);
        while !is_over {
            self.dds.next(PATIENCE_MS[usize::from(!is_waiting)], |event| {
                let mut state = self.state.lock();
                is_over = state.is_closed() || (event.is_none() && gate.is_over());
                if let Some(event) = event {
                    self.handle(&mut state, event);
                }
                is_waiting = state.endpoints().fold(false, |any, it| it.advance(&self.dds) | any);
            });
        }
        self.dds.leave();
    }

    fn handle(&self, state: &mut State, event: Event) {
        let has = |endpoint: &mut Endpoint, own| endpoint.sides().any(|side| side.guid == own);
        match event {
            Event::Sample { own, peer, related, message } => {
                state.endpoints().for_each(|it| {
                    if has(it, own) {
                        it.receive(peer, related, message)
                    }
                });
            }
            Event::Found(guid, peer) => {
                state.endpoints().for_each(|it| examine(it, guid, &peer));
                state.peers.insert(guid, peer);
            }
            Event::Lost(guid) => {
                state.endpoints().flat_map(Endpoint::sides).for_each(|side| side.forget(&guid));
                state.peers.remove(&guid);
            }
            Event::Matched { own, peer } => {
                state
                    .endpoints()
                    .flat_map(Endpoint::sides)
                    .filter(|it| it.guid == own)
                    .for_each(|it| it.note_match(peer));
                self.has_news.notify_all();
            }
            Event::Incompatible { own, policy } => {
                let note = format!(
                    "a peer's QoS does not fit in its {policy}, so no message passes between the two"
                );
                state.endpoints().for_each(|it| {
                    if has(it, own) {
                        it.tell(&note)
                    }
                });
            }
        }
    }
}

fn examine(endpoint: &mut Endpoint, guid: Guid, peer: &Peer) {
    let fault = endpoint.sides().find_map(|side| side.examine(guid, peer));
    fault.inspect(|fault| endpoint.tell(fault));
}
