//! What the model proxy passes on, and what it counts.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use hyper::Response;
use reqwest::{Body, RequestBuilder};
use sayso_core::secret::Secret;
use sayso_core::usage::{CallPermit, CallRefused, ModelGate, TokenUsage};
use sayso_sandbox::proxy::{ModelApi, ModelProxy, ModelRoute, Network, OpenProxy};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::support::{Site, listen, send, tls};

const KEY: &str = "the-real-key";

struct Budget {
    spent: AtomicBool,
    usage: mpsc::UnboundedSender<TokenUsage>,
}

#[async_trait]
impl ModelGate for Budget {
    async fn permit_call(&self, _: u64) -> Result<CallPermit, CallRefused> {
        if self.spent.load(Ordering::Relaxed) {
            return Err(CallRefused("today's limit is reached".into()));
        }
        let sender = self.usage.clone();
        Ok(CallPermit::new(move |usage| sender.send(usage.tokens).unwrap_or_default()))
    }
}

struct Model {
    provider: Site,
    proxy: ModelProxy,
    route: ModelRoute,
    open: Option<OpenProxy>,
    port: u16,
    budget: Arc<Budget>,
    usage: mpsc::UnboundedReceiver<TokenUsage>,
}

impl Model {
    async fn start(api: ModelApi, answer: impl Fn() -> Response<Body> + Send + Sync + 'static) -> Self {
        let (provider, (listener, port)) = (Site::start("https", move |_| answer()).await, listen().await);
        let (api_root, key) = (format!("{}/api/v1", provider.url), Some(Secret::new(KEY)));
        let route = ModelRoute { api, api_root, key, models: vec!["m".into()], web_search: false };
        let (sender, usage) = mpsc::unbounded_channel();
        let budget = Arc::new(Budget { spent: AtomicBool::new(false), usage: sender });
        let proxy = ModelProxy::serve(listener, &Network::new(Arc::new(tls()), Default::default()).unwrap());
        let open = Some(proxy.open(route.clone(), budget.clone()));
        Self { provider, proxy, route, open, port, budget, usage }
    }

    fn call(&self, path: &str, mut body: Value) -> RequestBuilder {
        body.as_object_mut().unwrap().entry("model").or_insert("m".into());
        let client = reqwest::Client::builder().tls_backend_preconfigured(tls()).no_proxy().build().unwrap();
        client.post(format!("http://127.0.0.1:{}/v1/{path}", self.port)).json(&body)
    }
}

fn empty() -> Response<Body> {
    Response::new("{}".into())
}

fn event_text(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: e\r\ndata: {event}\r\n\r\n")).collect()
}

fn event_stream(body: Body) -> Response<Body> {
    Response::builder().header("content-type", "text/event-stream").body(body).unwrap()
}

#[tokio::test]
async fn the_real_key_replaces_any_credential_from_inside() {
    for (api, path, expected) in [
        (ModelApi::Anthropic, "messages?beta=true", [Some(KEY.to_owned()), None]),
        (ModelApi::OpenAi, "responses", [None, Some(format!("Bearer {KEY}"))]),
    ] {
        let model =
            Model::start(api, || Response::builder().status(401).body(format!("bad {KEY}").into()).unwrap()).await;
        let call = model.call(path, json!({"model": "m-20270101"})).header("x-api-key", "inside").bearer_auth("inside");
        assert_eq!(send(call.header("anthropic-beta", "b")).await, (401, "bad [secret hidden]".into()));
        assert_eq!(["x-api-key", "authorization"].map(|name| model.provider.headers(name).remove(0)), expected);
        assert_eq!(model.provider.headers("anthropic-beta"), [Some("b".into())]);
        assert_eq!(model.provider.requests.lock()[0].uri().to_string(), format!("/api/v1/{path}"));
        assert!(model.usage.is_empty());
    }
}

#[tokio::test]
async fn nothing_but_inference_reaches_the_provider() {
    let content = |block: Value| json!({"messages": [{"content": [{"type": "tool_result", "content": [block]}]}]});
    let address = "https://example.com/a";
    let anthropic = vec![
        ("files", json!({})),
        ("messages/batches", json!({})),
        ("responses", json!({})),
        ("messages", json!({"model": "m-large"})),
        ("messages", json!({"Model": "other"})),
        ("messages", json!({"mcp_servers": [{"url": address}]})),
        ("messages", json!({"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]})),
        ("messages", json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]})),
        ("messages/count_tokens", content(json!({"type": "image", "source": {"type": "url", "url": address}}))),
    ];
    let openai = vec![
        ("responses", json!({"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]})),
        ("responses", json!({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]})),
        ("responses", json!({"input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]})),
        ("responses", json!({"input": [{"content": [{"type": "input_file", "file_url": address}]}]})),
        ("responses", json!({"background": true})),
        ("chat/completions", content(json!({"type": "image_url", "image_url": {"url": address}}))),
        ("chat/completions", json!({"web_search_options": {}})),
    ];
    for (api, calls) in [(ModelApi::Anthropic, anthropic), (ModelApi::OpenAi, openai)] {
        let model = Model::start(api, empty).await;
        for (path, body) in calls {
            let (status, error) = send(model.call(path, body.clone())).await;
            assert!(matches!(status, 400 | 404) && error.contains("Sayso: "), "{body}: {error}");
        }
        assert!(model.provider.requests.lock().is_empty());
    }
}

#[tokio::test]
async fn local_tools_inline_files_and_allowed_search_pass() {
    let mut model = Model::start(ModelApi::Anthropic, empty).await;
    model.open = Some(model.proxy.open(ModelRoute { web_search: true, ..model.route.clone() }, model.budget.clone()));
    let body = json!({
        "model": "m", "mcp_servers": [],
        "tools": [{"name": "t", "input_schema": {"properties": {"file_id": {}}}}, {"type": "web_search_20250305"}],
        "messages": [{"content": [
            {"type": "tool_use", "input": {"image_url": "https://example.com/a"}},
            {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        ]}],
    });
    assert_eq!(send(model.call("messages", body.clone())).await.0, 200);
    assert_eq!(serde_json::from_slice::<Value>(model.provider.requests.lock()[0].body()).unwrap(), body);
}

#[tokio::test]
async fn each_apis_usage_is_counted_whole_or_streamed_in_small_pieces() {
    let start =
        json!({"input_tokens": 4, "cache_creation_input_tokens": 6, "cache_read_input_tokens": 90, "output_tokens": 1});
    let messages = json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7});
    let responses = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 90}, "output_tokens": 7});
    let chat = json!({"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 90}, "completion_tokens": 7});
    for (api, path, usage, events) in [
        (
            ModelApi::Anthropic,
            "messages",
            &messages,
            [json!({"message": {"usage": start}}), json!({"usage": {"output_tokens": 7}})],
        ),
        (
            ModelApi::OpenAi,
            "responses",
            &responses,
            [json!({"response": {"usage": null}}), json!({"response": {"usage": responses}})],
        ),
        (ModelApi::OpenAi, "chat/completions", &chat, [json!({"usage": null}), json!({"choices": [], "usage": chat})]),
    ] {
        let (whole, text) = (format!("{:#}", json!({"usage": usage})), event_text(&events));
        let pieces: Vec<Result<_, Infallible>> = text.as_bytes().chunks(7).map(|piece| Ok(piece.to_vec())).collect();
        let streamed = Model::start(api, move || event_stream(Body::wrap_stream(stream::iter(pieces.clone())))).await;
        assert_eq!(send(streamed.call(path, json!({"stream": true}))).await.1, text);
        let sent: Value = serde_json::from_slice(streamed.provider.requests.lock()[0].body()).unwrap();
        assert_eq!(sent["stream_options"]["include_usage"] == true, path == "chat/completions");
        let plain = Model::start(api, move || Response::new(whole.clone().into())).await;
        send(plain.call(path, json!({}))).await;
        for mut model in [streamed, plain] {
            assert_eq!(model.usage.recv().await, Some(TokenUsage { input: 10, cached: 90, output: 7 }), "{path}");
        }
    }
}

#[tokio::test]
async fn a_stream_arrives_unbuffered_and_is_counted_when_the_turn_cuts_it() {
    let start = json!({"message": {"usage": {"input_tokens": 50, "output_tokens": 1}}});
    let text = event_text(&[start, json!({"delta": {"type": "text_delta", "text": "x".repeat(400)}})]);
    let length = text.len();
    let endless = move || stream::iter([Ok::<_, Infallible>(text.clone())]).chain(stream::pending());
    let mut model = Model::start(ModelApi::Anthropic, move || event_stream(Body::wrap_stream(endless()))).await;
    let (mut response, mut received) = (model.call("messages", json!({"stream": true})).send().await.unwrap(), 0);
    while received < length {
        received += response.chunk().await.unwrap().unwrap().len();
    }
    model.open = None;
    assert_eq!(model.usage.recv().await, Some(TokenUsage { input: 50, cached: 0, output: 100 }));
    assert!(response.chunk().await.is_err());
    assert!(send(model.call("messages", json!({}))).await.1.contains("exits are closed"));
}

#[tokio::test]
async fn a_spent_budget_stops_the_next_call() {
    let model = Model::start(ModelApi::OpenAi, empty).await;
    model.budget.spent.store(true, Ordering::Relaxed);
    let (status, error) = send(model.call("responses", json!({}))).await;
    assert!(status == 402 && error.contains("today's limit"), "{error}");
    assert!(model.provider.requests.lock().is_empty());
}
