//! The checks of a model that `sayso init` and `sayso doctor` make.

use std::time::Duration;

use sayso_core::adapter::{Fault, Finding};
use sayso_core::agent::ToolSpec;
use serde_json::json;

use super::{Completion, ErrorKind, Message, Model, ModelError, Prompt, Retry, ToolResult};

/// A local server may have to load its model first.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);
const CHECK_TOOL: &str = "connection_check";
const CHECK_SYSTEM: &str = "This is a check of the connection to you.";
/// OpenAI takes no more tools in one request.
const MAX_TOOLS: usize = 128;

impl Model {
    /// Asks the model one short question.
    pub(crate) async fn diagnose(&self) -> Finding {
        let turn = &[Message::user("Answer with the word OK.")];
        match self.check(Prompt { system: CHECK_SYSTEM, turn, ..Default::default() }).await {
            Ok(_) => Finding::Ok { detail: format!("{} answers.", self.name()) },
            Err(error) => self.fault(&error),
        }
    }

    /// Has the model make one call and read its result. The real tools are offered too, so that a server which
    /// refuses one of them does so now. None of them runs.
    pub(crate) async fn diagnose_with_tools(&self, tools: impl Iterator<Item = ToolSpec>) -> Finding {
        self.tool_round_trip(tools).await.unwrap_or_else(|error| self.fault(&error))
    }

    async fn tool_round_trip(&self, tools: impl Iterator<Item = ToolSpec>) -> Result<Finding, ModelError> {
        let check = ToolSpec {
            name: CHECK_TOOL.into(),
            description: "Checks the connection.".into(),
            parameters: json!({"type": "object", "properties": {}}),
        };
        let tools: Vec<_> = std::iter::once(check).chain(tools).take(MAX_TOOLS).collect();
        let prompt = Prompt { system: CHECK_SYSTEM, tools: &tools, ..Default::default() };
        let question = Message::user(format!("Call the tool {CHECK_TOOL}, and then answer with the word OK."));
        let said = self.check(Prompt { turn: std::slice::from_ref(&question), ..prompt }).await?.message;
        if said.calls.is_empty() {
            return Ok(Finding::Warning(Fault::new(
                format!("{} answers, but did not call a tool when asked to.", self.name()),
                "Choose a model that supports tools, and turn tool calls on in its server.",
            )));
        }
        let results =
            said.calls.iter().map(|call| ToolResult { call_id: call.id.clone(), text: "OK".into() }).collect();
        let turn = &[question, Message::Assistant(said), Message::ToolResults(results)];
        self.check(Prompt { turn, ..prompt }).await?;
        let rejected = self.rejected_tools.names();
        if !rejected.is_empty() {
            return Ok(Finding::Warning(Fault::new(
                format!(
                    "{} refuses the schemas of these tools, so they are left out: {}.",
                    self.name(),
                    rejected.join(", ")
                ),
                "Update their tool server, or leave them out of its `tools` list.",
            )));
        }
        Ok(Finding::Ok { detail: format!("{} answers, and calls tools.", self.name()) })
    }

    async fn check(&self, prompt: Prompt<'_>) -> Result<Completion, ModelError> {
        self.complete(&prompt, Retry::Once { timeout: CHECK_TIMEOUT }).await
    }

    fn fault(&self, error: &ModelError) -> Finding {
        let settings = &self.settings;
        let key = match (&settings.key_env, &settings.key) {
            (Some(variable), _) => variable,
            (None, Some(_)) => settings.provider.key_variable(),
            (None, None) => "key_env, which names the variable that holds this server's key",
        };
        let fix = match error.kind {
            ErrorKind::Unauthorized => format!("Check {key}."),
            ErrorKind::NotFound | ErrorKind::Unreadable => "Check model, and base_url, which often ends in /v1.".into(),
            ErrorKind::UntrustedCertificate => "Name a file with its certificate authority in SSL_CERT_FILE.".into(),
            ErrorKind::TimedOut => "If the model is just slow, raise timeout.".into(),
            ErrorKind::ContextOverflow => "Give the model a larger context window, or offer it fewer tools.".into(),
            ErrorKind::Quota | ErrorKind::RateLimit => "Check the account's credit and limits.".into(),
            _ => format!("Check base_url, model, api and {key}."),
        };
        Finding::Error(Fault::new(format!("{}: {error}.", self.name()), fix))
    }
}
