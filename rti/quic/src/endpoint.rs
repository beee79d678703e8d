//! A process's UDP socket, on which it both calls and answers.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn::rustls::pki_types::CertificateDer;
use quinn::udp::UdpSocketState;
use quinn::{ClientConfig, EndpointConfig, ServerConfig, TokioRuntime, TransportConfig, VarInt};

use crate::link::{ABORTED, FINISHED};
use crate::{Credentials, Error, Identity, Link};

const HEARTBEAT: Duration = Duration::from_secs(2);
/// A process that is silent for this many milliseconds is lost.
const SILENCE_LIMIT: u32 = 20_000;
/// With the system's smaller default, loopback drops packets in every burst.
const SOCKET_BUFFER: usize = 4 << 20;
/// Larger packets double the throughput of loopback, which needs no search for its limit.
const LOOPBACK_MTU: u16 = 6500;
/// QUIC's default suits the internet, and makes a lost handshake packet cost a second.
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Endpoint {
    inner: quinn::Endpoint,
    identity: Identity,
}

/// Somebody who has called, and has yet to prove who they are.
pub struct Caller(quinn::Incoming);

impl Endpoint {
    /// Needs a tokio runtime.
    pub fn bind(address: SocketAddr, credentials: &Credentials) -> Result<Self, Error> {
        let cannot_bind = |error| Error::Other(format!("cannot listen on {address}: {error}"));
        let socket = std::net::UdpSocket::bind(address).map_err(cannot_bind)?;
        let state = UdpSocketState::new((&socket).into()).map_err(cannot_bind)?;
        state.set_recv_buffer_size((&socket).into(), SOCKET_BUFFER).map_err(cannot_bind)?;
        state.set_send_buffer_size((&socket).into(), SOCKET_BUFFER).map_err(cannot_bind)?;

        let (mut config, mut transport) = (EndpointConfig::default(), TransportConfig::default());
        transport
            .keep_alive_interval(Some(HEARTBEAT))
            .max_idle_timeout(Some(VarInt::from_u32(SILENCE_LIMIT).into()))
            .initial_rtt(INITIAL_ROUND_TRIP)
            .max_concurrent_bidi_streams(1u8.into())
            .max_concurrent_uni_streams(0u8.into());
        if address.ip().is_loopback() {
            config.max_udp_payload_size(LOOPBACK_MTU).map_err(Error::other)?;
            transport.initial_mtu(LOOPBACK_MTU).mtu_discovery_config(None);
        }
        let transport = Arc::new(transport);
        let mut server = ServerConfig::with_crypto(Arc::new(credentials.server_crypto()?));
        server.transport_config(transport.clone());
        let mut client = ClientConfig::new(Arc::new(credentials.client_crypto()?));
        client.transport_config(transport);

        let inner = quinn::Endpoint::new(config, Some(server), socket, Arc::new(TokioRuntime));
        let mut inner = inner.map_err(cannot_bind)?;
        inner.set_default_client_config(client);
        Ok(Self { inner, identity: credentials.identity })
    }

    pub fn address(&self) -> SocketAddr {
        self.inner.local_addr().expect("the socket is bound")
    }

    pub async fn connect(&self, address: SocketAddr, peer: Identity) -> Result<Link, Error> {
        let connecting = self.inner.connect(address, &peer.host_name()).map_err(Error::other)?;
        let connection = connecting.await?;
        let streams = connection.open_bi().await?;
        let link = Link::new(connection, streams);
        link.sender.send(&self.identity);
        Ok(link)
    }

    /// `None` once the endpoint is closed.
    pub async fn next_caller(&self) -> Option<Caller> {
        self.inner.accept().await.map(Caller)
    }

    /// Closes every link, with the reason if the run has failed.
    pub async fn close(&self, failure: Option<&str>) {
        let code = if failure.is_some() { ABORTED } else { FINISHED };
        self.inner.close(code, failure.unwrap_or_default().as_bytes());
        // Long enough to send the news. To see it acknowledged would delay every exit.
        tokio::time::timeout(Duration::from_millis(2), self.inner.wait_idle()).await.ok();
    }
}

impl Caller {
    pub fn address(&self) -> SocketAddr {
        self.0.remote_address()
    }

    pub async fn verify(self) -> Result<(Identity, Link), Error> {
        let connection = self.0.await?;
        let chain = connection.peer_identity().and_then(|any| any.downcast().ok());
        let chain: Box<Vec<CertificateDer>> = chain.unwrap_or_default();
        let streams = connection.accept_bi().await?;
        let mut link = Link::new(connection, streams);
        let claim: Identity = link.receiver.receive().await?;
        match chain.first() {
            Some(certificate) if claim.owns(certificate) => Ok((claim, link)),
            _ => Err(Error::other("its certificate is another process's")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Authority;

    const FEDERATE: Identity = Identity::Federate(3);

    fn bind(credentials: &Credentials) -> Endpoint {
        Endpoint::bind(([127, 0, 0, 1], 0).into(), credentials).unwrap()
    }

    fn issue() -> (Credentials, Credentials) {
        let authority = Authority::new().unwrap();
        (authority.issue(Identity::Rti).unwrap(), authority.issue(FEDERATE).unwrap())
    }

    async fn call(
        server: &Endpoint,
        client: &Endpoint,
        expected: Identity,
    ) -> (Result<(Identity, Link), Error>, Result<Link, Error>) {
        let answer = async { server.next_caller().await.unwrap().verify().await };
        tokio::join!(answer, client.connect(server.address(), expected))
    }

    #[tokio::test]
    async fn frames_of_any_size_arrive_in_order_and_so_does_a_reason() {
        let (rti, federate) = issue();
        let (server, client) = (bind(&rti), bind(&federate));
        let (answered, called) = call(&server, &client, Identity::Rti).await;
        let ((identity, mut answered), mut called) = (answered.unwrap(), called.unwrap());
        assert_eq!(identity, FEDERATE);

        let frames = [0, 1, 300_000, 5, 7_000].map(|size| "x".repeat(size));
        frames.iter().for_each(|frame| called.sender.send(frame));
        for frame in frames {
            assert_eq!(answered.receiver.receive::<String>().await.unwrap(), frame);
        }
        server.close(Some("no luck")).await;
        let end = called.receiver.receive::<String>().await;
        assert!(matches!(end, Err(Error::Aborted(reason)) if reason == "no luck"));
    }

    #[tokio::test]
    async fn a_caller_from_another_run_is_refused() {
        let (rti, _) = issue();
        let stranger = issue().1.trusting(&rti);
        let (answered, _) = call(&bind(&rti), &bind(&stranger), Identity::Rti).await;
        assert!(answered.err().unwrap().to_string().contains("invalid peer certificate"));
    }

    #[tokio::test]
    async fn a_server_from_another_run_or_of_another_name_is_refused() {
        let (rti, federate) = issue();
        for server in [issue().0.trusting(&rti), federate.clone()] {
            let (_, called) = call(&bind(&server), &bind(&federate), Identity::Rti).await;
            assert!(called.err().unwrap().to_string().contains("invalid peer certificate"));
        }
    }

    #[tokio::test]
    async fn a_federate_cannot_pass_for_another() {
        let (rti, mut federate) = issue();
        federate.identity = Identity::Federate(4);
        let (answered, _) = call(&bind(&rti), &bind(&federate), Identity::Rti).await;
        assert!(answered.err().unwrap().to_string().contains("another process's"));
    }
}
