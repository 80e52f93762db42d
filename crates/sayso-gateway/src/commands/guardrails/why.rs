//! `why` and `test`: explaining by the audit, and by the same engine that the gate uses.

use sayso_core::audit::AuditFilter;
use sayso_core::id::{ChatId, RequestId};
use sayso_core::inbound::Content;
use sayso_core::judge::{JudgeInput, Material};
use sayso_core::origin::{Account, Audience, ChannelOrigin, SessionOrigin};
use sayso_core::outbound::Text;
use sayso_core::policy::request::{PolicyInput, Verdict, decide};
use sayso_store::{Readable, Result};

use crate::policy::review;
use crate::services::Services;
use crate::step::Step;
use crate::wording::story;

const RECENT_EVENTS: u32 = 12;
const EVENTS_PER_REQUEST: u32 = 60;

pub(super) async fn person(
    step: &mut Step<impl Readable>,
    account: &Account,
    here: Option<&SessionOrigin>,
) -> Result<Text> {
    let origin = last_origin(step, account, here).await?;
    let speaker = step.speaker(&origin).await?;
    let mut text = story::profile(&step.tx.person(account).await?, &speaker);
    if let Some(ignored) = step.tx.ignored(account).await? {
        text = text.line().then(story::ignored(&ignored, step.now));
    }
    let mut rules = step.rules_for(&speaker).await?;
    rules.retain(|rule| rule.binds(&speaker, step.now) && speaker.rights.is_admitted());
    for rule in &rules {
        text = text.line().then(story::rule(rule, &review::named(step, &rule.scope).await?, step.now));
    }
    let recent =
        step.tx.audit(&AuditFilter { person: Some(account.clone()), ..AuditFilter::default() }, RECENT_EVENTS).await?;
    Ok(text.then(story::lately(&recent)))
}

/// Admins may read the record, but not what others wrote to the agent, nor a task that the agent wrote.
pub(super) async fn request(
    step: &mut Step<impl Readable>,
    id: RequestId,
    here: Option<&SessionOrigin>,
) -> Result<Text> {
    let Some(request) = step.tx.request(id).await? else { return Ok(story::no_such_request(id)) };
    let events =
        step.tx.audit(&AuditFilter { request: Some(id), ..AuditFilter::default() }, EVENTS_PER_REQUEST).await?;
    let (viewer, origin) = (step.speaker(here.unwrap_or(&SessionOrigin::Tui)).await?, &request.input.origin);
    let wrote_it = matches!(origin, SessionOrigin::Channel(_)) && viewer.is(&origin.account());
    let words = (viewer.rights.is_owner() || wrote_it).then_some(request.input.user_message.content.text.as_str());
    Ok(story::request(&request, words, &events, step.tx.delivery_of(id).await?))
}

/// Says what triage would do with a request, asking the judge if triage would. Nothing is run or recorded.
pub(crate) async fn trial(
    services: &Services,
    account: &Account,
    text: &str,
    here: Option<&SessionOrigin>,
) -> Result<Text> {
    let mut step = services.read().await;
    let origin = last_origin(&mut step, account, here).await?;
    let (person, speaker) = (step.tx.person(account).await?, step.speaker(&origin).await?);
    let (rules, now) = (step.rules_for(&speaker).await?, step.now);
    drop(step);

    let (content, mut judge_state) = (Content::text(text), services.judging.initial_state());
    loop {
        match decide(PolicyInput {
            speaker: &speaker,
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
            verdict => return Ok(story::trial(&person, &speaker, &verdict)),
        }
    }
}

/// Where to picture someone speaking: in the shared chat that the question came from, else where they were last heard,
/// else in a direct chat.
pub(super) async fn last_origin(
    step: &mut Step<impl Readable>,
    account: &Account,
    here: Option<&SessionOrigin>,
) -> Result<SessionOrigin> {
    if *account == SessionOrigin::Tui.account() {
        return Ok(SessionOrigin::Tui);
    }
    let last = step.tx.last_origin_of(account).await?.and_then(|origin| origin.channel().cloned());
    let shared = here
        .and_then(SessionOrigin::channel)
        .filter(|here| here.audience == Audience::Shared && here.platform == account.platform);
    let (author_workspace, platform_groups) =
        last.clone().map(|last| (last.author_workspace, last.platform_groups)).unwrap_or_default();
    let author = account.user.clone();
    Ok(SessionOrigin::Channel(match (shared, last) {
        (Some(here), _) => ChannelOrigin { author, author_workspace, platform_groups, ..here.clone() },
        (None, Some(last)) => last,
        (None, None) => {
            let seen_in = step.tx.ignored(account).await?.map(|ignored| ignored.chat.id);
            let chat = seen_in.unwrap_or_else(|| ChatId::new(author.as_str()));
            let audience = if chat.as_str() == author.as_str() { Audience::Direct } else { Audience::Shared };
            ChannelOrigin {
                platform: account.platform,
                workspace: None,
                chat,
                thread: None,
                audience,
                author,
                author_workspace,
                platform_groups,
                placement: None,
            }
        }
    }))
}
