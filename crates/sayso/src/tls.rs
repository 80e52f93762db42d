//! The TLS configuration that every outgoing connection shares.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use sayso_core::adapter::{Fault, Finding};

/// The variable that names a PEM file of further certificate authorities.
pub(crate) const CERT_FILE: &str = "SSL_CERT_FILE";

/// The client configuration, with the outcome of reading `SSL_CERT_FILE` if it is set.
static TLS: LazyLock<(Arc<ClientConfig>, Option<Finding>)> = LazyLock::new(|| {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    let file = std::env::var_os(CERT_FILE).filter(|path| !path.is_empty());
    let finding = file.map(|path| match add_authorities(&mut roots, Path::new(&path)) {
        Ok(count) => Finding::Ok { detail: format!("Certificate authorities trusted from {CERT_FILE}: {count}.") },
        Err(error) => {
            let fault = Fault::new(
                format!("{CERT_FILE} is ignored: {}: {error:#}.", path.display()),
                "Point it at a file of certificates in PEM form, or unset it.",
            );
            tracing::warn!("{fault}");
            Finding::Warning(fault)
        }
    });
    #[expect(deprecated, reason = "it takes the provider that `install_crypto` chose for every library")]
    let builder = ClientConfig::builder();
    (Arc::new(builder.with_root_certificates(roots).with_no_client_auth()), finding)
});

/// Installs the process's crypto provider. Call it first, because some libraries panic if there is none.
pub fn install_crypto() {
    #[expect(deprecated, reason = "ring is the one provider that every library here can use")]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if it has been done already.
    let _ = provider.install_default();
}

/// Returns the one client configuration. It trusts Mozilla's roots and the authorities in `SSL_CERT_FILE`.
pub(crate) fn tls() -> Arc<ClientConfig> {
    TLS.0.clone()
}

/// Reports how reading `SSL_CERT_FILE` went, if it is set.
pub(crate) fn diagnose() -> Option<Finding> {
    TLS.1.clone()
}

/// Adds the certificates in a PEM file, and counts them. It skips unusable ones, which system bundles often hold.
fn add_authorities(roots: &mut RootCertStore, path: &Path) -> Result<usize> {
    let pem = std::fs::read(path).context("it could not be read")?;
    let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().context("it is damaged")?;
    let (added, _) = roots.add_parsable_certificates(certificates);
    ensure!(added > 0, "it holds no certificate");
    Ok(added)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &str) -> Result<usize> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        add_authorities(&mut RootCertStore::empty(), file.path())
    }

    #[test]
    fn a_bundle_is_read_however_it_was_saved() {
        let pem = rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap().cert.pem();
        assert_eq!(read(&format!("# Company\n{pem}\n{pem}")).unwrap(), 2);
        assert_eq!(read(&format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap(), 1);
    }

    #[test]
    fn a_file_that_gives_no_authority_says_why() {
        assert_eq!(read("hello").unwrap_err().to_string(), "it holds no certificate");
        assert_eq!(read("-----BEGIN CERTIFICATE-----\nAAAA").unwrap_err().to_string(), "it is damaged");
    }
}
