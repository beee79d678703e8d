//! Saves a partition's state between two tags, and puts it back: the scheduler's events, the
//! reactors' state, and the values that ports and actions keep. A federate's journal takes such
//! snapshots, and so does a checkpoint of the whole program, in which each is a *part*.
//!
//! The stored checkpoints in the tests hold these bytes, so a change here needs a new format version.

mod values;

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use lfc_program::{FederateId, PartitionId, Plan, SignalId};
use lfc_protocol::Tag;
use lfc_protocol::codec::{self, MAX_PAYLOAD};
use lfc_records::checkpoint::Resumption;
use lfc_scheduler::{Fault, Snapshot};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use self::values::{Packed, Values};
use crate::deferred;
use crate::partition::Partition;

/// What one federate needs for this. Nothing is filled in before it is used.
pub(crate) struct Checkpoints {
    partitions: BTreeMap<PartitionId, OfPartition>,
}

#[derive(Default)]
struct OfPartition {
    values: OnceLock<Result<Values, String>>,
    resumption: OnceLock<Resumption>,
    /// The slots whose values have had their one warning.
    unsaved: Mutex<HashSet<SignalId>>,
    /// Whether the last part could not be saved, which has been reported.
    is_failing: AtomicBool,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    scheduler: Snapshot,
    /// Parents first.
    reactors: Vec<ByteBuf>,
    /// For each of [`Values::kept`]. `None` for one that cannot be saved.
    slots: Vec<Option<Packed>>,
}

impl Checkpoints {
    pub(crate) fn new(plan: &Plan, federate: FederateId) -> Self {
        let ids = plan.program.partitions_of(federate);
        Self { partitions: ids.map(|id| (id, OfPartition::default())).collect() }
    }

    /// `None` unless the run goes on from a checkpoint. All have the same times.
    pub(crate) fn resumption(&self) -> Option<&Resumption> {
        self.partitions.values().find_map(|it| it.resumption.get())
    }
}

fn own(partition: &Partition) -> &'static OfPartition {
    &partition.federate.checkpoints.partitions[&partition.id]
}

fn values(partition: &Partition) -> Result<&'static Values, String> {
    let values =
        own(partition).values.get_or_init(|| Values::new(partition.federate, partition.id));
    values.as_ref().map_err(String::clone)
}

/// Call it on the driver's thread, between tags, with the scheduler unlocked. So too the next two.
pub(crate) fn save(partition: &Partition) -> Result<Vec<u8>, String> {
    let federate = partition.federate;
    if let Some(obstacle) = &federate.plan.program.federates[federate.id].obstacle_to_saving {
        return Err(obstacle.clone());
    }
    let values = values(partition)?;
    let scheduler = partition.lock().scheduler.save(|source, payload| values.pack(source, payload));
    deferred::run();
    let scheduler = scheduler?;
    let instances = federate.instances().of_partition(partition.id);
    let reactors =
        instances.map(|it| it.save_state().map(ByteBuf::from)).collect::<Result<_, _>>()?;
    let slots = values.kept.iter().map(|kept| {
        let warn = |cause: String| {
            if kept.is_read_while_absent && own(partition).unsaved.lock().insert(kept.signal) {
                federate.process.warn(format!(
                    "{cause}; it will not keep its last value through a restart or `--resume`"
                ));
            }
        };
        values.save_kept(kept.signal).map_err(warn).ok()
    });
    let bytes = codec::encode(&Saved { scheduler, reactors, slots: slots.collect() });
    deferred::run();
    match bytes.len() {
        // It may have to cross a link, with a little around it.
        size if size > MAX_PAYLOAD - 1024 => {
            Err(format!("its state takes {size} bytes, and the limit is 1 GiB"))
        }
        _ if federate.has_failed() => Err("its federate has failed".into()),
        _ => Ok(bytes),
    }
}

/// Takes what [`save`] gave, in this build or in one that differs only in its code.
pub(crate) fn restore(partition: &Partition, bytes: &[u8]) -> Result<(), String> {
    let restore = || {
        let Saved { scheduler, reactors, slots } =
            codec::decode(bytes).map_err(|it| it.to_string())?;
        let values = values(partition)?;
        let instances = Vec::from_iter(partition.federate.instances().of_partition(partition.id));
        if (reactors.len(), slots.len()) != (instances.len(), values.kept.len()) {
            return Err("it is of another program".into());
        }
        let unpack = |source, bytes: Vec<u8>| values.unpack(source, &bytes);
        partition.lock().scheduler.restore(scheduler, unpack).map_err(|Fault(cause)| cause)?;
        for (kept, packed) in values.kept.iter().zip(slots) {
            packed.map_or(Ok(()), |packed| values.restore_kept(kept.signal, packed))?;
        }
        deferred::run();
        instances.iter().zip(reactors).try_for_each(|(it, state)| it.restore_state(&state))
    };
    let outcome = restore();
    // Their threads sleep for as long as they know of no expiry.
    partition.wake_watchdogs();
    deferred::run();
    outcome.map_err(|cause: String| format!("cannot restore the saved state: {cause}"))
}

/// Saves the partition's part of the checkpoint before `tag`, and tells the coordinator how that went.
pub(crate) fn take_part(partition: &Partition, tag: Tag) {
    let (process, part) = (partition.federate.process, save(partition));
    let is_saved = part.is_ok();
    let was_failing = own(partition).is_failing.swap(!is_saved, Relaxed);
    match (part, &partition.federation) {
        (Ok(part), Some(federation)) => federation.send_part(tag, part),
        (Ok(part), None) => process.router.add_part(partition.id.index(), tag, part),
        (Err(_), _) if was_failing || partition.federate.has_failed() => {}
        (Err(cause), _) => {
            let name = &process.plan.program.partitions[partition.id].name;
            process.report(format!(
                "`{name}` cannot save its part of the checkpoint before {tag}: {cause}"
            ));
        }
    }
    partition.change(|scheduler| scheduler.note_saved(is_saved));
}

/// Takes the bytes of the partition's [`Resumption`], before the run starts.
pub(crate) fn adopt(partition: &Partition, bytes: &[u8]) -> Result<(), String> {
    let resumption = Resumption::from_bytes(bytes)?;
    own(partition)
        .resumption
        .set(resumption)
        .map_err(|_| "it was given two parts to resume from".into())
}

/// With `--resume`, what the partition is to [`restore`], unless it starts afresh.
pub(crate) fn resumed_part(partition: &Partition) -> Option<&'static [u8]> {
    own(partition).resumption.get()?.part.as_ref().map(|part| part.as_slice())
}
