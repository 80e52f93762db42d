//! Fits a conversation's earlier turns into a budget of characters.

use super::{Exchange, Summary};

const GAP: &str = "\n[… part left out …]\n";

const MAX_SUMMARY_CHARACTERS: usize = 6_000;

/// How much of a conversation an agent is shown word for word.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub turns: usize,
    pub characters: usize,
}

/// Divides the turns since the last summary into the history, oldest first, and those that are due to be summarised.
///
/// Once any turn has left the window, the older half of the window is due with it. Summaries are therefore rare, and
/// between them the history only grows, which keeps the start of the prompt in the provider's cache.
pub fn split(mut newest_first: Vec<Exchange>, summary: Option<String>, window: Window) -> (Vec<Exchange>, Summary) {
    let history = fit(newest_first.iter().take(window.turns).cloned().collect(), window.characters);
    let mut due = Vec::new();
    if !history.is_empty() && history.len() < newest_first.len() {
        let mut room = Some(window.characters / 2);
        let staying = history.iter().rev().take(window.turns / 2).take_while(|exchange| {
            room = room.and_then(|room| room.checked_sub(characters(exchange)));
            room.is_some()
        });
        due = newest_first.split_off(staying.count().max(1));
        due.reverse();
        let share = window.characters / due.len();
        if due.iter().map(characters).sum::<usize>() > window.characters {
            due.iter_mut().for_each(|exchange| abridge_exchange(exchange, share));
        }
    }
    (history, Summary { text: summary, due, max_characters: MAX_SUMMARY_CHARACTERS.min(window.characters / 4) })
}

/// Returns the newest turns that fit, oldest first.
///
/// If they don't all fit, no turn keeps more than half of the budget, so one long turn can't push out all the others.
pub fn fit(mut newest_first: Vec<Exchange>, budget: usize) -> Vec<Exchange> {
    let is_over = newest_first.iter().map(characters).sum::<usize>() > budget;
    let mut room = Some(budget);
    newest_first.retain_mut(|exchange| {
        if is_over {
            abridge_exchange(exchange, budget / 2);
        }
        room = room.and_then(|room| room.checked_sub(characters(exchange)));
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

fn characters(Exchange { user_message, reply, .. }: &Exchange) -> usize {
    let quote = user_message.content.quote.as_ref().map(|quote| &quote.text);
    [&user_message.content.text, reply].into_iter().chain(quote).map(|text| text.chars().count()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::UserMessage;
    use crate::id::{RequestId, RoleName};
    use crate::inbound::Content;
    use crate::time::Timestamp;

    fn exchange(text: &str, reply: &str) -> Exchange {
        let user_message =
            UserMessage { speaker: "A".into(), role: RoleName::new("member"), content: Content::text(text) };
        Exchange {
            request: RequestId(1),
            files: Vec::new(),
            user_message,
            sent_at: Timestamp::UNIX_EPOCH,
            reply: reply.into(),
        }
    }

    #[test]
    fn a_long_turn_keeps_its_start_and_end_and_leaves_room_for_the_others() {
        let long = exchange("tell me all", &format!("Once{}end.", "語".repeat(5_000)));
        let mut history = fit(vec![long, exchange("hello", "hi")], 1_000);
        assert_eq!((&history[0], characters(&history[1])), (&exchange("hello", "hi"), 500));
        let Exchange { user_message, reply, .. } = history.remove(1);
        assert_eq!(user_message.content.text, "tell me all");
        assert!(reply.starts_with("Once") && reply.contains(GAP) && reply.ends_with("end."), "{reply}");
    }

    #[test]
    fn nothing_is_due_until_a_turn_leaves_the_window_and_then_half_of_the_window_is() {
        let texts =
            |turns: &[Exchange]| turns.iter().map(|it| it.user_message.content.text.as_str()).collect::<String>();
        for (newest_first, turns, characters, shown, due) in [
            ("dcba", 4, 1_000, "abcd", ""),
            ("edcba", 4, 1_000, "bcde", "abc"),
            ("edcba", 40, 400, "bcde", "abc"),
            ("ba", 1, 1_000, "b", "a"),
            ("ba", 0, 1_000, "", ""),
        ] {
            let all = newest_first.chars().map(|name| exchange(&name.to_string(), &"x".repeat(99))).collect();
            let (history, summary) = split(all, None, Window { turns, characters });
            assert_eq!([texts(&history), texts(&summary.due)], [shown, due], "{newest_first}");
        }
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
