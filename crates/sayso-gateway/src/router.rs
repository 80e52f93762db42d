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
use sayso_core::adapter::{Fate, Health, Intake, IntakeError};
use sayso_core::approval::Press;
use sayso_core::command::CommandLine;
use sayso_core::id::BadgeId;
use sayso_core::inbound::{Inbound, Message, Tap};
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Platform;
use sayso_core::permission::Permission;
use sayso_store::{Note, Result, StoreError};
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
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Fate>, IntakeError> {
        let _busy = self.hub.activity.busy();
        match route(&self.hub, &events).await {
            Err(StoreError::Garbled { .. } | StoreError::Unreadable(_)) => route_singly(&self.hub, &events).await,
            outcome => outcome,
        }
        .map_err(untaken)
    }

    async fn remember(&self, key: &str, value: &str) -> Result<(), IntakeError> {
        let mut tx = self.hub.desk.store.write().await.map_err(untaken)?;
        tx.set_note(Note::Adapter { platform: self.platform, key }, value).await.map_err(untaken)?;
        tx.commit().await.map_err(untaken)
    }

    async fn recall(&self, key: &str) -> Result<Option<String>, IntakeError> {
        self.hub.desk.store.read().await.note(Note::Adapter { platform: self.platform, key }).await.map_err(untaken)
    }

    fn report(&self, health: Health) {
        self.hub.report(self.platform, health);
    }

    fn badges_in_use(&self) -> Vec<BadgeId> {
        let settings = self.hub.desk.settings();
        let for_commands = settings.commands.allow_from.iter().filter(|rule| rule.platform() == Some(self.platform));
        settings.roles.badges_in_use(self.platform).chain(for_commands.flat_map(MatchRule::badges)).cloned().collect()
    }

    async fn settled(&self) {
        self.hub.activity.settled().await;
    }
}

fn untaken(error: StoreError) -> IntakeError {
    IntakeError(error.to_string())
}

/// Guests and chatter are sorted out first, so that a batch of nothing else never takes the write lock.
async fn route(hub: &Arc<Hub>, events: &[Inbound]) -> Result<Vec<Fate>> {
    let mut fates = screen::screen(hub, events).await?;
    let mut work = Vec::new();
    for (event, fate) in events.iter().zip(&mut fates).filter(|(_, fate)| **fate == Fate::Admitted) {
        let cue = match event {
            Inbound::Message(message) => overhearing::cue(hub, message).await?,
            Inbound::Tap(_) | Inbound::ChatMoved { .. } => Cue::Engaged,
        };
        if cue != Cue::Chatter {
            work.push((event.clone(), cue, fate));
        }
    }
    if !work.is_empty() {
        let mut step = hub.desk.begin().await?;
        for (event, cue, fate) in work {
            match event {
                Inbound::Message(message) => *fate = route_message(hub, &mut step, *message, cue).await?,
                Inbound::Tap(tap) => *fate = route_tap(hub, &mut step, *tap).await?,
                Inbound::ChatMoved { from, to } => changes::move_chat(&mut step, &from, &to).await?,
            }
        }
        hub.commit(step).await?;
    }
    Ok(fates)
}

/// An event that keeps running into a row that can't be read is dropped, so that it holds up no others.
async fn route_singly(hub: &Arc<Hub>, events: &[Inbound]) -> Result<Vec<Fate>> {
    let mut fates = Vec::new();
    for event in events.chunks(1) {
        fates.extend(loop {
            match Box::pin(route(hub, event)).await {
                Err(StoreError::Garbled { record, why }) if hub.set_aside(&record, &why).await? => {}
                Err(error @ (StoreError::Garbled { .. } | StoreError::Unreadable(_))) => {
                    error!("an event is dropped, as {error}");
                    break vec![Fate::Dropped];
                }
                outcome => break outcome?,
            }
        });
    }
    Ok(fates)
}

async fn route_message(hub: &Arc<Hub>, step: &mut Step, message: Message, cue: Cue) -> Result<Fate> {
    let (account, chat) = (message.origin.account(), message.origin.chat());
    let dossier = step.tx.dossier(&account, Some(&chat)).await?;
    let is_on_record = dossier.describes(&message.author);
    let speaker = step.settings.roles.speaker(message.origin.clone(), dossier.standing);

    if claims::redeem(step, &speaker, &message).await? {
        return Ok(Fate::Admitted);
    }
    // An approver answers a card wherever it is shown, as they may tap it there.
    if approvals::take_reply(step, &message).await? {
        return Ok(Fate::Admitted);
    }
    if !speaker.rights.is_admitted() {
        first_contact::consider(step, &speaker, &message).await?;
        hub.drops.note(&message.origin, &message.author, &speaker.rights, step.now);
        return Ok(Fate::Dropped);
    }
    if (cue == Cue::Uncertain && message.album.is_none())
        || !step.tx.take_event(chat.platform, &message.key, step.now).await?
    {
        return Ok(Fate::Admitted);
    }
    if !is_on_record && cue == Cue::Engaged {
        cards::merging::meet(step, &message.origin, &message.author).await?;
    }

    if let Some(line) = CommandLine::parse(&message.content.text) {
        commands::run(hub, step, speaker, &message, line).await?;
    } else if message.album.is_some() {
        albums::gather(step, message, cue == Cue::Engaged).await?;
    } else {
        triage::submit(step, &speaker, message, &hub.desk.judging.unheard()).await?;
    }
    Ok(Fate::Admitted)
}

async fn route_tap(hub: &Arc<Hub>, step: &mut Step, tap: Tap) -> Result<Fate> {
    let speaker = step.speaker(&tap.origin).await?;
    let approver = step.approver(tap.origin.account()).await?;
    if !speaker.rights.is_admitted() && !approver.rights.has(&Permission::APPROVAL_DECIDE) {
        hub.drops.note(&tap.origin, &tap.author, &speaker.rights, step.now);
        return Ok(Fate::Dropped);
    }
    let is_new = step.tx.take_event(approver.account.platform, &tap.key, step.now).await?;
    let words = match tap.data.parse() {
        _ if !is_new => None,
        Ok(Press::Decide(card, choice)) => approvals::decide(step, &tap, &approver, &card, choice).await?,
        Ok(Press::Answer(card, pick)) => approvals::answer(step, &tap, &approver, &card, pick).await?,
        Ok(Press::Show(card)) => approvals::show(step, &approver, &card).await?,
        Ok(Press::Shortcut(shortcut)) => {
            commands::run_shortcut(hub, step, Caller::tapping(speaker, &tap), shortcut).await?;
            None
        }
        Err(_) => Some(wording::tap::unknown_button()),
    };
    commands::acknowledge(hub, step, approver.account.platform, tap.interaction, words);
    Ok(Fate::Admitted)
}
