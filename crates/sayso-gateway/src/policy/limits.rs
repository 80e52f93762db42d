//! Checks whether one more request or card would pass a limit.

use sayso_core::approval::CardKind;
use sayso_core::inbound::Content;
use sayso_core::limit::ExceededLimit;
use sayso_core::role::Speaker;
use sayso_store::Readable;
use sayso_store::Result;

use crate::settings::Limits;
use crate::step::Step;

/// Returns whether a message, with what it quotes, has more characters than the limit.
pub(crate) fn is_too_long(content: &Content, limits: &Limits) -> bool {
    let texts = [&content.text].into_iter().chain(content.quote.as_ref().map(|quote| &quote.text));
    texts.map(|text| text.chars().count()).sum::<usize>() > limits.message_characters
}

/// Returns the limit that one more request would exceed. A daily one is named only if no other applies.
pub(crate) async fn exceeded_by_request(
    step: &mut Step,
    speaker: &Speaker,
    content: &Content,
) -> Result<Option<ExceededLimit>> {
    let (limits, account) = (&step.settings.limits, speaker.origin.account());
    if is_too_long(content, limits) {
        return Ok(Some(ExceededLimit::Characters(limits.message_characters)));
    }
    let (counts, is_guarded) = (step.tx.request_counts(&account, step.now).await?, speaker.rights.is_guarded());
    Ok(if is_guarded && counts.this_hour >= limits.requests_per_hour {
        Some(ExceededLimit::RequestsPerHour(limits.requests_per_hour))
    } else if counts.open >= limits.open_requests {
        Some(ExceededLimit::OpenRequests(limits.open_requests))
    } else if is_guarded {
        limits.daily().reached_by(&step.tx.limited_usage(&account, step.now).await?)
    } else {
        None
    })
}

/// Returns the limit that one more card would exceed. Cards that the person did not ask for are not counted.
pub(crate) async fn exceeded_by_card(
    step: &mut Step<impl Readable>,
    speaker: &Speaker,
) -> Result<Option<ExceededLimit>> {
    if !speaker.rights.is_guarded() {
        return Ok(None);
    }
    let limit = step.settings.limits.pending_cards;
    let cards = step.tx.open_cards_of(&speaker.origin.account()).await?;
    let pending = cards.iter().filter(|card| !matches!(card.kind, CardKind::Merge(..) | CardKind::Limit(_))).count();
    Ok((pending >= limit as usize).then_some(ExceededLimit::PendingCards(limit)))
}
