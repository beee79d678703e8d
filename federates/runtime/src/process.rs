//! What the federates of one run share in one process, and how they start and end together.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use lfc_program::{Encoding, FederateId, LogLevel, Plan, ProcessId};
use lfc_records::recording::Replay;
use lfc_transport::shm::Pool;
use parking_lot::{Condvar, Mutex};

use crate::arena::Arena;
use crate::clock::{Clock, Origin};
use crate::federate::Federate;
use crate::inspection::{self, Inspection};
use crate::partition::Partition;
use crate::realtime::Scheduling;
use crate::router::Router;
use crate::{Embedder, Outcome, Setup, deferred, lags, progress};

pub(crate) struct Process {
    pub plan: &'static Plan,
    pub id: ProcessId,
    pub directory: PathBuf,
    pub directory_text: CString,
    pub run_name: CString,
    pub replay: Option<Replay>,
    pub coordination: Coordination,
    pub router: Router,
    pub pool: Arc<Pool>,
    /// Whether any of the program's messages may stay on a device.
    pub has_device_wires: bool,
    pub embedder: Box<dyn Embedder>,
    /// `None` unless a partition has a priority or cores.
    pub scheduling: Option<Scheduling>,
    pub inspection: Inspection,
    pub origin: Origin,
    pub arena: Weak<Arena>,
    federates: OnceLock<Vec<&'static Federate>>,
    life: Mutex<Life>,
    life_changed: Condvar,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Coordination {
    /// The whole run is in this process.
    Local,
    Rti,
    /// Each federate replays its part of a recording by itself.
    None,
}

#[derive(Default)]
struct Life {
    /// Once they are launched, those that have neither ended nor failed.
    running: BTreeSet<FederateId>,
    /// How many have their reactors, and how many of those have started.
    ready: usize,
    started: usize,
    start_time: Option<i64>,
    is_interrupted: bool,
    /// Whether a federate has failed, so that some threads may never end.
    has_failure: bool,
    /// Set once all have ended, or one has failed before the start.
    is_over: bool,
    outcome: Outcome,
    threads: Vec<JoinHandle<()>>,
}

fn c_text(text: &[u8]) -> CString {
    CString::new(text).expect("a command line or a path holds no NUL")
}

impl Process {
    pub(crate) fn new(arena: &Arc<Arena>, setup: Setup) -> Result<&'static Self, String> {
        let Setup { directory, plan, replay, process: id, embedder } = setup;
        let plan = arena.keep(plan);
        let (program, flags) = (&plan.program, &plan.options.flags);
        let coordination = match program.has_rti {
            true if replay.is_some() && flags.run_dir.is_none() => Coordination::None,
            true => Coordination::Rti,
            false => Coordination::Local,
        };
        let members = &program.processes[id].group.federates;
        let mut wires = program.connections.iter().filter_map(|it| it.wire.as_ref());
        let process = arena.keep(Self {
            plan,
            id,
            directory_text: c_text(directory.as_os_str().as_bytes()),
            directory,
            run_name: c_text(flags.id.as_ref().unwrap_or(&program.name).as_bytes()),
            replay,
            coordination,
            router: Router::new(plan, members, coordination)?,
            pool: Arc::default(),
            has_device_wires: wires.any(|wire| wire.encoding == Encoding::Device),
            scheduling: Scheduling::new(plan, members, &*embedder)?,
            embedder,
            inspection: Inspection::default(),
            origin: Origin::now(),
            arena: Arc::downgrade(arena),
            federates: OnceLock::new(),
            life: Mutex::default(),
            life_changed: Condvar::new(),
        });
        let federates = members.iter().map(|&id| Ok(arena.keep(Federate::new(process, id)?)));
        let federates = federates.collect::<Result<_, String>>()?;
        process.federates.get_or_init(|| federates);
        Ok(process)
    }

    pub(crate) fn federates(&self) -> &[&'static Federate] {
        self.federates.get().map_or(&[], Vec::as_slice)
    }

    /// Of all its federates.
    pub(crate) fn partitions(&self) -> impl Iterator<Item = &'static Partition> {
        self.federates().iter().flat_map(|&federate| federate.partitions())
    }

    pub(crate) fn arena(&self) -> Arc<Arena> {
        self.arena.upgrade().expect("the caller's thread holds it")
    }

    pub(crate) fn warn(&self, message: impl Display) {
        if self.plan.options.settings.logging >= LogLevel::Warn {
            self.embedder.show("warning", &message.to_string());
        }
    }

    /// The run goes on, and fails when it ends.
    pub(crate) fn report(&self, error: impl Display) {
        let error = error.to_string();
        self.embedder.show("error", &error);
        self.life.lock().outcome.errors.push(error);
        self.set_status(1);
    }

    pub(crate) fn set_status(&self, status: i32) {
        self.life.lock().outcome.status = status;
    }

    /// The thread is joined when the run is closed.
    pub(crate) fn add_thread(&self, thread: JoinHandle<()>) {
        self.life.lock().threads.push(thread);
    }

    pub(crate) fn note_launch(&self) {
        self.life.lock().running.extend(self.federates().iter().map(|federate| federate.id));
    }

    /// Waits until every federate has its reactors. Returns the start time, unless one has failed.
    pub(crate) fn await_others(&self) -> Option<i64> {
        let mut life = self.life.lock();
        life.ready += 1;
        if life.ready == self.federates().len() {
            let start = Clock::new(self.origin).now();
            // A physical message takes its tag from its receiver's clock, whose thread may wake later.
            self.federates().iter().for_each(|federate| federate.set_clock(start));
            self.router.note_start_time(start);
            life.start_time = Some(start);
            self.life_changed.notify_all();
        }
        self.life_changed.wait_while(&mut life, |it| it.start_time.is_none() && !it.is_over);
        life.start_time
    }

    pub(crate) fn note_start(&'static self) {
        let mut life = self.life.lock();
        life.started += 1;
        let (is_last, is_interrupted) =
            (life.started == self.federates().len(), life.is_interrupted);
        drop(life);
        if is_last {
            self.embedder.note_start();
            lags::watch(self);
            progress::show(self);
            inspection::listen(self);
            self.router.start(self);
            if is_interrupted {
                self.interrupt(0);
            }
        }
    }

    pub(crate) fn interrupt(&self, status: i32) {
        let mut life = self.life.lock();
        life.is_interrupted = true;
        if status != 0 {
            life.outcome.status = status;
        }
        if life.started < self.federates().len() || life.is_over {
            return;
        }
        drop(life);
        for federate in self.federates().iter().filter(|it| !it.has_failed()) {
            let partition = &federate.partitions()[0];
            let outcome = partition.change(|scheduler| {
                match self.coordination {
                    Coordination::None => scheduler.lose_coordinator(),
                    // The run is meant to go on without it.
                    _ if self.plan.returns(federate.id).is_transient => {
                        return scheduler.leave(None);
                    }
                    _ => scheduler.interrupt(),
                }
                Ok(())
            });
            partition.check(outcome);
            partition.flush();
        }
        deferred::run();
    }

    pub(crate) fn note_failure(&self) {
        self.life.lock().has_failure = true;
    }

    /// After a failure that leaves the others nothing to wait for.
    pub(crate) fn abandon(&self) {
        self.life.lock().is_over = true;
        self.life_changed.notify_all();
    }

    /// The federate has ended, or the others have been told that it is lost.
    pub(crate) fn note_end(&self, federate: &Federate) {
        let mut life = self.life.lock();
        if life.running.remove(&federate.id) && life.running.is_empty() {
            drop(life);
            self.inspection.close();
            federate.observation.seal();
            self.router.finish().unwrap_or_else(|error| self.report(error));
            self.abandon();
        }
    }

    pub(crate) fn wait(&self, limit: Option<Duration>) -> Option<Outcome> {
        let (mut life, goes_on) = (self.life.lock(), |life: &mut Life| !life.is_over);
        match limit {
            Some(limit) => _ = self.life_changed.wait_while_for(&mut life, goes_on, limit),
            None => self.life_changed.wait_while(&mut life, goes_on),
        }
        life.is_over.then(|| life.outcome.clone())
    }

    /// Ends the run and its threads. Those that a failure has left hold the arena themselves.
    pub(crate) fn close(&self) {
        if !self.life.lock().running.is_empty() {
            self.interrupt(0);
            self.wait(None);
        }
        self.inspection.close();
        let next = || Some(self.life.lock()).filter(|life| !life.has_failure)?.threads.pop();
        std::iter::from_fn(next).for_each(|thread| _ = thread.join());
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use lfc_program::{Group, ModuleId, Options, Partition, Program, Reactor};

    use super::*;
    use crate::Module;

    struct Idle;

    impl Embedder for Idle {
        fn load(&self, _: &Path, _: &lfc_program::Module) -> Result<Module, String> {
            Err("there are no modules".into())
        }

        fn show(&self, _: &str, _: &str) {}
    }

    /// Or a physical message to one that wakes late would get a tag from the age of the process.
    #[test]
    fn every_clock_is_set_before_any_federate_goes_on() {
        let ids = [FederateId(0), FederateId(1)];
        let partition =
            |federate| Partition { name: String::new(), federate, workers: None, maxwait: None };
        let program = Program {
            federates: ids.map(|_| lfc_program::Federate::default()).into(),
            partitions: ids.map(partition).into(),
            reactors: vec![Reactor::default()],
            processes: vec![lfc_program::Process {
                group: Group { federates: ids.into(), ..Group::default() },
                executable: String::new(),
                module: ModuleId(0),
                bank_index: 0,
            }],
            ..Program::default()
        };
        let options = Options::parse(&program, [""].map(Into::into)).unwrap();
        let setup = Setup {
            directory: PathBuf::new(),
            plan: Plan::new(program, options).ok().unwrap(),
            replay: None,
            process: ProcessId(0),
            embedder: Box::new(Idle),
        };
        let arena = Arc::default();
        let process = Process::new(&arena, setup).unwrap();
        // The first waits, and has yet to wake.
        process.life.lock().ready = 1;
        let start = process.await_others().unwrap();
        let starts = process.federates().iter().map(|federate| federate.clock.shown_start());
        assert_eq!(Vec::from_iter(starts), [start; 2]);
    }
}
