//! An agent with no model, for trying the gate.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sayso_core::action::{Action, ActionKind, ToolName};
use sayso_core::agent::{Agent, AgentError, Answer, Gate, Turn};
use sayso_core::inbound::Attachment;
use serde_json::json;

use crate::text::failure;
use crate::workspace::{Workspace, quote};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(600);
const USAGE: &str = "In this checkout it knows two requests. `propose <words>` adds them to `NOTES.md`, commits and \
pushes. `$ <command>` runs a command.";

/// An agent that repeats each request. In a checkout it also runs commands, so that a push can be tried with no key.
#[derive(Clone, Copy, Debug)]
pub struct Echo;

impl Echo {
    /// Runs the commands that a request stands for, until one fails, and answers with what they printed.
    pub async fn answer_in(&self, turn: Turn, gate: Arc<dyn Gate>, workspace: Workspace) -> Result<Answer, AgentError> {
        let Some(commands) = commands_for(&turn.user_message.content.text) else {
            return Ok(Answer { text: format!("{}\n\n{USAGE}", repeat(&turn)) });
        };
        let mut transcript = String::new();
        for line in commands {
            transcript.push_str(&format!("$ {line}\n"));
            let permit = match gate.permit(&shell_action(&line, &workspace)).await {
                Ok(permit) => permit,
                Err(refusal) => {
                    transcript.push_str(&format!("Refused, and nothing ran: {refusal}"));
                    break;
                }
            };
            let output = workspace.sandbox.run(&line, COMMAND_TIMEOUT).await;
            let output = output.map_err(|error| failure("the sandbox stopped during a call", error.to_string()))?;
            gate.finished(permit).await;
            if !output.succeeded() || output.exceeded.is_some() {
                transcript.push_str(&output.to_string());
                break;
            }
            transcript.extend(output.text.lines().map(|line| format!("{line}\n")));
        }
        // An indented block, unlike a fenced one, can't be closed by what it holds.
        let block: String = transcript.replace('\r', "\n").lines().map(|line| format!("    {line}\n")).collect();
        Ok(Answer { text: format!("The echo agent ran this in its checkout:\n\n{block}") })
    }
}

#[async_trait]
impl Agent for Echo {
    fn instructions(&self) -> &str {
        ""
    }

    fn room_for(&self, _: &Attachment) -> Option<u64> {
        None
    }

    async fn answer(&self, turn: Turn, _: Arc<dyn Gate>) -> Result<Answer, AgentError> {
        Ok(Answer { text: repeat(&turn) })
    }
}

fn repeat(turn: &Turn) -> String {
    format!("This is the echo agent, with no model behind it. You said: {}", turn.user_message.content.text)
}

/// Returns the shell lines for `$ <command>` or `propose <words>`, and None for any other request.
fn commands_for(request: &str) -> Option<Vec<String>> {
    let (first, rest) = request.trim().split_once(char::is_whitespace)?;
    match first.to_lowercase().as_str() {
        "$" => Some(vec![rest.trim().into()]),
        "propose" => Some(vec![
            format!("printf '%s\\n' {} >> NOTES.md", quote(rest.trim())),
            "git add NOTES.md && git commit -m 'Add a note'".into(),
            "git push origin HEAD".into(),
        ]),
        _ => None,
    }
}

fn shell_action(line: &str, workspace: &Workspace) -> Action {
    Action {
        tool: ToolName::built_in("shell"),
        arguments: json!({ "command": line }),
        folder: workspace.sandbox.workspace().into(),
        kind: ActionKind::Shell { line: line.into(), confinement: workspace.kind.confinement() },
    }
}
