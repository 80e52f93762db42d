//! Lists and accepts suggested rules, and renews grants. Admins may look, and only owners may make a rule.

use sayso_core::id::{Digest, RuleId};
use sayso_core::time::after;
use sayso_store::Readable;

use super::{Actor, Admin, commit};
use crate::cards::{renewals, suggestions};
use crate::policy::{history, review};
use crate::rejection::{AdminResult, Rejection};
use crate::services::Services;
use crate::step::Step;
use crate::views::{AppliedChange, RuleView, SuggestionView};

/// The most cards that one `/guardrails suggest` raises. Any other suggestions are listed in words.
const MOST_CARDS: usize = 10;

impl Admin<'_> {
    /// Lists the rules on offer with their replayed figures, those that would have spared the most cards first.
    pub async fn suggestions(&self) -> AdminResult<Vec<SuggestionView>> {
        list(self.services, &mut self.services.read().await, &self.actor).await
    }

    /// Makes the suggested rule that has this id, if it is still on offer. Only an owner may.
    pub async fn accept_suggestion(&self, id: &Digest) -> AdminResult<AppliedChange> {
        let mut step = self.services.read().await;
        self.actor.require_owner(&mut step).await?;
        let offered = history::suggestions(self.services, &mut step).await?.into_iter().find(|it| it.id() == *id);
        let suggestion = offered.ok_or(Rejection::NoSuchSuggestion)?;
        let mut step = self.services.write().await?;
        if history::covers_denial(&mut step, &suggestion).await? {
            return Err(Rejection::NoSuchSuggestion.into());
        }
        let outcome = suggestions::make_rule(&mut step, &suggestion, &self.actor.account()).await;
        commit(step, outcome).await
    }

    /// Lists the grants in use that are about to lapse, soonest first.
    pub async fn lapsing_rules(&self) -> AdminResult<Vec<RuleView>> {
        let mut step = self.services.read().await;
        self.actor.require_admin(&mut step).await?;
        let rules = renewals::lapsing(&mut step).await?;
        Ok(review::rule_views(&mut step, rules).await?)
    }

    /// Makes a live grant last for `grant_ttl` from now. Only an owner may.
    pub async fn renew_rule(&self, id: &RuleId) -> AdminResult<AppliedChange> {
        let mut step = self.services.write().await?;
        self.actor.require_owner(&mut step).await?;
        let until = after(step.now, step.settings.approvals.grant_ttl);
        let outcome = renewals::renew(&mut step, id, until, &self.actor.account()).await;
        commit(step, outcome).await
    }
}

/// Lists the rules on offer.
pub(crate) async fn list(
    services: &Services,
    step: &mut Step<impl Readable>,
    actor: &Actor,
) -> AdminResult<Vec<SuggestionView>> {
    actor.require_admin(step).await?;
    let mut views = Vec::new();
    for suggestion in history::suggestions(services, step).await? {
        views.push(suggestions::view(step, &suggestion).await?);
    }
    Ok(views)
}

/// Sends an owner a card for each of the first rules on offer. Returns how many it sent, and the other suggestions.
///
/// The history is read before the write step opens, so that no tap waits for it.
pub(crate) async fn send_cards(services: &Services, actor: &Actor) -> AdminResult<(usize, Vec<SuggestionView>)> {
    let mut step = services.read().await;
    actor.require_admin(&mut step).await?;
    let may_decide = step.approver(actor.account()).await?.check_owner().is_ok();
    let (mut on_cards, mut listed) = (history::suggestions(services, &mut step).await?, Vec::new());
    for suggestion in on_cards.split_off(if may_decide { on_cards.len().min(MOST_CARDS) } else { 0 }) {
        listed.push(suggestions::view(&mut step, &suggestion).await?);
    }
    let (mut step, sent) = (services.write().await?, on_cards.len());
    for suggestion in on_cards {
        suggestions::show(&mut step, suggestion, &actor.account()).await?;
    }
    step.commit().await?;
    Ok((sent, listed))
}
