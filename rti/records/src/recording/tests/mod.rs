mod compressing;
mod lives;
mod ports;
mod storing;
mod trimming;
mod typed;

use std::sync::Arc;

use fastrand::Rng;
use lfc_program::{Encoding, Enum, Field, Number, Portable, Signature, Struct, Tensor};
use lfc_protocol::Tag;

use crate::recording::matching::Matching;
use crate::recording::seal::write_sealed;
use crate::recording::*;

const PARTS: usize = 3;
const SUBJECTS: u32 = 4;
const PAYLOADS: [&[u8]; 4] = [b"", b"a", chunk::MARK, &[7; 300]];

type Run = [Vec<Entry<'static>>; PARTS];

fn manifest(run: i64) -> Manifest {
    let subject =
        |at| Subject { name: format!("s{at}"), origin: Some("o".into()), ..Subject::default() };
    Manifest {
        run,
        start: 5,
        has_inner_events: true,
        parts: (0..PARTS).map(|at| format!("p{at}")).collect(),
        subjects: (0..SUBJECTS).map(subject).collect(),
        ..Manifest::default()
    }
}

fn random_run(rng: &mut Rng) -> Run {
    std::array::from_fn(|_| {
        let mut entries = vec![];
        for tag in (0..20).map(Tag::at) {
            entries.push(Entry { tag, subject: 0, event: Event::Reached });
            for subject in 0..SUBJECTS {
                let value = Value::Bytes(Encoding::Native, rng.choice(PAYLOADS).unwrap());
                let events = [Event::Output(value), Event::Input { late: None, value }];
                entries.extend(events.get(rng.usize(..4)).map(|it| Entry {
                    tag,
                    subject,
                    event: it.clone(),
                }));
            }
        }
        entries.push(Entry { tag: Tag::at(19), subject: 0, event: Event::End });
        entries
    })
}

/// As processes write it: each cuts its chunks at random, and they take turns at random.
fn file(run: &Run, rng: &mut Rng) -> Vec<u8> {
    let mut bytes = manifest(rng.i64(..)).to_chunk();
    let mut parts: Vec<_> =
        (0..).map(PartWriter::new).zip(run.iter().map(|it| it.iter())).collect();
    while !parts.is_empty() {
        let at = rng.usize(..parts.len());
        let (writer, entries) = &mut parts[at];
        entries.take(rng.usize(1..9)).for_each(|entry| writer.add(entry));
        if writer.cut(|chunk| bytes.extend(chunk)).is_none() {
            drop(parts.swap_remove(at));
        }
    }
    bytes
}

fn recording(run: &Run, rng: &mut Rng) -> Recording {
    Recording::new(file(run, rng)).unwrap()
}

fn sealed(recording: &Recording) -> Vec<u8> {
    let mut bytes = vec![];
    write_sealed(recording, &mut bytes).unwrap();
    bytes
}

#[test]
fn sealing_leaves_nothing_of_the_order_of_writing() {
    for mut rng in (0..100).map(Rng::with_seed) {
        let mut run = random_run(&mut rng);
        let first = recording(&run, &mut rng);
        assert!((0..PARTS).all(|part| first.entries(part).eq(run[part].clone())));
        for part in &mut run {
            let last = part.len() - 1;
            part[..last].chunk_by_mut(|a, b| a.tag == b.tag).for_each(|it| rng.shuffle(it));
        }
        let bytes = sealed(&recording(&run, &mut rng));
        assert!(bytes == sealed(&first));
        let again = Recording::new(bytes.clone()).unwrap();
        assert!(again.shortfall().is_none() && sealed(&again) == bytes);
        assert_eq!(compare([&again, &first]), compare([&first, &first]));
        assert_eq!(bytes.windows(300).filter(|it| *it == PAYLOADS[3]).count(), 1);
    }
}

#[test]
fn damage_always_shows_and_leaves_a_true_prefix() {
    for mut rng in (0..1000).map(Rng::with_seed) {
        let run = random_run(&mut rng);
        let mut bytes = file(&run, &mut rng);
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << rng.u8(..8),
            _ => drop(bytes.drain(at..bytes.len().min(at + rng.usize(1..99)))),
        }
        let Ok(damaged) = Recording::new(bytes) else {
            assert!(at < manifest(i64::MIN).to_chunk().len());
            continue;
        };
        assert!(damaged.shortfall().is_some());
        assert_eq!(Recording::new(sealed(&damaged)).unwrap().shortfall(), damaged.shortfall());
        assert!((0..PARTS).all(|it| run[it].starts_with(&damaged.entries(it).collect::<Vec<_>>())));
        let comparison = compare([&damaged, &recording(&run, &mut rng)]);
        assert_eq!((comparison.difference, comparison.is_complete), (None, false));
    }
}

#[test]
fn the_earliest_of_two_changes_is_found() {
    for mut rng in (0..300).map(Rng::with_seed) {
        let run = random_run(&mut rng);
        let mut changed = run.clone();
        let places = [0, 1].map(|part| {
            let entries = &mut changed[part];
            let has_value = |&at: &usize| !matches!(entries[at].event, Event::Reached | Event::End);
            let at = rng.choice((0..entries.len()).filter(has_value).collect::<Vec<_>>()).unwrap();
            let place = (entries[at].tag, entries[at].subject);
            match rng.bool() {
                true => entries[at].event = Event::Output(Value::Bytes(Encoding::Native, b"new")),
                false => drop(entries.remove(at)),
            }
            place
        });
        let (tag, subject) = places[0].min(places[1]);
        let [one, other] = [&run, &changed].map(|it| recording(it, &mut rng));
        let difference = compare([&one, &other]).difference.unwrap();
        assert_eq!(difference.tag, tag);
        assert!(difference.subject.contains(&format!("`s{subject}`")), "{difference:?}");
    }
}

#[test]
fn what_is_not_one_recording_of_a_known_version_is_refused() {
    let refusal = |bytes: Vec<u8>| ports::read_both_ways(bytes).err().unwrap();
    assert_eq!(refusal(vec![]), "it is empty");
    assert_eq!(refusal(b"target C".into()), "it is not a recording");
    assert!(
        refusal([1, 2].map(|run| manifest(run).to_chunk()).concat()).contains("more than one run")
    );
    let mut later = manifest(1).to_chunk();
    later[chunk::MARK.len()] = 3;
    assert!(refusal(later).contains("format version 3"));
}

#[test]
fn a_manifest_keeps_any_type_skips_new_fields_and_names_what_it_needs() {
    fn random_type(rng: &mut Rng, depth: u32) -> Portable {
        let inner = |rng: &mut Rng| random_type(rng, depth + 1);
        match rng.u32(depth.min(4)..10) {
            0 => Portable::List(Box::new(inner(rng))),
            1 => Portable::Array(Box::new(inner(rng)), rng.u32(..)),
            2 => {
                let fields = (0..rng.u8(..4)).map(|at| Field::new(format!("f{at}"), inner(rng)));
                Portable::Struct(Arc::new(Struct {
                    ros: None,
                    name: "S".into(),
                    fields: fields.collect(),
                }))
            }
            3 => Portable::Optional(Box::new(inner(rng))),
            4 => Portable::Number(rng.choice(Number::ALL).unwrap()),
            5 => {
                let variants = (0..rng.u8(1..4)).map(|at| format!("V{at}")).collect();
                Portable::Enum(Arc::new(Enum { name: "E".into(), variants }))
            }
            6 => Portable::Tensor(Tensor {
                item: rng.choice(Number::ALL).unwrap(),
                dimensions: (0..rng.u8(1..9)).map(|_| rng.bool().then(|| rng.u32(..))).collect(),
            }),
            other => [Portable::Bool, Portable::Time, Portable::String][other as usize - 7].clone(),
        }
    }
    let mut typed = manifest(1);
    for mut rng in (0..200).map(Rng::with_seed) {
        typed.subjects[0].ty = Some(random_type(&mut rng, 0));
        assert_eq!(Recording::new(typed.to_chunk()).unwrap().manifest, typed);
    }
    let with = |field: &str| {
        let json = serde_json::to_string(&typed).unwrap().replacen('{', &format!("{{{field},"), 1);
        Manifest::from_json(json.as_bytes())
    };
    assert_eq!(with(r#""later": [{}]"#), Ok(typed.clone()));
    assert!(with(r#""needs": ["later"]"#).unwrap_err().contains("`later`, which needs a later"));
}

#[test]
fn a_digest_stands_for_its_value_and_what_was_not_stored_is_in_doubt() {
    let compared = |values: [Value<'static>; 2]| {
        let [one, other] = values.map(|value| {
            let run: Run = std::array::from_fn(|_| {
                let events = [Event::Set(Value::None), Event::Set(value), Event::End];
                events.map(|event| Entry { tag: Tag::START, subject: 0, event }).into()
            });
            recording(&run, &mut Rng::with_seed(0))
        });
        let comparison = compare([&one, &other]);
        (comparison.difference.is_some(), comparison.doubts.len())
    };
    let [sevens, eights] = [&[7; 300], &[8; 300]].map(|it| Value::Bytes(Encoding::Native, it));
    assert!(matches!(sevens.abridged(), Value::Digest { size: 300, .. }));
    assert_eq!(compared([sevens, sevens.abridged()]), (false, 0));
    assert_eq!(compared([eights.abridged(), sevens.abridged()]), (true, 0));
    assert_eq!(compared([Value::Unstored, Value::Unstored]), (false, 1));
}

/// Reactions that share two triggers are shuffled. One is edited, and one is added or removed.
#[test]
fn reactions_are_known_again_after_edits() {
    let subjects = |signatures: &[Signature]| -> Vec<_> {
        let subject = |(at, it): (usize, &Signature)| Subject {
            name: format!("a.{}", at + 1),
            signature: Some(it.clone()),
            ..Subject::default()
        };
        signatures.iter().enumerate().map(subject).collect()
    };
    for mut rng in (0..500).map(Rng::with_seed) {
        let signature = |code, trigger: &str| Signature {
            triggers: vec![trigger.into()],
            code,
            ..Signature::default()
        };
        let old: Vec<_> = (0..rng.u64(2..7))
            .map(|code| signature(code, rng.choice(["t", "in"]).unwrap()))
            .collect();
        let mut new: Vec<_> =
            old.iter().cloned().enumerate().map(|(at, it)| (Some(at), it)).collect();
        rng.shuffle(&mut new);
        match rng.u8(..3) {
            0 => new[0].1.code += 100,
            1 => new[0].1.triggers.push("startup".into()),
            _ => {
                new[0].1 = Signature {
                    code: 100,
                    triggers: vec![new[0].1.triggers[0].clone(), "x".into()],
                    ..new[0].1.clone()
                }
            }
        }
        match (rng.bool(), new[1].1.triggers != old[new[0].0.unwrap()].triggers) {
            (true, _) if new[0].1.triggers.len() == 1 => {
                new.insert(rng.usize(..new.len()), (None, signature(200, "shutdown")))
            }
            (_, true) if new[0].1.triggers.len() == 1 => drop(new.remove(1)),
            _ => {}
        }
        let (origins, new): (Vec<_>, Vec<_>) = new.into_iter().unzip();
        let expected: Vec<_> =
            (0..old.len()).map(|at| origins.iter().position(|&it| it == Some(at))).collect();
        assert_eq!(
            Matching::new(&subjects(&old), &subjects(&new)).partners,
            expected,
            "{old:?} {new:?}"
        );
    }
    // Either could be the edited one, so neither is taken for it.
    let [old, one, other] = [1, 2, 3].map(|code| Signature { code, ..Signature::default() });
    assert_eq!(Matching::new(&subjects(&[old]), &subjects(&[one, other])).partners, [None]);
}
