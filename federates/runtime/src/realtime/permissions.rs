//! Finds out before the start whether the system grants what is asked, and if not, what is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread::Builder;

use lfc_program::{FederateId, PartitionId, Program, Realtime, short_list};
use lfc_transport::system::{Priority, Thread, current_cores};

use crate::Embedder;

/// Locks memory too. It names all that is missing at once, since each grant may take a new login.
pub(super) fn check(
    program: &Program,
    federates: &[FederateId],
    asked: &BTreeMap<PartitionId, Realtime>,
    embedder: &dyn Embedder,
) -> Result<(), String> {
    let name = |id: &PartitionId| &program.partitions[*id].name;
    let highest = asked.iter().filter(|it| it.1.priority.is_some()).max_by_key(|it| it.1.priority);
    let try_all = || {
        let lack_cores = asked.iter().find_map(|(id, it)| {
            Some(format!("`{}` {}", name(id), try_cores(it.cores.as_ref()?).err()?))
        });
        let lacks_priority = highest.and_then(|(id, it)| {
            let (priority, needed) = it.priority.zip(it.guard_priority())?;
            let error = Thread::current().set_priority(Priority::real_time(needed)).err()?;
            let cause = explain_priority(&error, needed, Priority::limit());
            Some(format!("`{}` cannot have priority {priority}: {cause}", name(id)))
        });
        Vec::from_iter(lack_cores.into_iter().chain(lacks_priority))
    };
    // Only a trial is sure, and it has a thread of its own to leave the caller's as it is.
    let mut refusals = std::thread::scope(|scope| {
        let trial = Builder::new().spawn_scoped(scope, try_all);
        let trial = trial.map_err(|error| format!("cannot start a thread: {error}"))?;
        Ok::<_, String>(trial.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
    })?;
    let has_node = federates.iter().any(|&id| program.is_interpreted(id));
    refusals.extend(highest.and_then(|_| embedder.lock_memory(has_node).err()));
    if refusals.is_empty() {
        return Ok(());
    }
    let flag = match program
        .parameters
        .of(lfc_program::ReactorId(0))
        .iter()
        .any(|it| it.name.eq_ignore_ascii_case("realtime"))
    {
        true => "--run-realtime",
        false => "--realtime",
    };
    let refusals = refusals.join("\n  ");
    Err(format!(
        "the system refuses real-time scheduling\n  {refusals}\n  To run without it, add `{flag} off`."
    ))
}

fn try_cores(cores: &BTreeSet<u16>) -> Result<(), String> {
    let given = match Thread::current().set_cores(cores).and_then(|()| current_cores()) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => BTreeSet::new(),
        given => given.map_err(|error| format!("cannot choose its cores: {error}"))?,
    };
    let Some(core) = cores.difference(&given).next() else { return Ok(()) };
    let all = Thread::current().set_cores(&(0..1024).collect()).and_then(|()| current_cores());
    let all = short_list(all.unwrap_or_default().iter().map(u16::to_string), ", ");
    let cause = match Path::new(&format!("/sys/devices/system/cpu/cpu{core}")).exists() {
        true => {
            "it is offline, or outside the process's cpuset (`AllowedCPUs` of a systemd unit, \
             or docker's `--cpuset-cpus`)"
        }
        false => "this computer has no such core",
    };
    Err(format!("cannot have core {core}: {cause}. It can have {all}."))
}

fn explain_priority(error: &io::Error, needed: u32, limit: u64) -> String {
    const BUDGET: &str = "its cgroup has no real-time budget: raise `cpu.rt_runtime_us` there, or \
                          give docker `--cpu-rt-runtime`";
    if error.kind() != ErrorKind::PermissionDenied {
        return error.to_string();
    }
    if limit >= needed.into() {
        return format!("`ulimit -r` allows it, so {BUDGET}.");
    }
    format!(
        "that takes CAP_SYS_NICE, or a `ulimit -r` of {needed}, which is now {limit}. Put \
         `USER - rtprio {needed}` in /etc/security/limits.conf and log in again, or \
         `LimitRTPRIO={needed}` in a systemd unit, or give docker `--ulimit rtprio={needed}` (for \
         root, `--cap-add SYS_NICE`). If the process has that capability, {BUDGET}."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cgroup_alone_is_blamed_where_the_limit_is_enough() {
        let explain = |limit| explain_priority(&ErrorKind::PermissionDenied.into(), 81, limit);
        assert!(explain(80).contains("`ulimit -r` of 81, which is now 80"));
        assert!(explain(81).contains("cpu.rt_runtime_us") && !explain(81).contains("CAP_SYS_NICE"));
    }
}
