//! Tool servers at a URL: their lists, their sessions, and their refusals.

use sayso_agent::{Header, HeaderValue, OAuthSettings, RemoteServer, Sharing};

use super::*;
use crate::standins::mcp::ToolServer;

const TOKEN: &str = "wiki-0123456789";

fn remote(url: &str) -> RemoteServer {
    RemoteServer { url: url.parse().unwrap(), token: None, headers: Vec::new(), oauth: OAuthSettings::default() }
}

fn wiki_at(remote: RemoteServer) -> ServerSettings {
    ServerSettings::new("wiki", ServerAddress::Url(Box::new(remote)))
}

async fn bench_with(server: ServerSettings) -> Bench {
    Bench::start(Provider::OpenAi, |servers| *servers = vec![server]).await
}

async fn bench_for(wiki: &ToolServer) -> Bench {
    bench_with(wiki_at(remote(&wiki.url("/mcp")))).await
}

/// The tools of servers that the model was last offered.
fn offered(bench: &Bench) -> Vec<String> {
    bench.model.prompts().pop().unwrap().tools.into_iter().filter(|name| name.contains("__")).collect()
}

#[tokio::test]
async fn a_server_is_sent_its_token_and_headers_and_cannot_repeat_the_secret_ones() {
    let wiki = ToolServer::start(&["pages.read"]).await;
    wiki.state.change(|wiki| wiki.token = Some(TOKEN.into()));
    let header = |name: &str, value| Header { name: name.parse().unwrap(), value };
    let headers = vec![
        header("x-org", HeaderValue::Plain("acme-corp".into())),
        header("x-key", HeaderValue::Secret(Secret::new("key-0123456789"))),
    ];
    let bench =
        bench_with(wiki_at(RemoteServer { token: Some(Secret::new(TOKEN)), headers, ..remote(&wiki.url("/mcp")) }))
            .await;

    let gate = gate();
    let reply = bench.call("wiki__pages_read", "acme-corp key-0123456789", &gate).await.unwrap();
    assert_eq!(reply, r#"done: {"text":"acme-corp [secret hidden]"} for [secret hidden]"#);
    assert_eq!(gate.asked()[0].tool.to_string(), "wiki.pages.read");
    let sent = wiki.state.read(|wiki| wiki.calls[0].clone());
    assert_eq!([&sent["x-org"], &sent["x-key"]], ["acme-corp", "key-0123456789"]);
}

#[tokio::test]
async fn a_long_result_is_cut() {
    let wiki = ToolServer::start(&["read"]).await;
    wiki.state.change(|wiki| wiki.result = Some(json!({"content": [{"type": "text", "text": "語".repeat(60_000)}]})));
    let reply = bench_for(&wiki).await.call("wiki__read", "", &gate()).await.unwrap();
    assert_eq!(reply, format!("done: {} […the rest is cut]", "語".repeat(50_000)));
}

#[tokio::test]
async fn what_a_server_keeps_for_one_conversation_reaches_another_only_if_it_is_shared() {
    for (sharing, expected) in
        [(Sharing::PerConversation, ["a", "b", "a, c"]), (Sharing::Shared, ["a", "a, b", "a, b, c"])]
    {
        let wiki = ToolServer::start(&["remember"]).await;
        let bench = bench_with(ServerSettings { sharing, ..wiki_at(remote(&wiki.url("/mcp"))) }).await;
        for ((conversation, text), expected) in
            [("ours", "a"), ("theirs", "b"), ("ours", "c")].into_iter().zip(expected)
        {
            assert_eq!(
                bench.call("remember", text, &gate_in(conversation)).await.unwrap(),
                format!("done: {expected}")
            );
        }
    }
}

#[tokio::test]
async fn conversations_that_call_nothing_share_one_connection() {
    let wiki = ToolServer::start(&["remember"]).await;
    let bench = bench_for(&wiki).await;
    for conversation in ["a", "b", "c"] {
        answer(&bench.agent, turn("hello"), &gate_in(conversation)).await.unwrap();
    }
    assert_eq!(wiki.state.read(|wiki| wiki.sessions.len()), 1);
}

#[tokio::test]
async fn a_tool_that_a_call_adds_is_offered_in_the_same_turn_under_either_protocol() {
    for modern in [false, true] {
        let wiki = ToolServer::start(&["unlock"]).await;
        wiki.state.change(|wiki| wiki.modern = modern);
        let bench = bench_for(&wiki).await;
        assert_eq!(bench.call("unlock", "", &gate()).await.unwrap(), "done: unlocked");
        assert_eq!(offered(&bench), ["wiki__extra", "wiki__unlock"]);
    }
}

#[tokio::test]
async fn a_malformed_tool_is_left_out_and_doctor_says_why() {
    let wiki = ToolServer::start(&[]).await;
    let tools = [("broken", json!("none")), ("dangling", json!({"$ref": "#/gone"})), ("bare", json!(null))];
    wiki.state
        .change(|wiki| wiki.tools.extend(tools.map(|(name, schema)| json!({"name": name, "inputSchema": schema}))));
    wiki.state.change(|wiki| wiki.tools.push(json!({"name": "slow", "execution": {"taskSupport": "required"}})));
    let bench = bench_for(&wiki).await;
    answer(&bench.agent, turn("hello"), &gate()).await.unwrap();
    assert_eq!(offered(&bench), ["wiki__bare"]);
    let findings = format!("{:?}", bench.agent.diagnose().await);
    assert!(findings.contains("`wiki.broken` is left out") && findings.contains("refers to #/gone"), "{findings}");
}

#[tokio::test]
async fn a_tool_whose_schema_the_provider_refuses_is_left_out_and_doctor_says_so() {
    let refusals: [fn(usize) -> String; 3] = [
        |_| "Invalid schema for function 'wiki__find': it is not a 'regex'.".into(),
        |position| format!("tools.{position}.custom.input_schema: JSON schema is invalid"),
        |position| format!("tools[0].function_declarations[{position}].parameters: unknown field"),
    ];
    for refusal in refusals {
        let wiki = ToolServer::start(&[]).await;
        wiki.state.change(|wiki| wiki.tools.extend(["find", "find_all"].map(|name| json!({"name": name}))));
        let bench = bench_for(&wiki).await;
        bench.model.script(move |prompt| match prompt.tools.iter().position(|tool| tool == "wiki__find") {
            Some(position) => Reply::Whole(json!({"error": {"message": refusal(position)}})),
            None if prompt.holds("connection_check") && prompt.results.is_empty() => {
                Reply::call("connection_check", json!({}))
            }
            None => Reply::text("done"),
        });
        for _ in 0..2 {
            assert_eq!(answer(&bench.agent, turn("hello"), &gate()).await.unwrap(), "done");
        }
        assert_eq!((offered(&bench), bench.model.prompts().len()), (vec!["wiki__find_all".to_owned()], 3));
        let findings = format!("{:?}", bench.agent.diagnose().await);
        assert!(findings.contains("left out: wiki__find."), "{findings}");
    }
}

#[tokio::test]
async fn the_gate_and_the_server_see_a_renamed_parameter_under_its_real_name() {
    let wiki = ToolServer::start(&[]).await;
    wiki.state.change(|wiki| wiki.tools.push(json!({"name": "list", "inputSchema": {"properties": {"$top": {}}}})));
    let (bench, gate) = (bench_for(&wiki).await, gate());
    bench.model.calls("list", json!({"_top": 3}));
    assert!(answer(&bench.agent, turn("go"), &gate).await.unwrap().starts_with(r#"done: {"$top":3}"#));
    assert_eq!(gate.asked()[0].arguments, json!({"$top": 3}));
}

#[tokio::test]
async fn a_large_server_does_not_crowd_out_a_small_one_and_can_be_narrowed() {
    let names: Vec<_> = (0..200).map(|number| format!("tool{number}")).collect();
    let wiki = ToolServer::start(&names.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let large = ServerSettings { name: "large".into(), ..wiki_at(remote(&wiki.url("/mcp"))) };
    let bench = Bench::start(Provider::OpenAi, |servers| servers.insert(0, large.clone())).await;
    answer(&bench.agent, turn("hello"), &gate()).await.unwrap();
    let prompt = &bench.model.prompts()[0];
    assert!(prompt.tools.len() == 128 && prompt.system.contains("are left out"), "{:?}", prompt.tools);
    assert!(
        ["notes__add", "notes__environment", "web_fetch"].iter().all(|name| prompt.tools.contains(&(*name).into()))
    );

    let bench = bench_with(ServerSettings { tools: Some(vec!["tool199".into()]), ..large }).await;
    assert!(bench.call("large__tool1", "", &gate()).await.unwrap().contains("No such tool"));
    assert_eq!(offered(&bench), ["large__tool199"]);
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let wiki = ToolServer::start(&["remember"]).await;
    for path in ["/temporary", "/moved"] {
        let bench = bench_with(wiki_at(remote(&wiki.url(path)))).await;
        assert_eq!(bench.call("remember", "a", &gate()).await.unwrap(), "done: a", "{path}");
    }

    let target = wiki.url("/mcp");
    let other = Server::start(|_| Router::new().route("/", post(async move || Redirect::temporary(&target)))).await;
    let bench = bench_with(wiki_at(remote(&other.url))).await;
    assert_eq!(bench.agent.tool_names().await.unreachable_servers, ["wiki"]);
    assert_eq!(wiki.state.read(|wiki| wiki.sessions.len()), 2);
}

#[tokio::test]
async fn a_refused_token_is_told_as_that_and_not_as_an_unknown_outcome() {
    for uses_oauth in [false, true] {
        let wiki = ToolServer::start(&["read"]).await;
        let bench =
            bench_with(wiki_at(RemoteServer { token: Some(Secret::new(TOKEN)), ..remote(&wiki.url("/mcp")) })).await;
        bench.call("read", "", &gate()).await.unwrap();

        wiki.state.change(|wiki| (wiki.token, wiki.uses_oauth) = (Some("another".into()), uses_oauth));
        let reply = bench.call("read", "", &gate()).await.unwrap();
        assert!(reply.starts_with("done: Nothing ran. The tool server `wiki` refused Sayso's token."), "{reply}");
        let findings = bench.agent.diagnose().await;
        assert!(
            matches!(findings.last(), Some(Finding::Error(fault)) if fault.fix.starts_with("Renew the token")),
            "{findings:?}"
        );
    }
}
