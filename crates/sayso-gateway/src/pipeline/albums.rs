//! Joins the messages that someone sent as one: an album, a paste that was split, or forwards and their comment.

use std::time::Duration;

use sayso_core::inbound::{Message, Quote, Split};
use sayso_core::policy::JudgeState;
use sayso_core::time::after;
use sayso_store::{Album, Result};

use crate::pipeline::triage;
use crate::services::working_on;
use crate::step::{Step, Wake};

/// How long after its latest part an album counts as whole.
const QUIET: Duration = Duration::from_millis(1_500);

/// Stores a part until its album is whole.
pub(crate) async fn gather(step: &mut Step, message: Message, is_engaged: bool) -> Result<()> {
    step.wake(Wake::Timers);
    step.tx.add_album_part(&message, is_engaged, after(step.now, QUIET)).await
}

/// Sends each whole album on to triage, if any one of its parts was for the bot.
pub(crate) async fn release(step: &mut Step, judge_state: &JudgeState) -> Result<()> {
    while let Some(Album { parts, is_engaged, record }) = step.tx.take_due_album(step.now).await? {
        if let Some(album) = join(parts).filter(|_| is_engaged) {
            let submit = async {
                let speaker = step.speaker(&album.origin).await?;
                triage::submit(step, &speaker, album, judge_state).await
            };
            working_on(record, submit).await?;
        }
    }
    Ok(())
}

/// Joins an album's parts into its first.
fn join(mut parts: Vec<Message>) -> Option<Message> {
    let quotes = parts.iter_mut().filter_map(|part| part.content.quote.take()).collect();
    let mut album = parts.into_iter().reduce(|mut album, part| {
        let (whole, more) = (&mut album.content, part.content);
        if !whole.text.is_empty() && !more.text.is_empty() && part.split != Some(Split::AtLimit) {
            whole.text.push('\n');
        }
        whole.text.push_str(&more.text);
        // Each part of a reply repeats the files of the message that it answers.
        let is_new = |file: &_| !whole.attachments.contains(file);
        let files: Vec<_> = more.attachments.into_iter().filter(is_new).collect();
        whole.attachments.extend(files);
        album
    })?;
    album.content.quote = join_quotes(quotes);
    Some(album)
}

/// Joins quotes into one. If their authors differ, each is named before their words.
fn join_quotes(mut quotes: Vec<Quote>) -> Option<Quote> {
    quotes.dedup();
    let Quote { kind, author, .. } = quotes.first()?.clone();
    let has_one_author = quotes.iter().all(|quote| quote.author == author);
    let texts = quotes.into_iter().filter(|quote| !quote.text.is_empty()).map(|quote| match quote.author {
        Some(author) if !has_one_author => format!("{author}: {}", quote.text),
        _ => quote.text,
    });
    Some(Quote { kind, author: author.filter(|_| has_one_author), text: texts.collect::<Vec<_>>().join("\n") })
}
