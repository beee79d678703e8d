//! Makes a module of the runtime from a folder that the Python target has built.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lfc_abi::{c_string, raw};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::device::messages;
use crate::federate::Federate;
use crate::interpreter;
use crate::reactor::{self, Reactor};
use crate::values::{self, Kind};

/// The Python code of one federate. This and its classes are leaked, but its objects are not.
pub(crate) struct Program {
    module: UnsafeCell<raw::Module>,
    /// The support package's `Program`, and its codecs, until the last reactor is destroyed.
    objects: Mutex<Option<(Py<PyAny>, Codecs)>>,
}

type Codecs = Vec<Py<PyAny>>;

// SAFETY: once it is open, only the runtime writes the module, before it calls into it.
unsafe impl Sync for Program {}

thread_local! {
    /// The one whose code the runtime last called on this thread.
    static CURRENT: Cell<*const Program> = const { Cell::new(ptr::null()) };
}

/// Each that is open, and has yet to create its reactors.
static WAITING: Mutex<Vec<&'static Program>> = Mutex::new(vec![]);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Program {
    fn open(object: Bound<PyAny>) -> PyResult<*mut raw::Module> {
        let index = object.getattr("index")?.extract()?;
        let (classes, federate) = (ptr::null(), ptr::null());
        let module = raw::Module {
            version: raw::VERSION,
            index,
            classes,
            class_count: 0,
            create_main,
            federate,
        };
        let program: &Self =
            Box::leak(Box::new(Self { module: module.into(), objects: Mutex::default() }));

        let (mut classes, mut codecs) = (vec![], vec![]);
        for of_class in object.getattr("codecs")?.extract::<Vec<Vec<Bound<PyAny>>>>()? {
            let mut types = vec![];
            for codec in of_class {
                let kind = Kind::of(codec.getattr("name")?.extract::<Option<String>>()?.as_deref());
                let mut ty = values::describe(kind, program, codecs.len());
                if codec.getattr("is_on_device")?.is_truthy()? {
                    ty.encode = Some(messages::encode);
                    ty.decode = Some(messages::decode);
                }
                types.push(ty);
                codecs.push(codec.unbind());
            }
            classes.push(reactor::class(types.leak()));
        }
        *lock(&program.objects) = Some((object.unbind(), codecs));
        // SAFETY: nothing else has the module yet.
        let module = unsafe { &mut *program.module.get() };
        (module.class_count, module.classes) = (classes.len(), classes.leak().as_ptr());
        lock(&WAITING).push(program);
        Ok(module)
    }

    #[inline]
    pub(crate) fn enter<T>(&self, work: impl FnOnce(Python) -> T) -> T {
        CURRENT.set(self);
        interpreter::enter(work)
    }

    fn get<'py>(&self, py: Python<'py>, codec: Option<usize>) -> PyResult<Bound<'py, PyAny>> {
        let objects = lock(&self.objects);
        let (object, codecs) =
            objects.as_ref().ok_or_else(|| PyRuntimeError::new_err("the run is over"))?;
        Ok(codec.map_or(object, |index| &codecs[index]).bind(py).clone())
    }

    pub(crate) fn object<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, None)
    }

    pub(crate) fn codec<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, Some(index))
    }

    pub(crate) fn end(&self, py: Python) {
        let objects = lock(&self.objects).take();
        if let Some(Err(error)) = objects.map(|(object, _)| object.call_method0(py, "end")) {
            error.write_unraisable(py, None);
        }
    }
}

unsafe extern "C" fn create_main(instance: *const raw::Instance) -> *mut c_void {
    // SAFETY: it is the federate that is calling, which has just put itself in its module.
    let (program, federate) = unsafe {
        let federate = raw::lfrt_calling_federate();
        let is_its = |it: &&Program| {
            let field = (&raw mut (*it.module.get()).federate).cast::<*mut raw::Federate>();
            AtomicPtr::from_ptr(field).load(Ordering::Acquire).cast_const() == federate
        };
        let program = lock(&WAITING).extract_if(.., |it| is_its(it)).next();
        (program.expect("the module is open"), Federate::retain(federate))
    };
    let federate =
        program.enter(|py| Py::new(py, federate)).expect("there is memory for an object");
    Reactor::create(program, federate, instance, None)
}

/// The `Program` that the runtime last called on this thread, if any.
#[pyfunction]
pub(crate) fn current_program(py: Python) -> Option<Bound<PyAny>> {
    // SAFETY: programs are leaked.
    unsafe { CURRENT.get().as_ref() }?.object(py).ok()
}

/// Runs the process whose first module this is, and returns its exit status.
#[pyfunction]
pub(crate) fn main(
    program: Bound<PyAny>,
    directory: OsString,
    words: Vec<OsString>,
) -> PyResult<i32> {
    let py = program.py();
    let module = Program::open(program)?.expose_provenance();
    let c_text = |word: OsString| CString::new(word.into_vec());
    let (directory, words) =
        (c_text(directory)?, words.into_iter().map(c_text).collect::<Result<Vec<_>, _>>()?);
    Ok(py.detach(|| {
        let argv = Vec::from_iter(words.iter().map(|word| word.as_ptr()));
        let module = ptr::with_exposed_provenance_mut(module);
        // SAFETY: the module is leaked, and the strings outlast the call.
        unsafe {
            raw::lfrt_bound_main(module, directory.as_ptr(), argv.len() as i32, argv.as_ptr())
        }
    }))
}

/// `lf_runtime.h` documents it.
#[unsafe(no_mangle)]
unsafe extern "C" fn lf_open_module(
    folder: *const c_char,
    interpreter: *const c_char,
    error: *mut *const c_char,
) -> *mut raw::Module {
    thread_local!(static ERROR: Cell<CString> = Cell::default());
    // SAFETY: the header promises C strings.
    let (folder, interpreter) = unsafe { (CStr::from_ptr(folder), CStr::from_ptr(interpreter)) };
    let folder = OsStr::from_bytes(folder.to_bytes());
    interpreter::start(interpreter);
    let opened = interpreter::enter(|py| {
        let open = || {
            py.import("sys")?.getattr("path")?.call_method1("insert", (0, folder))?;
            Program::open(py.import("lingua_franca.program")?.call_method1("Program", (folder,))?)
        };
        open().map_err(|error| c_string(&error.to_string()))
    });
    opened.unwrap_or_else(|reason| {
        // SAFETY: the header promises somewhere to put it.
        unsafe { error.write(reason.as_ptr()) };
        ERROR.set(reason);
        ptr::null_mut()
    })
}
