//! The status message, which shows where one request stands.

use std::time::Duration;

use sayso_core::agent::progress::{PlanStatus, Progress};
use sayso_core::approval::ButtonData;
use sayso_core::audit::CancelReason;
use sayso_core::id::RequestId;
use sayso_core::literal;
use sayso_core::outbound::{Button, Card, Outbound, Text, Tone};
use sayso_core::time::spell;

use super::{masked, prose};

/// These limits keep a status within one message on every platform.
const PLAN_LINES: usize = 8;
const LINE_LENGTH: usize = 70;
const NARRATION_LENGTH: usize = 200;
const DRAFT_LENGTH: usize = 1_500;

/// Puts a Stop button under the words.
pub(crate) fn stoppable(request: RequestId, body: Text) -> Outbound {
    let stop = Button { label: "Stop".into(), data: ButtonData::Stop(request).to_string(), tone: Tone::Stop };
    Outbound::Card(Card { body, footer: Text::default(), buttons: vec![vec![stop]] })
}

pub(crate) fn approved() -> Text {
    prose("That has its go-ahead, and is next.")
}

pub(crate) fn resumed() -> Text {
    prose("That has been decided, and the work goes on.")
}

pub(crate) fn reading() -> Text {
    prose("Reading that…")
}

pub(crate) fn queued() -> Text {
    prose("That is queued behind another request here.")
}

/// Says for how long a turn has run. The time moves in coarse steps, since each step costs an edit.
pub(crate) fn working(elapsed: Duration) -> Text {
    let step = if elapsed.as_secs() < 60 { 15 } else { 60 };
    match elapsed.as_secs() / step * step {
        0 => prose("Working on it…"),
        seconds => prose(&format!("Working on it, for {} so far…", spell(Duration::from_secs(seconds)))),
    }
}

/// Shows the plan as a checklist, then what the agent last said, and its present step.
pub(crate) fn progress(progress: &Progress) -> Text {
    let short = |words: &str, length| {
        literal::shorten(&masked(&words.split_whitespace().collect::<Vec<_>>().join(" ")), length)
    };
    // A long plan is shown from just before its first unfinished line.
    let finished = progress.plan.iter().take_while(|item| item.status == PlanStatus::Completed).count();
    let skipped = finished.saturating_sub(1).min(progress.plan.len().saturating_sub(PLAN_LINES));
    let mut text = progress.plan.iter().skip(skipped).take(PLAN_LINES).fold(Text::default(), |text, item| {
        let mark = match item.status {
            PlanStatus::Completed => '☑',
            PlanStatus::InProgress => '▸',
            PlanStatus::Pending => '☐',
        };
        text.line().plain(format!("{mark} {}", short(&item.text, LINE_LENGTH)))
    });
    if progress.plan.len() > PLAN_LINES {
        text = text.line().plain(format!("(The plan has {} steps.)", progress.plan.len()));
    }
    if !progress.narration.is_empty() {
        text = text.line().plain(short(&progress.narration, NARRATION_LENGTH));
    }
    progress.step.iter().fold(text, |text, step| text.line().plain("Now: ").code(short(step, LINE_LENGTH)))
}

/// Shows an answer as far as it has been written, or the end of a long one.
pub(crate) fn draft(words: &str) -> Outbound {
    let start = words.char_indices().nth_back(DRAFT_LENGTH).map_or(0, |(start, _)| start);
    let (cut, shown) = words.split_at(start);
    // The cut may have taken the fence that opened a code block.
    let lead = match cut.matches("```").count() % 2 {
        _ if cut.is_empty() => "",
        0 => "…",
        _ => "…\n```\n",
    };
    Outbound::Reply(format!("{lead}{} …", shown.trim_end()))
}

pub(crate) fn answered() -> Text {
    prose("Answered.")
}

pub(crate) fn refused() -> Text {
    prose("Refused.")
}

pub(crate) fn failed() -> Text {
    prose("Ended without an answer.")
}

pub(crate) fn cancelled(reason: &CancelReason) -> Text {
    match reason {
        CancelReason::NotApproved => prose("Not approved."),
        CancelReason::ByRequester | CancelReason::StopCommand => prose("Stopped."),
        _ => failed(),
    }
}

pub(crate) fn not_yours_to_stop() -> Text {
    prose("Only the person who asked can stop that.")
}

pub(crate) fn already_ended() -> Text {
    prose("That has ended already.")
}
