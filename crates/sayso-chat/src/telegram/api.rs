//! Calls to the Bot API, and what their failures mean.
//!
//! The requests are teloxide's, but its `Bot` doesn't send them: it sleeps 10 s on every server error, drops the
//! status code, and buffers each answer before parsing it.

use std::time::Duration;

use reqwest::multipart::Form;
use reqwest::{RequestBuilder, StatusCode};
use sayso_core::adapter::{DownloadError, Fault, PartFile, SendError};
use sayso_core::id::ChatId;
use sayso_core::secret::Secret;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use teloxide_core::payloads::{SendDocument, SendPhoto};
use teloxide_core::requests::Payload;
use url::Url;

use crate::Endpoint;
use crate::http::{self, Http};

/// The largest file that Telegram takes as a photo.
const PHOTO_LIMIT: usize = 10_000_000;

/// The client for the Bot API.
#[derive(Debug)]
pub(super) struct Api {
    http: Http,
    token: Secret,
}

/// A failed call. It holds no token.
#[derive(Debug, thiserror::Error)]
pub(super) enum ApiError {
    #[error("no answer from Telegram ({0})")]
    Unreachable(String),
    #[error("no answer from Telegram (something else answered {0})")]
    Foreign(StatusCode),
    #[error("Telegram answered {}, {}", .0.error_code, .0.description)]
    Refused(Refusal),
}

#[derive(Debug, Deserialize)]
pub(super) struct Refusal {
    error_code: u16,
    #[serde(default)]
    description: String,
    #[serde(default)]
    parameters: ResponseParameters,
}

#[derive(Debug, Default, Deserialize)]
struct ResponseParameters {
    retry_after: Option<u32>,
    migrate_to_chat_id: Option<i64>,
}

impl Api {
    pub(super) fn new(endpoint: Endpoint, token: Secret) -> Self {
        Self { http: Http::new(endpoint), token }
    }

    /// Makes a call. `T` holds only what is needed of the result, so that a new field can't make a success look failed.
    pub(super) async fn call<T: DeserializeOwned>(&self, call: &(impl Payload + Serialize)) -> Result<T, ApiError> {
        result(&self.fetch(call, http::DEADLINE).await?)
    }

    pub(super) async fn run(&self, call: &(impl Payload + Serialize)) -> Result<(), ApiError> {
        self.call(call).await.map(|IgnoredAny| ())
    }

    /// Returns the body of a successful answer, for [`result`] to read.
    pub(super) async fn fetch<P: Payload + Serialize>(&self, call: &P, limit: Duration) -> Result<Vec<u8>, ApiError> {
        self.exchange(self.post(P::NAME)?.json(call).timeout(limit)).await
    }

    /// Sends a picture as a photo, and any other file as a document, with those of the fields that have a value.
    pub(super) async fn send_file<T: DeserializeOwned>(
        &self,
        fields: &[(&'static str, Option<String>)],
        file: PartFile<'_>,
    ) -> Result<T, ApiError> {
        let form = |field: &'static str| {
            let fields = fields.iter().filter_map(|(name, value)| Some((*name, value.clone()?)));
            fields.fold(Form::new(), |form, (name, value)| form.text(name, value)).part(field, http::form_file(file))
        };
        if matches!(file.media_type, "image/jpeg" | "image/png" | "image/webp") && file.bytes.len() <= PHOTO_LIMIT {
            match self.exchange(self.post(SendPhoto::NAME)?.multipart(form("photo"))).await {
                // Telegram takes no photo of an extreme size or shape, but does take it as a document.
                Err(ApiError::Refused(Refusal { error_code: 400, .. })) => {}
                outcome => return result(&outcome?),
            }
        }
        result(&self.exchange(self.post(SendDocument::NAME)?.multipart(form("document"))).await?)
    }

    pub(super) async fn download(&self, path: &str, limit: u64) -> Result<Vec<u8>, DownloadError> {
        http::download(self.client()?.get(self.url(Some("file"), path)), limit).await
    }

    fn client(&self) -> Result<&reqwest::Client, ApiError> {
        self.http.client().map_err(|error| ApiError::Unreachable(error.to_string()))
    }

    fn post(&self, method: &str) -> Result<RequestBuilder, ApiError> {
        Ok(self.client()?.post(self.url(None, method)))
    }

    fn url(&self, area: Option<&str>, path: &str) -> Url {
        let mut url = self.http.api_url().clone();
        // An address that can't take a path is not HTTP, and the client refuses it.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(area).push(&format!("bot{}", self.token.expose())).extend(path.split('/'));
        }
        url
    }

    async fn exchange(&self, request: RequestBuilder) -> Result<Vec<u8>, ApiError> {
        let lost = |error: reqwest::Error| ApiError::Unreachable(http::describe(&error.without_url(), &[&self.token]));
        let response = request.send().await.map_err(lost)?;
        let status = response.status();
        let body = response.bytes().await.map_err(lost)?;
        if status.is_success() {
            return Ok(body.into());
        }
        Err(match serde_json::from_slice::<Refusal>(&body) {
            Ok(refusal) => {
                ApiError::Refused(Refusal { description: http::scrub(&refusal.description, &[&self.token]), ..refusal })
            }
            Err(_) => ApiError::Foreign(status),
        })
    }
}

pub(super) fn result<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    #[derive(Deserialize)]
    struct Success<T> {
        result: T,
    }
    // The parser's own words may quote someone's message.
    let unreadable = |_| ApiError::Unreachable("what came back was not the Bot API's answer".into());
    serde_json::from_slice(body).map(|Success { result }| result).map_err(unreadable)
}

impl ApiError {
    pub(super) fn says(&self, words: &str) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.description.contains(words))
    }

    /// Says whether Telegram rejected the token. One of the wrong form gets 404.
    pub(super) fn rejects_token(&self) -> bool {
        matches!(self, Self::Refused(Refusal { error_code: 401 | 404, .. }))
    }

    pub(super) fn retry_after(&self) -> Option<Duration> {
        let Self::Refused(Refusal { error_code: 429, parameters, .. }) = self else { return None };
        Some(Duration::from_secs(parameters.retry_after.unwrap_or(1).into()))
    }

    pub(super) fn fault(&self) -> Fault {
        let Self::Refused(Refusal { error_code, description, .. }) = self else {
            return Fault::new(format!("There was {self}."), "Check the network, and `api_url` under [telegram].");
        };
        let fix = match error_code {
            _ if self.rejects_token() => {
                let fix = "Copy the bot's token from @BotFather into TELEGRAM_BOT_TOKEN.";
                return Fault::new("Telegram rejected TELEGRAM_BOT_TOKEN.", fix);
            }
            409 if description.to_lowercase().contains("webhook") => return webhook_fault(),
            409 => {
                let fix = "Stop it, or give Sayso a bot of its own in TELEGRAM_BOT_TOKEN.";
                return Fault::new("Another program is polling Telegram with the same token.", fix);
            }
            403 if self.says("user") => "They have to open a chat with the bot and press Start, or unblock it.",
            403 => "Add the bot to that chat, and let it send messages there.",
            400 if self.says("chat not found") => {
                "Check the id. A person has to press Start in a chat with the bot, and a group has to add it."
            }
            413 => "Ask for a shorter answer.",
            400 => "Check that the chat, topic and message still exist, and that the bot may write there.",
            _ => "Wait, as the trouble is on Telegram's side.",
        };
        Fault::new(format!("{self}."), fix)
    }
}

/// Describes a leftover webhook. Sayso doesn't remove it, since another service may depend on it.
pub(super) fn webhook_fault() -> Fault {
    Fault::new(
        "The Telegram bot has a webhook, which keeps its messages from Sayso.",
        "If nothing needs it, run: curl \"https://api.telegram.org/bot$TELEGRAM_BOT_TOKEN/deleteWebhook\".",
    )
}

impl From<ApiError> for SendError {
    fn from(error: ApiError) -> Self {
        if let Some(wait) = error.retry_after() {
            return Self::Wait(wait);
        }
        match &error {
            ApiError::Refused(Refusal {
                parameters: ResponseParameters { migrate_to_chat_id: Some(chat), .. },
                ..
            }) => Self::Moved(ChatId::new(chat.to_string())),
            ApiError::Foreign(status) => http::foreign_answer("Telegram", *status),
            ApiError::Refused(Refusal { error_code: 400..500, .. }) => Self::Refused(error.fault()),
            _ => Self::Transient(error.to_string()),
        }
    }
}

impl From<ApiError> for DownloadError {
    fn from(error: ApiError) -> Self {
        if error.says("file is too big") { Self::TooLarge } else { SendError::from(error).into() }
    }
}
