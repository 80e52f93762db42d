//! The message that says what an action did. A cookie carries it across the redirect, so any gateway can show it.

use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::uri::PathAndQuery;
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use sayso_core::literal;
use sayso_core::outbound::Text;
use sayso_gateway::admin::AdminResult;
use serde::{Deserialize, Serialize};

use crate::html::Intent;
use crate::problem::{self, PageResult};

const COOKIE_NAME: &str = "sayso_notice";
/// Browsers keep a cookie of up to 4,096 bytes (RFC 6265, section 6.1).
const LONGEST_VALUE: usize = 3_800;
/// So many characters fit in a cookie, however they are encoded.
const SHORTENED_LENGTH: usize = 450;

/// A message at the top of the next page.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Notice {
    pub(crate) intent: Intent,
    pub(crate) text: Text,
}

/// The page to go back to after an action. It is always one of the console's own.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct ReturnTo(String);

impl Notice {
    /// Reads the notice that a request carries.
    pub(crate) fn from_headers(headers: &HeaderMap) -> Option<Self> {
        let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
        let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == COOKIE_NAME)?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cookie.value()).ok()?).ok()
    }

    /// Returns the header that deletes the cookie, so that a notice is shown once.
    pub(crate) fn removal() -> [(HeaderName, String); 1] {
        set_cookie(String::new(), Duration::ZERO)
    }

    fn header(&self) -> [(HeaderName, String); 1] {
        let encode = |notice: &Self| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(notice).unwrap_or_default());
        let mut value = encode(self);
        if value.len() > LONGEST_VALUE {
            let text = Text::default().plain(literal::shorten(&self.text.to_string(), SHORTENED_LENGTH));
            value = encode(&Self { intent: self.intent, text });
        }
        set_cookie(value, Duration::minutes(1))
    }
}

fn set_cookie(value: String, lifetime: Duration) -> [(HeaderName, String); 1] {
    let cookie = Cookie::build((COOKIE_NAME, value)).path("/").http_only(true).same_site(SameSite::Strict);
    [(SET_COOKIE, cookie.max_age(lifetime).to_string())]
}

impl ReturnTo {
    pub(crate) fn page(address: impl Into<String>) -> Self {
        Self(address.into())
    }

    /// Redirects to the page, where a notice says what the action did or why it did nothing.
    pub(crate) fn report(&self, outcome: AdminResult<Text>) -> PageResult {
        Ok(match outcome {
            Ok(text) => self.with_notice(Intent::Good, text),
            Err(error) => self.with_notice(Intent::Bad, problem::mistake(error)?),
        })
    }

    pub(crate) fn with_notice(&self, intent: Intent, text: Text) -> Response {
        (Notice { intent, text }.header(), self.redirect()).into_response()
    }

    pub(crate) fn redirect(&self) -> Response {
        Redirect::to(self.path()).into_response()
    }

    /// Returns the path, or the inbox's if a browser could read it as another host's address.
    fn path(&self) -> &str {
        let is_local = matches!(self.0.as_bytes(), [b'/', first, ..] if first.is_ascii_lowercase() || *first == b'?');
        if is_local && self.0.is_ascii() && self.0.parse::<PathAndQuery>().is_ok() { &self.0 } else { "/" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carried(text: Text) -> (usize, Notice) {
        let [(_, header)] = Notice { intent: Intent::Good, text }.header();
        let sent_back = format!("other=1; {}", header.split(';').next().unwrap());
        (header.len(), Notice::from_headers(&HeaderMap::from_iter([(COOKIE, sent_back.parse().unwrap())])).unwrap())
    }

    #[test]
    fn a_notice_survives_its_cookie_and_a_long_one_is_shortened_to_fit() {
        let text = Text::default().plain("Rule; \"é\"\n").code("1f");
        assert_eq!(carried(text.clone()).1.text, text);
        for letter in ["a", "🙂", "\u{1}"] {
            let (length, notice) = carried(Text::default().plain(letter.repeat(4_000)));
            assert!(length <= 4_096 && notice.text.to_string().ends_with('…'), "{letter}: {length}");
        }
    }

    #[test]
    fn an_action_returns_only_to_the_console() {
        for address in
            ["", "//elsewhere.test", "/\\elsewhere.test", "/\t/elsewhere.test", "https://elsewhere.test", "/a\nb"]
        {
            assert_eq!(ReturnTo::page(address).path(), "/", "{address:?}");
        }
        assert_eq!(ReturnTo::page("/rules?page=2").path(), "/rules?page=2");
        assert_eq!(ReturnTo::page("/?page=2").path(), "/?page=2");
    }
}
