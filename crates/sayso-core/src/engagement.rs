//! Whether a message is meant for the bot.

use std::time::Duration;

use crate::inbound::{Addressing, Message};
use crate::origin::Audience;

/// The `[engagement]` settings, which say when a message is addressed to the bot.
#[derive(Clone, Debug)]
pub struct Engagement {
    pub direct: bool,
    pub mention: bool,
    pub reply: bool,
    /// Names that the bot answers to at the start of a message.
    pub aliases: Vec<String>,
    /// In a chat that holds only the speaker and the bot.
    pub lone_human: bool,
    /// How long after an answer in a thread the same person may go on there without a mention.
    pub follow_up: Option<Duration>,
}

impl Default for Engagement {
    fn default() -> Self {
        let follow_up = Some(Duration::from_secs(15 * 60));
        Self { direct: true, mention: true, reply: true, aliases: Vec::new(), lone_human: true, follow_up }
    }
}

impl Engagement {
    /// Goes by the message alone. A lone human and a follow-up take a look at the chat.
    pub fn is_called(&self, message: &Message) -> bool {
        (self.direct && message.origin.audience() == Audience::Direct)
            || (self.mention && message.addressing == Addressing::Mention)
            || (self.reply && message.addressing == Addressing::ReplyToBot)
            || self.aliases.iter().any(|alias| opens_with(&message.content.text, alias))
    }

    /// Returns the time within which this message would count as a follow-up. Words for someone else never do.
    pub fn follow_up_window(&self, message: &Message) -> Option<Duration> {
        let for_another = message
            .reply_to
            .as_ref()
            .and_then(|reply| reply.person.as_ref())
            .is_some_and(|(user, _)| message.content.quote.is_some() && *user != message.origin.account().user)
            || message.mentions.iter().any(|mention| message.content.text.starts_with(&mention.text));
        self.follow_up.filter(|_| message.origin.place().thread.is_some() && !for_another)
    }
}

fn opens_with(text: &str, name: &str) -> bool {
    let mut letters = text.trim_start().trim_start_matches('@').chars().flat_map(char::to_lowercase);
    let name = name.trim().trim_start_matches('@');
    !name.is_empty()
        && name.chars().flat_map(char::to_lowercase).all(|letter| letters.next() == Some(letter))
        && letters.next().is_none_or(|next| !next.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_counts_as_a_whole_first_word() {
        for text in ["jeeves", "Jeeves, the tea", " @JEEVES: hello"] {
            assert!(opens_with(text, "Jeeves"), "{text}");
        }
        for text in ["jeevesy", "ask jeeves", "jee", ""] {
            assert!(!opens_with(text, "Jeeves"), "{text}");
        }
        assert!(!opens_with("anything", ""));
    }
}
