//! The reactors of this process: their slots, their creation, and the calls into their classes.

use std::alloc::Layout;
use std::ffi::{CString, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use lfc_abi::raw;
use lfc_program::{Kind, Member, Plan, PortId, ProcessId, ReactorId, SignalId, TimerId};
use lfc_scheduler::Body;
use parking_lot::{Mutex, MutexGuard};

use crate::deferred;
use crate::failure::fail;
use crate::observation::as_initializer;
use crate::slots::{Slot, Type};

pub struct Instances {
    plan: &'static Plan,
    /// For each reactor of the program, if this process creates it.
    reactors: Vec<Option<Instance>>,
    /// For each signal, if it is a port or an action of this process.
    slots: Vec<Option<Slot>>,
}

/// All that it takes to run one reaction.
#[derive(Clone, Copy)]
pub struct Call {
    react: unsafe extern "C" fn(*mut c_void, u32, u32),
    state: *mut c_void,
    index: u32,
    pub is_confined: bool,
    pub exclusion: Option<&'static Mutex<()>>,
}

// SAFETY: the header lets any thread call an instance, and a confined one is left to its driver.
unsafe impl Send for Call {}
// SAFETY: its fields never change, and only the thread that has the reaction's job makes the call.
unsafe impl Sync for Call {}

/// What generated code knows as `lfrt_instance`.
pub struct Instance {
    pub id: ReactorId,
    pub name: CString,
    pub full_name: OnceLock<CString>,
    pub members: Vec<Vec<Slot>>,
    pub timers: Vec<SignalId>,
    pub computed_times: Mutex<Vec<i64>>,
    /// Whether only the thread that created it may call it.
    pub is_confined: AtomicBool,
    class: Class,
    /// Generated code's `self`.
    state: AtomicPtr<c_void>,
    /// Keeps reactions and watchdog handlers apart, where there are both.
    exclusion: Option<Mutex<()>>,
}

#[derive(Clone, Copy)]
struct Class(&'static raw::Class);

// SAFETY: generated code never changes a class's description.
unsafe impl Send for Class {}
// SAFETY: threads only read the description, and the types that it points to.
unsafe impl Sync for Class {}

impl Class {
    fn member_type(self, member: u32) -> Type {
        if member as usize >= self.0.member_count {
            mismatch();
        }
        // SAFETY: the class has that many types.
        Type(unsafe { &*self.0.member_types.add(member as usize) })
    }
}

pub fn mismatch() -> ! {
    fail("this executable and its `lib/program.bin` come from different builds; build again")
}

impl Instances {
    /// Makes the slots, and the runtime's side of each reactor.
    pub fn new(plan: &'static Plan, process: ProcessId, classes: &'static [raw::Class]) -> Self {
        let program = &plan.program;
        let mut reactors: Vec<_> = program.reactors.iter().map(|_| None).collect();
        for &(id, class) in &program.processes[process].reactors {
            let reactor = &program.reactors[id];
            reactors[id.index()] = Some(Instance {
                id,
                name: CString::new(reactor.name.as_str()).unwrap_or_default(),
                full_name: OnceLock::new(),
                members: vec![],
                timers: vec![],
                computed_times: Mutex::default(),
                is_confined: AtomicBool::new(false),
                class: Class(classes.get(class as usize).unwrap_or_else(|| mismatch())),
                state: AtomicPtr::default(),
                exclusion: (!reactor.watchdogs.is_empty()).then(Mutex::default),
            });
        }
        for (id, timer) in TimerId::all(&program.timers) {
            if let Some(instance) = &mut reactors[timer.reactor.index()] {
                instance.timers.push(plan.wiring.signal(Kind::Timer(id)));
            }
        }
        let mut instances = Self { plan, reactors, slots: vec![] };
        instances.make_slots(process);
        instances.list_members(process);
        instances
    }

    fn make_slots(&mut self, process: ProcessId) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let is_here =
            |id: SignalId| program.partitions[wiring.signals[id].partition].process == process;
        // Room for the largest of the ports that share it, whose types may be spelled differently.
        let mut sizes = vec![0; wiring.signals.len()];
        for (port, _) in PortId::all(&program.ports).filter(|&(id, _)| is_here(wiring.port(id))) {
            let size = &mut sizes[wiring.port(port).index()];
            *size = self.port_type(port).layout().size().max(*size);
        }
        let slots = SignalId::all(&wiring.signals).map(|(id, signal)| {
            let ty = match signal.kind {
                _ if !is_here(id) => return None,
                Kind::Port(port) => self.port_type(port),
                Kind::Action(action) => {
                    let action = &program.actions[action];
                    self.get(action.reactor).class.member_type(action.member)
                }
                _ => return None,
            };
            let size = ty.layout().size().max(sizes[id.index()]);
            let layout = Layout::from_size_align(size, ty.layout().align());
            Some(Slot::new(id, ty, layout.unwrap_or_else(|_| mismatch())))
        });
        self.slots = slots.collect();
    }

    fn list_members(&mut self, process: ProcessId) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        for &(id, _) in &program.processes[process].reactors {
            let reactor = &program.reactors[id];
            // The main reactor of a federation may have contents, in a federate of its own.
            if reactor.partition.is_none_or(|at| program.partitions[at].process != process) {
                continue;
            }
            let members = reactor.members.iter().map(|member| match member {
                Member::Ports(ports) => ports.iter().map(|&p| self.slot(wiring.port(p))).collect(),
                Member::Action(id) => vec![self.slot(wiring.sources[wiring.action(*id)].signal)],
            });
            let members = members.collect();
            self.reactors[id.index()].as_mut().expect("it was just made").members = members;
        }
    }

    /// Has generated code create its side of each reactor.
    pub fn create(&self, executable: &raw::Executable) {
        for instance in self.reactors.iter().flatten() {
            let handle = std::ptr::from_ref(instance).cast();
            let state = match self.plan.program.reactors[instance.id].parent {
                // SAFETY: the handle is an `Instance`, which lives until the process ends.
                None => unsafe { (executable.create_main)(handle) },
                Some(place) => {
                    let parent = self.get(place.reactor);
                    let create = parent.class.0.create_child.unwrap_or_else(|| mismatch());
                    // SAFETY: the parent came earlier in the list, so its `self` exists.
                    unsafe {
                        create(parent.state(), place.child, place.bank_index as usize, handle)
                    }
                }
            };
            instance.state.store(state, Relaxed);
        }
    }

    /// For each reaction of the program, once the reactors are created.
    pub fn calls(&'static self) -> Box<[Call]> {
        extern "C" fn nothing(_: *mut c_void, _: u32, _: u32) {}
        let calls = self.plan.program.reactions.iter().map(|reaction| {
            let instance = self.reactors[reaction.reactor.index()].as_ref();
            Call {
                react: instance.and_then(|it| it.class.0.react).unwrap_or(nothing),
                state: instance.map_or(std::ptr::null_mut(), Instance::state),
                index: reaction.index,
                is_confined: instance.is_some_and(|it| it.is_confined.load(Relaxed)),
                exclusion: instance.and_then(|it| it.exclusion.as_ref()),
            }
        });
        calls.collect()
    }

    /// Releases the last values, and then the reactors, children first.
    pub fn destroy(&self) {
        self.slots.iter().flatten().for_each(|slot| slot.replace_token(None));
        deferred::run();
        for instance in self.reactors.iter().flatten().rev() {
            let _exclusive = instance.exclude();
            if let Some(destroy) = instance.class.0.destroy {
                // SAFETY: the last tag is over, so nothing calls the instance again.
                unsafe { destroy(instance.state()) };
            }
        }
    }

    #[inline]
    pub fn get(&self, id: ReactorId) -> &Instance {
        self.reactors[id.index()].as_ref().unwrap_or_else(|| mismatch())
    }

    #[inline]
    pub fn slot(&self, signal: SignalId) -> Slot {
        self.slots[signal.index()].expect("a scheduler names only its own ports and actions")
    }

    pub fn port_type(&self, port: PortId) -> Type {
        let port = &self.plan.program.ports[port];
        self.get(port.reactor).class.member_type(port.member)
    }
}

impl Call {
    #[inline(always)]
    pub fn react(&self, body: Body) {
        let body = match body {
            Body::Main => raw::BODY,
            Body::DeadlineHandler => raw::DEADLINE_HANDLER,
            Body::TardyHandler => raw::TARDY_HANDLER,
        };
        // SAFETY: the scheduler never runs two reactions of one reactor at once.
        unsafe { (self.react)(self.state, self.index, body) };
    }
}

impl Instance {
    fn state(&self) -> *mut c_void {
        self.state.load(Relaxed)
    }

    /// Hold this around each of the calls below.
    #[inline]
    pub fn exclude(&self) -> Option<MutexGuard<'_, ()>> {
        self.exclusion.as_ref().map(Mutex::lock)
    }

    pub fn watchdog_expired(&self, watchdog: usize) {
        if let Some(handler) = self.class.0.watchdog_expired {
            // SAFETY: the caller keeps reactions out.
            unsafe { handler(self.state(), watchdog as u32) };
        }
    }

    pub fn reset_state(&self, mode: Option<usize>) {
        if let Some(reset) = self.class.0.reset_state {
            // SAFETY: modes change between tags, when no reaction runs.
            as_initializer(|| unsafe {
                reset(self.state(), mode.map_or(raw::NO_MODE, |mode| mode as u32))
            });
        }
    }
}
