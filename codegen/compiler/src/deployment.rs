//! The file of `--deploy`, which groups federates into processes and gives out priorities and
//! cores. `docs/placement.md` is its manual.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

use lfc_model::{Diagnostic, Files, SourceId, Sources, Span};
use lfc_program::{
    Federate, FederateId, Group, Host, PartitionId, Placement, Platform, Program, Realtime,
};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::toml_source::TomlSource;
use crate::{frontend, host};

const KEYS: [&str; 8] =
    ["federates", "host", "platform", "port", "env", "cwd", "priority", "cores"];
const REALTIME_KEYS: [&str; 2] = ["priority", "cores"];
/// It goes into the names of a file and of a container.
const LONGEST_NAME: usize = 40;

type Value<'a> = Spanned<DeValue<'a>>;

/// Gives `None` after adding an error to `report`.
pub fn apply_deployment(
    file: &Path,
    program: &mut Program,
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<()> {
    let source = frontend::read(file, files, sources).map_err(|it| report.push(it)).ok()?;
    let mut reader = Reader::new(program, source);
    let groups = reader.groups(&sources[source].text).map_err(|error| reader.errors.push(error));
    let is_right = reader.errors.is_empty();
    reader.errors.sort_by_key(|error| error.labels.first().map(|label| label.span));
    report.append(&mut reader.errors);
    let Reader { realtime, rti_port, .. } = reader;
    let groups = groups.ok().filter(|_| is_right)?;
    if rti_port.is_some() {
        let local = Host { user: None, name: "localhost".into(), port: None };
        program.host.get_or_insert(local).port = rti_port;
    }
    realtime.iter().for_each(|(id, asked)| program.ask_realtime(*id, asked));
    program.place(Placement::Groups(groups));
    Some(())
}

struct Reader<'a> {
    program: &'a Program,
    source: SourceId,
    /// What each name stands for: a federate, or all those of a bank or of a reactor around them.
    names: HashMap<String, Vec<FederateId>>,
    /// Where each federate has been named.
    named: HashMap<FederateId, Span>,
    /// Later ones beat earlier ones.
    realtime: Vec<(PartitionId, Realtime)>,
    rti_port: Option<u16>,
    errors: Vec<Diagnostic>,
}

/// `a`, `a.b` and `a.b[2]`, for the last of these.
fn prefixes(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices(['.', '[']).map(|(end, _)| &name[..end]).chain([name])
}

fn number(value: &Value) -> Option<u32> {
    let number = value.get_ref().as_integer()?;
    u32::from_str_radix(number.as_str(), number.radix()).ok()
}

impl TomlSource for Reader<'_> {
    fn source(&self) -> SourceId {
        self.source
    }
}

impl<'a> Reader<'a> {
    fn new(program: &'a Program, source: SourceId) -> Self {
        let mut names = HashMap::<_, Vec<_>>::new();
        for (id, federate) in FederateId::all(&program.federates) {
            prefixes(&federate.name).for_each(|it| names.entry(it.into()).or_default().push(id));
        }
        Self {
            program,
            source,
            names,
            named: HashMap::new(),
            realtime: vec![],
            rti_port: None,
            errors: vec![],
        }
    }

    fn unknown_key(
        &self,
        key: &Spanned<impl AsRef<str>>,
        owner: &str,
        known: &[&str],
    ) -> Diagnostic {
        let name = key.get_ref().as_ref();
        let error = self.error(format!("{owner} has no key `{name}`"), key.span());
        error.note(format!("it can have {}", known.join(", "))).suggest(name, known.iter().copied())
    }

    fn text<'v>(&self, value: &'v Value) -> Result<&'v str, Diagnostic> {
        let text = value.get_ref().as_str().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| self.error("expected text in quotes, with no NUL", value.span()))
    }

    fn groups(&mut self, text: &str) -> Result<Vec<Group>, Diagnostic> {
        let document = self.document(text)?;
        let mut groups = vec![];
        for (key, value) in document.get_ref() {
            if key.get_ref() == "enclave" {
                self.enclaves(value)?;
                continue;
            }
            if key.get_ref() == "rti" {
                for (key, value) in self.table(value, "[rti]")? {
                    match key.get_ref().as_ref() {
                        "port" => self.rti_port = Some(self.port(value, 1)?),
                        _ => return Err(self.unknown_key(key, "the RTI", &["port"])),
                    }
                }
                continue;
            }
            if key.get_ref() != "process" {
                self.errors.push(self.unknown_key(
                    key,
                    "a deployment",
                    &["process", "enclave", "rti"],
                ));
                continue;
            }
            let mut processes: Vec<_> = self.table(value, "[process.NAME]")?.iter().collect();
            processes.sort_by_key(|(name, _)| name.span().start);
            for (name, value) in processes {
                if !self.program.federated && *name.get_ref() == self.program.name {
                    let asked = self.only_realtime(value, "the process of a `main reactor`")?;
                    self.realtime.push((self.program.own_partition(FederateId(0)), asked));
                    continue;
                }
                let group = self.group(name.get_ref(), name.span(), value);
                groups.extend(
                    group.map_err(|error| self.errors.push(error)).ok().map(|it| (it, name.span())),
                );
            }
        }
        for (group, span) in &groups {
            let has_name = |id: &FederateId| self.program.federates[*id].name == group.name;
            let namesake =
                self.names.get(&group.name).into_iter().flatten().find(|id| has_name(id));
            if namesake.is_some_and(|id| !self.named.contains_key(id)) {
                let error = self.error(
                    format!("federate `{}` has a process of this name", group.name),
                    span.clone(),
                );
                self.errors.push(error.help("rename this process, or put that federate in it"));
            }
        }
        self.check_neighbours(&groups);
        Ok(groups.into_iter().map(|(group, _)| group).collect())
    }

    /// The processes of one host cannot differ in their platform, or share a port. On the
    /// launcher's, an emulator runs those of another platform.
    fn check_neighbours(&mut self, groups: &[(Group, Range<usize>)]) {
        let (mut platforms, mut ports) = (HashMap::new(), HashMap::new());
        let rti_port = self.rti_port.or(self.program.host.as_ref().and_then(|it| it.port));
        ports.extend(rti_port.map(|port| ((None, usize::from(port)), "the RTI".to_string())));
        for (group, at) in groups {
            let (host, name) = (group.host.as_ref().map(|it| &it.name), &group.name);
            if let Some((host, platform)) = host.zip(group.platform) {
                let (first, known) = *platforms.entry(host).or_insert((name, platform));
                if known != platform {
                    let message =
                        format!("{host} is {known} for `{first}`, and {platform} for `{name}`");
                    self.errors.push(self.error(message, at.clone()));
                }
            }
            let count = self.program.port_count(group);
            let mut own = group.port.iter().flat_map(|&first| (usize::from(first)..).take(count));
            let take = |port| Some((port, ports.insert((host, port), format!("`{name}`"))?));
            if let Some((port, other)) = own.find_map(take) {
                let error = self
                    .error(format!("`{name}` and {other} would both have port {port}"), at.clone());
                self.errors
                    .push(error.note("a process takes one for each of its federates and enclaves"));
            }
        }
    }

    /// The first of `count` in a row.
    fn port(&self, value: &Value, count: usize) -> Result<u16, Diagnostic> {
        let last = (usize::from(u16::MAX) + 1).saturating_sub(count.max(1));
        let port = number(value).filter(|&it| (1..=last).contains(&(it as usize)));
        let wrong = || self.error(format!("expected a port from 1 to {last}"), value.span());
        port.map(|it| it as u16).ok_or_else(wrong)
    }

    fn platform(&self, value: &Value) -> Result<Platform, Diagnostic> {
        self.text(value)?.parse().map_err(|expected: &str| self.error(expected, value.span()))
    }

    fn group(&mut self, name: &str, at: Range<usize>, value: &Value) -> Result<Group, Diagnostic> {
        if !self.program.federated {
            let error =
                self.error(format!("`{}` has no federates to place", self.program.name), at);
            let error = error.note(format!("its one process is `[process.{}]`", self.program.name));
            return Err(error.help("write `federated reactor` in place of `main reactor`"));
        }
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        if !name.chars().all(is_plain) || !(1..=LONGEST_NAME).contains(&name.len()) {
            let message =
                format!("a process's name has up to {LONGEST_NAME} letters, digits, `_` and `-`");
            return Err(self.error(message, at));
        }
        let (mut group, mut has_host) = (Group { name: name.into(), ..Group::default() }, false);
        let table = self.table(value, &format!("[process.{name}]"))?;
        for (key, value) in table {
            match key.get_ref().as_ref() {
                "federates" => group.federates = self.federates(value)?,
                "host" => (group.host, has_host) = (self.host(value)?, true),
                "env" => group.environment = self.environment(value)?,
                "cwd" => group.folder = Some(self.text(value)?.into()),
                "platform" => group.platform = Some(self.platform(value)?),
                "port" | "priority" | "cores" => {}
                _ => return Err(self.unknown_key(key, "a process", &KEYS)),
            }
        }
        let count = self.program.port_count(&group);
        group.port = table.get("port").map(|value| self.port(value, count)).transpose()?;
        let asked = self.realtime(table)?;
        let own = group.federates.iter().map(|&id| self.program.own_partition(id));
        self.realtime.extend(own.map(|id| (id, asked.clone())));
        let mut hosts = group.federates.iter().map(|&id| &self.program.federates[id]);
        let Some(first) = hosts.next() else {
            let error = self.error(format!("process `{name}` has no federate"), at);
            return Err(error.help(r#"list some, as in `federates = ["camera", "filter"]`"#));
        };
        let returns = |it: &Federate| (it.is_transient, it.restart.map(|it| it.is_exact));
        if let Some(other) = hosts.clone().find(|it| returns(it) != returns(first)) {
            let message = format!(
                "`{}` and `{}` differ in their `@transient` or `@restart`",
                first.name, other.name
            );
            let note = "the federates of a process are lost together, and come back together";
            return Err(self.error(message, at).note(note).help("give each a process of its own"));
        }
        if !has_host {
            if let Some(other) = hosts.find(|it| it.host != first.host) {
                let message = format!("`{}` and `{}` differ in their `at`", first.name, other.name);
                return Err(self.error(message, at).help("give the process a `host`"));
            }
            group.host = first.host.clone();
        }
        Ok(group)
    }

    fn enclaves(&mut self, value: &Value) -> Result<(), Diagnostic> {
        let program = self.program;
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for (id, _) in FederateId::all(&program.federates) {
            for id in program.partitions_of(id).skip(1) {
                let name = &*program.partitions[id].name;
                let below_main = name.strip_prefix(&format!("{}.", program.name)).unwrap_or(name);
                // A bank's name stands for all of its members.
                let is_bank = |it: &&str| !below_main[it.len()..].starts_with('.');
                prefixes(below_main)
                    .filter(is_bank)
                    .for_each(|it| names.entry(it).or_default().push(id));
            }
        }
        let mut enclaves: Vec<_> = self.table(value, r#"[enclave."NAME"]"#)?.iter().collect();
        // One member beats its bank.
        enclaves.sort_by_key(|(name, _)| name.get_ref().len());
        for (key, value) in enclaves {
            let name: &str = key.get_ref();
            let Some(meant) = names.get(name) else {
                let error = self.error(format!("there is no enclave `{name}`"), key.span());
                let inner = names.keys().find(|it| it.starts_with(&format!("{name}.")));
                return Err(match inner {
                    Some(inner) => {
                        error.help(format!(r#"use quotes, as in `[enclave."{inner}"]`"#))
                    }
                    None => error.suggest(name, names.keys().copied()),
                });
            };
            let asked = self.only_realtime(value, "an enclave")?;
            self.realtime.extend(meant.iter().map(|&id| (id, asked.clone())));
        }
        Ok(())
    }

    fn only_realtime(&self, value: &Value, owner: &str) -> Result<Realtime, Diagnostic> {
        let table = self.table(value, "{ priority = 80 }")?;
        match table.keys().find(|key| !REALTIME_KEYS.contains(&key.get_ref().as_ref())) {
            Some(key) => Err(self.unknown_key(key, owner, &REALTIME_KEYS)),
            None => self.realtime(table),
        }
    }

    fn realtime(&self, table: &DeTable) -> Result<Realtime, Diagnostic> {
        let priority = table.get("priority").map(|value| {
            let priority = number(value).filter(|it| Realtime::PRIORITIES.contains(it));
            priority.ok_or_else(|| self.error(Realtime::EXPECTED_PRIORITY, value.span()))
        });
        let cores = table.get("cores").map(|value| {
            let one = number(value).map(|core| core.to_string());
            let cores = one.as_deref().or(value.get_ref().as_str()).and_then(Realtime::parse_cores);
            cores.ok_or_else(|| self.error(Realtime::EXPECTED_CORES, value.span()))
        });
        Ok(Realtime { priority: priority.transpose()?, cores: cores.transpose()? })
    }

    fn federates(&mut self, value: &Value) -> Result<Vec<FederateId>, Diagnostic> {
        let wrong =
            || self.error(r#"expected a list, such as `["camera", "filter"]`"#, value.span());
        let mut federates = vec![];
        for item in value.get_ref().as_array().ok_or_else(wrong)? {
            let (name, span) = (self.text(item)?, self.span(item.span()));
            let Some(meant) = self.names.get(name) else {
                let mut known: Vec<_> = self.names.keys().map(String::as_str).collect();
                known.sort_unstable();
                return Err(self
                    .error(format!("there is no federate `{name}`"), item.span())
                    .suggest(name, known));
            };
            for &id in meant {
                if let Some(first) = self.named.insert(id, span) {
                    let message = format!("`{}` is placed twice", self.program.federates[id].name);
                    return Err(self.error(message, item.span()).label(first, "the first time"));
                }
            }
            federates.extend(meant);
        }
        Ok(federates)
    }

    fn host(&self, value: &Value) -> Result<Option<Host>, Diagnostic> {
        let wrong =
            || self.error("expected a host such as `arm.local` or `pi@10.0.0.2`", value.span());
        Ok(Some(host::parse(self.text(value)?).ok_or_else(wrong)?).filter(|it| !it.is_local()))
    }

    fn environment(&self, value: &Value) -> Result<Vec<(String, String)>, Diagnostic> {
        let variables =
            self.table(value, r#"env = { NAME = "value" }"#)?.iter().map(|(key, value)| {
                let name: &str = key.get_ref();
                if name.is_empty() || name.starts_with('-') || name.contains(['=', '\0']) {
                    return Err(self.error("this cannot be the name of a variable", key.span()));
                }
                Ok((name.into(), self.text(value)?.into()))
            });
        variables.collect()
    }
}
