//! Hands queued events to the gateway in order, and keeps the resume state behind them.

mod catch_up;

use std::time::Duration;

use backon::Retryable;
use sayso_core::adapter::{Disposition, Intake, SendError};
use sayso_core::inbound::Inbound;
use serenity::all::{ChannelId, GuildId, MessageId, UserId};
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep_until};

use super::Discord;
use super::event::Event;
use super::inbound::{self, Location};
use super::interaction::InteractionToken;
use super::mentions::Bot;
use super::resume::{ResumeState, Session, Watched};
use super::socket::Dispatch;
use super::state::{StateStore, retry_forever};
use super::wire::{Interaction, Message};
use crate::retry::BACKOFF;

const BATCH_LIMIT: usize = 64;
/// A replayed event is harmless, so the resume state may lag. That keeps its commit out of the way of a reply.
const SAVE_AFTER_ADMISSION: Duration = Duration::from_millis(250);
const SAVE_AFTER_NOISE: Duration = Duration::from_secs(10);
/// With the back-off, these take about half a minute.
const LOOKUP_RETRIES: usize = 7;
const LONGEST_LOOKUP_WAIT: Duration = Duration::from_secs(60);

/// The events that one commit takes.
#[derive(Default)]
struct Batch {
    events: Vec<Inbound>,
    /// Where each event came from.
    sources: Vec<(Watched, Option<InteractionToken>)>,
    /// Every message, whether or not it makes an event.
    read: Vec<(ChannelId, MessageId)>,
}

/// The task that translates and delivers events.
pub(super) struct Feed<'a> {
    discord: &'a Discord,
    intake: &'a dyn Intake,
    state: &'a StateStore<'a>,
    bot: UserId,
    resume: ResumeState,
    save_at: Option<Instant>,
    batch: Batch,
}

impl<'a> Feed<'a> {
    pub(super) async fn open(
        discord: &'a Discord,
        intake: &'a dyn Intake,
        state: &'a StateStore<'a>,
        bot: UserId,
    ) -> Self {
        Self { discord, intake, state, bot, resume: state.load().await, save_at: None, batch: Batch::default() }
    }

    pub(super) fn session(&self) -> Option<Session> {
        self.resume.session.clone()
    }

    pub(super) async fn run(mut self, mut backlog: Receiver<Dispatch>) {
        let mut dispatches = Vec::new();
        loop {
            tokio::select! {
                _ = backlog.recv_many(&mut dispatches, BATCH_LIMIT) => {}
                () = sleep_until(self.save_at.unwrap_or_else(Instant::now)), if self.save_at.is_some() => {}
            }
            let mut latest = None;
            for Dispatch { event, session } in dispatches.drain(..) {
                self.take(event).await;
                latest = session;
            }
            self.deliver().await;
            if latest.is_some() {
                self.resume.session = latest;
                self.save_within(SAVE_AFTER_NOISE);
            }
            if self.save_at.take_if(|due| *due <= Instant::now()).is_some() {
                self.state.save(&self.resume).await;
            }
            if backlog.is_closed() && backlog.is_empty() {
                return;
            }
        }
    }

    fn save_within(&mut self, delay: Duration) {
        self.save_at = self.save_at.into_iter().chain([Instant::now() + delay]).min();
    }

    async fn take(&mut self, event: Event) {
        let directory = &self.discord.directory;
        match event {
            Event::Ready => self.catch_up().await,
            Event::Message(message) => self.take_message(&message).await,
            Event::Interaction(interaction) => self.take_interaction(&interaction).await,
            Event::Guild(guild) => {
                directory.forget_bot_role(guild.id);
                guild.channels.iter().chain(&guild.threads).for_each(|channel| directory.cache_channel(channel));
            }
            Event::Channel(channel) => directory.cache_channel(&channel),
            Event::Other => {}
        }
    }

    async fn take_message(&mut self, message: &Message) {
        let (channel, guild) = (message.channel_id, message.guild_id);
        self.batch.read.push((channel, message.id));
        if !inbound::is_speech(message, self.bot) {
            return;
        }
        let Some(location) = self.locate(channel, guild).await else { return };
        let mut bot = Bot { user: self.bot, role: None };
        if let Some(guild) = guild.filter(|_| message.body.content.contains("<@&")) {
            bot.role = look_up("the bot's role", || self.discord.directory.bot_role(guild, self.bot)).await.flatten();
        }
        if let Some(event) = inbound::message(message, &location, bot) {
            self.batch.events.push(event);
            self.batch.sources.push((Watched { channel, guild, read_through: message.id }, None));
        }
    }

    async fn take_interaction(&mut self, interaction: &Interaction) {
        let Some(token) = InteractionToken::of(interaction) else { return };
        let (channel, guild) = (interaction.channel.as_ref(), interaction.guild_id);
        channel.into_iter().for_each(|channel| self.discord.directory.cache_channel(channel));
        if let Some(channel) = interaction.channel_id.or(channel.map(|channel| channel.id))
            && let Some(location) = self.locate(channel, guild).await
            && let Some(event) =
                inbound::interaction(interaction, &token, &location, Bot { user: self.bot, role: None })
        {
            self.batch.events.push(event);
            self.batch.sources.push((Watched { channel, guild, read_through: token.id.get().into() }, Some(token)));
        } else {
            tracing::warn!("skipped a Discord interaction whose channel, author or message is unknown");
            self.discord.interactions.dismiss(&token).await;
        }
    }

    /// Looks up a channel. Returns `None` if it can't be told whose rules hold there.
    async fn locate(&self, id: ChannelId, guild: Option<GuildId>) -> Option<Location> {
        if guild.is_none() {
            return Some(Location { guild, chat: id, thread: None, name: None });
        }
        let directory = &self.discord.directory;
        let channel = look_up("the channel of a message, which is skipped", || directory.channel(id)).await?;
        let Some(parent) = channel.parent else {
            return Some(Location { guild, chat: id, thread: None, name: channel.name });
        };
        let name = directory.channel(parent).await.ok().and_then(|parent| parent.name);
        Some(Location { guild, chat: parent, thread: Some(id), name })
    }

    async fn deliver(&mut self) {
        let Batch { events, sources, read } = std::mem::take(&mut self.batch);
        let intake = self.intake;
        let dispositions =
            if events.is_empty() { Vec::new() } else { retry_forever(intake, || intake.deliver(events.clone())).await };
        for ((chat, ticket), disposition) in sources.into_iter().zip(dispositions) {
            match (disposition, ticket) {
                (Disposition::Admitted, ticket) => {
                    // A new chat would not be caught up on, and a replayed interaction can't be answered.
                    let urgent = self.resume.watch(chat) || ticket.is_some();
                    self.save_within(if urgent { Duration::ZERO } else { SAVE_AFTER_ADMISSION });
                }
                (Disposition::Dropped, Some(ticket)) => self.discord.interactions.dismiss(&ticket).await,
                (Disposition::Dropped, None) => {}
            }
        }
        read.into_iter().for_each(|(channel, message)| self.resume.mark_read(channel, message));
    }
}

/// Retries a lookup through a short outage, but gives up before one broken chat can hold up the rest for long.
async fn look_up<T, F>(what: &str, call: impl Fn() -> F) -> Option<T>
where
    F: Future<Output = Result<T, SendError>>,
{
    let retries = call.retry(BACKOFF.with_max_times(LOOKUP_RETRIES)).adjust(|error, delay| match error {
        SendError::Wait(wait) if *wait <= LONGEST_LOOKUP_WAIT => delay.and(Some(*wait)),
        SendError::Transient(_) => delay,
        _ => None,
    });
    let outcome = retries.await;
    outcome.inspect_err(|error| tracing::warn!(%error, "could not ask Discord for {what}")).ok()
}
