//! Describes tools to models.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// A tool as it is described to a model.
#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

impl ToolSpec {
    /// Describes a tool by the type of its arguments. The type's doc comments are what the model reads.
    pub fn of<Arguments: JsonSchema>(name: &str) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        });
        let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
        let mut schema = generator.into_root_schema_for::<Arguments>();
        schema.remove("title");
        let description = schema.remove("description").and_then(|text| Some(text.as_str()?.replace('\n', " ")));
        Self { name: name.into(), description: description.unwrap_or_default(), parameters: schema.into() }
    }
}

/// Removes what some servers refuse: a list of types, and a format that they don't know.
fn simplify(schema: &mut Schema) {
    schema.remove("format");
    if let Some(first) = schema.get("type").and_then(Value::as_array).and_then(|types| types.first()).cloned() {
        schema.insert("type".into(), first);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent::progress::PlanStatus;

    /// Finds a task
    /// by its status.
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is read")]
    struct Find {
        /// How many to skip.
        skip: Option<i64>,
        /// Which to find.
        status: PlanStatus,
    }

    #[test]
    fn a_schema_has_no_references_formats_or_lists_of_types() {
        let spec = ToolSpec::of::<Find>("find");
        assert_eq!(spec.description, "Finds a task by its status.");
        let statuses = ["pending", "in_progress", "completed"];
        let properties = json!({
            "skip": {"type": "integer", "description": "How many to skip."},
            "status": {"type": "string", "enum": statuses, "description": "Which to find."},
        });
        assert_eq!(spec.parameters, json!({"type": "object", "properties": properties, "required": ["status"]}));
    }
}
