//! The events of one port of a recording, which are read as they are needed.

use std::path::Path;

use lfc_program::{Portable, printable, short_list, units};
use lfc_protocol::Tag;
use lfc_records::recording::{Lack, PortEvents, PortReader, PortValue, RecordedPort};

use crate::source::{Events, Source};

struct Recorded {
    events: PortEvents,
    from: Portable,
    to: Portable,
}

pub(crate) fn open(path: &Path, name: &str, ty: &Portable, start: i64) -> Result<Source, String> {
    let (reader, file) = (PortReader::open(path, &mut |_| {})?, path.display().to_string());
    let at = reader.port(name).map_err(|message| {
        let names = reader.ports.iter().map(|port| format!("`{}`", port.name));
        printable(&format!("{message}; it has {}", short_list(names, ", ")))
    })?;
    let from = playable_type(&reader.ports[at], ty)
        .map_err(|cause| printable(&format!("`{name}` of {file} {cause}")))?;
    if let Some(kept) = reader.kept_from().filter(|kept| kept.time > start) {
        let time = units::format(kept.time);
        return Err(format!(
            "{file} has only the end of its run; to begin there, give `start={time}`"
        ));
    }
    let last = Tag { time: units::FOREVER, microstep: u32::MAX };
    let events = reader.events(&[at], Tag::at(start)..=last)?;
    let mut source =
        Source::new(Box::new(Recorded { events, from, to: ty.clone() }), &file, start)?;
    let lost = reader.ports[at].lacking(Lack::Lost);
    let lost = (lost > 0).then(|| format!("{lost} values of `{name}` are damaged"));
    let damage = reader.shortfall().or(lost);
    source.damage = damage.map(|damage| printable(&format!("{file} is incomplete: {damage}")));
    Ok(source)
}

/// An error is the end of a sentence about the port.
fn playable_type(port: &RecordedPort, wanted: &Portable) -> Result<Portable, String> {
    let Some(ty) = port.ty.as_ref().filter(|_| port.lacking(Lack::Unstored) == 0) else {
        return Err("has no values of a portable type".into());
    };
    if !ty.connects_to(wanted) {
        return Err(match ty.to_string() == wanted.to_string() {
            true => format!("has another definition of `{ty}`, which `lfc-multi info` shows"),
            false => format!("is of type `{ty}`, which does not connect to `{wanted}`"),
        });
    }
    match port.lacking(Lack::Digest) {
        0 => Ok(ty.clone()),
        count => Err(format!(
            "has only digests of {count} values; record with `--record-port {}`, or replay with \
             that, to keep them whole",
            port.name
        )),
    }
}

impl Events for Recorded {
    fn next(&mut self) -> Result<Option<Tag>, String> {
        Ok(self.events.next()?.map(|event| event.tag))
    }

    fn value(&mut self) -> Result<Option<Vec<u8>>, String> {
        match self.events.value()? {
            PortValue::Portable(bytes) if self.from == self.to => Ok(Some(bytes.into())),
            PortValue::Portable(bytes) => lfc_runtime::widen(&self.from, &self.to, bytes).map(Some),
            PortValue::Lacking(_) => Ok(None),
            PortValue::Present | PortValue::Opaque(..) => {
                Err(format!("the recording has no `{}` at this tag, but only an event", self.from))
            }
        }
    }
}
