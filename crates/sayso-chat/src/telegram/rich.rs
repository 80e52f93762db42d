//! Flattens a rich message, which Telegram sends for a list, a table or a formatted paste, into text like Markdown.
//!
//! It reads plain JSON, so that a kind of block added later gives whatever words it has and spoils nothing else.

use serde::Deserialize;
use serde_json::Value;

use super::wire::{Body, Entity, EntityKind, User};
use crate::markup::units;

/// The fields under which a block holds a file or a place.
const MEDIA_FIELDS: [&str; 7] = ["photo", "video", "animation", "audio", "voice_note", "document", "location"];

/// A rich message in the form of an ordinary one.
#[derive(Default)]
pub(super) struct Flat {
    pub(super) text: String,
    /// The mentions in the text.
    pub(super) entities: Vec<Entity>,
    pub(super) media: Vec<Body>,
}

pub(super) fn flatten(message: &Value) -> Flat {
    let mut writer = Writer::default();
    writer.blocks(&message["blocks"]);
    writer.flat
}

#[derive(Default)]
struct Writer {
    flat: Flat,
    /// The length of the text in UTF-16 units, in which entities are measured.
    length: usize,
    /// What each new line begins with, inside quotations and lists.
    prefix: String,
    line: LineState,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum LineState {
    /// The next words begin a line.
    #[default]
    Ended,
    /// The line holds only a list item's label, so the item's first block goes on it.
    Labelled,
    Open,
}

impl Writer {
    fn blocks(&mut self, blocks: &Value) {
        for block in items(blocks) {
            self.block(block);
            self.end_line();
        }
    }

    fn block(&mut self, block: &Value) {
        match string(&block["type"]) {
            "heading" => {
                self.write("# ");
                self.inline(&block["text"]);
            }
            "pre" => {
                self.write(&format!("```{}\n", string(&block["language"])));
                self.inline(&block["text"]);
                self.write("\n```");
            }
            "divider" => self.write("---"),
            "list" => items(&block["items"]).for_each(|item| self.list_item(item)),
            "table" => {
                items(&block["cells"]).for_each(|row| self.table_row(row));
                self.inline(&block["caption"]);
            }
            // The prefix also keeps a quoted command from running.
            "blockquote" | "pullquote" => self.indented("> ", |writer| writer.contents(block)),
            _ => self.contents(block),
        }
    }

    /// Writes whatever a block has under the field names that Telegram uses for words and files.
    fn contents(&mut self, block: &Value) {
        for text in [&block["summary"], &block["text"], &block["expression"]] {
            self.inline(text);
            self.end_line();
        }
        self.blocks(&block["blocks"]);
        let media: Value = MEDIA_FIELDS.iter().filter_map(|&field| Some((field, block.get(field)?.clone()))).collect();
        self.flat.media.extend(Body::deserialize(media).ok());
        for text in ["/caption", "/caption/credit", "/credit"].into_iter().filter_map(|path| block.pointer(path)) {
            self.inline(text);
            self.end_line();
        }
    }

    fn list_item(&mut self, item: &Value) {
        let label = Some(string(&item["label"])).filter(|label| !label.is_empty()).unwrap_or("-");
        self.write(&format!("{label} "));
        if item["has_checkbox"] == true {
            self.write(if item["is_checked"] == true { "[x] " } else { "[ ] " });
        }
        self.line = LineState::Labelled;
        self.indented("  ", |writer| writer.blocks(&item["blocks"]));
        self.line = LineState::Ended;
    }

    fn table_row(&mut self, row: &Value) {
        for cell in items(row) {
            self.write("| ");
            self.inline(&cell["text"]);
            self.write(" ");
        }
        self.write("|");
        self.end_line();
    }

    fn inline(&mut self, text: &Value) {
        match text {
            Value::String(text) => self.write(text),
            Value::Array(pieces) => pieces.iter().for_each(|piece| self.inline(piece)),
            Value::Object(_) => self.styled(text),
            _ => {}
        }
    }

    fn styled(&mut self, span: &Value) {
        let kind = string(&span["type"]);
        let mark = match kind {
            "code" => "`",
            "strikethrough" => "~~",
            _ => "",
        };
        self.write(mark);
        if matches!(kind, "mention" | "text_mention") {
            self.begin_line();
        }
        let (offset, start) = (self.length, self.flat.text.len());
        [&span["text"], &span["alternative_text"], &span["expression"]].into_iter().for_each(|text| self.inline(text));
        let entity = |kind, user| Entity { kind, offset, length: self.length - offset, user, url: None };
        match kind {
            "mention" => self.flat.entities.push(entity(EntityKind::Mention, None)),
            "text_mention" => {
                self.flat.entities.push(entity(EntityKind::TextMention, User::deserialize(&span["user"]).ok()));
            }
            // These kinds hold their target under their own name, and a label must not hide it.
            "url" | "email_address" | "phone_number" => {
                let target = string(&span[kind]);
                if !target.is_empty() && self.flat.text.get(start..).is_some_and(|label| !label.ends_with(target)) {
                    self.write(&format!(" ({target})"));
                }
            }
            _ => {}
        }
        self.write(mark);
    }

    fn indented(&mut self, prefix: &str, write: impl FnOnce(&mut Self)) {
        let outer = self.prefix.len();
        self.prefix.push_str(prefix);
        write(self);
        self.prefix.truncate(outer);
    }

    fn write(&mut self, text: &str) {
        for piece in text.split_inclusive('\n') {
            self.begin_line();
            self.push(piece.trim_end_matches('\n'));
            self.line = if piece.ends_with('\n') { LineState::Ended } else { LineState::Open };
        }
    }

    fn begin_line(&mut self) {
        if self.line == LineState::Ended {
            self.push(&[if self.length > 0 { "\n" } else { "" }, &self.prefix].concat());
            self.line = LineState::Open;
        }
    }

    fn end_line(&mut self) {
        if self.line == LineState::Open {
            self.line = LineState::Ended;
        }
    }

    fn push(&mut self, text: &str) {
        self.length += units(text);
        self.flat.text.push_str(text);
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
