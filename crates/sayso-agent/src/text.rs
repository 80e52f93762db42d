//! Prepares other programs' output for a log, a chat or a model.

use sayso_core::agent::AgentError;
use sayso_core::secret::Secrets;

/// The most of one tool result or file that a model is shown, in characters.
pub(crate) const LONGEST_OUTPUT: usize = 50_000;
const LONGEST_DETAIL: usize = 400;

/// Keeps at most `limit` characters of the text, and marks the cut.
pub(crate) fn clip(mut text: String, limit: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(limit) {
        text.truncate(end);
        text.push_str(" […the rest is cut]");
    }
    text
}

/// Makes one short line of the text, with the secrets hidden.
pub(crate) fn scrub(text: String, secrets: &Secrets) -> String {
    clip(secrets.hide(text), LONGEST_DETAIL).replace(char::is_control, " ")
}

pub(crate) fn failure(summary: impl Into<String>, detail: impl Into<String>) -> AgentError {
    AgentError { summary: summary.into(), detail: detail.into() }
}

#[cfg(test)]
mod tests {
    use sayso_core::secret::Secret;

    use super::*;

    #[test]
    fn text_is_cut_between_characters_and_only_past_the_limit() {
        assert_eq!(clip("語語語".into(), 3), "語語語");
        assert_eq!(clip("語語語語".into(), 3), "語語語 […the rest is cut]");
    }

    #[test]
    fn a_key_is_hidden_before_the_cut_can_halve_it() {
        let text = format!("{}sk-0123456789", "x".repeat(LONGEST_DETAIL - 8));
        assert!(!scrub(text, &Secrets::new([Secret::new("sk-0123456789")])).contains("sk-0"));
    }
}
