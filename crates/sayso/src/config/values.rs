//! Values as people write them. Each error gives the right form.

use std::fmt;
use std::marker::PhantomData;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sayso_core::console::ConsoleUrl;
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Chat;
use sayso_core::permission::Permission;
use sayso_core::secret::Secret;
use sayso_core::time::{TimeOfDay, parse_duration};
use sayso_core::zone::Zone;
use sayso_store::Location;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, DeserializeOwned, IntoDeserializer, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

/// Reads a string, and says what was `expected` of anything else.
fn text<'de, D: Deserializer<'de>, T>(
    from: D,
    expected: &'static str,
    read: fn(&str) -> Result<T, String>,
) -> Result<T, D::Error> {
    struct Text<T>(&'static str, fn(&str) -> Result<T, String>);

    impl<T> Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            self.1(text.trim()).map_err(E::custom)
        }
    }

    from.deserialize_str(Text(expected, read))
}

macro_rules! values {
    ($($(#[$doc:meta])* $name:ident($type:ty), $expected:literal, $read:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub(super) struct $name(pub(super) $type);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                text(from, $expected, $read).map(Self)
            }
        }
    )*};
}

values! {
    Span(Duration), "a duration in quotes, such as \"24h\"", |text| parse_duration(text).map_err(|error| error.to_string());
    SpanOrOff(Option<Duration>), "a duration in quotes, such as \"15m\", or \"off\"", |text| match text.eq_ignore_ascii_case("off") {
        true => Ok(None),
        false => parse_duration(text).map(Some).map_err(|error| format!("{error}, or \"off\"")),
    };
    ZoneName(Zone), "a time zone in quotes, such as \"Europe/Paris\"", |text| text.parse().map_err(|error| format!("{error}"));
    WallClock(TimeOfDay), "a time of day in quotes, such as \"09:00\"", time_of_day;
    WebUrl(Url), "an address in quotes, such as \"https://example.com\"", web_url;
    ConsoleAddress(ConsoleUrl), "an address in quotes, such as \"http://localhost:9464\"", |text| text.parse().map_err(|error| format!("{error}"));
    Address(SocketAddr), "an address in quotes, such as \"127.0.0.1:9464\"", |text| {
        let address = text.to_socket_addrs().ok().and_then(|mut found| found.next());
        address.ok_or_else(|| "write an address and a port, such as \"127.0.0.1:9464\"".to_owned())
    };
    StoreUrl(Location), "an address in quotes, such as \"sqlite://sayso.db\"", |text| {
        match text.split_once(':').map(|(scheme, rest)| (scheme.to_lowercase(), rest.strip_prefix("//").unwrap_or(rest))) {
            Some((scheme, _)) if scheme == "postgres" || scheme == "postgresql" => Ok(Location::Postgres { url: Secret::new(text), password: None }),
            Some((scheme, path)) if scheme == "sqlite" && !["", ":memory:"].contains(&path) && !path.contains('?') => Ok(Location::File(path.into())),
            _ => Err("write \"sqlite://sayso.db\" for a file, or \"postgres://user@host/database\"".to_owned()),
        }
    };
    Match(MatchRule), "a match rule in quotes, such as \"telegram:* author:42\" or \"discord:50/60\"", |text| {
        text.parse().map_err(|error| format!("{error}"))
    };
    CardChat(Chat), "a match rule for one chat, such as \"telegram:-100500\"", |text| {
        let rule: MatchRule = text.parse().map_err(|error| format!("{error}"))?;
        rule.sole_chat().cloned().ok_or_else(|| "name exactly one chat, as in \"telegram:-100500\" or \"slack:T01/C02\"".to_owned())
    };
}

/// Reads `09:00`, `9:30pm` or `9 AM`.
fn time_of_day(text: &str) -> Result<TimeOfDay, String> {
    let text = text.to_lowercase().replace(' ', "");
    let with_minutes = if text.contains(':') { text } else { text.replace("am", ":00am").replace("pm", ":00pm") };
    let time =
        ["%H:%M", "%H:%M:%S", "%I:%M%p"].iter().find_map(|form| TimeOfDay::parse_from_str(&with_minutes, form).ok());
    time.ok_or_else(|| "write a time of day such as \"09:00\"; enabled = false switches the digest off".to_owned())
}

pub(crate) fn web_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "that is no web address; it starts with https:// or http://".to_owned())
}

/// One of an enum's names, in any case.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Word<T>(pub(super) T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let read = |text: &str| {
            T::deserialize(text.to_lowercase().into_deserializer()).map_err(|error: de::value::Error| error.to_string())
        };
        text(from, "a word in quotes", read).map(Self)
    }
}

/// A list, or a lone string that stands for a list of one.
#[derive(Debug)]
pub(super) struct List<T>(pub(super) Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = Vec<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of strings, each in quotes: [\"…\", \"…\"]")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
                T::deserialize(text.into_deserializer()).map(|item| vec![item])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items))
            }
        }

        from.deserialize_any(Items(PhantomData)).map(Self)
    }
}

/// A program and its arguments.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "List<String>")]
pub(super) struct Argv {
    pub(super) program: String,
    pub(super) arguments: Vec<String>,
}

impl TryFrom<List<String>> for Argv {
    type Error = String;

    fn try_from(List(words): List<String>) -> Result<Self, String> {
        match words.as_slice() {
            [] => Err("name a program, as in [\"notes-server\"]".to_owned()),
            [line] if line.trim().contains(' ') && !Path::new(line).exists() => Err(format!(
                "no shell reads this, so list each word: {:?}",
                line.split_whitespace().collect::<Vec<_>>()
            )),
            [program, arguments @ ..] => Ok(Self { program: program.trim().to_owned(), arguments: arguments.to_vec() }),
        }
    }
}

impl Argv {
    /// A program given by a relative path is found from the configuration's folder.
    pub(super) fn program_in(&self, folder: &Path) -> PathBuf {
        if self.program.contains('/') { folder.join(&self.program) } else { PathBuf::from(&self.program) }
    }
}

/// Reads a permission's name, in any letter case.
pub(super) fn permission(name: &str) -> Permission {
    let name = name.trim();
    Permission::built_in()
        .find(|known| known.as_str().eq_ignore_ascii_case(name))
        .unwrap_or_else(|| Permission::new(name.to_lowercase()))
}
