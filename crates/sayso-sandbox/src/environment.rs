//! The variables and generated files that make the usual tools work inside with no set-up.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::bubblewrap::{GENERATED, HOME, Kind, Mount};
use crate::listeners::Service;
use crate::settings::Speaker;

const PROXY: &str = "HTTP_PROXY HTTPS_PROXY http_proxy https_proxy";
const TRUST: &str = "SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO \
CARGO_HTTP_CAINFO DENO_CERT AWS_CA_BUNDLE CONDA_SSL_VERIFY NIX_SSL_CERT_FILE HEX_CACERTS_PATH \
COMPOSER_CAFILE npm_config_cafile";
/// Nobody is at a terminal, and a download may be held for a minute while its card waits.
const UNATTENDED: &str = "USER=agent LOGNAME=agent LANG=C.UTF-8 TERM=dumb PAGER=cat GIT_PAGER=cat GIT_EDITOR=true \
GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1 NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1 \
NODE_USE_ENV_PROXY=1 PIP_DEFAULT_TIMEOUT=120 UV_HTTP_TIMEOUT=120 CARGO_HTTP_TIMEOUT=120 COREPACK_ENABLE_DOWNLOAD_PROMPT=0";
/// Telemetry, audits and update checks would each raise a card.
const QUIET: &str = "DO_NOT_TRACK=1 DISABLE_TELEMETRY=1 NO_UPDATE_NOTIFIER=1 npm_config_audit=false \
npm_config_fund=false npm_config_update_notifier=false YARN_ENABLE_TELEMETRY=0 SCARF_ANALYTICS=false \
NEXT_TELEMETRY_DISABLED=1 NUXT_TELEMETRY_DISABLED=1 ASTRO_TELEMETRY_DISABLED=1 GATSBY_TELEMETRY_DISABLED=1 \
TURBO_TELEMETRY_DISABLED=1 STORYBOOK_DISABLE_TELEMETRY=1 NG_CLI_ANALYTICS=false WRANGLER_SEND_METRICS=false \
CHECKPOINT_DISABLE=1 DENO_NO_UPDATE_CHECK=1 PIP_DISABLE_PIP_VERSION_CHECK=1 HF_HUB_DISABLE_TELEMETRY=1 \
CONDA_NOTIFY_OUTDATED_CONDA=false DOTNET_CLI_TELEMETRY_OPTOUT=1 HOMEBREW_NO_ANALYTICS=1 HOMEBREW_NO_AUTO_UPDATE=1 \
GH_NO_UPDATE_NOTIFIER=1 COMPOSER_NO_AUDIT=1 RUSTUP_AUTO_INSTALL=0";
/// Stands in for `gh` and `glab` in a checkout, where they would have no token.
const FORGE_TOOL: &str = "#!/bin/sh\necho \"${0##*/} does not work here. Run 'git push origin HEAD', and then call the tool \
open_pull_request. To read, call the tools read_issue and read_pull_request.\" >&2\nexit 1\n";
/// Where programs look for each generated file.
const LINKS: [(&str, &str); 8] = [
    ("/etc/passwd", "passwd"),
    ("/etc/group", "group"),
    ("/etc/hosts", "hosts"),
    ("/etc/ssl/cert.pem", "ca.pem"),
    ("/etc/ssl/certs/ca-certificates.crt", "ca.pem"),
    ("/etc/pki/tls/certs/ca-bundle.crt", "ca.pem"),
    ("/etc/ssl/certs/java/cacerts", "ca.jks"),
    ("/etc/pki/java/cacerts", "ca.jks"),
];

/// Returns the variables of a confined sandbox, but for those of toolchains.
pub(crate) fn variables() -> Vec<(String, String)> {
    let proxy = Service::Http.address();
    let (host, port) = (proxy.ip(), proxy.port());
    let java = format!(
        "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} -Dhttps.proxyPort={port} \
         -Djavax.net.ssl.trustStore={GENERATED}/ca.jks"
    );
    let fixed = UNATTENDED.split(' ').chain(QUIET.split(' ')).filter_map(|pair| pair.split_once('='));
    fixed
        .map(|(name, value)| (name, value.to_owned()))
        .chain(PROXY.split(' ').map(|name| (name, format!("http://{proxy}"))))
        .chain(TRUST.split(' ').map(|name| (name, format!("{GENERATED}/ca.pem"))))
        .chain([("JAVA_TOOL_OPTIONS", java), ("GIT_CONFIG_SYSTEM", format!("{GENERATED}/gitconfig"))])
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

pub(crate) fn mounts() -> impl Iterator<Item = Mount> {
    let links = LINKS.into_iter().map(|(at, name)| Mount::new(at, Kind::Link(Path::new(GENERATED).join(name))));
    links.chain([Mount::new(GENERATED, Kind::Temporary { bytes: 1 << 20 })])
}

/// Returns the files that the launcher writes. Git is told to ignore `masked`, as it could not add them.
pub(crate) fn files<'a>(
    ca_pem: &str,
    speaker: &Speaker,
    masked: impl Iterator<Item = &'a Path>,
) -> Vec<(PathBuf, Vec<u8>)> {
    let files = [
        ("passwd", format!("agent:x:1000:1000::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n").into()),
        ("group", "agent:x:1000:\nnogroup:x:65534:\n".into()),
        ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ("ca.pem", ca_pem.into()),
        ("ca.jks", java_trust_store(ca_pem)),
        ("gh", FORGE_TOOL.into()),
        ("glab", FORGE_TOOL.into()),
        ("gitignore", masked.flat_map(ignore_pattern).collect()),
    ];
    let files = files.into_iter().map(|(name, content)| (Path::new(GENERATED).join(name), content));
    files.chain([git_settings(speaker)]).collect()
}

/// Returns the path and the content of git's configuration. It is the only generated file that names the speaker.
pub(crate) fn git_settings(speaker: &Speaker) -> (PathBuf, Vec<u8>) {
    let (name, email) = (git_identity(&speaker.name, "Sayso"), git_identity(&speaker.email, "sayso@sayso.invalid"));
    let settings = format!(
        "[user]\nname = \"{name}\"\nemail = \"{email}\"\n[core]\nexcludesFile = {GENERATED}/gitignore\n\
         [push]\ndefault = current\n[safe]\ndirectory = *\n"
    );
    (Path::new(GENERATED).join("gitconfig"), settings.into())
}

/// Makes a person's text safe between the quotes of git's configuration, and acceptable to git as a name.
fn git_identity(text: &str, fallback: &str) -> String {
    let text: String = text.chars().filter(|c| !c.is_control() && !"<>".contains(*c)).take(200).collect();
    let is_blank = text.chars().all(|c| c.is_whitespace() || ".,:;\"\\'".contains(c));
    if is_blank { fallback.into() } else { text.replace('\\', "\\\\").replace('"', "\\\"") }
}

fn ignore_pattern(path: &Path) -> Vec<u8> {
    let mut pattern = vec![b'/'];
    for byte in path.as_os_str().as_bytes() {
        match byte {
            b'\n' => pattern.push(b'?'),
            b'*' | b'?' | b'[' | b'\\' | b' ' => pattern.extend([b'\\', *byte]),
            _ => pattern.push(*byte),
        }
    }
    pattern.push(b'\n');
    pattern
}

/// Encodes the first certificate as a JKS key store. Java checks the closing digest only when given a password.
fn java_trust_store(ca_pem: &str) -> Vec<u8> {
    let Ok(certificate) = CertificateDer::from_pem_slice(ca_pem.as_bytes()) else { return Vec::new() };
    let length = u32::try_from(certificate.len()).unwrap_or_default();
    // The magic number, the format's version, the number of entries, and the tag of a trusted certificate.
    let header = [0xFEED_FEED_u32, 2, 1, 2].map(u32::to_be_bytes).concat();
    let (alias, date, kind, digest) = (b"\0\x05sayso", [0; 8], b"\0\x05X.509", [0; 20]);
    [&*header, alias, &date, kind, &length.to_be_bytes(), &certificate, &digest].concat()
}
