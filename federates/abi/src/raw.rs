//! The declarations of `lf_runtime.h`, which documents them. `tests/interface.rs` compares the two.

use core::ffi::{c_char, c_int, c_void};

pub const VERSION: u32 = 10;

pub const LEAST_SHARED: usize = 16384;

pub const PORTABLE: u32 = 0;
pub const NATIVE: u32 = 1;
pub const PROTO: u32 = 2;
pub const DEVICE: u32 = 3;
pub const SKETCH: u32 = 4;

pub const BODY: u32 = 0;
pub const DEADLINE_HANDLER: u32 = 1;
pub const TARDY_HANDLER: u32 = 2;

pub const NO_MODE: u32 = u32::MAX;

pub const RUNNABLE: c_int = -1;
pub const WAITING: c_int = -2;
pub const FINISHED: c_int = 0;
pub const RUNNING: c_int = -1;

pub type Destructor = Option<unsafe extern "C" fn(*mut c_void)>;
pub type CopyConstructor = Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>;
pub type Encode = unsafe extern "C" fn(*const Slot, u32, *mut Writer) -> *const c_char;
pub type Decode = unsafe extern "C" fn(*mut Slot, u32, *const Part, usize) -> *const c_char;
pub type SaveState = unsafe extern "C" fn(*mut c_void, *mut Writer) -> *const c_char;
pub type RestoreState = unsafe extern "C" fn(*mut c_void, *const u8, usize) -> *const c_char;
pub type CreateChild =
    unsafe extern "C" fn(*mut c_void, u32, usize, *const Instance) -> *mut c_void;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub time: i64,
    pub microstep: u32,
}

#[repr(C)]
pub struct Token {
    pub value: *mut c_void,
    pub length: usize,
    pub ref_count: usize,
    pub destructor: Destructor,
    pub copy_constructor: CopyConstructor,
    pub element_size: usize,
    pub footprint: usize,
    pub owner: *mut c_void,
}

#[repr(C)]
pub struct Slot {
    pub destructor: Destructor,
    pub copy_constructor: CopyConstructor,
    pub is_held: bool,
    pub intended_tag: Tag,
    pub physical_time_of_arrival: i64,
    pub value_type: *const Type,
    pub owner: *const c_void,
    pub length: usize,
    pub token: *mut Token,
    pub list: *mut *mut c_void,
    pub next: *mut c_void,
    pub watchers: *const c_void,
    pub index: u32,
    pub is_present: bool,
    pub has_value: bool,
    pub is_raised: bool,
    pub hint: c_char,
}

impl Slot {
    /// `lfrt_set_present`, for a reaction that sets its ports on one thread.
    ///
    /// # Safety
    /// The port is live, and the running reaction may set it.
    #[inline(always)]
    pub unsafe fn set_present(port: *mut Self) {
        // SAFETY: the caller vouches for the port, and its list is that of the running reactor.
        unsafe {
            if !(*port).list.is_null() && !(*port).is_present {
                (*port).next = (*port).list.replace(port.cast());
            }
            (*port).is_present = true;
        }
    }

    /// Where inline bytes of this alignment start, from the start of the slot.
    pub const fn value_offset(align: usize) -> usize {
        size_of::<Slot>().next_multiple_of(align)
    }
}

#[repr(C)]
pub struct Block {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Writer {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Type {
    pub size: usize,
    pub align: usize,
    pub encode: Option<Encode>,
    pub decode: Option<Decode>,
    pub data: *const c_void,
    pub duplicate: Option<unsafe extern "C" fn(value: *const c_void) -> *mut Token>,
    pub assign: Option<unsafe extern "C" fn(value: *mut c_void, from: *const c_void)>,
    pub is_shareable: Option<unsafe extern "C" fn(slot: *const Slot) -> bool>,
}

#[repr(C)]
pub struct Instance {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Channels {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Class {
    pub member_types: *const Type,
    pub member_count: usize,
    pub create_child: Option<CreateChild>,
    pub react: Option<unsafe extern "C" fn(*mut c_void, u32, u32)>,
    pub watchdog_expired: Option<unsafe extern "C" fn(*mut c_void, u32)>,
    pub reset_state: Option<unsafe extern "C" fn(*mut c_void, u32)>,
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
    pub save_state: Option<SaveState>,
    pub restore_state: Option<RestoreState>,
}

#[repr(C)]
pub struct Federate {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Module {
    pub version: u32,
    pub index: u32,
    pub classes: *const Class,
    pub class_count: usize,
    pub create_main: unsafe extern "C" fn(*const Instance) -> *mut c_void,
    pub federate: *const Federate,
}

#[repr(C)]
pub struct Driver {
    _opaque: [u8; 0],
}

#[repr(C)]
pub struct Argument {
    pub flag: *const c_char,
    pub text: *const c_char,
    pub bytes: *const u8,
    pub size: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Part {
    pub bytes: *const u8,
    pub size: usize,
    pub block: *const Block,
}

unsafe extern "C" {
    pub safe fn lfrt_token_new(value: *mut c_void, length: usize, drop: Destructor) -> *mut Token;
    pub fn lfrt_token_retain(token: *mut Token);
    pub fn lfrt_token_release(token: *mut Token);
    pub fn lfrt_slot_name(slot: *const Slot) -> *const c_char;

    pub fn lfrt_block_new(
        federate: Option<&Federate>,
        size: usize,
        bytes: *mut *mut c_void,
    ) -> *mut Block;
    pub safe fn lfrt_block_find(
        federate: Option<&Federate>,
        bytes: *const c_void,
        size: usize,
    ) -> *mut Block;
    pub fn lfrt_block_view(block: *const Block, byte: *const c_void) -> *const c_void;
    pub fn lfrt_block_retain(block: *const Block);
    pub fn lfrt_block_release(block: *mut c_void);

    pub fn lfrt_write(writer: *mut Writer, size: usize) -> *mut u8;
    pub fn lfrt_write_items(
        writer: *mut Writer,
        items: *const c_void,
        size: usize,
        block: *const Block,
    );

    pub fn lfrt_main(module: *mut Module, argc: c_int, argv: *const *const c_char) -> c_int;
    pub safe fn lfrt_allocate(federate: &Federate, size: usize, align: usize) -> *mut c_void;
    pub fn lfrt_bound_main(
        module: *mut Module,
        directory: *const c_char,
        argc: c_int,
        argv: *const *const c_char,
    ) -> c_int;
    pub fn lfrt_message_type(size: *mut usize) -> *const u8;
    pub safe fn lfrt_calling_federate() -> *const Federate;
    pub fn lfrt_retain(federate: *const Federate);
    pub fn lfrt_release(federate: *const Federate);

    pub fn lfrt_begin_main(
        version: u32,
        module: u32,
        directory: *const c_char,
        argc: c_int,
        argv: *const *const c_char,
    );
    pub safe fn lfrt_interpreted_module(position: usize) -> *const c_char;
    pub fn lfrt_attach(
        position: usize,
        module: *mut Module,
        wake: unsafe extern "C" fn(*mut c_void),
        context: *mut c_void,
    ) -> *mut Driver;
    pub fn lfrt_drive(driver: *mut Driver, budget: i64) -> c_int;
    pub safe fn lfrt_begin_awaiting();
    pub fn lfrt_end_awaiting(driver: *mut Driver);
    pub fn lfrt_act_as_awaiting(driver: *mut Driver, is_set: bool);
    pub safe fn lfrt_end_main() -> c_int;

    pub fn lfrt_slots(
        instance: *const Instance,
        member: u32,
        count: *mut usize,
    ) -> *const *mut Slot;
    pub fn lfrt_watch_channels(instance: *const Instance, member: u32) -> *const Channels;
    pub fn lfrt_bank_width(instance: *const Instance, child: u32) -> usize;
    pub fn lfrt_define_time(instance: *const Instance, index: u32, time: i64);
    pub fn lfrt_confine(instance: *const Instance);
    pub fn lfrt_name(instance: *const Instance) -> *const c_char;
    pub fn lfrt_full_name(instance: *const Instance) -> *const c_char;
    pub fn lfrt_argument_of(instance: *const Instance, parameter: u32) -> *const Argument;

    pub safe fn lfrt_current_tag(federate: Option<&Federate>) -> Tag;
    pub safe fn lfrt_start_time(federate: Option<&Federate>) -> i64;
    pub safe fn lfrt_first_tag(federate: Option<&Federate>) -> Tag;
    pub safe fn lfrt_is_replaying(federate: Option<&Federate>) -> bool;
    pub safe fn lfrt_physical_time(federate: Option<&Federate>) -> i64;
    pub safe fn lfrt_run_time(federate: Option<&Federate>) -> i64;
    pub safe fn lfrt_speed(federate: Option<&Federate>) -> f64;
    pub safe fn lfrt_is_last_tag(federate: Option<&Federate>) -> bool;
    pub fn lfrt_timer_is_present(instance: *const Instance, timer: u32) -> bool;
    pub fn lfrt_next_channel(channels: *const Channels, from: usize) -> isize;
    pub fn lfrt_skipped(slot: *const Slot) -> u64;
    pub fn lfrt_has_latest(slot: *const Slot) -> bool;
    pub fn lfrt_age(slot: *const Slot) -> i64;
    pub fn lfrt_schedule(
        action: *const Slot,
        extra_delay: i64,
        value: *const c_void,
        length: usize,
        token: *mut Token,
    ) -> bool;
    pub safe fn lfrt_request_stop(federate: Option<&Federate>, delay: i64);
    pub safe fn lfrt_leave(federate: Option<&Federate>);
    pub safe fn lfrt_mark_failed(federate: Option<&Federate>);
    pub fn lfrt_report_failure(federate: Option<&Federate>, message: *const c_char);
    pub fn lfrt_fail(federate: Option<&Federate>, message: *const c_char) -> !;
    pub safe fn lfrt_keep_alive(federate: Option<&Federate>, change: i32);

    pub fn lfrt_set_mode(instance: *const Instance, mode: u32, history: bool);
    pub fn lfrt_watchdog_start(instance: *const Instance, watchdog: u32, extra_timeout: i64);
    pub fn lfrt_watchdog_stop(instance: *const Instance, watchdog: u32);
    pub fn lfrt_check_deadline(invoke_handler: bool) -> bool;
    pub safe fn lfrt_update_deadline(deadline: i64);

    pub safe fn lfrt_maxwait(federate: Option<&Federate>) -> i64;
    pub safe fn lfrt_set_maxwait(federate: Option<&Federate>, maxwait: i64);
    pub fn lfrt_trace_event(federate: Option<&Federate>, name: *const c_char);
    pub fn lfrt_trace_value(federate: Option<&Federate>, name: *const c_char, value: i64);
    pub safe fn lfrt_workers(federate: Option<&Federate>) -> usize;
    pub safe fn lfrt_log_level(federate: Option<&Federate>) -> i32;
    pub safe fn lfrt_has_logging_flag(federate: Option<&Federate>) -> bool;
    pub safe fn lfrt_federation_id(federate: Option<&Federate>) -> *const c_char;
    pub safe fn lfrt_federate_index(federate: Option<&Federate>) -> u32;
    pub safe fn lfrt_federate_count(federate: Option<&Federate>) -> u32;
}

#[repr(C)]
pub struct GpuReactor {
    _opaque: [u8; 0],
}

/// A pointer to device memory.
pub type Address = usize;

/// `lfgpu_array`
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct GpuArray {
    pub buffer: Address,
    pub size: usize,
}

// The part of `lf_gpu.h` that Rust and Python reactors use.
unsafe extern "C" {
    pub fn lfgpu_create(
        instance: *const Instance,
        cuda_version: i32,
        ordinal: Option<&i64>,
    ) -> *mut GpuReactor;
    pub safe fn lfgpu_ordinal() -> i64;
    pub safe fn lfgpu_finish();
    pub fn lfgpu_try(call: unsafe extern "C" fn(*mut c_void), data: *mut c_void);
    pub safe fn lfgpu_begin(reactor: &'static GpuReactor, reaction: u32);
    pub safe fn lfgpu_end();
    pub safe fn lfgpu_stream() -> *mut c_void;
    pub fn lfgpu_read(buffer: Address);
    pub safe fn lfgpu_take(size: usize) -> Address;
    pub fn lfgpu_write(buffer: Address);
    pub fn lfgpu_duplicate(buffer: Address) -> Address;
    pub fn lfgpu_order(other: *mut c_void);
    pub fn lfgpu_copy(from: *const c_void, size: usize) -> Address;
    pub fn lfgpu_synchronize(buffer: Address);
    pub safe fn lfgpu_cpu_room(pointer: *const c_void) -> isize;
    pub safe fn lfgpu_cpu_open(memory: Address);
    pub safe fn lfgpu_retain(pointer: *const c_void, size: usize) -> bool;
    pub fn lfgpu_release(buffer: Address);
    pub fn lfgpu_upload(bytes: *const u8, size: usize) -> Address;
    pub fn lfgpu_download(buffer: Address, bytes: *mut u8, size: usize);
    pub fn lfgpu_send(arrays: *const GpuArray, count: usize, writer: *mut Writer);
    pub fn lfgpu_receive(
        message: *const u8,
        size: usize,
        arrays: *mut GpuArray,
        count: usize,
    ) -> usize;
}
