//! The file of `--deploy`, which groups federates into processes. `docs/placement.md` is its manual.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use lfc_model::{Diagnostic, Files, SourceId, Sources, Span};
use lfc_program::{FederateId, Group, Host, Placement, Program};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{frontend, host};

const KEYS: [&str; 4] = ["federates", "host", "env", "cwd"];
/// It goes into the names of a file and of a container.
const LONGEST_NAME: usize = 40;

type Value<'a> = Spanned<DeValue<'a>>;

/// Gives `None` after adding an error to `report`.
pub fn read_deployment(
    file: &Path,
    program: &Program,
    files: &dyn Files,
    sources: &mut Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<Placement> {
    let source = frontend::read_text(file, files, sources, report)?;
    let mut reader = Reader::new(program, source);
    let groups = reader.groups(&sources[source].text).map_err(|error| reader.errors.push(error));
    let is_right = reader.errors.is_empty();
    reader.errors.sort_by_key(|error| error.labels.first().map(|label| label.span));
    report.append(&mut reader.errors);
    groups.ok().filter(|_| is_right).map(Placement::Groups)
}

struct Reader<'a> {
    program: &'a Program,
    source: SourceId,
    /// What each name stands for: a federate, or all those of a bank or of a reactor around them.
    names: HashMap<String, Vec<FederateId>>,
    /// Where each federate has been named.
    named: HashMap<FederateId, Span>,
    errors: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    fn new(program: &'a Program, source: SourceId) -> Self {
        let mut names = HashMap::<_, Vec<_>>::new();
        for (id, federate) in FederateId::all(&program.federates) {
            let name = &federate.name;
            let ends = name.match_indices(['.', '[']).map(|(end, _)| end).chain([name.len()]);
            ends.for_each(|end| names.entry(name[..end].into()).or_default().push(id));
        }
        Self { program, source, names, named: HashMap::new(), errors: vec![] }
    }

    fn span(&self, Range { start, end }: Range<usize>) -> Span {
        Span { source: self.source, start, end }
    }

    fn error(&self, message: impl Into<String>, at: Range<usize>) -> Diagnostic {
        Diagnostic::error(message.into()).at(self.span(at))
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

    fn table<'v>(&self, value: &'v Value, example: &str) -> Result<&'v DeTable<'v>, Diagnostic> {
        let wrong = || self.error(format!("expected a table, as in `{example}`"), value.span());
        value.get_ref().as_table().ok_or_else(wrong)
    }

    fn text<'v>(&self, value: &'v Value) -> Result<&'v str, Diagnostic> {
        let text = value.get_ref().as_str().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| self.error("expected text in quotes, with no NUL", value.span()))
    }

    fn groups(&mut self, text: &str) -> Result<Vec<Group>, Diagnostic> {
        let document = DeTable::parse(text)
            .map_err(|it| self.error(it.message(), it.span().unwrap_or(0..0)))?;
        let mut groups = vec![];
        for (key, value) in document.get_ref() {
            if key.get_ref() != "process" {
                self.errors.push(self.unknown_key(key, "a deployment", &["process"]));
                continue;
            }
            let mut processes: Vec<_> = self.table(value, "[process.NAME]")?.iter().collect();
            processes.sort_by_key(|(name, _)| name.span().start);
            for (name, value) in processes {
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
        Ok(groups.into_iter().map(|(group, _)| group).collect())
    }

    fn group(&mut self, name: &str, at: Range<usize>, value: &Value) -> Result<Group, Diagnostic> {
        if !self.program.federated {
            let error =
                self.error(format!("`{}` has no federates to place", self.program.name), at);
            return Err(error.help("write `federated reactor` in place of `main reactor`"));
        }
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        if !name.chars().all(is_plain) || !(1..=LONGEST_NAME).contains(&name.len()) {
            let message =
                format!("a process's name has up to {LONGEST_NAME} letters, digits, `_` and `-`");
            return Err(self.error(message, at));
        }
        let (mut group, mut has_host) = (Group { name: name.into(), ..Group::default() }, false);
        for (key, value) in self.table(value, &format!("[process.{name}]"))? {
            match key.get_ref().as_ref() {
                "federates" => group.federates = self.federates(value)?,
                "host" => (group.host, has_host) = (self.host(value)?, true),
                "env" => group.environment = self.environment(value)?,
                "cwd" => group.folder = Some(self.text(value)?.into()),
                _ => return Err(self.unknown_key(key, "a process", &KEYS)),
            }
        }
        let mut hosts = group.federates.iter().map(|&id| &self.program.federates[id]);
        let Some(first) = hosts.next() else {
            let error = self.error(format!("process `{name}` has no federate"), at);
            return Err(error.help(r#"list some, as in `federates = ["camera", "filter"]`"#));
        };
        if !has_host {
            if let Some(other) = hosts.find(|it| it.host != first.host) {
                let message = format!("`{}` and `{}` differ in their `at`", first.name, other.name);
                return Err(self.error(message, at).help("give the process a `host`"));
            }
            group.host = first.host.clone();
        }
        Ok(group)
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
