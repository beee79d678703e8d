//! The JavaScript side of the running program, and the reactors that it has.

use std::cell::{Cell, RefCell};

use lfc_abi::{c_string, raw};
use napi::bindgen_prelude::{
    Buffer, Either, FnArgs, FromNapiValue, FunctionRef, JsValuesTupleIntoVec,
};
use napi::{Env, Error, Result};
use napi_derive::napi;

use crate::cells::Member;

/// The members whose cells a body may read and write.
#[napi(object)]
pub struct Access {
    pub reads: Vec<u32>,
    pub writes: Vec<u32>,
}

#[napi(object)]
pub struct ClassLayout {
    pub member_count: u32,
    /// The class of each child, unless it runs in another process.
    pub children: Vec<Option<u32>>,
    pub reactions: Vec<Access>,
    pub watchdogs: Vec<Access>,
}

/// Reactors are numbered in the order of their creation.
#[napi(object)]
pub(crate) struct Creation {
    pub parent: Option<u32>,
    pub child: u32,
    pub class: u32,
    pub bank_index: u32,
    /// The first cell of each member, and the end of the last.
    pub cells: Vec<u32>,
}

/// The reason for which a call failed, if it did.
type Failure = Option<String>;

pub(crate) struct Host {
    pub env: Env,
    pub classes: Vec<ClassLayout>,
    pub reactors: RefCell<Vec<&'static Reactor>>,
    pub create: FunctionRef<Creation, ()>,
    pub react: FunctionRef<FnArgs<(u32, u32, u32)>, ()>,
    pub watchdog_expired: FunctionRef<FnArgs<(u32, u32)>, ()>,
    pub reset_state: FunctionRef<FnArgs<(u32, u32)>, ()>,
    pub save_state: FunctionRef<u32, Either<Buffer, String>>,
    pub restore_state: FunctionRef<FnArgs<(u32, Buffer)>, Failure>,
    pub encode: FunctionRef<FnArgs<(u32, u32, u32)>, Failure>,
    pub decode: FunctionRef<FnArgs<(u32, u32, u32, u32)>, Failure>,
}

/// What the runtime knows as a reactor's `self`.
pub(crate) struct Reactor {
    pub host: &'static Host,
    pub id: u32,
    pub instance: *const raw::Instance,
    pub class: &'static ClassLayout,
    pub members: Vec<Member>,
}

thread_local! {
    static HOST: Cell<Option<&'static Host>> = const { Cell::new(None) };
    pub(crate) static MODULE: Cell<*mut raw::Module> = const { Cell::new(std::ptr::null_mut()) };
}

/// That of the calling thread.
pub(crate) fn federate() -> Option<&'static raw::Federate> {
    // SAFETY: the module is never freed, and neither is the run of a `main`.
    unsafe { MODULE.get().as_ref()?.federate.as_ref() }
}

impl Host {
    /// It is never dropped, since the runtime keeps pointers into it until the process ends.
    pub(crate) fn install(self) -> Result<&'static Self> {
        if HOST.get().is_some() {
            return Err(Error::from_reason("the program has already started"));
        }
        let host = Box::leak(Box::new(self));
        HOST.set(Some(host));
        Ok(host)
    }

    /// For the runtime's callbacks, which come only after [`Self::install`] and on its thread.
    pub(crate) fn current() -> &'static Self {
        HOST.get().expect("the runtime calls back on Node's thread")
    }

    pub(crate) fn reactor(id: u32) -> Result<&'static Reactor> {
        let reactor = HOST.get().and_then(|host| host.reactors.borrow().get(id as usize).copied());
        reactor.ok_or_else(|| Error::from_reason(format!("there is no reactor {id}")))
    }

    /// The support module catches the user's exceptions, so an error here cannot be recovered from.
    pub(crate) fn call<Arguments: JsValuesTupleIntoVec, Return: FromNapiValue>(
        &self,
        function: &FunctionRef<Arguments, Return>,
        arguments: Arguments,
    ) -> Return {
        let result = function.borrow_back(&self.env).and_then(|function| function.call(arguments));
        result.unwrap_or_else(|error| abort(&format!("a call into Node failed: {error}")))
    }
}

fn abort(message: &str) -> ! {
    // SAFETY: the message is a C string.
    unsafe { raw::lfrt_fail(federate(), c_string(message).as_ptr()) }
}
