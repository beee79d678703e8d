//! The functions of `lf_gpu.h`, which documents them.

use std::any::Any;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fmt::Write;
use std::sync::Arc;

use lfc_abi::raw;
use lfc_protocol::Tag;
use lfc_runtime::GpuWork;

use crate::device::cuda::Version;
use crate::device::{Address, Stream, shield};
use crate::federate::{Federate, Reactor, Refusal};
use crate::gpu::Gpu;
use crate::message::{DeviceMessage, Transfer};
use crate::queues::{Origin, QueueId};
use crate::registry::{DeviceId, Lease};
use crate::{Error, Result};

#[derive(Clone, Copy)]
struct Running {
    /// Its federate keeps it until after the last reaction.
    reactor: &'static Reactor,
    reaction: u32,
    depth: usize,
}

thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
}

/// That of the calling thread, if it has opened a device.
fn federate() -> Option<Arc<Federate>> {
    let state: Arc<dyn Any + Send + Sync> = lfc_runtime::with_gpu_state(|state| state.clone())?;
    state.downcast().ok()
}

/// Callers have nothing locked or owned, since this does not return.
fn fail(error: Error) -> ! {
    RUNNING.set(None);
    let mut message = error.to_string();
    for Origin { reactor, reaction, tag } in federate().map_or(vec![], |it| it.suspects()) {
        let tag = Tag { time: tag.time - raw::lfrt_start_time(None), microstep: tag.microstep };
        let place = format!("reaction {} of `{reactor}` at tag {tag}", reaction + 1);
        write!(message, "\n  while the GPU had work of {place}").expect("a string grows");
    }
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: it is a C string.
    unsafe { raw::lfrt_fail(None, message.as_ptr()) }
}

fn or_fail<T>(outcome: Result<T>) -> T {
    outcome.unwrap_or_else(|error| fail(error))
}

fn running() -> Running {
    let message = "only a reaction in CUDA, or of a reactor with a `@device` port, has a stream";
    or_fail(RUNNING.get().ok_or_else(|| message.into()))
}

fn with_reaction<T>(action: impl FnOnce(&Gpu, QueueId) -> Result<T>) -> T {
    let Reactor { gpu, queue, .. } = running().reactor;
    or_fail(gpu.device.with(|| action(gpu, *queue)))
}

fn with_federate<T>(action: impl FnOnce(&Federate) -> Result<T>) -> T {
    let federate = federate().ok_or_else(|| "the device is not open".into());
    or_fail(federate.and_then(|federate| federate.gpu.device.with(|| action(&federate))))
}

/// Any thread may have a buffer, even after its run has ended.
fn with_owner<T>(buffer: Address, action: impl FnOnce(&Gpu) -> Result<T>) -> T {
    or_fail(Lease::of_buffer(buffer).and_then(|gpu| gpu.device.with(|| action(&gpu))))
}

fn open(name: &str, cuda_version: i32, wanted: Option<i64>) -> Result<()> {
    let (ordinal, on_cpu) = (wanted.unwrap_or(0), cuda_version == 0);
    let explain = |cause| {
        format!("cannot use GPU {ordinal}: {cause}; to do without, build with `--device cpu`")
    };
    if let Some(federate) = federate() {
        let (opened, first) = (federate.ordinal, federate.first_reactor().unwrap_or_default());
        if wanted.is_none_or(|wanted| wanted == opened) {
            return Ok(());
        }
        return Err(Error::Other(format!(
            "`{name}` asks for device {ordinal}, but `{first}` has opened device {opened}; \
             a federate has one device, so give `cuda_device` to its outermost reactor"
        )));
    }
    let number = u8::try_from(ordinal).map_err(|_| format!("there is no device {ordinal}"))?;
    if !on_cpu {
        Version(cuda_version).check_driver().map_err(explain)?;
    }
    let gpu = Lease::of(DeviceId { on_cpu, ordinal: number.into() }).map_err(explain)?;
    if let Some(description) = gpu.device.description() {
        lfc_runtime::inform(&format!("`{name}` uses GPU {ordinal}: {description}"));
    }
    lfc_runtime::with_gpu_state(|state| *state = Some(Arc::new(Federate::new(gpu, ordinal))));
    Ok(())
}

fn report(refusal: Refusal) {
    if let Some(reason) = refusal {
        lfc_runtime::warn_of_connection(&format!("is staged through host memory: {reason}"));
    }
}

/// # Safety
/// Unless `size` is 0, `start` points to that many items, which outlast the result.
unsafe fn items<'a, T>(start: *const T, size: usize) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, size) } }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_create(
    instance: *const raw::Instance,
    cuda_version: i32,
    ordinal: Option<&i64>,
) -> *mut Reactor {
    // SAFETY: the instance is the runtime's, and its name is a C string.
    let name = unsafe { CStr::from_ptr(raw::lfrt_full_name(instance)) }.to_string_lossy();
    or_fail(open(&name, cuda_version, ordinal.copied()));
    let reactor = with_federate(|federate| federate.add_reactor(name.into()));
    // The reactor's initialisers may use the device too.
    let bound = reactor.gpu.device.bind_thread();
    or_fail(bound.map(move |()| Arc::as_ptr(&reactor).cast_mut()))
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_ordinal() -> i64 {
    RUNNING.get().map_or_else(|| with_federate(|it| Ok(it.ordinal)), |it| it.reactor.ordinal)
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_finish() {
    if federate().is_some() {
        with_federate(|it| {
            it.finish_reactors(GpuWork::trace).and_then(|()| it.close_connections())
        });
        let finished = lfc_runtime::with_gpu_state(Option::take);
        drop(finished);
        lfc_runtime::flush_trace();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_fail(message: *const c_char) -> ! {
    // SAFETY: the caller passes a C string.
    fail(unsafe { CStr::from_ptr(message) }.to_string_lossy().as_ref().into())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_try(call: unsafe extern "C" fn(*mut c_void), data: *mut c_void) {
    // SAFETY: the caller passes a function and its argument.
    lfc_runtime::contain(|| unsafe { call(data) });
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_begin(reactor: &'static Reactor, reaction: u32) {
    let depth = RUNNING.get().map_or(0, |outer| outer.depth + 1);
    RUNNING.set(Some(Running { reactor, reaction, depth }));
    or_fail(reactor.begin(GpuWork::current().filter(|_| depth == 0)));
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_end() {
    let Running { reactor, reaction, depth } = running();
    RUNNING.set(depth.checked_sub(1).map(|depth| Running { reactor, reaction, depth }));
    if depth == 0 {
        or_fail(reactor.gpu.device.with(|| reactor.end(reaction, raw::lfrt_current_tag(None))));
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_stream() -> Stream {
    running().reactor.stream
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_read(buffer: Address) {
    with_reaction(|gpu, queue| gpu.submit(|pool| pool.check(buffer)?.read(queue, buffer)));
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_write(buffer: Address) {
    with_reaction(|gpu, queue| gpu.submit(|pool| pool.check(buffer)?.write(queue, buffer)));
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_take(size: usize) -> Address {
    with_reaction(|gpu, queue| gpu.take(queue, size, 0))
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_duplicate(buffer: Address) -> Address {
    with_reaction(|gpu, queue| gpu.duplicate(queue, buffer, 0))
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_order(other: Stream) {
    with_reaction(|gpu, queue| gpu.order(queue, other));
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_copy(from: *const c_void, size: usize) -> Address {
    with_reaction(|gpu, queue| gpu.copy_foreign(queue, Address(from.addr()), size))
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_synchronize(buffer: Address) {
    with_owner(buffer, |gpu| gpu.device.synchronize());
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_release(buffer: Address) {
    with_owner(buffer, |gpu| gpu.pool().release(buffer));
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_size(buffer: Address) -> usize {
    with_owner(buffer, |gpu| Ok(gpu.pool().size(buffer)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_upload(from: *const u8, size: usize) -> Address {
    // SAFETY: the caller passes that many bytes.
    with_federate(|federate| federate.gpu.upload(unsafe { items(from, size) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_download(buffer: Address, to: *mut u8, size: usize) {
    if size > 0 {
        // SAFETY: the caller passes that many bytes, which nothing else is using.
        let bytes = unsafe { std::slice::from_raw_parts_mut(to, size) };
        with_owner(buffer, |gpu| gpu.download(buffer, bytes));
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_retain(pointer: *const c_void, size: usize) -> bool {
    with_federate(|federate| Ok(federate.gpu.pool().try_hold(Address(pointer.addr()), size)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_send(
    arrays: *const raw::GpuArray,
    count: usize,
    writer: *mut raw::Writer,
) {
    // SAFETY: the caller passes that many.
    let arrays = unsafe { items(arrays, count) };
    let connection = lfc_runtime::current_connection().0;
    with_federate(|federate| {
        let start_transfer = |array: &raw::GpuArray| {
            if array.size == 0 {
                return Ok(Transfer::Data);
            }
            federate.gpu.pool().check(Address(array.buffer))?;
            let (transfer, refusal) = federate.send(connection, Address(array.buffer))?;
            report(refusal);
            Ok(transfer)
        };
        let transfers = arrays.iter().map(start_transfer).collect::<Result<Vec<_>>>()?;
        let sized: Vec<_> = arrays.iter().map(|array| array.size).zip(&transfers).collect();
        // SAFETY: the writer is the runtime's, and gives as many bytes as it is asked for, which are
        // filled before the next call.
        let append =
            |size| unsafe { std::slice::from_raw_parts_mut(raw::lfrt_write(writer, size), size) };
        let head = DeviceMessage::head(&sized);
        append(head.len()).copy_from_slice(&head);
        for (array, transfer) in arrays.iter().zip(&transfers) {
            if array.size > 0 && !matches!(transfer, Transfer::Loan(_)) {
                federate.gpu.download(Address(array.buffer), append(array.size))?;
            }
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfgpu_receive(
    start: *const u8,
    length: usize,
    arrays: *mut raw::GpuArray,
    count: usize,
) -> usize {
    // SAFETY: the caller passes that many bytes.
    let message = unsafe { items(start, length) };
    let connection = lfc_runtime::current_connection().0;
    with_federate(|federate| {
        let message = DeviceMessage::decode(message)?;
        if message.arrays.len() != count {
            return Err(Error::Malformed);
        }
        for (index, &(size, ref transfer, data)) in message.arrays.iter().enumerate() {
            let (buffer, refusal) = federate.receive(connection, transfer, data)?;
            report(refusal);
            if size > federate.gpu.pool().size(buffer) {
                return Err(Error::Malformed);
            }
            // SAFETY: the caller has room for `count` arrays.
            unsafe { arrays.add(index).write(raw::GpuArray { buffer: buffer.0, size }) };
        }
        Ok(length - message.host_part.len())
    })
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_allocate(size: usize) -> Address {
    Address(shield::map(size, None).unwrap_or(0))
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_free(memory: Address) {
    shield::unmap(memory.0);
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_room(pointer: *const c_void) -> isize {
    shield::room(pointer.addr()).map_or(-1, |room| room as isize)
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_expose(exposed: bool) {
    shield::set_lowered(exposed);
}

#[unsafe(no_mangle)]
extern "C" fn lfgpu_cpu_open(memory: Address) {
    shield::open(memory.0);
}
