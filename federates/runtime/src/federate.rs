//! The life of a federate: it creates its reactors, joins the others, runs, and cleans up. A program
//! that is not federated is one federate.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::Builder;

use lfc_program::{FederateId, PartitionId, Plan};
use parking_lot::Mutex;

use crate::checkpoints::{self, Checkpoints};
use crate::clock::Clock;
use crate::failure::Failure;
use crate::federation::{self, Federation};
use crate::hangs::Hangs;
use crate::inspection::Charge;
use crate::instances::Instances;
use crate::memory::Memory;
use crate::observation::Observation;
use crate::partition::Partition;
use crate::process::{Coordination, Process};
use crate::realtime::{Duty, OnDuty};
use crate::{GpuState, Module, context, driver, watchdogs};

/// As much as a C program's threads get.
const STACK: usize = 8 << 20;

/// What generated code knows as `lfrt_federate`.
pub(crate) struct Federate {
    pub process: &'static Process,
    pub plan: &'static Plan,
    pub id: FederateId,
    pub clock: Clock,
    pub hangs: Hangs,
    pub observation: Observation,
    pub checkpoints: Checkpoints,
    pub failure: Failure,
    pub has_started: AtomicBool,
    pub gpu_state: Mutex<Option<Arc<dyn GpuState>>>,
    holds: AtomicI64,
    instances: OnceLock<Instances>,
    /// These need the times that reactors compute, so they come after the reactors.
    partitions: OnceLock<Vec<Partition>>,
    /// It is dropped last, since it has the slots.
    pub memory: Memory,
}

/// Ends when the threads of a federate's enclaves have.
pub(crate) struct Enclaves(mpsc::Receiver<()>);

impl Federate {
    pub(crate) fn new(process: &'static Process, id: FederateId) -> Result<Self, String> {
        Ok(Self {
            process,
            plan: process.plan,
            id,
            clock: Clock::new(process.origin),
            hangs: Hangs::new(process.plan, id),
            observation: Observation::new(process, id)?,
            checkpoints: Checkpoints::new(process.plan, id),
            failure: Failure::default(),
            has_started: AtomicBool::new(false),
            gpu_state: Mutex::default(),
            memory: Memory::default(),
            holds: AtomicI64::new(0),
            instances: OnceLock::new(),
            partitions: OnceLock::new(),
        })
    }

    pub(crate) fn instances(&self) -> &Instances {
        self.instances.get().expect("they are made before any code is called")
    }

    /// None while the reactors are being created.
    #[inline]
    pub(crate) fn partitions(&self) -> &[Partition] {
        self.partitions.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn partition_ids(&self) -> impl Iterator<Item = PartitionId> {
        self.plan.program.partitions_of(self.id)
    }

    pub(crate) fn partition(&self, id: PartitionId) -> Option<&Partition> {
        self.partitions().iter().find(|partition| partition.id == id)
    }

    /// The links of each partition, if there is an RTI.
    pub(crate) fn federations(&self) -> impl Iterator<Item = &Federation> {
        self.partitions().iter().filter_map(|partition| partition.federation.as_ref())
    }

    pub(crate) fn is_kept_alive(&self) -> bool {
        self.holds.load(SeqCst) > 0
    }

    pub(crate) fn keep_alive(&self, change: i32) {
        self.holds.fetch_add(change.into(), SeqCst);
        self.partitions().iter().for_each(|partition| partition.change(|_| {}));
    }

    pub(crate) fn workers(&self, partition: Option<PartitionId>) -> usize {
        let program = &self.plan.program;
        let own = partition.and_then(|id| program.partitions[id].workers);
        let meant = || partition.unwrap_or_else(|| program.own_partition(self.id));
        let has_threads =
            !program.is_interpreted(self.id) || program.federates[self.id].parts.len() > 1;
        match own.filter(|&workers| workers > 0).or(self.plan.options.settings.workers) {
            _ if !has_threads => 1,
            Some(workers) => workers as usize,
            // Its reactions take turns at its interpreter anyway.
            None if program.is_bound(self.id) && program.federates[self.id].parts.len() == 1 => 1,
            None => match self.process.scheduling.as_ref().and_then(|it| it.cores(meant())) {
                Some(cores) => cores.len(),
                None => std::thread::available_parallelism().map_or(1, NonZero::get),
            },
        }
    }

    /// Starts a thread whose panic fails the federate, since others would wait for it for ever.
    pub(crate) fn spawn(&'static self, name: &str, body: impl FnOnce() + Send + 'static) {
        self.spawn_for(Duty::Background, name, body);
    }

    /// The same, for a thread that has to be on time.
    pub(crate) fn spawn_for(
        &'static self,
        duty: Duty,
        name: &str,
        body: impl FnOnce() + Send + 'static,
    ) {
        let arena = self.process.arena();
        let body = move || {
            let (on_duty, charge) = (self.take_up(duty), self.charge(duty));
            self.process.embedder.prepare_thread();
            if catch_unwind(AssertUnwindSafe(|| context::as_federate(self, body))).is_err() {
                self.fail("the runtime has a bug, shown above; please report it");
            }
            drop((on_duty, charge));
            drop(arena);
        };
        let spawn = || Builder::new().name(name.into()).stack_size(STACK).spawn(body);
        let started = match &self.process.scheduling {
            Some(scheduling) => scheduling.start(self, duty, spawn),
            None => spawn(),
        };
        match started {
            Ok(thread) => self.process.add_thread(thread),
            Err(error) => self.fail_totally(format!("cannot start a thread: {error}")),
        }
    }

    /// Gives the calling thread the priority and the cores for a duty.
    pub(crate) fn take_up(&self, duty: Duty) -> Option<OnDuty> {
        self.process.scheduling.as_ref().map(|scheduling| scheduling.enter(self, duty))
    }

    /// Has the calling thread's processor time count for the partition that it serves.
    fn charge(&'static self, duty: Duty) -> Option<Charge> {
        let (Duty::Work(id) | Duty::Guard(id)) = duty else { return None };
        Some(self.partition(id)?.probe.cpu.charge())
    }

    /// Runs it to its end, with its first partition on this thread.
    pub(crate) fn run(&'static self, first: Option<Module>) {
        context::as_federate(self, || {
            if let Some(enclaves) = self.start(first) {
                let duty = Duty::Work(self.partitions()[0].id);
                let on_duty = (self.take_up(duty), self.charge(duty));
                driver::run(&self.partitions()[0]);
                drop(on_duty);
                self.finish(enclaves);
            }
        });
    }

    /// Returns when its first partition is to be driven, on this thread. `None` if it has failed.
    pub(crate) fn start(&'static self, first: Option<Module>) -> Option<Enclaves> {
        let starts = self.create(first).and_then(|()| self.join());
        if starts.map_err(|error| self.fail(error)) != Ok(true) || self.has_failed() {
            return None;
        }
        self.has_started.store(true, SeqCst);
        self.process.note_start();
        self.hangs.watch(self);
        let (is_running, all_ended) = mpsc::channel();
        for (index, partition) in self.partitions().iter().enumerate() {
            for id in watchdogs::of(partition).filter(|&id| !watchdogs::is_polled(self, id)) {
                self.spawn_for(Duty::Guard(partition.id), "lf-watchdog", move || {
                    watchdogs::watch(partition, id)
                });
            }
            if index > 0 {
                let is_running = is_running.clone();
                self.spawn_for(Duty::Work(partition.id), "lf-enclave", move || {
                    driver::run(partition);
                    drop(is_running);
                });
            }
        }
        Some(Enclaves(all_ended))
    }

    fn create(&'static self, mut first: Option<Module>) -> Result<(), String> {
        let (process, program, arena) = (self.process, &self.plan.program, self.process.arena());
        let load = |part: &lfc_program::Part| {
            let load = || process.embedder.load(&process.directory, &program.modules[part.module]);
            first.take().map_or_else(load, Ok)
        };
        let modules: Vec<_> =
            program.federates[self.id].parts.iter().map(load).collect::<Result<_, _>>()?;
        let instances = Instances::new(self, &modules)?;
        let instances = self.instances.get_or_init(|| instances);
        for module in modules {
            module.attach(self);
            arena.keep_module(module);
        }
        instances.create();
        if !self.has_failed() {
            let calls = arena.keep(instances.calls());
            let partitions = self.partition_ids().map(|id| Partition::new(self, id, calls, &arena));
            let partitions = partitions.collect::<Result<_, _>>()?;
            self.partitions.get_or_init(|| partitions).iter().for_each(|it| process.router.add(it));
        }
        if process.scheduling.is_some() && program.highest_priority(&[self.id]).is_some() {
            process.embedder.touch_memory();
        }
        Ok(())
    }

    /// `start` is the real instant of the first tag.
    pub(crate) fn set_clock(&self, start: i64) {
        let recorded = self.process.replay.as_ref().map(|it| it.recording.manifest.start);
        let resumed = self.checkpoints.resumption().map(|it| (it.start, it.elapsed));
        match resumed.or(recorded.zip(self.plan.options.live_from)) {
            Some((start, elapsed)) => {
                self.clock.set_start(start, start, &self.plan.options);
                self.clock.hold_at(elapsed);
            }
            None => self.clock.set_start(start, recorded.unwrap_or(start), &self.plan.options),
        }
    }

    /// Returns whether the run starts.
    fn join(&'static self) -> Result<bool, String> {
        let begin = |start| {
            self.set_clock(start);
            self.process.inspection.note_start_time(start);
            Observation::begin(self, start)
        };
        match self.process.coordination {
            _ if self.has_failed() => return Ok(false),
            Coordination::Rti => federation::join(self, begin)?,
            _ => match self.process.await_others() {
                Some(start) => {
                    let router = &self.process.router;
                    for partition in self.partitions() {
                        router.hand_out(partition.id.index(), |it| {
                            checkpoints::adopt(partition, it)
                        })?;
                    }
                    begin(start)?;
                    self.partitions().iter().for_each(Partition::resume);
                }
                None => {
                    self.instances().destroy();
                    return Ok(false);
                }
            },
        }
        Ok(true)
    }

    /// Call it when the first partition has finished.
    pub(crate) fn finish(&'static self, Enclaves(all_ended): Enclaves) {
        all_ended.recv().ok();
        self.observation.flush();
        self.hangs.finish();
        self.federations().filter(|_| !self.has_failed()).for_each(Federation::await_finish);
        if !self.has_failed() {
            self.partitions().iter().for_each(Partition::drop_leftovers);
            self.instances().destroy();
        }
        // After a failure, the thread that tells the others does this.
        if !self.has_failed() {
            self.observation.finish();
            self.process.note_end(self);
        }
    }

    /// Writes out what its trace and its recording still hold.
    pub(crate) fn salvage(&self) {
        Observation::salvage(self);
    }
}
