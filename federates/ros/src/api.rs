//! The C functions. `lf_ros.h` states their contracts.

use std::ffi::{CStr, c_char, c_void};

use lfc_abi::raw::Slot;
use lfc_runtime::Gate;
use lfc_sources::{Source, lend};

use crate::handle::{Handle, Setup};
use crate::interface::Qos;

#[repr(C)]
struct RawSetup {
    sent: *const Slot,
    arrived: *const Slot,
    failed: *const Slot,
    name: *const c_char,
    node: *const c_char,
    reliability: *const c_char,
    durability: *const c_char,
    depth: u32,
    deadline: i64,
    lifespan: i64,
    lease: i64,
    patience: i64,
}

fn choose(parameter: &str, text: &str, [no, yes]: [&str; 2]) -> Result<bool, String> {
    let known = [no, yes].contains(&text).then_some(text == yes);
    known.ok_or_else(|| format!("`{parameter}` is {text:?}, and not {no:?} or {yes:?}"))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_ros_open(setup: &RawSetup, endpoint: &mut *mut Handle) -> *const c_char {
    // SAFETY: the reactor passes null or its own slots.
    let [sent, arrived, failed] = [setup.sent, setup.arrived, setup.failed]
        .map(|it| (!it.is_null()).then(|| unsafe { Gate::new(it) }));
    // SAFETY: the reactor passes its parameters, which are C strings.
    let [name, node, reliability, durability] =
        [setup.name, setup.node, setup.reliability, setup.durability]
            .map(|it| unsafe { CStr::from_ptr(it) }.to_string_lossy().into_owned());
    let [deadline, lifespan, lease, patience] =
        [setup.deadline, setup.lifespan, setup.lease, setup.patience]
            .map(|it| if it > 0 { it } else { i64::MAX });
    let open = || {
        let qos = Qos {
            is_reliable: choose("reliability", &reliability, ["best_effort", "reliable"])?,
            is_durable: choose("durability", &durability, ["volatile", "transient_local"])?,
            depth: setup
                .depth
                .try_into()
                .ok()
                .filter(|it| (1..=1_000_000).contains(it))
                .ok_or("`depth` is from 1 to 1,000,000")?,
            deadline,
            lifespan,
            lease,
        };
        Handle::open(Setup { sent, arrived, failed, name, node, qos, patience })
    };
    lend(open().map(|it| *endpoint = Box::into_raw(it.into())).err().as_ref())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_ros_await(endpoint: &Handle, count: u32) -> *const c_char {
    lend(endpoint.await_peers(count as usize).err().as_ref())
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_ros_send(endpoint: &Handle, number: u64) -> *const c_char {
    lend(endpoint.send(number).err().as_ref())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_ros_take(
    endpoint: Option<&Handle>,
    action: *const Slot,
    port: *const Slot,
    number: u64,
) {
    // SAFETY: the reactor passes its own slots.
    let [action, port] = [action, port].map(|it| unsafe { Gate::new(it) });
    action.pass_to(port);
    endpoint.inspect(|it| it.take(action, number));
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_ros_close(endpoint: Option<&Handle>) {
    endpoint.inspect(|it| it.close());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_ros_free(endpoint: *mut c_void) {
    // SAFETY: `lfrt_ros_open` made it from a box, and the run's end frees it once.
    drop(unsafe { Box::from_raw(endpoint.cast::<Handle>()) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_open_bag(
    output: *const Slot,
    file: *const c_char,
    topic: *const c_char,
    start: i64,
    source: &mut *mut Source,
) -> *const c_char {
    // SAFETY: the reactor passes its output and its parameters.
    unsafe {
        lfc_sources::open((output, file, topic), source, |path, topic, _| {
            crate::bag::open(Gate::new(output), path, topic, start)
        })
    }
}
