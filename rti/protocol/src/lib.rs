//! Tags, frames and the state machines that coordinate logical time. Nothing here has a socket, a
//! thread or a clock. `docs/protocol.md` states the rules and why they hold.
//!
//! A *member* is whatever has a current tag of its own: a federate or an enclave. Each runs a
//! [`Member`], and the RTI runs one [`Coordinator`].

#![forbid(unsafe_code)]

mod clock;
pub mod codec;
mod coordinator;
mod flow;
mod frame;
mod graph;
mod member;
mod session;
mod status;
mod stream;
mod tag;
mod timing;

pub use clock::{ClockEstimate, Exchange};
pub use coordinator::{Coordinator, Presence};
pub use flow::{EVENT_WEIGHT, MOST_BACKLOG, PHYSICAL_WINDOW, WINDOW};
pub use frame::{
    Change, ChannelState, Epoch, Notice, Order, PeerFrame, Report, Resume, Violation, Welcome,
};
pub use graph::{Channel, ChannelId, ChannelKind, Continuity, Graph, MemberId};
pub use member::{Member, Outlook, Position, SavedOutput};
pub use session::*;
pub use status::{Activity, LAG, STALL, Status};
pub use stream::{Frame, Inbox, Outbox};
pub use tag::{Delay, Tag};
pub use timing::Timing;
