//! The `main` of a program's process: `lfrt_main`, and its parts for an interpreter. `lf_runtime.h`
//! documents them.

use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::fmt::Display;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::ptr::{self, NonNull};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use lfc_abi::raw;
use lfc_program::{FederateId, Plan, ProcessId};
use lfc_records::{LoadError, load_plan};
use lfc_runtime::{Embedder, Module, Outcome, Poll, Polled, Runtime, Setup, check_version};
use lfc_transport::progress;
use lfc_transport::runs::join_run;
use lfc_transport::system::{own_directory, register_for_heavy_fences};
use parking_lot::ReentrantMutex;

use crate::streams::fill_closed_streams;
use crate::{command_line, loader, locked_memory, os_string, output, signals};

/// It is never dropped, since users' threads may outlast the run.
static RUN: OnceLock<Run> = OnceLock::new();

struct Run {
    runtime: Runtime,
    /// Each with the name of its module.
    interpreted: Vec<(FederateId, CString)>,
    /// A child that users' code forks has another.
    process_id: u32,
}

/// Whether the runtime itself is ending the process, and has said why.
static IS_FAILING: AtomicBool = AtomicBool::new(false);

/// Held for good by the first thread that ends the process.
static EXITING: ReentrantMutex<()> = ReentrantMutex::new(());

#[derive(Clone, Copy)]
struct Main {
    /// An interpreter looks after crashes, and its exit handlers fail while its threads run.
    is_interpreter: bool,
}

impl Embedder for Main {
    fn load(&self, directory: &Path, module: &lfc_program::Module) -> Result<Module, String> {
        loader::load(directory, module)
    }

    fn show(&self, level: &str, message: &str) {
        output::write_error(&format!("{level}: {message}\n"));
    }

    fn mute(&self, is_muted: bool) {
        output::mute(is_muted);
    }

    fn prepare_thread(&self) {
        output::make_crash_stack();
    }

    fn lock_memory(&self, has_node: bool) -> Result<(), String> {
        locked_memory::lock(has_node)
    }

    fn touch_memory(&self) {
        locked_memory::touch();
    }

    fn note_start(&self) {
        let main = *self;
        let listening = signals::listen(move |signal| {
            let runtime = &run().runtime;
            progress::remove();
            // A launcher says it for all.
            if runtime.plan().options.flags.run_dir.is_none() || !runtime.plan().program.has_rti {
                main.show("note", "stopping; press Ctrl-C again to end at once");
            }
            runtime.interrupt(128 + signal);
        });
        self.or_exit(listening.map_err(|error| format!("cannot handle signals: {error}")));
    }

    fn exits(&self) -> bool {
        true
    }

    fn note_total_failure(&self) {
        self.exit();
    }
}

impl Main {
    fn exit(self) -> ! {
        let _first = EXITING.lock();
        IS_FAILING.store(true, SeqCst);
        if self.is_interpreter {
            salvage();
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(1) }
        }
        std::process::exit(1)
    }

    fn or_exit<T>(self, result: Result<T, impl Display>) -> T {
        result.unwrap_or_else(|error| {
            self.show("error", &error.to_string());
            self.exit()
        })
    }

    /// Takes over the process. `name` is its executable's, and `module` the index of its first.
    fn begin(
        self,
        directory: PathBuf,
        name: &OsStr,
        module: u32,
        arguments: Vec<OsString>,
    ) -> &'static Runtime {
        let load = |arguments| match load_plan(&directory, arguments) {
            Err(LoadError::Usage(error)) => error.exit(),
            loaded => self.or_exit(loaded),
        };
        let (mut plan, mut replay) = load(arguments.clone());
        let mut process = self.or_exit(identify(&plan, name, module));
        let (program, flags) = (&plan.program, &plan.options.flags);
        let first = program.processes[process].group.federates[0];
        if flags.run_dir.is_none() && plan.returns(first).is_transient {
            let id = flags.id.as_deref();
            (plan, replay) = load(self.or_exit(join_run(&program.name, id, &directory, arguments)));
            process = self.or_exit(identify(&plan, name, module));
        }
        output::begin(plan.program.has_rti, self.is_interpreter);
        wake_on_time();
        if plan.program.federated {
            keep_freed_memory();
        }
        let setup = Setup { directory, plan, replay, process, embedder: Box::new(self) };
        let runtime = self.or_exit(Runtime::new(setup));
        let program = &runtime.plan().program;
        let name = |id: FederateId| &*program.modules[program.federates[id].parts[0].module].name;
        let interpreted = runtime.interpreted_federates();
        let interpreted =
            interpreted.map(|id| (id, CString::new(name(id)).unwrap_or_default())).collect();
        self.or_exit(
            RUN.set(Run { runtime, interpreted, process_id: std::process::id() })
                .map_err(|_| "a process has one `main`"),
        );
        let start_time = || run().runtime.start_time();
        self.or_exit(lfc_rti::metrics::serve(run().runtime.plan(), &[process], false, start_time));
        // glibc gives each handler to one of the threads that call `exit`, and one that finds none left
        // ends the process under the others. So every thread that runs reactions has one to wait in.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        (0..=cores + run().runtime.plan().program.partitions.len()).for_each(|_| watch_for_exit());
        &run().runtime
    }

    /// Call it first of all.
    fn prepare(self) {
        fill_closed_streams();
        // An interpreter has threads by now, and its reactions take far longer than a lock.
        if !self.is_interpreter {
            register_for_heavy_fences();
        }
        self.or_exit(signals::catch().map_err(|error| format!("cannot handle signals: {error}")));
    }

    /// # Safety
    /// `module` follows the header, and lasts as long as the process.
    unsafe fn adopt(self, module: *mut raw::Module) -> Module {
        let module = self.or_exit(NonNull::new(module).ok_or("the module is null"));
        // SAFETY: the caller vouches for it.
        self.or_exit(unsafe { Module::new(module, ()) })
    }
}

fn run() -> &'static Run {
    RUN.get().expect("`main` has begun")
}

fn watch_for_exit() {
    // SAFETY: the function stays loaded for as long as the process lives.
    unsafe { libc::atexit(note_exit) };
}

/// For users' code that calls `exit`.
extern "C" fn note_exit() {
    static IS_NOTED: AtomicBool = AtomicBool::new(false);
    if run().process_id != std::process::id() {
        return;
    }
    let turn = EXITING.try_lock().unwrap_or_else(|| {
        watch_for_exit();
        EXITING.lock()
    });
    std::mem::forget(turn);
    if !IS_NOTED.swap(true, SeqCst) {
        salvage();
    }
}

/// Saves what the run has written, as the process ends.
fn salvage() {
    progress::remove();
    let Some(Run { runtime, .. }) = RUN.get() else { return };
    runtime.salvage();
    let program = &runtime.plan().program;
    // Where there is an RTI, it tells of the loss.
    let is_loss = program.federated && !program.has_rti;
    if is_loss && !IS_FAILING.load(SeqCst) && runtime.poll(Duration::ZERO).is_none() {
        output::write_error("error: every federate is lost: one of them has called `exit`\n");
        // SAFETY: these only write out every stream, and end the process.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(1);
        }
    }
}

fn exit_status(outcome: Outcome) -> c_int {
    progress::remove();
    outcome.status.max(output::finish().into())
}

/// One module can start several processes. Its file's name then tells which, unless that has been
/// renamed, and so does `--bank-index`.
fn identify(plan: &Plan, name: &OsStr, module: u32) -> Result<ProcessId, String> {
    let all = ProcessId::all(&plan.program.processes);
    let mut candidates: Vec<_> = all.filter(|(_, it)| it.module.0 == module).collect();
    if candidates.iter().any(|(_, it)| name == &*it.executable) {
        candidates.retain(|(_, it)| name == &*it.executable);
    }
    let index = plan.options.flags.bank_index;
    let last = candidates.iter().map(|(_, it)| it.bank_index).max();
    match (candidates.iter().find(|(_, it)| it.bank_index == index), last) {
        (Some(&(id, _)), _) => Ok(id),
        (None, Some(last)) if index > last => {
            Err(format!("--bank-index: {index} is beyond the last, {last}"))
        }
        (None, Some(_)) => {
            Err(format!("--bank-index: {index} runs in a process of the deployment"))
        }
        (None, None) if !plan.options.flags.cut.is_empty() => {
            Err("--cut leaves this process out".into())
        }
        (None, None) => Err(lfc_runtime::MISMATCH.into()),
    }
}

/// By default a sleep may last 50 us too long. Threads inherit this from the one that starts them.
pub(crate) fn wake_on_time() {
    rustix::thread::set_current_timer_slack(NonZero::new(1)).ok();
}

/// By default glibc gives large blocks back to the system as they are freed, and every large message
/// then pays for fresh pages.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these settings change only where the allocator gets its memory.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_main(
    module: *mut raw::Module,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    let main = Main { is_interpreter: false };
    main.prepare();
    // SAFETY: the header asks for the executable's own module, and for `main`'s arguments.
    let (module, arguments) = unsafe { (main.adopt(module), command_line(argc, argv)) };
    let (directory, own) =
        (main.or_exit(own_directory()), std::env::current_exe().unwrap_or_default());
    let runtime =
        main.begin(directory, own.file_name().unwrap_or_default(), module.index(), arguments);
    exit_status(runtime.run(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_bound_main(
    module: *mut raw::Module,
    directory: *const c_char,
    argc: c_int,
    argv: *const *const c_char,
) -> c_int {
    // SAFETY: the header asks for C strings, and a module that lasts as long as the process.
    unsafe {
        let module = Main { is_interpreter: true }.adopt(module);
        exit_status(begin_in_interpreter(module.index(), directory, argc, argv).run(module))
    }
}

/// # Safety
/// The pointers are to C strings.
unsafe fn begin_in_interpreter(
    module: u32,
    directory: *const c_char,
    argc: c_int,
    argv: *const *const c_char,
) -> &'static Runtime {
    let main = Main { is_interpreter: true };
    main.prepare();
    // SAFETY: the caller vouches for them.
    let (directory, arguments) = unsafe { (os_string(directory), command_line(argc, argv)) };
    let name = arguments.first().cloned().unwrap_or_default();
    main.begin(main.or_exit(std::path::absolute(directory)), &name, module, arguments)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_begin_main(
    version: u32,
    module: u32,
    directory: *const c_char,
    argc: c_int,
    argv: *const *const c_char,
) {
    Main { is_interpreter: true }.or_exit(check_version(version));
    // SAFETY: the header asks for C strings.
    unsafe { begin_in_interpreter(module, directory, argc, argv) }.start(None);
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_interpreted_module(position: usize) -> *const c_char {
    run().interpreted.get(position).map_or(ptr::null(), |(_, name)| name.as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_attach(
    position: usize,
    module: *mut raw::Module,
    wake: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
) -> *mut Polled {
    wake_on_time();
    // SAFETY: the header asks for a module that lasts as long as the process.
    let module = unsafe { Main { is_interpreter: true }.adopt(module) };
    let context = context.expose_provenance();
    // SAFETY: the header lets any thread call `wake`.
    let wake = move || unsafe { wake(ptr::with_exposed_provenance_mut(context)) };
    let polled = run().runtime.attach(run().interpreted[position].0, module, wake);
    polled.map_or(ptr::null_mut(), |polled| Box::into_raw(Box::new(polled)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_drive(driver: *mut Polled, budget: i64) -> c_int {
    // SAFETY: `lfrt_attach` made it from a box, on this thread, and it has not finished.
    match unsafe { &mut *driver }.poll(budget) {
        Poll::Runnable => raw::RUNNABLE,
        Poll::Waiting => raw::WAITING,
        Poll::Finished => {
            // SAFETY: the header says that the driver is gone now.
            drop(unsafe { Box::from_raw(driver) });
            raw::FINISHED
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_end_awaiting(driver: &mut Polled) {
    driver.end_awaiting();
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_act_as_awaiting(driver: &mut Polled, is_set: bool) {
    driver.act_as_awaiting(is_set);
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_end_main() -> c_int {
    exit_status(run().runtime.wait())
}
