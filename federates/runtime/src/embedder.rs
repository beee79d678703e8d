//! What a run asks of whoever owns the process.

use std::path::Path;

use crate::Module;

/// An executable's `main`, or another program that runs this one inside itself.
pub trait Embedder: Send + Sync {
    /// Gives a module that no other federate is using, from the output folder `directory`.
    fn load(&self, directory: &Path, module: &lfc_program::Module) -> Result<Module, String>;

    /// Shows an "error", a "warning" or a "note". Errors are also in the run's outcome.
    fn show(&self, level: &str, message: &str);

    /// While it is muted, what users' code prints is dropped, as it has been printed before.
    /// [`Self::show`] still works.
    fn mute(&self, _is_muted: bool) {}

    /// Each thread that the runtime starts calls this first.
    fn prepare_thread(&self) {}

    /// A partition has a priority, so memory is to stay in RAM. The error says what is missing.
    fn lock_memory(&self, _has_node: bool) -> Result<(), String> {
        Ok(())
    }

    /// After that, once the calling thread has made the reactors of a federate with a priority.
    fn touch_memory(&self) {}

    /// Every federate has started, so the run can be interrupted in order.
    fn note_start(&self) {}

    /// Whether [`Self::note_total_failure`] ends the process.
    fn exits(&self) -> bool {
        false
    }

    /// A failure has left nothing running. It has been shown, and the run's files are written.
    fn note_total_failure(&self) {}
}
