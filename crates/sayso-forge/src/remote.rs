//! A repository's address, and how git is let in there.

use std::fmt;
use std::path::{Path, PathBuf};

use sayso_core::forge::{ForgeError, ForgeKind};
use sayso_core::host::HostName;
use sayso_core::secret::{Secret, Secrets};
use url::Url;

use crate::git::{End, Git, Output};

/// Answers git from the environment with the shell's own `printf`, so that the token is in no file or argument list.
/// Unlike an extra header, it is bound to one origin, and so does not follow a redirect to another.
const CREDENTIAL_HELPER: &str =
    r#"!f() { test "$1" != get || printf 'username=x-access-token\npassword=%s\n' "$SAYSO_GIT_TOKEN"; }; f"#;
const SSH_COMMAND: &str = "ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=20";
const SYSTEM_CERTIFICATES: &str = "/etc/ssl/certs";
const PROXY_VARIABLES: &str = "https_proxy HTTPS_PROXY http_proxy all_proxy ALL_PROXY no_proxy NO_PROXY";
/// What git and ssh print, in lower case, when trying again would not help.
const DENIED: [&str; 9] = [
    "authentication failed",
    "could not read username",
    "permission denied",
    "access denied",
    "returned error: 401",
    "returned error: 403",
    "host key verification failed",
    "dubious ownership",
    "permission to ",
];
const NOT_FOUND: [&str; 5] = [
    "' not found",
    "repository not found",
    "could not be found",
    "does not appear to be a git repository",
    "is this a git repository",
];
const LONGEST_ERROR: usize = 1_500;

/// Where a repository is, with the token for it. It displays as its address, which holds no credential.
#[derive(Clone, Debug)]
pub struct Remote {
    address: Address,
    token: Option<Secret>,
}

#[derive(Clone, Debug)]
enum Address {
    Http(Url),
    /// The text is kept, because `host:path` is relative to a home folder and the URL is not.
    Ssh(Url, String),
    Local(PathBuf),
}

impl Remote {
    /// Reads an `https://`, `http://`, `ssh://` or `user@host:path` address, or a path, which may be relative to `folder`.
    pub fn parse(address: &str, folder: &Path, token: Option<Secret>) -> Result<Self, ForgeError> {
        let text = address.trim();
        // The address is never quoted, since it may hold a password.
        let invalid = |why: &dyn fmt::Display| ForgeError::Invalid(format!("the repository's address {why}"));
        let url = |text: &str| Url::parse(text).map_err(|error| invalid(&format!("is not valid: {error}")));
        let address = if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err(invalid(&"is empty, starts with a dash or holds a control character"));
        } else if text.contains("://") {
            let mut url = url(text)?;
            if url.password().is_some() || (url.scheme() != "ssh" && !url.username().is_empty()) {
                return Err(invalid(&"holds a credential: remove it, and name the token's variable in `token_env`"));
            }
            url.set_query(None);
            url.set_fragment(None);
            match url.scheme() {
                "http" | "https" => Address::Http(url),
                "ssh" => Address::Ssh(url.clone(), url.into()),
                "file" => Address::Local(url.to_file_path().map_err(|()| invalid(&"is not a path on this machine"))?),
                _ => return Err(invalid(&"must start with https://, http:// or ssh://, or be a path")),
            }
        } else if let Some((host, path)) = text.split_once(':').filter(|(host, _)| !host.contains('/')) {
            if path.starts_with(':') {
                return Err(invalid(&"names a remote helper, which is not supported"));
            }
            Address::Ssh(url(&format!("ssh://{host}/{}", path.trim_start_matches('/')))?, text.into())
        } else {
            Address::Local(std::path::absolute(folder.join(text)).map_err(|error| invalid(&error))?)
        };
        let token = token.map(|token| Secret::new(token.expose().trim()));
        if token.as_ref().is_some_and(|token| !token.expose().bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(ForgeError::Invalid("the repository's token holds a space or a special character".into()));
        }
        Ok(Self { address, token })
    }

    /// Returns the server's name, or None for a local path.
    pub fn host(&self) -> Option<HostName> {
        HostName::of(self.url()?)
    }

    /// Returns the kind of forge, if the host's name tells it.
    pub fn forge_kind(&self) -> Option<ForgeKind> {
        let host = self.host()?;
        match (host.as_str(), host.as_str().split('.').next()?) {
            ("ssh.github.com", _) | (_, "github") => Some(ForgeKind::GitHub),
            (name, _) if name.ends_with(".ghe.com") => Some(ForgeKind::GitHub),
            ("altssh.gitlab.com", _) | (_, "gitlab") => Some(ForgeKind::GitLab),
            ("codeberg.org", _) | (_, "gitea" | "forgejo") => Some(ForgeKind::Gitea),
            _ => None,
        }
    }

    /// Returns where such a forge usually has its API, or None for a local path.
    pub fn api_url(&self, kind: ForgeKind) -> Option<Url> {
        let host = self.host()?;
        let root = match &self.address {
            Address::Http(url) => url.origin().ascii_serialization(),
            _ => format!("https://{host}"),
        };
        let url = match (kind, host.as_str()) {
            (ForgeKind::GitHub, "github.com" | "ssh.github.com") => "https://api.github.com".into(),
            (ForgeKind::GitHub, name) if name.ends_with(".ghe.com") => format!("https://api.{name}"),
            (ForgeKind::GitHub, _) => format!("{root}/api/v3"),
            (ForgeKind::GitLab, "altssh.gitlab.com") => "https://gitlab.com/api/v4".into(),
            (ForgeKind::GitLab, _) => format!("{root}/api/v4"),
            (ForgeKind::Gitea, _) => format!("{root}/api/v1"),
        };
        url.parse().ok()
    }

    /// Tells whether the repository is a path on this machine.
    pub fn is_local(&self) -> bool {
        self.url().is_none()
    }

    pub(crate) fn url(&self) -> Option<&Url> {
        match &self.address {
            Address::Http(url) | Address::Ssh(url, _) => Some(url),
            Address::Local(_) => None,
        }
    }

    pub(crate) fn token(&self) -> Option<&Secret> {
        self.token.as_ref()
    }

    /// Finds a submodule's repository. The gateway's access is lent only to one on this same server, and any other must be
    /// a public HTTPS address.
    pub(crate) fn submodule(&self, address: &str) -> Result<Self, ForgeError> {
        let mut text = address.to_owned();
        if address.starts_with("./") || address.starts_with("../") {
            text = self.to_string().trim_end_matches('/').to_owned();
            for part in address.split('/').filter(|part| !matches!(*part, "" | ".")) {
                match (part, text.rfind(['/', ':'])) {
                    ("..", Some(at)) => text.truncate(at + usize::from(text.get(at..=at) == Some(":"))),
                    _ if text.ends_with(':') => text.push_str(part),
                    _ => text = format!("{text}/{part}"),
                }
            }
        }
        let remote = Self::parse(&text, Path::new("/"), None)?;
        let token = self.token.clone();
        match (&self.address, &remote.address) {
            (Address::Local(_), Address::Local(_)) => Ok(remote),
            (Address::Http(own), Address::Http(url)) if own.origin() == url.origin() => Ok(Self { token, ..remote }),
            // A submodule on the same server is fetched in the way that is known to work.
            (Address::Http(own), Address::Ssh(url, _)) if self.host() == remote.host() => {
                Self::parse(&(own.origin().ascii_serialization() + url.path()), Path::new("/"), token)
            }
            (Address::Ssh(..), Address::Ssh(..)) if self.host() == remote.host() => Ok(remote),
            (_, Address::Http(url))
                if url.scheme() == "https" && sayso_core::address::AddressPolicy::default().check_url(url).is_ok() =>
            {
                Ok(remote)
            }
            _ => Err(ForgeError::Invalid(format!("{remote} is neither on the repository's server nor public"))),
        }
    }

    /// Runs a git command that talks to this remote. Its errors have the token masked.
    pub(crate) async fn run(&self, git: Git) -> Result<Output, ForgeError> {
        let git = match &self.address {
            Address::Http(url) => self.with_http(git, url),
            Address::Ssh(..) => {
                let git = git.env("GIT_ALLOW_PROTOCOL", "ssh").env("GIT_SSH_COMMAND", SSH_COMMAND);
                git.inherit(["GIT_SSH_COMMAND", "HOME", "SSH_AUTH_SOCK"])
            }
            Address::Local(_) => git.env("GIT_ALLOW_PROTOCOL", "file"),
        };
        let output = git.output().await?;
        let stderr = Secrets::new(self.token.clone()).hide(output.stderr).chars().take(LONGEST_ERROR).collect();
        Ok(Output { stderr, ..output })
    }

    fn with_http(&self, git: Git, url: &Url) -> Git {
        let mut git = git.env("GIT_ALLOW_PROTOCOL", "http:https").inherit(PROXY_VARIABLES.split(' '));
        git = git.config("http.lowSpeedLimit", "1").config("http.lowSpeedTime", "60");
        if let Some(file) = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()) {
            git = git.env("GIT_SSL_CAINFO", file).env("GIT_SSL_CAPATH", SYSTEM_CERTIFICATES);
        }
        let Some(token) = &self.token else { return git };
        let helper = format!("credential.{}.helper", url.origin().ascii_serialization());
        git.config(&helper, CREDENTIAL_HELPER).env("SAYSO_GIT_TOKEN", token.expose())
    }
}

/// Turns a failed exchange with a remote into an error. What is not known to be lasting counts as passing.
pub(crate) fn check(output: Output) -> Result<Output, ForgeError> {
    let lower = output.stderr.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    match output.end {
        End::Success | End::Truncated => output.succeeded(),
        _ if says(&["no space left", "disk quota"]) => Err(ForgeError::Local(output.stderr)),
        _ if says(&DENIED) => Err(ForgeError::Denied(output.stderr)),
        _ if says(&NOT_FOUND) => Err(ForgeError::NotFound(output.stderr)),
        _ => Err(ForgeError::Unreachable(output.stderr)),
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.address {
            Address::Http(url) => url.fmt(f),
            Address::Ssh(_, text) => text.fmt(f),
            Address::Local(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(address: &str) -> Result<Remote, ForgeError> {
        Remote::parse(address, Path::new("/srv"), Some(Secret::new("t0ken\r\n")))
    }

    #[test]
    fn well_known_hosts_tell_their_forge_and_its_api() {
        for (address, api) in [
            (" https://GitHub.com/acme/shop.git ", "https://api.github.com/"),
            ("git@github.com:acme/shop.git", "https://api.github.com/"),
            ("https://github.acme.example/acme/shop", "https://github.acme.example/api/v3"),
            ("ssh://git@gitlab.com:22/acme/web/shop", "https://gitlab.com/api/v4"),
            ("http://gitea.example:3000/acme/shop", "http://gitea.example:3000/api/v1"),
        ] {
            let remote = remote(address).unwrap();
            assert_eq!(remote.api_url(remote.forge_kind().unwrap()).unwrap().as_str(), api);
        }
        assert_eq!(remote("work/a:b").unwrap().to_string(), "/srv/work/a:b");
    }

    #[test]
    fn a_credential_or_a_command_is_no_address() {
        for address in
            ["https://me:hunter2@a.example/b", "https://hunter2@a.example/b", "ext::hunter2", "-o hunter2", ""]
        {
            assert!(!remote(address).unwrap_err().to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_submodule_gets_the_token_only_on_the_same_server() {
        let parent = remote("https://forge.example/acme/shop.git").unwrap();
        for (address, expected, has_token) in [
            ("../lib.git", "https://forge.example/acme/lib.git", true),
            ("git@forge.example:acme/lib", "https://forge.example/acme/lib", true),
            ("https://other.example/lib", "https://other.example/lib", false),
        ] {
            let found = parent.submodule(address).unwrap();
            assert_eq!((found.to_string().as_str(), found.token.is_some()), (expected, has_token));
        }
        for address in ["/srv/payroll", "https://10.0.0.1/lib", "git@other.example:lib"] {
            assert!(parent.submodule(address).is_err(), "{address}");
        }
        let parent = remote("git@forge.example:acme/shop").unwrap();
        assert_eq!(parent.submodule("../../tools/lib").unwrap().to_string(), "git@forge.example:tools/lib");
    }
}
