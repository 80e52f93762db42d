//! The JSON-RPC connection to an agent, on its standard input and output.

use std::io;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, Lines, UntypedMessage, is_connection_terminated, is_incoming_transport_closed,
    on_receive_notification, on_receive_request,
};
use futures_util::future::BoxFuture;
use futures_util::{sink, stream};
use sayso_core::agent::AgentError;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::channel::{Event, MAX_MESSAGE_BYTES, TurnChannel};
use super::protocol::{PermissionRequest, SessionNotification};
use crate::text::failure;

const STOPPED: &str = "the agent stopped unexpectedly";

#[derive(Debug)]
pub(super) struct Connection {
    peer: ConnectionTo<Agent>,
    /// The first line that the agent printed that was not a message.
    bad_output: Arc<OnceLock<String>>,
    driver: AbortOnDropHandle<Result<(), Error>>,
}

impl Connection {
    pub(super) async fn open(stdout: ChildStdout, stdin: ChildStdin, channel: TurnChannel) -> Result<Self, AgentError> {
        let bad_output = Arc::<OnceLock<String>>::default();
        let incoming =
            stream::try_unfold((BufReader::new(stdout), bad_output.clone()), async |(mut stdout, bad_output)| {
                let line = read_message(&mut stdout).await;
                let line = line.inspect_err(|error| drop(bad_output.set(error.to_string())))?;
                Ok(line.map(|line| (line, (stdout, bad_output))))
            });
        let outgoing = sink::unfold(stdin, async |mut stdin: ChildStdin, line: String| {
            stdin.write_all((line + "\n").as_bytes()).await.map(|()| stdin)
        });
        let (updates, (connected, peer)) = (channel.clone(), oneshot::channel());
        let driver = Client
            .v1()
            .on_receive_notification(
                async move |message: UntypedMessage, _| {
                    if message.method == "session/update"
                        && let Ok(SessionNotification { update }) = serde_json::from_value(message.params)
                    {
                        updates.send(Event::Update(update)).await;
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder, peer| match &*message.method {
                    "session/request_permission" => ask_permission(&channel, message.params, responder, &peer).await,
                    // Sayso does not offer the protocol's file and terminal methods.
                    _ => responder.respond_with_error(Error::method_not_found()),
                },
                on_receive_request!(),
            )
            .connect_with(Lines::new(outgoing, incoming), async move |peer: ConnectionTo<Agent>| {
                let _unwanted = connected.send(peer.clone());
                peer.incoming_closed().await;
                Ok(())
            });
        let driver = AbortOnDropHandle::new(tokio::spawn(driver));
        let peer = peer.await.map_err(|_| failure(STOPPED, "before it was connected"))?;
        Ok(Self { peer, bad_output, driver })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.driver.is_finished()
    }

    /// Sends a request and reads its answer. The method is named here, because profiles add methods of their own.
    pub(super) fn request<T: DeserializeOwned + 'static>(
        &self,
        method: &'static str,
        params: impl Serialize,
    ) -> BoxFuture<'static, Result<T, AgentError>> {
        let sent = serde_json::to_value(params)
            .map(|params| self.peer.send_request(UntypedMessage { method: method.into(), params }));
        let bad_output = self.bad_output.clone();
        Box::pin(async move {
            let malformed = |summary, error: serde_json::Error| failure(summary, format!("{method}: {error}"));
            let reply = sent.map_err(|error| malformed("the agent could not be asked", error))?.block_task().await;
            let reply = reply.map_err(|error| match bad_output.get() {
                Some(line) => failure("the agent printed something that is not the Agent Client Protocol", line),
                None if is_incoming_transport_closed(&error) || is_connection_terminated(&error) => {
                    failure(STOPPED, format!("during {method}"))
                }
                None => failure("the agent reported an error", format!("{method}: {error}")),
            })?;
            serde_json::from_value(reply).map_err(|error| malformed("the agent's answer could not be read", error))
        })
    }

    /// Sends a notification, unless the agent is gone.
    pub(super) fn notify(&self, method: &str, params: impl Serialize) {
        if let Ok(params) = serde_json::to_value(params) {
            let _gone = self.peer.send_notification(UntypedMessage { method: method.into(), params });
        }
    }
}

/// Passes a permission request to the turn, in order with the updates.
///
/// The decision is awaited in a separate task, so that later updates are not held up.
async fn ask_permission(
    channel: &TurnChannel,
    params: Value,
    responder: Responder,
    peer: &ConnectionTo<Agent>,
) -> Result<(), Error> {
    let mut request: PermissionRequest = serde_json::from_value(params).unwrap_or_default();
    let (sender, decision) = oneshot::channel();
    // A call that can't be allowed just once is refused without a card.
    if request.option(PermissionOptionKind::AllowOnce).is_some() {
        channel.send(Event::Permission(request.tool_call.take().unwrap_or_default(), sender)).await;
    } else {
        drop(sender);
    }
    peer.spawn(async move {
        let kind = match decision.await {
            Ok(Ok(())) => PermissionOptionKind::AllowOnce,
            _ => PermissionOptionKind::RejectOnce,
        };
        let selected = request.option(kind).map(|id| SelectedPermissionOutcome::new(id.to_owned()));
        let outcome = selected.map_or(RequestPermissionOutcome::Cancelled, RequestPermissionOutcome::Selected);
        responder.respond(serde_json::to_value(RequestPermissionResponse::new(outcome))?)
    })
}

/// Reads the next line that isn't blank, which must be a JSON object.
async fn read_message(stdout: &mut BufReader<ChildStdout>) -> io::Result<Option<String>> {
    let mut line = String::new();
    while line.trim().is_empty() {
        line.clear();
        if stdout.take(MAX_MESSAGE_BYTES as u64).read_line(&mut line).await? == 0 {
            return Ok(None);
        }
    }
    if !line.trim_start().starts_with('{') || serde_json::from_str::<IgnoredAny>(&line).is_err() {
        return Err(io::Error::other(line));
    }
    Ok(Some(line))
}
