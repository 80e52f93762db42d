//! The stand-in's authorization server. It registers confidential clients, checks PKCE, and rotates refresh tokens.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Watched, Wiki};

const CLIENT_SECRET: &str = "client-secret-0123";

type Shared = State<Arc<Watched<Wiki>>>;
type Parameters = HashMap<String, String>;

#[derive(Debug, Default)]
pub(crate) struct Grants {
    /// How many pairs of tokens have been issued.
    pub(crate) issued: usize,
    /// Whether the person at the browser says no.
    pub(crate) denies: bool,
    challenge: String,
}

pub(super) fn routes() -> Router<Arc<Watched<Wiki>>> {
    Router::new()
        .route("/.well-known/oauth-protected-resource/mcp", get(resource))
        .route("/.well-known/oauth-authorization-server", get(metadata))
        .route("/oauth/register", post(register))
        .route("/oauth/authorize", get(authorize))
        .route("/oauth/token", post(token))
}

async fn resource(State(wiki): Shared) -> Json<Value> {
    wiki.read(|Wiki { origin, .. }| {
        Json(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}))
    })
}

async fn metadata(State(wiki): Shared) -> Json<Value> {
    let origin = wiki.read(|wiki| wiki.origin.clone());
    Json(json!({
        "issuer": origin,
        "registration_endpoint": format!("{origin}/oauth/register"),
        "authorization_endpoint": format!("{origin}/oauth/authorize"),
        "token_endpoint": format!("{origin}/oauth/token"),
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
    }))
}

async fn register(Json(client): Json<Value>) -> Json<Value> {
    Json(json!({"client_id": "client-1", "client_secret": CLIENT_SECRET, "redirect_uris": client["redirect_uris"]}))
}

async fn authorize(State(wiki): Shared, Query(query): Query<Parameters>) -> Redirect {
    wiki.change(|wiki| wiki.oauth.challenge.clone_from(&query["code_challenge"]));
    let answer = if wiki.read(|wiki| wiki.oauth.denies) { "error=access_denied" } else { "code=the-code" };
    Redirect::to(&format!("{}?{answer}&state={}", query["redirect_uri"], query["state"]))
}

async fn token(State(wiki): Shared, Form(form): Form<Parameters>) -> (StatusCode, Json<Value>) {
    let field = |name| form.get(name).map_or("", String::as_str);
    wiki.change(|wiki| {
        let is_granted = match field("grant_type") {
            "refresh_token" => field("refresh_token") == format!("refresh-token-{}", wiki.oauth.issued),
            _ => {
                let challenge = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(field("code_verifier")));
                field("code") == "the-code" && challenge == wiki.oauth.challenge
            }
        };
        if !is_granted || field("client_secret") != CLIENT_SECRET || field("resource") != format!("{}/mcp", wiki.origin)
        {
            return (StatusCode::BAD_REQUEST, Json(json!({"error": "invalid_grant"})));
        }
        wiki.oauth.issued += 1;
        wiki.token = Some(format!("access-token-{}", wiki.oauth.issued));
        let refresh = format!("refresh-token-{}", wiki.oauth.issued);
        let tokens =
            json!({"token_type": "Bearer", "access_token": wiki.token, "refresh_token": refresh, "expires_in": 3600});
        (StatusCode::OK, Json(tokens))
    })
}
