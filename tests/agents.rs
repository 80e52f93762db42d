//! The agents and the judge alone, between a scripted model and a gate that takes notes.

mod acp;
mod judge;
mod model;
mod real;
mod tools;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use sayso_agent::{ModelAgent, ModelAgentSettings, ModelSettings, Program, Provider, ServerAddress, ServerSettings};
use sayso_core::action::Action;
use sayso_core::address::AddressPolicy;
use sayso_core::agent::progress::ProgressEvent;
use sayso_core::agent::{Agent, AgentError, Caller, Exchange, Gate, Refusal, Steering, ToolSpec, Turn, UserMessage};
use sayso_core::id::{ActionId, ConversationId, FileHandle, RequestId, RoleName, SessionId};
use sayso_core::inbound::{Attachment, AttachmentKind, Content};
use sayso_core::request::Conversation;
use sayso_core::role::{MEMBER, OWNER, Roles};
use sayso_core::secret::Secret;
use sayso_core::time::Timestamp;
use sayso_core::usage::{CallPermit, CallRefused, ModelGate};
use sayso_core::zone::Zone;
use serde_json::{Value, json};

use crate::standins::model::Model;
use crate::standins::{Watched, client_tls};

const KEY: &str = "sk-standin-0123456789";
const REFUSAL: &str = "That needs the owner's approval.";
const PROVIDERS: [Provider; 2] = [Provider::OpenAi, Provider::Anthropic];

#[derive(Debug, Default)]
struct Notes {
    asked: Vec<Action>,
    /// Each permit's id is its place in `asked`.
    finished: Vec<ActionId>,
    served: Vec<(String, Value)>,
    session: Option<SessionId>,
    tokens: Arc<AtomicU64>,
    progress: Vec<ProgressEvent>,
    has_searched: bool,
    /// The messages that wait to join the turn.
    steering: Vec<Steering>,
    refusing: bool,
    conversation: &'static str,
    /// Whether the speaker has a member's rights, and not an owner's.
    is_member: bool,
    /// Keeps a call waiting while its arguments hold this.
    holding: Option<&'static str>,
}

type NotingGate = Arc<Watched<Notes>>;

#[async_trait]
impl Gate for Watched<Notes> {
    async fn permit(&self, action: &Action) -> Result<ActionId, Refusal> {
        let place = self.change(|notes| {
            notes.asked.push(action.clone());
            notes.asked.len() - 1
        });
        let held = |notes: &Notes| notes.holding.is_some_and(|text| action.arguments.to_string().contains(text));
        let refusing = self.until("a decision", |notes| (!held(notes)).then_some(notes.refusing)).await;
        if refusing { Err(Refusal(REFUSAL.into())) } else { Ok(ActionId(place as i64)) }
    }

    async fn finished(&self, action: ActionId) {
        self.change(|notes| notes.finished.push(action));
    }

    fn caller(&self) -> Caller {
        self.read(|notes| Caller {
            conversation: Conversation { id: ConversationId::new(notes.conversation), generation: 0 },
            rights: Roles::default().rights_of(if notes.is_member { MEMBER } else { OWNER }),
            unusable_gateway_tools: Vec::new(),
        })
    }

    fn gateway_tools(&self) -> &[ToolSpec] {
        static SCHEDULE: LazyLock<ToolSpec> = LazyLock::new(|| ToolSpec {
            name: "schedule".into(),
            description: "Schedules.".into(),
            parameters: json!({"type": "object"}),
        });
        std::slice::from_ref(&SCHEDULE)
    }

    async fn call_gateway_tool(&self, tool: &str, arguments: Value) -> String {
        self.change(|notes| notes.served.push((tool.into(), arguments)));
        "scheduled".into()
    }

    async fn keep_session(&self, session: &SessionId) {
        self.change(|notes| notes.session = Some(session.clone()));
    }

    fn report(&self, event: ProgressEvent) {
        self.change(|notes| notes.progress.push(event));
    }

    fn searched_web(&self) {
        self.change(|notes| notes.has_searched = true);
    }

    async fn steering(&self) -> Vec<Steering> {
        self.read(|notes| notes.steering.clone())
    }

    fn steered(&self, id: RequestId) {
        self.change(|notes| notes.steering.retain(|message| message.id != id));
    }

    async fn steering_changed(&self) {
        let before = self.read(|notes| notes.steering.len());
        self.until_ever(|notes| notes.steering.len() != before).await;
    }
}

#[async_trait]
impl ModelGate for Watched<Notes> {
    async fn permit_call(&self, _: u64) -> Result<CallPermit, CallRefused> {
        let tokens = self.read(|notes| notes.tokens.clone());
        Ok(CallPermit::new(move |usage| {
            tokens.fetch_add(usage.tokens.counted(), Ordering::Relaxed);
        }))
    }
}

impl Notes {
    fn tokens(&self) -> u64 {
        self.tokens.load(Ordering::Relaxed)
    }
}

impl Watched<Notes> {
    fn asked(&self) -> Vec<Action> {
        self.read(|notes| notes.asked.clone())
    }

    /// Has the speaker send another message.
    fn steer(&self, text: &str) {
        let message = Steering { id: RequestId(2), user_message: user_message("Alice", text), sent_at: noon() };
        self.change(|notes| notes.steering.push(message));
    }

    /// The next turn of the conversation that this gate has seen.
    fn follow_up(&self, text: &str) -> Turn {
        Turn { session: self.read(|notes| notes.session.clone()), ..turn(text) }
    }
}

fn gate() -> NotingGate {
    Arc::default()
}

fn gate_in(conversation: &'static str) -> NotingGate {
    let gate = gate();
    gate.change(|notes| notes.conversation = conversation);
    gate
}

fn refusing_gate() -> NotingGate {
    let gate = gate();
    gate.change(|notes| notes.refusing = true);
    gate
}

fn user_message(speaker: &str, text: &str) -> UserMessage {
    UserMessage { speaker: speaker.into(), role: RoleName::new("member"), content: Content::text(text) }
}

fn noon() -> Timestamp {
    "2027-01-01T12:00:00Z".parse().unwrap()
}

/// An earlier turn of Bob's.
fn exchange(text: &str, reply: &str) -> Exchange {
    Exchange {
        request: RequestId(1),
        files: Vec::new(),
        user_message: user_message("Bob", text),
        sent_at: noon(),
        reply: reply.into(),
    }
}

fn turn(text: &str) -> Turn {
    Turn {
        user_message: user_message("Alice", text),
        sent_at: noon(),
        now: Zone::default().at(noon()),
        notices: Vec::new(),
        guarded: true,
        files: Vec::new(),
        history: Vec::new(),
        summary: Default::default(),
        session: None,
        continuation: None,
    }
}

fn attachment(name: &str, media_type: &str) -> Attachment {
    let (name, media_type) = (Some(name.into()), Some(media_type.into()));
    Attachment {
        kind: AttachmentKind::File,
        name,
        media_type,
        bytes: None,
        handle: FileHandle::new("1"),
        is_quoted: false,
    }
}

async fn answer(agent: &dyn Agent, turn: Turn, gate: &NotingGate) -> Result<String, AgentError> {
    Ok(agent.answer(turn, gate.clone()).await?.text)
}

fn settings_for(model: &Model, provider: Provider) -> ModelSettings {
    ModelSettings {
        provider,
        base_url: model.base_url().parse().ok(),
        key: Some(Secret::new(KEY)),
        ..Default::default()
    }
}

fn model_agent(model: ModelSettings, servers: Vec<ServerSettings>, addresses: AddressPolicy) -> ModelAgent {
    let instructions = Some("Be brief.".into());
    ModelAgent::new(
        ModelAgentSettings { model, instructions, workspace: "/w".into(), servers, addresses },
        client_tls(),
    )
}

/// Runs one of the scripts beside these tests.
fn script(name: &str, argument: &Path) -> Program {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/agents").join(name);
    Program {
        argv: vec!["/bin/sh".into(), script.display().to_string(), argument.display().to_string()],
        ..Program::default()
    }
}

fn notes_server(file: &Path) -> ServerSettings {
    let address = ServerAddress::Command(script("notes.sh", file));
    ServerSettings { free: vec!["environment".into()], ..ServerSettings::new("notes", address) }
}

/// Empty if there is no such file.
fn read(file: impl AsRef<Path>) -> String {
    std::fs::read_to_string(file).unwrap_or_default()
}
