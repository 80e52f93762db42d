//! Tells a request that says what it wants from one that leans on the conversation, such as "yes, do it".

use crate::inbound::Content;
use crate::shell::listed;

/// Words that answer or continue something when they open a message.
const OPENERS: &str = "yes yeah yep yup no nope ok okay sure fine great agreed and but also then so now plus actually \
    continue proceed retry undo lgtm sí si ja oui sim да nein non нет vale dale 好 好的 是 是的 继续 はい 네 نعم";
/// Words that point back, unless the message has already named what they stand for.
const POINTERS: &str = "it them him again same instead above previous former latter ahead";
/// Words that point back unless a noun follows.
const DEMONSTRATIVES: &str = "this that these those her";
/// Words that name no topic.
const FUNCTION_WORDS: &str = "a an the i me my we us our you your he she they s t ll d m re ve is are was were be do does \
    did don can could would will should let please pls thanks thank go on up out off for to of in at with from about \
    not why how what which who when where all both more next last other rest first second third option number try keep \
    going carry sounds looks good right away now here there so and but or if just really any else mean approve approved \
    confirm confirmed this that these those one ones";

/// Returns whether a request means the same in any conversation.
///
/// Only such a request can be granted word for word: a grant of "yes, do it" would cover whatever was last proposed.
/// The test is a heuristic, mainly for English, and a wrong "no" costs only a button.
pub fn is_self_contained(content: &Content) -> bool {
    if !content.attachments.is_empty() {
        return false;
    }
    // An exact grant covers the quoted text too, which is then the context.
    if content.quote.as_ref().is_some_and(|quote| !quote.text.trim().is_empty()) {
        return true;
    }
    let text = content.text.to_lowercase();
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let names_topic = |word: &str| !listed(FUNCTION_WORDS, word) && word.chars().any(char::is_alphabetic);
    let points_back = |(at, word): (usize, &&str)| {
        let before = words.get(..at).unwrap_or_default();
        let has_antecedent = before.iter().filter(|word| names_topic(word)).count() > 1;
        let is_pointer = (listed(POINTERS, word) && !matches!(before, [.., "time" | "day", "is"]))
            || (listed(DEMONSTRATIVES, word) && !words.get(at + 1).is_some_and(|next| names_topic(next)))
            || matches!((before, *word), ([.., "the", _], "one" | "ones"));
        is_pointer && !has_antecedent
    };
    words.first().is_some_and(|first| !listed(OPENERS, first))
        && words.iter().any(|word| names_topic(word))
        && !words.iter().enumerate().any(points_back)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_that_lean_on_the_conversation_are_told_from_those_that_do_not() {
        for text in [
            "Yes, do it",
            "ok",
            "go ahead!",
            "why?",
            "👍",
            "2",
            "delete that",
            "send them to Bob",
            "delete the second one",
            "and for staging?",
            "try again",
            "sounds good, thanks",
            "Sí, hazlo",
            "",
        ] {
            assert!(!is_self_contained(&Content::text(text)), "{text}");
        }
        for text in [
            "is the deploy out?",
            "What time is it?",
            "status",
            "her request",
            "chapter one",
            "find the report and translate it",
            "what is for lunch this week",
            "天气怎么样",
        ] {
            assert!(is_self_contained(&Content::text(text)), "{text}");
        }
    }
}
