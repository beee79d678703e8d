//! One reactor: its handles, and the calls by which the runtime runs it.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lfc_abi::{c_string, raw};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::action::Action;
use crate::device::reaction::Stream;
use crate::federate::Federate;
use crate::message::{Message, write};
use crate::module::Program;
use crate::port::Port;
use crate::values::{Kind, Slot, nanoseconds};

/// In place of a reaction's position, while none runs.
const IDLE: u32 = u32::MAX;

/// What a reactor's handles share.
pub(crate) struct Turn {
    pub federate: Py<Federate>,
    /// Only in a reactor that uses the device.
    pub stream: OnceLock<Stream>,
    reaction: AtomicU32,
    /// The ports that have something to do when the reaction ends.
    unfinished: Mutex<Vec<Py<Port>>>,
}

impl Turn {
    /// Fails unless one of these reactions is running. Only then is it the reactor's turn at the slot.
    #[inline]
    pub(crate) fn require(&self, reactions: &[u32], slot: Slot, verb: &str) -> PyResult<()> {
        match reactions.contains(&self.reaction.load(Relaxed)) {
            true => Ok(()),
            false => Err(PyRuntimeError::new_err(format!(
                "`{}` can be {verb} only during a reaction that declares it so",
                slot.name()
            ))),
        }
    }

    pub(crate) fn unfinished(&self) -> MutexGuard<'_, Vec<Py<Port>>> {
        self.unfinished.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn finish_ports(&self, py: Python) -> PyResult<()> {
        let ports = std::mem::take(&mut *self.unfinished());
        ports.iter().try_for_each(|port| port.get().finish(py))
    }
}

/// A pointer to something of the run, which the [`Federate`] keeps.
struct OfRun<T>(*const T);

// SAFETY: the header lets any thread use these.
unsafe impl<T> Send for OfRun<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for OfRun<T> {}

/// The runtime's side of a reactor.
#[pyclass(frozen)]
pub(crate) struct Instance {
    raw: OfRun<raw::Instance>,
    pub turn: Arc<Turn>,
    /// Those that it watches.
    channels: Mutex<Vec<OfRun<raw::Channels>>>,
}

impl Instance {
    pub(crate) fn raw(&self) -> *const raw::Instance {
        self.raw.0
    }

    fn slots(&self, member: u32, ty: Option<&str>) -> impl Iterator<Item = Slot> {
        let (mut count, kind) = (0, Kind::of(ty));
        // SAFETY: the support package names a member of the class, which has `count` slots.
        let slots = unsafe { raw::lfrt_slots(self.raw(), member, &mut count) };
        // SAFETY: the same.
        (0..count).map(move |index| Slot { raw: unsafe { *slots.add(index) }, kind })
    }
}

#[pymethods]
impl Instance {
    /// One for each channel. `readers` and `writers` are positions of reactions.
    fn ports(
        &self,
        member: u32,
        codec: Bound<PyAny>,
        readers: Vec<u32>,
        writers: Vec<u32>,
        is_mutable: bool,
    ) -> PyResult<Vec<Port>> {
        let (ty, codec) = (codec.getattr("name")?.extract::<Option<String>>()?, codec.unbind());
        let shared = Arc::new(crate::port::Shared {
            turn: self.turn.clone(),
            codec,
            readers,
            writers,
            is_mutable,
        });
        Ok(self.slots(member, ty.as_deref()).map(|slot| Port::new(slot, shared.clone())).collect())
    }

    fn action(&self, member: u32, codec: Bound<PyAny>, readers: Vec<u32>) -> PyResult<Action> {
        let ty = codec.getattr("name")?.extract::<Option<String>>()?;
        let slot = self.slots(member, ty.as_deref()).next().expect("an action has a slot");
        Ok(Action { slot, turn: self.turn.clone(), codec: codec.unbind(), readers })
    }

    /// Has the runtime keep track of a member's present channels. Returns a number for `present`,
    /// unless it is as quick to look at each.
    fn watch(&self, member: u32) -> Option<usize> {
        // SAFETY: the instance is being created, and its class has this member.
        let channels = unsafe { raw::lfrt_watch_channels(self.raw(), member) };
        let mut all = self.channels.lock().ok().filter(|_| !channels.is_null())?;
        all.push(OfRun(channels));
        Some(all.len() - 1)
    }

    /// The positions of the present channels, among these.
    fn present(&self, watched: usize, from: usize, to: usize) -> Vec<usize> {
        let channels = self.channels.lock().unwrap_or_else(PoisonError::into_inner)[watched].0;
        // SAFETY: the set lasts as long as the run.
        let next = |from| usize::try_from(unsafe { raw::lfrt_next_channel(channels, from) }).ok();
        let all = std::iter::successors(next(from), |channel| next(channel + 1));
        all.take_while(|&channel| channel < to).map(|channel| channel - from).collect()
    }

    /// The flag, the text and the message of the value that takes the place of a parameter's own.
    fn argument<'py>(
        &self,
        py: Python<'py>,
        parameter: u32,
    ) -> PyResult<Option<(String, String, Bound<'py, PyList>)>> {
        // SAFETY: it is null, or lasts as long as the run, with C strings and that many bytes.
        unsafe {
            let given = raw::lfrt_argument_of(self.raw(), parameter).as_ref();
            let Some(&raw::Argument { flag, text, bytes, size }) = given else { return Ok(None) };
            let [flag, text] = [flag, text].map(|it| CStr::from_ptr(it).to_string_lossy().into());
            let part = raw::Part { bytes, size, block: std::ptr::null() };
            Ok(Some((flag, text, Message::receive(&[part]).to_python(py)?)))
        }
    }

    fn bank_width(&self, child: u32) -> usize {
        // SAFETY: the class has this child.
        unsafe { raw::lfrt_bank_width(self.raw(), child) }
    }

    fn define_time(&self, index: u32, #[pyo3(from_py_with = nanoseconds)] time: i64) {
        // SAFETY: the instance is being created, and its class has this time.
        unsafe { raw::lfrt_define_time(self.raw(), index, time) };
    }

    fn timer_is_present(&self, py: Python, timer: u32) -> bool {
        // SAFETY: the class has this timer.
        py.detach(|| unsafe { raw::lfrt_timer_is_present(self.raw(), timer) })
    }

    fn set_mode(&self, py: Python, mode: u32, history: bool) {
        // SAFETY: the class has this mode.
        py.detach(|| unsafe { raw::lfrt_set_mode(self.raw(), mode, history) });
    }

    fn start_watchdog(
        &self,
        py: Python,
        watchdog: u32,
        #[pyo3(from_py_with = nanoseconds)] extra: i64,
    ) {
        // SAFETY: the class has this watchdog.
        py.detach(|| unsafe { raw::lfrt_watchdog_start(self.raw(), watchdog, extra) });
    }

    fn stop_watchdog(&self, py: Python, watchdog: u32) {
        // SAFETY: the class has this watchdog.
        py.detach(|| unsafe { raw::lfrt_watchdog_stop(self.raw(), watchdog) });
    }
}

/// A reaction's body and its two handlers.
type Bodies = [Py<PyAny>; 3];

/// What the runtime knows as a reactor's `self`.
pub(crate) struct Reactor {
    program: &'static Program,
    turn: Arc<Turn>,
    /// The support package's `Built`, and its reactions. `None` if it could not be built.
    built: Option<(Py<PyAny>, Vec<Bodies>)>,
    is_main: bool,
}

impl Reactor {
    /// `place` is its parent, which child of that it is, and its position in the bank.
    pub(crate) fn create(
        program: &'static Program,
        federate: Py<Federate>,
        instance: *const raw::Instance,
        place: Option<(&Self, u32, usize)>,
    ) -> *mut c_void {
        let turn = Arc::new(Turn {
            federate,
            stream: OnceLock::new(),
            reaction: IDLE.into(),
            unfinished: Mutex::default(),
        });
        let mut reactor =
            Self { program, turn: turn.clone(), built: None, is_main: place.is_none() };
        let instance = Instance { raw: OfRun(instance), turn, channels: Mutex::default() };
        let mut built = None;
        reactor.guard(|py| {
            let object = match place {
                None => program
                    .object(py)?
                    .call_method1("create_main", (&reactor.turn.federate, instance))?,
                Some((Self { built: Some((parent, _)), .. }, child, bank_index)) => {
                    parent.bind(py).call_method1("create_child", (child, bank_index, instance))?
                }
                Some(_) => return Ok(()),
            };
            built = Some((object.clone().unbind(), object.getattr("reactions")?.extract()?));
            Ok(())
        });
        reactor.built = built;
        Box::into_raw(Box::new(reactor)).cast()
    }

    /// Runs the user's code. An exception fails the federate.
    #[inline]
    fn guard(&self, work: impl FnOnce(Python) -> PyResult<()>) {
        self.program.enter(|py| {
            if let Err(error) = work(py) {
                self.fail(py, error);
            }
        });
    }

    #[cold]
    fn fail(&self, py: Python, error: PyErr) {
        self.turn.unfinished().clear();
        self.turn.federate.get().fail(py, &self.explain(py, error));
    }

    fn explain(&self, py: Python, error: PyErr) -> String {
        let program = self.program.object(py);
        let text =
            program.and_then(|it| it.call_method1("explain", (error.into_value(py),))?.extract());
        text.unwrap_or_else(|error: PyErr| error.to_string())
    }

    /// Does something with its `Built`. Returns null, or the reason for failing.
    fn attempt(&self, work: impl FnOnce(&Bound<PyAny>) -> PyResult<()>) -> *const c_char {
        thread_local!(static REASON: Cell<CString> = Cell::default());
        let Some((built, _)) = &self.built else { return c"it was not created".as_ptr() };
        let outcome =
            self.program.enter(|py| work(built.bind(py)).map_err(|error| self.explain(py, error)));
        let Err(reason) = outcome.map_err(|it| c_string(&it)) else { return std::ptr::null() };
        let pointer = reason.as_ptr();
        REASON.set(reason);
        pointer
    }

    fn call(&self, method: &str, argument: Option<u32>) {
        let Some((built, _)) = &self.built else { return };
        self.guard(|py| built.call_method1(py, method, (argument,)).map(drop));
    }
}

/// # Safety
/// It is what [`Reactor::create`] has returned, and has not been destroyed.
unsafe fn reactor<'a>(this: *mut c_void) -> &'a Reactor {
    // SAFETY: the caller vouches for it.
    unsafe { &*this.cast() }
}

pub(crate) fn class(member_types: &'static [raw::Type]) -> raw::Class {
    raw::Class {
        member_types: member_types.as_ptr(),
        member_count: member_types.len(),
        create_child: Some(create_child),
        react: Some(react),
        watchdog_expired: Some(watchdog_expired),
        reset_state: Some(reset_state),
        destroy: Some(destroy),
        save_state: Some(save_state),
        restore_state: Some(restore_state),
    }
}

unsafe extern "C" fn create_child(
    this: *mut c_void,
    child: u32,
    bank_index: usize,
    instance: *const raw::Instance,
) -> *mut c_void {
    // SAFETY: the runtime passes back a reactor's `self`.
    let parent = unsafe { reactor(this) };
    let federate = parent.program.enter(|py| parent.turn.federate.clone_ref(py));
    Reactor::create(parent.program, federate, instance, Some((parent, child, bank_index)))
}

unsafe extern "C" fn react(this: *mut c_void, reaction: u32, body: u32) {
    // SAFETY: the runtime passes back a reactor's `self`.
    let reactor @ Reactor { turn, built, .. } = unsafe { reactor(this) };
    let Some((_, reactions)) = built else { return };
    let run = || {
        reactor.guard(|py| {
            // A deadline's handler may run within the body, which then goes on.
            let outer = turn.reaction.load(Relaxed);
            turn.reaction.store(reaction, Relaxed);
            let outcome = reactions[reaction as usize][body as usize].call0(py).map(drop);
            // First, so that another thread can set no port while these are being finished.
            turn.reaction.store(outer, Relaxed);
            outcome.and_then(|()| if outer == IDLE { turn.finish_ports(py) } else { Ok(()) })
        })
    };
    match turn.stream.get() {
        Some(stream) => stream.run(reaction, run),
        None => run(),
    }
}

unsafe extern "C" fn watchdog_expired(this: *mut c_void, watchdog: u32) {
    // SAFETY: the runtime passes back a reactor's `self`.
    unsafe { reactor(this) }.call("expire", Some(watchdog));
}

unsafe extern "C" fn reset_state(this: *mut c_void, mode: u32) {
    // SAFETY: the runtime passes back a reactor's `self`.
    unsafe { reactor(this) }.call("reset_state", Some(mode).filter(|&mode| mode != raw::NO_MODE));
}

unsafe extern "C" fn save_state(this: *mut c_void, writer: *mut raw::Writer) -> *const c_char {
    // SAFETY: the runtime passes back a reactor's `self`.
    unsafe { reactor(this) }.attempt(|built| {
        let saved = built.call_method0("save_state")?.cast_into::<PyBytes>()?;
        // SAFETY: it is the writer of this call.
        unsafe { write(writer, saved.as_bytes()) };
        Ok(())
    })
}

unsafe extern "C" fn restore_state(
    this: *mut c_void,
    bytes: *const u8,
    size: usize,
) -> *const c_char {
    // SAFETY: the runtime passes back a reactor's `self`, with that many bytes.
    let (reactor, saved) = unsafe { (reactor(this), std::slice::from_raw_parts(bytes, size)) };
    reactor.attempt(|built| built.call_method1("restore_state", (saved,)).map(drop))
}

unsafe extern "C" fn destroy(this: *mut c_void) {
    // SAFETY: `create` has made it from a box, and the runtime does not use it again.
    let reactor = unsafe { Box::from_raw(this.cast::<Reactor>()) };
    let (program, is_main) = (reactor.program, reactor.is_main);
    program.enter(|py| {
        drop(reactor);
        if is_main {
            program.end(py);
        }
    });
    if is_main {
        raw::lfgpu_finish();
    }
}
