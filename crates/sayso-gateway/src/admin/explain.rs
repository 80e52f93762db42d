//! Explains people and requests, from the audit and from the same policy that triage uses.

use sayso_core::action::{Action, ActionKind};
use sayso_core::audit::AuditFilter;
use sayso_core::id::{ChatId, RequestId};
use sayso_core::inbound::Content;
use sayso_core::judge::{JudgeInput, Material};
use sayso_core::literal;
use sayso_core::origin::{Account, Audience, ChannelOrigin, SessionOrigin};
use sayso_core::policy::request::{PolicyInput, Verdict, decide};
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_store::{ActionRecord, Readable, Result};

use super::actor::{Actor, assumed_origin};
use crate::policy::review;
use crate::rejection::{AdminResult, Rejection};
use crate::services::Services;
use crate::step::Step;
use crate::views::{DryRun, PersonReport, PersonView, RequestReport, TaskStep};
use crate::wording::masked;

const EVENTS_PER_PERSON: u32 = 12;
/// A long task has an event for each of its calls.
const EVENTS_PER_REQUEST: u32 = 2_000;
const DETAIL_LENGTH: usize = 500;

/// Gathers a person's role, the rules that bind them and their latest events.
pub(crate) async fn person(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    account: &Account,
) -> AdminResult<PersonReport> {
    actor.require_admin(step).await?;
    let subject = person_view(step, account, actor.origin()).await?;
    let mut rules = step.rules_for(&subject.speaker).await?;
    let is_admitted = subject.speaker.rights.is_admitted();
    rules.retain(|rule| is_admitted && rule.deputy().is_none() && rule.binds(&subject.speaker, step.now));
    // A deputy's rule holds wherever they speak, and whatever their role is there.
    rules.extend(step.approver(account.clone()).await?.deputy_rules);
    let filter = AuditFilter { person: Some(account.clone()), ..AuditFilter::default() };
    Ok(PersonReport {
        subject,
        ignored: step.tx.ignored(account).await?,
        rules: review::rule_views(step, rules).await?,
        recent_events: step.tx.audit(&filter, EVENTS_PER_PERSON).await?,
    })
}

/// Gathers a request's events and its present state.
pub(crate) async fn request(
    step: &mut Step<impl Readable>,
    actor: &Actor,
    id: RequestId,
) -> AdminResult<RequestReport> {
    let viewer = actor.require_admin(step).await?;
    let request = step.tx.request(id).await?.ok_or(Rejection::NoSuchRequest(id))?;
    let filter = AuditFilter { request: Some(id), ..AuditFilter::default() };
    Ok(RequestReport {
        id,
        words: readable_words(&request, &viewer),
        origin: request.input.origin,
        name: request.input.user_message.speaker,
        role: request.input.user_message.role,
        made_at: request.made_at,
        events: step.tx.audit(&filter, EVENTS_PER_REQUEST).await?,
        state: request.state,
        delivery: step.tx.delivery_of(id).await?,
        steps: steps(step, id, &viewer).await?,
        usage: step.tx.usage_of(id).await?,
    })
}

/// Lists a request's tool calls. No vet has read their arguments, so only an owner is shown those.
pub(super) async fn steps(step: &mut Step<impl Readable>, id: RequestId, viewer: &Speaker) -> Result<Vec<TaskStep>> {
    let (records, secrets) = (step.tx.actions_of(id).await?, &step.settings.secrets);
    let shown = |ActionRecord { state, action }: ActionRecord| TaskStep {
        tool: literal::name(&action.tool.to_string()),
        detail: viewer
            .rights
            .is_owner()
            .then(|| literal::shorten(&masked(&secrets.hide(detail(&action))), DETAIL_LENGTH)),
        state,
    };
    Ok(records.into_iter().map(shown).collect())
}

/// Returns what tells a call apart from others of its tool: its command, its paths, or else its arguments.
fn detail(action: &Action) -> String {
    match &action.kind {
        ActionKind::Shell { line, .. } => line.trim().replace('\n', " ⏎ "),
        ActionKind::Read { paths } | ActionKind::Edit { paths, .. } => {
            let paths =
                paths.iter().map(|path| path.strip_prefix(&action.folder).unwrap_or(path).display().to_string());
            paths.collect::<Vec<_>>().join(", ")
        }
        ActionKind::Search { query, .. } => query.clone(),
        ActionKind::Fetch { url } => url.clone(),
        _ => action.arguments.to_string(),
    }
}

/// Returns a request's words if the viewer is an owner or wrote them.
///
/// Other admins may read the record, but not what others wrote to the agent, nor a task that the agent wrote.
pub(super) fn readable_words(request: &Request, viewer: &Speaker) -> Option<String> {
    let (origin, words) = (&request.input.origin, &request.input.user_message.content.text);
    let wrote_it = matches!(origin, SessionOrigin::Channel(_)) && viewer.is(&origin.account());
    ((viewer.rights.is_owner() || wrote_it) && !words.is_empty()).then(|| words.clone())
}

/// Returns what triage would do with a request. It asks the judge if triage would, so call it with no step open.
pub(crate) async fn dry_run(services: &Services, actor: &Actor, account: &Account, text: &str) -> AdminResult<DryRun> {
    let mut step = services.read().await;
    actor.require_admin(&mut step).await?;
    let subject = person_view(&mut step, account, actor.origin()).await?;
    let (rules, now) = (step.rules_for(&subject.speaker).await?, step.now);
    let (content, mut judge_state) = (Content::text(text), services.judging.initial_state());
    loop {
        match decide(PolicyInput {
            speaker: &subject.speaker,
            content: &content,
            rules: &rules,
            turn_grant: false,
            judge_state: &judge_state,
            now,
        }) {
            Verdict::Consult(rules) => {
                judge_state = services
                    .consult_judge(&JudgeInput { rules, material: Material::Request(content.clone()) }, None)
                    .await
            }
            verdict => return Ok(DryRun { subject, verdict }),
        }
    }
}

/// Looks up a person's name, and the rights that they would have where they are likeliest to speak.
pub(super) async fn person_view(
    step: &mut Step<impl Readable>,
    account: &Account,
    asked_in: Option<&SessionOrigin>,
) -> Result<PersonView> {
    let origin = likely_origin(step, account, asked_in).await?;
    Ok(PersonView { person: step.tx.person(account).await?, speaker: step.speaker(&origin).await? })
}

/// Places someone in the shared chat that the question came from, else where they last wrote, else in a direct chat.
async fn likely_origin(
    step: &mut Step<impl Readable>,
    account: &Account,
    asked_in: Option<&SessionOrigin>,
) -> Result<SessionOrigin> {
    if *account == SessionOrigin::Tui.account() {
        return Ok(SessionOrigin::Tui);
    }
    let last = step.tx.last_origin_of(account).await?.and_then(|origin| origin.channel().cloned());
    let shared = asked_in
        .and_then(SessionOrigin::channel)
        .filter(|chat| chat.audience == Audience::Shared && chat.platform == account.platform);
    Ok(SessionOrigin::Channel(match (shared, last) {
        (Some(shared), last) => {
            let (author_workspace, platform_groups) =
                last.map(|last| (last.author_workspace, last.platform_groups)).unwrap_or_default();
            ChannelOrigin { author: account.user.clone(), author_workspace, platform_groups, ..shared.clone() }
        }
        (None, Some(last)) => last,
        (None, None) => {
            let direct = ChatId::new(account.user.as_str());
            match step.tx.ignored(account).await?.map(|ignored| ignored.chat.id).filter(|chat| *chat != direct) {
                Some(chat) => assumed_origin(account, chat, Audience::Shared),
                None => assumed_origin(account, direct, Audience::Direct),
            }
        }
    }))
}
