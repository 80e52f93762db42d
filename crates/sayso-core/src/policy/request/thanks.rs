//! Recognises a message that only says thank you, which is not worth a card.

use crate::inbound::Content;

const THANKS: [&str; 18] = [
    "thanks",
    "thank",
    "thx",
    "ty",
    "tysm",
    "cheers",
    "merci",
    "gracias",
    "danke",
    "grazie",
    "obrigado",
    "obrigada",
    "bedankt",
    "спасибо",
    "дякую",
    "谢谢",
    "ありがとう",
    "ありがとうございます",
];
/// Words that add nothing to thanks. "Yes" and "ok" are not among them, as they may answer the agent's question.
const PADDING: [&str; 20] = [
    "you",
    "u",
    "so",
    "very",
    "much",
    "a",
    "lot",
    "many",
    "again",
    "great",
    "perfect",
    "awesome",
    "nice",
    "cool",
    "brilliant",
    "beaucoup",
    "muchas",
    "vielen",
    "mille",
    "большое",
];
const GESTURES: [char; 3] = ['🙏', '❤', '🙌'];

/// Returns whether a message says thanks and nothing else.
pub fn is_bare_thanks(content: &Content) -> bool {
    let text = content.text.to_lowercase();
    let mut words = text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let is_thanks = words.clone().any(|word| THANKS.contains(&word)) || text.contains(GESTURES);
    let asks_nothing =
        !text.contains(['?', '？']) && words.all(|word| THANKS.contains(&word) || PADDING.contains(&word));
    is_thanks && asks_nothing && content.attachments.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_thanks_with_nothing_else_is_bare() {
        for text in ["Thanks!", " THANK YOU so much 🙏", "great, thx :)", "merci beaucoup", "Спасибо!", "🙏🏽"]
        {
            assert!(is_bare_thanks(&Content::text(text)), "{text}");
        }
        for text in ["", "great", "Thanks! Now ask-2", "yes thanks", "no thanks", "thanks?", "thanks, 2", "👍"] {
            assert!(!is_bare_thanks(&Content::text(text)), "{text}");
        }
    }
}
