//! Checks the names in `tool` rules against the agents' tools.
//!
//! Listing the tools may start tool servers, so nothing here may be called while a write step is open.

use std::collections::BTreeMap;

use sayso_core::guardrails::{Change, NewRule};
use sayso_core::policy::tool_rule;
use sayso_core::rule::{Rule, Subject};

use crate::rejection::Rejection;
use crate::services::Services;

/// Returns whether a change makes a `tool` rule.
pub(crate) fn names_a_tool(change: &Change) -> bool {
    matches!(change, Change::Rule(NewRule { subject: Subject::Tool(_), .. }))
}

/// Rewrites the name in a new `tool` rule as it is to be stored, or says why it fits no tool.
pub(super) async fn check_name(services: &Services, change: &mut Change) -> Result<(), Rejection> {
    if let Change::Rule(NewRule { effect, subject: Subject::Tool(name), project, .. }) = change
        && let Some(catalog) = services.tool_catalog(project.as_ref()).await
    {
        match tool_rule::check_name(&catalog, *effect, name) {
            Ok(stored) => *name = stored,
            Err(error) => return Err(Rejection::ToolName { name: name.clone(), error, tools: catalog.tools }),
        }
    }
    Ok(())
}

/// Returns the `tool` rules among `rules` that bind no tool.
pub(super) async fn naming_no_tool(services: &Services, rules: impl Iterator<Item = Rule>) -> Vec<Rule> {
    let (mut catalogs, mut found) = (BTreeMap::new(), Vec::new());
    for rule in rules {
        let Subject::Tool(name) = &rule.subject else { continue };
        let catalog = match catalogs.get(&rule.project) {
            Some(catalog) => catalog,
            None => {
                let catalog = services.tool_catalog(rule.project.as_ref()).await;
                catalogs.entry(rule.project.clone()).or_insert(catalog)
            }
        };
        if catalog.as_ref().is_some_and(|catalog| !tool_rule::binds_any_tool(catalog, rule.effect, name)) {
            found.push(rule);
        }
    }
    found
}
