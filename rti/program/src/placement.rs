//! Which federates share a process. Partitions are grouped and never merged, and no setting changes,
//! so every placement has the same result and the same recording.

use serde::{Deserialize, Serialize};

use crate::{
    Federate, FederateId, Host, ModuleId, PartitionId, Platform, ProcessId, Program, matches,
    nearest,
};

/// Starts the name of the executable of a group.
const NAMED: &str = "process__";

/// How a federation is to be arranged.
#[derive(Clone, Debug)]
pub enum Placement {
    /// With no RTI and no launcher, whatever the federates' `at`.
    OneProcess,
    /// No federate is in two groups, and each that is in none gets a process to itself.
    Groups(Vec<Group>),
}

impl Default for Placement {
    fn default() -> Self {
        Self::Groups(vec![])
    }
}

/// The federates of one process, and its surroundings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Group {
    /// Its output is marked with this.
    pub name: String,
    /// Never empty.
    pub federates: Vec<FederateId>,
    /// `None` for the launcher's.
    pub host: Option<Host>,
    /// Variables to set, each with its value.
    pub environment: Vec<(String, String)>,
    /// The working folder, if it is not the launcher's.
    pub folder: Option<String>,
    /// `None` for the launcher's.
    pub platform: Option<Platform>,
    /// The UDP port of its first partition. The others take the next. With none, the system picks.
    pub port: Option<u16>,
}

/// One process of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Process {
    /// If any of its federates is interpreted, the first is. If not, the same goes for a bound one.
    pub group: Group,
    /// Its file in `bin/`.
    pub executable: String,
    /// What that file is built from: the first module of its first federate. It loads the others.
    pub module: ModuleId,
    /// What `--bank-index` selects it by, among the processes with that file.
    pub bank_index: u32,
}

impl Process {
    /// Whether a deployment names it. If not, it has the name of its federate or its program.
    pub fn is_named(&self) -> bool {
        self.executable.strip_prefix(NAMED) == Some(&self.group.name)
    }
}

impl Program {
    /// A program that is not federated has one process, whatever is asked.
    pub fn place(&mut self, placement: Placement) {
        let mut processes = vec![];
        match placement {
            Placement::Groups(groups) if self.federated => {
                let mut is_grouped = vec![false; self.federates.len()];
                for group in groups {
                    group.federates.iter().for_each(|id| is_grouped[id.index()] = true);
                    processes.push(self.process(format!("{NAMED}{}", group.name), 0, group));
                }
                for (id, it) in
                    FederateId::all(&self.federates).filter(|it| !is_grouped[it.0.index()])
                {
                    let (name, host) = (it.name.clone(), it.host.clone());
                    let group = Group { name, federates: vec![id], host, ..Group::default() };
                    processes.push(self.process(it.executable.clone(), it.bank_index, group));
                }
                self.has_rti = true;
            }
            _ => {
                let federates = FederateId::all(&self.federates).map(|(id, _)| id).collect();
                let group = Group { name: self.name.clone(), federates, ..Group::default() };
                processes.push(self.process(self.name.clone(), 0, group));
                self.has_rti = false;
            }
        }
        self.processes = processes;
    }

    fn process(&self, executable: String, bank_index: u32, mut group: Group) -> Process {
        group.federates.sort_by_key(|&id| (!self.is_interpreted(id), !self.is_bound(id), id));
        let module = self.federates[group.federates[0]].parts[0].module;
        Process { group, executable, module, bank_index }
    }

    /// Gives each process with no platform that of the others on its host, or else `default`.
    pub fn fill_in_platforms(&mut self, default: Option<Platform>) {
        let groups = self.processes.iter().map(|process| &process.group);
        let known: std::collections::BTreeMap<_, _> =
            groups.filter_map(|it| Some((it.host.as_ref()?.name.clone(), it.platform?))).collect();
        for Process { group, .. } in &mut self.processes {
            let of_host = group.host.as_ref().and_then(|host| known.get(&host.name).copied());
            group.platform = group.platform.or(of_host).or(default);
        }
    }

    /// The UDP ports that a group's partitions take, from its first.
    pub fn port_count(&self, group: &Group) -> usize {
        group.federates.iter().flat_map(|&id| self.partitions_of(id)).count()
    }

    /// The UDP port on which a partition meets its peers. 0 lets the system pick.
    pub fn udp_port(&self, id: PartitionId) -> u16 {
        let fixed = |Process { group, .. }: &Process| {
            let (first, federates) = (group.port?, group.federates.iter());
            let position =
                federates.flat_map(|&it| self.partitions_of(it)).position(|it| it == id)?;
            Some(first + position as u16)
        };
        self.processes.iter().find_map(fixed).unwrap_or(0)
    }

    /// Takes the federates of `--cut` out of their processes, and drops the processes that are empty.
    pub fn cut(&mut self, patterns: &[String]) -> Result<(), String> {
        for pattern in patterns {
            // A structural reactor stands for the federates that it has dissolved into.
            let inside = format!("{pattern}.*");
            let is_named =
                |it: &&mut Federate| matches(pattern, &it.name) || matches(&inside, &it.name);
            if self.federates.iter_mut().filter(is_named).map(|it| it.is_cut = true).count() == 0 {
                let known = nearest(pattern, self.federates.iter().map(|it| it.name.clone()));
                return Err(match self.federated {
                    true => format!(
                        "--cut: this program has no federate `{}`; the nearest is `{}`",
                        pattern.escape_debug(),
                        known.unwrap_or_default()
                    ),
                    false => "--cut: only a `federated reactor` can be cut; `--one-process` still runs it as one".into(),
                });
            }
        }
        for process in &mut self.processes {
            process.group.federates.retain(|&id| !self.federates[id].is_cut);
        }
        self.processes.retain(|process| !process.group.federates.is_empty());
        match self.processes.is_empty() {
            true => Err("--cut: no federate is left to run".into()),
            false => Ok(()),
        }
    }

    /// Whether a replay leaves the partition out.
    pub fn is_cut(&self, id: PartitionId) -> bool {
        self.federates[self.partitions[id].federate].is_cut
    }

    /// Whether an interpreter's thread must drive the federate.
    pub fn is_interpreted(&self, id: FederateId) -> bool {
        self.modules[self.federates[id].parts[0].module].is_interpreted
    }

    /// Whether the federate's first module has a binding.
    pub fn is_bound(&self, id: FederateId) -> bool {
        self.modules[self.federates[id].parts[0].module].binding.is_some()
    }

    /// The process of each federate.
    pub fn processes_by_federate(&self) -> Vec<ProcessId> {
        let mut processes = vec![ProcessId(0); self.federates.len()];
        for (id, process) in ProcessId::all(&self.processes) {
            process.group.federates.iter().for_each(|federate| processes[federate.index()] = id);
        }
        processes
    }

    /// The modules that a process loads, once for each federate that uses them.
    pub fn loaded_modules<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = ModuleId> {
        let parts = process.group.federates.iter().flat_map(|&id| &self.federates[id].parts);
        parts.skip(1).map(|part| part.module)
    }
}
