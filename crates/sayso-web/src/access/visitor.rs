//! The extractor that tells a page who is visiting.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use sayso_core::console::ConsoleSecret;
use sayso_gateway::admin::{Actor, Admin, Identity, StoreError};

use super::attempts::Attempt;
use super::refusal::Refusal;
use super::{Console, login};

/// Someone who is signed in, and may use the console at this moment.
#[derive(Clone)]
pub(crate) struct Visitor {
    pub(crate) identity: Identity,
    /// The value that each of their forms must carry in the field `token`.
    pub(crate) token: String,
    /// The state of things from before their page was read, from which live updates go on.
    pub(crate) revision: String,
    login: ConsoleSecret,
    actor: Actor,
    pub(super) console: Console,
}

impl Visitor {
    /// Returns the admin API, acting as the visitor.
    pub(crate) fn admin(&self) -> Admin<'_> {
        Admin::new(self.console.0.gateway.services(), self.actor.clone())
    }

    /// Returns whether the login still holds. A response that is streamed must ask again as it goes.
    pub(crate) async fn is_signed_in(&self) -> Result<bool, StoreError> {
        Ok(self.console.logins().actor(&self.login).await?.is_some())
    }
}

impl FromRequestParts<Console> for Visitor {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, console: &Console) -> Result<Self, Refusal> {
        // A handler may extract the visitor twice, and the request must still be counted once.
        if let Some(visitor) = parts.extensions.get::<Self>() {
            return Ok(visitor.clone());
        }
        let login = parts.extensions.get().and_then(|url| login::presented(url, &parts.headers));
        let login = login.ok_or(Refusal::SignedOut)?;
        let actor = console.logins().actor(&login).await?.ok_or(Refusal::SignedOut)?;
        if !parts.method.is_safe() {
            let (attempt, now) = (Attempt::Change(actor.account()), console.logins().now());
            console.0.attempts.check(&attempt, now).await?;
            console.0.attempts.add(&attempt, now).await;
        }
        let revision = console.read_revision().await?;
        let identity = Admin::new(console.0.gateway.services(), actor.clone()).identity().await;
        let identity =
            identity.map_err(|error| error.into_rejection().map_or_else(Into::into, |_| Refusal::SignedOut))?;
        let token = login.form_token().to_string();
        let visitor = Self { identity, token, revision, login, actor, console: console.clone() };
        parts.extensions.insert(visitor.clone());
        Ok(visitor)
    }
}
