//! Slack: the Web API, Socket Mode, and the people who use them.

mod api;
mod blocks;
mod socket;
mod workspace;

use std::sync::Arc;

use async_trait::async_trait;
use axum::Router;
use axum::routing::{any, get, post};
use sayso_core::origin::Platform;
use serde_json::{Value, json};
pub(crate) use workspace::{BOT_USER, Failure, GROUP_DM, HOME, TEAM, THREAD, Workspace};

use self::workspace::{APP, OTHER_CHANNEL, channel_of, merged, user_of};
use super::{Post, Room, Say, Server, StandIn, Transcript, Upload, Watched, Who};

pub(crate) const BOT_TOKEN: &str = "xoxb-standin-bot";
pub(crate) const APP_TOKEN: &str = "xapp-standin-app";

#[derive(Clone, Debug, Default)]
struct Shared {
    transcript: Arc<Watched<Transcript>>,
    workspace: Arc<Watched<Workspace>>,
}

#[derive(Debug)]
pub(crate) struct Slack {
    shared: Shared,
    server: Server,
}

impl Slack {
    pub(crate) async fn start() -> Self {
        let shared = Shared::default();
        Self { server: Server::start(|url| routes(&shared, url)).await, shared }
    }

    pub(crate) async fn start_tls() -> Self {
        let shared = Shared::default();
        Self { server: Server::start_tls(|url| routes(&shared, url)).await, shared }
    }

    /// What only Slack has: visitors, user groups, scopes, sockets and envelopes.
    pub(crate) fn workspace(&self) -> &Watched<Workspace> {
        &self.shared.workspace
    }

    /// Sends a message with any fields of Slack's own in place of the usual ones, and returns its `ts`.
    pub(crate) fn say_with(&self, who: Who, room: Room, fields: Value) -> String {
        self.workspace().change(|workspace| {
            let ts = workspace.stamp();
            let mut message = json!({"type": "message", "channel": channel_of(room), "user": user_of(who), "ts": ts});
            match who {
                Who::Robot => {
                    (message["bot_id"], message["bot_profile"]) = ("B0ROBOT".into(), json!({"name": "Robot"}))
                }
                _ => message["client_msg_id"] = format!("client-{ts}").into(),
            }
            if room == Room::Thread {
                message["thread_ts"] = THREAD.into();
            }
            workspace.publish(merged(message, fields))
        })
    }

    fn upload(&self, upload: Upload) -> Value {
        self.workspace().change(|workspace| {
            let Upload { name, media_type, bytes } = upload;
            let id = format!("F{}", workspace.serial());
            let url = format!("{}/files/{id}/{name}", workspace.url);
            let mut file = json!({"id": id, "name": name, "mimetype": media_type, "size": bytes.len()});
            if media_type == "audio/ogg" {
                file["subtype"] = "slack_audio".into();
            }
            file["url_private"] = url.into();
            workspace.files.insert(id, (file.clone(), bytes));
            file
        })
    }

    fn interact(&self, kind: &str, who: Who, payload: Value) {
        self.workspace().change(|workspace| {
            let trigger = workspace.stamp();
            let channel = payload["channel_id"].as_str().or(payload["channel"]["id"].as_str());
            let response_url = format!("{}/respond/{}/{}", workspace.url, user_of(who), channel.unwrap());
            let common = json!({"api_app_id": APP, "trigger_id": trigger, "response_url": response_url});
            workspace.dispatch(kind, merged(payload, common), Some(who));
        });
    }
}

fn routes(shared: &Shared, url: &str) -> Router {
    shared.workspace.change(|workspace| workspace.found(url));
    let commands = workspace::manifest()["features"]["slash_commands"].take();
    let commands = commands.as_array().unwrap().iter().map(|it| it["command"].as_str().unwrap().replace('/', ""));
    shared.transcript.change(|transcript| transcript.commands = commands.collect());
    Router::new()
        .route("/api/{method}", any(api::call))
        .route("/respond/{user}/{channel}", post(api::respond))
        .route("/upload/{file}", post(api::upload))
        .route("/files/{file}/{name}", get(api::download))
        .route("/files-moved", get(api::redirect))
        .route("/link", get(socket::open))
        .with_state(shared.clone())
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A message as it is attached to one that shares it.
fn shared(message: &Value) -> Value {
    let author = message["user"].as_str().unwrap();
    json!({
        "is_share": true, "is_msg_unfurl": true, "channel_id": message["channel"], "ts": message["ts"],
        "author_id": author, "author_name": workspace::name_of(author), "text": message["text"],
    })
}

#[async_trait]
impl StandIn for Slack {
    fn platform(&self) -> Platform {
        Platform::Slack
    }

    fn transcript(&self) -> &Arc<Watched<Transcript>> {
        &self.shared.transcript
    }

    fn api_url(&self) -> String {
        format!("{}/api", self.server.url)
    }

    fn tokens(&self) -> Vec<(&'static str, &'static str)> {
        vec![("SLACK_BOT_TOKEN", BOT_TOKEN), ("SLACK_APP_TOKEN", APP_TOKEN)]
    }

    fn user_id(&self, who: Who) -> String {
        user_of(who)
    }

    fn match_rule(&self, room: Room) -> String {
        format!("slack:{HOME}/{}", if room == Room::OtherChannel { OTHER_CHANNEL } else { TEAM })
    }

    async fn say(&self, who: Who, room: Room, say: Say) -> String {
        let mut text = escape(&say.text);
        if let Some(named) = say.naming {
            text = text.replace("{}", &format!("<@{}>", user_of(named)));
        }
        if say.to_bot {
            text = format!("<@{BOT_USER}> {text}");
        }
        let mut fields = json!({"text": text});
        if let Some(id) = say.reply_to {
            let earlier = self.workspace().read(|workspace| workspace.message(&id).unwrap().clone());
            match room {
                Room::Dm(_) => fields["thread_ts"] = earlier.get("thread_ts").unwrap_or(&earlier["ts"]).clone(),
                _ => fields["attachments"] = json!([shared(&earlier)]),
            }
        }
        if let Some(words) = say.forwarding {
            let (user, text) = (user_of(Who::Stranger), escape(&words));
            let original = json!({"channel": "C0ELSEWHERE", "ts": THREAD, "user": user, "text": text});
            fields["attachments"] = json!([shared(&original)]);
        }
        if !say.files.is_empty() {
            fields["subtype"] = "file_share".into();
            fields["files"] = say.files.into_iter().map(|upload| self.upload(upload)).collect();
        }
        self.say_with(who, room, fields)
    }

    async fn native_command(&self, who: Who, room: Room, line: &str) {
        let (command, text) = match line.split_once(' ').unwrap_or((line, "")) {
            own @ ("/guardrails" | "/sayso", _) => own,
            _ => ("/sayso", line.trim_start_matches('/')),
        };
        let payload = json!({
            "team_id": HOME, "channel_id": channel_of(room), "command": command, "text": escape(text),
            "user_id": user_of(who), "user_name": format!("{who:?}").to_lowercase(),
        });
        self.interact("slash_commands", who, payload);
    }

    async fn press(&self, who: Who, post: &Post, data: &str) {
        // A private answer is in no history, and a tap on one comes without its message.
        let message = self.workspace().read(|workspace| workspace.message(&post.id).cloned());
        let channel = message.as_ref().map_or(channel_of(post.room).into(), |message| message["channel"].clone());
        let mut container =
            json!({"type": "message", "channel_id": channel, "message_ts": post.id, "is_ephemeral": message.is_none()});
        if let Some(thread) = message.as_ref().unwrap_or(&post.raw).get("thread_ts") {
            container["thread_ts"] = thread.clone();
        }
        let payload = json!({
            "type": "block_actions", "team": {"id": HOME}, "channel": {"id": channel},
            "user": {"id": user_of(who), "team_id": HOME}, "container": container, "message": message,
            "actions": [{"type": "button", "action_id": data, "value": data}],
        });
        self.interact("interactive", who, payload);
    }

    async fn drained(&self) {
        let done = |workspace: &Workspace| workspace.unacknowledged.is_empty().then_some(());
        self.workspace().until("every envelope to be acknowledged", done).await;
    }
}
