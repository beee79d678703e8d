//! Presents generated reactors to the runtime as its classes.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use lfc_abi::raw;

use crate::actions::Action;
use crate::codec::{self, Codec};
use crate::context::Caller;
use crate::device::DeviceArray;
use crate::device_messages::OnDevice;
use crate::handles::Held;
use crate::message::{Failure, Writer};
use crate::shapes::{Declared, Dimensions, Rules};
use crate::slot::{Slot, Value, is_send};
use crate::state::{StateReader, StateWriter};
use crate::wire::Wire;
use crate::{
    Element, LogicalAction, Multiport, PhysicalAction, Port, ReactionCtx, Timer, threads, time,
};

/// A generated reactor class. Numbers are positions in the lists of the compiler's `Class`.
///
/// # Safety
/// `new` asks for each member with the type that `describe` gives it, connected ports have one
/// type, `react` lends a reaction only what it declares, and a watchdog's handler gets no port.
pub unsafe trait Reactor: Sized + 'static {
    /// The arguments of an instantiation.
    type Arguments: Default;
    /// Its position among the module's classes.
    const CLASS: usize;
    /// Whether it has the last two functions.
    const SAVES: bool = false;

    /// Lists its members in order, and the classes of its children.
    fn describe(class: &mut Class);
    /// Creates an instance.
    fn new(setup: &mut Setup, arguments: Self::Arguments) -> Self;
    /// Runs a reaction, or one of its handlers.
    fn react(&mut self, _ctx: &mut ReactionCtx, _reaction: u32, _body: Body) {}
    /// Runs a watchdog's handler.
    fn watchdog_expired(&mut self, _ctx: &mut ReactionCtx, _watchdog: u32) {}
    /// Initialises again the `reset state` variables of a mode, or those outside any.
    fn reset_state(&mut self, _mode: Option<u32>) {}
    /// Writes its state for a checkpoint.
    fn save_state(&mut self, _saved: &mut StateWriter) -> Result<(), Failure> {
        Ok(())
    }
    /// Sets its state from that.
    fn restore_state(&mut self, _saved: &mut StateReader) -> Result<(), Failure> {
        Ok(())
    }
}

/// Which of a reaction's blocks of code to run.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Body {
    Normal,
    Deadline,
    Tardy,
}

/// The description of a class, as it is being made.
pub struct Class<'a> {
    member_types: Vec<raw::Type>,
    all: &'a mut BTreeMap<usize, raw::Class>,
}

/// Ports that share values must have one type, which only rustc can tell from their spellings.
#[diagnostic::on_unimplemented(
    message = "cannot connect `{Self}` to `{Input}`",
    label = "the ends of a connection need the same type"
)]
pub trait ConnectsTo<Input> {}

impl<T> ConnectsTo<T> for T {}

impl Class<'_> {
    /// Compiles only if the two ends of a connection agree.
    pub fn connection<Output: ConnectsTo<Input>, Input>(&self) {}

    /// Adds a port or an action, with the encodings that its connections need.
    pub fn member<T: Value, C: Codec<T>>(&mut self) {
        self.member_types.push(codec::describe::<T, C>());
    }

    /// Adds one whose values have tensors.
    pub fn tensor_member<T: Value + Wire, C: Codec<T>>(&mut self, dimensions: Dimensions) {
        let data = Rules::leak::<T>(Declared { dimensions, on_device: false });
        self.member_types.push(raw::Type { data, ..codec::describe::<T, C>() });
    }

    /// Adds a `@device` port of a tensor, or of a struct that has some.
    pub fn device_tensor_member<T: Value + Wire>(&mut self, dimensions: Dimensions) {
        let data = Rules::leak::<T>(Declared { dimensions, on_device: true });
        self.member_types.push(raw::Type { data, ..codec::describe::<T, OnDevice>() });
    }

    /// Adds a `@device` port of a list.
    pub fn device_member<T: Element>(&mut self) {
        self.member::<DeviceArray<T>, OnDevice>();
    }

    /// Adds the class of a child.
    pub fn child<R: Reactor>(&mut self) {
        if self.all.contains_key(&R::CLASS) {
            return;
        }
        let mut child = Class { member_types: vec![], all: self.all };
        R::describe(&mut child);
        let member_types = child.member_types.leak();
        let class = raw::Class {
            member_types: member_types.as_ptr(),
            member_count: member_types.len(),
            create_child: Some(create_child::<R>),
            react: Some(react::<R>),
            watchdog_expired: Some(watchdog_expired::<R>),
            reset_state: Some(reset_state::<R>),
            destroy: Some(destroy::<R>),
            save_state: if R::SAVES { Some(save_state::<R>) } else { None },
            restore_state: if R::SAVES { Some(restore_state::<R>) } else { None },
        };
        self.all.insert(R::CLASS, class);
    }
}

/// Creates the reactor at a position in a bank.
type Constructor = Box<dyn FnMut(usize, *const raw::Instance) -> *mut c_void>;

/// What an instance can ask while it is created.
pub struct Setup {
    instance: *const raw::Instance,
    bank_index: usize,
    children: BTreeMap<u32, Constructor>,
    gpu: Option<&'static raw::GpuReactor>,
    #[cfg(feature = "gpu")]
    stream: crate::slices::LentStream,
}

impl Setup {
    /// Its position in its bank.
    pub fn bank_index(&self) -> usize {
        self.bank_index
    }

    /// The value that takes the place of a parameter's own, if there is one.
    pub fn argument(&self, parameter: u32) -> Option<crate::arguments::Argument> {
        // SAFETY: the instance is being created.
        unsafe { crate::arguments::Argument::of(self.instance, parameter) }
    }

    /// Gives the reactor a stream, on the GPU with this number or on any.
    pub fn open_device(&mut self, ordinal: Option<i64>) {
        // cudarc finds each function at its first call, so any driver of CUDA 12 will do.
        let version = if cfg!(feature = "gpu") { 12_000 } else { 0 };
        // SAFETY: the instance is being created, and the result outlives it.
        self.gpu = Some(unsafe { &*raw::lfgpu_create(self.instance, version, ordinal.as_ref()) });
    }

    /// Keeps the reactor on this thread, unless its state and parameters, `T`, can leave it.
    pub fn confine_unless_send<T>(&self) {
        if !is_send::<T>() {
            // SAFETY: the instance is being created.
            unsafe { raw::lfrt_confine(self.instance) };
        }
    }

    /// A member that has one channel.
    pub fn port<T>(&self, member: u32) -> Held<Port<T>> {
        Held::new(Port(self.slot(member)))
    }

    /// A member that has any number.
    pub fn multiport<T>(&self, member: u32) -> Held<Multiport<T>> {
        // SAFETY: the instance is being created.
        let present = unsafe { raw::lfrt_watch_channels(self.instance, member) };
        Held::new(Multiport::new(self.slots(member).map(Port).collect(), present))
    }

    /// A member that is a logical action.
    pub fn logical_action<T>(&self, member: u32) -> Held<LogicalAction<T>> {
        Held::new(LogicalAction::new(self.action(member)))
    }

    /// A member that is a physical action.
    pub fn physical_action<T>(&self, member: u32) -> Held<PhysicalAction<T>> {
        Held::new(PhysicalAction::new(self.action(member)))
    }

    /// A timer, with the times that it was declared with.
    pub fn timer(&self, index: u32, offset: Duration, period: Duration) -> Timer {
        Timer { offset, period, instance: self.instance, index }
    }

    /// Tells the runtime a time that code computes.
    pub fn define_time(&self, index: u32, time: Duration) {
        // SAFETY: the instance is being created.
        unsafe { raw::lfrt_define_time(self.instance, index, time::nanos(time)) };
    }

    /// Gives a child its arguments.
    pub fn child<R: Reactor>(&mut self, child: u32, arguments: R::Arguments) {
        let mut arguments = Some(arguments);
        self.bank::<R>(child, move |_| arguments.take().expect("a child is created once"));
    }

    /// Gives each reactor of a bank its arguments, if and when this process creates it.
    pub fn bank<R: Reactor>(
        &mut self,
        child: u32,
        mut arguments: impl FnMut(usize) -> R::Arguments + 'static,
    ) {
        let constructor = move |index, instance| create::<R>(instance, index, arguments(index));
        self.children.insert(child, Box::new(constructor));
    }

    fn action<T>(&self, member: u32) -> Action<T> {
        Action { slot: self.slot(member), readers: Caller::of(self.instance) }
    }

    fn slot<T>(&self, member: u32) -> Slot<T> {
        self.slots(member).next().expect("a slot for each member")
    }

    fn slots<T>(&self, member: u32) -> impl Iterator<Item = Slot<T>> {
        let mut count = 0;
        // SAFETY: the instance is being created.
        let slots = unsafe { raw::lfrt_slots(self.instance, member, &mut count) };
        // SAFETY: there are `count` slots, and `Reactor` vouches for their type.
        (0..count).map(move |index| unsafe { Slot::new(*slots.add(index)) })
    }
}

/// The `self` that the runtime holds.
struct Instance<R> {
    reactor: R,
    setup: Setup,
}

fn create<R: Reactor>(
    instance: *const raw::Instance,
    bank_index: usize,
    arguments: R::Arguments,
) -> *mut c_void {
    let mut setup = Setup {
        instance,
        bank_index,
        children: BTreeMap::new(),
        gpu: None,
        #[cfg(feature = "gpu")]
        stream: Default::default(),
    };
    let reactor = R::new(&mut setup, arguments);
    Box::into_raw(Box::new(Instance { reactor, setup })).cast()
}

/// Runs the user's code on an instance.
///
/// # Safety
/// `this` is from `create::<R>`, and calls on it do not overlap, as the runtime promises.
unsafe fn enter<R: Reactor, T>(
    this: *mut c_void,
    what: &str,
    code: impl FnOnce(&mut Instance<R>, &mut ReactionCtx) -> T,
) -> Option<T> {
    // SAFETY: the caller vouches that this is the live box, and that nothing else borrows it.
    let instance = unsafe { &mut *this.cast::<Instance<R>>() };
    let mut ctx = ReactionCtx::new(instance.setup.instance);
    guard(what, || code(instance, &mut ctx))
}

unsafe extern "C" fn create_main<R: Reactor>(instance: *const raw::Instance) -> *mut c_void {
    threads::announce_start();
    crate::time::forget_start();
    crate::logging::begin();
    guard("an initialiser", || create::<R>(instance, 0, R::Arguments::default()))
        .unwrap_or_default()
}

unsafe extern "C" fn create_child<R: Reactor>(
    this: *mut c_void,
    child: u32,
    bank_index: usize,
    instance: *const raw::Instance,
) -> *mut c_void {
    let create = |parent: &mut Instance<R>, _: &mut _| {
        let constructor = parent.setup.children.get_mut(&child);
        constructor.expect("a constructor for each child here")(bank_index, instance)
    };
    // SAFETY: the runtime passes this class's `self`.
    unsafe { enter(this, "an initialiser", create) }.unwrap_or_default()
}

unsafe extern "C" fn react<R: Reactor>(this: *mut c_void, reaction: u32, body: u32) {
    let body = match body {
        raw::DEADLINE_HANDLER => Body::Deadline,
        raw::TARDY_HANDLER => Body::Tardy,
        _ => Body::Normal,
    };
    let react = |instance: &mut Instance<R>, ctx: &mut ReactionCtx| {
        ctx.caller = Caller::of(instance.setup.instance);
        if let Some(gpu) = instance.setup.gpu {
            raw::lfgpu_begin(gpu, reaction);
            #[cfg(feature = "gpu")]
            ctx.stream.replace(instance.setup.stream.0.clone());
        }
        instance.reactor.react(ctx, reaction, body);
        if ctx.wants_deadline_handler && body != Body::Deadline {
            instance.reactor.react(ctx, reaction, Body::Deadline);
        }
        // SAFETY: the body has returned.
        unsafe { ctx.unchecked.admit_all() };
        if instance.setup.gpu.is_some() {
            raw::lfgpu_end();
        }
    };
    // SAFETY: the runtime passes this class's `self`.
    unsafe { enter(this, "the reaction", react) };
}

unsafe extern "C" fn watchdog_expired<R: Reactor>(this: *mut c_void, watchdog: u32) {
    let handle = |it: &mut Instance<R>, ctx: &mut _| it.reactor.watchdog_expired(ctx, watchdog);
    // SAFETY: the runtime passes this class's `self`.
    unsafe { enter(this, "a watchdog's handler", handle) };
}

unsafe extern "C" fn reset_state<R: Reactor>(this: *mut c_void, mode: u32) {
    let mode = (mode != raw::NO_MODE).then_some(mode);
    // SAFETY: the runtime passes this class's `self`.
    unsafe { enter::<R, _>(this, "an initialiser", |it, _| it.reactor.reset_state(mode)) };
}

unsafe extern "C" fn save_state<R: Reactor>(
    this: *mut c_void,
    writer: *mut raw::Writer,
) -> *const c_char {
    let save = |it: &mut Instance<R>, _: &mut _| {
        it.reactor.save_state(&mut StateWriter(&mut Writer(writer)))
    };
    // SAFETY: the runtime passes this class's `self`.
    let outcome = unsafe { enter(this, "a `@save` method", save) };
    codec::explain(outcome.unwrap_or_else(codec::has_panicked))
}

unsafe extern "C" fn restore_state<R: Reactor>(
    this: *mut c_void,
    bytes: *const u8,
    size: usize,
) -> *const c_char {
    // SAFETY: the runtime passes this many bytes.
    let mut saved = StateReader::new(unsafe { std::slice::from_raw_parts(bytes, size) });
    let restore = |it: &mut Instance<R>, _: &mut _| it.reactor.restore_state(&mut saved);
    // SAFETY: the runtime passes this class's `self`.
    let outcome = unsafe { enter(this, "a `@restore` method", restore) };
    codec::explain(outcome.unwrap_or_else(codec::has_panicked))
}

unsafe extern "C" fn destroy<R: Reactor>(this: *mut c_void) {
    // A destructor may wait for a thread that watches `was_terminated`.
    threads::announce_end();
    // What `print!` has left of a line would be written later, with no word of an error.
    if let Err(error) = std::io::stdout().flush() {
        return report(&format!("cannot write to standard output: {error}"));
    }
    // SAFETY: the runtime passes this class's `self`, for the last time.
    guard("a destructor", || drop(unsafe { Box::from_raw(this.cast::<Instance<R>>()) }));
    // The main reactor is the last to go.
    if R::CLASS == 0 {
        raw::lfgpu_finish();
    }
}

/// A panic cannot unwind into the runtime. Its message is out, so this fails the federate.
pub(crate) fn guard<T>(what: &str, code: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(code))
        .map_err(|_| report(&format!("{what} panicked")))
        .ok()
}

fn report(message: &str) {
    // The run fails anyway.
    std::io::stdout().flush().ok();
    // SAFETY: it is a C string.
    unsafe {
        raw::lfrt_report_failure(crate::module::federate(), codec::c_string(message).as_ptr())
    }
}

/// Fails the federate, and unwinds if its process goes on.
pub(crate) fn fail(message: &str) -> ! {
    report(message);
    panic::resume_unwind(Box::new(()))
}

/// The module with this index, whose main reactor is `R`.
pub(crate) fn describe<R: Reactor>(index: u32) -> raw::Module {
    let mut all = BTreeMap::new();
    Class { member_types: vec![], all: &mut all }.child::<R>();
    let classes = all.into_values().collect::<Vec<_>>().leak();
    raw::Module {
        version: raw::VERSION,
        index,
        classes: classes.as_ptr(),
        class_count: classes.len(),
        create_main: create_main::<R>,
        federate: std::ptr::null(),
    }
}
