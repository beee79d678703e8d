//! A process's UDP sockets, one on each address that it needs, and its links to the others.
//!
//! Its owner calls [`Endpoint::receive`] when a socket is readable or the deadline has come, and
//! [`Endpoint::transmit`] after that or after any other call.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lfc_protocol::codec::DecodeError;
use lfc_protocol::{Frame, Outbox};
use quinn_proto::ConnectionError::TimedOut;
use quinn_proto::Event::{Connected, ConnectionLost, Stream};
use quinn_proto::{
    ClientConfig, ConnectionHandle, DatagramEvent, EcnCodepoint, EndpointConfig, ServerConfig,
};
use quinn_udp::RecvMeta;

use crate::quic::credentials::PROTOCOL;
use crate::quic::link::Link;
use crate::quic::socket::{Buffer, SOCKET_BUFFER, Socket};
use crate::quic::tuning::{self, LARGEST_PACKET, Window};
use crate::quic::{Credentials, Error, Identity, Route};

/// How many callers may be proving who they are. Others are ignored, and call again.
const MOST_CALLERS: usize = 256;
/// With more than this, a caller must first show that its address is its own.
pub(crate) const TRUSTED_CALLERS: usize = 32;
/// So that a flood cannot keep the owner from its other work.
const MOST_READS: usize = 256;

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

/// A process's sockets, and its links to the others by their identities.
pub struct Endpoint {
    pub(crate) sockets: Vec<Socket>,
    /// The one that was asked for. A firewall may let no other through, so calls leave from it too.
    port: u16,
    buffer: Buffer,
    pub(crate) links: Links,
    pub(crate) client: ClientConfig,
}

pub(crate) struct Links {
    quic: quinn_proto::Endpoint,
    server: ServerConfig,
    pub(crate) all: BTreeMap<ConnectionHandle, Link>,
    by_peer: BTreeMap<Identity, ConnectionHandle>,
    /// The federates whose calls are those of newcomers.
    returning: BTreeSet<usize>,
    /// Those that may have something to send.
    active: Vec<ConnectionHandle>,
    /// No timer expires before this.
    next_timer: Option<Instant>,
    limits: Limits,
    packets: Vec<u8>,
}

/// What has happened on a link.
pub enum Event<'a> {
    /// The other end has proved who it is.
    Opened(Identity),
    /// Those of one link come in order.
    Frame(Identity, Frame<'a>),
    /// Nothing more comes on that link.
    Closed(Identity, Error),
    /// Somebody called, and did not prove who they are.
    Refused(SocketAddr, Error),
}

impl Endpoint {
    /// Port 0 asks for any free one.
    pub fn bind(
        address: SocketAddr,
        credentials: &Credentials,
        limits: Limits,
    ) -> Result<Self, Error> {
        let socket = bind_socket(address)?;
        let mut config = EndpointConfig::default();
        config.max_udp_payload_size(LARGEST_PACKET).map_err(Error::other)?;
        let server = ServerConfig::with_crypto(Arc::new(credentials.server_crypto()?));
        let client = ClientConfig::new(Arc::new(credentials.client_crypto(PROTOCOL)?));
        let (config, answering) = (Arc::new(config), Some(Arc::new(server.clone())));
        let links = Links {
            quic: quinn_proto::Endpoint::new(config, answering, !socket.may_fragment(), None),
            server,
            all: BTreeMap::new(),
            by_peer: BTreeMap::new(),
            returning: BTreeSet::new(),
            active: vec![],
            next_timer: None,
            limits,
            packets: vec![],
        };
        Ok(Self {
            sockets: vec![socket],
            port: address.port(),
            buffer: Buffer::default(),
            links,
            client,
        })
    }

    /// The one that it was bound to.
    pub fn address(&self) -> SocketAddr {
        self.sockets[0].address
    }

    /// One for each socket, with the port that it got.
    pub fn addresses(&self) -> impl Iterator<Item = SocketAddr> {
        self.sockets.iter().map(|socket| socket.address)
    }

    /// [`Self::listen`] and [`Self::connect`] may add to them.
    pub fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.sockets.iter().map(|socket| socket.inner.as_fd())
    }

    /// Answers at one more address of this host, on the same port.
    pub fn listen(&mut self, ip: IpAddr) -> Result<(), Error> {
        if self.socket_on(ip).is_none() {
            self.sockets.push(bind_socket((ip, self.address().port()).into())?);
        }
        Ok(())
    }

    /// Ignores every call from now on.
    pub fn stop_answering(&mut self) {
        self.sockets.iter_mut().for_each(|socket| socket.answers = false);
    }

    /// Takes calls again, at the address that it was bound to.
    pub fn answer_again(&mut self) {
        self.sockets[0].answers = true;
    }

    /// From now on, a call from this federate opens a link to [`Identity::Newcomer`]. A later call
    /// takes its place, with no other event than [`Event::Opened`].
    pub fn expect_returns(&mut self, federate: usize) {
        self.links.returning.insert(federate);
    }

    /// Makes a newcomer's link that of its federate, and closes the one of its last life in order.
    pub fn promote(&mut self, federate: usize) {
        let (links, peer) = (&mut self.links, Identity::Federate(federate));
        if let Some(&old) = links.by_peer.get(&peer) {
            links.close(old, None);
        }
        if let Some(handle) = links.by_peer.remove(&Identity::Newcomer(federate)) {
            links.by_peer.insert(peer, handle);
            links.all.get_mut(&handle).expect("it is open").peer = Some(peer);
        }
    }

    fn socket_on(&self, ip: IpAddr) -> Option<usize> {
        // A socket on every address of IPv6 has those of IPv4 too.
        let covers = |own: IpAddr| own.is_unspecified() && (own.is_ipv6() || ip.is_ipv4());
        self.addresses().position(|own| own.ip() == ip || covers(own.ip()))
    }

    /// `None` if there is no link to it.
    pub fn address_of(&self, peer: Identity) -> Option<SocketAddr> {
        Some(self.links.all[self.links.by_peer.get(&peer)?].connection.remote_address())
    }

    /// Does not wait. An [`Event`] tells how the call went.
    pub fn connect(&mut self, address: SocketAddr, peer: Identity) -> Result<(), Error> {
        let route = Route::to(address).map_err(Error::other)?;
        let socket = self.socket_on(route.source.ip()).unwrap_or(self.sockets.len());
        if socket == self.sockets.len() {
            let mut source = route.source;
            source.set_port(self.port);
            let mut only_for_calling = bind_socket(source)?;
            only_for_calling.answers = false;
            self.sockets.push(only_for_calling);
        }
        let (links, mut config) = (&mut self.links, self.client.clone());
        let window = Window::new(&route, self.sockets[socket].room);
        config.transport_config(tuning::transport(&route, window, links.limits.silence));
        let call = links.quic.connect(Instant::now(), config, address, &peer.host_name());
        let (handle, connection) = call.map_err(Error::other)?;
        let link = Link::new(connection, Some(peer), socket, window, links.limits.body);
        links.all.insert(handle, link);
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

    /// When a timer must run, even if nothing arrives.
    pub fn deadline(&self) -> Option<Instant> {
        self.links.all.values().filter_map(|link| link.deadline).min()
    }

    /// Reads the sockets and runs the timers. A link closes when `handle` rejects one of its
    /// frames. Returns whether a socket may hold more.
    pub fn receive(&mut self, mut handle: impl FnMut(Event) -> Result<(), DecodeError>) -> bool {
        let Self { sockets, buffer, links, .. } = self;
        let (mut has_more, mut read_at) = (false, None);
        // After a pause, a link must not time out while its heartbeats wait in a socket.
        for _ in 0..MOST_READS {
            (has_more, read_at) = (false, None);
            for (index, socket) in sockets.iter().enumerate() {
                has_more |= socket.receive(buffer, |meta, datagram| {
                    let now = *read_at.insert(Instant::now());
                    if let Err(error) = links.take_datagram(now, index, socket, meta, datagram) {
                        handle(Event::Refused(meta.addr, error)).ok();
                    }
                });
            }
            if !has_more || links.next_timer.is_none_or(|time| Some(time) > read_at) {
                break;
            }
        }
        links.run_timers(read_at.unwrap_or_else(Instant::now));
        for index in 0..links.active.len() {
            links.tell(links.active[index], &mut handle);
        }
        has_more
    }

    /// Sends what the links have queued, as far as they may. Call it before sleeping.
    #[inline]
    pub fn transmit(&mut self) {
        let links = &mut self.links;
        for handle in links.active.drain(..) {
            let Some(link) = links.all.get_mut(&handle) else { continue };
            link.is_active = false;
            link.transmit(&self.sockets[link.socket], &mut links.packets);
            links.next_timer = links.next_timer.into_iter().chain(link.deadline).min();
        }
    }
}

fn bind_socket(address: SocketAddr) -> Result<Socket, Error> {
    Socket::bind(address, SOCKET_BUFFER).map_err(|error| {
        let help = match error.kind() {
            ErrorKind::AddrInUse => {
                "; another program has that UDP port, so end it or choose another"
            }
            ErrorKind::AddrNotAvailable => "; give `--rti HOST:PORT` an address of the RTI's host",
            _ => "",
        };
        Error::Other(format!("cannot listen on {address}: {error}{help}"))
    })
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
        now: Instant,
        index: usize,
        socket: &Socket,
        meta: &RecvMeta,
        datagram: &[u8],
    ) -> Result<(), Error> {
        let (callers, reply) = (self.callers(), &mut self.packets);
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
                if callers >= MOST_CALLERS || !socket.answers {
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
                let route = match Route::to(meta.addr) {
                    Ok(route) => route,
                    Err(error) => {
                        self.quic.ignore(call);
                        return Err(Error::other(error));
                    }
                };
                let (window, mut config) = (Window::new(&route, socket.room), self.server.clone());
                config.transport_config(tuning::transport(&route, window, self.limits.silence));
                let answer = self.quic.accept(call, now, reply, Some(Arc::new(config)));
                let (handle, connection) = answer.map_err(|refusal| {
                    refusal.response.inspect(|transmit| socket.send(transmit, reply));
                    Error::from(refusal.cause)
                })?;
                self.all
                    .insert(handle, Link::new(connection, None, index, window, self.limits.body));
                self.activate(handle);
            }
            Some(DatagramEvent::Response(transmit)) if socket.answers => {
                socket.send(&transmit, reply)
            }
            Some(DatagramEvent::Response(_)) | None => {}
        }
        Ok(())
    }

    fn run_timers(&mut self, now: Instant) {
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
        let peer = self.all[&id].verified_peer();
        let mut peer = peer.ok_or(Error::other("its certificate names no process"))?;
        if let Identity::Federate(federate) = peer
            && self.returning.contains(&federate)
        {
            peer = Identity::Newcomer(federate);
            // The earlier one may have died, which would show only as silence.
            if let Some(&earlier) = self.by_peer.get(&peer) {
                self.close(earlier, Some("a later process has come to take this federate's place"));
            }
        }
        if *self.by_peer.entry(peer).or_insert(id) != id {
            return Err(Error::other("this federate has already joined"));
        }
        let link = self.all.get_mut(&id).expect("it has just connected");
        (link.peer, link.gives_up_at) = (Some(peer), None);
        link.fit_window();
        Ok(peer)
    }
}
