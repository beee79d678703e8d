//! A link's heartbeats, the size of its packets, and how much may be on its way.

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::congestion::CubicConfig;
use quinn_proto::{MtuDiscoveryConfig, TransportConfig};

use crate::quic::Route;

/// The longest time between heartbeats.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// QUIC's default suits the internet, and makes a lost handshake packet cost a second.
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(10);
/// Every link starts with packets of this size, and tries how much larger they may be.
const LEAST_PACKET: u32 = 1200;
/// Packets of this size double the throughput of loopback.
pub(crate) const LARGEST_PACKET: u16 = 6500;
/// A burst of losses looks like a path that has narrowed. This long after one, a link tries again.
const PROBE_AGAIN: Duration = Duration::from_secs(2);

/// How many bytes go in one stream before the next begins. quinn closes a connection once a stream
/// has 1,024 gaps, and in a large window one overflowing queue leaves more.
pub(crate) const STRIPE: usize = 1 << 20;
/// It allows 330 MB/s at a round trip of 50 ms.
const LARGEST_WINDOW: u32 = 16 << 20;
/// More gains nothing where a round trip takes no time.
const NEAR_WINDOW: u32 = 1_250_000;
/// About how long a process leaves its socket unread.
const ABSENCE: Duration = Duration::from_millis(1);

/// How many bytes a peer may have on their way here: no more than the socket holds, while nobody
/// reads it, of what arrives at that pace.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    least: u32,
    /// On one host all that is on its way is in the socket, however long it takes.
    pub is_on_one_host: bool,
}

impl Window {
    pub(crate) fn new(route: &Route, socket_room: usize) -> Self {
        let least = socket_room.min(NEAR_WINDOW as usize) as u32;
        Self { least, is_on_one_host: route.source.ip().to_canonical().is_loopback() }
    }

    pub(crate) fn size(self, round_trip: Duration) -> u32 {
        let absences = if self.is_on_one_host { 1.0 } else { round_trip.div_duration_f64(ABSENCE) };
        ((f64::from(self.least) * absences) as u32).clamp(self.least, LARGEST_WINDOW)
    }
}

pub(crate) fn transport(
    route: &Route,
    window: Window,
    silence: Option<Duration>,
) -> Arc<TransportConfig> {
    // QUIC counts from the first heartbeat that gets no answer.
    let heartbeat = silence.map_or(HEARTBEAT, |limit| HEARTBEAT.min(limit / 5));
    let patience = silence.and_then(|limit| (limit - heartbeat).try_into().ok());
    let largest_packet = route.payload.clamp(LEAST_PACKET, LARGEST_PACKET.into()) as u16;
    let (mut discovery, mut congestion) = (MtuDiscoveryConfig::default(), CubicConfig::default());
    discovery.upper_bound(largest_packet).black_hole_cooldown(PROBE_AGAIN);
    congestion.initial_window(10 * u64::from(largest_packet));

    let mut transport = TransportConfig::default();
    transport
        .keep_alive_interval(Some(heartbeat))
        .max_idle_timeout(patience)
        .initial_rtt(INITIAL_ROUND_TRIP)
        .mtu_discovery_config(Some(discovery))
        .congestion_controller_factory(Arc::new(congestion))
        .datagram_receive_buffer_size(None)
        .max_concurrent_bidi_streams(0u8.into())
        // Twice what a window needs, since room for more streams is announced in batches.
        .max_concurrent_uni_streams((2 * LARGEST_WINDOW / STRIPE as u32).into())
        .stream_receive_window((2 * STRIPE as u32).into())
        .send_fairness(false)
        .send_window(LARGEST_WINDOW.into())
        .receive_window(window.least.into());
    Arc::new(transport)
}
