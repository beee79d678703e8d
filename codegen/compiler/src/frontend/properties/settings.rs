//! The target properties that concern a whole run.

use lfc_model::{Diagnostic, Property, Shape, ValueKind};
use lfc_program::units::FOREVER;
use lfc_program::{ClockSync, ClockSyncMode, LogLevel, OnLoss, Realtime, Settings};

use super::values::Reader;
use crate::frontend::report::{note, offer};

pub(crate) const NAMES: [&str; 23] = [
    "timeout",
    "fast",
    "keepalive",
    "start",
    "deadlines",
    "stop-delay",
    "workers",
    "single-threaded",
    "logging",
    "coordination",
    "coordination-options",
    "clock-sync",
    "clock-sync-options",
    "on-federate-loss",
    "silence-limit",
    "join-limit",
    "checkpoints",
    "settle",
    "microstep-limit",
    "realtime",
    "tracing",
    "auth",
    "comm-type",
];

pub(crate) fn read(properties: &[Property], reader: Reader) -> Settings {
    let mut settings = Settings::default();
    for property in properties {
        apply(property, &mut settings, reader);
    }
    let find = |name| properties.iter().find(|property| property.name.text == name);
    if let Some((workers, single)) = find("workers").zip(find("single-threaded"))
        && reader.boolean(single) == Some(true)
        && workers.value.text() != Some("1")
    {
        let error = Diagnostic::error("a single-threaded program has one worker");
        reader.report.add(error.at(workers.value.span).at(single.name.span).help("remove one"));
    }
    settings
}

/// Applies a property that [`NAMES`] lists.
pub(crate) fn apply(property: &Property, settings: &mut Settings, reader: Reader) -> Option<()> {
    match property.name.text.as_str() {
        "timeout" => {
            settings.timeout = Some(reader.time(property)?).filter(|it| (0..FOREVER).contains(it));
        }
        "fast" => settings.fast = reader.boolean(property)?,
        "keepalive" => settings.keepalive = reader.boolean(property)?,
        "start" => settings.starts_ready = reader.choice(property, &["now", "ready"])? == 1,
        "deadlines" => settings.ignores_deadlines = reader.choice(property, &["on", "off"])? == 1,
        "stop-delay" => settings.stop_delay = stop_delay(property, reader)?,
        "workers" => {
            settings.workers = Some(reader.count(property, 0..=1024)?).filter(|&it| it > 0)
        }
        "single-threaded" => {
            settings.workers = reader.boolean(property)?.then_some(1).or(settings.workers);
        }
        "logging" => {
            use LogLevel::*;
            let words = ["error", "warn", "warning", "info", "log", "debug"];
            settings.logging =
                [Error, Warn, Warn, Info, Log, Debug][reader.choice(property, &words)?];
        }
        "coordination" => {
            settings.decentralized =
                reader.choice(property, &["centralized", "decentralized"])? == 1;
        }
        "coordination-options" => {
            for option in reader.entries(property)? {
                coordination_option(option, reader);
            }
        }
        "clock-sync" => {
            use ClockSyncMode::*;
            let choice = reader.choice(property, &["off", "init", "initial", "on"])?;
            settings.clock_sync.mode = [Off, Initial, Initial, On][choice];
        }
        "clock-sync-options" => {
            for option in reader.entries(property)? {
                clock_option(option, &mut settings.clock_sync, reader);
            }
        }
        "on-federate-loss" => {
            settings.on_loss =
                [OnLoss::Stop, OnLoss::Continue][reader.choice(property, &["stop", "continue"])?];
        }
        "silence-limit" => settings.silence_limit = Some(limit(property, reader)?),
        "join-limit" => settings.join_limit = Some(limit(property, reader)?),
        "settle" => settings.settles = reader.boolean(property)?,
        "microstep-limit" => settings.microstep_limit = Some(reader.count(property, 1..=u32::MAX)?),
        "checkpoints" => settings.checkpoints = reader.boolean(property)?,
        "realtime" => {
            for option in reader.entries(property)? {
                realtime_option(option, &mut settings.realtime, reader);
            }
        }
        "tracing" => settings.trace = trace_name(property, reader)?,
        // Peers always authenticate each other, and QUIC always uses TLS.
        "auth" if reader.boolean(property)? => {}
        "comm-type" if reader.choice(property, &["TLS", "TCP", "SST"])? == 0 => {}
        name => {
            let message = format!("this `{name}` has no effect");
            let reason = "federates always authenticate each other, and use QUIC with TLS";
            reader.report.add(note(message).label(property.value.span, reason));
        }
    }
    Some(())
}

/// An empty name stands for the program's.
fn trace_name(property: &Property, reader: Reader) -> Option<Option<String>> {
    const NAME: &str = "trace-file-name";
    let ValueKind::Table(options) = &property.value.kind else {
        return Some(reader.boolean(property)?.then(String::new));
    };
    let mut name = String::new();
    for option in options {
        if option.name.text != NAME {
            return reader.report.fail(unknown_option(option, &[NAME]));
        }
        name = reader.shaped(option, Shape::Text)?.value.text()?.into();
    }
    Some(Some(name))
}

fn stop_delay(property: &Property, reader: Reader) -> Option<i64> {
    Some(reader.time(property)?).filter(|time| (0..FOREVER).contains(time)).or_else(|| {
        let error = Diagnostic::error("`stop-delay` must be a length of time");
        reader.report.fail(error.label(property.value.span, "write one such as `1 s`"))
    })
}

fn limit(property: &Property, reader: Reader) -> Option<i64> {
    Some(reader.time(property)?).filter(|&time| time >= Settings::LEAST_LIMIT).or_else(|| {
        let error = Diagnostic::error(format!("`{}` is too short", property.name));
        let reason = "the least is 100 ms, and `forever` is no limit";
        reader.report.fail(error.label(property.value.span, reason))
    })
}

fn coordination_option(option: &Property, reader: Reader) -> Option<()> {
    const INTERVAL: &str = "advance-message-interval";
    if option.name.text != INTERVAL {
        return reader.report.fail(unknown_option(option, &[INTERVAL]));
    }
    reader.time(option)?;
    let reason = "a federate asks for a tag when it needs one";
    reader.report.add(note(format!("`{INTERVAL}` has no effect")).label(option.name.span, reason));
    Some(())
}

fn clock_option(option: &Property, clock: &mut ClockSync, reader: Reader) -> Option<()> {
    match option.name.text.as_str() {
        "local-federates-on" => clock.local_federates = reader.boolean(option)?,
        "test-offset" => clock.test_offset = reader.time(option)?,
        "period" => clock.period = reader.time(option)?,
        "trials" => clock.trials = reader.count(option, 1..=1_000_000)?,
        "attenuation" => clock.attenuation = reader.count(option, 1..=1_000_000)?,
        "collect-stats" if !reader.boolean(option)? => {}
        "collect-stats" => reader.report.add(
            Diagnostic::warning("`collect-stats` has no effect")
                .label(option.name.span, "no statistics are kept"),
        ),
        _ => {
            let known = ["local-federates-on", "test-offset", "period", "trials", "attenuation"];
            reader.report.add(unknown_option(option, &known));
        }
    }
    Some(())
}

fn realtime_option(option: &Property, realtime: &mut Realtime, reader: Reader) -> Option<()> {
    match option.name.text.as_str() {
        "priority" => realtime.priority = Some(reader.count(option, Realtime::PRIORITIES)?),
        "cores" => {
            realtime.cores = option.value.text().and_then(Realtime::parse_cores).or_else(|| {
                let error = Diagnostic::error("`cores` cannot have this value");
                reader.report.fail(error.label(option.value.span, Realtime::EXPECTED_CORES))
            });
        }
        _ => reader.report.add(unknown_option(option, &["priority", "cores"])),
    }
    Some(())
}

fn unknown_option(Property { name, .. }: &Property, known: &[&str]) -> Diagnostic {
    let error = Diagnostic::error(format!("unknown option `{name}`")).at(name.span);
    offer(error, &name.text, known.iter().copied())
}
