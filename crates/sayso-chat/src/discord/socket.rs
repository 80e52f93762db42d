//! Keeps a connection to Discord's gateway, and queues what it hears.
//!
//! Each connection gets a new shard. Left to itself, a shard would identify without asking, and would fall back on
//! an address of its own.

use std::time::Duration;

use futures_util::StreamExt;
use sayso_core::adapter::{Fault, Health, Intake, SendError};
use serenity::all::BotGateway;
use tokio::sync::mpsc::{Sender, UnboundedSender};
use tokio::time::{Instant, sleep, timeout};
use twilight_gateway::error::ReceiveMessageErrorType;
use twilight_gateway::{ConfigBuilder, Intents, Message, Shard, ShardId, ShardState};
use url::Url;

use super::bookmark::{Identifies, Session};
use super::event::{Event, Frame};
use super::faults;
use super::interaction::Ticket;
use super::memory::Memory;
use super::rest::{Call, Rest};
use crate::backoff::Backoff;
use crate::clock::now;
use crate::http::describe;

const INTENTS: Intents =
    Intents::GUILDS.union(Intents::GUILD_MESSAGES).union(Intents::DIRECT_MESSAGES).union(Intents::MESSAGE_CONTENT);
const RESUME_ATTEMPTS: u32 = 3;
/// Of the day's new sessions, which other programs with the same token draw on too.
const SESSIONS_IN_RESERVE: u64 = 10;
const INVALID_SEQUENCE: u16 = 4007;
const SESSION_TIMED_OUT: u16 = 4009;

/// An event, with the session as it stands after it.
pub(super) struct Dispatch {
    pub(super) event: Event,
    pub(super) session: Option<Session>,
}

pub(super) struct Socket<'a> {
    pub(super) rest: &'a Rest,
    pub(super) intake: &'a dyn Intake,
    pub(super) memory: &'a Memory<'a>,
    pub(super) events: Sender<Dispatch>,
    /// Interactions as they come, whose three seconds run however long the queue is.
    pub(super) arrivals: UnboundedSender<(Instant, Ticket)>,
    pub(super) handshake_deadline: Duration,
}

/// What outlives a connection.
#[derive(Default)]
struct Link {
    session: Option<Session>,
    /// Connections since one last got a session under way.
    attempts: u32,
    backoff: Backoff,
}

impl Socket<'_> {
    /// Returns only when connecting again can't help.
    pub(super) async fn keep_connected(&self, session: Option<Session>) -> Fault {
        let mut link = Link { session, ..Link::default() };
        loop {
            match self.connect(&mut link).await {
                Ok(()) => sleep(link.backoff.fail()).await,
                Err(error) => {
                    if let Err(fault) = link.backoff.wait_out(error, self.intake, faults::of).await {
                        return fault;
                    }
                }
            }
        }
    }

    /// Sees one connection through. It ends well if Discord asked for another, as it does every few hours.
    async fn connect(&self, link: &mut Link) -> Result<(), SendError> {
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
        let shard = self.shard(&address, link.session.as_ref())?;
        self.read(shard, &address, link).await
    }

    async fn wait_to_identify(&self, gateway: &BotGateway) {
        let limit = &gateway.session_start_limit;
        let until_refill = (limit.remaining <= SESSIONS_IN_RESERVE).then(|| Duration::from_millis(limit.reset_after));
        let wait = self.memory.load::<Identifies>().await.wait(now()).max(until_refill.unwrap_or_default());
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

    fn shard(&self, address: &str, session: Option<&Session>) -> Result<Shard, SendError> {
        let address = socket_address(address, self.rest.api_url())
            .ok_or_else(|| SendError::Transient("Discord gave an address that is no secure socket.".into()))?;
        let mut config = ConfigBuilder::new(self.rest.token().expose().to_owned(), INTENTS).proxy_url(address);
        if let Some(session) = session {
            config = config.session(twilight_gateway::Session::new(session.sequence, session.id.clone()));
        }
        Ok(Shard::with_config(ShardId::ONE, config.build()))
    }

    /// The shard is dropped without a close frame, which leaves its session open to resume.
    async fn read(&self, mut shard: Shard, address: &str, link: &mut Link) -> Result<(), SendError> {
        loop {
            let under_way = shard.state() == ShardState::Active;
            let patience = if under_way { Duration::MAX } else { self.handshake_deadline };
            let text = match timeout(patience, shard.next()).await {
                Ok(Some(Ok(Message::Text(text)))) => text,
                Ok(Some(Ok(Message::Close(frame)))) => return closed(frame.map(|frame| frame.code), under_way, link),
                Ok(Some(Err(error))) if matches!(error.kind(), ReceiveMessageErrorType::Reconnect) => {
                    let cause = describe(&error, &[self.rest.token()]);
                    return Err(SendError::Transient(format!("Discord's socket did not open: {cause}.")));
                }
                // A frame that the shard could not read. The error quotes it, so it isn't logged.
                Ok(Some(Err(_))) => continue,
                Ok(None) | Err(_) => return Err(SendError::Transient("Discord's socket fell silent.".into())),
            };
            let resume_url = shard.resume_url().or(link.session.as_ref().map(|session| session.resume_url.as_str()));
            link.session = shard.session().map(|session| Session {
                id: session.id().to_owned(),
                sequence: session.sequence(),
                resume_url: resume_url.unwrap_or(address).to_owned(),
            });
            match shard.state() {
                ShardState::Disconnected { .. } => return Ok(()),
                ShardState::Active if !under_way => {
                    link.attempts = 0;
                    link.backoff.reset();
                    self.intake.report(Health::Delivering);
                }
                _ => {}
            }
            self.take(&text, link.session.clone()).await;
        }
    }

    async fn take(&self, text: &str, session: Option<Session>) {
        let Ok(frame) = serde_json::from_str::<Frame<'_>>(text) else { return };
        match frame.op {
            // The shard identifies only when it is next polled, so the debt is stored first.
            Frame::HELLO if session.is_none() => {
                let mut identifies: Identifies = self.memory.load().await;
                identifies.spend(now());
                self.memory.save(&identifies).await;
            }
            Frame::DISPATCH => {
                let event = frame.event();
                // The receivers live as long as this socket.
                if let Event::Interaction(interaction) = &event
                    && let Some(ticket) = Ticket::of(interaction)
                {
                    drop(self.arrivals.send((Instant::now(), ticket)));
                }
                drop(self.events.send(Dispatch { event, session }).await);
            }
            _ => {}
        }
    }
}

fn closed(code: Option<u16>, under_way: bool, link: &mut Link) -> Result<(), SendError> {
    if let Some(fault) = code.and_then(faults::of_close_code) {
        return Err(SendError::Refused(fault));
    }
    link.session.take_if(|_| matches!(code, Some(INVALID_SEQUENCE | SESSION_TIMED_OUT)));
    if under_way {
        return Ok(());
    }
    let code = code.map(|code| format!(", with code {code}")).unwrap_or_default();
    Err(SendError::Transient(format!("Discord closed the socket before a session began{code}.")))
}

/// The address as the shard wants it. The token goes in the clear only where the API's calls do too.
fn socket_address(address: &str, api_url: &Url) -> Option<String> {
    let url = Url::parse(address).ok()?;
    let sound = url.scheme() == "wss" || (url.scheme(), api_url.scheme()) == ("ws", "http");
    sound.then(|| url.origin().ascii_serialization() + url.path().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_socket_is_no_less_secure_than_the_api() {
        let api = Url::parse("https://api.test").unwrap();
        assert_eq!(socket_address("wss://gateway.test/?v=9", &api).as_deref(), Some("wss://gateway.test"));
        for address in ["ws://gateway.test", "https://gateway.test", "gateway.test", ""] {
            assert_eq!(socket_address(address, &api), None);
        }
    }
}
