//! The thread that takes viewers' calls. Whatever goes wrong here, the run goes on.

use std::io::ErrorKind;
use std::os::fd::{AsFd, AsRawFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant};

use lfc_transport::inspection::{Address, Channel, Listener};
use lfc_transport::system::{CloseOnFork, WaitSet, Waker, never_preempt, without_signals};

use super::viewer;
use crate::process::Process;
use crate::realtime::Duty;

const STACK: usize = 1 << 20;
/// After a failure, such as an address that the federate's last life still has.
const RETRY: Duration = Duration::from_millis(200);

/// Call it when every federate has started. It returns with the address taken, if that is free.
pub(crate) fn listen(process: &'static Process) {
    let (inspection, federate) = (&process.inspection, process.federates()[0]);
    let start = inspection.start_time.get().filter(|_| process.plan.options.allows_inspection());
    let Some(&run) = start else { return };
    let Ok(waker) = Waker::new() else { return };
    let waker = inspection.viewers.waker.get_or_init(|| waker);
    let address = Address { run, process: process.id.0, is_relayed: false };
    let (listener, arena) = (take(address), process.arena());
    let body = move || {
        let on_duty = federate.take_up(Duty::Background);
        std::thread::scope(|scope| take_calls(process, scope, waker, address, listener));
        drop(on_duty);
        drop(arena);
    };
    let spawn = || without_signals(|| builder("lf-inspection").spawn(body));
    let started = match &process.scheduling {
        Some(scheduling) => scheduling.start(federate, Duty::Background, spawn),
        None => spawn(),
    };
    started.into_iter().for_each(|thread| process.add_thread(thread));
}

fn take(address: Address) -> Option<(CloseOnFork, Listener)> {
    address.listen().ok().map(|listener| (CloseOnFork::new(listener.as_fd()), listener))
}

fn builder(name: &str) -> Builder {
    Builder::new().name(name.into()).stack_size(STACK)
}

fn take_calls<'scope>(
    process: &'static Process,
    scope: &'scope Scope<'scope, '_>,
    waker: &Waker,
    address: Address,
    mut listener: Option<(CloseOnFork, Listener)>,
) {
    while !process.inspection.viewers.is_closed() {
        listener = listener.or_else(|| take(address));
        let (mut files, mut until) = (WaitSet::from_iter([waker.0.as_raw_fd()]), None);
        match listener.as_ref().map(|(_, it)| (it, it.accept().map_err(|error| error.kind()))) {
            Some((_, Ok(channel))) => {
                start_viewer(process, scope, channel);
                continue;
            }
            Some((listener, Err(ErrorKind::WouldBlock | ErrorKind::PermissionDenied))) => {
                files.add(listener.as_fd().as_raw_fd());
            }
            _ => until = Some(Instant::now() + RETRY),
        }
        files.sleep(until);
    }
}

/// Its thread inherits the usual priority and cores, and that it takes no signals.
fn start_viewer<'scope>(
    process: &'static Process,
    scope: &'scope Scope<'scope, '_>,
    channel: Channel,
) {
    let Some(admission) = process.inspection.viewers.admit(&channel) else { return };
    let body = move || {
        never_preempt();
        catch_unwind(AssertUnwindSafe(|| viewer::serve(process, channel, &admission))).ok();
    };
    builder("lf-viewer").spawn_scoped(scope, body).ok();
}
