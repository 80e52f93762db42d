//! Turns the result of an MCP call into text and pictures. Whatever a model can't take is named, not dropped.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use sayso_core::secret::Secrets;
use serde_json::Value;

use crate::tool_output::{ToolImage, ToolOutput};

/// Anthropic's limit on a picture's base64, which is the lower of the two providers'.
const MAX_IMAGE_BASE64: usize = 5_000_000;
const MAX_IMAGES: usize = 8;
const IMAGE_TYPES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];
/// A string of this length in the structured result is not repeated if the content has it too.
const MIN_REPEAT: usize = 200;

pub(super) fn convert(result: &CallToolResult, secrets: &Secrets) -> ToolOutput {
    let mut images = Vec::new();
    let mut lines: Vec<_> = result.content.iter().map(|block| describe(block, &mut images)).collect();
    lines.extend(result.structured_content.clone().and_then(|data| structured(data, &result.content)));
    let mut text = lines.join("\n");
    if text.trim().is_empty() {
        text = "(no output)".into();
    }
    if result.is_error == Some(true) {
        text = format!("The tool failed: {text}");
    }
    ToolOutput { text: secrets.hide(text), images }
}

/// Returns the block's text, and adds its picture to `images`.
fn describe(block: &ContentBlock, images: &mut Vec<ToolImage>) -> String {
    match block {
        ContentBlock::Text(part) => part.text.clone(),
        ContentBlock::Image(part) => binary(&part.data, &part.mime_type, images),
        ContentBlock::Audio(part) => format!("[Audio of type {}, which can't be passed on]", part.mime_type),
        ContentBlock::ResourceLink(link) => {
            let about =
                [Some(link.title.as_ref().unwrap_or(&link.name)), link.mime_type.as_ref(), link.description.as_ref()];
            let about: Vec<_> = about.into_iter().flatten().map(String::as_str).collect();
            format!("[Link: {} ({})]", link.uri, about.join("; "))
        }
        ContentBlock::Resource(part) => match &part.resource {
            ResourceContents::TextResourceContents { uri, text, .. } => format!("[Resource: {uri}]\n{text}"),
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                format!("[Resource: {uri}]\n{}", binary(blob, mime_type.as_deref().unwrap_or("unknown"), images))
            }
            _ => "[A resource of an unknown kind]".into(),
        },
        _ => "[Content of an unknown kind]".into(),
    }
}

/// Reads base64 as a picture or as text. The bytes decide, because a provider refuses a picture under a wrong type.
fn binary(base64: &str, stated_type: &str, images: &mut Vec<ToolImage>) -> String {
    let base64: String = base64.split_ascii_whitespace().collect();
    let Ok(bytes) = BASE64_STANDARD.decode(&base64) else {
        return format!("[Data of type {stated_type}, left out because it is not valid base64]");
    };
    let (size, kind) = (bytes.len(), infer::get(&bytes).map(|kind| kind.mime_type()));
    match kind.filter(|kind| IMAGE_TYPES.contains(kind)) {
        Some(_) if base64.len() > MAX_IMAGE_BASE64 => format!("[A picture of {size} bytes, left out as too large]"),
        Some(_) if images.len() >= MAX_IMAGES => format!("[A picture, left out as only {MAX_IMAGES} are passed on]"),
        Some(media_type) => {
            images.push(ToolImage { media_type, base64 });
            format!("[Picture {}]", images.len())
        }
        None => String::from_utf8(bytes)
            .unwrap_or_else(|_| format!("[{size} bytes of type {stated_type}, which can't be passed on]")),
    }
}

/// Returns the structured result as JSON, unless it only repeats the content.
fn structured(mut data: Value, content: &[ContentBlock]) -> Option<String> {
    let payloads: Vec<_> = content.iter().filter_map(payload).collect();
    let only_field = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let repeats = |text: &&str| {
        only_field.is_some_and(|field| field == *text)
            || serde_json::from_str(text).is_ok_and(|parsed: Value| parsed == data || Some(&parsed) == only_field)
    };
    if data.is_null() || payloads.iter().any(repeats) {
        return None;
    }
    elide_repeats(&mut data, &payloads);
    Some(data.to_string())
}

fn payload(block: &ContentBlock) -> Option<&str> {
    match block {
        ContentBlock::Text(part) => Some(&part.text),
        ContentBlock::Image(part) => Some(&part.data),
        ContentBlock::Audio(part) => Some(&part.data),
        ContentBlock::Resource(part) => match &part.resource {
            ResourceContents::BlobResourceContents { blob, .. } => Some(blob),
            _ => None,
        },
        _ => None,
    }
}

fn elide_repeats(data: &mut Value, payloads: &[&str]) {
    match data {
        Value::String(text) if text.len() >= MIN_REPEAT && payloads.contains(&text.as_str()) => {
            *text = "(as above)".into()
        }
        Value::Array(items) => items.iter_mut().for_each(|item| elide_repeats(item, payloads)),
        Value::Object(fields) => fields.values_mut().for_each(|field| elide_repeats(field, payloads)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn output(result: Value) -> ToolOutput {
        convert(&serde_json::from_value(result).unwrap(), &Secrets::default())
    }

    fn png(size: usize) -> String {
        BASE64_STANDARD.encode([&b"\x89PNG\r\n\x1a\n"[..], &vec![0; size]].concat())
    }

    #[test]
    fn structured_data_is_given_once() {
        for (text, data, expected) in [
            ("Found one.", json!({"id": 7}), "Found one.\n{\"id\":7}"),
            ("{ \"id\": 7 }", json!({"id": 7}), "{ \"id\": 7 }"),
            ("hello", json!({"content": "hello"}), "hello"),
            ("[7]", json!({"ids": [7]}), "[7]"),
        ] {
            assert_eq!(
                output(json!({"content": [{"type": "text", "text": text}], "structuredContent": data})).text,
                expected
            );
        }
    }

    #[test]
    fn a_picture_is_typed_by_its_bytes_and_not_repeated_as_text() {
        let image = json!({"type": "image", "mimeType": "image/jpeg", "data": png(500)});
        let output = output(json!({"content": [image], "structuredContent": {"data": png(500)}}));
        assert_eq!(
            output,
            ToolOutput {
                text: "[Picture 1]".into(),
                images: vec![ToolImage { media_type: "image/png", base64: png(500) }]
            }
        );
    }

    #[test]
    fn every_other_block_is_given_or_named() {
        let blob = |bytes: &[u8]| json!({"type": "resource", "resource": {"uri": "x:a", "blob": BASE64_STANDARD.encode(bytes)}});
        for (block, expected) in [
            (json!({"type": "resource_link", "uri": "x:may", "name": "May"}), "[Link: x:may (May)]"),
            (json!({"type": "resource", "resource": {"uri": "x:a", "text": "words"}}), "[Resource: x:a]\nwords"),
            (blob(b"words"), "[Resource: x:a]\nwords"),
            (blob(&[0xff, 0]), "[Resource: x:a]\n[2 bytes of type unknown, which can't be passed on]"),
            (
                json!({"type": "audio", "mimeType": "audio/wav", "data": ""}),
                "[Audio of type audio/wav, which can't be passed on]",
            ),
            (
                json!({"type": "image", "mimeType": "image/png", "data": "?"}),
                "[Data of type image/png, left out because it is not valid base64]",
            ),
            (
                json!({"type": "image", "mimeType": "image/png", "data": png(3_750_000)}),
                "[A picture of 3750008 bytes, left out as too large]",
            ),
        ] {
            assert_eq!(output(json!({"content": [block]})), expected.into());
        }
    }
}
