//! What is running, for an admin's `/status`, and a request's commands, for `why`.

use sayso_core::agent::progress::PlanStatus;
use sayso_core::literal;
use sayso_core::origin::SessionOrigin;
use sayso_core::outbound::Text;
use sayso_core::request::RequestState;
use sayso_core::time::{Timestamp, between, spell};
use sayso_store::ActionState;

use super::{ago, count, prose, usage};
use crate::views::{TaskStep, TaskView};

const LINE_LENGTH: usize = 70;
const WORDS_LENGTH: usize = 50;
/// A long list of calls shows this many from its start and from its end.
const STEPS_AT_EACH_END: usize = 6;

/// Lists everyone's open requests. `is_whole` says that there are no others.
pub(crate) fn everyones(tasks: &[TaskView], is_whole: bool, now: Timestamp) -> Text {
    let title = Text::default().bold("Everyone's open requests");
    let text = tasks.iter().fold(title, |text, task| text.line().then(task_line(task, now)));
    let text = if is_whole { text } else { text.line().plain(format!("Only the first {} are shown.", tasks.len())) };
    text.line().then(prose("`/guardrails why <number>` tells more."))
}

fn task_line(task: &TaskView, now: Timestamp) -> Text {
    let mut text = Text::default().plain(format!("{}. ", task.id)).bold(literal::name(&task.name));
    text = match &task.origin {
        SessionOrigin::Cron { job, .. } => text.plain("'s job ").code(job),
        SessionOrigin::Subagent { .. } => text.plain("'s subagent"),
        SessionOrigin::Tui | SessionOrigin::Channel(_) => text,
    };
    if !task.project.is_default() {
        text = text.plain(" in ").code(&task.project);
    }
    if let Some(words) = &task.words {
        text = text.plain(" ").code(literal::shorten(words, WORDS_LENGTH));
    }
    let asked = ago(task.made_at, now);
    let mut facts = vec![match (task.state, task.started_at) {
        (RequestState::Queued, Some(started_at)) if !task.is_waiting => {
            format!("running for {}", spell(between(started_at, now)))
        }
        (RequestState::Queued, None) if !task.is_waiting => format!("queued, asked {asked}"),
        _ => format!("waiting on a card, asked {asked}"),
    }];
    let done = task.plan.iter().filter(|item| item.status == PlanStatus::Completed).count();
    facts.extend((!task.plan.is_empty()).then(|| format!("{done} of {} done", task.plan.len())));
    facts.extend((!task.steps.is_empty()).then(|| count(task.steps.len(), "call")));
    facts.extend((task.usage.tokens.total() > 0).then(|| usage::cost(&task.usage)));
    text = text.plain(format!(": {}", facts.join(", ")));
    task.current_step.iter().fold(text, |text, step| text.plain(", now ").code(literal::shorten(step, WORDS_LENGTH)))
}

/// Lists a request's calls in one block, a line each. It is empty if there are none.
pub(super) fn steps(steps: &[TaskStep]) -> Text {
    let mut lines: Vec<_> = steps.iter().map(step_line).collect();
    if lines.len() > 2 * STEPS_AT_EACH_END + 1 {
        let middle = STEPS_AT_EACH_END..lines.len() - STEPS_AT_EACH_END;
        let note = format!("… and {} more …", middle.len());
        lines.splice(middle, [note]);
    }
    if lines.is_empty() {
        return Text::default();
    }
    Text::default().plain(format!("It made {}:", count(steps.len(), "call"))).block(lines.join("\n"))
}

fn step_line(TaskStep { tool, detail, state }: &TaskStep) -> String {
    let state = match state {
        ActionState::Finished => "",
        ActionState::Started => " (not seen to end)",
        ActionState::Asked => " (asked for, not run)",
        ActionState::Granted => " (approved, not run)",
        ActionState::Denied => " (denied)",
        ActionState::Expired => " (its card expired)",
    };
    match detail {
        Some(detail) => format!("{tool}{state}: {}", literal::shorten(detail, LINE_LENGTH)),
        None => format!("{tool}{state}"),
    }
}
