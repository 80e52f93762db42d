//! Writes what a coding agent is told in a turn. People's words reach it only as quoted data.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use sayso_core::action::Action;
use sayso_core::agent::{AgentError, Continuation, File, Refusal, Turn};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::session::PriorContext;
use crate::text::failure;
use crate::toolbox::ToolSet;
use crate::user_message;

const CONDUCT: &str = "You are working for people in a chat, through a gateway that an owner runs. All that you say in \
a turn is posted as one reply, so keep it short. Every tool call is checked and may wait for the owner's approval. When \
one is refused, don't try another way round. The gateway tells the chat why, so say only what is left undone. \
In the JSON below, the escape \\u0040 is an at sign.";

pub(super) fn instructions(owners: Option<&str>) -> String {
    user_message::instructions(CONDUCT, owners)
}

/// One turn's prompt.
pub(super) struct Prompt {
    text: String,
    /// The attachments, which stay in the workspace for as long as the turn lasts.
    _files: Option<TempDir>,
}

impl Prompt {
    /// Writes the prompt and saves the attachments.
    ///
    /// The text opens with Sayso's words, so no message can be taken for a slash command.
    pub(super) async fn write(
        turn: &Turn,
        prior: PriorContext,
        instructions: &str,
        tools: &ToolSet<'_>,
        workspace: &Path,
        refusals: &[Refusal],
    ) -> Result<Self, AgentError> {
        let mut parts =
            Vec::from_iter((prior != PriorContext::Current).then(|| instructions.to_owned() + &tools.outages()));
        if prior == PriorContext::Empty && !turn.history.is_empty() {
            let history = turn.history.iter();
            let history = history
                .map(|past| json!({"message": user_message::earlier(past, &turn.now.zone), "your_reply": past.reply}));
            parts.push(format!(
                "The conversation so far, which is answered already: {}",
                quoted(history.collect::<Value>())
            ));
        }
        if !refusals.is_empty() {
            let reasons: Vec<_> = refusals.iter().map(|refusal| &refusal.0).collect();
            parts.push(format!("Why calls were refused in your last turn: {}", quoted(json!(reasons))));
        }
        let mut files = None;
        if !turn.files.is_empty() {
            let unsaved = |error: io::Error| failure("the attachments could not be saved", error.to_string());
            let (folder, paths) = save(&turn.files, workspace).await.map_err(unsaved)?;
            parts.push(format!("The message's attachments, until this turn ends: {}", quoted(json!(paths))));
            files = Some(folder);
        }
        if let Some(continuation) = &turn.continuation {
            parts.push(resumption(continuation, tools).await?);
        }
        parts.push(format!("The message to answer: {}", quoted(user_message::newest(turn))));
        Ok(Self { text: parts.join("\n\n"), _files: files })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }
}

/// Writes JSON with `@` escaped, which agents take for a file to read unasked.
fn quoted(json: impl Display) -> String {
    json.to_string().replace('@', "\\u0040")
}

/// Describes how far a parked turn had come.
///
/// Sayso runs the approved call if the tool is its own. Otherwise the agent has to make the call again.
async fn resumption(Continuation { done, approved }: &Continuation, tools: &ToolSet<'_>) -> Result<String, AgentError> {
    let call = |action: &Action| json!({"tool": action.tool.to_string(), "arguments": action.arguments});
    let next = if tools.has(&approved.tool) {
        let result = tools.call(&tools.name_of(&approved.tool), &approved.arguments).await?;
        format!("It has just been run for you, with this result: {}", quoted(json!(result.text)))
    } else {
        "Make that call now, with exactly those arguments.".into()
    };
    Ok(format!(
        "Your work on the message below was paused. These calls have run, and must not run again: {}\n\
         This call was waiting, and is now approved: {}\n{next}",
        quoted(done.iter().map(call).collect::<Value>()),
        quoted(call(approved)),
    ))
}

/// Saves the attachments in the workspace. Their folder is new, so no link that an agent left can lead the writing elsewhere.
async fn save(files: &[File], workspace: &Path) -> io::Result<(TempDir, Vec<PathBuf>)> {
    let folder = tempfile::Builder::new().prefix("attachments-").tempdir_in(workspace)?;
    let mut paths = Vec::new();
    for (number, file) in (1..).zip(files) {
        let name = file.attachment.name.clone().unwrap_or_else(|| file.attachment.kind.to_string());
        let path = folder.path().join(file_name(number, &name));
        let mut saved = tokio::fs::File::create_new(&path).await?;
        tokio::io::copy(&mut file.bytes.as_slice(), &mut saved).await?;
        paths.push(path);
    }
    Ok((folder, paths))
}

/// Makes a plain file name, keeping the end of a long one.
///
/// The number keeps a sender from naming a file that agents obey, such as `AGENTS.md`.
fn file_name(number: usize, name: &str) -> String {
    let plain = name.chars().map(|c| if c.is_alphanumeric() || c == '.' || c == '-' { c } else { '_' });
    format!("{number}-{}", plain.skip(name.chars().count().saturating_sub(60)).collect::<String>())
}
