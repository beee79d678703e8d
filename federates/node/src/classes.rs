//! The reactor classes as the runtime sees them. Each of their functions calls JavaScript.

use std::cell::Cell;
use std::ffi::{c_char, c_void};

use lfc_abi::raw::{self, Instance};
use napi::bindgen_prelude::{Buffer, Either};

use crate::host::{Access, Creation, Host, Reactor};
use crate::{cells, messages};

thread_local!(static RUNNING: Cell<Option<(u32, &'static Access)>> = const { Cell::new(None) });

thread_local!(static IS_AWAITING: Cell<bool> = const { Cell::new(false) });

/// The reactor whose body is running, and what that has declared.
pub(crate) fn running() -> Option<(u32, &'static Access)> {
    RUNNING.get()
}

/// They last as long as the process.
pub(crate) fn describe(host: &Host) -> &'static [raw::Class] {
    let classes = host.classes.iter().zip(0..).map(|(layout, class)| {
        let types = (0..layout.member_count).map(|member| messages::member_type(class, member));
        let types = types.collect::<Vec<_>>().leak();
        raw::Class {
            member_types: types.as_ptr(),
            member_count: types.len(),
            create_child: Some(create_child),
            react: Some(react),
            watchdog_expired: Some(watchdog_expired),
            reset_state: Some(reset_state),
            destroy: None,
            save_state: Some(save_state),
            restore_state: Some(restore_state),
        }
    });
    classes.collect::<Vec<_>>().leak()
}

pub(crate) extern "C" fn create_main(instance: *const Instance) -> *mut c_void {
    create(instance, Creation { parent: None, child: 0, class: 0, bank_index: 0, cells: vec![] })
}

extern "C" fn create_child(
    parent: *mut c_void,
    child: u32,
    bank_index: usize,
    instance: *const Instance,
) -> *mut c_void {
    let parent = reactor(parent);
    let class = parent.class.children[child as usize].expect("only local children are created");
    let (parent, bank_index) = (Some(parent.id), bank_index as u32);
    create(instance, Creation { parent, child, class, bank_index, cells: vec![] })
}

fn create(instance: *const Instance, mut creation: Creation) -> *mut c_void {
    let host = Host::current();
    let class = &host.classes[creation.class as usize];
    // SAFETY: the runtime gave the instance, whose class has this member.
    let member = |member| unsafe { cells::Member::new(instance, member) };
    let members: Vec<_> = (0..class.member_count).map(member).collect();
    let starts = members.iter().map(|it| it.cells.start).chain([cells::count()]);
    creation.cells = starts.map(|cell| cell as u32).collect();

    let id = host.reactors.borrow().len() as u32;
    let reactor: &Reactor = Box::leak(Box::new(Reactor { host, id, instance, class, members }));
    host.reactors.borrow_mut().push(reactor);
    host.call(&host.create, creation);
    std::ptr::from_ref(reactor).cast_mut().cast()
}

fn reactor(this: *mut c_void) -> &'static Reactor {
    // SAFETY: the runtime passes back what `create` returned.
    unsafe { &*this.cast() }
}

fn with_cells(reactor: &Reactor, access: &'static Access, body: impl FnOnce()) {
    // A deadline's handler may run within the body, and must not undo what that has set.
    cells::store(&reactor.members);
    access.reads.iter().for_each(|&member| reactor.members[member as usize].load(false));
    access.writes.iter().for_each(|&member| reactor.members[member as usize].load(true));
    let outer = RUNNING.replace(Some((reactor.id, access)));
    body();
    // A handler that the body calls ends before the body does.
    if !IS_AWAITING.get() || outer.is_some() {
        RUNNING.set(outer);
        cells::store(&reactor.members);
    }
}

/// The body that is about to return is not done, so its cells stay as they are.
pub(crate) fn begin_awaiting() {
    IS_AWAITING.set(true);
    raw::lfrt_begin_awaiting();
}

/// Sets the ports that it has written.
pub(crate) fn end_awaiting() -> napi::Result<()> {
    IS_AWAITING.set(false);
    RUNNING.take().map_or(Ok(()), |(id, _)| Host::reactor(id).map(|it| cells::store(&it.members)))
}

extern "C" fn react(this: *mut c_void, reaction: u32, body: u32) {
    let reactor @ Reactor { host, id, class, .. } = reactor(this);
    let access = &class.reactions[reaction as usize];
    with_cells(reactor, access, || host.call(&host.react, (*id, reaction, body).into()));
}

extern "C" fn watchdog_expired(this: *mut c_void, watchdog: u32) {
    let reactor @ Reactor { host, id, class, .. } = reactor(this);
    let access = &class.watchdogs[watchdog as usize];
    with_cells(reactor, access, || host.call(&host.watchdog_expired, (*id, watchdog).into()));
}

extern "C" fn reset_state(this: *mut c_void, mode: u32) {
    let Reactor { host, id, .. } = reactor(this);
    host.call(&host.reset_state, (*id, mode).into());
}

unsafe extern "C" fn save_state(this: *mut c_void, writer: *mut raw::Writer) -> *const c_char {
    let Reactor { host, id, .. } = reactor(this);
    messages::outcome(match host.call(&host.save_state, *id) {
        Either::A(saved) => {
            // SAFETY: it is the writer of this call, and it makes room for the bytes.
            unsafe { raw::lfrt_write(writer, saved.len()).copy_from(saved.as_ptr(), saved.len()) };
            None
        }
        Either::B(reason) => Some(reason),
    })
}

unsafe extern "C" fn restore_state(
    this: *mut c_void,
    bytes: *const u8,
    size: usize,
) -> *const c_char {
    let Reactor { host, id, .. } = reactor(this);
    // SAFETY: the runtime passes that many bytes.
    let saved = Buffer::from(unsafe { std::slice::from_raw_parts(bytes, size) });
    messages::outcome(host.call(&host.restore_state, (*id, saved).into()))
}
