//! Rewrites a tool's input schema into the subset of JSON Schema that the providers accept.
//!
//! A provider refuses a whole request for one bad schema. The server still checks each call against its own schema, so
//! a rewrite may allow more than the original, but never less.

use std::collections::BTreeMap;

use rmcp::model::JsonObject;
use serde_json::{Value, json};

const MAX_BYTES: usize = 200_000;
/// How many subschemas are merged into the root. It also ends a cycle of references.
const MAX_MERGES: usize = 200;
const MAX_PARAMETER_NAME: usize = 64;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
/// Keywords that are dropped from the root, after those that name parameters have been merged into it.
const NOT_AT_ROOT: [&str; 11] =
    ["anyOf", "oneOf", "allOf", "not", "enum", "const", "if", "then", "else", "$ref", "$schema"];

/// A schema that is fit to send.
#[derive(Debug)]
pub(super) struct Normalized {
    pub(super) schema: Value,
    /// Sentences for the tool's description, which say what the schema no longer does.
    pub(super) notes: Vec<String>,
    /// The original name of each parameter that had to be given another.
    pub(super) renamed: BTreeMap<String, String>,
}

/// The parameters that a schema describes.
#[derive(Default)]
struct Parameters {
    /// Each has the schemas that its branches give it.
    properties: Vec<(String, Vec<Value>)>,
    required: Vec<String>,
}

/// Merges a schema's combinators and references.
struct Flattener<'a> {
    root: &'a Value,
    merges: usize,
    notes: Vec<String>,
}

/// Returns the rewritten schema, or why the tool can't be offered.
pub(super) fn normalize(mut root: JsonObject) -> Result<Normalized, String> {
    let original = Value::Object(root.clone());
    if original.to_string().len() > MAX_BYTES {
        return Err(format!("its schema is larger than {MAX_BYTES} bytes"));
    }
    if !allows_object(&original) {
        return Err("its schema does not describe an object".into());
    }
    let mut flattener = Flattener { root: &original, merges: 0, notes: Vec::new() };
    let Parameters { properties, required } = flattener.flatten(&original)?;

    let mut renamed = BTreeMap::new();
    let mut merged = JsonObject::new();
    for (name, schemas) in &properties {
        let mut safe = safe_name(name);
        if safe != *name {
            if merged.contains_key(&safe) || properties.iter().any(|(other, _)| *other == safe) {
                safe = format!("{}_{}", safe.chars().take(MAX_PARAMETER_NAME - 8).collect::<String>(), merged.len());
            }
            renamed.insert(safe.clone(), name.clone());
        }
        let schema = match schemas.as_slice() {
            [only] => only.clone(),
            several => json!({"anyOf": several}),
        };
        merged.insert(safe, schema);
    }
    let known_as = |name: String| renamed.iter().find(|(_, old)| **old == name).map_or(name, |(new, _)| new.clone());
    let required: Vec<_> = required.into_iter().map(known_as).collect();

    root.retain(|keyword, _| !NOT_AT_ROOT.contains(&keyword.as_str()) && keyword != "required");
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), merged.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
    let (mut schema, mut references) = (Value::Object(root), Vec::new());
    repair(&mut schema, &mut references)?;
    match references.into_iter().find(|reference| resolve(&schema, reference).is_none()) {
        Some(reference) => Err(format!("its schema refers to {reference}, which it does not hold")),
        None => Ok(Normalized { schema, notes: flattener.notes, renamed }),
    }
}

impl Flattener<'_> {
    fn flatten(&mut self, schema: &Value) -> Result<Parameters, String> {
        self.merges += 1;
        if self.merges > MAX_MERGES {
            return Err("its schema has too many alternatives, or refers to itself".into());
        }
        let listed = |keyword| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
        let mut all = Parameters::default();
        for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten() {
            all.properties.push((name.clone(), vec![property.clone()]));
        }
        all.require(listed("required").filter_map(Value::as_str).map(str::to_owned));

        let target = schema.get("$ref").and_then(Value::as_str).map(|reference| {
            resolve(self.root, reference)
                .ok_or_else(|| format!("its schema refers to {reference}, which it does not hold"))
        });
        for part in target.transpose()?.into_iter().chain(listed("allOf")) {
            let part = self.flatten(part)?;
            all.add_properties(part.properties);
            all.require(part.required);
        }
        for keyword in ["anyOf", "oneOf"] {
            let mut choices = Vec::new();
            for branch in listed(keyword).filter(|branch| allows_object(branch)) {
                let branch = self.flatten(branch)?;
                all.add_properties(branch.properties);
                choices.push(branch.required);
            }
            let common = choices.first().into_iter().flatten();
            all.require(common.filter(|name| choices.iter().all(|choice| choice.contains(name))).cloned());
            if choices.len() > 1 && choices.iter().all(|choice| choice.iter().any(|name| !all.required.contains(name)))
            {
                let choices: Vec<_> = choices.iter().map(|choice| choice.join(" and ")).collect();
                self.notes.push(format!("Give one of these: {}.", choices.join("; or ")));
            }
        }
        for branch in ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword)) {
            all.add_properties(self.flatten(branch)?.properties);
        }
        Ok(all)
    }
}

impl Parameters {
    fn add_properties(&mut self, properties: Vec<(String, Vec<Value>)>) {
        for (name, schemas) in properties {
            match self.properties.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => schemas.into_iter().for_each(|schema| push_new(known, schema)),
                None => self.properties.push((name, schemas)),
            }
        }
    }

    fn require(&mut self, names: impl IntoIterator<Item = String>) {
        names.into_iter().for_each(|name| push_new(&mut self.required, name));
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Corrects the usual departures from JSON Schema 2020-12 at every depth, and collects the references.
fn repair(schema: &mut Value, references: &mut Vec<String>) -> Result<(), String> {
    let Value::Object(keywords) = schema else {
        return if schema.is_boolean() { Ok(()) } else { Err("its schema has a part that is not a schema".into()) };
    };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "default" | "const" => true,
        // Drafts 3 and 4 gave these as booleans.
        "required" | "exclusiveMinimum" | "exclusiveMaximum" if value.is_boolean() => false,
        "type" if value == "any" => false,
        _ => !value.is_null(),
    });
    if let Some(unknown) = types(keywords.get("type")).find(|name| !TYPES.iter().any(|known| *name == known)) {
        return Err(format!("its schema has the unknown type {unknown}"));
    }
    if let Some(tuple) = keywords.get_mut("items").filter(|items| items.is_array()) {
        let tuple = std::mem::replace(tuple, json!({}));
        keywords.insert("prefixItems".into(), tuple);
    }
    if types(keywords.get("type")).any(|name| name == "array") {
        keywords.entry("items").or_insert_with(|| json!({}));
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("$ref", Value::String(reference)) => references.push(reference.clone()),
            ("properties" | "patternProperties" | "$defs" | "definitions", value) => {
                // PHP writes an empty map as an empty list.
                if value.as_array().is_some_and(Vec::is_empty) {
                    *value = json!({});
                }
                let members = value.as_object_mut().ok_or("its schema has properties that are not a map")?;
                members.values_mut().try_for_each(|member| repair(member, references))?;
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(members)) => {
                members.iter_mut().try_for_each(|member| repair(member, references))?;
            }
            ("items" | "additionalProperties" | "not" | "if" | "then" | "else" | "contains", member) => {
                repair(member, references)?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// Lists the names in the value of a `type` keyword, which may be one name or several.
fn types(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.into_iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

fn allows_object(schema: &Value) -> bool {
    let stated = schema.get("type").filter(|stated| !stated.is_null());
    stated.is_none() || types(stated).any(|name| name == "object")
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

/// Anthropic takes a parameter's name only in letters, digits, `_`, `.` and `-`.
fn safe_name(name: &str) -> String {
    let safe = name.chars().map(|c| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' });
    if name.is_empty() { "_".into() } else { safe.take(MAX_PARAMETER_NAME).collect() }
}

#[cfg(test)]
mod tests;
