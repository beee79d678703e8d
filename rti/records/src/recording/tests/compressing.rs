use super::*;
use crate::recording::chunk::{Chunk, HEAD};
use crate::recording::large::{Record, write_pieces};

fn manifest_for(compression: Compression) -> Manifest {
    let needs = Vec::from_iter((compression == Compression::Lz4).then(|| "lz4".into()));
    Manifest { needs, ..manifest(1) }
}

/// Part 0 sends the values, and cuts its chunks and divides its large values at random.
fn file_of(values: &[Vec<u8>], compression: Compression, rng: &mut Rng) -> Vec<u8> {
    let (mut bytes, mut writer) = (manifest_for(compression).to_chunk(), PartWriter::new(0));
    for (number, value) in (0..).zip(values) {
        let (encoding, size) = (Encoding::Native, value.len() as u64);
        let mut stored = Value::Bytes(encoding, value);
        if value.len() >= LEAST_LARGE {
            let hash = xxhash_rust::xxh3::xxh3_128(value);
            let offer = Record::Hashed { hash, values: vec![(0, number)], is_kept: true };
            bytes.extend(offer.to_chunk());
            let parts = <[_; 2]>::from(value.split_at(rng.usize(..value.len())));
            write_pieces(hash, parts, compression, |it| std::io::Write::write_all(&mut bytes, it))
                .unwrap();
            stored = Value::Pending { encoding, size, number };
        }
        writer.add(&Entry {
            tag: Tag::at(number as i64),
            subject: 0,
            event: Event::Output(stored),
        });
        if rng.bool() {
            writer.cut_with(compression, |chunk| bytes.extend(chunk));
        }
    }
    writer.cut_with(compression, |chunk| bytes.extend(chunk));
    bytes
}

fn values_in(recording: &Recording) -> Vec<Vec<u8>> {
    let bytes = |value| match value {
        Value::Bytes(_, bytes) => bytes.to_vec(),
        large => recording.load(large).unwrap().1,
    };
    recording.entries(0).filter_map(|entry| entry.event.value()).map(bytes).collect()
}

/// Each has noise in this share of its bytes, and then one byte over and over.
fn random_values(rng: &mut Rng, noise: f64) -> Vec<Vec<u8>> {
    let sizes = [0, 9, 600, 5000, LEAST_LARGE, 128 << 10, 300_000];
    let value = |size| {
        let mut bytes = vec![rng.u8(..); size];
        rng.fill(&mut bytes[..(size as f64 * noise) as usize]);
        bytes
    };
    sizes.map(value).into()
}

#[test]
fn compression_keeps_every_value_never_grows_and_seals_to_the_same_bytes() {
    for (seed, noise) in (0..).zip([0.0, 0.1, 0.5, 0.99, 1.0, 1.0]) {
        let mut rng = Rng::with_seed(seed);
        let mut values = random_values(&mut rng, noise);
        rng.shuffle(&mut values);
        let [plain, packed, again] =
            [Compression::None, Compression::Lz4, Compression::Lz4].map(|compression| {
                ports::read_both_ways(file_of(&values, compression, &mut rng)).unwrap()
            });
        let [plain_bytes, bytes] = [&plain, &packed].map(sealed);
        assert!(bytes == sealed(&again));
        let reread = ports::read_both_ways(bytes.clone()).unwrap();
        assert!(values_in(&packed) == values && values_in(&reread) == values);
        assert!(sealed(&reread) == bytes);
        assert_eq!(compare([&plain, &reread]), compare([&plain, &plain]));

        let [plain_size, size] = [(&plain, plain_bytes), (&packed, bytes)]
            .map(|(it, bytes)| (bytes.len() - it.manifest.to_chunk().len()) as f64);
        assert!(size <= plain_size * (noise + 0.02).min(1.0), "{noise}: {size} of {plain_size}");
    }
}

#[test]
fn a_crafted_chunk_is_refused_and_asks_for_little_memory() {
    let mut writer = PartWriter::new(0);
    (0..500).for_each(|_| writer.add(&Entry { tag: Tag::START, subject: 0, event: Event::Ran }));
    let sound = writer.cut_with(Compression::Lz4, <[u8]>::to_vec).unwrap();
    let plain_size = Chunk::at(&sound).unwrap().unpack(&mut vec![]).unwrap().len() as u32;
    assert!(sound.len() < plain_size as usize / 10);
    let edited = |at: usize, bytes: &[u8]| {
        let mut chunk = sound.clone();
        chunk[at..][..bytes.len()].copy_from_slice(bytes);
        let sum = crc32fast::hash(&[&chunk[8..HEAD - 4], &chunk[HEAD..]].concat());
        chunk[HEAD - 4..HEAD].copy_from_slice(&sum.to_le_bytes());
        chunk
    };
    let read =
        |chunk: &[u8]| Recording::new([&manifest_for(Compression::Lz4).to_chunk(), chunk].concat());
    assert_eq!(read(&edited(HEAD, &plain_size.to_le_bytes())).unwrap().entries(0).count(), 500);
    for size in [0, plain_size - 1, plain_size + 1, 4 << 20, (4 << 20) + 1, u32::MAX] {
        let (chunk, mut buffer) = (edited(HEAD, &size.to_le_bytes()), vec![]);
        assert_eq!(Chunk::at(&chunk).unwrap().unpack(&mut buffer), None);
        assert!(buffer.capacity() <= 4 << 20);
        assert!(read(&chunk).err().unwrap().contains("malformed"));
    }
    for mut rng in (0..300).map(Rng::with_seed) {
        if let Ok(recording) = read(&edited(rng.usize(HEAD..sound.len()), &[rng.u8(..)])) {
            assert!(recording.entries(0).count() <= 500);
        }
    }

    // A few megabytes that claim to be one value of more than any message may have.
    let mut bytes = manifest_for(Compression::Lz4).to_chunk();
    for offset in (0..300).map(|piece| piece << 22) {
        let stored = (4u32 << 20).to_le_bytes();
        large::PieceWriter::new(1).write(offset, &stored, true, |chunk| bytes.extend(chunk));
    }
    assert!(Recording::new(bytes).err().unwrap().contains("malformed"));
}
