//! Ping-pong through a process that only forwards: the best that an RTI which relays data can do.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};

use anyhow::{Result, ensure};

use super::{report_beginning, report_end, role_command, start_listener};
use crate::process::{Process, finish_all};

/// Room for a tag, a channel and a small value.
type Frame = [u8; 32];

pub fn run(count: u64) -> Result<f64> {
    let (mut relay, port) = start_listener(&mut role_command("tcp-relay", count)?)?;
    let pong = Process::start(role_command("tcp-pong", count)?.arg(&port))?;
    // The relay tells the two apart by the order in which they call.
    relay.wait_for("accepted", 1)?;
    let ping = Process::start(role_command("tcp-ping", count)?.arg(&port))?;
    finish_all([ping, pong, relay])?.seconds_for(count)
}

/// Knows whose turn it is, so it spends no call on finding out.
pub fn relay(count: u64) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("listening={}", listener.local_addr()?.port());
    let pong = without_delay(listener.accept()?.0)?;
    println!("accepted=1");
    let ping = without_delay(listener.accept()?.0)?;
    for _ in 0..count {
        forward(&ping, &pong)?;
        forward(&pong, &ping)?;
    }
    Ok(())
}

pub fn ping(count: u64, port: u16) -> Result<()> {
    let mut relay = connect(port)?;
    let (mut sent, mut received) = (Frame::default(), Frame::default());
    report_beginning();
    for number in 1..=count {
        sent[..8].copy_from_slice(&number.to_le_bytes());
        relay.write_all(&sent)?;
        relay.read_exact(&mut received)?;
        ensure!(received == sent, "frame {number} came back changed");
    }
    report_end(count);
    Ok(())
}

pub fn pong(count: u64, port: u16) -> Result<()> {
    let relay = connect(port)?;
    (0..count).try_for_each(|_| forward(&relay, &relay))
}

fn forward(mut from: &TcpStream, mut to: &TcpStream) -> Result<()> {
    let mut frame = Frame::default();
    from.read_exact(&mut frame)?;
    Ok(to.write_all(&frame)?)
}

fn connect(port: u16) -> Result<TcpStream> {
    without_delay(TcpStream::connect((Ipv4Addr::LOCALHOST, port))?)
}

fn without_delay(stream: TcpStream) -> Result<TcpStream> {
    stream.set_nodelay(true)?;
    Ok(stream)
}
