//! Large messages on one stream of bare quinn, with the settings that suit loopback best.

use std::fs;
use std::net::{Ipv4Addr, UdpSocket};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::PrivatePkcs8KeyDer;
use quinn::udp::UdpSocketState;
use quinn::{ClientConfig, Endpoint, EndpointConfig, ServerConfig, TokioRuntime, TransportConfig};
use tempfile::NamedTempFile;

use super::{large_message, report_beginning, report_end, role_command, start_listener};
use crate::process::{Process, finish_all};

const MTU: u16 = 6500;
const SOCKET_BUFFER: usize = 4 << 20;
const SERVER_NAME: &str = "localhost";

pub fn run(count: u64) -> Result<f64> {
    let file = NamedTempFile::new()?;
    let (receiver, port) = start_listener(role_command("quic-receiver", count)?.arg(file.path()))?;
    let sender = Process::start(role_command("quic-sender", count)?.arg(file.path()).arg(port))?;
    finish_all([sender, receiver])?.seconds_for(count)
}

#[tokio::main(flavor = "current_thread")]
pub async fn send(count: u64, certificate: &Path, port: u16) -> Result<()> {
    let mut roots = RootCertStore::empty();
    roots.add(fs::read(certificate)?.into())?;
    let mut config = ClientConfig::with_root_certificates(Arc::new(roots))?;
    config.transport_config(transport());
    let (endpoint, address) = (bind(None)?, (Ipv4Addr::LOCALHOST, port).into());
    let connection = endpoint.connect_with(config, address, SERVER_NAME)?.await?;
    let (mut stream, message) = (connection.open_uni().await?, large_message::prepare().leak());

    report_beginning();
    for _ in 0..count {
        // quinn keeps a reference to a chunk, where `write_all` would copy it.
        stream.write_chunk((&*message).into()).await?;
    }
    connection.closed().await;
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
pub async fn receive(count: u64, certificate: &Path) -> Result<()> {
    let identity = rcgen::generate_simple_self_signed([SERVER_NAME.into()])?;
    fs::write(certificate, identity.cert.der())?;
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let mut config = ServerConfig::with_single_cert(vec![identity.cert.der().clone()], key.into())?;
    config.transport_config(transport());
    let endpoint = bind(Some(config))?;
    println!("listening={}", endpoint.local_addr()?.port());
    let connection = endpoint.accept().await.context("the endpoint closed")?.await?;
    let (mut stream, mut message) = (connection.accept_uni().await?, vec![0; large_message::SIZE]);

    for _ in 0..count {
        stream.read_exact(&mut message).await?;
        large_message::check_ends(&mut message)?;
    }
    report_end(count);
    connection.close(0u8.into(), b"");
    endpoint.wait_idle().await;
    large_message::check_middle(&message)
}

fn transport() -> Arc<TransportConfig> {
    let mut transport = TransportConfig::default();
    transport.initial_mtu(MTU).mtu_discovery_config(None);
    Arc::new(transport)
}

fn bind(server: Option<ServerConfig>) -> Result<Endpoint> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    let state = UdpSocketState::new((&socket).into())?;
    state.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER)?;
    state.set_send_buffer_size((&socket).into(), SOCKET_BUFFER)?;
    let mut config = EndpointConfig::default();
    config.max_udp_payload_size(MTU)?;
    Ok(Endpoint::new(config, server, socket, Arc::new(TokioRuntime))?)
}
