//! One transaction, and what is to happen once it has committed.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures_util::future::BoxFuture;
use sayso_core::adapter::Capabilities;
use sayso_core::agent::File;
use sayso_core::approval::Approver;
use sayso_core::audit::AuditEntry;
use sayso_core::id::{ConversationId, Digest, ProjectName, RequestId};
use sayso_core::inbound::Attachment;
use sayso_core::origin::{Account, ChannelOrigin, Platform, SessionOrigin};
use sayso_core::outbound::{Destination, Outbound, Span, Text};
use sayso_core::permission::Permission;
use sayso_core::request::{NewRequest, Request};
use sayso_core::role::{OWNER, Role, Speaker};
use sayso_core::rule::Rule;
use sayso_core::secret::Secrets;
use sayso_core::time::Timestamp;
use sayso_store::{Lane, OutboxOp, RateLimitKey, Readable, Result, Signal, StoreError, StoredFile, WriteTx};
use tracing::{Instrument, field, info};

use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::wording;

/// One transaction, with the time and the settings that it goes by. A `Step<ReadTx>` can only read.
pub(crate) struct Step<T = WriteTx> {
    pub(crate) tx: T,
    pub(crate) now: Timestamp,
    pub(crate) settings: Arc<Settings>,
    context: Arc<StepContext>,
    post_commit: PostCommit,
}

/// What all the steps of one process share.
pub(crate) struct StepContext {
    /// The platforms that messages can be sent to.
    pub(crate) platforms: Box<[Platform]>,
    /// What each platform's adapter says of it. The command line has no adapters.
    pub(crate) capabilities: OnceLock<HashMap<Platform, Capabilities>>,
    pub(crate) metrics: Metrics,
    pub(crate) listener: OnceLock<Weak<dyn WakeListener>>,
    /// Wakes the task that ends the sandboxes of finished conversations.
    pub(crate) upkeep: tokio::sync::Notify,
}

/// Receives the wakes of each step that has committed.
pub(crate) trait WakeListener: Send + Sync {
    fn wake(self: Arc<Self>, wake: Wake);
}

/// The effects of a step that wait for its commit.
#[derive(Default)]
struct PostCommit {
    wakes: Vec<Wake>,
    entries: Vec<AuditEntry>,
}

impl PostCommit {
    fn run(self, context: &StepContext) {
        if let Some(listener) = context.listener.get().and_then(Weak::upgrade) {
            self.wakes.into_iter().for_each(|wake| listener.clone().wake(wake));
        }
        for entry in self.entries {
            context.metrics.count(entry.event);
            info!(
                account = entry.account.as_ref().map(field::display),
                actor = entry.actor.as_ref().map(field::display),
                request = entry.request.map(|id| id.0),
                rule = entry.rule.as_ref().map(field::display),
                "{}: {}",
                entry.event,
                wording::audit::reason(&entry.reason),
            );
        }
    }
}

/// What the scheduler is to run once a step has committed.
pub(crate) enum Wake {
    Lane(Lane),
    /// Starts the conversation's worker, or makes its running turn read its request again.
    Conversation(ConversationId),
    Timers,
    /// Work that a crash may lose without harm, such as acknowledging a tap.
    Task(BoxFuture<'static, ()>),
}

impl<T: Readable> Step<T> {
    /// Returns how the platform that something came from differs from others.
    pub(crate) fn capabilities(&self, origin: &SessionOrigin) -> Capabilities {
        self.context.capabilities.get().and_then(|all| all.get(&origin.chat().platform)).copied().unwrap_or_default()
    }

    pub(crate) fn new(tx: T, now: Timestamp, settings: Arc<Settings>, context: Arc<StepContext>) -> Self {
        Self { tx, now, settings, context, post_commit: PostCommit::default() }
    }

    /// Returns the person at an origin, with their current role there.
    pub(crate) async fn speaker(&mut self, origin: &SessionOrigin) -> Result<Speaker> {
        let account_record = self.tx.account_record(&origin.account(), Some(&origin.chat())).await?;
        let speaker = self.settings.roles.speaker(origin.clone(), account_record.profile);
        Ok(Speaker { is_outside_project: !self.settings.projects.admits(&speaker), ..speaker })
    }

    /// Returns the live rules whose scope includes the speaker.
    pub(crate) async fn rules_for(&mut self, speaker: &Speaker) -> Result<Vec<Rule>> {
        self.tx.rules_for(&speaker.origin, &speaker.profile, self.now).await
    }

    /// Returns the rules that can apply to a request with this digest, and to its reply.
    pub(crate) async fn rules_for_request(&mut self, speaker: &Speaker, digest: &Digest) -> Result<Vec<Rule>> {
        self.tx.rules_for_request(&speaker.origin, &speaker.profile, digest, self.now).await
    }

    /// Returns an account with the rights and the projects by which it may decide cards.
    pub(crate) async fn approver(&mut self, account: Account) -> Result<Approver> {
        let profile = self.tx.account_record(&account, None).await?.profile;
        let rights = self.settings.roles.by_name(&account, &profile);
        let mut projects = Vec::new();
        if self.settings.projects.are_configured() && !rights.is_owner() && rights.has(&Permission::APPROVAL_DECIDE) {
            // A card goes to their direct chat, so that is where `match` must fit them.
            let last = self.tx.last_origin_of(&account).await?.and_then(|origin| origin.channel().cloned());
            let (author_workspace, platform_groups) =
                last.map(|last| (last.author_workspace, last.platform_groups)).unwrap_or_default();
            projects = self.projects_at(&SessionOrigin::Channel(ChannelOrigin {
                author_workspace,
                platform_groups,
                ..ChannelOrigin::direct(&account)
            }));
        }
        let mut deputy_rules = Vec::new();
        if !rights.is_owner() && !profile.blocked {
            deputy_rules = self.tx.deputy_rules(self.now).await?;
            deputy_rules.retain(|rule| rule.deputy() == Some(&account));
        }
        Ok(Approver { rights, linked: profile.accounts, projects, deputy_rules, account })
    }

    /// Returns someone as an approver in the chat where they tapped or replied, whose projects are then theirs too.
    pub(crate) async fn approver_at(&mut self, origin: &SessionOrigin) -> Result<Approver> {
        let mut approver = self.approver(origin.account()).await?;
        approver.projects.extend(self.projects_at(origin));
        Ok(approver)
    }

    fn projects_at(&self, origin: &SessionOrigin) -> Vec<ProjectName> {
        self.settings
            .projects
            .iter()
            .filter(|project| project.matches(origin))
            .map(|project| project.name.clone())
            .collect()
    }

    /// Returns everyone who may decide cards, on the platforms that are on.
    pub(crate) async fn approvers(&mut self) -> Result<Vec<Approver>> {
        let settings = self.settings.clone();
        let mut accounts = self.holders_of_roles(settings.roles.deciding().collect()).await?;
        accounts.extend(self.tx.deputy_rules(self.now).await?.iter().filter_map(Rule::deputy).cloned());
        let mut approvers = self.reachable(accounts).await?;
        approvers.retain(Approver::is_approver);
        Ok(approvers)
    }

    /// Returns the owners whose accounts are known, on the platforms that are on.
    pub(crate) async fn owners(&mut self) -> Result<Vec<Account>> {
        let settings = self.settings.clone();
        let accounts = self.holders_of_roles(settings.roles.named(OWNER).into_iter().collect()).await?;
        let named = self.reachable(accounts).await?;
        Ok(named.into_iter().filter(|named| named.rights.is_owner()).map(|owner| owner.account).collect())
    }

    /// Returns the accounts that the configuration or the store gives any of these roles, and the terminal's.
    async fn holders_of_roles(&mut self, roles: Vec<&Role>) -> Result<Vec<Account>> {
        let mut accounts = vec![SessionOrigin::Tui.account()];
        for role in roles {
            accounts.extend(role.matches.iter().filter_map(|rule| rule.account()));
            accounts.extend(self.tx.holders_of(&role.name).await?);
        }
        Ok(accounts)
    }

    /// Looks up, once each, those of the accounts whose platform is on.
    async fn reachable(&mut self, mut accounts: Vec<Account>) -> Result<Vec<Approver>> {
        accounts.retain(|account| self.can_send_to(account.platform));
        accounts.sort();
        accounts.dedup();
        let mut named = Vec::new();
        for account in accounts {
            named.push(self.approver(account).await?);
        }
        Ok(named)
    }

    /// Loads the files of a request's attachments. There are none until they have been fetched.
    pub(crate) async fn files_of(&mut self, request: &Request) -> Result<Vec<File>> {
        let attachments = &request.input.user_message.content.attachments;
        let stored = if attachments.is_empty() { Vec::new() } else { self.tx.attached_files(request.id).await? };
        let file =
            |(attachment, file): (&Attachment, StoredFile)| File { attachment: attachment.clone(), bytes: file.bytes };
        Ok(attachments.iter().zip(stored).map(file).collect())
    }

    pub(crate) fn can_send_to(&self, platform: Platform) -> bool {
        self.context.platforms.contains(&platform)
    }
}

impl Step {
    /// Commits the step, and then wakes its workers and logs its audit rows.
    ///
    /// It runs in a task of its own. Otherwise a caller that is dropped half-way could commit and wake nobody.
    pub(crate) async fn commit(self) -> Result<()> {
        let commit = tokio::spawn(self.commit_and_wake().in_current_span());
        commit.await.map_err(|error| if error.is_panic() { StoreError::Panicked } else { StoreError::Aborted })?
    }

    async fn commit_and_wake(mut self) -> Result<()> {
        for wake in &mut self.post_commit.wakes {
            let signal = match wake {
                Wake::Lane(lane) => Signal::Lane(lane.clone()),
                Wake::Conversation(id) => Signal::Conversation(id.clone()),
                Wake::Timers => Signal::Timers,
                Wake::Task(_) => continue,
            };
            self.tx.signal(&signal).await?;
        }
        self.tx.commit().await?;
        self.post_commit.run(&self.context);
        Ok(())
    }

    pub(crate) fn wake(&mut self, wake: Wake) {
        self.post_commit.wakes.push(wake);
    }

    /// Has the sandboxes of finished conversations ended soon after the commit, and not only at the next minute.
    pub(crate) fn wake_upkeep(&mut self) {
        let context = self.context.clone();
        self.wake(Wake::Task(Box::pin(async move { context.upkeep.notify_one() })));
    }

    pub(crate) fn wake_conversation(&mut self, request: &Request) {
        self.wake(Wake::Conversation(request.input.origin.conversation_id()));
    }

    /// Writes an audit row, which is also logged after the commit.
    pub(crate) async fn record(&mut self, entry: AuditEntry) -> Result<()> {
        self.tx.record(&entry, self.now).await?;
        self.post_commit.entries.push(entry);
        Ok(())
    }

    /// Counts a hit on a key, and returns whether it is the first in its window.
    pub(crate) async fn once_per(&mut self, window: Duration, key: RateLimitKey<'_>) -> Result<bool> {
        Ok(self.tx.count_hit(key, window, self.now).await? == 1)
    }

    /// Masks Sayso's own secrets in a message, and puts it in the outbox. Every queued message goes through here.
    pub(crate) async fn send(
        &mut self,
        to: &Destination,
        operation: OutboxOp,
        mut message: Outbound,
        request: Option<RequestId>,
    ) -> Result<()> {
        hide_secrets(&mut message, &self.settings.secrets);
        self.tx.enqueue_send(to, &operation, &message, request, self.now).await?;
        self.wake(Wake::Lane(Lane::of(to)));
        Ok(())
    }

    /// Queues a notice in the gateway's own words.
    pub(crate) async fn tell(&mut self, to: &Destination, text: Text) -> Result<()> {
        self.send(to, OutboxOp::Post, Outbound::Notice(text), None).await
    }

    pub(crate) async fn tell_requester(&mut self, request: &Request, text: Text) -> Result<()> {
        self.send(&return_address(&request.input), OutboxOp::Post, Outbound::Notice(text), Some(request.id)).await
    }

    pub(crate) async fn tell_owners(&mut self, text: Text) -> Result<()> {
        for owner in self.owners().await? {
            self.tell(&Destination::Direct(owner), text.clone()).await?;
        }
        Ok(())
    }
}

/// Returns where the answers to a request go.
pub(crate) fn return_address(input: &NewRequest) -> Destination {
    Destination::answering(&input.origin, input.message.as_ref())
}

/// Masks Sayso's own secrets in a message.
pub(crate) fn hide_secrets(message: &mut Outbound, secrets: &Secrets) {
    match message {
        Outbound::Reply(reply) => *reply = secrets.hide(std::mem::take(reply)),
        Outbound::Notice(text) => hide_secrets_in(text, secrets),
        Outbound::Card(card) => {
            [&mut card.body, &mut card.footer].into_iter().for_each(|text| hide_secrets_in(text, secrets))
        }
    }
}

pub(crate) fn hide_secrets_in(text: &mut Text, secrets: &Secrets) {
    for words in text.0.iter_mut().flat_map(Span::strings_mut) {
        *words = secrets.hide(std::mem::take(words));
    }
}
