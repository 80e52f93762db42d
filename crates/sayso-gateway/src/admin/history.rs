//! Lists open and past requests, tells each one's story, and searches the audit.

use std::collections::HashMap;

use sayso_core::audit::{AuditEntry, AuditEvent, AuditRow};
use sayso_core::id::{ProjectName, RequestId};
use sayso_core::origin::{Account, Audience, SessionOrigin};
use sayso_core::outbound::{Outbound, Text};
use sayso_core::request::{Request, RequestState};
use sayso_core::time::Timestamp;
use sayso_store::{AuditSearch, Batch, ListedRequest, Person, Readable, RequestFilter, Result, StatusPhase};

use super::identity::Standing;
use super::inbox::InboxCard;
use super::{Admin, explain, stop};
use crate::rejection::{AdminResult, Rejection};
use crate::step::Step;
use crate::views::RequestReport;
use crate::wording;

const MOST_OPEN_REQUESTS: u32 = 200;
const LARGEST_PAGE: u32 = 1_000;
const MOST_EVENTS: u32 = 500;
/// How many characters of a request a list shows.
const PREVIEW_LENGTH: usize = 200;

/// A request, as far as the actor may see it. Its text is masked.
#[derive(Clone, Debug)]
pub struct RequestSummary {
    pub id: RequestId,
    pub person: Person,
    /// The request's project, unless there is no other.
    pub project: Option<ProjectName>,
    pub origin: SessionOrigin,
    pub chat_name: Option<String>,
    /// The address of its message, where the platform has one.
    pub permalink: Option<String>,
    pub state: RequestState,
    pub made_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// What was asked, if the actor may read it and it is still kept.
    pub words: Option<String>,
    /// What its status message says.
    pub progress: Option<Text>,
    pub may_stop: bool,
}

/// All that the actor may know of one request.
#[derive(Clone, Debug)]
pub struct RequestStory {
    /// Its words are whole.
    pub summary: RequestSummary,
    /// What `why` says, which is only for admins.
    pub report: Option<RequestReport>,
    /// The answer, for whoever asked. An owner also gets one that was posted in a shared chat.
    pub reply: Option<String>,
    /// Oldest first. Anyone but an admin gets only the milestones, with no reason, rule or decider.
    pub events: Vec<AuditView>,
    pub cards: Vec<InboxCard>,
    /// A sentence on where it stands.
    pub outcome: Text,
}

/// An audit row, with its people's names and its reason as a clause.
#[derive(Clone, Debug)]
pub struct AuditView {
    pub row: AuditRow,
    pub person: Option<Person>,
    pub actor: Option<Person>,
    pub reason: String,
}

impl Admin<'_> {
    /// Lists the oldest requests that have not ended: everyone's for an admin, and otherwise the actor's own.
    pub async fn open_requests(&self) -> AdminResult<Vec<RequestSummary>> {
        let mut step = self.services.read().await;
        let standing = Standing::of(&mut step, &self.actor).await?;
        let requests = if standing.is_admin {
            step.tx.oldest_open_requests(MOST_OPEN_REQUESTS).await?
        } else {
            step.tx.open_requests_of(&self.actor.account()).await?
        };
        let listed = requests.into_iter().map(|request| ListedRequest { request, ended_at: None });
        Ok(summaries(&mut step, &standing, listed.collect()).await?)
    }

    /// Searches the requests that have ended. Anyone but an admin finds only their own.
    pub async fn requests(
        &self,
        search: &RequestFilter,
        before: Option<i64>,
        size: u32,
    ) -> AdminResult<Batch<RequestSummary>> {
        let mut step = self.services.read().await;
        let standing = Standing::of(&mut step, &self.actor).await?;
        let person = if standing.is_admin { search.person.clone() } else { Some(self.actor.account()) };
        let search = RequestFilter { person, ..search.clone() };
        let Batch { items, next } = step.tx.search_requests(&search, before, size.clamp(1, LARGEST_PAGE)).await?;
        Ok(Batch { items: summaries(&mut step, &standing, items).await?, next })
    }

    /// Tells a request's story to an admin, or to whoever made it.
    pub async fn story(&self, id: RequestId) -> AdminResult<RequestStory> {
        let mut step = self.services.read().await;
        let standing = Standing::of(&mut step, &self.actor).await?;
        let listed = step.tx.listed_request(id).await?;
        let listed = listed.filter(|it| standing.is_admin || standing.speaker.is(&it.request.input.origin.account()));
        let listed = listed.ok_or(Rejection::NoSuchRequest(id))?;
        let (request, settings) = (&listed.request, step.settings.clone());
        let whole = |text: String| wording::masked_prose(&settings.secrets.hide(text));

        let is_public = request.input.origin.audience() == Audience::Shared;
        let may_read_reply = is_author(&standing, request) || (standing.is_owner() && is_public);
        let reply = if may_read_reply { posted_reply(&mut step, request).await? } else { None };
        let search = AuditSearch { request: Some(id), ..AuditSearch::default() };
        let rows = step.tx.search_audit(&search, None, MOST_EVENTS).await?.items.into_iter().rev();
        let rows = rows.filter_map(|row| if standing.is_admin { Some(row) } else { milestone(row) }).collect();
        let mut cards = step.tx.cards_for(id).await?;
        cards.sort_by_key(|card| card.raised_at);
        Ok(RequestStory {
            summary: RequestSummary {
                words: explain::readable_words(request, &standing.speaker).map(whole),
                ..summary(&mut step, &standing, &listed).await?
            },
            report: if standing.is_admin { Some(explain::request(&mut step, &self.actor, id).await?) } else { None },
            reply: reply.map(whole),
            events: audit_views(&mut step, rows).await?,
            cards: standing.view_cards(&mut step, cards).await?,
            outcome: Text::default().plain(wording::story::outcome(request.state, step.tx.delivery_of(id).await?)),
        })
    }

    /// Searches the audit. Only an admin may.
    pub async fn audit_events(
        &self,
        search: &AuditSearch,
        before: Option<i64>,
        size: u32,
    ) -> AdminResult<Batch<AuditView>> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        let Batch { items, next } = step.tx.search_audit(search, before, size.clamp(1, LARGEST_PAGE)).await?;
        Ok(Batch { items: audit_views(&mut step, items).await?, next })
    }
}

/// Returns whether the actor wrote the request themselves, as opposed to a job or a subagent of theirs.
fn is_author(standing: &Standing, request: &Request) -> bool {
    let origin = &request.input.origin;
    origin.person() == origin && standing.speaker.is(&origin.account())
}

/// Returns the reply that a request got in chat.
///
/// A request that was stopped, or that joined another's turn, has a note for the agent in its place. No vet has read
/// that, and it may hold the arguments of the agent's calls.
async fn posted_reply(step: &mut Step<impl Readable>, request: &Request) -> Result<Option<String>> {
    if request.state != RequestState::Answered {
        return Ok(None);
    }
    Ok(step.tx.reply_to(request.id).await?.filter(|reply| reply != wording::agent::JOINED_EARLIER_TURN))
}

async fn summaries(
    step: &mut Step<impl Readable>,
    standing: &Standing,
    requests: Vec<ListedRequest>,
) -> Result<Vec<RequestSummary>> {
    let mut summaries = Vec::new();
    for listed in &requests {
        summaries.push(summary(step, standing, listed).await?);
    }
    Ok(summaries)
}

async fn summary(
    step: &mut Step<impl Readable>,
    standing: &Standing,
    listed: &ListedRequest,
) -> Result<RequestSummary> {
    let ListedRequest { request, ended_at } = listed;
    let (input, origin) = (&request.input, &request.input.origin);
    let may_follow = request.state.is_open() && (standing.is_owner() || is_author(standing, request));
    let status = if may_follow { step.tx.status(request.id).await? } else { None };
    // A status message that streams holds the answer itself.
    let progress = status.filter(|status| status.phase != StatusPhase::Streaming).and_then(|it| it.wanted.content);
    let words = explain::readable_words(request, &standing.speaker);
    Ok(RequestSummary {
        id: request.id,
        person: Person { account: origin.account(), name: Some(input.user_message.speaker.clone()) },
        project: step.settings.projects.to_name(Some(&origin.project())),
        origin: origin.clone(),
        chat_name: input.chat_name.as_deref().map(sayso_core::literal::name),
        permalink: input.message.as_ref().and_then(|message| origin.permalink(message)),
        state: request.state,
        made_at: request.made_at,
        ended_at: *ended_at,
        words: words.map(|words| wording::console::preview(&step.settings.secrets.hide(words), PREVIEW_LENGTH)),
        progress: progress.and_then(|content| match content {
            Outbound::Card(card) => Some(card.body),
            Outbound::Notice(text) => Some(text),
            Outbound::Reply(_) => None,
        }),
        may_stop: stop::may_stop(&standing.speaker, request),
    })
}

/// Cuts an audit row down to what its requester was told in chat, or drops it if they were told nothing.
fn milestone(row: AuditRow) -> Option<AuditRow> {
    use AuditEvent::*;
    let AuditRow { id, at, entry: AuditEntry { event, account, request, .. } } = row;
    let was_told = matches!(event, RequestHeld | RequestRefused | RequestAnswered | RequestStopped | RequestFailed)
        || matches!(event, CardApproved | CardDenied | CardExpired | Published | PublishFailed | FileSent);
    was_told.then(|| AuditRow { id, at, entry: AuditEntry { account, request, ..AuditEntry::bare(event) } })
}

async fn audit_views(step: &mut Step<impl Readable>, rows: Vec<AuditRow>) -> Result<Vec<AuditView>> {
    let accounts: Vec<_> = rows.iter().flat_map(|row| row.entry.account.iter().chain(&row.entry.actor)).collect();
    let names: HashMap<_, _> = step.tx.names_of(&accounts).await?.into_iter().collect();
    let person = |account: &Option<Account>| {
        account.as_ref().map(|account| Person { account: account.clone(), name: names.get(account).cloned() })
    };
    let view = |row: AuditRow| AuditView {
        person: person(&row.entry.account),
        actor: person(&row.entry.actor),
        reason: wording::masked(&step.settings.secrets.hide(wording::audit::reason(&row.entry.reason))),
        row,
    };
    Ok(rows.into_iter().map(view).collect())
}
