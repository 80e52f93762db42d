//! Keeps a session with Discord's gateway across connections, and queues its events.

use std::time::Duration;

use sayso_core::adapter::{Fault, Health, Intake, SendError};
use serde::Deserialize;
use serenity::all::{BotGateway, GatewayIntents};
use tokio::sync::mpsc::{Sender, UnboundedSender};
use tokio::time::{Instant, sleep, timeout};

use super::connection::{Connection, Received};
use super::errors;
use super::event::Event;
use super::interaction::InteractionToken;
use super::rest::{Call, Rest};
use super::resume::{Identifies, Session};
use super::state::StateStore;
use crate::clock::now;
use crate::retry::{Backoff, retry_after};

/// The intents that need no switch in the Developer Portal.
const BASIC_INTENTS: GatewayIntents =
    GatewayIntents::GUILDS.union(GatewayIntents::GUILD_MESSAGES).union(GatewayIntents::DIRECT_MESSAGES);
const RESUME_ATTEMPTS: u32 = 3;
/// How many of the day's new sessions are left unused, for other programs with the same token.
const SESSIONS_IN_RESERVE: u64 = 10;
const INVALID_SEQUENCE: u16 = 4007;
const SESSION_TIMED_OUT: u16 = 4009;
const DISALLOWED_INTENTS: u16 = 4014;

#[derive(Deserialize)]
struct Ready {
    session_id: String,
    resume_gateway_url: Option<String>,
}

/// An event, with the session as it stands after it.
pub(super) struct Dispatch {
    pub(super) event: Event,
    pub(super) session: Option<Session>,
}

/// The task that keeps the bot connected.
pub(super) struct Socket<'a> {
    pub(super) rest: &'a Rest,
    pub(super) intake: &'a dyn Intake,
    pub(super) state: &'a StateStore<'a>,
    pub(super) events: Sender<Dispatch>,
    /// Interactions as they come, whose three seconds run however long the queue is.
    pub(super) arrivals: UnboundedSender<(Instant, InteractionToken)>,
    pub(super) handshake_deadline: Duration,
}

/// What outlives a connection.
#[derive(Default)]
struct ConnectionState {
    session: Option<Session>,
    /// Connections since one last got a session under way.
    attempts: u32,
    backoff: Backoff,
    /// Whether Discord has refused the privileged intent for the content of messages.
    lacks_content: bool,
}

impl Socket<'_> {
    /// Connects again and again, and returns only when connecting again can't help.
    pub(super) async fn keep_connected(&self, session: Option<Session>) -> Fault {
        // A session keeps its intents, and the switch may have been turned on since.
        let session = session.filter(|session| !session.lacks_content);
        let mut link = ConnectionState { session, ..ConnectionState::default() };
        loop {
            match self.connect(&mut link).await {
                Ok(()) => link.backoff.sleep(None).await,
                Err(SendError::Refused(fault)) => return fault,
                Err(error) => {
                    let asked = retry_after(&error);
                    self.intake.report(Health::Down(errors::of(error)));
                    link.backoff.sleep(asked).await;
                }
            }
        }
    }

    /// Runs one connection to its end. It ends well if Discord asked for another, as it does every few hours.
    async fn connect(&self, link: &mut ConnectionState) -> Result<(), SendError> {
        let address = match &link.session {
            Some(session) if link.attempts == 0 => session.resume_url.clone(),
            _ => {
                // While the network is down this fails first, so an outage uses up no attempt to resume.
                let gateway: BotGateway = self.rest.fetch(Call::get("gateway/bot", &[])).await?;
                link.session.take_if(|_| link.attempts >= RESUME_ATTEMPTS);
                if link.session.is_none() {
                    self.wait_to_identify(&gateway).await;
                }
                gateway.url
            }
        };
        link.attempts = link.attempts.saturating_add(1);
        let mut connection = Connection::open(self.rest, &address, self.handshake_deadline).await?;
        let token = self.rest.token().expose();
        if let Some(session) = &link.session {
            connection.resume(token, session).await;
        } else {
            // The new session is counted first, so that a crash loop can't get the token reset.
            let mut identifies: Identifies = self.state.load().await;
            identifies.spend(now());
            self.state.save(&identifies).await;
            let content = if link.lacks_content { GatewayIntents::empty() } else { GatewayIntents::MESSAGE_CONTENT };
            connection.identify(token, BASIC_INTENTS | content).await;
        }
        self.read(connection, &address, link).await
    }

    async fn wait_to_identify(&self, gateway: &BotGateway) {
        let limit = &gateway.session_start_limit;
        let until_refill = (limit.remaining <= SESSIONS_IN_RESERVE).then(|| Duration::from_millis(limit.reset_after));
        let wait = self.state.load::<Identifies>().await.wait(now()).max(until_refill.unwrap_or_default());
        if !wait.is_zero() {
            let cause = format!(
                "The bot has started many Discord sessions lately, and waits {} s so that its token is not reset.",
                wait.as_secs()
            );
            let fix = "Find what keeps restarting Sayso, or what else uses DISCORD_BOT_TOKEN.";
            self.intake.report(Health::Down(Fault::new(cause, fix)));
            sleep(wait).await;
        }
    }

    async fn read(
        &self,
        mut connection: Connection,
        address: &str,
        link: &mut ConnectionState,
    ) -> Result<(), SendError> {
        loop {
            let deadline = if link.is_under_way() { Duration::MAX } else { self.handshake_deadline };
            let silent = |_| SendError::Transient("Discord's socket fell silent.".into());
            let (name, sequence, data) = match timeout(deadline, connection.next()).await.map_err(silent)? {
                Received::Dispatch { name, sequence, data } => (name, sequence, data),
                Received::Reconnect => return Ok(()),
                Received::InvalidSession => {
                    link.session = None;
                    return Ok(());
                }
                Received::Closed(code) => return link.closed(code),
            };
            if name == "READY" {
                let unreadable = |_| SendError::Transient("Discord began a session without naming it.".into());
                let ready: Ready = serde_json::from_str(data.get()).map_err(unreadable)?;
                let resume_url = ready.resume_gateway_url.unwrap_or_else(|| address.to_owned());
                link.session =
                    Some(Session { id: ready.session_id, sequence, resume_url, lacks_content: link.lacks_content });
            }
            if let Some(session) = &mut link.session {
                session.sequence = sequence;
            }
            if matches!(name.as_str(), "READY" | "RESUMED") {
                link.attempts = 0;
                link.backoff.reset();
                self.intake.report(Health::Delivering);
            }
            self.enqueue(Event::parse(&name, data.get()), link.session.clone()).await;
        }
    }

    /// Queues an event. Sending can't fail, because the receivers live as long as this socket.
    async fn enqueue(&self, event: Event, session: Option<Session>) {
        if let Event::Interaction(interaction) = &event
            && let Some(token) = InteractionToken::of(interaction)
        {
            drop(self.arrivals.send((Instant::now(), token)));
        }
        drop(self.events.send(Dispatch { event, session }).await);
    }
}

impl ConnectionState {
    /// Says whether the current connection has begun or resumed a session.
    fn is_under_way(&self) -> bool {
        self.attempts == 0
    }

    /// Decides what follows a closed connection.
    fn closed(&mut self, code: Option<u16>) -> Result<(), SendError> {
        if code == Some(DISALLOWED_INTENTS) && !self.lacks_content {
            tracing::warn!("{}", errors::content_intent_off());
            (self.lacks_content, self.session) = (true, None);
            return Ok(());
        }
        if let Some(fault) = code.and_then(errors::of_close_code) {
            return Err(SendError::Refused(fault));
        }
        self.session.take_if(|_| matches!(code, Some(INVALID_SEQUENCE | SESSION_TIMED_OUT)));
        if self.is_under_way() {
            return Ok(());
        }
        let code = code.map(|code| format!(", with code {code}")).unwrap_or_default();
        Err(SendError::Transient(format!("Discord closed the socket before a session began{code}.")))
    }
}
