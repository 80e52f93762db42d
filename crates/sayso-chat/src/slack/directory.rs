//! What Slack says of people, chats, user groups and messages. An acknowledgement waits on these, so they are cached.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::adapter::SendError;
use sayso_core::id::{ChatId, PlatformGroupId, UserId, WorkspaceId};
use serde::Deserialize;
use slack_morphism::api::{
    SlackApiConversationsInfoRequest, SlackApiConversationsRepliesRequest, SlackApiUserGroupsUsersListRequest,
    SlackApiUsersInfoRequest,
};
use tokio::sync::watch;
use tokio::time::Instant;

use super::api::Api;
use super::blocks;
use super::wire::{ChannelResponse, HistoryPage, MessageEvent, Ts, slack_id};
use crate::cache::Cache;

/// The deadline for a lookup, which is half of the three seconds that Slack allows for an acknowledgement.
const DEADLINE: Duration = Duration::from_millis(1500);
/// How long lookups pause after one has run out of time, so that the envelopes behind it get through.
const COOLDOWN: Duration = Duration::from_secs(1);
const NAME_LIFE: Duration = Duration::from_secs(15 * 60);
/// How long someone who has left a user group can still pass for a member of it.
const GROUP_LIFE: Duration = Duration::from_secs(60);
const CAPACITY: usize = 2000;

/// Slack gave no answer this time, and may later.
pub(super) struct LookupFailed;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Person {
    pub(super) name: String,
    pub(super) is_bot: bool,
    team_id: Option<WorkspaceId>,
    is_stranger: bool,
    pub(super) tz: Option<String>,
    pub(super) profile: Profile,
    enterprise_user: Memberships,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Profile {
    display_name: String,
    real_name: String,
    pub(super) email: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Memberships {
    teams: Vec<WorkspaceId>,
}

impl Person {
    pub(super) fn shown_name(&self) -> Option<String> {
        [&self.profile.display_name, &self.profile.real_name, &self.name]
            .into_iter()
            .find(|name| !name.is_empty())
            .cloned()
    }

    /// Returns the person's workspace. On Enterprise Grid they can belong to several, of which `team_id` is only one.
    pub(super) fn workspace(&self, home: &WorkspaceId) -> Option<WorkspaceId> {
        let workspace = self.enterprise_user.teams.iter().find(|team| *team == home).or(self.team_id.as_ref());
        workspace.filter(|workspace| !(self.is_stranger && *workspace == home)).cloned()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    name: Option<String>,
    pub(super) is_im: bool,
    is_mpim: bool,
    pub(super) num_members: Option<u64>,
}

impl Conversation {
    pub(super) fn shown_name(&self) -> Option<String> {
        if self.is_mpim { Some("a group DM".into()) } else { self.name.as_ref().map(|name| format!("#{name}")) }
    }
}

#[derive(Deserialize)]
struct UserResponse {
    user: Person,
}

#[derive(Deserialize)]
struct GroupResponse {
    users: HashSet<UserId>,
}

/// Cached lookups, each with a short deadline.
#[derive(Debug)]
pub(super) struct Directory {
    api: Arc<Api>,
    people: Lookup<Person>,
    chats: Lookup<Conversation>,
    groups: Lookup<HashSet<UserId>>,
    texts: Lookup<String>,
}

impl Directory {
    pub(super) fn new(api: Arc<Api>) -> Self {
        Self {
            api,
            people: Lookup::new(NAME_LIFE),
            chats: Lookup::new(NAME_LIFE),
            groups: Lookup::new(GROUP_LIFE),
            texts: Lookup::new(NAME_LIFE),
        }
    }

    pub(super) async fn person(&self, user: &UserId) -> Result<Arc<Person>, LookupFailed> {
        let request = SlackApiUsersInfoRequest::new(slack_id(user));
        let fetch = async { Ok(self.api.get::<UserResponse>("users.info", &request).await?.user) };
        self.people.get(user.as_str(), fetch).await
    }

    /// Returns someone who has been looked up lately, without a call.
    pub(super) fn known(&self, user: &UserId) -> Option<Arc<Person>> {
        self.people.answers.get(user.as_str())
    }

    pub(super) async fn chat(&self, chat: &ChatId) -> Arc<Conversation> {
        let request = SlackApiConversationsInfoRequest::new(slack_id(chat));
        let fetch = async { Ok(self.api.get::<ChannelResponse<_>>("conversations.info", &request).await?.channel) };
        self.chats.get(chat.as_str(), fetch).await.unwrap_or_default()
    }

    pub(super) async fn is_in(&self, user: &UserId, group: &PlatformGroupId) -> Result<bool, LookupFailed> {
        let request = SlackApiUserGroupsUsersListRequest::new(slack_id(group));
        let fetch = async { Ok(self.api.get::<GroupResponse>("usergroups.users.list", &request).await?.users) };
        Ok(self.groups.get(group.as_str(), fetch).await?.contains(user))
    }

    /// Returns the text of a thread's first message, or nothing if Slack doesn't give it.
    pub(super) async fn root_text(&self, chat: &ChatId, root: &Ts) -> Arc<String> {
        let fetch =
            async { Ok(self.fetch_message(chat, root).await?.as_ref().map(blocks::message_text).unwrap_or_default()) };
        self.texts.get(&format!("{chat} {root}"), fetch).await.unwrap_or_default()
    }

    /// Reads one message from history, if Slack gives it in time.
    pub(super) async fn message(&self, chat: &ChatId, ts: &Ts) -> Option<MessageEvent> {
        tokio::time::timeout(DEADLINE, self.fetch_message(chat, ts)).await.ok()?.ok()?
    }

    async fn fetch_message(&self, chat: &ChatId, ts: &Ts) -> Result<Option<MessageEvent>, SendError> {
        // The thread's root comes too, so the message may be the second.
        let request = SlackApiConversationsRepliesRequest::new(slack_id(chat), slack_id(ts))
            .with_oldest(slack_id(&ts.previous()))
            .with_limit(2);
        let page: HistoryPage = self.api.get("conversations.replies", &request).await?;
        Ok(page.messages.into_iter().flat_map(serde_json::from_value::<MessageEvent>).find(|message| message.ts == *ts))
    }
}

/// The cache for one method, which stops calling it for a while when Slack is slow or asks for that.
#[derive(Debug)]
struct Lookup<T> {
    answers: Cache<String, Arc<T>>,
    cooldown_until: watch::Sender<Instant>,
}

impl<T: Default + Send + Sync> Lookup<T> {
    fn new(life: Duration) -> Self {
        Self { answers: Cache::new(CAPACITY, life), cooldown_until: watch::Sender::new(Instant::now()) }
    }

    /// Returns the cached or fetched value. A refusal gives the default, which grants nothing.
    async fn get(&self, id: &str, fetch: impl Future<Output = Result<T, SendError>>) -> Result<Arc<T>, LookupFailed> {
        if let Some(answer) = self.answers.get(id) {
            return Ok(answer);
        }
        if Instant::now() < *self.cooldown_until.borrow() {
            return Err(LookupFailed);
        }
        let outcome = tokio::time::timeout(DEADLINE, fetch).await;
        let answer = Arc::new(match outcome.unwrap_or(Err(SendError::Wait(COOLDOWN))) {
            Ok(answer) => answer,
            Err(SendError::Refused(fault)) => {
                tracing::warn!(id, "{fault}");
                T::default()
            }
            Err(SendError::Wait(wait)) => {
                self.cooldown_until.send_replace(Instant::now() + wait.min(NAME_LIFE));
                return Err(LookupFailed);
            }
            Err(_) => return Err(LookupFailed),
        });
        self.answers.insert(id.to_owned(), Arc::clone(&answer));
        Ok(answer)
    }
}
