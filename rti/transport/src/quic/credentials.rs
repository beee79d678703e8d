//! The certificates of one run. Its authority exists only in the RTI's memory.

use std::sync::Arc;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::rustls::crypto::CryptoProvider;
use quinn_proto::rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use quinn_proto::rustls::server::WebPkiClientVerifier;
use quinn_proto::rustls::version::TLS13;
use quinn_proto::rustls::{CipherSuite, ClientConfig, RootCertStore, ServerConfig};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, date_time_ymd};
use serde::{Deserialize, Serialize};

use crate::quic::Error;

/// Changes when frames do, so that the handshake between different versions fails.
pub(crate) const PROTOCOL: &[u8] = b"lfc-multi/4";

/// What a certificate proves its holder to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Identity {
    /// A run has one.
    Rti,
    /// By its position in the program.
    Federate(usize),
    /// The same, where it calls an endpoint that [expects it back](super::Endpoint::expect_returns).
    /// Its last life may still have a link.
    Newcomer(usize),
}

impl Identity {
    pub(crate) fn host_name(self) -> String {
        match self {
            Self::Rti => "rti".into(),
            Self::Federate(index) | Self::Newcomer(index) => format!("federate-{index}"),
        }
    }

    /// Who a certificate, which the handshake has verified, was issued to.
    pub(crate) fn of(certificate: &CertificateDer) -> Option<Self> {
        let certificate = webpki::EndEntityCert::try_from(certificate).ok()?;
        match certificate.valid_dns_names().next()? {
            "rti" => Some(Self::Rti),
            name => name.strip_prefix("federate-")?.parse().ok().map(Self::Federate),
        }
    }
}

/// Signs the certificates of one run. Links trust no other.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Vec<u8>,
}

/// What one process needs to prove who it is, and to verify the others.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    certificate: Vec<u8>,
    key: Vec<u8>,
    authority: Vec<u8>,
}

impl Authority {
    /// With a fresh key, which is never written anywhere.
    pub fn new() -> Result<Self, Error> {
        let key = new_key()?;
        let mut params = timeless_params(&[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.distinguished_name.push(DnType::CommonName, "lfc-multi run");
        let certificate = params.self_signed(&key).map_err(Error::other)?.der().to_vec();
        Ok(Self { issuer: Issuer::new(params, key), certificate })
    }

    /// A fresh key and its certificate, with what is needed to check the others'.
    pub fn issue(&self, identity: Identity) -> Result<Credentials, Error> {
        let key = new_key()?;
        let params = timeless_params(&[identity.host_name()])?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(Error::other)?;
        Ok(Credentials {
            certificate: certificate.der().to_vec(),
            key: key.serialize_der(),
            authority: self.certificate.clone(),
        })
    }
}

/// Valid at every time that Linux can show, since a board with no battery starts in 1970. A run
/// trusts no authority but its own, so dates would protect nothing.
fn timeless_params(names: &[String]) -> Result<CertificateParams, Error> {
    let mut params = CertificateParams::new(names).map_err(Error::other)?;
    (params.not_before, params.not_after) = (date_time_ymd(1970, 1, 1), date_time_ymd(4096, 1, 1));
    Ok(params)
}

/// These keys take far less time to make and to verify than P-256's.
fn new_key() -> Result<KeyPair, Error> {
    KeyPair::generate_for(&rcgen::PKCS_ED25519).map_err(Error::other)
}

#[allow(deprecated, reason = "ring has no post-quantum keys, but builds far faster than aws-lc")]
fn provider() -> Arc<CryptoProvider> {
    let mut provider = quinn_proto::rustls::crypto::ring::default_provider();
    // Every QUIC has it, it is as strong as the keys, and it takes 10 rounds to AES-256's 14.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

impl Credentials {
    pub(crate) fn server_crypto(&self) -> Result<QuicServerConfig, Error> {
        let provider = provider();
        let verifier = WebPkiClientVerifier::builder_with_provider(self.roots()?, provider.clone());
        let verifier = verifier.build().map_err(Error::other)?;
        let builder =
            ServerConfig::builder_with_provider(provider).with_protocol_versions(&[&TLS13]);
        let builder = builder.map_err(Error::other)?.with_client_cert_verifier(verifier);
        let mut config =
            builder.with_single_cert(self.chain(), self.key()).map_err(Error::other)?;
        config.alpn_protocols = vec![PROTOCOL.into()];
        config.send_tls13_tickets = 0;
        config.try_into().map_err(Error::other)
    }

    pub(crate) fn client_crypto(&self, protocol: &[u8]) -> Result<QuicClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(provider());
        let builder = builder.with_protocol_versions(&[&TLS13]).map_err(Error::other)?;
        let builder = builder.with_root_certificates(self.roots()?);
        let config = builder.with_client_auth_cert(self.chain(), self.key());
        let mut config = config.map_err(Error::other)?;
        config.alpn_protocols = vec![protocol.into()];
        config.try_into().map_err(Error::other)
    }

    fn roots(&self) -> Result<Arc<RootCertStore>, Error> {
        let mut roots = RootCertStore::empty();
        roots.add(self.authority.clone().into()).map_err(Error::other)?;
        Ok(Arc::new(roots))
    }

    fn chain(&self) -> Vec<CertificateDer<'static>> {
        vec![self.certificate.clone().into()]
    }

    fn key(&self) -> PrivateKeyDer<'static> {
        PrivatePkcs8KeyDer::from(self.key.clone()).into()
    }

    /// These credentials, but trusting the authority of `other`.
    #[cfg(test)]
    pub(crate) fn trusting(self, other: &Self) -> Self {
        Self { authority: other.authority.clone(), ..self }
    }
}
