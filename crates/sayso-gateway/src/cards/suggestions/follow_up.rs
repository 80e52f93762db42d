//! Looks at what a decision earns, after its tap has committed. A crash loses nothing: the next approval looks again.

use std::sync::Arc;

use futures_util::FutureExt;
use sayso_core::approval::CardQuestion;
use sayso_core::id::CardId;
use sayso_core::rule::{Scope, Subject};
use sayso_core::suggestion::{APPROVALS_NEEDED, Case, PastDecision, Ruling, Suggestion, WINDOW};
use sayso_core::time::before;
use sayso_store::{RateLimitKey, Result};

use super::{drafting, offer, quiet_key, waiting, withdraw_if_denied_since};
use crate::policy::history;
use crate::services::Services;
use crate::settings::DAY;
use crate::step::{Step, Wake};

/// Follows up to `count` decisions that are due, each in a task of its own, once the step has committed.
pub(crate) async fn start_due(step: &mut Step, services: &Arc<Services>, count: u32) -> Result<()> {
    for card in step.tx.take_due_follow_ups(step.now, count).await? {
        let services = services.clone();
        let task = async move {
            services.retry("looking for a rule to suggest", || follow_up(&services, &card)).await;
        };
        step.wake(Wake::Task(task.boxed()));
    }
    Ok(())
}

async fn follow_up(services: &Services, id: &CardId) -> Result<()> {
    let mut step = services.read().await;
    if let Some(card) = step.tx.card(id).await?
        && let Some(CardQuestion::Wording(_)) = card.question
    {
        return drafting::for_wizard(services, card).await;
    }
    let Some(decision) = step.tx.decision(id).await? else { return Ok(()) };
    if decision.ruling == Ruling::Denied && !waiting(&mut step).await?.is_empty() {
        let mut step = services.write().await?;
        for (card, _) in waiting(&mut step).await? {
            withdraw_if_denied_since(&mut step, &card).await?;
        }
        step.commit().await?;
    }
    let (project, since) = (decision.origin.project(), before(step.now, WINDOW));
    if step.tx.count_approvals(&project, &decision.kind(), since, APPROVALS_NEEDED).await? < APPROVALS_NEEDED {
        return Ok(());
    }
    if decision.case == Case::Request {
        drafting::for_chat(services, &project, &decision.origin.chat()).await?;
    }
    if decision.ruling == Ruling::Approved { volunteer(services, &decision).await } else { Ok(()) }
}

/// Offers the rule that an approval has earned, unless one has been volunteered in the last day.
async fn volunteer(services: &Services, approval: &PastDecision) -> Result<()> {
    let mut step = services.read().await;
    if step.tx.rate_window_end(RateLimitKey::Volunteered, step.now).await?.is_some() {
        return Ok(());
    }
    let speaker = step.speaker(&approval.origin).await?;
    let scopes = Scope::all_over(&speaker.origin, &speaker.profile);
    let is_earned = |suggestion: &Suggestion| {
        let rule = &suggestion.rule;
        let is_alike = match &rule.subject {
            Subject::Words(_) => approval.case == Case::Request,
            subject => *subject == approval.case.subject(),
        };
        is_alike && scopes.contains(&rule.scope) && rule.project == Some(approval.origin.project())
    };
    let mut fresh = Vec::new();
    for suggestion in history::suggestions(services, &mut step).await? {
        if step.tx.rate_window_end(RateLimitKey::Suggested(&quiet_key(&suggestion.rule)), step.now).await?.is_none() {
            fresh.push(suggestion);
        }
    }
    let others = fresh.len().saturating_sub(1);
    let Some(earned) = fresh.into_iter().find(is_earned) else { return Ok(()) };

    let mut step = services.write().await?;
    if !history::covers_denial(&mut step, &earned).await? && step.once_per(DAY, RateLimitKey::Volunteered).await? {
        offer(&mut step, earned, others).await?;
    }
    step.commit().await
}
