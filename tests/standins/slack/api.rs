//! The Web API, and the addresses that it hands out.

use std::collections::HashMap;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};

use super::blocks::{self, Refusal, Shown};
use super::workspace::{BOT, BOT_USER, Failure, GROUP_DM, HOME, OTHER_CHANNEL, TEAM, Workspace};
use super::workspace::{channel_of, manifest, merged, name_of, room_of, user_of, who_is};
use super::{APP_TOKEN, BOT_TOKEN, Shared, escape};
use crate::standins::{CAST, Post, Room, SendFault, Who};

type Answer = Result<Value, Refusal>;

/// Slack may give fewer messages than were asked for. So few make every reader page.
const PAGE: usize = 3;

fn bears(headers: &HeaderMap, token: &str) -> bool {
    headers.get("authorization").is_some_and(|header| *header == format!("Bearer {token}"))
}

fn arg<'a>(args: &'a Value, name: &str) -> Result<&'a str, Refusal> {
    args[name].as_str().ok_or("invalid_arguments")
}

/// The scope that a method needs.
fn scope_for(method: &str, args: &Value) -> Option<String> {
    let chats = match args["channel"].as_str() {
        Some(TEAM | OTHER_CHANNEL) => "channels",
        Some(GROUP_DM) => "mpim",
        _ => "im",
    };
    Some(match method {
        "assistant.threads.setStatus" => "chat:write".into(),
        "chat.delete" | "chat.postEphemeral" | "chat.postMessage" | "chat.update" => "chat:write".into(),
        "reactions.add" | "reactions.remove" => "reactions:write".into(),
        "conversations.history" | "conversations.replies" => format!("{chats}:history"),
        "conversations.info" => format!("{chats}:read"),
        "conversations.open" => "im:write".into(),
        "files.getUploadURLExternal" | "files.completeUploadExternal" => "files:write".into(),
        "files.info" => "files:read".into(),
        "usergroups.users.list" => "usergroups:read".into(),
        "users.info" => "users:read".into(),
        _ => return None,
    })
}

impl Workspace {
    fn scopes(&self) -> Vec<String> {
        let scopes: Vec<String> = serde_json::from_value(manifest()["oauth_config"]["scopes"]["bot"].take()).unwrap();
        scopes.into_iter().filter(|scope| !self.missing_scopes.contains(&scope.as_str())).collect()
    }

    fn page(&self, args: &Value, mut messages: Vec<&Value>) -> Answer {
        room_of(arg(args, "channel")?, None).ok_or("channel_not_found")?;
        let oldest = args["oldest"].as_str().unwrap_or_default();
        messages.retain(|message| message["channel"] == args["channel"]);
        // A thread's root comes with its replies, however old it is.
        messages.retain(|message| message["ts"] == args["ts"] || message["ts"].as_str().unwrap() > oldest);
        let start = args["cursor"].as_str().map_or(Ok(0), str::parse).map_err(|_| "invalid_cursor")?;
        let more = messages.len() > start + PAGE;
        let next = if more { (start + PAGE).to_string() } else { String::new() };
        let page = messages.into_iter().skip(start).take(PAGE);
        let page: Vec<_> = page.map(|message| merged(message.clone(), json!({"channel": null}))).collect();
        Ok(json!({"messages": page, "has_more": more, "response_metadata": {"next_cursor": next}}))
    }
}

pub(super) async fn call(
    State(shared): State<Shared>,
    Path(method): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let args = merged(json!(query), serde_json::from_slice(&body).unwrap_or(json!({})));
    let (failure, scopes) = shared.workspace.change(|workspace| {
        workspace.calls.push(method.clone());
        (workspace.failures.get(method.as_str()).copied(), workspace.scopes())
    });
    let posts = matches!(method.as_str(), "chat.postMessage" | "files.completeUploadExternal");
    let send_fault = shared.transcript.change(|transcript| {
        (posts && !transcript.send_faults.is_empty()).then(|| transcript.send_faults.remove(0))?
    });
    let error = |code: &str| json!({"ok": false, "error": code});
    let body = match (failure, send_fault, scope_for(&method, &args)) {
        (Some(Failure::NoAnswer), ..) => std::future::pending().await,
        (Some(Failure::Status(status)), ..) => return StatusCode::from_u16(status).unwrap().into_response(),
        (Some(Failure::Code(code)), ..) => error(code),
        (_, Some(SendFault::RateLimit { seconds }), _) => {
            let wait = [("retry-after", seconds.to_string())];
            return (StatusCode::TOO_MANY_REQUESTS, wait, Json(error("ratelimited"))).into_response();
        }
        (_, Some(SendFault::ServerError), _) => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        (_, Some(SendFault::Refusal), _) => error("channel_not_found"),
        _ if !bears(&headers, if method == "apps.connections.open" { APP_TOKEN } else { BOT_TOKEN }) => {
            let swapped = bears(&headers, APP_TOKEN) || bears(&headers, BOT_TOKEN);
            error(if swapped { "not_allowed_token_type" } else { "invalid_auth" })
        }
        (.., Some(scope)) if !scopes.contains(&scope) => merged(error("missing_scope"), json!({"needed": scope})),
        _ => match shared.answer(&method, &args) {
            Ok(answer) => merged(answer, json!({"ok": true})),
            Err(code) => {
                // People and chats come and go, so asking after one is no mistake of the bot's.
                if !matches!(code, "user_disabled" | "user_not_found") && method != "conversations.info" {
                    shared.transcript.change(|transcript| transcript.refused.push(format!("{method}: {code}")));
                }
                error(code)
            }
        },
    };
    ([("x-oauth-scopes", scopes.join(","))], Json(body)).into_response()
}

impl Shared {
    fn answer(&self, method: &str, args: &Value) -> Answer {
        match method {
            "chat.postMessage" => self.post(arg(args, "channel")?, blocks::show(args)?, args),
            "chat.postEphemeral" => {
                Ok(json!({"message_ts": self.post_privately(arg(args, "user")?, arg(args, "channel")?, args)?}))
            }
            "chat.delete" => {
                let ts = arg(args, "ts")?;
                self.transcript
                    .change(|transcript| transcript.delete(ts))
                    .then(|| json!({"ts": ts}))
                    .ok_or("message_not_found")
            }
            "reactions.add" | "reactions.remove" => {
                let (ts, _) = (arg(args, "timestamp")?, arg(args, "name")?);
                self.workspace
                    .read(|it| it.message(ts).filter(|it| it["channel"] == args["channel"]).map(drop))
                    .ok_or("message_not_found")?;
                self.transcript.change(|transcript| transcript.mark(ts, method == "reactions.add"));
                Ok(json!({}))
            }
            "assistant.threads.setStatus" => {
                let room =
                    room_of(arg(args, "channel_id")?, Some(arg(args, "thread_ts")?)).ok_or("channel_not_found")?;
                let is_set = !arg(args, "status")?.is_empty();
                self.transcript.change(|transcript| transcript.typing.extend(is_set.then_some(room)));
                Ok(json!({}))
            }
            "chat.update" => self.update(blocks::show(args)?, args),
            "files.completeUploadExternal" => {
                let file = arg(&args["files"][0], "id")?;
                let text =
                    self.workspace.change(|state| state.uploads.remove(file)).flatten().ok_or("file_not_found")?;
                self.post(arg(args, "channel_id")?, Shown { text, ..Shown::default() }, args)?;
                Ok(json!({"files": [{"id": file}]}))
            }
            "conversations.open" => {
                let who = who_is(args["users"][0].as_str().map_or_else(|| arg(args, "users"), Ok)?)
                    .ok_or("user_not_found")?;
                let open = json!({"channel": {"id": channel_of(Room::Dm(who))}});
                self.transcript.read(
                    |transcript| if transcript.closed_dms.contains(&who) { Err("user_disabled") } else { Ok(open) },
                )
            }
            _ => self.workspace.change(|workspace| look_up(workspace, method, args)),
        }
    }

    fn post(&self, channel: &str, shown: Shown, args: &Value) -> Answer {
        let room = room_of(channel, args["thread_ts"].as_str()).ok_or("channel_not_found")?;
        if matches!(room, Room::Dm(who) if self.transcript.read(|transcript| transcript.closed_dms.contains(&who))) {
            return Err("user_disabled");
        }
        let Shown { text, buttons, pings } = shown;
        let id = self.workspace.change(|workspace| {
            let message = json!({"channel": channel, "user": BOT_USER, "bot_id": BOT, "ts": workspace.stamp()});
            workspace.publish(merged(message, json!({"text": escape(&text), "thread_ts": args["thread_ts"]})))
        });
        self.transcript.change(|transcript| {
            transcript.posts.push(Post { id: id.clone(), room, text, buttons, pings, raw: args.clone() })
        });
        Ok(json!({"channel": channel, "ts": id}))
    }

    fn post_privately(&self, user: &str, channel: &str, args: &Value) -> Result<String, Refusal> {
        let who = who_is(user).ok_or("user_not_found")?;
        let room = room_of(channel, args["thread_ts"].as_str()).ok_or("channel_not_found")?;
        let (Shown { text, buttons, pings }, id) = (blocks::show(args)?, self.workspace.change(Workspace::stamp));
        self.transcript.change(|transcript| {
            transcript.private_answers.push((who, text.clone()));
            transcript.private_posts.push(Post { id: id.clone(), room, text, buttons, pings, raw: args.clone() });
        });
        Ok(id)
    }

    fn update(&self, shown: Shown, args: &Value) -> Answer {
        let (channel, ts) = (arg(args, "channel")?, arg(args, "ts")?);
        self.workspace.change(|workspace| {
            let mut kept = workspace.history.iter_mut();
            let message = kept.find(|it| it["channel"] == channel && it["ts"] == ts).ok_or("message_not_found")?;
            message["text"] = escape(&shown.text).into();
            let event =
                json!({"type": "message", "subtype": "message_changed", "channel": channel, "message": message});
            let event = merged(event, json!({"ts": workspace.stamp()}));
            workspace.raise(event);
            Ok::<_, Refusal>(())
        })?;
        self.transcript.change(|transcript| {
            let post = transcript.posts.iter_mut().find(|post| post.id == ts).ok_or("cant_update_message")?;
            // Unless told not to, an update turns a typed `@name` into a mention.
            post.pings = shown.pings || (args["parse"] != "none" && shown.text.contains('@'));
            (post.text, post.buttons, post.raw) = (shown.text, shown.buttons, args.clone());
            Ok(json!({"channel": channel, "ts": ts}))
        })
    }
}

fn look_up(workspace: &mut Workspace, method: &str, args: &Value) -> Answer {
    Ok(match method {
        "apps.connections.open" => json!({"url": workspace.socket_url}),
        "auth.test" => json!({"team": "Home", "team_id": HOME, "user": "sayso", "user_id": BOT_USER, "bot_id": BOT}),
        "users.info" => {
            let user = arg(args, "user")?;
            let (who, name) = (who_is(user).ok_or("user_not_found")?, name_of(user));
            json!({"user": {
                "id": user, "team_id": workspace.team_of(user), "name": name.to_lowercase(),
                "tz": workspace.time_zones.get(&who),
                "is_bot": who == Who::Robot, "profile": {"display_name": "", "real_name": name},
            }})
        }
        "usergroups.users.list" => {
            let members = workspace.user_groups.get(arg(args, "usergroup")?).ok_or("no_such_subteam")?;
            json!({"users": members.iter().copied().map(user_of).collect::<Vec<_>>()})
        }
        "conversations.info" => {
            let (chat, members) = match arg(args, "channel")? {
                TEAM => (json!({"name": "team"}), CAST.len() + 1),
                OTHER_CHANNEL => (json!({"name": "other"}), 2),
                GROUP_DM => (json!({"name": "mpdm-alice--bob--sayso-1", "is_mpim": true}), 3),
                other => (room_of(other, None).map(|_| json!({"is_im": true})).ok_or("channel_not_found")?, 2),
            };
            let members = (args["include_num_members"] == "true").then_some(members);
            json!({"channel": merged(chat, json!({"id": args["channel"], "num_members": members}))})
        }
        "conversations.history" => {
            let in_view = |it: &&Value| it.get("thread_ts").is_none_or(|root| *root == it["ts"]);
            workspace.page(args, workspace.history.iter().rev().filter(in_view).collect())?
        }
        "conversations.replies" => {
            workspace.message(arg(args, "ts")?).ok_or("thread_not_found")?;
            let in_thread = |it: &&Value| it["ts"] == args["ts"] || it["thread_ts"] == args["ts"];
            workspace.page(args, workspace.history.iter().filter(in_thread).collect())?
        }
        "files.info" => json!({"file": workspace.files.get(arg(args, "file")?).ok_or("file_not_found")?.0}),
        "files.getUploadURLExternal" => {
            arg(args, "filename")?;
            arg(args, "length")?.parse::<std::num::NonZeroU64>().map_err(|_| "missing_argument")?;
            let file = format!("F{}", workspace.serial());
            workspace.uploads.insert(file.clone(), None);
            json!({"upload_url": format!("{}/upload/{file}", workspace.url), "file_id": file})
        }
        _ => return Err("unknown_method"),
    })
}

pub(super) async fn respond(
    State(shared): State<Shared>,
    Path((user, channel)): Path<(String, String)>,
    Json(args): Json<Value>,
) -> Response {
    shared.workspace.change(|workspace| workspace.calls.push("respond".into()));
    // Unless told otherwise, the answer to a tap takes the place of the message that was tapped.
    let private = args["response_type"] == "ephemeral" && args["replace_original"] == false;
    match if private { shared.post_privately(&user, &channel, &args) } else { Err("not private") } {
        Ok(_) => "ok".into_response(),
        Err(code) => {
            shared.transcript.change(|transcript| transcript.refused.push(format!("response_url: {code}")));
            (StatusCode::BAD_REQUEST, code).into_response()
        }
    }
}

pub(super) async fn upload(State(shared): State<Shared>, Path(file): Path<String>, body: Bytes) -> StatusCode {
    let text = String::from_utf8_lossy(&body).into_owned();
    let kept = shared.workspace.change(|workspace| workspace.uploads.get_mut(&file).map(|slot| *slot = Some(text)));
    kept.map_or(StatusCode::NOT_FOUND, |()| StatusCode::OK)
}

pub(super) async fn download(
    State(shared): State<Shared>,
    Path((file, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    shared.transcript.change(|transcript| transcript.downloads.push(name));
    shared.workspace.read(|workspace| match workspace.files.get(&file) {
        // Slack answers a request that it won't serve with its sign-in page, and calls that a success.
        _ if !bears(&headers, BOT_TOKEN) || workspace.missing_scopes.contains(&"files:read") => {
            Html("<!DOCTYPE html><title>Sign in</title>").into_response()
        }
        Some((_, bytes)) => bytes.clone().into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    })
}

/// Redirects to the address in `to`, or else to itself.
pub(super) async fn redirect(Query(query): Query<HashMap<String, String>>) -> Response {
    (StatusCode::FOUND, [("location", query.get("to").map_or("/files-moved", String::as_str))]).into_response()
}
