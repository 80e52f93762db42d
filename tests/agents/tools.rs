//! The model agent's tools: MCP servers, `web_fetch` and the gateway's services.

mod login;
mod remote;

use std::path::PathBuf;

use axum::Router;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use sayso_core::action::{ActionKind, Risk, ServerTool, ToolName};
use sayso_core::adapter::Finding;
use sayso_core::agent::Continuation;
use sayso_core::permission::Permission;
use tempfile::TempDir;

use super::*;
use crate::standins::Server;
use crate::standins::model::Reply;

struct Bench {
    model: Model,
    agent: ModelAgent,
    notes: PathBuf,
    _folder: TempDir,
}

impl Bench {
    async fn start(provider: Provider, change: impl FnOnce(&mut Vec<ServerSettings>)) -> Self {
        let (model, folder) = (Model::start().await, TempDir::new().unwrap());
        let notes = folder.path().join("notes");
        let mut servers = vec![notes_server(&notes)];
        change(&mut servers);
        let agent = model_agent(settings_for(&model, provider), servers, AddressPolicy::default());
        Self { model, agent, notes, _folder: folder }
    }

    async fn call(&self, tool: &str, text: &str, gate: &NotingGate) -> Result<String, AgentError> {
        self.model.calls(tool, json!({"text": text}));
        answer(&self.agent, turn("go"), gate).await
    }
}

fn adding(text: &str) -> Action {
    Action {
        tool: ToolName { server: Some("notes".into()), name: "add".into() },
        arguments: json!({"text": text}),
        folder: std::env::current_dir().unwrap(),
        kind: ActionKind::Server(ServerTool::with_risk(Risk::Mild)),
    }
}

#[tokio::test]
async fn a_permitted_call_runs_and_is_reported_finished() {
    for provider in PROVIDERS {
        let (bench, gate) = (Bench::start(provider, |_| ()).await, gate());
        assert_eq!(bench.call("add", "milk", &gate).await.unwrap(), "done: noted");
        assert_eq!((read(&bench.notes), gate.asked()), ("milk\n".into(), vec![adding("milk")]));
        gate.read(|notes| assert_eq!((&notes.finished[..], notes.tokens()), (&[ActionId(0)][..], 24)));
    }
}

#[tokio::test]
async fn a_refused_call_does_not_run_and_the_model_is_told_why() {
    let bench = Bench::start(Provider::OpenAi, |_| ()).await;
    assert!(bench.call("add", "milk", &refusing_gate()).await.unwrap().ends_with(REFUSAL));
    assert!(!bench.notes.exists());
}

#[tokio::test]
async fn a_server_sees_only_its_own_variables_and_its_secrets_stay_hidden() {
    let bench = Bench::start(Provider::OpenAi, |servers| {
        let ServerAddress::Command(program) = &mut servers[0].address else { unreachable!() };
        program.env.push(("NOTES_TOKEN".into(), Secret::new("notes-0123456789")));
        program.vars.push(("ORG".into(), "acme-corp".into()));
        servers[0].permission = Some(Permission::new("notes.use"));
    });
    let (bench, gate) = (bench.await, gate());
    let listed = bench.call("notes__environment", "", &gate).await.unwrap();
    assert!(listed.contains("NOTES_TOKEN=[secret hidden]") && !listed.contains("CARGO_PKG"), "{listed}");
    assert!(listed.contains("ORG=acme-corp"), "{listed}");
    let needs = vec![Permission::new("notes.use"), Permission::SEE_SECRETS];
    assert_eq!(gate.asked()[0].kind, ActionKind::Server(ServerTool { needs, ..ServerTool::with_risk(Risk::Free) }));
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_is_restarted_but_the_call_is_not_repeated() {
    let (bench, gate) = (Bench::start(Provider::OpenAi, |_| ()).await, gate());
    let error = bench.call("crash", "once", &gate).await.unwrap_err();
    assert!(error.summary.contains("may or may not have taken effect"), "{error}");
    assert!(gate.read(|notes| notes.finished.is_empty()));
    assert!(matches!(gate.asked()[0].kind, ActionKind::Server(ServerTool { risk: Risk::Destructive, .. })));

    bench.call("add", "later", &gate).await.unwrap();
    assert_eq!(read(&bench.notes), "once\nlater\n");
}

#[tokio::test]
async fn a_server_that_is_down_takes_nothing_else_with_it() {
    let bench = Bench::start(Provider::OpenAi, |servers| {
        let argv = ["/bin/sh", "-c", "echo junk; echo no such database >&2"].map(Into::into).into();
        let address = ServerAddress::Command(Program { argv, ..Program::default() });
        servers.push(ServerSettings::new("broken", address));
    });
    let bench = bench.await;
    assert_eq!(bench.call("add", "milk", &gate()).await.unwrap(), "done: noted");
    assert!(bench.model.prompts()[0].system.ends_with("`broken` is down just now."));
    let findings = bench.agent.diagnose().await;
    assert!(matches!(&findings[1..], [Finding::Ok { .. }, Finding::Error(fault)] if fault.cause.contains("`broken`")));
}

#[tokio::test]
async fn a_tool_is_described_only_to_those_who_may_use_it() {
    let bench = Bench::start(Provider::OpenAi, |servers| servers[0].permission = Some(Permission::SESSION_ADMIN)).await;
    for is_member in [true, false] {
        let gate = gate();
        gate.change(|notes| notes.is_member = is_member);
        answer(&bench.agent, turn("hello"), &gate).await.unwrap();
        assert_eq!(bench.model.prompts().pop().unwrap().holds("notes__add"), !is_member);
    }
}

#[tokio::test]
async fn a_service_is_left_to_the_gateway_and_a_made_up_tool_to_nobody() {
    let (bench, gate) = (Bench::start(Provider::OpenAi, Vec::clear).await, gate());
    assert_eq!(bench.call("schedule", "daily", &gate).await.unwrap(), "done: scheduled");
    assert!(bench.call("made_up", "", &gate).await.unwrap().contains("No such tool"));
    assert_eq!(gate.read(|notes| notes.served.clone()), [("schedule".into(), json!({"text": "daily"}))]);
    assert!(gate.asked().is_empty());
}

#[tokio::test]
async fn a_model_that_only_calls_tools_is_stopped() {
    let bench = Bench::start(Provider::OpenAi, Vec::clear).await;
    bench.model.script(|_| Reply::call("schedule", json!({})));
    assert!(answer(&bench.agent, turn("go"), &gate()).await.unwrap_err().summary.contains("kept calling tools"));
    assert_eq!(bench.model.prompts().len(), 25);
}

#[tokio::test]
async fn a_continuation_runs_the_approved_call_and_tells_of_those_that_ran_before() {
    for provider in PROVIDERS {
        let (bench, gate) = (Bench::start(provider, |_| ()).await, gate());
        bench.model.script(|prompt| Reply::text(&prompt.results[1]));
        let continuation = Some(Continuation { done: vec![adding("earlier")], approved: adding("approved") });
        assert_eq!(answer(&bench.agent, Turn { continuation, ..turn("go") }, &gate).await.unwrap(), "noted");
        assert_eq!((read(&bench.notes), gate.asked()), ("approved\n".into(), vec![adding("approved")]));
    }
}

/// Fetches a path of a site on loopback, and returns the result with how often the site's page was read.
async fn fetch(host: &str, path: &str, allowed_host: &str, gate: &NotingGate) -> (String, usize) {
    let reads = Arc::<Watched<usize>>::default();
    let counted = reads.clone();
    let site = Server::start(|url| {
        let by_number = format!("{url}/page");
        let page = async move || counted.change(|reads| (*reads += 1, Html("<p>Soup</p>")).1);
        Router::new()
            .route("/page", get(page))
            .route("/moved", get(async || Redirect::to("/page")))
            .route("/elsewhere", get(async move || Redirect::to(&by_number)))
            .route("/circle", get(async || Redirect::to("/circle")))
            .route("/huge", get(async || "x".repeat(2 << 20)))
            .route("/binary", get(async || vec![0_u8]))
    });
    let (site, model) = (site.await, Model::start().await);
    model.calls("web_fetch", json!({"url": site.url.replace("127.0.0.1", host) + path}));
    let addresses = AddressPolicy::new(allowed_host, "").unwrap();
    let agent = model_agent(settings_for(&model, Provider::OpenAi), Vec::new(), addresses);
    (answer(&agent, turn("go"), gate).await.unwrap(), reads.read(|reads| *reads))
}

#[tokio::test]
async fn web_fetch_follows_a_redirect_and_returns_the_pages_words() {
    let gate = gate();
    let (page, _) = fetch("localhost", "/moved", "localhost", &gate).await;
    assert!(page.starts_with("done: 200 OK") && page.ends_with("/page\n\nSoup"), "{page}");
    assert!(matches!(&gate.asked()[0].kind, ActionKind::Fetch { url } if url.ends_with("/moved")));
}

#[tokio::test]
async fn web_fetch_reaches_no_private_address_even_if_the_gate_allows_it() {
    for (host, path, allowed) in
        [("127.0.0.1", "/page", ""), ("localhost", "/page", ""), ("localhost", "/elsewhere", "localhost")]
    {
        let (result, reads) = fetch(host, path, allowed, &gate()).await;
        assert!(result.contains("The fetch failed") && reads == 0, "{result}");
    }
}

#[tokio::test]
async fn web_fetch_follows_no_redirect_to_a_host_that_the_gate_has_not_seen() {
    let (result, reads) = fetch("localhost", "/elsewhere", "localhost 127.0.0.1", &gate()).await;
    assert!(result.contains("to read it, fetch http://127.0.0.1:") && reads == 0, "{result}");
}

#[tokio::test]
async fn web_fetch_waits_for_the_gate() {
    let (result, reads) = fetch("localhost", "/page", "localhost", &refusing_gate()).await;
    assert!(result.ends_with(REFUSAL) && reads == 0, "{result}");
}

#[tokio::test]
async fn web_fetch_keeps_to_its_limits() {
    for (path, said) in [("/circle", "too many redirects"), ("/huge", "cut at 1 MiB"), ("/binary", "not text")] {
        assert!(fetch("localhost", path, "localhost", &gate()).await.0.contains(said), "{path}");
    }
}
