//! A device that several processes share, whose streams run late and in a random order. It panics
//! where NVIDIA's documentation says that a call is undefined.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::device::{Address, Device, EXPORT_GRANULE, Event, Handle, Part, Pinned, Stream};

/// What a kernel sees of a buffer starts with its first bytes.
pub enum Work {
    Fill(Address, Vec<u8>),
    Expect(Address, Vec<u8>),
    Fault,
    Copy {
        to: Address,
        from: Address,
        size: usize,
    },
    Upload(Part, Pinned),
    Download(Pinned, Part),
    /// For this much work to be done on that stream.
    Wait(Stream, usize),
}

struct Memory {
    owner: usize,
    capacity: usize,
    /// As far as it was ever written.
    bytes: Vec<u8>,
    importers: Vec<usize>,
    is_freed: bool,
}

#[derive(Default)]
pub struct World {
    random: fastrand::Rng,
    /// The chance that some stream advances during a call.
    pub eagerness: f64,
    /// What each stream has still to do, and how much it has done.
    streams: Vec<(VecDeque<Work>, usize)>,
    /// The owner of each, and what it stands for.
    events: Vec<(usize, Option<(Stream, usize)>)>,
    memories: Vec<Memory>,
    pinned: Vec<Box<[u8]>>,
    ended: Vec<usize>,
    has_faulted: bool,
    pub memory_limit: Option<usize>,
    pub refuses_export: bool,
    pub refuses_import: bool,
    /// A planted fault.
    pub ignores_waits: bool,
    /// Of memory and of events.
    pub allocations: usize,
    pub host_waits: usize,
    pub checks_passed: usize,
}

pub type Shared = Arc<Mutex<World>>;

impl World {
    pub fn new(seed: u64, eagerness: f64) -> Shared {
        Arc::new(Mutex::new(Self {
            random: fastrand::Rng::with_seed(seed),
            eagerness,
            ..Self::default()
        }))
    }

    pub fn submit(&mut self, stream: Stream, work: Work) {
        self.streams[stream.0].0.push_back(work);
        self.drift();
    }

    pub fn end_process(&mut self, process: usize) {
        let mut owned = self.memories.iter().filter(|memory| memory.owner == process);
        assert!(owned.all(|memory| memory.importers.is_empty()), "an exporter ended too soon");
        self.ended.push(process);
    }

    /// Runs all that can run on one stream, with no help from the others.
    pub fn run_alone(&mut self, stream: Stream) {
        while self.can_step(stream.0) {
            self.run(stream.0);
        }
    }

    fn drift(&mut self) {
        while self.random.f64() < self.eagerness && self.step() {}
    }

    fn can_step(&self, stream: usize) -> bool {
        match self.streams[stream].0.front() {
            Some(&Work::Wait(other, amount)) => self.streams[other.0].1 >= amount,
            next => next.is_some(),
        }
    }

    fn step(&mut self) -> bool {
        let ready: Vec<_> = (0..self.streams.len()).filter(|&it| self.can_step(it)).collect();
        let chosen = self.random.choice(ready).filter(|_| !self.has_faulted);
        chosen.inspect(|&stream| self.run(stream)).is_some()
    }

    fn run(&mut self, stream: usize) {
        match self.streams[stream].0.pop_front().expect("the stream can step") {
            Work::Fill(to, bytes) => self.bytes(to, 0, bytes.len()).copy_from_slice(&bytes),
            Work::Expect(address, bytes) => {
                assert!(self.bytes(address, 0, bytes.len()) == bytes, "a kernel read wrong data");
                self.checks_passed += 1;
            }
            Work::Fault => self.has_faulted = true,
            Work::Copy { to, from, size } => {
                let bytes = self.bytes(from, 0, size).to_vec();
                self.bytes(to, 0, size).copy_from_slice(&bytes);
            }
            Work::Upload(to, from) => {
                let bytes = self.pinned[from.0][..to.size].to_vec();
                self.bytes(to.of, to.offset, to.size).copy_from_slice(&bytes);
            }
            Work::Download(to, from) => {
                let bytes = self.bytes(from.of, from.offset, from.size).to_vec();
                self.pinned[to.0][..from.size].copy_from_slice(&bytes);
            }
            Work::Wait(..) => {}
        }
        self.streams[stream].1 += 1;
    }

    fn bytes(&mut self, address: Address, offset: usize, size: usize) -> &mut [u8] {
        let memory = &mut self.memories[address.0];
        assert!(!memory.is_freed && !self.ended.contains(&memory.owner), "use of freed memory");
        assert!(offset + size <= memory.capacity, "access out of bounds");
        memory.bytes.resize(memory.bytes.len().max(offset + size), 0);
        &mut memory.bytes[offset..][..size]
    }

    fn event(&mut self, event: Event) -> &mut Option<(Stream, usize)> {
        let (owner, state) = &mut self.events[event.0];
        assert!(!self.ended.contains(owner), "an event outlived its creator");
        state
    }

    /// As on a GPU, a fault is the answer to every later call.
    fn is_done(&mut self, event: Event) -> Result<bool> {
        if self.has_faulted {
            return Err("an illegal memory access was encountered".into());
        }
        let state = *self.event(event);
        Ok(state.is_none_or(|(stream, amount)| self.streams[stream.0].1 >= amount))
    }
}

pub struct Simulated {
    pub world: Shared,
    pub process: usize,
    pub identity: u8,
}

fn handle(index: usize) -> Handle {
    let mut handle = Handle([0; 64]);
    handle.0[..8].copy_from_slice(&index.to_le_bytes());
    handle
}

fn index(handle: &Handle) -> usize {
    usize::from_le_bytes(handle.0.as_chunks().0[0])
}

impl Simulated {
    fn submit(&self, stream: Stream, work: Work) -> Result<()> {
        self.world.lock().submit(stream, work);
        Ok(())
    }
}

impl Device for Simulated {
    fn identity(&self) -> [u8; 16] {
        [self.identity; 16]
    }

    fn bind_thread(&mut self) -> Result<()> {
        Ok(())
    }

    fn create_stream(&mut self) -> Result<Stream> {
        let streams = &mut self.world.lock().streams;
        streams.push(Default::default());
        Ok(Stream(streams.len() - 1))
    }

    fn create_event(&mut self) -> Result<Event> {
        let mut world = self.world.lock();
        world.allocations += 1;
        world.events.push((self.process, None));
        Ok(Event(world.events.len() - 1))
    }

    fn create_timer(&mut self) -> Result<Event> {
        self.create_event()
    }

    /// Each piece of work on a stream takes a nanosecond.
    fn time_between(&mut self, earlier: Event, later: Event) -> Result<i64> {
        let mut world = self.world.lock();
        assert!(world.is_done(earlier)? && world.is_done(later)?, "a timer is read too soon");
        let [earlier, later] = [earlier, later].map(|it| world.event(it).expect("it is set").1);
        Ok(later as i64 - earlier as i64)
    }

    fn record(&mut self, event: Event, stream: Stream) -> Result<()> {
        let mut world = self.world.lock();
        let (waiting, done) = &world.streams[stream.0];
        *world.event(event) = Some((stream, done + waiting.len()));
        Ok(())
    }

    fn wait(&mut self, stream: Stream, event: Event) -> Result<()> {
        let mut world = self.world.lock();
        if let Some((other, amount)) = *world.event(event)
            && !world.ignores_waits
        {
            world.submit(stream, Work::Wait(other, amount));
        }
        Ok(())
    }

    fn is_done(&mut self, event: Event) -> Result<bool> {
        let mut world = self.world.lock();
        world.drift();
        world.is_done(event)
    }

    fn block_on(&mut self, event: Event) -> Result<()> {
        let mut world = self.world.lock();
        world.host_waits += usize::from(!world.is_done(event)?);
        while !world.is_done(event)? {
            assert!(world.step(), "the streams wait for each other");
        }
        Ok(())
    }

    fn allocate(&mut self, capacity: usize) -> Result<Option<Address>> {
        assert!(capacity > 0, "cuMemAlloc refuses 0 bytes");
        let mut world = self.world.lock();
        let live = world.memories.iter().filter(|memory| !memory.is_freed);
        let used: usize = live.map(|memory| memory.capacity).sum();
        if world.memory_limit.is_some_and(|limit| used + capacity > limit) {
            return Ok(None);
        }
        world.allocations += 1;
        let (owner, bytes, importers) = (self.process, vec![], vec![]);
        world.memories.push(Memory { owner, capacity, bytes, importers, is_freed: false });
        Ok(Some(Address(world.memories.len() - 1)))
    }

    fn free(&mut self, address: Address) -> Result<()> {
        let memory = &mut self.world.lock().memories[address.0];
        assert!(memory.owner == self.process && memory.importers.is_empty(), "freed while mapped");
        memory.is_freed = true;
        Ok(())
    }

    fn copy(&mut self, stream: Stream, to: Address, from: Address, size: usize) -> Result<()> {
        self.submit(stream, Work::Copy { to, from, size })
    }

    fn allocate_pinned(&mut self, size: usize) -> Result<Pinned> {
        let mut world = self.world.lock();
        world.allocations += 1;
        world.pinned.push(vec![0; size].into());
        Ok(Pinned(world.pinned.len() - 1))
    }

    fn pinned_bytes(&mut self, pinned: Pinned, size: usize) -> &mut [u8] {
        let mut world = self.world.lock();
        let in_use = world.streams.iter().flat_map(|(waiting, _)| waiting).any(
            |work| matches!(work, Work::Upload(_, it) | Work::Download(it, _) if it.0 == pinned.0),
        );
        assert!(!in_use, "the host touched a chunk during a copy");
        // SAFETY: the box lives as long as the world, and no waiting work refers to it.
        unsafe { &mut *std::ptr::from_mut(&mut world.pinned[pinned.0][..size]) }
    }

    fn upload(&mut self, stream: Stream, to: Part, from: Pinned) -> Result<()> {
        self.submit(stream, Work::Upload(to, from))
    }

    fn download(&mut self, stream: Stream, to: Pinned, from: Part) -> Result<()> {
        self.submit(stream, Work::Download(to, from))
    }

    fn export_memory(&mut self, address: Address) -> Result<Handle> {
        let world = self.world.lock();
        let memory = &world.memories[address.0];
        assert_eq!(memory.owner, self.process, "only cuMemAlloc's own memory can be exported");
        assert!(memory.capacity.is_multiple_of(EXPORT_GRANULE), "this would share its neighbours");
        if world.refuses_export { Err("export is refused".into()) } else { Ok(handle(address.0)) }
    }

    fn import_memory(&mut self, handle: &Handle) -> Result<Address> {
        let mut world = self.world.lock();
        if world.refuses_import {
            return Err("import is refused".into());
        }
        let memory = &mut world.memories[index(handle)];
        assert!(memory.owner != self.process && !memory.is_freed, "an invalid handle");
        memory.importers.push(self.process);
        Ok(Address(index(handle)))
    }

    fn close_memory(&mut self, address: Address) -> Result<()> {
        let importers = &mut self.world.lock().memories[address.0].importers;
        importers.remove(importers.iter().position(|&it| it == self.process).expect("it is open"));
        Ok(())
    }

    fn export_new_event(&mut self) -> Result<(Event, Handle)> {
        self.create_event().map(|event| (event, handle(event.0)))
    }

    fn import_event(&mut self, handle: &Handle) -> Result<Event> {
        assert_ne!(self.world.lock().events[index(handle)].0, self.process, "its own event");
        Ok(Event(index(handle)))
    }

    fn close_event(&mut self, event: Event) -> Result<()> {
        self.world.lock().event(event);
        Ok(())
    }
}
