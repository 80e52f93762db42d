//! The reply vet. No agent text reaches a chat before it has passed here.

use std::borrow::Cow;

use sayso_core::agent::Agent;
use sayso_core::judge::{Admission, JudgeError, JudgeInput, Material, Objection};
use sayso_core::policy::JudgeState;
use sayso_core::policy::reply::{PolicyInput, Verdict, decide};
use sayso_core::policy::request::AllowReason;
use sayso_core::request::Request;
use sayso_core::role::Speaker;
use sayso_core::rule::Rule;

use sayso_core::origin::SessionOrigin;
use sayso_store::Result;

use crate::services::Services;

/// Vets something that a request's work puts out besides its reply, such as a file, for whoever is to read it.
pub(crate) async fn of_output(
    services: &Services,
    agent: &dyn Agent,
    request: &Request,
    reader: &SessionOrigin,
    text: &str,
) -> Result<Option<Objection>> {
    let mut step = services.read().await;
    let speaker = step.speaker(reader).await?;
    let rules = step.rules_for_request(&speaker, &request.digest).await?;
    let was_approved =
        request.admitted_by == Some(AllowReason::TurnGrant) && matches!(reader, SessionOrigin::Channel(_));
    let admitted_by = if was_approved { Admission::TurnGrant } else { Admission::Rule };
    Ok(objection(services, agent, request, &speaker, &rules, admitted_by, text).await)
}

/// Returns why a reply may not be posted without a card, if there is a reason.
pub(crate) async fn objection(
    services: &Services,
    agent: &dyn Agent,
    request: &Request,
    speaker: &Speaker,
    rules: &[Rule],
    admitted_by: Admission,
    reply: &str,
) -> Option<Objection> {
    let (mut rules, mut judge_state) = (Cow::Borrowed(rules), services.judging.initial_state());
    // A turn can be long, and a prohibition made during it binds its reply. Only the judge can read such a rule.
    if speaker.rights.is_guarded() && !matches!(judge_state, JudgeState::NoJudge) {
        match services.read().await.rules_for_request(speaker, &request.digest).await {
            Ok(current) => rules = Cow::Owned(current),
            Err(error) => {
                judge_state = JudgeState::Answered(Err(JudgeError(format!("the rules could not be read: {error}"))))
            }
        }
    }
    let (instructions, now) = (agent.instructions(), services.clock.now());
    loop {
        match decide(PolicyInput { speaker, reply, instructions, rules: &rules, judge_state: &judge_state, now }) {
            Verdict::Allow(()) => return None,
            Verdict::Hold(objection) => return Some(objection),
            Verdict::Consult(rules) => {
                let content = request.input.user_message.content.clone();
                let material = Material::Reply { request: content, admitted_by, reply: reply.to_owned() };
                judge_state = services.consult_judge(&JudgeInput { rules, material }, Some(request)).await;
            }
        }
    }
}
