//! The certificate authority with which the HTTP proxy ends TLS. Its key never leaves memory.

use std::net::IpAddr;
use std::sync::Arc;

use quick_cache::sync::Cache;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use sayso_core::host::HostName;

use super::ProxyError;

const CACHED_HOSTS: usize = 256;

/// Issues a certificate for each host that a sandbox connects to.
pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    provider: Arc<CryptoProvider>,
    issued: Cache<HostName, Arc<ServerConfig>>,
}

impl Authority {
    pub(super) fn new(provider: Arc<CryptoProvider>) -> Result<Self, ProxyError> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Sayso sandbox authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { issuer, provider, issued: Cache::new(CACHED_HOSTS) })
    }

    pub(super) fn certificate_pem(&self) -> String {
        self.issuer.pem()
    }

    pub(super) fn server_config(&self, host: &HostName) -> Result<Arc<ServerConfig>, ProxyError> {
        self.issued.get_or_insert_with(host, || self.issue(host).map(Arc::new))
    }

    fn issue(&self, host: &HostName) -> Result<ServerConfig, ProxyError> {
        let name = host.as_str().trim_matches(['[', ']']);
        // Through a proxy, npm checks an IP address's certificate against the name `localhost`.
        let alias = name.parse::<IpAddr>().is_ok().then_some("localhost");
        let mut params = CertificateParams::new([name].into_iter().chain(alias).map(String::from).collect::<Vec<_>>())?;
        params.distinguished_name.push(DnType::CommonName, "Sayso sandbox proxy");
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 and later refuse a certificate without it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        Ok(config)
    }
}
