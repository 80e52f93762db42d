//! Removes the reasoning that some servers leave in an answer's text.

const TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

/// The length of the longest closing tag, in bytes.
pub(super) const LONGEST_TAG: usize = "</thinking>".len();

pub(super) fn has_closing_tag(text: &str) -> bool {
    TAGS.iter().any(|(_, close)| text.contains(close))
}

/// Returns whether a text starts with an opening tag, or is too short to tell.
pub(super) fn may_open_reasoning(text: &str) -> bool {
    let text = text.trim_start();
    TAGS.iter().any(|(open, _)| text.starts_with(open) || open.starts_with(text))
}

/// Returns the text after any leading reasoning. Tags that the answer only talks about stay where they are.
pub(super) fn without_reasoning(text: &str) -> &str {
    if let Some(answer) = std::iter::successors(after_block(text), |rest| after_block(rest)).last() {
        return answer;
    }
    // Some chat templates put the opening tag in the prompt, so only the closing one is in the answer.
    let [(open, close), ..] = TAGS;
    match text.split_once(close) {
        Some((before, answer)) if !before.contains(open) && !is_quoted(before, answer) => answer.trim_start(),
        _ => text,
    }
}

/// Returns what follows a leading block of reasoning, if the text starts with one.
fn after_block(text: &str) -> Option<&str> {
    TAGS.into_iter().find_map(|(open, close)| {
        let rest = text.trim_start().strip_prefix(open)?;
        Some(rest.split_once(close).map_or("", |(_, answer)| answer.trim_start()))
    })
}

/// Returns whether a tag between these two texts is inside code, JSON, quotation marks or a sentence.
fn is_quoted(before: &str, after: &str) -> bool {
    let is_in_code = before.matches("```").count() % 2 == 1 || before.trim_start().starts_with("{\"");
    is_in_code || (before.ends_with([' ', '`', '"', '\'', '“', '‘', '(']) && !after.starts_with('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leading_reasoning_is_removed() {
        for text in
            ["\n<think>Hm.</think>\n\nYes.", "Hm.\n</think>\n\nYes.", "Hm.</think>Yes.", "<thought></thought>Yes."]
        {
            assert_eq!(without_reasoning(text), "Yes.", "{text}");
        }
        assert_eq!(without_reasoning("<think>It never ends"), "");
    }

    #[test]
    fn an_answer_about_the_tags_is_kept_whole() {
        for text in [
            "Open with <think> and close with\n</think>\nas usual.",
            "It ends at `</think>`.",
            "Split the text at </think> first.",
            "The log has:\n```\n</think>\n```",
            r#"{"reason": "it says x</think>"}"#,
        ] {
            assert_eq!(without_reasoning(text), text);
        }
    }
}
