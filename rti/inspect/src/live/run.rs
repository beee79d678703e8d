//! One run, and what can be asked of it.

use std::sync::Arc;
use std::time::Duration;

use lfc_program::inspection::{Reply, Request};
use lfc_program::{
    ActionId, Options, Plan, PortId, Portable, ProcessId, Program, ReactorId, short_list,
};

use super::link::{Link, Trouble};
use super::listing::{Listed, call_all};
use super::tap::Tap;

/// It holds no link, so it is cheap to clone and to keep.
#[derive(Clone)]
pub struct Run {
    /// Of the run's flags, it knows only whether it is `fast`.
    pub plan: Arc<Plan>,
    /// As `ps` has it.
    pub listed: Listed,
}

impl Run {
    /// `name` is a run's digits, its `--id` or its program. With none, there must be just one run.
    pub fn find(name: Option<&str>) -> Result<Self, String> {
        let mut runs = call_all(|listed| Some(&*listed.run) == name)?;
        let describe = |runs: &[(Listed, _)]| {
            let lines = runs.iter().map(|(Listed { run, program, id, problem, .. }, _)| {
                let words = [Some(run), program.as_ref(), id.as_ref(), problem.as_ref()];
                Vec::from_iter(words.into_iter().flatten().map(String::as_str)).join("  ")
            });
            short_list(lines, "\n  ")
        };
        if runs.is_empty() {
            return Err("you have no program running on this host".into());
        }
        if let Some(name) = name {
            if !runs.iter().any(|(listed, _)| listed.is_called(name)) {
                return Err(format!(
                    "you have no run called `{name}`, but:\n  {}",
                    describe(&runs)
                ));
            }
            runs.retain(|(listed, _)| listed.is_called(name));
        }
        match <[_; 1]>::try_from(runs) {
            Ok([(listed, Some(link))]) => {
                let plan = plan_from(link).map_err(|trouble| trouble.of(&listed.run))?;
                Ok(Self { plan: Arc::new(plan), listed })
            }
            Ok([(Listed { run, problem, .. }, None)]) => {
                Err(format!("run {run} {}", problem.unwrap_or_default()))
            }
            Err(runs) => Err(format!(
                "you have {} such runs; choose one with `--run`:\n  {}",
                runs.len(),
                describe(&runs)
            )),
        }
    }

    /// Each with its name, such as `arm.motor.out[2]`.
    pub fn ports(&self) -> impl Iterator<Item = (PortId, String)> {
        let program = &self.plan.program;
        // A port that stands in for a child's has that one's name.
        let mut seen = std::collections::HashSet::new();
        let all = PortId::all(&program.ports).map(|(id, _)| (id, program.port_path(id)));
        all.filter(move |(_, name)| seen.insert(name.clone()))
    }

    /// The port of this name.
    pub fn port(&self, name: &str) -> Option<PortId> {
        self.ports().find(|(_, own)| own == name).map(|(id, _)| id)
    }

    /// That of its samples, if it is portable.
    pub fn port_type(&self, port: PortId) -> Option<&Portable> {
        self.plan.viewed(port).ty
    }

    /// Follows a port's values from now on. Those within `spacing` of the one before are left out.
    pub fn tap(&self, port: PortId, spacing: Duration) -> Result<Tap, String> {
        let (process, name) = self.home_of(self.plan.program.ports[port].reactor);
        let spacing = spacing.as_nanos().try_into().unwrap_or(i64::MAX);
        Tap::open(self.listed.started, process, Request::Tap { port, spacing })
            .map_err(|trouble| trouble.of(name))
    }

    /// `value` is in the wire format.
    pub fn set(&self, action: ActionId, value: Vec<u8>) -> Result<(), String> {
        let (process, name) = self.home_of(self.plan.program.actions[action].reactor);
        Link::to(self.listed.started, process)
            .and_then(|mut link| link.order(&Request::Set { action, value }))
            .map_err(|trouble| trouble.of(name))
    }

    /// The process that runs a reactor, and the name of its federate.
    fn home_of(&self, reactor: ReactorId) -> (ProcessId, &str) {
        let program = &self.plan.program;
        let federate = program.partitions[program.partition_of(reactor)].federate;
        (program.processes_by_federate()[federate.index()], &program.federates[federate].name)
    }
}

fn plan_from(mut link: Link) -> Result<Plan, Trouble> {
    let Reply::Program { bytes, is_simulated } = link.ask(&Request::Program)? else {
        return Err(Trouble::unexpected());
    };
    let program = Program::from_bytes(&bytes).map_err(|_| Trouble::OtherVersion)?;
    let mut options = Options { settings: program.settings.clone(), ..Options::default() };
    options.settings.fast = is_simulated;
    Plan::new(program, options).map_err(|_| Trouble::unexpected())
}
