//! What generated programs are compared with. Each `run` passes a count of messages between
//! processes, and returns the seconds from the first send to the last receipt.

pub mod helics;
pub mod iceoryx;
mod large_message;
pub mod peers;
pub mod quic;
pub mod ring;
pub mod sleep_loop;
pub mod tcp_relay;
pub mod udp;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use clap::Parser;

pub use self::large_message::SIZE as LARGE_MESSAGE_SIZE;
use crate::clocks::monotonic_nanos;
use crate::process::Process;

/// Set where this executable has started itself to play a role.
const ROLE_VARIABLE: &str = "LFC_BENCH_ROLE";

/// One process of a baseline.
#[derive(Parser)]
pub enum Role {
    TcpRelay { count: u64 },
    TcpPing { count: u64, port: u16 },
    TcpPong { count: u64, port: u16 },
    UdpPing { count: u64, port: u16 },
    UdpPong { count: u64 },
    RingReceiver { count: u64, file: PathBuf },
    RingSender { count: u64, file: PathBuf },
    QuicReceiver { count: u64, certificate: PathBuf },
    QuicSender { count: u64, certificate: PathBuf, port: u16 },
}

impl Role {
    pub fn of_this_process() -> Option<Self> {
        env::var_os(ROLE_VARIABLE).map(|_| Self::parse())
    }

    pub fn play(self) -> Result<()> {
        match self {
            Self::TcpRelay { count } => tcp_relay::relay(count),
            Self::TcpPing { count, port } => tcp_relay::ping(count, port),
            Self::TcpPong { count, port } => tcp_relay::pong(count, port),
            Self::UdpPing { count, port } => udp::ping(count, port),
            Self::UdpPong { count } => udp::pong(count),
            Self::RingReceiver { count, file } => ring::receive(count, &file),
            Self::RingSender { count, file } => ring::send(count, &file),
            Self::QuicReceiver { count, certificate } => quic::receive(count, &certificate),
            Self::QuicSender { count, certificate, port } => quic::send(count, &certificate, port),
        }
    }
}

fn role_command(role: &str, count: u64) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.env(ROLE_VARIABLE, "1").args([role, &count.to_string()]);
    Ok(command)
}

/// Starts a process that others call, and waits for its port.
fn start_listener(command: &mut Command) -> Result<(Process, String)> {
    let mut process = Process::start(command)?;
    let port = process.wait_for("listening", 1)?[0];
    Ok((process, port.to_string()))
}

fn report_beginning() {
    println!("began={}", monotonic_nanos());
}

fn report_end(count: u64) {
    println!("ended={} checked={count}", monotonic_nanos());
}
