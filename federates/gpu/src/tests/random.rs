//! Three processes do whatever the runtime may ask of them, in a random order.

use std::collections::VecDeque;
use std::panic::catch_unwind;

use fastrand::Rng;

use super::simulated::World;
use super::{Message, Process, Value};

const PROCESSES: usize = 3;
const REACTORS: usize = 3;

struct Actor {
    process: Process,
    held: Vec<Value>,
    /// For each reaction that is running, the values that its kernels may use.
    running: [Option<Vec<Value>>; REACTORS],
    /// The outputs of those reactions, which nobody else can see yet.
    outputs: [Vec<Value>; REACTORS],
}

fn contents(random: &mut Rng) -> Vec<u8> {
    let size = [0, 200, 256, 600][random.usize(..4)];
    random.u64(..).to_le_bytes().into_iter().cycle().take(size).collect()
}

impl Actor {
    /// Starts a reaction, or goes on with it, as several workers would.
    fn advance(&mut self, reactor: usize, random: &mut Rng) {
        let Some(inputs) = &self.running[reactor] else {
            let inputs: Vec<_> = self.held.iter().filter(|_| random.bool()).collect();
            self.process.begin(reactor, &inputs);
            self.running[reactor] = Some(inputs.into_iter().cloned().collect());
            return;
        };
        inputs.iter().for_each(|input| self.process.check(reactor, input));
        let (pool, queue) = (&mut self.process.gpu.pool, self.process.reactors[reactor]);
        match (random.usize(..5), inputs.first()) {
            (0, Some(input)) => {
                let address = pool.duplicate(queue, input.address, 0).unwrap();
                self.outputs[reactor].push(Value { address, bytes: input.bytes.clone() });
            }
            (0 | 1, _) => self.outputs[reactor].push(self.process.fill(reactor, contents(random))),
            _ => self.finish(reactor),
        }
    }

    fn finish(&mut self, reactor: usize) {
        if self.running[reactor].take().is_some() {
            self.process.end(reactor, 0).unwrap();
            self.held.append(&mut self.outputs[reactor]);
        }
    }
}

/// Returns how many kernels checked their input, and how many buffers were lent.
fn simulate(seed: u64, ignores_waits: bool) -> (usize, usize) {
    let mut random = Rng::with_seed(seed);
    let world = World::new(seed, [0.0, 0.1, 0.3, 0.6][random.usize(..4)]);
    world.lock().ignores_waits = ignores_waits;
    let mut actors: [_; PROCESSES] = std::array::from_fn(|index| {
        let (held, running, outputs) = Default::default();
        Actor { process: Process::new(&world, index, REACTORS), held, running, outputs }
    });
    // Each process has two connections to the next.
    let mut channels: [VecDeque<Message>; 2 * PROCESSES] = Default::default();
    let mut loans = 0;

    for _ in 0..500 {
        let connection = random.usize(..channels.len());
        let actor = &mut actors[connection / 2];
        let chosen = random.choice(0..actor.held.len());
        match (random.usize(..16), chosen) {
            (0..5, Some(index)) => actor.process.release(actor.held.swap_remove(index)),
            (5, _) => actor.held.push(actor.process.upload(contents(&mut random))),
            (6, Some(index)) if random.bool() => {
                actor.process.download_and_check(&actor.held[index])
            }
            (7 | 8, Some(index)) => {
                let message = actor.process.send(connection as u32, &actor.held[index]);
                loans += usize::from(message.is_loan());
                channels[connection].push_back(message);
            }
            (9..12, _) => {
                let receiver = &mut actors[(connection / 2 + 1) % PROCESSES];
                let message = channels[connection].pop_front();
                let value = message.map(|it| receiver.process.receive(connection as u32, it));
                receiver.held.extend(value);
            }
            _ => actor.advance(random.usize(..REACTORS), &mut random),
        }
    }

    for actor in &mut actors {
        (0..REACTORS).for_each(|reactor| actor.finish(reactor));
        actor.process.gpu.stop_borrowing().unwrap();
    }
    for (index, actor) in actors.iter_mut().enumerate() {
        actor.process.gpu.outlive_receivers();
        assert_eq!(actor.process.gpu.refusal, None);
        world.lock().end_process(index);
    }
    (world.lock().checks_passed, loans)
}

#[test]
fn every_kernel_and_copy_sees_its_own_value() {
    let (mut checks, mut loans) = (0, 0);
    for seed in 0..300 {
        let counts = catch_unwind(|| simulate(seed, false));
        let counts = counts.unwrap_or_else(|_| panic!("replay with seed {seed}"));
        (checks, loans) = (checks + counts.0, loans + counts.1);
    }
    assert!(checks > 10_000 && loans > 5_000, "only {checks} checks and {loans} loans");
}

#[test]
#[should_panic(expected = "read wrong data")]
fn the_simulation_notices_missing_waits() {
    for seed in 0..10 {
        simulate(seed, true);
    }
}
