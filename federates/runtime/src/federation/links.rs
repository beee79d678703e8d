//! Carries a federate's frames: through shared memory to the peers that have it, and over QUIC to
//! the other peers and to the RTI.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::ErrorKind;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::Arc;
use std::time::Instant;

use lfc_protocol::codec::{self, DecodeError};
use lfc_protocol::{Frame, FromRti, MemberId, Notice, Peer, PeerFrame, ToRti};
use lfc_scheduler::{Payload, PayloadOf};
use lfc_transport::quic::{Endpoint, Error, Event, Identity};
use lfc_transport::shm::{Borrow, Pool};

use super::framing::{self, Head};
use crate::host::PartitionHost;
use crate::message::Message;
use lfc_transport::system::{WaitSet, is_readable};

/// The most that one ring gives at a time, so that none keeps the others waiting.
const READ: usize = 32 << 10;
/// How many looks at a ring take about a microsecond.
const GLANCES: usize = 32;

pub(crate) struct Links {
    pub endpoint: Endpoint,
    pub arrived: Arrived,
    /// Readable when the RTI has ended, if it is on this host.
    pub rti_process: Option<OwnedFd>,
    /// In the order of their peers.
    shared: Vec<(MemberId, lfc_transport::shm::Link)>,
    /// The peers that have come back, and are to call.
    awaited: Vec<MemberId>,
    buffer: Vec<u8>,
}

#[derive(Default)]
pub(crate) struct Arrived {
    pub frames: Vec<(MemberId, PeerFrame<Message>)>,
    pub from_rti: VecDeque<FromRti>,
    /// What came with [`FromRti::Resume`].
    pub part: Vec<u8>,
    pub opened: Vec<Identity>,
    pub closed: Vec<(Identity, Error)>,
}

impl Arrived {
    #[inline]
    fn add(
        &mut self,
        from: MemberId,
        Frame { head, body }: Frame,
        borrow: Borrow,
    ) -> Result<(), DecodeError> {
        let frame = match codec::decode::<Head>(head)? {
            PeerFrame::Data { channel, tag, payload: Some(loans) } => {
                PeerFrame::Data { channel, tag, payload: framing::join(loans, &body, borrow)? }
            }
            frame => frame.map(|_| body.into()),
        };
        self.frames.push((from, frame));
        Ok(())
    }
}

impl Links {
    pub(crate) fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            arrived: Arrived::default(),
            rti_process: None,
            shared: vec![],
            awaited: vec![],
            buffer: vec![0; READ],
        }
    }

    pub(crate) fn add_shared(&mut self, peer: MemberId, link: lfc_transport::shm::Link) {
        self.shared.insert(self.shared.partition_point(|(id, _)| *id < peer), (peer, link));
    }

    #[inline]
    pub(crate) fn shared(&mut self, peer: MemberId) -> Option<&mut lfc_transport::shm::Link> {
        let index = self.shared.binary_search_by_key(&peer, |(id, _)| *id).ok()?;
        Some(&mut self.shared[index].1)
    }

    /// Takes in what a peer has left in shared memory, and closes the link.
    pub(crate) fn drop_peer(&mut self, peer: MemberId, reason: &str) {
        for _ in 0..lfc_transport::shm::RING.div_ceil(READ) {
            self.read_rings();
        }
        self.shared.retain(|(id, _)| *id != peer);
        self.endpoint.abort(Identity::Federate(peer), reason);
    }

    /// Leaves nothing of a peer's last link, or of an attempt at one, that could pass for the next.
    pub(crate) fn forget(&mut self, peer: MemberId) {
        self.shared.retain(|(id, _)| *id != peer);
        self.endpoint.abort(Identity::Federate(peer), "this federate is taken for lost");
        let Arrived { frames, opened, closed, .. } = &mut self.arrived;
        frames.retain(|(from, _)| *from != peer);
        opened.retain(|other| *other != Identity::Federate(peer));
        closed.retain(|(other, _)| *other != Identity::Federate(peer));
        self.stop_awaiting(|_, other| other == peer);
    }

    /// Calls a peer at its listener if that is on this host, and otherwise over QUIC.
    pub(crate) fn call(&mut self, peer: &Peer, pool: Option<&Arc<Pool>>) -> Result<(), Error> {
        let call = |(name, pool)| lfc_transport::shm::call(name, peer.secret, pool).ok();
        match peer.listener.zip(pool).and_then(call) {
            Some(link) => self.add_shared(peer.id, link),
            None => self.endpoint.connect(peer.address, Identity::Federate(peer.id))?,
        }
        Ok(())
    }

    /// Answers calls until this peer has made one.
    pub(crate) fn await_call(&mut self, peer: MemberId) {
        self.awaited.push(peer);
        self.endpoint.answer_again();
    }

    #[cold]
    fn stop_awaiting(&mut self, is_over: impl Fn(&Endpoint, MemberId) -> bool) {
        let was_waiting = !self.awaited.is_empty();
        self.awaited.retain(|&peer| !is_over(&self.endpoint, peer));
        if was_waiting && self.awaited.is_empty() {
            self.endpoint.stop_answering();
        }
    }

    pub(crate) fn close(&mut self, failure: Option<&str>) {
        self.shared.clear();
        self.endpoint.close(failure);
    }

    pub(crate) fn tell_rti(&mut self, frame: &ToRti) {
        self.endpoint.send(Identity::Rti, frame);
    }

    pub(crate) fn notify(&mut self, notice: Notice) {
        self.tell_rti(&ToRti::Notice(notice));
    }

    /// A frame for a peer that is gone is dropped.
    #[inline]
    pub(crate) fn send(&mut self, to: MemberId, frame: PeerFrame<PayloadOf<PartitionHost>>) {
        match frame {
            PeerFrame::Data {
                channel,
                tag,
                payload: Payload::Bytes(Message::Small { length, bytes }),
            } => {
                self.push(to, &Head::Data { channel, tag, payload: None }, bytes[..length].into());
            }
            PeerFrame::Data { channel, tag, payload: Payload::Bytes(message) } => {
                let (payload, body) = match self.shared(to).filter(|_| message.has_blocks()) {
                    Some(link) => framing::split(&message, link),
                    None => (None, message.into_bytes()),
                };
                self.push(to, &Head::Data { channel, tag, payload }, body.into());
            }
            frame => {
                let head = frame.map(|_| unreachable!("only bytes leave a process"));
                self.push(to, &head, Cow::default());
            }
        }
    }

    #[inline]
    fn push(&mut self, to: MemberId, head: &Head, body: Cow<[u8]>) {
        let outbox = match self.shared(to) {
            Some(link) => Some(&mut link.outbox),
            None => self.endpoint.outbox(Identity::Federate(to)),
        };
        if let Some(outbox) = outbox {
            outbox.push(head, body);
        }
    }

    /// Sends what has room.
    #[inline]
    pub(crate) fn transmit(&mut self) {
        self.for_each_shared(|_, link, _, _| link.transmit());
        self.endpoint.transmit();
    }

    /// Spins for a moment, or until a ring has something or there is mail.
    pub(crate) fn watch_rings(&self, has_mail: impl Fn() -> bool) {
        for _ in 0..GLANCES.checked_div(self.shared.len()).unwrap_or(0) {
            if has_mail() || self.shared.iter().any(|(_, link)| link.has_input()) {
                return;
            }
            std::hint::spin_loop();
        }
    }

    #[inline]
    pub(crate) fn read_rings(&mut self) {
        self.for_each_shared(|peer, link, arrived, buffer| {
            link.receive(buffer, |frame, borrow| arrived.add(peer, frame, borrow))
        });
    }

    pub(crate) fn read_socket(&mut self) {
        let arrived = &mut self.arrived;
        self.endpoint.receive(|event| {
            match event {
                Event::Frame(Identity::Federate(id), frame) => {
                    arrived.add(id, frame, &mut |_| Err(ErrorKind::Unsupported.into()))?
                }
                Event::Frame(Identity::Rti, it) => {
                    let frame = codec::decode(it.head)?;
                    if frame == FromRti::Resume {
                        arrived.part = it.body.into_owned();
                    }
                    arrived.from_rti.push_back(frame);
                }
                Event::Opened(peer) => arrived.opened.push(peer),
                Event::Closed(peer, error) => arrived.closed.push((peer, error)),
                Event::Frame(Identity::Newcomer(_), _) | Event::Refused(..) => {}
            }
            Ok(())
        });
        if !self.awaited.is_empty() {
            self.stop_awaiting(|endpoint, peer| {
                endpoint.address_of(Identity::Federate(peer)).is_some()
            });
        }
    }

    /// Closes the links for which `action` fails.
    #[inline]
    fn for_each_shared(
        &mut self,
        mut action: impl FnMut(
            MemberId,
            &mut lfc_transport::shm::Link,
            &mut Arrived,
            &mut [u8],
        ) -> Result<(), DecodeError>,
    ) {
        self.shared.retain_mut(|(peer, link)| {
            let Err(error) = action(*peer, link, &mut self.arrived, &mut self.buffer) else {
                return true;
            };
            self.arrived.closed.push((Identity::Federate(*peer), Error::Other(error.to_string())));
            false
        });
    }

    /// The files to sleep on, and until when. Follow it with [`Self::end_sleep`].
    pub(crate) fn prepare_to_sleep(&mut self) -> (WaitSet, Option<Instant>) {
        let wakers = self.shared.iter().map(|(_, link)| link.as_fd().as_raw_fd());
        let files = wakers
            .chain(self.endpoint.files().map(|file| file.as_raw_fd()))
            .chain(self.rti_process.iter().map(AsRawFd::as_raw_fd))
            .collect();
        match self.shared.iter_mut().all(|(_, link)| link.prepare_to_sleep()) {
            true => (files, self.endpoint.deadline()),
            false => (files, Some(Instant::now())),
        }
    }

    pub(crate) fn end_sleep(&mut self, files: &WaitSet) {
        let mut is_ready = files.are_ready();
        self.shared.retain_mut(|(_, link)| {
            link.end_sleep();
            // When a peer's process ends, the RTI decides what that means.
            is_ready.next() != Some(true) || link.take_wake_up() || link.has_input()
        });
        if self.rti_process.as_ref().is_some_and(|process| files.is_ready(process)) {
            self.check_rti_process();
        }
    }

    pub(crate) fn check_rti_process(&mut self) {
        if self.rti_process.take_if(|process| is_readable(process)).is_some() {
            // Its last words say more than its end.
            (0..2).for_each(|_| self.read_socket());
            if self.endpoint.address_of(Identity::Rti).is_some() {
                self.arrived.closed.push((Identity::Rti, Error::Other("its process ended".into())));
            }
        }
    }
}
