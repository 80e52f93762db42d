//! Admits or drops every incoming event, and hands each admitted one to the stage that it is for.

mod claims;
mod drops;
mod engagement;
mod first_contact;
mod own_posts;
mod screen;
mod stop_button;
mod threads;

use std::sync::Arc;

use async_trait::async_trait;
use sayso_core::adapter::{Disposition, Health, Intake, IntakeError};
use sayso_core::approval::{Approver, ButtonData, Choice};
use sayso_core::command::CommandLine;
use sayso_core::id::{CardId, PlatformGroupId};
use sayso_core::inbound::{Inbound, Message, Tap};
use sayso_core::match_rule::MatchRule;
use sayso_core::origin::Platform;
use sayso_core::outbound::Text;
use sayso_store::{ErrorCause, Result, StateKey, StoreError};
use tracing::error;

use self::drops::Drops;
use self::engagement::{Addressed, Headcounts};
use self::threads::History;
use crate::admin::Actor;
use crate::cards::rule_wizard;
use crate::commands::{self, Commands};
use crate::pipeline::{albums, triage};
use crate::policy::changes;
use crate::runtime::{Activity, Platforms};
use crate::services::{Services, catching_panics};
use crate::step::Step;
use crate::{admin, cards, interaction, wording};

/// The first stage, which admits or drops each event.
pub(crate) struct Router {
    services: Arc<Services>,
    platforms: Arc<Platforms>,
    commands: Arc<Commands>,
    activity: Activity,
    drops: Drops,
    headcounts: Headcounts,
}

impl Router {
    pub(crate) fn new(
        services: &Arc<Services>,
        platforms: &Arc<Platforms>,
        commands: &Arc<Commands>,
        activity: &Activity,
    ) -> Arc<Self> {
        Arc::new(Self {
            services: services.clone(),
            platforms: platforms.clone(),
            commands: commands.clone(),
            activity: activity.clone(),
            drops: Drops::default(),
            headcounts: Headcounts::default(),
        })
    }
}

/// The router, as one platform's adapter sees it.
pub(crate) struct PlatformIntake {
    pub(crate) router: Arc<Router>,
    pub(crate) platform: Platform,
}

#[async_trait]
impl Intake for PlatformIntake {
    async fn deliver(&self, events: Vec<Inbound>) -> Result<Vec<Disposition>, IntakeError> {
        let _busy = self.router.activity.busy();
        match catching_panics(route(&self.router, &events)).await {
            Err(error) if error.cause() == ErrorCause::BadData => route_singly(&self.router, &events).await,
            outcome => outcome,
        }
        .map_err(intake_error)
    }

    async fn save_state(&self, key: &str, value: &str) -> Result<(), IntakeError> {
        let mut tx = self.router.services.store.write().await.map_err(intake_error)?;
        tx.set_state(StateKey::Adapter { platform: self.platform, key }, value).await.map_err(intake_error)?;
        tx.commit().await.map_err(intake_error)
    }

    async fn load_state(&self, key: &str) -> Result<Option<String>, IntakeError> {
        self.router
            .services
            .store
            .read()
            .await
            .get_state(StateKey::Adapter { platform: self.platform, key })
            .await
            .map_err(intake_error)
    }

    fn report(&self, health: Health) {
        self.router.platforms.report(self.platform, health);
    }

    fn platform_groups_in_use(&self) -> Vec<PlatformGroupId> {
        let settings = self.router.services.settings();
        let for_commands = settings.commands.allow_from.iter().filter(|rule| rule.platform() == Some(self.platform));
        settings
            .roles
            .platform_groups_in_use(self.platform)
            .chain(for_commands.flat_map(MatchRule::platform_groups))
            .cloned()
            .collect()
    }

    async fn settled(&self) {
        self.router.activity.settled().await;
    }
}

fn intake_error(error: StoreError) -> IntakeError {
    IntakeError(error.to_string())
}

/// Routes a batch of events in one step, and returns what became of each. Guests and messages that are not for the bot
/// are sorted out first, so that a batch of nothing else never takes the write lock.
async fn route(router: &Router, events: &[Inbound]) -> Result<Vec<Disposition>> {
    let mut dispositions = screen::screen(router, events).await?;
    let mut work = Vec::new();
    for (event, disposition) in
        events.iter().zip(&mut dispositions).filter(|(_, disposition)| **disposition == Disposition::Admitted)
    {
        let addressed = match event {
            Inbound::Message(message) => engagement::addressed(router, message).await?,
            Inbound::Tap(_) | Inbound::ChatMoved { .. } => Addressed::Yes,
        };
        if addressed != Addressed::No {
            let mut event = event.clone();
            let history = match &mut event {
                Inbound::Message(message) if addressed == Addressed::Yes => {
                    threads::prepare(&router.services, &router.platforms, message).await?
                }
                _ => History::None,
            };
            work.push((event, addressed, history, disposition));
        }
    }
    if !work.is_empty() {
        let mut step = router.services.write().await?;
        for (event, addressed, history, disposition) in work {
            match event {
                Inbound::Message(message) => {
                    *disposition = route_message(router, &mut step, *message, addressed, history).await?
                }
                Inbound::Tap(tap) => *disposition = route_tap(router, &mut step, *tap).await?,
                Inbound::ChatMoved { from, to } => changes::move_chat(&mut step, &from, &to).await?,
            }
        }
        step.commit().await?;
    }
    Ok(dispositions)
}

/// Routes a batch one event at a time, after it has failed on bad data. An event that keeps running into a row that
/// can't be read is dropped, so that it holds up no others.
async fn route_singly(router: &Router, events: &[Inbound]) -> Result<Vec<Disposition>> {
    let mut dispositions = Vec::new();
    for event in events.chunks(1) {
        dispositions.extend(loop {
            match Box::pin(catching_panics(route(router, event))).await {
                Err(error) if error.cause() == ErrorCause::BadData => {
                    if router.services.quarantine(&error).await?.is_none() {
                        error!("an event is dropped, as {error}");
                        break vec![Disposition::Dropped];
                    }
                }
                outcome => break outcome?,
            }
        });
    }
    Ok(dispositions)
}

/// Handles a message as a claim, a reply to a card, a command, a part of an album or a request.
async fn route_message(
    router: &Router,
    step: &mut Step,
    mut message: Message,
    addressed: Addressed,
    history: History,
) -> Result<Disposition> {
    let (account, chat) = (message.origin.account(), message.origin.chat());
    let account_record = step.tx.account_record(&account, Some(&chat)).await?;
    let is_on_record = account_record.describes(&message.author);
    let speaker = step.settings.roles.speaker(message.origin.clone(), account_record.profile);

    if claims::redeem(step, &speaker, &message).await? {
        return Ok(Disposition::Admitted);
    }
    // An approver answers a card wherever it is shown, as they may tap it there.
    if cards::replies::take(step, &message).await? {
        return Ok(Disposition::Admitted);
    }
    // A deputy whose role holds only in a shared chat still lists their cards where those are sent.
    if !speaker.rights.is_admitted() && !commands::is_approver_asking_for_cards(step, &message).await? {
        first_contact::raise_card(step, &speaker, &message).await?;
        router.drops.record(&message.origin, &message.author, &speaker.rights, step.now);
        return Ok(Disposition::Dropped);
    }
    if (addressed == Addressed::Perhaps && message.album.is_none())
        || !step.tx.record_event_once(chat.platform, &message.key, step.now).await?
    {
        return Ok(Disposition::Admitted);
    }
    if !is_on_record && addressed == Addressed::Yes {
        cards::merging::upsert_person(step, &message.origin, &message.author).await?;
    }

    own_posts::quote(step, &mut message).await?;
    // The rest of a paste is no command, however it begins.
    if let Some(line) = CommandLine::parse(&message.content.text).filter(|_| message.split.is_none()) {
        commands::run(&router.commands, step, speaker, &message, line).await?;
    } else if message.album.is_some() {
        albums::gather(step, message, addressed == Addressed::Yes).await?;
    } else {
        threads::quote(step, &mut message, history).await?;
        triage::submit(step, &speaker, message, &router.services.judging.initial_state()).await?;
    }
    Ok(Disposition::Admitted)
}

/// Carries out a tap on a button, and acknowledges it to the platform.
async fn route_tap(router: &Router, step: &mut Step, tap: Tap) -> Result<Disposition> {
    let speaker = step.speaker(&tap.origin).await?;
    let approver = step.approver_at(&tap.origin).await?;
    if !speaker.rights.is_admitted() && !approver.is_approver() {
        router.drops.record(&tap.origin, &tap.author, &speaker.rights, step.now);
        return Ok(Disposition::Dropped);
    }
    let is_new = step.tx.record_event_once(approver.account.platform, &tap.key, step.now).await?;
    let words = match tap.data.parse() {
        _ if !is_new => None,
        Ok(ButtonData::Decide(card, choice)) => decide_card(step, &tap, &approver, &card, choice).await?,
        Ok(ButtonData::Answer(card, pick)) => rule_wizard::answer(step, &tap, &approver, &card, pick).await?,
        Ok(ButtonData::Show(card)) => cards::messages::show(step, &approver, &card).await?,
        Ok(ButtonData::Stop(request)) => stop_button::press(step, &speaker, request).await?,
        Ok(ButtonData::Shortcut(shortcut)) => {
            commands::run_shortcut(&router.commands, step, speaker, &tap, shortcut).await?;
            return Ok(Disposition::Admitted);
        }
        Err(_) => Some(wording::tap::unknown_button()),
    };
    interaction::acknowledge(
        &router.platforms,
        step,
        approver.account.platform,
        tap.interaction,
        words.map(Into::into),
    );
    Ok(Disposition::Admitted)
}

/// Decides a card by a tap, and returns anything to tell the tapper. A decision needs no words, as the card shows it.
async fn decide_card(
    step: &mut Step,
    tap: &Tap,
    approver: &Approver,
    id: &CardId,
    choice: Choice,
) -> Result<Option<Text>> {
    let Some(card) = step.tx.card(id).await? else {
        return cards::messages::answer_missing_card(step, tap, approver).await;
    };
    if card.check(approver).is_ok() {
        cards::messages::adopt_if_stray(step, &card, tap, approver).await?;
    }
    let actor = Actor::InChat { origin: Box::new(tap.origin.clone()), name: tap.author.name.clone() };
    match admin::cards::decide(step, &actor, &card, choice).await {
        Ok(()) => Ok(None),
        Err(error) => Ok(Some(error.into_rejection()?.describe())),
    }
}
