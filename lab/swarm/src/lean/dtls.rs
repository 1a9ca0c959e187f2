//! A link's DTLS, which trusts only the certificate whose fingerprint was signalled.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Instant,
};

use bytes::BytesMut;
use rtc::{
    crypto::{HashAlgorithm, RTCCryptoProvider, default_provider},
    dtls::{
        config::{ClientAuthType, ConfigBuilder, ExtendedMasterSecretType, HandshakeConfig},
        crypto::Certificate,
        endpoint::{Endpoint, EndpointEvent},
        extension::extension_use_srtp::SrtpProtectionProfile,
    },
    shared::{
        TransportProtocol,
        error::{Error, Result},
    },
};

pub(super) const FINGERPRINT_HASH: &str = "sha-256";
/// DTLS and SCTP name their ends by address, but ICE chooses the path. This name stands for any.
pub(super) const OVER_ICE: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 5000);

/// The certificate that a peer shows on all its links.
#[derive(Clone)]
pub(super) struct Identity {
    provider: Arc<dyn RTCCryptoProvider>,
    certificate: Certificate,
}

impl Identity {
    pub(super) fn generate() -> Result<Self> {
        let provider = default_provider().map_err(|error| Error::Crypto(error.to_string()))?;
        let algorithm = &rcgen::PKCS_ECDSA_P256_SHA256;
        let certificate =
            Certificate::generate_self_signed_with_alg(["nearmesh".into()], algorithm, provider.crypto())?;
        Ok(Self { provider, certificate })
    }

    pub(super) fn fingerprint(&self) -> Result<String> {
        fingerprint(&*self.provider, &self.certificate.certificate[0])
    }

    fn handshake(self, is_client: bool, remote_fingerprint: String) -> Result<HandshakeConfig> {
        let provider = self.provider.clone();
        ConfigBuilder::default()
            .with_crypto_provider(self.provider)
            .with_certificates(vec![self.certificate])
            // Browsers ask for SRTP keys even where there is no media.
            .with_srtp_protection_profiles(vec![
                SrtpProtectionProfile::Srtp_Aead_Aes_128_Gcm,
                SrtpProtectionProfile::Srtp_Aes128_Cm_Hmac_Sha1_80,
            ])
            .with_extended_master_secret(ExtendedMasterSecretType::Require)
            .with_client_auth(ClientAuthType::RequireAnyClientCert)
            // WebRTC's certificates are self-signed, so the fingerprint takes the place of a chain.
            .with_insecure_skip_verify(true)
            .with_verify_peer_certificate(Some(Arc::new(move |certificates, _| {
                let shown = fingerprint(&*provider, certificates.first().ok_or(Error::ErrNonCertificate)?)?;
                let matches = shown.eq_ignore_ascii_case(&remote_fingerprint);
                matches.then_some(()).ok_or(Error::ErrNoMatchingCertificateFingerprint)
            })))
            .build(is_client, None)
    }
}

fn fingerprint(provider: &dyn RTCCryptoProvider, certificate: &[u8]) -> Result<String> {
    let hash = provider.crypto().hash(HashAlgorithm::Sha256, certificate);
    let hash = hash.map_err(|error| Error::Crypto(error.to_string()))?;
    Ok(hash.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":"))
}

pub(super) struct Dtls {
    endpoint: Endpoint,
    /// A client's, until it has a path to send its hello on.
    unstarted: Option<Arc<HandshakeConfig>>,
}

impl Dtls {
    pub(super) fn new(identity: Identity, is_client: bool, remote_fingerprint: String) -> Result<Self> {
        let config = Some(Arc::new(identity.handshake(is_client, remote_fingerprint)?));
        let (unstarted, server) = if is_client { (config, None) } else { (None, config) };
        Ok(Self { endpoint: Endpoint::new(OVER_ICE, TransportProtocol::UDP, server), unstarted })
    }

    pub(super) fn start(&mut self, now: Instant) -> Result<()> {
        self.unstarted.take().map_or(Ok(()), |config| self.endpoint.connect(now, OVER_ICE, config, None))
    }

    /// A record that is refused changes nothing: anyone can forge its source.
    pub(super) fn handle_datagram(&mut self, now: Instant, datagram: &[u8]) -> Vec<EndpointEvent> {
        self.endpoint.read(now, OVER_ICE, None, datagram.into()).unwrap_or_default()
    }

    pub(super) fn write(&mut self, now: Instant, packet: &[u8]) -> Result<()> {
        self.endpoint.write(now, OVER_ICE, packet)
    }

    pub(super) fn close(&mut self, now: Instant) {
        self.endpoint.stop(now, OVER_ICE);
    }

    pub(super) fn poll_transmit(&mut self) -> Option<BytesMut> {
        Some(self.endpoint.poll_transmit()?.message)
    }

    pub(super) fn poll_timeout(&self) -> Option<Instant> {
        self.endpoint.poll_timeout(&OVER_ICE)
    }

    pub(super) fn handle_timeout(&mut self, now: Instant) -> Result<()> {
        match self.poll_timeout() {
            Some(due) if due <= now => self.endpoint.handle_timeout(OVER_ICE, now),
            _ => Ok(()),
        }
    }
}
