//! An MCAP file with chunks, indexes and a summary, as <https://mcap.dev/spec> has it. The `mcap`
//! crate's macros take longer to compile than all the rest of what exports need.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

const MAGIC: &[u8] = b"\x89MCAP0\r\n";
/// The index of each chunk stays in memory until the end.
const CHUNK_BYTES: usize = 4 << 20;

/// That of a schema, and that of its messages.
pub(super) type Encodings = [&'static str; 2];

#[derive(Clone, Copy)]
enum Opcode {
    Header = 0x01,
    Footer = 0x02,
    Schema = 0x03,
    Channel = 0x04,
    Message = 0x05,
    Chunk = 0x06,
    MessageIndex = 0x07,
    ChunkIndex = 0x08,
    Statistics = 0x0b,
    SummaryOffset = 0x0e,
    DataEnd = 0x0f,
}

/// Records, or the fields of one. Numbers are little-endian.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    fn put(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    fn longs<const N: usize>(&mut self, numbers: [u64; N]) -> &mut Self {
        self.put(numbers.map(u64::to_le_bytes).as_flattened())
    }

    /// A string, an array or a map.
    fn sized(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.put((bytes.as_ref().len() as u32).to_le_bytes()).put(bytes)
    }

    /// `more` bytes of it are written apart.
    fn record(&mut self, opcode: Opcode, more: usize, fields: impl FnOnce(&mut Self) -> &mut Self) {
        let start = self.put([opcode as u8]).longs([0]).0.len();
        let size = (fields(self).0.len() - start + more) as u64;
        self.0[start - 8..start].copy_from_slice(&size.to_le_bytes());
    }

    fn size(&self) -> u64 {
        self.0.len() as u64
    }
}

/// Its messages must come in the order of their times.
pub(super) struct Container<W> {
    out: W,
    position: u64,
    schema_ids: HashMap<String, u16>,
    /// These three are for the summary.
    schemas: Bytes,
    channels: Bytes,
    chunk_indexes: Bytes,
    chunks: u32,
    /// Of messages, for each channel.
    counts: Vec<u64>,
    times: Option<[u64; 2]>,
    chunk: Chunk,
}

#[derive(Default)]
struct Chunk {
    records: Bytes,
    times: Option<[u64; 2]>,
    /// For each channel, the time and the offset of each message.
    indexes: BTreeMap<u16, Bytes>,
}

impl<W: Write> Container<W> {
    pub(super) fn new(mut out: W, profile: &str) -> io::Result<Self> {
        let mut start = Bytes(MAGIC.into());
        start.record(Opcode::Header, 0, |it| it.sized(profile).sized("lfc-multi"));
        out.write_all(&start.0)?;
        let (schema_ids, schemas, channels, chunk_indexes, chunks, counts, times, chunk) =
            Default::default();
        let position = start.size();
        Ok(Self {
            out,
            position,
            schema_ids,
            schemas,
            channels,
            chunk_indexes,
            chunks,
            counts,
            times,
            chunk,
        })
    }

    fn write(&mut self, bytes: &Bytes) -> io::Result<()> {
        self.position += bytes.size();
        self.out.write_all(&bytes.0)
    }

    /// Schemas of one name must be the same.
    pub(super) fn add_channel(
        &mut self,
        topic: &str,
        (name, schema, encodings): (&str, &[u8], Encodings),
        metadata: &[(&str, String)],
    ) -> io::Result<u16> {
        let id = u16::try_from(self.counts.len()).ok().filter(|&id| id < u16::MAX);
        let id = id.ok_or_else(|| io::Error::other("MCAP has room for 65,535 topics"))?;
        let (mut record, mut pairs) = (Bytes::default(), Bytes::default());
        if !self.schema_ids.contains_key(name) {
            let id = self.schema_ids.len() as u16 + 1;
            record.record(Opcode::Schema, 0, |it| {
                it.put(id.to_le_bytes()).sized(name).sized(encodings[0]).sized(schema)
            });
            self.schema_ids.insert(name.into(), id);
            self.schemas.put(&record.0);
            self.write(&std::mem::take(&mut record))?;
        }
        metadata.iter().for_each(|(key, value)| _ = pairs.sized(key).sized(value));
        let ids = [id, self.schema_ids[name]].map(u16::to_le_bytes);
        record.record(Opcode::Channel, 0, |it| {
            it.put(ids.as_flattened()).sized(topic).sized(encodings[1]).sized(pairs.0)
        });
        self.channels.put(&record.0);
        self.counts.push(0);
        self.write(&record).map(|()| id)
    }

    pub(super) fn add_message(
        &mut self,
        channel: u16,
        sequence: u32,
        time: u64,
        data: &[u8],
    ) -> io::Result<()> {
        let Chunk { records, times, indexes } = &mut self.chunk;
        indexes.entry(channel).or_default().longs([time, records.size()]);
        records.record(Opcode::Message, 0, |it| {
            it.put(channel.to_le_bytes()).put(sequence.to_le_bytes()).longs([time; 2]).put(data)
        });
        for times in [times, &mut self.times] {
            times.get_or_insert([time; 2])[1] = time;
        }
        self.counts[usize::from(channel)] += 1;
        if records.0.len() >= CHUNK_BYTES { self.end_chunk() } else { Ok(()) }
    }

    fn end_chunk(&mut self) -> io::Result<()> {
        let Chunk { mut records, times: Some(times), indexes } = std::mem::take(&mut self.chunk)
        else {
            return Ok(());
        };
        let (start, size, mut head) = (self.position, records.size(), Bytes::default());
        let sum = crc32fast::hash(&records.0).to_le_bytes();
        head.record(Opcode::Chunk, records.0.len(), |it| {
            it.longs(times).longs([size]).put(sum).sized("").longs([size])
        });
        self.write(&head)?;
        self.write(&records)?;
        let (mut after, mut offsets) = (Bytes::default(), Bytes::default());
        for (channel, index) in indexes {
            offsets.put(channel.to_le_bytes()).longs([self.position + after.size()]);
            after
                .record(Opcode::MessageIndex, 0, |it| it.put(channel.to_le_bytes()).sized(index.0));
        }
        self.chunk_indexes.record(Opcode::ChunkIndex, 0, |it| {
            it.longs(times).longs([start, head.size() + size]).sized(offsets.0);
            it.longs([after.size()]).sized("").longs([size; 2])
        });
        records.0.clear();
        (self.chunk.records, self.chunks) = (records, self.chunks + 1);
        self.write(&after)
    }

    fn statistics(&self) -> Bytes {
        let (mut record, mut counts) = (Bytes::default(), Bytes::default());
        (0..)
            .zip(&self.counts)
            .for_each(|(id, &count)| _ = counts.put(u16::to_le_bytes(id)).longs([count]));
        // Of channels, attachments, metadata and chunks.
        let others = [self.counts.len() as u32, 0, 0, self.chunks].map(u32::to_le_bytes);
        record.record(Opcode::Statistics, 0, |it| {
            it.longs([self.counts.iter().sum()]).put((self.schema_ids.len() as u16).to_le_bytes());
            it.put(others.as_flattened()).longs(self.times.unwrap_or_default()).sized(counts.0)
        });
        record
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.end_chunk()?;
        let (mut end, mut summary, mut offsets) = <(Bytes, Bytes, Bytes)>::default();
        // No checksum: each chunk has its own.
        end.record(Opcode::DataEnd, 0, |it| it.put([0; 4]));
        self.write(&end)?;
        let groups = [
            (Opcode::Schema, &self.schemas),
            (Opcode::Channel, &self.channels),
            (Opcode::Statistics, &self.statistics()),
            (Opcode::ChunkIndex, &self.chunk_indexes),
        ];
        for (opcode, group) in groups.into_iter().filter(|it| it.1.size() > 0) {
            let place = [self.position + summary.size(), group.size()];
            offsets.record(Opcode::SummaryOffset, 0, |it| it.put([opcode as u8]).longs(place));
            summary.put(&group.0);
        }
        let starts = [self.position, self.position + summary.size()];
        summary.put(offsets.0).record(Opcode::Footer, size_of::<u32>(), |it| it.longs(starts));
        let sum = crc32fast::hash(&summary.0);
        self.write(summary.put(sum.to_le_bytes()).put(MAGIC))?;
        self.out.flush()
    }
}
