//! The handle by which a run is owned.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use lfc_program::{FederateId, Plan, ProcessId};
use lfc_records::recording::Replay;

use crate::arena::Arena;
use crate::federate::Federate;
use crate::process::Process;
use crate::{Embedder, Module, Polled};

/// What a [`Runtime`] is made from.
pub struct Setup {
    /// The output folder, as an absolute path.
    pub directory: PathBuf,
    /// From [`lfc_records::load_plan`], as the next is.
    pub plan: Plan,
    /// The recording that `--replay` names.
    pub replay: Option<Replay>,
    /// Which of the plan's processes to be.
    pub process: ProcessId,
    /// The owner of the process.
    pub embedder: Box<dyn Embedder>,
}

/// How a run has ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// What an executable exits with: 0, 1 after an error, or what an interruption gave.
    pub status: i32,
    /// In the order in which they happened.
    pub errors: Vec<String>,
}

/// One process's part of a run. To drop it stops the run in order, waits for that, and frees it.
pub struct Runtime {
    process: &'static Process,
    arena: Arc<Arena>,
}

impl Runtime {
    /// Opens the run's files. No reactor exists until the federates are started.
    pub fn new(setup: Setup) -> Result<Self, String> {
        let arena = Arc::default();
        Ok(Self { process: Process::new(&arena, setup)?, arena })
    }

    /// The plan that it was made from.
    pub fn plan(&self) -> &Plan {
        self.process.plan
    }

    /// The real one, in nanoseconds since 1970, once the run has started.
    pub fn start_time(&self) -> Option<i64> {
        self.process.inspection.start_time()
    }

    /// Those that [`Self::start`] leaves to [`Self::attach`].
    pub fn interpreted_federates(&self) -> impl Iterator<Item = FederateId> {
        let ids = self.process.federates().iter().map(|federate| federate.id);
        ids.filter(|&id| self.plan().program.is_interpreted(id))
    }

    /// Starts a thread for each of the other federates. `first` is the process's first module, if
    /// that needs no loading.
    pub fn start(&self, mut first: Option<Module>) {
        self.process.note_launch();
        for &federate in self.process.federates() {
            let first = first.take_if(|module| self.starts_with(federate, module));
            if !self.plan().program.is_interpreted(federate.id) {
                federate.spawn("lf-federate", move || federate.run(first));
            }
        }
    }

    /// False for all, if a replay has cut out the federate that the executable was built from.
    fn starts_with(&self, federate: &Federate, module: &Module) -> bool {
        self.plan().program.federates[federate.id].parts[0].module.0 == module.index()
    }

    /// Starts the federates and waits for their end. One that is alone runs on the calling thread.
    pub fn run(&self, first: Module) -> Outcome {
        match self.process.federates() {
            [federate] if self.starts_with(federate, &first) => {
                self.process.note_launch();
                federate.run(Some(first));
            }
            _ => self.start(Some(first)),
        }
        self.wait()
    }

    /// The only federate, for the caller to start and to drive.
    pub(crate) fn launch_alone(&self) -> &'static Federate {
        self.process.note_launch();
        self.process.federates()[0]
    }

    /// Starts an interpreted federate on the calling thread. `None` if it has failed.
    pub fn attach(
        &self,
        id: FederateId,
        module: Module,
        wake: impl Fn() + Send + 'static,
    ) -> Option<Polled> {
        let is_it = |federate: &&&Federate| federate.id == id;
        let federate = *self.process.federates().iter().find(is_it)?;
        Polled::start(federate, module, wake, self.arena.clone())
    }

    /// Waits until every federate has ended.
    pub fn wait(&self) -> Outcome {
        self.process.wait(None).expect("it has no limit")
    }

    /// The same, for no longer than this.
    pub fn poll(&self, limit: Duration) -> Option<Outcome> {
        self.process.wait(Some(limit))
    }

    /// Has the run end in order, at the first tag that it can. `status` goes into its outcome,
    /// unless it is 0.
    pub fn interrupt(&self, status: i32) {
        self.process.interrupt(status);
    }

    /// Writes out what the trace, the recording and the taps still hold, for a process that ends early.
    pub fn salvage(&self) {
        self.process.federates().iter().for_each(|federate| federate.salvage());
        self.process.inspection.close();
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.process.close();
    }
}
