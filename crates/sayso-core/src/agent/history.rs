//! Fits a conversation's earlier turns into a budget of characters.

use super::Exchange;

const GAP: &str = "\n[… part left out …]\n";

/// Returns the newest turns that fit, oldest first.
///
/// If they don't all fit, no turn keeps more than half of the budget, so one long turn can't push out all the others.
pub fn fit(mut newest_first: Vec<Exchange>, characters: usize) -> Vec<Exchange> {
    let is_over = newest_first.iter_mut().map(length).sum::<usize>() > characters;
    let mut room = Some(characters);
    newest_first.retain_mut(|exchange| {
        if is_over {
            abridge_exchange(exchange, characters / 2);
        }
        room = room.and_then(|room| room.checked_sub(length(exchange)));
        room.is_some()
    });
    newest_first.reverse();
    newest_first
}

/// Shortens a text to `limit` characters by replacing its middle with a mark. Conclusions tend to be at the end.
pub fn abridge(text: &mut String, limit: usize) {
    let (length, kept) = (text.chars().count(), limit.saturating_sub(GAP.chars().count()));
    if length > limit.max(GAP.chars().count()) {
        let offset = |position| text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset);
        let gap = offset(kept - kept / 2)..offset(length - kept / 2);
        text.replace_range(gap, GAP);
    }
}

/// Shares the limit among a turn's texts. Short ones leave their share to long ones.
fn abridge_exchange(exchange: &mut Exchange, mut room: usize) {
    let mut texts = texts(exchange);
    texts.sort_by_cached_key(|text| text.chars().count());
    for (left, text) in (1..=texts.len()).rev().zip(texts) {
        abridge(text, room / left);
        room = room.saturating_sub(text.chars().count());
    }
}

fn texts(Exchange { user_message, reply, .. }: &mut Exchange) -> Vec<&mut String> {
    let quote = user_message.content.quote.as_mut().map(|quote| &mut quote.text);
    [&mut user_message.content.text, reply].into_iter().chain(quote).collect()
}

fn length(exchange: &mut Exchange) -> usize {
    texts(exchange).iter().map(|text| text.chars().count()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::UserMessage;
    use crate::id::RoleName;
    use crate::inbound::Content;
    use crate::time::Timestamp;

    fn exchange(text: &str, reply: &str) -> Exchange {
        let user_message =
            UserMessage { speaker: "A".into(), role: RoleName::new("member"), content: Content::text(text) };
        Exchange { user_message, sent_at: Timestamp::UNIX_EPOCH, reply: reply.into() }
    }

    #[test]
    fn a_long_turn_keeps_its_start_and_end_and_leaves_room_for_the_others() {
        let long = exchange("tell me all", &format!("Once{}end.", "語".repeat(5_000)));
        let mut history = fit(vec![long, exchange("hello", "hi")], 1_000);
        assert_eq!((&history[0], length(&mut history[1].clone())), (&exchange("hello", "hi"), 500));
        let Exchange { user_message, reply, .. } = history.remove(1);
        assert_eq!(user_message.content.text, "tell me all");
        assert!(reply.starts_with("Once") && reply.contains(GAP) && reply.ends_with("end."), "{reply}");
    }

    #[test]
    fn only_what_does_not_fit_is_changed_and_the_oldest_goes_first() {
        let long = exchange("a", &"b".repeat(999));
        assert_eq!(fit(vec![long.clone()], 1_000), [long]);
        let turns = ["three", "two", "one"].map(|text| exchange(text, &"x".repeat(40)));
        assert_eq!(fit(turns.to_vec(), 100), [turns[1].clone(), turns[0].clone()]);
        assert_eq!(fit(turns.to_vec(), 0), []);
    }
}
