//! Staying connected, and acknowledging each envelope once its event is stored.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use sayso_core::adapter::{Disposition, Fault, Health, Intake, IntakeError, SendError};
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::api::Api;
use super::cursors::Cursors;
use super::diagnose;
use super::directory::Directory;
use super::socket::Socket;
use super::translate::{Heard, Translator};
use super::wire::{Callback, Frame};
use crate::backoff::{Backoff, persist};

/// A socket that ends sooner than this is replaced only after a pause.
const STEADY: Duration = Duration::from_secs(30);

pub(super) struct Listener<'a> {
    pub(super) api: &'a Api,
    pub(super) translator: Translator<'a>,
    pub(super) cursors: Cursors,
    intake: &'a dyn Intake,
}

/// Why an event has to come again.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsettled {
    #[error(transparent)]
    Store(#[from] IntakeError),
    #[error("Slack did not say who its author is")]
    Author,
}

pub(super) async fn listen(api: &Api, intake: &dyn Intake, ping_after: Duration) -> Result<(), Fault> {
    let installation = persist(intake, not_connected, || api.installation()).await?;
    let recall =
        || Cursors::recall(intake, &installation.team_id).map_err(|error| SendError::Transient(error.to_string()));
    let cursors = persist(intake, not_connected, recall).await?;
    let translator = Translator::new(Directory::new(api), &installation, intake);
    let listener = Listener { api, translator, cursors, intake };
    let warn_of_scopes = async {
        if let Some(fault) = diagnose::missing_scopes(api).await {
            tracing::warn!("{fault}");
        }
    };
    let chores = async { tokio::join!(listener.catch_up(), listener.cursors.keep(intake), warn_of_scopes) };
    tokio::select! {
        outcome = listener.stay_connected(ping_after) => outcome,
        (never, ..) = chores => match never {},
    }
}

fn not_connected(error: SendError) -> Fault {
    let fix = "Sayso keeps trying. If this lasts, check the network, and that the app has Socket Mode turned on.";
    Fault::new(format!("Slack is not connected: {error}."), fix)
}

impl Listener<'_> {
    /// A socket that Slack is about to close is read until its successor has said hello.
    async fn stay_connected(&self, ping_after: Duration) -> Result<(), Fault> {
        let mut retiring = None;
        let mut backoff = Backoff::default();
        let mut short_lived = false;
        loop {
            let replaced = CancellationToken::new();
            let succeed = async {
                if short_lived {
                    tokio::time::sleep(backoff.fail()).await;
                } else {
                    backoff.reset();
                }
                let socket = persist(self.intake, not_connected, || Socket::open(self.api, ping_after)).await?;
                replaced.cancel();
                self.cursors.open_gaps();
                self.intake.report(Health::Delivering);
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
        loop {
            let text = socket.next().await?;
            if self.answer(&text, &mut socket).await.is_break() {
                return Some(socket);
            }
        }
    }

    async fn drain(&self, socket: Option<Socket>, replaced: &CancellationToken) {
        let Some(mut socket) = socket else { return };
        while let Some(text) = replaced.run_until_cancelled(socket.next()).await.flatten() {
            let _already_retiring = self.answer(&text, &mut socket).await;
        }
        socket.close().await;
    }

    /// Breaks if the frame announces the socket's end.
    async fn answer(&self, text: &str, socket: &mut Socket) -> ControlFlow<()> {
        let Ok(frame) = serde_json::from_str::<Frame<'_>>(text) else { return ControlFlow::Continue(()) };
        if frame.kind == "disconnect" {
            return ControlFlow::Break(());
        }
        if let Some(envelope_id) = &frame.envelope_id {
            let taken = match self.open(&frame).await {
                Some(heard) => self.deliver(heard).await,
                None => Ok(()),
            };
            match taken {
                Ok(()) => socket.acknowledge(envelope_id).await,
                Err(error) => tracing::warn!("left a Slack event unacknowledged, to be sent again: {error}"),
            }
        }
        ControlFlow::Continue(())
    }

    /// None for all that is of no interest, or of an unfamiliar shape.
    async fn open(&self, frame: &Frame<'_>) -> Option<Heard> {
        match frame.kind.as_str() {
            "events_api" => self.translator.event(payload::<Callback>(frame)?.event).await,
            "slash_commands" => Some(self.translator.command(payload(frame)?).await),
            "interactive" => Some(self.translator.press(payload(frame)?).await),
            _ => None,
        }
    }

    pub(super) async fn deliver(&self, heard: Heard) -> Result<(), Unsettled> {
        let admitted = self.intake.deliver(vec![heard.event]).await? == [Disposition::Admitted];
        // A member whom Slack failed to vouch for looks like a guest.
        if heard.author_in_doubt && !admitted {
            return Err(Unsettled::Author);
        }
        if let Some(position) = heard.position {
            self.cursors.advance(&position, admitted);
        }
        Ok(())
    }
}

fn payload<T: DeserializeOwned>(frame: &Frame<'_>) -> Option<T> {
    let parsed = serde_json::from_str(frame.payload?.get());
    parsed.inspect_err(|_| tracing::debug!(kind = frame.kind, "ignored a Slack envelope of an unfamiliar shape")).ok()
}
