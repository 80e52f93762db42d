//! Raises a card for a guest's first message, when `guests = "ask"`.

use sayso_core::approval::CardKind;
use sayso_core::command::CommandLine;
use sayso_core::inbound::Message;
use sayso_core::role::{Basis, Speaker};
use sayso_store::{RateLimitKey, Result};

use crate::cards::{self, CardDelivery};
use crate::policy::limits;
use crate::settings::{Guests, HOUR};
use crate::step::Step;
use crate::wording;

const CARDS_PER_HOUR: u32 = 10;

/// Asks the owners whether to admit a guest who has addressed the bot, within the rate limits on such cards.
pub(super) async fn raise_card(step: &mut Step, speaker: &Speaker, message: &Message) -> Result<()> {
    let account = speaker.origin.account();
    // Some clients open every chat with `/start`, and the card should show what the person really wants.
    let asks_to_join = step.settings.guests == Guests::Ask
        && speaker.rights.basis == Basis::Unmatched
        && step.settings.engagement.is_called(message)
        && CommandLine::parse(&message.content.text).is_none()
        && !limits::is_too_long(&message.content, &step.settings.limits);
    if !asks_to_join
        || step.tx.rate_window_end(RateLimitKey::FirstContact(&account), step.now).await?.is_some()
        || step.tx.count_hit(RateLimitKey::FirstContacts, HOUR, step.now).await? > CARDS_PER_HOUR
        || !step.tx.record_event_once(account.platform, &message.key, step.now).await?
    {
        return Ok(());
    }
    step.tx.count_hit(RateLimitKey::FirstContact(&account), step.settings.approvals.card_ttl, step.now).await?;
    let kind = CardKind::FirstContact(Box::new(message.clone()));
    if cards::raise(step, &account, kind, wording::card::first_contact(message)).await? == CardDelivery::Sent {
        step.tell(&speaker.origin.place().into(), wording::requester::owners_asked()).await?;
    }
    Ok(())
}
