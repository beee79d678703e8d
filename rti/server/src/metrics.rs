//! `--metrics`: health, readiness, and the counters of `top` as OpenMetrics, over HTTP.
//!
//! It is a viewer like any other, so it asks the processes and needs nothing of their drivers.

use std::fmt::Write;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::sync::Mutex;
use std::time::Duration;

use lfc_program::inspection::{
    ConnectionReport, Greeting, PartitionReport, Reply, Report, Request, VERSION,
};
use lfc_program::{Plan, ProcessId, Program};
use lfc_transport::http::{self, Response};
use lfc_transport::inspection::{Address, Channel};
use lfc_transport::system::without_signals;

const PATIENCE: Duration = Duration::from_secs(3);
const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Watched {
    id: ProcessId,
    is_relayed: bool,
    /// A process counts its messages only while one is open.
    channel: Option<Channel>,
}

/// Serves until the process ends, if the flag asks for it. `start` gives the run's start time, once
/// it has one.
pub fn serve(
    plan: &Plan,
    processes: &[ProcessId],
    is_launcher: bool,
    start: impl Fn() -> Option<i64> + Send + Sync + 'static,
) -> Result<(), String> {
    let Some(address) = plan.options.metrics else { return Ok(()) };
    let explain = |error: io::Error| format!("--metrics: cannot listen on {address}: {error}");
    let listener = TcpListener::bind(address).map_err(explain)?;
    let watch = |&id: &ProcessId| {
        let has_host = plan.program.processes[id].group.host.is_some();
        let is_relayed = is_launcher && has_host && !plan.options.flags.all_local;
        Watched { id, is_relayed, channel: None }
    };
    let (watched, program) =
        (Mutex::new(Vec::from_iter(processes.iter().map(watch))), plan.program.clone());
    let answer = move |request: &http::Request| {
        let (path, run) = (request.target.split('?').next().unwrap_or_default(), start());
        let reports = |keeps| {
            let mut watched = watched.lock().unwrap_or_else(|it| it.into_inner());
            let report = |it: &mut Watched| {
                (it.id, run.ok_or(ErrorKind::NotFound).and_then(|run| it.report(run, keeps)))
            };
            Vec::from_iter(watched.iter_mut().map(report))
        };
        match path {
            "/metrics" => {
                Response::ok(MEDIA_TYPE, exposition(&program, &reports(true)).into_bytes())
            }
            "/healthz" => verdict(&program, &reports(false), false),
            "/readyz" if run.is_some() => verdict(&program, &reports(false), true),
            "/readyz" => Response::refusal(UNAVAILABLE, "the run has not started\n"),
            _ => Response::refusal("404 Not Found", "there are /metrics, /healthz and /readyz\n"),
        }
    };
    let thread = std::thread::Builder::new().name("lf-metrics".into());
    without_signals(|| thread.spawn(move || http::serve(&listener, &answer)))
        .map(drop)
        .map_err(explain)
}

type Answer = (ProcessId, Result<Report, ErrorKind>);

impl Watched {
    fn report(&mut self, run: i64, keeps: bool) -> Result<Report, ErrorKind> {
        let was_open = self.channel.is_some();
        let mut ask = || -> io::Result<_> {
            let mut channel = self.channel.take().map_or_else(|| self.open(run), Ok)?;
            channel.send(&Request::Report)?;
            match channel.receive()? {
                Reply::Report(report) => Ok((channel, report)),
                _ => Err(ErrorKind::InvalidData.into()),
            }
        };
        match ask().map_err(|error| error.kind()) {
            Ok((channel, report)) => {
                // Each new call to another host would be a login.
                self.channel = (keeps || was_open || self.is_relayed).then_some(channel);
                Ok(report)
            }
            // It may have been started again.
            Err(kind) if was_open && kind != ErrorKind::WouldBlock => self.report(run, keeps),
            Err(kind) => Err(kind),
        }
    }

    fn open(&self, run: i64) -> io::Result<Channel> {
        let mut channel =
            Address { run, process: self.id.0, is_relayed: self.is_relayed }.call()?;
        channel.set_patience(Some(PATIENCE))?;
        if channel.receive::<u32>()? != VERSION {
            return Err(ErrorKind::InvalidData.into());
        }
        channel.receive::<Greeting>().map(|_| channel)
    }
}

const UNAVAILABLE: &str = "503 Service Unavailable";

/// A process that is not there may be on its way, so it is not ready but does no harm to health. A
/// transient need never come.
fn verdict(program: &Program, answers: &[Answer], needs_all: bool) -> Response {
    let mut troubles = String::new();
    for (id, answer) in answers {
        let group = &program.processes[*id].group;
        let is_needed = needs_all && !program.federates[group.federates[0]].is_transient;
        let trouble = match answer {
            Ok(report) if report.partitions.iter().any(|it| it.has_failed) => "has failed",
            Err(ErrorKind::WouldBlock) => "does not answer",
            Err(_) if is_needed => "is not in the run",
            _ => continue,
        };
        writeln!(troubles, "`{}` {trouble}", group.name).ok();
    }
    match troubles.is_empty() {
        true => Response::ok("text/plain; charset=utf-8", &b"ok\n"[..]),
        false => Response::refusal(UNAVAILABLE, &troubles),
    }
}

fn seconds(nanos: i64) -> f64 {
    nanos as f64 / 1e9
}

fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

/// A name, whether it is a counter, what it tells, and how to read it.
type Family<T> = (&'static str, bool, &'static str, fn(&T) -> Option<f64>);

fn add_families<T>(text: &mut String, families: &[Family<T>], rows: &[(String, &T)]) {
    for &(name, is_counter, help, read) in families {
        let (kind, suffix) = if is_counter { ("counter", "_total") } else { ("gauge", "") };
        writeln!(text, "# TYPE lf_{name} {kind}\n# HELP lf_{name} {help}").ok();
        for (labels, value) in rows.iter().filter_map(|(labels, row)| Some((labels, read(row)?))) {
            writeln!(text, "lf_{name}{suffix}{{{labels}}} {value}").ok();
        }
    }
}

fn exposition(program: &Program, answers: &[Answer]) -> String {
    let reports = || answers.iter().filter_map(|(_, answer)| answer.as_ref().ok());
    let mut text = String::new();

    let name = |id: ProcessId| label("process", &program.processes[id].group.name);
    let processes = Vec::from_iter(answers.iter().map(|(id, answer)| (name(*id), answer)));
    add_families::<Result<Report, ErrorKind>>(
        &mut text,
        &[
            ("process_up", false, "Whether the process answers.", |it| Some(it.is_ok().into())),
            ("process_cpu_seconds", true, "Processor time.", |it| {
                Some(seconds(it.as_ref().ok()?.cpu_time))
            }),
            ("process_memory_bytes", false, "Resident memory.", |it| {
                Some(it.as_ref().ok()?.memory as f64)
            }),
        ],
        &processes,
    );

    let name = |it: &PartitionReport| label("federate", &program.partitions[it.id].name);
    let federates =
        Vec::from_iter(reports().flat_map(|it| &it.partitions).map(|it| (name(it), it)));
    add_families::<PartitionReport>(
        &mut text,
        &[
            ("logical_time_seconds", false, "The time of the latest tag.", |it| {
                Some(seconds(it.tag.time.max(0)))
            }),
            ("lag_seconds", false, "How far that is behind physical time.", |it| {
                it.lag.map(seconds)
            }),
            ("cpu_seconds", true, "Processor time.", |it| Some(seconds(it.cpu_time))),
            ("restarts", true, "How often it was started again.", |it| Some(it.restarts.into())),
            ("missed_deadlines", true, "Since its process started.", |it| {
                Some(it.missed_deadlines as f64)
            }),
            ("failed", false, "Whether it has failed.", |it| Some(it.has_failed.into())),
        ],
        &federates,
    );

    let connections = reports().flat_map(|it| &it.connections).map(|it| {
        let connection = &program.connections[it.id];
        let ends = [("from", connection.from), ("to", connection.to)];
        (ends.map(|(end, port)| label(end, &program.port_path(port))).join(","), it)
    });
    add_families::<ConnectionReport>(
        &mut text,
        &[
            ("messages", true, "Values delivered since the first scrape.", |it| {
                Some(it.count as f64)
            }),
            ("message_bytes", true, "Their size.", |it| Some(it.bytes? as f64)),
            ("backlog", false, "Values that wait at the receiver.", |it| Some(it.backlog as f64)),
        ],
        &Vec::from_iter(connections),
    );
    text + "# EOF\n"
}
