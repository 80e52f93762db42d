//! Writes what a coding agent is told in a turn. People's words reach it only as quoted data.

use std::fmt::Display;

use sayso_core::action::Action;
use sayso_core::agent::{AgentError, Continuation, Exchange, Refusal, Turn};
use sayso_core::zone::Zone;
use serde_json::{Value, json};

use super::session::PriorContext;
use crate::toolbox::ToolSet;
use crate::user_message;
use crate::workspace::Workspace;

const CONDUCT: &str = "You are working for people in a chat, through a gateway that an owner runs. What you say after \
your last tool call is posted as your reply, so make it short and complete. When a call or a connection is refused, don't \
try another way round. The gateway tells the chat why, so say only what is left undone. In the JSON below, the escape \
\\u0040 is an at sign.";

pub(super) fn instructions(owners: Option<&str>) -> String {
    user_message::instructions(CONDUCT, owners)
}

/// What one turn's prompt is made from.
pub(super) struct Prompt<'a> {
    pub(super) turn: &'a Turn,
    pub(super) prior: PriorContext,
    pub(super) instructions: &'a str,
    pub(super) tools: &'a ToolSet<'a>,
    pub(super) workspace: &'a Workspace,
}

impl Prompt<'_> {
    /// Writes the prompt. It opens with Sayso's words, so no message can be taken for a slash command.
    pub(super) async fn write(self, refusals: &[Refusal]) -> Result<String, AgentError> {
        let Self { turn, prior, tools, workspace, .. } = self;
        let mut parts = Vec::new();
        if prior != PriorContext::Current {
            parts.push(self.instructions.to_owned() + &tools.outages());
        }
        if prior == PriorContext::Empty {
            parts.push(format!("Where you work: {}", quoted(json!(workspace.instructions().await.trim()))));
            parts.extend(
                turn.summary.text.as_ref().map(|text| format!("A summary of older turns: {}", quoted(json!(text)))),
            );
            let history = turn.history.iter().map(|past| retell(past, &turn.now.zone, workspace));
            if !turn.history.is_empty() {
                parts.push(format!(
                    "The conversation so far, which is answered already: {}",
                    quoted(history.collect::<Value>())
                ));
            }
        }
        if !refusals.is_empty() {
            let reasons: Vec<_> = refusals.iter().map(|refusal| &refusal.0).collect();
            parts.push(format!("Why calls were refused in your last turn: {}", quoted(json!(reasons))));
        }
        if !workspace.attachments.is_empty() {
            let paths: Vec<_> = workspace.attachments.iter().map(|path| path.to_string_lossy()).collect();
            parts.push(format!("The message's attachments: {}", quoted(json!(paths))));
        }
        if let Some(continuation) = &turn.continuation {
            parts.push(resumption(continuation, tools).await?);
        }
        parts.push(format!("The message to answer: {}", quoted(user_message::newest(turn))));
        Ok(parts.join("\n\n"))
    }
}

/// Writes an earlier turn, with the paths at which its files can be read again.
fn retell(past: &Exchange, zone: &Zone, workspace: &Workspace) -> Value {
    let files = workspace.earlier_attachments.iter().filter(|(request, _)| *request == past.request);
    let (message, paths) = (user_message::earlier(past, zone), files.map(|(_, path)| path.to_string_lossy()));
    match paths.collect::<Vec<_>>().as_slice() {
        [] => json!({"message": message, "your_reply": past.reply}),
        paths => json!({"message": message, "attachments_saved_at": paths, "your_reply": past.reply}),
    }
}

/// Writes JSON with `@` escaped, which agents take for a file to read unasked.
pub(super) fn quoted(json: impl Display) -> String {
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
