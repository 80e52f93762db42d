//! Staying connected, and acknowledging each envelope once its event is stored.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use sayso_core::adapter::{Fate, Fault, Health, Intake, IntakeError, SendError};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::api::Api;
use super::checkup;
use super::cursors::Cursors;
use super::directory::Directory;
use super::socket::{Arrival, Socket};
use super::translate::{Heard, Translator};
use super::wire::{Callback, Frame};
use crate::backoff::Backoff;

const HELLO_DEADLINE: Duration = Duration::from_secs(10);
/// A socket that ends sooner than this is replaced only after a pause.
const STEADY: Duration = Duration::from_secs(30);

pub(super) struct Listener<'a> {
    pub(super) api: &'a Api,
    pub(super) translator: Translator<'a>,
    pub(super) cursors: Cursors,
    pub(super) intake: &'a dyn Intake,
}

/// Why an event has to come again.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unsettled {
    #[error(transparent)]
    Store(#[from] IntakeError),
    #[error("Slack did not say who its author is")]
    Author,
}

pub(super) async fn listen(api: &Api, intake: &dyn Intake) -> Result<(), Fault> {
    let installation = persist(intake, || api.installation()).await?;
    let recall =
        || Cursors::recall(intake, &installation.team_id).map_err(|error| SendError::Transient(error.to_string()));
    let cursors = persist(intake, recall).await?;
    let translator = Translator::new(Directory::new(api), &installation, intake);
    let listener = Listener { api, translator, cursors, intake };
    let warn_of_scopes = async {
        if let Some(fault) = checkup::missing_scopes(api).await {
            tracing::warn!("{fault}");
        }
    };
    tokio::select! {
        outcome = listener.stay_connected() => outcome,
        (never, ..) = async { tokio::join!(listener.catch_up(), listener.cursors.keep(intake), warn_of_scopes) } => match never {},
    }
}

/// Tries until it works or is refused, and reports each failure.
async fn persist<T, F>(intake: &dyn Intake, attempt: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, SendError>>,
{
    let mut backoff = Backoff::default();
    loop {
        let error = match attempt().await {
            Ok(done) => return Ok(done),
            Err(SendError::Refused(fault)) => return Err(fault),
            Err(error) => error,
        };
        let fix = "Sayso keeps trying. If this lasts, check the network, and that the app has Socket Mode turned on.";
        intake.report(Health::Down(Fault::new(format!("Slack is not connected: {error}."), fix)));
        tokio::time::sleep(if let SendError::Wait(wait) = error { wait } else { backoff.fail() }).await;
    }
}

impl Listener<'_> {
    /// A socket that Slack is about to close is read until its successor has said hello.
    async fn stay_connected(&self) -> Result<(), Fault> {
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
                let socket = persist(self.intake, || self.connect()).await?;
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

    async fn connect(&self) -> Result<Socket, SendError> {
        // The library asks for an address of its own, but would keep a refusal to itself.
        self.api.check_app_token().await?;
        let mut socket = Socket::open(self.api);
        let first = tokio::time::timeout(HELLO_DEADLINE, socket.next()).await.ok().flatten();
        match first.as_ref().and_then(|arrival| serde_json::from_str(&arrival.text).ok()) {
            Some(Frame { kind, .. }) if kind == "hello" => Ok(socket),
            Some(Frame { reason: Some(reason), .. }) => {
                Err(SendError::Transient(format!("it closed the socket ({reason})")))
            }
            _ => Err(SendError::Transient("its socket did not open".into())),
        }
    }

    /// Reads a socket until it ends, or until Slack says that it soon will, in which case it is handed back.
    async fn serve(&self, mut socket: Socket) -> Option<Socket> {
        loop {
            let arrival = socket.next().await?;
            if self.answer(arrival).await.is_break() {
                return Some(socket);
            }
        }
    }

    async fn drain(&self, socket: Option<Socket>, replaced: &CancellationToken) {
        let Some(mut socket) = socket else { return };
        while let Some(arrival) = replaced.run_until_cancelled(socket.next()).await.flatten() {
            let _already_retiring = self.answer(arrival).await;
        }
    }

    /// Breaks if the frame announces the socket's end.
    async fn answer(&self, arrival: Arrival) -> ControlFlow<()> {
        let Ok(frame) = serde_json::from_str::<Frame<'_>>(&arrival.text) else { return ControlFlow::Continue(()) };
        if frame.kind == "disconnect" {
            return ControlFlow::Break(());
        }
        if let Some(envelope_id) = &frame.envelope_id {
            let taken = match self.open(&frame).await {
                Some(heard) => self.deliver(heard).await,
                None => Ok(()),
            };
            match taken {
                Ok(()) => arrival.answer.send(json!({"envelope_id": envelope_id}).to_string()).unwrap_or_default(),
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
        let admitted = self.intake.deliver(vec![heard.event]).await? == [Fate::Admitted];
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
