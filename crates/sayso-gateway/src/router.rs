//! The way in. Every event, whatever its kind, is admitted or dropped here, and then handed to the stage that it is for.

mod claims;
mod drops;
mod first_contact;
mod overhearing;
mod screen;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use drops::{Drops, flush_drops, keep_count_of_drops};
pub(crate) use overhearing::Headcounts;
use sayso_core::adapter::{Disposition, Health, Intake, IntakeError};
use sayso_core::approval::ButtonData;
use sayso_core::command::CommandLine;
use sayso_core::id::PlatformGroupId;
use sayso_core::inbound::{Inbound, Message, Tap};
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Platform;
use sayso_core::permission::Permission;
use sayso_store::{Result, StateKey, StoreError};
use tracing::error;

use self::overhearing::Cue;
use crate::commands::{self, Caller};
use crate::hub::Hub;
use crate::step::Step;
use crate::{albums, approvals, cards, changes, triage, wording};

/// The gateway's door for one platform.
pub(crate) struct Door {
    pub(crate) hub: Arc<Hub>,
    pub(crate) platform: Platform,
}

#[async_trait]
impl Intake for Door {
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError> {
        let _busy = self.hub.activity.busy();
        match route(&self.hub, &events).await {
            Err(StoreError::CorruptRow { .. } | StoreError::Unreadable(_)) => route_singly(&self.hub, &events).await,
            outcome => outcome,
        }
        .map_err(untaken)
    }

    async fn remember(&self, key: &str, value: &str) -> Result<(), IntakeError> {
        let mut tx = self.hub.services.store.write().await.map_err(untaken)?;
        tx.set_state(StateKey::Adapter { platform: self.platform, key }, value).await.map_err(untaken)?;
        tx.commit().await.map_err(untaken)
    }

    async fn recall(&self, key: &str) -> Result<Option<String>, IntakeError> {
        self.hub
            .services
            .store
            .read()
            .await
            .get_state(StateKey::Adapter { platform: self.platform, key })
            .await
            .map_err(untaken)
    }

    fn report(&self, health: Health) {
        self.hub.report(self.platform, health);
    }

    fn platform_groups_in_use(&self) -> Vec<PlatformGroupId> {
        let settings = self.hub.services.settings();
        let for_commands = settings.commands.allow_from.iter().filter(|rule| rule.platform() == Some(self.platform));
        settings
            .roles
            .platform_groups_in_use(self.platform)
            .chain(for_commands.flat_map(MatchRule::platform_groups))
            .cloned()
            .collect()
    }

    async fn settled(&self) {
        self.hub.activity.settled().await;
    }
}

fn untaken(error: StoreError) -> IntakeError {
    IntakeError(error.to_string())
}

/// Guests and chatter are sorted out first, so that a batch of nothing else never takes the write lock.
async fn route(hub: &Arc<Hub>, events: &[Inbound]) -> Result<Vec<Disposition>> {
    let mut dispositions = screen::screen(hub, events).await?;
    let mut work = Vec::new();
    for (event, disposition) in
        events.iter().zip(&mut dispositions).filter(|(_, disposition)| **disposition == Disposition::Admitted)
    {
        let cue = match event {
            Inbound::Message(message) => overhearing::cue(hub, message).await?,
            Inbound::Tap(_) | Inbound::ChatMoved { .. } => Cue::Engaged,
        };
        if cue != Cue::Chatter {
            work.push((event.clone(), cue, disposition));
        }
    }
    if !work.is_empty() {
        let mut step = hub.services.write().await?;
        for (event, cue, disposition) in work {
            match event {
                Inbound::Message(message) => *disposition = route_message(hub, &mut step, *message, cue).await?,
                Inbound::Tap(tap) => *disposition = route_tap(hub, &mut step, *tap).await?,
                Inbound::ChatMoved { from, to } => changes::move_chat(&mut step, &from, &to).await?,
            }
        }
        hub.commit(step).await?;
    }
    Ok(dispositions)
}

/// An event that keeps running into a row that can't be read is dropped, so that it holds up no others.
async fn route_singly(hub: &Arc<Hub>, events: &[Inbound]) -> Result<Vec<Disposition>> {
    let mut dispositions = Vec::new();
    for event in events.chunks(1) {
        dispositions.extend(loop {
            match Box::pin(route(hub, event)).await {
                Err(StoreError::CorruptRow { record, why }) if hub.quarantine_row(&record, &why).await? => {}
                Err(error @ (StoreError::CorruptRow { .. } | StoreError::Unreadable(_))) => {
                    error!("an event is dropped, as {error}");
                    break vec![Disposition::Dropped];
                }
                outcome => break outcome?,
            }
        });
    }
    Ok(dispositions)
}

async fn route_message(hub: &Arc<Hub>, step: &mut Step, message: Message, cue: Cue) -> Result<Disposition> {
    let (account, chat) = (message.origin.account(), message.origin.chat());
    let account_record = step.tx.account_record(&account, Some(&chat)).await?;
    let is_on_record = account_record.describes(&message.author);
    let speaker = step.settings.roles.speaker(message.origin.clone(), account_record.profile);

    if claims::redeem(step, &speaker, &message).await? {
        return Ok(Disposition::Admitted);
    }
    // An approver answers a card wherever it is shown, as they may tap it there.
    if approvals::take_reply(step, &message).await? {
        return Ok(Disposition::Admitted);
    }
    if !speaker.rights.is_admitted() {
        first_contact::consider(step, &speaker, &message).await?;
        hub.drops.note(&message.origin, &message.author, &speaker.rights, step.now);
        return Ok(Disposition::Dropped);
    }
    if (cue == Cue::Uncertain && message.album.is_none())
        || !step.tx.take_event(chat.platform, &message.key, step.now).await?
    {
        return Ok(Disposition::Admitted);
    }
    if !is_on_record && cue == Cue::Engaged {
        cards::merging::upsert_person(step, &message.origin, &message.author).await?;
    }

    if let Some(line) = CommandLine::parse(&message.content.text) {
        commands::run(hub, step, speaker, &message, line).await?;
    } else if message.album.is_some() {
        albums::gather(step, message, cue == Cue::Engaged).await?;
    } else {
        triage::submit(step, &speaker, message, &hub.services.judging.unheard()).await?;
    }
    Ok(Disposition::Admitted)
}

async fn route_tap(hub: &Arc<Hub>, step: &mut Step, tap: Tap) -> Result<Disposition> {
    let speaker = step.speaker(&tap.origin).await?;
    let approver = step.approver(tap.origin.account()).await?;
    if !speaker.rights.is_admitted() && !approver.rights.has(&Permission::APPROVAL_DECIDE) {
        hub.drops.note(&tap.origin, &tap.author, &speaker.rights, step.now);
        return Ok(Disposition::Dropped);
    }
    let is_new = step.tx.take_event(approver.account.platform, &tap.key, step.now).await?;
    let words = match tap.data.parse() {
        _ if !is_new => None,
        Ok(ButtonData::Decide(card, choice)) => approvals::decide(step, &tap, &approver, &card, choice).await?,
        Ok(ButtonData::Answer(card, pick)) => approvals::answer(step, &tap, &approver, &card, pick).await?,
        Ok(ButtonData::Show(card)) => approvals::show(step, &approver, &card).await?,
        Ok(ButtonData::Shortcut(shortcut)) => {
            commands::run_shortcut(hub, step, Caller::tapping(speaker, &tap), shortcut).await?;
            None
        }
        Err(_) => Some(wording::tap::unknown_button()),
    };
    commands::acknowledge(hub, step, approver.account.platform, tap.interaction, words);
    Ok(Disposition::Admitted)
}
