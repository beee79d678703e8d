//! `--record-last`, against a second file that gets the same chunks and is never trimmed.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use super::*;
use crate::SharedFile;
use crate::recording::trimming::look;

const SPAN: i64 = 20;
/// What the parts do when they die: nothing, recover, or start afresh.
const EXACT: u32 = 1;
const FRESH: u32 = 2;

fn trimmed_manifest(compression: Compression) -> Manifest {
    let mut needs = vec!["lives".into(), "last".into()];
    needs.extend((compression == Compression::Lz4).then(|| "lz4".into()));
    Manifest { last: Some(SPAN), needs, afresh: vec![format!("p{FRESH}")], ..manifest(1) }
}

/// In memory, since each replacement waits for the disk.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

fn join(path: &Path, manifest: &Manifest) -> SharedFile {
    let mut file = SharedFile::open(path, FORMAT).unwrap();
    file.expect_replacements();
    file.begin(&manifest.to_chunk()).unwrap();
    file
}

/// Some come again and again, so that only an old part of the file has their bytes.
fn frame(part: u32, time: i64) -> Vec<u8> {
    let mut bytes = vec![0; 700];
    Rng::with_seed(if time % 7 == 0 { 0 } else { time as u64 + 1000 * u64::from(part) })
        .fill(&mut bytes[..100]);
    bytes
}

/// A process that runs one part, and sends a value at each tag.
struct Process {
    part: u32,
    files: Vec<(SharedFile, LargeWriter)>,
    compression: Compression,
    writer: PartWriter,
    time: i64,
    /// The number of the next large value.
    number: u64,
}

impl Process {
    fn start(paths: &[PathBuf], manifest: &Manifest, part: u32, life: u64) -> Self {
        let compression = manifest.compression();
        let files = paths.iter().map(|path| (join(path, manifest), LargeWriter::new(compression)));
        let (files, writer) = (files.collect(), PartWriter::new(part));
        Self { part, files, compression, writer, time: 0, number: life << 32 }
    }

    fn add(&mut self, event: Event) {
        self.writer.add(&Entry { tag: Tag::at(self.time), subject: 0, event });
    }

    fn cut(&mut self) {
        let append = |chunk: &[u8]| self.files.iter().for_each(|it| it.0.append(chunk).unwrap());
        self.writer.cut_with(self.compression, append);
    }

    /// The value may reach the file before the chunk that precedes its entry's, or after that.
    fn step(&mut self, rng: &mut Rng) {
        let (frame, number, order) = (frame(self.part, self.time), self.number, rng.u8(..4));
        let store = |this: &Self| {
            for (file, large) in &this.files {
                large.store(file, &[(this.part, number)], &[&frame], true).unwrap();
            }
        };
        if order < 3 {
            store(self);
        }
        if order == 0 {
            self.cut();
        }
        let size = frame.len() as u64;
        self.add(Event::Output(Value::Pending { encoding: Encoding::Native, size, number }));
        if order >= 2 {
            self.cut();
        }
        if order == 3 {
            store(self);
        }
        (self.time, self.number) = (self.time + 1, number + 1);
    }

    fn end(&mut self) {
        self.add(Event::End);
        self.cut();
    }
}

fn read(path: &Path) -> Recording {
    ports::read_both_ways(fs::read(path).unwrap()).unwrap()
}

/// The times at which a part has sent, if each has its value.
fn times_in(recording: &Recording, part: usize) -> Vec<i64> {
    let time = |entry: Entry| {
        let bytes = recording.load(entry.event.value()?).expect("the value is there").1;
        assert!(bytes == frame(part.min(FRESH as usize) as u32, entry.tag.time));
        Some(entry.tag.time)
    };
    recording.entries(part).filter_map(time).collect()
}

#[test]
fn a_trimmed_file_stays_small_and_seals_as_one_that_never_was() {
    const END: i64 = 12 * SPAN;
    for seed in 0..8 {
        let (mut rng, folder, has_deaths) = (Rng::with_seed(seed), folder(), seed >= 2);
        let manifest = trimmed_manifest([Compression::None, Compression::Lz4][seed as usize % 2]);
        let paths = ["trimmed", "whole"].map(|name| folder.path().join(name));
        let start = |part, life| Process::start(&paths, &manifest, part, life);
        let mut processes = [0, EXACT, FRESH].map(|part| start(part, 0));
        let (mut duties, mut snapshot, mut largest) = ([None, None, None], (0, 0), 0);
        for life in 1.. {
            let running = (0..PARTS).filter(|&at| processes[at].time < END);
            let Some(at) = rng.choice(running.collect::<Vec<_>>()) else { break };
            let process = &mut processes[at];
            process.step(&mut rng);
            look(&mut duties[at], &process.files[0].0, &manifest, &AtomicBool::new(false)).unwrap();
            largest = largest.max(paths[0].metadata().unwrap().len());
            if process.part == EXACT && rng.u8(..30) == 0 {
                process.cut();
                snapshot = (process.writer.position().0, process.time);
            }
            if has_deaths && process.part != 0 && rng.u8(..40) == 0 {
                process.add(Event::Ran);
                let half = process.writer.cut(|it| it[..rng.usize(..it.len())].to_vec()).unwrap();
                process.files.iter().for_each(|it| it.0.append(&half).unwrap());
                let time = process.time;
                (*process, duties[at]) = (start(process.part, life), None);
                if process.part == EXACT {
                    process.writer = PartWriter::from_chunk(EXACT, snapshot.0);
                    process.time = snapshot.1;
                } else {
                    process.add(Event::Joined(Tag::at(time + 1)));
                    process.time = time + 1;
                }
            }
            if life % 50 == 0 {
                // As after a SIGKILL of all.
                let times = times_in(&read(&paths[0]), 0);
                let last = *times.last().unwrap();
                assert_eq!(times, Vec::from_iter((last - SPAN).max(0)..=last), "seed {seed}");
            }
        }
        processes.iter_mut().for_each(Process::end);
        let [trimmed, whole] = paths.each_ref().map(|path| read(path));
        // What a recovery repeats stays until the run has gone a span further.
        let bound = match has_deaths {
            true => paths[1].metadata().unwrap().len(),
            false => PARTS as u64 * (2 * SPAN as u64 + 8) * 900,
        };
        assert!(largest < bound, "seed {seed}: {largest}");
        assert_eq!(trimmed.shortfall(), None, "seed {seed}");
        assert_eq!(times_in(&trimmed, EXACT as usize), Vec::from_iter(END - SPAN..END));
        let bytes = sealed(&trimmed);
        assert!(bytes == sealed(&whole), "seed {seed}");
        let again = ports::read_both_ways(bytes.clone()).unwrap();
        assert!(again.shortfall().is_none() && sealed(&again) == bytes, "seed {seed}");
        assert!(again.obstacle_to_replay().unwrap().contains("its start is gone"));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}

#[test]
fn nothing_is_lost_of_what_is_appended_while_the_file_is_replaced() {
    const REPLACEMENTS: u64 = 40;
    let (folder, manifest) = (folder(), trimmed_manifest(Compression::None));
    let paths = [folder.path().join("a")];
    let file = join(&paths[0], &manifest);
    let has_enough = || file.current().number >= REPLACEMENTS;
    std::thread::scope(|scope| {
        let writers = [0, 1, 2].map(|part| {
            let (mut process, path) = (Process::start(&paths, &manifest, part, 0), &paths[0]);
            scope.spawn(move || {
                let mut rng = Rng::with_seed(part.into());
                while !has_enough() {
                    (0..SPAN).for_each(|_| process.step(&mut rng));
                    process.cut();
                    let (times, last) = (times_in(&read(path), part as usize), process.time - 1);
                    assert_eq!(times, Vec::from_iter((last - SPAN).max(0)..=last));
                }
            })
        });
        let mut duty = None;
        while !writers.iter().all(|writer| writer.is_finished()) {
            look(&mut duty, &file, &manifest, &AtomicBool::new(false)).unwrap();
            std::thread::yield_now();
        }
    });
}

#[test]
fn a_file_that_is_moved_away_stays_and_one_that_takes_its_place_is_not_overwritten() {
    let (folder, manifest) = (folder(), trimmed_manifest(Compression::None));
    let [path, moved] = ["a", "moved"].map(|name| folder.path().join(name));
    let mut process = Process::start(std::slice::from_ref(&path), &manifest, 0, 0);
    let (mut duty, mut rng) = (None, Rng::with_seed(0));
    let mut run_for = |spans| {
        (0..spans * SPAN).try_for_each(|_| {
            process.step(&mut rng);
            look(&mut duty, &process.files[0].0, &manifest, &AtomicBool::new(false))
        })
    };
    run_for(1).unwrap();
    fs::rename(&path, &moved).unwrap();
    run_for(5).unwrap();
    let [moved, current] = [&moved, &path].map(|it| times_in(&read(it), 0));
    assert!(moved.last() < Some(&(3 * SPAN)) && current.last() > Some(&(5 * SPAN)));

    fs::remove_file(&path).unwrap();
    fs::write(&path, "notes").unwrap();
    assert_eq!(run_for(3).unwrap_err().to_string(), "another file has taken its place");
    assert_eq!(fs::read(&path).unwrap(), b"notes");
}

#[test]
fn chunk_numbers_may_wrap_around_but_a_missing_one_is_still_damage() {
    let file = |part, first, missing: Option<i64>| {
        let mut bytes = trimmed_manifest(Compression::None).to_chunk();
        let mut writer = PartWriter::from_chunk(part, first);
        writer.add_trimmed(Tag::at(1), None);
        for time in 1..7 {
            writer.cut(|chunk| bytes.extend(if missing == Some(time) { &[] } else { chunk }));
            let event = if time < 6 { Event::Ran } else { Event::End };
            writer.add(&Entry { tag: Tag::at(time), subject: 0, event });
        }
        writer.cut(|chunk| bytes.extend(chunk));
        Recording::new(bytes).unwrap().parts[part as usize].is_complete
    };
    for part in 0..PARTS as u32 {
        assert!(file(part, u32::MAX - 2, None) && !file(part, u32::MAX - 2, Some(5)));
        assert!(file(part, 9, None) && !file(part, 9, Some(1)) && !file(part, 9, Some(2)));
    }
}
