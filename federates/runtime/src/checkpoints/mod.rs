//! Saves and restores a partition's state.

use lfc_protocol::Tag;

use crate::partition::Partition;

pub(crate) fn save(_: &Partition) -> Result<Vec<u8>, String> {
    Err("it cannot save yet".into())
}

pub(crate) fn restore(_: &Partition, _: &[u8]) -> Result<(), String> {
    Err("it cannot restore yet".into())
}

pub(crate) fn take_part(partition: &Partition, _: Tag) {
    partition.lock().scheduler.note_saved(false);
}

pub(crate) fn resumed_part(_: &Partition) -> Option<&[u8]> {
    None
}

pub(crate) fn adopt(_: &Partition, _: &[u8]) -> Result<(), String> {
    Ok(())
}
