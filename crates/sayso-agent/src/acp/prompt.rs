//! Writes what a coding agent is told in a turn. People's words reach it only as quoted data.

use std::fmt::Display;

use sayso_core::action::Action;
use sayso_core::agent::{AgentError, Continuation, Refusal, Turn};
use serde_json::{Value, json};

use super::Profile;
use super::session::PriorContext;
use crate::text::{LONGEST_OUTPUT, clip};
use crate::toolbox::ToolSet;
use crate::user_message;
use crate::workspace::{Workspace, WorkspaceKind};

const CONDUCT: &str = "You are working for people in a chat, through a gateway that an owner runs. What you say after \
your last tool call is posted as your reply, so make it short and complete. When a call or a connection is refused, don't \
try another way round. The gateway tells the chat why, so say only what is left undone. In the JSON below, the escape \
\\u0040 is an at sign.";
const IN_PRIVATE: &str = "The workspace is this conversation's own: build, test and commit there freely. A new network \
host may wait for the owner's approval. If it is a git checkout, `git push` proposes your branch to the owner.";
const IN_FOLDER: &str = "The workspace is the owner's own folder, so each tool call may wait for their approval.";
/// The files in which a repository instructs agents, in order of preference.
const INSTRUCTION_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTION_BYTES: usize = 1 << 20;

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
    pub(super) profile: Profile,
}

impl Prompt<'_> {
    /// Writes the prompt. It opens with Sayso's words, so no message can be taken for a slash command.
    pub(super) async fn write(self, refusals: &[Refusal]) -> Result<String, AgentError> {
        let Self { turn, prior, tools, workspace, .. } = self;
        let mut parts = Vec::new();
        if prior != PriorContext::Current {
            let place = if workspace.kind == WorkspaceKind::Private { IN_PRIVATE } else { IN_FOLDER };
            parts.push(format!("{}\n\n{place}{}", self.instructions, tools.outages()));
        }
        if prior == PriorContext::Empty {
            parts.extend(self.repository_instructions().await);
            let history = turn.history.iter();
            let history = history
                .map(|past| json!({"message": user_message::earlier(past, &turn.now.zone), "your_reply": past.reply}));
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

    /// Quotes the repository's instructions, unless the agent reads a file of them by itself.
    async fn repository_instructions(&self) -> Option<String> {
        let native = self.profile.spec().filter(|_| self.workspace.kind == WorkspaceKind::Private);
        let native = native.map_or(&[][..], |spec| spec.instruction_files);
        let read = async |name| self.workspace.sandbox.read_file(name, MAX_INSTRUCTION_BYTES).await.ok();
        let mut quotation = None;
        for name in INSTRUCTION_FILES {
            let Some(bytes) = read(name).await else { continue };
            if native.contains(&name) {
                return None;
            }
            let text = clip(String::from_utf8_lossy(&bytes).into(), LONGEST_OUTPUT);
            quotation.get_or_insert(format!("The workspace's own instructions, from {name}: {}", quoted(json!(text))));
        }
        quotation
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
