//! A UDP socket that moves several datagrams in each system call.

use std::cell::Cell;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::{SocketAddr, UdpSocket};

use quinn_proto::Transmit;
use quinn_udp::{EcnCodepoint, RecvMeta, UdpSocketState};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::sockopt;

/// With the system's smaller default, loopback drops packets in every burst.
pub(crate) const SOCKET_BUFFER: usize = 4 << 20;
/// The most that the system hands over as one run of datagrams.
const RUN: usize = 64 << 10;
const RUNS_PER_CALL: usize = 32;
/// Ten of the largest datagrams fit in one run.
const MOST_SEGMENTS: usize = 10;
/// How long a send waits for the network card, before it leaves the packet to count as lost.
const WAIT_FOR_ROOM: Timespec = Timespec { tv_sec: 0, tv_nsec: 2_000_000 };
/// What QUIC marks its packets with, until a path turns out not to carry marks.
const USUAL_MARK: EcnCodepoint = EcnCodepoint::Ect0;

pub(crate) struct Socket {
    pub inner: UdpSocket,
    pub address: SocketAddr,
    /// How many bytes can wait to be read.
    pub room: usize,
    /// Whether it takes new calls.
    pub answers: bool,
    state: UdpSocketState,
    /// Whether the last read found nothing. A lone datagram then costs one look and not two.
    was_idle: Cell<bool>,
}

/// What [`Socket::receive`] reads into.
pub(crate) struct Buffer(Vec<u8>);

impl Default for Buffer {
    fn default() -> Self {
        Self(vec![0; RUN * RUNS_PER_CALL])
    }
}

impl Socket {
    pub(crate) fn bind(address: SocketAddr, buffer: usize) -> io::Result<Self> {
        let inner = UdpSocket::bind(address)?;
        let state = UdpSocketState::new((&inner).into())?;
        state.set_recv_buffer_size((&inner).into(), buffer)?;
        state.set_send_buffer_size((&inner).into(), buffer)?;
        // Linux grants at most `net.core.rmem_max` in silence, and reports twice the grant.
        let room = state.recv_buffer_size((&inner).into())? / 2;
        // Each family has its option. Where one is refused, QUIC finds that marks do not arrive.
        sockopt::set_ip_tos(&inner, USUAL_MARK as u8).ok();
        sockopt::set_ipv6_tclass(&inner, USUAL_MARK as u32).ok();
        let address = inner.local_addr()?;
        Ok(Self { inner, address, room, answers: true, state, was_idle: true.into() })
    }

    pub(crate) fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }

    /// How many datagrams one [`Self::send`] can take.
    pub(crate) fn segments(&self) -> usize {
        self.state.max_gso_segments().min(MOST_SEGMENTS)
    }

    /// A packet that cannot be sent is lost, which QUIC mends or reports.
    pub(crate) fn send(&self, transmit: &Transmit, bytes: &[u8]) {
        let transmit = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
            contents: &bytes[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        // Control messages add a tenth to the cost of a send, and most would only repeat the socket.
        let is_plain = transmit.segment_size.is_none()
            && transmit.ecn == Some(USUAL_MARK)
            && transmit.src_ip.is_none_or(|ip| ip == self.address.ip());
        let send = || match is_plain {
            true => self.inner.send_to(transmit.contents, transmit.destination).map(drop),
            false => self.state.try_send((&self.inner).into(), &transmit),
        };
        if send().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            poll(&mut [PollFd::new(&self.inner, PollFlags::OUT)], Some(&WAIT_FOR_ROOM)).ok();
            send().ok();
        }
    }

    /// Calls `take` with some datagrams that have arrived. Returns whether there may be more.
    pub(crate) fn receive(&self, buffer: &mut Buffer, take: impl FnMut(&RecvMeta, &[u8])) -> bool {
        let (count, wanted) = match self.was_idle.get() {
            true => (self.receive_runs::<1>(&mut buffer.0, take), 1),
            false => (self.receive_runs::<RUNS_PER_CALL>(&mut buffer.0, take), RUNS_PER_CALL),
        };
        self.was_idle.set(count == 0);
        count == wanted
    }

    fn receive_runs<const N: usize>(
        &self,
        buffer: &mut [u8],
        mut take: impl FnMut(&RecvMeta, &[u8]),
    ) -> usize {
        let mut runs = buffer.chunks_mut(RUN).map(IoSliceMut::new);
        let mut runs: [_; N] = std::array::from_fn(|_| runs.next().expect("it fits"));
        let mut metas = [RecvMeta::default(); N];
        let count = self.state.recv((&self.inner).into(), &mut runs, &mut metas).unwrap_or(0);
        for (meta, run) in metas.iter().zip(&runs).take(count) {
            run[..meta.len].chunks(meta.stride.max(1)).for_each(|datagram| take(meta, datagram));
        }
        count
    }
}

#[cfg(test)]
mod tests {
    use quinn_proto::EcnCodepoint as Mark;

    use super::*;

    #[test]
    fn datagrams_arrive_with_their_marks_alone_or_in_a_run() {
        let [from, to] =
            [0; 2].map(|_| Socket::bind(([127, 0, 0, 1], 0).into(), SOCKET_BUFFER).unwrap());
        let mut buffer = Buffer::default();
        for ecn in [Some(Mark::Ect0), None] {
            for count in [1, from.segments().min(3)] {
                let (destination, segment_size) = (to.address, (count > 1).then_some(4));
                let transmit =
                    Transmit { destination, ecn, size: 4 * count, segment_size, src_ip: None };
                from.send(&transmit, &[7; 12]);
                let mut arrived = vec![];
                while arrived.len() < count {
                    let limit = Timespec { tv_sec: 60, tv_nsec: 0 };
                    let mut files = [PollFd::new(&to.inner, PollFlags::IN)];
                    assert_eq!(poll(&mut files, Some(&limit)), Ok(1), "only {arrived:?}");
                    to.receive(&mut buffer, |meta, bytes| {
                        arrived.push((meta.ecn.map(|it| it as u8), bytes.len()))
                    });
                }
                assert_eq!(arrived, vec![(ecn.map(|it| it as u8), 4); count]);
            }
        }
    }
}
