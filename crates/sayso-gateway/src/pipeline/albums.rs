//! An album arrives as several messages, and leaves here as one.

use std::time::Duration;

use sayso_core::inbound::Message;
use sayso_core::policy::JudgeState;
use sayso_core::time::after;
use sayso_store::{Album, Result};

use crate::pipeline::triage;
use crate::services::working_on;
use crate::step::{Step, Wake};

/// How long after its latest part an album counts as whole.
const QUIET: Duration = Duration::from_millis(1_500);

pub(crate) async fn gather(step: &mut Step, message: Message, is_engaged: bool) -> Result<()> {
    step.wake(Wake::Timers);
    step.tx.add_album_part(&message, is_engaged, after(step.now, QUIET)).await
}

/// Sends each whole album on to triage, if any one of its parts was for the bot.
pub(crate) async fn release(step: &mut Step, judge_state: &JudgeState) -> Result<()> {
    while let Some(Album { parts, is_engaged, record }) = step.tx.take_due_album(step.now).await? {
        if let Some(album) = parts.into_iter().reduce(merge).filter(|_| is_engaged) {
            let submit = async {
                let speaker = step.speaker(&album.origin).await?;
                triage::submit(step, &speaker, album, judge_state).await
            };
            working_on(record, submit).await?;
        }
    }
    Ok(())
}

fn merge(mut album: Message, part: Message) -> Message {
    let (whole, more) = (&mut album.content, part.content);
    append(&mut whole.text, &more.text);
    whole.attachments.extend(more.attachments);
    match (&mut whole.quote, more.quote) {
        (Some(quote), Some(other)) if quote.text != other.text => append(&mut quote.text, &other.text),
        (quote @ None, other) => *quote = other,
        _ => {}
    }
    album
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}
