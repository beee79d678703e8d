use std::fs;

use lfc_program::Encoding;

use super::*;
use crate::recording::{Entry, Event, Value};

fn input(time: i64, bytes: &[u8]) -> Record<'_> {
    let event = Event::Input { late: None, value: Value::Bytes(Encoding::Portable, bytes) };
    Record::Entry(Entry { tag: Tag::at(time), subject: 1, event })
}

fn begun(folder: &Path) -> Journal {
    let mut journal = Journal::open(folder).unwrap();
    journal.begin(7, vec![11]).unwrap();
    journal
}

fn size_on_disk(folder: &Path) -> u64 {
    fs::read_dir(folder).unwrap().map(|it| it.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn the_next_life_finds_all_that_was_added_and_adds_to_it() {
    let (folder, large) = (tempfile::tempdir().unwrap(), vec![5; 300_000]);
    let mut journal = begun(folder.path());
    assert!(!journal.was_there() && journal.horizon::<u64>().unwrap().is_none());
    journal.add(&input(1, &large)).unwrap();
    (0..3_u64).for_each(|horizon| journal.set_horizon(&horizon).unwrap());
    std::mem::forget(journal);

    let mut journal = Journal::open(folder.path()).unwrap();
    assert_eq!((journal.was_there(), journal.run()), (true, Some(7)));
    assert_eq!(journal.horizon::<u64>().unwrap(), Some(2));
    journal.add(&input(2, b"b")).unwrap();
    let past = journal.recover(Tag::FOREVER).unwrap();
    assert_eq!((past.early_readings(), past.snapshot()), (vec![11], None));
    assert_eq!(past.records().collect::<Vec<_>>(), [input(1, &large), input(2, b"b")]);
}

#[test]
fn snapshots_keep_the_disk_flat() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = begun(folder.path());
    let snapshot = |time| Snapshot { tag: Tag::at(time), chunks: 3, state: b"state" };
    let sizes = (0..20).map(|time| {
        journal.cut(snapshot(time)).unwrap();
        (0..100).for_each(|_| journal.add(&input(time, &[0; 1000])).unwrap());
        size_on_disk(folder.path())
    });
    let sizes: Vec<_> = sizes.collect();
    assert_eq!(sizes[1], sizes[19]);
    let past = journal.recover(Tag::FOREVER).unwrap();
    assert_eq!((past.early_readings(), past.snapshot()), (vec![11], Some(snapshot(19))));
    assert_eq!(past.records().count(), 100);
}

#[test]
fn damage_and_gaps_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = begun(folder.path());
    journal.cut(Snapshot { tag: Tag::START, chunks: 0, state: &[9; 100] }).unwrap();
    let path = folder.path().join(LOGS[1]);
    let file = fs::File::options().write(true).open(path).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, &[8], 60).unwrap();
    assert_eq!(journal.recover(Tag::FOREVER).err().unwrap().to_string(), "it is damaged");

    let mut journal = begun(folder.path());
    assert!(journal.write(|_| Err(io::ErrorKind::StorageFull.into())).is_err());
    assert!(journal.add(&input(1, b"a")).is_ok());
    assert!(journal.recover(Tag::FOREVER).err().unwrap().to_string().contains("it has a gap"));
}

#[test]
fn a_crash_repeats_only_inside_the_users_code_and_at_one_tag() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = begun(folder.path());
    let mut die = |tag, is_inside: bool, has_crashed| {
        journal.enter_code(tag);
        if !is_inside {
            journal.leave_code();
        }
        journal = Journal::open(folder.path()).unwrap();
        journal.repeated_crash(has_crashed)
    };
    let tag = Tag::START.next();
    assert_eq!(die(Tag::START, true, true), None);
    assert_eq!(die(tag, true, true), None);
    assert_eq!(die(tag, false, true), None);
    assert_eq!(die(tag, true, false), None);
    assert_eq!(die(tag, true, true), Some(tag));
}

#[test]
fn what_is_beyond_the_horizon_is_dropped_and_a_horizon_may_be_large() {
    let folder = tempfile::tempdir().unwrap();
    let mut journal = begun(folder.path());
    [1, 5].into_iter().for_each(|time| journal.add(&input(time, b"a")).unwrap());
    drop(journal.recover(Tag::at(2)).unwrap());
    journal.add(&input(3, b"b")).unwrap();
    let past = journal.recover(Tag::FOREVER).unwrap();
    assert_eq!(past.records().collect::<Vec<_>>(), [input(1, b"a"), input(3, b"b")]);
    for size in [1, 10_000, 2, 50_000, 3] {
        journal.set_horizon(&vec![size; size]).unwrap();
        assert_eq!(journal.horizon().unwrap(), Some(vec![size; size]));
    }
}
