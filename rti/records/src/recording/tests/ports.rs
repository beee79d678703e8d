//! The reader of ports, against the one that maps the file. The other tests give it their files too.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;

use super::*;
use crate::recording::large::write_pieces;

const ALL: RangeInclusive<Tag> = Tag::START..=Tag::FOREVER;

/// `None` stands for a value that is lacking.
type Events = Vec<(Tag, Option<Vec<u8>>)>;

fn open(bytes: &[u8]) -> Result<Arc<PortReader>, String> {
    let (mut file, mut done) = (tempfile::NamedTempFile::new().unwrap(), 0.0);
    file.write_all(bytes).unwrap();
    PortReader::open(file.path(), &mut |share| {
        assert!((std::mem::replace(&mut done, share)..=1.0).contains(&share));
    })
}

/// For each port. All are read at once.
fn read(reader: &Arc<PortReader>, ports: &[usize], tags: RangeInclusive<Tag>) -> Vec<Events> {
    let (mut events, mut found) = (reader.events(ports, tags).unwrap(), vec![vec![]; ports.len()]);
    let mut latest = Tag::START;
    while let Some(PortEvent { port, tag }) = events.next().unwrap() {
        assert!(std::mem::replace(&mut latest, tag) <= tag);
        let value = match events.value().unwrap() {
            PortValue::Present => Some(vec![]),
            PortValue::Portable(bytes) | PortValue::Opaque(_, bytes) => Some(bytes.into()),
            PortValue::Lacking(_) => None,
        };
        found[port].push((tag, value));
    }
    found
}

/// Those of one end of a subject, in each part.
fn expected(recording: &Recording, subject: u32, is_origin: bool) -> Events {
    let mut events = BTreeMap::new();
    for part in 0..recording.parts.len() {
        for entry in recording.entries(part).filter(|entry| entry.subject == subject) {
            let is_wanted = |_: &_| matches!(entry.event, Event::Output(_)) == is_origin;
            let Some(value) = entry.event.value().filter(is_wanted) else { continue };
            let bytes = recording.with_whole(value, |value| match value {
                Value::None => Some(vec![]),
                Value::Bytes(_, bytes) => Some(bytes.into()),
                _ => None,
            });
            events.insert((entry.tag, part), bytes);
        }
    }
    events.into_iter().map(|((tag, _), bytes)| (tag, bytes)).collect()
}

/// In place of [`Recording::new`].
pub(super) fn read_both_ways(bytes: Vec<u8>) -> Result<Recording, String> {
    let (reader, recording) = (open(&bytes), Recording::new(bytes));
    let recording =
        recording.inspect_err(|it| assert!(reader.as_ref().err().unwrap().ends_with(it)))?;
    let (reader, first) = (reader.unwrap(), recording.kept_from().unwrap_or(Tag::START));
    let is_whole = recording.manifest.last.is_none() || recording.manifest.run == 0;
    if is_whole {
        assert_eq!(
            (&reader.manifest, reader.shortfall()),
            (&recording.manifest, recording.shortfall())
        );
    }
    let (ports, mut rng) = (Vec::from_iter(0..reader.ports.len()), Rng::with_seed(reader.size()));
    let last = reader.last_tag().map_or(0, |tag| tag.time).max(first.time);
    let [from, to] = [(); 2].map(|()| Tag::at(rng.i64(first.time..=last)));
    for tags in [first..=Tag::FOREVER, from.min(to)..=from.max(to)] {
        for (port, found) in reader.ports.iter().zip(read(&reader, &ports, tags.clone())) {
            let ends = (0..).zip(&recording.manifest.subjects).filter_map(|(at, subject)| {
                let is_origin = subject.origin.as_ref() == Some(&port.name);
                (is_origin || subject.name == port.name)
                    .then(|| expected(&recording, at, is_origin))
            });
            let within = |all: &Events| all.iter().filter(|it| tags.contains(&it.0)).eq(&found);
            let fits = |all: &Events| !is_whole || all.len() as u64 == port.count;
            let ends: Vec<_> = ends.collect();
            assert!(ends.iter().any(|all| within(all) && fits(all)), "{} in {tags:?}", port.name);
        }
    }
    Ok(recording)
}

fn subject(name: &str, origin: Option<&str>, ty: Option<Portable>) -> Subject {
    Subject { name: name.into(), origin: origin.map(Into::into), ty, ..Subject::default() }
}

fn one_part(manifest: Manifest, entries: &[(i64, u32, Event)]) -> Vec<u8> {
    let mut writer = PartWriter::new(0);
    for (time, subject, event) in entries.iter().cloned().chain([(99, 0, Event::End)]) {
        writer.add(&Entry { tag: Tag::at(time), subject, event });
    }
    [
        Manifest { parts: vec!["main".into()], ..manifest }.to_chunk(),
        writer.cut(<[u8]>::to_vec).unwrap(),
    ]
    .concat()
}

#[test]
fn a_long_run_gives_the_same_events_sealed_or_not_and_when_damaged() {
    for mut rng in (0..12).map(Rng::with_seed) {
        let subjects =
            (0..2).map(|at| subject(&format!("in{at}"), Some(&format!("out{at}")), None));
        let parts = vec!["a".into(), "b".into()];
        let mut bytes = Manifest { subjects: subjects.collect(), parts, ..manifest(1) }.to_chunk();
        let mut writers = [0, 1].map(PartWriter::new);
        // Enough for the index to leave memory, and for values to be shared from old chunks.
        for time in 0..=700 {
            let (part, mut plain) =
                (rng.usize(..2), vec![0; rng.choice([4, 90, 15000, 15000, 17000]).unwrap()]);
            Rng::with_seed(if rng.bool() { rng.u64(..) } else { rng.u64(..9) }).fill(&mut plain);
            let mut value = Value::Bytes(Encoding::Native, &plain);
            if let (Value::Digest { hash, .. }, LEAST_LARGE..) = (value.abridged(), plain.len()) {
                write_pieces(hash, [&plain[..]], Compression::None, |it| bytes.write_all(it))
                    .unwrap();
                value = value.abridged();
            }
            let (tag, subject) = (Tag::at(time / 2), part as u32);
            writers[part].add(&Entry { tag, subject, event: Event::Output(value) });
            writers[1 - part].add(&Entry {
                tag,
                subject,
                event: Event::Input { late: None, value },
            });
            for writer in &mut writers {
                if time == 700 {
                    writer.add(&Entry { tag, subject: 0, event: Event::End });
                }
                if time == 700 || rng.bool() {
                    writer.cut(|chunk| bytes.extend(chunk));
                }
            }
        }
        if rng.bool() {
            bytes = sealed(&Recording::new(bytes).unwrap());
        }
        let at = rng.usize(1000..bytes.len());
        match rng.u8(..3) {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1,
            _ => {}
        }
        read_both_ways(bytes).unwrap();
    }
}

#[test]
fn a_port_has_one_event_at_a_tag_and_is_found_by_any_of_its_names() {
    let [narrow, wide] = [Number::I8, Number::I16].map(|it| Some(Portable::Number(it)));
    let subjects = vec![
        subject("b.in", Some("a.out"), wide),
        subject("c.in", Some("a.out"), narrow.clone()),
        subject("a.twice", None, narrow),
        subject("a.act", None, Some(Portable::bytes())),
        subject("a.text", None, Some(Portable::String)),
        subject("a.1", None, None),
    ];
    let links = [
        "a.x.out -> a.out",
        "a.twice -> a.y.in",
        "a.y.in -> a.y.z.in",
        "a.twice -> a.late after 1 ms",
    ];
    let inner_connections = links.map(String::from).into();
    let long = [&292u64.to_le_bytes()[..], &[7; 292]].concat();
    let value = |bytes| Value::Bytes(Encoding::Portable, bytes);
    let bytes = one_part(
        Manifest { subjects, inner_connections, ..manifest(1) },
        &[
            (1, 0, Event::Output(value(&[5, 0]))),
            (1, 1, Event::Output(value(&[5]))),
            (1, 2, Event::Set(value(&[1]))),
            (1, 2, Event::Set(value(&[2]))),
            (2, 0, Event::Input { late: None, value: value(&[5, 0]) }),
            (2, 3, Event::Input { late: None, value: value(&long) }),
            (2, 3, Event::Set(value(&long).abridged())),
            (3, 3, Event::Set(value(&long).abridged())),
            (3, 4, Event::Set(Value::Bytes(Encoding::Native, b"a\0b\0"))),
        ],
    );
    for bytes in [sealed(&Recording::new(bytes.clone()).unwrap()), bytes] {
        let reader = open(&bytes).unwrap();
        let summary = reader.ports.iter().map(|it| (&*it.name, it.count, it.whole(), it.is_copy));
        let (own, copy) = (false, true);
        let expected = [
            ("a.act", 2, 1, own),
            ("a.out", 1, 1, own),
            ("a.text", 1, 1, own),
            ("a.twice", 1, 1, own),
            ("b.in", 1, 1, copy),
            ("c.in", 0, 0, copy),
        ];
        assert_eq!(summary.collect::<Vec<_>>(), expected);
        let events = |name| read(&reader, &[reader.port(name).unwrap()], ALL).remove(0);
        let one = |time, bytes: &[u8]| vec![(Tag::at(time), Some(bytes.to_vec()))];
        assert_eq!(
            [events("a.out"), events("a.x.out"), events("b.in")],
            [one(1, &[5]), one(1, &[5]), one(2, &[5, 0])]
        );
        assert_eq!([events("a.twice"), events("a.y.z.in")], [one(1, &[2]), one(1, &[2])]);
        assert_eq!(events("a.act"), [one(2, &long).remove(0), (Tag::at(3), None)]);
        assert_eq!(events("a.text"), one(3, b"\x03\0\0\0\0\0\0\0a\0b"));
        assert_eq!(reader.ports[0].lacking(Lack::Digest), 1);
        let refusal = |name| reader.port(name).unwrap_err();
        assert!(refusal("a.late").ends_with("only as what it receives, from `a.twice` after 1 ms"));
        assert!(refusal("a.1").ends_with("has no port `a.1`"));
    }
}

#[test]
fn a_port_has_the_events_of_all_lives_and_none_that_a_recovery_replaced() {
    let (subjects, names) =
        (vec![subject("a.out", None, None), subject("b.out", None, None)], ["a", "b"]);
    let (parts, afresh, needs) =
        (names.map(String::from).into(), vec!["b".into()], vec!["lives".into()]);
    let mut bytes = Manifest { subjects, parts, afresh, needs, ..manifest(1) }.to_chunk();
    for (part, number, time, byte) in [
        (0, 0, 1, 1),
        (0, 1, 2, 0),
        (0, 2, 3, 0),
        (0, 1, 2, 2),
        (1, 0, 1, 1),
        (1, 0, 8, 3),
        (1, 0, 4, 2),
    ] {
        let mut writer = PartWriter::from_chunk(part, number);
        for event in
            [Event::Joined(Tag::at(time)), Event::Set(Value::Bytes(Encoding::Native, &[byte]))]
        {
            writer.add(&Entry { tag: Tag::at(time), subject: part, event });
        }
        writer.cut(|chunk| bytes.extend(chunk));
    }
    let found = read(&open(&bytes).unwrap(), &[0, 1], ALL);
    let found = found
        .iter()
        .map(|it| Vec::from_iter(it.iter().map(|(tag, it)| (tag.time, it.as_ref().unwrap()[0]))));
    assert_eq!(found.collect::<Vec<_>>(), [vec![(1, 1), (2, 2)], vec![(1, 1), (4, 2), (8, 3)]]);
    read_both_ways(bytes).unwrap();
}
