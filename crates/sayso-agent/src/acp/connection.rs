//! The JSON-RPC connection to an agent. This is the only module that uses the protocol's crate.
//!
//! Messages stay untyped, as profiles add fields and methods of their own, and the crate's types would drop those.

use std::io;
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, Lines, UntypedMessage, is_connection_terminated, is_incoming_transport_closed,
    on_receive_notification, on_receive_request,
};
use futures_util::{sink, stream};
use sayso_core::agent::AgentError;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::desk::{Desk, Event};
use crate::text::failure;

pub(super) const LONGEST_MESSAGE: usize = 16 << 20;
const STOPPED: &str = "the agent stopped unexpectedly";

#[derive(Debug)]
pub(super) struct Connection {
    peer: ConnectionTo<Agent>,
    /// What the agent printed that was no message.
    junk: Arc<OnceLock<String>>,
    driver: AbortOnDropHandle<Result<(), Error>>,
}

impl Connection {
    pub(super) async fn open(stdout: ChildStdout, stdin: ChildStdin, desk: Desk) -> Result<Self, AgentError> {
        let junk = Arc::<OnceLock<String>>::default();
        let incoming = stream::try_unfold((BufReader::new(stdout), junk.clone()), async |(mut stdout, junk)| {
            let line = read_message(&mut stdout).await;
            let line = line.inspect_err(|error| drop(junk.set(error.to_string())))?;
            Ok(line.map(|line| (line, (stdout, junk))))
        });
        let outgoing = sink::unfold(stdin, async |mut stdin: ChildStdin, line: String| {
            stdin.write_all((line + "\n").as_bytes()).await.map(|()| stdin)
        });
        let (updates, (connected, peer)) = (desk.clone(), oneshot::channel());
        let driver = Client
            .v1()
            .on_receive_notification(
                async move |mut message: UntypedMessage, _| {
                    if let ("session/update", Some(update)) = (&*message.method, message.params.get_mut("update")) {
                        updates.tell(Event::Update(update.take())).await;
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |message: UntypedMessage, responder, peer| match &*message.method {
                    "session/request_permission" => put_to(&desk, message.params, responder, &peer).await,
                    // Sayso reads, writes and runs nothing on an agent's bare word.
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
        Ok(Self { peer, junk, driver })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.driver.is_finished()
    }

    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, AgentError> {
        let reply = self.peer.send_request(UntypedMessage { method: method.into(), params }).block_task().await;
        reply.map_err(|error| match self.junk.get() {
            Some(junk) => failure("the agent printed something that is not the Agent Client Protocol", junk),
            None if is_incoming_transport_closed(&error) || is_connection_terminated(&error) => {
                failure(STOPPED, format!("during {method}"))
            }
            None => failure("the agent reported an error", format!("{method}: {error}")),
        })
    }
}

/// Hands over the request in its place among the updates, and waits for the ruling aside so as not to hold them up.
async fn put_to(desk: &Desk, params: Value, responder: Responder, peer: &ConnectionTo<Agent>) -> Result<(), Error> {
    let (sender, ruling) = oneshot::channel();
    // With no way to allow it just once, a call is not worth a card.
    if option(&params, "allow_once").is_some() {
        desk.tell(Event::Permission(params.get("toolCall").cloned().unwrap_or_default(), sender)).await;
    } else {
        drop(sender);
    }
    peer.spawn(async move {
        let kind = if matches!(ruling.await, Ok(Ok(()))) { "allow_once" } else { "reject_once" };
        let chosen = option(&params, kind).map(|id| json!({"outcome": "selected", "optionId": id}));
        responder.respond(json!({"outcome": chosen.unwrap_or_else(|| json!({"outcome": "cancelled"}))}))
    })
}

/// Agents name their options differently, so one is found by its kind.
fn option<'a>(params: &'a Value, kind: &str) -> Option<&'a Value> {
    params.get("options")?.as_array()?.iter().find(|option| option["kind"] == kind)?.get("optionId")
}

/// The next line that isn't blank, which must be a JSON object.
async fn read_message(stdout: &mut BufReader<ChildStdout>) -> io::Result<Option<String>> {
    let mut line = String::new();
    while line.trim().is_empty() {
        line.clear();
        if stdout.take(LONGEST_MESSAGE as u64).read_line(&mut line).await? == 0 {
            return Ok(None);
        }
    }
    if !line.trim_start().starts_with('{') || serde_json::from_str::<IgnoredAny>(&line).is_err() {
        return Err(io::Error::other(line));
    }
    Ok(Some(line))
}
