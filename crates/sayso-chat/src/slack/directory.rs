//! What Slack says of people, chats and user groups. An acknowledgement waits on these, so they are cached and brief.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use sayso_core::adapter::SendError;
use sayso_core::id::{ChatId, PlatformGroupId, UserId, WorkspaceId};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::Instant;

use super::api::Api;
use super::wire::Found;
use crate::cache::Cache;

/// Half of the three seconds that Slack allows for an acknowledgement.
const DEADLINE: Duration = Duration::from_millis(1500);
/// After a lookup has run out of time, this lets the envelopes that queued behind it through without one.
const REST: Duration = Duration::from_secs(1);
const NAME_LIFE: Duration = Duration::from_secs(15 * 60);
/// How long someone who has left a user group can still pass for a member of it.
const GROUP_LIFE: Duration = Duration::from_secs(60);
const CAPACITY: usize = 2000;

/// Slack gave no answer this time, and may later.
pub(super) struct Unanswered;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Person {
    pub(super) name: String,
    pub(super) is_bot: bool,
    team_id: Option<WorkspaceId>,
    is_stranger: bool,
    pub(super) profile: Profile,
    enterprise_user: Memberships,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Profile {
    display_name: String,
    real_name: String,
    pub(super) email: Option<String>,
}

#[derive(Default, Deserialize)]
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

    /// On Enterprise Grid a person can belong to several workspaces, of which `team_id` is only one.
    pub(super) fn workspace(&self, home: &WorkspaceId) -> Option<WorkspaceId> {
        let workspace = self.enterprise_user.teams.iter().find(|team| *team == home).or(self.team_id.as_ref());
        workspace.filter(|workspace| !(self.is_stranger && *workspace == home)).cloned()
    }
}

#[derive(Default, Deserialize)]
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

pub(super) struct Directory<'a> {
    api: &'a Api,
    people: Lookup<Person>,
    chats: Lookup<Conversation>,
    groups: Lookup<HashSet<UserId>>,
}

impl<'a> Directory<'a> {
    pub(super) fn new(api: &'a Api) -> Self {
        Self {
            api,
            people: Lookup::new("users.info", "user", NAME_LIFE),
            chats: Lookup::new("conversations.info", "channel", NAME_LIFE),
            groups: Lookup::new("usergroups.users.list", "usergroup", GROUP_LIFE),
        }
    }

    pub(super) async fn person(&self, user: &UserId) -> Result<Arc<Person>, Unanswered> {
        self.people.get(self.api, user.as_str()).await
    }

    /// Someone who has been looked up lately.
    pub(super) fn known(&self, user: &UserId) -> Option<Arc<Person>> {
        self.people.answers.get(user.as_str())
    }

    pub(super) async fn chat(&self, chat: &ChatId) -> Arc<Conversation> {
        self.chats.get(self.api, chat.as_str()).await.unwrap_or_default()
    }

    pub(super) async fn is_in(&self, user: &UserId, group: &PlatformGroupId) -> Result<bool, Unanswered> {
        Ok(self.groups.get(self.api, group.as_str()).await?.contains(user))
    }
}

struct Lookup<T> {
    method: &'static str,
    argument: &'static str,
    answers: Cache<String, Arc<T>>,
    rests_until: watch::Sender<Instant>,
}

impl<T: Default + DeserializeOwned + Send + Sync> Lookup<T> {
    fn new(method: &'static str, argument: &'static str, life: Duration) -> Self {
        Self { method, argument, answers: Cache::new(CAPACITY, life), rests_until: watch::Sender::new(Instant::now()) }
    }

    /// A refusal is an answer too: it gives the default, which vouches for nothing.
    async fn get(&self, api: &Api, id: &str) -> Result<Arc<T>, Unanswered> {
        if let Some(answer) = self.answers.get(id) {
            return Ok(answer);
        }
        if Instant::now() < *self.rests_until.borrow() {
            return Err(Unanswered);
        }
        let outcome = tokio::time::timeout(DEADLINE, api.get::<Found<T>>(self.method, &[(self.argument, id)])).await;
        let answer = Arc::new(match outcome.unwrap_or(Err(SendError::Wait(REST))) {
            Ok(answer) => answer.found,
            Err(SendError::Refused(fault)) => {
                tracing::warn!(id, "{fault}");
                T::default()
            }
            Err(SendError::Wait(wait)) => {
                self.rests_until.send_replace(Instant::now() + wait.min(NAME_LIFE));
                return Err(Unanswered);
            }
            Err(_) => return Err(Unanswered),
        });
        self.answers.insert(id.to_owned(), Arc::clone(&answer));
        Ok(answer)
    }
}
