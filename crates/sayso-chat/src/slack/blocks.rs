//! Reads the words in a message's blocks and attachments, and writes them in the form of Slack's `text` field.
//!
//! It reads plain JSON, so that a kind of block added later gives whatever words it has and spoils nothing else.

use serde_json::Value;

use super::wire::{MessageAttachment, MessageEvent};
use crate::markup::escape_html;

/// The fields under which blocks and their elements hold words, in reading order.
const WORD_FIELDS: [&str; 14] = [
    "title",
    "subtitle",
    "text",
    "body",
    "description",
    "fields",
    "elements",
    "blocks",
    "child_blocks",
    "tasks",
    "details",
    "output",
    "alt_text",
    "image_url",
];

/// Returns all that a message's author wrote. Slack's `text` has everything that was typed, but no table.
pub(super) fn message_text(message: &MessageEvent) -> String {
    let own = body(&message.text, &message.blocks);
    let attached = message.attachments.iter().filter(|attachment| !attachment.is_shared_message());
    // Beside a person's words, any other attachment is the preview of a link, which they did not write.
    let attached: Vec<_> = match own.is_empty() || message.bot_id.is_some() {
        true => attached.map(attachment_text).collect(),
        false => attached.filter_map(|attachment| attachment.content.get("blocks")).map(tables).collect(),
    };
    lines([own].into_iter().chain(attached))
}

/// Returns the words of a shared message or of an app's panel.
pub(super) fn attachment_text(attachment: &MessageAttachment) -> String {
    panel(&attachment.content)
}

fn panel(content: &Value) -> String {
    let [pretext, title, text, footer] = ["pretext", "title", "text", "footer"].map(|name| string(&content[name]));
    let shared_blocks = content.pointer("/message_blocks/0/message/blocks");
    let fields = items(&content["fields"]).map(|it| format!("{}: {}", string(&it["title"]), string(&it["value"])));
    let is_share = content.get("from_url").is_some();
    let head = [pretext.to_owned(), title.to_owned(), body(text, shared_blocks.unwrap_or(&content["blocks"]))];
    let tail = items(&content["attachments"]).map(panel).chain((!is_share).then(|| footer.to_owned()));
    let words = lines(head.into_iter().chain(fields).chain(tail));
    if words.is_empty() { string(&content["fallback"]).to_owned() } else { words }
}

/// Joins a text with its blocks. Rich text only repeats the text, whereas an app's other blocks usually say more.
fn body(text: &str, blocks: &Value) -> String {
    let is_repeat = |block: &Value| block["type"] == "rich_text" && !text.trim().is_empty();
    let rest = items(blocks).filter(|block| !is_repeat(block)).map(node).filter(|words| words != text);
    lines([text.to_owned()].into_iter().chain(rest))
}

fn tables(blocks: &Value) -> String {
    lines(items(blocks).filter(|block| block["rows"].is_array()).map(node))
}

fn node(value: &Value) -> String {
    let field = |name: &str| string(&value[name]);
    let inline = || items(&value["elements"]).map(node).collect::<String>();
    match value {
        Value::String(text) => escaped(text),
        Value::Array(nodes) => lines(nodes.iter().map(node)),
        Value::Object(_) => match field("type") {
            "mrkdwn" => field("text").to_owned(),
            "link" | "message_mention" => format!("<{}|{}>", escaped(field("url")), escaped(field("text"))),
            "user" => format!("<@{}>", escaped(field("user_id"))),
            "channel" => format!("<#{}>", escaped(field("channel_id"))),
            "usergroup" => format!("<!subteam^{}>", escaped(field("usergroup_id"))),
            "broadcast" => format!("<!{}>", escaped(field("range"))),
            "emoji" => format!(":{}:", escaped(field("name"))),
            "date" => escaped(field("fallback")),
            "text" => escaped(field("text")),
            "rich_text_section" => inline(),
            "rich_text_preformatted" => format!("```{}```", inline()),
            "rich_text_quote" => format!("&gt; {}", inline().replace('\n', "\n&gt; ")),
            "rich_text_list" => list(value),
            "actions" => String::new(),
            _ if value["rows"].is_array() => lines([node(&value["caption"])].into_iter().chain(rows(value))),
            _ => match lines(WORD_FIELDS.iter().map(|&name| node(&value[name]))) {
                words if words.is_empty() => node(&value["value"]),
                words => words,
            },
        },
        Value::Number(number) => number.to_string(),
        Value::Null | Value::Bool(_) => String::new(),
    }
}

fn list(list: &Value) -> String {
    let indent = "  ".repeat(list["indent"].as_u64().map_or(0, |depth| depth.min(8) as usize));
    let offset = list["offset"].as_u64().unwrap_or_default();
    lines(items(&list["elements"]).zip(1..).map(|(item, number)| match list["style"] == "ordered" {
        true => format!("{indent}{}. {}", offset.saturating_add(number), node(item)),
        false => format!("{indent}• {}", node(item)),
    }))
}

fn rows(table: &Value) -> impl Iterator<Item = String> {
    items(&table["rows"]).map(|row| {
        let cells: Vec<_> = items(row).map(|cell| node(cell).replace('\n', " ")).collect();
        format!("| {} |", cells.join(" | "))
    })
}

fn lines(pieces: impl Iterator<Item = String>) -> String {
    let pieces: Vec<_> = pieces.filter(|piece| !piece.trim().is_empty()).collect();
    pieces.iter().map(|piece| piece.trim_end_matches('\n')).collect::<Vec<_>>().join("\n")
}

fn escaped(text: &str) -> String {
    let mut out = String::new();
    escape_html(text, &mut out);
    out
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
