//! Taps and slash commands, and the rules for answering them.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::rest::{Answer, Call, Refusal, invalid};
use super::{APPLICATION, World, channel_id, objects};
use crate::standins::{Post, Room, Transcript, Who};

const DEADLINE: Duration = Duration::from_secs(3);
const EPHEMERAL: u64 = 1 << 6;
const COMMAND: u8 = 2;
const TAP: u8 = 3;

#[derive(Debug)]
pub(super) struct Pending {
    who: Who,
    room: Room,
    kind: u8,
    made: Instant,
    stage: Stage,
    /// A client that resumes can't know whether it is too late, so its answer is no mistake.
    pub(super) replayed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Unanswered,
    Thinking,
    Answered,
}

impl World {
    /// How many commands show that the bot is thinking.
    pub(crate) fn thinking(&self) -> usize {
        self.interactions.values().filter(|pending| pending.stage == Stage::Thinking).count()
    }

    pub(super) fn run_command(&mut self, who: Who, room: Room, command: &Value, words: &str) {
        let mut data = json!({"id": command["id"], "name": command["name"], "type": 1});
        if !words.is_empty() {
            let option = command["options"][0]["name"].as_str().expect("a command that takes words");
            data["options"] = json!([{"name": option, "type": 3, "value": words}]);
            let named = words.split(['@', '>']).filter_map(objects::who_is);
            let users: Value = named.map(|who| (objects::user_id(who), objects::user(who))).collect();
            data["resolved"] = json!({"users": users});
        }
        self.interact(who, room, COMMAND, json!({"data": data}));
    }

    pub(super) fn press(&mut self, who: Who, post: &Post, data: &str) {
        let message = self.find(&post.id).cloned().unwrap_or(json!({"id": post.id, "flags": EPHEMERAL}));
        let own = json!({"message": message, "data": {"custom_id": data, "component_type": 2}});
        self.interact(who, post.room, TAP, own);
    }

    fn interact(&mut self, who: Who, room: Room, kind: u8, own: Value) {
        let id = self.snowflake();
        let token = format!("interaction-token-{id}");
        let user = json!({"user": objects::user(who)});
        let actor = match objects::guild_of(room) {
            Some(guild) => {
                json!({"context": 0, "guild_id": guild, "member": objects::merged(self.member(Some(who), guild), user)})
            }
            None => objects::merged(json!({"context": 1}), user),
        };
        let common = json!({
            "id": id, "token": token, "application_id": APPLICATION, "type": kind, "version": 1, "locale": "en-GB",
            "channel_id": channel_id(room), "channel": objects::channel(room), "app_permissions": "0",
            "entitlements": [], "authorizing_integration_owners": {}, "attachment_size_limit": 10 << 20,
        });
        let pending = Pending { who, room, kind, made: Instant::now(), stage: Stage::Unanswered, replayed: false };
        self.interactions.insert(token, pending);
        self.dispatch("INTERACTION_CREATE", [actor, own].into_iter().fold(common, objects::merged));
    }

    pub(super) fn interaction(&mut self, token: &str) -> Result<&mut Pending, Refusal> {
        self.interactions.get_mut(token).ok_or(Refusal::mistake(401, 50027, "Invalid Webhook Token"))
    }
}

impl Pending {
    pub(super) fn callback(&mut self, call: &Call, transcript: &mut Transcript) -> Answer {
        let refuse = if self.replayed { Refusal::send_fault } else { Refusal::mistake };
        if self.stage != Stage::Unanswered {
            return Err(refuse(400, 40060, "Interaction has already been acknowledged."));
        }
        if self.made.elapsed() > DEADLINE {
            return Err(refuse(404, 10062, "Unknown interaction"));
        }
        let data = &call.body["data"];
        match (call.body["type"].as_u64(), self.kind) {
            (Some(4), _) => self.answer_privately(private(data)?, call, transcript),
            (Some(5), _) => private(data).map(|_| self.stage = Stage::Thinking).map(|()| None),
            (Some(6), TAP) => Ok(self.settle(String::new(), transcript)),
            _ => Err(invalid("type")),
        }
    }

    pub(super) fn follow_up(&mut self, call: &Call, transcript: &mut Transcript) -> Answer {
        self.require(Stage::Answered)?.answer_privately(private(&call.body)?, call, transcript)
    }

    /// On a tap the original is the card itself, which an answer must leave alone.
    pub(super) fn edit_original(&mut self, call: &Call, transcript: &mut Transcript) -> Answer {
        self.require(Stage::Thinking)?.answer_privately(&call.body, call, transcript)
    }

    pub(super) fn delete_original(&mut self, transcript: &mut Transcript) -> Answer {
        Ok(self.require(Stage::Thinking)?.settle(String::new(), transcript))
    }

    fn require(&mut self, stage: Stage) -> Result<&mut Self, Refusal> {
        (self.stage == stage).then_some(self).ok_or(Refusal::mistake(404, 10015, "Unknown Webhook"))
    }

    fn answer_privately(&mut self, message: &Value, call: &Call, transcript: &mut Transcript) -> Answer {
        let post = call.post((transcript.private_posts.len() + 1).to_string(), self.room, message.clone())?;
        transcript.private_posts.push(post.clone());
        Ok(self.settle(post.text, transcript))
    }

    fn settle(&mut self, words: String, transcript: &mut Transcript) -> Option<Value> {
        self.stage = Stage::Answered;
        transcript.private_answers.push((self.who, words));
        None
    }
}

fn private(message: &Value) -> Result<&Value, Refusal> {
    let ephemeral = message["flags"].as_u64().is_some_and(|flags| flags & EPHEMERAL != 0);
    ephemeral.then_some(message).ok_or(invalid("the stand-in knows only ephemeral answers"))
}
