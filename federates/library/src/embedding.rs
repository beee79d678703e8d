//! The functions of `lf_host.h`, which documents them.

use std::ffi::{CString, OsString, c_char, c_int};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use lfc_abi::raw;
use lfc_program::ProcessId;
use lfc_records::load_plan;
use lfc_runtime::{Embedder, Module, Outcome, Runtime, Setup};

use crate::{command_line, loader, os_string};

/// What the embedding program knows as `lfrt_run`.
struct Run {
    runtime: Result<Runtime, Outcome>,
    error: OnceLock<CString>,
}

pub(crate) struct Guest;

impl Embedder for Guest {
    fn load(&self, directory: &Path, module: &lfc_program::Module) -> Result<Module, String> {
        let library = directory.join(lfc_program::library_file(&module.name));
        match module.binding.is_some() || library.exists() {
            true => loader::load(directory, module),
            false => Err(format!("there is no {}; build with `--embeddable`", library.display())),
        }
    }

    fn show(&self, level: &str, message: &str) {
        if level != "error" {
            std::io::stderr().write_all(format!("{level}: {message}\n").as_bytes()).ok();
        }
    }

    fn prepare_thread(&self) {
        crate::executable::wake_on_time();
    }
}

fn start(directory: PathBuf, mut arguments: Vec<OsString>) -> Result<Runtime, String> {
    let directory = std::path::absolute(directory).map_err(|error| error.to_string())?;
    if arguments.is_empty() {
        arguments.push("program".into());
    }
    let (plan, replay) = load_plan(&directory, arguments).map_err(|error| error.to_string())?;
    let program = &plan.program;
    if program.has_rti || program.modules.iter().any(|module| module.is_interpreted) {
        return Err(format!("`{}` cannot be embedded; build it with `--embeddable`", program.name));
    }
    let (process, embedder) = (ProcessId(0), Box::new(Guest));
    let runtime = Runtime::new(Setup { directory, plan, replay, process, embedder })?;
    runtime.start(None);
    Ok(runtime)
}

impl Run {
    fn poll(&self, limit: Duration) -> Option<Outcome> {
        self.runtime.as_ref().map_or_else(|outcome| Some(outcome.clone()), |it| it.poll(limit))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_create(
    directory: *const c_char,
    argc: c_int,
    argv: *const *const c_char,
) -> *mut Run {
    // SAFETY: the header asks for C strings.
    let runtime = unsafe { start(os_string(directory).into(), command_line(argc, argv)) };
    let runtime = runtime.map_err(|error| Outcome { status: 1, errors: vec![error] });
    Box::into_raw(Box::new(Run { runtime, error: OnceLock::new() }))
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_poll(run: &Run, timeout: i64) -> c_int {
    let limit = Duration::from_nanos(timeout.try_into().unwrap_or(0));
    run.poll(limit).map_or(raw::RUNNING, |outcome| outcome.status)
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_error(run: &Run) -> *const c_char {
    let Some(outcome) = run.poll(Duration::ZERO).filter(|it| !it.errors.is_empty()) else {
        return std::ptr::null();
    };
    let text = || lfc_abi::c_string(&outcome.errors.join("\n"));
    run.error.get_or_init(text).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_stop(run: &Run) {
    run.runtime.iter().for_each(|runtime| runtime.interrupt(0));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_destroy(run: *mut Run) {
    if !run.is_null() {
        // SAFETY: `lfrt_create` made it from a box, and the caller gives it up.
        drop(unsafe { Box::from_raw(run) });
    }
}
