use super::*;

/// One chunk for each list of events, all at the tag of that time.
fn life(bytes: &mut Vec<u8>, mut writer: PartWriter, chunks: &[(i64, &[Event])]) {
    for &(time, events) in chunks {
        for event in events.iter().cloned() {
            writer.add(&Entry { tag: Tag::at(time), subject: 0, event });
        }
        writer.cut(|chunk| bytes.extend(chunk));
    }
}

fn start(parts: &[&str], afresh: &[&str]) -> Vec<u8> {
    let [parts, afresh] = [parts, afresh].map(|it| it.iter().map(|&name| name.into()).collect());
    Manifest { parts, afresh, needs: vec!["lives".into()], ..manifest(1) }.to_chunk()
}

#[test]
fn a_recovery_replaces_what_came_after_its_snapshot() {
    let mut bytes = start(&["a"], &[]);
    let ran: &[_] = &[Event::Ran];
    life(&mut bytes, PartWriter::new(0), &[(1, ran), (2, ran), (3, ran), (4, ran)]);
    bytes.truncate(bytes.len() - 1);
    life(&mut bytes, PartWriter::from_chunk(0, 1), &[(2, ran)]);
    life(&mut bytes, PartWriter::from_chunk(0, 1), &[(2, ran), (3, &[Event::Ran, Event::End])]);
    let recording = Recording::new(bytes).unwrap();
    let times: Vec<_> = recording.entries(0).map(|entry| entry.tag.time).collect();
    assert_eq!((times, recording.shortfall()), (vec![1, 2, 3, 3], None));
}

#[test]
fn fresh_lives_become_parts_in_the_order_of_their_tags() {
    let mut bytes = start(&["a", "never"], &["a", "never"]);
    let joined = |time| Event::Joined(Tag::at(time));
    life(&mut bytes, PartWriter::new(0), &[(1, &[Event::Ran]), (2, &[Event::Ran])]);
    life(&mut bytes, PartWriter::new(0), &[(9, &[joined(9), Event::End])]);
    life(&mut bytes, PartWriter::new(0), &[(0, &[Event::Initializer(5)])]);
    life(&mut bytes, PartWriter::new(0), &[(4, &[joined(4)]), (5, &[Event::Ran])]);
    let first = Recording::new(bytes).unwrap();
    for recording in [&first, &Recording::new(sealed(&first)).unwrap()] {
        assert_eq!(recording.manifest.parts, ["a", "never", "a#2", "a#3"]);
        let spans =
            recording.parts.iter().map(|it| [it.joined, it.reached].map(|it| Some(it?.time)));
        let expected = [[None, Some(2)], [None, None], [Some(4), Some(5)], [Some(9), Some(9)]];
        assert_eq!((spans.collect::<Vec<_>>(), recording.shortfall()), (expected.into(), None));
        assert!(compare([recording, &first]).is_complete);
    }
}
