//! How fast federations pass messages, beside baselines that do the same work.

use std::process::Command;

use anyhow::Result;

use super::Bench;
use crate::baselines::helics::Helics;
use crate::baselines::{LARGE_MESSAGE_SIZE, quic, ring, tcp_relay, udp};
use crate::compiler::Transport::{Auto, Quic};
use crate::figure::Figure;
use crate::figure::Goal::AtLeast;
use crate::process;
use crate::samples::{Trial, interleave};
use crate::throughput::{trial, trial_of};

const ROUND_TRIPS: &str = "round trips/s";
const TAGS: &str = "tags/s";
/// Node spends the first half second or so compiling.
const SCRIPT_SECONDS: f64 = 5.0;
const RELAY: &str = "TCP relay";

pub fn ping_pong(bench: &Bench) -> Result<Vec<Figure>> {
    let helics = Helics::build(&bench.helics, &bench.compiler.output)?;
    let c = bench.compiler.build("PingPong")?;
    let rust = bench.compiler.build("PingPongRust")?;
    let script = bench.compiler.build("PingPongTypeScript")?;
    let script = &script;
    let script_on = |transport| {
        trial_of(SCRIPT_SECONDS, move |count| {
            process::run(&mut script.counting(transport, count))?.seconds_for(count)
        })
    };
    let trials = [
        trial(tcp_relay::run)?,
        trial(udp::run)?,
        trial(|count| helics.run_ping_pong(count))?,
        federation(|count| c.counting(Auto, count))?,
        federation(|count| rust.counting(Auto, count))?,
        script_on(Auto)?,
        federation(|count| c.counting(Quic, count))?,
        federation(|count| rust.counting(Quic, count))?,
        script_on(Quic)?,
    ];
    let [relay, udp, helics, c, rust, script, c_quic, rust_quic, script_quic] =
        interleave(bench.rounds, trials)?;

    let figure = |name, samples| Figure::new(format!("Ping-pong, {name}"), ROUND_TRIPS, samples);
    let near_c = AtLeast(1.0 / 1.2);
    Ok(vec![
        figure(RELAY, &relay),
        figure("bare UDP", &udp).against(RELAY, &relay),
        figure("HELICS", &helics).against(RELAY, &relay),
        figure("C, same host", &c).against(RELAY, &relay).goal(AtLeast(30.0)),
        figure("C, QUIC", &c_quic).against("bare UDP", &udp).goal(AtLeast(1.0 / 1.5)),
        figure("Rust, same host", &rust).against("C", &c).goal(near_c),
        figure("Rust, QUIC", &rust_quic).against("C", &c_quic).goal(near_c),
        figure("TypeScript, same host", &script).against(RELAY, &relay).goal(AtLeast(5.0)),
        figure("TypeScript, QUIC", &script_quic).against(RELAY, &relay),
    ])
}

pub fn pipeline(bench: &Bench) -> Result<Vec<Figure>> {
    let helics = Helics::build(&bench.helics, &bench.compiler.output)?;
    let program = bench.compiler.build("Pipeline")?;
    let trials = [
        trial(|count| helics.run_pipeline(count))?,
        federation(|count| program.ticking(Auto, count))?,
        federation(|count| program.ticking(Quic, count))?,
    ];
    let [helics, same_host, quic] = interleave(bench.rounds, trials)?;

    let figure = |name, samples| Figure::new(format!("Pipeline of 3, {name}"), TAGS, samples);
    Ok(vec![
        figure("HELICS", &helics),
        figure("same host", &same_host).against("HELICS", &helics).goal(AtLeast(100.0)),
        figure("QUIC", &quic).against("HELICS", &helics).goal(AtLeast(30.0)),
    ])
}

pub fn fan_in(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("FanIn")?;
    let trials = [
        trial(tcp_relay::run)?,
        federation(|count| program.ticking(Auto, count))?,
        federation(|count| program.ticking(Quic, count))?,
    ];
    let [relay, same_host, quic] = interleave(bench.rounds, trials)?;

    let figure = |name, samples| Figure::new(format!("Fan-in of 64, {name}"), TAGS, samples);
    Ok(vec![
        Figure::new("TCP relay, beside the fan-in", ROUND_TRIPS, &relay),
        figure("same host", &same_host).against(RELAY, &relay).goal(AtLeast(2.0)),
        figure("QUIC", &quic).against(RELAY, &relay).goal(AtLeast(0.6)),
    ])
}

pub fn large_messages(bench: &Bench) -> Result<Vec<Figure>> {
    let program = bench.compiler.build("LargeMessages")?;
    let trials = [
        trial(ring::run)?,
        federation(|count| program.counting(Auto, count))?,
        trial(quic::run)?,
        federation(|count| program.counting(Quic, count))?,
    ];
    let megabytes = LARGE_MESSAGE_SIZE as f64 / 1e6;
    let trials = trials.map(|messages| Box::new(move || Ok(messages()? * megabytes)) as Trial);
    let [ring, same_host, quinn, quic] = interleave(bench.rounds, trials)?;

    let figure = |name, samples| Figure::new(format!("1 MiB messages, {name}"), "MB/s", samples);
    Ok(vec![
        figure("bare ring", &ring),
        figure("same host", &same_host).against("bare ring", &ring).goal(AtLeast(0.7)),
        figure("bare quinn", &quinn),
        figure("QUIC", &quic).against("bare quinn", &quinn).goal(AtLeast(0.7)),
    ])
}

fn federation<'a>(command: impl Fn(u64) -> Command + 'a) -> Result<Trial<'a>> {
    trial(move |count| process::run(&mut command(count))?.seconds_for(count))
}
