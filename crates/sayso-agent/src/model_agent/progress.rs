//! What the model agent reports of its work: its plan, and a title for each step.

use sayso_core::agent::ToolSpec;
use sayso_core::agent::progress::PlanItem;
use sayso_core::literal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub(super) const PLAN_TOOL: &str = "update_plan";

/// Shows the speaker a short checklist while you work. Use it for a task of several steps, and send the whole list
/// again as steps are done.
#[derive(Deserialize, JsonSchema)]
struct UpdatePlan {
    plan: Vec<PlanItem>,
}

/// Describes the tool for showing a plan. It does nothing else, so it does not pass the gate.
pub(super) fn plan_tool() -> ToolSpec {
    ToolSpec::of::<UpdatePlan>(PLAN_TOOL)
}

pub(super) fn parse_plan(arguments: &Map<String, Value>) -> serde_json::Result<Vec<PlanItem>> {
    UpdatePlan::deserialize(arguments).map(|update| update.plan)
}

/// Names a step by its command, or by its tool and what that works on.
pub(super) fn step_title(tool: &str, arguments: &Map<String, Value>) -> String {
    let text = |key| arguments.get(key).and_then(Value::as_str);
    let title = match (tool, text("command"), text("pattern").or(text("path")).or(text("url"))) {
        ("shell", Some(command), _) => command.to_owned(),
        ("read_file" | "write_file" | "edit_file" | "search" | "web_fetch", _, Some(object)) => {
            format!("{tool} {object}")
        }
        _ => tool.replacen("__", ".", 1),
    };
    // The gateway shortens it again after it has hidden secrets, which an early cut could split.
    literal::shorten(&title, 2_000)
}
