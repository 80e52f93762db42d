//! Host names in one spelling, so that a rule, a card and a connection all mean the same host.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

const LONGEST_NAME: usize = 253;
const LONGEST_LABEL: usize = 63;

/// One exact host: a lower-case ASCII domain name, an IPv4 address, or an IPv6 address in brackets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostName(String);

/// The text is not one exact host.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not one exact host, such as `docs.example.com`: leave out any scheme, port, path or wildcard")]
pub struct HostNameError(String);

impl HostName {
    /// Returns the host of an address, if it has a valid one.
    pub fn of(url: &Url) -> Option<Self> {
        url.host_str()?.parse().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Tells whether this is `parent` or one of its subdomains.
    pub fn is_within(&self, parent: &Self) -> bool {
        self.0.strip_suffix(&parent.0).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl FromStr for HostName {
    type Err = HostNameError;

    /// Ignores letter case, outer spaces and a final dot, and turns an international name into its ASCII form.
    /// Percent escapes and octal, hex or short IPv4 addresses are refused, because programs read them differently.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = text.trim();
        let name = name.strip_suffix('.').unwrap_or(name);
        let host = match name.parse::<Ipv6Addr>().map(Host::Ipv6).or_else(|_| Host::parse(name)) {
            Ok(Host::Domain(domain)) if !name.contains('%') && is_domain(&domain) => Host::Domain(domain),
            Ok(Host::Ipv4(address)) if name.parse::<Ipv4Addr>().is_ok() => Host::Ipv4(address),
            Ok(Host::Ipv6(address)) => address.to_ipv4_mapped().map_or(Host::Ipv6(address), Host::Ipv4),
            _ => return Err(HostNameError(text.escape_debug().take(LONGEST_NAME).collect())),
        };
        Ok(Self(host.to_string()))
    }
}

fn is_domain(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=LONGEST_LABEL).contains(&label.len())
            && !label.starts_with('-')
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    name.len() <= LONGEST_NAME && name.split('.').all(is_label)
}

impl TryFrom<String> for HostName {
    type Error = HostNameError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<HostName> for String {
    fn from(host: HostName) -> Self {
        host.0
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(text: &str) -> HostName {
        text.parse().unwrap()
    }

    #[test]
    fn a_host_has_one_spelling() {
        for (written, expected) in [
            (" Docs.Example.COM. ", "docs.example.com"),
            ("bücher.example", "xn--bcher-kva.example"),
            ("192.0.2.7", "192.0.2.7"),
            ("::ffff:192.0.2.7", "192.0.2.7"),
            ("2001:DB8:0::1", "[2001:db8::1]"),
            ("[2001:db8::1]", "[2001:db8::1]"),
        ] {
            assert_eq!(host(written).as_str(), expected);
            assert_eq!(host(expected).as_str(), expected);
        }
    }

    #[test]
    fn what_is_not_exactly_one_host_is_refused() {
        let long = format!("{}.example", "a".repeat(LONGEST_LABEL + 1));
        let names = ["", ".", "*.example", "a.example:80", "https://a.example", "a.example/x", "me@a.example", "a b"];
        let ambiguous = ["a..example", "a.example..", "a\0.example", "%61.example", "0xc0.0.2.7", "192.519", "-a.b"];
        for text in names.into_iter().chain(ambiguous).chain([long.as_str()]) {
            assert!(text.parse::<HostName>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_whole_labels_make_a_subdomain() {
        assert!(host("api.forge.example").is_within(&host("forge.example")));
        assert!(!host("myforge.example").is_within(&host("forge.example")));
    }
}
