//! Checks policy again for a queued request, which is about to start a turn or to join one.

use sayso_core::judge::{JudgeInput, Material};
use sayso_core::policy::request::{AllowReason, PolicyInput, Verdict, decide};
use sayso_core::request::{Request, RequestState};
use sayso_core::role::Speaker;
use sayso_core::rule::Rule;
use sayso_store::Result;

use crate::pipeline::triage;
use crate::services::Services;

/// Whether the card and the judge would see the content of a request's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Files {
    /// They have been fetched, or there are none.
    Ready,
    Unfetched,
}

/// What came of the check.
pub(super) enum Checked {
    Admitted(Box<Admitted>),
    /// Nothing refuses the request outright, so its files are to be fetched before it is checked again.
    NeedsFiles,
    /// It was held or refused, or was stopped while the judge read it.
    LeftQueue,
}

/// The facts on which a request was let through.
pub(super) struct Admitted {
    pub(super) speaker: Speaker,
    pub(super) rules: Vec<Rule>,
    pub(super) reason: AllowReason,
}

/// Decides a request, asking the judge if need be, and records the decision. `turn_grant` says whether an approver has
/// let this very request through.
pub(super) async fn check(
    services: &Services,
    request: &mut Request,
    turn_grant: bool,
    files: Files,
) -> Result<Checked> {
    let mut judge_state = services.judging.initial_state();
    loop {
        let mut step = services.read().await;
        let speaker = step.speaker(&request.input.origin).await?;
        let (rules, now) = (step.rules_for_request(&speaker, &request.digest).await?, step.now);
        let content = &request.input.user_message.content;
        match decide(PolicyInput {
            speaker: &speaker,
            content,
            rules: &rules,
            turn_grant,
            judge_state: &judge_state,
            now,
        }) {
            Verdict::Allow(_) | Verdict::Consult(_) | Verdict::Hold(_) if files == Files::Unfetched => {
                return Ok(Checked::NeedsFiles);
            }
            Verdict::Allow(reason) => {
                if request.admitted_by.as_ref() != Some(&reason) {
                    let mut step = services.write().await?;
                    triage::allow(&mut step, request, reason.clone()).await?;
                    step.commit().await?;
                    request.admitted_by = Some(reason.clone());
                }
                return Ok(Checked::Admitted(Box::new(Admitted { speaker, rules, reason })));
            }
            Verdict::Consult(rules) => {
                let input = JudgeInput { rules, material: Material::Request(content.clone()) };
                judge_state = services.consult_judge(&input, Some(&*request)).await;
                if !is_queued(services, request).await? {
                    return Ok(Checked::LeftQueue);
                }
            }
            Verdict::Hold(reason) => {
                let mut step = services.write().await?;
                triage::hold(&mut step, &speaker, request, &reason).await?;
                return step.commit().await.map(|()| Checked::LeftQueue);
            }
            Verdict::Refuse(reason) => {
                let mut step = services.write().await?;
                triage::refuse(&mut step, request, &reason).await?;
                return step.commit().await.map(|()| Checked::LeftQueue);
            }
        }
    }
}

/// Reads whether a request is still queued.
pub(super) async fn is_queued(services: &Services, request: &Request) -> Result<bool> {
    Ok(services.read().await.tx.request_state(request.id).await? == RequestState::Queued)
}
