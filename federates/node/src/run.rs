//! Starts the process's run, and gives a federate its turns on one of Node's threads.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use lfc_abi::{c_string, raw};
use napi::bindgen_prelude::{BigInt, Function, JsObjectValue, Object};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Env, Result, Status};
use napi_derive::napi;

use crate::host::{ClassLayout, Host, MODULE};
use crate::{cells, classes};

type Callback = ThreadsafeFunction<(), (), (), Status, false>;

/// While it has a callback, its thread's event loop stays alive.
struct Waker(Mutex<Option<Callback>>);

thread_local! {
    static DRIVER: Cell<*mut raw::Driver> = const { Cell::new(ptr::null_mut()) };
    static WAKER: Cell<Option<&'static Waker>> = const { Cell::new(None) };
}

impl Waker {
    fn lock(&self) -> MutexGuard<'_, Option<Callback>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

unsafe extern "C" fn wake(waker: *mut c_void) {
    // SAFETY: `attach` has leaked it.
    if let Some(callback) = &*unsafe { &*waker.cast::<Waker>() }.lock() {
        callback.call((), ThreadsafeFunctionCallMode::NonBlocking);
    }
}

/// Takes over the process. Returns the name of the module of each of its interpreted federates.
#[napi]
pub fn begin_main(module: u32, directory: String, argv: Vec<String>) -> Vec<String> {
    let words: Vec<_> = argv.iter().map(|word| c_string(word)).collect();
    let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    let (directory, argc) = (c_string(&directory), argv.len() as i32);
    // SAFETY: the strings outlive the call.
    unsafe { raw::lfrt_begin_main(raw::VERSION, module, directory.as_ptr(), argc, argv.as_ptr()) };
    let names = (0..).map(|it| raw::lfrt_interpreted_module(it)).take_while(|it| !it.is_null());
    // SAFETY: each is a C string.
    names.map(|name| unsafe { CStr::from_ptr(name) }.to_string_lossy().into()).collect()
}

/// Creates the reactors of the federate at this position, and waits for the start. Returns the
/// number of cells.
#[napi]
pub fn attach(
    env: Env,
    position: u32,
    module: u32,
    classes: Vec<ClassLayout>,
    callbacks: Object,
) -> Result<u32> {
    let host = Host::install(Host {
        env,
        classes,
        reactors: Default::default(),
        create: callbacks.get_named_property("create")?,
        react: callbacks.get_named_property("react")?,
        watchdog_expired: callbacks.get_named_property("watchdogExpired")?,
        reset_state: callbacks.get_named_property("resetState")?,
        save_state: callbacks.get_named_property("saveState")?,
        restore_state: callbacks.get_named_property("restoreState")?,
        encode: callbacks.get_named_property("encode")?,
        decode: callbacks.get_named_property("decode")?,
    })?;
    let on_wake: Function<(), ()> = callbacks.get_named_property("wake")?;
    let on_wake = on_wake.build_threadsafe_function().build()?;
    let waker: &Waker = Box::leak(Box::new(Waker(Mutex::new(Some(on_wake)))));
    WAKER.set(Some(waker));

    let classes = classes::describe(host);
    MODULE.set(Box::into_raw(Box::new(raw::Module {
        version: raw::VERSION,
        index: module,
        classes: classes.as_ptr(),
        class_count: classes.len(),
        create_main: classes::create_main,
        federate: ptr::null(),
    })));
    let context = ptr::from_ref(waker).cast_mut().cast();
    // SAFETY: all that the pointers lead to has been leaked.
    DRIVER.set(unsafe { raw::lfrt_attach(position as usize, MODULE.get(), wake, context) });
    Ok(cells::count() as u32)
}

/// As `lfrt_drive`.
#[napi]
pub fn drive(budget: BigInt) -> i32 {
    let status = match DRIVER.get() {
        driver if driver.is_null() => raw::FINISHED,
        // SAFETY: this is the thread that attached it, and no reaction can reach this function.
        driver => unsafe { raw::lfrt_drive(driver, budget.get_i64().0) },
    };
    if status == raw::FINISHED {
        DRIVER.set(ptr::null_mut());
        WAKER.get().map(|waker| waker.lock().take());
    }
    status
}

/// As `lfrt_act_as_awaiting`. No call of [`drive`] is under way, as for the next.
#[napi]
pub fn act_as_awaiting(is_set: bool) {
    // SAFETY: this is the driver's thread, and it lasts while a reaction awaits.
    unsafe { raw::lfrt_act_as_awaiting(DRIVER.get(), is_set) };
}

/// As `lfrt_end_awaiting`.
#[napi]
pub fn end_awaiting() -> Result<()> {
    classes::end_awaiting()?;
    // SAFETY: this is the driver's thread, and it lasts while a reaction awaits.
    unsafe { raw::lfrt_end_awaiting(DRIVER.get()) };
    Ok(())
}

/// Waits for the other federates of the process, and returns its exit status.
#[napi]
pub fn end_main() -> i32 {
    raw::lfrt_end_main()
}
