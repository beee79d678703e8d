//! What a recording holds, as `lfc-multi info` prints it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use lfc_program::{Portable, printable, short_list, table, units};
use lfc_records::recording::{Compression, Lack, PortReader, RecordedPort};
use serde::Serialize;
use time::UtcDateTime;

/// It serializes as JSON should have it, and displays for a terminal.
#[derive(Serialize)]
pub struct Summary<'a> {
    version: u32,
    bytes: u64,
    compressed: bool,
    id: Option<&'a str>,
    /// From 1970. The other times count from here.
    start_ns: i64,
    first_ns: i64,
    last_ns: Option<i64>,
    /// Where it breaks off.
    incomplete: Option<String>,
    federates: &'a [String],
    /// Those that a replay did not run.
    cut: &'a [String],
    /// Those that were set, by their paths.
    parameters: BTreeMap<&'a str, &'a str>,
    /// The patterns of `--record-port`.
    chosen: &'a [String],
    ports: Vec<Port<'a>>,
    /// The structs and enums that those use, as LF declares them.
    types: BTreeSet<String>,
}

#[derive(Serialize)]
struct Port<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    ty: Option<String>,
    unit: Option<&'a str>,
    events: u64,
    first_ns: Option<i64>,
    last_ns: Option<i64>,
    senders: &'a [String],
    aliases: Vec<&'a str>,
    digests: u64,
    unstored: u64,
    lost: u64,
    #[serde(skip)]
    has_values: bool,
}

impl<'a> Summary<'a> {
    /// It reads nothing more of the file.
    pub fn of(reader: &'a PortReader) -> Self {
        let (manifest, mut types) = (&reader.manifest, BTreeSet::new());
        let mut ports: Vec<_> = reader.ports.iter().map(Port::of).collect();
        reader.aliases.iter().for_each(|(name, &at)| ports[at].aliases.push(name));
        reader.ports.iter().flat_map(|port| &port.ty).for_each(|ty| declare(ty, &mut types));
        Self {
            version: reader.version(),
            bytes: reader.size(),
            compressed: manifest.compression() != Compression::None,
            id: manifest.id.as_deref(),
            start_ns: manifest.start,
            first_ns: reader.kept_from().map_or(0, |tag| tag.time),
            last_ns: reader.last_tag().map(|tag| tag.time),
            incomplete: reader.shortfall(),
            federates: &manifest.parts,
            cut: &manifest.cut,
            parameters: manifest.arguments.iter().map(|(path, text)| (&**path, &**text)).collect(),
            chosen: &manifest.ports,
            ports,
            types,
        }
    }
}

fn declare(ty: &Portable, declarations: &mut BTreeSet<String>) {
    match ty {
        Portable::Struct(it) => {
            let fields = Vec::from_iter(it.fields.iter().map(|it| {
                let unit = it.unit.as_ref().map(|unit| format!("@unit(\"{unit}\") "));
                format!("{}{}: {}", unit.unwrap_or_default(), it.name, it.ty)
            }));
            declarations.insert(format!("struct {} {{ {} }}", it.name, fields.join(", ")));
            it.fields.iter().for_each(|field| declare(&field.ty, declarations));
        }
        Portable::Enum(it) => {
            declarations.insert(format!("enum {} {{ {} }}", it.name, it.variants.join(", ")));
        }
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            declare(item, declarations);
        }
        _ => {}
    }
}

impl<'a> Port<'a> {
    fn of(port: &'a RecordedPort) -> Self {
        let [first_ns, last_ns] = [0, 1].map(|end| port.span.map(|span| span[end].time));
        Self {
            name: &port.name,
            ty: port.ty.as_ref().map(Portable::to_string),
            unit: port.unit.as_deref(),
            events: port.count,
            first_ns,
            last_ns,
            senders: &port.senders,
            aliases: vec![],
            digests: port.lacking(Lack::Digest),
            unstored: port.lacking(Lack::Unstored),
            lost: port.lacking(Lack::Lost),
            has_values: port.encoding.is_some() || port.whole() < port.count,
        }
    }

    fn row(&self) -> [String; 6] {
        let untyped = if self.has_values { "(not portable)" } else { "-" };
        let ty = self.ty.as_deref().unwrap_or(untyped);
        let counts =
            [(self.digests, "only as digests"), (self.unstored, "not stored"), (self.lost, "lost")];
        let counts =
            counts.into_iter().filter(|it| it.0 > 0).map(|(count, how)| format!("{count} {how}"));
        let names = [("from", list(self.senders)), ("also", list(&self.aliases))];
        let names = names
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(word, it)| format!("{word} {it}"));
        [
            self.name.into(),
            self.unit.map_or(ty.into(), |unit| format!("{ty} ({unit})")),
            self.events.to_string(),
            self.first_ns.map_or("-".into(), seconds),
            self.last_ns.map_or("-".into(), seconds),
            Vec::from_iter(counts.chain(names)).join("; "),
        ]
    }
}

fn list(names: &[impl ToString]) -> String {
    short_list(names.iter().map(ToString::to_string), ", ")
}

/// To the millisecond, unless it is under a second.
fn seconds(nanos: i64) -> String {
    match nanos {
        0 => "0".into(),
        ..1_000_000_000 => units::rounded(nanos),
        _ => format!("{:.3} s", nanos as f64 / 1e9),
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start =
            UtcDateTime::from_unix_timestamp(self.start_ns / 1_000_000_000).ok().map(|it| {
                format!("{} {:02}:{:02}:{:02} UTC", it.date(), it.hour(), it.minute(), it.second())
            });
        let compressed = if self.compressed { ", compressed" } else { "" };
        let parameters =
            Vec::from_iter(self.parameters.iter().map(|(path, text)| format!("{path}={text:.60}")));
        let facts = [
            ("Started", start),
            (
                "Span",
                self.last_ns.map(|last| format!("{} to {}", seconds(self.first_ns), seconds(last))),
            ),
            ("Id", self.id.map(Into::into)),
            ("Federates", Some(list(self.federates))),
            ("Cut", Some(list(self.cut)).filter(|it| !it.is_empty())),
            ("Set", Some(list(&parameters)).filter(|it| !it.is_empty())),
            ("Only", Some(list(self.chosen)).filter(|it| !it.is_empty())),
            ("File", Some(format!("{} bytes, format {}{compressed}", self.bytes, self.version))),
        ];
        for (name, fact) in facts {
            fact.map_or(Ok(()), |fact| writeln!(f, "{name:10} {}", printable(&fact)))?;
        }
        let head = ["Port", "Type", ">Events", ">First", ">Last", ""];
        write!(f, "\n{}", table(head, self.ports.iter().map(Port::row)))?;
        if !self.types.is_empty() {
            writeln!(f)?;
        }
        self.types.iter().try_for_each(|it| writeln!(f, "{}", printable(it)))
    }
}
