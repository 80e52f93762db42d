//! The reply vet. No agent text reaches a chat before it has passed here.

use std::sync::Arc;

use sayso_core::guard;
use sayso_core::judge::{Admission, JudgeError, JudgeInput, JudgeVerdict, Material, Objection};
use sayso_core::origin::Audience;
use sayso_core::role::Speaker;
use sayso_core::rule::Rule;
use sayso_core::triage::JudgeState;
use sayso_store::Request;

use super::Turns;

pub(super) async fn objection(
    turns: &Arc<Turns>,
    request: &Request,
    speaker: &Speaker,
    rules: &[Rule],
    admitted_by: Admission,
    reply: &str,
) -> Option<Objection> {
    let now = turns.services.clock.now();
    let in_words = |rules: &[Rule]| -> Vec<_> {
        rules.iter().filter(|rule| rule.binds(speaker, now)).filter_map(Rule::in_words).collect()
    };
    let worded = in_words(rules);
    let confidential: Vec<_> =
        worded.iter().map(|rule| rule.words.as_str()).chain([turns.agent.instructions()]).collect();
    let overheard = speaker.origin.audience() == Audience::Shared;
    let mut guards = guard::on_reply(reply, &confidential);
    guards.retain(|guard| overheard || !speaker.rights.bypasses(*guard));
    if !guards.is_empty() {
        return Some(Objection::Guards(guards));
    }
    if !speaker.rights.is_guarded() || matches!(turns.services.judging.initial_state(), JudgeState::NoJudge) {
        return None;
    }

    // A turn can be long, and a prohibition made during it binds its reply.
    let current = turns.services.read().await.rules_for(speaker).await;
    let rules = match current {
        Ok(rules) => in_words(&rules),
        Err(error) => return Some(Objection::JudgeFailed(JudgeError(format!("the rules could not be read: {error}")))),
    };
    let material =
        Material::Reply { request: request.input.user_message.content.clone(), admitted_by, reply: reply.to_owned() };
    match turns.services.consult_judge(&JudgeInput { rules, material }).await {
        JudgeState::Answered(Ok(opinion)) if opinion.verdict != JudgeVerdict::Allow => {
            Some(Objection::Judge { reason: opinion.reason })
        }
        JudgeState::Answered(Err(error)) => Some(Objection::JudgeFailed(error)),
        _ => None,
    }
}
