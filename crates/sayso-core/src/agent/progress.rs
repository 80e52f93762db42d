//! What an agent reports while it works, for the status message and for streaming.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One piece of news from a running turn. All of its text is the agent's own, and is checked before anyone sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgressEvent {
    /// The whole plan as it now stands.
    Plan(Vec<PlanItem>),
    /// The next few characters that the agent writes, but never its reasoning. They are the answer unless a step
    /// follows.
    Text(String),
    /// A tool call begins, with a short title such as `cargo test`. The text since the last step was narration.
    Step(String),
    /// The text since the last step is void, because the model's answer is being asked for again.
    Restart,
}

/// One line of an agent's plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlanItem {
    pub text: String,
    pub status: PlanStatus,
}

/// How far one line of a plan has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Pending,
    InProgress,
    Completed,
}

/// What a turn's events add up to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub plan: Vec<PlanItem>,
    /// The title of the latest step.
    pub step: Option<String>,
    /// What the agent last wrote before a step.
    pub narration: String,
    /// What the agent has written since the latest step, which may be the start of its answer.
    pub draft: String,
}

impl Progress {
    /// Returns all of the agent's text.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let plan = self.plan.iter_mut().map(|item| &mut item.text);
        plan.chain(&mut self.step).chain([&mut self.narration, &mut self.draft])
    }

    /// Takes in one event.
    pub fn apply(&mut self, event: ProgressEvent) {
        match event {
            ProgressEvent::Plan(plan) => self.plan = plan,
            ProgressEvent::Text(text) => self.draft.push_str(&text),
            ProgressEvent::Restart => self.draft.clear(),
            ProgressEvent::Step(title) => {
                let draft = std::mem::take(&mut self.draft);
                if !draft.trim().is_empty() {
                    self.narration = draft;
                }
                self.step = Some(title);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::ProgressEvent::{Restart, Step, Text};
    use super::*;

    #[test]
    fn text_before_a_step_is_narration_and_text_after_it_is_a_draft() {
        let mut progress = Progress::default();
        let events = [
            Text("Let me ".into()),
            Text("look.".into()),
            Step("ls".into()),
            Step("cat a".into()),
            Text("It is".into()),
            Restart,
            Text("Here".into()),
        ];
        events.into_iter().for_each(|event| progress.apply(event));
        assert_eq!(
            (&*progress.narration, progress.step.as_deref(), &*progress.draft),
            ("Let me look.", Some("cat a"), "Here")
        );
    }
}
