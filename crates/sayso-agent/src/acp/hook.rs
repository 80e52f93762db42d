//! The gate as a PreToolUse hook: a private socket for each agent, and the client that `sayso hook` runs.
//!
//! A token is `<pass>@<socket>`. The client sends the pass on one line and then the hook's input, and reads a ruling.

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

use super::connection::LONGEST_MESSAGE;
use super::desk::{Desk, Event, Pass};

const ALLOW: &str = "allow";
const DENY: &str = "deny ";
const MOST_CALLERS: usize = 32;

/// Asks the gateway about the call in a PreToolUse hook's input. Anything but its plain yes is a refusal.
pub async fn hook(token: &str, input: impl AsyncRead + Unpin) -> Result<(), Refusal> {
    let (pass, socket) = token.split_once('@').ok_or_else(|| Refusal("That is not a session token.".into()))?;
    let exchange = async {
        let input = read_whole(input).await?;
        let mut stream = UnixStream::connect(socket).await?;
        stream.write_all(format!("{pass}\n{input}").as_bytes()).await?;
        stream.shutdown().await?;
        read_whole(stream).await
    };
    match exchange.await {
        Ok(ruling) if ruling == ALLOW => Ok(()),
        Ok(ruling) => Err(Refusal(ruling.strip_prefix(DENY).unwrap_or("The gateway gave no ruling.").into())),
        Err(error) => Err(Refusal(format!("The gateway could not be asked: {error}."))),
    }
}

#[derive(Debug)]
pub(super) struct HookSocket {
    pub(super) token: String,
    folder: TempDir,
    _serving: AbortOnDropHandle<()>,
}

impl HookSocket {
    pub(super) fn listen(desk: Desk) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(SOCKET_FOLDER_PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        let path = folder.path().join("hook");
        let listener = UnixListener::bind(&path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        let pass = Pass::random();
        let token = format!("{}@{}", pass.expose(), path.display());
        Ok(Self { token, folder, _serving: AbortOnDropHandle::new(tokio::spawn(serve(listener, pass, desk))) })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }
}

async fn serve(listener: UnixListener, pass: Pass, desk: Desk) {
    let mut callers = JoinSet::new();
    while let Ok((mut stream, _)) = listener.accept().await {
        if callers.len() >= MOST_CALLERS {
            callers.join_next().await;
        }
        let (pass, desk) = (pass.clone(), desk.clone());
        callers.spawn(async move {
            let ruling = rule(&mut stream, &pass, &desk).await;
            stream.write_all(ruling.map_or_else(|why| format!("{DENY}{why}"), |()| ALLOW.into()).as_bytes()).await
        });
    }
}

async fn rule(stream: &mut UnixStream, pass: &Pass, desk: &Desk) -> Result<(), Refusal> {
    let request = read_whole(stream).await.map_err(|error| Refusal(format!("The call could not be read: {error}.")))?;
    let input = request.split_once('\n').filter(|(shown, _)| pass.is(shown));
    let (_, input) = input.ok_or_else(|| Refusal("That token is not this session's.".into()))?;
    let input = serde_json::from_str(input).map_err(|_| Refusal("The hook's input is not JSON.".into()))?;
    desk.ask(|ruling| Event::Hook(input, ruling)).await?
}

async fn read_whole(source: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut text = String::new();
    let read = source.take(LONGEST_MESSAGE as u64 + 1).read_to_string(&mut text).await?;
    if read > LONGEST_MESSAGE { Err(io::Error::other("it is too long")) } else { Ok(text) }
}
