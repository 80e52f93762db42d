//! `sayso mcp`: logging in to tool servers, and listing their tools.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::Router;
use axum::extract::RawQuery;
use axum::routing::get;
use clap::Subcommand;
use sayso_agent::{Login, LoginError, RemoteServer, ServerAddress, log_out};
use sayso_core::literal;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::print;
use crate::config::Config;
use crate::wiring::tls;

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);
/// How long the browser is given to receive the last page.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Subcommand)]
pub(super) enum Command {
    /// Log in to a tool server with OAuth, in a browser on this machine or another
    Login {
        /// The server, as in [agent.mcp.NAME]
        name: String,
        /// The port in the redirect address, http://127.0.0.1:PORT/callback [default: any free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Delete the tokens of a login
    Logout {
        /// The server, as in [agent.mcp.NAME]
        name: String,
    },
    /// List the agent's tools, by the names that rules use
    Tools,
}

/// The address to which the browser was sent, and where to send the page that answers it.
type Callback = (Url, oneshot::Sender<&'static str>);

pub(super) async fn run(config: &Config, command: Command) -> Result<()> {
    match command {
        Command::Login { name, port } => {
            let (name, server) = remote_server(config, &name)?;
            ensure!(
                !server.has_fixed_authorization(),
                "[agent.mcp.{name}] already names a token, which is used instead of a login; remove it first"
            );
            log_in(name, server, port.unwrap_or_default()).await?;
            print(format!("Logged in to `{name}`. A running gateway uses the login from its next connection to it."))
        }
        Command::Logout { name } => {
            let (name, server) = remote_server(config, &name)?;
            match log_out(server).await {
                Ok(()) => print(format!("Deleted the login to `{name}`. Revoke Sayso's access in that service too.")),
                Err(error) if error.kind() == ErrorKind::NotFound => print(format!("There is no login to `{name}`.")),
                Err(error) => Err(error).context("could not delete the login"),
            }
        }
        Command::Tools => {
            let catalog = config.tool_catalog().await?;
            catalog.tools.iter().try_for_each(|tool| print(literal::reveal(&tool.to_string())))?;
            let missing = catalog.unreachable_servers.join(", ");
            ensure!(missing.is_empty(), "these servers gave no list, and `sayso doctor` says why: {missing}");
            Ok(())
        }
    }
}

/// Finds a server at a URL by its name, in any letter case.
fn remote_server<'a>(config: &'a Config, name: &str) -> Result<(&'a str, &'a RemoteServer)> {
    let (servers, name) = (&config.agents.servers, name.trim());
    let exact = servers.iter().find(|server| server.name == name);
    let Some(server) = exact.or_else(|| servers.iter().find(|server| server.name.eq_ignore_ascii_case(name))) else {
        let names: Vec<_> = servers.iter().map(|server| server.name.as_str()).collect();
        ensure!(!names.is_empty(), "no tool server is configured; add [agent.mcp.{name}] with its url first");
        bail!("there is no [agent.mcp.{name}]; the servers are: {}", names.join(", "));
    };
    match &server.address {
        ServerAddress::Url(remote) => Ok((&server.name, remote)),
        ServerAddress::Command(_) => bail!("`{name}` is a command, and only a server at a url has a login"),
    }
}

async fn log_in(name: &str, server: &RemoteServer, port: u16) -> Result<()> {
    let listener =
        TcpListener::bind(("127.0.0.1", port)).await.with_context(|| format!("could not listen on port {port}"))?;
    let redirect = Url::parse(&format!("http://{}/callback", listener.local_addr()?))?;
    let login = match Login::start(server, redirect.as_str(), &tls()).await {
        Err(error @ LoginError::Registration(_)) => bail!(
            "{error}. Register one yourself with the redirect address {redirect}, put its client_id under \
             [agent.mcp.{name}], and run this again with --port {}",
            listener.local_addr()?.port()
        ),
        login => login?,
    };
    eprintln!("Open this address in a browser, and approve Sayso's access:");
    print(login.authorization_url())?;
    eprintln!(
        "If the browser is on another machine, it will end on a page that fails to load. Paste that page's address here."
    );

    let (sender, callbacks) = mpsc::channel(1);
    let (stop, stopped) = oneshot::channel::<()>();
    let serving = axum::serve(listener, callback_router(redirect, sender));
    let serving = serving.with_graceful_shutdown(async { stopped.await.unwrap_or_default() });
    let serving = AbortOnDropHandle::new(tokio::spawn(serving.into_future()));
    let outcome = tokio::time::timeout(LOGIN_TIMEOUT, await_approval(&login, callbacks)).await;
    drop(stop);
    let _slow_browser = tokio::time::timeout(SHUTDOWN_TIMEOUT, serving).await;
    Ok(outcome.ok().context("nobody approved the login within ten minutes")??)
}

fn callback_router(mut address: Url, sender: mpsc::Sender<Callback>) -> Router {
    let path = address.path().to_owned();
    let receive = move |RawQuery(query): RawQuery| async move {
        address.set_query(query.as_deref());
        let (page_sender, page) = oneshot::channel();
        let _over = sender.send((address, page_sender)).await;
        page.await.unwrap_or("This login is over.")
    };
    Router::new().route(&path, get(receive))
}

/// Waits for the answer to the login, from the browser or from standard input. Any other address is passed over.
async fn await_approval(login: &Login, mut callbacks: mpsc::Receiver<Callback>) -> Result<(), LoginError> {
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    loop {
        let outcome = tokio::select! {
            Some((address, page)) = callbacks.recv() => {
                let outcome = login.finish(&address).await;
                let _closed = page.send(match outcome {
                    Ok(()) => "Sayso is logged in. You can close this page.",
                    Err(_) => "The login did not succeed. The terminal says why.",
                });
                outcome
            }
            Ok(Some(line)) = lines.next_line() => {
                match Url::parse(line.trim_matches(|c: char| c.is_whitespace() || "\"'“”‘’<>".contains(c))) {
                    Ok(address) => login.finish(&address).await,
                    Err(_) => Err(LoginError::WrongCallback),
                }
            }
            else => return Err(LoginError::WrongCallback),
        };
        match outcome {
            Err(error @ LoginError::WrongCallback) => eprintln!("Still waiting: {error}."),
            outcome => return outcome,
        }
    }
}
