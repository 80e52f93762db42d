//! Proposes that two accounts are one person. A shared name only ever raises a card.

use sayso_core::approval::CardKind;
use sayso_core::inbound::Author;
use sayso_core::origin::{Account, Platform, SessionOrigin};
use sayso_core::time::after;
use sayso_store::{RateLimitKey, Result};

use super::raise::raise;
use crate::settings::DAY;
use crate::step::Step;
use crate::wording;

const PROPOSALS_PER_DAY: u32 = 3;

/// Records someone who is new or newly named, and asks the owners if they look like someone on another platform.
pub(crate) async fn upsert_person(step: &mut Step, origin: &SessionOrigin, author: &Author) -> Result<()> {
    step.tx.upsert_person(origin, author).await?;
    let account = &origin.account();
    let is_real = |account: &Account| account.platform != Platform::Terminal;
    for other in
        step.tx.lookalikes(account).await?.into_iter().filter(|other| is_real(account) && is_real(&other.account))
    {
        let (first, second) = (account.min(&other.account), account.max(&other.account));
        // Rules neither help nor bind an owner, so linking two of an owner's accounts would change nothing.
        let owners = step.owners().await?;
        if !(owners.contains(first) && owners.contains(second))
            && step.tx.rate_window_end(RateLimitKey::MergeProposal(first, second), step.now).await?.is_none()
            && step.tx.count_hit(RateLimitKey::MergeProposals, DAY, step.now).await? <= PROPOSALS_PER_DAY
        {
            step.tx.count_hit(RateLimitKey::MergeProposal(first, second), 30 * DAY, step.now).await?;
            let body = wording::card::merge(&step.tx.person(account).await?, &other);
            return raise(step, account, CardKind::Merge(other.account.clone(), account.clone()), body).await.map(drop);
        }
    }
    Ok(())
}

/// Stops two accounts from being proposed as one person again.
pub(crate) async fn never_propose(step: &mut Step, one: &Account, other: &Account) -> Result<()> {
    step.tx
        .restart_rate_window(RateLimitKey::MergeProposal(one.min(other), one.max(other)), after(step.now, 36_500 * DAY))
        .await
}
