//! A reactor's stream, and what a reaction on it has to finish.
//!
//! The runtime orders work on its own streams, and so on the legacy default stream, which waits for
//! them and they for it. Any other is a *side stream*. Its owner may destroy it at any time, so the
//! only way to wait for it later is to wait for the whole device.

use std::cell::RefCell;
use std::sync::Arc;

use lfc_abi::raw;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use super::{Buffer, call};
use crate::reactor::Instance;

/// That of the oldest driver which the runtime takes.
const CUDA_VERSION: i32 = 12_000;

/// The runtime's side of a reactor that has a stream.
#[derive(Clone, Copy)]
pub(crate) struct Stream {
    reactor: &'static raw::GpuReactor,
    is_on_gpu: bool,
}

struct Running {
    /// A `CUstream`, or `None` on the CPU.
    stream: Option<usize>,
    /// The buffers that it may write.
    open: Vec<Arc<Buffer>>,
    /// Those that a side stream may still be reading.
    left: Vec<Arc<Buffer>>,
}

thread_local!(static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) });

/// `action` must not drop a buffer, nor run Python.
fn with_running<T>(action: impl FnOnce(&mut Running) -> T) -> Option<T> {
    RUNNING.try_with(|running| running.borrow_mut().as_mut().map(action)).ok().flatten()
}

impl Stream {
    /// Runs a reaction's body, or a handler. The thread does not have the GIL.
    pub(crate) fn run(self, reaction: u32, body: impl FnOnce()) {
        if is_running() {
            return body();
        }
        let begin = || {
            raw::lfgpu_begin(self.reactor, reaction);
            raw::lfgpu_stream().addr()
        };
        let Some(stream) = super::attempt(begin) else { return };
        let stream = self.is_on_gpu.then_some(stream);
        RUNNING.set(Some(Running { stream, open: vec![], left: vec![] }));
        body();
        let Running { open, left, .. } = RUNNING.take().expect("it was set above");
        super::attempt(|| {
            let unordered = open.iter().filter(|buffer| buffer.close()).chain(&left);
            // SAFETY: each is held.
            unordered.for_each(|buffer| unsafe { raw::lfgpu_synchronize(buffer.address) });
            raw::lfgpu_end();
        });
    }
}

/// Whether this thread is in a reaction that has a stream.
pub(super) fn is_running() -> bool {
    with_running(|_| ()).is_some()
}

/// That reaction's, on a GPU.
pub(super) fn stream() -> Option<usize> {
    with_running(|running| running.stream).flatten()
}

/// Has the running reaction close the buffer when it ends.
pub(super) fn add_open(buffer: &Arc<Buffer>) {
    with_running(|running| running.open.push(buffer.clone()));
}

pub(super) fn find_open(address: raw::Address) -> Option<Arc<Buffer>> {
    with_running(|running| running.open.iter().find(|it| it.address == address).cloned()).flatten()
}

/// Keeps the buffer from being used again before all the device's work so far is done.
pub(super) fn outlast_side_streams(buffer: &Arc<Buffer>) {
    if with_running(|running| running.left.push(buffer.clone())).is_none() {
        // SAFETY: it is held.
        super::call_anywhere(|| unsafe { raw::lfgpu_synchronize(buffer.address) });
    }
}

/// Gives a reactor that is being created its stream.
#[pyfunction]
pub(crate) fn open_device(
    instance: &Bound<Instance>,
    is_on_gpu: bool,
    ordinal: Option<i64>,
) -> PyResult<()> {
    let (py, instance) = (instance.py(), instance.get());
    let version = if is_on_gpu { CUDA_VERSION } else { 0 };
    // SAFETY: the instance is being created, and the result outlasts its reactions.
    let create = || unsafe { &*raw::lfgpu_create(instance.raw(), version, ordinal.as_ref()) };
    let reactor = call(py, create)?;
    instance.turn.stream.get_or_init(|| Stream { reactor, is_on_gpu });
    Ok(())
}

/// The running reaction's `CUstream`, or `None` on the CPU.
#[pyfunction]
pub(crate) fn device_stream() -> PyResult<Option<usize>> {
    let message = "only a reaction of a reactor with a `@device` port has a stream";
    with_running(|running| running.stream).ok_or_else(|| PyRuntimeError::new_err(message))
}

/// The number of the federate's device.
#[pyfunction]
pub(crate) fn device_ordinal(py: Python) -> PyResult<i32> {
    call(py, || raw::lfgpu_ordinal() as i32)
}
