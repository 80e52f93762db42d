//! Calls to the Web API: one attempt each, with a deadline, and errors sorted by what can be done about them.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{RequestBuilder, StatusCode};
use sayso_core::adapter::{Fault, SendError};
use sayso_core::secret::Secret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use slack_morphism::api::SlackApiAppsConnectionOpenRequest;
use tokio::sync::OnceCell;

use super::wire::Installation;
use crate::Endpoint;
use crate::http::{self, Http};

pub(super) const ADD_SCOPES: &str =
    "Add what is missing to Bot Token Scopes on the app's OAuth & Permissions page, and reinstall the app.";
/// The wait for a rate limit that names no wait.
const USUAL_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Token {
    secret: Secret,
    variable: &'static str,
    /// Where its value is to be found.
    source: &'static str,
}

impl Token {
    pub(super) fn expose(&self) -> &str {
        self.secret.expose()
    }

    fn fix(&self) -> String {
        format!("Set {} to {}.", self.variable, self.source)
    }
}

#[derive(Debug)]
pub(super) struct Api {
    pub(super) http: Http,

    pub(super) bot_token: Token,
    app_token: Token,
    installation: OnceCell<Installation>,
}

impl Api {
    pub(super) fn new(endpoint: Endpoint, bot_token: Secret, app_token: Secret) -> Self {
        let bot_source = "the Bot User OAuth Token (xoxb-…) from the app's Install App page";
        let app_source = "an app-level token (xapp-…) with connections:write, from the app's Basic Information page";
        Self {
            http: Http::new(endpoint),
            installation: OnceCell::new(),
            bot_token: Token { secret: bot_token, variable: "SLACK_BOT_TOKEN", source: bot_source },
            app_token: Token { secret: app_token, variable: "SLACK_APP_TOKEN", source: app_source },
        }
    }

    /// Returns the API's address, without a trailing slash.
    pub(super) fn url(&self) -> &str {
        self.http.api_url().as_str().trim_end_matches('/')
    }

    /// Calls a method that takes no JSON, with its arguments in the query.
    pub(super) async fn get<T: DeserializeOwned>(&self, method: &str, query: &impl Serialize) -> Result<T, SendError> {
        let request = self.http.client()?.get(format!("{}/{method}", self.url())).query(query);
        read(method, &call(method, &self.bot_token, request).await?)
    }

    pub(super) async fn post<T: DeserializeOwned>(&self, method: &str, body: &impl Serialize) -> Result<T, SendError> {
        self.post_with(&self.bot_token, method, body).await
    }

    async fn post_with<T: DeserializeOwned>(
        &self,
        token: &Token,
        method: &str,
        body: &impl Serialize,
    ) -> Result<T, SendError> {
        // Slack warns of JSON that names no character set.
        let request = self.http.client()?.post(format!("{}/{method}", self.url()));
        let request = request.header(CONTENT_TYPE, "application/json; charset=utf-8").json(body);
        read(method, &call(method, token, request).await?)
    }

    /// Posts to an address that Slack handed out. It needs no token, being a secret itself.
    pub(super) async fn post_to(
        &self,
        what: &str,
        url: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<(), SendError> {
        let response = fill(self.http.client()?.post(url)).send().await.map_err(|error| {
            SendError::Transient(format!(
                "Slack's {what} could not be reached: {}",
                http::describe(&error.without_url(), &[])
            ))
        })?;
        let status = response.status();
        let answered = format!("Slack's {what} answered {status}");
        // Slack answers with a word or with JSON, so a web page comes from something on the way.
        let is_page = response.bytes().await.is_ok_and(|body| body.trim_ascii_start().starts_with(b"<"));
        match status {
            _ if is_page || status.is_redirection() => Err(http::foreign_answer("Slack", status)),
            status if status.is_success() => Ok(()),
            StatusCode::TOO_MANY_REQUESTS => Err(SendError::Wait(USUAL_WAIT)),
            status if status.is_server_error() => Err(SendError::Transient(answered)),
            _ => Err(SendError::Refused(Fault::new(answered + ".", "Such an address is short-lived: ask again."))),
        }
    }

    /// Returns who the bot is, and asks Slack only the first time.
    pub(super) async fn own_installation(&self) -> Result<&Installation, SendError> {
        self.installation.get_or_try_init(|| self.installation()).await
    }

    pub(super) async fn installation(&self) -> Result<Installation, SendError> {
        let installation: Installation = self.post("auth.test", &json!({})).await?;
        if installation.bot_id.is_none() {
            return Err(SendError::Refused(Fault::new("SLACK_BOT_TOKEN is not a bot's token.", self.bot_token.fix())));
        }
        Ok(installation)
    }

    /// Asks for the address of one new socket. The ticket in it makes it a secret.
    pub(super) async fn socket_address(&self) -> Result<Secret, SendError> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
        }
        let opened: Opened =
            self.post_with(&self.app_token, "apps.connections.open", &SlackApiAppsConnectionOpenRequest::new()).await?;
        Ok(Secret::new(opened.url))
    }
}

/// What every answer holds, beside its result.
#[derive(Deserialize)]
struct Status {
    ok: bool,
    #[serde(default)]
    error: String,
    /// The scope that was missing.
    needed: Option<String>,
}

/// Sends a request, and returns the body of an answer that says `ok`.
async fn call(method: &str, token: &Token, request: RequestBuilder) -> Result<Vec<u8>, SendError> {
    let lost = |error: reqwest::Error| match error.is_timeout() {
        true => transient(method, "did not answer in time"),
        false => transient(
            method,
            &format!("could not be reached: {}", http::describe(&error.without_url(), &[&token.secret])),
        ),
    };
    let response = request.bearer_auth(token.expose()).send().await.map_err(lost)?;
    match response.status() {
        StatusCode::OK => {
            let body = response.bytes().await.map_err(lost)?;
            let status: Status = read(method, &body)?;
            if status.ok { Ok(body.into()) } else { Err(classify(method, token, &status)) }
        }
        StatusCode::TOO_MANY_REQUESTS => {
            let seconds = response.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
            Err(SendError::Wait(seconds.map_or(USUAL_WAIT, Duration::from_secs)))
        }
        status if status.is_server_error() => Err(transient(method, &format!("answered {status}"))),
        // Slack gives its own refusals with status 200.
        status => Err(http::foreign_answer("Slack", status)),
    }
}

/// Parses an answer. The parser's own words may quote someone's message, so they are not passed on.
fn read<T: DeserializeOwned>(method: &str, body: &[u8]) -> Result<T, SendError> {
    serde_json::from_slice(body).map_err(|_| transient(method, "gave an answer that could not be read"))
}

fn transient(method: &str, what: &str) -> SendError {
    SendError::Transient(format!("Slack's {method} {what}"))
}

fn classify(method: &str, token: &Token, status: &Status) -> SendError {
    let code = &*http::scrub(&status.error, &[&token.secret]);
    let refused = |cause: String, fix: &str| SendError::Refused(Fault::new(cause, fix));
    let fix = match code {
        "ratelimited" | "rate_limited" => return SendError::Wait(USUAL_WAIT),
        "internal_error"
        | "fatal_error"
        | "service_unavailable"
        | "request_timeout"
        | "update_failed"
        | "team_added_to_org"
        | "org_login_required"
        | "external_channel_migrating" => return transient(method, &format!("answered {code}")),
        "invalid_auth"
        | "not_authed"
        | "account_inactive"
        | "token_revoked"
        | "token_expired"
        | "not_allowed_token_type" => {
            return refused(format!("Slack rejected {} ({code}).", token.variable), &token.fix());
        }
        "missing_scope" => {
            let needed = status.needed.as_deref().unwrap_or("a scope");
            let fix = if method == "apps.connections.open" { &token.fix() } else { ADD_SCOPES };
            return refused(format!("{} lacks {needed}, which {method} needs.", token.variable), fix);
        }
        "channel_not_found" | "not_in_channel" => "Invite the bot to the channel, if it still exists.",
        "is_archived" => "Unarchive the channel.",
        "messages_tab_disabled" => "Turn on the Messages tab on the app's App Home page.",
        "user_not_found" | "user_not_visible" | "user_disabled" | "cannot_dm_bot" => {
            "Check that the id is that of an active person in this workspace."
        }
        "no_such_subteam" => "Check the id after group: in the match rule.",
        "message_not_found" | "thread_not_found" => "Nothing needs changing if the message was deleted.",
        _ if code.starts_with("restricted_action") => "Let the bot post there, in the channel's posting permissions.",
        _ => &format!("See the errors listed at https://docs.slack.dev/reference/methods/{method}."),
    };
    refused(format!("Slack refused {method} ({code})."), fix)
}
