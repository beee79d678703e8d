//! `lfc-multi echo`

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use clap::Args;
use lfc_inspect::live::{Run, Tapped};
use lfc_inspect::value::{FieldPath, Sketch, TextStyle, Value};
use lfc_model::{Diagnostic, Severity};
use lfc_program::inspection::Sample;
use lfc_program::{Encoding, PortId, Portable, parse_time, table};
use serde::Serialize;

use super::common::choosing::Choosing;
use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// Such as `sensor.pose`, or `sensor.pose.x` for one field; with none, the ports are listed
    port: Option<String>,
    /// Print a JSON object for each value
    #[arg(long, requires = "port")]
    json: bool,
    /// Do not cut long lists and strings short
    #[arg(long, requires = "port")]
    whole: bool,
    /// Stop after this many values
    #[arg(short = 'n', long, value_name = "N", requires = "port")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Take at most one value in this much real time, such as `100ms`
    #[arg(long, value_name = "TIME", value_parser = parse_spacing, requires = "port")]
    every: Option<Duration>,
    #[command(flatten)]
    choosing: Choosing,
}

fn parse_spacing(text: &str) -> Result<Duration, String> {
    let nanos = parse_time(text)?.try_into().map_err(|_| "it cannot be negative")?;
    Ok(Duration::from_nanos(nanos))
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let run = options.choosing.find().map_err(Diagnostic::error);
    let outcome = run.and_then(|run| match &options.port {
        Some(name) => follow(&run, &Subject::new(&run, name)?, options, console),
        None => {
            let ty = |port| run.port_type(port).map_or("-".into(), Portable::to_string);
            let rows = run.ports().map(|(port, name)| [name, ty(port)]);
            deliver(table(["Port", "Type"], rows).as_bytes())
        }
    });
    console.show(outcome.err());
    console.errors() == 0
}

/// A port, or a field of one.
struct Subject<'a> {
    name: &'a str,
    port: PortId,
    /// What follows the port's name.
    path: &'a str,
    /// Unless the port has no portable type.
    typed: Option<(&'a Portable, FieldPath)>,
}

/// As `export` writes an event.
#[derive(Serialize)]
struct Line<'a> {
    time_ns: i64,
    microstep: u32,
    port: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Shown<'a>>,
    missed: u64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Shown<'a> {
    Typed(Value<'a>),
    Sketched(Sketch),
    /// Of a language's own type.
    Bytes(&'a [u8]),
    /// The value lacks the part that was asked for.
    Missing,
}

impl<'a> Subject<'a> {
    fn new(run: &'a Run, name: &'a str) -> Result<Self, Diagnostic> {
        let leads_in = |own: &str| {
            name.strip_prefix(own).is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
        };
        let found = run.ports().filter(|(_, own)| leads_in(own)).max_by_key(|(_, own)| own.len());
        let (port, own) = found.ok_or_else(|| unknown_port(run, name))?;
        let path = &name[own.len()..];
        let typed = run.port_type(port).map(|ty| FieldPath::new(ty, path).map(|path| (ty, path)));
        Ok(Self { name, port, path, typed: typed.transpose().map_err(Diagnostic::error)? })
    }

    fn line(&self, sample: &Sample, options: &Options) -> Result<String, Diagnostic> {
        let typed = self.typed.as_ref().filter(|_| sample.encoding == Some(Encoding::Portable));
        let picked = typed.and_then(|(ty, path)| Some(path.pick(Value::new(ty, &sample.bytes)?)));
        let value = match (&picked, Sketch::of(sample)) {
            (Some(picked), _) => {
                Some(picked.as_ref().map_or(Shown::Missing, |it| Shown::Typed(it.value())))
            }
            (None, Some(sketch)) => {
                Some(sketch.pick(self.path).map_or(Shown::Missing, Shown::Sketched))
            }
            _ if !self.path.is_empty() => {
                return Err(Diagnostic::error(
                    "the port has no portable type, so it has no fields to pick",
                ));
            }
            _ => (!sample.bytes.is_empty()).then_some(Shown::Bytes(&sample.bytes)),
        };
        let Sample { tag, missed, .. } = *sample;
        if options.json {
            let (time_ns, microstep) = (tag.time, tag.microstep);
            let line = Line { time_ns, microstep, port: self.name, value, missed };
            return Ok(serde_json::to_string(&line).expect("every key is text") + "\n");
        }
        let style = if options.whole { TextStyle::WHOLE } else { TextStyle::BRIEF };
        let text = match value {
            Some(Shown::Typed(value)) => value.text(style),
            Some(Shown::Sketched(sketch)) => sketch.text(style),
            Some(Shown::Bytes(bytes)) => style.bytes(bytes),
            Some(Shown::Missing) => "none".into(),
            None => "present".into(),
        };
        Ok(format!("{tag} {text}\n"))
    }
}

fn unknown_port(run: &Run, name: &str) -> Diagnostic {
    let names = Vec::from_iter(run.ports().map(|(_, name)| name));
    let error = Diagnostic::error(format!("the run has no port `{}`", name.escape_debug()));
    match names.iter().find(|own| own.strip_prefix(name) == Some("[0]")) {
        Some(first) => error.help(format!("it is a multiport; name a channel, such as `{first}`")),
        None => (error.suggest(name, names.iter().map(String::as_str)))
            .note("with no port, `echo` lists them all"),
    }
}

fn follow(
    run: &Run,
    subject: &Subject,
    options: &Options,
    console: &Console,
) -> Result<(), Diagnostic> {
    let tap = run.tap(subject.port, options.every.unwrap_or_default());
    let note = |message: String| console.print(&Diagnostic::new(Severity::Note, message));
    // With `--every`, it is what was asked for.
    let note_missed = |missed: u64| match missed {
        _ if options.every.is_some() => {}
        0 => {}
        1 => note("missed 1 value".into()),
        _ => note(format!("missed {missed} values")),
    };
    let (mut count, mut is_lost) = (0, false);
    for tapped in tap.map_err(Diagnostic::error)? {
        match tapped {
            Tapped::Sample(sample) => {
                (count, is_lost) = (count + 1, false);
                if !options.json {
                    note_missed(sample.missed);
                }
                match io::stdout().write_all(subject.line(&sample, options)?.as_bytes()) {
                    Ok(()) if Some(count) != options.count => {}
                    Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                        let message = format!("cannot write to standard output: {error}");
                        return Err(Diagnostic::error(message));
                    }
                    _ => return Ok(()),
                }
            }
            Tapped::Lost => {
                is_lost = true;
                note("the port's process is gone, so values may be missing here".into());
            }
            Tapped::End { missed } => note_missed(missed),
        }
    }
    match options.count {
        _ if is_lost => Err(Diagnostic::error("the run has ended without that process")),
        Some(asked) => Err(Diagnostic::error(format!(
            "the port's federate has ended after {count} of {asked} values"
        ))),
        None => Ok(()),
    }
}
