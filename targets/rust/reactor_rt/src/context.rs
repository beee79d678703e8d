//! The `ctx` of a reaction.

use std::ffi::{CStr, c_char};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use lfc_abi::raw;

use crate::slot::Unchecked;
use crate::time::{self, EventTag, Offset};
use crate::{AsyncCtx, Element, Mode, Port, SchedulableAsAction, Tensor, Watchdog};

/// A port, an action or a timer, as [`ReactionCtx`] reads it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a port, an action or a timer",
    note = "read a multiport by channel, as in `ctx.get(&ports[0])`"
)]
pub trait ReactionTrigger<T> {
    #[doc(hidden)]
    fn is_present(&self, caller: Caller) -> bool;
    #[doc(hidden)]
    fn value(&self, caller: Caller) -> Option<&T>;
}

/// A trigger that is lent to one reaction, so that a borrow of its value ends before the value does.
#[diagnostic::on_unimplemented(
    message = "`get_ref` cannot borrow from `{Self}`",
    label = "not a port, an action or a timer as the reaction got it",
    note = "read a multiport by channel, and a clone of a physical action with `get` or `use_ref`"
)]
pub trait BorrowableTrigger<T>: ReactionTrigger<T> {}

/// The reactor whose reaction is running, or null in a watchdog's handler. No other crate can name
/// or make one, so none can implement or call the methods that take it.
#[derive(Clone, Copy, PartialEq)]
pub struct Caller(usize);

impl Caller {
    pub(crate) fn of(instance: *const raw::Instance) -> Self {
        Self(instance.addr())
    }
}

macro_rules! trigger_by_reference {
    ($($reference:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T, P: ReactionTrigger<T>> ReactionTrigger<T> for $reference {
            fn is_present(&self, caller: Caller) -> bool {
                P::is_present(self, caller)
            }

            fn value(&self, caller: Caller) -> Option<&T> {
                P::value(self, caller)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<T, P: BorrowableTrigger<T>> BorrowableTrigger<T> for $reference {}
    )+};
}

// For `ctx.get(&channel)` in a loop over a multiport.
trigger_by_reference!(&P, &mut P);

/// Reads and writes what a reaction declares, and tells the time.
pub struct ReactionCtx {
    instance: *const raw::Instance,
    pub(crate) caller: Caller,
    pub(crate) wants_deadline_handler: bool,
    pub(crate) unchecked: Unchecked,
    #[cfg(feature = "gpu")]
    pub(crate) stream: Option<crate::slices::StreamCell>,
}

/// Ports and actions.
impl ReactionCtx {
    pub(crate) fn new(instance: *const raw::Instance) -> Self {
        Self {
            instance,
            caller: Caller::of(std::ptr::null()),
            wants_deadline_handler: false,
            unchecked: Unchecked::default(),
            #[cfg(feature = "gpu")]
            stream: None,
        }
    }

    /// Whether it has an event at this tag. An action's event need not have a value.
    pub fn is_present<T>(&self, trigger: &impl ReactionTrigger<T>) -> bool {
        trigger.is_present(self.caller)
    }

    /// A copy of its value at this tag.
    pub fn get<T: Copy>(&self, trigger: &impl ReactionTrigger<T>) -> Option<T> {
        trigger.value(self.caller).copied()
    }

    /// The same as [`Self::get`].
    pub fn get_action<T: Copy>(&self, action: &impl ReactionTrigger<T>) -> Option<T> {
        self.get(action)
    }

    /// Its value at this tag.
    pub fn get_ref<'t, T>(&self, trigger: &'t impl BorrowableTrigger<T>) -> Option<&'t T> {
        trigger.value(self.caller)
    }

    /// The value of a `mutable input`, or of an output that is set, to change in place. It is
    /// cloned first if another port shares it.
    pub fn get_mut<'p, T: Clone>(&self, port: &'p mut Port<T>) -> Option<&'p mut T> {
        port.value_mut(&self.unchecked)
    }

    /// Calls `read` with its value, or with `None`.
    pub fn use_ref<T, R>(
        &self,
        trigger: &impl ReactionTrigger<T>,
        read: impl FnOnce(Option<&T>) -> R,
    ) -> R {
        read(trigger.value(self.caller))
    }

    /// Calls `read` with its value, if it has one.
    pub fn use_ref_opt<T, R>(
        &self,
        trigger: &impl ReactionTrigger<T>,
        read: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        trigger.value(self.caller).map(read)
    }

    /// Gives a port its value for this tag. The last value set is the one that others see.
    pub fn set<T>(&mut self, port: &mut Port<T>, mut value: T) {
        port.0.admit(&mut value);
        port.0.overwrite(value);
        port.0.set_present();
    }

    /// Sets a port to a new tensor, and returns the memory that its receivers will read. The
    /// elements are left from an earlier value, so write them all.
    #[track_caller]
    pub fn lend<'p, T: Element, const RANK: usize>(
        &mut self,
        port: &'p mut Port<Tensor<T, RANK>>,
        shape: [usize; RANK],
    ) -> &'p mut [T] {
        let tensor = Tensor::lend(shape);
        if port.0.rules().is_some_and(|rules| rules.declared.on_device) {
            // It is copied there once it has been filled.
            return port.set_unchecked(tensor, &self.unchecked).as_mut_slice();
        }
        self.set(port, tensor);
        // SAFETY: the port has just been given this value, and shares it only after the reaction.
        unsafe { &mut *port.0.value() }.as_mut_slice()
    }

    /// Sets the port if there is a value.
    pub fn set_opt<T>(&mut self, port: &mut Port<T>, value: Option<T>) {
        if let Some(value) = value {
            self.set(port, value);
        }
    }

    /// Schedules an event with no value, `offset` later than the action's own delay.
    pub fn schedule<T>(&mut self, action: &mut impl SchedulableAsAction<T>, offset: Offset) {
        self.schedule_with_v(action, None, offset);
    }

    /// Schedules an event that carries `value`.
    pub fn schedule_with_v<T>(
        &mut self,
        action: &mut impl SchedulableAsAction<T>,
        value: Option<T>,
        offset: Offset,
    ) {
        action.enqueue(self.caller, offset.nanos(), value);
    }

    /// Starts a thread that can schedule physical actions. The program does not run out of events
    /// while the thread's [`AsyncCtx`], or a clone of it, exists.
    pub fn spawn_physical_thread<R: Send + 'static>(
        &mut self,
        body: impl FnOnce(&mut AsyncCtx) -> R + Send + 'static,
    ) -> JoinHandle<R> {
        let link = self.async_ctx();
        std::thread::spawn(move || link.lend_to(body))
    }

    /// An [`AsyncCtx`] for a callback, or for a thread that a library starts.
    pub fn async_ctx(&mut self) -> AsyncCtx {
        AsyncCtx::new()
    }
}

/// Time.
impl ReactionCtx {
    /// The current tag.
    pub fn get_tag(&self) -> EventTag {
        EventTag::from_raw(raw::lfrt_current_tag(crate::module::federate()))
    }

    /// The time of the first tag.
    pub fn get_start_time(&self) -> Instant {
        time::start_instant()
    }

    /// This federate's own first tag, which is later than the start if it joined a run under way.
    pub fn get_effective_start_tag(&self) -> EventTag {
        EventTag::from_raw(raw::lfrt_first_tag(crate::module::federate()))
    }

    /// The time of the current tag.
    pub fn get_logical_time(&self) -> Instant {
        self.get_start_time() + self.get_elapsed_logical_time()
    }

    /// The time on the runtime's clock, which a federation may synchronize.
    pub fn get_physical_time(&self) -> Instant {
        self.get_start_time() + self.get_elapsed_physical_time()
    }

    /// From the first tag to the current one.
    pub fn get_elapsed_logical_time(&self) -> Duration {
        self.get_tag().offset_from_t0
    }

    /// From the first tag to now.
    pub fn get_elapsed_physical_time(&self) -> Duration {
        time::since_start(raw::lfrt_physical_time(crate::module::federate()))
    }

    /// Whether the current tag is the last.
    pub fn is_shutdown(&self) -> bool {
        raw::lfrt_is_last_tag(crate::module::federate())
    }

    /// Ends the program `offset` after this tag, or as soon after that as all federates can.
    pub fn request_stop(&mut self, offset: Offset) {
        raw::lfrt_request_stop(crate::module::federate(), offset.nanos());
    }
}

/// Modes, deadlines and watchdogs.
impl ReactionCtx {
    /// Makes this mode the current one from the next tag on.
    pub fn set_mode(&mut self, mode: &Mode) {
        // SAFETY: the instance lives as long as the process.
        unsafe { raw::lfrt_set_mode(self.instance, mode.index, mode.history) };
    }

    /// Whether this reaction's deadline has passed by now. If so, and with `invoke_handler`, its
    /// handler runs when the body returns.
    pub fn check_deadline(&mut self, invoke_handler: bool) -> bool {
        // SAFETY: with `false` it calls nothing. The handler waits, since the body borrows `self`.
        let has_passed = unsafe { raw::lfrt_check_deadline(false) };
        self.wants_deadline_handler |= has_passed && invoke_handler;
        has_passed
    }

    /// Replaces this reaction's deadline.
    pub fn update_deadline(&mut self, deadline: Duration) {
        raw::lfrt_update_deadline(time::nanos(deadline));
    }

    /// Starts or restarts a watchdog, to expire `offset` later than its own timeout.
    pub fn start_watchdog(&mut self, watchdog: &mut Watchdog, offset: Offset) {
        // SAFETY: the instance lives as long as the process.
        unsafe { raw::lfrt_watchdog_start(self.instance, watchdog.0, offset.nanos()) };
    }

    /// Stops a watchdog, if it is running.
    pub fn stop_watchdog(&mut self, watchdog: &mut Watchdog) {
        // SAFETY: the instance lives as long as the process.
        unsafe { raw::lfrt_watchdog_stop(self.instance, watchdog.0) };
    }
}

/// The program and the federation.
impl ReactionCtx {
    /// The tag that an input from another federate was sent for: in a `tardy` handler, an earlier
    /// one than the current tag. `None` if the port is absent.
    pub fn get_intended_tag<T>(&self, input: &Port<T>) -> Option<EventTag> {
        input.is_set().then(|| EventTag::from_raw(input.0.head().intended_tag))
    }

    /// Ends this federate a microstep after this tag, or as soon after that as it can. Others go on.
    pub fn leave(&mut self) {
        raw::lfrt_leave(crate::module::federate());
    }

    /// Whether this federate has been restarted, and is repeating what it did before.
    pub fn is_replaying(&self) -> bool {
        raw::lfrt_is_replaying(crate::module::federate())
    }

    /// How long this federate waits for its inputs under decentralized coordination.
    pub fn get_maxwait(&self) -> Duration {
        time::duration(raw::lfrt_maxwait(crate::module::federate()))
    }

    /// Changes that. [`FOREVER`](crate::FOREVER) waits until they are known.
    pub fn set_maxwait(&mut self, maxwait: Duration) {
        raw::lfrt_set_maxwait(crate::module::federate(), time::nanos(maxwait));
    }

    /// How many reactions may run at once.
    pub fn num_workers(&self) -> usize {
        raw::lfrt_workers(crate::module::federate())
    }

    /// The name of this reactor instance: `b[2]`.
    pub fn reactor_name(&self) -> &'static str {
        // SAFETY: the instance and its names live as long as the process.
        unsafe { text(raw::lfrt_name(self.instance)) }
    }

    /// The same with those around it: `Main.a.b[2]`.
    pub fn reactor_full_name(&self) -> &'static str {
        // SAFETY: the instance lives as long as the process, and keeps the name once it is made.
        unsafe { text(raw::lfrt_full_name(self.instance)) }
    }

    /// What `-i` set, or the launcher chose.
    pub fn federation_id(&self) -> &'static str {
        // SAFETY: the runtime keeps it as long as the process.
        unsafe { text(raw::lfrt_federation_id(crate::module::federate())) }
    }
}

/// # Safety
/// The pointer is to a C string that is never freed.
pub(crate) unsafe fn text(string: *const c_char) -> &'static str {
    // SAFETY: the caller vouches that it ends in NUL and is never freed.
    unsafe { CStr::from_ptr(string) }.to_str().expect("the runtime's strings are UTF-8")
}
