//! The console's address, and the secrets by which someone signs in to it.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use url::{Host, Url};
use uuid::Uuid;

use crate::id::{CardId, Digest};

/// How long a sign-in link can be used.
pub const LINK_LIFETIME: Duration = Duration::from_mins(10);
/// How long a browser stays signed in.
pub const LOGIN_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// How a link's secret begins, so that it is masked like any other credential if someone quotes it.
pub(crate) const LINK_PREFIX: &str = "sayso-link-";

/// The address at which browsers reach the console. It is HTTPS, or else on loopback, and has no path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConsoleUrl(Url);

/// Why an address can't be the console's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConsoleUrlError {
    #[error("write a web address, such as \"http://localhost:9464\" or \"https://sayso.example.com\"")]
    NotWeb,
    #[error(
        "plain HTTP would show logins to the network, so it is only for localhost, 127.0.0.1 and [::1]; \
         put a proxy that ends TLS in front of Sayso, and write its https:// address"
    )]
    PlainHttp,
    #[error("the console needs a host name of its own, with no path, query or user; write \"{0}\"")]
    NotAnOrigin(String),
}

impl FromStr for ConsoleUrl {
    type Err = ConsoleUrlError;

    fn from_str(text: &str) -> Result<Self, ConsoleUrlError> {
        let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|url| url.port() != Some(0)).ok_or(ConsoleUrlError::NotWeb)?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        let origin = url.origin().ascii_serialization();
        if url.scheme() == "http" && !is_loopback {
            Err(ConsoleUrlError::PlainHttp)
        } else if url.as_str().strip_suffix('/') != Some(&origin) {
            Err(ConsoleUrlError::NotAnOrigin(origin))
        } else {
            Ok(Self(url))
        }
    }
}

impl ConsoleUrl {
    pub fn as_url(&self) -> &Url {
        &self.0
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Returns whether the value of an `Origin` header names the console.
    pub fn is_origin(&self, origin: &str) -> bool {
        Url::parse(origin).is_ok_and(|url| url == self.0)
    }

    /// Returns whether the value of a `Host` header names the console.
    pub fn is_host(&self, host: &str) -> bool {
        self.is_origin(&format!("{}://{host}", self.0.scheme()))
    }

    /// Returns the address of a card's page.
    pub fn of_card(&self, card: &CardId) -> String {
        format!("{self}/cards/{card}")
    }

    /// Returns the address that signs someone in.
    pub fn of_link(&self, link: &ConsoleSecret) -> String {
        format!("{self}/login/{}", link.expose())
    }
}

/// Writes the address as an origin, with no closing slash.
impl fmt::Display for ConsoleUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

/// The secret of a sign-in link or of a login. It has 244 random bits, and only its digest is stored.
#[derive(Clone)]
pub struct ConsoleSecret(String);

impl ConsoleSecret {
    pub fn for_link() -> Self {
        Self(format!("{LINK_PREFIX}{}", Self::for_login().0))
    }

    pub fn for_login() -> Self {
        Self(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()))
    }

    /// Wraps what a browser sent, which may be anything.
    pub fn presented(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn digest(&self) -> Digest {
        Digest::of([&self.0])
    }

    /// Returns the token that this login's forms carry. Neither the store nor another site can work it out.
    pub fn form_token(&self) -> Digest {
        Digest::of(["form", &self.0])
    }
}

impl fmt::Debug for ConsoleSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

#[cfg(test)]
mod tests {
    use super::ConsoleUrlError::*;
    use super::*;
    use crate::guard::mask_credentials;

    #[test]
    fn an_address_is_https_or_on_loopback_and_has_no_path() {
        let origin = |text: &str| Err(NotAnOrigin(text.to_owned()));
        for (text, expected) in [
            (" HTTP://LocalHost:9464/ ", Ok("http://localhost:9464")),
            ("http://127.0.0.1", Ok("http://127.0.0.1")),
            ("http://[::1]:81", Ok("http://[::1]:81")),
            ("https://Sayso.example.com:443", Ok("https://sayso.example.com")),
            ("http://sayso.example.com", Err(PlainHttp)),
            ("http://localhost.example.com", Err(PlainHttp)),
            ("http://127.0.0.1@example.com", Err(PlainHttp)),
            ("http://0.0.0.0:9464", Err(PlainHttp)),
            ("http://192.168.1.4:9464", Err(PlainHttp)),
            ("https://example.com/sayso/", origin("https://example.com")),
            ("https://example.com/?next=/", origin("https://example.com")),
            ("https://me:word@example.com", origin("https://example.com")),
            ("localhost:9464", Err(NotWeb)),
            ("http://localhost:0", Err(NotWeb)),
            ("", Err(NotWeb)),
        ] {
            assert_eq!(text.parse::<ConsoleUrl>().map(|url| url.to_string()), expected.map(str::to_owned), "{text}");
        }
    }

    #[test]
    fn only_its_own_host_and_origin_name_the_console() {
        let url: ConsoleUrl = "https://sayso.example.com".parse().unwrap();
        assert!(url.is_host("SAYSO.example.com:443") && url.is_origin("https://sayso.example.com"));
        for host in ["example.com", "sayso.example.com:444", "a@sayso.example.com", "sayso.example.com/a", ""] {
            assert!(!url.is_host(host), "{host}");
        }
        for origin in ["null", "http://sayso.example.com", "https://sayso.example.com.example.org"] {
            assert!(!url.is_origin(origin), "{origin}");
        }
    }

    #[test]
    fn a_link_that_is_quoted_is_masked() {
        let url: ConsoleUrl = "http://localhost:9464".parse().unwrap();
        let link = ConsoleSecret::presented(&format!("{LINK_PREFIX}{}", Digest::of(["any"])));
        assert_eq!(mask_credentials(&url.of_link(&link)), "http://localhost:9464/login/[secret hidden]");
    }
}
