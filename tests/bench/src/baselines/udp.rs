//! Ping-pong in bare datagrams between two processes that never sleep: a bound on any QUIC.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use anyhow::{Result, ensure};

use super::{report_beginning, report_end, role_command, start_listener};
use crate::process::{Process, finish_all};

type Datagram = [u8; size_of::<u64>()];

pub fn run(count: u64) -> Result<f64> {
    let (pong, port) = start_listener(&mut role_command("udp-pong", count)?)?;
    let ping = Process::start(role_command("udp-ping", count)?.arg(&port))?;
    finish_all([ping, pong])?.seconds_for(count)
}

pub fn ping(count: u64, port: u16) -> Result<()> {
    let socket = bind()?;
    report_beginning();
    for number in 1..=count {
        socket.send_to(&number.to_le_bytes(), (Ipv4Addr::LOCALHOST, port))?;
        ensure!(receive(&socket)?.0 == number.to_le_bytes(), "{number} came back changed");
    }
    report_end(count);
    Ok(())
}

pub fn pong(count: u64) -> Result<()> {
    let socket = bind()?;
    println!("listening={}", socket.local_addr()?.port());
    for _ in 0..count {
        let (datagram, from) = receive(&socket)?;
        socket.send_to(&datagram, from)?;
    }
    Ok(())
}

fn bind() -> Result<UdpSocket> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn receive(socket: &UdpSocket) -> Result<(Datagram, SocketAddr)> {
    let mut datagram = Datagram::default();
    loop {
        match socket.recv_from(&mut datagram) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            received => return Ok((datagram, received?.1)),
        }
    }
}
