//! All that a process derives from a program and its command line before the run.

use std::hash::{DefaultHasher, Hash, Hasher};

use lfc_protocol::codec;

use crate::{CausalityLoop, FederateId, Lookahead, OnLoss, Options, Program, Time, Wiring};

/// All that a run knows before it starts. It never changes, so threads share it.
pub struct Plan {
    /// As it was built, but for what a simulation or a recording needs changed.
    pub program: Program,
    /// Of this run.
    pub options: Options,
    /// Follows from the program alone.
    pub wiring: Wiring,
    /// Follows from the program and the options.
    pub lookahead: Lookahead,
}

impl Plan {
    /// The name of a signal that is a port or an action.
    pub fn signal_path(&self, signal: crate::SignalId) -> String {
        match self.wiring.signals[signal].kind {
            crate::Kind::Port(id) => self.program.port_path(id),
            crate::Kind::Action(id) => self.program.action_path(id),
            kind => unreachable!("{kind:?} has no values"),
        }
    }

    /// Fails only for a program that the compiler would have refused.
    pub fn new(mut program: Program, options: Options) -> Result<Self, CausalityLoop> {
        if options.is_simulated() {
            make_kept_connections_logical(&mut program);
        }
        let wiring = Wiring::new(&program)?;
        let lookahead = Lookahead::new(&program, &wiring, &options);
        Ok(Self { program, options, wiring, lookahead })
    }

    /// What the others do when this federate is lost.
    pub fn on_loss(&self, id: FederateId) -> OnLoss {
        self.program.federates[id].on_loss.unwrap_or(self.options.settings.on_loss)
    }

    /// Equal in processes that agree on all that coordination depends on.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let settings = &self.options.settings;
        (
            codec::encode(&self.program),
            self.options.timeout(),
            (settings.fast, settings.ignores_deadlines, self.options.speed().to_bits()),
            self.options.is_replay(),
            [&self.options.flags.checkpoint, &self.options.flags.resume].map(Option::is_some),
        )
            .hash(&mut hasher);
        self.options.arguments.list(&self.program).for_each(|it| it.hash(&mut hasher));
        hasher.finish()
    }
}

/// Which values are skipped depends on the host's speed, and a simulation must not.
fn make_kept_connections_logical(program: &mut Program) {
    for connection in program.connections.iter_mut().filter(|it| it.keep.is_some()) {
        connection.physical = false;
        if connection.is_instant() {
            connection.delays = vec![Time::Fixed(0)];
        }
    }
}
