//! Reports an answer's text as it arrives, without the reasoning in it.

use sayso_core::agent::progress::ProgressEvent;

use super::think_tags::{LONGEST_TAG, has_closing_tag, may_open_reasoning, without_reasoning};

/// No chat shows a draft that is longer than this.
const MAX_DRAFT_BYTES: usize = 200_000;

/// Whoever is told of an answer's progress.
pub(crate) type Observer<'a> = &'a (dyn Fn(ProgressEvent) + Sync);

/// The text of one attempt at an answer.
pub(super) struct LiveText<'a> {
    observer: Option<Observer<'a>>,
    text: String,
    state: State,
    received_bytes: usize,
    /// Whether any event of the answer has arrived, with or without text.
    pub(super) has_begun: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Nothing has been reported, as the text is or may be reasoning.
    Withheld,
    /// The text is being reported, but a closing tag could still show that it was reasoning.
    Provisional,
    Answer,
}

impl<'a> LiveText<'a> {
    pub(super) fn new(observer: Option<Observer<'a>>) -> Self {
        Self { observer, text: String::new(), state: State::Withheld, received_bytes: 0, has_begun: false }
    }

    /// Returns how much text has arrived, whether or not it was reported.
    pub(super) fn received_bytes(&self) -> usize {
        self.received_bytes
    }

    pub(super) fn push(&mut self, piece: &str) {
        self.received_bytes = self.received_bytes.saturating_add(piece.len());
        let Some(report) = self.observer.filter(|_| !piece.is_empty() && self.text.len() < MAX_DRAFT_BYTES) else {
            return;
        };
        let unsearched = self.text.floor_char_boundary(self.text.len().saturating_sub(LONGEST_TAG));
        self.text.push_str(piece);
        let shown = match self.state {
            State::Answer => piece,
            _ if self.text.get(unsearched..).is_some_and(has_closing_tag) => {
                self.withdraw();
                self.state = State::Answer;
                without_reasoning(&self.text)
            }
            State::Provisional => piece,
            State::Withheld if may_open_reasoning(&self.text) => "",
            State::Withheld => {
                self.state = State::Provisional;
                &self.text
            }
        };
        if !shown.is_empty() {
            report(ProgressEvent::Text(shown.to_owned()));
        }
    }

    /// Takes back what has been reported.
    pub(super) fn withdraw(&self) {
        if let Some(report) = self.observer.filter(|_| self.state != State::Withheld) {
            report(ProgressEvent::Restart);
        }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use sayso_core::agent::progress::Progress;

    use super::*;

    /// Returns the draft after each character.
    fn drafts(text: &str) -> Vec<String> {
        let progress = Mutex::new(Progress::default());
        let observer = |event| progress.lock().apply(event);
        let mut live = LiveText::new(Some(&observer));
        let push = |character: char| {
            live.push(&character.to_string());
            progress.lock().draft.clone()
        };
        text.chars().map(push).collect()
    }

    #[test]
    fn reasoning_in_tags_is_never_shown() {
        let drafts = drafts(" <think>Hm, 語.</think>Yes.");
        assert!(drafts.iter().all(|draft| "Yes.".starts_with(draft.as_str())), "{drafts:?}");
        assert_eq!(drafts.last().unwrap(), "Yes.");
    }

    #[test]
    fn text_that_turns_out_to_be_reasoning_is_withdrawn_and_other_text_is_not() {
        assert_eq!(drafts("Hm.\n</think>Yes.").last().unwrap(), "Yes.");
        for text in ["<table> is a tag.", "Close it with `</think>`, like so."] {
            assert_eq!(drafts(text).last().unwrap(), text);
        }
    }
}
