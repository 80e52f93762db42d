//! Whether one more request or card would pass a limit.

use sayso_core::approval::CardKind;
use sayso_core::inbound::Content;
use sayso_core::limit::ExceededLimit;
use sayso_core::role::Speaker;
use sayso_store::Readable;
use sayso_store::Result;

use crate::settings::Limits;
use crate::step::Step;

pub(crate) fn is_too_long(content: &Content, limits: &Limits) -> bool {
    let texts = [&content.text].into_iter().chain(content.quote.as_ref().map(|quote| &quote.text));
    texts.map(|text| text.chars().count()).sum::<usize>() > limits.message_characters
}

pub(crate) async fn exceeded_by_request(
    step: &mut Step,
    speaker: &Speaker,
    content: &Content,
) -> Result<Option<ExceededLimit>> {
    let limits = &step.settings.limits;
    if is_too_long(content, limits) {
        return Ok(Some(ExceededLimit::Characters(limits.message_characters)));
    }
    let usage = step.tx.usage(&speaker.origin.account(), step.now).await?;
    if speaker.rights.is_guarded() {
        if usage.requests_this_hour >= limits.requests_per_hour {
            return Ok(Some(ExceededLimit::RequestsPerHour(limits.requests_per_hour)));
        }
        if usage.tokens_today >= limits.tokens_per_day {
            return Ok(Some(ExceededLimit::TokensPerDay(limits.tokens_per_day)));
        }
    }
    Ok((usage.open_requests >= limits.open_requests).then_some(ExceededLimit::OpenRequests(limits.open_requests)))
}

pub(crate) async fn exceeded_by_card(
    step: &mut Step<impl Readable>,
    speaker: &Speaker,
) -> Result<Option<ExceededLimit>> {
    if !speaker.rights.is_guarded() {
        return Ok(None);
    }
    let limit = step.settings.limits.pending_cards;
    let cards = step.tx.open_cards_of(&speaker.origin.account()).await?;
    let pending = cards.iter().filter(|card| !matches!(card.kind, CardKind::Merge(..))).count();
    Ok((pending >= limit as usize).then_some(ExceededLimit::PendingCards(limit)))
}
