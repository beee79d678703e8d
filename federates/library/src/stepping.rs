//! The functions of `lf_stepping.h`, which documents them.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::ptr;

use lfc_program::{
    Boundary, Options, PROGRAM_FILE, ParameterId, ParameterPaths, Plan, ProcessId, Program, units,
};
use lfc_runtime::{Setup, Stepped};

use crate::embedding::Guest;
use crate::os_string;

/// What the header calls `lfrt_stepped`.
struct Embedded {
    life: Life,
    error: Option<CString>,
}

enum Life {
    Unstarted(PathBuf, Box<(Program, Options)>),
    Started(Box<Stepped>),
    /// It could not be created, for this reason.
    Failed(String),
}

#[repr(C)]
struct Functions {
    open: unsafe extern "C" fn(*const c_char) -> Box<Embedded>,
    assign: unsafe extern "C" fn(&mut Embedded, *const c_char) -> bool,
    give: unsafe extern "C" fn(&mut Embedded, u32, *const u8, usize) -> bool,
    start: extern "C" fn(&mut Embedded) -> bool,
    set: unsafe extern "C" fn(&mut Embedded, usize, *const u8, usize) -> bool,
    advance: extern "C" fn(&mut Embedded, i64, i64) -> bool,
    get: extern "C" fn(&Embedded, usize, &mut usize, &mut bool) -> *const u8,
    next_event: extern "C" fn(&Embedded) -> i64,
    end: extern "C" fn(&Embedded) -> i64,
    stop: extern "C" fn(&mut Embedded) -> bool,
    error: extern "C" fn(&Embedded) -> *const c_char,
    close: extern "C" fn(Box<Embedded>),
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_get_stepping() -> &'static Functions {
    &Functions { open, assign, give, start, set, advance, get, next_event, end, stop, error, close }
}

impl Embedded {
    fn note(&mut self, outcome: Result<(), String>) -> bool {
        self.error = outcome.err().map(|error| lfc_abi::c_string(&error));
        self.error.is_none()
    }

    /// One that is given a wrong parameter never starts.
    fn prepare(
        &mut self,
        change: impl FnOnce(&Program, &mut Options) -> Result<(), String>,
    ) -> bool {
        let outcome = match &mut self.life {
            Life::Unstarted(_, both) => change(&both.0, &mut both.1),
            Life::Started(_) => return self.note(Err("it has started".into())),
            Life::Failed(reason) => Err(reason.clone()),
        };
        let outcome = outcome.inspect_err(|reason| self.life = Life::Failed(reason.clone()));
        self.note(outcome)
    }

    fn call(&mut self, call: impl FnOnce(&mut Stepped) -> Result<(), String>) -> bool {
        let outcome = match &mut self.life {
            Life::Unstarted(..) => Err("it has not started".into()),
            Life::Started(stepped) => call(stepped),
            Life::Failed(reason) => Err(reason.clone()),
        };
        self.note(outcome)
    }

    fn stepped(&self) -> Option<&Stepped> {
        if let Life::Started(stepped) = &self.life { Some(stepped) } else { None }
    }
}

unsafe extern "C" fn open(directory: *const c_char) -> Box<Embedded> {
    // SAFETY: the header asks for a C string.
    let directory = PathBuf::from(unsafe { os_string(directory) });
    let read = lfc_records::read_program(&directory.join(PROGRAM_FILE)).and_then(|program| {
        let options = Options::parse(&program, ["", "--run-inspection=off"].map(Into::into));
        Ok(Box::new((program, options.map_err(|error| error.to_string())?)))
    });
    let life = read.map_or_else(Life::Failed, |both| Life::Unstarted(directory, both));
    Box::new(Embedded { life, error: None })
}

unsafe extern "C" fn assign(reactor: &mut Embedded, assignment: *const c_char) -> bool {
    // SAFETY: the header asks for a C string.
    let assignment = unsafe { CStr::from_ptr(assignment) }.to_string_lossy();
    reactor.prepare(|program, options| {
        let no_value = || format!("`{assignment}` has no `=` before a value");
        let (name, text) = assignment.split_once('=').ok_or_else(no_value)?;
        let ids = ParameterPaths::new(program).find(&Boundary::path(program, name.trim()));
        let ids =
            ids.map_err(|cause| cause.replace(&format!("`{}", Boundary::path(program, "")), "`"))?;
        options.arguments.set(program, &ids, text).map_err(|cause| format!("`{name}`: {cause}"))
    })
}

unsafe extern "C" fn give(
    reactor: &mut Embedded,
    index: u32,
    bytes: *const u8,
    size: usize,
) -> bool {
    // SAFETY: the header asks for that many bytes, and no value has none.
    let bytes = unsafe { std::slice::from_raw_parts(bytes, size) };
    let id = ParameterId { reactor: Boundary::REACTOR, index };
    reactor.prepare(|program, options| options.arguments.set_bytes(program, id, bytes))
}

extern "C" fn start(reactor: &mut Embedded) -> bool {
    if !reactor.prepare(|program, options| options.arguments.complete(program)) {
        return false;
    }
    let Life::Unstarted(directory, both) =
        std::mem::replace(&mut reactor.life, Life::Failed(String::new()))
    else {
        unreachable!("it has just been prepared")
    };
    let plan = Plan::new(both.0, both.1).map_err(|_| "the program has a causality loop".into());
    let (process, embedder) = (ProcessId(0), Box::new(Guest));
    let stepped = plan
        .and_then(|plan| Stepped::new(Setup { directory, plan, replay: None, process, embedder }));
    reactor.life = stepped.map_or_else(Life::Failed, |it| Life::Started(it.into()));
    reactor.call(|_| Ok(()))
}

unsafe extern "C" fn set(
    reactor: &mut Embedded,
    input: usize,
    bytes: *const u8,
    size: usize,
) -> bool {
    // SAFETY: the header asks for that many bytes.
    let bytes = if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(bytes, size) } };
    reactor.call(|it| it.set(input, bytes))
}

extern "C" fn advance(reactor: &mut Embedded, arrival: i64, until: i64) -> bool {
    reactor.call(|it| it.advance(arrival, until))
}

extern "C" fn get(
    reactor: &Embedded,
    output: usize,
    size: &mut usize,
    is_new: &mut bool,
) -> *const u8 {
    let output = reactor.stepped().and_then(|it| it.outputs().get(output));
    (*size, *is_new) = output.map_or((0, false), |it| (it.bytes.len(), it.is_new));
    output.filter(|it| !it.bytes.is_empty()).map_or(ptr::null(), |it| it.bytes.as_ptr())
}

extern "C" fn next_event(reactor: &Embedded) -> i64 {
    reactor.stepped().map_or(units::FOREVER, Stepped::next_event)
}

extern "C" fn end(reactor: &Embedded) -> i64 {
    reactor.stepped().map_or(0, |it| if it.has_ended() { it.now() } else { -1 })
}

extern "C" fn stop(reactor: &mut Embedded) -> bool {
    reactor.call(Stepped::stop)
}

extern "C" fn error(reactor: &Embedded) -> *const c_char {
    reactor.error.as_deref().map_or(ptr::null(), CStr::as_ptr)
}

extern "C" fn close(_: Box<Embedded>) {}
