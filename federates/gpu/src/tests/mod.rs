//! The ordering and lifetime logic, against a simulated device.

mod faults;
mod random;
mod scenarios;
mod simulated;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};

use lfc_abi::raw::Tag;
use lfc_runtime::{GpuState, Readiness};
use simulated::{Shared, Simulated, Work};

use crate::Result;
use crate::device::Address;
use crate::federate::{Federate, Reactor};
use crate::message::{DeviceMessage, Transfer};
use crate::registry::{DeviceId, Lease};

/// A buffer that somebody holds, and what it must contain.
#[derive(Clone)]
struct Value {
    address: Address,
    bytes: Vec<u8>,
}

/// A value on its way to another federate.
struct Message {
    head: Transfer,
    bytes: Vec<u8>,
    /// What the device must have done before a receiver that waits for it can go on.
    callbacks: Vec<(usize, usize)>,
}

/// Drives a federate as the runtime and its reactions would.
struct Member {
    federate: Federate,
    world: Shared,
    process: usize,
    device: DeviceId,
    reactors: Vec<Arc<Reactor>>,
    refusals: Vec<String>,
}

/// Of one message that has all these arrays.
fn head_of(arrays: &[&Message]) -> Vec<u8> {
    DeviceMessage::head(&Vec::from_iter(arrays.iter().map(|array| (0, &array.head))))
}

fn frame(tag: usize) -> Vec<u8> {
    vec![tag as u8; 1000]
}

/// A sender and a receiver that has accepted its offer.
fn connect(mut sender: Member, mut receiver: Member) -> (Member, Member) {
    let first = sender.upload(frame(0));
    let arrived = receiver.receive(0, sender.send(0, &first));
    sender.release(first);
    receiver.release(arrived);
    (sender, receiver)
}

fn connected(world: &Shared) -> (Member, Member) {
    connect(Member::new(world, 0, 1), Member::new(world, 1, 1))
}

impl Member {
    /// The first federate of a process.
    fn new(world: &Shared, process: usize, reactors: usize) -> Self {
        Self::on(Simulated { world: world.clone(), process, identity: 0 }, reactors)
    }

    fn on(device: Simulated, reactors: usize) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let id = DeviceId { on_cpu: false, ordinal: NEXT.fetch_add(1, Ordering::Relaxed) };
        let (world, process) = (device.world.clone(), device.process);
        let lease = Lease::opening(id, || Ok(Arc::new(device))).unwrap();
        Self::with(lease, world, process, id, reactors)
    }

    /// Another federate of the same process, on the same device.
    fn neighbour(&self, reactors: usize) -> Self {
        let lease = Lease::opening(self.device, || panic!("the device is open")).unwrap();
        Self::with(lease, self.world.clone(), self.process, self.device, reactors)
    }

    fn with(lease: Lease, world: Shared, process: usize, device: DeviceId, count: usize) -> Self {
        let federate = Federate::new(lease, 0);
        let add = |index| federate.add_reactor(format!("r{index}").into()).unwrap();
        let reactors = (0..count).map(add).collect();
        Self { federate, world, process, device, reactors, refusals: vec![] }
    }

    fn launch(&self, reactor: usize, work: Work) {
        self.world.lock().submit(self.reactors[reactor].stream, work);
    }

    fn begin(&self, reactor: usize, inputs: &[&Value]) {
        self.reactors[reactor].begin(None).unwrap();
        inputs.iter().for_each(|input| self.read(reactor, input));
    }

    fn read(&self, reactor: usize, input: &Value) {
        let queue = self.reactors[reactor].queue;
        self.federate.gpu.submit(|pool| pool.read(queue, input.address)).unwrap();
    }

    fn check(&self, reactor: usize, value: &Value) {
        self.launch(reactor, Work::Expect(value.address, value.bytes.clone()));
    }

    fn take(&self, reactor: usize, size: usize) -> Result<Address> {
        self.federate.gpu.take(self.reactors[reactor].queue, size, 0)
    }

    fn fill(&self, reactor: usize, bytes: Vec<u8>) -> Value {
        self.fill_start(reactor, bytes.len(), bytes)
    }

    /// Only the start of a large buffer is filled and checked, which keeps a test quick.
    fn fill_start(&self, reactor: usize, size: usize, bytes: Vec<u8>) -> Value {
        let address = self.take(reactor, size).unwrap();
        self.launch(reactor, Work::Fill(address, bytes.clone()));
        Value { address, bytes }
    }

    fn end(&self, reactor: usize, time: i64) -> Result<()> {
        self.reactors[reactor].end(0, Tag { time, microstep: 0 })
    }

    fn produce(&self, size: usize, bytes: Vec<u8>) -> Value {
        self.begin(0, &[]);
        let value = self.fill_start(0, size, bytes);
        self.end(0, 0).unwrap();
        value
    }

    /// Stores a port's new value, and releases its old one.
    fn set(&self, port: &mut Option<Value>, value: Value) -> Value {
        if let Some(old) = port.replace(value.clone()) {
            self.release(old);
        }
        value
    }

    fn finish(&self) -> Result<()> {
        self.federate.finish_reactors(|_, _, _| {}).and_then(|()| self.federate.close_connections())
    }

    /// A whole reaction that checks its inputs and fills one output.
    fn react(&self, reactor: usize, inputs: &[&Value], output: Vec<u8>) -> Value {
        self.begin(reactor, inputs);
        inputs.iter().for_each(|input| self.check(reactor, input));
        let value = self.fill(reactor, output);
        self.end(reactor, 0).unwrap();
        value
    }

    fn release(&self, value: Value) {
        self.federate.gpu.pool().release(value.address).unwrap();
    }

    fn upload(&self, bytes: Vec<u8>) -> Value {
        Value { address: self.federate.gpu.upload(&bytes).unwrap(), bytes }
    }

    fn download_and_check(&self, value: &Value) {
        let mut bytes = vec![0; value.bytes.len()];
        self.federate.gpu.download(value.address, &mut bytes).unwrap();
        assert!(bytes == value.bytes, "the host read wrong data");
    }

    fn send(&mut self, connection: u32, value: &Value) -> Message {
        let (head, refusal) = self.federate.send(connection, value.address).unwrap();
        self.refusals.extend(refusal);
        let callbacks = self.world.lock().callbacks(self.process);
        let message = Message { head, bytes: value.bytes.clone(), callbacks };
        if !message.is_loan() {
            self.download_and_check(value);
        }
        message
    }

    fn await_readiness(&self, connection: u32, arrays: &[&Message]) -> Readiness {
        loop {
            let (wake, woken) = mpsc::channel();
            let wake = Box::new(move || _ = wake.send(()));
            match self.federate.readiness(connection, &head_of(arrays), wake) {
                Readiness::Pending => woken.recv().unwrap(),
                readiness => return readiness,
            }
        }
    }

    fn receive(&mut self, connection: u32, message: Message) -> Value {
        let data = if message.is_loan() { &[] } else { &message.bytes[..] };
        self.world.lock().run_until(&message.callbacks);
        assert_eq!(self.await_readiness(connection, &[&message]), Readiness::Ready);
        let (address, refusal) = self.federate.receive(connection, &message.head, data).unwrap();
        self.refusals.extend(refusal);
        Value { address, bytes: message.bytes }
    }
}

impl Message {
    fn is_loan(&self) -> bool {
        matches!(self.head, Transfer::Loan(_))
    }
}
