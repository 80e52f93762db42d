//! Redeems claim codes.

use sayso_core::audit::{AuditEntry, AuditEvent, AuditReason, ClaimRefusal};
use sayso_core::claim::{self, ClaimCode};
use sayso_core::id::RoleName;
use sayso_core::inbound::Message;
use sayso_core::origin::Audience;
use sayso_core::role::{OWNER, Speaker};
use sayso_store::{RateLimitKey, Result};

use crate::cancel::reconcile;
use crate::cards::merging;
use crate::settings::DAY;
use crate::step::Step;
use crate::wording;

/// How many codes one account may try within a code's lifetime.
const ATTEMPTS: u32 = 5;

/// Redeems the claim code in a message, and returns whether the message was an attempt at a claim. The caller then does
/// nothing more with it.
pub(super) async fn redeem(step: &mut Step, speaker: &Speaker, message: &Message) -> Result<bool> {
    let Some(code) = ClaimCode::find(&message.content.text) else { return Ok(false) };
    let (account, here) = (speaker.origin.account(), speaker.origin.place().into());
    let (is_direct, is_real) =
        (speaker.origin.audience() == Audience::Direct, step.tx.is_claim(&code, step.now).await?);
    if !is_direct && !is_real {
        return Ok(false);
    }
    let is_past_limit =
        step.tx.count_hit(RateLimitKey::ClaimAttempt(&account), claim::LIFETIME, step.now).await? > ATTEMPTS;
    // Someone who is already in may well write of `claim-form-2027`. It has cost them an attempt all the same.
    if !is_real && speaker.rights.is_admitted() && message.content.text.trim().len() != claim::LENGTH {
        return Ok(false);
    }
    if (is_past_limit && !is_real) || !step.tx.record_event_once(account.platform, &message.key, step.now).await? {
        return Ok(true);
    }

    let refused = |why| AuditEntry::new(AuditEvent::ClaimRefused, AuditReason::ClaimRefused(why)).about(&account);
    match step.tx.take_claim(&code, step.now).await? {
        None => {
            // Audit rows are for ever, and anyone can send a wrong code.
            if step.once_per(DAY, RateLimitKey::WrongClaim).await? {
                step.record(refused(ClaimRefusal::Invalid)).await?;
            }
            step.tell(&here, wording::claim::invalid()).await?;
        }
        Some(_) if is_past_limit => step.record(refused(ClaimRefusal::TooManyAttempts)).await?,
        Some(_) if !is_direct => {
            step.record(refused(ClaimRefusal::ShownInSharedChat)).await?;
            step.tell(&here, wording::claim::exposed()).await?;
        }
        Some(role) if speaker.rights.is_owner() && role.as_str() != OWNER => {
            step.record(refused(ClaimRefusal::WouldDemoteOwner)).await?;
            step.tell(&here, wording::claim::beneath_an_owner(&role)).await?;
        }
        Some(role) => {
            step.tell(&here, wording::claim::welcome(&role)).await?;
            give_role(step, message, &role).await?;
        }
    }
    Ok(true)
}

async fn give_role(step: &mut Step, message: &Message, role: &RoleName) -> Result<()> {
    let account = message.origin.account();
    step.tx.set_role(&account, Some(role)).await?;
    if role.as_str() == OWNER {
        step.tx.void_start_up_claim().await?;
    }
    step.record(AuditEntry::new(AuditEvent::RoleGiven, AuditReason::RoleClaimed(role.clone())).about(&account)).await?;
    reconcile::new_approvers(step).await?;
    merging::upsert_person(step, &message.origin, &message.author).await
}
