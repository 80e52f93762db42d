//! What the adapter keeps in the gateway's store.

use sayso_core::adapter::{Fault, Health, Intake, IntakeError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serenity::all::UserId;
use url::Url;

use crate::backoff::Backoff;

/// A value that is kept under its own name.
pub(super) trait Kept: Default + Serialize + DeserializeOwned {
    const NAME: &str;
}

pub(super) struct Memory<'a> {
    intake: &'a dyn Intake,
    /// Ties every value to one bot at one address.
    owner: String,
}

impl<'a> Memory<'a> {
    pub(super) fn new(intake: &'a dyn Intake, bot: UserId, api_url: &Url) -> Self {
        Self { intake, owner: format!("{bot} {}{}", api_url.origin().ascii_serialization(), api_url.path()) }
    }

    pub(super) async fn load<T: Kept>(&self) -> T {
        let key = self.key::<T>();
        let stored = insist(self.intake, || self.intake.recall(&key)).await;
        stored.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub(super) async fn save<T: Kept>(&self, value: &T) {
        let (key, text) = (self.key::<T>(), serde_json::json!(value).to_string());
        insist(self.intake, || self.intake.remember(&key, &text)).await;
    }

    fn key<T: Kept>(&self) -> String {
        format!("{} {}", T::NAME, self.owner)
    }
}

/// Tries until the store works again, as nothing can go on without it.
pub(super) async fn insist<T, F>(intake: &dyn Intake, attempt: impl Fn() -> F) -> T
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
                let cause = format!("Events from Discord are waiting, as {error}.");
                intake.report(Health::Down(Fault::new(cause, "Check the database that [store] names.")));
                tokio::time::sleep(backoff.get_or_insert_with(Backoff::default).fail()).await;
            }
        }
    }
}
