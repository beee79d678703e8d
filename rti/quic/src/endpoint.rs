//! A process's UDP socket, on which it both calls and answers, and its links to the others.
//!
//! Its owner calls [`Endpoint::receive`] when the socket is readable or the deadline has come, and
//! [`Endpoint::transmit`] after that or after any other call.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lfc_protocol::codec::DecodeError;
use lfc_protocol::{Frame, Outbox};
use quinn_proto::ConnectionError::TimedOut;
use quinn_proto::Event::{Connected, ConnectionLost, Stream};
use quinn_proto::congestion::CubicConfig;
use quinn_proto::{
    ClientConfig, ConnectionHandle, DatagramEvent, EcnCodepoint, EndpointConfig, ServerConfig,
    TransportConfig,
};
use quinn_udp::RecvMeta;

use crate::credentials::PROTOCOL;
use crate::link::Link;
use crate::socket::{Buffer, Socket};
use crate::{Credentials, Error, Identity};

/// The longest time between heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// How many callers may be proving who they are. Others are ignored, and call again.
const MOST_CALLERS: usize = 256;
/// With more than this, a caller must first show that its address is its own.
pub(crate) const TRUSTED_CALLERS: usize = 32;
/// So that a flood cannot keep the owner from its other work.
const MOST_READS: usize = 256;
/// Larger packets double the throughput of loopback, which needs no search for its limit.
const LOOPBACK_MTU: u16 = 6500;
/// QUIC's default suits the internet, and makes a lost handshake packet cost a second.
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(10);

/// A peer that exceeds one is dropped.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The bytes in the body of a frame.
    pub body: usize,
    /// The bytes that wait for it to read.
    pub backlog: usize,
    /// Of the two ends of a link, the one with the lesser decides.
    pub silence: Option<Duration>,
}

pub struct Endpoint {
    socket: Socket,
    buffer: Buffer,
    pub(crate) links: Links,
    pub(crate) client: ClientConfig,
}

pub(crate) struct Links {
    quic: quinn_proto::Endpoint,
    all: BTreeMap<ConnectionHandle, Link>,
    by_peer: BTreeMap<Identity, ConnectionHandle>,
    /// Those that may have something to send.
    active: Vec<ConnectionHandle>,
    /// No timer expires before this.
    next_timer: Option<Instant>,
    limits: Limits,
    packets: Vec<u8>,
}

pub enum Event<'a> {
    Opened(Identity),
    Frame(Identity, Frame<'a>),
    Closed(Identity, Error),
    /// Somebody called, and did not prove who they are.
    Refused(SocketAddr, Error),
}

impl Endpoint {
    pub fn bind(
        address: SocketAddr,
        credentials: &Credentials,
        limits: Limits,
    ) -> Result<Self, Error> {
        let socket = Socket::bind(address).map_err(|error| {
            let help = match error.kind() {
                ErrorKind::AddrInUse => {
                    "; another program has that UDP port, so end it or choose another"
                }
                _ => "",
            };
            Error::Other(format!("cannot listen on {address}: {error}{help}"))
        })?;
        // QUIC counts from the first heartbeat that gets no answer.
        let heartbeat = limits.silence.map_or(HEARTBEAT, |limit| HEARTBEAT.min(limit / 5));
        let patience = limits.silence.and_then(|limit| (limit - heartbeat).try_into().ok());

        let (mut config, mut transport) = (EndpointConfig::default(), TransportConfig::default());
        transport
            .keep_alive_interval(Some(heartbeat))
            .max_idle_timeout(patience)
            .initial_rtt(INITIAL_ROUND_TRIP)
            .datagram_receive_buffer_size(None)
            .max_concurrent_bidi_streams(0u8.into())
            .max_concurrent_uni_streams(1u8.into());
        if address.ip().is_loopback() {
            config.max_udp_payload_size(LOOPBACK_MTU).map_err(Error::other)?;
            transport.initial_mtu(LOOPBACK_MTU).mtu_discovery_config(None);
            // The default holds fewer than two such packets, with which a handshake can stall.
            let mut congestion = CubicConfig::default();
            congestion.initial_window(10 * u64::from(LOOPBACK_MTU));
            transport.congestion_controller_factory(Arc::new(congestion));
        }
        let transport = Arc::new(transport);
        let mut server = ServerConfig::with_crypto(Arc::new(credentials.server_crypto()?));
        server.transport_config(transport.clone());
        let mut client = ClientConfig::new(Arc::new(credentials.client_crypto(PROTOCOL)?));
        client.transport_config(transport);

        let (config, server) = (Arc::new(config), Some(Arc::new(server)));
        let links = Links {
            quic: quinn_proto::Endpoint::new(config, server, !socket.may_fragment(), None),
            all: BTreeMap::new(),
            by_peer: BTreeMap::new(),
            active: vec![],
            next_timer: None,
            limits,
            packets: vec![],
        };
        Ok(Self { socket, buffer: Buffer::default(), links, client })
    }

    pub fn address(&self) -> SocketAddr {
        self.socket.inner.local_addr().expect("the socket is bound")
    }

    pub fn address_of(&self, peer: Identity) -> Option<SocketAddr> {
        Some(self.links.all[self.links.by_peer.get(&peer)?].connection.remote_address())
    }

    pub fn connect(&mut self, address: SocketAddr, peer: Identity) -> Result<(), Error> {
        let (links, config) = (&mut self.links, self.client.clone());
        let call = links.quic.connect(Instant::now(), config, address, &peer.host_name());
        let (handle, connection) = call.map_err(Error::other)?;
        links.all.insert(handle, Link::new(connection, Some(peer), links.limits.body));
        links.by_peer.insert(peer, handle);
        links.activate(handle);
        Ok(())
    }

    /// `None` if there is no link to this peer.
    #[inline]
    pub fn outbox(&mut self, peer: Identity) -> Option<&mut Outbox> {
        let handle = *self.links.by_peer.get(&peer)?;
        Some(&mut self.links.activate(handle)?.outbox)
    }

    /// A frame for a peer that has no link is dropped.
    pub fn send(&mut self, peer: Identity, frame: &impl serde::Serialize) {
        if let Some(outbox) = self.outbox(peer) {
            outbox.push(frame, Default::default());
        }
    }

    /// Closes one link. The peer gets the reason as [`Error::Aborted`].
    pub fn abort(&mut self, peer: Identity, reason: &str) {
        if let Some(&handle) = self.links.by_peer.get(&peer) {
            self.links.close(handle, Some(reason));
        }
    }

    /// Closes every link, with the reason if the run has failed. To see that acknowledged would
    /// delay every exit.
    pub fn close(&mut self, failure: Option<&str>) {
        for handle in self.links.all.keys().copied().collect::<Vec<_>>() {
            self.links.close(handle, failure);
        }
        self.transmit();
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.links.all.values().filter_map(|link| link.deadline).min()
    }

    /// Reads the socket and runs the timers. A link closes when `handle` rejects one of its frames.
    /// Returns whether the socket may hold more.
    pub fn receive(&mut self, mut handle: impl FnMut(Event) -> Result<(), DecodeError>) -> bool {
        let Self { socket, buffer, links, .. } = self;
        let mut has_more = false;
        // After a pause, a link must not time out while its heartbeats wait in the socket.
        for _ in 0..MOST_READS {
            has_more = socket.receive(buffer, |meta, datagram| {
                if let Err(error) = links.take_datagram(socket, meta, datagram) {
                    handle(Event::Refused(meta.addr, error)).ok();
                }
            });
            if !has_more || links.next_timer.is_none_or(|time| time > Instant::now()) {
                break;
            }
        }
        links.run_timers();
        for index in 0..links.active.len() {
            links.tell(links.active[index], &mut handle);
        }
        has_more
    }

    #[inline]
    pub fn transmit(&mut self) {
        let links = &mut self.links;
        for handle in links.active.drain(..) {
            let Some(link) = links.all.get_mut(&handle) else { continue };
            link.is_active = false;
            link.transmit(&self.socket, &mut links.packets);
            links.next_timer = links.next_timer.into_iter().chain(link.deadline).min();
        }
    }
}

impl AsRawFd for Endpoint {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.inner.as_raw_fd()
    }
}

impl Links {
    /// How many links have no known peer.
    pub(crate) fn callers(&self) -> usize {
        self.all.len() - self.by_peer.len()
    }

    #[inline]
    fn activate(&mut self, handle: ConnectionHandle) -> Option<&mut Link> {
        let link = self.all.get_mut(&handle)?;
        if !std::mem::replace(&mut link.is_active, true) {
            self.active.push(handle);
        }
        Some(link)
    }

    fn close(&mut self, handle: ConnectionHandle, failure: Option<&str>) {
        let Some(link) = self.activate(handle) else { return };
        link.close(failure);
        if let Some(peer) = link.peer.take() {
            self.by_peer.remove(&peer);
        }
    }

    /// Fails if the datagram is a call that cannot be answered.
    fn take_datagram(
        &mut self,
        socket: &Socket,
        meta: &RecvMeta,
        datagram: &[u8],
    ) -> Result<(), Error> {
        let (callers, now, reply) = (self.callers(), Instant::now(), &mut self.packets);
        let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
        reply.clear();
        let bytes = bytes::BytesMut::from(datagram);
        match self.quic.handle(now, meta.addr, meta.dst_ip, ecn, bytes, reply) {
            Some(DatagramEvent::ConnectionEvent(handle, event)) => {
                if let Some(link) = self.activate(handle) {
                    link.connection.handle_event(event);
                }
            }
            Some(DatagramEvent::NewConnection(call)) => {
                if callers >= MOST_CALLERS {
                    self.quic.ignore(call);
                    return Ok(());
                }
                if callers >= TRUSTED_CALLERS && !call.remote_address_validated() {
                    match self.quic.retry(call, reply) {
                        Ok(transmit) => socket.send(&transmit, reply),
                        Err(refusal) => self.quic.ignore(refusal.into_incoming()),
                    }
                    return Ok(());
                }
                let answer = self.quic.accept(call, now, reply, None);
                let (handle, connection) = answer.map_err(|refusal| {
                    refusal.response.inspect(|transmit| socket.send(transmit, reply));
                    Error::from(refusal.cause)
                })?;
                self.all.insert(handle, Link::new(connection, None, self.limits.body));
                self.activate(handle);
            }
            Some(DatagramEvent::Response(transmit)) => socket.send(&transmit, reply),
            None => {}
        }
        Ok(())
    }

    fn run_timers(&mut self) {
        let now = Instant::now();
        if self.next_timer.take_if(|time| *time <= now).is_none() {
            return;
        }
        for (&handle, link) in &mut self.all {
            if link.deadline.take_if(|time| *time <= now).is_some() {
                link.connection.handle_timeout(now);
                if !std::mem::replace(&mut link.is_active, true) {
                    self.active.push(handle);
                }
            }
            self.next_timer = self.next_timer.into_iter().chain(link.deadline).min();
        }
    }

    /// Passes on what has happened to one link.
    fn tell(
        &mut self,
        id: ConnectionHandle,
        handle: &mut impl FnMut(Event) -> Result<(), DecodeError>,
    ) {
        while let Some(link) = self.all.get_mut(&id) {
            let is_shaking_hands = link.gives_up_at.is_some();
            let outcome = match (link.connection.poll(), link.peer) {
                (Some(Connected), _) => self.admit(id).map(|peer| _ = handle(Event::Opened(peer))),
                (Some(Stream(_)), Some(peer)) => link.read(|it| handle(Event::Frame(peer, it))),
                (Some(ConnectionLost { reason: TimedOut }), _) if is_shaking_hands => {
                    Err(Error::NoAnswer)
                }
                (Some(ConnectionLost { reason }), _) => Err(reason.into()),
                (Some(_), _) => Ok(()),
                (None, _) if link.gives_up_at.is_some_and(|it| it <= Instant::now()) => {
                    Err(Error::NoAnswer)
                }
                (None, Some(_)) if link.outbox.size() > self.limits.backlog => {
                    Err(Error::other("it does not read what it is sent"))
                }
                (None, _) => break,
            };
            if let Err(error) = outcome {
                let (peer, address) =
                    (self.all[&id].peer, self.all[&id].connection.remote_address());
                self.close(id, Some(&error.to_string()));
                match peer {
                    Some(peer) => handle(Event::Closed(peer, error)).ok(),
                    None => handle(Event::Refused(address, error)).ok(),
                };
            }
        }
        let Some(link) = self.all.get_mut(&id) else { return };
        while let Some(event) = link.connection.poll_endpoint_events() {
            let is_drained = event.is_drained();
            if let Some(answer) = self.quic.handle_event(id, event) {
                link.connection.handle_event(answer);
            }
            if is_drained {
                self.all.remove(&id);
                return;
            }
        }
    }

    /// After a handshake. Each process has one link here, and the first keeps its place.
    fn admit(&mut self, id: ConnectionHandle) -> Result<Identity, Error> {
        let link = self.all.get_mut(&id).expect("it has just connected");
        let peer = link.verified_peer().ok_or(Error::other("its certificate names no process"))?;
        if *self.by_peer.entry(peer).or_insert(id) != id {
            return Err(Error::other("this federate has already joined"));
        }
        (link.peer, link.gives_up_at) = (Some(peer), None);
        Ok(peer)
    }
}
