use super::*;

fn normalized(schema: Value) -> Result<Normalized, String> {
    normalize(schema.as_object().unwrap().clone())
}

#[test]
fn an_ordinary_schema_is_unchanged() {
    let schema = json!({
        "type": "object",
        "properties": {"id": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": null}, "required": {"type": "boolean"}},
        "required": ["id"],
        "additionalProperties": false,
    });
    assert_eq!(normalized(schema.clone()).unwrap().schema, schema);
}

#[test]
fn a_bare_schema_becomes_an_object_without_parameters() {
    for bare in [
        json!({}),
        json!({"type": "object"}),
        json!({"type": ["object", "null"], "properties": null, "required": null}),
    ] {
        assert_eq!(normalized(bare).unwrap().schema, json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn alternatives_at_the_root_are_merged_and_described() {
    let branch = |kind: &str, key: &str| json!({"properties": {"kind": {"const": kind}, key: {"type": "string"}}, "required": ["kind", key]});
    for keyword in ["anyOf", "oneOf"] {
        let result =
            normalized(json!({keyword: [branch("page", "id"), branch("search", "query"), {"type": "null"}]})).unwrap();
        let properties = json!({
            "kind": {"anyOf": [{"const": "page"}, {"const": "search"}]},
            "id": {"type": "string"},
            "query": {"type": "string"},
        });
        assert_eq!(result.schema, json!({"type": "object", "properties": properties, "required": ["kind"]}));
        assert_eq!(result.notes, ["Give one of these: kind and id; or kind and query."]);
    }
}

#[test]
fn references_and_all_of_at_the_root_are_merged() {
    let definitions = json!({"base": {"properties": {"id": {"type": "integer"}}, "required": ["id"]}});
    let schema =
        json!({"allOf": [{"$ref": "#/$defs/base"}, {"required": ["id", "title"]}], "not": {}, "$defs": definitions});
    let expected = json!({"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id", "title"], "$defs": definitions});
    assert_eq!(normalized(schema).unwrap().schema, expected);
}

#[test]
fn the_forms_of_older_drafts_are_repaired_at_any_depth() {
    let odd =
        json!({"tags": {"type": "array", "required": true}, "point": {"type": "array", "items": [{"type": "any"}]}});
    let repaired =
        json!({"tags": {"type": "array", "items": {}}, "point": {"type": "array", "items": {}, "prefixItems": [{}]}});
    let result = normalized(json!({"properties": {"outer": {"properties": odd}}})).unwrap();
    assert_eq!(result.schema["properties"]["outer"]["properties"], repaired);
}

#[test]
fn a_parameter_with_an_odd_name_gets_a_plain_one_of_its_own() {
    let result =
        normalized(json!({"properties": {"$top": {}, "_top": {}, "ids[]": {}}, "required": ["ids[]"]})).unwrap();
    assert_eq!(result.schema["properties"], json!({"_top_0": {}, "_top": {}, "ids__": {}}));
    assert_eq!(result.schema["required"], json!(["ids__"]));
    assert_eq!(result.renamed, [("_top_0".into(), "$top".into()), ("ids__".into(), "ids[]".into())].into());
}

#[test]
fn what_cannot_be_repaired_is_refused_with_the_reason() {
    for (schema, reason) in [
        (json!({"type": "string"}), "does not describe an object"),
        (json!({"$ref": "#"}), "refers to itself"),
        (json!({"properties": {"a": {"$ref": "#/$defs/gone"}}}), "refers to #/$defs/gone"),
        (json!({"properties": {"a": {"type": "int"}}}), "unknown type \"int\""),
        (json!({"properties": {"a": "string"}}), "not a schema"),
        (json!({"description": "x".repeat(MAX_BYTES)}), "larger than"),
    ] {
        let error = normalized(schema).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}
