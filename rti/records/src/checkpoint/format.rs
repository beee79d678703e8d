//! The bytes of the file. Numbers are little-endian.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 21 | [`MAGIC`] |
//! | 4 | [`VERSION`] |
//! | 8, and as many as those say | The manifest, as JSON |
//! | The same, for each partition | Its part |
//! | 8 | The XXH3 digest of all before |
//!
//! Every version keeps the first two rows and the last, so that damage is never taken for a new format.

use std::io::{self, Write};

use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::manifest::Manifest;

pub(super) const MAGIC: &[u8] = b"lfc-multi checkpoint\n";
/// It covers the parts too, and so rises with any change to what the runtime or the scheduler saves.
const VERSION: u32 = 1;

#[derive(Debug, PartialEq)]
pub(super) struct Checkpoint {
    pub manifest: Manifest,
    pub parts: Vec<Vec<u8>>,
}

impl Checkpoint {
    pub(super) fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let mut digest = Xxh3::new();
        let mut put = |bytes: &[u8]| {
            digest.update(bytes);
            to.write_all(bytes)
        };
        put(MAGIC)?;
        put(&VERSION.to_le_bytes())?;
        for section in [&serde_json::to_vec(&self.manifest)?].into_iter().chain(&self.parts) {
            put(&(section.len() as u64).to_le_bytes())?;
            put(section)?;
        }
        to.write_all(&digest.digest().to_le_bytes())
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        const DAMAGED: &str = "it is damaged or cut short, since its checksum does not match";
        const MALFORMED: &str = "it is malformed";
        if !bytes.starts_with(MAGIC) {
            return Err("it is not a checkpoint of lfc-multi's".into());
        }
        let (body, _) = bytes
            .split_last_chunk()
            .filter(|(body, digest)| xxh3_64(body) == u64::from_le_bytes(**digest))
            .ok_or(DAMAGED)?;
        let (version, mut rest) =
            body.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or(MALFORMED)?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            other => {
                return Err(format!(
                    "its format is version {other}, which needs a later lfc-multi"
                ));
            }
        }
        let manifest = serde_json::from_slice(take_section(&mut rest).ok_or(MALFORMED)?)
            .map_err(|error| format!("its manifest is malformed: {error}"))?;
        let mut parts = vec![];
        while !rest.is_empty() {
            parts.push(take_section(&mut rest).ok_or(MALFORMED)?.to_vec());
        }
        Ok(Self { manifest, parts })
    }
}

fn take_section<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let size = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
    bytes.split_off(..usize::try_from(size).ok()?)
}
