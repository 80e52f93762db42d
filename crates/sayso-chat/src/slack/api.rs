//! Calls to the Web API: one attempt each, with a deadline, and errors sorted by what can be done about them.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper_rustls::HttpsConnectorBuilder;
use hyper_util::client::legacy::connect::HttpConnector;
use reqwest::{RequestBuilder, StatusCode};
use sayso_core::adapter::{Fault, SendError};
use sayso_core::secret::Secret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use slack_morphism::errors::{
    SlackClientApiError, SlackClientError, SlackClientHttpProtocolError, SlackClientSystemError,
};
use slack_morphism::hyper_tokio::{SlackClientHyperConnector, SlackHyperClient};
use slack_morphism::{ClientResult, SlackApiToken, SlackClient};

use super::wire::Installation;
use crate::Endpoint;
use crate::http::{self, DEADLINE, Http};

pub(super) const ADD_SCOPES: &str =
    "Add what is missing to Bot Token Scopes on the app's OAuth & Permissions page, and reinstall the app.";
/// For a rate limit that names no wait.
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

    fn for_library(&self) -> SlackApiToken {
        SlackApiToken::new(self.expose().into())
    }

    fn fix(&self) -> String {
        format!("Set {} to {}.", self.variable, self.source)
    }
}

#[derive(Debug)]
pub(super) struct Api {
    /// For the addresses that Slack hands out, and for what the library hides.
    pub(super) http: Http,
    pub(super) tls: Arc<rustls::ClientConfig>,
    pub(super) bot_token: Token,
    app_token: Token,
    client: OnceLock<SlackHyperClient>,
}

impl Api {
    pub(super) fn new(endpoint: Endpoint, bot_token: Secret, app_token: Secret) -> Self {
        let bot_source = "the Bot User OAuth Token (xoxb-…) from the app's Install App page";
        let app_source = "an app-level token (xapp-…) with connections:write, from the app's Basic Information page";
        Self {
            tls: Arc::clone(&endpoint.tls),
            http: Http::new(endpoint),
            bot_token: Token { secret: bot_token, variable: "SLACK_BOT_TOKEN", source: bot_source },
            app_token: Token { secret: app_token, variable: "SLACK_APP_TOKEN", source: app_source },
            client: OnceLock::new(),
        }
    }

    /// Without a trailing slash.
    pub(super) fn url(&self) -> &str {
        self.http.api_url().as_str().trim_end_matches('/')
    }

    fn client(&self) -> &SlackHyperClient {
        self.client.get_or_init(|| {
            let mut tcp = HttpConnector::new();
            tcp.set_nodelay(true);
            tcp.enforce_http(false);
            tcp.set_connect_timeout(Some(DEADLINE));
            // The builder insists on choosing the protocols itself.
            let mut tls = rustls::ClientConfig::clone(&self.tls);
            tls.alpn_protocols.clear();
            let https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
            let connector = SlackClientHyperConnector::with_connector(https.wrap_connector(tcp));
            SlackClient::new(connector.with_slack_api_url(self.url()))
        })
    }

    /// For the methods that take no JSON.
    pub(super) async fn get<T: DeserializeOwned + Send>(
        &self,
        method: &str,
        query: &[(&str, &str)],
    ) -> Result<T, SendError> {
        let query: Vec<_> = query.iter().map(|&(name, value)| (name, Some(value))).collect();
        let token = self.bot_token.for_library();
        let session = self.client().open_session(&token).http_session_api;
        settle(method, &self.bot_token, session.http_get(method, &query, None)).await
    }

    pub(super) async fn post<T: DeserializeOwned + Send>(&self, method: &str, body: &Value) -> Result<T, SendError> {
        self.post_with(&self.bot_token, method, body).await
    }

    async fn post_with<T: DeserializeOwned + Send>(
        &self,
        token: &Token,
        method: &str,
        body: &Value,
    ) -> Result<T, SendError> {
        let credential = token.for_library();
        let session = self.client().open_session(&credential).http_session_api;
        settle(method, token, session.http_post(method, body, None)).await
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
        let answered = format!("Slack's {what} answered {}", response.status());
        match response.status() {
            status if status.is_success() => Ok(()),
            StatusCode::TOO_MANY_REQUESTS => Err(SendError::Wait(USUAL_WAIT)),
            status if status.is_server_error() => Err(SendError::Transient(answered)),
            _ => Err(SendError::Refused(Fault::new(answered + ".", "Such an address is short-lived: ask again."))),
        }
    }

    pub(super) async fn installation(&self) -> Result<Installation, SendError> {
        let installation: Installation = self.post("auth.test", &json!({})).await?;
        if installation.bot_id.is_none() {
            return Err(SendError::Refused(Fault::new("SLACK_BOT_TOKEN is not a bot's token.", self.bot_token.fix())));
        }
        Ok(installation)
    }

    /// Good for one connection. Its ticket makes it a secret.
    pub(super) async fn socket_address(&self) -> Result<Secret, SendError> {
        #[derive(Deserialize)]
        struct Opened {
            url: String,
        }
        let opened: Opened = self.post_with(&self.app_token, "apps.connections.open", &json!({})).await?;
        Ok(Secret::new(opened.url))
    }
}

/// The library's own messages quote whole bodies, and so people's words. None of them is passed on.
async fn settle<T>(method: &str, token: &Token, call: impl Future<Output = ClientResult<T>>) -> Result<T, SendError> {
    let transient = |what: String| SendError::Transient(format!("Slack's {method} {what}"));
    let outcome = tokio::time::timeout(DEADLINE, call).await.map_err(|_| transient("did not answer in time".into()))?;
    outcome.map_err(|error| match error {
        SlackClientError::RateLimitError(limit) => SendError::Wait(limit.retry_after.unwrap_or(USUAL_WAIT)),
        SlackClientError::ApiError(error) => sort(method, token, &error),
        SlackClientError::HttpError(error) if error.status_code == 404 => SendError::Refused(Fault::new(
            format!("Slack's {method} was not found."),
            "Check api_url under [slack]: it is normally https://slack.com/api.",
        )),
        SlackClientError::HttpError(error) => transient(format!("answered {}", error.status_code)),
        SlackClientError::HttpProtocolError(SlackClientHttpProtocolError { cause: Some(cause) })
        | SlackClientError::SystemError(SlackClientSystemError { cause: Some(cause), .. }) => {
            transient(format!("could not be reached: {}", http::describe(&*cause, &[&token.secret])))
        }
        _ => transient("gave an answer that could not be read".into()),
    })
}

fn sort(method: &str, token: &Token, error: &SlackClientApiError) -> SendError {
    let code = &*http::scrub(&error.code, &[&token.secret]);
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
        | "external_channel_migrating" => {
            return SendError::Transient(format!("Slack's {method} answered {code}"));
        }
        "invalid_auth"
        | "not_authed"
        | "account_inactive"
        | "token_revoked"
        | "token_expired"
        | "not_allowed_token_type" => {
            return refused(format!("Slack rejected {} ({code}).", token.variable), &token.fix());
        }
        "missing_scope" => {
            let body: Option<Value> =
                error.http_response_body.as_ref().and_then(|body| serde_json::from_str(body).ok());
            let needed = body.as_ref().and_then(|body| body.get("needed")?.as_str()).unwrap_or("a scope");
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
