//! The reactors of a federate: their slots, their creation, and the calls into their classes.

use std::alloc::Layout;
use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use lfc_abi::raw;
use lfc_program::{
    ConnectionId, Effect, Kind, Member, ModuleId, ParameterId, Part, PartitionId, Plan, PortId,
    ReactionId, ReactorId, Route, SignalId, TimerId,
};
use lfc_scheduler::Body;
use parking_lot::{Mutex, MutexGuard};

use crate::channels::{Channels, NARROW};
use crate::failure::{MISMATCH, contain, contain_if_needed, mismatch};
use crate::federate::Federate;
use crate::observation::as_initializer;
use crate::slots::{Slot, Type};
use crate::writer::Writer;
use crate::{Module, deferred};

thread_local! {
    /// The federate whose watchdog's handler this thread is running, or null.
    static HANDLING: Cell<*const Federate> = const { Cell::new(std::ptr::null()) };
}

pub(crate) fn is_in_handler(federate: &Federate) -> bool {
    std::ptr::eq(HANDLING.get(), federate)
}

pub(crate) struct Instances {
    plan: &'static Plan,
    /// Parents first. A reactor that passes parameters down is here once for each module.
    all: Vec<Instance>,
    /// For each reactor of the program that the federate runs, its position among those.
    positions: Vec<Option<u32>>,
    /// For each signal, if it is a port or an action of this federate.
    slots: Vec<Option<Slot>>,
}

/// All that it takes to run one reaction.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    react: unsafe extern "C" fn(*mut c_void, u32, u32),
    state: *mut c_void,
    index: u32,
    pub reaction: ReactionId,
    pub is_confined: bool,
    pub exclusion: Option<&'static Mutex<()>>,
    /// Whether it has no exclusion or hang limit, and its failure ends the process.
    pub is_plain: bool,
    is_contained: bool,
}

// SAFETY: the header lets any thread call an instance, and a confined one is left to its driver.
unsafe impl Send for Call {}
// SAFETY: its fields never change, and only the thread that has the reaction's job makes the call.
unsafe impl Sync for Call {}

/// What generated code knows as `lfrt_instance`.
pub(crate) struct Instance {
    pub federate: &'static Federate,
    pub id: ReactorId,
    pub name: CString,
    pub full_name: OnceLock<CString>,
    pub members: Vec<Vec<Slot>>,
    pub timers: Vec<SignalId>,
    pub computed_times: Mutex<Vec<i64>>,
    /// Whether only the thread that created it may call it.
    pub is_confined: AtomicBool,
    /// The newest of the channels of wide members that its reactions have set.
    listed: AtomicPtr<c_void>,
    /// For each member, whether it is wide and its reactions only read it. Empty if none is wide.
    is_watchable: Vec<bool>,
    class: Class,
    creator: Creator,
    /// Generated code's `self`.
    state: AtomicPtr<c_void>,
    /// Keeps reactions and watchdog handlers apart, where there are both.
    exclusion: Option<Mutex<()>>,
}

enum Creator {
    Module(unsafe extern "C" fn(*const raw::Instance) -> *mut c_void),
    /// The position of its parent, in the same module.
    Parent {
        position: usize,
        child: u32,
    },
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

impl Instances {
    /// Makes the slots, and the runtime's side of each reactor. There is a module for each part.
    pub(crate) fn new(federate: &'static Federate, modules: &[Module]) -> Result<Self, String> {
        let (plan, program) = (federate.plan, &federate.plan.program);
        let parts = &program.federates[federate.id].parts;
        let mut order = vec![];
        for (index, (Part { module, reactors }, loaded)) in parts.iter().zip(modules).enumerate() {
            if loaded.index() != module.0 {
                return Err(MISMATCH.into());
            }
            order.extend(reactors.iter().map(|it| (it.reactor, index, it.class, it.child)));
        }
        order.sort_unstable();

        let (mut all, mut positions) = (vec![], vec![None; program.reactors.len()]);
        for &(id, part, class, child) in &order {
            let (reactor, module) = (&program.reactors[id], &modules[part]);
            let is_here = reactor.partition.is_some() && program.federate_of(id) == federate.id;
            if is_here && reactor.module == Some(parts[part].module) {
                positions[id.index()] = Some(all.len() as u32);
            }
            let parent = |it: lfc_program::Parent| {
                order.partition_point(|&(a, b, ..)| (a, b) < (it.reactor, part))
            };
            all.push(Instance {
                federate,
                id,
                name: CString::new(reactor.name.as_str()).unwrap_or_default(),
                full_name: OnceLock::new(),
                members: vec![],
                timers: vec![],
                computed_times: Mutex::default(),
                is_confined: AtomicBool::new(stays_on_one_thread(
                    federate.plan,
                    parts[part].module,
                )),
                listed: AtomicPtr::default(),
                is_watchable: vec![],
                class: Class(module.classes().get(class as usize).ok_or(MISMATCH)?),
                creator: reactor.parent.map(parent).map_or(
                    Creator::Module(module.create_main()),
                    |position| Creator::Parent { position, child },
                ),
                state: AtomicPtr::default(),
                exclusion: (!reactor.watchdogs.is_empty()).then(Mutex::default),
            });
        }
        for (id, timer) in TimerId::all(&program.timers) {
            if let Some(position) = positions[timer.reactor.index()] {
                all[position as usize].timers.push(plan.wiring.signal(Kind::Timer(id)));
            }
        }
        let mut instances = Self { plan, all, positions, slots: vec![] };
        instances.make_slots(federate);
        instances.list_members();
        instances.prepare_wide_members();
        Ok(instances)
    }

    fn make_slots(&mut self, federate: &'static Federate) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let is_here =
            |id: SignalId| program.partitions[wiring.signals[id].partition].federate == federate.id;
        // Room for the largest of the ports that share it, whose types may be spelled differently.
        let mut sizes = vec![0; wiring.signals.len()];
        for (port, _) in PortId::all(&program.ports).filter(|&(id, _)| is_here(wiring.port(id))) {
            let size = &mut sizes[wiring.port(port).index()];
            *size = self.port_type(port).layout().size().max(*size);
        }
        // Those that trigger one reaction lie side by side, since it may look at them all.
        let mut order: Vec<_> = SignalId::all(&wiring.signals).filter(|it| is_here(it.0)).collect();
        order.sort_by_cached_key(|(_, signal)| signal.triggers.first().copied());
        let mut wanted = vec![];
        for (id, signal) in order {
            let ty = match signal.kind {
                Kind::Port(port) => self.port_type(port),
                Kind::Action(action) => {
                    let action = &program.actions[action];
                    self.get(action.reactor).class.member_type(action.member)
                }
                _ => continue,
            };
            let size = ty.layout().size().max(sizes[id.index()]);
            let layout = Layout::from_size_align(size, ty.layout().align());
            wanted.push((id, ty, layout.unwrap_or_else(|_| mismatch())));
        }
        self.slots = vec![None; wiring.signals.len()];
        for slot in Slot::all(federate, &wanted) {
            self.slots[slot.signal().index()] = Some(slot);
        }
        let held = PortId::all(&program.ports).filter(|(_, port)| port.hold.is_some());
        held.filter_map(|(id, _)| self.slots[wiring.port(id).index()]).for_each(Slot::mark_held);
    }

    fn list_members(&mut self) {
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        for (reactor, position) in program.reactors.iter().zip(&self.positions) {
            let Some(position) = *position else { continue };
            let members = reactor.members.iter().map(|member| match member {
                Member::Ports(ports) => ports.iter().map(|&p| self.slot(wiring.port(p))).collect(),
                Member::Action(id) => vec![self.slot(wiring.sources[wiring.action(*id)].signal)],
            });
            self.all[position as usize].members = members.collect();
        }
    }

    fn prepare_wide_members(&mut self) {
        if self.all.iter().flat_map(|it| &it.members).all(|slots| slots.len() <= NARROW) {
            return;
        }
        let (program, wiring) = (&self.plan.program, &self.plan.wiring);
        let mut writers = vec![None; program.ports.len()];
        for reaction in &program.reactions {
            for effect in &reaction.effects {
                if let Effect::Port(port) = effect {
                    writers[port.index()] = Some(reaction.reactor);
                }
            }
        }
        // A codec may set a slot as a reaction does, and nobody would take it off the list.
        let mut is_fed = vec![false; program.ports.len()];
        for (id, connection) in ConnectionId::all(&program.connections) {
            is_fed[connection.to.index()] |= wiring.route(id) != Route::Shared;
        }
        for ((id, reactor), position) in ReactorId::all(&program.reactors).zip(&self.positions) {
            let Some(instance) = position.map(|it| &mut self.all[it as usize]) else { continue };
            for (member, slots) in reactor.members.iter().zip(&instance.members) {
                let ports = match member {
                    Member::Ports(ports) if ports.len() > NARROW => &ports[..],
                    _ => &[],
                };
                let is_written = |port: &PortId| writers[port.index()] == Some(id);
                instance.is_watchable.push(!ports.is_empty() && !ports.iter().any(is_written));
                for (port, slot) in ports.iter().zip(slots) {
                    if is_written(port) && !is_fed[port.index()] {
                        slot.join_list(&instance.listed);
                    }
                }
            }
        }
    }

    /// Has generated code create its side of each reactor, until that fails the federate.
    pub(crate) fn create(&self) {
        for instance in self.all.iter().take_while(|it| !it.federate.has_failed()) {
            let handle = std::ptr::from_ref(instance).cast();
            let state = contain_if_needed(|| match instance.creator {
                // SAFETY: the handle is an `Instance`, which lasts as long as the run.
                Creator::Module(create) => unsafe { create(handle) },
                Creator::Parent { position, child } => {
                    let parent = &self.all[position];
                    let place = self.plan.program.reactors[instance.id].parent.expect("it has one");
                    let create = parent.class.0.create_child.unwrap_or_else(|| mismatch());
                    // SAFETY: the parent came earlier in the list, so its `self` exists.
                    unsafe { create(parent.state(), child, place.bank_index as usize, handle) }
                }
            });
            instance.state.store(state.unwrap_or_default(), Relaxed);
        }
    }

    /// Gives a partition's inputs with `@hold` their first values, on the thread of its driver.
    pub(crate) fn fill_held_inputs(&self, partition: PartitionId) -> Result<(), String> {
        let Plan { program, wiring, options, .. } = self.plan;
        for (id, port) in PortId::all(&program.ports) {
            let Some(index) = port.hold else { continue };
            if program.partition_of(port.reactor) == partition {
                let first = options.arguments.get(ParameterId { reactor: port.reactor, index });
                let first = &first.ok_or(MISMATCH)?.bytes;
                self.slot(wiring.port(id)).fill(self.port_type(id), first).map_err(|cause| {
                    format!("`{}` cannot have its first value: {cause}", program.port_name(id))
                })?;
            }
        }
        Ok(())
    }

    /// For each reaction of the program, once the reactors are created.
    pub(crate) fn calls(&'static self) -> Box<[Call]> {
        extern "C" fn nothing(_: *mut c_void, _: u32, _: u32) {}
        let is_contained = self.all.first().is_some_and(|it| it.federate.outlives_failure());
        let calls = ReactionId::all(&self.plan.program.reactions).map(|(id, reaction)| {
            let instance = self.find(reaction.reactor);
            let exclusion = instance.and_then(|it| it.exclusion.as_ref());
            Call {
                react: instance.and_then(|it| it.class.0.react).unwrap_or(nothing),
                state: instance.map_or(std::ptr::null_mut(), Instance::state),
                index: reaction.index,
                reaction: id,
                is_confined: instance.is_some_and(|it| it.is_confined.load(Relaxed)),
                exclusion,
                is_plain: exclusion.is_none()
                    && !is_contained
                    && !reaction.awaits
                    && self.plan.program.reactors[reaction.reactor].hang_limit.is_none(),
                is_contained,
            }
        });
        calls.collect()
    }

    /// Releases the last values, and then the reactors, children first.
    pub(crate) fn destroy(&self) {
        self.release_values();
        deferred::run();
        for instance in self.all.iter().rev().take_while(|it| !it.federate.has_failed()) {
            let _exclusive = instance.exclude();
            if let Some(destroy) = instance.class.0.destroy {
                // SAFETY: the last tag is over, so nothing calls the instance again.
                contain_if_needed(|| unsafe { destroy(instance.state()) });
            }
        }
    }

    fn release_values(&self) {
        self.slots.iter().flatten().for_each(|slot| slot.replace_token(None));
    }

    #[inline]
    fn find(&self, id: ReactorId) -> Option<&Instance> {
        Some(&self.all[self.positions[id.index()]? as usize])
    }

    #[inline]
    pub(crate) fn get(&self, id: ReactorId) -> &Instance {
        self.find(id).unwrap_or_else(|| mismatch())
    }

    /// Parents first.
    pub(crate) fn of_partition(&self, id: PartitionId) -> impl Iterator<Item = &Instance> {
        let all = ReactorId::all(&self.plan.program.reactors);
        all.filter(move |(_, it)| it.partition == Some(id)).filter_map(|(id, _)| self.find(id))
    }

    #[inline]
    pub(crate) fn slot(&self, signal: SignalId) -> Slot {
        self.slots[signal.index()].expect("a scheduler names only its own ports and actions")
    }

    #[inline(always)]
    pub(crate) fn port_type(&self, port: PortId) -> Type {
        let port = &self.plan.program.ports[port];
        self.get(port.reactor).class.member_type(port.member)
    }
}

/// A federate that has failed still has its last values.
impl Drop for Instances {
    fn drop(&mut self) {
        self.release_values();
    }
}

impl Call {
    pub(crate) fn react(&self, body: Body) {
        match self.is_contained {
            true => _ = contain(|| self.react_plainly(body)),
            false => self.react_plainly(body),
        }
    }

    #[inline(always)]
    pub(crate) fn react_plainly(&self, body: Body) {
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

    /// `None` if the member is as quick to look through, or may change during a reaction.
    pub(crate) fn watch(&self, member: usize) -> Option<&'static Channels> {
        self.is_watchable.get(member).filter(|&&it| it)?;
        Some(Channels::watch(&self.members[member], &self.federate.process.arena()))
    }

    /// Call this and the next between tags, on the driver's thread, with nothing locked.
    pub(crate) fn save_state(&self) -> Result<Vec<u8>, String> {
        let Some(save) = self.class.0.save_state else { return Ok(vec![]) };
        let mut writer = Writer::new(None);
        let handle = (&raw mut writer).cast();
        // SAFETY: no reaction runs between tags, and `lfrt_write` takes just such a writer.
        self.convert_state("save", || unsafe { save(self.state(), handle) })?;
        Ok(writer.finish().into_bytes())
    }

    pub(crate) fn restore_state(&self, bytes: &[u8]) -> Result<(), String> {
        self.convert_state("restore", || match self.class.0.restore_state {
            // SAFETY: no reaction runs between tags, and the bytes outlive the call.
            Some(restore) => unsafe { restore(self.state(), bytes.as_ptr(), bytes.len()) },
            None if bytes.is_empty() => std::ptr::null(),
            None => c"it has none, but some was saved".as_ptr(),
        })
    }

    fn convert_state(
        &self,
        verb: &str,
        call: impl FnOnce() -> *const c_char,
    ) -> Result<(), String> {
        let _exclusive = self.exclude();
        let reason = match contain_if_needed(call).filter(|_| !self.federate.has_failed()) {
            Some(reason) if reason.is_null() => return Ok(()),
            // SAFETY: the header asks for a C string that lasts until the next call.
            Some(reason) => unsafe { CStr::from_ptr(reason) }.to_string_lossy(),
            None => "its federate has failed".into(),
        };
        let name = self.federate.plan.program.reactor_name(self.id);
        Err(format!("cannot {verb} the state of `{name}`: {reason}"))
    }

    /// Hold this around each of the calls below.
    #[inline]
    pub(crate) fn exclude(&self) -> Option<MutexGuard<'_, ()>> {
        self.exclusion.as_ref().map(Mutex::lock)
    }

    pub(crate) fn watchdog_expired(&self, watchdog: usize) {
        if let Some(handler) = self.class.0.watchdog_expired {
            let outer = HANDLING.replace(self.federate);
            // SAFETY: the caller keeps reactions out.
            contain_if_needed(|| unsafe { handler(self.state(), watchdog as u32) });
            HANDLING.set(outer);
        }
    }

    pub(crate) fn reset_state(&self, mode: Option<usize>) {
        if let Some(reset) = self.class.0.reset_state {
            let mode = mode.map_or(raw::NO_MODE, |mode| mode as u32);
            // SAFETY: modes change between tags, when no reaction runs.
            as_initializer(|| _ = contain_if_needed(|| unsafe { reset(self.state(), mode) }));
        }
    }
}

/// Many of an interpreter's libraries belong to one thread, so its code moves only if workers are asked for.
fn stays_on_one_thread(plan: &Plan, module: ModuleId) -> bool {
    let module = &plan.program.modules[module];
    module.is_interpreted || (module.binding.is_some() && plan.options.settings.workers.is_none())
}
