//! Which addresses `web_fetch` may reach: public ones, and the operator's exact exceptions.

#[cfg(test)]
mod tests;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

pub const ALLOW_HOSTS: &str = "SAYSO_HTTP_ALLOW_HOSTS";
pub const ALLOW_CIDRS: &str = "SAYSO_HTTP_ALLOW_CIDRS";
/// The most entries in each list.
const ENTRY_LIMIT: usize = 64;

const INTERNAL_SUFFIXES: &[&str] = &["localhost", "localdomain", "internal", "local", "lan", "corp", "home.arpa"];
const METADATA_NAMES: &[&str] = &["metadata", "metadata.google.internal", "metadata.goog", "instance-data"];

/// The operator's exceptions to the rule that only public addresses can be reached.
#[derive(Clone, Debug, Default)]
pub struct AddressPolicy {
    hosts: Vec<Host>,
    networks: Vec<IpNet>,
}

/// Why a list of exceptions can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PolicyError {
    #[error("{0} has more than {ENTRY_LIMIT} entries")]
    TooMany(&'static str),
    #[error("`{0}` in {ALLOW_HOSTS} is not one exact host: leave out any scheme, port, path or wildcard")]
    Host(String),
    #[error("`{0}` in {ALLOW_CIDRS} is not a network such as `10.1.0.0/16`")]
    Network(String),
}

/// Why an address may not be reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Blocked {
    #[error("only http and https addresses can be fetched")]
    Scheme,
    #[error("{0} is not a public address, and neither {ALLOW_HOSTS} nor {ALLOW_CIDRS} names it")]
    Private(#[serde(skip)] String),
    #[error("{0} is a cloud metadata address, which nothing opens")]
    Metadata(#[serde(skip)] String),
}

impl AddressPolicy {
    /// Takes the values of [`ALLOW_HOSTS`] and [`ALLOW_CIDRS`], whose entries are separated by commas or spaces.
    pub fn new(allow_hosts: &str, allow_cidrs: &str) -> Result<Self, PolicyError> {
        let host = |entry: &str| parse_host(entry).ok_or_else(|| PolicyError::Host(entry.to_owned()));
        let network = |entry: &str| {
            let parsed = entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| PolicyError::Network(entry.to_owned()))
        };
        Ok(Self {
            hosts: entries(ALLOW_HOSTS, allow_hosts, host)?,
            networks: entries(ALLOW_CIDRS, allow_cidrs, network)?,
        })
    }

    /// Checks an address before its name is resolved. Call it for each redirect too.
    pub fn check_url(&self, url: &Url) -> Result<(), Blocked> {
        match url.host_str().filter(|_| matches!(url.scheme(), "http" | "https")) {
            Some(host) => self.check_host(host),
            None => Err(Blocked::Scheme),
        }
    }

    /// Checks one address that `host` resolves to. Call it for each, and connect to no other.
    pub fn check_resolved(&self, host: &str, address: IpAddr) -> Result<(), Blocked> {
        if is_metadata(address) {
            return Err(Blocked::Metadata(host.to_owned()));
        }
        let excepted = || {
            self.networks.iter().any(|network| network.contains(&address.to_canonical()))
                || parse_host(host).is_some_and(|host| self.hosts.contains(&host))
        };
        if is_public(address) || excepted() { Ok(()) } else { Err(Blocked::Private(host.to_owned())) }
    }

    pub(crate) fn check_host(&self, host: &str) -> Result<(), Blocked> {
        match &parse_host(host) {
            Some(Host::Ipv4(address)) => self.check_resolved(host, (*address).into()),
            Some(Host::Ipv6(address)) => self.check_resolved(host, (*address).into()),
            Some(Host::Domain(name)) if METADATA_NAMES.contains(&name.as_str()) => Err(Blocked::Metadata(name.clone())),
            // A listed network may hold whatever an internal name resolves to.
            Some(named @ Host::Domain(name))
                if !is_internal(name) || self.hosts.contains(named) || !self.networks.is_empty() =>
            {
                Ok(())
            }
            _ => Err(Blocked::Private(host.to_owned())),
        }
    }
}

fn entries<T>(
    variable: &'static str,
    list: &str,
    parse: impl Fn(&str) -> Result<T, PolicyError>,
) -> Result<Vec<T>, PolicyError> {
    let entries = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty());
    if entries.clone().count() > ENTRY_LIMIT {
        Err(PolicyError::TooMany(variable))
    } else {
        entries.map(parse).collect()
    }
}

/// Reads an IPv4 address in decimal, octal or hex, an IPv6 address with or without brackets, or a name.
fn parse_host(text: &str) -> Option<Host> {
    let bare = text.parse().map(Host::Ipv6).ok();
    bare.or_else(|| Host::parse(text.trim_end_matches('.')).ok().filter(|_| !text.contains('*')))
}

fn is_internal(name: &str) -> bool {
    let under = |suffix: &&str| name.strip_suffix(suffix).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    INTERNAL_SUFFIXES.iter().any(under)
}

/// Returns whether an address is public, by IANA's registries of special-purpose addresses.
fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !matches!(
            address.octets(),
            [0 | 10 | 127 | 224.., ..]
                | [100, 64..=127, ..]
                | [169, 254, ..]
                | [172, 16..=31, ..]
                | [192, 0, 0 | 2, _]
                | [192, 88, 99, _]
                | [192, 168, ..]
                | [198, 18 | 19, ..]
                | [198, 51, 100, _]
                | [203, 0, 113, _]
        ),
        IpAddr::V6(address) => match address.segments() {
            [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] | [0x2002, ..] => {
                carried(address).into_iter().all(|inner| is_public(inner.into()))
            }
            [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] | [_, _, _, _, 0 | 0x200, 0x5efe, ..] => false,
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

/// Returns the IPv4 addresses that an IPv6 address may stand for.
fn carried(address: Ipv6Addr) -> Vec<Ipv4Addr> {
    let [_, _, b2, b3, b4, b5, b6, b7, _, b9, b10, b11, b12, b13, b14, b15] = address.octets();
    let last = Ipv4Addr::new(b12, b13, b14, b15);
    match address.segments() {
        // Local NAT64, whose prefix may have 48, 56, 64 or 96 bits.
        [0x64, 0xff9b, 1, ..] => {
            vec![[b6, b7, b9, b10].into(), [b7, b9, b10, b11].into(), [b9, b10, b11, b12].into(), last]
        }
        // 6to4.
        [0x2002, ..] => vec![[b2, b3, b4, b5].into()],
        // Teredo: the server, and the client inverted.
        [0x2001, 0, ..] => vec![[b4, b5, b6, b7].into(), !last],
        // Mapped, compatible, translated, NAT64 and ISATAP.
        _ => vec![last],
    }
}

fn is_metadata(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => matches!(
            address.octets(),
            [169, 254, 169, 254]
                | [169, 254, 170, 2 | 23]
                | [169, 254, 0, 23]
                | [169, 254, 42, 42]
                | [100, 100, 100, 200]
                | [168, 63, 129, 16]
                | [192, 0, 0, 192]
        ),
        IpAddr::V6(address) => {
            matches!(address.segments(), [0xfd00, 0xec2, ..] | [0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254])
                || carried(address).into_iter().any(|inner| is_metadata(inner.into()))
        }
    }
}
