//! The ordering and lifetime logic, against a simulated device.

mod random;
mod scenarios;
mod simulated;

use lfc_abi::raw::Tag;
use simulated::{Shared, Simulated, Work};

use crate::Result;
use crate::device::Address;
use crate::gpu::Gpu;
use crate::parcel::Parcel;
use crate::queues::{Origin, QueueId};

/// A buffer that somebody holds, and what it must contain.
#[derive(Clone)]
struct Value {
    address: Address,
    bytes: Vec<u8>,
}

/// A value on its way to another process.
struct Message {
    parcel: Parcel,
    bytes: Vec<u8>,
}

struct Process {
    gpu: Gpu,
    world: Shared,
    reactors: Vec<QueueId>,
}

impl Process {
    fn new(world: &Shared, process: usize, reactors: usize) -> Self {
        Self::on(Simulated { world: world.clone(), process, identity: 0 }, reactors)
    }

    fn on(device: Simulated, reactors: usize) -> Self {
        let world = device.world.clone();
        let mut gpu = Gpu::new(Box::new(device)).unwrap();
        let reactors = (0..reactors).map(|_| gpu.pool.add_queue().unwrap()).collect();
        Self { gpu, world, reactors }
    }

    fn launch(&mut self, reactor: usize, work: Work) {
        self.world.lock().submit(self.gpu.pool.queues.stream(self.reactors[reactor]), work);
    }

    fn begin(&mut self, reactor: usize, inputs: &[&Value]) {
        self.gpu.pool.begin(self.reactors[reactor]);
        for input in inputs {
            self.gpu.pool.read(self.reactors[reactor], input.address).unwrap();
        }
    }

    fn check(&mut self, reactor: usize, value: &Value) {
        self.launch(reactor, Work::Expect(value.address, value.bytes.clone()));
    }

    fn fill(&mut self, reactor: usize, bytes: Vec<u8>) -> Value {
        let address = self.gpu.pool.take(self.reactors[reactor], bytes.len()).unwrap();
        self.launch(reactor, Work::Fill(address, bytes.clone()));
        Value { address, bytes }
    }

    fn end(&mut self, reactor: usize, time: i64) -> Result<()> {
        let (name, tag) = (format!("r{reactor}").into(), Tag { time, microstep: 0 });
        self.gpu.end(self.reactors[reactor], Origin { reactor: name, reaction: 0, tag })
    }

    /// A whole reaction that checks its inputs and fills one output.
    fn react(&mut self, reactor: usize, inputs: &[&Value], output: Vec<u8>) -> Value {
        self.begin(reactor, inputs);
        inputs.iter().for_each(|input| self.check(reactor, input));
        let value = self.fill(reactor, output);
        self.end(reactor, 0).unwrap();
        value
    }

    fn release(&mut self, value: Value) {
        self.gpu.release(value.address).unwrap();
    }

    fn upload(&mut self, bytes: Vec<u8>) -> Value {
        Value { address: self.gpu.upload(&bytes).unwrap(), bytes }
    }

    fn download_and_check(&mut self, value: &Value) {
        let mut bytes = vec![0; value.bytes.len()];
        self.gpu.download(value.address, &mut bytes).unwrap();
        assert!(bytes == value.bytes, "the host read wrong data");
    }

    fn send(&mut self, connection: u32, value: &Value) -> Message {
        let parcel = self.gpu.send(connection, value.address).unwrap();
        let message = Message { parcel, bytes: value.bytes.clone() };
        if !message.is_loan() {
            self.download_and_check(value);
        }
        message
    }

    fn receive(&mut self, connection: u32, message: Message) -> Value {
        let data = if message.is_loan() { &[] } else { &message.bytes[..] };
        let address = self.gpu.receive(connection, &message.parcel, data).unwrap();
        Value { address, bytes: message.bytes }
    }
}

impl Message {
    fn is_loan(&self) -> bool {
        matches!(self.parcel, Parcel::Loan(_))
    }
}
