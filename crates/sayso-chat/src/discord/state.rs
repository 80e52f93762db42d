//! What the adapter keeps in the gateway's store.

use sayso_core::adapter::{Health, Intake, IntakeError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serenity::all::UserId;
use url::Url;

use crate::retry::{Backoff, store_fault};

/// A value that is kept under its own name.
pub(super) trait Persisted: Default + Serialize + DeserializeOwned {
    const NAME: &str;
}

/// Loads and saves [`Persisted`] values.
pub(super) struct StateStore<'a> {
    intake: &'a dyn Intake,
    /// Ties every value to one bot at one address.
    owner: String,
}

impl<'a> StateStore<'a> {
    pub(super) fn new(intake: &'a dyn Intake, bot: UserId, api_url: &Url) -> Self {
        Self { intake, owner: format!("{bot} {}{}", api_url.origin().ascii_serialization(), api_url.path()) }
    }

    pub(super) async fn load<T: Persisted>(&self) -> T {
        let key = self.key::<T>();
        let stored = retry_forever(self.intake, || self.intake.load_state(&key)).await;
        stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub(super) async fn save<T: Persisted>(&self, value: &T) {
        let (key, text) = (self.key::<T>(), serde_json::json!(value).to_string());
        retry_forever(self.intake, || self.intake.save_state(&key, &text)).await;
    }

    fn key<T: Persisted>(&self) -> String {
        format!("{} {}", T::NAME, self.owner)
    }
}

/// Retries a store operation until it succeeds, as nothing can go on without it.
pub(super) async fn retry_forever<T, F>(intake: &dyn Intake, attempt: impl Fn() -> F) -> T
where
    F: Future<Output = Result<T, IntakeError>>,
{
    let mut backoff = None;
    loop {
        match attempt().await {
            Ok(value) => {
                if backoff.is_some() {
                    intake.report(Health::Delivering);
                }
                return value;
            }
            Err(error) => {
                intake.report(Health::Down(store_fault("Discord", &error)));
                backoff.get_or_insert_with(Backoff::default).sleep(None).await;
            }
        }
    }
}
