//! Coordinates the partitions of a program that runs in one process, with no RTI and no sockets.

use lfc_program::Plan;
use lfc_protocol::Coordinator;
use lfc_scheduler::Fault;
use parking_lot::Mutex;

use crate::clock::CLOCK;
use crate::failure::warn;
use crate::partition::{Partition, or_fail};
use crate::process;

/// Its lock also keeps the frames of each partition in order.
pub struct Switchboard(Mutex<Coordinator>);

impl Switchboard {
    pub fn new(plan: &Plan) -> Self {
        Self(Mutex::new(Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout())))
    }

    /// Delivers all that the partitions have to say, and all that this makes them say.
    pub fn flush(&self, partitions: &[Partition]) {
        let mut coordinator = self.0.lock();
        let mut is_quiet = false;
        while !std::mem::replace(&mut is_quiet, true) {
            for (from, partition) in partitions.iter().enumerate() {
                let mut state = partition.lock();
                let scheduler = &mut state.scheduler;
                if !scheduler.has_news() {
                    continue;
                }
                is_quiet = false;
                scheduler.promise();
                while let Some(notice) = scheduler.poll_notice() {
                    or_fail(coordinator.handle(from, notice).map_err(Fault::from), partition);
                }
                let frames: Vec<_> = std::iter::from_fn(|| scheduler.poll_frame()).collect();
                drop(state);
                for (to, frame) in frames {
                    or_fail(
                        partitions[to].change(|it| it.handle_frame(from, frame, CLOCK.elapsed())),
                        &partitions[to],
                    );
                }
            }
            while let Some((to, order)) = coordinator.poll_order() {
                is_quiet = false;
                or_fail(partitions[to].change(|it| it.handle_order(order)), &partitions[to]);
            }
        }
        let plan = process::get().plan;
        let undelivered = coordinator.take_undelivered().into_iter();
        undelivered.filter_map(|it| plan.program.describe_undelivered(it)).for_each(warn);
    }
}
