//! A running program, as the page's source.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use lfc_program::{PartitionId, PortId, Program, short_list};
use lfc_records::recording::part_name;

use super::answers::{Overview, Part, Plot, Port, Reading, Source, Status, Wanted};
use super::following::{Followed, follow, wire_type};
use super::lease::{Lease, lock};
use super::shown::{Shown, version};
use crate::live::{Monitor, Run, Snapshot, State};
use crate::value::Sketch;

/// Rates are over this time.
const PERIOD: Duration = Duration::from_secs(1);

pub(super) struct Live {
    run: Run,
    overview: Overview,
    /// For each port of the overview.
    ids: Vec<PortId>,
    status: Mutex<Option<Arc<Lease<Status>>>>,
    followed: Mutex<HashMap<usize, Arc<Lease<Followed>>>>,
    taps: AtomicI64,
}

impl Live {
    pub(super) fn new(run: Run) -> Self {
        let (ids, ports) = run
            .ports()
            .map(|(id, name)| (id, Port::new(name, run.port_type(id), run.plan.program.unit(id))))
            .unzip();
        let overview = Overview { name: run.plan.program.name.clone(), span: None, ports };
        let (status, followed, taps) = Default::default();
        Self { run, overview, ids, status, followed, taps }
    }

    fn followed(&self, port: usize) -> Arc<Lease<Followed>> {
        let mut followed = lock(&self.followed);
        if let Some(lease) = followed.get(&port).filter(|lease| lease.renew()) {
            return lease.clone();
        }
        // Only the map holds those whose threads have ended.
        followed.retain(|_, lease| Arc::strong_count(lease) > 1 || !lease.has_lapsed());
        let (run, id, tap) =
            (self.run.clone(), self.ids[port], self.taps.fetch_add(1, Ordering::Relaxed));
        let lease = Lease::start(Followed::new(tap), move |lease| follow(&run, id, lease));
        followed.insert(port, lease.clone());
        lease
    }
}

impl Source for Live {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn status(&self, _: i64) -> Status {
        let mut current = lock(&self.status);
        current.take_if(|lease| !lease.renew());
        let run = self.run.clone();
        let start = || Lease::start(Status::default(), move |lease| monitor(&run, lease));
        current.get_or_insert_with(start).state().clone()
    }

    fn value(&self, port: usize, _: i64, known: &str) -> Result<Reading, String> {
        let lease = self.followed(port);
        let state = lease.state();
        let (latest, count, missed, note) =
            (state.latest.clone(), state.count, state.missed, state.note.clone());
        drop(state);
        let version = latest.as_ref().map(|sample| version(sample.tag));
        let value = latest.filter(|_| version.as_deref() != Some(known)).map(|sample| {
            let ty = wire_type(&sample, self.run.port_type(self.ids[port]));
            match (Sketch::of(&sample), sample.encoding) {
                (Some(sketch), _) => Shown::of_sketch(sample.tag, &sketch),
                (None, Some(_)) => Shown::new(sample.tag, ty, &sample.bytes),
                (None, None) => {
                    Shown::words(sample.tag, "present, with a value that has no encoding")
                }
            }
        });
        Ok(Reading { value, version, count, missed, note })
    }

    fn plot(&self, port: usize, wanted: Wanted) -> Result<Plot, String> {
        Ok(self.followed(port).state().plot(wanted))
    }
}

fn monitor(run: &Run, lease: &Lease<Status>) {
    let mut monitor = Monitor::new(run);
    while !lease.has_lapsed() {
        let snapshot = monitor.snapshot();
        *lease.state() = status(&run.plan.program, &snapshot);
        if snapshot.has_ended {
            return;
        }
        thread::sleep(PERIOD);
    }
}

fn status(program: &Program, snapshot: &Snapshot) -> Status {
    let Snapshot { has_ended, federates, connections, .. } = snapshot;
    let time = federates
        .iter()
        .filter_map(|row| row.time_ns)
        .filter(|it| (0..i64::MAX).contains(it))
        .max();
    if *has_ended {
        let notice = Some("The run has ended. These are its last values.".into());
        return Status { time, has_ended: true, notice, ..Status::default() };
    }
    let (mut status, mut troubles) = (Status { time, ..Status::default() }, vec![]);
    for ((id, _), row) in PartitionId::all(&program.partitions).zip(federates) {
        let trouble = (row.state != State::Running).then(|| row.activity.clone());
        troubles.extend(trouble.iter().map(|trouble| format!("{} {trouble}", row.name)));
        status.parts.insert(part_name(program, id), Part { trouble, lag: row.lag_ns });
    }
    status.notice = (!troubles.is_empty()).then(|| short_list(troubles.into_iter(), "; "));
    for (row, rate) in connections.iter().filter_map(|row| Some((row, row.rate?))) {
        status.rates.insert(row.to.clone(), rate);
        status.rates.entry(row.from.clone()).or_insert(rate);
    }
    status
}
