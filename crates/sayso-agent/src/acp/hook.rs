//! The gate as a PreToolUse hook: a private socket for each agent, and the client that `sayso hook` runs.
//!
//! A token is `<secret>@<socket>`. The client sends the secret on one line and then the hook's input, and reads the
//! decision.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sayso_core::agent::Refusal;
use sayso_core::floor::SOCKET_FOLDER_PREFIX;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::channel::{Event, MAX_MESSAGE_BYTES, SessionToken, TurnChannel};

const ALLOW: &str = "allow";
const DENY: &str = "deny ";
const MAX_CONNECTIONS: usize = 32;

/// Asks the gateway about the call in a PreToolUse hook's input. Any answer but `allow` is a refusal.
pub async fn hook(token: &str, input: impl AsyncRead + Unpin) -> Result<(), Refusal> {
    let (secret, socket) = token.split_once('@').ok_or_else(|| Refusal("That is not a session token.".into()))?;
    let exchange = async {
        let input = read_whole(input).await?;
        let mut stream = UnixStream::connect(socket).await?;
        stream.write_all(format!("{secret}\n{input}").as_bytes()).await?;
        stream.shutdown().await?;
        read_whole(stream).await
    };
    match exchange.await {
        Ok(decision) if decision == ALLOW => Ok(()),
        Ok(decision) => Err(Refusal(decision.strip_prefix(DENY).unwrap_or("The gateway gave no decision.").into())),
        Err(error) => Err(Refusal(format!("The gateway could not be asked: {error}."))),
    }
}

/// The socket on which one agent's hook asks. Dropping it closes and removes the socket.
#[derive(Debug)]
pub(super) struct HookSocket {
    pub(super) token: String,
    folder: TempDir,
    _serving: AbortOnDropHandle<()>,
}

impl HookSocket {
    pub(super) fn listen(channel: TurnChannel) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(SOCKET_FOLDER_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let path = folder.path().join("hook");
        let listener = UnixListener::bind(&path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        let secret = SessionToken::random();
        let token = format!("{}@{}", secret.expose(), path.display());
        Ok(Self { token, folder, _serving: AbortOnDropHandle::new(tokio::spawn(serve(listener, secret, channel))) })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

async fn serve(listener: UnixListener, secret: SessionToken, channel: TurnChannel) {
    let mut callers = JoinSet::new();
    while let Ok((mut stream, _)) = listener.accept().await {
        if callers.len() >= MAX_CONNECTIONS {
            callers.join_next().await;
        }
        let (secret, channel) = (secret.clone(), channel.clone());
        callers.spawn(async move {
            let decision = decide(&mut stream, &secret, &channel).await;
            stream.write_all(decision.map_or_else(|why| format!("{DENY}{why}"), |()| ALLOW.into()).as_bytes()).await
        });
    }
}

async fn decide(stream: &mut UnixStream, secret: &SessionToken, channel: &TurnChannel) -> Result<(), Refusal> {
    let request = read_whole(stream).await.map_err(|error| Refusal(format!("The call could not be read: {error}.")))?;
    let input = request.split_once('\n').filter(|(shown, _)| secret.matches(shown));
    let (_, input) = input.ok_or_else(|| Refusal("That token is not this session's.".into()))?;
    let input = serde_json::from_str(input).map_err(|_| Refusal("The hook's input is not a JSON object.".into()))?;
    channel.request(|decision| Event::Hook(input, decision)).await?
}

async fn read_whole(source: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut text = String::new();
    let read = source.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_string(&mut text).await?;
    if read > MAX_MESSAGE_BYTES { Err(io::Error::other("it is too long")) } else { Ok(text) }
}
