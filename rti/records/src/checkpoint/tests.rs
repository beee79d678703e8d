use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use lfc_program::{
    Federate, FederateId, Options, Parameter, Partition, Plan, Portable, Program, Reactor, Settings,
};
use lfc_protocol::Tag;
use tempfile::TempDir;

use super::format::{Checkpoint, MAGIC};
use super::{Collector, Resumption};

const SECOND: i64 = 1_000_000_000;

/// With two partitions. `FILE` in the line stands for a file in the folder.
fn open(folder: &TempDir, line: &str) -> Result<Collector, String> {
    let partition = |name: &str| Partition {
        name: name.into(),
        federate: FederateId(0),
        workers: None,
        maxwait: None,
    };
    let gain = Parameter::new("gain", Portable::named("i32"));
    let program = Program {
        settings: Settings { checkpoints: true, ..Settings::default() },
        parameters: lfc_program::Parameters::of_main(vec![gain]),
        federates: vec![Federate::default()],
        partitions: vec![partition("a"), partition("b")],
        reactors: vec![Reactor::default()],
        ..Program::default()
    };
    let word =
        |word: &str| if word == "FILE" { folder.path().join("file").into() } else { word.into() };
    let options =
        Options::parse(&program, ["main"].into_iter().chain(line.split(' ')).map(word)).unwrap();
    Collector::open(&Plan::new(program, options).ok().unwrap()).map(Option::unwrap)
}

fn give_parts(collector: &mut Collector, seconds: i64) {
    let tag = Tag::at(seconds * SECOND);
    (0..2).for_each(|member| collector.add_part(member, tag, vec![member as u8, seconds as u8]));
    collector.complete(tag);
}

/// Its file has a checkpoint at 5 s.
fn saved(flags: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut collector = open(&folder, &format!("--checkpoint FILE{flags}")).unwrap();
    collector.start(77);
    give_parts(&mut collector, 3);
    give_parts(&mut collector, 5);
    // As a member does that then learns that this tag is the last.
    collector.add_part(0, Tag::at(5 * SECOND), vec![0, 5]);
    collector.finish().unwrap();
    folder
}

fn resumed(folder: &TempDir, line: &str) -> Resumption {
    Resumption::from_bytes(open(folder, line).unwrap().resumed_part(1).unwrap()).unwrap()
}

fn refusal(folder: &TempDir, line: &str) -> String {
    open(folder, line).err().expect("it is refused")
}

#[test]
fn the_latest_parts_come_back_with_the_first_runs_start() {
    let folder = saved("");
    let expected = Resumption { start: 77, elapsed: 5 * SECOND, part: Some(vec![1, 5].into()) };
    assert_eq!(resumed(&folder, "--resume FILE"), expected);
    assert!(resumed(&folder, "--resume FILE --fast").elapsed < 5 * SECOND);

    let mut second = open(&folder, "--resume FILE --checkpoint FILE").unwrap();
    second.start(99);
    let clock = Resumption::from_bytes(&second.resumed_clock().unwrap()).unwrap();
    assert_eq!(clock, Resumption { part: None, ..expected });
    give_parts(&mut second, 8);
    second.finish().unwrap();
    let expected = Resumption { start: 77, elapsed: 8 * SECOND, part: Some(vec![1, 8].into()) };
    assert_eq!(resumed(&folder, "--resume FILE"), expected);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn every_flipped_bit_and_every_cut_is_found() {
    let bytes = fs::read(saved("").path().join("file")).unwrap();
    Checkpoint::from_bytes(&bytes).unwrap();
    let expected = |at| if at < MAGIC.len() { "not a checkpoint" } else { "damaged or cut short" };
    for at in 0..bytes.len() {
        assert!(Checkpoint::from_bytes(&bytes[..at]).unwrap_err().contains(expected(at)), "{at}");
        for bit in 0..8 {
            let mut damaged = bytes.clone();
            damaged[at] ^= 1 << bit;
            assert!(Checkpoint::from_bytes(&damaged).unwrap_err().contains(expected(at)), "{at}");
        }
    }
}

#[test]
fn a_later_format_or_a_wrong_length_is_named() {
    let bytes = fs::read(saved("").path().join("file")).unwrap();
    for (at, message) in [(0, "version 129, which needs a later"), (11, "it is malformed")] {
        let mut body = bytes[..bytes.len() - 8].to_vec();
        body[MAGIC.len() + at] ^= 0x80;
        body.extend(xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes());
        assert!(Checkpoint::from_bytes(&body).unwrap_err().contains(message));
    }
}

#[test]
fn other_parameters_and_an_earlier_timeout_are_refused() {
    let folder = saved(" --gain 2");
    assert!(refusal(&folder, "--resume FILE").contains("its run had `--gain 2`"));
    assert!(refusal(&folder, "--resume FILE --gain 3").contains("its run had `--gain 2`"));
    assert!(refusal(&folder, "--resume FILE --gain 2 -o 4s").contains("give a later `--timeout`"));
    assert_eq!(resumed(&folder, "--resume FILE --gain 2 -o 5s").elapsed, 5 * SECOND);
    assert!(refusal(&saved(""), "--resume FILE --gain 2").contains("its run had no `--gain`"));
}

#[test]
fn a_checkpoint_that_lacks_a_part_leaves_the_last_good_one() {
    let folder = saved("");
    let mut collector = open(&folder, "--checkpoint FILE").unwrap();
    give_parts(&mut collector, 6);
    collector.add_part(0, Tag::at(7 * SECOND), vec![]);
    collector.complete(Tag::at(7 * SECOND));
    let error = collector.finish().unwrap_err();
    assert!(error.contains("is not saved") && error.contains("before (6 s, 0)"), "{error}");
    assert_eq!(resumed(&folder, "--resume FILE").elapsed, 6 * SECOND);
}

#[test]
fn only_a_checkpoint_is_replaced_and_it_keeps_its_link_and_permissions() {
    let folder = saved("");
    let (file, target) = (folder.path().join("file"), folder.path().join("target"));
    fs::rename(&file, &target).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::write(target.with_extension("partial"), [1; 10_000]).unwrap();
    symlink(&target, &file).unwrap();
    let mut collector = open(&folder, "--checkpoint FILE").unwrap();
    give_parts(&mut collector, 6);
    collector.finish().unwrap();
    assert!(file.is_symlink() && target.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    assert_eq!(resumed(&folder, "--resume FILE").elapsed, 6 * SECOND);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

    fs::write(&target, "a thesis").unwrap();
    assert!(refusal(&folder, "--checkpoint FILE").contains("it is in the way"));
    assert!(refusal(&folder, "--resume FILE").contains("it is not a checkpoint"));
    assert_eq!(fs::read(&target).unwrap(), b"a thesis");
}
