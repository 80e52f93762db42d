//! The APIs of GitHub, GitLab and Gitea, behind [`Forge`].

mod client;
mod common;
mod gitea;
mod github;
mod gitlab;
mod text;
mod upsert;

use std::sync::Arc;

use rustls::ClientConfig;
use sayso_core::forge::{Forge, ForgeError, ForgeKind};
use url::Url;

use self::client::Client;
use crate::remote::Remote;

/// Makes a client for the remote's repository, with the remote's token. It calls nothing yet.
///
/// `api_url` defaults to [`Remote::api_url`]. Keep one client for each repository, since it remembers what it has
/// polled and when a rate limit ends.
pub fn connect(
    kind: ForgeKind,
    remote: &Remote,
    api_url: Option<Url>,
    tls: &ClientConfig,
) -> Result<Arc<dyn Forge>, ForgeError> {
    let invalid = |why: &str| ForgeError::Invalid(why.into());
    let address = remote.url().ok_or_else(|| invalid("a local repository has no forge: remove `forge`"))?;
    let root = api_url.or_else(|| remote.api_url(kind));
    let root = root.filter(|url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
    });
    let root = root.ok_or_else(|| invalid("`api_url` must be an http or https address with no credentials"))?;
    // A forge that is served under a path has that path in both addresses.
    let prefix = root.path().rsplit_once("/api/").map_or("", |(prefix, _)| prefix);
    let path = address.path().strip_prefix(&format!("{prefix}/")).unwrap_or(address.path()).trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    let mut names = path.rsplit('/');
    let (Some(name), Some(owner)) = (names.next(), names.next()) else {
        return Err(invalid("the repository's address must end in its owner and its name, such as `acme/shop`"));
    };
    let client = |repository: String| Client::new(&root, repository, remote.token().cloned(), tls);
    Ok(match kind {
        ForgeKind::GitHub => {
            Arc::new(github::GitHub { client: client(format!("repos/{owner}/{name}"))?, owner: owner.into() })
        }
        ForgeKind::Gitea => Arc::new(gitea::Gitea { client: client(format!("repos/{owner}/{name}"))? }),
        ForgeKind::GitLab => {
            Arc::new(gitlab::GitLab { client: client(format!("projects/{}", path.replace('/', "%2F")))? })
        }
    })
}
