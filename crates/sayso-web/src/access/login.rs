//! Signs a browser in by a link, and out again.

use axum::extract::{FromRequestParts, Path, State};
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use sayso_core::console::{ConsoleSecret, ConsoleUrl, LOGIN_LIFETIME};
use sayso_gateway::admin::{Admin, Person, StoreError};
use serde::Deserialize;

use super::Console;
use super::attempts::Attempt;
use super::refusal::Refusal;

pub(super) const SIGN_IN_PATH: &str = "/login";

/// The live link in a page's path. Extracting it does not use it up, so a preview of the page does no harm.
pub(crate) struct Link {
    /// Whom it would sign in.
    pub(crate) person: Person,
    pub(crate) secret: String,
}

#[derive(Deserialize)]
pub(super) struct SignIn {
    link: String,
}

#[derive(Deserialize)]
pub(super) struct SignOut {
    everywhere: Option<String>,
}

impl FromRequestParts<Console> for Link {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, console: &Console) -> Result<Self, Refusal> {
        let Path(secret) = Path::<String>::from_request_parts(parts, console).await.map_err(|_| Refusal::BadLink)?;
        let link = ConsoleSecret::presented(&secret);
        let person = try_link(console, &parts.headers, console.logins().preview(&link)).await?;
        Ok(Self { person, secret })
    }
}

/// Uses a link up, and gives the browser its login.
pub(super) async fn sign_in(
    State(console): State<Console>,
    Extension(url): Extension<ConsoleUrl>,
    headers: HeaderMap,
    Form(SignIn { link }): Form<SignIn>,
) -> Result<Response, Refusal> {
    let link = ConsoleSecret::presented(&link);
    let login = try_link(&console, &headers, console.logins().sign_in(&link)).await?;
    // The browser is about to forget its earlier login, and could then never end it.
    if let Some(earlier) = presented(&url, &headers) {
        console.logins().sign_out(&earlier).await?;
    }
    Ok(home_with_cookie(&url, login.expose(), LOGIN_LIFETIME.try_into().unwrap_or(Duration::ZERO)))
}

/// Ends this browser's login, or all of its person's. It works even for someone whose role has been taken away.
pub(super) async fn sign_out(
    State(console): State<Console>,
    Extension(url): Extension<ConsoleUrl>,
    headers: HeaderMap,
    Form(SignOut { everywhere }): Form<SignOut>,
) -> Result<Response, Refusal> {
    let login = presented(&url, &headers).ok_or(Refusal::SignedOut)?;
    if everywhere.is_some()
        && let Some(actor) = console.logins().actor(&login).await?
    {
        let ended = Admin::new(console.0.gateway.services(), actor).sign_out_everywhere().await;
        ended.or_else(|error| error.into_rejection().map(drop))?;
    }
    console.logins().sign_out(&login).await?;
    Ok(home_with_cookie(&url, "", Duration::ZERO))
}

/// Returns the secret in a request's cookie, which has yet to be checked.
pub(super) fn presented(url: &ConsoleUrl, headers: &HeaderMap) -> Option<ConsoleSecret> {
    let (name, lines) = (cookie_name(url), headers.get_all(COOKIE).into_iter());
    // Another program on this host may have set a cookie that is not ASCII.
    let lines = lines.map(|line| String::from_utf8_lossy(line.as_bytes()));
    let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
    Some(ConsoleSecret::presented(cookie.value()))
}

/// Looks a link up unless its client has tried too many wrong ones.
async fn try_link<T>(
    console: &Console,
    headers: &HeaderMap,
    lookup: impl Future<Output = Result<Option<T>, StoreError>>,
) -> Result<T, Refusal> {
    // A client is on this machine or behind a proxy, which appends the address that it saw.
    let forwarded = headers.get_all("x-forwarded-for").into_iter().next_back().and_then(|line| line.to_str().ok());
    let attempt = Attempt::WrongLink(forwarded.and_then(|line| line.rsplit(',').next()?.trim().parse().ok()));
    let (attempts, now) = (&console.0.attempts, console.logins().now());
    attempts.check(&attempt, now).await?;
    let found = lookup.await?;
    if found.is_none() {
        attempts.add(&attempt, now).await;
    }
    found.ok_or(Refusal::BadLink)
}

/// Returns the cookie's name. Over HTTPS, its prefix stops a sibling domain from setting it. On loopback all ports
/// share their cookies, so the port keeps two gateways apart.
fn cookie_name(url: &ConsoleUrl) -> String {
    let port = url.as_url().port_or_known_default().unwrap_or_default();
    format!("{}sayso_login_{port}", if url.is_https() { "__Host-" } else { "" })
}

fn home_with_cookie(url: &ConsoleUrl, value: &str, lifetime: Duration) -> Response {
    // `Strict` would leave the cookie off when someone follows a card's link from a chat in their browser.
    let cookie = Cookie::build((cookie_name(url), value)).path("/").http_only(true).same_site(SameSite::Lax);
    ([(SET_COOKIE, cookie.secure(url.is_https()).max_age(lifetime).to_string())], Redirect::to("/")).into_response()
}
