//! Tracks the third-party text that a turn has taken in through its tool calls.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use sayso_core::action::Action;
use sayso_core::id::RequestId;
use sayso_core::policy::action::CallFacts;
use sayso_core::policy::exposure::{Source, place_written, source_of};
use sayso_core::role::Speaker;
use sayso_store::Result;

use crate::step::Step;

/// The sources that one turn has read.
#[derive(Debug, Default)]
pub(super) struct Exposure {
    sources: Mutex<BTreeSet<Source>>,
    /// Whether the agent keeps a transcript, so that later turns hold what this one read.
    outlives_turn: AtomicBool,
}

impl Exposure {
    /// Notes calls whose results the agent has been given.
    pub(super) fn add<'a>(&self, actions: impl IntoIterator<Item = &'a Action>) {
        self.sources.lock().extend(actions.into_iter().filter_map(source_of));
    }

    /// Notes that the model's provider has searched the web.
    pub(super) fn add_search(&self) {
        self.sources.lock().insert(Source::Web);
    }

    /// Notes that the agent keeps this turn's transcript.
    pub(super) fn note_session(&self) {
        self.outlives_turn.store(true, Ordering::SeqCst);
    }

    /// Records a call that is about to start: what it reads, and what a guarded speaker may write with it.
    pub(super) async fn record(
        &self,
        step: &mut Step,
        request: RequestId,
        speaker: &Speaker,
        action: &Action,
        facts: &CallFacts,
    ) -> Result<()> {
        // Only those who speak in a conversation can write to its checkout, and their words count already.
        if facts.is_in_checkout() {
            return Ok(());
        }
        self.add([action]);
        if let Some(place) = place_written(action, facts).filter(|_| speaker.rights.is_guarded()) {
            step.tx.add_guarded_write(&place).await?;
        }
        self.mark_transcript(step, request).await
    }

    /// Records that the turn is about to get an answer from a host, through the sandbox's proxy.
    pub(super) async fn record_host(&self, step: &mut Step, request: RequestId) -> Result<()> {
        self.sources.lock().insert(Source::Web);
        self.mark_transcript(step, request).await
    }

    async fn mark_transcript(&self, step: &mut Step, request: RequestId) -> Result<()> {
        if self.outlives_turn.load(Ordering::SeqCst) && self.has_third_party_text(step).await? {
            step.tx.mark_third_party_text(request).await?;
        }
        Ok(())
    }

    /// Records that the turn has read text from outside that is always a third party's, such as an issue.
    pub(super) async fn record_third_party(&self, step: &mut Step, request: RequestId) -> Result<()> {
        self.sources.lock().insert(Source::Web);
        if self.outlives_turn.load(Ordering::SeqCst) {
            step.tx.mark_third_party_text(request).await?;
        }
        Ok(())
    }

    /// Returns whether any source holds a third party's text.
    ///
    /// The store is asked each time, because a guarded turn may have written while this one was reading.
    pub(super) async fn has_third_party_text(&self, step: &mut Step) -> Result<bool> {
        let sources = self.sources.lock().clone();
        for source in sources {
            let is_third_party = match source {
                Source::Web => true,
                Source::Shared(place) => step.tx.has_guarded_write(&place).await?,
            };
            if is_third_party {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
