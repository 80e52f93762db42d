//! Loopback servers that play the platforms and the model. Each refuses what the real one documents refusing.

pub(crate) mod discord;
pub(crate) mod forge;
pub(crate) mod mcp;
pub(crate) mod model;
mod protocols;
mod server;
pub(crate) mod slack;
pub(crate) mod telegram;
mod watched;

use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use sayso_core::origin::Platform;
use sayso_core::time::Timestamp;
use serde_json::Value;
pub(crate) use server::{Server, certificate_pem, client_tls};
pub(crate) use watched::{PATIENCE, Watched};

/// Returns the system's time, by which the platforms date their messages.
pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The cast. Each is shown under their name here, such as `Alice`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Who {
    Owner,
    Admin,
    Alice,
    Bob,
    Stranger,
    /// Another bot.
    Robot,
}

const CAST: [Who; 6] = [Who::Owner, Who::Admin, Who::Alice, Who::Bob, Who::Stranger, Who::Robot];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Room {
    /// A shared chat whose name holds "team". On Slack this takes in the threads that answers open there.
    Team,
    /// A thread or topic under the team chat, there from the start.
    Thread,
    /// A shared chat that holds only Alice and the bot.
    OtherChannel,
    Dm(Who),
}

/// Something that a person sends.
#[derive(Clone, Debug, Default)]
pub(crate) struct Say {
    pub(crate) text: String,
    /// Whether it opens with a mention of the bot.
    pub(crate) to_bot: bool,
    /// Someone to mention in place of `{}` in the text.
    pub(crate) naming: Option<Who>,
    /// The id of an earlier message to reply to. Slack has no replies, so there it is shared into the message.
    pub(crate) reply_to: Option<String>,
    /// Someone else's words, forwarded.
    pub(crate) forwarding: Option<String>,
    /// On Telegram, several make an album.
    pub(crate) files: Vec<Upload>,
}

#[derive(Clone, Debug)]
pub(crate) struct Upload {
    pub(crate) name: &'static str,
    /// `image/…` is sent as a photo and `audio/ogg` as a voice note.
    pub(crate) media_type: &'static str,
    pub(crate) bytes: Vec<u8>,
}

/// A message from the bot as a reader sees it now: edits applied, markup gone, a file shown as its text.
#[derive(Clone, Debug)]
pub(crate) struct Post {
    pub(crate) id: String,
    pub(crate) room: Room,
    pub(crate) text: String,
    /// Labels with their data, in order.
    pub(crate) buttons: Vec<(String, String)>,
    /// Whether it would notify anyone by a mention.
    pub(crate) pings: bool,
    /// The arguments of the call that last wrote it.
    pub(crate) raw: Value,
}

/// A failure with which a stand-in answers the next post.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SendFault {
    RateLimit {
        seconds: u64,
    },
    ServerError,
    /// As for a deleted chat.
    Refusal,
}

/// A record of all that the bot has done on a platform.
#[derive(Debug, Default)]
pub(crate) struct Transcript {
    pub(crate) posts: Vec<Post>,
    /// Answers to taps and native commands, which only their author sees. Empty for a bare acknowledgement.
    pub(crate) private_answers: Vec<(Who, String)>,
    /// The same answers as posts, whose buttons can be pressed.
    pub(crate) private_posts: Vec<Post>,
    /// Calls that the real platform would have rejected, and calls that the stand-in doesn't know.
    pub(crate) refused: Vec<String>,
    pub(crate) typing: Vec<Room>,
    /// The messages that bear the bot's reaction now.
    pub(crate) marked: Vec<String>,
    pub(crate) downloads: Vec<String>,
    pub(crate) commands: Vec<String>,
    /// How many times a client has begun to listen.
    pub(crate) connections: usize,
    /// For the next posts, in order; `None` lets one through.
    pub(crate) send_faults: Vec<Option<SendFault>>,
    /// On Telegram, a post that holds these words fails each time.
    pub(crate) filtered_words: Option<&'static str>,
    /// While this is set, Telegram shows each new post, and keeps the bot waiting for its receipt.
    pub(crate) withholds_receipts: bool,
    /// People whom the bot may not write to.
    pub(crate) closed_dms: Vec<Who>,
}

/// What the conversations in this suite need of a platform.
#[async_trait]
pub(crate) trait StandIn: Send + Sync {
    fn platform(&self) -> Platform;

    fn transcript(&self) -> &Arc<Watched<Transcript>>;

    /// The value for the platform's `api_url` setting.
    fn api_url(&self) -> String;

    /// The environment variables that hold its tokens.
    fn tokens(&self) -> Vec<(&'static str, &'static str)>;

    fn user_id(&self, who: Who) -> String;

    /// The match rule for a shared room.
    fn match_rule(&self, room: Room) -> String;

    /// Sends a message and returns its id. One sent while nobody listens is kept as the platform would keep it.
    async fn say(&self, who: Who, room: Room, say: Say) -> String;

    /// Runs a command as the platform's own menu would, given as typed: `/guardrails list`.
    async fn native_command(&self, who: Who, room: Room, line: &str);

    /// Presses a button on a post. As with a real client, `data` need not be on it any more.
    async fn press(&self, who: Who, post: &Post, data: &str);

    /// Waits until the bot has taken in all that was sent so far.
    async fn drained(&self);
}

impl Transcript {
    fn mark(&mut self, message: &str, is_marked: bool) {
        self.marked.retain(|marked| marked != message);
        self.marked.extend(is_marked.then(|| message.to_owned()));
    }

    /// Deletes a post, and says whether there was one.
    fn delete(&mut self, id: &str) -> bool {
        self.posts.extract_if(.., |post| post.id == id).count() > 0
    }
}
