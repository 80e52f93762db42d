//! A server's tools, as Sayso offers them to a model and describes them to the gate.

use std::collections::BTreeMap;
use std::sync::Arc;

use rmcp::model::{JsonObject, ToolAnnotations};
use sayso_core::action::{Risk, ServerTool};
use sayso_core::agent::ToolSpec;
use sayso_core::permission::Permission;
use serde::Deserialize;
use serde_json::Value;

use super::schema;
use super::settings::ServerSettings;
use crate::text::clip;

/// The most characters of a tool's description that a model is shown.
const MAX_DESCRIPTION: usize = 8000;

/// Whether a connection acts with credentials of the owner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Anonymous,
    WithSecrets,
}

/// One tool of a server.
#[derive(Debug)]
pub(crate) struct McpTool {
    /// Under the server's own name for it, with a schema that the providers accept.
    pub(crate) spec: ToolSpec,
    /// What the gate needs to know of it.
    pub(crate) policy: ServerTool,
    pub(super) access: Access,
    /// The server's name for each parameter that the model knows by another.
    renamed: BTreeMap<String, String>,
}

/// What a server lists, less the tools that its `tools` setting leaves out.
#[derive(Debug, Default)]
pub(crate) struct ToolList {
    pub(crate) tools: Vec<Arc<McpTool>>,
    pub(super) unusable: Vec<UnusableTool>,
    /// Every name that the server listed.
    pub(super) names: Vec<String>,
}

/// A tool that is left out, because it can't be called or a provider would refuse every request that held it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct UnusableTool {
    pub(super) name: String,
    pub(super) reason: String,
}

/// The parts of MCP's tool definition that Sayso uses.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Definition {
    name: String,
    description: Option<String>,
    input_schema: Option<JsonObject>,
    annotations: Option<ToolAnnotations>,
}

impl ToolList {
    pub(super) fn new(listed: Vec<Value>, settings: &ServerSettings, access: Access) -> Self {
        let mut list = Self::default();
        for definition in listed {
            let name = definition.get("name").and_then(Value::as_str).unwrap_or_default().to_owned();
            if settings.tools.as_ref().is_none_or(|chosen| chosen.contains(&name)) {
                match McpTool::new(definition, settings, access) {
                    Ok(tool) => list.tools.push(Arc::new(tool)),
                    Err(reason) => list.unusable.push(UnusableTool { name: name.clone(), reason: clip(reason, 200) }),
                }
            }
            list.names.push(name);
        }
        // A server may list its tools in any order, and a prompt is cached only while it stays the same.
        list.tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        list.tools.dedup_by(|a, b| a.spec.name == b.spec.name);
        list
    }
}

impl McpTool {
    fn new(definition: Value, settings: &ServerSettings, access: Access) -> Result<Self, String> {
        if definition.pointer("/execution/taskSupport").is_some_and(|support| support == "required") {
            return Err("it can be called only as an MCP task, which Sayso does not use".into());
        }
        let Definition { name, description, input_schema, annotations } =
            serde_json::from_value(definition).map_err(|error| format!("its definition can't be read: {error}"))?;
        let schema = schema::normalize(input_schema.unwrap_or_default())?;
        let description = clip(description.unwrap_or_default(), MAX_DESCRIPTION);
        let description = [description].into_iter().chain(schema.notes).collect::<Vec<_>>().join("\n").trim().into();

        let hints = annotations.unwrap_or_default();
        let only_reads = hints.read_only_hint == Some(true);
        let risk = if settings.free.contains(&name) {
            Risk::Free
        } else if only_reads || hints.destructive_hint == Some(false) {
            Risk::Mild
        } else {
            Risk::Destructive
        };
        let secrets = (access == Access::WithSecrets).then_some(Permission::SEE_SECRETS);
        // By MCP's default nearly every tool would be open-world, and an owner's second call would always be a card.
        let takes = |name| schema.schema.get("properties").is_some_and(|properties| properties.get(name).is_some());
        let is_open_world = hints.open_world_hint.unwrap_or_else(|| takes("url") || takes("urls"));
        let needs = settings.permission.iter().cloned().chain(secrets).collect();
        let policy = ServerTool { risk, needs, only_reads, is_open_world };
        let spec = ToolSpec { name, description, parameters: schema.schema };
        Ok(Self { spec, policy, access, renamed: schema.renamed })
    }

    /// Gives a model's arguments the names that the server knows.
    pub(crate) fn server_arguments(&self, arguments: &JsonObject) -> JsonObject {
        arguments.iter().map(|(name, value)| (self.renamed.get(name).unwrap_or(name).clone(), value.clone())).collect()
    }
}
