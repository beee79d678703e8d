//! Takes what a partition has to say to where its receiver is: a mailbox in this process, or a link.
//! Where the whole run is in the process, it also holds the coordinator, and the collector of
//! checkpoints.

use std::sync::OnceLock;
use std::time::Instant;

use lfc_program::{FederateId, OnLoss, PartitionId, Plan};
use lfc_protocol::{ChannelKind, Coordinator, MemberId, PeerFrame, Tag};
use lfc_records::checkpoint::Collector;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::federate::Federate;
use crate::federation::Links;
use crate::mailbox::Mail;
use crate::partition::{Locked, Partition, State};
use crate::process::{Coordination, Process};

pub(crate) struct Router {
    plan: &'static Plan,
    /// For each partition, `None` if it is elsewhere. All are set before any of them starts.
    partitions: Vec<Option<OnceLock<&'static Partition>>>,
    /// It is locked after a scheduler, and before a mailbox.
    coordinator: Option<Mutex<Coordinator>>,
    /// With `--checkpoint` or `--resume`, until the run is over. It is locked after the coordinator.
    collector: Option<Mutex<Option<Collector>>>,
}

/// The partitions whose mail cannot wait for their drivers.
#[must_use]
#[derive(Default)]
pub(crate) struct Deliveries(SmallVec<[MemberId; 8]>);

impl Deliveries {
    fn add(&mut self, to: MemberId) {
        if self.0.last() != Some(&to) {
            self.0.push(to);
        }
    }
}

impl Router {
    pub(crate) fn new(
        plan: &'static Plan,
        federates: &[FederateId],
        coordination: Coordination,
    ) -> Result<Self, String> {
        let partitions = plan.program.partitions.iter();
        let partitions = partitions.map(|it| federates.contains(&it.federate).then(OnceLock::new));
        let coordinator = (coordination == Coordination::Local)
            .then(|| Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()));
        let collector = if coordinator.is_some() { Collector::open(plan)? } else { None };
        Ok(Self {
            plan,
            partitions: partitions.collect(),
            coordinator: coordinator.map(Mutex::new),
            collector: collector.map(|collector| Mutex::new(Some(collector))),
        })
    }

    #[inline]
    fn collect<T>(&self, action: impl FnOnce(&mut Collector) -> T) -> Option<T> {
        self.collector.as_ref()?.lock().as_mut().map(action)
    }

    pub(crate) fn note_start_time(&self, start: i64) {
        self.collect(|collector| collector.start(start));
    }

    /// With `--resume`, gives `adopt` what the member goes on from.
    pub(crate) fn hand_out(
        &self,
        member: MemberId,
        adopt: impl FnOnce(&[u8]) -> Result<(), String>,
    ) -> Result<(), String> {
        self.collect(|collector| collector.resumed_part(member).map(adopt))
            .flatten()
            .unwrap_or(Ok(()))
    }

    /// Call it when every federate has started, so that each can take orders.
    pub(crate) fn start(&'static self, process: &'static Process) {
        let (Some(coordinator), federate) = (&self.coordinator, process.federates()[0]) else {
            return;
        };
        let program = &self.plan.program;
        for (id, _) in PartitionId::all(&program.partitions).filter(|it| program.is_cut(it.0)) {
            self.direct(federate, coordinator, |coordinator| coordinator.lose(id.index()));
        }
        if self.plan.options.flags.resume.is_some() {
            self.direct(federate, coordinator, Coordinator::resume);
        }
        let deadline = || self.collect(|collector| collector.deadline()).flatten();
        if deadline().is_none() {
            return;
        }
        federate.spawn("lf-checkpoints", move || {
            let left = |due: Instant| due.saturating_duration_since(Instant::now());
            while deadline().is_some_and(|due| process.wait(Some(left(due))).is_none()) {
                let poll = |it: &mut _| self.collect(|own| own.poll(it, federate.clock.now()));
                let error = self.direct(federate, coordinator, poll).flatten();
                error.into_iter().for_each(|error| process.report(error));
            }
        });
    }

    /// Calls the coordinator from outside any partition, and passes its orders on.
    fn direct<T>(
        &self,
        federate: &Federate,
        coordinator: &Mutex<Coordinator>,
        call: impl FnOnce(&mut Coordinator) -> T,
    ) -> T {
        let (mut coordinator, mut deliveries) = (coordinator.lock(), Deliveries::default());
        let result = call(&mut coordinator);
        self.post_orders(federate, coordinator, &mut deliveries);
        self.deliver(deliveries);
        result
    }

    pub(crate) fn add_part(&self, member: MemberId, tag: Tag, part: Vec<u8>) {
        self.collect(|collector| collector.add_part(member, tag, part));
    }

    /// When the run is over, waits until its last checkpoint is in the file.
    pub(crate) fn finish(&self) -> Result<(), String> {
        self.collector.as_ref().and_then(|it| it.lock().take()).map_or(Ok(()), Collector::finish)
    }

    pub(crate) fn add(&self, partition: &'static Partition) {
        self.partitions[partition.id.index()]
            .as_ref()
            .expect("it is here")
            .get_or_init(|| partition);
    }

    pub(crate) fn is_here(&self, member: MemberId) -> bool {
        self.partitions[member].is_some()
    }

    #[inline]
    fn partition(&self, member: MemberId) -> Option<&'static Partition> {
        self.partitions[member].as_ref()?.get().copied()
    }

    /// Passes on the partition's frames and notices, and unlocks it. Call it with no other locked.
    #[inline]
    pub(crate) fn route(&self, from: &Partition, mut state: Locked, links: Option<&mut Links>) {
        let mut deliveries = Deliveries::default();
        self.post(from, &mut state, links, &mut deliveries);
        drop(state);
        if !deliveries.0.is_empty() {
            self.deliver(deliveries);
        }
    }

    #[inline]
    fn post(
        &self,
        from: &Partition,
        State { scheduler, .. }: &mut State,
        mut links: Option<&mut Links>,
        deliveries: &mut Deliveries,
    ) {
        while let Some((to, frame)) = scheduler.poll_frame() {
            match (self.partition(to), &mut links) {
                (Some(receiver), _) => {
                    // Its tag is the time at which it is taken in.
                    let is_physical = matches!(frame, PeerFrame::Data { channel, .. }
                        if self.plan.lookahead.graph.channels[channel].kind == ChannelKind::Physical);
                    if !receiver.mailbox.post(Mail::Frame(from.id.index(), frame)) || is_physical {
                        deliveries.add(to);
                    }
                }
                (None, Some(links)) => links.send(to, frame),
                (None, None) => {}
            }
        }
        while let Some(notice) = scheduler.poll_notice() {
            if let Some(links) = &mut links {
                links.notify(notice);
            } else if let Some(coordinator) = &self.coordinator {
                let mut coordinator = coordinator.lock();
                if !coordinator.is_lost(from.id.index()) {
                    from.check(coordinator.handle(from.id.index(), notice).map_err(Into::into));
                    self.collect(|it| it.note_notice(&mut coordinator));
                }
                self.post_orders(from.federate, coordinator, deliveries);
            }
        }
    }

    fn post_orders(
        &self,
        federate: &Federate,
        mut coordinator: MutexGuard<Coordinator>,
        deliveries: &mut Deliveries,
    ) {
        coordinator.begin_if_ready(|| {
            let now = federate.clock.now();
            self.collect(|collector| collector.begin(now));
            now
        });
        while let Some((to, order)) = coordinator.poll_order() {
            self.partition(to).expect("all are here").mailbox.post(Mail::Order(order));
            deliveries.add(to);
        }
        let undelivered = coordinator.take_undelivered().into_iter();
        let warnings = undelivered.filter_map(|it| self.plan.program.describe_undelivered(it));
        warnings.for_each(|warning| federate.process.warn(warning));
    }

    /// Takes mail in on behalf of its receivers, and passes on what that makes them say.
    #[inline(never)]
    fn deliver(&self, mut deliveries: Deliveries) {
        while let Some(to) = deliveries.0.pop() {
            let partition = self.partition(to).expect("it has mail");
            let mut state = partition.lock();
            partition.take_mail(&mut state);
            match &partition.federation {
                _ if !state.scheduler.has_output() => {}
                Some(federation) => federation.wake(),
                None => self.post(partition, &mut state, None, &mut deliveries),
            }
        }
    }

    /// Where there is no RTI, does for a federate that has failed what that would.
    pub(crate) fn lose(&self, federate: &Federate) {
        let Some(mut coordinator) = self.coordinator.as_ref().map(Mutex::lock) else { return };
        let on_loss = self.plan.on_loss(federate.id);
        if on_loss == OnLoss::Stop {
            // First, so that no one runs ahead on the inputs that close.
            coordinator.cut_short();
        }
        federate.partition_ids().for_each(|id| coordinator.lose(id.index()));
        let mut deliveries = Deliveries::default();
        self.post_orders(federate, coordinator, &mut deliveries);
        if federate.process.federates().len() > 1 {
            let name = &self.plan.program.federates[federate.id].name;
            federate
                .process
                .report(format!("federate `{name}` is lost; {}", on_loss.consequence()));
        }
        self.deliver(deliveries);
    }
}
