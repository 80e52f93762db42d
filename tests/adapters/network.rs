//! Proxies and company certificates between Sayso and the platforms.

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::{Json, Router};
use sayso_chat::discord::Discord;
use sayso_chat::slack::Slack;
use sayso_chat::telegram::Telegram;
use sayso_core::adapter::{Adapter, Post, SendError};
use sayso_core::id::{MessageId, Nonce};
use sayso_core::origin::{Chat, Place};
use sayso_core::outbound::Outbound;
use sayso_core::secret::Secret;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::endpoint;
use crate::standins::{Server, StandIn, certificate_pem, discord, slack, telegram};

/// Has each adapter post and edit through a server that gives this answer to everything, and returns their errors.
async fn errors_behind(answer: impl Fn() -> Response + Clone + Send + Sync + 'static) -> Vec<SendError> {
    let server = Server::start(|_| Router::new().fallback(move |_: String| std::future::ready(answer()))).await;
    let token = || Secret::new("token");
    let adapters: [Box<dyn Adapter>; 3] = [
        Box::new(Discord::new(endpoint(&server.url), token())),
        Box::new(Slack::new(endpoint(&server.url), token(), token())),
        Box::new(Telegram::new(endpoint(&server.url), token())),
    ];
    let mut errors = Vec::new();
    for adapter in adapters {
        let place: &Place = &Chat::new(adapter.platform(), "1").into();
        let part = &adapter.render(&Outbound::Reply("hi".into()))[0];
        errors.push(adapter.send(Post { place, reply_to: None, part, nonce: &Nonce::random() }).await.unwrap_err());
        errors.push(adapter.edit(place, &MessageId::new("2"), part).await.unwrap_err());
    }
    errors
}

#[tokio::test]
async fn a_proxys_answer_is_a_passing_fault_unless_the_message_is_too_large() {
    for code in [200, 302, 400, 401, 403, 404, 407, 413, 502] {
        let status = StatusCode::from_u16(code).unwrap();
        let page = move || (status, Html("<h1>Blocked</h1>")).into_response();
        let json = move || (status, Json(json!({"code": code, "message": "Blocked"}))).into_response();
        let mut errors = errors_behind(page).await;
        if code != 200 {
            errors.extend(errors_behind(json).await);
        }
        for error in errors {
            assert_eq!(matches!(error, SendError::Refused(_)), code == 413, "{code}: {error:?}");
        }
    }
}

/// Serves CONNECT, and leads every tunnel to one port on loopback.
async fn serve_tunnels(listener: TcpListener, port: u16) {
    while let Ok((client, _)) = listener.accept().await {
        tokio::spawn(async move {
            let (mut client, mut head) = (BufReader::new(client), String::new());
            while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await.unwrap() > 0 {}
            assert!(head.starts_with("CONNECT "), "{head}");
            let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            drop(tokio::io::copy_bidirectional(&mut client, &mut server).await);
        });
    }
}

/// Runs `sayso doctor` for one platform, and returns that platform's findings.
async fn doctor(standin: &dyn StandIn, api_url: &Url, variables: &[(&str, &str)], dotenv: &str) -> Vec<Value> {
    let (folder, platform) = (tempfile::tempdir().unwrap(), standin.platform().to_string());
    std::fs::write(folder.path().join("sayso.toml"), format!("[{platform}]\napi_url = \"{api_url}\"\n")).unwrap();
    std::fs::write(folder.path().join("company.pem"), certificate_pem()).unwrap();
    std::fs::write(folder.path().join(".env"), dotenv).unwrap();
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_sayso"));
    command.args(["doctor", "--json"]).current_dir(&folder).env_clear().envs(standin.tokens());
    let output = command.envs(variables.iter().copied()).output().await.unwrap();
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    findings.into_iter().filter(|finding| finding["check"] == platform).collect()
}

#[tokio::test]
async fn calls_and_sockets_follow_the_proxy_and_trust_the_certificate_file() {
    // Every address names a server that only answers 404, so only the proxy leads to a platform.
    let decoy = Server::start_tls(|_| Router::new()).await;
    let (discord, slack) = (discord::Discord::start_tls().await, slack::Slack::start_tls().await);
    discord.world().change(|world| (world.url, world.may_open_threads) = (decoy.url.clone(), true));
    slack.workspace().change(|workspace| workspace.socket_url = decoy.url.replace("https", "wss") + "/link");
    for standin in [&discord as &dyn StandIn, &slack, &telegram::Telegram::start_tls().await] {
        let (real, listener) =
            (standin.api_url().parse::<Url>().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let proxy = format!("http://{}", listener.local_addr().unwrap());
        let _serving = AbortOnDropHandle::new(tokio::spawn(serve_tunnels(listener, real.port().unwrap())));
        let api_url = format!("{}{}", decoy.url, real.path()).parse().unwrap();

        let untrusted = doctor(standin, &api_url, &[("HTTPS_PROXY", &proxy)], "").await;
        assert!(untrusted[0].to_string().contains("UnknownIssuer"), "{untrusted:?}");
        let variables = [("HTTPS_PROXY", &*proxy), ("SSL_CERT_FILE", "company.pem")];
        let dotenv = format!("https_proxy={proxy}\nSSL_CERT_FILE=company.pem\n");
        for (variables, dotenv) in [(&variables[..], ""), (&[], &dotenv)] {
            let trusted = doctor(standin, &api_url, variables, dotenv).await;
            assert!(!trusted.is_empty() && trusted.iter().all(|finding| finding["level"] == "ok"), "{trusted:?}");
        }
    }
}
