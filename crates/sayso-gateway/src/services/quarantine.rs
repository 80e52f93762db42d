//! Closes records that can't be read or dealt with, so that they hold up no others, and says so.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason};
use sayso_core::id::RequestId;
use sayso_store::{RateLimitKey, Record, Result, StoreError};
use tracing::{error, warn};

use super::Services;
use crate::settings::HOUR;
use crate::status::{self, Status};
use crate::wording;

impl Services {
    /// Quarantines the first of the error's records that is still open, and returns it.
    pub(crate) async fn quarantine(&self, error: &StoreError) -> Result<Option<Record>> {
        for record in error.records() {
            let mut step = self.write().await?;
            let request = step.tx.request_ended_by(record).await?;
            if !step.tx.quarantine_row(record, step.now).await? {
                continue;
            }
            // No tap could ever decide the request of a quarantined card.
            if let (Record::Card(_), Some(request)) = (record, request) {
                step.tx.quarantine_row(&Record::Request(request), step.now).await?;
            }
            let entry = AuditEntry::new(AuditEvent::SetAside, AuditReason::CorruptRow(record.to_string()));
            step.record(AuditEntry { request, ..entry }).await?;
            step.commit().await?;
            error!("{record} is set aside: {error}");

            // Telling has a step of its own, because it may run into the same damage.
            if let Err(error) = self.tell_of_quarantine(record, request).await {
                warn!("could not say that {record} is set aside: {error}");
            }
            return Ok(Some(record.clone()));
        }
        Ok(None)
    }

    async fn tell_of_quarantine(&self, record: &Record, request: Option<RequestId>) -> Result<()> {
        let mut step = self.write().await?;
        if let Some(id) = request {
            status::update(&mut step, id, Status::Ended(wording::status::failed())).await?;
            if let Ok(Some(request)) = step.tx.request(id).await {
                step.tell_requester(&request, wording::requester::set_aside()).await?;
                step.wake_conversation(&request);
            }
        }
        if step.once_per(HOUR, RateLimitKey::Quarantine).await? {
            step.tell_owners(wording::owner::set_aside(record)).await?;
        }
        step.commit().await
    }
}
