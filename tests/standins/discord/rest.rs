//! The REST API and the file server.

use std::collections::{HashMap, HashSet};

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{APPLICATION, Shared, TOKEN, World, markdown, objects};
use crate::standins::protocols::multipart;
use crate::standins::{Post, Room, SendFault, Transcript, Who};

/// None is an empty response.
pub(super) type Answer = Result<Option<Value>, Refusal>;

pub(super) struct Refusal {
    status: u16,
    body: Value,
    /// Whether the client should have known better.
    mistake: bool,
}

impl Refusal {
    pub(super) fn mistake(status: u16, code: u32, message: &str) -> Self {
        Self { status, body: json!({"code": code, "message": message}), mistake: true }
    }

    pub(super) fn send_fault(status: u16, code: u32, message: &str) -> Self {
        Self { mistake: false, ..Self::mistake(status, code, message) }
    }

    fn rate_limit(seconds: u64, global: bool) -> Self {
        let body = json!({"message": "You are being rate limited.", "retry_after": seconds as f64, "global": global});
        Self { status: 429, body, mistake: false }
    }
}

pub(super) fn invalid(field: &str) -> Refusal {
    Refusal::mistake(400, 50035, &format!("Invalid Form Body: {field}"))
}

pub(super) struct Call {
    method: String,
    path: String,
    query: HashMap<String, String>,
    headers: HeaderMap,
    pub(super) body: Value,
    file: Option<String>,
}

impl Call {
    async fn read(request: Request) -> Self {
        let mut call = Self {
            method: request.method().to_string(),
            path: request.uri().path().strip_prefix("/api/v10").unwrap_or("/unversioned").to_owned(),
            query: Query::try_from_uri(request.uri()).unwrap().0,
            headers: request.headers().clone(),
            body: Value::Null,
            file: None,
        };
        if call.header("content-type").starts_with("multipart/") {
            let mut form = multipart(request);
            while let Some(field) = form.next_field().await.unwrap() {
                match field.name() {
                    Some("payload_json") => call.body = field.text().await.unwrap().parse().unwrap(),
                    Some("files[0]") if field.file_name().is_some() => call.file = field.text().await.ok(),
                    other => panic!("unknown form field {other:?}"),
                }
            }
        } else if call.header("content-type") == "application/json" {
            call.body = serde_json::from_slice(&to_bytes(request.into_body(), usize::MAX).await.unwrap()).unwrap();
        }
        call
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// What a reader sees of a message in this call.
    pub(super) fn shown(&self, message: &Value) -> Result<String, Refusal> {
        let content = message["content"].as_str().unwrap_or_default();
        if content.encode_utf16().count() > 2000 {
            return Err(invalid("content"));
        }
        if list(&message["attachments"]).len() != self.file.iter().len() {
            return Err(invalid("attachments"));
        }
        if content.trim().is_empty() && self.file.is_none() && list(&message["components"]).is_empty() {
            return Err(Refusal::mistake(400, 50006, "Cannot send an empty message"));
        }
        Ok(markdown::shown(content) + self.file.as_deref().unwrap_or_default())
    }

    pub(super) fn post(&self, id: String, room: Room, message: Value) -> Result<Post, Refusal> {
        // An edit that leaves out `allowed_mentions` pings as a new message would.
        let allowed = &self.body["allowed_mentions"];
        let muted = allowed.is_object() && ["parse", "users", "roles"].iter().all(|key| list(&allowed[key]).is_empty());
        let content = message["content"].as_str().unwrap_or_default();
        let names_someone = ["@everyone", "@here", "<@"].iter().any(|mention| content.contains(mention));
        let pings_reply =
            message["message_reference"].is_object() && (allowed.is_null() || allowed["replied_user"] == true);
        let pings = names_someone && !muted || pings_reply;
        Ok(Post { id, room, text: self.shown(&message)?, buttons: buttons(&message)?, pings, raw: message })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn fits(value: &Value, limit: usize) -> bool {
    value.as_str().is_some_and(|text| (1..=limit).contains(&text.chars().count()))
}

fn buttons(message: &Value) -> Result<Vec<(String, String)>, Refusal> {
    let rows: Vec<_> = list(&message["components"]).iter().map(|row| list(&row["components"])).collect();
    let mut seen = HashSet::new();
    let sound = |button: &Value| {
        fits(&button["label"], 80) && fits(&button["custom_id"], 100) && seen.insert(button["custom_id"].to_string())
    };
    if rows.len() > 5 || rows.iter().any(|row| !(1..=5).contains(&row.len())) || !rows.concat().iter().all(sound) {
        return Err(invalid("components"));
    }
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    Ok(rows.concat().iter().map(|button| (text(&button["label"]), text(&button["custom_id"]))).collect())
}

fn room(id: &str) -> Result<Room, Refusal> {
    objects::room_of(id).ok_or(Refusal::mistake(404, 10003, "Unknown Channel"))
}

fn person(id: Option<&str>) -> Result<Who, Refusal> {
    id.and_then(objects::who_is).ok_or(Refusal::mistake(404, 10013, "Unknown User"))
}

pub(super) async fn serve(State(shared): State<Shared>, request: Request) -> Response {
    let call = Call::read(request).await;
    let line = format!("{} {}", call.method, call.path);
    let posting = call.method == "POST" && call.path.ends_with("/messages");
    let (answer, last_in_bucket) = shared.world.change(|world| {
        world.calls.push(line.clone());
        (shared.transcript.change(|transcript| world.answer(&call, transcript)), posting && world.last_in_bucket)
    });
    let spent = [("x-ratelimit-bucket", "posts"), ("x-ratelimit-remaining", "0"), ("x-ratelimit-reset-after", "59.5")];
    match answer {
        Ok(Some(body)) => (last_in_bucket.then_some(spent), Json(body)).into_response(),
        Ok(None) => StatusCode::NO_CONTENT.into_response(),
        Err(Refusal { status, body, mistake }) => {
            shared.transcript.change(|transcript| {
                transcript.refused.extend(mistake.then(|| format!("{line}: {}", body["message"])))
            });
            let wait = body["retry_after"].as_f64().map(|seconds| [("retry-after", seconds.ceil().to_string())]);
            (StatusCode::from_u16(status).unwrap(), wait, Json(body)).into_response()
        }
    }
}

impl World {
    fn answer(&mut self, call: &Call, transcript: &mut Transcript) -> Answer {
        if !call.header("user-agent").starts_with("DiscordBot (https://") {
            return Err(Refusal::mistake(403, 40333, "internal network error"));
        }
        let path: Vec<_> = call.path.split('/').skip(1).collect();
        let found = match (call.method.as_str(), path.as_slice()) {
            ("POST", ["interactions", _, token, "callback"]) => {
                return self.interaction(token)?.callback(call, transcript);
            }
            ("POST", ["webhooks", APPLICATION, token]) => return self.interaction(token)?.follow_up(call, transcript),
            ("PATCH", ["webhooks", APPLICATION, token, "messages", "@original"]) => {
                return self.interaction(token)?.edit_original(call, transcript);
            }
            ("DELETE", ["webhooks", APPLICATION, token, "messages", "@original"]) => {
                return self.interaction(token)?.delete_original(transcript);
            }
            _ if call.header("authorization") != format!("Bot {TOKEN}") => {
                return Err(Refusal::mistake(401, 0, "401: Unauthorized"));
            }
            _ if self.globally_limited => return Err(Refusal::rate_limit(60, true)),
            ("GET", _) if self.failing_reads > 0 => {
                self.failing_reads -= 1;
                return Err(Refusal::send_fault(503, 0, "Service Unavailable"));
            }
            ("GET", path) => self.read(path, &call.query)?,
            ("POST", ["users", "@me", "channels"]) => {
                objects::channel(Room::Dm(person(call.body["recipient_id"].as_str())?))
            }
            ("POST", ["channels", id, "messages"]) => self.create(self.room(id)?, call, transcript)?,
            ("PATCH", ["channels", id, "messages", message]) => self.edit(self.room(id)?, message, call, transcript)?,
            ("DELETE", ["channels", _, "messages", message]) => {
                return transcript.delete(message).then_some(None).ok_or(Refusal::mistake(
                    404,
                    10008,
                    "Unknown Message",
                ));
            }
            (
                method @ ("PUT" | "DELETE"),
                ["channels", id, "messages", message, "reactions", "%F0%9F%91%80", "@me"],
            ) => {
                self.find(message).filter(|it| it["channel_id"] == *id).ok_or(Refusal::mistake(
                    404,
                    10008,
                    "Unknown Message",
                ))?;
                transcript.mark(message, method == "PUT");
                return Ok(None);
            }
            ("POST", ["channels", _, "messages", message, "threads"]) => {
                self.open_thread(message, &call.body["name"])?
            }
            ("POST", ["channels", id, "typing"]) if call.header("content-length").is_empty() => {
                return Err(Refusal::mistake(411, 0, &format!("Length Required for typing in {id}")));
            }
            ("POST", ["channels", id, "typing"]) => {
                return self.room(id).map(|room| transcript.typing.push(room)).map(|()| None);
            }
            ("PUT", ["applications", APPLICATION, "commands"]) => self.publish(list(&call.body), transcript)?,
            _ => return Err(Refusal::mistake(404, 0, "404: Not Found")),
        };
        Ok(Some(found))
    }

    fn room(&self, id: &str) -> Result<Room, Refusal> {
        if self.threads.contains_key(id) { Ok(Room::Team) } else { room(id) }
    }

    fn open_thread(&mut self, message: &str, name: &Value) -> Result<Value, Refusal> {
        if !self.may_open_threads {
            return Err(Refusal::send_fault(403, 50013, "Missing Permissions"));
        }
        let name = name.as_str().filter(|name| (1..=100).contains(&name.encode_utf16().count()));
        match self.threads.insert(message.to_owned(), name.ok_or(invalid("name"))?.to_owned()) {
            Some(_) => Err(Refusal::send_fault(400, 160_004, "A thread has already been created for this message")),
            None => Ok(objects::merged(objects::channel(Room::Thread), json!({"id": message}))),
        }
    }

    fn read(&self, path: &[&str], query: &HashMap<String, String>) -> Result<Value, Refusal> {
        Ok(match path {
            ["gateway", "bot"] => {
                let remaining = 1000 - self.identifies_spent;
                let limit =
                    json!({"total": 1000, "remaining": remaining, "reset_after": 3_600_000, "max_concurrency": 1});
                json!({"url": self.socket_url("socket"), "shards": 1, "session_start_limit": limit})
            }
            ["users", "@me"] => objects::bot(),
            ["users", "@me", "guilds"] => {
                let permissions: u64 = (1 << 6) | (u64::from(self.may_open_threads) << 35);
                json!([{"id": objects::GUILD, "name": "Guild", "permissions": permissions.to_string()}])
            }
            ["applications", "@me"] => self.application(),
            ["guilds", id] if query.get("with_counts").is_some_and(|counts| counts == "true") => {
                json!({"id": id, "approximate_member_count": objects::headcount(id)})
            }
            ["guilds", id, "roles"] => objects::roles(id),
            ["guilds", id, "members", user] => {
                let who = person(Some(user))?;
                objects::merged(self.member(Some(who), id), json!({"user": objects::user(who)}))
            }
            ["channels", id] if self.deleted_channels.iter().any(|deleted| deleted == id) => {
                return Err(Refusal::send_fault(404, 10003, "Unknown Channel"));
            }
            ["channels", id] if self.threads.contains_key(*id) => {
                objects::merged(objects::channel(Room::Thread), json!({"id": id}))
            }
            ["channels", id] => objects::channel(room(id)?),
            ["channels", id, "messages"] if let Some(before) = query.get("before") => {
                let older =
                    self.history.iter().rev().filter(|it| it["channel_id"] == *id && it["id"].as_str() < Some(before));
                older.take(query["limit"].parse().unwrap()).map(|message| self.signed(message.clone())).collect()
            }
            ["channels", id, "messages"] => {
                let number = |text: &str| text.parse::<u64>().unwrap();
                let limit = query.get("limit").map_or(Ok(50), |limit| limit.parse()).ok().filter(|limit| *limit <= 100);
                let newer = self.history.iter().filter(|message| {
                    message["channel_id"] == *id && number(message["id"].as_str().unwrap()) > number(&query["after"])
                });
                let page: Vec<_> = newer.take(limit.ok_or(invalid("limit"))?).cloned().collect();
                page.into_iter().rev().map(|message| self.signed(message)).collect()
            }
            ["channels", _, "messages", id] => {
                self.signed(self.find(id).ok_or(Refusal::send_fault(404, 10008, "Unknown Message"))?.clone())
            }
            _ => return Err(Refusal::mistake(404, 0, "404: Not Found")),
        })
    }

    fn create(&mut self, room: Room, call: &Call, transcript: &mut Transcript) -> Result<Value, Refusal> {
        match (!transcript.send_faults.is_empty()).then(|| transcript.send_faults.remove(0)).flatten() {
            Some(SendFault::RateLimit { seconds }) => return Err(Refusal::rate_limit(seconds, false)),
            Some(SendFault::ServerError) => return Err(Refusal::send_fault(502, 0, "Bad Gateway")),
            Some(SendFault::Refusal) => return Err(Refusal::send_fault(404, 10003, "Unknown Channel")),
            None => {}
        }
        if matches!(room, Room::Dm(who) if transcript.closed_dms.contains(&who)) {
            return Err(Refusal::send_fault(403, 50007, "Cannot send messages to this user"));
        }
        let (nonce, reference) = (&call.body["nonce"], &call.body["message_reference"]);
        if nonce.is_string() && !fits(nonce, 25) {
            return Err(invalid("nonce"));
        }
        if let Some(earlier) = self.nonces.get(&nonce.to_string()).filter(|_| call.body["enforce_nonce"] == true) {
            return Ok(earlier.clone());
        }
        let gone = reference["message_id"].as_str().is_some_and(|id| self.find(id).is_none());
        if gone && reference["fail_if_not_exists"] != false {
            return Err(invalid("message_reference"));
        }
        let channel = json!({"channel_id": call.path.split('/').nth(2)});
        let post = call.post(self.snowflake(), room, objects::merged(call.body.clone(), channel))?;
        let message = as_message(&post);
        transcript.posts.push(post);
        self.nonces.insert(nonce.to_string(), message.clone());
        self.announce(None, room, message.clone());
        Ok(message)
    }

    fn edit(&mut self, room: Room, id: &str, call: &Call, transcript: &mut Transcript) -> Result<Value, Refusal> {
        let post = transcript.posts.iter_mut().find(|post| post.id == id && post.room == room);
        let post = post.ok_or(Refusal::mistake(404, 10008, "Unknown Message"))?;
        // A field that is left out keeps its value.
        let kept = json!({"channel_id": post.raw["channel_id"], "content": post.raw["content"], "components": post.raw["components"]});
        *post = call.post(id.to_owned(), room, objects::merged(kept, call.body.clone()))?;
        let message = as_message(post);
        *self.history.iter_mut().find(|old| old["id"] == id).unwrap() = message.clone();
        self.dispatch("MESSAGE_UPDATE", message.clone());
        Ok(message)
    }

    fn publish(&mut self, commands: &[Value], transcript: &mut Transcript) -> Result<Value, Refusal> {
        let sound = |named: &Value| fits(&named["name"], 32) && fits(&named["description"], 100);
        if commands.len() > 100 || !commands.iter().all(|it| sound(it) && list(&it["options"]).iter().all(sound)) {
            return Err(invalid("commands"));
        }
        transcript.commands = commands.iter().map(|command| command["name"].as_str().unwrap().to_owned()).collect();
        self.commands =
            commands.iter().map(|it| objects::merged(it.clone(), json!({"id": self.snowflake()}))).collect();
        Ok(self.commands.clone().into())
    }
}

fn as_message(post: &Post) -> Value {
    let content = post.raw["content"].as_str().unwrap_or_default();
    let message = objects::message(&post.id, post.room, objects::bot(), content);
    objects::merged(message, json!({"channel_id": post.raw["channel_id"], "components": list(&post.raw["components"])}))
}

pub(super) async fn download(
    State(shared): State<Shared>,
    Path(id): Path<String>,
    Query(link): Query<HashMap<String, u32>>,
    headers: HeaderMap,
) -> Result<Vec<u8>, StatusCode> {
    if headers.contains_key("authorization") {
        shared
            .transcript
            .change(|transcript| transcript.refused.push(format!("a token was sent to the file server for {id}")));
    }
    let file = shared.world.read(|world| world.files.get(&id).filter(|_| link["ex"] == world.day).cloned());
    let file = file.ok_or(StatusCode::NOT_FOUND)?;
    shared.transcript.change(|transcript| transcript.downloads.push(file.name.to_owned()));
    Ok(file.bytes)
}
