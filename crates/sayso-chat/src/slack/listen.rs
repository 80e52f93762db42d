//! Staying connected, and acknowledging each envelope once its event is stored.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use sayso_core::adapter::{Disposition, Fault, Finding, Health, Intake, IntakeError, SendError};

use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::api::Api;
use super::cursors::Cursors;
use super::diagnose;
use super::directory::Directory;
use super::envelope::Payload;
use super::inbound::{Translated, Translator};
use super::socket::Socket;
use super::wire::{Event, Frame};
use crate::retry::{Backoff, retry_until_refused, store_fault};

/// A socket that ends sooner than this is replaced only after a pause.
const STEADY: Duration = Duration::from_secs(30);

/// How long an `app_mention` event waits for its `message` twin. Slack allows three seconds for an acknowledgement.
const TWIN_WAIT: Duration = Duration::from_millis(750);

/// A mention that waits, unacknowledged, for the twin event that has its files.
struct Held {
    envelope_id: String,
    event: Box<Event>,
    until: Instant,
}

/// Receives events from the socket and from history, and delivers them.
pub(super) struct Listener<'a> {
    pub(super) api: &'a Api,
    pub(super) translator: Translator<'a>,
    pub(super) cursors: Cursors,
    pub(super) intake: &'a dyn Intake,
    /// Whether the store has refused an event, and catching up has yet to make that good.
    pub(super) store_is_down: AtomicBool,
}

/// Why an event has to come again.
#[derive(Debug, thiserror::Error)]
pub(super) enum DeliveryError {
    #[error(transparent)]
    Store(#[from] IntakeError),
    #[error("Slack did not say who its author is")]
    Author,
}

pub(super) async fn listen(
    api: &Api,
    directory: &Directory,
    intake: &dyn Intake,
    ping_after: Duration,
) -> Result<(), Fault> {
    let installation = retry_until_refused(intake, not_connected, || api.own_installation()).await?;
    let recall =
        || Cursors::load(intake, &installation.team_id).map_err(|error| SendError::Transient(error.to_string()));
    let cursors = retry_until_refused(intake, not_connected, recall).await?;
    let groups_in_use = || intake.platform_groups_in_use();
    let translator = Translator::new(directory, installation, &groups_in_use);
    let listener = Listener { api, translator, cursors, intake, store_is_down: AtomicBool::new(false) };
    let warn_of_scopes = async {
        for finding in diagnose::check_scopes(api).await {
            if let Finding::Error(fault) = finding {
                tracing::warn!("{fault}");
            }
        }
    };
    let background = async { tokio::join!(listener.catch_up(), listener.cursors.keep(intake), warn_of_scopes) };
    tokio::select! {
        outcome = listener.stay_connected(ping_after) => outcome,
        (never, ..) = background => match never {},
    }
}

fn not_connected(error: SendError) -> Fault {
    let fix = "Sayso keeps trying. If this lasts, check the network and any proxy, and that the app has Socket Mode turned on.";
    Fault::new(format!("Slack is not connected: {error}."), fix)
}

impl Listener<'_> {
    /// Keeps a socket open. One that Slack is about to close is read until its successor has said hello.
    async fn stay_connected(&self, ping_after: Duration) -> Result<(), Fault> {
        let mut retiring = None;
        let mut backoff = Backoff::default();
        let mut short_lived = false;
        loop {
            let replaced = CancellationToken::new();
            let succeed = async {
                if short_lived {
                    backoff.sleep(None).await;
                } else {
                    backoff.reset();
                }
                let socket =
                    retry_until_refused(self.intake, not_connected, || Socket::open(self.api, ping_after)).await?;
                replaced.cancel();
                self.cursors.open_gaps();
                if !self.store_is_down.load(Ordering::Relaxed) {
                    self.intake.report(Health::Delivering);
                }
                let opened = Instant::now();
                let retiring = self.serve(socket).await;
                short_lived = opened.elapsed() < STEADY;
                Ok::<_, Fault>(retiring)
            };
            (_, retiring) = tokio::try_join!(self.drain(retiring.take(), &replaced).map(Ok), succeed)?;
        }
    }

    /// Reads a socket until it ends, or until Slack says that it soon will, in which case it is handed back.
    async fn serve(&self, mut socket: Socket) -> Option<Socket> {
        let mut held = VecDeque::<Held>::new();
        loop {
            let due = held.front().map(|first| first.until);
            let text = tokio::select! {
                biased;
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => None,
                text = socket.next() => Some(text?),
            };
            match text {
                None => self.release(held.pop_front(), &mut socket).await,
                Some(text) if self.handle(&text, &mut socket, &mut held).await.is_break() => {
                    self.release(held, &mut socket).await;
                    return Some(socket);
                }
                Some(_) => {}
            }
        }
    }

    /// Reads a socket that is about to close, until its successor is open.
    async fn drain(&self, socket: Option<Socket>, replaced: &CancellationToken) {
        let Some(mut socket) = socket else { return };
        while let Some(text) = replaced.run_until_cancelled(socket.next()).await.flatten() {
            let mut held = VecDeque::new();
            let _already_retiring = self.handle(&text, &mut socket, &mut held).await;
            self.release(held, &mut socket).await;
        }
        socket.close().await;
    }

    /// Handles one frame. It breaks if the frame announces the socket's end.
    async fn handle(&self, text: &str, socket: &mut Socket, held: &mut VecDeque<Held>) -> ControlFlow<()> {
        let Ok(frame) = serde_json::from_str::<Frame<'_>>(text) else {
            tracing::warn!("skipped a Slack frame that could not be read");
            return ControlFlow::Continue(());
        };
        if frame.kind == "disconnect" {
            return ControlFlow::Break(());
        }
        let Some(envelope_id) = frame.envelope_id.clone() else { return ControlFlow::Continue(()) };
        let translated = match Payload::of(&frame) {
            Payload::Event(event) if self.translator.may_lack_files(&event) => {
                held.push_back(Held { envelope_id, event, until: Instant::now() + TWIN_WAIT });
                return ControlFlow::Continue(());
            }
            Payload::Event(event) => self.translator.event(*event).await,
            Payload::Command(command) => Some(self.translator.command(*command).await),
            Payload::Tap(tap, root) => self.translator.tap(*tap, root).await.or_else(|| {
                tracing::warn!("skipped a Slack tap that names no message, person or button");
                None
            }),
            Payload::Other => None,
        };
        self.settle(translated, &envelope_id, socket).await;
        let (waiting, twinned): (VecDeque<_>, _) =
            held.drain(..).partition(|mention| self.translator.may_lack_files(&mention.event));
        *held = waiting;
        self.release(twinned, socket).await;
        ControlFlow::Continue(())
    }

    async fn release(&self, mentions: impl IntoIterator<Item = Held, IntoIter: Send>, socket: &mut Socket) {
        for Held { envelope_id, event, .. } in mentions {
            self.settle(self.translator.event(*event).await, &envelope_id, socket).await;
        }
    }

    /// Delivers an envelope's event, if it has one, and acknowledges the envelope unless that fails.
    async fn settle(&self, translated: Option<Translated>, envelope_id: &str, socket: &mut Socket) {
        if let Some(translated) = translated
            && let Err(error) = self.deliver(translated).await
        {
            return tracing::warn!("left a Slack event unacknowledged, to be sent again: {error}");
        }
        socket.acknowledge(envelope_id).await;
    }

    pub(super) async fn deliver(&self, translated: Translated) -> Result<(), DeliveryError> {
        let Translated { event, author_in_doubt, position } = translated;
        let dispositions = self.intake.deliver(vec![event]).await.inspect_err(|error| {
            // Slack sends an event again for only a few minutes, so history is read once the store is back.
            self.store_is_down.store(true, Ordering::Relaxed);
            self.intake.report(Health::Down(store_fault("Slack", error)));
            self.cursors.mark_missed(position.as_ref());
        })?;
        let admitted = dispositions == [Disposition::Admitted];
        // A member whom Slack failed to vouch for looks like a guest.
        if author_in_doubt && !admitted {
            return Err(DeliveryError::Author);
        }
        if let Some(position) = position {
            self.cursors.advance(&position, admitted);
        }
        Ok(())
    }
}
