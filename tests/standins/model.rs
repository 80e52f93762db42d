//! A stand-in for a language model, which speaks OpenAI's two APIs and Anthropic's and answers from a script.

pub(crate) mod cache;
mod wire;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Server, Watched};

/// The tool that `doctor` asks a model to call.
const CHECK_TOOL: &str = "connection_check";

/// What the stand-in answers to one request.
#[derive(Clone, Debug)]
pub(crate) enum Reply {
    Text(String),
    /// A call of the offered tool whose name ends so, or else of just that name.
    Call(String, Value),
    /// An HTTP error whose body repeats the key, as some providers' do.
    Status(u16),
    /// A success that is not JSON.
    Junk,
    /// A call whose arguments are this text, whether or not it is JSON.
    RawCall(String, String),
    /// Another reply, ended for this reason in place of the usual one.
    Stopped(Box<Reply>, &'static str),
    /// An error with this status and message.
    Error(u16, &'static str),
    /// A stream of just these events.
    Events(Vec<Value>),
    /// This body, although a stream was asked for.
    Whole(Value),
    /// Another reply, after which the model holds until it is released.
    ThenHold(Box<Reply>),
    /// A streamed chat completion that holds between these two pieces until the model is released.
    Halves(&'static str, &'static str),
}

impl Reply {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn call(tool: &str, arguments: Value) -> Self {
        Self::Call(tool.into(), arguments)
    }

    pub(crate) fn stopped(self, reason: &'static str) -> Self {
        Self::Stopped(Box::new(self), reason)
    }

    /// What a judge answers.
    pub(crate) fn verdict(verdict: &str, rule: Option<&str>) -> Self {
        Self::Text(json!({"verdict": verdict, "rule": rule, "reason": "scripted"}).to_string())
    }
}

/// A request, which reads the same whichever API carried it.
#[derive(Clone, Debug)]
pub(crate) struct Prompt {
    pub(crate) key: String,
    pub(crate) system: String,
    /// The text of each user message, oldest first.
    pub(crate) said: Vec<String>,
    /// The tool results since the model last answered in words.
    pub(crate) results: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) body: Value,
}

impl Prompt {
    pub(crate) fn newest(&self) -> &str {
        self.said.last().map_or("", String::as_str)
    }

    /// Whether the text is anywhere in the request. Give it no quotation mark or line break.
    pub(crate) fn holds(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }
}

#[derive(Clone)]
struct Script(Arc<dyn Fn(&Prompt) -> Reply + Send + Sync>);

impl Default for Script {
    fn default() -> Self {
        Self(Arc::new(|prompt| {
            let is_check = prompt.tools.iter().any(|tool| tool == CHECK_TOOL) && prompt.results.is_empty();
            if is_check { Reply::call(CHECK_TOOL, json!({})) } else { Reply::text("done") }
        }))
    }
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Script")
    }
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    pub(crate) prompts: Vec<Prompt>,
    script: Script,
    holding: bool,
}

#[derive(Debug)]
pub(crate) struct Model {
    pub(crate) log: Arc<Watched<Log>>,
    server: Server,
}

impl Model {
    /// Until it is given a script, it answers "done" and passes the check of `doctor`.
    pub(crate) async fn start() -> Self {
        let log = Arc::<Watched<Log>>::default();
        let routes = Router::new()
            .route("/v1/models", get(async || Json(json!({"data": [{"id": "standin"}]}))))
            .route("/v1/chat/completions", post(answer))
            .route("/v1/responses", post(answer))
            .route("/v1/messages", post(answer))
            .route("/v1/audio/transcriptions", post(transcribe))
            .layer(DefaultBodyLimit::disable())
            .with_state(log.clone());
        Self { log, server: Server::start(|_| routes).await }
    }

    /// The value for `base_url`, with either provider.
    pub(crate) fn base_url(&self) -> String {
        format!("{}/v1", self.server.url)
    }

    pub(crate) fn script(&self, script: impl Fn(&Prompt) -> Reply + Send + Sync + 'static) {
        self.log.change(|log| log.script = Script(Arc::new(script)));
    }

    /// Has it give these replies in order, and then repeat the last.
    pub(crate) fn replies<const N: usize>(&self, replies: [Reply; N]) {
        let next = AtomicUsize::new(0);
        self.script(move |_| replies[next.fetch_add(1, Ordering::Relaxed).min(N - 1)].clone());
    }

    /// Has it make this call in each turn, and then answer "done: " and the result.
    pub(crate) fn calls(&self, tool: &str, arguments: Value) {
        let call = Reply::call(tool, arguments);
        self.script(move |prompt| {
            prompt.results.last().map_or(call.clone(), |result| Reply::text(format!("done: {result}")))
        });
    }

    /// Requests are recorded as they come, but not answered until [`Self::release`].
    pub(crate) fn hold(&self) {
        self.log.change(|log| log.holding = true);
    }

    /// Has it give this reply, and hold before it answers "done".
    pub(crate) fn holds_after(&self, reply: Reply) {
        self.replies([Reply::ThenHold(Box::new(reply)), Reply::text("done")]);
    }

    pub(crate) fn release(&self) {
        self.log.change(|log| log.holding = false);
    }

    pub(crate) fn prompts(&self) -> Vec<Prompt> {
        self.log.read(|log| log.prompts.clone())
    }

    /// Waits for a request that holds the text.
    pub(crate) async fn asked(&self, text: &str) -> Prompt {
        self.log.until(text, |log| log.prompts.iter().find(|prompt| prompt.holds(text)).cloned()).await
    }
}

/// Answers with the script's text. The prompt's body is the form, as a string.
async fn transcribe(State(log): State<Arc<Watched<Log>>>, headers: HeaderMap, form: Bytes) -> Response {
    let prompt = wire::read(&headers, String::from_utf8_lossy(&form).into());
    log.change(|log| log.prompts.push(prompt.clone()));
    let Script(script) = log.until("the model's release", |log| (!log.holding).then(|| log.script.clone())).await;
    match script(&prompt) {
        Reply::Text(text) => Json(json!({"text": text})).into_response(),
        Reply::Whole(body) => Json(body).into_response(),
        Reply::Status(status) => StatusCode::from_u16(status).unwrap().into_response(),
        other => panic!("a transcriber can't answer {other:?}"),
    }
}

async fn answer(
    State(log): State<Arc<Watched<Log>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let prompt = wire::read(&headers, body);
    let number = log.change(|log| {
        log.prompts.push(prompt.clone());
        log.prompts.len()
    });
    let Script(script) = log.until("the model's release", |log| (!log.holding).then(|| log.script.clone())).await;
    let (reply, stop) = match script(&prompt) {
        Reply::Stopped(reply, reason) => (*reply, Some(reason)),
        Reply::ThenHold(reply) => {
            log.change(|log| log.holding = true);
            (*reply, None)
        }
        reply => (reply, None),
    };
    let call = |tool: String, arguments| {
        let name = prompt
            .tools
            .iter()
            .find(|offered| offered.ends_with(&tool) && !prompt.tools.contains(&tool))
            .cloned()
            .unwrap_or(tool);
        wire::Output::Call { id: format!("call_{number}"), name, arguments }
    };
    let error = |status, message: &str| {
        (StatusCode::from_u16(status).unwrap(), Json(json!({"error": {"message": message}}))).into_response()
    };
    let output = match reply {
        Reply::Text(text) => wire::Output::Text(text),
        Reply::Call(tool, arguments) => call(tool, wire::Arguments::Json(arguments)),
        Reply::RawCall(tool, text) => call(tool, wire::Arguments::Raw(text)),
        Reply::Status(status) => return error(status, &format!("scripted failure for {}", prompt.key)),
        Reply::Error(status, message) => return error(status, message),
        Reply::Junk => return "<html>Welcome</html>".into_response(),
        Reply::Events(events) => return wire::stream(&events, ""),
        Reply::Whole(body) => return Json(body).into_response(),
        Reply::Halves(first, second) => return halves(log, first, second),
        Reply::Stopped(..) | Reply::ThenHold(_) => panic!("a reply is wrapped once"),
    };
    wire::write(uri.path(), &prompt.body, number, output, stop)
}

fn halves(log: Arc<Watched<Log>>, first: &str, second: &str) -> Response {
    let chunk = |text, finish: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}))
    };
    let (first, second) = (chunk(first, None), chunk(second, Some("stop")) + "data: [DONE]\n\n");
    log.change(|log| log.holding = true);
    let rest = async move { log.until("the model's release", |log| (!log.holding).then(|| second.clone())).await };
    let pieces = stream::iter([first]).chain(stream::once(rest)).map(Ok::<_, std::convert::Infallible>);
    ([("content-type", "text/event-stream")], axum::body::Body::from_stream(pieces)).into_response()
}
