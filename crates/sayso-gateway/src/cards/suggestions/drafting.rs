//! Has the judge draft the words of a rule. They are only ever shown to an owner, whose tap makes the rule.

use sayso_core::approval::CardQuestion;
use sayso_core::card::Card;
use sayso_core::id::{ProjectName, RequestId, RuleId};
use sayso_core::judge::{JudgeInput, JudgeVerdict, Material, WordedRule};
use sayso_core::origin::Chat;
use sayso_core::policy::JudgeState;
use sayso_core::policy::request::is_self_contained;
use sayso_core::request::Request;
use sayso_core::rule::Effect;
use sayso_core::suggestion::{Draft, DraftInput, DraftState, Reading};
use sayso_store::Result;

use crate::cards::messages;
use crate::policy::history;
use crate::services::Services;

/// Drafts words for "Requests like this", and puts them on the card unless the owner has moved on.
pub(super) async fn for_wizard(services: &Services, mut card: Card) -> Result<()> {
    let Some(CardQuestion::Wording(scope)) = card.question.clone() else { return Ok(()) };
    let requests = load(services, card.kind.request().as_slice()).await?;
    let Some(words) = services.draft_rule(&requests).await else { return Ok(()) };
    let mut step = services.write().await?;
    messages::advance(&mut step, &mut card, Some(CardQuestion::Drafted(scope, words)), None).await?;
    step.commit().await
}

/// Drafts a rule for the requests in a chat and replays it, if they have earned one that has yet to be drafted.
pub(super) async fn for_chat(services: &Services, project: &ProjectName, chat: &Chat) -> Result<()> {
    if services.judge().is_none() {
        return Ok(());
    }
    let mut step = services.read().await;
    let latest = step.tx.drafts(project).await?.into_iter().find(|draft| draft.chat == *chat);
    let Some(input) = history::load(services, &mut step, project).await?.to_draft(chat, latest.as_ref()) else {
        return Ok(());
    };
    let mut step = services.write().await?;
    let draft = Draft { chat: chat.clone(), state: DraftState::Pending, started_at: step.now };
    if !step.tx.start_draft(project, &draft, latest.map(|latest| latest.started_at)).await? {
        return Ok(());
    }
    step.commit().await?;

    let state = draft_and_replay(services, project, &input).await?;
    let mut step = services.write().await?;
    step.tx.finish_draft(project, chat, draft.started_at, &state).await?;
    step.commit().await
}

async fn draft_and_replay(services: &Services, project: &ProjectName, input: &DraftInput) -> Result<DraftState> {
    let (approved, denied) = (load(services, &input.approved).await?, load(services, &input.denied).await?);
    // A denial whose text is gone can't be shown to lie outside any words.
    if denied.len() < input.denied.len() {
        return Ok(DraftState::Unusable);
    }
    let examples = load(services, &input.examples).await?;
    let Some(words) = services.draft_rule(&examples).await else { return Ok(DraftState::Unusable) };
    let rule = WordedRule { id: RuleId::random(), effect: Effect::Allow, words: words.clone() };
    let mut reading = Reading::default();
    for request in denied.iter().chain(&approved) {
        let content = &request.input.user_message.content;
        let question = JudgeInput { rules: vec![rule.clone()], material: Material::Request(content.clone()) };
        // Its files and its conversation are loaded only where its meaning may rest on them.
        let context = Some(request).filter(|_| !is_self_contained(content));
        let JudgeState::Answered(Ok(opinion)) = services.replay_to_judge(&question, context).await else {
            return Ok(DraftState::Unusable);
        };
        // An allow with a wrong citation lets nothing through, but neither does it clear a denial.
        if opinion.verdict != JudgeVerdict::Allow {
            reading.not_covered.insert(request.id);
        } else if opinion.rule.as_ref() == Some(&rule.id) {
            reading.covered.insert(request.id);
        }
    }
    Ok(history::load(services, &mut services.read().await, project).await?.finish_draft(input, words, &reading))
}

/// Loads those of the requests whose text is still kept.
async fn load(services: &Services, ids: &[RequestId]) -> Result<Vec<Request>> {
    let (mut step, mut requests) = (services.read().await, Vec::new());
    for id in ids {
        requests.extend(step.tx.request(*id).await?.filter(|it| !it.input.user_message.content.is_empty()));
    }
    Ok(requests)
}
