//! Large values, as several processes store them in one file.

use std::fs;
use std::io::Write;

use super::*;
use crate::SharedFile;
use crate::recording::large::{Record, write_pieces};

/// Enough for a few pieces.
const SIZE: usize = 300_000;

/// One host's file, for one process.
fn join(folder: &tempfile::TempDir) -> SharedFile {
    let file = SharedFile::open(&folder.path().join("a"), FORMAT).unwrap();
    file.begin(&manifest(1).to_chunk()).unwrap();
    file
}

fn contents(folder: &tempfile::TempDir) -> Vec<u8> {
    fs::read(folder.path().join("a")).unwrap()
}

fn frame(number: u64) -> Vec<u8> {
    let mut bytes = vec![0; SIZE];
    Rng::with_seed(number).fill(&mut bytes);
    bytes
}

/// Part 0 sends these frames, and the others receive them.
fn entries(part: u32, frames: u64) -> Vec<u8> {
    let mut writer = PartWriter::new(part);
    for number in 0..frames {
        let value = Value::Pending { encoding: Encoding::Native, size: SIZE as u64, number };
        let event =
            if part == 0 { Event::Output(value) } else { Event::Input { late: None, value } };
        writer.add(&Entry { tag: Tag::at(number as i64), subject: 0, event });
    }
    writer.add(&Entry { tag: Tag::at(frames as i64), subject: 0, event: Event::End });
    writer.cut(<[u8]>::to_vec).unwrap()
}

/// Each divides the frames into parts in its own way.
fn take_part(file: &SharedFile, part: u32, frames: u64) {
    let (writer, mut rng) = (LargeWriter::default(), Rng::with_seed(part.into()));
    for number in 0..frames {
        let frame = frame(number);
        let (head, tail) = frame.split_at(rng.usize(..SIZE));
        writer.store(file, &[(part, number)], &[head, tail], true).unwrap();
    }
    file.append(&entries(part, frames)).unwrap();
}

fn loaded(recording: &Recording, part: usize) -> Vec<Vec<u8>> {
    let values = recording.entries(part).filter_map(|entry| entry.event.value());
    values.filter_map(|value| Some(recording.load(value)?.1)).collect()
}

#[test]
fn processes_that_race_store_a_value_once_and_hosts_share_it_once_sealed() {
    const FRAMES: u64 = 6;
    let hosts = [(); 3].map(|()| tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for part in 0..PARTS as u32 {
            let file = join(&hosts[0]);
            scope.spawn(move || take_part(&file, part, FRAMES));
        }
    });
    (0..PARTS as u32)
        .for_each(|part| take_part(&join(&hosts[1 + part as usize % 2]), part, FRAMES));
    let [together, apart] = [contents(&hosts[0]), [&hosts[1], &hosts[2]].map(contents).concat()];
    let copies = |bytes: &[u8]| bytes.len() / SIZE;
    // A writer that the system holds up for long is taken for dead, so one copy more is allowed.
    assert!(copies(&together) <= FRAMES as usize + 1, "{}", copies(&together));
    assert_eq!(copies(&apart), 2 * FRAMES as usize);

    let [together, apart] = [together, apart].map(|it| sealed(&Recording::new(it).unwrap()));
    assert!(together == apart && copies(&apart) == FRAMES as usize);
    let recording = Recording::new(apart).unwrap();
    assert_eq!(recording.shortfall(), None);
    assert!(
        (0..PARTS).all(|part| loaded(&recording, part) == Vec::from_iter((0..FRAMES).map(frame)))
    );
}

#[test]
fn a_receiver_stores_what_its_sender_was_killed_in_writing() {
    let (folder, first) = (tempfile::tempdir().unwrap(), frame(0));
    let (sender, hash) = (join(&folder), xxhash_rust::xxh3::xxh3_128(&first));
    sender.append(&entries(0, 2)).unwrap();
    let offer = Record::Hashed { hash, values: vec![(0, 0)], is_kept: true };
    sender.append(&offer.to_chunk()).unwrap();
    let mut pieces = vec![];
    write_pieces(hash, [&first[..]], Compression::None, |chunk| pieces.write_all(chunk)).unwrap();
    sender.append(&pieces[..SIZE / 2]).unwrap();
    take_part(&join(&folder), 1, 2);

    let recording = ports::read_both_ways(contents(&folder)).unwrap();
    assert!(loaded(&recording, 0) == [frame(0)] && loaded(&recording, 1) == [frame(0), frame(1)]);
    assert!(!recording.parts[0].is_complete && recording.parts[1].is_complete);
    let comparison = compare([&recording, &Recording::new(sealed(&recording)).unwrap()]);
    let lost = Doubt::Lost { subject: "`o` -> `s0`".into() };
    assert_eq!((comparison.difference, comparison.doubts), (None, [lost].into()));
}

#[test]
fn damage_to_a_value_that_is_stored_apart_shows_and_leaves_no_input_without_it() {
    let folder = tempfile::tempdir().unwrap();
    (0..PARTS as u32).for_each(|part| take_part(&join(&folder), part, 2));
    let mut rng = Rng::with_seed(1);
    let small = recording(&random_run(&mut rng), &mut rng);
    for whole in [Recording::new(contents(&folder)).unwrap(), small].map(|it| sealed(&it)) {
        let original = Recording::new(whole.clone()).unwrap();
        for _ in 0..20 {
            let mut bytes = whole.clone();
            bytes[rng.usize(manifest(0).to_chunk().len()..whole.len())] ^= 1;
            let damaged = ports::read_both_ways(bytes).unwrap();
            assert!(damaged.shortfall().is_some());
            assert_eq!(compare([&damaged, &original]).difference, None);
            for entry in (0..PARTS).flat_map(|part| damaged.entries(part)) {
                if let Event::Input { value, .. } = entry.event {
                    assert!(matches!(value, Value::Bytes(..)) || damaged.load(value).is_some());
                }
            }
        }
    }
}
