//! The Bot API's methods, with their documented limits.

use std::time::Duration;

use axum::extract::{self, FromRequest, Path, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{CAST, MIGRATED_TEAM, Shared, State, TEAM, TOKEN, TOPIC, Trouble, bot, html, merged, units};
use crate::standins::protocols::multipart;
use crate::standins::{Post, Room, SendFault};

const TEXT_LIMIT: usize = 4096;
const DATA_LIMIT: usize = 64;
const ANSWER_LIMIT: usize = 200;
const DOWNLOAD_LIMIT: usize = 20 << 20;

enum Refusal {
    /// The caller broke a rule, which goes in the transcript.
    Mistake(String),
    /// No fault of the caller's.
    Circumstance(u16, &'static str, Option<Value>),
}

type Answer<T = Value> = Result<T, Refusal>;

fn require(holds: bool, complaint: &str) -> Answer<()> {
    if holds { Ok(()) } else { Err(Refusal::Mistake(complaint.into())) }
}

fn refuse<T>(code: u16, description: &'static str) -> Answer<T> {
    Err(Refusal::Circumstance(code, description, None))
}

pub(super) fn routes(shared: Shared) -> Router {
    Router::new().route("/{token}/{method}", post(call)).route("/file/{token}/files/{id}", get(file)).with_state(shared)
}

async fn file(
    shared: extract::State<Shared>,
    Path((token, id)): Path<(String, String)>,
) -> Result<Vec<u8>, StatusCode> {
    let bytes = shared.state.read(|state| state.files.get(&id).map(|upload| upload.bytes.clone()));
    bytes.filter(|_| token == format!("bot{TOKEN}")).ok_or(StatusCode::NOT_FOUND)
}

async fn call(
    shared: extract::State<Shared>,
    Path((token, method)): Path<(String, String)>,
    body: Request,
) -> Response {
    let (method, arguments) = (method.to_lowercase(), arguments(body).await);
    let trouble = shared.state.change(|state| {
        state.calls.push((method.clone(), arguments.clone()));
        let next = state.troubles.iter().position(|(name, _)| name.eq_ignore_ascii_case(&method));
        next.map(|at| state.troubles.remove(at).1)
    });
    let answer = match trouble {
        _ if token != format!("bot{TOKEN}") => refuse(401, "Unauthorized"),
        Some(Trouble::Error(code, description)) => refuse(code, description),
        Some(Trouble::Page(code)) => return (StatusCode::from_u16(code).unwrap(), "<h1>Sorry</h1>").into_response(),
        Some(Trouble::Silence) => std::future::pending().await,
        None => shared.answer(&method, &arguments).await,
    };
    if method == "sendmessage" {
        shared.transcript.until_ever(|transcript| !transcript.withholds_receipts).await;
    }
    let (code, description, parameters) = match answer {
        Ok(result) => return Json(json!({ "ok": true, "result": result })).into_response(),
        Err(Refusal::Circumstance(code, description, parameters)) => (code, description.into(), parameters),
        Err(Refusal::Mistake(complaint)) => {
            shared.transcript.change(|transcript| transcript.refused.push(format!("{method}: {complaint}")));
            (400, format!("Bad Request: {complaint}"), None)
        }
    };
    let body = json!({ "ok": false, "error_code": code, "description": description });
    (StatusCode::from_u16(code).unwrap(), Json(merged(body, json!({ "parameters": parameters })))).into_response()
}

/// A form is read as the same call in JSON would be, with a file as its name and text.
async fn arguments(request: Request) -> Value {
    if request.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json") {
        return Json::from_request(request, &()).await.map(|Json(arguments)| arguments).unwrap_or_default();
    }
    let (mut form, mut arguments) = (multipart(request), json!({}));
    while let Some(field) = form.next_field().await.unwrap() {
        let (name, file_name) = (field.name().unwrap().to_owned(), field.file_name().map(str::to_owned));
        let text = field.text().await.unwrap();
        arguments[name] = match file_name {
            Some(file_name) => json!({ "name": file_name, "text": text }),
            None => serde_json::from_str(&text).unwrap_or(text.into()),
        };
    }
    arguments
}

impl Shared {
    async fn answer(&self, method: &str, arguments: &Value) -> Answer {
        let (webhook, privacy_mode) = self.state.read(|state| (state.webhook, state.privacy_mode));
        match method {
            "getupdates" if webhook.is_some() => refuse(
                409,
                "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first",
            ),
            "getupdates" => self.poll(arguments).await,
            "getme" => {
                Ok(merged(bot(), json!({ "can_join_groups": true, "can_read_all_group_messages": !privacy_mode })))
            }
            "getwebhookinfo" => Ok(
                json!({ "url": webhook.unwrap_or_default(), "has_custom_certificate": false, "pending_update_count": 0,
                    "ip_address": "<unknown>", "allowed_updates": ["message", "guest_message", "managed_bot"] }),
            ),
            "sendmessage" | "senddocument" | "sendphoto" => self.send(arguments),
            "editmessagetext" => self.edit(arguments),
            "deletemessage" => {
                let id = arguments["message_id"].to_string();
                require(self.transcript.change(|transcript| transcript.delete(&id)), "message to delete not found")
                    .map(|()| json!(true))
            }
            "setmessagereaction" => {
                let (id, reaction) = (arguments["message_id"].as_i64().unwrap(), &arguments["reaction"]);
                require(self.state.read(|state| state.holds(id, arguments)), "message to react not found")?;
                let is_marked = *reaction == json!([{ "type": "emoji", "emoji": "👀" }]);
                require(is_marked || *reaction == json!([]), "REACTION_INVALID")?;
                self.transcript.change(|transcript| transcript.mark(&id.to_string(), is_marked));
                Ok(json!(true))
            }
            "answercallbackquery" => self.answer_tap(arguments),
            "setmycommands" => self.set_commands(arguments),
            "getfile" => self.find_file(arguments["file_id"].as_str().unwrap_or_default()),
            "getchatmembercount" => {
                Ok(json!(if self.room(arguments)? == Room::OtherChannel { 2 } else { CAST.len() + 1 }))
            }
            "sendchataction" => {
                // In a forum, General shows the sign only if it is named, though a message must not name it.
                let in_general = arguments["message_thread_id"] == 1;
                let no_topic = json!({ "message_thread_id": null });
                let room =
                    self.room(&if in_general { merged(arguments.clone(), no_topic) } else { arguments.clone() })?;
                require(!in_general || room == Room::Team, "message thread not found")?;
                require(arguments["action"] == "typing", "wrong parameter action in request")?;
                self.transcript
                    .change(|transcript| transcript.typing.extend((room != Room::Team || in_general).then_some(room)));
                Ok(json!(true))
            }
            _ => Err(Refusal::Mistake("unknown method".into())),
        }
    }

    async fn poll(&self, arguments: &Value) -> Answer {
        let offset = arguments["offset"].as_i64();
        let (turn, idled) = self.state.change(|state| {
            state.unconfirmed.retain(|update| update["update_id"].as_i64() >= offset);
            if let Ok(kinds) = serde_json::from_value(arguments["allowed_updates"].clone()) {
                state.allowed_updates = kinds;
            }
            state.polls += 1;
            (state.polls, std::mem::take(&mut state.idled))
        });
        if offset.is_none() && !idled {
            self.transcript.change(|transcript| transcript.connections += 1);
        }
        let limit = arguments["limit"].as_u64().unwrap_or(100) as usize;
        let news = self.state.until("an update", |state| match state.unconfirmed.as_slice() {
            _ if state.polls != turn => Some(refuse(
                409,
                "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running",
            )),
            [] => None,
            updates => Some(Ok(updates.iter().take(limit).cloned().collect())),
        });
        let patience = Duration::from_secs(arguments["timeout"].as_u64().unwrap_or_default());
        tokio::time::timeout(patience, news).await.unwrap_or_else(|_| {
            self.state.change(|state| state.idled = true);
            Ok(json!([]))
        })
    }

    /// Where a call is aimed, if the bot may write there.
    fn room(&self, arguments: &Value) -> Answer<Room> {
        let id = &arguments["chat_id"];
        let mut rooms = CAST.map(Room::Dm).into_iter().chain([Room::Team, Room::OtherChannel]);
        let room = self.state.read(|state| rooms.find(|room| state.chat(*room)["id"] == *id));
        match (room, arguments["message_thread_id"].as_i64()) {
            (None, _) if *id == TEAM => Err(Refusal::Circumstance(
                400,
                "Bad Request: group chat was upgraded to a supergroup chat",
                Some(json!({ "migrate_to_chat_id": MIGRATED_TEAM })),
            )),
            (None, _) => Err(Refusal::Mistake("chat not found".into())),
            (Some(Room::Dm(who)), _) if self.transcript.read(|transcript| transcript.closed_dms.contains(&who)) => {
                refuse(403, "Forbidden: bot can't initiate conversation with a user")
            }
            (Some(room), None) => Ok(room),
            (Some(Room::Team), Some(TOPIC)) => Ok(Room::Thread),
            _ => Err(Refusal::Mistake("message thread not found".into())),
        }
    }

    fn send(&self, arguments: &Value) -> Answer {
        let room = self.room(arguments)?;
        let (seen, buttons) = (seen(arguments)?, buttons(arguments)?);
        let reply = &arguments["reply_parameters"];
        let answerable = |id| self.state.read(|state| state.holds(id, arguments));
        let may_go =
            reply["allow_sending_without_reply"] == true || reply["message_id"].as_i64().is_none_or(answerable);
        require(may_go, "message to be replied not found")?;
        if self.transcript.read(|transcript| transcript.filtered_words.is_some_and(|words| seen.text.contains(words))) {
            return refuse(502, "Bad Gateway");
        }
        match self.transcript.change(|transcript| {
            (!transcript.send_faults.is_empty()).then(|| transcript.send_faults.remove(0)).flatten()
        }) {
            Some(SendFault::RateLimit { seconds }) => {
                return Err(Refusal::Circumstance(429, "Too Many Requests", Some(json!({ "retry_after": seconds }))));
            }
            Some(SendFault::ServerError) => return refuse(502, "Bad Gateway"),
            Some(SendFault::Refusal) => return refuse(403, "Forbidden: the group chat was deleted"),
            None => {}
        }
        let fields = json!({ "text": seen.text, "reply_markup": arguments["reply_markup"] });
        let message = self.state.change(|state| state.record(bot(), room, fields));
        let id = message["message_id"].to_string();
        let post = Post { id, room, text: seen.text, buttons, pings: seen.pings, raw: arguments.clone() };
        self.transcript.change(|transcript| transcript.posts.push(post));
        Ok(message)
    }

    fn edit(&self, arguments: &Value) -> Answer {
        self.room(arguments)?;
        let (seen, buttons) = (seen(arguments)?, buttons(arguments)?);
        let id = arguments["message_id"].as_i64().unwrap_or_default();
        require(self.state.read(|state| state.holds(id, arguments)), "message to edit not found")?;
        let fields = json!({ "text": seen.text, "reply_markup": arguments["reply_markup"] });
        self.transcript.change(|transcript| {
            let post =
                transcript.posts.iter_mut().find(|post| post.id == id.to_string() && post.raw.get("text").is_some());
            let post = post.ok_or(Refusal::Mistake("message can't be edited".into()))?;
            if post.raw["text"] == arguments["text"] && post.buttons == buttons {
                return refuse(400, "Bad Request: message is not modified: the content and reply markup are the same");
            }
            *post = Post { text: seen.text, buttons, pings: seen.pings, raw: arguments.clone(), ..post.clone() };
            Ok(())
        })?;
        Ok(self.state.change(|state| {
            let message = merged(state.messages[&id].clone(), fields);
            state.messages.insert(id, message.clone());
            message
        }))
    }

    fn answer_tap(&self, arguments: &Value) -> Answer {
        let [id, text] = ["callback_query_id", "text"].map(|name| arguments[name].as_str().unwrap_or_default());
        require(units(text) <= ANSWER_LIMIT, "MESSAGE_TOO_LONG")?;
        let Some(who) = self.state.change(|state| state.unanswered_taps.remove(id)) else {
            return refuse(400, "Bad Request: query is too old and response timeout expired or query ID is invalid");
        };
        self.transcript.change(|transcript| transcript.private_answers.push((who, text.into())));
        Ok(json!(true))
    }

    fn set_commands(&self, arguments: &Value) -> Answer {
        let mut names = Vec::new();
        for command in arguments["commands"].as_array().into_iter().flatten() {
            let [name, about] = ["command", "description"].map(|field| command[field].as_str().unwrap_or_default());
            let lawful = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
            require(lawful && (1..=32).contains(&name.len()), "BOT_COMMAND_INVALID")?;
            require((1..=256).contains(&about.chars().count()), "BOT_COMMAND_DESCRIPTION_INVALID")?;
            names.push(name.to_owned());
        }
        require(names.len() <= 100, "BOT_COMMANDS_TOO_MUCH")?;
        self.transcript.change(|transcript| transcript.commands = names);
        Ok(json!(true))
    }

    fn find_file(&self, id: &str) -> Answer {
        let file = self.state.read(|state| state.files.get(id).map(|upload| (upload.name, upload.bytes.len())));
        let (name, size) = file.ok_or(Refusal::Mistake("invalid file_id".into()))?;
        if size > DOWNLOAD_LIMIT {
            return refuse(400, "Bad Request: file is too big");
        }
        self.transcript.change(|transcript| transcript.downloads.push(name.into()));
        Ok(json!({ "file_id": id, "file_unique_id": id, "file_size": size, "file_path": format!("files/{id}") }))
    }
}

impl State {
    fn holds(&self, message: i64, arguments: &Value) -> bool {
        self.messages.get(&message).is_some_and(|message| message["chat"]["id"] == arguments["chat_id"])
    }
}

fn seen(arguments: &Value) -> Answer<html::Seen> {
    if let Some(text) = arguments["document"]["text"].as_str().or(arguments["photo"]["text"].as_str()) {
        require(!text.is_empty(), "file must be non-empty")?;
        return Ok(html::Seen { text: text.into(), pings: false });
    }
    let text = arguments["text"].as_str().unwrap_or_default();
    let seen = match arguments["parse_mode"].as_str() {
        None => html::Seen { text: text.into(), pings: html::names_someone(text) },
        Some("HTML") => html::read(text).map_err(|why| Refusal::Mistake(format!("can't parse entities: {why}")))?,
        Some(_) => return Err(Refusal::Mistake("unsupported parse_mode".into())),
    };
    require(!seen.text.trim().is_empty(), "message text is empty")?;
    require(units(&seen.text) <= TEXT_LIMIT, "message is too long")?;
    Ok(seen)
}

fn buttons(arguments: &Value) -> Answer<Vec<(String, String)>> {
    let rows = arguments["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let read = |button: &Value| {
        let [label, data] = ["text", "callback_data"].map(|field| button[field].as_str().unwrap_or_default());
        require(!label.is_empty() && (1..=DATA_LIMIT).contains(&data.len()), "BUTTON_DATA_INVALID")?;
        Ok((label.to_owned(), data.to_owned()))
    };
    rows.flat_map(|row| row.as_array().unwrap()).map(read).collect()
}
