//! A reactor that another program steps. It runs only inside a call, on the caller's thread.

use std::borrow::Cow;
use std::thread::ThreadId;

use lfc_program::{Boundary, units};
use lfc_protocol::Tag;
use lfc_scheduler::{Progress, Scheduler};

use crate::context::{self, as_federate};
use crate::driver::Driver;
use crate::federate::{Enclaves, Federate};
use crate::host::PartitionHost;
use crate::message::Message;
use crate::outputs::{Output, OutputWatch};
use crate::partition::Partition;
use crate::{Runtime, Setup};

type Own = Scheduler<'static, PartitionHost>;

/// To drop it runs its shutdown reactions, unless it has ended.
pub struct Stepped {
    driver: Driver,
    partition: &'static Partition,
    boundary: Boundary,
    /// The values that the next advance brings, by the positions of their inputs.
    inputs: Vec<(usize, Message)>,
    /// While the reactor rests, they are here and not behind its lock.
    outputs: Vec<Output>,
    now: i64,
    /// `None` once it has ended.
    running: Option<Enclaves>,
    /// Set if some of its state cannot leave the thread that made it.
    home: Option<ThreadId>,
    /// It is dropped last, since the others point into it.
    runtime: Option<Runtime>,
}

/// The caller may itself be in a reaction of another run.
fn inside<T>(federate: &'static Federate, body: impl FnOnce() -> T) -> T {
    context::with(|context| {
        let outer = (context.reaction.take(), context.deadline.replace(-1));
        let result = as_federate(federate, body);
        context.reaction.set(outer.0);
        context.deadline.set(outer.1);
        result
    })
}

impl Stepped {
    /// Creates the reactors of a program that the compiler has made around one, and runs none.
    pub fn new(setup: Setup) -> Result<Self, String> {
        let runtime = Runtime::new(setup)?;
        let federate = runtime.launch_alone();
        let Some(running) = inside(federate, || federate.start(None)) else {
            let errors = runtime.wait().errors.join("\n");
            federate.process.note_end(federate);
            return Err(errors);
        };
        let (partition, boundary) =
            (&federate.partitions()[0], Boundary::of(&federate.plan.program));
        federate.clock.hold();
        let mut driver = Driver::new(partition);
        driver.is_inspected = true;
        inside(federate, || driver.fill_held_inputs());
        let mut state = partition.lock();
        state.scheduler.inspect(true);
        state.scheduler.pause_before(Tag::START);
        let mut watch = Box::new(OutputWatch::new(federate, &boundary.outputs));
        let outputs = std::mem::take(&mut watch.outputs);
        state.scheduler.host.outputs = Some(watch);
        drop(state);
        let is_confined = partition.calls.iter().any(|call| call.is_confined);
        let this = Self {
            driver,
            partition,
            boundary,
            inputs: vec![],
            outputs,
            now: 0,
            running: Some(running),
            home: is_confined.then(|| std::thread::current().id()),
            runtime: Some(runtime),
        };
        this.check().map(|()| this)
    }

    /// The input is present, with this value in the wire format, at the time of the next advance.
    pub fn set(&mut self, input: usize, bytes: &[u8]) -> Result<(), String> {
        self.check()?;
        let program = &self.partition.federate.plan.program;
        let &(port, action) = self.boundary.inputs.get(input).ok_or("there is no such input")?;
        let ty = program.actions[action].stored.ty.as_ref().expect("the compiler has checked it");
        if !ty.is_value(bytes) {
            return Err(format!("this is not a `{ty}`, as `{}` takes", program.ports[port].name));
        }
        let message = Message::from(Cow::from(bytes)).within_limit()?;
        match self.inputs.binary_search_by_key(&input, |it| it.0) {
            Ok(at) => self.inputs[at].1 = message,
            Err(at) => self.inputs.insert(at, (input, message)),
        }
        Ok(())
    }

    /// In the order of the [`Boundary`].
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Runs every tag up to and at `until`. The inputs that were set are present at `arrival`.
    pub fn advance(&mut self, arrival: i64, until: i64) -> Result<(), String> {
        self.check()?;
        if arrival < self.now || until < arrival || until == units::FOREVER {
            let [from, to] = [self.now, arrival.min(until)].map(units::format);
            return Err(format!("it cannot advance from {from} to {to}"));
        }
        self.outputs.iter_mut().for_each(|output| output.is_new = false);
        self.run(Tag::at(until + 1), |this, scheduler| {
            for (input, message) in this.inputs.drain(..) {
                scheduler.feed(this.boundary.inputs[input].1, Tag::at(arrival), message);
            }
        });
        self.now = if self.has_ended() { self.partition.current.get().time } else { until };
        self.partition.federate.clock.hold_at(self.now);
        self.check()
    }

    /// The time that it has advanced to, or at which it has ended.
    pub fn now(&self) -> i64 {
        self.now
    }

    /// That of its next event of its own. [`units::FOREVER`] if there is none.
    pub fn next_event(&self) -> i64 {
        if self.has_ended() {
            units::FOREVER
        } else {
            self.partition.lock().scheduler.coming_tag().time
        }
    }

    /// Whether its last tag is over, or it has failed.
    pub fn has_ended(&self) -> bool {
        self.running.is_none()
    }

    /// Runs its shutdown reactions, at the time that it has advanced to.
    pub fn stop(&mut self) -> Result<(), String> {
        self.check()?;
        self.run(Tag::FOREVER, |this, scheduler| {
            let delay = this.now - scheduler.tag().time;
            this.partition.check(scheduler.request_stop(delay, None));
        });
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        if self.home.is_some_and(|home| home != std::thread::current().id()) {
            return Err(
                "its state is not `Send`, so only the thread that created it can run it".into()
            );
        }
        if !self.has_ended() && !self.partition.federate.has_failed() {
            return Ok(());
        }
        match self.partition.federate.process.wait(None).filter(|outcome| outcome.status != 0) {
            None => Ok(()),
            Some(outcome) if outcome.errors.is_empty() => {
                Err("a reaction has reported an error".into())
            }
            Some(outcome) => Err(outcome.errors.join("\n")),
        }
    }

    fn run(&mut self, pause: Tag, prepare: impl FnOnce(&mut Self, &mut Own)) {
        let (partition, federate) = (self.partition, self.partition.federate);
        if self.has_ended() {
            return;
        }
        let trade = |own: &mut Vec<Output>, scheduler: &mut Own| {
            std::mem::swap(own, &mut scheduler.host.outputs.as_mut().expect("it is set").outputs);
        };
        inside(federate, || {
            let mut state = partition.lock();
            trade(&mut self.outputs, &mut state.scheduler);
            state.scheduler.pause_before(pause);
            prepare(self, &mut state.scheduler);
            drop(state);
            loop {
                let is_over = self.driver.work(false) == Progress::Finished;
                let mut state = partition.lock();
                // The coordinator answers a request to stop at once.
                if is_over || !(state.has_changed || partition.mailbox.has_mail()) {
                    trade(&mut self.outputs, &mut state.scheduler);
                    drop(state);
                    return self.running.take_if(|_| is_over).map_or((), |it| federate.finish(it));
                }
            }
        });
    }
}

impl Drop for Stepped {
    /// On the wrong thread none of its code may run, so it is left as it is.
    fn drop(&mut self) {
        if self.stop().is_err() && !self.has_ended() && !self.partition.federate.has_failed() {
            std::mem::forget(self.runtime.take());
        }
    }
}
