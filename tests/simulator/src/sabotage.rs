//! Faults to plant, which show that the simulator can fail. Most tamper with frames so that the
//! real state machines act as ones with that mistake would. The others are mistakes of a runtime.

use lfc_protocol::{ChannelKind, Continuity, Epoch, Graph, Notice, Order, PeerFrame, Tag};

use crate::reactors::Simulated;

/// A fault planted in the protocol, to show that the simulator finds it.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Sabotage {
    /// The RTI takes no account of messages in flight
    IgnoreMessagesInFlight,
    /// Promises made before a stop still count after it
    KeepPromisesAcrossStop,
    /// Grants made before a stop still count after it
    KeepGrantsAcrossStop,
    /// A grant holds before the data that it counted has arrived
    GrantAheadOfData,
    /// A promise claims one microstep too many
    PromiseTooMuch,
    /// Cycles are left to promises alone
    NeverGrant,
    /// Nobody asks a federate with physical actions for its time
    NeverAsk,
    /// Receivers never say that their queues have room
    NeverMakeRoom,
    /// The channels of a lost federate stay open
    IgnoreLoss,
    /// Nobody waits for the reactions that may request a stop
    RunPastStops,
    /// The same as `never-make-room`, but only on physical connections
    NeverMakePhysicalRoom,
    /// A mailbox gives its newest mail first
    ReverseMail,
    /// Values pass by pointer wherever their receiver is
    ShareAcrossProcesses,
    /// The RTI misses only the first federate of a lost process
    LoseOneOfProcess,
    /// In one process, the coordinator is not told of a federate that fails
    HideFailure,
    /// A buffer is read before its sender's GPU has filled it
    ReadUnfilled,
    /// Nobody wakes a federate when the buffer that it waits for is filled
    NeverWake,
    /// A replay takes a lost federate's values from that federate, and not from the recording
    ReplayLostSenders,
    /// A sender does not say how many values it has skipped
    HideSkips,
    /// A federate gives up on its inputs before their bound
    GiveUpEarly,
    /// A federate waits for its inputs past their bound
    NeverGiveUp,
    /// A message leaves before the inputs that caused it are safe in the log
    LoseEndOfLog,
    /// A recovery reads the clock anew for the physical events of reactions
    ForgetPhysicalTags,
    /// A receiver that is back asks for a message that it has had
    ResumeTooEarly,
    /// A receiver that is back misses a message
    ResumeTooLate,
    /// A sender forgets its messages before they are in the receiver's log
    AcknowledgeTooMuch,
    /// A federate joins at a tag that its receivers may have passed
    JoinInThePast,
    /// Promises made before a federate joins still count after it
    KeepPromisesAcrossJoin,
}

impl Sabotage {
    pub(crate) fn prepare(this: Option<Self>, scheduler: &mut Simulated) {
        match this {
            Some(Self::GiveUpEarly) => scheduler.set_maxwait(0),
            Some(Self::NeverGiveUp) => scheduler.set_maxwait(i64::MAX),
            _ => {}
        }
    }

    pub(crate) fn frames<P: Clone>(
        this: Option<Self>,
        graph: &Graph,
        frame: PeerFrame<P>,
    ) -> Vec<PeerFrame<P>> {
        match (this, &frame) {
            (Some(Self::RunPastStops), &PeerFrame::Promise { channel, epoch, .. })
                if graph.channels[channel].kind == ChannelKind::Stops =>
            {
                vec![PeerFrame::Promise { channel, tag: Tag::FOREVER, epoch }]
            }
            (Some(Self::NeverMakePhysicalRoom), &PeerFrame::Consumed { channel, .. })
                if graph.channels[channel].kind == ChannelKind::Physical =>
            {
                vec![]
            }
            (Some(Self::KeepPromisesAcrossStop), &PeerFrame::Promise { channel, tag, .. }) => {
                vec![frame, PeerFrame::Promise { channel, tag, epoch: Epoch(1) }]
            }
            (Some(Self::KeepPromisesAcrossJoin), &PeerFrame::Promise { channel, tag, .. })
                if graph.channels[channel].continuity == Continuity::Relinked =>
            {
                vec![PeerFrame::Promise { channel, tag, epoch: Epoch::EVERY }]
            }
            (
                Some(Self::ResumeTooEarly | Self::ResumeTooLate),
                &PeerFrame::Resume { channel, mut resume },
            ) => {
                let error = if this == Some(Self::ResumeTooEarly) { -1 } else { 1 };
                resume.from = resume.from.map(|from| from.saturating_add_signed(error));
                vec![PeerFrame::Resume { channel, resume }]
            }
            (Some(Self::AcknowledgeTooMuch), &PeerFrame::Acknowledge { channel, count }) => {
                vec![PeerFrame::Acknowledge { channel, count: count + 2 }]
            }
            (Some(Self::PromiseTooMuch), &PeerFrame::Promise { channel, tag, epoch }) => {
                vec![PeerFrame::Promise { channel, tag: tag.next(), epoch }]
            }
            (Some(Self::NeverMakeRoom), PeerFrame::Consumed { .. })
            | (Some(Self::HideSkips), PeerFrame::Skipped { .. }) => vec![],
            _ => vec![frame],
        }
    }

    pub(crate) fn notice(this: Option<Self>, mut notice: Notice) -> Notice {
        if let (Some(Self::IgnoreMessagesInFlight), Notice::Report(report)) = (this, &mut notice)
            && !report.idle
        {
            // Grants still count what was sent, but all of it seems to have been received.
            report.inputs.iter_mut().for_each(|input| input.messages = u64::MAX);
        }
        if let (Some(Self::JoinInThePast), Notice::Proposal(_, tag)) = (this, &mut notice) {
            *tag = Tag::START;
        }
        notice
    }

    pub(crate) fn orders(this: Option<Self>, order: Order) -> Vec<Order> {
        match (this, &order) {
            (Some(Self::KeepGrantsAcrossStop), &Order::Grant { channel, frontier, .. }) => {
                vec![order.clone(), Order::Grant { channel, frontier, epoch: Epoch(1) }, order]
            }
            (Some(Self::GrantAheadOfData), &Order::Grant { channel, mut frontier, epoch }) => {
                frontier.messages = 0;
                vec![Order::Grant { channel, frontier, epoch }]
            }
            (Some(Self::NeverGrant), Order::Grant { .. })
            | (Some(Self::IgnoreLoss), Order::Lost(_))
            | (Some(Self::NeverAsk), Order::Ask(_)) => {
                vec![]
            }
            _ => vec![order],
        }
    }
}
