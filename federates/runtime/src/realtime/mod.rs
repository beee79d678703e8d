//! Gives each thread the priority and the cores that its job calls for.
//!
//! A thread inherits its creator's cores. So once any partition of a process asks for something,
//! every thread that the runtime starts is set, if only back to what the process began with.

mod permissions;

use std::collections::{BTreeMap, BTreeSet};
use std::hint::black_box;
use std::io;
use std::thread::JoinHandle;

use lfc_program::{FederateId, PartitionId, Plan, Realtime};
use lfc_transport::system::{Priority, Thread, current_cores};
use parking_lot::Mutex;

use crate::Embedder;
use crate::federate::Federate;

/// How much a thread with a priority touches before its work, to take no page fault there later.
const STACK_TOUCHED: usize = 256 << 10;
const HEAP_TOUCHED: usize = 1 << 20;

/// What a thread is for.
#[derive(Clone, Copy)]
pub(crate) enum Duty {
    /// Nothing that has to be on time.
    Background,
    /// It runs a partition's reactions, or waits in their place.
    Work(PartitionId),
    /// It serves a partition, and must run even while a reaction never gives up its core.
    Guard(PartitionId),
    /// The same for all of a federate's partitions, on any core.
    GuardOfAll,
}

/// That of a process in which some partition has a priority or cores.
pub(crate) struct Scheduling {
    asked: BTreeMap<PartitionId, Realtime>,
    usual_priority: Priority,
    usual_cores: BTreeSet<u16>,
    /// Those that are on duty. A thread cannot end while another holds this.
    threads: Mutex<Vec<(FederateId, Thread)>>,
}

/// Until it is dropped, the thread that made it has the priority and the cores of its duty.
pub(crate) struct OnDuty(&'static Scheduling);

impl Scheduling {
    /// Fails if the system would refuse anything that these federates ask for.
    pub(crate) fn new(
        plan: &Plan,
        federates: &[FederateId],
        embedder: &dyn Embedder,
    ) -> Result<Option<Self>, String> {
        let program = &plan.program;
        if program.realtime.is_empty() || !plan.options.allows_realtime() {
            return Ok(None);
        }
        let partitions = federates.iter().flat_map(|&id| program.partitions_of(id));
        let all = partitions.map(|id| (id, program.realtime_of(id)));
        let asked: BTreeMap<_, _> = all.filter(|(_, it)| *it != Realtime::default()).collect();
        if asked.is_empty() {
            return Ok(None);
        }
        permissions::check(program, federates, &asked, embedder)?;
        let usual_cores = current_cores().map_err(|it| format!("cannot list the cores: {it}"))?;
        let (usual_priority, threads) = (Priority::current(), Mutex::default());
        Ok(Some(Self { asked, usual_priority, usual_cores, threads }))
    }

    pub(crate) fn cores(&self, id: PartitionId) -> Option<&BTreeSet<u16>> {
        self.asked.get(&id)?.cores.as_ref()
    }

    /// Starts a thread, whose first act must be [`Self::enter`]. It is set from here, since it may
    /// never get to run on the core that it inherits.
    pub(crate) fn start(
        &self,
        federate: &Federate,
        duty: Duty,
        spawn: impl FnOnce() -> io::Result<JoinHandle<()>>,
    ) -> io::Result<JoinHandle<()>> {
        let _keeps_it_alive = self.threads.lock();
        // The thread tells of a refusal itself.
        spawn().inspect(|handle| _ = self.assign(Thread::of(handle), federate, duty))
    }

    /// Puts the calling thread on duty.
    pub(crate) fn enter(&'static self, federate: &Federate, duty: Duty) -> OnDuty {
        let mut threads = self.threads.lock();
        threads.push((federate.id, Thread::current()));
        let assigned = self.assign(Thread::current(), federate, duty);
        drop(threads);
        if let Err(error) = assigned {
            let message = "a thread cannot have its priority or its cores any more";
            federate.process.warn(format!("{message}: {error}"));
        }
        if self.priority(federate, duty).is_some() {
            touch_stack();
            if let Duty::Work(_) = duty {
                black_box(vec![1_u8; HEAP_TOUCHED]);
            }
        }
        OnDuty(self)
    }

    /// After a failure. A reaction that spins for ever must not keep its core from the others.
    pub(crate) fn dismiss(&self, federate: FederateId) {
        let mut threads = self.threads.lock();
        // The caller needs its own priority until that reaction has lost its.
        threads.sort_by_key(|it| it.1 == Thread::current());
        threads.iter().filter(|it| it.0 == federate).for_each(|it| self.relieve(it.1));
    }

    fn priority(&self, federate: &Federate, duty: Duty) -> Option<u32> {
        match duty {
            _ if federate.has_failed() => None,
            Duty::Background => None,
            Duty::Work(id) => self.asked.get(&id)?.priority,
            Duty::Guard(id) => self.asked.get(&id)?.guard_priority(),
            Duty::GuardOfAll => federate.plan.program.highest_priority(&[federate.id]),
        }
    }

    fn assign(&self, thread: Thread, federate: &Federate, duty: Duty) -> io::Result<()> {
        let cores = match duty {
            Duty::Work(id) | Duty::Guard(id) => self.cores(id),
            Duty::Background | Duty::GuardOfAll => None,
        };
        thread.set_cores(cores.unwrap_or(&self.usual_cores))?;
        let priority = self.priority(federate, duty);
        thread.set_priority(priority.map_or(self.usual_priority, Priority::real_time))
    }

    fn relieve(&self, thread: Thread) {
        thread.set_cores(&self.usual_cores).ok();
        thread.set_priority(self.usual_priority).ok();
    }
}

impl Drop for OnDuty {
    fn drop(&mut self) {
        self.0.threads.lock().retain(|it| it.1 != Thread::current());
        self.0.relieve(Thread::current());
    }
}

#[inline(never)]
fn touch_stack() {
    black_box(&mut [1_u8; STACK_TOUCHED]);
}
