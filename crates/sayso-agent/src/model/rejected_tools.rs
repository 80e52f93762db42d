//! Remembers the tools whose schemas a provider has refused.
//!
//! A provider refuses a whole request for one schema, and no rewrite can foresee all that each provider dislikes.

use std::borrow::Cow;

use parking_lot::Mutex;
use sayso_core::agent::ToolSpec;
use tracing::warn;

use super::error::ModelError;

/// The words that show that a refusal is about a tool's definition.
const SCHEMA_WORDS: [&str; 3] = ["schema", ".parameters", "function_declarations"];
/// What stands before a tool's position in an error. Gemini's comes first, as it lists all functions under one tool.
const POSITION_PREFIXES: [&str; 3] = ["function_declarations[", "tools[", "tools."];

/// The refused tools. One is offered again once its server changes its schema.
#[derive(Debug, Default)]
pub(super) struct RejectedTools(Mutex<Vec<ToolSpec>>);

impl RejectedTools {
    /// Returns the tools without those that have been refused.
    pub(super) fn remove_from<'a>(&self, tools: &'a [ToolSpec]) -> Cow<'a, [ToolSpec]> {
        let rejected = self.0.lock();
        if rejected.is_empty() {
            return tools.into();
        }
        let is_rejected = |tool: &ToolSpec| {
            rejected.iter().any(|known| known.name == tool.name && known.parameters == tool.parameters)
        };
        tools.iter().filter(|tool| !is_rejected(tool)).cloned().collect()
    }

    /// Remembers the tool that an error blames, and returns whether it blames one.
    pub(super) fn learn_from(&self, error: &ModelError, offered: &[ToolSpec]) -> bool {
        // Only a tool server's tool is left out. A refusal of a built-in one is an error that the owner must see.
        let blamed = error.rejects(&SCHEMA_WORDS).then(|| blamed(&error.detail, offered)).flatten();
        let Some(tool) = blamed.filter(|tool| tool.name.contains("__")) else { return false };
        warn!(tool = tool.name, "a tool is left out, as the model's provider refuses its schema");
        let mut rejected = self.0.lock();
        rejected.retain(|known| known.name != tool.name);
        rejected.push(tool.clone());
        true
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.lock().iter().map(|tool| tool.name.clone()).collect()
    }
}

/// Finds the one tool that an error names, or else the one whose position it gives.
fn blamed<'a>(detail: &str, offered: &'a [ToolSpec]) -> Option<&'a ToolSpec> {
    let words = || detail.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
    // Built-in tools have names such as `search`, which any error may hold.
    let is_named = |tool: &&ToolSpec| tool.name.contains("__") && words().any(|word| word == tool.name);
    if let [tool] = offered.iter().filter(is_named).collect::<Vec<_>>().as_slice() {
        return Some(tool);
    }
    let (_, rest) = POSITION_PREFIXES.iter().find_map(|prefix| detail.split_once(prefix))?;
    offered.get(rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?)
}
